//! One HTTP request, and its answer read whole or as a stream.

use std::error::Error;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use futures_util::StreamExt;
use outvet::Finish;
use reqwest::Response;
use reqwest::header::HeaderMap;
use serde_json::Value;
use sse_stream::SseByteStream;

use crate::Options;
use crate::api::{Answer, Partial, rejection};
use crate::endpoint::Endpoint;
use crate::error::{Cause, Failure};
use crate::event::Relay;

/// Connections, set up on first use because reading the system's TLS roots takes milliseconds.
#[derive(Default)]
pub(crate) struct Pool {
    loopback: OnceLock<Result<reqwest::Client, String>>,
    remote: OnceLock<Result<reqwest::Client, String>>,
}

impl Pool {
    fn client(&self, endpoint: &Endpoint) -> Result<&reqwest::Client, Failure> {
        let is_loopback = endpoint.is_plain_loopback();
        let build = || {
            // A redirect would carry `api-key` and its like to another host.
            let builder = reqwest::Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(30));
            let builder = if is_loopback { builder.no_proxy().tls_certs_only([]) } else { builder };
            builder.build().map_err(|error| format!("cannot set up HTTP: {}", root_cause(&error)))
        };
        let client = if is_loopback { &self.loopback } else { &self.remote };
        client.get_or_init(build).as_ref().map_err(Failure::permanent)
    }
}

pub(crate) struct Exchange<'e> {
    pub pool: &'e Pool,
    pub endpoint: &'e Endpoint,
    pub model: &'e str,
    pub options: &'e Options,
}

impl Exchange<'_> {
    pub async fn send(&self, body: String) -> Result<Response, Failure> {
        let request = self.pool.client(self.endpoint)?.post(self.endpoint.url(self.model, self.options.stream));
        let request = request.headers(self.endpoint.headers.clone()).timeout(self.options.timeout).body(body);
        let response = request.send().await.map_err(|error| self.lost(error))?;
        let status = response.status();
        if status.is_redirection() {
            let message = format!("HTTP {}: redirects are not followed; give the final address", status.as_u16());
            return Err(Failure::permanent(message));
        }
        Ok(response)
    }

    /// `partial` keeps what a stream brought before it failed.
    pub async fn post(
        &self,
        body: String,
        partial: &mut Partial,
        relay: &mut Relay<'_, '_>,
    ) -> Result<Answer, Failure> {
        let mut response = self.send(body).await?;
        let status = response.status();
        if status.is_success() && header(response.headers(), "content-type").is_some_and(is_event_stream) {
            return self.read_events(response, partial, relay).await;
        }
        let bytes = self.read_whole(&mut response).await;
        if !status.is_success() {
            // The status decides, even if the body was lost.
            let bytes = bytes.unwrap_or_default();
            let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            return Err(advised(rejection::classify(Some(status.as_u16()), &body), response.headers()));
        }
        let bytes = bytes?;
        let body = serde_json::from_slice(&bytes)
            .map_err(|_| Failure::transient(format!("the answer is not JSON: {}", String::from_utf8_lossy(&bytes))))?;
        let has_tools = ["tools", "functions", "prompt"].iter().any(|name| self.options.extra.contains_key(*name));
        if self.options.opening.is_some() && has_tools && self.endpoint.host.api.calls_tools(&body) {
            partial.tool_turn = Some(body);
            return Err(Failure::permanent("the model called a tool"));
        }
        let answer = self.endpoint.host.api.decode(&body).map_err(|failure| advised(failure, response.headers()))?;
        if self.options.opening.is_some() {
            partial.body = Some(body);
        }
        // The whole reply is here, so there is nothing to abort.
        _ = relay.push(&answer.reply.text);
        Ok(answer)
    }

    pub async fn read_whole(&self, response: &mut Response) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.lost(error))? {
            self.check_size(bytes.len() + chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    async fn read_events(
        &self,
        response: Response,
        partial: &mut Partial,
        relay: &mut Relay<'_, '_>,
    ) -> Result<Answer, Failure> {
        let mut size = 0usize;
        // Bytes are counted before they are parsed, so that one endless event is bounded too.
        let chunks = response.bytes_stream().map(|chunk| {
            let chunk = chunk.map_err(|error| self.lost(error))?;
            size = size.saturating_add(chunk.len());
            self.check_size(size).map(|()| chunk)
        });
        let mut events = std::pin::pin!(SseByteStream::new(chunks));
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(error) => {
                    error.downcast().map_or_else(|other| Failure::transient(other.to_string()), |failure| *failure)
                }
                error => Failure::transient(format!("the stream is malformed: {error}")),
            })?;
            let data = match event.data.as_deref().map(str::trim) {
                None | Some("") => continue,
                Some("[DONE]") => Value::from("[DONE]"),
                // Skipping it could drop words from the middle of a reply.
                Some(data) => serde_json::from_str(data)
                    .map_err(|_| Failure::transient(format!("an event of the stream is not JSON: {data}")))?,
            };
            let shown = partial.text.len();
            let ending = self.endpoint.host.api.read_event(partial, &data)?;
            let flow = relay.push(&partial.text[shown..]);
            if let Some(answer) = ending {
                return Ok(answer);
            }
            if flow.is_break() {
                return Ok(Answer::new(&partial.text, Finish::Aborted, partial.usage));
            }
        }
        Err(Failure::transient("the stream ended before the reply did"))
    }

    fn check_size(&self, size: usize) -> Result<(), Failure> {
        let limit = self.options.max_response_bytes;
        if size > limit {
            return Err(Failure::permanent(format!("the answer is larger than the limit of {limit} bytes")));
        }
        Ok(())
    }

    fn lost(&self, error: reqwest::Error) -> Failure {
        let (origin, error) = (self.endpoint.origin(), error.without_url());
        Failure::transient(if error.is_connect() {
            format!("cannot connect to {origin}: {}", root_cause(&error))
        } else if error.is_timeout() {
            format!("the request to {origin} timed out after {} s", self.options.timeout.as_secs_f64())
        } else {
            format!("the connection to {origin} was lost: {}", root_cause(&error))
        })
    }
}

fn is_event_stream(content_type: &str) -> bool {
    content_type.to_ascii_lowercase().starts_with("text/event-stream")
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

/// Applies what the headers say about trying again.
fn advised(mut failure: Failure, headers: &HeaderMap) -> Failure {
    if let Some(details) = &mut failure.details {
        details.wait = asked_wait(headers).or(details.wait);
    }
    failure.cause = match (failure.cause, header(headers, "x-should-retry")) {
        (Cause::Transient(_), Some("false")) => Cause::Permanent,
        (Cause::Transient(in_body), _) => Cause::Transient(asked_wait(headers).or(in_body)),
        (Cause::Permanent, Some("true")) => Cause::Transient(asked_wait(headers)),
        (cause, _) => cause,
    };
    failure
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    header(headers, "retry-after-ms").and_then(rejection::seconds).map(|wait| wait / 1000).or_else(|| {
        let after = header(headers, "retry-after")?;
        rejection::seconds(after)
            .or_else(|| httpdate::parse_http_date(after).ok()?.duration_since(SystemTime::now()).ok())
    })
}
