//! The dates, times and durations of RFC 3339.

use jiff::civil::Date;

use super::{is_digits, split_digits};

const MINUTES_IN_A_DAY: i16 = 24 * 60;

pub(super) fn is_date(text: &str) -> bool {
    read_date(text).is_some()
}

pub(super) fn is_time(text: &str) -> bool {
    match read_time(text) {
        Some(Time { second: 0..60, .. }) => true,
        // A leap second is only ever added to the last minute of a day in UTC.
        Some(Time { second: 60, utc_minute }) => utc_minute == MINUTES_IN_A_DAY - 1,
        _ => false,
    }
}

pub(super) fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

pub(super) fn is_duration(text: &str) -> bool {
    let Some(amounts) = text.strip_prefix('P') else { return false };
    match amounts.split_once('T') {
        Some((date, time)) => (date.is_empty() || has_adjacent_units(date, "YMD")) && has_adjacent_units(time, "HMS"),
        None => has_adjacent_units(amounts, "YMD") || has_adjacent_units(amounts, "W"),
    }
}

/// Whether `text` is one or more amounts, such as `1Y2M`, whose units follow each other in `units` with none skipped.
fn has_adjacent_units(text: &str, units: &str) -> bool {
    let mut rest = text;
    for unit in units.chars() {
        let (digits, after_digits) = split_digits(rest);
        match after_digits.strip_prefix(unit) {
            Some(after_unit) if !digits.is_empty() => rest = after_unit,
            _ if rest.len() < text.len() => break,
            _ => {}
        }
    }
    !text.is_empty() && rest.is_empty()
}

fn read_date(text: &str) -> Option<Date> {
    let &[_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
    Date::new(number(&text[..4])?, number(&text[5..7])?, number(&text[8..])?).ok()
}

struct Time {
    /// The minute of the day in UTC.
    utc_minute: i16,
    second: i16,
}

fn read_time(text: &str) -> Option<Time> {
    let (clock, rest) = text.split_at_checked("00:00".len())?;
    let (second, mut offset) = rest.strip_prefix(':')?.split_at_checked(2)?;
    if let Some(fraction) = offset.strip_prefix('.') {
        let (digits, rest) = split_digits(fraction);
        if digits.is_empty() {
            return None;
        }
        offset = rest;
    }
    let minutes_ahead = match offset.split_at_checked(1)? {
        ("Z" | "z", "") => 0,
        ("+", amount) => read_minutes(amount)?,
        ("-", amount) => -read_minutes(amount)?,
        _ => return None,
    };
    let utc_minute = (read_minutes(clock)? - minutes_ahead).rem_euclid(MINUTES_IN_A_DAY);
    Some(Time { utc_minute, second: number(second)? })
}

/// Reads `HH:MM` as a number of minutes.
fn read_minutes(text: &str) -> Option<i16> {
    let &[_, _, b':', _, _] = text.as_bytes() else { return None };
    let hours: i16 = number(&text[..2])?;
    let minutes: i16 = number(&text[3..])?;
    (hours < 24 && minutes < 60).then_some(hours * 60 + minutes)
}

/// Reads digits alone, where `parse` would also take a sign.
fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    if is_digits(text) { text.parse().ok() } else { None }
}
