//! Rules in Python and JavaScript.
//!
//! They may be async, so the check only notes which values they have to judge. The caller runs them, and hands in their
//! verdicts. While any value is unjudged, the reply does not pass.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;

use super::{Check, Findings, Subject, Violation};
use crate::expr::Selector;
use crate::json::Value;
use crate::json::path::{self, Step};
use crate::json::tape::{NodeId, Tape};
use crate::json::write::to_json;
use crate::report::{Issue, Stage};

pub(crate) struct ForeignRule {
    /// Counts a contract's foreign rules from 0.
    pub number: usize,
    pub id: Arc<str>,
    pub at: Selector,
    /// It is a Pydantic or Zod type, which reports on each field, so it is given a value that has other faults too.
    pub is_type: bool,
}

/// A value that waits for a rule's verdict.
pub(crate) struct Unjudged {
    rule: usize,
    id: Arc<str>,
    is_type: bool,
    node: NodeId,
    is_sound: bool,
}

/// A value for a rule to judge.
pub struct Site {
    /// Counts the contract's foreign rules from 0.
    pub rule: usize,
    /// The value as JSON, with each number as it was written.
    pub json: String,
    /// False if part of it failed the schema.
    pub is_sound: bool,
    pub(crate) node: NodeId,
}

/// For each site in order, what its rule found.
pub type Verdicts = Vec<Vec<ForeignViolation>>;

impl Check for ForeignRule {
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        // A type is asked even about a root that has failed, since it may have better words for that.
        let skipped = subject.failed_nodes.filter(|_| !self.is_type);
        self.at.each(subject.tape, skipped, &mut |node, _| {
            let is_sound = !subject.contains_failure(node);
            if is_sound || self.is_type {
                let Self { number, id, is_type, .. } = self;
                findings.unjudged.push(Unjudged { rule: *number, id: id.clone(), is_type: *is_type, node, is_sound });
            }
            true
        });
    }
}

/// Adds what the rules found. Without a verdict for each unjudged value, the reply fails.
pub(crate) fn report_verdicts(verdicts: &Verdicts, subject: &Subject<'_>, findings: &mut Findings) {
    let unjudged = std::mem::take(&mut findings.unjudged);
    if verdicts.len() != unjudged.len() {
        findings.error(|| Issue::new(Stage::Semantic, "rule_error", "The host's rules were not run.".to_owned()));
        return;
    }
    let had_failed = !findings.errors.is_empty();
    let mut places = None;
    for (value, violations) in unjudged.iter().zip(verdicts) {
        for violation in violations.iter().filter(|violation| !(violation.last_resort && had_failed)) {
            if !violation.reword(value.node, subject, &mut findings.errors, &mut places) {
                value.report(violation, subject, findings);
            }
        }
    }
}

impl Unjudged {
    pub fn is_type_on_sound_root(&self) -> bool {
        self.is_type && self.is_sound && self.node == 0
    }

    pub fn site(&self, tape: &Tape<'_>) -> Site {
        Site { rule: self.rule, json: to_json(tape, self.node), is_sound: self.is_sound, node: self.node }
    }

    fn report(&self, found: &ForeignViolation, subject: &Subject<'_>, findings: &mut Findings) {
        let steps = found.steps();
        let (reached, unwritten) = path::follow(subject.tape, self.node, &steps);
        // The schema has said it already.
        if self.is_type && subject.contains_failure(reached) {
            return;
        }
        // A second check's warning is news only if it is about a default.
        if found.last_resort && found.warning && unwritten.is_empty() {
            return;
        }
        let mut violation = found.suggestions.iter().fold(Violation::new(&found.message).at(steps), Violation::suggest);
        if found.warning {
            violation = violation.warning();
        }
        violation.report(found.rule.as_deref().unwrap_or(&self.id), self.node, subject, findings);
    }
}

/// One fault that a rule found.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForeignViolation {
    message: String,
    #[serde(default)]
    suggestions: Vec<String>,
    /// Keys and indexes below the value.
    #[serde(default)]
    path: Vec<Value>,
    /// The same as text, such as an issue's `$.a[0]`, in place of `path`.
    at: Option<String>,
    #[serde(default)]
    warning: bool,
    /// The type of a schema error at the same path, whose wording this replaces. Without one, it is a fault as any other.
    rewords: Option<String>,
    /// The id to report it under, if that is not the id of the rule that found it.
    rule: Option<String>,
    /// It is reported only if nothing else is wrong with the reply, since it might repeat that.
    #[serde(default)]
    last_resort: bool,
}

/// The places among the errors of those that no violation has reworded yet, by path and type.
type Rewordable = HashMap<(String, String), VecDeque<usize>>;

fn rewordable(errors: &[Issue]) -> Rewordable {
    let mut places = Rewordable::default();
    for (place, error) in errors.iter().enumerate() {
        places.entry((error.path.clone(), error.kind.to_owned())).or_default().push_back(place);
    }
    places
}

impl ForeignViolation {
    fn steps(&self) -> Vec<Step> {
        if let Some(Ok(steps)) = self.at.as_deref().map(path::parse) {
            return steps.into_iter().map_while(|(_, step)| step).collect();
        }
        let step = |step: &Value| match step.as_i64().and_then(|index| usize::try_from(index).ok()) {
            Some(index) => Step::Index(index),
            None => Step::Key(step.as_str().map_or_else(|| step.to_string(), str::to_owned)),
        };
        self.path.iter().map(step).collect()
    }

    /// Whether it found an error to put in its own words.
    fn reword(
        &self,
        node: NodeId,
        subject: &Subject<'_>,
        errors: &mut [Issue],
        places: &mut Option<Rewordable>,
    ) -> bool {
        let Some(kind) = &self.rewords else { return false };
        let path = subject.place(Issue::new(Stage::Schema, "", String::new()), node, &self.steps()).path;
        let places = places.get_or_insert_with(|| rewordable(errors));
        let Some(place) = places.get_mut(&(path, kind.clone())).and_then(VecDeque::pop_front) else { return false };
        errors[place].message.clone_from(&self.message);
        if !self.suggestions.is_empty() {
            errors[place].suggestions.clone_from(&self.suggestions);
        }
        true
    }
}
