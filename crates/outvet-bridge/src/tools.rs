//! Tool calls, and the conversation that they are checked against.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use outvet::{CallReport, Conversation, Report, Value};

use crate::{Failure, Handle};

/// An agent has one list of tools, or a few that it chooses from.
const MOST_LISTS: usize = 16;

/// `json` is a list of messages or a request body, in any dialect.
pub fn read_conversation(json: &str) -> Result<Conversation, Failure> {
    Ok(Conversation::read(json)?)
}

impl Handle {
    /// `definitions` is a list in any dialect, or an object with `tools`. It compiles them; see [`ToolCache`].
    pub fn with_tools(&self, definitions: &str) -> Result<Self, Failure> {
        Ok(Self(self.0.with_tools(definitions.parse::<Value>()?)?))
    }

    /// For a final answer. Sources that were given by name stay, so give those first.
    pub fn with_conversation(&self, conversation: &Conversation) -> Result<Self, Failure> {
        Ok(Self(self.0.with_conversation(conversation)?))
    }

    /// It fails only for what the program has left out. What the model got wrong is in the report.
    pub fn check_call(&self, name: &str, arguments: &str, earlier: &Conversation) -> Result<Report, Failure> {
        self.0.require_tools()?;
        Ok(self.0.check_call(name, arguments, earlier))
    }

    /// The calls of the last turn, or with `all` of every turn.
    pub fn check_calls(&self, conversation: &Conversation, all: bool) -> Result<Vec<CallReport>, Failure> {
        Ok(if all { self.0.check_all_calls(conversation) } else { self.0.check_calls(conversation) }?)
    }
}

/// One contract with each of the lists of definitions that were used last.
pub struct ToolCache {
    base: Handle,
    /// The latest is first.
    recent: Mutex<VecDeque<(String, Handle)>>,
}

impl ToolCache {
    pub fn new(base: Handle) -> Self {
        Self { base, recent: Mutex::default() }
    }

    /// As [`Handle::with_tools`].
    pub fn with_tools(&self, definitions: &str) -> Result<Handle, Failure> {
        if let Some(known) = self.find(definitions) {
            return Ok(known);
        }
        // Other threads do not wait while this one compiles.
        let compiled = self.base.with_tools(definitions)?;
        let mut recent = self.recent();
        recent.push_front((definitions.to_owned(), compiled.clone()));
        recent.truncate(MOST_LISTS);
        Ok(compiled)
    }

    fn find(&self, definitions: &str) -> Option<Handle> {
        let mut recent = self.recent();
        let place = recent.iter().position(|(text, _)| text == definitions)?;
        let entry = recent.remove(place)?;
        let known = entry.1.clone();
        recent.push_front(entry);
        Some(known)
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<(String, Handle)>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
