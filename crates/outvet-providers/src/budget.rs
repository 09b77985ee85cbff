//! The limits on a whole run's tokens, money and time.

use std::time::Duration;

use outvet::{Attempt, Cost, Usage};
use tokio::time::Instant;

use crate::{Client, Options};

/// Every API takes a cap on output tokens this small.
pub(crate) const SMALLEST_CAP: u64 = 16;

#[derive(Clone, Copy)]
pub struct Budget {
    tokens: Option<u64>,
    time: Option<Duration>,
    started: Instant,
}

fn total(usage: Usage) -> u64 {
    usage.input_tokens.saturating_add(usage.output_tokens)
}

/// The output tokens that the budget in money leaves for the next request, or why it is not to start.
///
/// `estimate` gives that request's input. It holds at least the `last` one and its reply, and gets as long a reply.
pub(crate) fn output_affordable(
    client: &Client,
    spent: Option<Cost>,
    last: Usage,
    estimate: impl FnOnce() -> u64,
) -> Result<Option<u64>, String> {
    let Some(budget) = client.options.cost_budget else { return Ok(None) };
    let spent = spent.unwrap_or(Cost::ZERO);
    match client.price().and_then(|price| price.output_within(budget, spent, estimate().max(total(last)))) {
        Some(tokens) if tokens >= last.output_tokens.max(SMALLEST_CAP) => Ok(Some(tokens)),
        _ if spent == Cost::UNKNOWN => {
            Err(format!("the cost budget of {budget} cannot be kept, since a cost is unknown"))
        }
        _ if spent == Cost::ZERO => Err(format!("the cost budget of {budget} does not cover one attempt")),
        _ => Err(format!("the cost budget of {budget} does not cover another attempt")),
    }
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
