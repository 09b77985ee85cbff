//! A reply's value, in the form in which it is looked for.

use super::folded::Folded;
use super::moments::{Moment, Moments};
use super::numbers::{self, is_currency};
use super::table::spell_time;
use super::words::tokens;
use crate::json::parse::parse_within;
use crate::json::tape;

/// The longest value that is read as an amount, a date or a time in words.
const LONGEST: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Text,
    Number,
    Date,
    Time,
    DateTime,
}

#[derive(Clone, Debug)]
pub(crate) enum Sought<'a> {
    Text(&'a str),
    Typed(Typed),
}

#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub(super) kind: Kind,
    /// The value as a `Table` spells it.
    pub(super) spelling: String,
    pub(super) zones: Vec<i32>,
    pub(super) has_seconds: bool,
}

impl<'a> Sought<'a> {
    /// `text` is a string's content or a JSON number. What is not wholly one value of that kind is sought as text, so
    /// that no part of it goes unchecked.
    pub fn read(kind: Kind, text: &'a str) -> Self {
        let plain = |spelling| Typed { kind, spelling, zones: Vec::new(), has_seconds: false };
        let typed = match kind {
            Kind::Text => None,
            Kind::Number if parse_within(text, 0).is_ok_and(|tape| tape.kind(0) == tape::Kind::Number) => {
                numbers::plain(text.trim()).map(plain)
            }
            _ if text.len() > LONGEST => None,
            Kind::Number => amount(Folded::new(text, &[]).text.trim()).map(plain),
            _ => moment(kind, Folded::new(text, &[]).text.trim()),
        };
        typed.map_or(Self::Text(text), Self::Typed)
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Text(_) => Kind::Text,
            Self::Typed(typed) => typed.kind,
        }
    }

    pub(super) fn spelling(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Typed(typed) => &typed.spelling,
        }
    }
}

fn amount(text: &str) -> Option<String> {
    let [(value, span)] = <[_; 1]>::try_from(numbers::find_all(text, Vec::new(), None)).ok()?;
    let is_filler = |rest: &str| tokens(rest).map(|span| &rest[span]).all(|token| is_currency(token) || token == "%");
    (is_filler(&text[..span.start]) && is_filler(&text[span.end..])).then_some(value)
}

fn moment(kind: Kind, text: &str) -> Option<Typed> {
    let moments = Moments::new(text);
    let (date, time, span) = match (kind, &moments.0[..]) {
        (Kind::Date, [(Moment::Date(date), span)]) => (Some(date), None, span.clone()),
        (Kind::Time, [(Moment::Time(time), span)]) => (None, Some(time), span.clone()),
        (Kind::DateTime, _) => moments.pairs(text).pop().map(|(date, time, span)| (Some(date), Some(time), span))?,
        _ => return None,
    };
    let date = match date.map(|date| date.dates(None, None)).as_deref() {
        Some([only]) => Some(*only),
        Some(_) => return None,
        None => None,
    };
    let spelling = match time {
        Some(time) => spell_time(date, *time.times.first()?),
        None => date?.to_string(),
    };
    let zones = time.map(|time| time.zones.clone()).unwrap_or_default();
    (span == (0..text.len())).then(|| Typed {
        kind,
        spelling,
        zones,
        has_seconds: time.is_some_and(|time| time.has_seconds),
    })
}
