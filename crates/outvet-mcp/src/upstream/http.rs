//! A session with a server over Streamable HTTP.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use outvet::Value;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, StatusCode};
use rmcp::transport::common::http_header::{
    EVENT_STREAM_MIME_TYPE, HEADER_MCP_PROTOCOL_VERSION, HEADER_SESSION_ID, JSON_MIME_TYPE,
};
use rmcp::transport::streamable_http_client::{SseError, StreamableHttpClient, StreamableHttpError};
use sse_stream::{Sse, SseStream};
use tokio::sync::mpsc::{Receiver, Sender};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::Event;
use super::endpoint::{Endpoint, cause};
use crate::message::{CALL, INITIALIZE, Id, LIST, MAX_BYTES, Message};
use crate::{Error, headers};

const TIME_TO_ACCEPT: Duration = Duration::from_secs(10);
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);
const RECONNECT_DELAY: Duration = Duration::from_secs(1);

type Events = BoxStream<'static, Result<Sse, SseError>>;

enum Failure {
    Request(String),
    Session(Error),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::Session(Error::Server(format!("cannot be reached: {}", cause(error))))
        } else {
            Self::Request(format!("the connection to the MCP server broke: {}", cause(error)))
        }
    }
}

fn expired() -> Failure {
    Failure::Session(Error::Server("has ended the session".to_owned()))
}

fn cut_off() -> Failure {
    Failure::Request("the MCP server closed the connection before it answered".to_owned())
}

#[derive(Default)]
struct State {
    id: Option<Arc<str>>,
    version: Option<String>,
    /// The schemas of the tools that want arguments repeated as headers.
    schemas: HashMap<String, Value>,
}

struct Session {
    endpoint: Endpoint,
    output: Sender<Event>,
    state: Mutex<State>,
    log: fn(&str),
}

pub async fn run(
    endpoint: Endpoint,
    input: Receiver<Message>,
    output: Sender<Event>,
    log: fn(&str),
) -> Result<(), Error> {
    let session = Arc::new(Session { endpoint, output, state: Mutex::default(), log });
    let ending = tokio::select! {
        ending = dispatch(&session, input) => ending,
        () = session.output.closed() => Ok(()),
    };
    let id = session.state().id.clone();
    if let Some(id) = id {
        let Endpoint { url, client } = &session.endpoint;
        _ = timeout(TIME_TO_CLOSE, client.delete_session(url.clone(), id, None, session.version_header())).await;
    }
    ending
}

async fn dispatch(session: &Arc<Session>, mut input: Receiver<Message>) -> Result<(), Error> {
    let mut requests = JoinSet::new();
    let mut listening = JoinSet::new();
    // Without a session, closing a request's connection is what cancels it.
    let mut stateless = HashMap::<Id, AbortHandle>::new();
    let mut has_input = true;
    while has_input || !requests.is_empty() {
        let message = tokio::select! {
            message = input.recv(), if has_input => message,
            Some(ending) = requests.join_next() => {
                ending.unwrap_or(Ok(()))?;
                stateless.retain(|_, request| !request.is_finished());
                continue;
            }
            Some(Ok(ending)) = listening.join_next() => {
                ending?;
                continue;
            }
            else => continue,
        };
        let Some(message) = message else {
            has_input = false;
            continue;
        };
        if let Some(id) = message.request_id().cloned() {
            let is_stateless = message.own_version().is_some();
            let request = requests.spawn(session.clone().send(message));
            if is_stateless {
                stateless.insert(id, request);
            }
        } else if let Some(request) = message.cancelled_id().and_then(|id| stateless.remove(&id)) {
            request.abort();
        } else {
            let is_start = message.is("notifications/initialized");
            // Waiting keeps the order: a server refuses requests that overtake `initialized`.
            timeout(TIME_TO_ACCEPT, session.clone().send(message)).await.unwrap_or(Ok(()))?;
            if is_start && listening.is_empty() {
                listening.spawn(session.clone().listen());
            }
        }
    }
    Ok(())
}

impl Session {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn version_header(&self) -> HashMap<HeaderName, HeaderValue> {
        let version = self.state().version.as_deref().and_then(|version| version.parse().ok());
        HEADER_MCP_PROTOCOL_VERSION.parse().ok().zip(version).into_iter().collect()
    }

    fn headers(&self, message: &Message) -> HeaderMap {
        let Some(version) = message.own_version() else {
            let mut all: HeaderMap = self.version_header().into_iter().collect();
            if let Some(id) = &self.state().id {
                headers::insert(&mut all, HEADER_SESSION_ID, id);
            }
            return all;
        };
        let mut all = headers::routing(message);
        headers::insert(&mut all, HEADER_MCP_PROTOCOL_VERSION, &version);
        if message.is(CALL)
            && let Some(name) = message.get(&["params", "name"]).as_str()
            && let Some(schema) = self.state().schemas.get(name)
        {
            headers::insert_arguments(&mut all, schema, &message.get(&["params", "arguments"]));
        }
        all
    }

    async fn send(self: Arc<Self>, message: Message) -> Result<(), Error> {
        match (self.post(&message).await, message.request_id()) {
            (Ok(()), _) => {}
            (Err(Failure::Session(error)), _) => return Err(error),
            (Err(Failure::Request(reason)), Some(id)) => _ = self.output.send(Event::Lost(id.clone(), reason)).await,
            (Err(Failure::Request(reason)), None) => (self.log)(&format!("A message was not delivered: {reason}")),
        }
        Ok(())
    }

    async fn post(&self, message: &Message) -> Result<(), Failure> {
        let headers = self.headers(message);
        let has_session = headers.contains_key(HEADER_SESSION_ID);
        let request = self.endpoint.client.post(&*self.endpoint.url).headers(headers);
        let response = request
            .header(ACCEPT, format!("{JSON_MIME_TYPE}, {EVENT_STREAM_MIME_TYPE}"))
            .header(CONTENT_TYPE, JSON_MIME_TYPE)
            .body(message.text().to_owned())
            .send()
            .await?;
        let status = response.status();
        let refused = || Failure::Request(format!("the MCP server answered with HTTP status {status}"));
        if status == StatusCode::NOT_FOUND && has_session {
            return Err(expired());
        }
        let Some(id) = message.request_id() else {
            return if status.is_success() { Ok(()) } else { Err(refused()) };
        };
        if message.is(INITIALIZE) && status.is_success() {
            self.state().id = header(&response, HEADER_SESSION_ID).map(Arc::from);
        }
        let content_type = header(&response, CONTENT_TYPE.as_str()).unwrap_or_default().to_ascii_lowercase();
        if status.is_success() && content_type.starts_with(EVENT_STREAM_MIME_TYPE) {
            return self.follow(events(response), message).await;
        }
        let answer = Message::read(&body(response).await?).ok();
        let is_answer =
            |answer: &Message| answer.response_id() == Some(id) || answer.get(&["error", "code"]).as_i64().is_some();
        let mut answer = answer.filter(is_answer).ok_or_else(refused)?;
        // An error from the transport has no id, or one of its own.
        if answer.id.as_ref() != Some(id) {
            answer.set_id(id.clone());
        }
        self.deliver(answer, Some(message)).await;
        Ok(())
    }

    /// Passes on a request's stream up to its response. A server may close it early, for the client to resume.
    async fn follow(&self, mut events: Events, request: &Message) -> Result<(), Failure> {
        let mut position = Position::default();
        while !self.pass_on(events, Some(request), &mut position).await {
            if position.event.is_none() || request.own_version().is_some() {
                return Err(cut_off());
            }
            sleep(position.delay.unwrap_or(RECONNECT_DELAY)).await;
            events = self.open_stream(&position).await?;
        }
        Ok(())
    }

    /// Passes on what the server says outside any request, if it has a stream for that.
    async fn listen(self: Arc<Self>) -> Result<(), Error> {
        let mut position = Position::default();
        let mut has_stream = false;
        loop {
            match self.open_stream(&position).await {
                Ok(events) => _ = self.pass_on(events, None, &mut position).await,
                Err(Failure::Session(error)) if has_stream => return Err(error),
                Err(_) if has_stream => {}
                Err(_) => return Ok(()),
            }
            has_stream = true;
            sleep(position.delay.unwrap_or_default().max(RECONNECT_DELAY)).await;
        }
    }

    async fn open_stream(&self, position: &Position) -> Result<Events, Failure> {
        let Endpoint { url, client } = &self.endpoint;
        let id = self.state().id.clone();
        let event = position.event.clone();
        let stream =
            client.get_stream_with_max_sse_event_size(url.clone(), id, event, None, self.version_header(), MAX_BYTES);
        stream.await.map_err(|error| match error {
            StreamableHttpError::Client(error) => error.into(),
            StreamableHttpError::SessionExpired => expired(),
            _ => cut_off(),
        })
    }

    /// Whether the response to `request` came.
    async fn pass_on(&self, mut events: Events, request: Option<&Message>, position: &mut Position) -> bool {
        while let Some(Ok(event)) = events.next().await {
            position.event = event.id.or(position.event.take());
            position.delay = event.retry.map(Duration::from_millis).or(position.delay);
            let Some(message) = event.data.and_then(|data| Message::read(&data).ok()) else { continue };
            let is_last = request.is_some_and(|request| message.response_id() == request.request_id());
            self.deliver(message, request).await;
            if is_last {
                return true;
            }
        }
        false
    }

    async fn deliver(&self, mut message: Message, request: Option<&Message>) {
        if let Some(request) = request {
            message.related = request.id.clone();
            if message.response_id() == request.request_id() {
                self.state().learn(request, &message);
            }
        }
        _ = self.output.send(Event::Message(message)).await;
    }
}

impl State {
    fn learn(&mut self, request: &Message, response: &Message) {
        if request.is(INITIALIZE) {
            self.version = response.get(&["result", "protocolVersion"]).as_str().map(str::to_owned);
        } else if request.is(LIST) && (!self.schemas.is_empty() || response.text().contains("x-mcp-header")) {
            for tool in response.get(&["result", "tools"]).as_array().unwrap_or_default() {
                self.schemas.extend(tool["name"].as_str().map(|name| (name.to_owned(), tool["inputSchema"].clone())));
            }
        }
    }
}

/// Where to resume a stream, and how soon.
#[derive(Default)]
struct Position {
    event: Option<String>,
    delay: Option<Duration>,
}

fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

async fn body(mut response: Response) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > MAX_BYTES {
            return Err(Failure::Request(format!("the response is over the limit of {} MiB", MAX_BYTES >> 20)));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8(bytes).unwrap_or_default())
}

/// The stream ends at an event that is too large.
fn events(response: Response) -> Events {
    let unfinished = Arc::new(AtomicUsize::new(0));
    let counted = unfinished.clone();
    let chunks = response.bytes_stream().take_while(move |chunk| {
        let bytes = chunk.as_ref().map_or(0, |chunk| chunk.len());
        std::future::ready(counted.fetch_add(bytes, Ordering::Relaxed) <= MAX_BYTES)
    });
    SseStream::from_bytes_stream(chunks).inspect(move |_| unfinished.store(0, Ordering::Relaxed)).boxed()
}
