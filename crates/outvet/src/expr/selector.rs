//! The paths that say where a rule applies: `$`, `$.a.b`, `$[*]`, `$.targets.*`, `$['a b'][0]`.

use super::{Key, NoField, Shape};
use crate::definition::{Diagnostics, Location};
use crate::error::Problem;
use crate::json::Types;
use crate::json::Value;
use crate::json::path::{self, Step};
use crate::json::tape::{Kind, NodeId, Tape};
use crate::schema::FailedNodes;

/// Each step, or `None` for a wildcard.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Selector(pub Vec<Option<Step>>);

impl Selector {
    /// Reads the path in `source`, and works out what it leads to from `root`.
    pub fn compile<'s>(
        source: &Value,
        name: &str,
        root: &Shape<'s>,
        diagnostics: &mut Diagnostics,
    ) -> (Self, Shape<'s>) {
        let text = diagnostics.expect(source, name, "a path such as `$.items[*]`", Value::as_str).unwrap_or("$");
        let mut steps = Vec::new();
        let mut shape = root.clone();
        let parsed =
            path::parse(text).map_err(|(at, problem)| diagnostics.error(Location::within(source, at), problem));
        for (at, step) in parsed.as_deref().unwrap_or_default() {
            shape = shape.descend(step.as_ref()).unwrap_or_else(|NoField(problem, certain)| {
                diagnostics.add(Location::within(source, *at), problem, certain);
                Shape::ANY
            });
            steps.push(step.clone());
        }
        (Self(steps), if parsed.is_ok() { shape } else { Shape::ANY })
    }

    /// Calls `visit` at each match that is not itself wrong, until it returns false.
    #[inline]
    pub fn each(
        &self,
        tape: &Tape<'_>,
        failed_nodes: Option<&FailedNodes>,
        visit: &mut impl FnMut(NodeId, Key) -> bool,
    ) -> bool {
        walk(&self.0, tape, failed_nodes, 0, Key::None, visit)
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("$")?;
        self.0.iter().try_for_each(|step| match step {
            Some(step) => out.write_str(&path::render(std::slice::from_ref(step))[1..]),
            None => out.write_str("[*]"),
        })
    }
}

impl Shape<'_> {
    /// The shape after one step of a path.
    pub fn descend(&self, step: Option<&Step>) -> Result<Self, NoField> {
        match step {
            Some(Step::Key(name)) => self.field(name),
            Some(Step::Index(index)) if self.types().overlaps(Types::ARRAY) => Ok(self.item(Some(*index))),
            None if self.types().overlaps(Types::ARRAY | Types::OBJECT) => Ok(self.child()),
            _ => {
                let problem = Problem::new(format!("the path goes into {}, which has no such items", self.describe()));
                Err(NoField(problem, true))
            }
        }
    }
}

fn walk(
    steps: &[Option<Step>],
    tape: &Tape<'_>,
    failed_nodes: Option<&FailedNodes>,
    node: NodeId,
    key: Key,
    visit: &mut impl FnMut(NodeId, Key) -> bool,
) -> bool {
    if failed_nodes.is_some_and(|failed| failed.is_unreadable(node)) {
        return true;
    }
    let Some((step, rest)) = steps.split_first() else { return visit(node, key) };
    let mut enter = |child, key| walk(rest, tape, failed_nodes, child, key, visit);
    match (step, tape.kind(node)) {
        (None, Kind::Array) => tape.items(node).enumerate().all(|(i, item)| enter(item, Key::Index(i))),
        (None, Kind::Object) => tape.keys(node).all(|key| enter(key + 1, Key::Name(key))),
        (Some(Step::Key(name)), Kind::Object) => {
            tape.member(node, name).is_none_or(|value| enter(value, Key::Name(value - 1)))
        }
        (Some(Step::Index(i)), Kind::Array) => tape.items(node).nth(*i).is_none_or(|item| enter(item, Key::Index(*i))),
        _ => true,
    }
}
