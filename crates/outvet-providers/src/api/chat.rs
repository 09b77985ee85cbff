//! OpenAI's Chat Completions, which most other servers copy.

use outvet::{Finish, Message};
use serde_json::{Value, json};

use super::body::present;
use super::part::{Part, Source, parts};
use super::{Answer, Asked, Call, Format, Partial, first_choice, items, piece, rejection, text_of, usage_in};
use crate::Ending;
use crate::error::Failure;

pub const SCHEMA: &[&str] = &["response_format", "json_schema", "schema"];
pub const RESERVED: &[&str] = &["messages", "response_format"];

pub fn encode(call: &Call<'_>) -> Result<Value, String> {
    let system = json!({"role": "system", "content": call.request.system});
    let messages: Value = [system].into_iter().chain(call.turns(turn)?).collect();
    let format = match call.format {
        Format::Schema(_) => {
            json!({"type": "json_schema", "json_schema": {"name": call.request.name, "strict": true, "schema": null}})
        }
        Format::Json => json!({"type": "json_object"}),
        Format::Text => Value::Null,
    };
    let asks_for_usage = call.options.stream && call.dialect.asks_for_stream_usage;
    let requires_parameters = call.dialect.requires_parameters && matches!(call.format, Format::Schema(_));
    Ok(present(json!({
        "model": call.model,
        "messages": messages,
        "response_format": format,
        "provider": requires_parameters.then(|| json!({"require_parameters": true})),
        "temperature": call.options.temperature,
        call.dialect.seed: call.seed(),
        "stream": call.options.stream.then_some(true),
        "stream_options": asks_for_usage.then(|| json!({"include_usage": true})),
    })))
}

pub fn turn(message: &Message) -> Result<Value, String> {
    // Servers of text-only models may refuse a list of parts.
    if let Ok(text) = super::part::plain_text(message) {
        return Ok(json!({"role": message.role, "content": text}));
    }
    let content = parts(message)?.into_iter().map(|part| {
        let media = match part {
            Part::Text(text) => return Ok(json!({"type": "text", "text": text})),
            Part::Media(media) => media,
        };
        let audio = |data, format| json!({"type": "input_audio", "input_audio": {"data": data, "format": format}});
        Ok(match (media.source, media.attachment.media_type.as_str()) {
            _ if media.attachment.is_image() => json!({"type": "image_url", "image_url": {"url": media.url()}}),
            (Source::Url(_), _) => return Err(media.refused_by("Chat Completions")),
            (Source::Base64(data), "audio/wav" | "audio/x-wav") => audio(data, "wav"),
            (Source::Base64(data), "audio/mpeg" | "audio/mp3") => audio(data, "mp3"),
            _ => json!({"type": "file", "file": {"filename": media.file_name(), "file_data": media.url()}}),
        })
    });
    Ok(json!({"role": message.role, "content": content.collect::<Result<Value, _>>()?}))
}

pub fn calls_tools(body: &Value) -> bool {
    let message = &first_choice(&body["choices"])["message"];
    items(&message["tool_calls"]).next().is_some() || message["function_call"].is_object()
}

pub fn decode(partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
    absorb(partial, body, "message")?;
    let has_only_text = !partial.text.is_empty() && partial.refusal.is_empty() && !calls_tools(body);
    match partial.asked {
        // A body that is whole JSON has arrived in full, unlike a stream that gives no reason.
        Some(Asked { cap, .. }) if partial.stop_reason.is_none() && has_only_text => {
            if cap.is_some_and(|cap| partial.usage.output_tokens >= cap) {
                return Ok(Answer::capped(&partial.text, partial.usage));
            }
            let warning = "the reply is checked as a whole one, though the server gave no finish reason";
            Ok(Answer { warnings: vec![warning.into()], ..Answer::new(&partial.text, Finish::Complete, partial.usage) })
        }
        _ => conclude(partial),
    }
}

/// The usage comes after the finish reason, so only `[DONE]` ends the stream.
pub fn read_event(partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
    if event == "[DONE]" { conclude(partial).map(Some) } else { absorb(partial, event, "delta").map(|()| None) }
}

fn absorb(partial: &mut Partial, body: &Value, field: &str) -> Result<(), Failure> {
    if let Some(usage) = [&body["usage"], &body["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object()) {
        partial.usage = usage_in(usage, "prompt_tokens", "completion_tokens");
    }
    let choice = first_choice(&body["choices"]);
    if !choice["error"].is_null() {
        return Err(rejection::classify(None, choice));
    }
    let message = &choice[field];
    match &message["content"] {
        // Mistral's reasoning models answer with a list of parts.
        Value::Array(parts) => {
            for part in parts.iter().filter(|part| part["type"] == "text") {
                partial.text += piece(&part["text"])?;
            }
        }
        content => partial.text += piece(content)?,
    }
    let (reasoning, other) = (text_of(&message["reasoning_content"]), text_of(&message["reasoning"]));
    partial.reasoning += if reasoning.is_empty() { other } else { reasoning };
    partial.has_other_reasoning |= !other.is_empty() && other != reasoning;
    partial.calls_tools |= items(&message["tool_calls"]).next().is_some();
    let categories: Vec<&str> = rejection::filter_categories(&choice["content_filter_results"]).collect();
    if !categories.is_empty() {
        partial.filter_reason = categories.join(", ");
    }
    partial.refusal += text_of(&message["refusal"]);
    // A later `stop` does not undo a filter or a cut.
    if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty())
        && partial.stop_reason.as_deref().is_none_or(|earlier| Ending::of(earlier) == Ending::Complete)
    {
        partial.stop_reason = Some(reason.to_owned());
    }
    Ok(())
}

fn conclude(partial: &Partial) -> Result<Answer, Failure> {
    if !partial.refusal.is_empty() {
        return Ok(Answer::new(&partial.refusal, Finish::Refused, partial.usage));
    }
    let mut answer = Answer::ended(partial.stop_reason.as_deref(), &partial.text, partial.usage)?;
    if answer.reply.finish == Finish::Complete && is_answer_in_reasoning(partial) {
        answer.reply.text.clone_from(&partial.reasoning);
        answer.warnings.push("the reply is read from `reasoning_content`, since `content` is empty".to_owned());
    }
    Ok(answer.with_filter_reason(&partial.filter_reason))
}

/// LM Studio holds a thinking model to the schema from its first token, and then files all of it as reasoning. With
/// any word beside the value, the model was free to think, and the value is a draft.
fn is_answer_in_reasoning(partial: &Partial) -> bool {
    let has_nothing_else = partial.text.trim().is_empty() && !partial.has_other_reasoning && !partial.calls_tools;
    partial.asked.is_some_and(|asked| asked.has_schema)
        && has_nothing_else
        && partial.reasoning.parse::<outvet::Value>().is_ok()
}
