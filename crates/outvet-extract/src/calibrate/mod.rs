//! Turns labels into a threshold with a stated error rate.

mod bound;
mod grade;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use outvet::Value;
use serde::Serialize;

pub use self::bound::{Choice, choose, labels_needed};
pub use self::grade::{Expected, Graded, grade};
use crate::Error;
use crate::record::{Field, Record};
use crate::review::sample_labels;

/// The first four are `None` if the labels show no threshold that is good enough.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Calibration {
    pub threshold: Option<f64>,
    /// The share of all the folder's fields whose score reaches the threshold.
    pub accepted: Option<f64>,
    /// The share of those that is wrong in the labelled documents.
    pub error: Option<f64>,
    pub error_bound: Option<f64>,
    /// The share of the documents with a value in which every field is accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted_documents: Option<f64>,
    pub labelled_documents: usize,
    pub labelled_fields: usize,
    /// About how many more documents need a label, unless more are unlikely to help.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels_needed: Option<usize>,
}

/// `labels` has the expected value for each id. Without it, the reviews of the random sample are the labels.
pub fn calibrate(dir: &Path, labels: Option<&HashMap<String, Value>>, max_error: f64) -> Result<Calibration, Error> {
    if !(max_error > 0.0 && max_error < 1.0) {
        return Err(Error::Usage("the error to allow is a share between 0 and 1, such as 0.02 for 2%".to_owned()));
    }
    let Results { scores, lowest_scores, graded } = Results::read(dir, labels)?;
    let mut documents = if labels.is_some() { graded } else { graded_by_reviews(dir)? };
    documents.retain(|fields| !fields.is_empty());
    if labels.is_some() && documents.is_empty() {
        let message = format!("no label is about a field in {}; check their ids and keys", dir.display());
        return Err(Error::Usage(message));
    }
    let choice = choose(&documents, max_error);
    let share_accepted = |scores: &[f64]| {
        let threshold = choice?.threshold;
        Some(scores.iter().filter(|score| **score >= threshold).count() as f64 / scores.len().max(1) as f64)
    };
    Ok(Calibration {
        threshold: choice.map(|choice| choice.threshold),
        accepted: share_accepted(&scores),
        error: choice.map(|choice| choice.error),
        error_bound: choice.map(|choice| choice.error_bound),
        accepted_documents: share_accepted(&lowest_scores),
        labelled_documents: documents.len(),
        labelled_fields: documents.iter().map(Vec::len).sum(),
        labels_needed: if choice.is_none() { labels_needed(&documents, max_error) } else { None },
    })
}

fn graded_by_reviews(dir: &Path) -> Result<Vec<Vec<Graded>>, Error> {
    let labels = sample_labels(dir)?;
    let graded = labels.iter().filter_map(|label| {
        let expected = label.expected.as_ref().map_or(Expected::Nothing, Expected::Whole);
        Some(grade(label.record.value.as_ref()?, &label.record.fields, expected))
    });
    Ok(graded.collect())
}

/// What is needed of `results.jsonl`.
#[derive(Default)]
struct Results {
    scores: Vec<f64>,
    /// One for each document that has a value.
    lowest_scores: Vec<f64>,
    graded: Vec<Vec<Graded>>,
}

impl Results {
    fn read(dir: &Path, labels: Option<&HashMap<String, Value>>) -> Result<Self, Error> {
        let path = dir.join("results.jsonl");
        let unreadable = || Error::io(format!("read {}", path.display()));
        let mut results = Self::default();
        let mut labelled = HashSet::new();
        for (line, number) in BufReader::new(File::open(&path).map_err(unreadable())?).lines().zip(1_usize..) {
            let line = line.map_err(unreadable())?;
            if line.trim().is_empty() {
                continue;
            }
            let refuse = |why: String| Error::Usage(format!("{}, line {number}: {why}", path.display()));
            let record: Record =
                serde_json::from_str(&line).map_err(|error| refuse(format!("this is not a result: {error}")))?;
            let label = labels.and_then(|labels| labels.get_key_value(&record.id));
            if label.is_some_and(|(id, _)| !labelled.insert(id)) {
                return Err(refuse(format!("the id `{}` is used twice, so its label is ambiguous", record.id)));
            }
            let (Some(value), fields) = of_the_model(record) else { continue };
            results.scores.extend(fields.iter().map(|field| field.score));
            results.lowest_scores.push(fields.iter().map(|field| field.score).fold(1.0, f64::min));
            results.graded.extend(label.map(|(_, expected)| grade(&value, &fields, Expected::Part(expected))));
        }
        Ok(results)
    }
}

/// The value and the fields as they were before any review.
fn of_the_model(record: Record) -> (Option<Value>, Vec<Field>) {
    record.original.map_or((record.value, record.fields), |original| (original.value, original.fields))
}
