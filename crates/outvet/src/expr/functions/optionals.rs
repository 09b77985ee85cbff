//! CEL's optional values. One that is present is the value itself, and one that is not is [`Val::Absent`].

use std::sync::Arc;

use super::{ANY, BOOLEAN, Function, LIST, OBJECT, collections};
use crate::expr::eval::{Env, Outcome, STORAGE_COST, error};
use crate::expr::{Shape, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("optional.of", &[ANY], ANY, itself).optional(),
    Function::new("optional.none", &[], ANY, |_, _| Ok(Val::Absent)).optional(),
    Function::new("optional.ofNonZeroValue", &[ANY], ANY, of_non_zero).optional(),
    Function::new("optional.unwrap", &[LIST], LIST, present),
    Function::new("unwrapOpt", &[LIST], LIST, present),
    Function::new("hasValue", &[ANY], BOOLEAN, |_, value| Ok(Val::Bool(!matches!(value[0], Val::Absent)))),
    Function::new("value", &[ANY], ANY, value).shaped(|arguments| arguments[0].clone()),
    Function::new("or", &[ANY, ANY], ANY, itself).optional().falling_back(),
    Function::new("orValue", &[ANY, ANY], ANY, itself).falling_back().shaped(fallback_shape),
    Function::new("first", &[LIST], ANY, |env, list| Ok(env.list(&list[0])?.first().cloned().unwrap_or(Val::Absent)))
        .shaped(|arguments| arguments[0].item(None))
        .optional(),
    Function::new("last", &[LIST], ANY, |env, list| Ok(env.list(&list[0])?.last().cloned().unwrap_or(Val::Absent)))
        .shaped(|arguments| arguments[0].item(None))
        .optional(),
];

/// What `[?a]` and `{?k: v}` do.
pub(in crate::expr) const PRESENT: Function =
    Function::new("optional.unwrap", &[LIST.or(OBJECT)], ANY, present).shaped(|arguments| arguments[0].clone());
/// What `==` does between optional values.
pub(in crate::expr) const EQUAL: Function = Function::new("==", &[ANY, ANY], BOOLEAN, |env, both| match both {
    [Val::Absent, other] | [other, Val::Absent] => Ok(Val::Bool(matches!(other, Val::Absent))),
    _ => env.equal(&both[0], &both[1]).map(Val::Bool),
});

fn itself<'a>(_: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    Ok(arguments[0].clone())
}

/// `sum` has to know a list of durations, even where it is empty.
fn fallback_shape<'s>(arguments: &[Shape<'s>]) -> Shape<'s> {
    if arguments[0].is_temporal() { arguments[0].or(&arguments[1]) } else { Shape::ANY }
}

fn value<'a>(_: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    match &arguments[0] {
        Val::Absent => error("an optional value is missing"),
        present => Ok(present.clone()),
    }
}

fn of_non_zero<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let is_zero = match &arguments[0] {
        Val::Null | Val::Absent => true,
        Val::Bool(value) => !value,
        Val::Number(number) => number.is_zero(),
        Val::Duration(duration) => duration.is_zero(),
        Val::Time(_) | Val::TooPrecise => false,
        sized => collections::length(env, sized)? == 0,
    };
    Ok(if is_zero { Val::Absent } else { arguments[0].clone() })
}

fn present<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    if let Val::Map(members) = &arguments[0] {
        env.spend(members.keys().map(|key| 4 * STORAGE_COST + key.len() / 8).sum())?;
        let mut members = (**members).clone();
        members.retain(|_, value| !matches!(value, Val::Absent));
        return Ok(Val::Map(Arc::new(members)));
    }
    let items = env.list(&arguments[0])?;
    env.spend(STORAGE_COST * items.len())?;
    Ok(Val::List(items.iter().filter(|item| !matches!(item, Val::Absent)).cloned().collect()))
}
