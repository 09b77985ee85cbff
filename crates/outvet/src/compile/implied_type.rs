//! JSON Schema applies `properties` only to objects and `items` only to lists. Where a schema has no `type`, a value of
//! another shape would so get past the vocabularies below it. Such a schema is given the type that it implies.

use crate::json::Value;
use crate::schema::{HOLDS_NAMED_SCHEMAS, HOLDS_SCHEMAS};

const FOR_OBJECTS: [&str; 4] = ["properties", "patternProperties", "additionalProperties", "unevaluatedProperties"];
const FOR_LISTS: [&str; 4] = ["items", "prefixItems", "additionalItems", "unevaluatedItems"];
const FOR_THE_SAME_VALUE: [&str; 7] = ["allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas", "dependencies"];
pub(super) const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

/// Which value a schema is about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    Root,
    Nested,
    /// One whose type an enclosing schema has given.
    Typed,
    /// One that is only tested, as under `not`, where a narrower schema would let more through.
    Tested,
}

impl Position {
    /// The position of the schemas that `schema` has under `keyword`.
    pub fn under(self, keyword: &str, schema: &Value) -> Self {
        if self == Self::Tested || matches!(keyword, "not" | "if" | "contains") {
            Self::Tested
        } else if !FOR_THE_SAME_VALUE.contains(&keyword) {
            Self::Nested
        } else if has_type(schema) {
            Self::Typed
        } else {
            self
        }
    }
}

fn has_type(schema: &Value) -> bool {
    let parts = |keyword: &str| schema[keyword].as_array();
    let is_typed_union = |keyword: &str| parts(keyword).is_some_and(|branches| branches.iter().all(has_type));
    ["type", "enum", "const", "x-keys", "x-vocabulary"].iter().any(|keyword| schema.get(keyword).is_some())
        || parts("allOf").is_some_and(|parts| parts.iter().any(has_type))
        || is_typed_union("anyOf")
        || is_typed_union("oneOf")
}

/// The schemas that `schema` has under `keyword`.
pub(super) fn subschemas<'d>(keyword: &str, schema: &'d Value) -> Vec<&'d Value> {
    match &schema[keyword] {
        Value::Object(named) if HOLDS_NAMED_SCHEMAS.contains(&keyword) => named.iter().map(|(_, part)| part).collect(),
        Value::Array(listed) if HOLDS_SCHEMAS.contains(&keyword) => listed.iter().collect(),
        only @ Value::Object(_) if HOLDS_SCHEMAS.contains(&keyword) => vec![only],
        _ => Vec::new(),
    }
}

/// References are not followed, so any of them counts as leading to a vocabulary.
fn may_use_vocabulary(schema: &Value) -> bool {
    has_keyword(schema, &["x-vocabulary", "x-keys"]) || has_keyword(schema, &REFERENCES)
}

/// Whether the schema, or any schema written inside it, has one of these keywords.
pub(super) fn has_keyword(schema: &Value, wanted: &[&str]) -> bool {
    let mut keywords = schema.as_object().into_iter().flat_map(|members| members.keys());
    keywords.any(|keyword| {
        wanted.contains(&keyword) || subschemas(keyword, schema).into_iter().any(|part| has_keyword(part, wanted))
    })
}

/// The `type` that a schema needs for the vocabularies below it to apply, if it has none.
pub(super) fn implied_type(schema: &Value, position: Position) -> Option<Value> {
    if matches!(position, Position::Typed | Position::Tested) || has_type(schema) {
        return None;
    }
    let mut names: Vec<Value> = Vec::new();
    for (name, keywords) in [("object", FOR_OBJECTS), ("array", FOR_LISTS)] {
        if keywords.iter().flat_map(|keyword| subschemas(keyword, schema)).any(may_use_vocabulary) {
            names.push(name.into());
        }
    }
    // A nested value may be null, which lets no more past a vocabulary than a field that is left out.
    if !names.is_empty() && position == Position::Nested {
        names.push("null".into());
    }
    if names.len() > 1 { Some(names.into()) } else { names.pop() }
}
