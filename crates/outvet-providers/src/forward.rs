//! What the gateway needs to serve an API, and to pass a request on unchanged. It may change in any release.

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use outvet::{Cost, Usage};
use reqwest::header::HeaderMap;
use reqwest::{Method, Response, StatusCode};
use serde_json::Value;

pub use crate::api::anthropic::Anthropic;
pub use crate::api::chat::Chat;
pub use crate::api::exact;
pub use crate::api::responses::Responses;
pub use crate::api::served::{API_PREFIXES, BadRequest, CheckedAnswer, ServedApi, Turns};
pub use crate::api::served_calls::{ModelTurn, ServedCalls, new_call_id};
pub use crate::budget::Budget;
use crate::client::Backend;
use crate::error::{Cause, ErrorDetails, Failure};
use crate::http::{Exchange, asked_wait};
use crate::rate::Patience;
use crate::session::{LONGEST_WAIT, SAFE_CAP, backoff};
use crate::trace::{self, Callee};
use crate::{Client, estimate};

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

/// Why the budget in money does not cover a request with this body, after one that took `last`.
pub fn check_cost(client: &Client, spent: Option<Cost>, last: Usage, body: &Value) -> Result<(), String> {
    crate::budget::output_affordable(client, spent, last, || estimate::body_tokens(body)).map(drop)
}

fn exchange(client: &Client) -> Result<Exchange<'_>, String> {
    let (pool, endpoint) = match &client.backend {
        Backend::Http(pool, endpoint) => (pool, endpoint),
        #[cfg(feature = "local")]
        Backend::Local(_) => return Err("the embedded model takes no requests but outvet's".to_owned()),
        Backend::Scripted(_) => return Err("a scripted model takes no requests but outvet's".to_owned()),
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
    let mut patience = Patience::new(client, false);
    let failure = loop {
        let turn = client.turn(|| estimate::body_tokens(&body)).await;
        trace::begin_attempt(|| Callee::of(client, None), None);
        let failure = match exchange.post_for_body(exact::to_text(&body)).await {
            Ok(answer) => {
                turn.answered_with(&answer);
                return Ok(answer);
            }
            Err(failure) => failure,
        };
        turn.failed(&failure);
        let free_retry = patience.free_retry(client, &failure);
        let wait = match failure.cause {
            Cause::Transient(asked) => free_retry.or_else(|| waits.next()).map(|usual| asked.unwrap_or(usual)),
            _ => None,
        };
        match wait.filter(|wait| *wait <= LONGEST_WAIT) {
            Some(wait) => tokio::time::sleep(wait).await,
            None => break failure,
        }
    };
    trace::note_failure(&failure, false);
    let for_display = |words: String| exchange.endpoint.for_display(&words);
    let details = failure.details.map(|details| ErrorDetails {
        code: details.code.map(for_display),
        param: details.param.map(for_display),
        ..*details
    });
    Err(Unanswered { message: for_display(failure.message), details })
}

/// The answer to a request that is passed on is not read, so its cap stands for its reply.
fn expected_tokens(body: &str) -> u64 {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let cap = ["max_tokens", "max_completion_tokens", "max_output_tokens"].iter().find_map(|name| body[name].as_u64());
    estimate::body_tokens(&body).saturating_add(cap.unwrap_or(0).min(SAFE_CAP))
}

/// Sends `body` once, with the client's own credentials.
pub async fn forward(client: &Client, body: String) -> Result<Forwarded, String> {
    let exchange = exchange(client)?;
    let turn = budget(client).within(client.turn(|| expected_tokens(&body))).await?;
    let answer = relay(&exchange, exchange.send(body).await).await?;
    if answer.status == StatusCode::TOO_MANY_REQUESTS {
        turn.refused(asked_wait(&answer.headers));
    } else if answer.status.is_success() {
        turn.answered(Usage::default());
    }
    Ok(answer)
}

/// Asks an upstream with Anthropic's API how many tokens a request has.
pub async fn count_tokens(client: &Client, body: String) -> Result<Forwarded, String> {
    let exchange = exchange(client)?;
    let sent = async {
        let (url, body) = exchange.endpoint.prepare_count(exchange.model, body)?;
        exchange.dispatch(exchange.request(Method::POST, url)?.body(body)).await
    };
    relay(&exchange, sent.await).await
}

async fn relay(exchange: &Exchange<'_>, sent: Result<Response, Failure>) -> Result<Forwarded, String> {
    let endpoint = exchange.endpoint;
    let mut response = sent.map_err(|failure| endpoint.for_display(&failure.message))?;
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
