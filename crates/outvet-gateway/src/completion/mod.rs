//! The handler for requests to a model, which is the same for every API that is served.

mod calls;
mod job;
mod request;
mod sieve;
mod warnings;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use outvet::{Map, Value};
use outvet_providers::forward::{self, API_PREFIXES, Forwarded, ServedApi};

use crate::guard::Fields;
use crate::log::LogFields;
use crate::refusal::Refusal;
use crate::{Gateway, Shared};
use job::{Ending, Job};
use request::{HeldTo, Request, Terms};

pub async fn answer<A: ServedApi>(
    State(gateway): Shared,
    headers: HeaderMap,
    Fields(body): Fields,
) -> Result<Response, Refusal> {
    let mut request = Request::read(&headers, body)?;
    let Some(Terms { label, held_to }) = request.terms::<A>(&gateway)? else {
        return pass_through::<A>(&gateway, request).await;
    };
    let client = gateway.config.upstream.client(request.body["model"].as_str()).await?;
    let mut job = Job::new(&gateway, client, label);
    let Ending { outcome, body } = match held_to {
        HeldTo::Answer(contract) => job.run::<A>(&request, &contract).await?.ending::<A>(&request),
        HeldTo::Calls { calls, answer } => calls::ask::<A>(&mut job, &mut request, &calls, answer.as_ref()).await?,
    };
    let mut response = match body {
        Ok(body) => deliver::<A>(&request, &body),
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
    // The answer is not read, so its tokens are not known.
    let cost = client.initial_cost().filter(|_| status.is_success()).map(|_| outvet::Cost::UNKNOWN);
    gateway.metrics.count_cost("", cost);
    Ok(LogFields { outcome: "passed_through", cost, ..LogFields::default() }.attach(response))
}
