//! The handler for requests to a model, which is the same for every API that is served.

mod request;
mod warnings;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use outvet::{Map, Outcome, RunResult, Value};
use outvet_providers::forward::{self, API_PREFIXES, CheckedAnswer, Forwarded, ServedApi};
use outvet_providers::{ErrorDetails, Event, Observer, Session, drive};

use crate::cache::Chosen;
use crate::guard::Fields;
use crate::log::{LogFields, ReplyLog};
use crate::refusal::Refusal;
use crate::{Gateway, Shared};
use request::{Prepared, Request};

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

pub async fn answer<A: ServedApi>(
    State(gateway): Shared,
    headers: HeaderMap,
    Fields(body): Fields,
) -> Result<Response, Refusal> {
    let request = Request::read(&headers, body)?;
    let Some(Chosen { contract, label }) = request.contract::<A>(&gateway)? else {
        return pass_through::<A>(&gateway, request).await;
    };
    let client = gateway.config.upstream.client(request.body["model"].as_str()).await?;
    let Prepared { client, conversation, ignored } = request.prepare::<A>(&client)?;
    let replies = ReplyLog::new(&gateway, &label, &request.params, &contract);
    let mut observer = RunObserver { replies, has_evidence: contract.source_names().next().is_some() };
    let (mut session, run) = observer.run_check(0, || client.start(&contract, conversation))?;
    let Ok(mut result) = drive(run, &mut session, &mut observer).await;

    let calls_tools = session.tool_turn.is_some();
    let outcome = if calls_tools { "tool_calls" } else { result.outcome.as_str() };
    gateway.metrics.count_run(&label, outcome, &result);
    let attempts = result.attempts.len() + usize::from(calls_tools);
    let warned = std::mem::take(&mut result.warnings);
    let log_fields = LogFields {
        contract: label,
        outcome,
        attempts: Some(attempts),
        usage: Some(result.usage),
        warnings: warnings::for_log(&warned),
        ..LogFields::default()
    };
    let log_fields = log_fields.with_errors(result.attempts.iter().map(|attempt| &attempt.report));

    let mut response = respond::<A>(&request, session, result);
    response.headers_mut().insert("x-outvet-attempts", attempts.into());
    warnings::add_headers(response.headers_mut(), &warned);
    if !ignored.is_empty()
        && let Ok(names) = HeaderValue::try_from(ignored.join(", "))
    {
        response.headers_mut().insert("x-outvet-ignored", names);
    }
    Ok(log_fields.attach(response))
}

/// The model's calls of tools, the value that passed, or the reason why there is none.
fn respond<A: ServedApi>(request: &Request, session: Session, result: RunResult) -> Response {
    if let Some(turn) = session.tool_turn {
        return deliver::<A>(request, &A::write_tool_turn(turn, result.usage));
    }
    let Some(value) = &result.value else {
        return failure(result, session.failure).into_response();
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
    deliver::<A>(request, &body)
}

fn failure(result: RunResult, details: Option<ErrorDetails>) -> Refusal {
    let outcome = result.outcome;
    let report = result.attempts.last().map(|attempt| Box::new(attempt.report.clone()));
    let message = result.into_value().err().map(|reason| reason.to_string()).unwrap_or_default();
    let mut refusal = match outcome {
        Outcome::ProviderError => Refusal::of_upstream(details, message),
        _ => Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, outcome.as_str(), message),
    };
    refusal.report = report;
    refusal
}

/// A stream is made only once there is an answer, so that it holds nothing unchecked and a failure has a status.
fn deliver<A: ServedApi>(request: &Request, body: &serde_json::Value) -> Response {
    if request.body["stream"].as_bool() != Some(true) {
        return crate::json(body);
    }
    let events = A::write_events(body, &request.body);
    ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], events).into_response()
}

async fn pass_through<A: ServedApi>(gateway: &Gateway, request: Request) -> Result<Response, Refusal> {
    let refusal = || {
        let message = format!(
            "the request has no schema and names no contract, and it cannot be passed through, since the upstream has \
             another API ({API_PREFIXES}); send a JSON Schema, or the header x-outvet-contract"
        );
        Refusal::new(StatusCode::BAD_REQUEST, "schema_required", message)
    };
    let upstream = &gateway.config.upstream;
    if upstream.is_embedded() {
        return Err(refusal());
    }
    let client = upstream.client(request.body["model"].as_str()).await?;
    if !A::is_spoken_by(&client) {
        return Err(refusal());
    }
    let mut body = if let Value::Object(body) = request.body { body } else { Map::default() };
    let model = forward::model(&client);
    if !model.is_empty() {
        body.insert("model", model);
    }
    let Forwarded { status, headers, body } = forward::forward(&client, Value::Object(body).to_string())
        .await
        .map_err(|message| Refusal::new(StatusCode::BAD_GATEWAY, "provider_error", message))?;
    let mut response = (status, Body::from_stream(body)).into_response();
    for name in ["content-type", "retry-after", "retry-after-ms", "x-should-retry", "x-request-id"] {
        if let Some(value) = headers.get(name) {
            response.headers_mut().insert(name, value.clone());
        }
    }
    Ok(LogFields { outcome: "passed_through", ..LogFields::default() }.attach(response))
}
