//! Measures a schema that is derived from a wire schema, in the way that providers count against their limits.

use super::profile::SchemaLimits;
use crate::json::Value;

/// A schema with more places than this, counting each use of a definition, is not worth enlarging.
pub(super) const MOST_PLACES: usize = 50_000;

#[derive(Default)]
struct Size<'s> {
    places: usize,
    properties: usize,
    depth: usize,
    optionals: usize,
    unions: usize,
    enum_values: usize,
    characters: usize,
    max_items_sum: usize,
    /// The references that are being followed, so that a cycle is counted once.
    open: Vec<&'s str>,
}

pub(super) fn target<'s>(root: &'s Value, reference: &str) -> Option<&'s Value> {
    if reference == "#" { Some(root) } else { root["$defs"].get(reference.strip_prefix("#/$defs/")?) }
}

/// What one member of an `enum` takes of a provider's limit on characters.
pub(super) fn member_length(member: &Value) -> usize {
    match member.as_str() {
        Some(text) => text.len(),
        None => member.to_string().len(),
    }
}

impl<'s> Size<'s> {
    fn of(root: &'s Value) -> Self {
        let names = root["$defs"].as_object().into_iter().flat_map(|all| all.keys());
        let mut size = Self { characters: names.map(str::len).sum(), open: vec!["#"], ..Self::default() };
        size.add(root, root, 0);
        size
    }

    fn add(&mut self, root: &'s Value, schema: &'s Value, depth: usize) {
        self.places += 1;
        if schema.as_object().is_none() || self.places > MOST_PLACES {
            return;
        }
        if let Some(reference) = schema["$ref"].as_str().filter(|reference| !self.open.contains(reference)) {
            self.open.push(reference);
            if let Some(defined) = target(root, reference) {
                self.add(root, defined, depth);
            }
            self.open.pop();
        }
        let list = |keyword: &str| schema[keyword].as_array().unwrap_or_default();
        let depth = depth + usize::from(matches!(schema["type"].as_str(), Some("object" | "array")));
        self.depth = self.depth.max(depth);
        self.unions += usize::from(!list("anyOf").is_empty());
        self.enum_values += list("enum").len();
        self.characters += list("enum").iter().map(member_length).sum::<usize>();
        self.max_items_sum = self.max_items_sum.saturating_add(schema["maxItems"].as_i64().unwrap_or(0) as usize);
        if let Some(properties) = schema["properties"].as_object() {
            self.properties += properties.len();
            self.optionals += properties.len().saturating_sub(list("required").len());
            self.characters += properties.keys().map(str::len).sum::<usize>();
            for (_, child) in properties.iter() {
                self.add(root, child, depth);
            }
        }
        let others = [&schema["items"], &schema["additionalProperties"]];
        for child in list("anyOf").iter().chain(list("prefixItems")).chain(others) {
            self.add(root, child, depth);
        }
    }

    fn counts(&self) -> [usize; 7] {
        [
            self.properties,
            self.depth,
            self.optionals,
            self.unions,
            self.enum_values,
            self.characters,
            self.max_items_sum,
        ]
    }
}

/// Whether `derived` is within each limit, or at least no further out than `original`, which is known to be accepted.
pub(super) fn fits(derived: &Value, original: &Value, limits: &SchemaLimits) -> bool {
    let new = Size::of(derived);
    let old = Size::of(original);
    let SchemaLimits { properties, depth, optionals, unions, enum_values, characters, max_items_sum, .. } = *limits;
    let most = [properties, depth, optionals, unions, enum_values, characters, max_items_sum];
    new.places <= MOST_PLACES
        && new.counts().into_iter().zip(old.counts()).zip(most).all(|((new, old), most)| new <= most.max(old))
}
