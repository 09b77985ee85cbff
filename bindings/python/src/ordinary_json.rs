//! Python's own lists, dictionaries and scalars as JSON, spelt as `_json.dumps` spells them.

use std::io::Write;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

/// A list may hold itself, and Python has the words for that.
const DEEPEST: usize = 64;

/// `None` if it holds anything else, even a subclass.
pub fn dumps(value: &Bound<'_, PyAny>) -> Option<String> {
    let mut json = Vec::new();
    write(value, DEEPEST, &mut json)?;
    String::from_utf8(json).ok()
}

pub fn as_text<'v>(value: &'v Bound<'_, PyAny>) -> Option<&'v str> {
    value.cast_exact::<PyString>().ok()?.to_str().ok()
}

fn write(value: &Bound<'_, PyAny>, depth_left: usize, json: &mut Vec<u8>) -> Option<()> {
    if let Some(text) = as_text(value) {
        serde_json::to_writer(json, text).ok()
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        json.push(b'{');
        for (index, (key, member)) in dict.iter().enumerate() {
            json.extend((index > 0).then_some(b','));
            serde_json::to_writer(&mut *json, as_text(&key)?).ok()?;
            json.push(b':');
            write(&member, depth_left.checked_sub(1)?, json)?;
        }
        json.write_all(b"}").ok()
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        json.push(b'[');
        for (index, item) in list.iter().enumerate() {
            json.extend((index > 0).then_some(b','));
            write(&item, depth_left.checked_sub(1)?, json)?;
        }
        json.write_all(b"]").ok()
    } else if value.is_none() {
        json.write_all(b"null").ok()
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        write!(json, "{}", flag.is_true()).ok()
    } else if value.is_exact_instance_of::<PyInt>() {
        write!(json, "{}", value.extract::<i64>().ok()?).ok()
    } else if value.cast_exact::<PyFloat>().is_ok_and(|float| float.value().is_finite()) {
        json.write_all(value.repr().ok()?.to_str().ok()?.as_bytes()).ok()
    } else {
        None
    }
}
