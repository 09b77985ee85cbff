//! The limits on a whole run's tokens and time.

use std::time::Duration;

use outvet::{Attempt, Usage};
use tokio::time::Instant;

use crate::Options;

#[derive(Clone, Copy)]
pub struct Budget {
    tokens: Option<u64>,
    time: Option<Duration>,
    started: Instant,
}

fn total(usage: Usage) -> u64 {
    usage.input_tokens.saturating_add(usage.output_tokens)
}

impl Budget {
    pub fn start(options: &Options) -> Self {
        Self { tokens: options.token_budget, time: options.time_budget, started: Instant::now() }
    }

    /// The most output tokens that the next reply may have, or why there is to be none.
    pub fn tokens_left(&self, attempts: &[Attempt]) -> Result<Option<u64>, String> {
        // The next request holds the last one and its reply.
        self.tokens_left_after(attempts.iter().chain(attempts.last()).map(|attempt| attempt.usage))
    }

    pub fn tokens_left_after(&self, usages: impl IntoIterator<Item = Usage>) -> Result<Option<u64>, String> {
        let Some(tokens) = self.tokens else { return Ok(None) };
        let spent = usages.into_iter().map(total).fold(0, u64::saturating_add);
        match tokens.saturating_sub(spent) {
            0 => Err(format!("the budget of {tokens} tokens does not cover another attempt")),
            tokens_left => Ok(Some(tokens_left)),
        }
    }

    /// Drops `work`, which cancels its request, when the time is up.
    pub async fn within<T>(self, work: impl Future<Output = T>) -> Result<T, String> {
        let Some(time) = self.time else { return Ok(work.await) };
        let spent = || format!("the budget of {} s is spent", time.as_secs_f64());
        let left = time.checked_sub(self.started.elapsed()).ok_or_else(spent)?;
        tokio::time::timeout(left, work).await.map_err(|_| spent())
    }
}
