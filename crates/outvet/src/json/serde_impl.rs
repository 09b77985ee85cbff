//! The bridge between [`Value`] and serde.

use std::str::FromStr;

use serde::de::{DeserializeOwned, Error as _};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::decimal::Decimal;
use super::parse::parse_strict;
use super::path::Step;
use super::{Map, Number, Value};
use crate::error::Error;

impl FromStr for Value {
    type Err = Error;

    /// Reads strict JSON. A repeated key is an error.
    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        parse_strict(text).map(|tape| tape.to_value(0)).map_err(|error| Error::json(text, &error))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(value) => out.serialize_bool(*value),
            Self::Number(number) => number.serialize(out),
            Self::String(text) => out.serialize_str(text),
            Self::Array(items) => out.collect_seq(items),
            Self::Object(members) => out.collect_map(members.iter()),
        }
    }
}

/// A number that no machine type holds exactly goes out as raw text, which serde_json writes digit for digit.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let text = self.as_str();
        if let Ok(whole) = text.parse() {
            return out.serialize_i64(whole);
        }
        if let Ok(whole) = text.parse() {
            return out.serialize_u64(whole);
        }
        let exact = |float: &f64| float.is_finite() && Decimal::parse(&format!("{float:e}")) == self.decimal();
        match text.parse().ok().filter(|float| text.contains(['.', 'e', 'E']) && exact(float)) {
            Some(float) => out.serialize_f64(float),
            None => RawValue::from_string(text.to_owned()).map_err(S::Error::custom)?.serialize(out),
        }
    }
}

/// Takes the raw text from serde_json, so that no digit is lost; other formats are not supported.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(source)?.get().parse().map_err(D::Error::custom)
    }
}

impl From<serde_json::Value> for Value {
    fn from(value: serde_json::Value) -> Self {
        match value {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(value) => Self::Bool(value),
            serde_json::Value::Number(number) => Self::Number(Number::from_checked(number.to_string())),
            serde_json::Value::String(text) => Self::String(text),
            serde_json::Value::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            serde_json::Value::Object(members) => {
                Self::Object(Map(members.into_iter().map(|(key, value)| (key, value.into())).collect()))
            }
        }
    }
}

/// Why a value does not fit a Rust type, and where.
#[derive(Debug)]
pub(crate) struct Mismatch {
    pub steps: Vec<Step>,
    pub reason: String,
}

impl Value {
    /// Converts to any type that serde can deserialize.
    pub fn to_typed<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        self.clone().decode().map_err(|mismatch| serde::de::Error::custom(mismatch.reason))
    }

    pub(crate) fn decode<T: DeserializeOwned>(mut self) -> Result<T, Mismatch> {
        self.respell_integers();
        let text = self.to_string();
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text)).map_err(|error| {
            let steps = error.path().iter().map_while(|segment| match segment {
                serde_path_to_error::Segment::Seq { index } => Some(Step::Index(*index)),
                serde_path_to_error::Segment::Map { key } => Some(Step::Key(key.clone())),
                _ => None,
            });
            // The position is in our own rendering of the value, so it would mislead.
            let reason = error.inner().to_string();
            let reason = reason.rsplit_once(" at line ").map_or(reason.as_str(), |(reason, _)| reason).to_owned();
            Mismatch { steps: steps.collect(), reason }
        })
    }

    /// JSON Schema calls `48.0` an integer, and serde does not.
    fn respell_integers(&mut self) {
        match self {
            Self::Number(number) => {
                let decimal = number.decimal();
                if decimal.exponent < 40
                    && let Some(text) = decimal.integer_text()
                {
                    *number = Number::from_checked(text);
                }
            }
            Self::Array(items) => {
                for item in items {
                    item.respell_integers();
                }
            }
            Self::Object(members) => {
                for (_, value) in &mut members.0 {
                    value.respell_integers();
                }
            }
            _ => {}
        }
    }
}
