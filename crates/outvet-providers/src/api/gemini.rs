//! Gemini's generateContent.

use outvet::internal::NativeApi;
use outvet::{Finish, Message, Role, Usage};
use serde_json::{Value, json};

use super::body::without_nulls;
use super::part::{Part, Source, parts};
use super::{
    Answer, Api, Call, Dialect, Format, Partial, Target, first_choice, has_any, items, text_piece, tokens, turns,
    unfinished,
};
use crate::error::Failure;

/// Gemini 3 refuses a call without a signature, and takes this one for a call that another model made.
const FOREIGN_CALL: &str = "skip_thought_signature_validator";

pub(crate) struct Gemini;

impl Api for Gemini {
    fn name(&self) -> &'static str {
        "Gemini"
    }

    fn url_path(&self, target: &Target<'_>) -> Vec<String> {
        let model = target.model.strip_prefix("models/").unwrap_or(target.model);
        let verb = if target.stream { "streamGenerateContent" } else { "generateContent" };
        vec![target.version.unwrap_or("v1beta").into(), "models".into(), format!("{model}:{verb}")]
    }

    fn schema_path(&self) -> &'static [&'static str] {
        &["generationConfig", "responseJsonSchema"]
    }

    fn cap_path(&self, _: Dialect) -> Vec<&'static str> {
        vec!["generationConfig", "maxOutputTokens"]
    }

    /// The API reads names in snake case too, and one spelling would replace the other.
    fn reserved_fields(&self) -> &'static [&'static str] {
        &[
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
        ]
    }

    /// The model and the choice to stream are in the URL.
    fn encode(&self, call: &Call<'_>) -> Result<Value, String> {
        let config = without_nulls(json!({
            "responseMimeType": (!matches!(call.format, Format::Text)).then_some("application/json"),
            "responseJsonSchema": matches!(call.format, Format::Schema(_)).then(|| json!({})),
            "temperature": call.options.temperature,
            // The field holds 32 bits with a sign.
            "seed": call.seed().map(|seed| seed % (1 << 31)),
        }));
        Ok(json!({
            "systemInstruction": {"parts": [{"text": call.request.system}]},
            "contents": call.turns(self)?,
            "generationConfig": config,
        }))
    }

    fn encode_turn(&self, message: &Message) -> Result<Value, String> {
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

    fn native(&self) -> Option<NativeApi> {
        Some(NativeApi::Gemini)
    }

    fn encode_calls(&self, message: &Message) -> Result<Vec<Value>, String> {
        let mut parts = Vec::from_iter((!message.content.is_empty()).then(|| json!({"text": message.content})));
        for (number, call) in message.tool_calls.iter().enumerate() {
            parts.push(without_nulls(json!({
                "functionCall": {"id": call.id, "name": call.name, "args": turns::arguments_object(call)?},
                "thoughtSignature": (number == 0).then_some(FOREIGN_CALL),
            })));
        }
        Ok(vec![json!({"role": "model", "parts": parts})])
    }

    fn encode_result(&self, message: &Message, tool_name: Option<&str>) -> Result<Value, String> {
        let name = tool_name.ok_or("Gemini needs the call that a tool's result answers; add that turn before it")?;
        let text = super::part::plain_text(message).map_err(|_| turns::refuse_result_attachments(self.name()))?;
        let key = if message.is_error { "error" } else { "output" };
        let result = json!({"id": message.tool_call_id, "name": name, "response": {key: text}});
        Ok(json!({"role": "user", "parts": [{"functionResponse": result}]}))
    }

    fn results_field(&self) -> Option<&'static str> {
        Some("parts")
    }

    /// A whole body has the shape of a stream's last event.
    fn decode(&self, partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
        self.read_event(partial, body)?.ok_or_else(|| unfinished(None))
    }

    fn read_event(&self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
        let usage = &event["usageMetadata"];
        let candidate = first_choice(&event["candidates"]);
        if usage.is_object() {
            partial.usage = Usage::new(
                tokens(usage, &["promptTokenCount", "toolUsePromptTokenCount"]),
                tokens(usage, &["candidatesTokenCount", "thoughtsTokenCount"]),
            );
            partial.usage.cached_tokens = tokens(usage, &["cachedContentTokenCount"]);
            partial.usage.reasoning_tokens = tokens(usage, &["thoughtsTokenCount"]);
        }
        for part in items(&candidate["content"]["parts"]) {
            let target = if part["thought"] == true { &mut partial.reasoning } else { &mut partial.text };
            *target += text_piece(&part["text"])?;
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            return Ok(Some(Answer::new(&partial.text, Finish::Filtered, partial.usage).with_filter_reason(reason)));
        }
        match candidate["finishReason"].as_str() {
            None | Some("" | "FINISH_REASON_UNSPECIFIED") => Ok(None),
            Some(reason) => {
                Ok(Some(Answer::ended(Some(reason), &partial.text, partial.usage)?.with_filter_reason(reason)))
            }
        }
    }

    fn is_own_event(&self, event: &Value) -> bool {
        has_any(event, &["candidates", "usageMetadata", "promptFeedback", "modelVersion"])
    }

    fn is_own_body(&self, body: &Value) -> bool {
        has_any(body, &["candidates", "promptFeedback"])
    }

    fn url_versions(&self) -> &'static [&'static str] {
        &["v1", "v1beta", "v1alpha"]
    }

    fn url_query(&self, target: &Target<'_>) -> Option<(&'static str, &'static str)> {
        target.stream.then_some(("alt", "sse"))
    }

    fn version_variable(&self) -> Option<&'static str> {
        Some("GOOGLE_GENAI_API_VERSION")
    }
}
