//! Functions on numbers, with CEL's `math` extension.

use std::cmp::Ordering;

use super::{BOOLEAN, Function, NUMBER, STRING};
use crate::expr::Val;
use crate::expr::eval::{Env, Outcome, error, exact};
use crate::json::rational::{PRECISION, Rational};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("abs", &[NUMBER], NUMBER, |env, number| apply(env, number, abs)),
    Function::new("ceil", &[NUMBER], NUMBER, |env, number| apply(env, number, Rational::ceil)),
    Function::new("floor", &[NUMBER], NUMBER, |env, number| apply(env, number, Rational::floor)),
    Function::new("round", &[NUMBER, NUMBER], NUMBER, |env, arguments| round(env, arguments, Rational::round)).requiring(1),
    Function::new("roundHalfEven", &[NUMBER, NUMBER], NUMBER, |env, arguments| round(env, arguments, half_even)).requiring(1),
    Function::new("fixed", &[NUMBER, NUMBER], STRING, |env, arguments| write(env, arguments, Rational::to_string)),
    Function::new("grouped", &[NUMBER, NUMBER], STRING, |env, arguments| write(env, arguments, Rational::grouped)).requiring(1),
    Function::new("math.abs", &[NUMBER], NUMBER, |env, number| apply(env, number, abs)),
    Function::new("math.ceil", &[NUMBER], NUMBER, |env, number| apply(env, number, Rational::ceil)),
    Function::new("math.floor", &[NUMBER], NUMBER, |env, number| apply(env, number, Rational::floor)),
    Function::new("math.trunc", &[NUMBER], NUMBER, |env, number| apply(env, number, Rational::truncate)),
    Function::new("math.round", &[NUMBER], NUMBER, |env, number| round(env, number, Rational::round)),
    Function::new("math.sign", &[NUMBER], NUMBER, |env, number| apply(env, number, |number| (number.cmp(&0.into()) as i64).into())),
    Function::new("math.isFinite", &[NUMBER], BOOLEAN, |env, number| env.number(&number[0]).map(|_| Val::Bool(true))),
    Function::new("math.isInf", &[NUMBER], BOOLEAN, |env, number| env.number(&number[0]).map(|_| Val::Bool(false))),
    Function::new("math.isNaN", &[NUMBER], BOOLEAN, |env, number| env.number(&number[0]).map(|_| Val::Bool(false))),
    Function::new("math.bitNot", &[NUMBER], NUMBER, |env, number| Ok((!env.integer(&number[0])?).into())),
    Function::new("math.bitAnd", &[NUMBER, NUMBER], NUMBER, |env, both| Ok((env.integer(&both[0])? & env.integer(&both[1])?).into())),
    Function::new("math.bitOr", &[NUMBER, NUMBER], NUMBER, |env, both| Ok((env.integer(&both[0])? | env.integer(&both[1])?).into())),
    Function::new("math.bitXor", &[NUMBER, NUMBER], NUMBER, |env, both| Ok((env.integer(&both[0])? ^ env.integer(&both[1])?).into())),
    Function::new("math.bitShiftLeft", &[NUMBER, NUMBER], NUMBER, |env, both| shift(env, both, u64::unbounded_shl)),
    Function::new("math.bitShiftRight", &[NUMBER, NUMBER], NUMBER, |env, both| shift(env, both, u64::unbounded_shr)),
];

fn apply<'a>(env: &mut Env<'a>, arguments: &[Val<'a>], function: fn(&Rational) -> Rational) -> Outcome<Val<'a>> {
    Ok(Val::Number(function(env.number(&arguments[0])?)))
}

pub(super) fn abs(number: &Rational) -> Rational {
    if number.is_negative() { number.negate() } else { number.clone() }
}

fn shift<'a>(env: &mut Env<'a>, arguments: &[Val<'a>], shift: fn(u64, u32) -> u64) -> Outcome<Val<'a>> {
    let bits = env.integer(&arguments[0])?.cast_unsigned();
    Ok(shift(bits, env.count(&arguments[1])?).cast_signed().into())
}

/// Rounds a number to so many decimals.
type Rounding = fn(&Rational, i64) -> Option<Rational>;

fn round<'a>(env: &mut Env<'a>, arguments: &[Val<'a>], rounding: Rounding) -> Outcome<Val<'a>> {
    let number = env.number(&arguments[0])?;
    let places = arguments.get(1).map_or(Ok(0), |places| env.integer(places))?;
    env.spend(places.unsigned_abs().min(PRECISION as u64) as usize)?;
    exact(rounding(number, places))
}

pub(super) fn half_even(number: &Rational, places: i64) -> Option<Rational> {
    let scale = Rational::from_text(&format!("1e{places}"))?;
    let scaled = number.multiply(&scale)?;
    let below = scaled.floor();
    let goes_up = match scaled.subtract(&below)?.cmp(&Rational::Small(1, 2)) {
        Ordering::Equal => !below.remainder(&2.into())?.is_zero(),
        order => order.is_gt(),
    };
    below.add(&i64::from(goes_up).into())?.divide(&scale)
}

fn write<'a>(env: &mut Env<'a>, arguments: &[Val<'a>], write: fn(&Rational) -> String) -> Outcome<Val<'a>> {
    let number = env.number(&arguments[0])?;
    let Some(places) = arguments.get(1) else { return env.spend(20).map(|()| write(number).into()) };
    let places = env.count(places)?;
    Ok(with_places(env, number, places, Rational::round, write)?.into())
}

/// The number as text with exactly so many decimals.
pub(super) fn with_places(
    env: &mut Env<'_>,
    number: &Rational,
    places: u32,
    rounding: Rounding,
    write: fn(&Rational) -> String,
) -> Outcome<String> {
    env.spend(20 + 4 * PRECISION.min(places as usize))?;
    let Some(rounded) = rounding(number, places.into()) else {
        return error(format!("a number needs more than {PRECISION} digits"));
    };
    let text = write(&rounded);
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    Ok(if places == 0 { text } else { format!("{whole}.{fraction:0<width$}", width = places as usize) })
}
