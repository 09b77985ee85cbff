//! Rules that are functions of the host language.

use serde::de::DeserializeOwned;

use super::Selector;
use crate::check::{Findings, Subject};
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
    is_warning: bool,
}

impl Violation {
    /// `message` tells the model what is wrong.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), suggestions: Vec::new(), field: Vec::new(), is_warning: false }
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
        Self { is_warning: true, ..self }
    }

    pub(crate) fn at(self, field: Vec<Step>) -> Self {
        Self { field, ..self }
    }

    pub(crate) fn report(self, rule: &str, node: NodeId, subject: &Subject<'_>, findings: &mut Findings) {
        findings.add(self.is_warning, || {
            let issue = Issue {
                rule: Some(rule.to_owned()),
                suggestions: self.suggestions,
                ..Issue::new(Stage::Semantic, "rule", self.message)
            };
            subject.place(issue, node, &self.field)
        });
    }
}

/// The outer error is the reason why the function could not be given the value.
type Judge = dyn Fn(Value) -> Result<Result<(), Violation>, String> + Send + Sync;

pub(crate) struct FunctionRule {
    pub id: String,
    pub at: Selector,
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

    /// A function may read all of its value, so it runs only where all of it passed the schema.
    pub fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        self.at.each(subject.tape, subject.gate, &mut |node, _| {
            match (!subject.is_tainted(node)).then(|| (self.judge)(subject.tape.to_value(node))) {
                None | Some(Ok(Ok(()))) => {}
                Some(Ok(Err(violation))) => violation.report(&self.id, node, subject, findings),
                Some(Err(reason)) => findings.add(false, || Issue {
                    rule: Some(self.id.clone()),
                    ..subject.place(subject.rule_error(&self.id, node, &reason), node, &[])
                }),
            }
            true
        });
    }
}
