//! Functions on numbers.

use super::{Function, NUMBER, STRING};
use crate::expr::Val;
use crate::expr::eval::{Env, Outcome, exact};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("abs", &[NUMBER], NUMBER, abs),
    Function::new("ceil", &[NUMBER], NUMBER, |env, arguments| Ok(Val::Number(env.number(&arguments[0])?.ceil()))),
    Function::new("floor", &[NUMBER], NUMBER, |env, arguments| Ok(Val::Number(env.number(&arguments[0])?.floor()))),
    Function::new("round", &[NUMBER, NUMBER], NUMBER, round).requiring(1),
    Function::new("grouped", &[NUMBER], STRING, |env, arguments| Ok(env.number(&arguments[0])?.grouped().into())),
];

fn abs<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let number = env.number(&arguments[0])?;
    Ok(Val::Number(if number.is_negative() { number.negate() } else { number.clone() }))
}

fn round<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let number = env.number(&arguments[0])?;
    let places = arguments.get(1).map_or(Ok(0), |places| env.integer(places))?;
    exact(number.round(places))
}
