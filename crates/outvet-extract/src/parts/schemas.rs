//! What a schema, as written, may say about one place in a value.

use outvet::Value;

const UNIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Every schema that may apply at a place, through references and the branches of unions.
#[derive(Clone)]
pub(super) struct Schemas<'s> {
    root: &'s Value,
    all: Vec<&'s Value>,
}

impl<'s> Schemas<'s> {
    pub fn of_contract(written: &'s Value) -> Self {
        let root = if written.get("outvet").is_some() { &written["schema"] } else { written };
        Self::new(root, [root])
    }

    pub fn new(root: &'s Value, declared: impl IntoIterator<Item = &'s Value>) -> Self {
        let mut waiting: Vec<&Value> = declared.into_iter().collect();
        let mut all: Vec<&Value> = Vec::new();
        while let Some(schema) = waiting.pop() {
            if schema.as_object().is_some() && !all.iter().any(|seen| std::ptr::eq(*seen, schema)) {
                all.push(schema);
                waiting.extend(schema["$ref"].as_str().and_then(|reference| resolve(root, reference)));
                waiting.extend(UNIONS.iter().flat_map(|union| schema[*union].as_array().unwrap_or_default()));
            }
        }
        Self { root, all }
    }

    pub fn property(&self, name: &str) -> Self {
        let declared = |schema: &&'s Value| schema["properties"].get(name).or(schema.get("additionalProperties"));
        Self::new(self.root, self.all.iter().filter_map(declared))
    }

    pub fn item(&self) -> Self {
        Self::new(self.root, self.all.iter().filter_map(|schema| schema.get("items")))
    }

    pub fn property_names(&self) -> impl Iterator<Item = &'s str> {
        self.all.iter().filter_map(|schema| schema["properties"].as_object()).flat_map(|all| all.keys())
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.all.iter().any(|schema| types(schema).any(|own| own == name))
    }

    /// Whether it names its types, and neither lists nor objects are among them.
    pub fn is_scalar(&self) -> bool {
        let is_typed = |schema: &&Value| ["type", "enum", "const"].iter().any(|key| schema.get(key).is_some());
        self.all.iter().any(is_typed) && !self.has_type("array") && !self.has_type("object")
    }

    pub fn refuses_null(&self) -> bool {
        self.all.iter().any(|schema| schema.get("type").is_some()) && !self.has_type("null")
    }

    /// Whether it has one possible value, as the tag of a union's branch does.
    pub fn is_fixed(&self) -> bool {
        let is_fixed = |schema: &Value| {
            schema.get("const").is_some() || schema["enum"].as_array().is_some_and(|all| all.len() == 1)
        };
        matches!(self.all[..], [schema] if is_fixed(schema))
    }

    pub fn has_unique_items(&self) -> bool {
        self.all.iter().any(|schema| schema["uniqueItems"] == Value::Bool(true))
    }

    /// Whether it is a list in which each position has a meaning of its own.
    pub fn is_tuple(&self) -> bool {
        self.all.iter().any(|schema| is_tuple(schema))
    }
}

pub(super) fn is_tuple(schema: &Value) -> bool {
    schema.get("prefixItems").is_some() || schema["items"].as_array().is_some()
}

pub(super) fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let written = &schema["type"];
    written.as_array().unwrap_or(std::slice::from_ref(written)).iter().filter_map(Value::as_str)
}

fn resolve<'s>(root: &'s Value, reference: &str) -> Option<&'s Value> {
    let mut steps = reference.strip_prefix('#')?.split('/');
    steps.next().filter(|anchor| anchor.is_empty())?;
    steps.try_fold(root, |schema, step| match schema {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => schema.get(&step.replace("~1", "/").replace("~0", "~")),
    })
}
