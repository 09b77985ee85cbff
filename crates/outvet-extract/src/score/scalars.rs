//! The scalars of a value, and the form in which two of them are compared.

use std::fmt::Write;

use outvet::Value;
use outvet::internal::{normalise, push_key};

pub(crate) struct Scalar<'v> {
    pub path: String,
    pub value: &'v Value,
    /// The same for the scalars of one object or list.
    pub parent: usize,
}

/// In the value's order.
pub(crate) fn scalars(value: &Value) -> Vec<Scalar<'_>> {
    let mut walk = Walk { path: "$".to_owned(), containers: 0, found: Vec::new() };
    walk.visit(value, 0);
    walk.found
}

struct Walk<'v> {
    path: String,
    containers: usize,
    found: Vec<Scalar<'v>>,
}

impl<'v> Walk<'v> {
    fn visit(&mut self, value: &'v Value, parent: usize) {
        let length = self.path.len();
        match value {
            Value::Object(members) => {
                let container = self.enter();
                for (key, member) in members.iter() {
                    push_key(&mut self.path, key);
                    self.visit(member, container);
                    self.path.truncate(length);
                }
            }
            Value::Array(items) => {
                let container = self.enter();
                for (index, item) in items.iter().enumerate() {
                    _ = write!(self.path, "[{index}]");
                    self.visit(item, container);
                    self.path.truncate(length);
                }
            }
            _ => self.found.push(Scalar { path: self.path.clone(), value, parent }),
        }
    }

    fn enter(&mut self) -> usize {
        self.containers += 1;
        self.containers
    }
}

/// Numbers are compared by their amount, and text apart from width, case and spacing.
pub(super) fn mean_the_same(one: &Value, other: &Value) -> bool {
    one == other || matches!((one, other), (Value::String(one), Value::String(other)) if fold(one) == fold(other))
}

/// Text that is equal for scalars that mean the same. Very long numbers that differ may share it too.
pub(super) fn lookup_key(scalar: &Value) -> String {
    match scalar {
        Value::String(text) => fold(text),
        _ => scalar.as_f64().map_or_else(|| scalar.to_string(), |amount| format!("{amount:e}")),
    }
}

fn fold(text: &str) -> String {
    let normal = normalise(text);
    let mut folded = String::with_capacity(normal.len());
    for word in normal.split_whitespace() {
        // `1 2` is not `12`, while the space in a Japanese name is a matter of style.
        let is_latin = |c: char| c.is_ascii_alphanumeric();
        if folded.ends_with(is_latin) && word.starts_with(is_latin) {
            folded.push(' ');
        }
        folded.push_str(word);
    }
    folded
}
