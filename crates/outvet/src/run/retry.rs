//! What a run asks for after a failed attempt.

use super::patch::{Patch, PatchScope};
use super::{BLANK_TURN, Format, Run};
use crate::chat::{Message, Role};
use crate::report::Report;

impl<T> Run<T> {
    /// Leaves in the report the feedback that the model is given.
    pub(super) fn ask_again(&mut self, reply: &str, report: &mut Report) {
        let engine = &self.engine;
        let strategy = engine.strategy;
        self.request.attempt += 1;
        if !strategy.gives_feedback {
            return;
        }
        let is_stuck =
            strategy.notices_stuck && self.result.attempts.last().is_some_and(|last| recurs(&last.report, report));
        if is_stuck {
            let again = engine.language().say("feedback_again", &[]);
            report.feedback = report.feedback.take().map(|feedback| format!("{again}\n{feedback}"));
        }
        // A schema for single values is new each time, so it is only for servers that keep none.
        let is_own_server = engine.wire.as_ref().is_some_and(|wire| !wire.profile.0.caches_schemas);
        let scopes = [
            (PatchScope::Scalars, strategy.asks_for_parts && is_own_server),
            (PatchScope::Values, is_stuck && is_own_server),
            (PatchScope::Items, strategy.asks_for_parts && !is_stuck),
        ];
        let mut allowed = scopes.into_iter().filter(|(_, is_allowed)| *is_allowed && self.format == Format::Full);
        self.patch = allowed.find_map(|(scope, _)| Patch::plan(engine, reply, report, scope));
        if let Some(patch) = &self.patch {
            self.request.schema = Some(patch.schema.clone());
            report.feedback = Some(patch.feedback.clone());
        }
        if is_stuck && is_own_server && self.patch.is_none() && self.earlier.is_none() {
            // A small model copies a reply that it can see, whatever it is told. It has to see one whose items it must keep.
            let own_turns = self.request.messages.iter_mut().skip(self.opening_turns);
            for turn in own_turns.filter(|turn| turn.role == Role::Assistant) {
                turn.content = BLANK_TURN.to_owned();
            }
        }
        self.request.messages.push(Message::user(report.feedback.clone().unwrap_or_default()));
    }

    /// Asks for the whole reply after all. It reports whether that is a change.
    pub(super) fn abandon_patch(&mut self) -> bool {
        let Some(patch) = self.take_patch() else { return false };
        if let Some(turn) = self.request.messages.last_mut() {
            turn.content.clone_from(&patch.earlier.feedback);
        }
        if let Some(attempt) = self.result.attempts.last_mut() {
            attempt.report.feedback = Some(patch.earlier.feedback);
        }
        true
    }

    /// Ends the request for parts, so that the next one has the whole schema again.
    pub(super) fn take_patch(&mut self) -> Option<Patch> {
        let patch = self.patch.take()?;
        self.request.schema = Some(self.engine.wire_schema().clone());
        Some(patch)
    }

    /// Whether the last two attempts have an error in common.
    pub(super) fn is_stuck(&self) -> bool {
        matches!(&self.result.attempts[..], [.., before, last] if recurs(&before.report, &last.report))
    }
}

fn recurs(before: &Report, now: &Report) -> bool {
    let earlier: foldhash::HashSet<_> = before.errors.iter().map(|issue| (issue.code(), &issue.path)).collect();
    now.errors.iter().any(|issue| earlier.contains(&(issue.code(), &issue.path)))
}
