//! Which refusals of one request do not count against its retries.

use std::time::Duration;

use tokio::time::Instant;

use crate::Client;
use crate::error::Failure;

/// A request that is refused this often, while others are answered, is refused for a reason of its own.
const MOST_TIMES_PASSED_OVER: usize = 20;
/// It outlasts a limit that is counted by the minute.
const LONGEST_REFUSAL: Duration = Duration::from_secs(120);
/// The wait, if the server names none.
const USUAL_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Patience {
    /// Whether to go on asking a server that answers no request at all, as an extraction does.
    waits_out: bool,
    /// The account's answers when the request was last refused, and since when there have been that many.
    answers: u64,
    since: Option<Instant>,
    times_passed_over: usize,
}

impl Patience {
    pub fn new(client: &Client, waits_out: bool) -> Self {
        Self { waits_out, answers: client.answers(), since: None, times_passed_over: 0 }
    }

    /// The wait before a retry that is free. A refusal is no fault of the request's while the server answers others.
    pub fn free_retry(&mut self, client: &Client, failure: &Failure) -> Option<Duration> {
        if !failure.is_rate_limit() || client.is_batched() || (client.options.retries == 0 && !self.waits_out) {
            return None;
        }
        let answers = client.answers();
        if answers != self.answers {
            self.answers = answers;
            self.since = None;
            self.times_passed_over += 1;
            return (!self.is_singled_out()).then_some(USUAL_WAIT);
        }
        let refused_for = self.since.get_or_insert_with(Instant::now).elapsed();
        (self.waits_out && refused_for < LONGEST_REFUSAL).then(|| USUAL_WAIT.max(refused_for / 4))
    }

    pub fn is_singled_out(&self) -> bool {
        self.times_passed_over > MOST_TIMES_PASSED_OVER
    }
}
