//! The handler for requests to a model, which is the same for every API that is served.

mod calls;
mod job;
mod passing;
mod request;
mod sieve;
mod warnings;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue};
use axum::response::{IntoResponse, Response};
use outvet::Contract;
use outvet_providers::forward::ServedApi;
use outvet_providers::{Client, trace};

use crate::guard::Fields;
use crate::log::LogFields;
use crate::refusal::Refusal;
use crate::{Gateway, Shared};
use job::{Ending, Job, Ran};
pub use passing::count_tokens;
use request::{HeldTo, Request, Terms};

pub async fn answer<A: ServedApi>(
    State(gateway): Shared,
    headers: HeaderMap,
    Fields(body): Fields,
) -> Result<Response, Refusal> {
    let mut request = Request::read(&headers, body)?;
    let Some(Terms { label, held_to }) = request.terms::<A>(&gateway)? else {
        return passing::pass_through::<A>(&gateway, &headers, request).await;
    };
    let client = client_for::<A>(&gateway, &headers, &request).await?;
    let mut job = Job::new(&gateway, client, label);
    let Ending { outcome, body } = match held_to {
        HeldTo::Answer(contract) => traced_run::<A>(&mut job, &request, &contract).await?.ending::<A>(&request),
        HeldTo::Calls { calls, answer } => calls::ask::<A>(&mut job, &mut request, &calls, answer.as_ref()).await?,
    };
    let mut response = match body {
        Ok(mut body) => {
            if job.attempts > 1 {
                A::hide_retries(&mut body, job.first_turn.as_ref());
            }
            deliver::<A>(&request, &body)
        }
        Err(refusal) => refusal.into_response(),
    };

    let Job { log, attempts, usage, cost, warnings, ignored, .. } = job;
    gateway.metrics.count_run(&log.contract, outcome, attempts, usage);
    gateway.metrics.count_cost(&log.contract, cost);
    response.headers_mut().insert("x-outvet-attempts", attempts.into());
    warnings::add_headers(response.headers_mut(), &warnings);
    if !ignored.is_empty()
        && let Ok(names) = HeaderValue::try_from(ignored.join(", "))
    {
        response.headers_mut().insert("x-outvet-ignored", names);
    }
    let warnings = warnings::for_log(&warnings);
    Ok(LogFields { outcome, attempts: Some(attempts), usage: Some(usage), cost, warnings, ..log }.attach(response))
}

/// A run does not read a turn that calls tools, so its trace stays open for that turn's tokens.
async fn traced_run<A: ServedApi>(job: &mut Job<'_>, request: &Request, contract: &Contract) -> Result<Ran, Refusal> {
    let work = async {
        let ran = job.run::<A>(request, contract).await?;
        if let Some(Ok(turn)) = ran.session.tool_turn.as_ref().map(A::read_model_turn) {
            trace::note_usage(turn.usage, ran.session.client().cost_of(turn.usage, true, false));
        }
        Ok(ran)
    };
    trace::in_run(contract.name(), work).await
}

/// The upstream, with those of the client's headers that say what its request means.
async fn client_for<A: ServedApi>(
    gateway: &Gateway,
    headers: &HeaderMap,
    request: &Request,
) -> Result<Client, Refusal> {
    let client = gateway.config.upstream.client(request.body["model"].as_str()).await?;
    let read = |name: &&'static str| {
        let values: Vec<&str> = headers.get_all(*name).iter().filter_map(|value| value.to_str().ok()).collect();
        (!values.is_empty()).then(|| (*name, values.join(",")))
    };
    let passed: Vec<_> = A::PASSED_HEADERS.iter().filter_map(read).collect();
    if passed.is_empty() || !A::is_spoken_by(&client) {
        return Ok(client);
    }
    Ok(client.with_changes(|options| options.passed_headers = passed)?)
}

/// A stream is made only once there is an answer, so that it holds nothing unchecked and a failure has a status.
fn deliver<A: ServedApi>(request: &Request, body: &serde_json::Value) -> Response {
    if request.body["stream"].as_bool() != Some(true) {
        return ([(CONTENT_TYPE, "application/json")], A::write_body(body)).into_response();
    }
    let events = A::write_events(body, &request.body);
    ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], events).into_response()
}
