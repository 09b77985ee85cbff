//! A JavaScript function that gives tokens.

use napi::Status;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use outvet_bridge::HostTokens;

#[napi]
pub struct Tokens {
    source: HostTokens,
}

#[napi]
impl Tokens {
    /// `ask` is weak, so it does not keep the process alive.
    #[napi(constructor, catch_unwind)]
    pub fn new(ask: ThreadsafeFunction<TokenReply, (), TokenReply, Status, false, true>) -> Self {
        let source = HostTokens::new(move |reply| {
            // A reply that is dropped counts as a failure.
            _ = ask.call(TokenReply { unsent: Some(reply) }, ThreadsafeFunctionCallMode::NonBlocking);
        });
        Self { source }
    }

    #[napi(catch_unwind)]
    pub fn id(&self) -> u32 {
        self.source.id
    }
}

#[napi]
pub struct TokenReply {
    unsent: Option<outvet_bridge::TokenReply>,
}

#[napi]
impl TokenReply {
    #[napi(catch_unwind)]
    pub fn send(&mut self, answer: String) {
        if let Some(reply) = self.unsent.take() {
            reply.send(answer);
        }
    }
}
