//! One turn of a conversation, in the form that all APIs share.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::{NativeTurn, is_default};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    System,
    User,
    Assistant,
    /// The result of a [`ToolCall`].
    Tool,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        ["system", "user", "assistant", "tool"][self as usize]
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Message {
    pub role: Role,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The tools that an assistant's turn calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's turn answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// The tool failed, and `content` says how.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_error: bool,
    /// Where it stood in the list that [`Conversation::read`](super::Conversation::read) was given, from 0. Several
    /// messages may come from one turn. It is neither saved nor compared.
    #[serde(skip)]
    pub index: Option<usize>,
    /// The turn as its API has it, if that says more than the fields above.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<NativeTurn>,
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        let Self { role, content, attachments, tool_calls, tool_call_id, is_error, index: _, native } = self;
        *role == other.role
            && *content == other.content
            && *attachments == other.attachments
            && *tool_calls == other.tool_calls
            && *tool_call_id == other.tool_call_id
            && *is_error == other.is_error
            && *native == other.native
    }
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The text as the model wrote it, which need not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }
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

    /// The content, if it is at hand and is text.
    pub(crate) fn text(&self) -> Option<String> {
        let media_type = self.media_type.split(';').next()?.trim().to_ascii_lowercase();
        let is_data = media_type.starts_with("application/")
            && ["json", "xml", "yaml"].iter().any(|end| media_type.ends_with(end));
        let data = self.data.as_ref().filter(|_| is_data || media_type.starts_with("text/"))?;
        String::from_utf8(BASE64_STANDARD.decode(data).ok()?).ok()
    }
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self {
            role,
            content: content.into(),
            attachments: Vec::new(),
            tool_calls: Vec::new(),
            tool_call_id: None,
            is_error: false,
            index: None,
            native: None,
        }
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

    /// What a tool returned for the call with this id.
    pub fn tool(call_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call_id.into()), ..Self::new(Role::Tool, content) }
    }

    /// Its own text, and then that of each attachment that is text.
    pub(crate) fn texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let attached = self.attachments.iter().filter_map(Attachment::text).map(Cow::Owned);
        [Cow::Borrowed(self.content.as_str())].into_iter().chain(attached)
    }

    /// What errors and warnings call it.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        match self.index {
            Some(index) => format!("messages[{index}]"),
            None => format!("the {} turn", self.role.as_str()),
        }
    }
}
