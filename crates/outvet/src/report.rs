//! What a check finds.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::json::Value;
use crate::messages::{Arguments, Language};
use crate::text::Cursor;

/// The stages of a check, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Syntax,
    Schema,
    Semantic,
    /// Every stage passed.
    Completed,
}

impl Stage {
    pub fn as_str(self) -> &'static str {
        ["syntax", "schema", "semantic", "completed"][self as usize]
    }
}

/// The result of checking one reply.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Report<T = Value> {
    pub valid: bool,
    /// The earliest stage that failed.
    pub stage: Stage,
    /// Present only when the reply satisfies the whole contract.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<T>,
    pub errors: Vec<Issue>,
    pub warnings: Vec<Issue>,
    /// What a person has to approve. It holds the value back, unless the contract was made `with_approval`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub review: Vec<Issue>,
    pub repairs: Vec<Repair>,
    /// Where the values that need evidence stand. An invalid reply has it too, for those that were found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    /// What to tell the model. Present only when the reply is not valid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
}

/// The report on one tool call of a conversation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CallReport {
    /// The index of the message that has the call, from 0.
    pub message: usize,
    pub id: String,
    /// The tool's name.
    pub name: String,
    #[serde(flatten)]
    pub report: Report,
}

impl<T> Report<T> {
    /// Whether all that it lacks is a person's approval.
    pub fn needs_review(&self) -> bool {
        !self.valid && self.errors.is_empty() && !self.review.is_empty()
    }

    pub(crate) fn with_value<U>(self, value: Option<U>) -> Report<U> {
        let Self { valid, stage, errors, warnings, review, repairs, evidence, feedback, .. } = self;
        Report { valid, stage, value, errors, warnings, review, repairs, evidence, feedback }
    }
}

/// An error or a warning about one place in a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Issue {
    pub stage: Stage,
    /// JSONPath. For a missing or extra property, it names that property.
    pub path: String,
    /// A stable code such as `missing`, `enum` or `rule`; `type` in JSON.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The id of the rule that raised it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    pub message: String,
    /// One entry for each way out.
    pub suggestions: Vec<String>,
    /// Counts from 1.
    pub line: usize,
    /// Counts code points from 1.
    pub column: usize,
    /// Counts code points of the whole reply from 0.
    pub position: usize,
    /// The bytes of the reply that it is about.
    #[serde(skip)]
    pub span: Range<usize>,
    #[serde(skip)]
    pub(crate) remedy: Remedy,
}

/// What puts an error right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    /// The model changes the value at the error's path, as far as is known.
    Here,
    /// The model may have to change another value.
    Elsewhere,
    /// The check passed the cost limit, which only the caller can raise.
    MoreCost,
}

impl Issue {
    pub(crate) fn new(stage: Stage, kind: &'static str, message: String) -> Self {
        let path = "$".to_owned();
        let suggestions = Vec::new();
        let remedy = Remedy::Here;
        Self {
            stage,
            path,
            kind,
            rule: None,
            message,
            suggestions,
            line: 1,
            column: 1,
            position: 0,
            span: 0..0,
            remedy,
        }
    }

    pub(crate) fn at(self, path: String, span: Range<usize>) -> Self {
        Self { path, span, ..self }
    }

    pub(crate) fn suggest(mut self, suggestion: String) -> Self {
        self.suggestions.push(suggestion);
        self
    }

    pub(crate) fn of_rule(self, id: &str) -> Self {
        Self { rule: Some(id.to_owned()), ..self }
    }

    /// The rule's id, or else the type.
    pub fn code(&self) -> &str {
        match &self.rule {
            Some(rule) if self.kind == "rule" => rule,
            _ => self.kind,
        }
    }
}

impl Language {
    /// An issue with the message `key` and its suggestions.
    pub fn issue(self, stage: Stage, kind: &'static str, key: &str, arguments: Arguments<'_>) -> Issue {
        Issue { suggestions: self.suggestions(key, arguments), ..Issue::new(stage, kind, self.say(key, arguments)) }
    }

    /// The error for a check that passed the cost limit. It is addressed to the caller.
    pub fn too_costly(self, stage: Stage, key: &str, arguments: Arguments<'_>) -> Issue {
        Issue { remedy: Remedy::MoreCost, ..self.issue(stage, "limit_exceeded", key, arguments) }
    }
}

/// Fills in lines, columns and positions, in one pass over the reply.
pub(crate) fn locate(issues: &mut [Issue], reply: &str) {
    let mut in_order: Vec<&mut Issue> = issues.iter_mut().collect();
    in_order.sort_by_key(|issue| issue.span.start);
    let mut cursor = Cursor::new(reply);
    for issue in in_order {
        let place = cursor.advance(issue.span.start);
        issue.line = place.line;
        issue.column = place.column;
        issue.position = place.position;
    }
}

/// Where a value stands in a source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    pub path: String,
    /// The source's name.
    pub source: String,
    /// Counts code points of the source from 0.
    pub start: usize,
    /// The first code point after it.
    pub end: usize,
    /// What the source has there.
    pub text: String,
}

/// A change that was made to a reply on the way to its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// The repair's name; `type` in JSON.
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub path: String,
    /// For a `vocabulary` repair, the step that matched: `alias`, `exact` or `fuzzy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<&'static str>,
    /// For a `vocabulary` repair, what the model wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<String>,
    /// For a `vocabulary` repair, the official name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// For a string that became a number, a boolean or an enum's member, both of them, to show to a person.
    #[serde(skip)]
    pub(crate) conversion: Option<String>,
}

impl Repair {
    pub(crate) fn new(kind: &'static str, path: String) -> Self {
        Self { kind, path, step: None, written: None, value: None, conversion: None }
    }
}
