//! A source that grows turn by turn, and is searched again after each.
//!
//! A search goes back from the newest turn and stops at the first that has the value. It reads only the turns that may
//! have it: by their skeletons at first, and by an index once the searches have passed enough turns to pay for one.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use indexmap::IndexSet;
use rapidfuzz::distance::osa::BatchComparator;

use super::document::{Document, Search};
use super::folded::Place;
use super::numbers::COMMA_BALANCES;
use super::skeleton;
use super::sought::{Kind, Sought};
use super::turn::Turn;
use super::turn_index::TurnIndexes;

/// To index a turn costs about as much as to pass it this many times.
const PASSES_PER_INDEX: usize = 32;

/// Feedback weighs the newest turns up to this many bytes, and a few older ones that have half of the value.
const NEWEST_BYTES_WEIGHED: usize = 1000;
const OLDER_TURNS_WEIGHED: usize = 2;
const OLDER_TURNS_TRIED: usize = 500;

#[derive(Default)]
pub(crate) struct Turns(Arc<Mutex<Log>>);

/// The first `count` turns of a log. Later ones are never visible in it.
pub(crate) struct TurnsSoFar {
    log: Arc<Mutex<Log>>,
    count: usize,
    joined: OnceLock<Box<Document>>,
}

#[derive(Default)]
struct Log {
    turns: Vec<Turn>,
    /// How many turns the searches have passed without an index.
    passed: usize,
    indexes: TurnIndexes,
    /// The comma balance of all turns up to each one, as far as it has been needed.
    comma_balances: Vec<i64>,
}

impl Turns {
    pub fn push(&mut self, text: &str) {
        let mut log = lock(&self.0);
        let turn = Turn::after(log.turns.last(), text);
        log.turns.push(turn);
    }

    pub(super) fn so_far(&self) -> TurnsSoFar {
        TurnsSoFar { log: self.0.clone(), count: lock(&self.0).turns.len(), joined: OnceLock::new() }
    }
}

impl TurnsSoFar {
    pub(super) fn size(&self) -> usize {
        lock(&self.log).turns[..self.count].last().map_or(0, |last| last.place.bytes.end)
    }

    pub(super) fn joined(&self) -> &Document {
        let join = || Document::of_turns(lock(&self.log).turns[..self.count].iter().map(|turn| &turn.text));
        self.joined.get_or_init(|| Box::new(join()))
    }

    /// Reads a part of the joined text. `None` unless it lies within one turn.
    pub(super) fn in_turn<T>(&self, bytes: &Range<usize>, read: impl FnOnce(&str) -> T) -> Option<T> {
        let log = lock(&self.log);
        let turns = &log.turns[..self.count];
        let turn = turns[..turns.partition_point(|turn| turn.place.bytes.start <= bytes.start)].last()?;
        turn.text.get(bytes.start - turn.place.bytes.start..bytes.end - turn.place.bytes.start).map(read)
    }

    pub(super) fn find(&self, value: &Sought<'_>, search: &Search<'_>) -> Vec<Place> {
        let Log { turns, passed, indexes, comma_balances } = &mut *lock(&self.log);
        let turns = &turns[..self.count];
        let Some(last) = self.count.checked_sub(1) else { return Vec::new() };
        let wanted = skeleton::of_value(value.spelling());
        let is_spelt_in = |number: &usize| turns[*number].skeleton().contains(&wanted);
        let has_one_spelling = value.kind() == Kind::Text;
        let mut find_in = |number: usize| {
            let turn = &turns[number];
            let find = |search: &Search<'_>| turn.document(number == last).find(value, search);
            let places = as_in_whole(value.kind(), search, turns, comma_balances, find);
            (!places.is_empty()).then(|| places.into_iter().map(|place| turn.in_joined(place)).collect())
        };
        let found = if *passed > PASSES_PER_INDEX * self.count {
            find_in(last).or_else(|| indexes.newest_with(&turns[..last], value, search, find_in))
        } else {
            // A number or a date may be in any turn, but is likeliest where its plain digits are.
            let likely = (0..self.count).rev().inspect(|_| *passed += 1).filter(is_spelt_in);
            let others = (0..if has_one_spelling { 0 } else { self.count }).rev().filter(|number| !is_spelt_in(number));
            likely.chain(others).find_map(find_in)
        };
        found.unwrap_or_default()
    }

    pub(super) fn has_candidates(&self, kind: Kind, search: &Search<'_>) -> bool {
        let Log { turns, comma_balances, .. } = &mut *lock(&self.log);
        let turns = &turns[..self.count];
        turns.iter().rev().enumerate().any(|(age, turn)| {
            let has_any = |search: &Search<'_>| !turn.document(age == 0).candidates(kind, search).is_empty();
            as_in_whole(kind, search, turns, comma_balances, has_any)
        })
    }

    /// It is only for feedback, so its work has a bound however long the conversation is.
    pub(super) fn nearest(&self, value: &Sought<'_>, search: &Search<'_>, most: usize) -> Vec<String> {
        let log = lock(&self.log);
        let turns = &log.turns[..self.count];
        let end = turns.last().map_or(0, |last| last.place.bytes.end);
        let (older, newest) =
            turns.split_at(turns.partition_point(|turn| turn.place.bytes.end + NEWEST_BYTES_WEIGHED < end));
        let mut weighed: Vec<&Turn> = newest.iter().rev().collect();
        if let Sought::Text(text) = value {
            // One slip leaves a half of the value whole.
            let wanted = skeleton::of_value(text);
            let (head, tail) = wanted.split_at(wanted.floor_char_boundary(wanted.len() / 2));
            for half in [head, tail] {
                let tried = older.iter().rev().take(OLDER_TURNS_TRIED);
                weighed.extend(tried.filter(|turn| turn.skeleton().contains(half)).take(OLDER_TURNS_WEIGHED));
            }
        }
        let nearest_in = |turn: &Turn| turn.document(turn.place.bytes.end == end).nearest(value, search, most);
        let mut nearest: IndexSet<String> = weighed.into_iter().flat_map(nearest_in).collect();
        let comparator = BatchComparator::new(value.spelling().to_lowercase().bytes().take(64));
        nearest.sort_by_cached_key(|said| comparator.distance(said.to_lowercase().bytes().take(64)));
        nearest.into_iter().take(most).collect()
    }
}

/// Reads one of `turns` as a part of them all. What `1.234` means depends on the numerals of the others, so they are
/// read too, but only if that could change the result.
fn as_in_whole<T: PartialEq>(
    kind: Kind,
    search: &Search<'_>,
    turns: &[Turn],
    comma_balances: &mut Vec<i64>,
    read: impl Fn(&Search<'_>) -> T,
) -> T {
    if kind != Kind::Number {
        return read(search);
    }
    let read_with = |balance| read(&Search { comma_balance: Some(balance), ..*search });
    match COMMA_BALANCES.map(read_with) {
        [first, second, third] if first == second && second == third => first,
        _ => read_with(comma_balance(turns, comma_balances)),
    }
}

fn comma_balance(turns: &[Turn], known: &mut Vec<i64>) -> Ordering {
    let Some((last, earlier)) = turns.split_last() else { return Ordering::Equal };
    for turn in earlier.iter().skip(known.len()) {
        known.push(known.last().unwrap_or(&0) + turn.document(false).comma_balance());
    }
    (known[..earlier.len()].last().unwrap_or(&0) + last.document(true).comma_balance()).cmp(&0)
}

fn lock(log: &Mutex<Log>) -> MutexGuard<'_, Log> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}
