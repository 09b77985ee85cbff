//! Rewrites a contract's schema into the one that is compiled and shown: `x-keys` spelt out, a `type` on the way to
//! each vocabulary, and amounts before their prose.

use super::implied_type::{Position, implied_type};
use crate::definition::{Diagnostics, Location};
use crate::error::Problem;
use crate::json::path::{self, Step};
use crate::json::{Map, Value};
use crate::schema::{HOLDS_NAMED_SCHEMAS, HOLDS_SCHEMAS};
use crate::vocabulary::{self, NamedVocabulary};

pub(super) fn expand(
    schema: &Value,
    vocabularies: &[NamedVocabulary],
    prose: &[Value],
    diagnostics: &mut Diagnostics,
) -> Value {
    let mut expanded = expand_vocabularies(schema, Position::Root, vocabularies, diagnostics);
    for check in prose {
        let steps = |key: &str| {
            path::parse(check[key].as_str()?).ok()?.into_iter().map(|(_, step)| step).collect::<Option<Vec<_>>>()
        };
        if let (Some(amounts), Some(text)) = (steps("amounts"), steps("text")) {
            put_first(&mut expanded, Vec::new(), &amounts, &text, &mut 1000);
        }
    }
    expanded
}

fn expand_vocabularies(
    schema: &Value,
    position: Position,
    vocabularies: &[NamedVocabulary],
    diagnostics: &mut Diagnostics,
) -> Value {
    let mut expand = |part, position| expand_vocabularies(part, position, vocabularies, diagnostics);
    let keywords = match schema {
        Value::Array(schemas) => return Value::Array(schemas.iter().map(|part| expand(part, position)).collect()),
        Value::Object(keywords) => keywords,
        other => return other.clone(),
    };
    let mut expanded = Map::default();
    for (keyword, value) in keywords.iter() {
        let below = position.under(keyword, schema);
        let value = match value {
            Value::Object(named) if HOLDS_NAMED_SCHEMAS.contains(&keyword) => {
                Map(named.iter().map(|(name, part)| (name.to_owned(), expand(part, below))).collect()).into()
            }
            _ if HOLDS_SCHEMAS.contains(&keyword) => expand(value, below),
            _ => value.clone(),
        };
        expanded.0.push((keyword.to_owned(), value));
    }
    if !vocabularies.is_empty()
        && let Some(types) = implied_type(schema, position)
    {
        expanded.0.insert(0, ("type".to_owned(), types));
    }
    if keywords.get("x-keys").is_some() {
        return expand_keys(schema, expanded, vocabularies, diagnostics);
    }
    expanded.into()
}

/// Replaces the `x-keys` of `schema` with a required property for each entry of its vocabulary.
fn expand_keys(
    schema: &Value,
    mut expanded: Map,
    vocabularies: &[NamedVocabulary],
    diagnostics: &mut Diagnostics,
) -> Value {
    let named = &schema["x-keys"];
    expanded.remove("x-keys");
    let each_value = match expanded.remove("additionalProperties") {
        None | Some(Value::Bool(true)) => Value::Object(Map::default()),
        Some(value) => value,
    };
    let lists_properties = ["properties", "patternProperties", "required"].iter().any(|key| schema.get(key).is_some());
    if lists_properties || each_value.as_object().is_none() {
        let problem = Problem::new("`x-keys` lists all of an object's properties, and requires them");
        diagnostics.error(
            Location::key(named),
            problem.suggest("give their schema as `additionalProperties`, with no `properties` or `required`"),
        );
        return true.into();
    }
    let Some(place) = vocabulary::find(named, "x-keys", vocabularies, diagnostics) else { return true.into() };
    let entries = &vocabularies[place].table.entries;
    // Only a vocabulary that failed to load is empty. The rules about its keys are not at fault.
    if entries.is_empty() {
        return true.into();
    }
    let properties = entries.iter().map(|entry| {
        let mut property = each_value.as_object().cloned().unwrap_or_default();
        let notes = [entry.name.as_str(), &entry.description, each_value["description"].as_str().unwrap_or_default()];
        let description = notes.into_iter().filter(|note| !note.is_empty()).collect::<Vec<_>>().join(": ");
        property.insert("description", description);
        (entry.id.clone(), property.into())
    });
    if expanded.get("type").is_none() {
        expanded.insert("type", "object");
    }
    expanded.insert("properties", Map(properties.collect()));
    expanded.insert("required", entries.iter().map(|entry| entry.id.as_str().into()).collect::<Vec<Value>>());
    expanded.insert("additionalProperties", false);
    expanded.into()
}

fn value_at<'v>(document: &'v mut Value, place: &[String]) -> Option<&'v mut Value> {
    place.iter().try_fold(document, |value, step| match value {
        Value::Object(members) => members.get_mut(step),
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        _ => None,
    })
}

/// Moves the property of `first` ahead of that of `second` where the two paths part, because a model writes in the
/// schema's order. `place` leads to the schema to start from, and `visits_left` ends references that loop.
fn put_first(document: &mut Value, place: Vec<String>, first: &[Step], second: &[Step], visits_left: &mut usize) {
    let (Some(Step::Key(a)), Some(Step::Key(b))) = (first.first(), second.first()) else { return };
    if *visits_left == 0 {
        return;
    }
    *visits_left -= 1;
    let Some(Value::Object(schema)) = value_at(document, &place) else { return };
    let below =
        |steps: &[&str]| place.iter().cloned().chain(steps.iter().map(|step| (*step).to_owned())).collect::<Vec<_>>();
    // The places of the other schemas that apply to the same value.
    let mut parts: Vec<Vec<String>> = Vec::new();
    if let Some(pointer) = schema.get("$ref").and_then(Value::as_str).and_then(|target| target.strip_prefix('#')) {
        parts.push(pointer.split('/').skip(1).map(|step| referencing::unescape_segment(step).into_owned()).collect());
    }
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let branches = schema.get(keyword).and_then(Value::as_array).unwrap_or_default();
        for index in 0..branches.len() {
            parts.push(below(&[keyword, &index.to_string()]));
        }
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let position = |name: &str| properties.keys().position(|key| key == name);
        match (position(a), position(b)) {
            _ if a == b => put_first(document, below(&["properties", a]), &first[1..], &second[1..], visits_left),
            (Some(later), Some(earlier)) if earlier < later => properties.0[earlier..=later].rotate_right(1),
            _ => {}
        }
    }
    for part in parts {
        put_first(document, part, first, second, visits_left);
    }
}
