//! What passes between the loop and a model.

mod cost;
mod message;
mod native;
mod read;
mod tools;
mod unread;

pub use cost::Cost;
pub use message::{Attachment, Message, Role, ToolCall};
pub use native::{NativeApi, NativeTurn};
pub(crate) use tools::{ToolDefinition, listed_tools, read_tools};

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::json::Value;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What a run starts from: a prompt, or a whole history that ends on the user's turn or on a tool's result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conversation {
    pub messages: Vec<Message>,
    /// A stored response of OpenAI's Responses API, which the messages follow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_response_id: Option<String>,
}

impl Conversation {
    /// The conversation with one more turn of the user's, to start the next run from.
    #[must_use]
    pub fn then(mut self, prompt: impl Into<String>) -> Self {
        self.messages.push(Message::user(prompt));
        self
    }
}

impl From<&str> for Conversation {
    fn from(prompt: &str) -> Self {
        vec![Message::user(prompt)].into()
    }
}

impl From<String> for Conversation {
    fn from(prompt: String) -> Self {
        vec![Message::user(prompt)].into()
    }
}

impl From<Vec<Message>> for Conversation {
    fn from(messages: Vec<Message>) -> Self {
        Self { messages, previous_response_id: None }
    }
}

/// What to ask the model next.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// The contract's name, in the characters that providers accept.
    pub name: String,
    pub system: String,
    /// The caller's own system turns. `system` begins with their texts, each followed by an empty line.
    #[doc(hidden)]
    #[serde(skip)]
    pub system_turns: Vec<Message>,
    /// The history, with every failed attempt and its feedback.
    pub messages: Vec<Message>,
    /// The schema for the provider to enforce as far as it can.
    pub schema: Option<Value>,
    /// There is no schema, and the provider's JSON mode is wanted.
    pub json_mode: bool,
    /// The caller's own stored response, which the messages follow.
    pub previous_response_id: Option<String>,
    /// Counts from 1.
    pub attempt: usize,
}

/// How a model's reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    #[default]
    Complete,
    /// It reached a limit on tokens.
    Truncated,
    /// The model declined.
    Refused,
    /// The provider's content filter stopped the prompt or the reply.
    Filtered,
    /// The caller stopped reading, because [`Watcher::is_hopeless`](crate::Watcher::is_hopeless) said so.
    Aborted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// With those read from a cache.
    pub input_tokens: u64,
    /// With those spent on reasoning.
    pub output_tokens: u64,
    /// Those of the input that were read from a cache.
    #[serde(skip_serializing_if = "is_default")]
    pub cached_tokens: u64,
    /// Those of the output that were spent on reasoning, if the provider counts them apart.
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning_tokens: u64,
    /// Those of the input that were written to a cache, which some providers charge more for.
    #[doc(hidden)]
    #[serde(skip)]
    pub cache_write_tokens: u64,
}

impl Usage {
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
    }
}

/// A model's answer to a [`Request`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    pub text: String,
    pub finish: Finish,
    pub usage: Usage,
    /// What it cost, if there are prices.
    pub cost: Option<Cost>,
    /// The id under which the Responses API stored it.
    pub response_id: Option<String>,
    /// The model that served it, as the provider names it.
    pub model: Option<String>,
    /// What the provider sent, as JSON text.
    #[serde(skip)]
    pub response: Option<String>,
}

impl Reply {
    pub fn new(text: impl Into<String>, finish: Finish, usage: Usage) -> Self {
        Self { text: text.into(), finish, usage, ..Self::default() }
    }
}

/// A complete reply of unknown usage.
impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
