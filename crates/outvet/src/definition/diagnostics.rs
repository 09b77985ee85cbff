//! Collects a contract's mistakes while it compiles, each tied to the part of the document that has it.

use std::ptr;

use crate::error::Problem;
use crate::json::Value;
use crate::json::path::Step;

/// A part of a document, known by its address. It is only ever compared.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    value: *const Value,
    pub part: Part,
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Value,
    /// The key that the value stands under.
    Key,
    /// A byte of a string value.
    Offset(usize),
}

impl Location {
    pub fn value(value: &Value) -> Self {
        Self { value, part: Part::Value }
    }

    pub fn key(value: &Value) -> Self {
        Self { value, part: Part::Key }
    }

    pub fn within(value: &Value, offset: usize) -> Self {
        Self { value, part: Part::Offset(offset) }
    }

    /// The way from `root` to this location, and the value there.
    pub fn find<'d>(&self, root: &'d Value) -> Option<(Vec<Step>, &'d Value)> {
        let below = |step: &dyn Fn() -> Step, child| {
            let (mut steps, found) = self.find(child)?;
            steps.insert(0, step());
            Some((steps, found))
        };
        match root {
            _ if ptr::eq(root, self.value) => Some((Vec::new(), root)),
            Value::Array(items) => items.iter().enumerate().find_map(|(i, item)| below(&|| i.into(), item)),
            Value::Object(members) => members.iter().find_map(|(key, value)| below(&|| key.into(), value)),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Diagnostics {
    pub errors: Vec<(Location, Problem)>,
    pub warnings: Vec<(Location, Problem)>,
}

/// More problems than this are not worth reading, and finding the line of each takes a search.
const MOST_PROBLEMS: usize = 30;

impl Diagnostics {
    /// Adds a problem whose severity is known only at run time. Otherwise use [`Self::error`] or [`Self::warning`].
    pub fn add(&mut self, location: Location, problem: Problem, is_error: bool) {
        if is_error { self.error(location, problem) } else { self.warning(location, problem) }
    }

    pub fn error(&mut self, location: Location, problem: Problem) {
        if self.errors.len() < MOST_PROBLEMS {
            self.errors.push((location, problem));
        }
    }

    pub fn warning(&mut self, location: Location, problem: Problem) {
        if self.warnings.len() < MOST_PROBLEMS {
            self.warnings.push((location, problem));
        }
    }

    pub fn has_error_at(&self, value: &Value) -> bool {
        self.errors.iter().any(|(location, _)| ptr::eq(location.value, value))
    }

    /// Reads `value` with `reader`, or notes that it is not the `expected` kind of thing.
    pub fn expect<'v, T>(
        &mut self,
        value: &'v Value,
        name: &str,
        expected: &str,
        reader: impl FnOnce(&'v Value) -> Option<T>,
    ) -> Option<T> {
        let read = reader(value);
        if read.is_none() {
            let found = crate::text::shorten(&value.to_string(), 60).into_owned();
            self.error(Location::value(value), Problem::new(format!("`{name}` must be {expected}, not {found}")));
        }
        read
    }
}
