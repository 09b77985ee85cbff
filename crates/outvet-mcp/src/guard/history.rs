//! The calls of one session and their results, which rules read as `calls` and evidence as the source `tool`.

use std::collections::HashMap;

use outvet::{Conversation, Message as Turn, ToolCall, Value};

use super::call::Call;
use crate::message::{Id, Message};

const MAX_CALLS: usize = 10_000;
const MAX_BYTES: usize = 16 << 20;

/// A call in the history. It is pending until its result is known.
#[derive(Clone, Copy)]
pub struct Entry(usize);

#[derive(Default)]
pub struct History {
    is_kept: bool,
    conversation: Conversation,
    calls: usize,
    bytes: usize,
    /// Calls that the server went on with as tasks, by the task's id.
    tasks: HashMap<String, Entry>,
    /// Calls that were cancelled, and may have run all the same.
    cancelled: HashMap<Id, Entry>,
}

impl History {
    pub fn new(is_kept: bool) -> Self {
        Self { is_kept, ..Self::default() }
    }

    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// To forget a call would let the next one slip under a limit, so a full history refuses.
    pub fn require_room(&self, call: &Call) -> Result<(), String> {
        let bytes = self.bytes + call.name.len() + call.arguments.len();
        if self.is_kept && (self.calls >= MAX_CALLS || bytes > MAX_BYTES) {
            return Err(format!(
                "the call was not run, since this session's history is at its limit of {MAX_CALLS} calls or {} MiB; \
                 start a new session",
                MAX_BYTES >> 20
            ));
        }
        Ok(())
    }

    pub fn begin(&mut self, name: &str, arguments: &str) -> Option<Entry> {
        if !self.is_kept {
            return None;
        }
        self.calls += 1;
        self.bytes += name.len() + arguments.len();
        let mut turn = Turn::assistant("");
        turn.tool_calls.push(ToolCall::new(self.calls.to_string(), name, arguments));
        self.conversation.messages.push(turn);
        Some(Entry(self.calls))
    }

    fn place(&self, entry: Entry) -> Option<usize> {
        let id = entry.0.to_string();
        self.conversation.messages.iter().rposition(|turn| turn.tool_calls.iter().any(|call| call.id == id))
    }

    pub fn finish(&mut self, entry: Entry, text: String, is_error: bool) {
        self.bytes += text.len();
        // Past the limit no call is checked any more, so nothing would read it.
        if let Some(place) = self.place(entry).filter(|_| self.bytes <= MAX_BYTES) {
            let mut turn = Turn::tool(entry.0.to_string(), text);
            turn.is_error = is_error;
            self.conversation.messages.insert(place + 1, turn);
        }
    }

    pub fn await_late_result(&mut self, id: Id, entry: Entry) {
        self.cancelled.insert(id, entry);
    }

    pub fn is_awaiting(&self, id: &Id) -> bool {
        self.cancelled.contains_key(id)
    }

    /// Some servers answer a cancellation with an error, which does not say whether the tool had done its work.
    pub fn read_late_response(&mut self, id: &Id, response: &Message) {
        if let Some(entry) = self.cancelled.remove(id)
            && response.raw(&["result"]).is_some()
        {
            self.read_response(entry, response);
        }
    }

    /// A response that cannot be read leaves the call pending.
    pub fn read_response(&mut self, entry: Entry, response: &Message) {
        let result = response.get(&["result"]);
        let task = if result["resultType"].as_str() == Some("task") { &result } else { &result["task"] };
        if result["resultType"].as_str() == Some("input_required") {
            // The client sends the call again, and it must not count twice.
            if let Some(place) = self.place(entry) {
                self.conversation.messages.remove(place);
            }
        } else if let Some(task) = task["taskId"].as_str() {
            self.bytes += task.len();
            self.tasks.insert(task.to_owned(), entry);
        } else if result.as_object().is_some() {
            self.read_result(entry, &result);
        } else if let Some(error) = response.get(&["error", "message"]).as_str() {
            self.finish(entry, error.to_owned(), true);
        }
    }

    /// `tasks/result` gives a call's result as it is, and `tasks/get` gives it beside the task's status.
    pub fn read_task(&mut self, task: &str, response: &Message) {
        let outer = response.get(&["result"]);
        let result = [&outer, &outer["result"]].into_iter().find(|result| result["content"].as_array().is_some());
        if let Some(result) = result
            && let Some(entry) = self.tasks.remove(task)
        {
            self.read_result(entry, result);
        }
    }

    fn read_result(&mut self, entry: Entry, result: &Value) {
        self.finish(entry, text_of(result), result["isError"].as_bool() == Some(true));
    }
}

/// The text of a result. Where that is only a summary of `structuredContent`, rules need the latter.
fn text_of(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap_or_default().iter();
    let texts: Vec<_> =
        blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str())).collect();
    let text = texts.join("\n");
    let structured = &result["structuredContent"];
    let is_complete = *structured == Value::Null
        || structured["result"].as_str() == Some(text.as_str())
        || matches!(text.parse(), Ok(Value::Object(_)));
    if is_complete { text } else { structured.to_string() }
}
