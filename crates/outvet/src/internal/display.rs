//! How the terminal and the pages show parts of a report.

use std::borrow::Cow;
use std::ops::Range;

use crate::report::{Issue, Repair, Report};

/// The bytes of the reply to underline for an issue. An object, list or string that takes several lines, or that has
/// another issue inside it, is marked only at its opening.
pub fn mark_of<T>(issue: &Issue, report: &Report<T>, reply: &str) -> Range<usize> {
    let Range { start, end } = issue.span;
    let written = reply.get(start..end).unwrap_or_default();
    let mut others = report.errors.iter().chain(&report.warnings).chain(&report.review);
    let is_inside = |other: &Issue| start < other.span.start && other.span.start < end;
    if written.starts_with(['{', '[', '"']) && (written.contains('\n') || others.any(is_inside)) {
        return start..start + 1;
    }
    start..end
}

/// What a repair changed, in a few words.
pub fn change_of(repair: &Repair) -> Cow<'_, str> {
    if let (Some(written), Some(value)) = (&repair.written, &repair.value) {
        return format!("{written} → {value}").into();
    }
    let in_general = match repair.kind {
        "bom" => "removed a byte order mark",
        "reasoning" => "removed the model's reasoning",
        "code_fence" => "removed the code fence",
        "surrounding_text" => "removed the text around the JSON",
        "stringified" => "read the JSON inside a string",
        "trailing_comma" => "removed a trailing comma",
        "comment" => "removed a comment",
        "single_quotes" => "read single quotes as double ones",
        "bare_key" => "put a key in quotes",
        "python_literal" => "read Python's True, False or None",
        "control_character" => "escaped a control character",
        _ => "",
    };
    repair.conversion.as_deref().unwrap_or(in_general).into()
}
