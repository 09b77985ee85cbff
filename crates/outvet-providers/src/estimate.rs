//! Rough counts of tokens, for when the provider gives none.

use outvet::{Request, Usage};
use serde_json::Value;

use crate::Options;
use crate::api::part::{Part, parts};

pub(crate) const DROPPED_EARLY: &str = "the usage of a reply that was dropped early is an estimate";

/// Typical of English and of JSON.
const BYTES_PER_TOKEN: usize = 4;
/// An image or a file counts as this much text.
const MEDIA_BYTES: usize = 4096;

pub(crate) fn input_tokens(request: &Request, options: &Options) -> u64 {
    let mut bytes = request.system.len();
    for part in request.messages.iter().flat_map(|message| parts(message).unwrap_or_default()) {
        bytes += match part {
            Part::Text(text) => text.len(),
            Part::Media(_) => MEDIA_BYTES,
        };
    }
    let calls = request.messages.iter().flat_map(|message| &message.tool_calls);
    bytes += calls.map(|call| call.name.len() + call.arguments.len()).sum::<usize>();
    if !options.has_portable_turns() {
        bytes += options.opening.as_deref().unwrap_or_default().iter().map(text_bytes).sum::<usize>();
    }
    tokens(bytes)
}

/// With the schema, which providers charge for too.
pub(crate) fn prompt_tokens(request: &Request, options: &Options) -> u64 {
    input_tokens(request, options) + request.schema.as_ref().map_or(0, |schema| tokens(schema.to_string().len()))
}

/// The input of a request in an API's own form.
pub(crate) fn body_tokens(body: &Value) -> u64 {
    tokens(text_bytes(body))
}

/// Whether the server has left a reply's tokens uncounted.
pub(crate) fn is_missing(usage: Usage, has_text: bool) -> bool {
    usage.input_tokens == 0 || (usage.output_tokens == 0 && has_text)
}

/// The usage of a reply that was not read to its end, where most APIs report it.
pub(crate) fn usage_so_far(reported: Usage, written_bytes: usize, request: &Request, options: &Options) -> Usage {
    let input = if reported.input_tokens == 0 { input_tokens(request, options) } else { reported.input_tokens };
    let mut usage = reported;
    usage.input_tokens = input;
    usage.output_tokens = reported.output_tokens.max(tokens(written_bytes));
    usage
}

pub(crate) fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

fn text_bytes(turn: &Value) -> usize {
    match turn {
        Value::String(text) if text.starts_with("data:") => MEDIA_BYTES,
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(members) => members.values().map(text_bytes).sum(),
        _ => 0,
    }
}
