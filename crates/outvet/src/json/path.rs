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
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A key longer than this is cut short in a path, or every error below it would repeat it.
const LONGEST_KEY: usize = 256;

const USUAL_LENGTH: usize = 40;

/// Adds a key to a path, as reports write it.
pub fn push_key(path: &mut String, key: &str) {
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

/// A step of a path, and its offset in the path's text. `None` is a wildcard.
pub(crate) type WrittenStep = (usize, Option<Step>);

pub(crate) fn parse(text: &str) -> Result<Vec<WrittenStep>, (usize, Problem)> {
    let Some(mut rest) = text.trim().strip_prefix('$') else {
        let dot = if text.starts_with(['.', '[']) { "" } else { "." };
        return Err((0, Problem::new("a path starts with `$`").did_you_mean(&format!("${dot}{text}"))));
    };
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let at = text.trim_end().len() - rest.len();
        let Some((step, after)) = next_step(rest) else {
            let problem = Problem::new("this path cannot be read");
            return Err((at, problem.suggest("use `.name`, `['any name']`, `[0]`, and `[*]` or `.*` for all")));
        };
        steps.push((at + 1, step));
        rest = after;
    }
    Ok(steps)
}

/// The keys and indexes of a path as it is typed on a command line, all as text.
///
/// The `$` and the first dot may be left out, and there are no wildcards. A key needs quotes only if it has a dot or a
/// bracket.
pub(crate) fn parse_loosely(text: &str) -> Vec<String> {
    const SEPARATORS: [char; 3] = ['.', '[', ']'];
    let mut steps = Vec::new();
    let mut rest = text.trim_start_matches('$');
    while !rest.is_empty() {
        if let Some((key, after)) = quoted_key(rest) {
            steps.push(key);
            rest = after;
        } else if let Some(after) = rest.strip_prefix(SEPARATORS) {
            rest = after;
        } else {
            let (step, after) = rest.split_at(rest.find(SEPARATORS).unwrap_or(rest.len()));
            steps.push(step.to_owned());
            rest = after;
        }
    }
    steps
}

/// The step that `text` starts with, and the text after it.
fn next_step(text: &str) -> Option<(Option<Step>, &str)> {
    if let Some(rest) = text.strip_prefix(".*").or(text.strip_prefix("[*]")) {
        return Some((None, rest));
    }
    if let Some(rest) = text.strip_prefix('.') {
        let end = rest.find(|c: char| !c.is_alphanumeric() && !"_-$@".contains(c)).unwrap_or(rest.len());
        let (name, rest) = rest.split_at(end);
        return (!name.is_empty()).then(|| (Some(name.into()), rest));
    }
    if let Some((key, rest)) = quoted_key(text) {
        return Some((Some(Step::Key(key)), rest));
    }
    let (digits, rest) = text.strip_prefix('[')?.split_once(']')?;
    Some((Some(Step::Index(digits.parse().ok()?)), rest))
}

/// The key of the `['key']` or `["key"]` that `text` starts with, and the text after it.
fn quoted_key(text: &str) -> Option<(String, &str)> {
    let mut chars = text.strip_prefix('[')?.chars();
    let quote = chars.next().filter(|c| matches!(c, '\'' | '"'))?;
    let mut key = String::new();
    loop {
        match chars.next()? {
            '\\' => match chars.next()? {
                'u' => {
                    let digits: String = chars.by_ref().take(4).collect();
                    key.push(char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?);
                }
                escaped => key.push(escaped),
            },
            c if c == quote => return Some((key, chars.as_str().strip_prefix(']')?)),
            c => key.push(c),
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
                    Kind::Array => {
                        for (item, index) in tape.items(id).zip(0..) {
                            parents[item as usize] = (id, index);
                        }
                    }
                    Kind::Object => {
                        for key in tape.keys(id) {
                            parents[key as usize] = (id, key);
                            parents[key as usize + 1] = (id, key);
                        }
                    }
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
        let mut path = String::with_capacity(USUAL_LENGTH);
        self.write(id, &mut path);
        path
    }

    fn write(&self, id: NodeId, path: &mut String) {
        if id == 0 {
            return path.push('$');
        }
        let (parent, place) = self.parents()[id as usize];
        self.write(parent, path);
        match self.tape.kind(parent) {
            Kind::Array => _ = write!(path, "[{place}]"),
            _ => push_key(path, self.tape.text(place)),
        }
    }
}

/// The deepest node along `steps` from `start`, and the steps that lead nowhere.
pub(crate) fn follow<'s>(tape: &Tape<'_>, start: NodeId, steps: &'s [Step]) -> (NodeId, &'s [Step]) {
    let child = match (steps.first(), tape.kind(start)) {
        (Some(Step::Key(key)), Kind::Object) => tape.member(start, key),
        (Some(Step::Index(index)), Kind::Array) => tape.items(start).nth(*index),
        _ => None,
    };
    match child {
        Some(child) => follow(tape, child, &steps[1..]),
        None => (start, steps),
    }
}
