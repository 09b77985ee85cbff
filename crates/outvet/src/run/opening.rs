//! Whether a run can start from the caller's turns.

use crate::chat::{Message, Role};
use crate::error::{Error, Problem};

/// Numbers the turns, lets an edit win over a turn's native form, and gives the warnings.
pub(super) fn prepare(messages: &mut [Message]) -> Result<Vec<String>, Error> {
    let last = messages.iter().rfind(|message| message.role != Role::System);
    if last.is_none_or(|last| last.role == Role::Assistant) {
        let message = "the conversation must end on a turn of the user's, or on a tool's result";
        return Err(Error::usage(Problem::new(message)));
    }
    let is_numbered = messages.iter().any(|message| message.index.is_some());
    let mut warnings = Vec::new();
    for (index, message) in messages.iter_mut().enumerate() {
        if !is_numbered {
            message.index = Some(index);
        }
        if let Some(mistake) = mistake_in(message) {
            return Err(Error::usage(Problem::new(format!("{}: {mistake}", message.label()))));
        }
        if message.is_edited() {
            message.native = None;
            warnings.push(format!("{} was edited, so it is sent without what only its own API had", message.label()));
        }
    }
    Ok(warnings)
}

fn mistake_in(message: &Message) -> Option<&'static str> {
    let Message { role, attachments, tool_calls, tool_call_id, is_error, native, .. } = message;
    let has_opaque_part = native.as_ref().is_some_and(|native| !native.essentials.is_empty());
    if attachments.iter().any(|attachment| attachment.data.is_some() == attachment.url.is_some()) {
        Some("an attachment needs either `data` or `url`")
    } else if *role == Role::System && (!attachments.is_empty() || has_opaque_part) {
        Some("a system turn can hold only text; move the rest to a turn of the user's")
    } else if *role != Role::Assistant && !tool_calls.is_empty() {
        Some("only a turn of the assistant's can have `tool_calls`")
    } else if *role != Role::Tool && (tool_call_id.is_some() || *is_error) {
        Some("only a tool's turn can have `tool_call_id` or `is_error`")
    } else if *role == Role::Tool && tool_call_id.is_none() && !has_opaque_part {
        Some("a tool's result answers no call; give it the `tool_call_id` of one")
    } else {
        None
    }
}
