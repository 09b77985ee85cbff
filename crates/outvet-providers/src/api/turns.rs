//! The caller's turns for one API: each unchanged if it was written for that API, and otherwise translated or refused.

use std::collections::{BTreeMap, HashMap};

use outvet::internal::{NativeApi, NativeTurn};
use outvet::{Message, Request, Role, ToolCall};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Api, body};

pub(crate) fn encode_turns(api: &dyn Api, messages: &[Message]) -> Result<Vec<Value>, String> {
    let mut turns = Vec::new();
    let mut tool_names = HashMap::new();
    let mut follows_result = false;
    // Responses has an item for each call, where the others have one turn for all.
    let is_translated_assistant = |message: &Message| message.role == Role::Assistant && native(api, message).is_none();
    let is_one_turn = |one: &Message, next: &Message| {
        let is_item = |message: &Message| message.native.is_some() || !message.tool_calls.is_empty();
        is_translated_assistant(one) && is_translated_assistant(next) && (is_item(one) || is_item(next))
    };
    for group in messages.chunk_by(is_one_turn) {
        let first = &group[0];
        for call in group.iter().flat_map(|message| &message.tool_calls) {
            tool_names.insert(call.id.as_str(), call.name.as_str());
        }
        let at_turn = |reason| format!("{}: {reason}", first.label());
        let (encoded, joins_previous) = if let Some(native) = native(api, first) {
            (vec![expand(&native.turn).map_err(at_turn)?], native.joins_previous)
        } else {
            group.iter().try_for_each(|message| check_portable(api.name(), message))?;
            let tool_name = first.tool_call_id.as_deref().and_then(|id| tool_names.get(id)).copied();
            (translate(api, group, tool_name).map_err(at_turn)?, follows_result && first.role == Role::Tool)
        };
        for turn in encoded {
            add_turn(&mut turns, turn, api.results_field().filter(|_| joins_previous));
        }
        follows_result = first.role == Role::Tool;
    }
    Ok(turns)
}

/// The turn as it was written, if that was for this API.
pub(super) fn native<'m>(api: &dyn Api, message: &'m Message) -> Option<&'m NativeTurn> {
    native_for(api.native()?, message)
}

fn native_for(api: NativeApi, message: &Message) -> Option<&NativeTurn> {
    message.native.as_ref().filter(|native| native.apis.contains(&api))
}

/// Fails if the common form lacks something that the turn cannot do without.
pub(crate) fn check_portable(target: &str, message: &Message) -> Result<(), String> {
    let Some(native) = message.native.as_ref().filter(|native| !native.essentials.is_empty()) else { return Ok(()) };
    Err(format!(
        "{}: {target} cannot be sent this: {}; use a model of the API that the turn was written for, or give its \
         content as text or as a file's data",
        message.label(),
        native.essentials.join(", ")
    ))
}

/// A warning about what translation leaves out of the request's system turns and of `messages`.
pub(crate) fn left_out(api: Option<NativeApi>, request: &Request, messages: &[Message]) -> Option<String> {
    const MOST_TURNS: usize = 3;
    let is_kept = |message: &Message| {
        // Only Anthropic is sent the system prompt in parts.
        let api = api.filter(|api| message.role != Role::System || *api == NativeApi::Anthropic);
        api.is_some_and(|api| native_for(api, message).is_some())
    };
    let translated = request.system_turns.iter().chain(messages).filter(|message| !is_kept(message));
    let mut losses = translated.filter_map(|message| {
        let extras = &message.native.as_ref()?.extras;
        (!extras.is_empty()).then(|| format!("{} of {}", extras.join(", "), message.label()))
    });
    let named: Vec<_> = losses.by_ref().take(MOST_TURNS).collect();
    let others = match losses.count() {
        0 => String::new(),
        count => format!("; and the like of {count} more"),
    };
    (!named.is_empty()).then(|| format!("left out, since this API has no place for it: {}{others}", named.join("; ")))
}

fn translate(api: &dyn Api, group: &[Message], tool_name: Option<&str>) -> Result<Vec<Value>, String> {
    let first = &group[0];
    if first.role == Role::Tool {
        return Ok(vec![api.encode_result(first, tool_name)?]);
    }
    if first.role != Role::Assistant {
        return Ok(vec![api.encode_turn(first)?]);
    }
    let texts: Vec<_> = group.iter().map(|message| message.content.as_str()).filter(|text| !text.is_empty()).collect();
    let mut whole = Message::assistant(texts.join("\n"));
    whole.attachments = group.iter().flat_map(|message| message.attachments.clone()).collect();
    whole.tool_calls = group.iter().flat_map(|message| message.tool_calls.clone()).collect();
    if !whole.attachments.is_empty() {
        return Err("a turn of the assistant's cannot have attachments; move them to one of the user's".to_owned());
    }
    if !whole.tool_calls.is_empty() {
        return api.encode_calls(&whole);
    }
    // A turn of nothing but reasoning has nothing left to say.
    if whole.content.is_empty() && first.native.is_some() {
        return Ok(Vec::new());
    }
    Ok(vec![api.encode_turn(&whole)?])
}

/// Adds a turn, or with `join_at` adds its list of parts to that of the turn before.
fn add_turn(turns: &mut Vec<Value>, mut turn: Value, join_at: Option<&str>) {
    if let Some(field) = join_at
        && let Some(previous) = turns.last_mut().filter(|previous| previous["role"] == turn["role"])
        && let Some(earlier) = previous.get_mut(field).and_then(Value::as_array_mut)
        && let Some(parts) = turn.get_mut(field).and_then(Value::as_array_mut)
    {
        earlier.append(parts);
    } else {
        turns.push(turn);
    }
}

/// A native turn whose lists can be joined, and whose values all keep their exact text.
pub(super) fn expand(turn: &str) -> Result<Value, String> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(turn).map_err(|error| error.to_string())?;
    let expanded = members.into_iter().map(|(name, value)| {
        let value = if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(value.get()) {
            items.into_iter().map(body::verbatim).collect()
        } else {
            serde_json::from_str(value.get()).map_or_else(|_| body::verbatim(value), Value::String)
        };
        (name, value)
    });
    Ok(Value::Object(expanded.collect()))
}

/// A call's arguments, for an API that takes them as an object.
pub(super) fn arguments_object(call: &ToolCall) -> Result<Value, String> {
    let text = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
    let object = serde_json::from_str::<&RawValue>(text).ok().filter(|json| json.get().starts_with('{'));
    object.map(body::verbatim).ok_or_else(|| {
        format!("the arguments of `{:.80}` are not a JSON object, which this API needs; correct them", call.name)
    })
}

/// A tool's result, for an API that has no flag for an error.
pub(super) fn with_error_in_words(result: &Message) -> Message {
    let mut message = result.clone();
    if result.is_error {
        message.content.insert_str(0, "Error: ");
    }
    message
}

pub(crate) fn refuse_tools(target: &str) -> String {
    format!("{target} takes no calls or results of tools; use another model, or put the result in a turn of the user's")
}

pub(super) fn refuse_result_attachments(target: &str) -> String {
    format!("{target} takes only text as a tool's result; move the attachment to a turn of the user's after it")
}
