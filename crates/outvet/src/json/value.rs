//! The owned JSON value.

use std::fmt::{self, Write};
use std::ops::Index;

use foldhash::HashMap;

use super::decimal::Decimal;

/// A JSON value that keeps every digit of its numbers and the order of its keys.
///
/// `{}` prints it as compact JSON and `{:#}` as indented JSON. Read one with [`str::parse`], or convert a
/// [`serde_json::Value`] with `into`.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Value>),
    Object(Map),
}

/// A JSON number as it was written. Equality is by value: `1.0` equals `1`.
#[derive(Clone, Debug)]
pub struct Number(Box<str>);

impl Number {
    /// `text` is a JSON number.
    pub(crate) fn from_checked(text: impl Into<Box<str>>) -> Self {
        Self(text.into())
    }

    /// Every digit, as JSON.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn decimal(&self) -> Decimal<'_> {
        Decimal::parse(&self.0)
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.decimal() == other.decimal()
    }
}

impl Eq for Number {}

/// The members of a JSON object, in order. Equality ignores the order.
#[derive(Clone, Debug, Default)]
pub struct Map(pub(crate) Vec<(String, Value)>);

impl Map {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.0.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Sets a member. A key that is already there keeps its place.
    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        let key = key.into();
        match self.get_mut(&key) {
            Some(slot) => *slot = value.into(),
            None => self.0.push((key, value.into())),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let place = self.0.iter().position(|(name, _)| name == key)?;
        Some(self.0.remove(place).1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && {
            let theirs: HashMap<_, _> = other.iter().collect();
            self.iter().all(|(key, value)| theirs.get(key) == Some(&value))
        }
    }
}

impl Eq for Map {}

impl<K: Into<String>> FromIterator<(K, Value)> for Map {
    /// Of members with one key, the last wins.
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(members: I) -> Self {
        let distinct: indexmap::IndexMap<String, Value> = members.into_iter().map(|(k, v)| (k.into(), v)).collect();
        Self(distinct.into_iter().collect())
    }
}

impl Value {
    /// The member of an object.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The number, if it is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        let number = self.as_number()?;
        number.0.parse().ok().or_else(|| number.decimal().integer_text()?.parse().ok())
    }

    /// The float nearest to the number.
    pub fn as_f64(&self) -> Option<f64> {
        self.as_number()?.0.parse().ok()
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&Map> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, indent: Option<usize>) -> fmt::Result {
        let inner = indent.map(|width| width + 2);
        let break_line = |out: &mut fmt::Formatter<'_>, indent: Option<usize>| match indent {
            Some(width) => write!(out, "\n{:width$}", ""),
            None => Ok(()),
        };
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Number(number) => out.write_str(&number.0),
            Self::String(text) => out.write_str(&quoted(text)),
            Self::Array(items) if items.is_empty() => out.write_str("[]"),
            Self::Object(members) if members.is_empty() => out.write_str("{}"),
            Self::Array(items) => {
                for (i, item) in items.iter().enumerate() {
                    out.write_char(if i == 0 { '[' } else { ',' })?;
                    break_line(out, inner)?;
                    item.write(out, inner)?;
                }
                break_line(out, indent)?;
                out.write_char(']')
            }
            Self::Object(members) => {
                for (i, (key, value)) in members.iter().enumerate() {
                    out.write_char(if i == 0 { '{' } else { ',' })?;
                    break_line(out, inner)?;
                    write!(out, "{}{}", quoted(key), if indent.is_some() { ": " } else { ":" })?;
                    value.write(out, inner)?;
                }
                break_line(out, indent)?;
                out.write_char('}')
            }
        }
    }
}

/// `text` as a JSON string.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indent = out.alternate().then_some(0);
        self.write(out, indent)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// A member that is not there reads as `null`.
impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }
}

/// An item that is not there reads as `null`.
impl Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.as_array().and_then(|items| items.get(index)).unwrap_or(&Value::Null)
    }
}

macro_rules! value_from {
    ($($source:ty => |$name:ident| $value:expr),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from($name: $source) -> Self {
                $value
            }
        }
    )*};
}

value_from! {
    bool => |value| Value::Bool(value),
    i32 => |number| Value::Number(Number::from_checked(number.to_string())),
    i64 => |number| Value::Number(Number::from_checked(number.to_string())),
    usize => |number| Value::Number(Number::from_checked(number.to_string())),
    &str => |text| Value::String(text.to_owned()),
    String => |text| Value::String(text),
    Vec<Value> => |items| Value::Array(items),
    Map => |members| Value::Object(members),
}
