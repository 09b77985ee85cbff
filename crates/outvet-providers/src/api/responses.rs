//! OpenAI's Responses.

use outvet::{Finish, Message, Usage};
use serde_json::{Value, json};

use super::body::present;
use super::part::{Part, Source, parts};
use super::{Answer, Call, Format, Partial, items, rejection, text_of, unfinished, usage_in};
use crate::Ending;
use crate::error::{Cause, Failure};

pub const SCHEMA: &[&str] = &["text", "format", "schema"];
pub const RESERVED: &[&str] =
    &["input", "instructions", "text.format", "previous_response_id", "conversation", "background"];

pub fn encode(call: &Call<'_>) -> Result<Value, String> {
    let mut input = call.turns(turn)?;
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
    Ok(present(json!({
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

pub fn turn(message: &Message) -> Result<Value, String> {
    if message.attachments.is_empty() {
        return Ok(json!({"role": message.role, "content": message.content}));
    }
    let content = parts(message)?.into_iter().map(|part| match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Media(media) => match media.source {
            _ if media.attachment.is_image() => {
                json!({"type": "input_image", "image_url": media.url(), "detail": "auto"})
            }
            Source::Url(url) => json!({"type": "input_file", "file_url": url}),
            Source::Base64(_) => json!({"type": "input_file", "filename": media.file_name(), "file_data": media.url()}),
        },
    });
    Ok(json!({"role": message.role, "content": content.collect::<Value>()}))
}

/// A model may write commentary before its answer.
fn is_answer(item: &Value) -> bool {
    item["type"] == "message" && item["phase"].as_str().is_none_or(|phase| phase == "final_answer")
}

fn usage(body: &Value) -> Usage {
    usage_in(&body["usage"], "input_tokens", "output_tokens")
}

/// Calls that the provider runs by itself, such as a web search, wait for no output and so have no `call_id`.
pub fn calls_tools(body: &Value) -> bool {
    let outputs = || items(&body["output"]);
    let is_open = |id: &Value| id.is_string() && outputs().filter(|item| item["call_id"] == *id).count() == 1;
    outputs().any(|item| is_open(&item["call_id"]) || item["type"] == "mcp_approval_request")
}

pub fn decode(body: &Value) -> Result<Answer, Failure> {
    let messages = || items(&body["output"]).filter(|item| is_answer(item));
    let parts = |kind| messages().flat_map(|item| items(&item["content"])).filter(move |part| part["type"] == kind);
    let text: String = parts("output_text").map(|part| text_of(&part["text"])).collect();
    let (usage, reason) = (usage(body), body["incomplete_details"]["reason"].as_str());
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
        (status, _) => return Err(unfinished(status)),
    };
    answer.reply.response_id = body["id"].as_str().filter(|id| !id.is_empty()).map(str::to_owned);
    answer.is_stored = body["store"] != false;
    answer.follows_nothing = body.get("previous_response_id").is_some_and(Value::is_null);
    answer.items = items_to_resend(body, &answer.reply.text);
    Ok(answer)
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

pub fn read_event(partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
    let index = event["output_index"].as_u64().unwrap_or(u64::MAX);
    match text_of(&event["type"]) {
        "response.output_item.added" if index != u64::MAX && !is_answer(&event["item"]) => {
            partial.asides.insert(index);
        }
        "response.output_text.delta" if !partial.asides.contains(&index) => partial.text += text_of(&event["delta"]),
        "response.output_text.delta" | "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
            partial.reasoning += text_of(&event["delta"]);
        }
        "response.completed" | "response.incomplete" | "response.failed" => {
            partial.usage = usage(&event["response"]);
            return decode(&event["response"]).map(Some);
        }
        _ => {}
    }
    Ok(None)
}
