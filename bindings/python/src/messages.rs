//! Reads a conversation from Python's objects.

use outvet_bridge::read_conversation;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;

use crate::{ordinary_json, ordinary_turns, raise};

/// `messages` is a list of dicts or of an SDK's objects, a request body, or the JSON text of either.
pub fn read(messages: &Bound<'_, PyAny>) -> PyResult<outvet::Conversation> {
    if let Some(conversation) = ordinary_turns::read(messages) {
        return Ok(conversation);
    }
    if !messages.is_instance_of::<PyString>()
        && let Some(json) = ordinary_json::dumps(messages)
    {
        return read_conversation(&json).map_err(raise);
    }
    let py = messages.py();
    let json: PyBackedStr = py.import("outvet._calls")?.call_method1("as_text", (messages,))?.extract()?;
    read_conversation(&json).map_err(raise)
}
