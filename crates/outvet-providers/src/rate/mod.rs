//! The limits on requests and tokens a minute, which all the runs of a client share.

mod pace;
mod patience;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use outvet::Usage;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::Client;
use crate::error::Failure;
use crate::session::LONGEST_WAIT;
use pace::{Limits, Pace, Started};
pub(crate) use patience::Patience;

/// With more accounts than this, those that no request is using are forgotten.
const MOST_ACCOUNTS: usize = 1024;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A limiter for each address, key and pair of limits, so that one account's refusals do not slow another.
#[derive(Default)]
pub(crate) struct Limiters {
    hasher: RandomState,
    by_account: Mutex<HashMap<u64, Arc<Limiter>>>,
}

struct Limiter {
    created: Instant,
    pace: Mutex<Pace>,
    /// Its holder is the next to start. Tokio's mutex is fair, and a waiter that is dropped leaves its place.
    queue: tokio::sync::Mutex<()>,
    /// Tells that holder that it may be able to start sooner.
    changed: Notify,
    answers: AtomicU64,
}

impl Limiter {
    fn new() -> Self {
        Self {
            created: Instant::now(),
            pace: Mutex::default(),
            queue: tokio::sync::Mutex::default(),
            changed: Notify::new(),
            answers: AtomicU64::new(0),
        }
    }

    fn now(&self) -> f64 {
        self.created.elapsed().as_secs_f64()
    }

    async fn admit(&self, limits: Limits, estimate: u64) -> Started {
        let _head = self.queue.lock().await;
        loop {
            let changed = pin!(self.changed.notified());
            let wait = {
                let mut pace = locked(&self.pace);
                let now = self.now();
                if pace.ready_at() <= now {
                    return pace.start(now, limits, estimate);
                }
                pace.ready_at() - now
            };
            _ = tokio::time::timeout(Duration::from_secs_f64(wait), changed).await;
        }
    }
}

/// Leave to send one request. Tell it what came of that.
pub(crate) struct Turn {
    limiter: Arc<Limiter>,
    limits: Limits,
    started: Started,
}

impl Client {
    /// Waits until a request may start. `estimate` gives its input tokens, and is called only if those are limited.
    pub(crate) async fn turn(&self, estimate: impl FnOnce() -> u64) -> Turn {
        let limits = self.limits();
        let limiter = self.limiter();
        let started = limiter.admit(limits, limits.tokens.map_or(0, |_| estimate())).await;
        Turn { limiter, limits, started }
    }

    /// How many requests of this account the server has answered.
    fn answers(&self) -> u64 {
        self.limiter().answers.load(Ordering::Relaxed)
    }

    fn limits(&self) -> Limits {
        Limits { requests: self.options.requests_per_minute, tokens: self.options.tokens_per_minute }
    }

    fn limiter(&self) -> Arc<Limiter> {
        let limits = self.limits();
        // The user's limits hold for all models together. A provider's own are for each, and so are its refusals.
        let model = (limits == Limits::default()).then_some(&self.model);
        let origin = self.backend.endpoint().map(|endpoint| endpoint.origin());
        let account = self.limiters.hasher.hash_one((origin, &self.options.api_key, limits, model));
        let mut all = locked(&self.limiters.by_account);
        if all.len() > MOST_ACCOUNTS {
            all.retain(|_, limiter| Arc::strong_count(limiter) > 1);
        }
        all.entry(account).or_insert_with(|| Arc::new(Limiter::new())).clone()
    }
}

impl Turn {
    /// Without a count from the server, the expected tokens stand.
    pub fn answered(self, usage: Usage) {
        self.limiter.answers.fetch_add(1, Ordering::Relaxed);
        if self.limits.tokens.is_some() && usage.input_tokens > 0 {
            let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
            locked(&self.limiter.pace).settle(self.limiter.now(), self.started, tokens);
            self.limiter.changed.notify_waiters();
        }
    }

    /// For an answer that outvet does not read itself. The APIs that the gateway serves have two names for each count.
    pub fn answered_with(self, body: &Value) {
        let sum =
            |names: &[&str]| names.iter().filter_map(|name| body["usage"][name].as_u64()).fold(0, u64::saturating_add);
        let input = sum(&["input_tokens", "prompt_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]);
        self.answered(Usage::new(input, sum(&["output_tokens", "completion_tokens"])));
    }

    pub fn failed(self, failure: &Failure) {
        if failure.is_rate_limit() {
            self.refused(failure.details.as_ref().and_then(|details| details.wait));
        }
    }

    /// A server that asks for a very long wait counts as down, and other runs are left to learn that at once.
    pub fn refused(self, wait: Option<Duration>) {
        let wait = wait.filter(|wait| *wait <= LONGEST_WAIT).unwrap_or_default();
        locked(&self.limiter.pace).refuse(self.limiter.now(), self.limits, self.started, wait.as_secs_f64());
        self.limiter.changed.notify_waiters();
    }
}
