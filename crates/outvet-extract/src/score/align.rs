//! Pairs the items of two models' lists.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use outvet::Value;

use super::scalars::lookup_key;

/// Of the items that share a value, only so many are tried, which keeps the work from growing with the list's square.
const MOST_CANDIDATES: usize = 16;

/// For each of `items`, the index of its counterpart in `others`.
///
/// Items that share the rarest values are paired first. Those that are left are paired in order.
pub(super) fn align(items: &[Value], others: &[Value]) -> Vec<Option<usize>> {
    let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, other) in others.iter().enumerate() {
        for token in tokens(other) {
            holders.entry(token).or_default().push(index);
        }
    }
    let mut pairs: Vec<Pair> =
        items.iter().enumerate().flat_map(|(index, item)| candidates(index, item, &holders)).collect();
    pairs.sort_unstable();

    let mut counterparts = vec![None; items.len()];
    let mut is_taken = vec![false; others.len()];
    for Pair { index, other, .. } in pairs {
        if counterparts[index].is_none() && !is_taken[other] {
            counterparts[index] = Some(other);
            is_taken[other] = true;
        }
    }
    let mut free = (0..others.len()).filter(|other| !is_taken[*other]);
    counterparts.into_iter().map(|counterpart| counterpart.or_else(|| free.next())).collect()
}

/// The best pair sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pair {
    likeness: Reverse<u64>,
    distance: usize,
    index: usize,
    other: usize,
}

fn candidates(index: usize, item: &Value, holders: &HashMap<u64, Vec<usize>>) -> Vec<Pair> {
    let mut likeness: HashMap<usize, u64> = HashMap::new();
    for sharers in tokens(item).iter().filter_map(|token| holders.get(token)) {
        let rarity = u64::from(u32::MAX) / sharers.len() as u64;
        let nearest = sharers.partition_point(|other| *other < index);
        let first = nearest.saturating_sub(MOST_CANDIDATES / 2).min(sharers.len().saturating_sub(MOST_CANDIDATES));
        for other in sharers[first..].iter().take(MOST_CANDIDATES) {
            *likeness.entry(*other).or_default() += rarity;
        }
    }
    let pair = |(other, likeness)| Pair { likeness: Reverse(likeness), distance: index.abs_diff(other), index, other };
    let mut pairs: Vec<Pair> = likeness.into_iter().map(pair).collect();
    pairs.sort_unstable();
    pairs.truncate(MOST_CANDIDATES);
    pairs
}

/// A hash of each scalar with the keys that lead to it, and one of them all: a row can be rare though its cells are not.
fn tokens(item: &Value) -> Vec<u64> {
    let mut tokens = Vec::new();
    collect_tokens(item, 0, &mut tokens);
    tokens.sort_unstable();
    tokens.dedup();
    tokens.push(hash(&tokens));
    tokens
}

fn collect_tokens(value: &Value, keys: u64, tokens: &mut Vec<u64>) {
    match value {
        Value::Null => {}
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| collect_tokens(member, hash((keys, key)), tokens));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_tokens(item, keys, tokens)),
        _ => tokens.push(hash((keys, lookup_key(value)))),
    }
}

fn hash(what: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    what.hash(&mut hasher);
    hasher.finish()
}
