//! The checker: text → unwrap → parse → lift → convert → schema → semantics → report.

use crate::contract::Contract;
use crate::expr::Gate;
use crate::json::Mismatch;
use crate::json::parse::{Cause, ParseError};
use crate::json::path::{self, Paths, Step};
use crate::json::tape::{NodeId, Tape};
use crate::messages::Language;
use crate::reply::{self, Unreadable};
use crate::report::{self, Issue, Repair, Report, Stage};
use crate::schema::{self, Exhausted, Explainer, Schema, Validated};
use crate::vocabulary::Matcher;
use crate::{Finish, Limits, Repairs, feedback, rules, wire};

/// A report lists this many errors, and as many warnings, and counts the rest.
const MOST_ISSUES: usize = 10_000;

/// JSON inside a string may hold more that needs converting, this many times over.
const CONVERSION_ROUNDS: usize = 6;

type Rewrite<'r> = dyn Fn(&[Issue]) -> Vec<Issue> + 'r;

#[derive(Default)]
pub(crate) struct Findings {
    pub errors: Vec<Issue>,
    pub warnings: Vec<Issue>,
    pub repairs: Vec<Repair>,
    omitted: usize,
}

impl Findings {
    pub fn add(&mut self, is_warning: bool, issue: impl FnOnce() -> Issue) {
        let list = if is_warning { &mut self.warnings } else { &mut self.errors };
        if list.len() < MOST_ISSUES {
            list.push(issue());
        } else if !is_warning {
            self.omitted += 1;
        }
    }

    /// `as_written` gives the errors the paths that the model knows them by, where those differ.
    pub fn into_report<T>(
        self,
        reply: &str,
        value: Option<T>,
        language: Language,
        as_written: Option<&Rewrite<'_>>,
    ) -> Report<T> {
        let Self { mut errors, mut warnings, repairs, omitted } = self;
        report::locate(&mut warnings, reply);
        let Some(stage) = errors.iter().map(|issue| issue.stage).min() else {
            return Report { valid: true, stage: Stage::Completed, value, errors, warnings, repairs, feedback: None };
        };
        errors.sort_by_key(|issue| (issue.stage, issue.span.start));
        report::locate(&mut errors, reply);
        // Two keywords can find the same fault.
        errors.dedup_by(|a, b| (&a.path, a.kind, &a.rule, &a.message) == (&b.path, b.kind, &b.rule, &b.message));
        let rewritten = as_written.map(|rewrite| rewrite(&errors));
        let feedback = Some(feedback::write(rewritten.as_ref().unwrap_or(&errors), omitted, language));
        if omitted > 0 {
            errors.push(language.issue(stage, "limit_exceeded", "too_many_errors", &[("count", &omitted)]));
        }
        Report { valid: false, stage, value: None, errors, warnings, repairs, feedback }
    }
}

/// A reply that has been read, as the semantic stage sees it.
pub(crate) struct Subject<'t> {
    pub tape: &'t Tape<'t>,
    pub paths: Paths<'t>,
    /// Present if anything has failed so far.
    pub gate: Option<&'t Gate>,
    pub language: Language,
    pub limits: &'t Limits,
    /// How many bytes of the reply the model has written. The rest only closes it.
    pub arrived: usize,
}

impl Subject<'_> {
    pub fn has_arrived(&self, node: NodeId) -> bool {
        self.tape.node(node).span().end <= self.arrived
    }

    pub fn is_tainted(&self, node: NodeId) -> bool {
        self.gate.is_some_and(|gate| gate.is_tainted(node, self.tape))
    }

    /// Puts an issue at `field` below `node`. If that is not there, its text is the nearest that is.
    pub fn place(&self, issue: Issue, node: NodeId, field: &[Step]) -> Issue {
        let (nearest, missing) = path::follow(self.tape, node, field);
        issue.at(self.paths.of(nearest) + &path::render(missing)[1..], self.tape.node(nearest).span())
    }

    pub fn rule_error(&self, rule: &str, node: NodeId, reason: &str) -> Issue {
        let found = self.tape.excerpt(node);
        self.language.issue(
            Stage::Semantic,
            "rule_error",
            "rule_error",
            &[("rule", &rule), ("found", &found), ("reason", &reason)],
        )
    }
}

/// Validates `tape`, converting what the faults allow until none does. The faults returned are those of the final tape.
#[inline]
pub(crate) fn conform<'s>(
    schema: &'s Schema,
    tape: &mut Tape<'_>,
    repairs: Repairs,
    limits: &Limits,
    made: &mut Vec<Repair>,
) -> Result<Validated<'s>, Exhausted> {
    let mut validated = schema::validate(schema, 0, tape, repairs, limits)?;
    for _ in 0..CONVERSION_ROUNDS {
        if validated.faults.is_empty() {
            break;
        }
        let (values, kinds) = schema::convert::plan(&validated.faults, tape, repairs, limits.depth);
        if kinds.is_empty() {
            break;
        }
        let paths = Paths::new(tape);
        made.extend(kinds.into_iter().map(|(node, kind)| Repair::new(kind.name(), paths.of(node))));
        let mut converted = Tape::new(tape.source);
        converted.copy(tape, 0, &values);
        *tape = converted;
        if tape.depth() > limits.depth {
            return Err(Exhausted(0));
        }
        validated = schema::validate(schema, 0, tape, repairs, limits)?;
    }
    Ok(validated)
}

impl Contract {
    /// As [`Self::check`], without building the value. On an ordinary valid reply it allocates nothing.
    pub fn verdict(&self, reply: &str) -> Report<()> {
        self.examine(reply, |_, _| Some(()))
    }
}

impl<T> Contract<T> {
    /// Checks a reply's syntax, schema and meaning. The report has a value only if all three pass.
    ///
    /// If the contract needs parameters that were not given, every reply fails, with the type `params`.
    pub fn check(&self, reply: &str) -> Report<T> {
        self.examine(reply, |subject, findings| self.build(subject, findings))
    }

    pub(crate) fn build(&self, subject: &Subject<'_>, findings: &mut Findings) -> Option<T> {
        let unusable = |Mismatch { steps, reason }| {
            let found = subject.tape.excerpt(path::follow(subject.tape, 0, &steps).0);
            let issue = subject.language.issue(
                Stage::Schema,
                "invalid_value",
                "invalid_value",
                &[("found", &found), ("reason", &reason)],
            );
            findings.errors.push(subject.place(issue, 0, &steps));
        };
        (self.decode)(subject.tape.to_value(0)).map_err(unusable).ok()
    }

    /// As [`Self::check`], for bytes that may not be UTF-8.
    pub fn check_bytes(&self, reply: &[u8]) -> Report<T> {
        let (text, fault) = match std::str::from_utf8(reply) {
            _ if reply.len() > self.limits.reply_bytes => ("", Unreadable::TooLong(self.limits.reply_bytes)),
            Ok(text) => return self.check(text),
            Err(error) => (
                reply.utf8_chunks().next().map_or("", |chunk| chunk.valid()),
                Unreadable::InvalidUtf8(error.valid_up_to()),
            ),
        };
        self.refuse(text, reply::explain(text, &fault, self.compiled.language))
    }

    /// The report for a reply that the model did not finish, which is never accepted.
    pub(crate) fn refuse_unfinished<U>(&self, reply: &str, finish: Finish) -> Report<U> {
        let language = self.compiled.language;
        let cut_off = ParseError { cause: Cause::Truncated, at: reply.len() };
        let issue = match finish {
            Finish::Refused => language.issue(Stage::Syntax, "refused", "refused", &[]),
            Finish::Filtered => language.issue(Stage::Syntax, "filtered", "filtered", &[]),
            _ => reply::explain_parse_error(reply, &cut_off, language),
        };
        self.refuse(reply, issue)
    }

    pub(crate) fn refuse<U>(&self, reply: &str, issue: Issue) -> Report<U> {
        Findings { errors: vec![issue], ..Findings::default() }.into_report(reply, None, self.compiled.language, None)
    }

    /// Converts and renames until the tape stays as it is, since an official name has to pass the schema too.
    /// The marks that are left are the names that are not in their vocabulary.
    #[inline]
    pub(crate) fn settle(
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
            if let (false, marks) = matcher.apply(validated.marks, tape, findings) {
                return Ok(Validated { marks, faults: validated.faults });
            }
        }
        Err(Exhausted(0))
    }

    /// A reply's value in the contract's shape and with its repairs made, whether or not it is valid.
    pub(crate) fn converted(&self, reply: &str) -> Option<crate::json::Value> {
        let (compiled, limits) = (&*self.compiled, &self.limits);
        let own_types = compiled.schema[0].possible;
        let root_types = self.lifter().map_or(own_types, |wire| wire.root_types | own_types);
        let mut tape = reply::read(reply, root_types, self.repairs, limits).ok()?.tape;
        if let Some(wire) = self.lifter() {
            let lifted = wire.lift(&tape, limits.depth);
            if !lifted.flaws.is_empty() || lifted.tape.depth() > limits.depth {
                return None;
            }
            tape = lifted.tape;
        }
        let mut matcher = Matcher::new(&compiled.vocabularies, compiled.language, limits.fuel(reply.len()));
        self.settle(&mut tape, &mut matcher, &mut Findings::default()).ok()?;
        Some(tape.to_value(0))
    }

    /// Runs the three stages. `build` makes the value, and is called only if they all pass.
    #[inline]
    pub(crate) fn examine<U>(
        &self,
        reply: &str,
        build: impl FnOnce(&Subject<'_>, &mut Findings) -> Option<U>,
    ) -> Report<U> {
        let (compiled, limits) = (&*self.compiled, &self.limits);
        let (schema, language) = (&compiled.schema, compiled.language);
        let bindings = match &self.bindings {
            Ok(bindings) => bindings,
            Err(error) => return self.refuse(reply, Issue::new(Stage::Semantic, "params", error.to_string())),
        };
        let root_types = self.lifter().map_or(schema[0].possible, |wire| wire.root_types | schema[0].possible);
        let mut reading = match reply::read(reply, root_types, self.repairs, limits) {
            Ok(reading) => reading,
            Err(fault) => return self.refuse(reply, reply::explain(reply, &fault, language)),
        };
        let mut findings = Findings::default();
        findings.repairs.extend(reading.repairs.iter().map(|kind| Repair::new(kind.name(), "$".to_owned())));
        let written = match self.lifter().map(|wire| wire.lift(&reading.tape, limits.depth)) {
            None => None,
            Some(lifted) if lifted.tape.depth() > limits.depth => {
                let error = ParseError { cause: Cause::TooDeep(limits.depth), at: 0 };
                return self.refuse(reply, reply::explain_parse_error(reply, &error, language));
            }
            Some(lifted) if lifted.flaws.is_empty() => Some(std::mem::replace(&mut reading.tape, lifted.tape)),
            Some(lifted) => {
                let (tape, paths) = (&reading.tape, Paths::new(&reading.tape));
                lifted
                    .flaws
                    .iter()
                    .for_each(|(node, flaw)| findings.add(false, || flaw.explain(*node, tape, &paths, language)));
                return findings.into_report(reply, None, language, None);
            }
        };
        let mut matcher = Matcher::new(&compiled.vocabularies, language, limits.fuel(reply.len()));
        let settled = self.settle(&mut reading.tape, &mut matcher, &mut findings);
        let tape = &reading.tape;
        let failed = settled.as_ref().ok().filter(|settled| !settled.faults.is_empty() || !settled.marks.is_empty());
        let gate = failed.map(|failed| Gate::new(&failed.faults, &failed.marks, tape));
        let subject =
            Subject { tape, paths: Paths::new(tape), gate: gate.as_ref(), language, limits, arrived: usize::MAX };
        match settled {
            Ok(Validated { faults, marks: unmatched }) => {
                let explainer = Explainer { schema, tape, paths: &subject.paths, language };
                faults.iter().for_each(|fault| findings.add(false, || explainer.explain(fault)));
                unmatched.into_iter().for_each(|mark| {
                    findings.add(false, || subject.place(matcher.explain(mark, tape), mark.node, &[]))
                });
                self.untyped.iter().for_each(|step| step.run(&subject, &mut findings));
                rules::run(&compiled.rules, bindings, &subject, &mut findings);
                self.functions.iter().for_each(|rule| rule.run(&subject, &mut findings));
                self.host.iter().for_each(|host| host.run(&subject, &mut findings));
                compiled.prose.iter().for_each(|prose| prose.run(&subject, &mut findings));
            }
            Err(Exhausted(node)) => {
                findings.errors.push(subject.place(
                    language.issue(Stage::Schema, "limit_exceeded", "schema_too_costly", &[]),
                    node,
                    &[],
                ));
            }
        }
        warn_of_escapes(&reading.suspect_escapes, &subject, &mut findings);
        let value = if findings.errors.is_empty() { build(&subject, &mut findings) } else { None };
        let rewrite = written.as_ref().map(|written| |errors: &[Issue]| wire::as_written(errors, tape, written));
        findings.into_report(reply, value, language, rewrite.as_ref().map(|rewrite| rewrite as _))
    }
}

fn warn_of_escapes(starts: &[usize], subject: &Subject<'_>, findings: &mut Findings) {
    if starts.is_empty() {
        return;
    }
    let strings = (0..).zip(&subject.tape.nodes).filter(|(_, node)| node.kind == crate::json::tape::Kind::String);
    for (id, _) in strings.filter(|(_, node)| starts.binary_search(&node.span().start).is_ok()) {
        findings.add(true, || {
            subject.place(subject.language.issue(Stage::Syntax, "suspect_escape", "suspect_escape", &[]), id, &[])
        });
    }
}
