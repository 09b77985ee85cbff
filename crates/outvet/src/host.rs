//! What the command line, the gateway and the packages need beyond the public interface. It may change in any release.
//!
//! Rules in Python and JavaScript may be async, so a check has two passes: one collects the values that the rules are to see, and the
//! other takes the verdicts. Without verdicts, a contract with such rules accepts nothing.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;

use crate::check::{Findings, Subject};
use crate::contract::Contract;
use crate::contract::source::Source;
use crate::json::parse::parse_strict;
use crate::json::path::{self, Step};
use crate::json::tape::{NodeId, Tape};
use crate::report::{Issue, Report, Stage};
use crate::rules::Selector;
use crate::{Error, Finish, Profile, Run, Value, Violation};

pub use crate::json::tape::Kind;
pub use crate::run::Strategy;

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

/// A node of a reply that passed, from which the host builds its own value without a copy in between.
#[derive(Clone, Copy)]
pub struct View<'t> {
    tape: &'t Tape<'t>,
    node: NodeId,
}

impl<'t> View<'t> {
    #[inline]
    pub fn kind(self) -> Kind {
        self.tape.kind(self.node)
    }

    /// A string's text, or a number's digits.
    #[inline]
    pub fn text(self) -> &'t str {
        self.tape.text(self.node)
    }

    /// How many items or members it has.
    #[inline]
    pub fn count(self) -> usize {
        self.tape.len(self.node)
    }

    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> {
        self.tape.items(self.node).map(move |node| Self { node, ..self })
    }

    #[inline]
    pub fn members(self) -> impl Iterator<Item = (&'t str, Self)> {
        self.tape.members(self.node).map(move |(key, node)| (key, Self { node, ..self }))
    }

    /// A member of an object, or an item of a list if `step` is a number.
    pub fn get(self, step: &str) -> Option<Self> {
        match self.kind() {
            Kind::Object => self.tape.member(self.node, step).map(|node| Self { node, ..self }),
            Kind::Array => self.items().nth(step.parse().ok()?),
            _ => None,
        }
    }

    pub fn as_str(self) -> Option<&'t str> {
        (self.kind() == Kind::String).then(|| self.text())
    }

    /// The length of the longest number in the whole reply, counting one with an exponent as endless.
    #[inline]
    pub fn longest_number(self) -> usize {
        let numbers = (0..).zip(&self.tape.nodes).filter(|(_, node)| node.kind == Kind::Number);
        let has_exponent = |digits: &[u8]| digits.iter().any(|byte| byte | 0x20 == b'e');
        numbers
            .map(|(id, node)| if has_exponent(self.tape.bytes(id)) { usize::MAX } else { node.len as usize })
            .max()
            .unwrap_or(0)
    }

    pub fn to_value(self) -> Value {
        self.tape.to_value(self.node)
    }
}

/// Checks a reply, and has `build` make the value if it passes.
#[inline]
pub fn check_into<U>(contract: &Contract, reply: &str, build: impl FnOnce(View<'_>) -> U) -> Report<U> {
    contract.examine(reply, |subject, _| Some(build(View { tape: subject.tape, node: 0 })))
}

/// Reads strict JSON that is not a reply, such as a line of a log.
pub fn parse<U>(text: &str, read: impl FnOnce(View<'_>) -> U) -> Result<U, Error> {
    let tape = parse_strict(text).map_err(|error| Error::json(text, &error))?;
    Ok(read(View { tape: &tape, node: 0 }))
}

/// The report for a reply that the model did not finish.
pub fn refuse_unfinished(contract: &Contract, reply: &str, finish: Finish) -> Report {
    contract.refuse_unfinished(reply, finish)
}

/// As [`Contract::verdict`], in the type of a full report.
pub fn check_without_value(contract: &Contract, reply: &str) -> Report {
    contract.verdict(reply).with_value(None)
}

/// A path with its indexes as `[*]`.
pub fn generalise(path: &str) -> String {
    crate::feedback::generalise(path)
}

/// Shows a value as a check would.
pub fn view<U>(value: &Value, build: impl FnOnce(View<'_>) -> U) -> U {
    build(View { tape: &Tape::from_value(value), node: 0 })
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

/// The contract that a run checks its next reply with.
pub fn contract_of(run: &mut Run) -> &mut Contract {
    &mut run.contract
}

/// A contract as text, and its vocabularies as rows, from which [`Loader`](crate::Loader) makes it again without a file.
pub fn portable(contract: &Contract) -> (String, Vec<(String, Vec<Value>)>) {
    let rows = |table: &crate::vocabulary::Table| (0..table.entries.len()).map(|place| table.row(place)).collect();
    let vocabularies =
        contract.compiled.vocabularies.iter().map(|declared| (declared.name.clone(), rows(&declared.table)));
    (contract.compiled.source.to_string(), vocabularies.collect())
}

/// Names the contracts that have no `name` of their own.
pub fn named(loader: crate::Loader, name: &str) -> crate::Loader {
    loader.default_name(name)
}

pub fn require_params<T>(contract: &Contract<T>) -> Result<(), Error> {
    contract.require_params()
}

pub fn attempts(contract: &Contract) -> usize {
    contract.attempts
}

/// A loader that has a contract's vocabularies in memory, for a text that may read no file.
pub fn lend_vocabularies(contract: &Contract) -> crate::Loader {
    contract.compiled.vocabularies.iter().fold(crate::Loader::new(), |loader, declared| {
        loader.vocabulary(&declared.name, crate::Vocabulary(declared.table.clone()))
    })
}

/// The contract's own file, and those that it names.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let written = Source::read(path).map_or(Value::Null, |source| *source.value);
    let vocabularies = written["vocabularies"].as_object().into_iter().flat_map(|all| all.iter());
    let named = vocabularies.map(|(_, vocabulary)| &vocabulary["file"]).chain([&written["schema"]]);
    let beside = |name: &str| path.parent().unwrap_or(path).join(name);
    [path.to_owned()].into_iter().chain(named.filter_map(Value::as_str).map(beside)).collect()
}

/// The reply and the parameters of the contract's first example, as text.
pub fn first_example(contract: &Contract) -> Option<(String, String)> {
    let example = contract.compiled.source["examples"].as_array()?.first()?;
    let reply = example["reply"].as_str().map_or_else(|| format!("{:#}", example["reply"]), str::to_owned);
    Some((reply, example.get("params").map(Value::to_string).unwrap_or_default()))
}

pub fn with_strategy(contract: &Contract, strategy: Strategy) -> Contract {
    Contract { strategy, ..contract.clone() }
}

/// The text that a run will check for this answer, which may be only parts of it.
pub fn whole_reply<'a>(run: &Run, answer: &'a str) -> Cow<'a, str> {
    run.whole_reply(answer)
}

/// Whether another model should take over: this one is stuck, or it has failed and one attempt is left.
pub fn wants_another_model<T>(run: &Run<T>) -> bool {
    run.is_stuck()
        || run.request().is_some_and(|request| request.attempt > 1 && request.attempt == run.contract.attempts)
}

pub fn change_provider<T>(run: &mut Run<T>, profile: &Profile) -> Result<(), Error> {
    run.change_provider(profile)
}

pub fn give_up<T>(run: &mut Run<T>, reason: String) {
    run.give_up(reason);
}

/// Whether it was read as a bare schema for want of anything better, as `{"name": "order"}` is.
pub fn is_vacuous(contract: &Contract) -> bool {
    contract
        .compiled
        .source
        .as_object()
        .is_some_and(|source| !source.keys().any(|key| key == "outvet" || crate::schema::constrains(key)))
}
