//! Reads the objects that a contract is made of.

use super::{Diagnostics, Location};
use crate::error::Problem;
use crate::json::Value;
use crate::text::near_miss;

/// An object of the contract with a fixed set of keys. A key left empty counts as absent.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'d>(&'d Value);

impl<'d> Fields<'d> {
    pub const NONE: Self = Self(&Value::Null);

    pub fn new(value: &'d Value, what: &str, keys: &[&str], required: &[&str], diagnostics: &mut Diagnostics) -> Self {
        let Some(members) = diagnostics.expect(value, what, "an object", Value::as_object) else { return Self(value) };
        for (key, member) in members.iter().filter(|(key, _)| !keys.contains(key)) {
            diagnostics.error(Location::key(member), Problem::unknown("key", key, keys.iter().copied()));
        }
        for key in required.iter().filter(|key| value[**key] == Value::Null) {
            if near_miss(key, members.keys().filter(|written| !keys.contains(written))).is_none() {
                diagnostics.error(Location::value(value), Problem::new(format!("this {what} has no `{key}`")));
            }
        }
        Self(value)
    }

    pub fn get(self, key: &str) -> Option<&'d Value> {
        self.0.get(key).filter(|value| **value != Value::Null)
    }

    pub fn read<T>(
        self,
        key: &str,
        expected: &str,
        diagnostics: &mut Diagnostics,
        reader: impl FnOnce(&'d Value) -> Option<T>,
    ) -> Option<T> {
        diagnostics.expect(self.get(key)?, key, expected, reader)
    }

    pub fn text(self, key: &str, diagnostics: &mut Diagnostics) -> Option<String> {
        self.read(key, "text", diagnostics, |value| {
            value.as_str().or(value.as_number().map(|number| number.as_str())).map(str::to_owned)
        })
    }

    /// What the name under `key` stands for.
    pub fn choice<T: Copy>(self, key: &str, choices: &[(&str, T)], diagnostics: &mut Diagnostics) -> Option<T> {
        let name = self.text(key, diagnostics)?;
        let found = choices.iter().find(|(known, _)| *known == name).map(|(_, chosen)| *chosen);
        if found.is_none() {
            let problem = Problem::unknown(&format!("`{key}` value"), &name, choices.iter().map(|(known, _)| *known));
            diagnostics.error(Location::value(self.get(key)?), problem);
        }
        found
    }

    pub fn list(self, key: &str, diagnostics: &mut Diagnostics) -> &'d [Value] {
        self.read(key, "a list", diagnostics, Value::as_array).unwrap_or_default()
    }

    /// A list, of which one item may be written alone.
    pub fn one_or_more(self, key: &str) -> &'d [Value] {
        self.get(key).map_or(&[], |value| value.as_array().unwrap_or(std::slice::from_ref(value)))
    }

    pub fn named(self, key: &str, diagnostics: &mut Diagnostics) -> Vec<(&'d str, &'d Value)> {
        match self.read(key, "an object of names and values", diagnostics, Value::as_object) {
            Some(members) => members.iter().collect(),
            None => Vec::new(),
        }
    }
}
