//! Finds a cycle among items that refer to each other. The macros give it a list of `[id, next]`.

use indexmap::IndexMap;

use super::{BOOLEAN, Function, LIST};
use crate::expr::Val;
use crate::expr::eval::{Env, Outcome, STORAGE_COST};

pub(in crate::expr) const HAS_CYCLE: Function =
    Function::new("hasCycle", &[LIST], BOOLEAN, |env, links| Ok(Val::Bool(!cycle(env, &links[0])?.is_empty())));
pub(in crate::expr) const FIND_CYCLE: Function =
    Function::new("findCycle", &[LIST], LIST, |env, links| Ok(Val::List(cycle(env, &links[0])?.into())));

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    OnPath,
    Done,
}

/// The ids on one cycle, in order, or none.
fn cycle<'a>(env: &mut Env<'a>, links: &Val<'a>) -> Outcome<Vec<Val<'a>>> {
    let mut graph: IndexMap<String, (Val<'a>, Vec<String>)> = IndexMap::new();
    for link in env.list(links)?.iter() {
        let [id, next] = &*env.list(link)? else { continue };
        let targets = match next {
            Val::Null | Val::Absent => [].into(),
            list if env.is_list(list) => env.list(list)?,
            one => [one.clone()].into(),
        };
        env.spend(2 * STORAGE_COST * (1 + targets.len()))?;
        let (_, edges) = graph.entry(env.identity(id)?).or_insert_with(|| (id.clone(), Vec::new()));
        for target in targets.iter() {
            edges.push(env.identity(target)?);
        }
    }
    let mut states = vec![State::Unseen; graph.len()];
    let mut path = Vec::new();
    for start in 0..graph.len() {
        if states[start] == State::Unseen {
            path.push(start);
        }
        while let Some(&node) = path.last() {
            states[node] = State::OnPath;
            let Some(edge) = graph[node].1.pop() else {
                states[node] = State::Done;
                path.pop();
                continue;
            };
            match graph.get_index_of(&edge).map(|target| (target, states[target])) {
                Some((target, State::Unseen)) => path.push(target),
                Some((target, State::OnPath)) => {
                    let on_cycle = path.iter().skip_while(|node| **node != target);
                    return Ok(on_cycle.map(|node| graph[*node].0.clone()).collect());
                }
                Some((_, State::Done)) | None => {}
            }
        }
    }
    Ok(Vec::new())
}
