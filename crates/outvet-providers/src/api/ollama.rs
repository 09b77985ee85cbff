//! Ollama's own chat API. Its copy of Chat Completions drops the oldest turns when the context is full, and only this
//! one can be told not to.

use outvet::{Message, Usage};
use serde_json::{Map, Value, json};

use super::body::{self, without_nulls};
use super::part::{Media, Part, Source, parts};
use super::{
    Answer, Api, Call, Chat, Dialect, Format, Partial, Target, has_any, text_of, text_piece, tokens, unfinished,
};
use crate::error::{Cause, Failure};
use crate::estimate;

/// Options of Chat Completions that this API takes inside `options`.
const SAMPLING: [&str; 6] = ["temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty"];
/// The smallest context that a server has by default, in tokens.
const DEFAULT_CONTEXT: u64 = 4096;
/// The tokens kept free for a reply that has no cap.
const REPLY_ROOM: u64 = 2048;

pub(crate) struct Ollama;

impl Api for Ollama {
    fn name(&self) -> &'static str {
        "Ollama"
    }

    fn url_path(&self, _: &Target<'_>) -> Vec<String> {
        vec!["api".into(), "chat".into()]
    }

    fn schema_path(&self) -> &'static [&'static str] {
        &["format"]
    }

    fn cap_path(&self, _: Dialect) -> Vec<&'static str> {
        vec!["options", "num_predict"]
    }

    fn reserved_fields(&self) -> &'static [&'static str] {
        Chat.reserved_fields()
    }

    fn encode(&self, call: &Call<'_>) -> Result<Value, String> {
        let mut messages = vec![json!({"role": "system", "content": call.request.system})];
        messages.extend(super::turns::encode_turns(self, call.messages)?);
        let format = match call.format {
            Format::Schema(_) => json!({}),
            Format::Json => json!("json"),
            Format::Text => Value::Null,
        };
        let options = json!({"temperature": call.options.temperature, "seed": call.seed(), "num_ctx": context(call)});
        Ok(without_nulls(json!({
            "model": call.model,
            "messages": messages,
            "format": format,
            "options": without_nulls(options),
            "stream": call.options.stream,
            "truncate": false,
            "shift": false,
        })))
    }

    fn encode_turn(&self, message: &Message) -> Result<Value, String> {
        let mut texts = Vec::new();
        let mut images = Vec::new();
        for part in parts(message)? {
            match part {
                Part::Text(text) => texts.push(text),
                Part::Media(Media { attachment, source: Source::Base64(data) }) if attachment.is_image() => {
                    images.push(data);
                }
                Part::Media(media) => return Err(media.refused_by("Ollama")),
            }
        }
        let images = Some(images).filter(|images| !images.is_empty());
        Ok(without_nulls(json!({"role": message.role, "content": texts.join("\n\n"), "images": images})))
    }

    /// A whole body has the shape of a stream's last line.
    fn decode(&self, partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
        // Some servers take any path for Chat Completions.
        if body["choices"].is_array() {
            return Chat.decode(partial, body);
        }
        if body["done"].is_null() {
            return Err(Failure::new(Cause::Route, "the answer is not Ollama's"));
        }
        self.read_event(partial, body)?.ok_or_else(|| unfinished(None))
    }

    fn read_event(&self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
        partial.text += text_piece(&event["message"]["content"])?;
        partial.reasoning += text_of(&event["message"]["thinking"]);
        if event["done"] != true {
            return Ok(None);
        }
        partial.usage = Usage::new(tokens(event, &["prompt_eval_count"]), tokens(event, &["eval_count"]));
        let reason = event["done_reason"].as_str().filter(|reason| !reason.is_empty());
        Answer::ended(reason, &partial.text, partial.usage).map(Some)
    }

    fn is_own_event(&self, event: &Value) -> bool {
        has_any(event, &["done"])
    }

    fn is_own_body(&self, body: &Value) -> bool {
        has_any(body, &["done"]) && body["message"].is_object()
    }

    fn url_versions(&self) -> &'static [&'static str] {
        &["v1"]
    }

    fn merge_extra(&self, fields: &mut Value, extra: &Map<String, Value>) {
        body::merge(fields, &translate(extra));
    }

    fn cap_in(&self, extra: &Map<String, Value>, dialect: Dialect) -> Option<u64> {
        let own = body::get(extra, &self.cap_path(dialect)).and_then(Value::as_u64);
        own.or_else(|| Chat.cap_in(extra, dialect))
    }
}

/// Nothing if any server's own context will do. Each new size reloads the model, so sizes are powers of two.
fn context(call: &Call<'_>) -> Option<u64> {
    // Twice the estimate, since digits and many scripts take more tokens than English does.
    let prompt = 2 * estimate::input_tokens(call.request, call.options);
    let needed = prompt.saturating_add(call.cap.unwrap_or(REPLY_ROOM)).max(DEFAULT_CONTEXT);
    let needed = if call.dialect.doubles_context { needed.saturating_mul(2) } else { needed };
    needed.checked_next_power_of_two().filter(|size| *size > DEFAULT_CONTEXT)
}

/// The caller's options, which may be those of Chat Completions, as this API spells them.
fn translate(extra: &Map<String, Value>) -> Map<String, Value> {
    let mut translated = Map::new();
    let mut sampling = Map::new();
    for (name, value) in extra {
        let effort = if name == "reasoning" { &value["effort"] } else { value };
        match (name.as_str(), value) {
            // outvet sets the format and the cap.
            ("format" | "max_tokens" | "max_completion_tokens", _) => {}
            ("options", Value::Object(own)) => sampling.extend(own.clone()),
            ("stop", Value::String(_)) => _ = sampling.insert(name.clone(), json!([value])),
            (known, _) if SAMPLING.contains(&known) => _ = sampling.insert(name.clone(), value.clone()),
            ("reasoning" | "reasoning_effort", _) => {
                translated.insert("think".into(), if effort == "none" { false.into() } else { effort.clone() });
            }
            _ => _ = translated.insert(name.clone(), value.clone()),
        }
    }
    translated.insert("options".into(), sampling.into());
    translated
}

/// Whether an HTTP error comes from a server that lacks this API, such as a proxy that serves only `/v1`.
pub fn is_missing(status: u16, body: &Value) -> bool {
    match body["error"].as_str() {
        Some(words) if status == 404 => !words.contains("model"),
        Some(_) => status != 400,
        None => true,
    }
}
