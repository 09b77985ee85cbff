//! One item of a list of messages. Its shape tells which API it was written for.

use serde_json::value::RawValue;

use super::draft::Draft;
use super::object::{Object, as_text, parse};
use super::{gemini, part};
use crate::chat::NativeApi::{self, Anthropic, Chat, Gemini, Responses};
use crate::chat::{Message, Role, ToolCall};

/// A turn of the assistant's may have other keys too, since servers add their own.
const TURN_KEYS: [&str; 9] =
    ["role", "content", "name", "tool_calls", "tool_call_id", "cache_control", "type", "id", "status"];

/// A turn gives several messages if it holds the results of several tools.
pub(super) fn read_turn(json: &RawValue) -> Result<Vec<Draft>, String> {
    let mut turn = Object::read(json, "a message")?;
    let kind = turn.text("type")?;
    if turn.has("parts") {
        let role = turn.text("role")?.map_or(Ok(Role::User), |name| role_named(&name))?;
        if let Some(key) = turn.other_keys(&["role", "parts"]).next() {
            return Err(format!("`{key:.80}` cannot stand beside `parts`"));
        }
        return split(&turn, "parts", if role == Role::Tool { Role::User } else { role }, &[Gemini]);
    }
    if let Some(kind) = kind.as_deref().filter(|kind| *kind != "message") {
        return Ok(vec![read_item(&turn, kind)?]);
    }
    let role_name = turn.text("role")?.ok_or("`role` is missing; write `user`, `assistant`, `system` or `tool`")?;
    let role = role_named(&role_name)?;
    let mut calls = turn.objects("tool_calls")?;
    if is_outvets_own(&turn, &calls) {
        let mut draft = Draft::new(role, &[]);
        draft.message = parse::<Message>(json)?;
        return Ok(vec![draft]);
    }
    // A whole response of Anthropic's stands for its turn.
    if turn.has("stop_reason") || turn.has("usage") {
        turn.keep_only(&["role", "content"]);
        calls.clear();
    }
    if role != Role::Assistant {
        if let Some(key) = turn.other_keys(&TURN_KEYS).next() {
            return Err(format!("unknown field `{key:.80}`; a turn has `role`, `content` and perhaps `attachments`"));
        }
        if !turn.has("content") {
            return Err("`content` is missing; give text or a list of parts".to_owned());
        }
    }
    let apis: &[NativeApi] = if turn.has("type") || turn.has("phase") {
        &[Responses]
    } else if role == Role::Tool || turn.other_keys(&["role", "content"]).next().is_some() {
        &[Chat]
    } else {
        &[Chat, Responses, Anthropic]
    };
    if turn.get("content").is_some_and(|content| content.get().starts_with('[')) {
        return split(&turn, "content", role, apis);
    }
    let mut draft = Draft::new(role, apis);
    part::read_content(&mut draft, &turn, "content")?;
    read_fields(&mut draft, &turn, &calls)?;
    let Message { tool_calls, content, .. } = &draft.message;
    if !turn.has("content") && content.is_empty() && tool_calls.is_empty() && draft.has_only_common_fields() {
        return Err("a turn of the assistant's needs `content` or `tool_calls`".to_owned());
    }
    let is_plain = draft.has_only_common_fields() && !turn.has("type") && !turn.has("function_call");
    if is_plain && role_name != "function" && tool_calls.is_empty() {
        return Ok(vec![draft]);
    }
    let null_content: &[_] = if turn.has("content") { &[] } else { &[("content", "null")] };
    Ok(vec![draft.with_native(turn.write(null_content), false)])
}

fn role_named(name: &str) -> Result<Role, String> {
    match name {
        "system" | "developer" => Ok(Role::System),
        "user" => Ok(Role::User),
        "assistant" | "model" => Ok(Role::Assistant),
        "tool" | "function" => Ok(Role::Tool),
        _ => Err(format!("unknown role `{name:.80}`; write `user`, `assistant`, `system`, `developer` or `tool`")),
    }
}

fn is_outvets_own(turn: &Object<'_>, calls: &[Object<'_>]) -> bool {
    let has_flat_calls = calls.iter().any(|call| call.has("arguments"));
    has_flat_calls || ["attachments", "native", "is_error"].iter().any(|key| turn.has(key))
}

/// Reads a turn whose `field` is a list of parts. Each result of a tool becomes a message, as does each run of others.
fn split(turn: &Object<'_>, field: &str, role: Role, apis: &[NativeApi]) -> Result<Vec<Draft>, String> {
    let is_gemini = field == "parts";
    let parts = turn.objects(field)?;
    if parts.is_empty() && role == Role::User {
        return Err(format!("`{field}` is an empty list"));
    }
    let is_result = |part: &Object<'_>| {
        let is_anthropics = part.text("type").is_ok_and(|kind| kind.as_deref() == Some("tool_result"));
        role == Role::User && if is_gemini { part.has("functionResponse") } else { is_anthropics }
    };
    let mut runs: Vec<_> = parts.chunk_by(|one, next| !is_result(one) && !is_result(next)).collect();
    if runs.is_empty() {
        runs.push(&[]);
    }
    let is_split = runs.len() > 1;
    if is_split && let Some(key) = turn.other_keys(&["role", field]).next() {
        return Err(format!("`{key:.80}` cannot stand beside a `tool_result`"));
    }
    let mut drafts = Vec::new();
    for run in runs {
        let mut draft = Draft::new(role, if is_split && !is_gemini { &[Anthropic] } else { apis });
        for part in run {
            match (is_result(part), is_gemini) {
                (true, true) => draft = gemini::read_result(part)?,
                (true, false) => draft = part::read_result(part)?,
                (false, true) => gemini::read_part(&mut draft, part)?,
                (false, false) => part::read_part(&mut draft, part)?,
            }
        }
        read_fields(&mut draft, turn, &turn.objects("tool_calls")?)?;
        if run.iter().any(|part| part.has("cache_control") || part.has("citations")) {
            draft.prefer(Anthropic);
        }
        let written: Vec<_> = run.iter().map(|part| part.write(&[])).collect();
        let native = turn.write(&[(field, &format!("[{}]", written.join(",")))]);
        drafts.push(draft.with_native(native, !drafts.is_empty()));
    }
    Ok(drafts)
}

/// What stands beside a turn's content.
fn read_fields(draft: &mut Draft, turn: &Object<'_>, calls: &[Object<'_>]) -> Result<(), String> {
    for call in calls {
        let id = call.text("id")?.unwrap_or_default();
        if call.has("custom") {
            let custom = call.object("custom")?;
            let input = custom.required_text("input")?;
            draft.message.tool_calls.push(ToolCall::new(id, custom.required_text("name")?, input));
            draft.add_essential("a custom tool's call");
        } else {
            draft.message.tool_calls.push(read_call(id, &call.object("function")?)?);
        }
        draft.add_extras_of(call, &["id", "type", "index", "function", "custom"]);
    }
    if turn.has("function_call") {
        draft.message.tool_calls.push(read_call(String::new(), &turn.object("function_call")?)?);
    }
    if let Some(refusal) = turn.text("refusal")?.filter(|refusal| !refusal.is_empty()) {
        draft.add_text(&refusal);
    }
    if turn.has("audio") {
        draft.add_essential("audio");
    }
    if let Some(id) = turn.text("tool_call_id")? {
        draft.message.tool_call_id = Some(id);
    }
    let known =
        ["role", "content", "parts", "tool_calls", "tool_call_id", "function_call", "refusal", "type", "id", "status"];
    for key in turn.other_keys(&known) {
        if key == "name" && draft.message.role == Role::Tool {
            draft.tool_name = turn.text("name")?;
        } else {
            draft.add_extra(key);
        }
    }
    Ok(())
}

/// Some servers give the arguments as an object, where OpenAI gives text.
fn read_call(id: String, function: &Object<'_>) -> Result<ToolCall, String> {
    let arguments = function.get("arguments").ok_or("a tool's call needs `arguments`")?;
    let arguments = as_text(arguments)?.unwrap_or_else(|| arguments.get().to_owned());
    Ok(ToolCall::new(id, function.required_text("name")?, arguments))
}

/// An item of the Responses API that is not a message.
fn read_item(item: &Object<'_>, kind: &str) -> Result<Draft, String> {
    if item.has("role") || item.has("text") || item.has("image_url") {
        return Err(format!("`{kind:.80}` is no type of message; write `role` and `content`, with any parts in that"));
    }
    let is_result = kind.ends_with("_output") || kind.ends_with("_response");
    let mut draft = Draft::new(if is_result { Role::Tool } else { Role::Assistant }, &[Responses]);
    match kind {
        "function_call" => {
            draft.message.tool_calls.push(read_call(item.required_text("call_id")?, item)?);
            draft.add_extras_of(item, &["type", "id", "status", "call_id", "name", "arguments"]);
            if item.text("status")?.is_some_and(|status| status != "completed") {
                draft.add_essential("a call that is not complete");
            }
        }
        "custom_tool_call" => {
            let id = item.required_text("call_id")?;
            draft.message.tool_calls.push(ToolCall::new(id, item.required_text("name")?, item.required_text("input")?));
            draft.add_essential(kind);
        }
        "function_call_output" | "custom_tool_call_output" => {
            draft.message.tool_call_id = Some(item.required_text("call_id")?);
            part::read_content(&mut draft, item, "output")?;
            draft.add_extras_of(item, &["type", "id", "status", "call_id", "output"]);
        }
        "reasoning" => draft.add_extra(kind),
        _ => draft.add_essential(kind),
    }
    Ok(draft.with_native(item.write(&[]), false))
}
