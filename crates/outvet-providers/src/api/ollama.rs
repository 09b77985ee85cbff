//! Ollama's own chat API. Its copy of Chat Completions drops the oldest turns when the context is full, and only this
//! one can be told not to.

use outvet::{Message, Usage};
use serde_json::{Map, Value, json};

use super::body::present;
use super::part::{Media, Part, Source, parts};
use super::{Answer, Call, Format, Partial, piece, text_of, tokens, unfinished};
use crate::error::Failure;
use crate::estimate;

pub const SCHEMA: &[&str] = &["format"];
/// Options of Chat Completions that this API takes inside `options`.
const SAMPLING: [&str; 6] = ["temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty"];
/// The smallest context that a server has by default, in tokens.
const DEFAULT_CONTEXT: u64 = 4096;
/// The tokens kept free for a reply that has no cap.
const REPLY_ROOM: u64 = 2048;

pub fn encode(call: &Call<'_>) -> Result<Value, String> {
    let mut messages = vec![json!({"role": "system", "content": call.request.system})];
    for message in call.messages {
        messages.push(turn(message)?);
    }
    let format = match call.format {
        Format::Schema(_) => json!({}),
        Format::Json => json!("json"),
        Format::Text => Value::Null,
    };
    let options = json!({"temperature": call.options.temperature, "seed": call.seed(), "num_ctx": context(call)});
    Ok(present(json!({
        "model": call.model,
        "messages": messages,
        "format": format,
        "options": present(options),
        "stream": call.options.stream,
        "truncate": false,
        "shift": false,
    })))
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
pub fn translate(extra: &Map<String, Value>) -> Map<String, Value> {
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

pub fn turn(message: &Message) -> Result<Value, String> {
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
    Ok(present(json!({"role": message.role, "content": texts.join("\n\n"), "images": images})))
}

/// A whole body has the shape of a stream's last line.
pub fn decode(partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
    read_event(partial, body)?.ok_or_else(|| unfinished(None))
}

pub fn read_event(partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
    partial.text += piece(&event["message"]["content"])?;
    partial.reasoning += text_of(&event["message"]["thinking"]);
    if event["done"] != true {
        return Ok(None);
    }
    partial.usage = Usage::new(tokens(event, &["prompt_eval_count"]), tokens(event, &["eval_count"]));
    let reason = event["done_reason"].as_str().filter(|reason| !reason.is_empty());
    Answer::ended(reason, &partial.text, partial.usage).map(Some)
}

/// Whether an HTTP error comes from a server that lacks this API, such as a proxy that serves only `/v1`.
pub fn is_missing(status: u16, body: &Value) -> bool {
    match body["error"].as_str() {
        Some(words) if status == 404 => !words.contains("model"),
        Some(_) => status != 400,
        None => true,
    }
}
