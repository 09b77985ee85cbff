//! How a run ended.

use std::fmt;

use serde::Serialize;

use crate::chat::{Conversation, Cost, Usage};
use crate::json::Value;
use crate::report::{Evidence, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// A reply satisfied the whole contract.
    Completed,
    /// Every attempt failed its check.
    Exhausted,
    Refused,
    Filtered,
    Truncated,
    ProviderError,
    /// The last reply has no error, but needs a person's approval.
    Review,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        ["completed", "exhausted", "refused", "filtered", "truncated", "provider_error", "review"][self as usize]
    }
}

/// One reply, and what the check made of it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    pub reply: String,
    /// What the model wrote, if it was asked for only some parts. `reply` is then the earlier one with those in place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<String>,
    pub report: Report,
    pub usage: Usage,
    /// What it cost, if there are prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// The model that served it, as the provider names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// What the provider sent, as JSON text with any key hidden: the body, or the list of a stream's events. A stream
    /// that ends with a whole response gives that. It is left out when the attempt is serialised.
    #[serde(skip)]
    pub response: Option<String>,
}

/// Every attempt of a run, and the value if there is one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct RunResult<T = Value> {
    pub ok: bool,
    pub outcome: Outcome,
    /// Present only when the outcome is `completed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<T>,
    /// Where the value's parts stand in the sources.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    /// What the provider said, when the outcome is `provider_error`; or the budget that made it `exhausted`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The sum over all attempts.
    pub usage: Usage,
    /// What the whole run cost, if there are prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    pub attempts: Vec<Attempt>,
    /// The last reply's id, from the Responses API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    /// What had to be done otherwise than planned, such as sending a weaker schema.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Every turn so far, for a later run to continue. It has no contract's system prompt, since each run brings its own.
    #[serde(skip)]
    pub conversation: Conversation,
}

impl<T> RunResult<T> {
    /// The value, or an error that holds the whole result.
    pub fn into_value(mut self) -> Result<T, NoValue> {
        self.value.take().ok_or_else(|| NoValue(Box::new(self.with_value(None))))
    }

    pub(crate) fn with_value<U>(self, value: Option<U>) -> RunResult<U> {
        let Self { ok, outcome, evidence, error, usage, cost, attempts, response_id, warnings, conversation, .. } =
            self;
        RunResult { ok, outcome, value, evidence, error, usage, cost, attempts, response_id, warnings, conversation }
    }
}

/// A run that ended without a valid value.
#[derive(Clone, Debug)]
pub struct NoValue(Box<RunResult>);

impl NoValue {
    pub fn result(&self) -> &RunResult {
        &self.0
    }
}

impl fmt::Display for NoValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RunResult { outcome, error, attempts, .. } = &*self.0;
        let last = attempts.last();
        let reply = last.map(|attempt| crate::text::shorten(&attempt.reply, 200)).unwrap_or_default();
        match outcome {
            Outcome::ProviderError => write!(out, "the provider failed: {}", error.as_deref().unwrap_or_default()),
            Outcome::Refused => write!(out, "the model refused: {reply}"),
            Outcome::Filtered => out.write_str("the provider's content filter stopped the request"),
            Outcome::Truncated => out.write_str("the reply was cut off at the limit on output tokens"),
            Outcome::Review => {
                out.write_str("the reply needs a person's approval")?;
                let first = last.and_then(|attempt| attempt.report.review.first());
                first.map_or(Ok(()), |issue| write!(out, "; {}: {}", issue.path, issue.message))
            }
            Outcome::Exhausted | Outcome::Completed => {
                write!(
                    out,
                    "no valid value after {} attempt{}",
                    attempts.len(),
                    if attempts.len() == 1 { "" } else { "s" }
                )?;
                error.iter().try_for_each(|budget| write!(out, ": {budget}"))?;
                let first = last.and_then(|attempt| attempt.report.errors.first());
                first.map_or(Ok(()), |issue| write!(out, "; {}: {}", issue.path, issue.message))
            }
        }
    }
}

impl std::error::Error for NoValue {}
