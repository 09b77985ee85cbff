//! The values that expressions compute with.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::EarlierCall;
use crate::json::Types;
use crate::json::Value;
use crate::json::rational::Rational;
use crate::json::tape::NodeId;
use crate::vocabulary::Table;

#[derive(Clone)]
pub(crate) enum Val<'a> {
    Null,
    /// What `a.?b` gives when there is no `b`.
    Absent,
    Bool(bool),
    Number(Rational),
    /// A string that is borrowed from the reply.
    Str(&'a str),
    Text(Arc<str>),
    List(Arc<[Val<'a>]>),
    Map(Arc<IndexMap<String, Val<'a>>>),
    /// A list or an object of the reply.
    Node(NodeId),
    /// A vocabulary, as an object of its entries by id.
    Table(Arc<Table>),
    /// An item of `calls`, as an object.
    Call(Arc<EarlierCall>),
    /// In UTC. jiff's `Timestamp` ends a day before 9999-12-31, which business data uses for "no end".
    Time(DateTime),
    Duration(SignedDuration),
    /// A number with too many digits to compute with. It is an error only if it is used.
    TooPrecise,
}

impl<'a> Val<'a> {
    pub fn from_value(value: &Value) -> Val<'static> {
        match value {
            Value::Null => Val::Null,
            Value::Bool(value) => Val::Bool(*value),
            Value::Number(number) => Rational::from_json(number.as_str()).map_or(Val::TooPrecise, Val::Number),
            Value::String(text) => Val::Text(text.as_str().into()),
            Value::Array(items) => Val::List(items.iter().map(Val::from_value).collect()),
            Value::Object(members) => Val::Map(Arc::new(
                members.iter().map(|(key, value)| (key.to_owned(), Val::from_value(value))).collect(),
            )),
        }
    }

    /// The same value without its borrows. It must hold no node of a reply.
    pub fn into_owned(self) -> Val<'static> {
        match self {
            Self::Null | Self::Node(_) => Val::Null,
            Self::Absent => Val::Absent,
            Self::Bool(value) => Val::Bool(value),
            Self::Number(number) => Val::Number(number),
            Self::Str(text) => Val::Text(text.into()),
            Self::Text(text) => Val::Text(text),
            Self::List(items) => Val::List(items.iter().cloned().map(Val::into_owned).collect()),
            Self::Map(members) => Val::Map(Arc::new(
                members.iter().map(|(key, value)| (key.clone(), value.clone().into_owned())).collect(),
            )),
            Self::Table(table) => Val::Table(table),
            Self::Call(call) => Val::Call(call),
            Self::Time(time) => Val::Time(time),
            Self::Duration(duration) => Val::Duration(duration),
            Self::TooPrecise => Val::TooPrecise,
        }
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The type of a literal.
    pub fn types(&self) -> Types {
        match self {
            Self::Null => Types::NULL,
            Self::Bool(_) => Types::BOOLEAN,
            Self::Number(_) => Types::NUMBER,
            Self::Str(_) | Self::Text(_) => Types::STRING,
            _ => Types::ALL,
        }
    }
}

impl From<String> for Val<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<i64> for Val<'_> {
    fn from(whole: i64) -> Self {
        Self::Number(whole.into())
    }
}
