//! What extraction needs to send a client's requests through a batch API. It may change in any release.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, stream};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Body, Method, RequestBuilder, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::{Answer, Api, Partial, rejection};
use crate::client::Backend;
use crate::endpoint::Endpoint;
use crate::error::{Cause, Failure};
use crate::http::{Exchange, Pool};
use crate::{Client, SetupError};

/// Takes the place of HTTP for a client, so that a run reacts to a batch's answers as it does to direct ones.
pub trait Courier: Send + Sync {
    /// What became of the request, or `None` if that is not known yet. `repeats` counts how often it has just failed.
    fn outcome(&self, body: &str, attempt: usize, repeats: usize) -> Option<Outcome>;
}

/// What became of one request of a batch.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// A reply or an error, as a direct request would have got it.
    Answered { status: u16, body: String },
    /// It was not answered, and is worth asking again.
    Lost(String),
    /// It was not answered, and is not to be asked again.
    Dropped(String),
}

impl Outcome {
    pub(crate) fn read(self, api: &'static dyn Api, partial: &mut Partial) -> Result<Answer, Failure> {
        let (status, text) = match self {
            Self::Answered { status, body } => (status, body),
            Self::Lost(reason) => return Err(Failure::transient(reason)),
            Self::Dropped(reason) => return Err(Failure::permanent(reason)),
        };
        let body = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(text.as_str()));
        if !(200..300).contains(&status) {
            return Err(rejection::classify(Some(status), &body));
        }
        partial.response.keep_body(&body, text);
        api.read_body(partial, &body)
    }
}

/// The same client, and its fallback, with the courier that `courier_for` gives each.
pub fn with_couriers(
    client: &Client,
    courier_for: &mut dyn FnMut(Service) -> Arc<dyn Courier>,
) -> Result<Client, SetupError> {
    let mut batched = client.clone();
    batched.courier = Some(courier_for(Service::of(client)?));
    Arc::make_mut(&mut batched.options).stream = false;
    if let Some(fallback) = &client.fallback {
        batched.fallback = Some(Box::new(with_couriers(fallback, courier_for)?));
    }
    batched.with_budget_checked()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchApi {
    /// With the path that each line names.
    OpenAi(&'static str),
    Anthropic,
}

/// A call to a batch API that failed. The message holds no key.
#[derive(Debug)]
pub struct CallError {
    pub message: String,
    /// Absent if no answer came.
    pub status: Option<u16>,
    pub is_transient: bool,
    /// How long the provider asks its clients to wait.
    pub wait: Option<Duration>,
}

/// A provider's batch API, with a client's address and keys. Every path is under that address.
#[derive(Clone)]
pub struct Service {
    pub api: BatchApi,
    client: Client,
    pool: Arc<Pool>,
    endpoint: Arc<Endpoint>,
}

impl Service {
    pub fn of(client: &Client) -> Result<Self, SetupError> {
        let refusal = |name: &str| {
            let known = "`openai:`, `openai-chat:` and `anthropic:`";
            SetupError::Usage(format!("batches cannot be sent to `{name}`; they work with {known}"))
        };
        let (pool, endpoint) = match &client.backend {
            Backend::Http(pool, endpoint) => (pool.clone(), endpoint.clone()),
            #[cfg(feature = "local")]
            Backend::Local(_) => return Err(refusal("local")),
            Backend::Scripted(_) => return Err(refusal("scripted")),
        };
        let api = match endpoint.provider.name {
            "openai" => BatchApi::OpenAi("/v1/responses"),
            "openai-chat" => BatchApi::OpenAi("/v1/chat/completions"),
            "anthropic" => BatchApi::Anthropic,
            other => return Err(refusal(other)),
        };
        Ok(Self { api, client: client.clone(), pool, endpoint })
    }

    /// Where direct requests would go, without the parts that may hold a secret.
    pub fn address(&self) -> String {
        self.endpoint.address(&self.client.model)
    }

    pub fn model(&self) -> &str {
        &self.client.model
    }

    pub fn without_secrets(&self, text: &str) -> String {
        self.endpoint.without_secrets(text)
    }

    /// A provider's words, fit to show.
    pub fn for_display(&self, words: &str) -> String {
        self.endpoint.for_display(words)
    }

    /// `path` follows the API's version, as `["batches"]` does.
    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Value, CallError> {
        let request = self.request(Method::GET, path, query);
        self.json(request).await.map_err(|failure| self.explain(failure))
    }

    /// Sends `length` bytes, which are read as they go out.
    pub async fn post(
        &self,
        path: &[&str],
        content_type: &'static str,
        length: u64,
        body: impl Read + Send + 'static,
    ) -> Result<Value, CallError> {
        let headers = [(CONTENT_TYPE, HeaderValue::from_static(content_type)), (CONTENT_LENGTH, length.into())];
        let request = self.request(Method::POST, path, &[]);
        let request =
            request.map(|request| request.headers(HeaderMap::from_iter(headers)).body(Body::wrap_stream(chunks(body))));
        self.json(request).await.map_err(|failure| self.explain(failure))
    }

    pub async fn download(&self, path: &[&str]) -> Result<Download<'_>, CallError> {
        let response = self.send(self.request(Method::GET, path, &[])).await;
        Ok(Download { service: self, response: response.map_err(|failure| self.explain(failure))? })
    }

    fn exchange(&self) -> Exchange<'_> {
        let Self { client, pool, endpoint, .. } = self;
        Exchange { pool, endpoint, api: endpoint.provider.api, model: &client.model, options: &client.options }
    }

    fn request(&self, method: Method, path: &[&str], query: &[(&str, &str)]) -> Result<RequestBuilder, Failure> {
        let mut url = self.endpoint.url(self.endpoint.provider.api, &self.client.model, false);
        if let Ok(mut segments) = url.path_segments_mut() {
            if self.api == BatchApi::OpenAi("/v1/chat/completions") {
                segments.pop();
            }
            segments.pop().extend(path);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.exchange().request(method, url)
    }

    /// The response, if it is a success.
    async fn send(&self, request: Result<RequestBuilder, Failure>) -> Result<Response, Failure> {
        let exchange = self.exchange();
        let mut response = exchange.dispatch(request?).await?;
        if !response.status().is_success() {
            exchange.read_json(&mut response).await?;
        }
        Ok(response)
    }

    async fn json(&self, request: Result<RequestBuilder, Failure>) -> Result<Value, Failure> {
        let mut response = self.send(request).await?;
        Ok(self.exchange().read_json(&mut response).await?.0)
    }

    fn explain(&self, failure: Failure) -> CallError {
        CallError {
            message: self.for_display(&failure.message),
            status: failure.details.as_ref().and_then(|details| details.status),
            is_transient: matches!(failure.cause, Cause::Transient(_)),
            wait: failure.details.and_then(|details| details.wait),
        }
    }
}

/// A file on its way from the provider.
pub struct Download<'s> {
    service: &'s Service,
    response: Response,
}

impl Download<'_> {
    /// The next bytes, or `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, CallError> {
        match self.response.chunk().await {
            Ok(chunk) => Ok(chunk.map(Vec::from)),
            Err(error) => Err(self.service.explain(self.service.exchange().transport_failure(error))),
        }
    }
}

fn chunks(mut source: impl Read + Send + 'static) -> impl Stream<Item = io::Result<Vec<u8>>> + Send {
    stream::iter(std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        match source.by_ref().take(256 << 10).read_to_end(&mut chunk) {
            Ok(0) => None,
            read => Some(read.map(|_| chunk)),
        }
    }))
}
