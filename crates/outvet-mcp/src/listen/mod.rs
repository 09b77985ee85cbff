//! Serves clients over Streamable HTTP.

mod access;
mod sessions;
mod streams;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use futures_util::{Stream, StreamExt};
use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::transport::common::http_header::{HEADER_SESSION_ID, JSON_MIME_TYPE};
use serde_json::json;
use tokio::net::TcpListener;

use self::sessions::Sessions;
use crate::message::{INITIALIZE, Id, MAX_BYTES, Message};
use crate::{Error, Proxy, headers};

type Shared = State<Arc<Sessions>>;

/// An HTTP status, and the JSON-RPC error that goes with it.
struct Refusal(StatusCode, Box<Message>);

impl Refusal {
    fn new(status: StatusCode, id: Option<&Id>, reason: &str) -> Self {
        Self(status, Box::new(Message::error(id, ErrorCode::INVALID_REQUEST, reason)))
    }

    fn bad_request(answer: Message) -> Self {
        Self(StatusCode::BAD_REQUEST, Box::new(answer))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, [(CONTENT_TYPE, JSON_MIME_TYPE)], self.1.text().to_owned()).into_response()
    }
}

pub async fn serve(proxy: Arc<Proxy>, address: SocketAddr) -> Result<(), Error> {
    if !address.ip().is_loopback() && proxy.config.api_key.is_none() {
        return Err(Error::Usage("to listen beyond loopback, set OUTVET_API_KEY".to_owned()));
    }
    let cannot_listen = |error| Error::Usage(format!("cannot listen on {address}: {error}"));
    let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
    (proxy.config.log)(&format!("Listening on http://{}/mcp", listener.local_addr().unwrap_or(address)));
    let sessions = Arc::new(Sessions::new(proxy.clone()));
    let routes = Router::new()
        .route("/mcp", get(open_stream).post(receive).delete(end_session))
        .layer(DefaultBodyLimit::max(MAX_BYTES))
        .layer(middleware::from_fn_with_state(proxy.clone(), access::require))
        .with_state(sessions.clone());
    let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
    tokio::spawn(axum::serve(listener, routes).into_future());
    sessions.supervise().await
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get(HEADER_SESSION_ID).map(|id| id.to_str().unwrap_or_default())
}

fn no_session(id: Option<&Id>) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, id, "send `initialize` first, and then its Mcp-Session-Id")
}

fn events(messages: impl Stream<Item = Message> + Send + 'static) -> Response {
    let events = messages.map(|message| Ok::<_, Infallible>(Event::default().data(message.text())));
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

async fn receive(State(sessions): Shared, given: HeaderMap, body: String) -> Result<Response, Refusal> {
    let message = Message::read_from_client(&body).map_err(Refusal::bad_request)?;
    let id = message.request_id().cloned();
    let mut new_id = None;
    let session = if let Some(name) = session_id(&given) {
        sessions.find(name)?
    } else if id.is_none() {
        // Without a session there is nothing that a notification or a response could refer to.
        return Ok(StatusCode::ACCEPTED.into_response());
    } else if message.is(INITIALIZE) {
        let (name, session) = sessions.start(id.as_ref())?;
        new_id = Some([(HEADER_SESSION_ID, name)]);
        session
    } else {
        require_stateless(&sessions.proxy, &message, &given)?;
        sessions.shared(id.as_ref())?
    };
    match id {
        Some(id) => Ok((new_id, events(session.request(id, message).await?)).into_response()),
        None => session.notify(message).await.map(|()| StatusCode::ACCEPTED.into_response()),
    }
}

fn require_stateless(proxy: &Proxy, request: &Message, given: &HeaderMap) -> Result<(), Refusal> {
    let id = request.request_id();
    let version = request.own_version().ok_or_else(|| no_session(id))?;
    // This is the error after which a client falls back to a revision with sessions.
    if proxy.config.contract.reads_calls() {
        let reason = "the contract reads earlier calls, which needs a session; connect with `initialize`";
        let mut answer = Message::error(id, ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, reason);
        let supported = ProtocolVersion::KNOWN_VERSIONS.iter().filter(|known| **known < ProtocolVersion::NO_INITIALIZE);
        answer.set(&["error", "data"], json!({"requested": version, "supported": supported.collect::<Vec<_>>()}));
        return Err(Refusal::bad_request(answer));
    }
    for (name, expected) in &headers::routing(request) {
        if given.get(name) != Some(expected) {
            let reason = format!("the header {name} does not match the body");
            return Err(Refusal::bad_request(Message::error(id, ErrorCode::HEADER_MISMATCH, &reason)));
        }
    }
    Ok(())
}

async fn open_stream(State(sessions): Shared, given: HeaderMap) -> Result<Response, Refusal> {
    let Some(name) = session_id(&given) else { return Ok(StatusCode::METHOD_NOT_ALLOWED.into_response()) };
    Ok(events(sessions.find(name)?.listen()))
}

async fn end_session(State(sessions): Shared, given: HeaderMap) -> Result<StatusCode, Refusal> {
    sessions.end(session_id(&given).ok_or_else(|| no_session(None))?);
    Ok(StatusCode::OK)
}
