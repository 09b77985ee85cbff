//! The work on one request: its runs, and what they add up to.

use axum::http::StatusCode;
use outvet::{Contract, Cost, Outcome, RunResult, Usage};
use outvet_providers::forward::{self, CheckedAnswer, ServedApi};
use outvet_providers::{Client, ErrorDetails, Event, Observer, Session, drive};
use serde_json::Value;

use super::request::{Prepared, Request};
use crate::Gateway;
use crate::log::{LogFields, ReplyLog};
use crate::refusal::Refusal;

pub const TOOL_CALLS: &str = "tool_calls";

pub struct Job<'g> {
    pub gateway: &'g Gateway,
    pub client: Client,
    pub log: LogFields,
    pub attempts: usize,
    pub usage: Usage,
    pub cost: Option<Cost>,
    /// The tokens of the latest turn that called tools.
    pub last_turn: Usage,
    pub warnings: Vec<String>,
    /// The fields that did not go upstream.
    pub ignored: Vec<String>,
    /// The upstream's first answer, if a call in it was refused.
    pub first_turn: Option<Value>,
}

/// What the client gets once the upstream has been asked.
pub struct Ending {
    pub outcome: &'static str,
    pub body: Result<Value, Refusal>,
}

/// A run that is over.
pub struct Ran {
    pub session: Session,
    pub result: RunResult,
}

/// Writes each reply of a run to the reply log.
struct RunObserver<'r> {
    replies: ReplyLog<'r>,
    /// A source may be long, however short the reply is.
    has_evidence: bool,
}

impl Observer for RunObserver<'_> {
    fn event(&mut self, event: Event<'_>) {
        if let Event::Answered { reply, profile, .. } = event {
            self.replies.keep(&reply.text, reply.finish, profile);
        }
    }

    fn run_check<R>(&self, reply_bytes: usize, check: impl FnOnce() -> R) -> R {
        if self.has_evidence { tokio::task::block_in_place(check) } else { crate::offload_if_large(reply_bytes, check) }
    }
}

impl<'g> Job<'g> {
    pub fn new(gateway: &'g Gateway, client: Client, label: String) -> Self {
        let log = LogFields { contract: label, ..LogFields::default() };
        Self {
            gateway,
            client,
            log,
            attempts: 0,
            usage: Usage::default(),
            cost: None,
            last_turn: Usage::default(),
            warnings: Vec::new(),
            ignored: Vec::new(),
            first_turn: None,
        }
    }

    /// Asks until there is a value, a turn that calls tools, or no attempt left.
    pub async fn run<A: ServedApi>(&mut self, request: &Request, contract: &Contract) -> Result<Ran, Refusal> {
        let Prepared { client, conversation, ignored } = request.prepare::<A>(&self.client)?;
        let replies = ReplyLog::new(self.gateway, &self.log.contract, &request.params, contract);
        let mut observer = RunObserver { replies, has_evidence: contract.source_names().next().is_some() };
        let (mut session, run) = observer.run_check(0, || client.start(contract, conversation))?;
        session.earlier_cost = self.cost;
        let Ok(mut result) = drive(run, &mut session, &mut observer).await;
        self.attempts += result.attempts.len() + usize::from(session.tool_turn.is_some());
        self.usage += result.usage;
        Cost::accrue(&mut self.cost, result.cost);
        self.warnings.append(&mut result.warnings);
        self.ignored = ignored;
        for attempt in &result.attempts {
            self.log.count_check(&self.gateway.metrics, &attempt.report);
        }
        Ok(Ran { session, result })
    }
}

impl Ending {
    pub fn no_value(outcome: Outcome, message: impl ToString) -> Self {
        let outcome = outcome.as_str();
        Self { outcome, body: Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, outcome, message)) }
    }

    pub fn upstream_failed(details: Option<ErrorDetails>, message: String) -> Self {
        Self { outcome: Outcome::ProviderError.as_str(), body: Err(Refusal::of_upstream(details, message)) }
    }

    pub fn with_report(mut self, report: Option<&outvet::Report>) -> Self {
        if let Err(refusal) = &mut self.body {
            refusal.report = report.cloned().map(Box::new);
        }
        self
    }
}

impl Ran {
    /// The model's calls of tools, unchecked; the value that passed; or the reason why there is none.
    pub fn ending<A: ServedApi>(self, request: &Request) -> Ending {
        let Self { session, result } = self;
        let passed_on = session.tool_turn.as_ref().or(session.last_body.as_ref().filter(|_| result.value.is_some()));
        if let Some(Err(what)) = passed_on.map(A::require_known_parts) {
            return Ending::upstream_failed(
                None,
                format!("the upstream's answer cannot be checked, since it has {what}"),
            );
        }
        if let Some(turn) = session.tool_turn {
            return Ending { outcome: TOOL_CALLS, body: Ok(A::write_tool_turn(turn, result.usage)) };
        }
        let Some(value) = &result.value else {
            return failure(result, session.failure);
        };
        let model = match forward::model(session.client()) {
            "" => request.body["model"].as_str().unwrap_or("local"),
            name => name,
        };
        let answer = CheckedAnswer {
            text: value.to_string(),
            usage: result.usage,
            model,
            id: result.response_id.as_deref(),
            upstream_body: session.last_body.as_ref(),
        };
        let mut body = A::write_answer(&answer, &request.body);
        // A header could not hold them.
        if !result.evidence.is_empty() {
            body["outvet"] = serde_json::json!({"evidence": result.evidence});
        }
        Ending { outcome: result.outcome.as_str(), body: Ok(body) }
    }
}

fn failure(result: RunResult, details: Option<ErrorDetails>) -> Ending {
    let outcome = result.outcome;
    let report = result.attempts.last().map(|attempt| attempt.report.clone());
    let message = result.into_value().err().map(|reason| reason.to_string()).unwrap_or_default();
    let ending = match outcome {
        Outcome::ProviderError => Ending::upstream_failed(details, message),
        _ => Ending::no_value(outcome, message),
    };
    ending.with_report(report.as_ref())
}
