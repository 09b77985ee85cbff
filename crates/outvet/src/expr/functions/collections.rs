//! Functions on lists and objects.

use std::cmp::Ordering;
use std::rc::Rc;

use foldhash::HashSet;

use super::{ANY, BOOLEAN, Function, LIST, NUMBER, OBJECT, STRING, strings};
use crate::expr::eval::{Env, Outcome, error};
use crate::expr::{Shape, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("size", &[STRING.or(LIST).or(OBJECT)], NUMBER, size),
    Function::new("sum", &[LIST], NUMBER, sum),
    Function::new("min", &[ANY; 8], ANY, |env, arguments| extreme(env, arguments, Ordering::Less)).requiring(1),
    Function::new("max", &[ANY; 8], ANY, |env, arguments| extreme(env, arguments, Ordering::Greater)).requiring(1),
    Function::new("keys", &[OBJECT], LIST, keys).shaped(|_| Shape::List(Rc::new(Shape::Of(STRING)))),
    Function::new("values", &[OBJECT], LIST, values).shaped(|arguments| Shape::List(Rc::new(arguments[0].child()))),
    Function::new("unique", &[LIST], LIST, unique).shaped(|arguments| arguments[0].clone()),
    Function::new("isSorted", &[LIST], BOOLEAN, is_sorted),
    Function::new("indexOf", &[ANY, ANY], NUMBER, index_of),
];

fn size<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let size = match &arguments[0] {
        Val::List(items) => items.len(),
        Val::Map(members) => members.len(),
        Val::Table(table) => table.entries.len(),
        Val::Node(node) => {
            env.require_whole(*node)?;
            env.tape.len(*node)
        }
        other => env.text(other)?.chars().count(),
    };
    Ok((size as i64).into())
}

fn sum<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    env.list(&arguments[0])?.iter().try_fold(0.into(), |sum, item| env.arithmetic('+', &sum, item))
}

/// The least or the greatest of one list, or of several arguments.
fn extreme<'a>(env: &mut Env<'a>, arguments: &[Val<'a>], wanted: Ordering) -> Outcome<Val<'a>> {
    let items = if let [list] = arguments { env.list(list)? } else { arguments.into() };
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
    if !env.is_list(&arguments[0]) {
        return strings::index_of(env, arguments);
    }
    Ok(env.position(&arguments[0], &arguments[1])?.map_or(-1, |index| index as i64).into())
}
