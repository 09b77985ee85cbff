//! What a check has found so far, and the report that it becomes.

use super::Unjudged;
use crate::feedback::{self, Voice};
use crate::report::{self, Evidence, Issue, Repair, Report, Stage};

/// A report lists this many errors, and as many warnings, and counts the rest.
const MOST_ISSUES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Error,
    /// It is reported, and the reply still passes.
    Warning,
    /// The value is held back until a person approves it.
    Review,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub errors: Vec<Issue>,
    pub warnings: Vec<Issue>,
    pub review: Vec<Issue>,
    /// There is no error, and `review` holds the value back.
    pub is_held: bool,
    pub repairs: Vec<Repair>,
    pub evidence: Vec<Evidence>,
    /// The values that a rule in Python or JavaScript has yet to judge.
    pub unjudged: Vec<Unjudged>,
    omitted_errors: usize,
}

/// Gives errors the paths that the model knows them by.
pub(crate) type Rewrite<'r> = dyn Fn(&[Issue]) -> Vec<Issue> + 'r;

impl Level {
    /// The levels as a contract writes them.
    pub const NAMES: [(&str, Self); 3] = [("error", Self::Error), ("warning", Self::Warning), ("review", Self::Review)];
}

impl Findings {
    pub fn of_error(issue: Issue) -> Self {
        Self { errors: vec![issue], ..Self::default() }
    }

    /// `issue` is called only if the report has room for it.
    pub fn error(&mut self, issue: impl FnOnce() -> Issue) {
        if self.errors.len() < MOST_ISSUES {
            self.errors.push(issue());
        } else {
            self.omitted_errors += 1;
        }
    }

    pub fn warning(&mut self, issue: impl FnOnce() -> Issue) {
        if self.warnings.len() < MOST_ISSUES {
            self.warnings.push(issue());
        }
    }

    pub fn add(&mut self, level: Level, issue: impl FnOnce() -> Issue) {
        match level {
            Level::Error => self.error(issue),
            Level::Warning => self.warning(issue),
            Level::Review if self.review.len() < MOST_ISSUES => self.review.push(issue()),
            Level::Review => {}
        }
    }

    /// The report has `value` only if there is no error.
    pub fn into_report<T>(
        self,
        reply: &str,
        value: Option<T>,
        voice: Voice,
        as_written: Option<&Rewrite<'_>>,
    ) -> Report<T> {
        let Self { mut errors, mut warnings, mut review, is_held, repairs, evidence, omitted_errors, .. } = self;
        report::locate(&mut warnings, reply);
        report::locate(&mut review, reply);
        let Some(stage) = errors.iter().map(|issue| issue.stage).min() else {
            let stage = if is_held { Stage::Semantic } else { Stage::Completed };
            let feedback = is_held.then(|| feedback::write_review(&review, voice));
            return Report { valid: !is_held, stage, value, errors, warnings, review, repairs, evidence, feedback };
        };
        errors.sort_by_key(|issue| (issue.stage, issue.span.start));
        report::locate(&mut errors, reply);
        // Two keywords can find the same fault.
        errors.dedup_by(|a, b| (&a.path, a.kind, &a.rule, &a.message) == (&b.path, b.kind, &b.rule, &b.message));
        let rewritten = as_written.map(|rewrite| rewrite(&errors));
        let feedback = Some(feedback::write(rewritten.as_ref().unwrap_or(&errors), omitted_errors, voice));
        if omitted_errors > 0 {
            errors.push(voice.language.issue(
                stage,
                "limit_exceeded",
                "too_many_errors",
                &[("count", &omitted_errors)],
            ));
        }
        Report { valid: false, stage, value: None, errors, warnings, review, repairs, evidence, feedback }
    }
}
