//! Reads a conversation from Python's objects.

use outvet_bridge::read_conversation;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::raise;

/// `messages` is a list of dicts or of an SDK's objects, a request body, or the JSON text of either.
pub fn read(messages: &Bound<'_, PyAny>) -> PyResult<outvet::Conversation> {
    let py = messages.py();
    let json: PyBackedStr = py.import("outvet._calls")?.call_method1("as_text", (messages,))?.extract()?;
    read_conversation(&json).map_err(raise)
}
