//! OpenAI's two APIs, with the guarantee.

mod chat;
mod request;
mod responses;
mod turns;
mod warnings;

use std::hash::{BuildHasher, RandomState};

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use outvet::{Map, Outcome, RunResult, Usage, Value};
use outvet_providers::ErrorDetails;
use outvet_providers::forward::{self, Forwarded, OpenAi};

use crate::cache::Chosen;
use crate::guard::Fields;
use crate::log::{Note, Replies};
use crate::refusal::Refusal;
use crate::{Gateway, Shared};
use request::{Prepared, Request};

/// A value that passed, as the APIs report it.
struct Answer<'a> {
    text: String,
    usage: Usage,
    model: &'a str,
    /// The upstream's own, from which a client can go on.
    id: Option<&'a str>,
    /// The output of the upstream's last answer, if that was one of Responses.
    items: &'a [serde_json::Value],
}

pub async fn chat(State(gateway): Shared, headers: HeaderMap, Fields(body): Fields) -> Result<Response, Refusal> {
    answer(&gateway, Request::read(OpenAi::Chat, &headers, body)?).await
}

pub async fn responses(State(gateway): Shared, headers: HeaderMap, Fields(body): Fields) -> Result<Response, Refusal> {
    answer(&gateway, Request::read(OpenAi::Responses, &headers, body)?).await
}

async fn answer(gateway: &Gateway, request: Request) -> Result<Response, Refusal> {
    let Some(Chosen { contract, label }) = request.contract(gateway)? else {
        return pass_through(gateway, request).await;
    };
    let client = gateway.config.upstream.client(request.body["model"].as_str()).await?;
    let Prepared { client, conversation, ignored } = request.prepare(&client)?;
    let (mut session, mut run) = client.start(&contract, conversation)?;
    while let Some(reply) = session.ask(&mut run, &mut |_| {}).await {
        let replies = Replies::new(gateway, &label, &request.params, Some(session.client().profile()));
        let pending = crate::by_size(reply.text.len(), || run.begin_reply(reply));
        replies.keep(&pending.reply().text, pending.reply().finish);
        run.resume_reply(pending, &Vec::new());
    }
    let (mut result, client) = (run.finish(), session.client().clone());
    let outcome = if session.tool_turn.is_some() { "tool_calls" } else { result.outcome.as_str() };
    gateway.metrics.count_run(&label, outcome, &result);
    let (attempts, usage) = (result.attempts.len() + usize::from(session.tool_turn.is_some()), result.usage);
    let warned = std::mem::take(&mut result.warnings);
    let note = Note {
        contract: label,
        outcome,
        attempts: Some(attempts),
        usage: Some(usage),
        warnings: warnings::for_log(&warned),
        ..Note::default()
    };
    let note = note.with_errors(result.attempts.iter().map(|attempt| &attempt.report));
    let mut response = match (session.tool_turn, &result.value) {
        (Some(turn), _) if request.api == OpenAi::Chat => deliver(&request, chat::tool_turn(turn, usage)),
        (Some(turn), _) => deliver(&request, responses::tool_turn(turn, usage)),
        (None, Some(value)) => {
            let model = Some(forward::model(&client)).filter(|name| !name.is_empty());
            let model = model.or(request.body["model"].as_str()).unwrap_or("local");
            let items = session.last_body.as_ref().and_then(|body| body["output"].as_array());
            let items = items.map(Vec::as_slice).unwrap_or_default();
            let answer = Answer { text: value.to_string(), usage, model, id: result.response_id.as_deref(), items };
            deliver(
                &request,
                if request.api == OpenAi::Chat { chat::body(&answer) } else { responses::body(&answer, &request.body) },
            )
        }
        (None, None) => failure(result, session.failure).into_response(),
    };
    response.headers_mut().insert("x-outvet-attempts", attempts.into());
    warnings::add_headers(response.headers_mut(), &warned);
    if let Some(names) = HeaderValue::try_from(ignored.join(", ")).ok().filter(|names| !names.is_empty()) {
        response.headers_mut().insert("x-outvet-ignored", names);
    }
    Ok(note.attach(response))
}

fn failure(result: RunResult, details: Option<ErrorDetails>) -> Refusal {
    let (outcome, report) = (result.outcome, result.attempts.last().map(|attempt| Box::new(attempt.report.clone())));
    let message = result.into_value().err().map(|reason| reason.to_string()).unwrap_or_default();
    let mut refusal = match outcome {
        Outcome::ProviderError => Refusal::of_upstream(details, message),
        _ => Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, outcome.as_str(), message),
    };
    refusal.report = report;
    refusal
}

/// A stream is made only once there is an answer, so that it holds nothing unchecked and a failure has a status.
fn deliver(request: &Request, body: serde_json::Value) -> Response {
    let events = match request.api {
        _ if request.body["stream"].as_bool() != Some(true) => return crate::json(&body),
        OpenAi::Chat => chat::events(&body, request.body["stream_options"]["include_usage"].as_bool() == Some(true)),
        OpenAi::Responses => responses::events(&body),
    };
    ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], events).into_response()
}

async fn pass_through(gateway: &Gateway, request: Request) -> Result<Response, Refusal> {
    let refusal = || {
        let message = format!(
            "the request has no schema and names no contract, and it cannot be passed through, since the upstream has \
             another API ({}); send a JSON Schema, or the header x-outvet-contract",
            turns::APIS
        );
        Refusal::new(StatusCode::BAD_REQUEST, "schema_required", message)
    };
    let upstream = Some(&gateway.config.upstream).filter(|upstream| !upstream.is_embedded()).ok_or_else(refusal)?;
    let client = upstream.client(request.body["model"].as_str()).await?;
    if !forward::speaks(&client, request.api) {
        return Err(refusal());
    }
    let mut body = if let Value::Object(body) = request.body { body } else { Map::default() };
    Some(forward::model(&client))
        .filter(|name| !name.is_empty())
        .into_iter()
        .for_each(|name| body.insert("model", name));
    let Forwarded { status, headers, body } = forward::forward(&client, Value::Object(body).to_string())
        .await
        .map_err(|message| Refusal::new(StatusCode::BAD_GATEWAY, "provider_error", message))?;
    let mut response = (status, Body::from_stream(body)).into_response();
    for name in ["content-type", "retry-after", "retry-after-ms", "x-should-retry", "x-request-id"] {
        response
            .headers_mut()
            .extend(headers.get(name).map(|value| (axum::http::HeaderName::from_static(name), value.clone())));
    }
    Ok(Note { outcome: "passed_through", ..Note::default() }.attach(response))
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1))
}

/// Adds the tokens of earlier attempts to those of a turn that called tools.
fn add_usage(usage: &mut serde_json::Value, names: [&str; 2], earlier: Usage) {
    let more =
        [earlier.input_tokens, earlier.output_tokens, earlier.input_tokens.saturating_add(earlier.output_tokens)];
    for (name, more) in names.into_iter().chain(["total_tokens"]).zip(more) {
        if let Some(count) = usage.get_mut(name) {
            *count = count.as_u64().unwrap_or(0).saturating_add(more).into();
        }
    }
}

/// `object` with some members set.
fn with(object: &serde_json::Value, changes: serde_json::Value) -> serde_json::Value {
    let mut members = object.as_object().cloned().unwrap_or_default();
    if let serde_json::Value::Object(changes) = changes {
        members.extend(changes);
    }
    members.into()
}
