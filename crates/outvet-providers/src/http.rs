//! One HTTP request, and its answer read whole or as a stream.

use std::error::Error;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use futures_util::{Stream, StreamExt};
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use crate::api::{Answer, Api, Chat, Converse, Ollama, Partial, converse_errors, ollama, rejection};
use crate::credentials::Ambient;
use crate::endpoint::Endpoint;
use crate::error::{Cause, Failure};
use crate::event::Relay;
use crate::stream::Reader;
use crate::{Options, event_stream};

/// Connections, set up on first use because reading the system's TLS roots takes milliseconds.
#[derive(Default)]
pub(crate) struct Pool {
    loopback: OnceLock<Result<reqwest::Client, String>>,
    remote: OnceLock<Result<reqwest::Client, String>>,
    pub ambient: Ambient,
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
    pub api: &'static dyn Api,
    pub model: &'e str,
    pub options: &'e Options,
}

impl Exchange<'_> {
    pub async fn send(&self, body: String) -> Result<Response, Failure> {
        let (url, body) = self.endpoint.prepare(self.api, self.model, self.options.stream, body)?;
        self.dispatch(self.request(Method::POST, url)?.body(body)).await
    }

    /// A request with the endpoint's headers, so `url` has to be the endpoint's.
    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        let request = self.pool.client(self.endpoint)?.request(method, url).headers(crate::trace::outgoing_headers());
        Ok(request.headers(self.endpoint.headers.clone()).timeout(self.options.timeout))
    }

    pub async fn dispatch(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = self.send_authorized(request).await?;
        let status = response.status();
        if status.is_redirection() {
            let message = format!("HTTP {}: redirects are not followed; give the final address", status.as_u16());
            return Err(Failure::new(Cause::Route, message));
        }
        Ok(response)
    }

    /// A credential can be revoked or expire on the way, so a refused request is sent once more with a new one.
    async fn send_authorized(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let lost = |error| self.transport_failure(error);
        let Some(authorizer) = &self.endpoint.authorizer else { return request.send().await.map_err(lost) };
        let (client, request) = request.build_split();
        let mut request = request.map_err(lost)?;
        // A body that is read as it goes out cannot be sent again.
        let mut spare = request.try_clone();
        loop {
            authorizer.authorize(&mut request).await?;
            let sent = request.headers().clone();
            let response = client.execute(request).await.map_err(lost)?;
            if !refuses_credential(&response) {
                return Ok(response);
            }
            authorizer.discard(&sent);
            match spare.take() {
                Some(again) => request = again,
                None => return Ok(response),
            }
        }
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
        let content_type = header(response.headers(), "content-type").unwrap_or_default().to_ascii_lowercase();
        if status.is_success() && content_type.starts_with("text/event-stream") {
            // Ollama's own API sends no events, so these come from a server that takes any path for Chat Completions.
            let api: &'static dyn Api = if self.api.is(&Ollama) { &Chat } else { self.api };
            return Reader { api, partial, relay }.read_events(self.chunks(response)).await;
        }
        if status.is_success() && content_type.starts_with("application/x-ndjson") {
            return Reader { api: self.api, partial, relay }.read_lines(self.chunks(response)).await;
        }
        if status.is_success() && content_type.starts_with(event_stream::CONTENT_TYPE) && self.api.is(&Converse) {
            return Reader { api: self.api, partial, relay }.read_frames(self.chunks(response)).await;
        }
        let (body, bytes) = self.read_json(&mut response).await?;
        if self.options.opening.is_some() && self.options.has_tools() && self.api.calls_tools(&body) {
            partial.tool_turn = Some(self.api.with_exact_arguments(body, &bytes));
            return Err(Failure::permanent("the model called a tool"));
        }
        partial.response.keep_body(&body, String::from_utf8_lossy(&bytes).into_owned());
        let answer =
            self.api.read_body(partial, &body).map_err(|failure| with_retry_advice(failure, response.headers()))?;
        if self.options.opening.is_some() {
            partial.body = Some(self.api.with_exact_arguments(body, &bytes));
        }
        // The whole reply is here, so there is nothing to abort.
        _ = relay.push(&answer.reply.text);
        Ok(answer)
    }

    /// The body of an answer, for the gateway to read. An error in its place is a failure.
    pub async fn post_for_body(&self, body: String) -> Result<Value, Failure> {
        let mut response = self.send(body).await?;
        let (body, bytes) = self.read_json(&mut response).await?;
        if !body["error"].is_null() {
            return Err(with_retry_advice(rejection::classify(None, &body), response.headers()));
        }
        if !self.api.is_own_body(&body) {
            return Err(Failure::transient(format!("the answer is not one of {}", self.api.name())));
        }
        Ok(self.api.with_exact_arguments(body, &bytes))
    }

    /// The body of a success, and its bytes.
    pub async fn read_json(&self, response: &mut Response) -> Result<(Value, Vec<u8>), Failure> {
        let status = response.status();
        let bytes = self.read_whole(response).await;
        if !status.is_success() {
            // The status decides, even if the body was lost.
            return Err(with_retry_advice(
                self.rejected(status.as_u16(), response.headers(), &bytes.unwrap_or_default()),
                response.headers(),
            ));
        }
        let bytes = bytes?;
        let body = serde_json::from_slice(&bytes).map_err(|_| {
            // A web server may answer any path that it lacks with its front page.
            let cause = if self.api.is(&Ollama) { Cause::Route } else { Cause::Transient(None) };
            Failure::new(cause, format!("the answer is not JSON: {}", String::from_utf8_lossy(&bytes)))
        })?;
        Ok((body, bytes))
    }

    fn rejected(&self, status: u16, headers: &HeaderMap, bytes: &[u8]) -> Failure {
        let body = serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
        let mut failure = if self.api.is(&Converse) {
            converse_errors::classify(Some(status), header(headers, converse_errors::TYPE_HEADER), &body)
        } else {
            rejection::classify(Some(status), &body)
        };
        let is_lasting = matches!(failure.cause, Cause::Permanent | Cause::Field) || status == 501;
        if self.api.is(&Ollama) && is_lasting && ollama::is_missing(status, &body) {
            failure.cause = Cause::Route;
        }
        if matches!(status, 401 | 403)
            && let Some(sources) = self.endpoint.credential_sources()
        {
            failure.message = format!("{}; {sources}", failure.message.trim_end_matches('.'));
        }
        failure
    }

    pub async fn read_whole(&self, response: &mut Response) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.transport_failure(error))? {
            self.check_size(bytes.len() + chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// Bytes are counted before they are parsed, so that one endless event is bounded too.
    fn chunks(&self, response: Response) -> impl Stream<Item = Result<Vec<u8>, Failure>> {
        let mut size = 0usize;
        response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| self.transport_failure(error))?;
            size = size.saturating_add(chunk.len());
            self.check_size(size).map(|()| chunk.into())
        })
    }

    fn check_size(&self, size: usize) -> Result<(), Failure> {
        let limit = self.options.max_response_bytes;
        if size > limit {
            return Err(Failure::permanent(format!("the answer is larger than the limit of {limit} bytes")));
        }
        Ok(())
    }

    pub fn transport_failure(&self, error: reqwest::Error) -> Failure {
        let origin = self.endpoint.origin();
        let error = error.without_url();
        Failure::transient(if error.is_connect() {
            format!("cannot connect to {origin}: {}", root_cause(&error))
        } else if error.is_timeout() {
            format!("the request to {origin} timed out after {} s", self.options.timeout.as_secs_f64())
        } else {
            format!("the connection to {origin} was lost: {}", root_cause(&error))
        })
    }
}

/// AWS answers 403 to a session that has expired.
fn refuses_credential(response: &Response) -> bool {
    let kind = header(response.headers(), converse_errors::TYPE_HEADER).unwrap_or_default();
    response.status() == StatusCode::UNAUTHORIZED || kind.starts_with("ExpiredToken")
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

/// Applies what the headers say about trying again.
fn with_retry_advice(mut failure: Failure, headers: &HeaderMap) -> Failure {
    if let Some(details) = &mut failure.details {
        details.wait = asked_wait(headers).or(details.wait);
    }
    failure.cause = match (failure.cause, header(headers, "x-should-retry")) {
        (Cause::Transient(_), Some("false")) => Cause::Permanent,
        (Cause::Transient(in_body), _) => Cause::Transient(asked_wait(headers).or(in_body)),
        (Cause::Permanent | Cause::Field, Some("true")) => Cause::Transient(asked_wait(headers)),
        (cause, _) => cause,
    };
    failure
}

pub(crate) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    header(headers, "retry-after-ms").and_then(rejection::seconds).map(|wait| wait / 1000).or_else(|| {
        let after = header(headers, "retry-after")?;
        rejection::seconds(after)
            .or_else(|| httpdate::parse_http_date(after).ok()?.duration_since(SystemTime::now()).ok())
    })
}
