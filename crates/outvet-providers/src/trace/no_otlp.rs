//! Stands in for `otlp.rs` in a build without the feature `otel`.

use super::{Record, TraceHeaders};

pub enum Span {}

impl Span {
    pub fn start(_: &Record, _: Option<&TraceHeaders>) -> Option<Self> {
        None
    }

    pub fn headers(&self) -> TraceHeaders {
        match *self {}
    }

    pub fn end(&mut self, _: Record) {}
}

pub fn read_parent(_: &str, _: &str) -> Option<TraceHeaders> {
    None
}

pub fn flush() {}
