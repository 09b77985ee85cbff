//! Anthropic's SDKs move the keywords that the API does not take into descriptions, as `{maximum: 10, minimum: 0}`, and
//! then hold the answer to them. This reads them back, which can only make a schema stricter.

use outvet::{Map, Value};

const NUMBERS: [&str; 11] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

/// A key that is in neither list may be a piece of a pattern or of a default, so then nothing is read.
const OTHERS: [&str; 8] =
    ["pattern", "uniqueItems", "default", "examples", "format", "const", "deprecated", "readOnly"];

pub(super) fn with_described_bounds(schema: &Value) -> Value {
    let Some(members) = schema.as_object() else { return schema.clone() };
    let inner = members.iter().map(|(key, value)| {
        let value = match (key, value) {
            ("properties" | "$defs", Value::Object(named)) => {
                Value::Object(named.iter().map(|(name, part)| (name, with_described_bounds(part))).collect())
            }
            ("anyOf" | "allOf", Value::Array(parts)) => Value::Array(parts.iter().map(with_described_bounds).collect()),
            ("items", part) => with_described_bounds(part),
            _ => value.clone(),
        };
        (key, value)
    });
    let mut restored: Map = inner.collect();
    for (key, text) in schema["description"].as_str().and_then(described).unwrap_or_default() {
        if let Some(value) = read_bound(key, text).filter(|_| restored.get(key).is_none()) {
            restored.insert(key, value);
        }
    }
    restored.into()
}

/// The keys and values in a description's last paragraph, if that is such a list.
fn described(description: &str) -> Option<Vec<(&str, &str)>> {
    let list = description.rsplit("\n\n").next()?.strip_prefix('{')?.strip_suffix('}')?;
    let starts_entry = |rest: &str| rest.trim_start_matches(char::is_alphanumeric).starts_with(": ");
    let commas = list.match_indices(", ").map(|(place, _)| place).filter(|place| starts_entry(&list[place + 2..]));
    let mut entries = Vec::new();
    let mut start = 0;
    for end in commas.chain([list.len()]) {
        entries.push(list[start..end].split_once(": ")?);
        start = end + 2;
    }
    entries.iter().all(|(key, _)| NUMBERS.contains(key) || OTHERS.contains(key)).then_some(entries)
}

/// TypeScript's SDK writes a value as JSON, and Python's as `str` does.
fn read_bound(key: &str, text: &str) -> Option<Value> {
    match key {
        "pattern" if text.starts_with('"') => text.parse().ok(),
        "pattern" => Some(text.into()),
        "uniqueItems" => matches!(text, "true" | "True").then(|| true.into()),
        _ => text.parse().ok().filter(|value: &Value| NUMBERS.contains(&key) && value.as_number().is_some()),
    }
}
