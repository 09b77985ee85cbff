//! Assembles a request's JSON from outvet's fields, the caller's options and the schema.

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// The one key of an object that stands for JSON text.
const VERBATIM: &str = "\0verbatim";

/// A stand-in that [`write`] replaces with this very text, since a `Value` would round numbers and lose repeated keys.
pub fn verbatim(json: &RawValue) -> Value {
    json!({VERBATIM: json.get()})
}

/// The text that `value` stands for, if it is a stand-in.
pub fn verbatim_text(value: &Value) -> Option<&str> {
    value.as_object().filter(|members| members.len() == 1)?.get(VERBATIM)?.as_str()
}

/// `object` without its null members, which stand for settings that were not given.
pub fn without_nulls(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

/// Objects merge member by member, and null removes.
pub fn merge(target: &mut Value, extra: &Map<String, Value>) {
    let Some(members) = target.as_object_mut() else { return };
    for (name, value) in extra {
        match (members.get_mut(name), value) {
            (_, Value::Null) => drop(members.shift_remove(name)),
            (Some(inner @ Value::Object(_)), Value::Object(more)) => merge(inner, more),
            _ => drop(members.insert(name.clone(), value.clone())),
        }
    }
}

pub fn get<'v>(members: &'v Map<String, Value>, path: &[&str]) -> Option<&'v Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(members.get(*first)?, |value, name| value.get(name))
}

pub fn set(target: &mut Value, path: &[&str], value: Value) {
    match (path.split_first(), target) {
        (None, target) => *target = value,
        (Some((name, rest)), Value::Object(members)) => {
            set(members.entry(*name).or_insert_with(|| Map::new().into()), rest, value);
        }
        _ => {}
    }
}

/// Whether merging `extra` would change the field at a dotted path, or replace an object above it.
pub fn overrides(extra: &Map<String, Value>, path: &str) -> bool {
    match path.split_once('.') {
        None => extra.contains_key(path),
        Some((name, rest)) => {
            extra.get(name).is_some_and(|inner| inner.as_object().is_none_or(|inner| overrides(inner, rest)))
        }
    }
}

/// Writes the body with the schema in place of what is at its path. The schema never becomes a `serde_json::Value`,
/// which would round its numbers.
pub fn write(fields: &Value, schema: Option<(&[&str], &outvet::Value)>) -> Result<String, String> {
    serde_json::to_string(&Spliced { value: fields, schema }).map_err(|error| error.to_string())
}

struct Spliced<'s> {
    value: &'s Value,
    schema: Option<(&'s [&'s str], &'s outvet::Value)>,
}

impl Serialize for Spliced<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (self.schema, self.value) {
            (Some(([], schema)), _) => schema.serialize(out),
            (_, Value::Object(members)) => {
                if let Some(json) = verbatim_text(self.value) {
                    return serde_json::from_str::<&RawValue>(json).map_err(S::Error::custom)?.serialize(out);
                }
                out.collect_map(members.iter().map(|(name, value)| {
                    let schema = match self.schema {
                        Some(([next, rest @ ..], schema)) if name == next => Some((rest, schema)),
                        _ => None,
                    };
                    (name, Spliced { value, schema })
                }))
            }
            (_, Value::Array(items)) => out.collect_seq(items.iter().map(|value| Spliced { value, schema: None })),
            (_, value) => value.serialize(out),
        }
    }
}
