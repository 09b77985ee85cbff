//! The calls of tools in Chat Completions, as the gateway serves it.

use outvet::{Finish, Message, ToolCall, Usage};
use serde_json::{Value, json};

use super::body::without_nulls;
use super::served::{BadRequest, with_members};
use super::served_calls::{ModelTurn, ServedCalls, read_call, require_tool_types, uncheckable};
use super::{Api, Chat, items, text_of, usage_in};
use crate::Ending;

impl ServedCalls for Chat {
    const TURNS: &'static str = "messages";

    fn require_checkable(request: &outvet::Value) -> Result<(), BadRequest> {
        if request["functions"] != outvet::Value::Null {
            return Err(uncheckable("functions", "`functions`", "use `tools`"));
        }
        require_tool_types(request, |kind| kind == "function")
    }

    fn read_model_turn(body: &Value) -> Result<ModelTurn, String> {
        if items(&body["choices"]).count() > 1 {
            return Err("more than one choice".to_owned());
        }
        let choice = &body["choices"][0];
        let message = &choice["message"];
        if !message["function_call"].is_null() || !choice["delta"]["tool_calls"].is_null() {
            return Err("a call outside `message.tool_calls`".to_owned());
        }
        if items(&message["content"]).any(|part| part["type"] != "text" && part["type"] != "thinking") {
            return Err("a part of the content that is not text".to_owned());
        }
        let calls = match &message["tool_calls"] {
            Value::Null => Vec::new(),
            Value::Array(calls) => calls.iter().map(read_function_call).collect::<Result<_, _>>()?,
            _ => return Err("`tool_calls` that are not a list".to_owned()),
        };
        let finish = match Ending::of(text_of(&choice["finish_reason"])) {
            _ if !text_of(&message["refusal"]).is_empty() => Some(Finish::Refused),
            Ending::ToolCall => Some(Finish::Complete),
            ending => ending.finish(),
        };
        let usage = usage_in(&body["usage"], "prompt_tokens", "completion_tokens");
        Ok(ModelTurn { text: text_of(&message["content"]).to_owned(), calls, finish, usage })
    }

    fn write_feedback(body: &Value, results: &[Message]) -> Result<Vec<Value>, String> {
        let turn = with_members(&body["choices"][0]["message"], json!({"role": "assistant"}));
        [Ok(turn)].into_iter().chain(results.iter().map(|result| Self.encode_result(result, None))).collect()
    }

    fn write_calls(body: &mut Value, earlier: &[ToolCall], own: &[ToolCall]) {
        let fields = |call: &ToolCall| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}});
        let choice = &body["choices"][0];
        let written = items(&choice["message"]["tool_calls"]).zip(own);
        let own = written.map(|(written, call)| with_members(written, fields(call)));
        let calls: Value = earlier.iter().map(fields).chain(own).collect();
        let message = with_members(&choice["message"], json!({"role": "assistant", "tool_calls": calls}));
        let finish_reason = if earlier.is_empty() { choice["finish_reason"].clone() } else { "tool_calls".into() };
        body["choices"] = json!([with_members(choice, json!({"message": message, "finish_reason": finish_reason}))]);
    }

    fn write_usage(usage: Usage) -> Value {
        let Usage { input_tokens, output_tokens, cached_tokens, reasoning_tokens, .. } = usage;
        without_nulls(json!({
            "prompt_tokens": input_tokens,
            "completion_tokens": output_tokens,
            "total_tokens": input_tokens.saturating_add(output_tokens),
            "prompt_tokens_details": (cached_tokens > 0).then(|| json!({"cached_tokens": cached_tokens})),
            "completion_tokens_details": (reasoning_tokens > 0).then(|| json!({"reasoning_tokens": reasoning_tokens})),
        }))
    }
}

/// Some servers leave the type out.
fn read_function_call(call: &Value) -> Result<ToolCall, String> {
    if !call["custom"].is_null() || call["type"].as_str().is_some_and(|kind| kind != "function") {
        return Err("a call of a tool that is not a function".to_owned());
    }
    read_call(&call["id"], &call["function"])
}
