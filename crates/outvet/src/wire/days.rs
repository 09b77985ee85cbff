//! Dates as numbers of days, so that rules can cut them like integers, and ranges of them as patterns.

use indexmap::IndexMap;
use jiff::civil::{Date, date};
use jiff::{Span, ToSpan};

use crate::json::rational::Rational;

const ORIGIN: Date = date(2000, 1, 1);
/// A range of more days than this gets no pattern, since a pattern grows with each month.
const LONGEST_RANGE: i64 = 732;

/// The number of a day. It reads only the spelling of the format `date`, in which text sorts as dates do.
pub(super) fn day_of(text: &str) -> Option<Rational> {
    let day = text.parse::<Date>().ok().filter(|day| text.len() == 10 && day.to_string() == text)?;
    Some(i64::from((day - ORIGIN).get_days()).into())
}

/// A pattern that matches exactly the days from `first` to `last`.
pub(super) fn pattern(first: &Rational, last: &Rational) -> Option<String> {
    let first = first.as_i64()?;
    let last = last.as_i64()?;
    let count = Some(last - first + 1).filter(|count| *count <= LONGEST_RANGE)?;
    let start = ORIGIN.checked_add(Span::new().try_days(first).ok()?).ok()?;
    // For each month and each tens digit of the day, this holds the first and the last units digit.
    let mut months: IndexMap<String, IndexMap<i8, (i8, i8)>> = IndexMap::new();
    for day in start.series(1.day()).take(count as usize) {
        let tens = day.day() / 10;
        let units = day.day() % 10;
        months.entry(day.strftime("%Y-%m").to_string()).or_default().entry(tens).or_insert((units, units)).1 = units;
    }
    let spell = |(month, days): (String, IndexMap<i8, (i8, i8)>)| {
        let days: Vec<_> = days.iter().map(|(tens, (low, high))| format!("{tens}[{low}-{high}]")).collect();
        format!("{month}-({})", days.join("|"))
    };
    Some(format!("^({})$", months.into_iter().map(spell).collect::<Vec<_>>().join("|")))
}
