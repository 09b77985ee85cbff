//! What an API's encoder is given.

use outvet::{Message, Request};
use serde_json::{Map, Value};

use super::Api;
use super::turns::encode_turns;
use crate::Options;
use crate::chain::Output;

/// Everything that goes into the URL of one request.
pub(crate) struct Target<'t> {
    pub model: &'t str,
    /// The API version that the options, the environment or the base URL name.
    pub version: Option<&'t str>,
    pub stream: bool,
}

/// Where the servers of one API differ.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub cap: &'static str,
    pub seed: &'static str,
    pub asks_for_stream_usage: bool,
    /// OpenRouter has to be told to choose a host that takes the schema.
    pub requires_parameters: bool,
    /// Anthropic caches a prompt only when asked to.
    pub caches_prompt: bool,
    /// Ollama has found the estimated context too short.
    pub doubles_context: bool,
}

impl Dialect {
    pub const CLASSIC: Self = Self {
        cap: "max_tokens",
        seed: "seed",
        asks_for_stream_usage: true,
        requires_parameters: false,
        caches_prompt: false,
        doubles_context: false,
    };
    pub const OPENAI: Self = Self { cap: "max_completion_tokens", ..Self::CLASSIC };
    pub const CAPS: [&str; 2] = [Self::CLASSIC.cap, Self::OPENAI.cap];

    /// A caller who gives the cap among the provider's options knows its name.
    pub fn with_cap_named_in(self, extra: &Map<String, Value>) -> Self {
        let given = Self::CAPS.into_iter().find(|name| extra.get(*name).is_some_and(Value::is_u64));
        Self { cap: given.unwrap_or(self.cap), ..self }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Format<'f> {
    Schema(&'f outvet::Value),
    Json,
    Text,
}

impl<'f> Format<'f> {
    pub fn of(request: &'f Request) -> Self {
        match &request.schema {
            Some(schema) => Self::Schema(schema),
            None if request.json_mode => Self::Json,
            None => Self::Text,
        }
    }

    /// The nearest format for a provider that takes no schema.
    pub fn without_schema(self) -> Self {
        match self {
            Self::Schema(_) => Self::Json,
            other => other,
        }
    }
}

/// Everything that goes into the body of one request.
pub(crate) struct Call<'c> {
    pub request: &'c Request,
    /// Those of the request that follow `previous_id`.
    pub messages: &'c [Message],
    /// How many of the request's messages are the caller's, which `Options::opening` may stand for.
    pub opening_turns: usize,
    /// The Responses API's own form of this run's replies.
    pub outputs: &'c [Output],
    pub previous_id: Option<&'c str>,
    pub format: Format<'c>,
    pub model: &'c str,
    pub cap: Option<u64>,
    pub options: &'c Options,
    pub dialect: Dialect,
}

impl Call<'_> {
    /// The same request with the same seed would bring the same reply.
    pub fn seed(&self) -> Option<i64> {
        let retries = self.request.attempt as u64 - 1;
        Some(match self.options.seed?.cast_signed() {
            // Servers read this one as "random".
            -1 => -1,
            seed @ ..0 => seed.wrapping_sub_unsigned(retries),
            seed => seed.wrapping_add_unsigned(retries),
        })
    }

    /// The messages in the API's form, with the turns that are already in that form put in their places.
    pub fn turns(&self, api: &dyn Api) -> Result<Vec<Value>, String> {
        let is_whole = self.messages.len() == self.request.messages.len();
        let opening = self.options.opening.as_deref().filter(|_| is_whole);
        let first = self.request.messages.len() - self.messages.len();
        let callers = &self.messages[..self.opening_turns.saturating_sub(first).min(self.messages.len())];
        let mut turns = match opening {
            Some(opening) => opening.to_vec(),
            None => encode_turns(api, callers)?,
        };
        for (place, message) in (first..).zip(self.messages).skip(callers.len()) {
            match self.outputs.iter().find(|output| output.place == place && output.text == message.content) {
                Some(output) => turns.extend(output.items.iter().cloned()),
                None => turns.push(api.encode_turn(message)?),
            }
        }
        Ok(turns)
    }
}
