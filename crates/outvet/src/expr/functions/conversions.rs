//! Functions that turn a value into another type, and those on optional values.

use super::{ANY, BOOLEAN, Function, NUMBER, STRING, time};
use crate::expr::Val;
use crate::expr::eval::{Env, Outcome};
use crate::json::rational::Rational;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("int", &[ANY], NUMBER, |env, value| to_number(env, &value[0], Target::Int)),
    Function::new("uint", &[ANY], NUMBER, |env, value| to_number(env, &value[0], Target::Uint)),
    Function::new("double", &[ANY], NUMBER, |env, value| to_number(env, &value[0], Target::Double)),
    Function::new("string", &[ANY], STRING, |env, value| Ok(env.display(&value[0])?.into())),
    Function::new("bool", &[ANY], BOOLEAN, to_bool),
    Function::new("dyn", &[ANY], ANY, |_, value| Ok(value[0].clone())),
];

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Int,
    Uint,
    Double,
}

fn to_number<'a>(env: &mut Env<'a>, value: &Val<'a>, target: Target) -> Outcome<Val<'a>> {
    let number = match value {
        Val::Time(time) => Some(time::unix_seconds(*time).into()),
        Val::Str(_) | Val::Text(_) => {
            let text = env.text(value)?;
            // People pad with zeros, as in the month of a date.
            let padded = text.parse::<i64>().map(Rational::from).ok();
            let number = padded.or_else(|| Rational::from_text(text));
            number.filter(|number| target == Target::Double || *number == number.floor())
        }
        _ => Some(env.number(value)?.clone()),
    };
    match number {
        Some(number) if target == Target::Double => Ok(Val::Number(number)),
        Some(number) if target == Target::Int || !number.is_negative() => Ok(Val::Number(number.truncate())),
        _ => env.mismatch(value, "a number of that kind"),
    }
}

fn to_bool<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let value = &arguments[0];
    if let Val::Bool(_) = value {
        return Ok(value.clone());
    }
    match value.as_str().filter(|text| text.len() <= 5).map(str::to_lowercase).as_deref() {
        Some("true" | "t" | "1") => Ok(Val::Bool(true)),
        Some("false" | "f" | "0") => Ok(Val::Bool(false)),
        _ => env.mismatch(value, "true or false"),
    }
}
