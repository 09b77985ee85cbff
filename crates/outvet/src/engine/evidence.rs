//! The sources of one request, and the candidates that they offer.

use std::sync::{Arc, OnceLock};

use super::Engine;
use crate::chat::{Message, Role};
use crate::checks::{Candidates, INPUT, Occasion};
use crate::error::{Error, Problem};
use crate::feedback::is_feedback;
use crate::sources::Sources;

/// The sources that a conversation gives, and whose turns each is made of.
const OF_CONVERSATION: [(&str, Role); 3] = [(INPUT, Role::User), ("user", Role::User), ("tool", Role::Tool)];

impl Engine {
    pub fn with_sources(&self, sources: Sources) -> Self {
        Self { sources: sources.or(&self.sources), ..self.for_another_request() }
    }

    /// Adds those of the conversation's sources that the contract reads and has not been given.
    pub fn with_conversation(&self, messages: &[Message]) -> Result<Self, Error> {
        let mut sources = Sources::new();
        for (name, role) in self.wanted_of_conversation() {
            // Feedback quotes what the model made up, which would then vouch for itself.
            let turns = messages.iter().filter(|message| message.role == role && !is_feedback(&message.content));
            let texts: Vec<_> = turns.flat_map(Message::texts).filter(|text| !text.trim().is_empty()).collect();
            // A conversation may well have no tool's result yet.
            if !texts.is_empty() || role == Role::Tool {
                sources = sources.with_turns(name, texts)?;
            }
        }
        Ok(if sources.is_empty() { self.clone() } else { self.with_sources(sources) })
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
        OF_CONVERSATION.into_iter().filter(|(name, _)| self.reads_source(name) && self.sources.get(name).is_none())
    }

    fn reads_source(&self, name: &str) -> bool {
        self.compiled.source_names.iter().any(|read| read == name)
    }

    /// A misspelt name is an error too, since a run would otherwise fall back on its own turns.
    #[inline]
    pub fn require_sources(&self) -> Result<(), Error> {
        let read = &self.compiled.source_names;
        let is_known = |name: &str| self.reads_source(name) || OF_CONVERSATION.iter().any(|(known, _)| *known == name);
        if let Some(unknown) = self.sources.names().find(|name| !self.borrows_sources && !is_known(name)) {
            return Err(Error::usage(Problem::unknown("source", unknown, read.iter().map(String::as_str))));
        }
        let Some(missing) = read.iter().find(|name| self.sources.get(name).is_none()) else { return Ok(()) };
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
