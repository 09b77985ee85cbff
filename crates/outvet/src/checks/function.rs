//! Rules that are Rust functions.

use serde::de::DeserializeOwned;

use super::{Check, Constraint, Enforcement, Findings, Level, Subject};
use crate::expr::Selector;
use crate::json::Value;
use crate::json::path::Step;
use crate::json::tape::NodeId;
use crate::report::{Issue, Stage};

/// What a rule that is a function returns for a value that breaks it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Violation {
    message: String,
    suggestions: Vec<String>,
    field: Vec<Step>,
    level: Level,
}

impl Violation {
    /// `message` tells the model what is wrong.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), suggestions: Vec::new(), field: Vec::new(), level: Level::Error }
    }

    /// Adds one way to put it right.
    pub fn suggest(mut self, suggestion: impl Into<String>) -> Self {
        self.suggestions.push(suggestion.into());
        self
    }

    /// Moves the error to a field of the value.
    pub fn field(mut self, name: &str) -> Self {
        self.field.push(name.into());
        self
    }

    /// Moves the error to an item of the value.
    pub fn item(mut self, index: usize) -> Self {
        self.field.push(index.into());
        self
    }

    /// Reports it without failing the reply.
    pub fn warning(self) -> Self {
        Self { level: Level::Warning, ..self }
    }

    pub(crate) fn at(self, field: Vec<Step>) -> Self {
        Self { field, ..self }
    }

    pub(crate) fn report(self, rule: &str, node: NodeId, subject: &Subject<'_>, findings: &mut Findings) {
        findings.add(self.level, || {
            let issue = Issue { suggestions: self.suggestions, ..Issue::new(Stage::Semantic, "rule", self.message) };
            subject.place(issue, node, &self.field).of_rule(rule)
        });
    }
}

/// The outer error is the reason why the function could not be given the value.
type Judge = dyn Fn(Value) -> Result<Result<(), Violation>, String> + Send + Sync;

pub(crate) struct FunctionRule {
    id: String,
    at: Selector,
    judge: Box<Judge>,
}

impl FunctionRule {
    pub fn new<V: DeserializeOwned>(
        id: &str,
        at: Selector,
        judge: impl Fn(&V) -> Result<(), Violation> + Send + Sync + 'static,
    ) -> Self {
        let judge = move |value: Value| value.decode().map(|typed| judge(&typed)).map_err(|mismatch| mismatch.reason);
        Self { id: id.to_owned(), at, judge: Box::new(judge) }
    }
}

impl Check for FunctionRule {
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        self.at.each(subject.tape, subject.failed_nodes, &mut |node, _| {
            // A function may read all of its value, so it runs only where all of it passed the schema.
            if !subject.contains_failure(node) {
                match (self.judge)(subject.tape.to_value(node)) {
                    Ok(Ok(())) => {}
                    Ok(Err(violation)) => violation.report(&self.id, node, subject, findings),
                    Err(reason) => findings.error(|| subject.rule_error(&self.id, node, &reason)),
                }
            }
            true
        });
    }

    fn constraints(&self, _enforced: &[String]) -> Vec<Constraint> {
        vec![Constraint {
            path: self.at.to_string(),
            constraint: format!("rule {}", self.id),
            status: Enforcement::Checked,
        }]
    }
}
