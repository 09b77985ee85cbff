//! Rules in Python and JavaScript.
//!
//! They may be async, so a check has two passes: one collects the values that the rules are to see, and the other takes
//! the verdicts. Without verdicts, a contract with such rules accepts nothing.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;

use crate::check::{Findings, Subject};
use crate::contract::Contract;
use crate::json::path::{self, Step};
use crate::json::tape::NodeId;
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
    pub value: Value,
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
    #[serde(default)]
    warning: bool,
}

impl Verdict {
    fn steps(&self) -> Vec<Step> {
        let step = |step: &Value| match step.as_i64().and_then(|index| usize::try_from(index).ok()) {
            Some(index) => Step::Index(index),
            None => Step::Key(step.as_str().map_or_else(|| step.to_string(), str::to_owned)),
        };
        self.path.iter().map(step).collect()
    }
}

impl Host {
    #[inline(never)]
    pub fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        let mut sites: Vec<(usize, NodeId)> = Vec::new();
        for (place, rule) in self.rules.iter().enumerate() {
            rule.at.each(subject.tape, subject.gate, &mut |node, _| {
                sites.extend((rule.is_type || !subject.is_tainted(node)).then_some((place, node)));
                true
            });
        }
        match &self.pass {
            Some(Pass::Told(verdicts)) if verdicts.len() == sites.len() => {
                for (&(rule, node), verdicts) in sites.iter().zip(verdicts.iter()) {
                    verdicts.iter().for_each(|verdict| self.rules[rule].report(verdict, node, subject, findings));
                }
            }
            pass => {
                if let Some(Pass::Ask(asked)) = pass {
                    let site = |&(rule, node): &(usize, NodeId)| Site {
                        rule,
                        value: subject.tape.to_value(node),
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
        (if verdict.warning { violation.warning() } else { violation }).report(&self.id, node, subject, findings);
    }
}

pub fn with_rule(contract: &Contract, id: &str, at: &str, is_type: bool) -> Result<Contract, Error> {
    let mut next = contract.clone();
    Arc::make_mut(next.host.get_or_insert_default()).rules.push(Rule {
        id: id.to_owned(),
        at: contract.selector(id, at)?,
        is_type,
    });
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
