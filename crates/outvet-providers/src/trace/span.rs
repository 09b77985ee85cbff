//! One span, which goes to the collector or to the host's SDK when it is dropped.

use std::mem;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde_json::Value;

use super::{Parent, Recipient, names, otlp};

/// A span that has ended, with the spans under it.
#[derive(Default, Serialize)]
pub struct Record {
    pub(super) name: String,
    /// Its kind is CLIENT, and else INTERNAL.
    pub(super) is_client: bool,
    start_micros: u64,
    end_micros: u64,
    /// Texts, numbers, booleans and lists of texts.
    pub(super) attributes: serde_json::Map<String, Value>,
    pub(super) is_error: bool,
    children: Vec<Record>,
}

pub struct Span {
    record: Record,
    destination: Destination,
}

enum Destination {
    Collector(Option<Box<otlp::Span>>),
    Host { recipient: Recipient, children: Arc<Mutex<Vec<Record>>> },
}

impl Span {
    pub fn start(parent: &Parent, operation: &str, subject: &str, is_client: bool) -> Self {
        let name = format!("{operation} {subject:.200}").trim_end().to_owned();
        let record = Record { name, is_client, start_micros: now_micros(), ..Record::default() };
        let destination = match parent.recipient.clone() {
            Some(recipient) => Destination::Host { recipient, children: Arc::default() },
            None => Destination::Collector(otlp::Span::start(&record, parent.headers.as_deref()).map(Box::new)),
        };
        let mut span = Self { record, destination };
        span.set(names::OPERATION, operation);
        span
    }

    pub fn as_parent(&self) -> Parent {
        match &self.destination {
            Destination::Collector(span) => {
                Parent { headers: span.as_ref().map(|span| Arc::new(span.headers())), recipient: None }
            }
            Destination::Host { children, .. } => {
                let children = children.clone();
                let keep = move |child| children.lock().unwrap_or_else(PoisonError::into_inner).push(child);
                Parent { headers: None, recipient: Some(Arc::new(keep)) }
            }
        }
    }

    /// `None` leaves the attribute out.
    pub fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        let value = value.into();
        if value.is_null() {
            self.record.attributes.remove(name);
        } else {
            self.record.attributes.insert(name.to_owned(), value);
        }
    }

    /// Adds to a list the texts that it lacks, up to a limit.
    pub fn extend(&mut self, name: &'static str, texts: impl IntoIterator<Item = impl Into<Value>>) {
        const MOST_ITEMS: usize = 64;
        for text in texts.into_iter().map(Into::into) {
            if let Value::Array(list) = self.record.attributes.entry(name).or_insert(Value::Array(Vec::new()))
                && list.len() < MOST_ITEMS
                && !list.contains(&text)
            {
                list.push(text);
            }
        }
    }

    pub fn fail(&mut self, error_type: &str) {
        self.record.is_error = true;
        self.set(names::ERROR_TYPE, error_type);
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let mut record = mem::take(&mut self.record);
        match &mut self.destination {
            Destination::Collector(Some(span)) => span.end(record),
            Destination::Collector(None) => {}
            Destination::Host { recipient, children } => {
                record.end_micros = now_micros();
                record.children = mem::take(&mut children.lock().unwrap_or_else(PoisonError::into_inner));
                recipient(record);
            }
        }
    }
}

/// Nanoseconds would not fit a JavaScript number.
fn now_micros() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_micros() as u64)
}
