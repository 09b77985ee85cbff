//! Reads the usual turns of Chat Completions, Responses and Anthropic straight from their dictionaries.
//!
//! [`Conversation::read`] decides what a conversation means. This gives the same messages, less their native forms,
//! which no check reads. It gives `None` for whatever it is not sure of, and so for every fault.

use outvet::{Conversation, Message, Role, ToolCall};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList};

use crate::ordinary_json::{as_text, dumps};

/// Members of a part that say nothing about its text or its call.
const PART_EXTRAS: &[&str] = &["annotations", "cache_control", "caller", "citations", "logprobs", "signature"];

type Member<'py> = Option<Bound<'py, PyAny>>;

pub fn read(turns: &Bound<'_, PyAny>) -> Option<Conversation> {
    let turns = turns.cast_exact::<PyList>().ok()?;
    let mut messages = Vec::with_capacity(turns.len());
    for (index, turn) in turns.iter().enumerate() {
        let first = messages.len();
        read_turn(&turn, &mut messages)?;
        for message in &mut messages[first..] {
            message.index = Some(index);
        }
    }
    Some(messages.into())
}

fn read_turn(turn: &Bound<'_, PyAny>, messages: &mut Vec<Message>) -> Option<()> {
    let names = ["role", "content", "tool_calls", "tool_call_id", "name", "annotations"];
    let Some([role, content, tool_calls, tool_call_id, name, annotations]) = members(turn, names, &[]) else {
        return read_item(turn).map(|message| messages.push(message));
    };
    let role = role_named(text(&role)?)?;
    if let Some(parts) = content.as_ref().and_then(|content| content.cast_exact::<PyList>().ok()) {
        let is_bare = [tool_calls, tool_call_id, name, annotations].iter().all(Option::is_none);
        return (is_bare && role != Role::Tool).then(|| read_parts(role, parts, messages))?;
    }
    let is_usual = (name.is_none() || text(&name).is_some())
        && (role == Role::Assistant || (tool_calls.is_none() && annotations.is_none()))
        && (role == Role::Tool) == tool_call_id.is_some();
    let mut message = is_usual.then(|| Message::new(role, ""))?;
    if let Some(calls) = tool_calls {
        message.tool_calls = calls.cast_exact::<PyList>().ok()?.iter().map(read_call).collect::<Option<_>>()?;
    }
    if content.is_some() || message.tool_calls.is_empty() {
        message.content = text(&content)?.to_owned();
    }
    if role == Role::Tool {
        message.tool_call_id = Some(text(&tool_call_id)?.to_owned());
    }
    messages.push(message);
    Some(())
}

fn read_call(call: Bound<'_, PyAny>) -> Option<ToolCall> {
    let [id, function] = members(&call, ["id", "function"], &["type", "index"])?;
    let [name, arguments] = members(&function?, ["name", "arguments"], &[])?;
    Some(ToolCall::new(call_id(&id)?, text(&name)?, text(&arguments)?))
}

/// An item of the Responses API.
fn read_item(item: &Bound<'_, PyAny>) -> Option<Message> {
    match text(&type_of(item))? {
        "message" => {
            let [role, content] = members(item, ["role", "content"], &["type", "id", "status"])?;
            let role = role_named(text(&role)?).filter(|role| *role != Role::Tool)?;
            Some(Message::new(role, read_texts(&content?, &["input_text", "output_text"])?))
        }
        "function_call" => {
            let [id, name, arguments, status] =
                members(item, ["call_id", "name", "arguments", "status"], &["type", "id"])?;
            if status.is_some() && text(&status) != Some("completed") {
                return None;
            }
            let mut message = Message::assistant("");
            message.tool_calls.push(ToolCall::new(call_id(&id)?, text(&name)?, text(&arguments)?));
            Some(message)
        }
        "function_call_output" => {
            let [id, output] = members(item, ["call_id", "output"], &["type", "id", "status"])?;
            Some(Message::tool(text(&id)?, read_texts(&output?, &["input_text"])?))
        }
        "reasoning" => {
            let [] = members(item, [], &["type", "id", "status", "summary", "content", "encrypted_content"])?;
            Some(Message::assistant(""))
        }
        _ => None,
    }
}

/// Each result of a tool becomes a message, as does each run of other parts.
fn read_parts(role: Role, parts: &Bound<'_, PyList>, messages: &mut Vec<Message>) -> Option<()> {
    if text(&type_of(&parts.get_item(0).ok()?))?.ends_with("put_text") {
        return read_texts(parts, &["input_text", "output_text"]).map(|text| messages.push(Message::new(role, text)));
    }
    let mut run: Option<Message> = None;
    for part in parts {
        match (text(&type_of(&part))?, role) {
            ("tool_result", Role::User) => {
                messages.extend(run.take());
                messages.push(read_result(&part)?);
            }
            (kind, _) => read_part(&part, kind, run.get_or_insert_with(|| Message::new(role, "")))?,
        }
    }
    messages.extend(run);
    Some(())
}

/// A block of Anthropic's.
fn read_part(part: &Bound<'_, PyAny>, kind: &str, message: &mut Message) -> Option<()> {
    match kind {
        "text" => add_text(part, &["text"], &mut message.content),
        "tool_use" if message.role == Role::Assistant => {
            let [_, id, name, input] = members(part, ["type", "id", "name", "input"], PART_EXTRAS)?;
            message.tool_calls.push(ToolCall::new(call_id(&id)?, text(&name)?, dumps(&input?)?));
            Some(())
        }
        "thinking" => {
            let [_, thinking] = members(part, ["type", "thinking"], PART_EXTRAS)?;
            text(&thinking).map(drop)
        }
        _ => None,
    }
}

fn read_result(part: &Bound<'_, PyAny>) -> Option<Message> {
    let [_, id, content, is_error] = members(part, ["type", "tool_use_id", "content", "is_error"], PART_EXTRAS)?;
    let mut message = Message::tool(text(&id)?, read_texts(&content?, &["text"])?);
    if let Some(is_error) = is_error {
        message.is_error = is_error.cast_exact::<PyBool>().ok()?.is_true();
    }
    Some(message)
}

/// Text, or a list of parts of these kinds that is not empty.
fn read_texts(content: &Bound<'_, PyAny>, kinds: &[&str]) -> Option<String> {
    if let Some(text) = as_text(content) {
        return Some(text.to_owned());
    }
    let mut joined = String::new();
    for part in content.cast_exact::<PyList>().ok().filter(|parts| !parts.is_empty())? {
        add_text(&part, kinds, &mut joined)?;
    }
    Some(joined)
}

fn add_text(part: &Bound<'_, PyAny>, kinds: &[&str], joined: &mut String) -> Option<()> {
    let [kind, own] = members(part, ["type", "text"], PART_EXTRAS)?;
    text(&kind).filter(|kind| kinds.contains(kind))?;
    if !joined.is_empty() {
        joined.push('\n');
    }
    joined.push_str(text(&own)?);
    Some(())
}

fn role_named(name: &str) -> Option<Role> {
    match name {
        "system" | "developer" => Some(Role::System),
        "user" => Some(Role::User),
        "assistant" => Some(Role::Assistant),
        "tool" => Some(Role::Tool),
        _ => None,
    }
}

/// The members of these names, if a dictionary has no others but the ignored ones and those that are `None`.
fn members<'py, const N: usize>(
    object: &Bound<'py, PyAny>,
    names: [&str; N],
    ignored: &[&str],
) -> Option<[Member<'py>; N]> {
    let mut members = [const { None }; N];
    for (key, value) in object.cast_exact::<PyDict>().ok()?.iter() {
        let key = as_text(&key)?;
        match names.iter().position(|name| *name == key) {
            _ if value.is_none() => {}
            Some(index) => members[index] = Some(value),
            None if ignored.contains(&key) => {}
            None => return None,
        }
    }
    Some(members)
}

fn type_of<'py>(object: &Bound<'py, PyAny>) -> Member<'py> {
    object.cast_exact::<PyDict>().ok()?.get_item(pyo3::intern!(object.py(), "type")).ok()?
}

fn text<'m>(member: &'m Member<'_>) -> Option<&'m str> {
    as_text(member.as_ref()?)
}

/// The reader makes up an id for a call that has none.
fn call_id<'m>(member: &'m Member<'_>) -> Option<&'m str> {
    text(member).filter(|id| !id.is_empty())
}
