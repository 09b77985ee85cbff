//! Counts a finished schema as providers do, for those that are derived from a wire schema.

use super::profile::Limits;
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
    open: Vec<&'s str>,
}

pub(super) fn target<'s>(root: &'s Value, reference: &str) -> Option<&'s Value> {
    if reference == "#" { Some(root) } else { root["$defs"].get(reference.strip_prefix("#/$defs/")?) }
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
            target(root, reference).into_iter().for_each(|defined| self.add(root, defined, depth));
            self.open.pop();
        }
        let list = |keyword: &str| schema[keyword].as_array().unwrap_or_default();
        let depth = depth + usize::from(matches!(schema["type"].as_str(), Some("object" | "array")));
        self.depth = self.depth.max(depth);
        self.unions += usize::from(!list("anyOf").is_empty());
        self.enum_values += list("enum").len();
        self.characters += list("enum")
            .iter()
            .map(|member| member.as_str().map_or_else(|| member.to_string().len(), str::len))
            .sum::<usize>();
        self.max_items_sum = self.max_items_sum.saturating_add(schema["maxItems"].as_i64().unwrap_or(0) as usize);
        if let Some(properties) = schema["properties"].as_object() {
            self.properties += properties.len();
            self.optionals += properties.len().saturating_sub(list("required").len());
            self.characters += properties.keys().map(str::len).sum::<usize>();
            properties.iter().for_each(|(_, child)| self.add(root, child, depth));
        }
        let others = [&schema["items"], &schema["additionalProperties"]];
        list("anyOf").iter().chain(list("prefixItems")).chain(others).for_each(|child| self.add(root, child, depth));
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
pub(super) fn fits(derived: &Value, original: &Value, limits: &Limits) -> bool {
    let (new, old) = (Size::of(derived), Size::of(original));
    let Limits { properties, depth, optionals, unions, enum_values, characters, max_items_sum, .. } = *limits;
    let most = [properties, depth, optionals, unions, enum_values, characters, max_items_sum];
    new.places <= MOST_PLACES
        && new.counts().into_iter().zip(old.counts()).zip(most).all(|((new, old), most)| new <= most.max(old))
}
