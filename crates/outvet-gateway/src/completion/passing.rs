//! Requests with nothing to check, which go to an upstream of the same API as they are.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use outvet::Cost;
use outvet_providers::Client;
use outvet_providers::forward::{self, API_PREFIXES, Anthropic, BadRequest, Forwarded, ServedApi};

use super::client_for;
use super::request::Request;
use crate::guard::Fields;
use crate::log::LogFields;
use crate::refusal::Refusal;
use crate::{Gateway, Shared};

const RELAYED_HEADERS: [&str; 6] =
    ["content-type", "retry-after", "retry-after-ms", "x-should-retry", "x-request-id", "request-id"];

pub async fn pass_through<A: ServedApi>(
    gateway: &Gateway,
    headers: &HeaderMap,
    request: Request,
) -> Result<Response, Refusal> {
    let Some(client) = client_of_same_api::<A>(gateway, headers, &request).await? else {
        let message = format!(
            "the request has no schema and names no contract, and it cannot be passed through, since the upstream has \
             another API ({API_PREFIXES}); send a JSON Schema, or the header x-outvet-contract"
        );
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "schema_required", message));
    };
    let sent = forward::forward(&client, request.into_text(&client)).await;
    // The answer is not read, so its tokens are not known.
    let is_answered = sent.as_ref().is_ok_and(|answer| answer.status.is_success());
    let cost = client.initial_cost().filter(|_| is_answered).map(|_| Cost::UNKNOWN);
    gateway.metrics.count_cost("", cost);
    relay(sent, cost)
}

/// The count is of the request as it came, without what a contract would add to its prompt.
pub async fn count_tokens(
    State(gateway): Shared,
    headers: HeaderMap,
    Fields(body): Fields,
) -> Result<Response, Refusal> {
    let request = Request::read(&headers, body)?;
    let client = client_of_same_api::<Anthropic>(&gateway, &headers, &request).await?;
    let client = client.ok_or_else(|| BadRequest::needs_same_api("model", "a request to count tokens"))?;
    relay(forward::count_tokens(&client, request.into_text(&client)).await, None)
}

/// It does not load the embedded model.
async fn client_of_same_api<A: ServedApi>(
    gateway: &Gateway,
    headers: &HeaderMap,
    request: &Request,
) -> Result<Option<Client>, Refusal> {
    if gateway.config.upstream.is_embedded() {
        return Ok(None);
    }
    Ok(Some(client_for::<A>(gateway, headers, request).await?).filter(A::is_spoken_by))
}

fn relay(sent: Result<Forwarded, String>, cost: Option<Cost>) -> Result<Response, Refusal> {
    let Forwarded { status, headers, body } =
        sent.map_err(|message| Refusal::new(StatusCode::BAD_GATEWAY, "provider_error", message))?;
    let mut response = (status, Body::from_stream(body)).into_response();
    for name in RELAYED_HEADERS {
        if let Some(value) = headers.get(name) {
            response.headers_mut().insert(name, value.clone());
        }
    }
    Ok(LogFields { outcome: "passed_through", cost, ..LogFields::default() }.attach(response))
}
