//! The one way from a reply to its report: read → lift → convert and rename → schema → checks → value.

use super::Engine;
use super::names::Matcher;
use crate::chat::Finish;
use crate::checks::{self, Findings, Sighting, Subject, Verdicts};
use crate::error::Error;
use crate::json::parse::{Cause, ParseError};
use crate::json::path::{self, Paths};
use crate::json::tape::{Kind, Tape};
use crate::json::{Mismatch, Types, Value};
use crate::messages::Arguments;
use crate::reply::{self, Unreadable};
use crate::report::{Issue, Repair, Report, Stage};
use crate::schema::{CONVERSION_ROUNDS, Exhausted, Explainer, FailedNodes, Fault, FaultKind, Validated, conform};
use crate::wire;

/// Makes the caller's own type from a valid value.
pub(crate) type Decode<T> = fn(Value) -> Result<T, Mismatch>;

/// The `arrived` of a reply that is complete.
const WHOLE: usize = usize::MAX;

/// A reply that has passed the syntax stage, and what has been found in it so far.
pub(super) struct Examined<'a> {
    /// In the contract's shape.
    pub tape: Tape<'a>,
    /// As the model wrote it, if the wire schema has another shape.
    pub written: Option<Tape<'a>>,
    pub failed_nodes: Option<FailedNodes>,
    pub findings: Findings,
}

impl Engine {
    /// Runs the three stages. `build` makes the value, and is called only if they all pass.
    #[inline]
    pub fn check<U>(&self, reply: &str, build: impl FnOnce(&Subject<'_>, &mut Findings) -> Option<U>) -> Report<U> {
        match self.run_pipeline(reply) {
            Ok(examined) => self.conclude(examined, &Verdicts::new(), build),
            Err(findings) => findings.into_report(reply, None, self.voice(), None),
        }
    }

    /// The report on the first `arrived` bytes of `reply`, if they have faults that nothing later could mend. `closed` is
    /// those bytes with every bracket closed.
    pub fn check_prefix<U>(&self, reply: &str, closed: Tape<'_>, arrived: usize) -> Option<Report<U>> {
        self.bindings.as_ref().ok()?;
        let mut examined = self.lift(closed, arrived).ok()?;
        self.examine(&mut examined, arrived);
        (!examined.findings.errors.is_empty()).then(|| self.report(reply, examined, None))
    }

    /// A reply's value in the contract's shape and with its repairs made, whether or not it is valid.
    pub fn converted(&self, reply: &str) -> Option<Value> {
        let reading = reply::read(reply, self.root_types(), self.repairs, &self.limits).ok()?;
        let Examined { mut tape, mut findings, .. } = self.lift(reading.tape, WHOLE).ok()?;
        self.convert_and_rename(&mut tape, &mut self.matcher(reply), &mut findings).ok()?;
        Some(tape.to_value(0))
    }

    /// Where each part of a value stands in the source `input`.
    pub fn survey(&self, value: &Value) -> Vec<Sighting> {
        let tape = Tape::from_value(value);
        checks::survey(&self.subject(&tape, None, WHOLE), &self.compiled.vocabularies)
    }

    /// The types that a reply may have at its root.
    #[inline]
    pub fn root_types(&self) -> Types {
        let own = self.compiled.schema[0].possible;
        self.lifter().map_or(own, |wire| wire.root_types | own)
    }

    /// Everything but the verdicts of foreign rules and the value. The error is why there is no value to check.
    pub(super) fn run_pipeline<'a>(&self, reply: &'a str) -> Result<Examined<'a>, Box<Findings>> {
        if let Err((kind, error)) = self.lack() {
            return Err(Box::new(Findings::of_error(Issue::new(Stage::Semantic, kind, error.to_string()))));
        }
        let reading = reply::read(reply, self.root_types(), self.repairs, &self.limits)
            .map_err(|fault| Findings::of_error(reply::explain(reply, &fault, self.language())))?;
        let repairs = reading.repairs.iter().map(|kind| Repair::new(kind.name(), "$".to_owned())).collect();
        let mut examined = match self.lift(reading.tape, WHOLE) {
            Ok(examined) => examined,
            Err(mut findings) => {
                findings.repairs = repairs;
                return Err(findings);
            }
        };
        examined.findings.repairs = repairs;
        self.examine(&mut examined, WHOLE);
        if !reading.suspect_escapes.is_empty() {
            let subject = self.subject(&examined.tape, None, WHOLE);
            warn_of_escapes(&reading.suspect_escapes, &subject, &mut examined.findings);
        }
        Ok(examined)
    }

    /// What is missing before any reply can be checked, with the type of that error in a report.
    #[inline]
    fn lack(&self) -> Result<(), (&'static str, Error)> {
        self.require_schema().map_err(|error| ("no_schema", error))?;
        self.bindings().map_err(|error| ("params", error))?;
        self.require_sources().map_err(|error| ("sources", error))?;
        self.require_conversation().map_err(|error| ("conversation", error))
    }

    /// Brings a reply from the wire schema's shape to the contract's.
    #[inline]
    fn lift<'a>(&self, written: Tape<'a>, arrived: usize) -> Result<Examined<'a>, Box<Findings>> {
        let mut findings = Findings::default();
        let Some(wire) = self.lifter() else {
            return Ok(Examined { tape: written, written: None, failed_nodes: None, findings });
        };
        let lifted = wire.lift(&written, self.limits.depth);
        if lifted.tape.depth() > self.limits.depth {
            let error = ParseError { cause: Cause::TooDeep(self.limits.depth), at: 0 };
            return Err(Box::new(Findings::of_error(reply::explain_parse_error(
                written.source,
                &error,
                self.language(),
            ))));
        }
        if !lifted.flaws.is_empty() || (lifted.is_unsure && arrived != WHOLE) {
            let paths = Paths::new(&written);
            for (node, flaw) in &lifted.flaws {
                findings.error(|| flaw.explain(*node, &written, &paths, self.language()));
            }
            return Err(Box::new(findings));
        }
        Ok(Examined { tape: lifted.tape, written: Some(written), failed_nodes: None, findings })
    }

    /// The schema stage and the checks. On a reply that is still arriving, it reports only what is final.
    #[inline]
    fn examine(&self, examined: &mut Examined<'_>, arrived: usize) {
        let Examined { tape, failed_nodes, findings, .. } = examined;
        let is_whole = arrived == WHOLE;
        let mut matcher = self.matcher(tape.source);
        let Validated { faults, marks: unknown_names } = match self.convert_and_rename(tape, &mut matcher, findings) {
            Ok(validated) => validated,
            Err(Exhausted(node)) if is_whole => {
                // JSON that was unpacked from a string may lie deeper than the reply did.
                let issue = if tape.depth() > self.limits.depth {
                    self.language().issue(
                        Stage::Schema,
                        "limit_exceeded",
                        "too_deep",
                        &[("detail", &self.limits.depth)],
                    )
                } else {
                    self.language().too_costly(Stage::Schema, "schema_too_costly", &[])
                };
                return findings.error(|| self.subject(tape, None, arrived).place(issue, node, &[]));
            }
            Err(_) => return,
        };
        if !faults.is_empty() || !unknown_names.is_empty() {
            *failed_nodes = Some(FailedNodes::new(&faults, &unknown_names, tape));
        }
        let subject = self.subject(tape, failed_nodes.as_ref(), arrived);
        let explainer =
            Explainer { schema: &self.compiled.schema, tape, paths: &subject.paths, language: self.language() };
        for fault in faults.iter().filter(|fault| is_whole || self.is_final(fault, &subject)) {
            findings.error(|| explainer.explain(fault));
        }
        for name in unknown_names.into_iter().filter(|_| is_whole) {
            findings.error(|| subject.place(matcher.explain(name, tape), name.node, &[]));
        }
        for check in self.checks.iter().filter(|check| is_whole || check.runs_on_prefix()) {
            check.run(&subject, findings);
        }
    }

    /// Converts and renames until the tape stays as it is, since an official name has to pass the schema too. The uses of
    /// a vocabulary that are left are the names that it does not have.
    #[inline]
    fn convert_and_rename(
        &self,
        tape: &mut Tape<'_>,
        matcher: &mut Matcher<'_>,
        findings: &mut Findings,
    ) -> Result<Validated<'_>, Exhausted> {
        for _ in 0..CONVERSION_ROUNDS {
            let validated = conform(&self.compiled.schema, tape, self.repairs, &self.limits, &mut findings.repairs)?;
            if validated.marks.is_empty() {
                return Ok(validated);
            }
            let (has_renamed, unknown_names) = matcher.apply(validated.marks, tape, findings);
            if !has_renamed {
                return Ok(Validated { marks: unknown_names, faults: validated.faults });
            }
        }
        Err(Exhausted(0))
    }

    /// Whether a fault in a reply that is still arriving will stay, however the reply goes on.
    fn is_final(&self, fault: &Fault<'_>, subject: &Subject<'_>) -> bool {
        let list_rules = self.compiled.schema[fault.schema].array.as_ref();
        let is_overlong = matches!(fault.kind, FaultKind::ItemCount)
            && list_rules.is_some_and(|rules| subject.tape.len(fault.node) > rules.size.max);
        fault.is_certain() && (subject.has_arrived(fault.node) || is_overlong)
    }

    #[inline]
    pub(super) fn conclude<U>(
        &self,
        mut examined: Examined<'_>,
        verdicts: &Verdicts,
        build: impl FnOnce(&Subject<'_>, &mut Findings) -> Option<U>,
    ) -> Report<U> {
        let findings = &mut examined.findings;
        let subject = self.subject(&examined.tape, examined.failed_nodes.as_ref(), WHOLE);
        if !findings.unjudged.is_empty() {
            checks::report_verdicts(verdicts, &subject, findings);
        }
        findings.is_held = findings.errors.is_empty() && !findings.review.is_empty() && !self.is_approved;
        let value = if findings.errors.is_empty() && !findings.is_held { build(&subject, findings) } else { None };
        drop(subject);
        self.report(examined.tape.source, examined, value)
    }

    #[inline]
    fn report<U>(&self, reply: &str, examined: Examined<'_>, value: Option<U>) -> Report<U> {
        let Examined { tape, written, findings, .. } = examined;
        match &written {
            Some(written) => {
                let as_written = |errors: &[Issue]| wire::as_written(errors, &tape, written);
                findings.into_report(reply, value, self.voice(), Some(&as_written))
            }
            None => findings.into_report(reply, value, self.voice(), None),
        }
    }

    #[inline]
    fn subject<'t>(&'t self, tape: &'t Tape<'t>, failed_nodes: Option<&'t FailedNodes>, arrived: usize) -> Subject<'t> {
        let bindings = self.bindings.as_deref().unwrap_or_default();
        let language = self.language();
        let limits = &self.limits;
        let schema = &self.compiled.schema;
        let sources = &self.sources;
        let history = self.history.as_ref();
        Subject {
            tape,
            paths: Paths::new(tape),
            failed_nodes,
            schema,
            sources,
            history,
            bindings,
            language,
            limits,
            arrived,
        }
    }

    #[inline]
    fn matcher(&self, reply: &str) -> Matcher<'_> {
        Matcher::new(&self.compiled.vocabularies, self.language(), self.limits.fuel(reply.len()))
    }

    pub fn refuse<U>(&self, reply: &str, issue: Issue) -> Report<U> {
        Findings::of_error(issue).into_report(reply, None, self.voice(), None)
    }

    pub fn refuse_unreadable<U>(&self, reply: &str, fault: &Unreadable) -> Report<U> {
        self.refuse(reply, reply::explain(reply, fault, self.language()))
    }

    /// The report for a reply that the model did not finish, which is never accepted.
    pub fn refuse_unfinished<U>(&self, reply: &str, finish: Finish) -> Report<U> {
        let kind = match finish {
            Finish::Refused => "refused",
            Finish::Filtered => "filtered",
            _ => return self.refuse_unreadable(reply, &ParseError { cause: Cause::Truncated, at: reply.len() }.into()),
        };
        self.refuse(reply, self.language().issue(Stage::Syntax, kind, kind, &[]))
    }
}

/// A valid value that the type refuses becomes an error for the model.
pub(crate) fn decode_value<T>(decode: Decode<T>, subject: &Subject<'_>, findings: &mut Findings) -> Option<T> {
    let Mismatch { steps, reason } = match decode(subject.tape.to_value(0)) {
        Ok(value) => return Some(value),
        Err(mismatch) => mismatch,
    };
    let found = subject.tape.excerpt(path::follow(subject.tape, 0, &steps).0);
    let arguments: Arguments<'_> = &[("found", &found), ("reason", &reason)];
    let issue = subject.language.issue(Stage::Schema, "invalid_value", "invalid_value", arguments);
    findings.error(|| subject.place(issue, 0, &steps));
    None
}

/// `starts` are where the strings with a backspace or a form feed start.
fn warn_of_escapes(starts: &[usize], subject: &Subject<'_>, findings: &mut Findings) {
    for (id, node) in (0..).zip(&subject.tape.nodes) {
        if node.kind == Kind::String && starts.binary_search(&node.span().start).is_ok() {
            let issue = || subject.language.issue(Stage::Syntax, "suspect_escape", "suspect_escape", &[]);
            findings.warning(|| subject.place(issue(), id, &[]));
        }
    }
}
