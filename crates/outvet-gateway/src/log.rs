//! JSON lines on standard error, which hold no prompt or reply, and the replies themselves where they are asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use jiff::Timestamp;
use outvet::{Contract, Cost, Finish, Profile, Report, Usage, Value, internal};
use outvet_providers::trace::Parent;
use serde::Serialize;
use serde_json::json;

use crate::cache::FROM_REQUEST;
use crate::metrics::Metrics;
use crate::{Gateway, Shared};

/// What nginx logs for a client that hung up.
const HUNG_UP: u16 = 499;

pub fn event(name: &str, details: impl Serialize) {
    #[derive(Serialize)]
    struct Line<'l, D> {
        time: String,
        event: &'l str,
        #[serde(flatten)]
        details: D,
    }
    let line = Line { time: format!("{:.3}", Timestamp::now()), event: name, details };
    _ = io::stderr().write_all((serde_json::to_string(&line).unwrap_or_default() + "\n").as_bytes());
}

/// What a handler adds to its request's line.
#[derive(Clone, Default, Serialize)]
pub struct LogFields {
    pub contract: String,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// Types only: messages and paths quote the reply.
    pub errors: BTreeSet<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How many calls each rule refused.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub refused_calls: BTreeMap<String, usize>,
}

impl LogFields {
    /// Notes a checked reply, here and in the metrics.
    pub fn count_check(&mut self, metrics: &Metrics, report: &Report) {
        metrics.count_check(&self.contract, report);
        self.errors.extend(report.errors.iter().map(|issue| issue.kind));
    }

    /// Notes a refused call, here and in the metrics. The ids of a request's own rules would make labels unbounded.
    pub fn count_refused_call(&mut self, metrics: &Metrics, report: &Report) {
        let is_served = self.contract != FROM_REQUEST;
        let issues = report.errors.iter().chain(&report.review);
        let rules: BTreeSet<&str> = issues.map(|issue| if is_served { issue.code() } else { issue.kind }).collect();
        for rule in rules {
            metrics.count_refused_call(&self.contract, rule);
            *self.refused_calls.entry(rule.to_owned()).or_default() += 1;
        }
    }

    pub fn attach(self, mut response: Response) -> Response {
        response.extensions_mut().insert(self);
        response
    }
}

/// One request's line. It is written when dropped, which is also what becomes of a request whose client hangs up.
#[derive(Serialize)]
struct RequestLine<'v> {
    #[serde(skip)]
    gateway: &'v Gateway,
    #[serde(skip)]
    started: Instant,
    route: String,
    status: u16,
    ms: f64,
    #[serde(flatten)]
    fields: Option<LogFields>,
}

impl Drop for RequestLine<'_> {
    fn drop(&mut self) {
        let taken = self.started.elapsed();
        self.ms = taken.as_micros() as f64 / 1000.0;
        self.gateway.metrics.count_request(&self.route, self.status, taken);
        event("request", &*self);
    }
}

pub async fn requests(State(gateway): Shared, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let mut line =
        RequestLine { gateway: &gateway, started: Instant::now(), route, status: HUNG_UP, ms: 0.0, fields: None };
    let mut response = Parent::from_headers(request.headers()).scope(next.run(request)).await;
    line.status = response.status().as_u16();
    line.fields = response.extensions_mut().remove();
    response
}

/// Appends one request's replies to its contract's file, in the form that `outvet audit` reads.
pub struct ReplyLog<'r> {
    file: Option<PathBuf>,
    params: &'r Value,
    /// It has the request's sources.
    contract: &'r Contract,
}

impl<'r> ReplyLog<'r> {
    pub fn new(gateway: &Gateway, label: &str, params: &'r Value, contract: &'r Contract) -> Self {
        let name = || label.replace(|c: char| !c.is_alphanumeric() && c != '-', "_") + ".jsonl";
        Self { file: gateway.config.reply_folder.as_ref().map(|folder| folder.join(name())), params, contract }
    }

    pub fn keep(&self, reply: &str, finish: Finish, profile: Option<&Profile>) {
        let Some(file) = &self.file else { return };
        let finish = match finish {
            Finish::Complete => "stop",
            Finish::Refused => "refusal",
            Finish::Filtered => "content_filter",
            _ => "length",
        };
        let built_in = profile.map(Profile::name).filter(|name| Profile::named(name).is_ok());
        let given = internal::sources_of(self.contract);
        let source = |name| Some((name, Value::from(given.get(name)?)));
        let sources: outvet::Map = self.contract.source_names().filter_map(source).collect();
        let sources = (!sources.is_empty()).then(|| ("sources", sources.into()));
        let line = [
            ("time", format!("{:.3}", Timestamp::now()).as_str().into()),
            ("params", self.params.clone()),
            ("wire_profile", built_in.map_or(Value::Null, Value::from)),
            ("finish_reason", finish.into()),
            ("reply", reply.into()),
        ];
        let line = format!("{}\n", Value::Object(line.into_iter().chain(sources).collect()));
        // It is opened each time, so that the file can be rotated.
        let opened = OpenOptions::new().create(true).append(true).open(file);
        if let Err(error) = opened.and_then(|mut file| file.write_all(line.as_bytes())) {
            event("reply_not_logged", json!({"file": file.display().to_string(), "error": error.to_string()}));
        }
    }
}
