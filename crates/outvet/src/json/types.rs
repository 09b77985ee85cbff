//! Sets of JSON types.

use std::ops::{BitAnd, BitOr};

use crate::json::Value;
use crate::json::tape::Kind;
use crate::messages::Language;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const FRACTION: Self = Self(8);
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ALL: Self = Self(127);

    /// Each name in `type`, its set, and the error for a value that is not of it.
    pub const NAMED: [(&str, Self, &str); 7] = [
        ("object", Self::OBJECT, "dict_type"),
        ("array", Self::ARRAY, "list_type"),
        ("string", Self::STRING, "string_type"),
        ("number", Self::NUMBER, "float_type"),
        ("integer", Self::INTEGER, "int_type"),
        ("boolean", Self::BOOLEAN, "bool_type"),
        ("null", Self::NULL, "none_required"),
    ];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(known, ..)| *known == name).map(|(_, types, _)| *types)
    }

    #[inline]
    pub fn of_kind(kind: Kind) -> Self {
        [Self::NULL, Self::BOOLEAN, Self::BOOLEAN, Self::NUMBER, Self::STRING, Self::ARRAY, Self::OBJECT][kind as usize]
    }

    pub fn of_value(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.decimal().is_integer() => Self::INTEGER,
            Value::Number(_) => Self::FRACTION,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn of_values<'v>(values: impl IntoIterator<Item = &'v Value>) -> Self {
        values.into_iter().fold(Self::NONE, |types, value| types | Self::of_value(value))
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn admits(self, kind: Kind) -> bool {
        self.overlaps(Self::of_kind(kind))
    }

    /// As `|`, for constants.
    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The names for `type` that cover this set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let redundant = if self.overlaps(Self::FRACTION) { "integer" } else { "number" };
        Self::NAMED
            .into_iter()
            .filter(move |(name, types, _)| self.overlaps(*types) && *name != redundant)
            .map(|(name, ..)| name)
    }

    /// "a string or null".
    pub fn describe(self, language: Language) -> String {
        language.either(self.names().map(|name| language.say(&format!("type_{name}"), &[])))
    }

    pub fn error_kind(self) -> &'static str {
        let main = if self == Self::NULL { self } else { self.without(Self::NULL) };
        Self::NAMED.iter().find(|(_, types, _)| *types == main).map_or("union_type", |(.., kind)| kind)
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
