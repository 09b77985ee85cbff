//! Carries the gateway's JSON in a `serde_json::Value` without rounding a number.

use serde_json::Value;

use super::body::{self, verbatim, verbatim_text};

/// A number that would change gets a stand-in, so the result has to be written with [`to_text`].
pub fn to_serde(value: &outvet::Value) -> Value {
    match value {
        outvet::Value::Null => Value::Null,
        outvet::Value::Bool(flag) => (*flag).into(),
        outvet::Value::String(text) => text.as_str().into(),
        outvet::Value::Array(items) => items.iter().map(to_serde).collect(),
        outvet::Value::Object(members) => {
            let object: Value = members.iter().map(|(name, value)| (name, to_serde(value))).collect();
            // One that only looks like a stand-in gets a real one.
            let written = verbatim_text(&object).and_then(|_| serde_json::value::to_raw_value(&object).ok());
            written.map_or(object, |json| verbatim(&json))
        }
        outvet::Value::Number(number) => {
            let Ok(digits) = serde_json::value::to_raw_value(number) else { return Value::Null };
            let plain = digits.get().parse::<serde_json::Number>().ok();
            plain.filter(|plain| plain.to_string() == digits.get()).map_or_else(|| verbatim(&digits), Value::Number)
        }
    }
}

/// Reads the stand-ins too. Of a repeated key in one, the last value is kept.
pub fn from_serde(value: Value) -> outvet::Value {
    if let Some(json) = verbatim_text(&value) {
        return json.parse().unwrap_or_else(|_| serde_json::from_str::<Value>(json).unwrap_or_default().into());
    }
    match value {
        Value::Array(items) => items.into_iter().map(from_serde).collect::<Vec<_>>().into(),
        Value::Object(members) => {
            outvet::Value::Object(members.into_iter().map(|(name, value)| (name, from_serde(value))).collect())
        }
        plain => plain.into(),
    }
}

/// JSON, with the text that each stand-in stands for.
pub fn to_text(value: &Value) -> String {
    body::write(value, None).unwrap_or_else(|_| value.to_string())
}
