//! JSON Schema applies `properties` only to objects and `items` only to lists. Where a schema has no `type`, a value of
//! another shape would so get past the vocabularies and rules below it. Such a value is refused.

use std::collections::VecDeque;

use super::Compiled;
use crate::check::{Findings, Subject};
use crate::expr::Shape;
use crate::json::Value;
use crate::json::path::Step;
use crate::messages::Language;
use crate::report::{Issue, Stage};
use crate::rules::{Selector, path};
use crate::schema::{HOLDS_NAMED_SCHEMAS, HOLDS_SCHEMAS, Types};

const FOR_OBJECTS: [&str; 4] = ["properties", "patternProperties", "additionalProperties", "unevaluatedProperties"];
const FOR_LISTS: [&str; 4] = ["items", "prefixItems", "additionalItems", "unevaluatedItems"];
const FOR_THE_SAME_VALUE: [&str; 7] = ["allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas", "dependencies"];

/// How many values are looked at for one assertion, the shallowest first. A recursive schema has no end of them.
const MOST_READ: usize = 64;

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
        match FOR_THE_SAME_VALUE.contains(&keyword) {
            _ if self == Self::Tested || matches!(keyword, "not" | "if" | "contains") => Self::Tested,
            true if has_type(schema) => Self::Typed,
            true => self,
            false => Self::Nested,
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

/// References are not followed: any of them may lead to one.
fn may_use_vocabulary(schema: &Value) -> bool {
    let mut keywords = schema.as_object().into_iter().flat_map(|members| members.keys());
    keywords.any(|keyword| {
        matches!(keyword, "x-vocabulary" | "x-keys" | "$ref" | "$dynamicRef" | "$recursiveRef")
            || subschemas(keyword, schema).into_iter().any(may_use_vocabulary)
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
    // A null holds no more than a field that is left out.
    if !names.is_empty() && position == Position::Nested {
        names.push("null".into());
    }
    if names.len() > 1 { Some(names.into()) } else { names.pop() }
}

/// A value that a rule's path or assertion goes into, and whose type the schema leaves open.
#[derive(Clone, PartialEq)]
pub(crate) struct UntypedStep {
    at: Selector,
    /// What the path can go on through.
    wanted: Types,
    /// With the types that the schema offers in its place.
    allowed: Types,
}

impl UntypedStep {
    pub fn of_contract(compiled: &Compiled) -> Vec<Self> {
        let (root, mut steps) = (Shape::Schema(&compiled.schema, vec![0]), Vec::new());
        for rule in &compiled.rules {
            let this = Self::collect(&rule.at, root.clone(), &mut steps);
            Self::collect_read(&rule.source, &rule.at, this, &mut steps);
            if rule.source.contains("root") {
                Self::collect_read(&rule.source, &Selector::default(), root.clone(), &mut steps);
            }
        }
        for path in compiled.prose.iter().flat_map(|prose| [&prose.text, &prose.amounts]) {
            Self::collect(&Selector(path.iter().cloned().map(Some).collect()), root.clone(), &mut steps);
        }
        steps
    }

    /// Adds those of `path` that `steps` does not have yet, and gives the shape at its end.
    pub fn collect<'s>(path: &Selector, root: Shape<'s>, steps: &mut Vec<Self>) -> Shape<'s> {
        let mut shape = root;
        for (depth, step) in path.0.iter().enumerate() {
            Self::add(&path.0[..depth], &shape, entered_by(step.as_ref(), &shape), steps);
            shape = path::descend(&shape, step.as_ref()).unwrap_or(Shape::ANY);
        }
        shape
    }

    /// Adds the objects and lists that `assertion` may read, from the value at `start` down. `size`, `in` and the macros
    /// take either, so they would pass the wrong one.
    fn collect_read(assertion: &str, start: &Selector, shape: Shape<'_>, steps: &mut Vec<Self>) {
        let mut pending = VecDeque::from([(start.0.clone(), shape)]);
        for _ in 0..MOST_READ {
            let Some((at, shape)) = pending.pop_front() else { return };
            let Shape::Schema(schema, ids) = &shape else { continue };
            let wanted = entered_by(None, &shape);
            if wanted != Types::ARRAY | Types::OBJECT {
                Self::add(&at, &shape, wanted, steps);
            }
            let names = schema.property_names(ids);
            let every_child = (names.is_empty() && wanted != Types::ARRAY | Types::OBJECT).then_some(None);
            let named = names.into_iter().filter(|name| assertion.contains(name)).map(|name| Some(name.into()));
            for step in named.chain(every_child) {
                if let Ok(child) = path::descend(&shape, step.as_ref()) {
                    pending.push_back(([&at[..], &[step]].concat(), child));
                }
            }
        }
    }

    fn add(at: &[Option<Step>], shape: &Shape<'_>, wanted: Types, steps: &mut Vec<Self>) {
        if shape.types() != Types::ALL {
            return;
        }
        let absent = if at.is_empty() { Types::NONE } else { Types::NULL };
        let step = Self { at: Selector(at.to_vec()), wanted, allowed: wanted | absent | offered_types(shape) };
        if !steps.contains(&step) {
            steps.push(step);
        }
    }

    pub fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        self.at.each(subject.tape, subject.gate, &mut |node, _| {
            if !self.allowed.admits(subject.tape.kind(node)) {
                let found = subject.tape.excerpt(node);
                findings.add(false, || subject.place(self.explain(&found, subject.language), node, &[]));
            }
            true
        });
    }

    fn explain(&self, found: &str, language: Language) -> Issue {
        let types = self.wanted.describe(language);
        let kind = self.wanted.error_kind();
        language.issue(Stage::Schema, kind, "wrong_type", &[("found", &found), ("types", &types), ("expected", &types)])
    }
}

/// A wildcard goes into lists and objects alike, so the schema has to tell which is meant.
fn entered_by(step: Option<&Step>, shape: &Shape<'_>) -> Types {
    match (step, shape) {
        (Some(Step::Key(_)), _) => Types::OBJECT,
        (Some(Step::Index(_)), _) => Types::ARRAY,
        (None, Shape::Schema(schema, ids)) => {
            let is_list = schema.family(ids).any(|node| node.array.is_some());
            let is_object = schema.family(ids).any(|node| node.object.is_some());
            match (is_list, is_object) {
                (true, false) => Types::ARRAY,
                (false, true) => Types::OBJECT,
                _ => Types::ARRAY | Types::OBJECT,
            }
        }
        (None, _) => Types::ARRAY | Types::OBJECT,
    }
}

/// The types that other branches of a union name.
fn offered_types(shape: &Shape<'_>) -> Types {
    let Shape::Schema(schema, ids) = shape else { return Types::NONE };
    let named = schema.family(ids).map(|node| node.possible).filter(|types| *types != Types::ALL);
    named.fold(Types::NONE, |all, types| all | types)
}
