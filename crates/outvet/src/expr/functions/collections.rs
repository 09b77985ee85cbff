//! Functions on lists and objects.

use std::cmp::Ordering;
use std::rc::Rc;

use foldhash::HashSet;
use jiff::SignedDuration;

use super::{ANY, BOOLEAN, Function, LIST, NUMBER, OBJECT, STRING, strings};
use crate::expr::eval::{Env, Outcome, error};
use crate::expr::{Shape, Val};
use crate::json::Types;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("size", &[STRING.or(LIST).or(OBJECT)], NUMBER, size),
    Function::new("sum", &[LIST], NUMBER, |env, list| sum(env, &list[0], 0.into()))
        .shaped(sum_shape)
        .checking(summable),
    Function::new("min", &[ANY; 8], ANY, least).requiring(1),
    Function::new("max", &[ANY; 8], ANY, greatest).requiring(1),
    Function::new("math.least", &[ANY; 32], ANY, least).requiring(1),
    Function::new("math.greatest", &[ANY; 32], ANY, greatest).requiring(1),
    Function::new("keys", &[OBJECT], LIST, keys).shaped(|_| Shape::List(Rc::new(Shape::Of(STRING)))),
    Function::new("values", &[OBJECT], LIST, values).shaped(|arguments| Shape::List(Rc::new(arguments[0].child()))),
    Function::new("unique", &[LIST], LIST, unique).shaped(|arguments| arguments[0].clone()),
    Function::new("distinct", &[LIST], LIST, unique).shaped(|arguments| arguments[0].clone()),
    Function::new("isSorted", &[LIST], BOOLEAN, is_sorted),
    Function::new("indexOf", &[STRING.or(LIST), ANY, NUMBER], NUMBER, index_of).requiring(2),
];

/// It takes the place of `sum` where the items are known to be durations, so that an empty list gives one too.
pub(in crate::expr) const SUM_OF_DURATIONS: Function =
    Function::new("sum", &[LIST], ANY, |env, list| sum(env, &list[0], Val::Duration(SignedDuration::ZERO)))
        .shaped(|_| Shape::Duration);

fn size<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    Ok((length(env, &arguments[0])? as i64).into())
}

pub(super) fn length<'a>(env: &mut Env<'a>, value: &Val<'a>) -> Outcome<usize> {
    Ok(match value {
        Val::List(items) => items.len(),
        Val::Map(members) => members.len(),
        Val::Table(table) => table.entries.len(),
        Val::Call(_) => crate::expr::EarlierCall::FIELDS.len(),
        Val::Node(node) => {
            env.require_whole(*node)?;
            env.tape.len(*node)
        }
        other => env.text(other)?.chars().count(),
    })
}

fn sum<'a>(env: &mut Env<'a>, list: &Val<'a>, zero: Val<'a>) -> Outcome<Val<'a>> {
    let items = env.list(list)?;
    let zero = if let Some(Val::Duration(_)) = items.first() { Val::Duration(SignedDuration::ZERO) } else { zero };
    items.iter().try_fold(zero, |sum, item| match (&sum, item) {
        (Val::Duration(_), Val::Time(_)) => env.mismatch(item, "a duration"),
        _ => env.arithmetic('+', &sum, item),
    })
}

fn sum_shape<'s>(arguments: &[Shape<'s>]) -> Shape<'s> {
    let holds_json = matches!(arguments[0], Shape::Schema(..));
    if arguments[0].item(None).is_unknown() && !holds_json { Shape::ANY } else { Shape::Of(NUMBER) }
}

fn summable(_: usize, list: &Shape<'_>, _: Option<&str>) -> Result<(), String> {
    match list.item(None) {
        item if item.is_unknown() || item.types() == Types::NONE => Ok(()),
        item if !matches!(item, Shape::Time) && item.types().overlaps(NUMBER) => Ok(()),
        item => Err(format!("each item is {}, where numbers or durations are needed", item.describe())),
    }
}

fn least<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    extreme(env, arguments, Ordering::Less)
}

fn greatest<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    extreme(env, arguments, Ordering::Greater)
}

/// The least or the greatest of one list, or of several arguments.
fn extreme<'a>(env: &mut Env<'a>, arguments: &[Val<'a>], wanted: Ordering) -> Outcome<Val<'a>> {
    let items = match arguments {
        [Val::Number(_)] | [_, _, ..] | [] => arguments.into(),
        [list] => env.list(list)?,
    };
    let Some(mut best) = items.first() else { return error("an empty list has no least or greatest item") };
    for item in items.iter() {
        if env.order(item, best)? == wanted {
            best = item;
        }
    }
    Ok(best.clone())
}

fn keys<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    if !env.is_map(&arguments[0]) {
        return env.mismatch(&arguments[0], "an object");
    }
    Ok(Val::List(env.elements(&arguments[0])?))
}

fn values<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    Ok(Val::List(env.values(&arguments[0])?))
}

fn unique<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let mut seen = HashSet::default();
    let mut kept = Vec::new();
    for item in env.list(&arguments[0])?.iter() {
        if seen.insert(env.identity(item)?) {
            kept.push(item.clone());
        }
    }
    Ok(Val::List(kept.into()))
}

fn is_sorted<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    for pair in env.list(&arguments[0])?.windows(2) {
        if env.order(&pair[0], &pair[1])?.is_gt() {
            return Ok(Val::Bool(false));
        }
    }
    Ok(Val::Bool(true))
}

fn index_of<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    if !env.is_list(&arguments[0]) || arguments.len() > 2 {
        return strings::index_of(env, arguments);
    }
    Ok(env.position(&arguments[0], &arguments[1])?.map_or(-1, |index| index as i64).into())
}
