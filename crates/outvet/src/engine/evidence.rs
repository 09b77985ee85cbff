//! The sources and the conversation of one request, and the candidates that those offer.

use std::sync::{Arc, OnceLock};

use super::Engine;
use super::transcript::{OF_CONVERSATION, is_evidence};
use crate::chat::{Conversation, Message, Role};
use crate::checks::{Candidates, INPUT, Occasion};
use crate::error::{Error, Problem};
use crate::sources::Sources;

impl Engine {
    pub fn with_sources(&self, sources: Sources) -> Self {
        Self { sources: sources.or(&self.sources), ..self.for_another_request() }
    }

    /// Adds what the contract reads of a conversation, unless it has been given that already.
    pub fn with_conversation(&self, conversation: &Conversation) -> Result<Self, Error> {
        let mut sources = Sources::new();
        for (name, role) in self.wanted_of_conversation() {
            let turns = conversation.messages.iter().filter(|message| message.role == role && is_evidence(message));
            let texts: Vec<_> = turns.flat_map(Message::texts).filter(|text| !text.trim().is_empty()).collect();
            // A conversation may well have no tool's result yet.
            if !texts.is_empty() || role == Role::Tool {
                sources = sources.with_turns(name, texts)?;
            }
        }
        let mut engine = if sources.is_empty() { self.clone() } else { self.with_sources(sources) };
        if self.history.is_none() && self.compiled.reads_history() {
            engine.history = Some(self.read_transcript(&self.compiled, conversation)?.history());
        }
        Ok(engine)
    }

    #[inline]
    pub fn require_conversation(&self) -> Result<(), Error> {
        if self.history.is_some() || !self.compiled.reads_history() {
            return Ok(());
        }
        let problem = Problem::new("the rules read `messages` or `calls`, and no conversation was given");
        Err(Error::usage(problem.suggest("give it in `messages`, or with `--conversation FILE`")))
    }

    /// Warnings for the attachments that [`Self::with_conversation`] has to pass over.
    pub fn unread_attachments(&self, messages: &[Message]) -> Vec<String> {
        let is_read = |message: &&Message| self.wanted_of_conversation().any(|(_, role)| role == message.role);
        let has_unread = |message: &&Message| message.attachments.iter().any(|attachment| attachment.text().is_none());
        let warn = |message: &Message| {
            let label = message.label();
            format!(
                "{label} has an attachment that is not text, where no evidence can be found; give its text as a source"
            )
        };
        messages.iter().filter(is_read).filter(has_unread).map(warn).collect()
    }

    fn wanted_of_conversation(&self) -> impl Iterator<Item = (&'static str, Role)> {
        OF_CONVERSATION
            .into_iter()
            .filter(|(name, _)| self.compiled.reads_source(name) && self.sources.source(name).is_none())
    }

    #[inline]
    pub fn require_sources(&self) -> Result<(), Error> {
        let read = &self.compiled.source_names;
        if read.is_empty() && self.sources.is_empty() { Ok(()) } else { self.require_these_sources(read.iter()) }
    }

    /// A misspelt name is an error too, since a run would otherwise fall back on its own turns.
    pub(super) fn require_these_sources<'n>(&self, mut needed: impl Iterator<Item = &'n String>) -> Result<(), Error> {
        let of_tools = || self.compiled.tools.iter().flat_map(|tools| &tools.outline.source_names);
        let read = || self.compiled.source_names.iter().chain(of_tools()).map(String::as_str);
        let is_known = |name: &str| read().chain(OF_CONVERSATION.map(|(known, _)| known)).any(|known| known == name);
        if let Some(unknown) = self.sources.names().find(|name| !self.borrows_sources && !is_known(name)) {
            return Err(Error::usage(Problem::unknown("source", unknown, read())));
        }
        let Some(missing) = needed.find(|name| self.sources.source(name).is_none()) else { return Ok(()) };
        let flag = if missing == INPUT { "FILE".to_owned() } else { format!("{missing}=FILE") };
        let problem =
            Problem::new(format!("the contract looks for evidence in the source `{missing}`, which is missing"));
        Err(Error::usage(problem.suggest(format!("give its text in `sources`, or with `--source {flag}`"))))
    }

    pub(super) fn candidates(&self) -> Result<&[Candidates], Error> {
        if self.compiled.source_names.is_empty() {
            return Ok(&[]);
        }
        self.candidates.get_or_init(|| self.find_candidates()).as_deref().map_err(Error::clone)
    }

    fn find_candidates(&self) -> Result<Arc<[Candidates]>, Error> {
        let occasion = Occasion {
            schema: &self.compiled.schema,
            rules: &self.compiled.wire_input().rules,
            sources: &self.sources,
            bindings: self.bindings()?,
            limits: &self.limits,
        };
        let mut lists = Vec::new();
        for check in self.checks.iter() {
            lists.extend(check.candidates(&occasion)?);
        }
        Ok(lists.into())
    }

    /// A copy without what was worked out from the parameters and the sources.
    pub(super) fn for_another_request(&self) -> Self {
        Self { narrowed: OnceLock::new(), candidates: OnceLock::new(), ..self.clone() }
    }
}
