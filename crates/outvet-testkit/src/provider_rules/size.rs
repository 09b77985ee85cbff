//! Size limits. Where the documents leave room, this takes the reading that refuses more: a definition counts at every
//! use, and an array is a level of nesting as an object is.

use std::collections::HashSet;

use serde_json::Value;

use super::graph::{children, resolve};
use super::{list, literals, properties, requires, types};

/// References can expand exponentially, so counting stops here.
const MOST_SUBSCHEMAS: usize = 100_000;

#[derive(Default)]
struct Size {
    subschemas: usize,
    depth: usize,
    properties: usize,
    optional: usize,
    unions: usize,
    enum_values: usize,
    /// The most characters in one enum of more than 250 values.
    long_enum: usize,
    characters: usize,
    max_items: usize,
}

pub fn violations(provider: &str, root: &Value) -> Vec<String> {
    let limits: fn(&Size) -> Vec<(&'static str, usize, usize)> = match provider {
        "openai" => |size| openai(size, 5000, 10),
        // Azure states no limits on enums; it serves OpenAI's models, so it has at least theirs.
        "azure" => |size| openai(size, 100, 5),
        "anthropic" => |size| {
            vec![
                ("optional properties", size.optional, 24),
                ("properties with a union", size.unions, 16),
                ("subschemas", size.subschemas, MOST_SUBSCHEMAS),
            ]
        },
        "gemini" => |size| vec![("`maxItems` in all", size.max_items, 960)],
        _ => return Vec::new(),
    };
    let broken = limits(&measure(root)).into_iter().filter(|(_, count, limit)| count > limit);
    broken.map(|(what, count, limit)| format!("#: too many {what}: {count}, over {limit}")).collect()
}

fn openai(size: &Size, properties: usize, depth: usize) -> Vec<(&'static str, usize, usize)> {
    vec![
        ("properties", size.properties, properties),
        ("levels of nesting", size.depth, depth),
        ("enum values", size.enum_values, 1000),
        ("characters in a long enum", size.long_enum, 15_000),
        ("characters in names and literals", size.characters, 120_000),
        ("subschemas", size.subschemas, MOST_SUBSCHEMAS),
    ]
}

fn measure(root: &Value) -> Size {
    let mut walk = Walk { root, size: Size::default(), path: Vec::new(), seen: HashSet::new() };
    walk.visit(root, 0);
    for definition in children(root).into_iter().filter(|child| child.is_definition()) {
        walk.size.characters += definition.name.map_or(0, |name| name.chars().count());
        // An unused definition is still sent.
        if !walk.seen.contains(&std::ptr::from_ref(definition.schema)) {
            walk.visit(definition.schema, 0);
        }
    }
    walk.size
}

struct Walk<'s> {
    root: &'s Value,
    size: Size,
    path: Vec<*const Value>,
    seen: HashSet<*const Value>,
}

impl Walk<'_> {
    fn visit(&mut self, schema: &Value, above: usize) {
        if self.size.subschemas > MOST_SUBSCHEMAS || self.path.contains(&std::ptr::from_ref(schema)) {
            return;
        }
        let depth = above + usize::from(types(schema).iter().any(|kind| ["object", "array"].contains(kind)));
        self.count(schema, depth);
        self.seen.insert(schema);
        self.path.push(schema);
        for child in children(schema).into_iter().filter(|child| !child.is_definition()) {
            let is_same_value = ["anyOf", "oneOf", "allOf"].contains(&child.keyword);
            self.visit(child.schema, if is_same_value { above } else { depth });
        }
        if let Some(target) = resolve(self.root, schema) {
            self.visit(target, above);
        }
        self.path.pop();
    }

    fn count(&mut self, schema: &Value, depth: usize) {
        let size = &mut self.size;
        size.subschemas += 1;
        size.depth = size.depth.max(depth);
        for (name, property) in properties(schema) {
            let property = resolve(self.root, property).unwrap_or(property);
            size.properties += 1;
            size.characters += name.chars().count();
            size.optional += usize::from(!requires(schema, name));
            size.unions += usize::from(property.get("anyOf").is_some() || property["type"].is_array());
        }
        let length =
            |value: &Value| value.as_str().map_or_else(|| value.to_string().len(), |text| text.chars().count());
        let characters: usize = literals(schema).map(length).sum();
        let values = list(&schema["enum"]).len();
        size.characters += characters;
        size.enum_values += values;
        if values > 250 {
            size.long_enum = size.long_enum.max(characters);
        }
        size.max_items = size.max_items.saturating_add(schema["maxItems"].as_f64().unwrap_or(0.0) as usize);
    }
}
