//! Finds the conversation in a line of a log, and joins the response to it.

use std::collections::HashMap;

use outvet::internal::{self, View};
use outvet::{Conversation, Message, Role, Value};
use serde_json::value::RawValue;

use super::ending::{self, ReplyPlace};
use super::entry::Unreadable;
use super::non_finite;

/// Where a line may keep its request, if it is not the request itself.
const REQUEST_KEYS: [&str; 3] = ["request", "body", "conversation"];
const TURN_KEYS: [&str; 3] = ["messages", "input", "contents"];

pub struct Logged {
    pub conversation: Conversation,
    pub tools: Option<Value>,
}

/// The members of an object, unparsed. Any other value has none.
struct Members<'l>(HashMap<String, &'l RawValue>);

impl<'l> Members<'l> {
    fn of(json: &'l str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_default())
    }

    fn get(&self, key: &str) -> Option<&'l str> {
        self.0.get(key).map(|json| json.get()).filter(|json| *json != "null")
    }

    fn has_turns(&self) -> bool {
        TURN_KEYS.iter().filter_map(|key| self.get(key)).any(|turns| turns.starts_with(['[', '"']))
    }
}

impl Logged {
    /// `None` if the line holds no conversation.
    pub fn read(line: &str) -> Result<Option<Self>, Unreadable> {
        if !line.contains("NaN") && !line.contains("Infinity") {
            return Self::read_json(line);
        }
        // They are harmless elsewhere in the line, and faults in a call's arguments.
        let mut logged = Self::read_json(&non_finite::as_placeholders(line))?;
        let messages = logged.iter_mut().flat_map(|logged| &mut logged.conversation.messages);
        for call in messages.flat_map(|message| &mut message.tool_calls) {
            call.arguments = non_finite::restore(&call.arguments);
        }
        Ok(logged)
    }

    pub fn ends_on_calls(&self) -> bool {
        let mut last_turn =
            self.conversation.messages.iter().rev().take_while(|message| message.role == Role::Assistant);
        last_turn.any(|message| !message.tool_calls.is_empty())
    }

    fn read_json(line: &str) -> Result<Option<Self>, Unreadable> {
        let members = Members::of(line);
        let is_request = |json: &&str| json.starts_with('[') || Members::of(json).has_turns();
        let own = (line.starts_with('[') || members.has_turns()).then_some(line);
        let Some(request) = own.or_else(|| REQUEST_KEYS.iter().filter_map(|key| members.get(key)).find(is_request))
        else {
            return Ok(None);
        };
        let mut conversation = read_turns(request)?;
        let is_response = ["choices", "candidates", "output"].iter().any(|key| members.get(key).is_some_and(is_list));
        if let Some(response) = members.get("response").or(is_response.then_some(line)) {
            let start = conversation.messages.last().and_then(|last| last.index).map_or(0, |index| index + 1);
            for mut message in read_response(response)? {
                message.index = Some(start + message.index.unwrap_or(0));
                conversation.messages.push(message);
            }
        }
        let tools_of = |json| internal::tools_of_request(json).map_err(|error| Unreadable::new("tools", error));
        let tools = match tools_of(request)? {
            None if own.is_none() => tools_of(line)?,
            tools => tools,
        };
        Ok(Some(Self { conversation, tools }))
    }
}

fn is_list(json: &str) -> bool {
    json.starts_with('[')
}

fn read_turns(json: &str) -> Result<Conversation, Unreadable> {
    Conversation::read(json).map_err(|error| Unreadable::new("conversation", error))
}

/// The turns of a whole response of any of the APIs, of a single message, or of a text.
fn read_response(json: &str) -> Result<Vec<Message>, Unreadable> {
    if let Ok(text) = serde_json::from_str::<String>(json) {
        // Some logs keep the whole response as a string.
        let inner = Members::of(&text);
        let is_response = ["choices", "candidates", "stop_reason"].iter().any(|key| inner.get(key).is_some())
            || inner.get("object") == Some(r#""response""#);
        return if is_response { read_response(&text) } else { Ok(vec![Message::assistant(text)]) };
    }
    let response = Members::of(json);
    let turns = if let Some(body) = response.get("body") {
        return read_response(body);
    } else if is_list(json) {
        json.to_owned()
    } else if let Some(items) = response.get("output") {
        items.to_owned()
    } else if let Some(choices) = response.get("choices") {
        format!("[{}]", only_turn(choices, "message")?)
    } else if let Some(candidates) = response.get("candidates") {
        format!("[{}]", only_turn(candidates, "content")?)
    } else if response.get("error").is_some() {
        return Err(Unreadable::new("provider_error", "the response is an error"));
    } else {
        format!("[{}]", response.get("message").unwrap_or(json))
    };
    let unreadable = |error| Unreadable::new("conversation", format!("the response cannot be read: {error}"));
    let messages = Conversation::read(&turns).map_err(unreadable)?.messages;
    if messages.iter().any(|message| !message.tool_calls.is_empty()) && is_unfinished(json) {
        return Err(Unreadable::new("truncated", "the response did not end normally, so its calls may be cut off"));
    }
    Ok(messages)
}

fn is_unfinished(response: &str) -> bool {
    let says_so = |view: View<'_>| {
        let choices = ["choices", "candidates"].into_iter().filter_map(|key| view.get(key)?.get("0"));
        choices.chain([view]).any(|holder| ending::of(holder, ReplyPlace::Other).is_some())
    };
    internal::parse(response, says_so).unwrap_or(true)
}

fn only_turn<'l>(choices: &'l str, key: &str) -> Result<&'l str, Unreadable> {
    let only = serde_json::from_str::<[&RawValue; 1]>(choices).ok();
    let turn = only.and_then(|[choice]| Members::of(choice.get()).get(key));
    turn.ok_or_else(|| Unreadable::new("conversation", format!("the response must have one choice, with a `{key}`")))
}
