//! Reads a conversation as any of the providers' SDKs takes it.

mod draft;
mod gemini;
mod object;
mod part;
mod turn;

use std::collections::{HashMap, VecDeque};

use serde_json::value::RawValue;

use crate::chat::{Conversation, Message, Role};
use crate::error::{Error, Problem};
use draft::Draft;
use object::{Object, as_list, as_text};
use turn::read_turn;

/// The fields of a request that hold its turns, and those that hold its system prompt.
const TURN_FIELDS: [&str; 3] = ["messages", "input", "contents"];
const SYSTEM_FIELDS: [&str; 3] = ["system", "instructions", "systemInstruction"];

impl Conversation {
    /// Reads JSON: a list of messages, or a whole request body with its system prompt. Each turn may be in outvet's own
    /// form, or in that of Chat Completions, Responses, Anthropic or Gemini.
    ///
    /// ```
    /// let json = r#"[{"role": "user", "content": [{"type": "text", "text": "Hello."}]}]"#;
    /// assert_eq!(outvet::Conversation::read(json)?.messages[0].content, "Hello.");
    /// # Ok::<(), outvet::Error>(())
    /// ```
    pub fn read(json: &str) -> Result<Self, Error> {
        let json = json.trim_start_matches('\u{feff}');
        let not_json = |error| format!("the conversation is not JSON: {error}");
        // A list is split as it is first read, which saves a pass over it.
        let read = if json.starts_with('[') {
            serde_json::from_str(json).map_err(not_json).and_then(|turns| read_list(turns, "messages")).map(Self::from)
        } else {
            serde_json::from_str(json).map_err(not_json).and_then(read_conversation)
        };
        read.map_err(|message| Error::usage(Problem::new(message)))
    }
}

fn read_conversation(json: &RawValue) -> Result<Conversation, String> {
    if !json.get().starts_with('{') {
        return Ok(read_turns(json, "messages")?.into());
    }
    let body = Object::read(json, "a request")?;
    let mut lists = TURN_FIELDS.into_iter().filter_map(|name| Some((name, body.get(name)?)));
    let (Some((name, list)), None) = (lists.next(), lists.next()) else {
        return Err("a conversation is a list of messages, or has one of `messages`, `input` and `contents`".to_owned());
    };
    if let Some(stored) = ["conversation", "cachedContent"].into_iter().find(|name| body.has(name)) {
        return Err(format!("`{stored}` names turns that only the provider has; pass those turns as messages"));
    }
    // Gemini's SDKs take the system prompt inside `config`.
    let config = body.object("config").unwrap_or_default();
    let mut messages = Vec::new();
    for field in SYSTEM_FIELDS {
        if let Some(system) = body.get(field).or(config.get(field)) {
            messages.extend(read_system(system).map_err(|reason| format!("`{field}`: {reason}"))?);
        }
    }
    messages.extend(read_turns(list, name)?);
    Ok(Conversation { messages, previous_response_id: body.text("previous_response_id")? })
}

/// Text, Anthropic's list of blocks, or Gemini's object with `parts`.
fn read_system(json: &RawValue) -> Result<Vec<Message>, String> {
    let role = ("role", r#""system""#);
    let turn = match Object::read(json, "it") {
        Ok(content) => content.write(&[role]),
        Err(_) => Object::default().write(&[role, ("content", json.get())]),
    };
    Ok(read_written_turn(&turn)?.into_iter().map(|draft| draft.message).collect())
}

fn read_written_turn(turn: &str) -> Result<Vec<Draft>, String> {
    read_turn(serde_json::from_str(turn).map_err(|error| error.to_string())?)
}

fn read_turns(json: &RawValue, name: &str) -> Result<Vec<Message>, String> {
    if let Some(prompt) = as_text(json)? {
        return Ok(vec![Message { index: Some(0), ..Message::user(prompt) }]);
    }
    read_list(as_list(json)?.ok_or_else(|| format!("`{name}` must be a list of messages"))?, name)
}

fn read_list(turns: Vec<&RawValue>, name: &str) -> Result<Vec<Message>, String> {
    let mut messages = Vec::with_capacity(turns.len());
    // Gemini and Chat's old `function_call` have no ids, and a result answers the earliest open call of its name.
    let mut open_calls: HashMap<String, VecDeque<String>> = HashMap::new();
    for (index, turn) in turns.into_iter().enumerate() {
        let drafts = read_turn(turn).map_err(|reason| format!("{name}[{index}]: {reason}"))?;
        for Draft { mut message, tool_name, .. } in drafts {
            let follows_calls = messages.last().is_some_and(|last: &Message| last.role == Role::Assistant);
            if message.role == Role::Assistant && !follows_calls {
                open_calls.clear();
            }
            for (number, call) in message.tool_calls.iter_mut().enumerate() {
                if call.id.is_empty() {
                    call.id = format!("call_{index}_{number}");
                }
                open_calls.entry(call.name.clone()).or_default().push_back(call.id.clone());
            }
            let earliest = tool_name.and_then(|name| open_calls.get_mut(&name)?.pop_front());
            message.tool_call_id = message.tool_call_id.or(earliest);
            message.index = Some(index);
            messages.push(message);
        }
    }
    Ok(messages)
}

impl Message {
    /// Whether its fields no longer say what its native form does.
    pub(crate) fn is_edited(&self) -> bool {
        let Some(native) = &self.native else { return false };
        let drafts = read_written_turn(&native.turn).unwrap_or_default();
        let Ok([Draft { message: mut original, .. }]) = <[Draft; 1]>::try_from(drafts) else { return true };
        // An id that the API left out was made up when the whole list was read.
        for (call, own) in original.tool_calls.iter_mut().zip(&self.tool_calls) {
            if call.id.is_empty() {
                call.id.clone_from(&own.id);
            }
        }
        original.tool_call_id = original.tool_call_id.or_else(|| self.tool_call_id.clone());
        original.native.clone_from(&self.native);
        original != *self
    }
}
