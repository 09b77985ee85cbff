//! The calls of tools in Anthropic's Messages, as the gateway serves it.

use outvet::{Finish, Message, ToolCall, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::anthropic::{Anthropic, read_usage};
use super::body::{verbatim, verbatim_text, without_nulls};
use super::served::BadRequest;
use super::served_calls::{ModelTurn, ServedCalls, require_tool_types, uncheckable};
use super::{Api, items, text_of, turns};
use crate::Ending;

/// Blocks that ask nothing of the client. The provider has run the searches, and the code that filters their results.
const INERT_BLOCKS: [&str; 7] = [
    "text",
    "thinking",
    "redacted_thinking",
    "server_tool_use",
    "web_search_tool_result",
    "tool_search_tool_result",
    "code_execution_tool_result",
];

/// With these the provider runs calls that the gateway never sees, puts a summary in the place of turns, or gives a
/// turn in pieces.
const UNSEEN: [&str; 4] = ["mcp_servers", "container", "compaction", "resumption"];

impl ServedCalls for Anthropic {
    const TURNS: &'static str = "messages";

    fn require_checkable(request: &outvet::Value) -> Result<(), BadRequest> {
        let is_set = |value: &outvet::Value| *value != outvet::Value::Null && value.as_array() != Some(&[]);
        if let Some(name) = UNSEEN.into_iter().find(|name| is_set(&request[*name])) {
            return Err(uncheckable(name, &format!("`{name}`"), "leave it out"));
        }
        require_tool_types(request, |kind| {
            matches!(kind, "" | "custom") || kind.starts_with("web_search_") || kind.starts_with("tool_search_tool_")
        })
    }

    fn read_model_turn(body: &Value) -> Result<ModelTurn, String> {
        let blocks = read_blocks(body, &[])?;
        let calls = blocks.iter().filter(|block| is_call(block)).map(read_call).collect::<Result<_, _>>()?;
        let text = blocks.iter().map(|block| text_of(&block["text"])).collect();
        let finish = match Ending::of(text_of(&body["stop_reason"])) {
            Ending::ToolCall => Some(Finish::Complete),
            ending => ending.finish(),
        };
        Ok(ModelTurn { text, calls, finish, usage: read_usage(&body["usage"]) })
    }

    /// The API wants all results in one turn, and refuses a blank text even if it wrote that itself.
    fn write_feedback(body: &Value, results: &[Message]) -> Result<Vec<Value>, String> {
        let is_blank = |block: &Value| block["text"].as_str().is_some_and(|text| text.trim().is_empty());
        let turn: Vec<&Value> = items(&body["content"]).filter(|block| !is_blank(block)).collect();
        let block = |result| Ok(Self.encode_result(result, None)?["content"][0].take());
        let results: Value = results.iter().map(block).collect::<Result<_, String>>()?;
        Ok(vec![json!({"role": "assistant", "content": turn}), json!({"role": "user", "content": results})])
    }

    fn write_calls(body: &mut Value, earlier: &[ToolCall], own: &[ToolCall]) {
        // Arguments that have passed are an object.
        let input = |call: &ToolCall| turns::arguments_object(call).unwrap_or_default();
        let Some(blocks) = body["content"].as_array_mut() else { return };
        for (block, call) in blocks.iter_mut().filter(|block| is_call(block)).zip(own) {
            block["input"] = input(call);
        }
        let block =
            |call: &ToolCall| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input(call)});
        let place = blocks.iter().position(is_call).unwrap_or(blocks.len());
        blocks.splice(place..place, earlier.iter().map(block));
        body["stop_reason"] = "tool_use".into();
    }

    /// This API counts what a cache took or gave apart from the other input.
    fn write_usage(usage: Usage) -> Value {
        let Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, .. } = usage;
        without_nulls(json!({
            "input_tokens": input_tokens.saturating_sub(cached_tokens).saturating_sub(cache_write_tokens),
            "cache_read_input_tokens": cached_tokens,
            "cache_creation_input_tokens": cache_write_tokens,
            "output_tokens": output_tokens,
            "output_tokens_details": (reasoning_tokens > 0).then(|| json!({"thinking_tokens": reasoning_tokens})),
        }))
    }
}

pub(super) fn is_call(block: &Value) -> bool {
    block["type"] == "tool_use"
}

/// The body's blocks, if each is a call, is inert or has one of the types in `others`.
pub(super) fn read_blocks<'b>(body: &'b Value, others: &[&str]) -> Result<&'b [Value], String> {
    let blocks = body["content"].as_array().ok_or("`content` that is not a list")?;
    if items(&body["incomplete_content"]).next().is_some() {
        return Err("an unfinished block in `incomplete_content`".to_owned());
    }
    for block in blocks {
        let kind = text_of(&block["type"]);
        if !is_call(block) && !INERT_BLOCKS.contains(&kind) && !others.contains(&kind) {
            return Err(format!("a block of type `{kind:.80}`"));
        }
        // Many clients read the first block's `text` without a look at its type.
        if kind != "text" && !block["text"].is_null() {
            return Err(format!("text in a block of type `{kind}`"));
        }
    }
    Ok(blocks)
}

/// It needs a body that has been through [`keep_exact_arguments`].
fn read_call(block: &Value) -> Result<ToolCall, String> {
    if !block["toolset_name"].is_null() {
        return Err("a call of a tool in a toolset".to_owned());
    }
    let arguments = verbatim_text(&block["input"]).filter(|json| json.starts_with('{'));
    match (block["id"].as_str(), block["name"].as_str(), arguments) {
        (Some(id), Some(name), Some(arguments)) if !id.is_empty() => Ok(ToolCall::new(id, name, arguments)),
        _ => Err("a call whose id or name is not text, or whose input is not an object".to_owned()),
    }
}

/// Gives each call, the provider's own too, the very text of its input, since `body` has rounded the numbers and lost
/// any repeated key.
pub(super) fn keep_exact_arguments(body: &mut Value, bytes: &[u8]) {
    #[derive(Deserialize)]
    struct Written<'w> {
        #[serde(borrow)]
        content: Vec<Block<'w>>,
    }
    #[derive(Deserialize)]
    struct Block<'b> {
        #[serde(borrow)]
        input: Option<&'b RawValue>,
    }
    let written = serde_json::from_slice::<Written<'_>>(bytes).map(|written| written.content).unwrap_or_default();
    let blocks = body.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
    for (place, block) in blocks.enumerate().filter(|(_, block)| block.get("input").is_some()) {
        block["input"] = written.get(place).and_then(|written| written.input).map_or(Value::Null, verbatim);
    }
}
