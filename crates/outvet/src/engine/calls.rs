//! Tool calls. A call's arguments are a reply whose schema is the tool's, so they go through the same pipeline.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::transcript::{OF_CONVERSATION, Transcript, require_readable, turns};
use super::{Engine, decode_value};
use crate::chat::{Conversation, Message, Role, ToolCall};
use crate::checks::Findings;
use crate::compile::{Compiled, Tool, Toolset};
use crate::error::{Error, Problem};
use crate::expr::ReadArguments;
use crate::feedback::Voice;
use crate::json::{Map, Value, quoted};
use crate::report::{CallReport, Issue, Report, Stage};
use crate::text::{listed, near_miss, shorten};

/// Which of a conversation's calls are checked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Calls {
    OfLastTurn,
    All,
}

/// The tools.
impl Engine {
    pub fn with_tools(&self, definitions: &Value) -> Result<Self, Error> {
        self.outline()?;
        Ok(Self { toolset: Some(Arc::new(Toolset::of_request(&self.compiled, definitions)?)), ..self.clone() })
    }

    pub fn warnings(&self) -> &[Problem] {
        let own = self.compiled.tools.as_ref().and_then(|tools| tools.own.as_ref());
        match &self.toolset {
            Some(given) if own.is_none_or(|own| !Arc::ptr_eq(own, given)) => &given.warnings,
            _ => &self.compiled.warnings,
        }
    }

    pub fn require_tools(&self) -> Result<(), Error> {
        self.lack_for_calls().map_err(|(_, error)| error)
    }

    /// What is missing before any call can be checked, with the type of that error in a report.
    fn lack_for_calls(&self) -> Result<(), (&'static str, Error)> {
        self.bindings().map_err(|error| ("params", error))?;
        self.toolset().map_err(|error| ("tools", error))?;
        let read = &self.outline().map_err(|error| ("tools", error))?.source_names;
        let own = read.iter().filter(|name| OF_CONVERSATION.iter().all(|(given, _)| given != name));
        self.require_these_sources(own).map_err(|error| ("sources", error))
    }

    pub fn calls_read_messages(&self) -> bool {
        let is_wanted = |outline: &Compiled, name| outline.reads_source(name) && self.sources.source(name).is_none();
        self.outline().is_ok_and(|outline| {
            outline.reads_messages
                || OF_CONVERSATION.iter().any(|(name, role)| *role == Role::User && is_wanted(outline, name))
        })
    }

    pub fn calls_read_calls(&self) -> bool {
        self.outline().is_ok_and(|outline| outline.reads_calls || outline.reads_source("tool"))
    }

    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.toolset.iter().flat_map(|toolset| toolset.by_name.values())
    }

    pub fn tool_definitions(&self) -> Vec<Value> {
        let define = |tool: &Tool| {
            let mut definition = Map::from_iter([("name", tool.definition.name.as_str().into())]);
            if let Some(description) = &tool.definition.description {
                definition.insert("description", description.as_str());
            }
            let lowered = self.for_tool(tool).map(|engine| engine.wire_schema().clone());
            definition.insert("parameters", lowered.unwrap_or_else(|_| tool.definition.parameters.clone()));
            definition.into()
        };
        self.tools().map(define).collect()
    }

    pub fn tool_hints(&self, name: &str) -> Result<Vec<String>, Error> {
        let tools = &self.toolset()?.by_name;
        let unknown = || Error::usage(Problem::unknown("tool", name, tools.keys().map(String::as_str)));
        self.for_tool(tools.get(name).ok_or_else(unknown)?)?.hints()
    }

    fn outline(&self) -> Result<&Compiled, Error> {
        let problem =
            || Problem::new("the contract has no `tools`").suggest("add `tools: from_request`, or a file's name");
        self.compiled.tools.as_ref().map(|tools| &*tools.outline).ok_or_else(|| Error::usage(problem()))
    }

    fn toolset(&self) -> Result<&Toolset, Error> {
        self.outline()?;
        self.toolset.as_deref().ok_or_else(|| {
            let problem = Problem::new("the contract takes its tools from the request, and none were given");
            Error::usage(problem.suggest("give their definitions in `tools`, or with `--tools FILE`"))
        })
    }

    /// The engine for one tool's arguments, with this one's settings.
    fn for_tool(&self, tool: &Tool) -> Result<Self, Error> {
        let compiled = tool.compiled.clone()?;
        let wire = self.wire.as_ref().map(|wire| compiled.wires.get(&compiled.wire_input(), &wire.profile));
        Ok(Self {
            checks: Arc::new(compiled.checks.clone()),
            wire: wire.transpose()?,
            compiled,
            borrows_sources: true,
            toolset: None,
            history: None,
            candidates: OnceLock::new(),
            narrowed: OnceLock::new(),
            ..self.clone()
        })
    }
}

/// Checking.
impl Engine {
    pub fn check_call(&self, name: &str, arguments: &str, earlier: &Conversation) -> Report {
        let transcript = self.lack_for_calls().and_then(|()| {
            let read = self.outline().and_then(|outline| self.read_transcript(outline, earlier));
            read.map_err(|error| ("conversation", error))
        });
        match transcript {
            Ok(transcript) => self.check_after(&transcript, name, arguments),
            Err((kind, error)) => self.refuse_call(arguments, Issue::new(Stage::Semantic, kind, error.to_string())),
        }
    }

    pub fn check_calls(&self, conversation: &Conversation, which: Calls) -> Result<Vec<CallReport>, Error> {
        self.require_tools()?;
        let messages = &conversation.messages;
        let first_checked = if which == Calls::All { 0 } else { last_turn_start(messages) };
        messages[first_checked..].iter().try_for_each(require_readable)?;
        let mut transcript = self.empty_transcript(self.outline()?, conversation)?;
        let mut reports = Vec::new();
        let mut place = 0;
        for turn in turns(messages) {
            transcript.add_turn(turn, |transcript, message, ToolCall { id, name, arguments }| {
                if place >= first_checked {
                    let report = self.check_after(transcript, name, arguments);
                    let message = message.index.unwrap_or(place);
                    reports.push(CallReport { message, id: id.clone(), name: name.clone(), report });
                }
            })?;
            place += turn.len();
        }
        Ok(reports)
    }

    pub(super) fn read_transcript<'c>(
        &'c self,
        reader: &'c Compiled,
        conversation: &'c Conversation,
    ) -> Result<Transcript<'c>, Error> {
        let mut transcript = self.empty_transcript(reader, conversation)?;
        for turn in turns(&conversation.messages) {
            transcript.add_turn(turn, |_, _, _| {})?;
        }
        Ok(transcript)
    }

    fn empty_transcript<'c>(
        &'c self,
        reader: &'c Compiled,
        conversation: &Conversation,
    ) -> Result<Transcript<'c>, Error> {
        // Without the stored turns, a rule that counts earlier calls would count too few.
        if conversation.previous_response_id.is_some() && reader.reads_history() {
            let problem = Problem::new("the rules read the conversation, and `previous_response_id` hides its start");
            return Err(Error::usage(problem.suggest("pass all the turns as messages")));
        }
        let mut readers = HashMap::default();
        for tool in self.tools().filter(|_| reader.reads_calls) {
            if let Ok(engine) = self.for_tool(tool) {
                let read: ReadArguments = Arc::new(move |arguments| engine.converted(arguments));
                readers.insert(tool.definition.name.as_str(), read);
            }
        }
        Ok(Transcript::new(reader, readers))
    }

    fn check_after(&self, transcript: &Transcript<'_>, name: &str, arguments: &str) -> Report {
        let Some(tool) = self.toolset.as_ref().and_then(|toolset| toolset.by_name.get(name)) else {
            return self.refuse_call(arguments, self.unknown_tool(name));
        };
        let refuse =
            |kind, error: Error| self.refuse_call(arguments, Issue::new(Stage::Semantic, kind, error.to_string()));
        let mut engine = match self.for_tool(tool) {
            Ok(engine) => engine,
            Err(error) => return refuse("tools", error),
        };
        match transcript.sources_for(&engine.compiled, self.sources.clone()) {
            Ok(sources) => engine.sources = sources,
            Err(error) => return refuse("sources", error),
        }
        engine.history = Some(transcript.history());
        // Several APIs send no text at all for a tool that has no arguments.
        let has_none = arguments.is_empty() && engine.compiled.schema.property_names(&[0]).is_empty();
        engine.check(if has_none { "{}" } else { arguments }, |subject, findings| decode_value(Ok, subject, findings))
    }

    fn unknown_tool(&self, name: &str) -> Issue {
        let language = self.language();
        let names = || self.tools().map(|tool| tool.definition.name.as_str());
        let issue =
            language.issue(Stage::Schema, "unknown_tool", "unknown_tool", &[("name", &quoted(&shorten(name, 80)))]);
        let choices: Vec<&str> = near_miss(name, names()).map_or_else(|| names().collect(), |meant| vec![meant]);
        if choices.is_empty() {
            return issue;
        }
        issue.suggest(language.say("known_tools", &[("names", &listed(choices.into_iter().map(quoted), 30))]))
    }

    fn refuse_call(&self, arguments: &str, issue: Issue) -> Report {
        Findings::of_error(issue).into_report(arguments, None, Voice { language: self.language(), is_call: true }, None)
    }
}

/// Where the assistant's last turn starts, if only results follow it. Otherwise it is the end.
fn last_turn_start(messages: &[Message]) -> usize {
    let end = messages.iter().rposition(|message| message.role != Role::Tool).map_or(0, |last| last + 1);
    end - messages[..end].iter().rev().take_while(|message| message.role == Role::Assistant).count()
}
