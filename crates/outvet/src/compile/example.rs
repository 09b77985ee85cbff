//! A contract's own test cases.

use crate::checks::INPUT;
use crate::definition::{Diagnostics, Fields, Location};
use crate::error::{Error, Problem};
use crate::json::Value;
use crate::report::{Issue, Report};
use crate::sources::Sources;
use crate::text::listed;

pub(crate) struct Example {
    pub name: String,
    pub params: Option<Value>,
    pub sources: Sources,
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
    /// Absent if the example's parameters or sources were refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report<()>>,
}

pub(super) fn compile(index: usize, value: &Value, diagnostics: &mut Diagnostics) -> Example {
    let fields = Fields::new(
        value,
        "example",
        &["name", "params", "sources", "reply", "valid", "errors"],
        &["reply", "valid"],
        diagnostics,
    );
    let mut errors = Vec::new();
    for name in fields.one_or_more("errors") {
        if let Some(name) = diagnostics.expect(name, "errors", "error types or rule ids", Value::as_str) {
            errors.push(name.to_owned());
        }
    }
    let reply = match fields.get("reply") {
        Some(Value::String(text)) => text.clone(),
        Some(value) => value.to_string(),
        None => String::new(),
    };
    let mut sources = Sources::new();
    if let Some(written) = fields.get("sources") {
        match read_sources(written) {
            Ok(given) => sources = given,
            Err(error) => diagnostics.error(Location::value(written), Problem::new(error.to_string())),
        }
    }
    Example {
        sources,
        name: fields.text("name", diagnostics).unwrap_or_else(|| format!("example {}", index + 1)),
        params: fields.get("params").cloned(),
        reply,
        valid: fields.read("valid", "true or false", diagnostics, Value::as_bool).unwrap_or_default(),
        errors: Some(errors).filter(|errors| !errors.is_empty()),
    }
}

/// An object of names and texts, or the text of `input` alone.
pub(crate) fn read_sources(written: &Value) -> Result<Sources, Error> {
    let mistake = || Error::usage(Problem::new("`sources` must be a text, or an object of names and texts"));
    if let Some(text) = written.as_str() {
        return Sources::new().with(INPUT, text);
    }
    let mut sources = Sources::new();
    for (name, text) in written.as_object().ok_or_else(mistake)?.iter() {
        sources = sources.with(name, text.as_str().ok_or_else(mistake)?)?;
    }
    Ok(sources)
}

impl Example {
    /// `report` is that of the example's reply, unless its parameters were refused.
    pub fn result(&self, report: Result<Report<()>, Error>) -> ExampleResult {
        let failure = match &report {
            Ok(report) => self.failure(report),
            Err(error) => Some(error.to_string()),
        };
        let name = self.name.clone();
        let reply = self.reply.clone();
        ExampleResult { name, passed: failure.is_none(), failure, reply, report: report.ok() }
    }

    fn failure(&self, report: &Report<()>) -> Option<String> {
        let codes: indexmap::IndexSet<String> = report.errors.iter().map(describe).collect();
        let found = listed(&codes, 20);
        if self.valid && !report.valid {
            return Some(format!("expected a valid reply, and found: {found}"));
        }
        if !self.valid && report.valid {
            return Some("expected an invalid reply, and it is valid".to_owned());
        }
        let Some(expected) = &self.errors else {
            let only_crashed = !report.valid && report.errors.iter().all(is_crash);
            return only_crashed.then(|| {
                format!("the reply is invalid only through {found}; if that is meant, list its type under `errors`")
            });
        };
        // A rule that could not be evaluated has not been shown to work, so the example must list that type of error
        // too.
        let is_expected = |issue: &Issue| expected.iter().any(|name| name == issue.kind);
        let is_named = |issue: &Issue, name: &String| {
            issue.kind == name || (issue.rule.as_ref() == Some(name) && (!is_crash(issue) || is_expected(issue)))
        };
        let absent = expected.iter().filter(|name| !report.errors.iter().any(|issue| is_named(issue, name)));
        let absent = listed(absent, 20);
        (!absent.is_empty()).then(|| format!("expected {absent}, and found: {found}"))
    }
}

/// Whether a rule gave no verdict.
fn is_crash(issue: &Issue) -> bool {
    issue.rule.is_some() && matches!(issue.kind, "rule_error" | "limit_exceeded")
}

fn describe(issue: &Issue) -> String {
    match &issue.rule {
        Some(rule) if is_crash(issue) => format!("{} in {rule}", issue.kind),
        _ => issue.code().to_owned(),
    }
}
