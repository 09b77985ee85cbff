//! Anthropic's Messages, as the gateway serves it.

use outvet::internal::NativeApi;
use outvet::{Conversation, Message, Usage};
use serde_json::{Value, json};

use super::anthropic::{Anthropic, read_usage};
use super::anthropic_bounds::with_described_bounds;
use super::anthropic_calls::{is_call, read_blocks};
use super::served::{BadRequest, CheckedAnswer, ServedApi, Turns, add_usage, new_id, with_members};
use super::served_calls::ServedCalls;
use super::{exact, items, openai_request, text_of};
use crate::Client;

/// What may stand beside a value if calls are not checked: more of the provider's own work, and its marks in a turn.
const OTHER_BLOCKS: [&str; 10] = [
    "web_fetch_tool_result",
    "bash_code_execution_tool_result",
    "text_editor_code_execution_tool_result",
    "advisor_tool_result",
    "mcp_tool_use",
    "mcp_tool_result",
    "mcp_tool_listing",
    "container_upload",
    "compaction",
    "fallback",
];

impl ServedApi for Anthropic {
    const STORES_BY_DEFAULT: bool = false;
    const FORMAT_FIELD: &'static str = "output_config";
    const OWN_FIELDS: &'static [&'static str] = &["system", "output_config", "output_format"];
    const PASSED_HEADERS: &'static [&'static str] = &["anthropic-version", "anthropic-beta"];

    /// Claude has this API on other clouds too.
    fn is_spoken_by(client: &Client) -> bool {
        let endpoint = client.backend.endpoint();
        endpoint.is_some_and(|endpoint| endpoint.provider.api.native() == Some(NativeApi::Anthropic))
    }

    fn read_format(request: &outvet::Value) -> Result<Option<&outvet::Value>, BadRequest> {
        use outvet::Value::{Null, Object};
        let mistake = || {
            BadRequest::new(
                "output_config.format",
                "a schema must be a JSON Schema object in `output_config.format.schema`, and nowhere else",
            )
        };
        let config = &request["output_config"];
        let misplaced = [&request["response_format"], &request["text"], &config["schema"], &config["json_schema"]];
        if !matches!(config, Null | Object(_)) || misplaced.into_iter().any(|value| *value != Null) {
            return Err(mistake());
        }
        // `output_format` is the name that it had as a beta.
        match (&config["format"], &request["output_format"]) {
            (Null, Null) => Ok(None),
            (format, Null) | (Null, format) => match &format["schema"] {
                Object(schema) if schema.get("outvet").is_none() => Ok(Some(format)),
                _ => Err(mistake()),
            },
            _ => Err(mistake()),
        }
    }

    fn read_schema(format: &outvet::Value) -> String {
        with_described_bounds(&format["schema"]).to_string()
    }

    fn read_turns(request: &outvet::Value) -> Result<Turns<'_>, BadRequest> {
        if request["thread"] != outvet::Value::Null {
            let message = "`thread` keeps turns where the gateway cannot check them; send them all in `messages`";
            return Err(BadRequest::new("thread", message));
        }
        let turns = openai_request::read_turns(request, "messages")?;
        Ok(Turns { instructions: read_system(&request["system"])?, ..turns })
    }

    fn require_known_parts(body: &Value) -> Result<(), String> {
        read_blocks(body, &OTHER_BLOCKS).map(drop)
    }

    /// The SDKs parse every block of text as the value, so there is only one.
    fn write_answer(answer: &CheckedAnswer<'_>, _: &outvet::Value) -> Value {
        let upstream = answer.upstream_body.unwrap_or(&Value::Null);
        let others = items(&upstream["content"]).filter(|block| !is_text(block) && !is_call(block)).cloned();
        // The upstream's own counts say more, but only of its last attempt.
        let own_usage = upstream.get("usage").filter(|usage| read_usage(usage) == answer.usage);
        json!({
            "id": upstream["id"].as_str().map_or_else(|| new_id("msg_"), str::to_owned),
            "type": "message",
            "role": "assistant",
            "model": answer.model,
            "content": others.chain([json!({"type": "text", "text": answer.text})]).collect::<Value>(),
            "stop_reason": "end_turn",
            "stop_sequence": null,
            "usage": own_usage.cloned().unwrap_or_else(|| Self::write_usage(answer.usage)),
        })
    }

    fn write_tool_turn(mut body: Value, earlier: Usage) -> Value {
        if let Some(blocks) = body["content"].as_array_mut() {
            blocks.retain(|block| !is_text(block));
        }
        add_usage(&mut body["usage"], ["input_tokens", "output_tokens"], earlier);
        body
    }

    /// Claude refuses thinking that followed other turns than the client sends back. Only the first attempt's followed
    /// the client's own, and some models want it before their calls.
    fn hide_retries(body: &mut Value, first: Option<&Value>) {
        let Some(blocks) = body["content"].as_array_mut() else { return };
        blocks.retain(|block| !is_thinking(block));
        if let Some(first) = first.filter(|_| blocks.iter().any(is_call)) {
            blocks.splice(..0, items(&first["content"]).take_while(|block| is_thinking(block)).cloned());
        }
    }

    fn write_body(body: &Value) -> String {
        exact::to_text(body)
    }

    fn write_events(body: &Value, _: &outvet::Value) -> String {
        let usage = with_members(&Self::write_usage(Usage::default()), body["usage"].clone());
        let blank = json!({
            "content": [],
            "stop_reason": null,
            "stop_sequence": null,
            "usage": with_members(&usage, json!({"output_tokens": 0})),
        });
        let mut events = vec![json!({"type": "message_start", "message": with_members(body, blank)})];
        events.extend(items(&body["content"]).enumerate().flat_map(block_events));
        let ending: Value =
            ["stop_reason", "stop_sequence", "stop_details"].into_iter().map(|key| (key, body[key].clone())).collect();
        events.push(json!({"type": "message_delta", "delta": ending, "usage": usage}));
        events.push(json!({"type": "message_stop"}));
        let write = |event: &Value| format!("event: {}\ndata: {event}\n\n", text_of(&event["type"]));
        events.iter().map(write).collect()
    }
}

/// Blocks keep their own form, since they may have cache marks.
fn read_system(system: &outvet::Value) -> Result<Vec<Message>, BadRequest> {
    if *system == outvet::Value::Null {
        return Ok(Vec::new());
    }
    let read = Conversation::read(&format!(r#"[{{"role": "system", "content": {system}}}]"#));
    let mistake = |_| BadRequest::new("system", "`system` must be text, or a list of blocks of text");
    read.map(|conversation| conversation.messages).map_err(mistake)
}

/// The events that bring one block. A kind that has no deltas comes whole in the first.
fn block_events((index, block): (usize, &Value)) -> Vec<Value> {
    let (blank, deltas) = match text_of(&block["type"]) {
        "text" => (json!({"text": ""}), vec![json!({"type": "text_delta", "text": block["text"]})]),
        "thinking" => (
            json!({"thinking": "", "signature": ""}),
            vec![
                json!({"type": "thinking_delta", "thinking": text_of(&block["thinking"])}),
                json!({"type": "signature_delta", "signature": text_of(&block["signature"])}),
            ],
        ),
        "tool_use" | "server_tool_use" | "mcp_tool_use" => (
            json!({"input": {}}),
            vec![json!({"type": "input_json_delta", "partial_json": exact::to_text(&block["input"])})],
        ),
        _ => (json!({}), Vec::new()),
    };
    let start = json!({"type": "content_block_start", "index": index, "content_block": with_members(block, blank)});
    let deltas = deltas.into_iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta}));
    [start].into_iter().chain(deltas).chain([json!({"type": "content_block_stop", "index": index})]).collect()
}

fn is_text(block: &Value) -> bool {
    block["type"] == "text"
}

fn is_thinking(block: &Value) -> bool {
    matches!(text_of(&block["type"]), "thinking" | "redacted_thinking")
}
