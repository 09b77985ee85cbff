//! Dates, and CEL's timestamps and durations. Calendar fields are those of UTC.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;

use super::{ANY, BOOLEAN, Function, NUMBER, STRING};
use crate::date::parse_date;
use crate::expr::Val;
use crate::expr::eval::{Env, Outcome, error};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("isDate", &[ANY], BOOLEAN, |_, value| Ok(Val::Bool(value[0].as_str().and_then(parse_date).is_some()))),
    Function::new("daysBetween", &[STRING, STRING], NUMBER, days_between),
    Function::new("timestamp", &[ANY], ANY, timestamp),
    Function::new("duration", &[STRING], ANY, duration),
    Function::new("getFullYear", &[ANY], NUMBER, |env, time| field(env, time, |time| time.year())),
    Function::new("getMonth", &[ANY], NUMBER, |env, time| field(env, time, |time| time.month() - 1)),
    Function::new("getDate", &[ANY], NUMBER, |env, time| field(env, time, |time| time.day())),
    Function::new("getDayOfMonth", &[ANY], NUMBER, |env, time| field(env, time, |time| time.day() - 1)),
    Function::new("getDayOfWeek", &[ANY], NUMBER, |env, time| field(env, time, |time| time.weekday().to_sunday_zero_offset())),
    Function::new("getDayOfYear", &[ANY], NUMBER, |env, time| field(env, time, |time| time.day_of_year() - 1)),
    Function::new("getHours", &[ANY], NUMBER, |env, time| clock_field(env, time, DateTime::hour, SignedDuration::as_hours)),
    Function::new("getMinutes", &[ANY], NUMBER, |env, time| clock_field(env, time, DateTime::minute, SignedDuration::as_mins)),
    Function::new("getSeconds", &[ANY], NUMBER, |env, time| clock_field(env, time, DateTime::second, SignedDuration::as_secs)),
];

const CALL_COST: usize = 10;

fn days_between<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let to = date(env, &arguments[1])?;
    let from = date(env, &arguments[0])?;
    Ok((to.duration_since(from).as_hours() / 24).into())
}

fn date(env: &mut Env<'_>, value: &Val<'_>) -> Outcome<Date> {
    env.spend(2 * CALL_COST)?;
    match parse_date(env.text(value)?) {
        Some(date) => Ok(date),
        None => env.mismatch(value, "a date"),
    }
}

fn timestamp<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    env.spend(CALL_COST)?;
    let value = &arguments[0];
    if let Val::Time(_) = value {
        return Ok(value.clone());
    }
    let text = env.text(value)?;
    // A date alone is its midnight. A time without an offset would have to be guessed.
    let time = if text.contains(':') { in_utc(text) } else { in_utc(text).or(parse_date(text).map(DateTime::from)) };
    match time {
        Some(time) => Ok(Val::Time(time)),
        None => env.mismatch(value, "a date, or a time with an offset"),
    }
}

fn duration<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    env.spend(CALL_COST)?;
    let value = &arguments[0];
    if let Val::Duration(_) = value {
        return Ok(value.clone());
    }
    match env.text(value)?.parse() {
        Ok(duration) => Ok(Val::Duration(duration)),
        Err(_) => env.mismatch(value, "a duration such as 1h30m"),
    }
}

fn field<'a, N: Into<i64>>(env: &mut Env<'a>, arguments: &[Val<'a>], read: fn(DateTime) -> N) -> Outcome<Val<'a>> {
    env.spend(CALL_COST)?;
    match &arguments[0] {
        Val::Time(time) => Ok(read(*time).into().into()),
        other => env.mismatch(other, "a timestamp"),
    }
}

/// A field of a time of day, or the length of a duration in that unit.
fn clock_field<'a>(
    env: &mut Env<'a>,
    arguments: &[Val<'a>],
    of_time: fn(DateTime) -> i8,
    of_duration: fn(&SignedDuration) -> i64,
) -> Outcome<Val<'a>> {
    match &arguments[0] {
        Val::Duration(duration) => Ok(of_duration(duration).into()),
        _ => field(env, arguments, of_time),
    }
}

fn in_utc(text: &str) -> Option<DateTime> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time()?);
    local.checked_sub(pieces.to_numeric_offset()?.duration_since(jiff::tz::Offset::UTC)).ok()
}

pub(super) fn unix_seconds(time: DateTime) -> i64 {
    time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs()
}

pub(in crate::expr) fn arithmetic<'a>(operator: char, left: &Val<'_>, right: &Val<'_>) -> Outcome<Val<'a>> {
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
    match result {
        Some(value) => Ok(value),
        None => error("a time is out of range"),
    }
}
