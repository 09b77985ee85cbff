//! An API from the server's side: reading its requests and writing its answers, for the gateway.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use outvet::{Conversation, Message, Usage};
use serde_json::Value;

use super::served_calls::ServedCalls;
use crate::Client;

/// Tells the operator which model prefix goes with which of the served APIs.
pub const API_PREFIXES: &str =
    "`openai:` is Responses, `openai-chat:` is Chat Completions, and `anthropic:` is Messages";

/// An API in which the gateway takes requests. A request is an `outvet::Value`, which keeps a schema's numbers exact.
pub trait ServedApi: ServedCalls + 'static {
    /// Whether a request that does not mention `store` lets the provider store the response.
    const STORES_BY_DEFAULT: bool;

    /// The object in a request that has settings beside its `format`.
    const FORMAT_FIELD: &'static str = "text";

    /// The fields that the gateway reads in this API alone.
    const OWN_FIELDS: &'static [&'static str] = &[];

    /// The client's headers that go to an upstream of the same API.
    const PASSED_HEADERS: &'static [&'static str] = &[];

    /// Whether the client's provider has this same API.
    fn is_spoken_by(client: &Client) -> bool;

    /// The object with the request's schema, its name and its description, if the request has a schema.
    fn read_format(request: &outvet::Value) -> Result<Option<&outvet::Value>, BadRequest>;

    /// The JSON Schema that the client will hold the answer to.
    fn read_schema(format: &outvet::Value) -> String {
        format["schema"].to_string()
    }

    fn read_turns(request: &outvet::Value) -> Result<Turns<'_>, BadRequest>;

    /// Fails if the upstream's body has a part that a client might take for a checked value.
    fn require_known_parts(_body: &Value) -> Result<(), String> {
        Ok(())
    }

    fn write_answer(answer: &CheckedAnswer<'_>, request: &outvet::Value) -> Value;

    /// The upstream's turn that calls tools, without its unchecked text and with the usage of earlier attempts.
    fn write_tool_turn(body: Value, earlier: Usage) -> Value;

    /// Fits a body to the client's history, which lacks the attempts before it. `first` is the first, if it had calls.
    fn hide_retries(_body: &mut Value, _first: Option<&Value>) {}

    fn write_body(body: &Value) -> String {
        body.to_string()
    }

    /// A finished body as server-sent events.
    fn write_events(body: &Value, request: &outvet::Value) -> String;
}

pub struct Turns<'r> {
    /// The system prompt that the request has apart from its turns.
    pub instructions: Vec<Message>,
    /// In the API's own form.
    pub all: Cow<'r, [outvet::Value]>,
    /// How many system turns stand at the start of `all`.
    pub system_turns: usize,
}

impl Turns<'_> {
    /// The first `count` turns, as messages that any provider can be sent.
    pub fn messages(&self, count: usize) -> Result<Vec<Message>, BadRequest> {
        let turns: Vec<_> = self.all.iter().take(count).map(ToString::to_string).collect();
        let conversation = Conversation::read(&format!("[{}]", turns.join(",")));
        conversation.map(|read| read.messages).map_err(|error| BadRequest::new("messages", error.to_string()))
    }
}

/// A value that passed, with what the APIs report beside it.
pub struct CheckedAnswer<'a> {
    pub text: String,
    pub usage: Usage,
    pub model: &'a str,
    /// The upstream's own id, from which a client can go on.
    pub id: Option<&'a str>,
    /// The upstream's last answer, if it came in the request's API.
    pub upstream_body: Option<&'a Value>,
}

/// A mistake in the field `param` of a request.
pub struct BadRequest {
    pub param: &'static str,
    pub message: String,
}

impl BadRequest {
    pub(super) fn new(param: &'static str, message: impl Into<String>) -> Self {
        Self { param, message: message.into() }
    }

    /// The request has something that cannot be translated for another API.
    pub fn needs_same_api(param: &'static str, what: &str) -> Self {
        let message =
            format!("{what} can only go to an upstream of the same API, and this one has another ({API_PREFIXES})");
        Self { param, message }
    }
}

pub(super) fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub(super) fn new_id(prefix: &str) -> String {
    format!("{prefix}{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1))
}

/// Adds the tokens of earlier attempts to those of a turn that called tools.
pub(super) fn add_usage(usage: &mut Value, names: [&str; 2], earlier: Usage) {
    let more =
        [earlier.input_tokens, earlier.output_tokens, earlier.input_tokens.saturating_add(earlier.output_tokens)];
    for (name, more) in names.into_iter().chain(["total_tokens"]).zip(more) {
        if let Some(count) = usage.get_mut(name) {
            *count = count.as_u64().unwrap_or(0).saturating_add(more).into();
        }
    }
}

/// `object` with some members set.
pub(super) fn with_members(object: &Value, changes: Value) -> Value {
    let mut members = object.as_object().cloned().unwrap_or_default();
    if let Value::Object(changes) = changes {
        members.extend(changes);
    }
    members.into()
}
