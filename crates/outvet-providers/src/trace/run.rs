//! The spans of the run that the current task is making. Outside a traced run, each function here does nothing.

use std::cell::RefCell;

use futures_util::future::Either;
use outvet::{Attempt, Cost, Finish, Outcome, Report, Request, RunResult, Usage};

use super::span::Span;
use super::{Callee, Parent, content, names};
use crate::Event;
use crate::error::{Cause, Failure};

tokio::task_local! {
    static RUN: RefCell<RunTrace>;
}

#[derive(Default)]
struct RunTrace {
    parent: Parent,
    name: String,
    /// It starts with the first attempt, so a run on stored replies leaves no span.
    span: Option<Span>,
    attempt: Option<OpenAttempt>,
    attempts: usize,
    usage: Usage,
    cost: Option<Cost>,
    /// The outcome, and whether it is a failure. A run that is dropped without one was cancelled.
    ending: Option<(&'static str, bool)>,
}

struct OpenAttempt {
    span: Span,
    retries: usize,
    usage: Usage,
    cost: Option<Cost>,
    /// Present once the model has answered.
    finish_reason: Option<&'static str>,
    has_failed: bool,
}

/// Traces `work` as one run of the contract `name`. A run inside it adds its attempts to this one.
pub fn in_run<F: Future>(name: &str, work: F) -> impl Future<Output = F::Output> + use<F> {
    let parent = Parent::current();
    if !parent.is_traced() || RUN.try_with(|_| ()).is_ok() {
        return Either::Left(work);
    }
    let mut trace = RunTrace::default();
    trace.parent = parent;
    trace.name = format!("{name:.200}");
    Either::Right(RUN.scope(RefCell::new(trace), work))
}

fn with_run(change: impl FnOnce(&mut RunTrace)) {
    _ = RUN.try_with(|trace| change(&mut trace.borrow_mut()));
}

fn with_attempt(change: impl FnOnce(&mut OpenAttempt)) {
    with_run(|trace| _ = trace.attempt.as_mut().map(change));
}

/// The model is about to be asked. A request that is sent again for want of an answer stays in its attempt.
pub fn begin_attempt<'c>(callee: impl FnOnce() -> Callee<'c>, request: Option<&Request>) {
    with_run(|trace| {
        if let Some(unanswered) = trace.attempt.as_mut().filter(|attempt| attempt.finish_reason.is_none()) {
            return unanswered.count_retry();
        }
        trace.attempt = None;
        trace.attempts = (trace.attempts + 1).max(request.map_or(0, |request| request.attempt));
        let run =
            trace.span.get_or_insert_with(|| Span::start(&trace.parent, names::INVOKE_WORKFLOW, &trace.name, false));
        let mut span = callee().start_span(&run.as_parent());
        span.set(names::ATTEMPT, trace.attempts);
        if let Some(request) = request {
            span.set(names::OUTPUT_TYPE, names::JSON);
            content::add_request(&mut span, request);
        }
        trace.attempt = Some(OpenAttempt::new(span));
    });
}

pub(super) fn open_attempt() -> Option<Parent> {
    RUN.try_with(|trace| Some(trace.borrow().attempt.as_ref()?.span.as_parent())).ok().flatten()
}

pub fn note_event(event: &Event<'_>) {
    match event {
        Event::Retrying { .. } => with_attempt(OpenAttempt::count_retry),
        Event::Answered { reply, .. } => with_attempt(|attempt| {
            attempt.finish(names::finish_reason(reply.finish));
            attempt.span.set(names::RESPONSE_ID, reply.response_id.as_ref().map(|id| format!("{id:.200}")));
        }),
        Event::Checked(checked) => with_run(|trace| trace.end_attempt(checked)),
        _ => {}
    }
}

/// The model has answered with a turn that no run checks, as it does under a contract with `tools`.
pub fn note_turn(finish: Option<Finish>, has_calls: bool) {
    with_attempt(|attempt| {
        match finish {
            Some(Finish::Complete) if has_calls => attempt.finish(names::TOOL_CALLS),
            finish => attempt.finish(names::finish_reason(finish.unwrap_or(Finish::Aborted))),
        }
        attempt.span.set(names::VALID, has_calls.then_some(finish == Some(Finish::Complete)));
    });
}

/// What the open attempt has spent, if it brings no reply for a run to check.
pub fn note_usage(usage: Usage, cost: Option<Cost>) {
    with_run(|trace| trace.add_usage(usage, cost));
}

/// A call of the latest turn was refused.
pub fn note_report(report: &Report) {
    with_run(|trace| trace.add_report(report));
}

/// The request brought no reply. For the gateway, a turn that calls tools ends a run in this way too.
pub fn note_failure(failure: &Failure, is_tool_turn: bool) {
    with_attempt(|attempt| {
        if is_tool_turn {
            return attempt.finish(names::TOOL_CALLS);
        }
        let status = failure.details.as_ref().and_then(|details| details.status);
        attempt.has_failed = true;
        match status {
            Some(status) => attempt.span.fail(&status.to_string()),
            None if matches!(failure.cause, Cause::Transient(_)) => attempt.span.fail("transport"),
            None => attempt.span.fail(Outcome::ProviderError.as_str()),
        }
    });
}

pub fn note_result<T>(result: &RunResult<T>) {
    with_run(|trace| {
        if trace.attempt.as_ref().is_some_and(|attempt| attempt.finish_reason == Some(names::TOOL_CALLS)) {
            trace.ending = Some((names::TOOL_CALLS, false));
            return;
        }
        trace.ending = Some((result.outcome.as_str(), !result.ok));
        if let Some((span, message)) = trace.span.as_mut().zip(result.error.as_ref()) {
            content::add_error(span, message);
        }
    });
}

/// How a run has ended that `drive` did not make.
pub fn end_run(outcome: &'static str, is_failure: bool) {
    with_run(|trace| trace.ending = Some((outcome, is_failure)));
}

impl RunTrace {
    fn end_attempt(&mut self, checked: &Attempt) {
        let Some(attempt) = &mut self.attempt else { return };
        // Only a reply that was cut off is checked without having been reported.
        let finish_reason = attempt.finish_reason.unwrap_or(names::finish_reason(Finish::Truncated));
        attempt.finish(finish_reason);
        attempt.span.set(names::RESPONSE_MODEL, checked.model.as_ref().map(|model| format!("{model:.200}")));
        content::add_reply(&mut attempt.span, checked.parts.as_ref().unwrap_or(&checked.reply), finish_reason);
        self.add_usage(checked.usage, checked.cost);
        self.add_report(&checked.report);
        self.attempt = None;
    }

    fn add_usage(&mut self, usage: Usage, cost: Option<Cost>) {
        self.usage += usage;
        Cost::accrue(&mut self.cost, cost);
        let Some(attempt) = &mut self.attempt else { return };
        attempt.usage += usage;
        Cost::accrue(&mut attempt.cost, cost);
        let OpenAttempt { span, usage, .. } = attempt;
        span.set(names::INPUT_TOKENS, reported(usage.input_tokens));
        span.set(names::OUTPUT_TOKENS, reported(usage.output_tokens));
        span.set(names::CACHED_TOKENS, reported(usage.cached_tokens));
        span.set(names::CACHE_WRITE_TOKENS, reported(usage.cache_write_tokens));
        span.set(names::REASONING_TOKENS, reported(usage.reasoning_tokens));
        span.set(names::COST, attempt.cost.and_then(Cost::to_f64));
    }

    fn add_report(&mut self, report: &Report) {
        let (Some(run), Some(OpenAttempt { span, .. })) = (&mut self.span, &mut self.attempt) else { return };
        let issues = || report.errors.iter().chain(&report.review);
        span.set(names::VALID, report.valid);
        span.extend(names::REPAIRS, report.repairs.iter().map(|repair| repair.kind));
        content::add_issues(span, issues());
        for span in [run, span] {
            span.extend(names::FAILED_RULES, issues().filter_map(|issue| issue.rule.as_deref()));
            span.extend(names::ERROR_TYPES, issues().map(|issue| issue.kind));
        }
    }
}

impl Drop for RunTrace {
    fn drop(&mut self) {
        let (outcome, is_failure) = self.ending.unwrap_or((names::CANCELLED, true));
        if let Some(mut attempt) = self.attempt.take()
            && attempt.finish_reason.is_none()
            && !attempt.has_failed
        {
            attempt.span.fail(outcome);
        }
        let Some(span) = &mut self.span else { return };
        span.set(names::WORKFLOW, self.name.as_str());
        span.set(names::OUTCOME, outcome);
        span.set(names::ATTEMPTS, self.attempts);
        span.set(names::RUN_INPUT_TOKENS, reported(self.usage.input_tokens));
        span.set(names::RUN_OUTPUT_TOKENS, reported(self.usage.output_tokens));
        span.set(names::COST, self.cost.and_then(Cost::to_f64));
        if is_failure {
            span.fail(outcome);
        }
    }
}

impl OpenAttempt {
    fn new(span: Span) -> Self {
        Self { span, retries: 0, usage: Usage::default(), cost: None, finish_reason: None, has_failed: false }
    }

    fn count_retry(&mut self) {
        self.retries += 1;
        self.span.set(names::RETRIES, self.retries);
    }

    fn finish(&mut self, reason: &'static str) {
        self.finish_reason = Some(reason);
        self.span.set(names::FINISH_REASONS, vec![reason]);
    }
}

/// A count that the provider did not give is 0.
fn reported(tokens: u64) -> Option<u64> {
    (tokens > 0).then_some(tokens)
}
