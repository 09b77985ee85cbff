//! Answers in the form of Responses.

use outvet::Usage;
use serde_json::{Value, json};

use super::{Answer, add_usage, new_id, with};

pub fn body(answer: &Answer<'_>, request: &outvet::Value) -> Value {
    let Usage { input_tokens, output_tokens, .. } = answer.usage;
    let echo = |name: &str, default: Value| {
        request.get(name).and_then(|own| serde_json::to_value(own).ok()).unwrap_or(default)
    };
    json!({
        "id": answer.id.map_or_else(|| new_id("resp_"), str::to_owned),
        "object": "response",
        "created_at": jiff::Timestamp::now().as_second(),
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
        "usage": {
            "input_tokens": input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": input_tokens.saturating_add(output_tokens),
        },
    })
}

/// A client sends these items back, or names them by id, and OpenAI refuses a `reasoning` item without the one that
/// followed it. So all of the upstream's items stay, and only the text changes.
fn output(answer: &Answer<'_>) -> Vec<Value> {
    let mut items = answer.items.to_vec();
    remove_text(&mut items);
    let is_answer =
        |item: &Value| item["type"] == "message" && item["phase"].as_str().is_none_or(|phase| phase == "final_answer");
    let message = json!({"id": new_id("msg_"), "type": "message", "status": "completed", "role": "assistant"});
    let content = json!({"content": [{"type": "output_text", "text": answer.text, "annotations": [], "logprobs": []}]});
    match items.iter_mut().rfind(|item| is_answer(item)) {
        Some(own) => *own = with(&with(&message, own.take()), content),
        None => items.push(with(&message, content)),
    }
    items
}

/// The model's text has not been checked. An SDK parses every part as the value, even an empty one, so none is left.
fn remove_text(items: &mut [Value]) {
    for message in items.iter_mut().filter(|item| item["type"] == "message") {
        message["content"] = json!([]);
    }
}

pub fn tool_turn(mut body: Value, earlier: Usage) -> Value {
    if let Some(items) = body["output"].as_array_mut() {
        remove_text(items);
    }
    body.as_object_mut().map(|members| members.shift_remove("output_text"));
    add_usage(&mut body["usage"], ["input_tokens", "output_tokens"], earlier);
    body
}

pub fn events(body: &Value) -> String {
    let started = json!({"response": with(body, json!({"status": "in_progress", "output": [], "usage": null}))});
    let mut events = vec![("created", started.clone()), ("in_progress", started)];
    for (index, item) in body["output"].as_array().into_iter().flatten().enumerate() {
        let at = |fields| with(&json!({"item_id": item["id"], "output_index": index}), fields);
        let (part, arguments) = (&item["content"][0], &item["arguments"]);
        let (blank, filling) = match item["type"].as_str() {
            Some("message") if part.is_null() => (json!({"status": "in_progress"}), Vec::new()),
            Some("message") => (
                json!({"status": "in_progress", "content": []}),
                vec![
                    ("content_part.added", at(json!({"content_index": 0, "part": with(part, json!({"text": ""}))}))),
                    ("output_text.delta", at(json!({"content_index": 0, "delta": part["text"], "logprobs": []}))),
                    ("output_text.done", at(json!({"content_index": 0, "text": part["text"], "logprobs": []}))),
                    ("content_part.done", at(json!({"content_index": 0, "part": part}))),
                ],
            ),
            Some("function_call") => (
                json!({"status": "in_progress", "arguments": ""}),
                vec![
                    ("function_call_arguments.delta", at(json!({"delta": arguments}))),
                    ("function_call_arguments.done", at(json!({"name": item["name"], "arguments": arguments}))),
                ],
            ),
            _ => (json!({}), Vec::new()),
        };
        events.push(("output_item.added", json!({"output_index": index, "item": with(item, blank)})));
        events.extend(filling);
        events.push(("output_item.done", json!({"output_index": index, "item": item})));
    }
    events.push((if body["status"] == "incomplete" { "incomplete" } else { "completed" }, json!({"response": body})));
    let write = |(number, (name, fields)): (usize, (&str, Value))| {
        let data = with(&json!({"type": format!("response.{name}"), "sequence_number": number}), fields);
        format!("event: response.{name}\ndata: {data}\n\n")
    };
    events.into_iter().enumerate().map(write).collect()
}
