//! Who may connect.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use super::Refusal;
use crate::Proxy;

fn is_loopback(host: Authority) -> bool {
    let name = host.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

pub async fn require(State(proxy): State<Arc<Proxy>>, request: Request, next: Next) -> Result<Response, Refusal> {
    let [host, origin, authorization] = ["host", "origin", "authorization"]
        .map(|name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default()));
    let is_other_site = origin.is_some_and(|origin| host.is_none() || origin.split_once("://").unzip().1 != host);
    // `Host` gives away a name that another site has pointed at this machine.
    let is_other_host = proxy.config.api_key.is_none() && host.is_some_and(|host| !host.parse().is_ok_and(is_loopback));
    if is_other_site || is_other_host {
        let reason = "other sites' pages are not answered, and without OUTVET_API_KEY only localhost is";
        return Err(Refusal::new(StatusCode::FORBIDDEN, None, reason));
    }
    if let Some(key) = &proxy.config.api_key {
        let (scheme, token) = authorization.and_then(|value| value.split_once(' ')).unwrap_or_default();
        if !scheme.eq_ignore_ascii_case("bearer") || !bool::from(token.trim().as_bytes().ct_eq(key.as_bytes())) {
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, None, "send the key as `Authorization: Bearer KEY`"));
        }
    }
    Ok(next.run(request).await)
}
