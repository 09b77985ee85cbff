//! Answers in the form of Chat Completions.

use outvet::Usage;
use serde_json::{Value, json};

use super::{Answer, add_usage, new_id, with};

pub fn body(answer: &Answer<'_>) -> Value {
    let Usage { input_tokens, output_tokens, .. } = answer.usage;
    let message = json!({"role": "assistant", "content": answer.text, "refusal": null});
    json!({
        "id": new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": jiff::Timestamp::now().as_second(),
        "model": answer.model,
        "choices": [{"index": 0, "message": message, "logprobs": null, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": input_tokens,
            "completion_tokens": output_tokens,
            "total_tokens": input_tokens.saturating_add(output_tokens),
        },
    })
}

/// Text beside the calls has not been checked, and an SDK would parse it as the value.
pub fn tool_turn(mut body: Value, earlier: Usage) -> Value {
    for choice in body["choices"].as_array_mut().into_iter().flatten() {
        choice.pointer_mut("/message/content").map(Value::take);
    }
    add_usage(&mut body["usage"], ["prompt_tokens", "completion_tokens"], earlier);
    body
}

pub fn events(body: &Value, includes_usage: bool) -> String {
    let head = json!({"id": body["id"], "object": "chat.completion.chunk", "created": body["created"], "model": body["model"]});
    let chunk = |delta: &Value, finish: &Value| {
        with(&head, json!({"choices": [{"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish}]}))
    };
    let (choice, mut delta) = (&body["choices"][0], body["choices"][0]["message"].clone());
    for (index, call) in delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
        *call = with(call, json!({"index": index}));
    }
    let mut chunks = vec![
        chunk(&json!({"role": "assistant"}), &Value::Null),
        chunk(&without_role(delta), &Value::Null),
        chunk(&json!({}), &choice["finish_reason"]),
    ];
    chunks.extend(includes_usage.then(|| with(&head, json!({"choices": [], "usage": body["usage"]}))));
    chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect::<String>() + "data: [DONE]\n\n"
}

/// SDKs join the strings of deltas, that of the role too.
fn without_role(mut delta: Value) -> Value {
    delta.as_object_mut().map(|members| members.shift_remove("role"));
    delta
}
