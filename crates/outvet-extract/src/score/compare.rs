//! Lays a second model's value beside the first one's.

use std::collections::HashMap;
use std::fmt::Write;

use outvet::Value;
use outvet::internal::push_key;

use super::align::align;

/// Where the second model has a field, if that is in a list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Position {
    Same,
    /// At another index of a list that is as long.
    Reordered,
    /// At another index of a list that has more or fewer items.
    Shifted,
}

pub(super) struct Counterpart<'v> {
    pub value: Option<&'v Value>,
    pub position: Position,
}

#[derive(Default)]
pub(super) struct Comparison<'v> {
    /// One for each scalar of the first value, in its order.
    pub counterparts: Vec<Counterpart<'v>>,
    /// The paths of the lists to which the second model gave more items, and of the keys that only it filled in.
    pub omissions: Vec<String>,
}

impl<'v> Comparison<'v> {
    pub fn new(value: &Value, second: &'v Value) -> Self {
        let mut comparison = Self::default();
        comparison.visit(value, Some(second), Position::Same, &mut "$".to_owned());
        comparison
    }

    fn visit(&mut self, value: &Value, second: Option<&'v Value>, position: Position, path: &mut String) {
        let length = path.len();
        match value {
            Value::Object(members) => {
                let mut others: HashMap<&str, &Value> =
                    second.and_then(Value::as_object).iter().flat_map(|others| others.iter()).collect();
                for (key, member) in members.iter() {
                    push_key(path, key);
                    self.visit(member, others.remove(key), position, path);
                    path.truncate(length);
                }
                for (key, _) in others.into_iter().filter(|(_, other)| says_something(other)) {
                    push_key(path, key);
                    self.omissions.push(path.clone());
                    path.truncate(length);
                }
            }
            Value::Array(items) => {
                let others = second.and_then(Value::as_array).unwrap_or_default();
                if others.len() > items.len() {
                    self.omissions.push(path.clone());
                }
                let moved = if others.len() == items.len() { Position::Reordered } else { Position::Shifted };
                for (index, (item, other)) in items.iter().zip(align(items, others)).enumerate() {
                    let position = if other == Some(index) { position } else { position.max(moved) };
                    _ = write!(path, "[{index}]");
                    self.visit(item, other.map(|other| &others[other]), position, path);
                    path.truncate(length);
                }
            }
            _ => self.counterparts.push(Counterpart { value: second, position }),
        }
    }
}

fn says_something(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => items.iter().any(says_something),
        Value::Object(members) => members.iter().any(|(_, member)| says_something(member)),
        _ => true,
    }
}
