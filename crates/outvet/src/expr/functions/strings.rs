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
    Function::new("split", &[STRING, STRING, NUMBER], LIST, split)
        .requiring(2)
        .shaped(|_| Shape::List(Rc::new(Shape::Of(STRING)))),
    Function::new("join", &[LIST, STRING], STRING, join).requiring(1),
    Function::new("replace", &[STRING, STRING, STRING, NUMBER], STRING, replace).requiring(3),
    Function::new("charAt", &[STRING, NUMBER], STRING, char_at),
    Function::new("lastIndexOf", &[STRING, STRING, NUMBER], NUMBER, last_index_of).requiring(2),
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
    env.matches(text, &Pattern::new(pattern).or_else(|_| error("a pattern is not a valid regular expression"))?)
}

fn split<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let separator = env.text(&arguments[1])?;
    let most = limit(env, arguments.get(2))?;
    env.spend(2 * STORAGE_COST * text.matches(separator).take(most).count())?;
    // Rust also finds an empty separator at both ends.
    let most = if separator.is_empty() && most > 0 { most.saturating_add(1) } else { most };
    let parts = text.splitn(most, separator).filter(|part| !separator.is_empty() || !part.is_empty());
    Ok(Val::List(parts.map(|part| Val::Text(part.into())).collect()))
}

/// How many parts or replacements there may be. A negative number sets no limit.
fn limit(env: &mut Env<'_>, most: Option<&Val<'_>>) -> Outcome<usize> {
    Ok(most.map_or(Ok(-1), |most| env.integer(most))?.try_into().unwrap_or(usize::MAX))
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
    let most = limit(env, arguments.get(3))?;
    env.spend(text.matches(old).take(most).count() * (1 + new.len() / 8))?;
    Ok(text.replacen(old, new, most).into())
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

/// The byte at which the character at `position` starts. The end of the string is a position too.
fn offset_of(env: &mut Env<'_>, text: &str, position: &Val<'_>) -> Outcome<usize> {
    let position = env.count(position)?;
    match text.char_indices().map(|(offset, _)| offset).chain([text.len()]).nth(position as usize) {
        Some(offset) => Ok(offset),
        None => error(format!("{position} is not within a string of length {}", text.chars().count())),
    }
}

fn position_of<'a>(text: &str, offset: Option<usize>) -> Val<'a> {
    offset.map_or(-1, |offset| text[..offset].chars().count() as i64).into()
}

fn char_at<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let offset = offset_of(env, text, &arguments[1])?;
    Ok(text[offset..].chars().take(1).collect::<String>().into())
}

pub(super) fn index_of<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let wanted = env.text(&arguments[1])?;
    let from = arguments.get(2).map_or(Ok(0), |from| offset_of(env, text, from))?;
    Ok(position_of(text, text[from..].find(wanted).map(|offset| from + offset)))
}

fn last_index_of<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let text = env.text(&arguments[0])?;
    let wanted = env.text(&arguments[1])?;
    let latest = arguments.get(2).map_or(Ok(text.len()), |latest| offset_of(env, text, latest))?;
    Ok(position_of(text, text[..text.floor_char_boundary(latest + wanted.len())].rfind(wanted)))
}
