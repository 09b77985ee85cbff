//! A model that gives prepared replies, for the tests of programs that use outvet.
//!
//! ```
//! use outvet::Contract;
//! use outvet_providers::testing::ScriptedModel;
//!
//! let contract: Contract = "{type: integer, maximum: 100}".parse()?;
//! let model = ScriptedModel::new(["900", "40"]);
//! let result = contract.run_with("How much?", |request| model.ask(request))?;
//! assert_eq!(result.into_value()?.as_i64(), Some(40));
//! assert!(model.requests()[1].messages[2].content.contains("100"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use outvet::{Finish, Reply, Request, Run, Usage, Value};

use crate::api::Answer;
use crate::error::Failure;
use crate::event::{OnEvent, Relay};
use crate::{Client, Options};

/// A streamed reply arrives in pieces of this many characters.
const PIECE_LENGTH: usize = 16;

/// One reply of a [`ScriptedModel`]. A string converts to the reply with that text, and a value to its JSON.
#[derive(Clone, Debug)]
pub struct ScriptedReply(Result<Reply, String>);

impl ScriptedReply {
    /// A reply that reached the limit on output tokens after `text`.
    pub fn cut_off(text: impl Into<String>) -> Self {
        Self(Ok(Reply::new(text, Finish::Truncated, Usage::default())))
    }

    /// The model declines, with these words.
    pub fn refusal(text: impl Into<String>) -> Self {
        Self(Ok(Reply::new(text, Finish::Refused, Usage::default())))
    }

    /// The provider fails with this message, and the request is not sent again.
    pub fn failure(message: impl Into<String>) -> Self {
        Self(Err(message.into()))
    }
}

impl From<String> for ScriptedReply {
    fn from(text: String) -> Self {
        Self(Ok(text.into()))
    }
}

impl From<&str> for ScriptedReply {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Value> for ScriptedReply {
    fn from(value: Value) -> Self {
        value.to_string().into()
    }
}

impl From<serde_json::Value> for ScriptedReply {
    fn from(value: serde_json::Value) -> Self {
        value.to_string().into()
    }
}

/// Gives its replies in order, one for each request, and keeps the requests. Clones share both.
#[derive(Clone, Debug)]
pub struct ScriptedModel(Arc<Mutex<Script>>);

#[derive(Debug)]
struct Script {
    replies: VecDeque<ScriptedReply>,
    requests: Vec<Request>,
}

impl ScriptedModel {
    pub fn new(replies: impl IntoIterator<Item = impl Into<ScriptedReply>>) -> Self {
        let replies = replies.into_iter().map(Into::into).collect();
        Self(Arc::new(Mutex::new(Script { replies, requests: Vec::new() })))
    }

    /// A client whose requests go to this model. Its runs panic when [`Self::ask`] does.
    pub fn client(&self) -> Client {
        Client::scripted(self.clone())
    }

    /// The next reply, as [`Contract::run_with`](outvet::Contract::run_with) takes it.
    ///
    /// # Panics
    ///
    /// If no reply is left. The code under test could take an error for a provider's failure, and pass.
    pub fn ask(&self, request: &Request) -> Result<Reply, String> {
        let mut script = self.script();
        script.requests.push(request.clone());
        let Some(ScriptedReply(reply)) = script.replies.pop_front() else {
            let number = script.requests.len();
            let last = request.messages.last().map_or("", |message| &message.content);
            panic!("the scripted model has no reply left for request {number}, which ends with:\n{last}");
        };
        reply
    }

    /// Every request so far. After a reply that failed its check, the next request ends with the feedback.
    pub fn requests(&self) -> Vec<Request> {
        self.script().requests.clone()
    }

    /// How many replies have not been asked for.
    pub fn remaining(&self) -> usize {
        self.script().replies.len()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn complete(&self, request: &Request, relay: &mut Relay<'_, '_>) -> Result<Answer, Failure> {
        let reply = self.ask(request).map_err(Failure::permanent)?;
        send_in_pieces(&reply, relay);
        Ok(Answer::new(reply.text, reply.finish, reply.usage))
    }
}

/// Streams a reply of the Python or Node package's scripted model.
#[doc(hidden)]
pub fn stream_reply<T>(reply: &Reply, run: &Run<T>, on_event: &mut OnEvent<'_>) {
    let mut relay = Relay::new(on_event, run, &Options { stream: true, ..Options::default() });
    send_in_pieces(reply, &mut relay);
    relay.finish();
}

/// A reply is never dropped early, so that a script has the same result whether or not it is streamed.
fn send_in_pieces(reply: &Reply, relay: &mut Relay<'_, '_>) {
    if reply.finish == Finish::Refused {
        return;
    }
    let characters: Vec<char> = reply.text.chars().collect();
    for piece in characters.chunks(PIECE_LENGTH) {
        _ = relay.push(&String::from_iter(piece));
    }
}
