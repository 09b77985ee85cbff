//! The paths that say where a rule applies: `$`, `$.a.b`, `$[*]`, `$.targets.*`, `$['a b'][0]`.

use crate::contract::mistake::{Mistakes, Spot};
use crate::error::Problem;
use crate::expr::{Flaw, Gate, Key, NoField, Shape};
use crate::json::Value;
use crate::json::path::Step;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::schema::Types;

/// Each step, or `None` for a wildcard.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Selector(pub Vec<Option<Step>>);

impl Selector {
    /// Reads the path in `source`, and works out what it leads to from `root`.
    pub fn compile<'s>(source: &Value, name: &str, root: &Shape<'s>, mistakes: &mut Mistakes) -> (Self, Shape<'s>) {
        let text = mistakes.expect(source, name, "a path such as `$.items[*]`", Value::as_str).unwrap_or("$");
        let (mut steps, mut shape) = (Vec::new(), root.clone());
        let parsed = parse(text).map_err(|(at, problem)| mistakes.error(Spot::within(source, at), problem));
        for (at, step) in parsed.as_deref().unwrap_or_default() {
            shape = descend(&shape, step.as_ref()).unwrap_or_else(|NoField(problem, certain)| {
                mistakes.add(Spot::within(source, *at), problem, certain);
                Shape::ANY
            });
            steps.push(step.clone());
        }
        (Self(steps), if parsed.is_ok() { shape } else { Shape::ANY })
    }

    /// Calls `visit` at each match that is not itself wrong, until it returns false.
    #[inline]
    pub fn each(&self, tape: &Tape<'_>, gate: Option<&Gate>, visit: &mut impl FnMut(NodeId, Key) -> bool) -> bool {
        walk(&self.0, tape, gate, 0, Key::None, visit)
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("$")?;
        self.0.iter().try_for_each(|step| match step {
            Some(step) => out.write_str(&crate::json::path::render(std::slice::from_ref(step))[1..]),
            None => out.write_str("[*]"),
        })
    }
}

pub(crate) fn descend<'s>(shape: &Shape<'s>, step: Option<&Step>) -> Result<Shape<'s>, NoField> {
    match step {
        Some(Step::Key(name)) => shape.field(name),
        Some(Step::Index(index)) if shape.types().overlaps(Types::ARRAY) => Ok(shape.item(Some(*index))),
        None if shape.types().overlaps(Types::ARRAY | Types::OBJECT) => Ok(shape.child()),
        _ => Err(NoField(
            Problem::new(format!("the path goes into {}, which has no such items", shape.describe())),
            true,
        )),
    }
}

/// The steps of a path, each with where it is written.
pub(crate) fn parse(text: &str) -> Result<Vec<(usize, Option<Step>)>, Flaw> {
    let Some(mut rest) = text.trim().strip_prefix('$') else {
        let dot = if text.starts_with(['.', '[']) { "" } else { "." };
        return Err((0, Problem::new("a path starts with `$`").did_you_mean(&format!("${dot}{text}"))));
    };
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let at = text.trim_end().len() - rest.len();
        let unreadable = || {
            (
                at,
                Problem::new("this path cannot be read")
                    .suggest("use `.name`, `['any name']`, `[0]`, and `[*]` or `.*` for all"),
            )
        };
        let step;
        (step, rest) = next_step(rest).ok_or_else(unreadable)?;
        steps.push((at + 1, step));
    }
    Ok(steps)
}

fn next_step(text: &str) -> Option<(Option<Step>, &str)> {
    if let Some(rest) = text.strip_prefix(".*").or(text.strip_prefix("[*]")) {
        return Some((None, rest));
    }
    if let Some(rest) = text.strip_prefix('.') {
        let (name, rest) =
            rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"_-$@".contains(c)).unwrap_or(rest.len()));
        return (!name.is_empty()).then(|| (Some(name.into()), rest));
    }
    let inside = text.strip_prefix('[')?;
    let mut chars = inside.chars();
    let Some(quote @ ('\'' | '"')) = chars.next() else {
        let (digits, rest) = inside.split_once(']')?;
        return Some((Some(Step::Index(digits.parse().ok()?)), rest));
    };
    let mut name = String::new();
    loop {
        match chars.next()? {
            '\\' => match chars.next()? {
                'u' => name
                    .push(char::from_u32(u32::from_str_radix(&chars.by_ref().take(4).collect::<String>(), 16).ok()?)?),
                escaped => name.push(escaped),
            },
            c if c == quote => return Some((Some(Step::Key(name)), chars.as_str().strip_prefix(']')?)),
            c => name.push(c),
        }
    }
}

fn walk(
    steps: &[Option<Step>],
    tape: &Tape<'_>,
    gate: Option<&Gate>,
    node: NodeId,
    key: Key,
    visit: &mut impl FnMut(NodeId, Key) -> bool,
) -> bool {
    if gate.is_some_and(|gate| gate.is_unreadable(node)) {
        return true;
    }
    let Some((step, rest)) = steps.split_first() else { return visit(node, key) };
    let mut enter = |child, key| walk(rest, tape, gate, child, key, visit);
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
