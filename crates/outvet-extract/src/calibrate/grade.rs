//! Tells which fields are right.

use std::collections::HashMap;

use outvet::Value;

use crate::record::Field;
use crate::score::scalars;

#[derive(Clone, Copy, Debug)]
pub struct Graded {
    pub score: f64,
    pub is_right: bool,
}

#[derive(Clone, Copy)]
pub enum Expected<'v> {
    /// The part of the value that is known. Keys that it does not list are not counted.
    Part(&'v Value),
    Whole(&'v Value),
    /// There should be no such value.
    Nothing,
}

impl<'v> Expected<'v> {
    fn value(self) -> Option<&'v Value> {
        match self {
            Self::Part(value) | Self::Whole(value) => Some(value),
            Self::Nothing => None,
        }
    }

    fn inner(self, value: Option<&'v Value>) -> Self {
        match (self, value) {
            (Self::Part(_), Some(value)) => Self::Part(value),
            (Self::Whole(_), Some(value)) => Self::Whole(value),
            _ => Self::Nothing,
        }
    }
}

/// A field is right if it equals what is expected at the same path.
pub fn grade(value: &Value, fields: &[Field], expected: Expected<'_>) -> Vec<Graded> {
    let mut verdicts = Vec::new();
    judge(value, Some(expected), &mut verdicts);
    let verdicts: HashMap<String, Option<bool>> =
        scalars(value).into_iter().map(|scalar| scalar.path).zip(verdicts).collect();
    let graded = |field: &Field| Some(Graded { score: field.score, is_right: (*verdicts.get(&field.path)?)? });
    fields.iter().filter_map(graded).collect()
}

/// Adds a verdict for each scalar, in order. Where nothing is known, `expected` and the verdict are `None`.
fn judge(value: &Value, expected: Option<Expected<'_>>, verdicts: &mut Vec<Option<bool>>) {
    let known = expected.and_then(Expected::value);
    match value {
        Value::Object(members) => {
            let listed: HashMap<&str, &Value> =
                known.and_then(Value::as_object).iter().flat_map(|listed| listed.iter()).collect();
            let is_partial = matches!(expected, Some(Expected::Part(_))) && !listed.is_empty();
            for (key, member) in members.iter() {
                let listed = listed.get(key).copied();
                let expected = expected.filter(|_| listed.is_some() || !is_partial);
                judge(member, expected.map(|expected| expected.inner(listed)), verdicts);
            }
        }
        Value::Array(items) => {
            let listed = known.and_then(Value::as_array).unwrap_or_default();
            for (index, item) in items.iter().enumerate() {
                judge(item, expected.map(|expected| expected.inner(listed.get(index))), verdicts);
            }
        }
        _ => verdicts.push(expected.map(|_| known == Some(value))),
    }
}
