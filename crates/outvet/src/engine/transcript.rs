//! A conversation as the checks read it, built turn by turn, so that each call sees only what came before it.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::chat::{Message, Role, ToolCall};
use crate::checks::INPUT;
use crate::compile::Compiled;
use crate::error::{Error, Problem};
use crate::expr::{EarlierCall, History, HistoryList, ReadArguments, Val};
use crate::feedback::{is_feedback, is_refusal};
use crate::sources::{Sources, Turns};
use crate::text::shorten;

/// The sources that a conversation gives, and whose turns each is made of.
pub(super) const OF_CONVERSATION: [(&str, Role); 3] = [(INPUT, Role::User), ("user", Role::User), ("tool", Role::Tool)];

/// Feedback and a tool's error quote what the model made up, which would then vouch for itself.
pub(super) fn is_evidence(message: &Message) -> bool {
    !message.is_error && !is_feedback(&message.content)
}

/// The messages by turn. The Responses API splits a turn of the assistant's into several messages.
pub(super) fn turns(messages: &[Message]) -> impl DoubleEndedIterator<Item = &[Message]> {
    messages.chunk_by(|one, next| one.role == Role::Assistant && next.role == Role::Assistant)
}

/// A call in a form that outvet does not read would be neither checked nor counted.
pub(super) fn require_readable(message: &Message) -> Result<(), Error> {
    let Some(part) = message.unread_part() else { return Ok(()) };
    let problem = Problem::new(format!("{}: outvet cannot tell what `{part}` calls", message.label()));
    Err(Error::usage(
        problem.suggest("give whole function calls, as Chat Completions, Responses, Anthropic or Gemini write them"),
    ))
}

pub(super) struct Transcript<'c> {
    /// What no check of this contract reads is not kept.
    reader: &'c Compiled,
    read_arguments: HashMap<&'c str, ReadArguments>,
    /// A check's history shares these two, and is gone before they next grow.
    messages: Arc<Vec<Val<'static>>>,
    calls: Arc<Vec<Val<'static>>>,
    /// The place in `calls` of each call that has no result yet, by its id.
    open_calls: HashMap<&'c str, usize>,
    /// The place in `calls` of the first call of the current turn.
    turn_start: usize,
    of_user: Turns,
    of_tools: Turns,
}

impl<'c> Transcript<'c> {
    pub fn new(reader: &'c Compiled, read_arguments: HashMap<&'c str, ReadArguments>) -> Self {
        Self {
            reader,
            read_arguments,
            messages: Arc::default(),
            calls: Arc::default(),
            open_calls: HashMap::default(),
            turn_start: 0,
            of_user: Turns::default(),
            of_tools: Turns::default(),
        }
    }

    /// Adds a turn. `before_call` is shown each of its calls, with the transcript as it is just before that call.
    pub fn add_turn(
        &mut self,
        turn: &'c [Message],
        mut before_call: impl FnMut(&Self, &Message, &ToolCall),
    ) -> Result<(), Error> {
        self.turn_start = self.calls.len();
        for message in turn {
            let broken = |reason: String| Error::usage(Problem::new(format!("{}: {reason}", message.label())));
            if message.role != Role::Assistant && !message.tool_calls.is_empty() {
                return Err(broken("only the assistant can call a tool".to_owned()));
            }
            if self.reader.reads_history() {
                require_readable(message)?;
            }
            for call in &message.tool_calls {
                before_call(self, message, call);
                self.add_call(call).map_err(broken)?;
            }
            if message.role == Role::Tool {
                self.add_result(message).map_err(broken)?;
            }
            self.add_evidence(message);
        }
        if self.reader.reads_messages {
            self.add_message(turn);
        }
        Ok(())
    }

    /// Some models use an id again in a later turn, and the next result is then for the later call.
    fn add_call(&mut self, call: &'c ToolCall) -> Result<(), String> {
        if self.open_calls.insert(&call.id, self.calls.len()).is_some_and(|place| place >= self.turn_start) {
            return Err(format!("two calls of one turn have the id `{}`", shorten(&call.id, 80)));
        }
        let read_arguments = self.read_arguments.get(call.name.as_str()).cloned();
        let pending = EarlierCall::pending(&call.name, &call.arguments, read_arguments);
        Arc::make_mut(&mut self.calls).push(Val::Call(Arc::new(pending)));
        Ok(())
    }

    fn add_result(&mut self, message: &Message) -> Result<(), String> {
        let Some(id) = &message.tool_call_id else {
            // The Responses API has items for what its own tools did.
            let is_providers = message.native.as_ref().is_some_and(|native| !native.essentials.is_empty());
            return if is_providers { Ok(()) } else { Err("this result names no call that waits for one".to_owned()) };
        };
        let Some(place) = self.open_calls.remove(id.as_str()) else {
            return Err(format!("this is a result for `{}`, and no call with that id waits for one", shorten(id, 80)));
        };
        if self.reader.reads_calls
            && let Val::Call(call) = &mut Arc::make_mut(&mut self.calls)[place]
        {
            let is_error = message.is_error || is_refusal(&message.content);
            Arc::make_mut(call).answer(&message.content, is_error);
        }
        Ok(())
    }

    fn add_evidence(&mut self, message: &Message) {
        let is_read =
            OF_CONVERSATION.iter().any(|(name, role)| *role == message.role && self.reader.reads_source(name));
        if is_read && is_evidence(message) {
            let source = if message.role == Role::User { &mut self.of_user } else { &mut self.of_tools };
            for text in message.texts().filter(|text| !text.trim().is_empty()) {
                source.push(&text);
            }
        }
    }

    fn add_message(&mut self, turn: &[Message]) {
        let Some(first) = turn.first().filter(|first| first.role != Role::User || !is_feedback(&first.content)) else {
            return;
        };
        let texts: Vec<_> = turn.iter().flat_map(Message::texts).filter(|text| !text.is_empty()).collect();
        let fields = [("role".to_owned(), Val::Str(first.role.as_str())), ("text".to_owned(), texts.join("\n").into())];
        Arc::make_mut(&mut self.messages).push(Val::Map(Arc::new(IndexMap::from(fields))));
    }

    pub fn history(&self) -> History {
        History { messages: HistoryList::new(&self.messages), calls: HistoryList::new(&self.calls) }
    }

    /// Adds to `given` the conversation's sources that `reader` reads and that it lacks.
    pub fn sources_for(&self, reader: &Compiled, mut given: Sources) -> Result<Sources, Error> {
        for (name, role) in OF_CONVERSATION {
            if reader.reads_source(name) && given.source(name).is_none() {
                given =
                    given.with_turns_so_far(name, if role == Role::User { &self.of_user } else { &self.of_tools })?;
            }
        }
        Ok(given)
    }
}
