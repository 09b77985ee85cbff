//! Sends spans to the collector in batches, from a thread of OpenTelemetry's SDK.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once, PoisonError, mpsc};
use std::time::Duration;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span as _, SpanBuilder, SpanKind, Status, TraceContextExt, TracerProvider};
use opentelemetry::{Array, Context, InstrumentationScope, KeyValue};
use opentelemetry_otlp::{Protocol, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use serde_json::Value;

use super::settings::{Export, Settings, warn};
use super::{Record, TraceHeaders, names};
use crate::environment::variable;

const LONGEST_FLUSH: Duration = Duration::from_secs(2);

/// A process's id and its provider. A parent's is never dropped after `fork`, which would wait for an absent thread.
static PROVIDER: Mutex<Option<(u32, Option<&SdkTracerProvider>)>> = Mutex::new(None);

/// A flush has failed, and no batch has arrived since, so the next flush is not waited for.
static IS_DOWN: AtomicBool = AtomicBool::new(false);

pub struct Span(opentelemetry_sdk::trace::Span);

impl Span {
    pub fn start(record: &Record, parent: Option<&TraceHeaders>) -> Option<Self> {
        let scope = InstrumentationScope::builder("outvet").with_version(env!("CARGO_PKG_VERSION")).build();
        let tracer = provider()?.tracer_with_scope(scope);
        let kind = if record.is_client { SpanKind::Client } else { SpanKind::Internal };
        let context = parent.map(context_of).unwrap_or_default();
        Some(Self(SpanBuilder::from_name(record.name.clone()).with_kind(kind).start_with_context(&tracer, &context)))
    }

    pub fn headers(&self) -> TraceHeaders {
        headers_of(&Context::new().with_remote_span_context(self.0.span_context().clone()))
    }

    pub fn end(&mut self, record: Record) {
        for (name, value) in record.attributes {
            self.0.set_attribute(KeyValue::new(name, attribute(value)));
        }
        if record.is_error {
            self.0.set_status(Status::error(""));
        }
        self.0.end();
    }
}

/// The headers in their standard form, if they are valid.
pub fn read_parent(traceparent: &str, tracestate: &str) -> Option<TraceHeaders> {
    let given = [(names::TRACEPARENT, traceparent), (names::TRACESTATE, tracestate)];
    let context = context_of(&given.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
    context.span().span_context().is_valid().then(|| headers_of(&context))
}

fn context_of(headers: &TraceHeaders) -> Context {
    TraceContextPropagator::new().extract_with_context(&Context::new(), headers)
}

fn headers_of(context: &Context) -> TraceHeaders {
    let mut headers = TraceHeaders::new();
    TraceContextPropagator::new().inject_context(context, &mut headers);
    headers
}

fn attribute(value: Value) -> opentelemetry::Value {
    let text = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
    match value {
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::Array(items) => {
            opentelemetry::Value::Array(Array::String(items.into_iter().map(|item| text(item).into()).collect()))
        }
        other => text(other).into(),
    }
}

pub fn flush() {
    let started = *PROVIDER.lock().unwrap_or_else(PoisonError::into_inner);
    let Some((_, Some(provider))) = started.filter(|(id, _)| *id == std::process::id()) else { return };
    // The SDK's own wait is longer, and cannot be set.
    let (sender, flushed) = mpsc::channel();
    _ = std::thread::Builder::new().spawn(move || sender.send(provider.force_flush().is_ok()));
    if !IS_DOWN.load(Ordering::Relaxed) && flushed.recv_timeout(LONGEST_FLUSH) != Ok(true) {
        IS_DOWN.store(true, Ordering::Relaxed);
        warn_of_loss();
    }
}

fn provider() -> Option<&'static SdkTracerProvider> {
    let mut current = PROVIDER.lock().unwrap_or_else(PoisonError::into_inner);
    let id = std::process::id();
    current.take_if(|(owner, _)| *owner != id);
    current.get_or_insert_with(|| (id, start_provider().map(|provider| &*Box::leak(Box::new(provider))))).1
}

fn start_provider() -> Option<SdkTracerProvider> {
    let Export::Http { url, is_json } = &Settings::get().export else { return None };
    let protocol = if *is_json { Protocol::HttpJson } else { Protocol::HttpBinary };
    let builder = opentelemetry_otlp::SpanExporter::builder().with_http();
    let Ok(exporter) = builder.with_protocol(protocol).with_endpoint(url.as_str()).build() else {
        warn("the exporter cannot be set up; check the OTEL_EXPORTER_OTLP_* variables");
        return None;
    };
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|attributes| attributes.contains("service.name"));
    let resource = if is_named { Resource::builder() } else { Resource::builder().with_service_name("outvet") };
    Some(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(Watched(exporter)).build())
}

fn warn_of_loss() {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| warn("the collector cannot be reached, or has refused them"));
}

/// Tells the user of a failed export, of which the SDK would say nothing.
#[derive(Debug)]
struct Watched(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Watched {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let exported = self.0.export(batch).await;
        match exported {
            Ok(()) => IS_DOWN.store(false, Ordering::Relaxed),
            Err(_) => warn_of_loss(),
        }
        exported
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}
