//! The syntax stage: from a reply's text to the one JSON value that it holds.

mod context;
mod explain;
mod marker;
mod scalars;
mod search;

pub(crate) use explain::{explain, explain_parse_error};

use std::ops::Range;

use crate::json::Types;
use crate::json::parse::{ParseError, Parser, skip_space};
use crate::json::tape::Tape;
use crate::limits::Limits;
use crate::repair::{RepairKind, Repairs};
use marker::{Marker, Meaning};

pub(crate) struct Reading<'a> {
    pub tape: Tape<'a>,
    pub repairs: Vec<RepairKind>,
    /// Where strings with a backspace or a form feed start.
    pub suspect_escapes: Vec<usize>,
}

/// Why a reply holds no value.
pub(crate) enum Unreadable {
    Empty,
    TooLong(usize),
    TooTangled,
    InvalidUtf8(usize),
    NoValue,
    /// The only JSON in the text is not of the schema's root type.
    OtherType(Range<usize>, Types),
    /// A second, different value.
    Ambiguous(Range<usize>),
    /// A marker that may change what the value is, and whose meaning there is not known.
    UnknownMarker(Range<usize>),
    /// Where the text after the value takes it back.
    Retracted(usize),
    /// A whole value that looks like a part of a broken one.
    Fragment(Range<usize>),
    UnclosedReasoning(usize),
    Broken(ParseError),
}

impl From<ParseError> for Unreadable {
    fn from(error: ParseError) -> Self {
        Self::Broken(error)
    }
}

#[inline]
pub(crate) fn read<'a>(
    text: &'a str,
    root: Types,
    repairs: Repairs,
    limits: &Limits,
) -> Result<Reading<'a>, Unreadable> {
    if text.len() > limits.reply_bytes {
        return Err(Unreadable::TooLong(limits.reply_bytes));
    }
    let mut parser = Parser::new(text, limits.depth);
    let start = skip_space(text.as_bytes(), 0);
    let whole = parser.parse_at(start).is_ok_and(|end| skip_space(text.as_bytes(), end) == text.len());
    let wrapping = if whole { Vec::new() } else { search::find_value(&mut parser, root)? };
    parser.lenient.splice(0..0, wrapping);
    parser.require(repairs)?;
    let repairs = parser.lenient.iter().map(|(kind, _)| *kind).collect();
    Ok(Reading { tape: parser.tape, repairs, suspect_escapes: parser.suspect_escapes })
}

/// Where the answer can start in a reply that is still arriving: after its leading reasoning and markers. There is no
/// such place while the reasoning is open, or after an unknown marker.
pub(crate) fn answer_start(text: &str) -> Option<usize> {
    let mut at = 0;
    loop {
        at = skip_space(text.as_bytes(), at);
        let marker = Marker::at_start(text, at).or_else(|| Marker::at(text, at));
        // `[true]` has the shape of a marker too.
        let Some(marker) = marker.filter(|_| Parser::new(text, 1).parse_at(at).is_err()) else {
            return Some(at);
        };
        at = match marker.meaning {
            Meaning::OpensReasoning => marker.closer(text)?.span.end,
            Meaning::Unknown | Meaning::EndsTurn => return None,
            _ => marker.span.end,
        };
    }
}
