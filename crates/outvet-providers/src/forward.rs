//! What the gateway needs to serve an API, and to pass a request on unchanged. It may change in any release.

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::Client;
pub use crate::api::chat::Chat;
pub use crate::api::responses::Responses;
pub use crate::api::served::{API_PREFIXES, BadRequest, CheckedAnswer, ServedApi, Turns};
pub use crate::api::served_calls::{ModelTurn, ServedCalls, new_call_id};
pub use crate::budget::Budget;
use crate::client::Backend;
use crate::error::{Cause, ErrorDetails};
use crate::http::Exchange;
use crate::session::{LONGEST_WAIT, backoff};

pub struct Forwarded {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, Result<Vec<u8>, &'static str>>,
}

/// The model's name, without `PROVIDER:`.
pub fn model(client: &Client) -> &str {
    &client.model
}

/// The client's budgets, from now on.
pub fn budget(client: &Client) -> Budget {
    Budget::start(&client.options)
}

fn exchange(client: &Client) -> Result<Exchange<'_>, String> {
    let (pool, endpoint) = match &client.backend {
        Backend::Http(pool, endpoint) => (pool, endpoint),
        #[cfg(feature = "local")]
        Backend::Local(_) => return Err("the embedded model takes no requests but outvet's".to_owned()),
    };
    Ok(Exchange { pool, endpoint, api: endpoint.provider.api, model: &client.model, options: &client.options })
}

/// Why [`ask`] has no answer, without any key.
pub struct Unanswered {
    pub message: String,
    pub details: Option<ErrorDetails>,
}

/// Sends a request of the client's own API, with its `extra` and its retries, and gives the answer's body.
pub async fn ask(client: &Client, mut body: Value) -> Result<Value, Unanswered> {
    let exchange = exchange(client).map_err(|message| Unanswered { message, details: None })?;
    exchange.api.merge_extra(&mut body, &client.options.extra);
    let mut waits = backoff(client.options.retries);
    let failure = loop {
        let failure = match exchange.post_for_body(body.to_string()).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        let wait = match failure.cause {
            Cause::Transient(asked) => waits.next().map(|usual| asked.unwrap_or(usual)),
            _ => None,
        };
        match wait.filter(|wait| *wait <= LONGEST_WAIT) {
            Some(wait) => tokio::time::sleep(wait).await,
            None => break failure,
        }
    };
    let for_display = |words: String| exchange.endpoint.for_display(&words);
    let details = failure.details.map(|details| ErrorDetails {
        code: details.code.map(for_display),
        param: details.param.map(for_display),
        ..*details
    });
    Err(Unanswered { message: for_display(failure.message), details })
}

/// Sends `body` once, with the client's own credentials.
pub async fn forward(client: &Client, body: String) -> Result<Forwarded, String> {
    let exchange = exchange(client)?;
    let endpoint = exchange.endpoint;
    let mut response = exchange.send(body).await.map_err(|failure| endpoint.for_display(&failure.message))?;
    let status = response.status();
    let headers = std::mem::take(response.headers_mut());
    let body = if status.is_success() {
        response.bytes_stream().map_ok(Vec::from).map_err(|_| "the upstream connection was lost").boxed()
    } else {
        let bytes = exchange.read_whole(&mut response).await.unwrap_or_default();
        stream::iter([Ok(endpoint.without_secrets(&String::from_utf8_lossy(&bytes)).into_bytes())]).boxed()
    };
    Ok(Forwarded { status, headers, body })
}
