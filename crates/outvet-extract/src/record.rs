//! What goes into an extraction, and the line that comes out for each document.

use outvet::{Attachment, Evidence, Usage, Value};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug)]
pub struct Document {
    pub id: String,
    /// The error says why it cannot be read.
    pub content: Result<Text, String>,
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    /// Evidence counts its code points. It is empty for an image or a scan.
    pub text: String,
    /// An image or a scan, which the model reads itself.
    pub attachment: Option<Attachment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It satisfies the contract, and nothing casts doubt on it.
    Accepted,
    /// It satisfies the contract, but a person should look at it.
    Review,
    /// There is no valid value.
    Failed,
}

/// One line of `results.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    pub id: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "keep_null")]
    pub value: Option<Value>,
    #[serde(default)]
    pub fields: Vec<Field>,
    #[serde(default)]
    pub review: Vec<Doubt>,
    #[serde(default)]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// One scalar of a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    pub path: String,
    /// From 0 to 1. It ranks how likely the field is to be right.
    pub score: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

/// Why a person should look at a place of the value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Doubt {
    pub path: String,
    pub reason: String,
}

/// Keeps a `null` as `Some`, because it can be a valid value.
fn keep_null<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}
