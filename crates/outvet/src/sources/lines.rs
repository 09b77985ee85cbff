//! The lines that `near` allows.

use std::ops::Range;
use std::sync::Arc;

use super::folded::{Folded, TURN_BREAK};
use super::numbers::is_currency;
use super::words::{Words, tokens};

/// The labels of one `near`, folded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Labels(Arc<[String]>);

impl Labels {
    pub fn new<T: AsRef<str>>(labels: impl IntoIterator<Item = T>) -> Self {
        Self(labels.into_iter().map(|label| Folded::new(label.as_ref(), &[]).text).collect())
    }
}

/// Some lines of a text, in order.
pub(super) struct Lines(Vec<Line>);

struct Line {
    span: Range<usize>,
    /// Where its first label ends, or where it starts if it has none.
    after_label: usize,
}

impl Lines {
    pub fn all(text: &str) -> Self {
        Self(spans(text).map(|span| Line { after_label: span.start, span }).collect())
    }

    /// Each line that has a label, and each that follows a label that stands alone.
    pub fn near(text: &str, words: &Words, labels: &Labels) -> Self {
        let mut found: Vec<Range<usize>> = labels.0.iter().flat_map(|label| words.find(label)).collect();
        found.sort_by_key(|label| (label.start, std::cmp::Reverse(label.end)));
        let mut rest = &found[..];
        let mut lines = Vec::new();
        let mut follows_label = false;
        for span in spans(text) {
            let (own, later) = rest.split_at(rest.partition_point(|label| label.start < span.end));
            rest = later;
            if follows_label || !own.is_empty() {
                let after_label = own.first().map_or(span.start, |label| label.end.min(span.end));
                lines.push(Line { span: span.clone(), after_label });
            }
            follows_label = !own.is_empty() && text[span.end..].starts_with('\n') && stands_alone(text, &span, own);
        }
        Self(lines)
    }

    /// Whether a match starts on one of the lines. It may run on to the next, as an address does.
    pub fn hold(&self, found: &Range<usize>) -> bool {
        let line = self.0.get(self.0.partition_point(|line| line.span.end <= found.start));
        line.is_some_and(|line| line.span.start <= found.start)
    }

    /// What each line says after its label.
    pub fn contents(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().filter_map(move |line| {
            let content = text[line.after_label..line.span.end].trim_start_matches([' ', ':', '=']);
            let start = line.span.end - content.len();
            content.contains(char::is_alphanumeric).then(|| start..start + content.trim_end().len())
        })
    }
}

fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split(['\n', TURN_BREAK]).scan(0, |start, line| {
        let span = *start..*start + line.len();
        *start = span.end + 1;
        Some(span)
    })
}

/// Whether a line has only punctuation and currencies beside its labels, as in `Total (RM):`.
fn stands_alone(text: &str, line: &Range<usize>, labels: &[Range<usize>]) -> bool {
    let is_filler = |between: &str| {
        tokens(between)
            .map(|span| &between[span])
            .all(|token| is_currency(token) || !token.contains(char::is_alphanumeric))
    };
    // An empty member of a JSON object, such as `"total": "",`, labels nothing after it.
    let written = &text[line.clone()];
    if written.starts_with('\'') && (written.ends_with(',') || written.contains('}')) {
        return false;
    }
    let mut at = line.start;
    for label in labels {
        if at < label.start && !is_filler(&text[at..label.start]) {
            return false;
        }
        at = at.max(label.end);
    }
    at >= line.end || is_filler(&text[at..line.end])
}
