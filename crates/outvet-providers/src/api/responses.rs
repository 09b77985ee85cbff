//! OpenAI's Responses.

use outvet::internal::NativeApi;
use outvet::{Finish, Message, Usage};
use serde_json::{Value, json};

use super::body::without_nulls;
use super::openai_request::{self, FormatFields};
use super::part::{Part, Source, parts};
use super::served::{BadRequest, CheckedAnswer, ServedApi, Turns, add_usage, new_id, unix_time, with_members};
use super::served_calls::ServedCalls;
use super::{
    Answer, Api, Call, Dialect, Format, Partial, Target, has_any, items, rejection, text_of, turns, unfinished,
    usage_in,
};
use crate::error::{Cause, Failure};
use crate::{Client, Ending};

pub struct Responses;

impl Api for Responses {
    fn name(&self) -> &'static str {
        "Responses"
    }

    fn url_path(&self, _: &Target<'_>) -> Vec<String> {
        vec!["responses".into()]
    }

    fn schema_path(&self) -> &'static [&'static str] {
        &["text", "format", "schema"]
    }

    fn cap_path(&self, _: Dialect) -> Vec<&'static str> {
        vec!["max_output_tokens"]
    }

    fn reserved_fields(&self) -> &'static [&'static str] {
        &["input", "instructions", "text.format", "previous_response_id", "conversation", "background"]
    }

    fn encode(&self, call: &Call<'_>) -> Result<Value, String> {
        let mut input = call.turns(self)?;
        let format = match call.format {
            Format::Schema(_) => {
                Some(json!({"type": "json_schema", "name": call.request.name, "strict": true, "schema": null}))
            }
            Format::Json => {
                // JSON mode is refused unless the input has the word, and the instructions do not count.
                input.insert(0, json!({"role": "system", "content": "Reply in JSON."}));
                Some(json!({"type": "json_object"}))
            }
            Format::Text => None,
        };
        // A chained request inherits neither the instructions nor the format.
        Ok(without_nulls(json!({
            "model": call.model,
            "instructions": call.request.system,
            "previous_response_id": call.previous_id,
            "input": input,
            "text": format.map(|format| json!({"format": format})),
            "temperature": call.options.temperature,
            "store": call.options.store,
            "stream": call.options.stream.then_some(true),
        })))
    }

    fn encode_turn(&self, message: &Message) -> Result<Value, String> {
        if message.attachments.is_empty() {
            return Ok(json!({"role": message.role, "content": message.content}));
        }
        let content = parts(message)?.into_iter().map(|part| {
            Ok(match part {
                Part::Text(text) => json!({"type": "input_text", "text": text}),
                Part::Media(media) => match media.source {
                    _ if media.attachment.is_image() => {
                        json!({"type": "input_image", "image_url": media.url(), "detail": "auto"})
                    }
                    _ if media.attachment.media_type.starts_with("audio/") => {
                        return Err(media.refused_by("Responses") + "; use Chat Completions, as `openai-chat:` does");
                    }
                    Source::Url(url) => json!({"type": "input_file", "file_url": url}),
                    Source::Base64(_) => {
                        json!({"type": "input_file", "filename": media.file_name(), "file_data": media.url()})
                    }
                },
            })
        });
        Ok(json!({"role": message.role, "content": content.collect::<Result<Value, String>>()?}))
    }

    fn native(&self) -> Option<NativeApi> {
        Some(NativeApi::Responses)
    }

    fn encode_calls(&self, message: &Message) -> Result<Vec<Value>, String> {
        let words = (!message.content.is_empty()).then(|| json!({"role": "assistant", "content": message.content}));
        let calls = message.tool_calls.iter().map(
            |call| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}),
        );
        Ok(words.into_iter().chain(calls).collect())
    }

    fn encode_result(&self, message: &Message, _: Option<&str>) -> Result<Value, String> {
        let output = self.encode_turn(&turns::with_error_in_words(message))?["content"].take();
        Ok(json!({"type": "function_call_output", "call_id": message.tool_call_id, "output": output}))
    }

    fn decode(&self, _: &mut Partial, body: &Value) -> Result<Answer, Failure> {
        let messages = || items(&body["output"]).filter(|item| is_answer(item));
        let parts = |kind| messages().flat_map(|item| items(&item["content"])).filter(move |part| part["type"] == kind);
        let text: String = parts("output_text").map(|part| text_of(&part["text"])).collect();
        let usage = usage(body);
        let reason = body["incomplete_details"]["reason"].as_str();
        let mut answer = match (body["status"].as_str(), reason.map(Ending::of)) {
            _ if !body["error"].is_null() => match rejection::classify(None, body) {
                Failure { cause: Cause::Filter, message, .. } => {
                    Answer::new(text, Finish::Filtered, usage).with_filter_reason(&message)
                }
                failure => return Err(failure),
            },
            _ if parts("refusal").next().is_some() => Answer::new(
                parts("refusal").map(|part| text_of(&part["refusal"])).collect::<String>(),
                Finish::Refused,
                usage,
            ),
            (Some("completed"), _) if messages().any(|item| item["status"] == "incomplete") => {
                Answer::new(text, Finish::Truncated, usage)
            }
            (Some("completed"), _) if messages().next().is_none() => {
                return Err(unfinished(items(&body["output"]).last().and_then(|item| item["type"].as_str())));
            }
            (Some("completed"), _) => Answer::new(text, Finish::Complete, usage),
            (Some("incomplete"), Some(Ending::Filtered)) => Answer::new(text, Finish::Filtered, usage),
            // With nothing written and nothing spent, the cap was not the real cause.
            (Some("incomplete"), Some(Ending::Capped)) if usage.output_tokens > 0 || !text.is_empty() => {
                Answer::capped(text, usage)
            }
            (Some("incomplete"), _) => Answer::new(text, Finish::Truncated, usage),
            (None, _) if body["choices"].is_array() => {
                let advice = "the answer is one of Chat Completions; name the model as `openai-chat:NAME`";
                return Err(Failure::permanent(advice));
            }
            (status, _) => return Err(unfinished(status)),
        };
        answer.reply.response_id = body["id"].as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        answer.is_stored = body["store"] != false;
        answer.has_no_previous_response = body.get("previous_response_id").is_some_and(Value::is_null);
        answer.items = items_to_resend(body, &answer.reply.text);
        Ok(answer)
    }

    fn read_event(&self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
        let index = event["output_index"].as_u64().unwrap_or(u64::MAX);
        match text_of(&event["type"]) {
            "response.output_item.added" if index != u64::MAX && !is_answer(&event["item"]) => {
                partial.commentary_items.insert(index);
            }
            "response.output_text.delta" if !partial.commentary_items.contains(&index) => {
                partial.text += text_of(&event["delta"])
            }
            "response.output_text.delta"
            | "response.reasoning_text.delta"
            | "response.reasoning_summary_text.delta" => {
                partial.reasoning += text_of(&event["delta"]);
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                partial.usage = usage(&event["response"]);
                return self.decode(partial, &event["response"]).map(Some);
            }
            _ => {}
        }
        Ok(None)
    }

    /// Calls that the provider runs by itself, such as a web search, wait for no output and so have no `call_id`.
    fn calls_tools(&self, body: &Value) -> bool {
        let outputs = || items(&body["output"]);
        let is_open = |id: &Value| id.is_string() && outputs().filter(|item| item["call_id"] == *id).count() == 1;
        outputs().any(|item| is_open(&item["call_id"]) || item["type"] == "mcp_approval_request")
    }

    fn is_own_event(&self, event: &Value) -> bool {
        has_any(event, &["type"])
    }

    fn is_own_body(&self, body: &Value) -> bool {
        body["output"].is_array() || body["object"] == "response"
    }

    /// A response that failed has its usage and its text beside the error, so `decode` reads it.
    fn is_error_body(&self, body: &Value) -> bool {
        !body["error"].is_null() && !body["status"].is_string()
    }
}

/// A model may write commentary before its answer.
fn is_answer(item: &Value) -> bool {
    item["type"] == "message" && item["phase"].as_str().is_none_or(|phase| phase == "final_answer")
}

fn usage(body: &Value) -> Usage {
    usage_in(&body["usage"], "input_tokens", "output_tokens")
}

/// OpenAI wants a turn back with its `phase` and its reasoning. Reasoning that is not encrypted is only an id, which
/// an unstored response cannot resolve, and a message's own id is refused without the reasoning that led to it.
fn items_to_resend(body: &Value, text: &str) -> Vec<Value> {
    let mut others = items(&body["output"]).filter(|item| item["type"] != "message").peekable();
    if others.peek().is_some()
        && others.all(|item| item["type"] == "reasoning" && item["encrypted_content"].is_string())
    {
        return items(&body["output"]).cloned().collect();
    }
    let phase = items(&body["output"]).filter(|item| is_answer(item)).find_map(|item| item["phase"].as_str());
    Vec::from_iter(phase.map(|phase| json!({"role": "assistant", "content": text, "phase": phase})))
}

impl ServedApi for Responses {
    const STORES_BY_DEFAULT: bool = true;

    fn read_format(request: &outvet::Value) -> Result<Option<&outvet::Value>, BadRequest> {
        let format = &request["text"]["format"];
        let fields =
            FormatFields { name: "text.format", format, holder: format, misplaced: &request["response_format"] };
        openai_request::read_format(request, fields)
    }

    fn read_turns(request: &outvet::Value) -> Result<Turns<'_>, BadRequest> {
        let input = &request["input"];
        if input.as_str().is_none() {
            return openai_request::read_turns(request, "input");
        }
        let turn = [("role", "user".into()), ("content", input.clone())].into_iter().collect();
        let instructions = openai_request::instructions(request);
        Ok(Turns { instructions, all: vec![outvet::Value::Object(turn)].into(), system_turns: 0 })
    }

    fn is_spoken_by(client: &Client) -> bool {
        client.speaks(&Self)
    }

    fn write_answer(answer: &CheckedAnswer<'_>, request: &outvet::Value) -> Value {
        let echo = |name: &str, default: Value| {
            request.get(name).and_then(|own| serde_json::to_value(own).ok()).unwrap_or(default)
        };
        json!({
            "id": answer.id.map_or_else(|| new_id("resp_"), str::to_owned),
            "object": "response",
            "created_at": unix_time(),
            "status": "completed",
            "error": null,
            "incomplete_details": null,
            "model": answer.model,
            "output": output(answer),
            "instructions": echo("instructions", Value::Null),
            "metadata": echo("metadata", json!({})),
            "parallel_tool_calls": echo("parallel_tool_calls", true.into()),
            "previous_response_id": echo("previous_response_id", Value::Null),
            "temperature": echo("temperature", Value::Null),
            "text": echo("text", json!({"format": {"type": "text"}})),
            "tool_choice": echo("tool_choice", "auto".into()),
            "tools": echo("tools", json!([])),
            "top_p": echo("top_p", Value::Null),
            "usage": Self::write_usage(answer.usage),
        })
    }

    fn write_tool_turn(mut body: Value, earlier: Usage) -> Value {
        if let Some(items) = body["output"].as_array_mut() {
            remove_text(items);
        }
        if let Some(members) = body.as_object_mut() {
            members.shift_remove("output_text");
        }
        add_usage(&mut body["usage"], ["input_tokens", "output_tokens"], earlier);
        body
    }

    fn write_events(body: &Value, _: &outvet::Value) -> String {
        let started =
            json!({"response": with_members(body, json!({"status": "in_progress", "output": [], "usage": null}))});
        let mut events = vec![("created", started.clone()), ("in_progress", started)];
        for (index, item) in body["output"].as_array().into_iter().flatten().enumerate() {
            let at = |fields| with_members(&json!({"item_id": item["id"], "output_index": index}), fields);
            let arguments = &item["arguments"];
            let (blank, filling) = match item["type"].as_str() {
                Some("message") => {
                    let filling = items(&item["content"]).enumerate().flat_map(part_events);
                    let filling = filling.map(|(name, fields)| (name, at(fields))).collect();
                    (json!({"status": "in_progress", "content": []}), filling)
                }
                Some("function_call") => (
                    json!({"status": "in_progress", "arguments": ""}),
                    vec![
                        ("function_call_arguments.delta", at(json!({"delta": arguments}))),
                        ("function_call_arguments.done", at(json!({"name": item["name"], "arguments": arguments}))),
                    ],
                ),
                _ => (json!({}), Vec::new()),
            };
            events.push(("output_item.added", json!({"output_index": index, "item": with_members(item, blank)})));
            events.extend(filling);
            events.push(("output_item.done", json!({"output_index": index, "item": item})));
        }
        events
            .push((if body["status"] == "incomplete" { "incomplete" } else { "completed" }, json!({"response": body})));
        let write = |(number, (name, fields)): (usize, (&str, Value))| {
            let data = with_members(&json!({"type": format!("response.{name}"), "sequence_number": number}), fields);
            format!("event: response.{name}\ndata: {data}\n\n")
        };
        events.into_iter().enumerate().map(write).collect()
    }
}

/// The events that bring one part of a message.
fn part_events((index, part): (usize, &Value)) -> [(&'static str, Value); 4] {
    let (field, delta, done) = match part["type"].as_str() {
        Some("refusal") => ("refusal", "refusal.delta", "refusal.done"),
        _ => ("text", "output_text.delta", "output_text.done"),
    };
    [
        ("content_part.added", json!({"content_index": index, "part": with_members(part, json!({field: ""}))})),
        (delta, json!({"content_index": index, "delta": part[field], "logprobs": []})),
        (done, json!({"content_index": index, field: part[field], "logprobs": []})),
        ("content_part.done", json!({"content_index": index, "part": part})),
    ]
}

/// A client sends these items back, or names them by id, and OpenAI refuses a `reasoning` item without the one that
/// followed it. So all of the upstream's items stay, and only the text changes.
fn output(answer: &CheckedAnswer<'_>) -> Vec<Value> {
    let upstream_items = answer.upstream_body.and_then(|body| body["output"].as_array());
    let mut items = upstream_items.cloned().unwrap_or_default();
    remove_text(&mut items);
    let message = json!({"id": new_id("msg_"), "type": "message", "status": "completed", "role": "assistant"});
    let content = json!({"content": [{"type": "output_text", "text": answer.text, "annotations": [], "logprobs": []}]});
    match items.iter_mut().rfind(|item| is_answer(item)) {
        Some(own) => *own = with_members(&with_members(&message, own.take()), content),
        None => items.push(with_members(&message, content)),
    }
    items
}

/// The model's text has not been checked. An SDK parses every part as the value, even an empty one, so none is left.
fn remove_text(items: &mut [Value]) {
    for message in items.iter_mut().filter(|item| item["type"] == "message") {
        message["content"] = json!([]);
    }
}
