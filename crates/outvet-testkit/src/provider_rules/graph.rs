//! A schema as a graph: its subschemas, references and cycles.

use std::collections::HashMap;

use serde_json::Value;

use super::{among, requires};

const BY_NAME: &str = "properties patternProperties dependentSchemas dependencies $defs definitions";
const IN_PLACE: &str = "anyOf oneOf allOf not if then else items prefixItems additionalItems unevaluatedItems contains \
    additionalProperties unevaluatedProperties propertyNames";

pub struct Child<'s> {
    pub keyword: &'s str,
    /// The name or index under the keyword.
    pub name: Option<String>,
    pub schema: &'s Value,
}

impl Child<'_> {
    pub fn step(&self) -> String {
        match &self.name {
            Some(name) => format!("{}/{name}", self.keyword),
            None => self.keyword.to_owned(),
        }
    }

    pub fn is_definition(&self) -> bool {
        among("$defs definitions", self.keyword)
    }
}

pub fn children(schema: &Value) -> Vec<Child<'_>> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let child = |name, schema| Child { keyword, name, schema };
        match value {
            Value::Object(members) if among(BY_NAME, keyword) => {
                let schemas = members.iter().filter(|(_, member)| keyword != "dependencies" || !member.is_array());
                found.extend(schemas.map(|(name, member)| child(Some(name.clone()), member)));
            }
            _ if !among(IN_PLACE, keyword) => {}
            Value::Array(items) => {
                found.extend(items.iter().enumerate().map(|(at, item)| child(Some(at.to_string()), item)))
            }
            _ => found.push(child(None, value)),
        }
    }
    found
}

/// The target of the schema's `$ref`, if that is a pointer into `root`.
pub fn resolve<'s>(root: &'s Value, schema: &Value) -> Option<&'s Value> {
    let pointer = schema["$ref"].as_str()?.strip_prefix('#')?;
    root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8().ok()?)
}

/// The properties that a cycle may pass through and still count.
#[derive(Clone, Copy, PartialEq)]
pub enum Through {
    AnyProperty,
    RequiredProperties,
}

/// Whether some subschema leads back to itself.
pub fn has_cycle(root: &Value, through: Through) -> bool {
    let mut search = Search { root, through, is_open: HashMap::new() };
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        if search.reenters(schema) {
            return true;
        }
        pending.extend(children(schema).into_iter().map(|child| child.schema));
    }
    false
}

struct Search<'s> {
    root: &'s Value,
    through: Through,
    /// Whether each subschema that the search has met is still on its path.
    is_open: HashMap<*const Value, bool>,
}

impl Search<'_> {
    fn reenters(&mut self, schema: &Value) -> bool {
        if let Some(&is_open) = self.is_open.get(&std::ptr::from_ref(schema)) {
            return is_open;
        }
        self.is_open.insert(schema, true);
        let is_optional = |child: &Child<'_>| {
            child.keyword == "properties" && !child.name.as_ref().is_some_and(|name| requires(schema, name))
        };
        let mut edges = children(schema);
        edges.retain(|child| !child.is_definition() && (self.through == Through::AnyProperty || !is_optional(child)));
        let found =
            edges.iter().map(|child| child.schema).chain(resolve(self.root, schema)).any(|next| self.reenters(next));
        self.is_open.insert(schema, false);
        found
    }
}
