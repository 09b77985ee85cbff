//! Functions on strings. Lengths and positions count code points.

use std::rc::Rc;

use super::{BOOLEAN, Function, LIST, NUMBER, STRING};
use crate::expr::eval::{Env, Outcome, STORAGE_COST, error};
use crate::expr::{Shape, Val};
use crate::schema::Pattern;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("contains", &[STRING, STRING], BOOLEAN, |env, both| test(env, both, |a, b| a.contains(b))),
    Function::new("startsWith", &[STRING, STRING], BOOLEAN, |env, both| test(env, both, |a, b| a.starts_with(b))),
    Function::new("endsWith", &[STRING, STRING], BOOLEAN, |env, both| test(env, both, |a, b| a.ends_with(b))),
    Function::new("matches", &[STRING, STRING], BOOLEAN, matches),
    Function::new("lowerAscii", &[STRING], STRING, |env, text| Ok(env.text(&text[0])?.to_ascii_lowercase().into())),
    Function::new("upperAscii", &[STRING], STRING, |env, text| Ok(env.text(&text[0])?.to_ascii_uppercase().into())),
    Function::new("trim", &[STRING], STRING, |env, text| Ok(env.text(&text[0])?.trim().to_owned().into())),
    Function::new("split", &[STRING, STRING], LIST, split).shaped(|_| Shape::List(Rc::new(Shape::Of(STRING)))),
    Function::new("join", &[LIST, STRING], STRING, join).requiring(1),
    Function::new("replace", &[STRING, STRING, STRING], STRING, replace),
    Function::new("substring", &[STRING, NUMBER, NUMBER], STRING, substring).requiring(2),
];

fn test<'a>(env: &mut Env<'a>, arguments: &[Val<'a>], holds: fn(&str, &str) -> bool) -> Outcome<Val<'a>> {
    Ok(Val::Bool(holds(env.text(&arguments[0])?, env.text(&arguments[1])?)))
}

/// A constant pattern is compiled when the contract loads, and never gets here. This one is compiled for each call.
fn matches<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let pattern = env.text(&arguments[1])?;
    env.spend(20_000 + 1000 * pattern.len())?;
    env.matches(text, &Pattern::new(pattern).or_else(error)?)
}

fn split<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let separator = env.text(&arguments[1])?;
    env.spend(2 * STORAGE_COST * text.matches(separator).count())?;
    // Rust also finds an empty separator at both ends.
    let parts = text.split(separator).filter(|part| !separator.is_empty() || !part.is_empty());
    Ok(Val::List(parts.map(|part| Val::Text(part.into())).collect()))
}

fn join<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let items = env.list(&arguments[0])?.iter().map(|item| env.display(item)).collect::<Outcome<Vec<_>>>()?;
    let separator = arguments.get(1).map_or(Ok(""), |separator| env.text(separator))?;
    env.spend(items.len() * separator.len() / 8)?;
    Ok(items.join(separator).into())
}

fn replace<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let old = env.text(&arguments[1])?;
    let new = env.text(&arguments[2])?;
    env.spend(text.matches(old).count() * (1 + new.len() / 8))?;
    Ok(text.replace(old, new).into())
}

fn substring<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let length = text.chars().count() as i64;
    let from = env.integer(&arguments[1])?;
    let to = arguments.get(2).map_or(Ok(length), |to| env.integer(to))?;
    if !(0 <= from && from <= to && to <= length) {
        return error(format!("{from} to {to} is not within a string of length {length}"));
    }
    Ok(text.chars().take(to as usize).skip(from as usize).collect::<String>().into())
}

pub(super) fn index_of<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let found = text.find(env.text(&arguments[1])?);
    Ok(found.map_or(-1, |offset| text[..offset].chars().count() as i64).into())
}
