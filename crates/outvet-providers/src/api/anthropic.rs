//! Anthropic's Messages.

use outvet::internal::NativeApi;
use outvet::{Finish, Message, Request, Usage};
use serde_json::{Value, json};

use super::body::without_nulls;
use super::part::{Part, Source, parts};
use super::{Answer, Api, Call, Dialect, Format, Partial, Target, has_any, items, text_of, text_piece, tokens, turns};
use crate::error::Failure;

/// The API demands a cap, and thinking counts against it.
const DEFAULT_CAP: u64 = 8192;

pub struct Anthropic;

impl Api for Anthropic {
    fn name(&self) -> &'static str {
        "Anthropic"
    }

    fn url_path(&self, _: &Target<'_>) -> Vec<String> {
        vec!["v1".into(), "messages".into()]
    }

    fn schema_path(&self) -> &'static [&'static str] {
        &["output_config", "format", "schema"]
    }

    fn cap_path(&self, _: Dialect) -> Vec<&'static str> {
        vec!["max_tokens"]
    }

    fn reserved_fields(&self) -> &'static [&'static str] {
        &["messages", "system", "prefill", "output_config.format", "output_format"]
    }

    /// There is no JSON mode, so without a schema the prompt alone asks for JSON.
    fn encode(&self, call: &Call<'_>) -> Result<Value, String> {
        let has_schema = matches!(call.format, Format::Schema(_));
        Ok(without_nulls(json!({
            "model": call.model,
            "system": system(call.request)?,
            "messages": call.turns(self)?,
            "output_config": has_schema.then(|| json!({"format": {"type": "json_schema", "schema": null}})),
            // At the top, it marks all up to the last turn, which is where a retry begins to differ.
            "cache_control": call.dialect.caches_prompt.then(|| json!({"type": "ephemeral"})),
            "temperature": call.options.temperature,
            "stream": call.options.stream.then_some(true),
        })))
    }

    fn encode_turn(&self, message: &Message) -> Result<Value, String> {
        if message.attachments.is_empty() {
            return Ok(json!({"role": message.role, "content": message.content}));
        }
        let content = parts(message)?.into_iter().map(|part| {
            let media = match part {
                Part::Text(text) => return Ok(json!({"type": "text", "text": text})),
                Part::Media(media) => media,
            };
            let media_type = media.attachment.media_type.as_str();
            let kind = match media_type {
                "image/jpeg" | "image/png" | "image/gif" | "image/webp" => "image",
                "application/pdf" => "document",
                _ => return Err(media.refused_by("Anthropic")),
            };
            let source = match media.source {
                Source::Base64(data) => json!({"type": "base64", "media_type": media_type, "data": data}),
                Source::Url(url) => json!({"type": "url", "url": url}),
            };
            Ok(json!({"type": kind, "source": source}))
        });
        Ok(json!({"role": message.role, "content": content.collect::<Result<Value, _>>()?}))
    }

    fn native(&self) -> Option<NativeApi> {
        Some(NativeApi::Anthropic)
    }

    fn encode_calls(&self, message: &Message) -> Result<Vec<Value>, String> {
        let mut blocks = Vec::from_iter(text_block(&message.content));
        for call in &message.tool_calls {
            let input = turns::arguments_object(call)?;
            blocks.push(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input}));
        }
        Ok(vec![json!({"role": "assistant", "content": blocks})])
    }

    fn encode_result(&self, message: &Message, _: Option<&str>) -> Result<Value, String> {
        let block = without_nulls(json!({
            "type": "tool_result",
            "tool_use_id": message.tool_call_id,
            "content": self.encode_turn(message)?["content"].take(),
            "is_error": message.is_error.then_some(true),
        }));
        Ok(json!({"role": "user", "content": [block]}))
    }

    fn results_field(&self) -> Option<&'static str> {
        Some("content")
    }

    fn decode(&self, partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
        for block in items(&body["content"]) {
            partial.text += block_text(block)?;
        }
        absorb_usage(partial, &body["usage"]);
        absorb_stop(partial, body);
        conclude(partial)
    }

    fn read_event(&self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
        let delta = &event["delta"];
        match text_of(&event["type"]) {
            "message_start" => absorb_usage(partial, &event["message"]["usage"]),
            "content_block_start" => partial.text += block_text(&event["content_block"])?,
            "content_block_delta" if delta["type"] == "text_delta" => partial.text += text_piece(&delta["text"])?,
            "content_block_delta" => partial.reasoning += text_of(&delta["thinking"]),
            "message_delta" => {
                absorb_usage(partial, &event["usage"]);
                absorb_stop(partial, delta);
            }
            "message_stop" => return conclude(partial).map(Some),
            _ => {}
        }
        Ok(None)
    }

    fn calls_tools(&self, body: &Value) -> bool {
        items(&body["content"]).any(super::anthropic_calls::is_call)
    }

    fn is_own_event(&self, event: &Value) -> bool {
        has_any(event, &["type"])
    }

    fn is_own_body(&self, body: &Value) -> bool {
        has_any(body, &["stop_reason"]) || body["type"] == "message"
    }

    fn url_versions(&self) -> &'static [&'static str] {
        &["v1"]
    }

    /// The newer version refuses `temperature` on every model, and adds nothing that outvet needs.
    fn version_header(&self) -> Option<(&'static str, &'static str)> {
        Some(("anthropic-version", "2023-06-01"))
    }

    fn required_cap(&self) -> Option<u64> {
        Some(DEFAULT_CAP)
    }
}

/// The system prompt: text, or blocks if the caller gave some, since those may have cache marks.
fn system(request: &Request) -> Result<Value, String> {
    if request.system_turns.iter().all(|turn| turns::native(&Anthropic, turn).is_none()) {
        return Ok(request.system.as_str().into());
    }
    let mut blocks = Vec::new();
    let mut prompt = request.system.as_str();
    for turn in &request.system_turns {
        prompt = prompt.strip_prefix(&format!("{}\n\n", turn.content)).unwrap_or(prompt);
        let native = turns::native(&Anthropic, turn).map(|native| turns::expand(&native.turn)).transpose()?;
        match native.as_ref().and_then(|native| native["content"].as_array()) {
            Some(own) => blocks.extend_from_slice(own),
            None => blocks.extend(text_block(&turn.content)),
        }
    }
    Ok(blocks.into_iter().chain(text_block(prompt)).collect())
}

/// The API refuses a blank one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn block_text(block: &Value) -> Result<&str, Failure> {
    if block["type"] == "text" { text_piece(&block["text"]) } else { Ok("") }
}

pub(super) fn read_usage(usage: &Value) -> Usage {
    let mut partial = Partial::default();
    absorb_usage(&mut partial, usage);
    partial.usage
}

/// The counts of a stream are running totals, and a later event may leave some out.
fn absorb_usage(partial: &mut Partial, usage: &Value) {
    let input = tokens(usage, &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]);
    partial.usage.input_tokens = partial.usage.input_tokens.max(input);
    partial.usage.output_tokens = partial.usage.output_tokens.max(tokens(usage, &["output_tokens"]));
    partial.usage.cached_tokens = partial.usage.cached_tokens.max(tokens(usage, &["cache_read_input_tokens"]));
    partial.usage.cache_write_tokens =
        partial.usage.cache_write_tokens.max(tokens(usage, &["cache_creation_input_tokens"]));
    let thinking = tokens(&usage["output_tokens_details"], &["thinking_tokens"]);
    partial.usage.reasoning_tokens = partial.usage.reasoning_tokens.max(thinking);
}

fn absorb_stop(partial: &mut Partial, holder: &Value) {
    if let Some(reason) = holder["stop_reason"].as_str() {
        partial.stop_reason = Some(reason.to_owned());
        partial.refusal = text_of(&holder["stop_details"]["explanation"]).to_owned();
    }
}

fn conclude(partial: &Partial) -> Result<Answer, Failure> {
    let mut answer = Answer::ended(partial.stop_reason.as_deref(), &partial.text, partial.usage)?;
    if answer.reply.finish == Finish::Refused && !partial.refusal.is_empty() {
        answer.reply.text.clone_from(&partial.refusal);
    }
    Ok(answer)
}
