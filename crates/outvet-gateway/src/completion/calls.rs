//! The loop for a contract with `tools`: it asks until every call of a turn has passed, or the model gives an answer.

use std::collections::HashSet;

use outvet::{Contract, Cost, Finish, Message, Outcome, ToolCall, Usage, internal};
use outvet_providers::Client;
use outvet_providers::forward::{self, BadRequest, ModelTurn, ServedApi, Unanswered};
use outvet_providers::trace;
use serde_json::Value;
use tokio::task::block_in_place;

use super::job::{Ending, Job, TOOL_CALLS};
use super::request::Request;
use super::sieve::{Refused, Sieve, Sifted};
use crate::refusal::Refusal;

/// Each refusal or repair has the turn checked again.
const MOST_CALLS: usize = 128;

/// What came of asking once.
enum Step {
    /// The upstream's body, which has calls or lets held ones go.
    Turn(Value, ModelTurn),
    End(Ending),
}

/// `answer` is what a turn without calls is held to.
pub async fn ask<A: ServedApi>(
    job: &mut Job<'_>,
    request: &mut Request,
    contract: &Contract,
    answer: Option<&Contract>,
) -> Result<Ending, Refusal> {
    let traced = async {
        let ending = ask_until_passed::<A>(job, request, contract, answer).await;
        match &ending {
            Ok(Ending { outcome, body }) => trace::end_run(outcome, body.is_err()),
            Err(_) => trace::end_run("invalid_request", true),
        }
        ending
    };
    trace::in_run(contract.name(), traced).await
}

async fn ask_until_passed<A: ServedApi>(
    job: &mut Job<'_>,
    request: &mut Request,
    contract: &Contract,
    answer: Option<&Contract>,
) -> Result<Ending, Refusal> {
    request.require_one_choice()?;
    A::require_checkable(&request.body)?;
    if answer.is_none() && !A::is_spoken_by(&job.client) {
        return Err(BadRequest::needs_same_api("outvet", "a request under a contract that has only `tools`").into());
    }
    let mut sieve = block_in_place(|| Ok::<_, Refusal>(Sieve::new(contract, request.conversation::<A>()?)?))?;
    let budget = forward::budget(&job.client);
    loop {
        let answer = answer.map(|answer| answer.with_attempts(contract.attempts() - job.attempts));
        let step = match budget.within(next_turn::<A>(job, request, answer.as_ref(), sieve.holds_calls())).await {
            Ok(step) => step?,
            Err(spent) => Step::End(Ending::no_value(Outcome::Exhausted, spent)),
        };
        let (mut body, turn) = match step {
            Step::Turn(body, turn) => (body, turn),
            Step::End(ending) => return Ok(with_total_usage::<A>(ending, job)),
        };
        if let Some(ending) = refuse_unsound(&turn) {
            return Ok(ending);
        }
        let Sifted { earlier, own, refused, replaced } = block_in_place(|| sieve.sift(&turn.text, &turn.calls))?;
        if replaced > 0 {
            job.warnings.push(format!("the model's new calls took the place of {replaced} that had passed"));
        }
        if refused.is_empty() {
            job.gateway.metrics.count_released_calls(&job.log.contract, earlier.len() + own.len());
            A::write_calls(&mut body, &earlier, &own);
            if answer.is_some() {
                body = A::write_tool_turn(body, Usage::default());
            }
            return Ok(with_total_usage::<A>(Ending { outcome: TOOL_CALLS, body: Ok(body) }, job));
        }
        for Refused { report, .. } in &refused {
            job.log.count_refused_call(&job.gateway.metrics, report);
            trace::note_report(report);
        }
        // A held call that fails now is not in this turn, so no result could tell the model.
        let can_be_told = refused.iter().all(|refused| turn.calls.iter().any(|call| call.id == refused.call.id));
        let spent = budget.tokens_left_after([job.usage, turn.usage]).err();
        if job.attempts >= contract.attempts() || spent.is_some() || !can_be_told {
            return Ok(exhausted(job.attempts, spent, &refused[0]));
        }
        match A::write_feedback(&body, &results(contract, &turn.calls, &refused)) {
            Ok(turns) => request.add_turns::<A>(turns)?,
            Err(reason) => return Ok(Ending::upstream_failed(None, reason)),
        }
        if job.attempts == 1 {
            job.first_turn = Some(body);
        }
    }
}

async fn next_turn<A: ServedApi>(
    job: &mut Job<'_>,
    request: &Request,
    answer: Option<&Contract>,
    holds_calls: bool,
) -> Result<Step, Refusal> {
    let Some(answer) = answer else {
        let body = request.unstreamed(&job.client);
        if let Err(spent) = forward::check_cost(&job.client, job.cost, job.last_turn, &body) {
            return Ok(Step::End(Ending::no_value(Outcome::Exhausted, spent)));
        }
        let body = match forward::ask(&job.client, body).await {
            Ok(body) => body,
            Err(Unanswered { message, details }) => return Ok(Step::End(Ending::upstream_failed(details, message))),
        };
        job.attempts += 1;
        return Ok(match read_and_count::<A>(job, &job.client.clone(), body) {
            Step::Turn(body, turn) if turn.calls.is_empty() && !holds_calls => {
                Step::End(Ending { outcome: "passed_on", body: Ok(body) })
            }
            step => step,
        });
    };
    let mut ran = job.run::<A>(request, answer).await?;
    if let Some(body) = ran.session.tool_turn.take() {
        return Ok(read_and_count::<A>(job, ran.session.client(), body));
    }
    // The answer's other items go to the client too, so none may be an unchecked call.
    let step = ran.session.last_body.clone().filter(|_| ran.result.ok).map(read::<A>);
    Ok(match step {
        Some(Step::Turn(_, turn)) if turn.calls.is_empty() && !holds_calls => Step::End(ran.ending::<A>(request)),
        Some(step) => step,
        None if holds_calls && ran.result.ok => Step::End(uncheckable("a stream, which was not asked for")),
        None => Step::End(ran.ending::<A>(request)),
    })
}

fn read<A: ServedApi>(body: Value) -> Step {
    match A::read_model_turn(&body) {
        Ok(turn) => Step::Turn(body, turn),
        Err(what) => Step::End(uncheckable(&what)),
    }
}

/// For a body whose tokens no run has counted.
fn read_and_count<A: ServedApi>(job: &mut Job<'_>, asked: &Client, body: Value) -> Step {
    let step = read::<A>(body);
    job.last_turn = Usage::default();
    if let Step::Turn(_, turn) = &step {
        trace::note_turn(turn.finish, !turn.calls.is_empty());
        job.last_turn = turn.usage;
    }
    job.usage += job.last_turn;
    let cost = asked.cost_of(job.last_turn, true, false);
    trace::note_usage(job.last_turn, cost);
    Cost::accrue(&mut job.cost, cost);
    step
}

fn uncheckable(what: &str) -> Ending {
    Ending::upstream_failed(None, format!("the upstream's calls cannot be checked, since its answer has {what}"))
}

/// A turn that was cut off may lack a call that the others depend on, even if those are whole.
fn refuse_unsound(turn: &ModelTurn) -> Option<Ending> {
    let ids: HashSet<&str> = turn.calls.iter().map(|call| call.id.as_str()).collect();
    Some(match turn.finish {
        Some(Finish::Complete) if ids.len() < turn.calls.len() => uncheckable("two calls with one id"),
        Some(Finish::Complete) if ids.len() > MOST_CALLS => uncheckable(&format!("more than {MOST_CALLS} calls")),
        Some(Finish::Complete) => return None,
        Some(Finish::Refused) => Ending::no_value(Outcome::Refused, "the model refused"),
        Some(Finish::Filtered) => Ending::no_value(Outcome::Filtered, "the provider's content filter stopped the turn"),
        Some(_) => Ending::no_value(Outcome::Truncated, "the turn was cut off, so none of its calls may run"),
        None => uncheckable("no sign that the turn finished"),
    })
}

/// Every call of a turn needs a result.
fn results(contract: &Contract, calls: &[ToolCall], refused: &[Refused]) -> Vec<Message> {
    let result = |call: &ToolCall| match refused.iter().find(|refused| refused.call.id == call.id) {
        Some(refused) => Message::tool(&call.id, refused.report.feedback.clone().unwrap_or_default()),
        None => Message::tool(&call.id, internal::held_feedback(contract)),
    };
    calls.iter().map(result).collect()
}

fn exhausted(attempts: usize, spent: Option<String>, Refused { call, report }: &Refused) -> Ending {
    let plural = if attempts == 1 { "" } else { "s" };
    let spent = spent.map(|budget| format!(": {budget}")).unwrap_or_default();
    let issue = report.errors.iter().chain(&report.review).next();
    let reason = issue.map(|issue| format!(" at {}: {}", issue.path, issue.message)).unwrap_or_default();
    let message = format!("no valid calls after {attempts} attempt{plural}{spent}; `{:.80}`{reason}", call.name);
    Ending::no_value(Outcome::Exhausted, message).with_report(Some(report))
}

fn with_total_usage<A: ServedApi>(mut ending: Ending, job: &Job<'_>) -> Ending {
    if let Ok(body) = &mut ending.body
        && job.attempts > 1
    {
        body["usage"] = A::write_usage(job.usage);
    }
    ending
}
