//! The playground's files, and the routes that only it uses. Those may change in any release.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::{FutureExt, StreamExt, stream};
use indexmap::IndexMap;
use outvet::{Contract, Loader, Profile, Report, Value, host};
use outvet_providers::Event;
use serde::Serialize;
use serde_json::json;

use crate::cache::{self, FROM_REQUEST};
use crate::guard::Fields;
use crate::refusal::Refusal;
use crate::{Gateway, Shared};

/// CodeMirror writes its own styles.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 7] = [
    ("/", "text/html; charset=utf-8", include_str!("../playground/index.html")),
    ("/playground/style.css", "text/css; charset=utf-8", include_str!("../playground/style.css")),
    ("/playground/app.js", SCRIPT, include_str!("../playground/app.js")),
    ("/playground/dom.js", SCRIPT, include_str!("../playground/dom.js")),
    ("/playground/timeline.js", SCRIPT, include_str!("../playground/timeline.js")),
    ("/playground/views.js", SCRIPT, include_str!("../playground/views.js")),
    ("/playground/editor.js", SCRIPT, include_str!(concat!(env!("OUT_DIR"), "/editor.js"))),
];

pub fn files() -> Router<Arc<Gateway>> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, text)))
    })
}

/// The built-in example, and then the served contracts.
pub async fn examples(State(gateway): Shared) -> Response {
    let mut all = vec![json!({
        "name": "Example: refund",
        "contract": include_str!("../playground/example.yaml"),
        "reply": include_str!("../playground/example-reply.txt"),
        "params": "{\"paid\": 240}",
        "prompt": "The kettle and the toaster from my order both arrived broken. I paid 240 in all, and I want it back.",
    })];
    for (path, served) in gateway.contracts.all().iter() {
        let Some((contract, text)) = &served.working else { continue };
        // A text that names its schema's file cannot be compiled here, so it is shown with the schema in place.
        let has_own_schema = tokio::task::block_in_place(|| host::lend_vocabularies(contract).parse(text).is_ok());
        let whole =
            || host::portable(contract).0.parse().map(|source: Value| format!("{source:#}")).unwrap_or_default();
        let (reply, params) = host::first_example(contract).unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let text = if has_own_schema { text.clone() } else { whole() };
        all.push(json!({"name": name, "served": contract.name(), "contract": text, "reply": reply, "params": params, "prompt": ""}));
    }
    crate::json(&json!({"model": gateway.config.upstream.name(), "examples": all}))
}

fn text<'v>(body: &'v Value, key: &str) -> &'v str {
    body[key].as_str().unwrap_or_default()
}

/// The text may use the vocabularies of the served contract that it was opened from.
fn compile(gateway: &Gateway, body: &Value) -> Result<Result<Contract, outvet::Error>, Refusal> {
    let lender = body["served"].as_str().and_then(|name| gateway.contracts.named(name).ok());
    let loader = lender.map_or_else(Loader::new, |contract| host::lend_vocabularies(&contract));
    Ok(cache::compile(&loader, text(body, "contract"))?.map(|contract| (gateway.config.adjust)(&contract)))
}

fn bind(contract: &Contract, body: &Value) -> Result<Contract, outvet::Error> {
    let params = Some(text(body, "params").trim()).filter(|params| !params.is_empty());
    cache::bind(contract, &params.unwrap_or("null").parse()?)
}

/// For each constraint, what each provider does about it.
fn enforcement(contract: &Contract) -> serde_json::Value {
    let mut rows: IndexMap<_, serde_json::Map<_, _>> = IndexMap::new();
    for name in Profile::names() {
        let lowered = Profile::named(name).and_then(|profile| contract.for_provider(&profile));
        for row in lowered.iter().flat_map(Contract::constraints) {
            rows.entry((row.path, row.constraint)).or_default().insert(name.to_owned(), json!(row.status));
        }
    }
    let row = |((path, constraint), status)| json!({"path": path, "constraint": constraint, "status": status});
    json!({"providers": Profile::names().collect::<Vec<_>>(), "rows": rows.into_iter().take(500).map(row).collect::<Vec<_>>()})
}

/// A report for display: the value as text, which keeps its digits, and each issue's place in bytes.
fn shown(mut report: Report) -> serde_json::Value {
    let value = report.value.take().map(|value| format!("{value:#}"));
    [&mut report.errors, &mut report.warnings].into_iter().for_each(|issues| issues.truncate(200));
    let spans: Vec<_> =
        report.errors.iter().chain(&report.warnings).map(|issue| [issue.span.start, issue.span.end]).collect();
    json!({"report": report, "value": value, "spans": spans})
}

pub async fn inspect(State(gateway): Shared, Fields(body): Fields) -> Result<Response, Refusal> {
    let body = Value::Object(body);
    let contract = match compile(&gateway, &body)? {
        Ok(contract) => contract,
        Err(error) => return Ok(crate::json(&json!({"problems": error.problems(), "warnings": []}))),
    };
    Ok(tokio::task::block_in_place(|| {
        let mut answer = json!({"problems": [], "warnings": contract.warnings()});
        let inspected = bind(&contract, &body).and_then(|bound| {
            answer["enforcement"] = enforcement(&bound);
            let bound = match text(&body, "provider") {
                "" => bound,
                name => bound.for_provider(&Profile::named(name)?)?,
            };
            answer["checked"] = shown(bound.check(text(&body, "reply")));
            answer["schema"] = format!("{:#}", bound.wire_schema()).into();
            answer["prompt"] = bound.prompt()?.into();
            Ok(())
        });
        answer["unbound"] = json!(inspected.err().map(|error| error.to_string()));
        crate::json(&answer)
    }))
}

fn line(event: &impl Serialize) -> String {
    serde_json::to_string(event).unwrap_or_default() + "\n"
}

/// A line of JSON for each attempt as it is checked, and one for the outcome.
pub async fn run(State(gateway): Shared, Fields(body): Fields) -> Result<Response, Refusal> {
    let body = Value::Object(body);
    let contract = bind(&compile(&gateway, &body)??, &body)?;
    if text(&body, "prompt").trim().is_empty() {
        return Err(Refusal::invalid("prompt", "write a prompt for the model"));
    }
    let client = gateway.config.upstream.client(body["model"].as_str().filter(|name| !name.is_empty())).await?;
    let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
    let running = async move {
        let mut started = Instant::now();
        let observe = |event: Event<'_>| match event {
            Event::Asking(_) => started = Instant::now(),
            Event::Checked(attempt) => {
                let (seconds, checked) = (started.elapsed().as_secs_f64(), shown(attempt.report.clone()));
                let event =
                    json!({"reply": attempt.reply, "usage": attempt.usage, "seconds": seconds, "checked": checked});
                _ = tell.send(line(&event));
            }
            _ => {}
        };
        let result = client.run_observed(&contract, text(&body, "prompt"), observe).await;
        result.iter().for_each(|result| gateway.metrics.count_run(FROM_REQUEST, result.outcome.as_str(), result));
        let value = result
            .map_err(|error| error.to_string())
            .and_then(|result| result.into_value().map_err(|error| error.to_string()));
        _ = tell.send(line(&json!({"done": true, "error": value.err()})));
    };
    // The run is part of the body's stream, so a page that goes away cancels it.
    let lines = stream::select(
        stream::poll_fn(move |context| told.poll_recv(context)),
        running.map(|()| String::new()).into_stream(),
    );
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines.map(Ok::<_, Infallible>))).into_response())
}
