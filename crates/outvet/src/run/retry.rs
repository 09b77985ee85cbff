//! What a run asks for after a failed attempt, and how it reads the answer.

use std::borrow::Cow;

use super::earlier::{Earlier, Order};
use super::patch::{Answer, Grain, Patch};
use super::{BLANK_TURN, Message, Role, Run};
use crate::report::{Issue, Report, Stage};

const PARTS_MISSING: &str = "parts_missing";

impl<T> Run<T> {
    /// Checks the answer to a request for parts. If it holds them, `text` becomes the whole reply and `written` the answer.
    pub(super) fn check_patched(&mut self, patch: &Patch, text: &mut String, written: &mut Option<String>) -> Report {
        let (merged, mut repairs) = match patch.apply(&self.contract, text) {
            Answer::Merged(merged, repairs) => (merged, repairs),
            Answer::Other if self.contract.converted(text).is_some() => return self.check_whole(text),
            Answer::Other | Answer::Unreadable => return self.parts_missing(text, "$"),
        };
        match self.check_keeping_items(&merged, Order::Fixed) {
            Ok(mut report) => {
                *written = Some(std::mem::replace(text, merged));
                repairs.retain(|repair| !report.repairs.contains(repair));
                report.repairs.append(&mut repairs);
                report
            }
            Err(lost) => self.parts_missing(text, &lost),
        }
    }

    pub(super) fn check_whole(&mut self, text: &str) -> Report {
        self.check_keeping_items(text, Order::Free).unwrap_or_else(|lost| self.parts_missing(text, &lost))
    }

    /// A model that was once asked for parts may go on sending parts, and those can be a valid value too. So from then on
    /// each reply has to keep the items of the last good one. The error is the path of one that it does not keep.
    fn check_keeping_items(&mut self, text: &str, order: Order) -> Result<Report, String> {
        // A reply that cannot be read fails its check, and leaves the earlier one as the measure.
        let Some((earlier, value)) = self.earlier.as_ref().and_then(|it| Some((it, self.contract.converted(text)?)))
        else {
            return Ok(self.check(text));
        };
        earlier.is_kept_in(&value, order)?;
        let report = self.check(text);
        self.earlier = Some(Earlier::new(value, &report));
        Ok(report)
    }

    fn parts_missing(&self, text: &str, lost: &str) -> Report {
        let language = self.contract.compiled.language;
        let message = match lost {
            "$" => language.say("patch_unusable", &[]),
            path => language.say("patch_loses", &[("path", &path)]),
        };
        let feedback = self.earlier.as_ref().map(|earlier| format!("{message}\n{}", earlier.feedback));
        Report { feedback, ..self.contract.refuse(text, Issue::new(Stage::Syntax, PARTS_MISSING, message)) }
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
        if is_stuck && is_own_server && self.patch.is_none() && self.earlier.is_none() {
            // A small model copies a reply that it can see, whatever it is told. It has to see one whose items it must keep.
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
        let Some(patch) = self.patch.take() else { return false };
        let whole_feedback = patch.earlier.feedback;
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
