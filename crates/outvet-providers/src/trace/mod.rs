//! Traces by OpenTelemetry's conventions for generative AI: a span for a run, and one for each attempt.
//!
//! They need the feature `otel`, and are sent if the `OTEL_*` variables name a collector.
//!
//! ```no_run
//! use outvet_providers::trace;
//!
//! # async fn review(client: outvet_providers::Client, contract: outvet::Contract, traceparent: &str) {
//! let result = trace::Parent::new(traceparent, "").scope(client.run(&contract, "The document.")).await;
//! trace::flush();
//! # }
//! ```

mod callee;
mod content;
mod names;
#[cfg_attr(not(feature = "otel"), path = "no_otlp.rs")]
mod otlp;
mod run;
mod settings;
mod span;

use std::fmt;
use std::sync::Arc;

use reqwest::header::{HeaderMap, HeaderValue};

#[doc(hidden)]
pub use callee::Callee;
#[doc(hidden)]
pub use run::{begin_attempt, end_run, in_run, note_report, note_turn, note_usage};
pub(crate) use run::{note_event, note_failure, note_result};
#[doc(hidden)]
pub use span::Record;

use crate::environment::variable;
use settings::{Export, Settings};

tokio::task_local! {
    static PARENT: Parent;
}

/// A span's identity, as the headers of W3C Trace Context have it.
type TraceHeaders = std::collections::HashMap<String, String>;

/// Takes a span that has ended.
type Recipient = Arc<dyn Fn(Record) + Send + Sync>;

/// The caller's span, under which runs are traced.
#[derive(Clone, Default)]
pub struct Parent {
    headers: Option<Arc<TraceHeaders>>,
    /// With one, spans go there and not to the collector.
    recipient: Option<Recipient>,
}

impl Parent {
    /// Takes the values of the two W3C headers. If `traceparent` is empty or malformed, each run starts its own trace.
    pub fn new(traceparent: &str, tracestate: &str) -> Self {
        let headers = settings::is_exporting().then(|| otlp::read_parent(traceparent, tracestate)).flatten();
        Self { headers: headers.map(Arc::new), recipient: None }
    }

    /// Traces the runs that `work` makes under this span. Tasks that it spawns need a scope of their own.
    pub fn scope<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        PARENT.scope(self, work)
    }

    #[doc(hidden)]
    pub fn current() -> Self {
        PARENT.try_with(Self::clone).unwrap_or_default()
    }

    #[doc(hidden)]
    pub fn from_environment() -> Self {
        Self::new(&variable("TRACEPARENT").unwrap_or_default(), &variable("TRACESTATE").unwrap_or_default())
    }

    #[doc(hidden)]
    pub fn from_headers(headers: &HeaderMap) -> Self {
        let value = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        Self::new(value(names::TRACEPARENT), value(names::TRACESTATE))
    }

    /// For a host with an SDK of its own, which gets each run's spans unless they go to a collector or are disabled.
    #[doc(hidden)]
    pub fn in_host(recipient: impl Fn(Record) + Send + Sync + 'static) -> Option<Self> {
        let is_left_to_host = matches!(Settings::get().export, Export::Off | Export::Unsupported(_));
        is_left_to_host.then(|| Self { headers: None, recipient: Some(Arc::new(recipient)) })
    }

    fn is_traced(&self) -> bool {
        self.recipient.is_some() || settings::is_exporting()
    }
}

impl fmt::Debug for Parent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Parent").field("headers", &self.headers).finish_non_exhaustive()
    }
}

/// Sends the spans that are still waiting. Call it before the process ends. It blocks for at most two seconds.
pub fn flush() {
    otlp::flush();
}

/// Whether [`flush`] can have anything to send.
#[doc(hidden)]
pub fn has_collector() -> bool {
    matches!(Settings::get().export, Export::Http { .. })
}

/// What tells a provider of the attempt's span, or else of the caller's.
pub(crate) fn outgoing_headers() -> HeaderMap {
    if !Settings::get().propagates {
        return HeaderMap::new();
    }
    let parent = run::open_attempt().unwrap_or_else(Parent::current);
    let header = |name| {
        let value = parent.headers.as_ref()?.get(name).filter(|value| !value.is_empty())?;
        Some((reqwest::header::HeaderName::from_static(name), HeaderValue::try_from(value).ok()?))
    };
    [names::TRACEPARENT, names::TRACESTATE].into_iter().filter_map(header).collect()
}
