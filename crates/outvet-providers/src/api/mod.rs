//! One file for each API, with encoding and decoding as pure functions.
//!
//! A file implements [`Api`] to call a model, and also [`served::ServedApi`] if the gateway takes requests in that form.

mod answer;
pub(crate) mod anthropic;
mod anthropic_bounds;
mod anthropic_calls;
mod anthropic_served;
mod body;
mod call;
pub(crate) mod chat;
mod chat_calls;
mod converse;
pub(crate) mod converse_errors;
mod converse_turns;
pub mod exact;
pub(crate) mod gemini;
pub(crate) mod ollama;
mod openai_request;
pub(crate) mod part;
pub(crate) mod rejection;
mod response;
pub(crate) mod responses;
mod responses_calls;
pub(crate) mod served;
pub(crate) mod served_calls;
pub(crate) mod turns;

use outvet::internal::NativeApi;
use outvet::{Message, Reply, Request, Usage};
use serde_json::{Map, Value};

use crate::SetupError;
use crate::error::{Cause, Failure};
pub(crate) use answer::{Answer, Asked, Partial};
pub(crate) use call::{Call, Dialect, Format, Target};
pub(crate) use {chat::Chat, converse::Converse, ollama::Ollama, responses::Responses};

pub(crate) const NO_CHAINING: &str =
    "a previous response id works only with the Responses API (`openai:` or `azure:`); pass the earlier messages";

/// How to write one API's requests and read its answers. The methods with a body are for APIs that differ from most.
pub(crate) trait Api: Sync {
    /// No two APIs have the same name.
    fn name(&self) -> &'static str;

    /// The segments that follow the base URL.
    fn url_path(&self, target: &Target<'_>) -> Vec<String>;

    /// Where the schema goes in a request. `encode` leaves a placeholder there when the format is a schema.
    fn schema_path(&self) -> &'static [&'static str];

    /// Where the cap on output tokens goes in a request.
    fn cap_path(&self, dialect: Dialect) -> Vec<&'static str>;

    /// The dotted paths that the caller's `extra` may not set, besides `model` and `stream`.
    fn reserved_fields(&self) -> &'static [&'static str];

    /// The request, without the schema, the cap and the caller's `extra`. When the format is a schema, it has to put a
    /// placeholder such as `{}` at `schema_path`, or no schema is sent. It also writes the model and the choice to
    /// stream, unless those are in the URL.
    fn encode(&self, call: &Call<'_>) -> Result<Value, String>;

    /// One message that neither calls a tool nor answers one. It fails for an attachment that the API cannot carry.
    fn encode_turn(&self, message: &Message) -> Result<Value, String>;

    /// Reads a finished body. [`Answer::ended`] knows the finish reasons in `ending.rs`, and fails for any other.
    fn decode(&self, partial: &mut Partial, body: &Value) -> Result<Answer, Failure>;

    /// Adds one event of a stream to `partial`, and gives the answer if it is the last. `[DONE]` comes as a string.
    fn read_event(&self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure>;

    /// Whether an event has this API's shape. An API whose events name their type may add new ones at any time.
    fn is_own_event(&self, event: &Value) -> bool;

    /// Whether a body from a log or from the caller's own client has this API's shape.
    fn is_own_body(&self, body: &Value) -> bool;

    /// Which of the forms that [`outvet::Conversation::read`] knows is this API's.
    fn native(&self) -> Option<NativeApi> {
        None
    }

    /// A turn of the assistant's that calls tools, as one or more turns.
    fn encode_calls(&self, _message: &Message) -> Result<Vec<Value>, String> {
        Err(turns::refuse_tools(self.name()))
    }

    /// A tool's result. The tool's name is known if its call is in the conversation.
    fn encode_result(&self, _message: &Message, _tool_name: Option<&str>) -> Result<Value, String> {
        Err(turns::refuse_tools(self.name()))
    }

    /// A turn's list of parts, if the results of parallel calls have to share one turn.
    fn results_field(&self) -> Option<&'static str> {
        None
    }

    /// Whether a body is an error in place of an answer.
    fn is_error_body(&self, body: &Value) -> bool {
        !body["error"].is_null()
    }

    /// Whether a body asks the caller to run tools.
    fn calls_tools(&self, _body: &Value) -> bool {
        false
    }

    /// The versions that a base URL may end in, and that are cut off before `url_path` is added.
    fn url_versions(&self) -> &'static [&'static str] {
        &[]
    }

    /// A name and a value for the URL's query.
    fn url_query(&self, _target: &Target<'_>) -> Option<(&'static str, &'static str)> {
        None
    }

    /// Whether the API's SDKs escape a colon in the URL's path, which a URL may also hold as it is.
    fn escapes_colons(&self) -> bool {
        false
    }

    /// Whether the schema goes into the request as a string of JSON.
    fn takes_schema_as_text(&self) -> bool {
        false
    }

    /// The header that names the API version, and its default value.
    fn version_header(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// The environment variable that names the API version.
    fn version_variable(&self) -> Option<&'static str> {
        None
    }

    /// The cap to send when the caller gives none, for an API that demands one.
    fn required_cap(&self) -> Option<u64> {
        None
    }

    /// Adds the caller's `extra` to a request.
    fn merge_extra(&self, fields: &mut Value, extra: &Map<String, Value>) {
        body::merge(fields, extra);
    }

    /// The cap that the caller's `extra` sets.
    fn cap_in(&self, extra: &Map<String, Value>, dialect: Dialect) -> Option<u64> {
        body::get(extra, &self.cap_path(dialect)).and_then(Value::as_u64)
    }
}

/// The steps that are the same for every API.
impl dyn Api {
    pub fn is(&self, other: &dyn Api) -> bool {
        self.name() == other.name()
    }

    pub fn request_body(&self, call: &Call<'_>) -> Result<String, String> {
        let mut fields = self.encode(call)?;
        self.merge_extra(&mut fields, &call.options.extra);
        // The cap is set after the merge, since one among the caller's options may have been raised.
        if let Some(cap) = call.cap {
            body::set(&mut fields, &self.cap_path(call.dialect), cap.into());
        }
        let Format::Schema(schema) = call.format else { return body::write(&fields, None) };
        if self.takes_schema_as_text() {
            let text = serde_json::to_string(schema).map_err(|error| error.to_string())?;
            body::set(&mut fields, self.schema_path(), text.into());
            return body::write(&fields, None);
        }
        body::write(&fields, Some((self.schema_path(), schema)))
    }

    /// Reads a finished body, which may be an error.
    pub fn read_body(&self, partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
        if self.is_error_body(body) {
            return Err(rejection::classify(None, body));
        }
        self.decode(partial, body)
    }

    /// For the gateway: a body whose calls have their arguments as the model wrote them. Most APIs give those as text.
    pub fn with_exact_arguments(&self, mut body: Value, bytes: &[u8]) -> Value {
        if self.native() == Some(NativeApi::Anthropic) {
            anthropic_calls::keep_exact_arguments(&mut body, bytes);
        }
        body
    }

    /// Reads one event of a stream, which may be an error or a proxy's own.
    pub fn read_any_event(&self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
        let is_error = [&event["type"], &event["object"]].iter().any(|kind| text_of(kind).ends_with("error"));
        if is_error || !event["error"].is_null() {
            return Err(rejection::classify(None, event));
        }
        if !self.is_own_event(event) {
            skip_unknown(partial, event)?;
            return Ok(None);
        }
        self.read_event(partial, event)
    }

    pub fn check_extra(&self, extra: &Map<String, Value>) -> Result<(), SetupError> {
        let mut reserved = self.reserved_fields().iter().chain(&["model", "stream"]);
        match reserved.find(|path| body::overrides(extra, path)) {
            Some(path) => {
                Err(SetupError::Usage(format!("a provider option may not set `{path}`, which outvet manages")))
            }
            None => Ok(()),
        }
    }

    /// Whether this API can carry the request.
    pub fn check_request(&self, request: &Request) -> Result<(), String> {
        if request.previous_response_id.is_some() && !self.is(&Responses) {
            return Err(NO_CHAINING.to_owned());
        }
        turns::encode_turns(self, &request.messages).map(drop)
    }
}

/// The API whose shape a body has. The first match wins, so the order decides for a body with the fields of two.
fn api_of(body: &Value) -> Option<&'static dyn Api> {
    let first: [&'static dyn Api; 6] = [&Chat, &gemini::Gemini, &anthropic::Anthropic, &Converse, &Responses, &Ollama];
    first.into_iter().chain(crate::providers::apis()).find(|api| api.is_own_body(body))
}

/// Reads a finished body of any of the APIs.
pub fn read_reply(body: &Value) -> Result<Reply, String> {
    let answer = if let Some(api) = api_of(body) {
        api.read_body(&mut Partial::default(), body)
    } else if !body["error"].is_null() {
        Err(rejection::classify(None, body))
    } else {
        return Err("this is not a reply of the Responses, Chat Completions, Anthropic, Gemini, Bedrock or Ollama API"
            .to_owned());
    };
    match answer {
        Ok(Answer { mut reply, .. }) => {
            let mut response = response::Response::default();
            response.keep_body(body, body.to_string());
            response.move_to(&mut reply);
            Ok(reply)
        }
        Err(Failure { cause: Cause::Filter, message, .. }) => Ok(Answer::filtered(&message).reply),
        Err(failure) => Err(failure.message),
    }
}

/// Whether an error that the caller's own client met says that the schema or the format was rejected.
pub fn is_format_rejection(status: u16, message: &str) -> bool {
    rejection::classify(Some(status), &message.into()).cause == Cause::Format
}

fn has_any(object: &Value, names: &[&str]) -> bool {
    names.iter().any(|name| object.get(name).is_some())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A piece of a reply. One that is not text cannot be left out, since the rest might still pass.
fn text_piece(value: &Value) -> Result<&str, Failure> {
    match value {
        Value::Null | Value::String(_) => Ok(text_of(value)),
        other => Err(Failure::transient(format!("a piece of the reply is not text: {other}"))),
    }
}

/// Proxies add events of their own. One that comes in the middle of the text, or has a message, may stand for a loss.
fn skip_unknown(partial: &Partial, event: &Value) -> Result<(), Failure> {
    let is_keep_alive = event["type"] == "ping" || event.as_object().is_some_and(Map::is_empty);
    let is_amid_text = !partial.text.is_empty() && partial.stop_reason.is_none();
    let has_message = has_any(event, &["message", "detail", "code"]);
    if !is_keep_alive && (is_amid_text || has_message) {
        return Err(Failure::transient(format!("the stream has an event that is no part of a reply: {event}")));
    }
    Ok(())
}

/// Some hosts leave reasoning out of the output's count, but not out of the total.
fn usage_in(usage: &Value, input: &str, output: &str) -> Usage {
    let details = |name: &str| &usage[format!("{name}_details")];
    let input_tokens = tokens(usage, &[input]);
    let rest = tokens(usage, &["total_tokens"]).saturating_sub(input_tokens);
    let mut counted = Usage::new(input_tokens, tokens(usage, &[output]).max(rest));
    // The second name is DeepSeek's.
    counted.cached_tokens = tokens(details(input), &["cached_tokens"]).max(tokens(usage, &["prompt_cache_hit_tokens"]));
    counted.cache_write_tokens = tokens(details(input), &["cache_write_tokens"]);
    counted.reasoning_tokens = tokens(details(output), &["reasoning_tokens"]);
    counted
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
