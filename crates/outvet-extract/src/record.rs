//! What goes into an extraction, and the line that comes out for each document.

use outvet::{Attachment, Cost, Evidence, Usage, Value};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

#[derive(Clone, Debug)]
pub struct Document {
    pub id: String,
    /// The error says why it cannot be read.
    pub content: Result<Text, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Text {
    /// Evidence counts its code points. It is empty for an image or a scan.
    pub text: String,
    /// An image or a scan, which the model reads itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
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

/// What a person has decided about a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    Accepted,
    Corrected,
    Rejected,
}

/// One line of `results.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    pub id: String,
    pub status: Status,
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        serialize_with = "as_written",
        deserialize_with = "keep_null"
    )]
    pub value: Option<Value>,
    #[serde(default)]
    pub fields: Vec<Field>,
    #[serde(default)]
    pub review: Vec<Doubt>,
    #[serde(default)]
    pub usage: Usage,
    /// What its replies cost, whichever run paid for them, if there are prices.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewed: Option<Verdict>,
    /// What the model gave, if a person has corrected or rejected it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<Original>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Original {
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        serialize_with = "as_written",
        deserialize_with = "keep_null"
    )]
    pub value: Option<Value>,
    #[serde(default)]
    pub fields: Vec<Field>,
}

impl Record {
    pub(crate) fn new(id: String, status: Status) -> Self {
        Self {
            id,
            status,
            value: None,
            fields: Vec::new(),
            review: Vec::new(),
            usage: Usage::default(),
            cost: None,
            error: None,
            reviewed: None,
            original: None,
        }
    }

    pub(crate) fn failed(id: String, cause: String) -> Self {
        Self { error: Some(cause), ..Self::new(id, Status::Failed) }
    }

    /// Sends the document to review for each field that scores under the threshold.
    pub(crate) fn apply_threshold(&mut self, threshold: f64) {
        for field in self.fields.iter().filter(|field| field.score < threshold) {
            let reason = format!("Its score of {} is under the threshold of {threshold}.", field.score);
            self.review.push(Doubt { path: field.path.clone(), reason });
            self.status = Status::Review;
        }
    }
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

/// Keeps each number's spelling, so that `9.50` does not become `9.5`.
pub(crate) fn as_written<S: Serializer>(value: &Option<Value>, out: S) -> Result<S::Ok, S::Error> {
    let json = value.as_ref().unwrap_or(&Value::Null).to_string();
    RawValue::from_string(json).map_err(S::Error::custom)?.serialize(out)
}

/// Keeps a `null` as `Some`, because it can be a valid value.
pub(crate) fn keep_null<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}
