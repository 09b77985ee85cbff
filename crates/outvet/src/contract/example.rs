//! A contract's own test cases.

use super::Contract;
use crate::json::Value;
use crate::report::{Issue, Report};

pub(crate) struct Example {
    pub name: String,
    pub params: Option<Value>,
    pub reply: String,
    pub valid: bool,
    /// Error types or rule ids.
    pub errors: Option<Vec<String>>,
}

/// How one of a contract's `examples` went.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct ExampleResult {
    pub name: String,
    pub passed: bool,
    /// How the result differs from what the example expects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub reply: String,
    /// Absent if the example's parameters were refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report<()>>,
}

impl Example {
    fn failure(&self, report: &Report<()>) -> Option<String> {
        let codes: indexmap::IndexSet<&str> = report.errors.iter().map(Issue::code).collect();
        let found = crate::text::listed(&codes, 20);
        let names = |issue: &Issue, name: &String| issue.kind == name || issue.rule.as_ref() == Some(name);
        match &self.errors {
            _ if report.valid && !self.valid => Some("expected an invalid reply, and it is valid".to_owned()),
            _ if !report.valid && self.valid => Some(format!("expected a valid reply, and found: {found}")),
            Some(expected) => {
                let absent = expected.iter().filter(|name| !report.errors.iter().any(|issue| names(issue, name)));
                Some(crate::text::listed(absent, 20))
                    .filter(|absent| !absent.is_empty())
                    .map(|absent| format!("expected {absent}, and found: {found}"))
            }
            None => None,
        }
    }
}

impl<T> Contract<T> {
    /// Runs the contract's `examples`. One without `params` of its own uses this contract's.
    pub fn test_examples(&self) -> Vec<ExampleResult> {
        let run = |example: &Example| {
            let bound =
                example.params.as_ref().map_or_else(|| Ok(self.clone()), |params| self.with_params(params.clone()));
            let report =
                bound.and_then(|bound| bound.require_params().map(|()| bound.check(&example.reply).with_value(None)));
            let failure =
                report.as_ref().map_or_else(|error| Some(error.to_string()), |report| example.failure(report));
            ExampleResult {
                name: example.name.clone(),
                passed: failure.is_none(),
                failure,
                reply: example.reply.clone(),
                report: report.ok(),
            }
        };
        self.compiled.examples.iter().map(run).collect()
    }
}
