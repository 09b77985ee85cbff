//! Who may ask, and how much.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use outvet::{Map, Value};
use subtle::ConstantTimeEq;

use crate::refusal::Refusal;
use crate::{Gateway, Shared};

pub fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap_or("?").trim())
}

/// A browser sends no key by itself, so this matters only without one. `Host` gives away a name that was pointed here.
pub async fn refuse_other_sites(State(gateway): Shared, request: Request, next: Next) -> Result<Response, Refusal> {
    let host = header(request.headers(), "host");
    let origin = header(request.headers(), "origin");
    let is_loopback = |host: Authority| {
        let name = host.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    let is_own = host.is_none_or(|host| host.parse().is_ok_and(is_loopback))
        && origin.is_none_or(|origin| host.is_some() && origin.strip_prefix("http://") == host);
    if is_own || gateway.config.api_key.is_some() {
        return Ok(next.run(request).await);
    }
    let message = "without OUTVET_API_KEY, the gateway answers only at localhost, and to no other site's page";
    Err(Refusal::new(StatusCode::FORBIDDEN, "other_site", message))
}

fn has_key(headers: &HeaderMap, key: &str) -> bool {
    let bearer = header(headers, "authorization")
        .and_then(|value| value.split_once(' '))
        .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then(|| token.trim()));
    let given = [bearer, header(headers, "api-key"), header(headers, "x-api-key")];
    given.iter().flatten().any(|own| own.as_bytes().ct_eq(key.as_bytes()).into())
}

pub async fn authorise(State(gateway): Shared, request: Request, next: Next) -> Result<Response, Refusal> {
    if gateway.config.api_key.as_ref().is_some_and(|key| !has_key(request.headers(), key)) {
        let message = "send the gateway's key as `Authorization: Bearer KEY` or `x-api-key: KEY`";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message));
    }
    Ok(next.run(request).await)
}

pub async fn limit(State(gateway): Shared, request: Request, next: Next) -> Result<Response, Refusal> {
    let slot = gateway.slots.clone().try_acquire_owned().map_err(|_| {
        let message = format!("{} requests are in flight, which is the limit", gateway.config.max_concurrent);
        Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too_many_requests", message)
    })?;
    let response = next.run(request).await;
    if response.body().size_hint().exact().is_some() {
        return Ok(response);
    }
    // A stream keeps its slot until it ends.
    Ok(response.map(|body| Body::from_stream(body.into_data_stream().inspect(move |_| _ = &slot))))
}

/// A request's JSON object, with every digit of its numbers.
pub struct Fields(pub Map);

impl FromRequest<Arc<Gateway>> for Fields {
    type Rejection = Refusal;

    async fn from_request(request: Request, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        let invalid = |message: String| Refusal::new(StatusCode::BAD_REQUEST, "invalid_json", message);
        // A client that sends more slowly holds a slot for nothing.
        let limit = gateway.time_limits.body;
        let slow = |_| {
            let message = format!("the body took over {} s to arrive", limit.as_secs());
            Refusal::new(StatusCode::REQUEST_TIMEOUT, "timeout", message)
        };
        let reading = read(request.into_body(), gateway.config.max_body_bytes);
        let bytes = tokio::time::timeout(limit, reading).await.map_err(slow)??;
        let text = str::from_utf8(&bytes).map_err(|_| invalid("the body is not UTF-8 text".to_owned()))?;
        match crate::offload_if_large(text.len(), || text.trim_start_matches('\u{feff}').parse()) {
            Ok(Value::Object(fields)) => Ok(Self(fields)),
            Ok(_) => Err(invalid("the body must be a JSON object".to_owned())),
            Err(error) => Err(invalid(format!("the body is not JSON: {error}"))),
        }
    }
}

async fn read(body: Body, limit: usize) -> Result<Vec<u8>, Refusal> {
    let declared = body.size_hint().lower();
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    while declared <= limit as u64 && bytes.len() <= limit {
        match chunks.next().await {
            Some(Ok(chunk)) => bytes.extend_from_slice(&chunk),
            Some(Err(_)) => return Err(Refusal::new(StatusCode::BAD_REQUEST, "invalid_json", "the body was cut off")),
            None => return Ok(bytes),
        }
    }
    // A client that is still sending would see a reset connection in place of the refusal.
    tokio::spawn(tokio::time::timeout(
        Duration::from_secs(2),
        chunks.take_while(|chunk| std::future::ready(chunk.is_ok())).count(),
    ));
    let message = format!("the body is larger than the limit of {limit} bytes");
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message))
}
