//! CEL's timestamps and durations. Calendar fields are those of UTC.

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;

use super::Val;
use super::eval::{Env, Outcome, error};
use super::functions::Function;
use crate::date::parse_date;

pub(super) fn date(env: &mut Env<'_>, value: &Val<'_>) -> Outcome<Date> {
    env.spend(20)?;
    parse_date(env.text(value)?).map_or_else(|| env.mismatch(value, "a date"), Ok)
}

fn in_utc(text: &str) -> Option<DateTime> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time()?);
    local.checked_sub(pieces.to_numeric_offset()?.duration_since(jiff::tz::Offset::UTC)).ok()
}

pub(super) fn unix_seconds(time: DateTime) -> i64 {
    time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs()
}

pub(super) fn call<'a>(function: Function, env: &mut Env<'a>, value: &Val<'a>) -> Outcome<Val<'a>> {
    env.spend(10)?;
    let field = match (function, value) {
        (Function::Timestamp, Val::Time(_)) | (Function::Duration, Val::Duration(_)) => return Ok(value.clone()),
        (Function::Timestamp, _) => {
            // A date alone is its midnight. A time without an offset would have to be guessed.
            let text = env.text(value)?;
            let midnight = || parse_date(text).filter(|_| !text.contains(':')).map(DateTime::from);
            return in_utc(text)
                .or_else(midnight)
                .map_or_else(|| env.mismatch(value, "a date, or a time with an offset"), |time| Ok(Val::Time(time)));
        }
        (Function::Duration, _) => {
            return env.text(value)?.parse().map_or_else(
                |_| env.mismatch(value, "a duration such as 1h30m"),
                |duration| Ok(Val::Duration(duration)),
            );
        }
        (Function::GetHours, Val::Duration(duration)) => duration.as_hours(),
        (Function::GetMinutes, Val::Duration(duration)) => duration.as_mins(),
        (Function::GetSeconds, Val::Duration(duration)) => duration.as_secs(),
        (_, Val::Time(time)) => match function {
            Function::GetFullYear => time.year().into(),
            Function::GetMonth => i64::from(time.month()) - 1,
            Function::GetDate => time.day().into(),
            Function::GetDayOfMonth => i64::from(time.day()) - 1,
            Function::GetDayOfWeek => time.weekday().to_sunday_zero_offset().into(),
            Function::GetDayOfYear => i64::from(time.day_of_year()) - 1,
            Function::GetHours => time.hour().into(),
            Function::GetMinutes => time.minute().into(),
            _ => time.second().into(),
        },
        _ => return env.mismatch(value, "a timestamp"),
    };
    Ok(field.into())
}

pub(super) fn arithmetic<'a>(operator: char, left: &Val<'_>, right: &Val<'_>) -> Outcome<Val<'a>> {
    let result = match (left, operator, right) {
        (Val::Time(a), '-', Val::Time(b)) => Some(Val::Duration(a.duration_since(*b))),
        (Val::Time(time), '+', Val::Duration(by)) | (Val::Duration(by), '+', Val::Time(time)) => {
            time.checked_add(*by).ok().map(Val::Time)
        }
        (Val::Time(time), '-', Val::Duration(by)) => time.checked_sub(*by).ok().map(Val::Time),
        (Val::Duration(a), '+', Val::Duration(b)) => a.checked_add(*b).map(Val::Duration),
        (Val::Duration(a), '-', Val::Duration(b)) => a.checked_sub(*b).map(Val::Duration),
        _ => return error(format!("`{operator}` does not apply to these times")),
    };
    result.map_or_else(|| error("a time is out of range"), Ok)
}
