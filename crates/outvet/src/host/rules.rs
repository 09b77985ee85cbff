//! Rules in Python and JavaScript.
//!
//! They may be async, so a check has two passes: one collects the values that the rules are to see, and the other takes
//! the verdicts. Without verdicts, a contract with such rules accepts nothing.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use serde::Deserialize;

use crate::check::{Findings, Subject};
use crate::contract::Contract;
use crate::json::path::{self, Step};
use crate::json::tape::{Kind, NodeId, Tape};
use crate::report::{Issue, Stage};
use crate::rules::Selector;
use crate::{Error, Value, Violation};

#[derive(Clone, Default)]
pub(crate) struct Host {
    pub rules: Vec<Rule>,
    pass: Option<Pass>,
}

#[derive(Clone)]
pub(crate) struct Rule {
    pub id: String,
    pub at: Selector,
    /// It is the host's own type, which reports on each field, so it is given a value that has other faults too.
    is_type: bool,
}

#[derive(Clone)]
enum Pass {
    Ask(Arc<Mutex<Vec<Site>>>),
    Told(Arc<[Vec<Verdict>]>),
}

/// A value for a rule to judge.
pub struct Site {
    /// Counts the host's rules from 0.
    pub rule: usize,
    /// The value as JSON, with each number as it was written.
    pub json: String,
    /// Otherwise part of it failed the schema.
    pub is_sound: bool,
}

/// One fault that a rule found.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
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

/// The places among the errors of those that no verdict has reworded yet, by path and type.
type Rewordable = HashMap<(String, String), VecDeque<usize>>;

fn rewordable(errors: &[Issue]) -> Rewordable {
    let mut places = Rewordable::default();
    for (place, error) in errors.iter().enumerate() {
        places.entry((error.path.clone(), error.kind.to_owned())).or_default().push_back(place);
    }
    places
}

impl Verdict {
    fn steps(&self) -> Vec<Step> {
        if let Some(Ok(steps)) = self.at.as_deref().map(crate::rules::path::parse) {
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

impl Host {
    #[inline(never)]
    pub fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        let mut sites: Vec<(usize, NodeId)> = Vec::new();
        for (place, rule) in self.rules.iter().enumerate() {
            // A type is asked even about a root that has failed, since it may have better words for that.
            rule.at.each(subject.tape, subject.gate.filter(|_| !rule.is_type), &mut |node, _| {
                sites.extend((rule.is_type || !subject.is_tainted(node)).then_some((place, node)));
                true
            });
        }
        match &self.pass {
            Some(Pass::Told(verdicts)) if verdicts.len() == sites.len() => {
                let had_failed = !findings.errors.is_empty();
                let mut places = None;
                for (&(rule, node), verdicts) in sites.iter().zip(verdicts.iter()) {
                    for verdict in verdicts.iter().filter(|verdict| !(verdict.last_resort && had_failed)) {
                        if !verdict.reword(node, subject, &mut findings.errors, &mut places) {
                            self.rules[rule].report(verdict, node, subject, findings);
                        }
                    }
                }
            }
            pass => {
                if let Some(Pass::Ask(asked)) = pass {
                    let site = |&(rule, node): &(usize, NodeId)| Site {
                        rule,
                        json: to_json(subject.tape, node),
                        is_sound: !subject.is_tainted(node),
                    };
                    *asked.lock().unwrap_or_else(PoisonError::into_inner) = sites.iter().map(site).collect();
                }
                findings.errors.push(Issue::new(
                    Stage::Semantic,
                    "rule_error",
                    "The host's rules were not run.".to_owned(),
                ));
            }
        }
    }
}

impl Rule {
    fn report(&self, verdict: &Verdict, node: NodeId, subject: &Subject<'_>, findings: &mut Findings) {
        let steps = verdict.steps();
        // The schema has said it already.
        if self.is_type && subject.is_tainted(path::follow(subject.tape, node, &steps).0) {
            return;
        }
        let violation = verdict.suggestions.iter().fold(Violation::new(&verdict.message).at(steps), Violation::suggest);
        let id = verdict.rule.as_deref().unwrap_or(&self.id);
        (if verdict.warning { violation.warning() } else { violation }).report(id, node, subject, findings);
    }
}

/// Writes straight from the tape, since a tree of values in between takes longer than the whole check.
fn to_json(tape: &Tape<'_>, node: NodeId) -> String {
    let mut json = Vec::with_capacity(tape.node(node).span().len());
    write_json(tape, node, &mut json);
    String::from_utf8(json).unwrap_or_default()
}

fn write_json(tape: &Tape<'_>, node: NodeId, json: &mut Vec<u8>) {
    match tape.kind(node) {
        Kind::Null => json.extend(b"null"),
        Kind::False => json.extend(b"false"),
        Kind::True => json.extend(b"true"),
        Kind::Number => json.extend(tape.bytes(node)),
        // Writing to memory cannot fail.
        Kind::String => _ = serde_json::to_writer(&mut *json, tape.text(node)),
        Kind::Array => {
            json.push(b'[');
            for (place, item) in tape.items(node).enumerate() {
                json.extend((place > 0).then_some(b','));
                write_json(tape, item, json);
            }
            json.push(b']');
        }
        Kind::Object => {
            json.push(b'{');
            for (place, key) in tape.keys(node).enumerate() {
                json.extend((place > 0).then_some(b','));
                write_json(tape, key, json);
                json.push(b':');
                write_json(tape, key + 1, json);
            }
            json.push(b'}');
        }
    }
}

pub fn with_rule(contract: &Contract, id: &str, at: &str, is_type: bool) -> Result<Contract, Error> {
    let mut next = contract.clone();
    let at = next.add_rule_path(id, at)?;
    Arc::make_mut(next.host.get_or_insert_default()).rules.push(Rule { id: id.to_owned(), at, is_type });
    Ok(next)
}

fn passing(contract: &Contract, pass: Pass) -> Contract {
    let mut next = contract.clone();
    next.host.iter_mut().for_each(|host| Arc::make_mut(host).pass = Some(pass.clone()));
    next
}

/// The first pass.
pub fn sites(contract: &Contract, reply: &str) -> Vec<Site> {
    let asked = Arc::default();
    if contract.host.is_some() {
        _ = passing(contract, Pass::Ask(Arc::clone(&asked))).examine(reply, |_, _| Some(()));
    }
    std::mem::take(&mut asked.lock().unwrap_or_else(PoisonError::into_inner))
}

/// The contract for the second pass over the same reply, with a list of verdicts for each site.
pub fn with_verdicts(contract: &Contract, verdicts: Vec<Vec<Verdict>>) -> Contract {
    passing(contract, Pass::Told(verdicts.into()))
}
