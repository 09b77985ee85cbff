//! The counts of a run.

use outvet::{Cost, Usage};
use serde::Serialize;

use crate::Status;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub documents: usize,
    pub accepted: usize,
    pub review: usize,
    pub failed: usize,
    /// Documents whose requests are in a batch that has not ended.
    #[serde(skip_serializing_if = "is_zero")]
    pub waiting: usize,
    pub threshold: f64,
    /// The replies that this run paid for, without those that it had on disk.
    pub replies: usize,
    /// The tokens of those replies.
    pub usage: Usage,
    /// Their cost, if there are prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// Documents for which a provider failed, and will be asked again by the next run.
    pub provider_errors: usize,
    /// What a provider said the first time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_error: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Summary {
    pub(crate) fn count(&mut self, status: Status) {
        self.documents += 1;
        match status {
            Status::Accepted => self.accepted += 1,
            Status::Review => self.review += 1,
            Status::Failed => self.failed += 1,
        }
    }
}
