//! Prometheus metrics. No label's value comes from a request or a reply.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use outvet::{Cost, Report, Usage};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::Shared;

type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;
type Histograms = Family<Labels, Histogram>;

pub struct Metrics {
    registry: Registry,
    requests: Counters,
    seconds: Histograms,
    in_flight: Gauge,
    runs: Counters,
    attempts: Histograms,
    checks: Counters,
    errors: Counters,
    tokens: Counters,
    released_calls: Counters,
    refused_calls: Counters,
    /// By contract. They are kept apart, since the registry would add them up as floats.
    costs: Mutex<BTreeMap<String, Costs>>,
}

#[derive(Default)]
struct Costs {
    known: Option<Cost>,
    unknown_requests: u64,
}

/// The encoder writes values as they are, and a contract's name may have any character.
fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, label_value(value))).into()
}

fn label_value(text: &str) -> String {
    text.replace(['"', '\\', '\n'], "_")
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("outvet");
        let mut counters = |name, help| {
            let family = Counters::default();
            registry.register(name, help, family.clone());
            family
        };
        let requests = counters("requests", "HTTP requests");
        let runs = counters("runs", "Runs, by how they ended");
        let checks = counters("checks", "Replies that were checked, by the stage that they reached");
        let errors = counters("errors", "Errors in replies");
        let tokens = counters("tokens", "Tokens of runs");
        let released_calls = counters("released_calls", "Calls of tools that passed and went to a client");
        let refused_calls = counters("refused_calls", "Calls of tools that were refused, once for each rule");
        let seconds = Histograms::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 13)));
        let attempts = Histograms::new_with_constructor(|| Histogram::new([1.0, 2.0, 3.0, 5.0, 10.0]));
        let in_flight = Gauge::default();
        registry.register("request_seconds", "Time until the response starts", seconds.clone());
        registry.register("attempts", "Attempts of a run", attempts.clone());
        registry.register("in_flight", "Requests that count against the limit", in_flight.clone());
        Self {
            registry,
            requests,
            seconds,
            in_flight,
            runs,
            attempts,
            checks,
            errors,
            tokens,
            released_calls,
            refused_calls,
            costs: Mutex::default(),
        }
    }
}

impl Metrics {
    pub fn count_request(&self, route: &str, status: u16, taken: Duration) {
        self.requests.get_or_create(&labels([("route", route), ("status", &status.to_string())])).inc();
        self.seconds.get_or_create(&labels([("route", route)])).observe(taken.as_secs_f64());
    }

    pub fn count_check(&self, contract: &str, report: &Report) {
        self.checks.get_or_create(&labels([("contract", contract), ("stage", report.stage.as_str())])).inc();
        for issue in &report.errors {
            self.errors.get_or_create(&labels([("contract", contract), ("type", issue.kind)])).inc();
        }
    }

    pub fn count_released_calls(&self, contract: &str, count: usize) {
        self.released_calls.get_or_create(&labels([("contract", contract)])).inc_by(count as u64);
    }

    pub fn count_refused_call(&self, contract: &str, rule: &str) {
        self.refused_calls.get_or_create(&labels([("contract", contract), ("rule", rule)])).inc();
    }

    pub fn count_cost(&self, contract: &str, cost: Option<Cost>) {
        let Some(cost) = cost else { return };
        let mut all = self.costs.lock().unwrap_or_else(PoisonError::into_inner);
        let costs = all.entry(label_value(contract)).or_default();
        if cost == Cost::UNKNOWN {
            costs.unknown_requests += 1;
        } else {
            Cost::accrue(&mut costs.known, Some(cost));
        }
    }

    /// Without prices it writes nothing.
    fn write_costs(&self, text: &mut String) -> std::fmt::Result {
        let all = self.costs.lock().unwrap_or_else(PoisonError::into_inner);
        if all.is_empty() {
            return Ok(());
        }
        text.push_str("# HELP outvet_known_cost Money for the requests whose cost is known.\n");
        text.push_str("# TYPE outvet_known_cost counter\n");
        for (contract, known) in all.iter().filter_map(|(contract, costs)| Some((contract, costs.known?))) {
            writeln!(text, "outvet_known_cost_total{{contract=\"{contract}\"}} {known}")?;
        }
        text.push_str("# HELP outvet_unknown_cost_requests Requests whose cost is unknown.\n");
        text.push_str("# TYPE outvet_unknown_cost_requests counter\n");
        for (contract, costs) in all.iter() {
            writeln!(text, "outvet_unknown_cost_requests_total{{contract=\"{contract}\"}} {}", costs.unknown_requests)?;
        }
        Ok(())
    }

    pub fn count_run(&self, contract: &str, outcome: &str, attempts: usize, usage: Usage) {
        self.runs.get_or_create(&labels([("contract", contract), ("outcome", outcome)])).inc();
        self.attempts.get_or_create(&labels([("contract", contract)])).observe(attempts as f64);
        for (kind, count) in [("input", usage.input_tokens), ("output", usage.output_tokens)] {
            self.tokens.get_or_create(&labels([("contract", contract), ("kind", kind)])).inc_by(count);
        }
    }
}

pub async fn show(State(gateway): Shared) -> impl IntoResponse {
    let metrics = &gateway.metrics;
    let mut text = String::new();
    metrics.in_flight.set(i64::from(gateway.config.max_concurrent) - gateway.slots.available_permits() as i64);
    _ = metrics.write_costs(&mut text);
    _ = encode(&mut text, &metrics.registry);
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
