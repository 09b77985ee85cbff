//! JSON Schema applies `properties` only to objects and `items` only to lists. Where a schema has no `type`, a value of
//! another shape would so get past the checks below it. Such a value is refused.

use std::collections::VecDeque;

use super::{Check, Findings, Subject};
use crate::expr::{Selector, Shape};
use crate::json::Types;
use crate::json::path::Step;
use crate::messages::Language;
use crate::report::{Issue, Stage};

/// How many values are looked at for one assertion, the shallowest first. A recursive schema has no end of them.
const MOST_READ: usize = 64;

/// A value that a rule's path or assertion goes into, and whose type the schema leaves open.
#[derive(Clone, PartialEq)]
pub(crate) struct TypeGuard {
    at: Selector,
    /// What the path can go on through.
    wanted: Types,
    /// With the types that the schema offers in its place.
    allowed: Types,
}

impl TypeGuard {
    /// Adds those of `path` that `guards` does not have yet.
    pub fn collect(path: &Selector, root: Shape<'_>, guards: &mut Vec<Self>) {
        let mut shape = root;
        for (depth, step) in path.0.iter().enumerate() {
            Self::add(&path.0[..depth], &shape, entered_by(step.as_ref(), &shape), guards);
            shape = shape.descend(step.as_ref()).unwrap_or(Shape::ANY);
        }
    }

    /// Adds the objects and lists that `assertion` may read, from the value at `start` down. `size`, `in` and the macros
    /// take either, so they would pass the wrong one.
    pub fn collect_read(assertion: &str, start: &Selector, shape: Shape<'_>, guards: &mut Vec<Self>) {
        let mut pending = VecDeque::from([(start.0.clone(), shape)]);
        for _ in 0..MOST_READ {
            let Some((at, shape)) = pending.pop_front() else { return };
            let Shape::Schema(schema, ids) = &shape else { continue };
            let wanted = entered_by(None, &shape);
            if wanted != Types::ARRAY | Types::OBJECT {
                Self::add(&at, &shape, wanted, guards);
            }
            let names = schema.property_names(ids);
            let every_child = (names.is_empty() && wanted != Types::ARRAY | Types::OBJECT).then_some(None);
            let named = names.into_iter().filter(|name| assertion.contains(name)).map(|name| Some(name.into()));
            for step in named.chain(every_child) {
                if let Ok(child) = shape.descend(step.as_ref()) {
                    pending.push_back(([&at[..], &[step]].concat(), child));
                }
            }
        }
    }

    fn add(at: &[Option<Step>], shape: &Shape<'_>, wanted: Types, guards: &mut Vec<Self>) {
        if shape.types() != Types::ALL {
            return;
        }
        let absent = if at.is_empty() { Types::NONE } else { Types::NULL };
        let guard = Self { at: Selector(at.to_vec()), wanted, allowed: wanted | absent | offered_types(shape) };
        if !guards.contains(&guard) {
            guards.push(guard);
        }
    }

    fn explain(&self, found: &str, language: Language) -> Issue {
        let types = self.wanted.describe(language);
        let kind = self.wanted.error_kind();
        language.issue(Stage::Schema, kind, "wrong_type", &[("found", &found), ("types", &types), ("expected", &types)])
    }
}

impl Check for TypeGuard {
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        self.at.each(subject.tape, subject.failed_nodes, &mut |node, _| {
            if !self.allowed.admits(subject.tape.kind(node)) {
                let found = subject.tape.excerpt(node);
                findings.error(|| subject.place(self.explain(&found, subject.language), node, &[]));
            }
            true
        });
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
