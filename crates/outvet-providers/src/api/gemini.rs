//! Gemini's generateContent.

use outvet::{Finish, Message, Role, Usage};
use serde_json::{Value, json};

use super::body::present;
use super::part::{Part, Source, parts};
use super::{Answer, Call, Format, Partial, first_choice, items, piece, tokens, unfinished};
use crate::error::Failure;

pub const SCHEMA: &[&str] = &["generationConfig", "responseJsonSchema"];
/// The API reads names in snake case too, and one spelling would replace the other.
pub const RESERVED: &[&str] = &[
    "contents",
    "systemInstruction",
    "system_instruction",
    "generation_config",
    "generationConfig.responseJsonSchema",
    "generationConfig.response_json_schema",
    "generationConfig.responseSchema",
    "generationConfig.response_schema",
    "generationConfig.responseMimeType",
    "generationConfig.response_mime_type",
    "generationConfig.responseFormat",
    "generationConfig.response_format",
];

/// The model and the choice to stream are in the URL.
pub fn encode(call: &Call<'_>) -> Result<Value, String> {
    let config = present(json!({
        "responseMimeType": (!matches!(call.format, Format::Text)).then_some("application/json"),
        "responseJsonSchema": matches!(call.format, Format::Schema(_)).then(|| json!({})),
        "temperature": call.options.temperature,
        // The field holds 32 bits with a sign.
        "seed": call.seed().map(|seed| seed % (1 << 31)),
    }));
    Ok(json!({
        "systemInstruction": {"parts": [{"text": call.request.system}]},
        "contents": call.messages.iter().map(turn).collect::<Result<Value, _>>()?,
        "generationConfig": config,
    }))
}

pub fn turn(message: &Message) -> Result<Value, String> {
    let parts = parts(message)?.into_iter().map(|part| match part {
        Part::Text(text) => json!({"text": text}),
        Part::Media(media) => match media.source {
            Source::Base64(data) => json!({"inlineData": {"mimeType": media.attachment.media_type, "data": data}}),
            Source::Url(url) => json!({"fileData": {"mimeType": media.attachment.media_type, "fileUri": url}}),
        },
    });
    let role = if message.role == Role::Assistant { "model" } else { "user" };
    Ok(json!({"role": role, "parts": parts.collect::<Value>()}))
}

/// A whole body has the shape of a stream's last event.
pub fn decode(partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
    read_event(partial, body)?.ok_or_else(|| unfinished(None))
}

pub fn read_event(partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
    let (usage, candidate) = (&event["usageMetadata"], first_choice(&event["candidates"]));
    if usage.is_object() {
        partial.usage = Usage::new(
            tokens(usage, &["promptTokenCount", "toolUsePromptTokenCount"]),
            tokens(usage, &["candidatesTokenCount", "thoughtsTokenCount"]),
        );
    }
    for part in items(&candidate["content"]["parts"]) {
        let target = if part["thought"] == true { &mut partial.reasoning } else { &mut partial.text };
        *target += piece(&part["text"])?;
    }
    if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
        return Ok(Some(Answer::new(&partial.text, Finish::Filtered, partial.usage).with_filter_reason(reason)));
    }
    match candidate["finishReason"].as_str() {
        None | Some("" | "FINISH_REASON_UNSPECIFIED") => Ok(None),
        Some(reason) => Ok(Some(Answer::ended(Some(reason), &partial.text, partial.usage)?.with_filter_reason(reason))),
    }
}
