//! JSONPath, as reports write it and contracts use it.

use std::cell::OnceCell;
use std::fmt::Write;

use super::tape::{Kind, NodeId, Tape};
use crate::error::Problem;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

pub(crate) fn is_identifier(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A key longer than this is cut short in a path, or every error below it would repeat it.
const LONGEST_KEY: usize = 256;

pub(crate) fn push_key(path: &mut String, key: &str) {
    if key.len() <= LONGEST_KEY && is_identifier(key) {
        path.push('.');
        path.push_str(key);
        return;
    }
    path.push_str("['");
    for c in crate::text::shorten(key, LONGEST_KEY).chars() {
        match c {
            '\'' | '\\' => path.extend(['\\', c]),
            c if c.is_control() => _ = write!(path, "\\u{:04x}", u32::from(c)),
            c => path.push(c),
        }
    }
    path.push_str("']");
}

pub(crate) fn render(steps: &[Step]) -> String {
    let mut path = String::from("$");
    for step in steps {
        match step {
            Step::Key(key) => push_key(&mut path, key),
            Step::Index(index) => _ = write!(path, "[{index}]"),
        }
    }
    path
}

/// The steps of a path, each with where it is written. `None` is a wildcard.
pub(crate) fn parse(text: &str) -> Result<Vec<(usize, Option<Step>)>, (usize, Problem)> {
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

/// Finds the paths of a tape's nodes. The table of parents is built for the first path asked for.
pub(crate) struct Paths<'t> {
    tape: &'t Tape<'t>,
    /// Each node's container, and its index there or its key's node.
    parents: OnceCell<Vec<(NodeId, u32)>>,
}

impl<'t> Paths<'t> {
    pub fn new(tape: &'t Tape<'t>) -> Self {
        Self { tape, parents: OnceCell::new() }
    }

    fn parents(&self) -> &[(NodeId, u32)] {
        self.parents.get_or_init(|| {
            let tape = self.tape;
            let mut parents = vec![(0, 0); tape.nodes.len()];
            for id in 0..tape.nodes.len() as NodeId {
                match tape.kind(id) {
                    Kind::Array => tape.items(id).zip(0..).for_each(|(item, i)| parents[item as usize] = (id, i)),
                    Kind::Object => tape.keys(id).for_each(|key| parents[key as usize..][..2].fill((id, key))),
                    _ => {}
                }
            }
            parents
        })
    }

    pub fn parent(&self, id: NodeId) -> NodeId {
        self.parents()[id as usize].0
    }

    /// A key's path is that of its value.
    pub fn of(&self, id: NodeId) -> String {
        if id == 0 {
            return "$".to_owned();
        }
        let (parent, place) = self.parents()[id as usize];
        let mut path = self.of(parent);
        match self.tape.kind(parent) {
            Kind::Array => _ = write!(path, "[{place}]"),
            _ => push_key(&mut path, self.tape.text(place)),
        }
        path
    }
}

/// The deepest node along `steps` from `start`, and the steps that lead nowhere.
pub(crate) fn follow<'s>(tape: &Tape<'_>, start: NodeId, steps: &'s [Step]) -> (NodeId, &'s [Step]) {
    let child = match (steps.first(), tape.kind(start)) {
        (Some(Step::Key(key)), Kind::Object) => tape.member(start, key),
        (Some(Step::Index(index)), Kind::Array) => tape.items(start).nth(*index),
        _ => None,
    };
    child.map_or((start, steps), |child| follow(tape, child, &steps[1..]))
}
