//! OpenAI's Chat Completions, which most other servers copy.

use outvet::internal::NativeApi;
use outvet::{Finish, Message, Usage};
use serde_json::{Value, json};

use super::body::without_nulls;
use super::openai_request::{self, FormatFields};
use super::part::{Part, Source, parts};
use super::served::{BadRequest, CheckedAnswer, ServedApi, Turns, add_usage, new_id, unix_time, with_members};
use super::served_calls::ServedCalls;
use super::{
    Answer, Api, Asked, Call, Dialect, Format, Partial, Target, first_choice, has_any, items, rejection, text_of,
    text_piece, turns, usage_in,
};
use crate::error::Failure;
use crate::{Client, Ending};

pub struct Chat;

impl Api for Chat {
    fn name(&self) -> &'static str {
        "Chat Completions"
    }

    fn url_path(&self, _: &Target<'_>) -> Vec<String> {
        vec!["chat".into(), "completions".into()]
    }

    fn schema_path(&self) -> &'static [&'static str] {
        &["response_format", "json_schema", "schema"]
    }

    fn cap_path(&self, dialect: Dialect) -> Vec<&'static str> {
        vec![dialect.cap]
    }

    fn reserved_fields(&self) -> &'static [&'static str] {
        &["messages", "response_format"]
    }

    fn encode(&self, call: &Call<'_>) -> Result<Value, String> {
        let system = json!({"role": "system", "content": call.request.system});
        let messages: Value = [system].into_iter().chain(call.turns(self)?).collect();
        let format = match call.format {
            Format::Schema(_) => {
                json!({"type": "json_schema", "json_schema": {"name": call.request.name, "strict": true, "schema": null}})
            }
            Format::Json => json!({"type": "json_object"}),
            Format::Text => Value::Null,
        };
        let asks_for_usage = call.options.stream && call.dialect.asks_for_stream_usage;
        let requires_parameters = call.dialect.requires_parameters && matches!(call.format, Format::Schema(_));
        Ok(without_nulls(json!({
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

    fn encode_turn(&self, message: &Message) -> Result<Value, String> {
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

    fn native(&self) -> Option<NativeApi> {
        Some(NativeApi::Chat)
    }

    fn encode_calls(&self, message: &Message) -> Result<Vec<Value>, String> {
        let calls = message.tool_calls.iter().map(|call| {
            json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}})
        });
        let content = Some(&message.content).filter(|text| !text.is_empty());
        Ok(vec![json!({"role": "assistant", "content": content, "tool_calls": calls.collect::<Value>()})])
    }

    fn encode_result(&self, message: &Message, _: Option<&str>) -> Result<Value, String> {
        let text = super::part::plain_text(&turns::with_error_in_words(message));
        let text = text.map_err(|_| turns::refuse_result_attachments(self.name()))?;
        Ok(json!({"role": "tool", "tool_call_id": message.tool_call_id, "content": text}))
    }

    fn decode(&self, partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
        absorb(partial, body, "message")?;
        let has_only_text = !partial.text.is_empty() && partial.refusal.is_empty() && !self.calls_tools(body);
        match partial.asked {
            // A body that is whole JSON has arrived in full, unlike a stream that gives no reason.
            Some(Asked { cap, .. }) if partial.stop_reason.is_none() && has_only_text => {
                if cap.is_some_and(|cap| partial.usage.output_tokens >= cap) {
                    return Ok(Answer::capped(&partial.text, partial.usage));
                }
                let warning = "the reply is checked as a whole one, though the server gave no finish reason";
                Ok(Answer {
                    warnings: vec![warning.into()],
                    ..Answer::new(&partial.text, Finish::Complete, partial.usage)
                })
            }
            _ => conclude(partial),
        }
    }

    /// The usage comes after the finish reason, so only `[DONE]` ends the stream.
    fn read_event(&self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
        if event == "[DONE]" { conclude(partial).map(Some) } else { absorb(partial, event, "delta").map(|()| None) }
    }

    fn calls_tools(&self, body: &Value) -> bool {
        let message = &first_choice(&body["choices"])["message"];
        items(&message["tool_calls"]).next().is_some() || message["function_call"].is_object()
    }

    fn is_own_event(&self, event: &Value) -> bool {
        event == "[DONE]" || has_any(event, &["choices", "usage", "object", "x_groq"])
    }

    fn is_own_body(&self, body: &Value) -> bool {
        has_any(body, &["choices"])
    }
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
                partial.text += text_piece(&part["text"])?;
            }
        }
        content => partial.text += text_piece(content)?,
    }
    let reasoning = text_of(&message["reasoning_content"]);
    let other = text_of(&message["reasoning"]);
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

impl ServedApi for Chat {
    const STORES_BY_DEFAULT: bool = false;

    fn read_format(request: &outvet::Value) -> Result<Option<&outvet::Value>, BadRequest> {
        let format = &request["response_format"];
        let fields = FormatFields {
            name: "response_format.json_schema",
            format,
            holder: &format["json_schema"],
            misplaced: &request["text"]["format"],
        };
        openai_request::read_format(request, fields)
    }

    fn read_turns(request: &outvet::Value) -> Result<Turns<'_>, BadRequest> {
        openai_request::read_turns(request, "messages")
    }

    fn is_spoken_by(client: &Client) -> bool {
        client.speaks(&Self)
    }

    fn write_answer(answer: &CheckedAnswer<'_>, _: &outvet::Value) -> Value {
        let message = json!({"role": "assistant", "content": answer.text, "refusal": null});
        json!({
            "id": new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": unix_time(),
            "model": answer.model,
            "choices": [{"index": 0, "message": message, "logprobs": null, "finish_reason": "stop"}],
            "usage": Self::write_usage(answer.usage),
        })
    }

    /// Text beside the calls has not been checked, and an SDK would parse it as the value.
    fn write_tool_turn(mut body: Value, earlier: Usage) -> Value {
        for choice in body["choices"].as_array_mut().into_iter().flatten() {
            if let Some(content) = choice.pointer_mut("/message/content") {
                *content = Value::Null;
            }
        }
        add_usage(&mut body["usage"], ["prompt_tokens", "completion_tokens"], earlier);
        body
    }

    fn write_events(body: &Value, request: &outvet::Value) -> String {
        let head = json!({"id": body["id"], "object": "chat.completion.chunk", "created": body["created"], "model": body["model"]});
        let chunk = |delta: &Value, finish: &Value| {
            with_members(
                &head,
                json!({"choices": [{"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish}]}),
            )
        };
        let choice = &body["choices"][0];
        let mut delta = choice["message"].clone();
        for (index, call) in delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten().enumerate()
        {
            *call = with_members(call, json!({"index": index}));
        }
        let mut last = chunk(&json!({}), &choice["finish_reason"]);
        if let Some(own) = body.get("outvet") {
            last["outvet"] = own.clone();
        }
        let mut chunks =
            vec![chunk(&json!({"role": "assistant"}), &Value::Null), chunk(&without_role(delta), &Value::Null), last];
        if request["stream_options"]["include_usage"].as_bool() == Some(true) {
            chunks.push(with_members(&head, json!({"choices": [], "usage": body["usage"]})));
        }
        chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect::<String>() + "data: [DONE]\n\n"
    }
}

/// SDKs join the strings of deltas, that of the role too.
fn without_role(mut delta: Value) -> Value {
    if let Some(members) = delta.as_object_mut() {
        members.shift_remove("role");
    }
    delta
}
