//! Dates, and CEL's timestamps and durations. Calendar fields are those of UTC, unless a zone is given.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;

use super::{ANY, BOOLEAN, Code, Function, NUMBER, STRING, zones};
use crate::date::parse_date;
use crate::error::Problem;
use crate::expr::eval::{Env, Outcome, error};
use crate::expr::{Shape, Val};
use crate::json::Types;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("isDate", &[ANY], BOOLEAN, |_, value| Ok(Val::Bool(value[0].as_str().and_then(parse_date).is_some()))),
    Function::new("daysBetween", &[STRING, STRING], NUMBER, days_between).checking(|_, _, text| readable(text, parse_date, "a date")),
    Function::new("timestamp", &[ANY], ANY, timestamp).shaped(|_| Shape::Time).checking(check_timestamp),
    Function::new("duration", &[ANY], ANY, duration).shaped(|_| Shape::Duration).checking(check_duration),
    calendar("getFullYear", NUMBER, |env, time| field(env, time, |time| time.year())),
    calendar("getMonth", NUMBER, |env, time| field(env, time, |time| time.month() - 1)),
    calendar("getDate", NUMBER, |env, time| field(env, time, |time| time.day())),
    calendar("getDayOfMonth", NUMBER, |env, time| field(env, time, |time| time.day() - 1)),
    calendar("getDayOfWeek", NUMBER, |env, time| field(env, time, |time| time.weekday().to_sunday_zero_offset())),
    calendar("getDayOfYear", NUMBER, |env, time| field(env, time, |time| time.day_of_year() - 1)),
    calendar("localDate", STRING, |env, time| Ok(local(env, time)?.date().to_string().into())),
    calendar("isoWeek", STRING, iso_week),
    clock("getHours", |env, time| clock_field(env, time, DateTime::hour, SignedDuration::as_hours)),
    clock("getMinutes", |env, time| clock_field(env, time, DateTime::minute, SignedDuration::as_mins)),
    clock("getSeconds", |env, time| clock_field(env, time, DateTime::second, SignedDuration::as_secs)),
    clock("getMilliseconds", |env, time| clock_field(env, time, DateTime::millisecond, |span| span.subsec_millis().into())),
];

const CALL_COST: usize = 10;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const A_TIME: &str = "a date, or a time with an offset";
const A_DURATION: &str = "a duration such as 1h30m";

/// A function of a timestamp and, optionally, a zone.
const fn calendar(name: &'static str, result: Types, code: Code) -> Function {
    Function::new(name, &[ANY, STRING], result, code).requiring(1).checking(check_time_and_zone)
}

/// The same, which also takes a duration.
const fn clock(name: &'static str, code: Code) -> Function {
    calendar(name, NUMBER, code).checking(|place, shape, literal| match shape {
        Shape::Duration => Ok(()),
        _ => check_time_and_zone(place, shape, literal),
    })
}

fn check_time_and_zone(place: usize, shape: &Shape<'_>, literal: Option<&str>) -> Result<(), String> {
    if place > 0 {
        return readable(literal, zones::find, zones::A_ZONE);
    }
    if matches!(shape, Shape::Time) || shape.is_unknown() {
        return Ok(());
    }
    Err(format!("this is {}, where a timestamp is needed; `timestamp(…)` reads one from a string", shape.describe()))
}

fn check_timestamp(_: usize, shape: &Shape<'_>, literal: Option<&str>) -> Result<(), String> {
    if matches!(shape, Shape::Duration) || !(shape.is_unknown() || shape.types().overlaps(STRING | NUMBER)) {
        return Err(format!("this is {}, where a string or a number is needed", shape.describe()));
    }
    readable(literal, parse_time, A_TIME)
}

fn check_duration(_: usize, shape: &Shape<'_>, literal: Option<&str>) -> Result<(), String> {
    if matches!(shape, Shape::Time) || !(shape.is_unknown() || shape.types().overlaps(STRING)) {
        return Err(format!("this is {}, where a string is needed", shape.describe()));
    }
    readable(literal, parse_duration, A_DURATION)
}

fn readable<T>(literal: Option<&str>, parse: fn(&str) -> Option<T>, wanted: &str) -> Result<(), String> {
    match literal {
        Some(text) if parse(text).is_none() => Err(format!("`{}` is not {wanted}", crate::text::shorten(text, 80))),
        _ => Ok(()),
    }
}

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
    let time = match value {
        Val::Time(time) => Some(*time),
        Val::Number(_) => EPOCH.checked_add(SignedDuration::from_secs(env.integer(value)?)).ok(),
        _ => parse_time(env.text(value)?),
    };
    time.map_or_else(|| env.mismatch(value, A_TIME), |time| Ok(Val::Time(time)))
}

/// A date alone is its midnight. A time without an offset would have to be guessed.
fn parse_time(text: &str) -> Option<DateTime> {
    if text.contains(':') { in_utc(text) } else { in_utc(text).or_else(|| parse_date(text).map(DateTime::from)) }
}

fn duration<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    env.spend(CALL_COST)?;
    let value = &arguments[0];
    if let Val::Duration(_) = value {
        return Ok(value.clone());
    }
    parse_duration(env.text(value)?).map_or_else(|| env.mismatch(value, A_DURATION), |span| Ok(Val::Duration(span)))
}

fn parse_duration(text: &str) -> Option<SignedDuration> {
    if text == "0" { Some(SignedDuration::ZERO) } else { text.parse().ok() }
}

/// What the clocks of a zone show at a timestamp.
fn local<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<DateTime> {
    env.spend(CALL_COST * arguments.len())?;
    let Val::Time(time) = arguments[0] else { return env.mismatch(&arguments[0], "a timestamp") };
    let Some(name) = arguments.get(1) else { return Ok(time) };
    let Some(zone) = zones::find(env.text(name)?) else { return env.mismatch(name, zones::A_ZONE) };
    zones::local(time, &zone).map_or_else(|| error("a time is out of range"), Ok)
}

fn iso_week<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let week = local(env, arguments)?.date().iso_week_date();
    Ok(format!("{:04}-W{:02}", week.year(), week.week()).into())
}

fn field<'a, N: Into<i64>>(env: &mut Env<'a>, arguments: &[Val<'a>], read: fn(DateTime) -> N) -> Outcome<Val<'a>> {
    Ok(read(local(env, arguments)?).into().into())
}

/// A field of a time of day, or the length of a duration in that unit.
fn clock_field<'a, N: Into<i64>>(
    env: &mut Env<'a>,
    arguments: &[Val<'a>],
    of_time: fn(DateTime) -> N,
    of_duration: fn(&SignedDuration) -> i64,
) -> Outcome<Val<'a>> {
    match arguments {
        [Val::Duration(duration)] => Ok(of_duration(duration).into()),
        _ => field(env, arguments, of_time),
    }
}

/// A date-time or a time of day that a text names. Only two of the same form can be ordered.
pub(in crate::expr) struct Moment {
    /// Whether it has a date, and whether it has an offset.
    pub form: (bool, bool),
    pub time: DateTime,
}

pub(in crate::expr) fn moment(env: &mut Env<'_>, text: &str) -> Outcome<Option<Moment>> {
    let has_date = match text.as_bytes() {
        [_, _, _, _, b'-', _, _, b'-', _, _, _, _, _, b':', ..] => true,
        [_, _, b':', ..] => false,
        _ => return Ok(None),
    };
    env.spend(CALL_COST)?;
    let whole = if has_date { text.to_owned() } else { format!("2000-01-02T{text}") };
    let with_offset = in_utc(&whole).map(|time| Moment { form: (has_date, true), time });
    Ok(with_offset.or_else(|| Some(Moment { form: (has_date, false), time: whole.parse().ok()? })))
}

fn in_utc(text: &str) -> Option<DateTime> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time()?);
    local.checked_sub(pieces.to_numeric_offset()?.duration_since(jiff::tz::Offset::UTC)).ok()
}

pub(super) fn unix_seconds(time: DateTime) -> i64 {
    time.duration_since(EPOCH).as_secs()
}

/// What [`arithmetic`] gives, where at least one operand is known to be a timestamp or a duration.
pub(in crate::expr) fn arithmetic_shape<'s>(
    operator: char,
    left: &Shape<'_>,
    right: &Shape<'_>,
) -> Result<Shape<'s>, Problem> {
    match (left, operator, right) {
        (Shape::Time, '-', Shape::Time) | (Shape::Duration, '+' | '-', Shape::Duration) => Ok(Shape::Duration),
        (Shape::Time, '+' | '-', Shape::Duration) | (Shape::Duration, '+', Shape::Time) => Ok(Shape::Time),
        (_, '+' | '-', _) if left.is_unknown() || right.is_unknown() => Ok(Shape::ANY),
        _ => Err(Problem::new(format!("`{operator}` does not apply to {} and {}", left.describe(), right.describe()))),
    }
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
        _ => return error("these times cannot be calculated with in this way"),
    };
    match result {
        Some(value) => Ok(value),
        None => error("a time is out of range"),
    }
}
