//! Numbers in quotes, where the schema leaves the model that choice, as Pydantic's does for a `Decimal`.
//!
//! As text, "1000" is less than "300", "0" differs from 0, and "300" + "5" is "3005". So the operations that take both
//! numbers and strings read a string of digits as a number, if their operand may be either.

use super::eval::{Env, Outcome, STORAGE_COST};
use super::functions::Function;
use super::{Expr, Op, Shape, Val};
use crate::json::Types;
use crate::json::rational::Rational;

/// The functions that order their arguments, or the items of one.
pub(super) const ORDERING: [&str; 6] = ["min", "max", "math.least", "math.greatest", "sort", "isSorted"];

/// No rule can call these by name.
static NUMERAL: Function = Function::new("numeral", &[Types::ALL], Types::ALL, |env, value| read(env, &value[0]));
static NUMERALS: Function = Function::new("numeral", &[Types::ALL], Types::ALL, |env, value| {
    if !env.is_list(&value[0]) {
        return read(env, &value[0]);
    }
    let items = env.list(&value[0])?;
    env.spend(STORAGE_COST * items.len())?;
    items.iter().map(|item| read(env, item)).collect::<Outcome<_>>().map(Val::List)
});

pub(super) fn may_be_either(shape: &Shape<'_>) -> bool {
    !shape.is_temporal() && shape.types().overlaps(Types::NUMBER) && shape.types().overlaps(Types::STRING)
}

/// Makes `operand` give a number in the place of a string of digits.
pub(super) fn unquote(operand: &mut Expr, shape: &Shape<'_>) {
    if !shape.is_temporal() && shape.types().overlaps(Types::STRING) {
        wrap(operand, &NUMERAL);
    }
}

/// The same for an argument that may also be a list of such values.
pub(super) fn unquote_items(argument: &mut Expr, shape: &Shape<'_>) {
    if may_be_either(shape) || (shape.types() == Types::ARRAY && may_be_either(&shape.item(None))) {
        wrap(argument, &NUMERALS);
    }
}

fn wrap(operand: &mut Expr, function: &'static Function) {
    let written = std::mem::replace(operand, Expr::new(Op::Literal(Val::Null), operand.at));
    operand.weight += written.weight;
    operand.op = Op::Call(function, vec![written]);
}

fn read<'a>(env: &mut Env<'a>, value: &Val<'a>) -> Outcome<Val<'a>> {
    let number = if value.as_str().is_some() { parse(env.text(value)?) } else { None };
    Ok(number.map_or_else(|| value.clone(), Val::Number))
}

/// Beyond JSON's spelling, a tool that takes a decimal reads `+5`, `007`, `.5` and `5.`.
fn parse(text: &str) -> Option<Rational> {
    let text = text.trim();
    let sign = if text.starts_with('-') { "-" } else { "" };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.strip_prefix('.').unwrap_or(unsigned).starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let digits = unsigned.strip_suffix('.').unwrap_or(unsigned).trim_start_matches('0');
    let zero = if digits.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "0" };
    Rational::from_text(&[sign, zero, digits].concat())
}
