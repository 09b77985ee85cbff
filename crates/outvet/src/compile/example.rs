//! A contract's own test cases.

use super::LoadContext;
use crate::chat::{Conversation, listed_tools};
use crate::checks::INPUT;
use crate::definition::{Diagnostics, Fields, Location};
use crate::error::{Error, Problem};
use crate::json::Value;
use crate::report::{CallReport, Issue, Report};
use crate::sources::Sources;
use crate::text::listed;

pub(crate) struct Example {
    pub name: String,
    pub params: Option<Value>,
    pub sources: Sources,
    pub tools: Option<Value>,
    pub case: Case,
    valid: bool,
    /// Error types or rule ids.
    errors: Vec<String>,
    /// Those that have to ask for a person's approval.
    review: Vec<String>,
}

pub(crate) enum Case {
    /// A reply, and perhaps the conversation that it answers.
    Reply(String, Option<Conversation>),
    /// The calls of the last turn.
    Calls(Conversation),
}

/// What checking a [`Case`] gave.
pub(crate) enum Found {
    Reply(Report<()>),
    Calls(Vec<CallReport>),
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
    /// Absent if the example's parameters or sources were refused, or if it is about calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report<()>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallReport>,
}

const KEYS: [&str; 9] = ["name", "params", "sources", "tools", "conversation", "reply", "valid", "errors", "review"];

/// Compiles the examples, and puts the content of the files that they name into `contract`.
pub(super) fn compile_all(
    fields: Fields<'_>,
    context: &LoadContext,
    contract: &mut Value,
    diagnostics: &mut Diagnostics,
) -> Vec<Example> {
    let mut examples = Vec::new();
    let mut without_files = Vec::new();
    for (index, written) in fields.list("examples", diagnostics).iter().enumerate() {
        let mut whole = written.clone();
        for key in ["tools", "conversation"] {
            if let (Some(file), Value::Object(whole)) = (context.read_named(&written[key], diagnostics), &mut whole) {
                whole.insert(key, *file.value);
            }
        }
        examples.push(compile(index, written, &whole, diagnostics));
        without_files.push(whole);
    }
    if let (Value::Object(contract), false) = (contract, examples.is_empty()) {
        contract.insert("examples", without_files);
    }
    examples
}

/// `whole` is `written` with the content of its files.
fn compile(index: usize, written: &Value, whole: &Value, diagnostics: &mut Diagnostics) -> Example {
    let required: &[&str] = if written["conversation"] == Value::Null { &["reply", "valid"] } else { &["valid"] };
    let fields = Fields::new(written, "example", &KEYS, required, diagnostics);
    let conversation = fields.get("conversation").and_then(|named| {
        let read = Conversation::read(&whole["conversation"].to_string());
        read.map_err(|error| diagnostics.error(Location::value(named), Problem::new(error.to_string()))).ok()
    });
    let case = match (fields.get("reply"), conversation) {
        (Some(Value::String(text)), conversation) => Case::Reply(text.clone(), conversation),
        (Some(value), conversation) => Case::Reply(value.to_string(), conversation),
        (None, conversation) => Case::Calls(conversation.unwrap_or_default()),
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
        tools: fields.get("tools").map(|_| &whole["tools"]).or(listed_tools(&whole["conversation"])).cloned(),
        case,
        valid: fields.read("valid", "true or false", diagnostics, Value::as_bool).unwrap_or_default(),
        errors: codes(fields, "errors", diagnostics),
        review: codes(fields, "review", diagnostics),
    }
}

fn codes(fields: Fields<'_>, key: &str, diagnostics: &mut Diagnostics) -> Vec<String> {
    let names = fields.one_or_more(key).iter();
    names
        .filter_map(|name| diagnostics.expect(name, key, "error types or rule ids", Value::as_str))
        .map(str::to_owned)
        .collect()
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
    /// The error is why the example could not be checked.
    pub fn result(&self, found: Result<Found, Error>) -> ExampleResult {
        let (failure, report, calls) = match found {
            Ok(Found::Reply(report)) => (self.failure(&[&report], "reply"), Some(report), Vec::new()),
            Ok(Found::Calls(calls)) if calls.is_empty() => {
                (Some("the conversation does not end on a turn with calls".to_owned()), None, calls)
            }
            Ok(Found::Calls(calls)) => {
                let reports: Vec<_> = calls.iter().map(|call| &call.report).collect();
                (self.failure(&reports, "call"), None, calls)
            }
            Err(error) => (Some(error.to_string()), None, Vec::new()),
        };
        let reply = if let Case::Reply(reply, _) = &self.case { reply.clone() } else { String::new() };
        ExampleResult { name: self.name.clone(), passed: failure.is_none(), failure, reply, report, calls }
    }

    fn failure<T>(&self, reports: &[&Report<T>], what: &str) -> Option<String> {
        let is_valid = reports.iter().all(|report| report.valid);
        let errors = || reports.iter().flat_map(|report| &report.errors);
        let review = || reports.iter().flat_map(|report| &report.review);
        let for_review = review().map(|issue| format!("{} for review", issue.code()));
        let codes: indexmap::IndexSet<String> = errors().map(describe).chain(for_review).collect();
        let found = listed(&codes, 20);
        if self.valid && !is_valid {
            return Some(format!("expected a valid {what}, and found: {found}"));
        }
        if !self.valid && is_valid {
            return Some(format!("expected an invalid {what}, and it is valid"));
        }
        if let Some(name) = self.review.iter().find(|name| review().all(|issue| issue.code() != *name)) {
            return Some(format!("expected {name} for review, and found: {found}"));
        }
        let expected = &self.errors;
        if expected.is_empty() && errors().next().is_some() {
            if !self.review.is_empty() {
                return Some(format!("expected only a review, and found: {found}"));
            }
            return errors().all(is_crash).then(|| {
                format!("the {what} is invalid only through {found}; if that is meant, list its type under `errors`")
            });
        }
        // A rule that could not be evaluated has not been shown to work, so the example must list that type of error
        // too.
        let is_expected = |issue: &Issue| expected.iter().any(|name| name == issue.kind);
        let is_named = |issue: &Issue, name: &String| {
            issue.kind == name || (issue.rule.as_ref() == Some(name) && (!is_crash(issue) || is_expected(issue)))
        };
        let absent = expected.iter().filter(|name| !errors().any(|issue| is_named(issue, name)));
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
