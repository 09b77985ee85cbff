//! Who may see the documents.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

pub(super) type Key = Option<Arc<str>>;

/// Images and scans are shown from blobs, and a browser's viewer for PDF counts as an object.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src blob: data:; frame-src blob:; object-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 4] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

fn header<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    request.headers().get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap_or("?").trim())
}

fn is_loopback(host: &str) -> bool {
    host.parse().is_ok_and(|host: Authority| {
        let name = host.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

/// `Host` gives away a name that was pointed at this machine. With a key, the server may have any name.
pub(super) async fn refuse_other_sites(State(key): State<Key>, request: Request, next: Next) -> Response {
    let host = header(&request, "host");
    let is_own_origin = |origin: &str| origin.split_once("://").is_some_and(|(_, own)| Some(own) == host);
    let is_own =
        (key.is_some() || host.is_some_and(is_loopback)) && header(&request, "origin").is_none_or(is_own_origin);
    let message = "This server answers no other site's page, and without OUTVET_API_KEY only at localhost.";
    let mut response = if is_own { next.run(request).await } else { (StatusCode::FORBIDDEN, message).into_response() };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) async fn authorise(State(key): State<Key>, request: Request, next: Next) -> Response {
    let given = header(&request, "authorization").and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
    if key.is_some_and(|key| !bool::from(given.as_bytes().ct_eq(key.as_bytes()))) {
        return (StatusCode::UNAUTHORIZED, "Send the key as `Authorization: Bearer KEY`.").into_response();
    }
    next.run(request).await
}
