//! One file for each API, with encoding and decoding as pure functions.

mod answer;
mod anthropic;
mod body;
mod chat;
mod gemini;
pub(crate) mod ollama;
pub(crate) mod part;
pub(crate) mod rejection;
mod responses;

use outvet::{Message, Reply, Request, Usage};
use serde_json::{Map, Value};

use crate::chain::Output;
use crate::error::{Cause, Failure};
use crate::{Options, SetupError};
pub(crate) use answer::{Answer, Asked, Partial};

pub(crate) const NO_CHAINING: &str =
    "a previous response id works only with the Responses API (`openai:` or `azure:`); pass the earlier messages";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Api {
    Responses,
    Chat,
    Anthropic,
    Gemini,
    Ollama,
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
    pub fn of(request: &'f Request, is_json_mode_only: bool) -> Self {
        match &request.schema {
            Some(schema) if !is_json_mode_only => Self::Schema(schema),
            None if !request.json_mode => Self::Text,
            _ => Self::Json,
        }
    }
}

/// Everything that goes into the body of one request.
pub(crate) struct Call<'c> {
    pub request: &'c Request,
    /// Those of the request that follow `previous_id`.
    pub messages: &'c [Message],
    /// How many of the request's messages `Options::opening` stands for.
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
    fn seed(&self) -> Option<i64> {
        let retries = self.request.attempt as u64 - 1;
        Some(match self.options.seed?.cast_signed() {
            // Servers read this one as "random".
            -1 => -1,
            seed @ ..0 => seed.wrapping_sub_unsigned(retries),
            seed => seed.wrapping_add_unsigned(retries),
        })
    }

    fn turns(&self, turn: fn(&Message) -> Result<Value, String>) -> Result<Vec<Value>, String> {
        let is_whole = self.messages.len() == self.request.messages.len();
        let opening = self.options.opening.as_deref().filter(|_| is_whole);
        let first = self.request.messages.len() - self.messages.len();
        let mut turns = opening.unwrap_or_default().to_vec();
        for (place, message) in (first..).zip(self.messages).skip(opening.map_or(0, |_| self.opening_turns)) {
            match self.outputs.iter().find(|output| output.place == place && output.text == message.content) {
                Some(output) => turns.extend(output.items.iter().cloned()),
                None => turns.push(turn(message)?),
            }
        }
        Ok(turns)
    }
}

impl Api {
    pub fn encode(self, call: &Call<'_>) -> Result<String, String> {
        let (mut fields, schema_path) = match self {
            Self::Responses => (responses::encode(call)?, responses::SCHEMA),
            Self::Chat => (chat::encode(call)?, chat::SCHEMA),
            Self::Anthropic => (anthropic::encode(call)?, anthropic::SCHEMA),
            Self::Gemini => (gemini::encode(call)?, gemini::SCHEMA),
            Self::Ollama => (ollama::encode(call)?, ollama::SCHEMA),
        };
        match self {
            Self::Ollama => body::merge(&mut fields, &ollama::translate(&call.options.extra)),
            _ => body::merge(&mut fields, &call.options.extra),
        }
        // After the merge, since a cap among the caller's options may have been raised.
        if let Some(cap) = call.cap {
            body::set(&mut fields, &self.cap_path(call.dialect), cap.into());
        }
        let schema = if let Format::Schema(schema) = call.format { Some((schema_path, schema)) } else { None };
        body::write(&fields, schema)
    }

    /// Reads a finished body.
    pub fn decode(self, partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
        match self {
            Self::Responses if body["status"].is_string() => responses::decode(body),
            _ if !body["error"].is_null() => Err(rejection::classify(None, body)),
            Self::Responses => responses::decode(body),
            Self::Chat => chat::decode(partial, body),
            Self::Anthropic => anthropic::decode(partial, body),
            Self::Gemini => gemini::decode(partial, body),
            // Some servers take any path for Chat Completions.
            Self::Ollama if body["choices"].is_array() => chat::decode(partial, body),
            Self::Ollama if body["done"].is_null() => Err(Failure::new(Cause::Route, "the answer is not Ollama's")),
            Self::Ollama => ollama::decode(partial, body),
        }
    }

    /// Reads one event of a stream, and gives the answer if it is the last. `[DONE]` comes as a string.
    pub fn read_event(self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
        let is_error = [&event["type"], &event["object"]].iter().any(|kind| text_of(kind).ends_with("error"));
        match self {
            _ if is_error || !event["error"].is_null() => Err(rejection::classify(None, event)),
            _ if !self.knows(event) => skip_unknown(partial, event).map(|()| None),
            Self::Responses => responses::read_event(partial, event),
            Self::Chat => chat::read_event(partial, event),
            Self::Anthropic => anthropic::read_event(partial, event),
            Self::Gemini => gemini::read_event(partial, event),
            Self::Ollama => ollama::read_event(partial, event),
        }
    }

    /// Whether an event has the shape of this API's. Those that name their type may add new ones at any time.
    fn knows(self, event: &Value) -> bool {
        let marks: &[&str] = match self {
            Self::Responses | Self::Anthropic => &["type"],
            Self::Chat if event == "[DONE]" => return true,
            Self::Chat => &["choices", "usage", "object", "x_groq"],
            Self::Gemini => &["candidates", "usageMetadata", "promptFeedback", "modelVersion"],
            Self::Ollama => &["done"],
        };
        marks.iter().any(|name| event.get(name).is_some())
    }

    pub fn calls_tools(self, body: &Value) -> bool {
        match self {
            Self::Chat => chat::calls_tools(body),
            Self::Responses => responses::calls_tools(body),
            Self::Anthropic | Self::Gemini | Self::Ollama => false,
        }
    }

    fn cap_path(self, dialect: Dialect) -> Vec<&'static str> {
        match self {
            Self::Responses => vec!["max_output_tokens"],
            Self::Chat => vec![dialect.cap],
            Self::Anthropic => vec!["max_tokens"],
            Self::Gemini => vec!["generationConfig", "maxOutputTokens"],
            Self::Ollama => vec!["options", "num_predict"],
        }
    }

    pub fn cap_in(self, extra: &Map<String, Value>, dialect: Dialect) -> Option<u64> {
        let own = body::get(extra, &self.cap_path(dialect)).and_then(Value::as_u64);
        own.or_else(|| (self == Self::Ollama).then(|| Self::Chat.cap_in(extra, dialect)).flatten())
    }

    pub fn required_cap(self) -> Option<u64> {
        (self == Self::Anthropic).then_some(anthropic::DEFAULT_CAP)
    }

    pub fn check_extra(self, extra: &Map<String, Value>) -> Result<(), SetupError> {
        let reserved = match self {
            Self::Responses => responses::RESERVED,
            Self::Chat | Self::Ollama => chat::RESERVED,
            Self::Anthropic => anthropic::RESERVED,
            Self::Gemini => gemini::RESERVED,
        };
        match reserved.iter().chain(&["model", "stream"]).find(|path| body::overrides(extra, path)) {
            Some(path) => {
                Err(SetupError::Usage(format!("a provider option may not set `{path}`, which outvet manages")))
            }
            None => Ok(()),
        }
    }

    /// Whether this API can carry the request.
    pub fn check_request(self, request: &Request) -> Result<(), String> {
        if request.previous_response_id.is_some() && self != Self::Responses {
            return Err(NO_CHAINING.to_owned());
        }
        let turn = match self {
            Self::Responses => responses::turn,
            Self::Chat => chat::turn,
            Self::Anthropic => anthropic::turn,
            Self::Gemini => gemini::turn,
            Self::Ollama => ollama::turn,
        };
        let mut laden = request.messages.iter().filter(|message| !message.attachments.is_empty());
        laden.try_for_each(|message| turn(message).map(drop))
    }
}

/// Reads a finished body of any of the APIs.
pub fn read_reply(body: &Value) -> Result<Reply, String> {
    let has = |name| body.get(name).is_some();
    let partial = &mut Partial::default();
    let answer = if has("choices") {
        Api::Chat.decode(partial, body)
    } else if has("candidates") || has("promptFeedback") {
        Api::Gemini.decode(partial, body)
    } else if has("stop_reason") || body["type"] == "message" {
        Api::Anthropic.decode(partial, body)
    } else if body["output"].is_array() || body["object"] == "response" {
        Api::Responses.decode(partial, body)
    } else if has("done") && body["message"].is_object() {
        Api::Ollama.decode(partial, body)
    } else if !body["error"].is_null() {
        Err(rejection::classify(None, body))
    } else {
        return Err(
            "this is not a reply of the Responses, Chat Completions, Anthropic, Gemini or Ollama API".to_owned()
        );
    };
    match answer {
        Ok(answer) => Ok(answer.reply),
        Err(Failure { cause: Cause::Filter, message, .. }) => Ok(Answer::filtered(&message).reply),
        Err(failure) => Err(failure.message),
    }
}

/// Whether an error that the caller's own client met says that the schema or the format was rejected.
pub fn is_format_rejection(status: u16, message: &str) -> bool {
    rejection::classify(Some(status), &message.into()).cause == Cause::Format
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A piece of a reply. One that is not text cannot be left out, since the rest might still pass.
fn piece(value: &Value) -> Result<&str, Failure> {
    match value {
        Value::Null | Value::String(_) => Ok(text_of(value)),
        other => Err(Failure::transient(format!("a piece of the reply is not text: {other}"))),
    }
}

/// Proxies add events of their own. One that comes in the middle of the text, or has a message, may stand for a loss.
fn skip_unknown(partial: &Partial, event: &Value) -> Result<(), Failure> {
    let is_keep_alive = event["type"] == "ping" || event.as_object().is_some_and(Map::is_empty);
    let is_amid_text = !partial.text.is_empty() && partial.stop_reason.is_none();
    let has_message = ["message", "detail", "code"].iter().any(|name| event.get(name).is_some());
    if !is_keep_alive && (is_amid_text || has_message) {
        return Err(Failure::transient(format!("the stream has an event that is no part of a reply: {event}")));
    }
    Ok(())
}

/// Some hosts leave reasoning out of the output's count, but not out of the total.
fn usage_in(usage: &Value, input: &str, output: &str) -> Usage {
    let input = tokens(usage, &[input]);
    Usage::new(input, tokens(usage, &[output]).max(tokens(usage, &["total_tokens"]).saturating_sub(input)))
}

/// The sum of those counts that are present.
fn tokens(usage: &Value, names: &[&str]) -> u64 {
    names.iter().filter_map(|name| usage[name].as_u64()).fold(0, u64::saturating_add)
}

/// The choice or candidate numbered 0, which in a stream need not be the first of its event.
fn first_choice(list: &Value) -> &Value {
    items(list).find(|choice| choice["index"].as_u64().unwrap_or(0) == 0).unwrap_or(&Value::Null)
}

fn unfinished(reason: Option<&str>) -> Failure {
    match reason {
        Some(reason) => Failure::permanent(format!("the reply ended with `{reason}`, not with an answer")),
        None => Failure::transient("the answer does not say that the reply finished"),
    }
}
