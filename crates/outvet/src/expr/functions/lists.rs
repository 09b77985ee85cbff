//! CEL's extensions for lists and sets.

use std::cmp::Ordering;
use std::rc::Rc;

use foldhash::HashSet;

use super::{ANY, BOOLEAN, Function, LIST, NUMBER, STRING, time};
use crate::expr::eval::{Env, Outcome, STORAGE_COST, error};
use crate::expr::{Shape, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("sort", &[LIST], LIST, sort).shaped(same_items),
    Function::new("slice", &[LIST, NUMBER, NUMBER], LIST, slice).shaped(same_items),
    Function::new("reverse", &[LIST.or(STRING)], ANY, reverse).shaped(reversed),
    Function::new("flatten", &[LIST, NUMBER], LIST, flatten).requiring(1),
    Function::new("lists.range", &[NUMBER], LIST, range).shaped(|_| Shape::List(Rc::new(Shape::Of(NUMBER)))),
    Function::new("sets.contains", &[LIST, LIST], BOOLEAN, |env, both| compare_sets(env, both, HashSet::is_superset)),
    Function::new("sets.equivalent", &[LIST, LIST], BOOLEAN, |env, both| compare_sets(env, both, HashSet::eq)),
    Function::new("sets.intersects", &[LIST, LIST], BOOLEAN, |env, both| {
        compare_sets(env, both, |a, b| !a.is_disjoint(b))
    }),
];

fn same_items<'s>(arguments: &[Shape<'s>]) -> Shape<'s> {
    Shape::List(Rc::new(arguments[0].item(None)))
}

fn reversed<'s>(arguments: &[Shape<'s>]) -> Shape<'s> {
    match arguments[0].types() & (LIST | STRING) {
        LIST => same_items(arguments),
        types => Shape::Of(types),
    }
}

fn sort<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let items = env.list(&arguments[0])?;
    sorted_by(env, &items, &items)
}

/// Items with equal keys keep their order.
pub(in crate::expr) fn sorted_by<'a>(env: &mut Env<'a>, items: &[Val<'a>], keys: &[Val<'a>]) -> Outcome<Val<'a>> {
    // The sort cannot stop halfway, so one round of comparisons finds any key of another type, and what a round costs.
    let before = env.fuel.left();
    for key in keys {
        env.order(key, &keys[0])?;
    }
    let round = keys.len() + (before - env.fuel.left()) as usize;
    env.spend(round * keys.len().max(1).ilog2() as usize + STORAGE_COST * items.len())?;
    let times = times_of(env, keys)?;
    let keys = times.as_deref().unwrap_or(keys);
    let mut places: Vec<usize> = (0..items.len()).collect();
    places.sort_by(|a, b| order_alike(&keys[*a], &keys[*b]));
    Ok(Val::List(places.into_iter().map(|place| items[place].clone()).collect()))
}

/// The keys as timestamps, if all are texts that name a time in the same form.
fn times_of<'a>(env: &mut Env<'a>, keys: &[Val<'a>]) -> Outcome<Option<Vec<Val<'a>>>> {
    let read = keys.iter().map(|key| time::moment(env, key.as_str().unwrap_or_default()));
    let moments = read.collect::<Outcome<Option<Vec<_>>>>()?;
    let alike = moments.filter(|all| all.iter().all(|moment| moment.form == all[0].form));
    Ok(alike.map(|all| all.iter().map(|moment| Val::Time(moment.time)).collect()))
}

fn order_alike(left: &Val<'_>, right: &Val<'_>) -> Ordering {
    match (left, right) {
        (Val::Bool(a), Val::Bool(b)) => a.cmp(b),
        (Val::Number(a), Val::Number(b)) => a.cmp(b),
        (Val::Time(a), Val::Time(b)) => a.cmp(b),
        (Val::Duration(a), Val::Duration(b)) => a.cmp(b),
        _ => left.as_str().cmp(&right.as_str()),
    }
}

fn slice<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let items = env.list(&arguments[0])?;
    let from = env.integer(&arguments[1])?;
    let to = env.integer(&arguments[2])?;
    if !(0 <= from && from <= to && to <= items.len() as i64) {
        return error(format!("{from} to {to} is not within a list of {} items", items.len()));
    }
    env.spend(STORAGE_COST * (to - from) as usize)?;
    Ok(Val::List(items[from as usize..to as usize].into()))
}

fn reverse<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    if arguments[0].as_str().is_some() {
        return Ok(env.text(&arguments[0])?.chars().rev().collect::<String>().into());
    }
    let items = env.list(&arguments[0])?;
    env.spend(STORAGE_COST * items.len())?;
    Ok(Val::List(items.iter().rev().cloned().collect()))
}

fn flatten<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let mut items = env.list(&arguments[0])?;
    let depth = arguments.get(1).map_or(Ok(1), |depth| env.count(depth))?;
    for _ in 0..depth {
        if !items.iter().any(|item| env.is_list(item)) {
            break;
        }
        let mut flat = Vec::new();
        for item in items.iter() {
            let inner = if env.is_list(item) { env.list(item)? } else { [item.clone()].into() };
            env.spend(1 + STORAGE_COST * inner.len())?;
            flat.extend_from_slice(&inner);
        }
        items = flat.into();
    }
    Ok(Val::List(items))
}

fn range<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let count = env.count(&arguments[0])?;
    env.spend(STORAGE_COST * count as usize)?;
    Ok(Val::List((0..i64::from(count)).map(Val::from).collect()))
}

fn compare_sets<'a>(
    env: &mut Env<'a>,
    arguments: &[Val<'a>],
    holds: fn(&HashSet<String>, &HashSet<String>) -> bool,
) -> Outcome<Val<'a>> {
    let mut set = |list| env.list(list)?.iter().map(|item| env.identity(item)).collect::<Outcome<HashSet<_>>>();
    Ok(Val::Bool(holds(&set(&arguments[0])?, &set(&arguments[1])?)))
}
