//! What passes between the loop and a model.

use std::ops::AddAssign;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    System,
    User,
    Assistant,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        ["system", "user", "assistant"][self as usize]
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Message {
    pub role: Role,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

/// An image or a file that goes with a message. It has either `data` or a `url`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Attachment {
    /// Such as `image/png` or `application/pdf`.
    pub media_type: String,
    /// The content in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// An address that the provider fetches. outvet never does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Attachment {
    pub fn from_bytes(media_type: impl Into<String>, bytes: &[u8]) -> Self {
        Self { media_type: media_type.into(), data: Some(BASE64_STANDARD.encode(bytes)), url: None, name: None }
    }

    pub fn from_url(media_type: impl Into<String>, url: impl Into<String>) -> Self {
        Self { media_type: media_type.into(), data: None, url: Some(url.into()), name: None }
    }

    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), attachments: Vec::new() }
    }

    #[must_use]
    pub fn with_attachment(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }

    pub fn user(content: impl Into<String>) -> Self {
        Self::new(Role::User, content)
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self::new(Role::Assistant, content)
    }
}

/// What a run starts from: a prompt, or a whole history that ends on the user's turn.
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
}

impl Usage {
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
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
    /// The id under which the Responses API stored it.
    pub response_id: Option<String>,
}

impl Reply {
    pub fn new(text: impl Into<String>, finish: Finish, usage: Usage) -> Self {
        Self { text: text.into(), finish, usage, response_id: None }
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
