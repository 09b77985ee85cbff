//! Tokens from a function of the host's. It is called apart from any run, since all runs that name it share its token.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use outvet_providers::{Token, TokenSource};
use serde::Deserialize;
use tokio::sync::oneshot;

use crate::Failure;

/// While it lives, a run can name it by its `id` in the option `token_source`.
pub struct HostTokens {
    pub id: u32,
}

/// Where the host puts what its function gave.
pub struct TokenReply(oneshot::Sender<String>);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Returned(serde_json::Value),
    Error(String),
}

impl HostTokens {
    /// `ask` is called on a thread of outvet's, and must not block.
    pub fn new(ask: impl Fn(TokenReply) + Send + Sync + 'static) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let source = TokenSource::new(move || {
            let (reply, answer) = oneshot::channel();
            ask(TokenReply(reply));
            async {
                match answer.await.ok().and_then(|answer| serde_json::from_str(&answer).ok()) {
                    Some(Outcome::Returned(value)) => Token::read(&value).map_err(str::to_owned),
                    Some(Outcome::Error(message)) => Err(message),
                    None => Err("it gave no answer that can be read".to_owned()),
                }
            }
        });
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        sources().insert(id, source);
        Self { id }
    }
}

impl Drop for HostTokens {
    fn drop(&mut self) {
        // Dropping the host's function can run the host's code, so the lock is released first.
        let source = sources().remove(&self.id);
        drop(source);
    }
}

impl TokenReply {
    /// `answer` is `{"returned": …}` with whatever [`Token::read`] takes, or `{"error": message}`.
    pub fn send(self, answer: String) {
        // Nobody waits for an answer that took too long.
        _ = self.0.send(answer);
    }
}

pub(crate) fn source(id: u32) -> Result<TokenSource, Failure> {
    sources().get(&id).cloned().ok_or_else(|| Failure::new("internal", "the token source is gone"))
}

fn sources() -> MutexGuard<'static, BTreeMap<u32, TokenSource>> {
    static SOURCES: Mutex<BTreeMap<u32, TokenSource>> = Mutex::new(BTreeMap::new());
    SOURCES.lock().unwrap_or_else(PoisonError::into_inner)
}
