//! What a run asks for after a failed attempt, and how it reads the answer.

use std::borrow::Cow;

use super::patch::{Answer, Grain, Patch};
use super::{BLANK_TURN, Message, Role, Run};
use crate::report::{Issue, Report, Stage};

const PARTS_MISSING: &str = "parts_missing";

impl<T> Run<T> {
    /// Makes `text` the whole reply, and `written` what the model wrote if that was only parts of it.
    pub(super) fn check_patched(&mut self, patch: &Patch, text: &mut String, written: &mut Option<String>) -> Report {
        match patch.apply(&self.contract, text) {
            Answer::Whole => self.check(text),
            Answer::Merged(merged, mut repairs) => {
                *written = Some(std::mem::replace(text, merged));
                let mut report = self.check(text);
                repairs.retain(|repair| !report.repairs.contains(repair));
                report.repairs.append(&mut repairs);
                report
            }
            Answer::Unusable => {
                let message = self.contract.compiled.language.say("patch_unusable", &[]);
                let feedback = Some(format!("{message}\n{}", patch.whole_feedback));
                Report { feedback, ..self.contract.refuse(text, Issue::new(Stage::Syntax, PARTS_MISSING, message)) }
            }
        }
    }

    /// What was refused because it would lose items is no more whole for being sent again.
    pub(super) fn repeated_parts(&self, reply: &str) -> Option<Report> {
        let last = self.result.attempts.last()?;
        let is_same =
            last.reply.split_whitespace().flat_map(str::bytes).eq(reply.split_whitespace().flat_map(str::bytes));
        (is_same && last.report.errors.iter().any(|issue| issue.kind == PARTS_MISSING)).then(|| last.report.clone())
    }

    /// The text that [`Self::handle_reply`] would check for this answer.
    pub(crate) fn whole_reply<'a>(&self, answer: &'a str) -> Cow<'a, str> {
        match self.patch.as_ref().map(|patch| patch.apply(&self.contract, answer)) {
            Some(Answer::Merged(merged, _)) => merged.into(),
            _ => answer.into(),
        }
    }

    /// Leaves in the report the feedback that the model is given.
    pub(super) fn ask_again(&mut self, reply: &str, report: &mut Report) {
        let (contract, strategy) = (&self.contract, self.contract.strategy);
        self.request.attempt += 1;
        if !strategy.gives_feedback {
            return;
        }
        let is_stuck =
            strategy.notices_stuck && self.result.attempts.last().is_some_and(|last| recurs(&last.report, report));
        if is_stuck {
            let again = contract.compiled.language.say("feedback_again", &[]);
            report.feedback = report.feedback.take().map(|feedback| format!("{again}\n{feedback}"));
        }
        // A schema for single values is new each time, so it is only for servers that keep none.
        let is_own_server = contract.wire.as_ref().is_some_and(|wire| !wire.profile.0.caches_schemas);
        let grains = [
            (Grain::Scalars, strategy.asks_for_parts && is_own_server),
            (Grain::Values, is_stuck && is_own_server),
            (Grain::Items, strategy.asks_for_parts && !is_stuck),
        ];
        let mut allowed = grains.into_iter().filter(|(_, is_allowed)| *is_allowed && self.steps_down == 0);
        self.patch = allowed.find_map(|(grain, _)| Patch::plan(contract, reply, report, grain));
        if let Some(patch) = &self.patch {
            (self.request.schema, report.feedback) = (Some(patch.schema.clone()), Some(patch.feedback.clone()));
        }
        if is_stuck && is_own_server && self.patch.is_none() {
            // A small model copies a reply that it can see, whatever it is told.
            let own_turns = self.request.messages.iter_mut().skip(self.opening_turns);
            own_turns.filter(|turn| turn.role == Role::Assistant).for_each(|turn| turn.content = BLANK_TURN.to_owned());
        }
        self.request.messages.push(Message::user(report.feedback.clone().unwrap_or_default()));
    }

    pub(super) fn restore_schema(&mut self, was_patch: bool) {
        if was_patch {
            self.request.schema = Some(self.contract.wire_schema().clone());
        }
    }

    /// Asks for the whole reply after all. It reports whether that is a change.
    pub(super) fn abandon_patch(&mut self) -> bool {
        let Some(Patch { whole_feedback, .. }) = self.patch.take() else { return false };
        self.restore_schema(true);
        self.request.messages.last_mut().into_iter().for_each(|last| last.content.clone_from(&whole_feedback));
        self.result
            .attempts
            .last_mut()
            .into_iter()
            .for_each(|last| last.report.feedback = Some(whole_feedback.clone()));
        true
    }

    /// Whether the last two attempts have an error in common.
    pub(crate) fn is_stuck(&self) -> bool {
        matches!(&self.result.attempts[..], [.., before, last] if recurs(&before.report, &last.report))
    }
}

fn recurs(before: &Report, now: &Report) -> bool {
    let earlier: foldhash::HashSet<_> = before.errors.iter().map(|issue| (issue.code(), &issue.path)).collect();
    now.errors.iter().any(|issue| earlier.contains(&(issue.code(), &issue.path)))
}
