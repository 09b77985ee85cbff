//! The calls of tools in Responses, as the gateway serves it.

use outvet::{Finish, Message, ToolCall, Usage};
use serde_json::{Value, json};

use super::served::{BadRequest, new_id};
use super::served_calls::{ModelTurn, ServedCalls, read_call, require_tool_types, uncheckable};
use super::{Api, Responses, items, text_of, usage_in};
use crate::Ending;

/// Items that ask nothing of the client and hide no turn. The provider has run the searches, which change nothing.
const INERT_ITEMS: [&str; 4] = ["message", "reasoning", "web_search_call", "file_search_call"];

/// These name turns or tools that only the provider has.
const STORED: [&str; 3] = ["previous_response_id", "conversation", "prompt"];

impl ServedCalls for Responses {
    const TURNS: &'static str = "input";

    fn require_checkable(request: &outvet::Value) -> Result<(), BadRequest> {
        const REMEDY: &str = "send the whole conversation in `input`, as messages and functions' calls and outputs";
        if let Some(name) = STORED.into_iter().find(|name| request[*name] != outvet::Value::Null) {
            return Err(uncheckable(name, &format!("`{name}`"), REMEDY));
        }
        if request["background"].as_bool() == Some(true) {
            return Err(uncheckable("background", "`background`", "leave it out"));
        }
        let is_known =
            |kind: &&str| INERT_ITEMS.contains(kind) || ["function_call", "function_call_output"].contains(kind);
        let input = request["input"].as_array().unwrap_or_default();
        if let Some(kind) = input.iter().filter_map(|item| item["type"].as_str()).find(|kind| !is_known(kind)) {
            return Err(uncheckable("input", &format!("an item of type `{kind:.80}`"), REMEDY));
        }
        require_tool_types(request, |kind| matches!(kind, "function" | "file_search") || kind.starts_with("web_search"))
    }

    fn read_model_turn(body: &Value) -> Result<ModelTurn, String> {
        let mut calls = Vec::new();
        for item in items(&body["output"]) {
            match text_of(&item["type"]) {
                "function_call" if item["namespace"].is_null() => calls.push(read_call(&item["call_id"], item)?),
                "function_call" => return Err("a call in a namespace".to_owned()),
                kind if INERT_ITEMS.contains(&kind) => {}
                kind => return Err(format!("an item of type `{kind:.80}`")),
            }
        }
        let messages = items(&body["output"]).filter(|item| item["type"] == "message");
        let text = messages.flat_map(|item| items(&item["content"])).map(|part| text_of(&part["text"])).collect();
        let is_whole = |item: &Value| item["status"].as_str().is_none_or(|status| status == "completed");
        let is_filtered = Ending::of(text_of(&body["incomplete_details"]["reason"])) == Ending::Filtered;
        let finish = match text_of(&body["status"]) {
            "completed" if items(&body["output"]).filter(|item| is_call(item)).all(is_whole) => Some(Finish::Complete),
            "incomplete" if is_filtered => Some(Finish::Filtered),
            "completed" | "incomplete" => Some(Finish::Truncated),
            _ => None,
        };
        Ok(ModelTurn { text, calls, finish, usage: usage_in(&body["usage"], "input_tokens", "output_tokens") })
    }

    /// Reasoning that is neither stored nor encrypted is an id that leads nowhere, and OpenAI refuses the ids of the
    /// other items without it.
    fn write_feedback(body: &Value, results: &[Message]) -> Result<Vec<Value>, String> {
        let mut turn: Vec<Value> = items(&body["output"]).cloned().collect();
        let is_bare_id = |item: &Value| {
            item["type"] == "reasoning" && item["encrypted_content"].is_null() && items(&item["content"]).count() == 0
        };
        if body["store"] == false && turn.iter().any(is_bare_id) {
            turn.retain(|item| item["type"] == "message" || is_call(item));
            for item in turn.iter_mut().filter_map(Value::as_object_mut) {
                item.shift_remove("id");
            }
        }
        turn.into_iter().map(Ok).chain(results.iter().map(|result| Self.encode_result(result, None))).collect()
    }

    /// An earlier call gets a new item's id, since its own is tied to reasoning that the client never sees.
    fn write_calls(body: &mut Value, earlier: &[ToolCall], own: &[ToolCall]) {
        let Some(output) = body["output"].as_array_mut() else { return };
        for (item, call) in output.iter_mut().filter(|item| is_call(item)).zip(own) {
            item["arguments"] = call.arguments.as_str().into();
        }
        let item = |call: &ToolCall| {
            json!({
                "id": new_id("fc_"),
                "type": "function_call",
                "status": "completed",
                "call_id": call.id,
                "name": call.name,
                "arguments": call.arguments,
            })
        };
        output.splice(..0, earlier.iter().map(item));
    }

    fn write_usage(usage: Usage) -> Value {
        let Usage { input_tokens, output_tokens, cached_tokens, reasoning_tokens, .. } = usage;
        json!({
            "input_tokens": input_tokens,
            "input_tokens_details": {"cached_tokens": cached_tokens, "cache_write_tokens": 0},
            "output_tokens": output_tokens,
            "output_tokens_details": {"reasoning_tokens": reasoning_tokens},
            "total_tokens": input_tokens.saturating_add(output_tokens),
        })
    }
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}
