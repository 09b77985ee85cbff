//! Indexes of long lists and objects, for `in`, `[…]` and macros that look for an equal key.
//!
//! An index only rules out items that could not matter. The others are tested in order, as they are without it, so the
//! result and any error stay the same.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use super::eval::{Env, Outcome, STORAGE_COST, Stop};
use super::loops::Range;
use super::sharing::{self, Remembered, Site, Uses};
use super::{Comparison, Expr, Loop, Macro, Op, Val};
use crate::json::tape::NodeId;

/// A shorter list is quicker to search from its start.
pub(super) const LONG: usize = 32;
/// The same for the members of an object.
pub(super) const WIDE: usize = 128;
/// Indexing an object takes about as long as this many searches, and a record is seldom read so often.
const SEARCHES_PER_INDEX: usize = 16;

/// What is kept while one reply is checked.
#[derive(Default)]
pub(super) struct Caches<'a> {
    pub remembered: Remembered<'a>,
    items: HashMap<NodeId, Vec<NodeId>>,
    /// How often each object was searched, and in the end its index.
    members: HashMap<NodeId, (usize, HashMap<&'a str, NodeId>)>,
    searched: HashMap<(Site, Collection), Searched<'a>>,
    hasher: RandomState,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Collection {
    Node(NodeId),
    Address(usize),
}

struct Searched<'a> {
    /// It is held so that no other value gets its address.
    _collection: Val<'a>,
    /// It is built for the second search, since it would not repay a single one.
    index: Option<Outcome<Rc<Index<'a>>>>,
}

pub(super) struct Index<'a> {
    pub range: Range<'a>,
    places_by_hash: HashMap<u64, Vec<usize>>,
    /// The items whose key has no value.
    unsure: Vec<usize>,
}

impl Index<'_> {
    /// The places of the items that may have a key with this hash, in order.
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = usize> {
        let mut equal = self.places_by_hash.get(&hash).into_iter().flatten().copied().peekable();
        let mut unsure = self.unsure.iter().copied().peekable();
        std::iter::from_fn(move || match (equal.peek(), unsure.peek()) {
            (Some(a), Some(b)) if b < a => unsure.next(),
            (Some(_), _) => equal.next(),
            (None, _) => unsure.next(),
        })
    }
}

/// Which items of a collection a macro has to test.
pub(super) enum Search<'a> {
    Every,
    Nothing,
    Candidates(Rc<Index<'a>>, u64),
}

/// The parts of a macro's test of which any one can rule an item out.
#[derive(Default)]
struct Join<'a> {
    /// Each uses the macro's variables alone, and has to equal the probe at its place.
    keys: Vec<&'a Expr>,
    probes: Vec<&'a Expr>,
    /// Conditions on the macro's variables alone, each with the verdict that rules the item out.
    filters: Vec<(&'a Expr, bool)>,
    /// The same for conditions that do not use the macro's variables.
    guards: Vec<(&'a Expr, bool)>,
}

impl<'a> Join<'a> {
    /// An item is ruled out if `test` gives `verdict`. One operand of `&&` or `||` decides even if the other fails.
    fn collect(&mut self, test: &'a Expr, verdict: bool, own: Uses) {
        let is_key = |expr: &Expr| expr.uses != 0 && expr.uses & !own == 0;
        let is_probe = |expr: &Expr| expr.uses & own == 0;
        match (&test.op, verdict) {
            (Op::And(left, right), false) | (Op::Or(left, right), true) => {
                self.collect(left, verdict, own);
                self.collect(right, verdict, own);
            }
            (Op::Not(operand), _) => self.collect(operand, !verdict, own),
            _ if is_probe(test) => self.guards.push((test, verdict)),
            (Op::Compare(Comparison::Equal, a, b), false) | (Op::Compare(Comparison::NotEqual, a, b), true)
                if (is_key(a) && is_probe(b)) || (is_key(b) && is_probe(a)) =>
            {
                let (key, probe) = if is_key(a) { (a, b) } else { (b, a) };
                self.keys.push(key);
                self.probes.push(probe);
            }
            _ if is_key(test) => self.filters.push((test, verdict)),
            _ => {}
        }
    }
}

/// What is known of an item when an index is built.
enum Filing {
    Under(u64),
    Unsure,
    RuledOut,
}

/// The value, if there is one. Only the cost limit stops the building of an index.
fn tolerate<T>(outcome: Outcome<T>) -> Outcome<Option<T>> {
    match outcome {
        Err(Stop::TooCostly) => Err(Stop::TooCostly),
        other => Ok(other.ok()),
    }
}

impl<'a> Env<'a> {
    pub(super) fn indexed_item(&mut self, list: NodeId, index: usize) -> Outcome<Option<NodeId>> {
        let tape = self.tape;
        if !self.caches().items.contains_key(&list) {
            self.spend(tape.len(list) / 2)?;
        }
        Ok(self.caches().items.entry(list).or_insert_with(|| tape.items(list).collect()).get(index).copied())
    }

    pub(super) fn indexed_member(&mut self, object: NodeId, name: &str) -> Outcome<Option<NodeId>> {
        let tape = self.tape;
        let (searches, _) = self.caches().members.entry(object).or_default();
        *searches += 1;
        match (*searches).cmp(&SEARCHES_PER_INDEX) {
            Ordering::Less => return self.spend(tape.len(object) / 8).map(|()| tape.member(object, name)),
            Ordering::Equal => self.spend(STORAGE_COST * tape.len(object))?,
            Ordering::Greater => self.spend(name.len() / 8)?,
        }
        let (_, members) = self.caches().members.entry(object).or_default();
        if members.is_empty() {
            members.extend(tape.members(object));
        }
        Ok(members.get(name).copied())
    }

    /// The place of the first item that equals `item`.
    pub(super) fn position(&mut self, list: &Val<'a>, item: &Val<'a>) -> Outcome<Option<usize>> {
        if let Some(collection) = self.worth_indexing(list)
            && let Some(hash) = tolerate(self.hash(item))?
            && let Some(index) =
                self.index((0, self.failed_nodes.is_some()), collection, list, |env| env.index_items(list))?
        {
            return self.first_equal(&index.range.elements, index.candidates(hash), item);
        }
        let elements = self.elements(list)?;
        self.first_equal(&elements, 0..elements.len(), item)
    }

    fn first_equal(
        &mut self,
        elements: &[Val<'a>],
        places: impl Iterator<Item = usize>,
        item: &Val<'a>,
    ) -> Outcome<Option<usize>> {
        for place in places {
            if self.equal(&elements[place], item)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    fn index_items(&mut self, list: &Val<'a>) -> Outcome<Index<'a>> {
        let range = Range { elements: self.elements(list)?, values: None };
        self.build_index(range, |env, range, place| {
            Ok(tolerate(env.hash(&range.elements[place]))?.map_or(Filing::Unsure, Filing::Under))
        })
    }

    pub(super) fn search(&mut self, each: &'a Loop, over: &Val<'a>) -> Outcome<Search<'a>> {
        let (Some(test), Some(collection)) = (&each.test, self.worth_indexing(over)) else { return Ok(Search::Every) };
        let slot = self.locals.len();
        let own = sharing::local(slot) | sharing::local(slot + each.variable_count() - 1);
        let mut join = Join::default();
        join.collect(test, each.kind == Macro::All, own);
        if join.keys.is_empty() {
            return Ok(Search::Every);
        }
        let build = |env: &mut Self| env.index_keys(each, over, &join);
        let Some(index) = self.index(self.site(each), collection, over, build)? else { return Ok(Search::Every) };
        self.spend(test.weight)?;
        // A probe does not read the macro's variables, but a macro inside it counts on their slots being taken.
        Ok(match self.at_place(each, &index.range, 0, |env| env.file(&join.probes, &join.guards))? {
            Filing::Under(hash) => Search::Candidates(index, hash),
            Filing::Unsure => Search::Every,
            Filing::RuledOut => Search::Nothing,
        })
    }

    fn index_keys(&mut self, each: &'a Loop, over: &Val<'a>, join: &Join<'a>) -> Outcome<Index<'a>> {
        let range = self.range(each, over)?;
        self.spend(range.elements.len() * each.test.as_ref().map_or(0, |test| test.weight))?;
        self.build_index(range, |env, range, place| {
            env.at_place(each, range, place, |env| env.file(&join.keys, &join.filters))
        })
    }

    fn file(&mut self, keys: &[&'a Expr], conditions: &[(&'a Expr, bool)]) -> Outcome<Filing> {
        let hash = keys.iter().try_fold(0, |earlier: u64, key| {
            let value = self.eval(key)?;
            let hash = self.hash(&value)?;
            Ok(self.caches().hasher.hash_one((earlier, hash)))
        });
        if let Some(hash) = tolerate(hash)? {
            return Ok(Filing::Under(hash));
        }
        for (condition, verdict) in conditions {
            if tolerate(self.test(condition))? == Some(*verdict) {
                return Ok(Filing::RuledOut);
            }
        }
        Ok(Filing::Unsure)
    }

    fn build_index(
        &mut self,
        range: Range<'a>,
        mut file: impl FnMut(&mut Self, &Range<'a>, usize) -> Outcome<Filing>,
    ) -> Outcome<Index<'a>> {
        self.spend(2 * STORAGE_COST * range.elements.len())?;
        let mut places_by_hash: HashMap<u64, Vec<usize>> = HashMap::default();
        let mut unsure = Vec::new();
        for place in 0..range.elements.len() {
            match file(self, &range, place)? {
                Filing::Under(hash) => places_by_hash.entry(hash).or_default().push(place),
                Filing::Unsure => unsure.push(place),
                Filing::RuledOut => {}
            }
        }
        Ok(Index { range, places_by_hash, unsure })
    }

    /// A value that nothing else holds will not be searched again.
    fn worth_indexing(&self, value: &Val<'a>) -> Option<Collection> {
        let (collection, length) = match value {
            _ if !self.is_busy() => return None,
            Val::Node(node) => (Collection::Node(*node), self.tape.len(*node)),
            Val::List(items) if Arc::strong_count(items) > 1 => (address(items), items.len()),
            Val::Map(members) if Arc::strong_count(members) > 1 => (address(members), members.len()),
            Val::Table(table) => (address(table), table.entries.len()),
            _ => return None,
        };
        (length >= LONG).then_some(collection)
    }

    fn index(
        &mut self,
        site: Site,
        collection: Collection,
        value: &Val<'a>,
        build: impl FnOnce(&mut Self) -> Outcome<Index<'a>>,
    ) -> Outcome<Option<Rc<Index<'a>>>> {
        let index = match self.caches().searched.get(&(site, collection)) {
            Some(Searched { index: Some(index), .. }) => return index.clone().map(Some),
            Some(_) => match build(self) {
                Err(Stop::TooCostly) => return Err(Stop::TooCostly),
                built => Some(built.map(Rc::new)),
            },
            None => None,
        };
        let searched = Searched { _collection: value.clone(), index: index.clone() };
        self.caches().searched.insert((site, collection), searched);
        index.transpose()
    }

    /// Equal values have the same hash, and two values that both have one can be compared without an error.
    fn hash(&mut self, value: &Val<'a>) -> Outcome<u64> {
        self.spend(STORAGE_COST)?;
        let hasher = self.caches().hasher.clone();
        Ok(match value {
            Val::Str(_) | Val::Text(_) => hasher.hash_one(self.text(value)?),
            Val::Number(number) if number.as_i64().is_some() => hasher.hash_one(number.as_i64()),
            _ => hasher.hash_one((self.identity(value)?, 0_u8)),
        })
    }
}

fn address<T: ?Sized>(shared: &Arc<T>) -> Collection {
    Collection::Address(Arc::as_ptr(shared).addr())
}
