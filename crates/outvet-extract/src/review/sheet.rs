//! A value as the page shows it: a row for each scalar, with its place in the source and what is wrong with it.

use std::collections::HashMap;

use outvet::{Issue, Report, Value};
use serde::Serialize;

use super::edit::scalars;
use crate::record::{Field, Record};

#[derive(Serialize)]
pub(super) struct Sheet {
    /// Values travel as text, so that JavaScript never rounds a number.
    json: String,
    rows: Vec<Row>,
    /// The errors and doubts that belong to no one row.
    pub errors: Vec<String>,
    pub doubts: Vec<String>,
    valid: bool,
    changed: bool,
}

#[derive(Serialize)]
struct Row {
    path: String,
    kind: &'static str,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    was: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    span: Option<[usize; 2]>,
    doubts: Vec<String>,
    errors: Vec<String>,
}

impl Sheet {
    /// `fields` are those of `value`. The doubts and scores of the model's `record` stay on the rows that are unchanged.
    pub fn new(value: &Value, fields: &[Field], record: &Record, report: Option<&Report>) -> Self {
        let originals = record.fields.iter().zip(record.value.iter().flat_map(scalars));
        let originals: HashMap<_, _> =
            originals.map(|(field, old)| (field.path.as_str(), (old, field.score))).collect();
        let rows = fields.iter().zip(scalars(value));
        let rows = rows.map(|(field, own)| Row::new(field, own, originals.get(field.path.as_str()).copied()));
        let changed = record.value.as_ref() != Some(value);
        let mut sheet = Self {
            json: format!("{value:#}"),
            rows: rows.collect(),
            errors: Vec::new(),
            doubts: Vec::new(),
            valid: report.map_or(!changed, |report| report.valid),
            changed,
        };
        let places: HashMap<_, _> = fields.iter().enumerate().map(|(row, field)| (field.path.as_str(), row)).collect();
        let row_at = |path: &str| places.get(path).copied();
        for doubt in &record.review {
            match row_at(&doubt.path) {
                Some(row) if sheet.rows[row].was.is_some() => {}
                row => sheet.add_doubt(row, &doubt.path, doubt.reason.clone()),
            }
        }
        for issue in report.iter().flat_map(|report| report.review.iter().chain(&report.warnings)) {
            sheet.add_doubt(row_at(&issue.path), &issue.path, issue.message.clone());
        }
        for issue in report.iter().flat_map(|report| &report.errors) {
            match row_at(&issue.path) {
                Some(row) => sheet.rows[row].errors.push(explain(issue)),
                None => sheet.errors.push(located(&issue.path, explain(issue))),
            }
        }
        sheet
    }

    fn add_doubt(&mut self, row: Option<usize>, path: &str, reason: String) {
        let (doubts, reason) = match row {
            Some(row) => (&mut self.rows[row].doubts, reason),
            None => (&mut self.doubts, located(path, reason)),
        };
        if !doubts.contains(&reason) {
            doubts.push(reason);
        }
    }
}

impl Row {
    fn new(field: &Field, value: &Value, original: Option<(&Value, f64)>) -> Self {
        let kind = match value {
            Value::String(_) => "string",
            Value::Number(_) => "number",
            Value::Bool(_) => "boolean",
            _ => "null",
        };
        let in_document = field.evidence.as_ref().filter(|evidence| evidence.source == "input");
        Self {
            path: field.path.clone(),
            kind,
            text: value.as_str().map_or_else(|| value.to_string(), str::to_owned),
            was: original.filter(|(old, _)| *old != value).map(|(old, _)| old.to_string()),
            score: original.filter(|(old, _)| *old == value).map(|(_, score)| score),
            span: in_document.map(|evidence| [evidence.start, evidence.end]),
            doubts: Vec::new(),
            errors: Vec::new(),
        }
    }
}

fn explain(issue: &Issue) -> String {
    issue.suggestions.iter().fold(issue.message.clone(), |text, suggestion| format!("{text} {suggestion}"))
}

pub(super) fn located(path: &str, message: String) -> String {
    if path == "$" { message } else { format!("{}: {message}", path.strip_prefix("$.").unwrap_or(path)) }
}
