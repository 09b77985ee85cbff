//! Replies in the shape of each API, whole and streamed. Each costs 100 tokens in and 10 out.
//!
//! `api` is `responses`, `chat`, `anthropic` or `gemini`. `ending` is one of Chat's finish reasons (`stop`, `length`,
//! `content_filter`) or `refusal`, and is spelt as the API would.

use serde_json::{Value, json};

use super::Step;

impl Step {
    pub fn chat(content: &str, finish_reason: &str) -> Self {
        Self::reply("chat", content, finish_reason)
    }

    pub fn reply(api: &str, text: &str, ending: &str) -> Self {
        let body = match api {
            "responses" => response(text, ending),
            "chat" => {
                let (content, refusal) = if ending == "refusal" { (None, Some(text)) } else { (Some(text), None) };
                let message = json!({"role": "assistant", "content": content, "refusal": refusal});
                let choice =
                    json!({"index": 0, "message": message, "logprobs": null, "finish_reason": chat_reason(ending)});
                with(completion("chat.completion", json!([choice])), "usage", chat_usage())
            }
            "anthropic" => message(json!([thinking(), {"type": "text", "text": text}]), Some(stop_reason(ending)), 10),
            "gemini" => candidate(json!([thought(), {"text": text}]), Some(ending)),
            _ => panic!("unknown API {api}"),
        };
        Self::json(200, body)
    }

    pub fn stream(api: &str, text: &str, ending: &str) -> Self {
        Self::events(&Self::stream_events(api, text, ending))
    }

    /// The last is the API's terminal event.
    pub fn stream_events(api: &str, text: &str, ending: &str) -> Vec<Value> {
        let characters: Vec<char> = text.chars().collect();
        let pieces = characters.chunks(5).map(String::from_iter);
        match api {
            "responses" => response_events(pieces, text, ending),
            "chat" => chat_events(pieces, ending),
            "anthropic" => message_events(pieces, ending),
            "gemini" => [candidate(json!([thought()]), None)]
                .into_iter()
                .chain(pieces.map(|piece| candidate(json!([{"text": piece}]), None)))
                .chain([candidate(json!([{"text": ""}]), Some(ending))])
                .collect(),
            _ => panic!("unknown API {api}"),
        }
    }

    /// An HTTP error.
    pub fn error(api: &str, status: u16, message: &str) -> Self {
        Self::json(status, error(api, status, message))
    }

    /// The server's own failure, as an event in mid-stream.
    pub fn error_event(api: &str, message: &str) -> Value {
        match api {
            "responses" => {
                json!({"type": "error", "code": "server_error", "message": message, "param": null, "sequence_number": 99})
            }
            _ => error(api, 529, message),
        }
    }
}

/// What a model thinks aloud, which must never be taken for its answer.
const ASIDE: &str = r#"Perhaps {"draft": true}?"#;

fn with(mut object: Value, name: &str, value: Value) -> Value {
    object[name] = value;
    object
}

fn error(api: &str, status: u16, message: &str) -> Value {
    let (openai, anthropic, gemini) = match status {
        429 => ("rate_limit_error", "rate_limit_error", "RESOURCE_EXHAUSTED"),
        529 => ("server_error", "overloaded_error", "UNAVAILABLE"),
        500.. => ("server_error", "api_error", "INTERNAL"),
        _ => ("invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"),
    };
    match api {
        "anthropic" => json!({"type": "error", "error": {"type": anthropic, "message": message}}),
        "gemini" => json!({"error": {"code": status, "message": message, "status": gemini}}),
        _ => json!({"error": {"message": message, "type": openai, "param": null, "code": null}}),
    }
}

fn output_message(id: &str, phase: &str, content: Value) -> Value {
    json!({"type": "message", "id": id, "role": "assistant", "status": "completed", "phase": phase, "content": content})
}

fn output_text(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []})
}

fn response(text: &str, ending: &str) -> Value {
    let part = if ending == "refusal" { json!({"type": "refusal", "refusal": text}) } else { output_text(text) };
    let (status, details) = match ending {
        "length" => ("incomplete", json!({"reason": "max_output_tokens"})),
        "content_filter" => ("incomplete", json!({"reason": "content_filter"})),
        "stop" | "refusal" => ("completed", Value::Null),
        status => (status, Value::Null),
    };
    json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": "scripted", "status": status, "error": null,
        "incomplete_details": details, "instructions": null, "metadata": {}, "parallel_tool_calls": true,
        "temperature": 1, "top_p": 1, "tool_choice": "auto", "tools": [],
        "output": [
            output_message("msg_0", "commentary", json!([output_text(ASIDE)])),
            output_message("msg_1", "final_answer", json!([part])),
        ],
        "usage": {
            "input_tokens": 100, "output_tokens": 10, "total_tokens": 110,
            "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 4},
        },
    })
}

fn response_events(pieces: impl Iterator<Item = String>, text: &str, ending: &str) -> Vec<Value> {
    let added = |index: usize, phase| {
        let item = with(output_message(&format!("msg_{index}"), phase, json!([])), "status", "in_progress".into());
        json!({"type": "response.output_item.added", "output_index": index, "item": item})
    };
    let delta = |index: usize, piece: &str| {
        let event =
            json!({"item_id": format!("msg_{index}"), "output_index": index, "content_index": 0, "delta": piece});
        match (index, ending) {
            (1, "refusal") => with(event, "type", "response.refusal.delta".into()),
            _ => with(with(event, "type", "response.output_text.delta".into()), "logprobs", json!([])),
        }
    };
    let created =
        json!({"type": "response.created", "response": with(response("", "in_progress"), "output", json!([]))});
    let whole = response(text, ending);
    let last = if whole["status"] == "completed" { "response.completed" } else { "response.incomplete" };
    [created, added(0, "commentary"), delta(0, ASIDE), added(1, "final_answer")]
        .into_iter()
        .chain(pieces.map(|piece| delta(1, &piece)))
        .chain([json!({"type": last, "response": whole})])
        .enumerate()
        .map(|(number, event)| with(event, "sequence_number", number.into()))
        .collect()
}

fn chat_reason(ending: &str) -> &str {
    if ending == "refusal" { "stop" } else { ending }
}

fn chat_usage() -> Value {
    json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110,
        "prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens_details": {"reasoning_tokens": 4}})
}

fn completion(object: &str, choices: Value) -> Value {
    json!({"id": "chatcmpl-1", "object": object, "created": 1, "model": "scripted", "choices": choices})
}

fn chat_events(pieces: impl Iterator<Item = String>, ending: &str) -> Vec<Value> {
    let empty = || completion("chat.completion.chunk", json!([]));
    let chunk = |delta: Value, reason: Option<&str>| {
        with(empty(), "choices", json!([{"index": 0, "delta": delta, "finish_reason": reason}]))
    };
    let field = if ending == "refusal" { "refusal" } else { "content" };
    // Azure opens with a chunk that has no choices.
    [empty(), chunk(json!({"role": "assistant"}), None)]
        .into_iter()
        .chain(pieces.map(|piece| chunk(json!({field: piece}), None)))
        .chain([chunk(json!({}), Some(chat_reason(ending))), with(empty(), "usage", chat_usage()), "[DONE]".into()])
        .collect()
}

fn stop_reason(ending: &str) -> &str {
    match ending {
        "stop" => "end_turn",
        "length" => "max_tokens",
        "content_filter" => "refusal",
        other => other,
    }
}

fn thinking() -> Value {
    json!({"type": "thinking", "thinking": ASIDE, "signature": "c2ln"})
}

fn message(content: Value, stop_reason: Option<&str>, output_tokens: u64) -> Value {
    json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": content,
        "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": output_tokens},
    })
}

fn message_events(pieces: impl Iterator<Item = String>, ending: &str) -> Vec<Value> {
    let start = |index: usize, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: usize, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stop = |index: usize| json!({"type": "content_block_stop", "index": index});
    let opening = [
        json!({"type": "message_start", "message": message(json!([]), None, 1)}),
        start(0, with(thinking(), "thinking", "".into())),
        delta(0, json!({"type": "thinking_delta", "thinking": ASIDE})),
        stop(0),
        start(1, json!({"type": "text", "text": ""})),
    ];
    let closing = [
        stop(1),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason(ending)}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ];
    let text = pieces.map(|piece| delta(1, json!({"type": "text_delta", "text": piece})));
    opening.into_iter().chain(text).chain(closing).collect()
}

fn thought() -> Value {
    json!({"text": ASIDE, "thought": true})
}

fn candidate(parts: Value, ending: Option<&str>) -> Value {
    let candidate = json!({"index": 0, "content": {"role": "model", "parts": parts}});
    let reason = match ending {
        None => return json!({"candidates": [candidate]}),
        Some("stop") => "STOP",
        Some("length") => "MAX_TOKENS",
        Some("content_filter") => "SAFETY",
        Some("refusal") => "PROHIBITED_CONTENT",
        Some(other) => other,
    };
    json!({
        "candidates": [with(candidate, "finishReason", reason.into())],
        "modelVersion": "scripted",
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 6, "thoughtsTokenCount": 4, "cachedContentTokenCount": 40, "totalTokenCount": 110},
    })
}
