//! What the decoders of every API collect, and what they make of it.

use std::collections::HashSet;

use outvet::{Finish, Reply, Usage};
use serde_json::Value;

use super::response::Response;
use super::unfinished;
use crate::Ending;
use crate::error::Failure;

/// A reply, with what decides the next request.
pub(crate) struct Answer {
    pub reply: Reply,
    /// It was cut off in a way that a larger cap may cure.
    pub hit_cap: bool,
    /// Its id can stand for the conversation so far.
    pub is_stored: bool,
    /// The server says that no earlier response led up to it.
    pub has_no_previous_response: bool,
    /// What stands for it when the history is sent again, if that is more than its text.
    pub items: Vec<Value>,
    pub warnings: Vec<String>,
}

impl Answer {
    pub fn new(text: impl Into<String>, finish: Finish, usage: Usage) -> Self {
        Self {
            reply: Reply::new(text, finish, usage),
            hit_cap: false,
            is_stored: false,
            has_no_previous_response: false,
            items: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn capped(text: impl Into<String>, usage: Usage) -> Self {
        Self { hit_cap: true, ..Self::new(text, Finish::Truncated, usage) }
    }

    /// An ending that is not known to be a whole answer is never checked.
    pub(super) fn ended(reason: Option<&str>, text: &str, usage: Usage) -> Result<Self, Failure> {
        let ending = reason.map_or(Ending::Unknown, Ending::of);
        match ending.finish() {
            Some(finish) => Ok(Self { hit_cap: ending == Ending::Capped, ..Self::new(text, finish, usage) }),
            None if ending == Ending::Failed => Err(Failure::transient(unfinished(reason).message)),
            None => Err(unfinished(reason)),
        }
    }

    pub fn filtered(reason: &str) -> Self {
        Self::new("", Finish::Filtered, Usage::default()).with_filter_reason(reason)
    }

    pub(super) fn with_filter_reason(mut self, reason: &str) -> Self {
        if self.reply.finish == Finish::Filtered && !reason.is_empty() {
            self.warnings.push(format!("the provider's content filter stopped the request: {reason}"));
        }
        self
    }

    /// A reply that the provider found invalid and sent back inside an error.
    pub fn from_error_body(text: String) -> Self {
        // Groq writes this in place of a reply that it has cut off.
        if text.starts_with("max completion tokens reached") {
            return Self::capped("", Usage::default());
        }
        Self::new(text, Finish::Complete, Usage::default())
    }
}

/// What the request asked for, where that decides how its reply is read.
#[derive(Clone, Copy)]
pub(crate) struct Asked {
    pub has_schema: bool,
    pub cap: Option<u64>,
}

/// What a stream has brought so far.
#[derive(Default)]
pub(crate) struct Partial {
    /// It only grows.
    pub text: String,
    pub usage: Usage,
    pub response: Response,
    /// The whole body of a turn that calls tools, which is no answer.
    pub tool_turn: Option<Value>,
    /// The whole body of an answer, where the gateway needs it.
    pub body: Option<Value>,
    /// Unknown for a body that someone else asked for.
    pub asked: Option<Asked>,
    /// With commentary, and whatever else the model wrote that is not its answer.
    pub(super) reasoning: String,
    /// Whether some reasoning came in another field than Chat's `reasoning_content`.
    pub(super) has_other_reasoning: bool,
    pub(super) calls_tools: bool,
    pub(super) filter_reason: String,
    pub(super) refusal: String,
    pub(super) stop_reason: Option<String>,
    /// Whether Bedrock's event with the usage has come.
    pub(super) has_metadata: bool,
    /// The output items whose text is not part of the answer.
    pub(super) commentary_items: HashSet<u64>,
}

impl Partial {
    /// How much the model has been seen to write.
    pub fn written_bytes(&self) -> usize {
        self.text.len() + self.reasoning.len()
    }
}
