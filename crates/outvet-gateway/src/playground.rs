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
use outvet::{Contract, Issue, Loader, Profile, Report, Sources, Stage, Value, internal};
use outvet_providers::Event;
use outvet_providers::trace::Parent;
use serde::Serialize;
use serde_json::json;

use crate::cache::{self, FROM_REQUEST, VACUOUS};
use crate::guard::Fields;
use crate::refusal::Refusal;
use crate::{Gateway, Shared};

/// CodeMirror writes its own styles.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 16] = [
    ("/", "text/html; charset=utf-8", include_str!("../playground/index.html")),
    ("/playground/style.css", "text/css; charset=utf-8", include_str!("../playground/style.css")),
    ("/playground/app.js", SCRIPT, include_str!("../playground/app.js")),
    ("/playground/difference.js", SCRIPT, include_str!("../playground/difference.js")),
    ("/playground/dom.js", SCRIPT, include_str!("../playground/dom.js")),
    ("/playground/drafts.js", SCRIPT, include_str!("../playground/drafts.js")),
    ("/playground/evidence.js", SCRIPT, include_str!("../playground/evidence.js")),
    ("/playground/form.js", SCRIPT, include_str!("../playground/form.js")),
    ("/playground/gateway.js", SCRIPT, include_str!("../playground/gateway.js")),
    ("/playground/panels.js", SCRIPT, include_str!("../playground/panels.js")),
    ("/playground/report.js", SCRIPT, include_str!("../playground/report.js")),
    ("/playground/run.js", SCRIPT, include_str!("../playground/run.js")),
    ("/playground/timeline.js", SCRIPT, include_str!("../playground/timeline.js")),
    ("/playground/views.js", SCRIPT, include_str!("../playground/views.js")),
    ("/playground/workspace.js", SCRIPT, include_str!("../playground/workspace.js")),
    ("/playground/editor.js", SCRIPT, include_str!(concat!(env!("OUT_DIR"), "/editor.js"))),
];

/// The page stays quick with this many errors and as many warnings, and with this many constraints. It counts the rest.
const MOST_ISSUES: usize = 200;
const MOST_ROWS: usize = 500;
/// A report itself stops listing errors, and warnings, at this many.
const FULL_REPORT: usize = 10_000;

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
        "source": "",
        "prompt": "The kettle and the toaster from my order both arrived broken. I paid 240 in all, and I want it back.",
    })];
    for (path, served) in gateway.contracts.all().iter() {
        let Some(contract) = &served.working else { continue };
        let text = &served.text;
        // A text that names its schema's file cannot be compiled here, so it is shown with the schema in place.
        let is_shown_as_written = served.error.is_some()
            || tokio::task::block_in_place(|| internal::lend_vocabularies(contract, text).parse(text).is_ok());
        let whole =
            || internal::portable(contract).0.parse().map(|source: Value| format!("{source:#}")).unwrap_or_default();
        let (reply, params) = internal::first_example(contract).unwrap_or_default();
        let sources = internal::first_example_sources(contract).unwrap_or(Value::Null);
        let source = sources.as_str().or(sources["input"].as_str()).unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let text = if is_shown_as_written { text.clone() } else { whole() };
        all.push(json!({"name": name, "served": contract.name(), "contract": text, "reply": reply, "params": params, "source": source, "prompt": ""}));
    }
    let providers: Vec<_> = Profile::names().collect();
    crate::json(&json!({"model": gateway.config.upstream.name(), "providers": providers, "examples": all}))
}

fn text<'v>(body: &'v Value, key: &str) -> &'v str {
    body[key].as_str().unwrap_or_default()
}

fn asked_model(body: &Value) -> Option<&str> {
    body["model"].as_str().filter(|name| !name.is_empty())
}

/// The text may name the vocabulary files of the served contract that it was opened from.
fn compile(gateway: &Gateway, body: &Value) -> Result<Result<Contract, outvet::Error>, Refusal> {
    let written = text(body, "contract");
    let lender = body["served"].as_str().and_then(|name| gateway.contracts.named(name).ok());
    let loader = match lender {
        Some(lender) if written.len() <= cache::LARGEST_TEXT => {
            tokio::task::block_in_place(|| internal::lend_vocabularies(&lender, written))
        }
        _ => Loader::new(),
    };
    Ok(cache::compile(&loader, written)?.map(|contract| (gateway.config.adjust)(&contract)))
}

/// Why `/v1/check` would refuse a contract that compiles.
fn objection(contract: &Contract) -> Option<String> {
    internal::is_vacuous(contract).then(|| format!("this contract {VACUOUS}"))
}

/// The page has one box for a source, whose text stands for each that the contract reads.
fn bind(contract: &Contract, body: &Value) -> Result<Contract, outvet::Error> {
    let source = text(body, "source");
    let mut names = contract.source_names().filter(|_| !source.is_empty());
    let sources = names.try_fold(Sources::new(), |sources, name| sources.with(name, source))?;
    let params = Some(text(body, "params").trim()).filter(|params| !params.is_empty());
    cache::bind(&contract.with_sources(sources), &params.unwrap_or("null").parse()?)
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
    let left_out = rows.len().saturating_sub(MOST_ROWS);
    let rows: Vec<_> = rows.into_iter().take(MOST_ROWS).map(row).collect();
    json!({"providers": Profile::names().collect::<Vec<_>>(), "rows": rows, "left_out": left_out})
}

/// A report for display: the value as text, which keeps its digits, and each issue's place in bytes.
fn shown(mut report: Report, reply: &str) -> serde_json::Value {
    let value = report.value.take().map(|value| format!("{value:#}"));
    let count = |all: &[Issue], stage: Option<Stage>| {
        let found = all.iter().filter(|issue| stage.is_none_or(|stage| issue.stage == stage)).count();
        json!({"found": found, "may_be_more": all.len() >= FULL_REPORT})
    };
    let mut counts = json!({"errors": count(&report.errors, None), "warnings": count(&report.warnings, None)});
    counts["review"] = count(&report.review, None);
    for stage in [Stage::Syntax, Stage::Schema, Stage::Semantic] {
        counts[stage.as_str()] = count(&report.errors, Some(stage));
    }
    report.errors.truncate(MOST_ISSUES);
    report.review.truncate(MOST_ISSUES);
    report.warnings.truncate(MOST_ISSUES);
    counts["evidence"] = json!({"found": report.evidence.len(), "may_be_more": false});
    report.evidence.truncate(MOST_ISSUES);
    let marks = |issues: &[Issue]| -> Vec<_> {
        issues.iter().map(|issue| internal::mark_of(issue, &report, reply)).map(|mark| [mark.start, mark.end]).collect()
    };
    let marks =
        json!({"errors": marks(&report.errors), "review": marks(&report.review), "warnings": marks(&report.warnings)});
    let changes: Vec<_> = report.repairs.iter().map(internal::change_of).collect();
    json!({"report": report, "value": value, "marks": marks, "changes": changes, "counts": counts})
}

/// The prompt that Run sends, unless the wire shape of a provider other than the upstream's is chosen.
fn prompt(gateway: &Gateway, contract: &Contract, body: &Value) -> Result<serde_json::Value, outvet::Error> {
    let upstream = gateway.config.upstream.profile(asked_model(body))?;
    let chosen = text(body, "provider");
    let is_sent = chosen.is_empty() || chosen == upstream.name();
    let profile = if is_sent { upstream } else { Profile::named(chosen)? };
    Ok(match contract.for_provider(&profile) {
        Ok(lowered) => json!({"text": lowered.prompt()?, "is_sent": is_sent}),
        Err(error) => json!({"error": error.to_string()}),
    })
}

pub async fn inspect(State(gateway): Shared, Fields(body): Fields) -> Result<Response, Refusal> {
    let body = Value::Object(body);
    let on_disk = body["served"].as_str().and_then(|name| gateway.contracts.error_of(name));
    let mut answer = json!({"problems": [], "warnings": [], "error_on_disk": on_disk});
    let contract = match compile(&gateway, &body)? {
        Ok(contract) => contract,
        Err(error) => {
            answer["problems"] = json!(error.problems());
            return Ok(crate::json(&answer));
        }
    };
    if let Some(message) = objection(&contract) {
        answer["problems"] = json!([{"message": message}]);
        return Ok(crate::json(&answer));
    }
    answer["warnings"] = json!(contract.warnings());
    answer["has_evidence"] = contract.source_names().next().is_some().into();
    Ok(tokio::task::block_in_place(|| {
        let inspected = bind(&contract, &body).and_then(|bound| {
            answer["enforcement"] = enforcement(&bound);
            let shaped = match text(&body, "provider") {
                "" => bound.clone(),
                name => bound.for_provider(&Profile::named(name)?)?,
            };
            let reply = text(&body, "reply");
            answer["checked"] = shown(shaped.check(reply), reply);
            answer["schema"] = format!("{:#}", shaped.wire_schema()).into();
            answer["prompt"] = prompt(&gateway, &bound, &body)?;
            Ok(())
        });
        answer["unbound"] = json!(inspected.err().map(|error| error.to_string()));
        crate::json(&answer)
    }))
}

fn line(event: &impl Serialize) -> String {
    serde_json::to_string(event).unwrap_or_default() + "\n"
}

/// A line of JSON for each attempt as it is checked, one for each warning, and one for the outcome.
pub async fn run(State(gateway): Shared, Fields(body): Fields) -> Result<Response, Refusal> {
    let body = Value::Object(body);
    let contract = compile(&gateway, &body)??;
    if let Some(message) = objection(&contract) {
        return Err(Refusal::invalid("contract", message));
    }
    let contract = bind(&contract, &body)?;
    let source = if contract.source_names().next().is_some() { text(&body, "source") } else { "" };
    let parts: Vec<_> = [text(&body, "prompt"), source].into_iter().filter(|part| !part.trim().is_empty()).collect();
    let question = parts.join("\n\n");
    if question.is_empty() {
        return Err(Refusal::invalid("prompt", "write a prompt for the model"));
    }
    let client = gateway.config.upstream.client(asked_model(&body)).await?;
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let running = async move {
        let mut started = Instant::now();
        let observe = |event: Event<'_>| match event {
            Event::Asking(_) => started = Instant::now(),
            Event::Warning(warning) => _ = sender.send(line(&json!({"warning": warning}))),
            Event::Retrying { reason, wait, .. } => {
                let warning = format!("{reason}; trying again in {:.1} s", wait.as_secs_f64());
                _ = sender.send(line(&json!({"warning": warning, "wait": wait.as_secs_f64()})));
            }
            Event::Checked(attempt) => {
                let seconds = started.elapsed().as_secs_f64();
                let checked = shown(attempt.report.clone(), &attempt.reply);
                let event =
                    json!({"reply": attempt.reply, "usage": attempt.usage, "seconds": seconds, "checked": checked});
                _ = sender.send(line(&event));
            }
            _ => {}
        };
        let result = client.run_observed(&contract, question, observe).await;
        if let Ok(result) = &result {
            gateway.metrics.count_run(FROM_REQUEST, result.outcome.as_str(), result.attempts.len(), result.usage);
            for attempt in &result.attempts {
                gateway.metrics.count_check(FROM_REQUEST, &attempt.report);
            }
        }
        let value = result
            .map_err(|error| error.to_string())
            .and_then(|result| result.into_value().map_err(|error| error.to_string()));
        _ = sender.send(line(&json!({"done": true, "error": value.err()})));
    };
    // The run is part of the body's stream, so a page that goes away cancels it.
    let lines = stream::select(
        stream::poll_fn(move |context| receiver.poll_recv(context)),
        Parent::current().scope(running).map(|()| String::new()).into_stream(),
    );
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines.map(Ok::<_, Infallible>))).into_response())
}
