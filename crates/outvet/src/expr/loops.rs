//! Evaluates the macros, which give a name to each item of a collection or to one value.

use std::sync::Arc;

use indexmap::IndexMap;

use super::eval::{Env, Outcome, STORAGE_COST, Stop, error};
use super::functions::lists::sorted_by;
use super::index::Search;
use super::{Loop, Macro, Val};

/// The value of a macro's variable. That of `cel.bind` may be an error, which counts only if it is read.
pub(super) struct Local<'a> {
    pub value: Outcome<Val<'a>>,
    /// It differs each time that a variable is given a value.
    pub turn: u64,
}

/// What a macro goes over.
#[derive(Clone)]
pub(super) struct Range<'a> {
    /// A list's items, or an object's keys.
    pub elements: Arc<[Val<'a>]>,
    /// An object's values, if the macro has a variable for them.
    pub values: Option<Arc<[Val<'a>]>>,
}

impl<'a> Range<'a> {
    pub fn key(&self, place: usize) -> Val<'a> {
        if self.values.is_some() { self.elements[place].clone() } else { (place as i64).into() }
    }

    pub fn value(&self, place: usize) -> Val<'a> {
        self.values.as_ref().unwrap_or(&self.elements)[place].clone()
    }
}

impl<'a> Env<'a> {
    pub(super) fn run_loop(&mut self, each: &'a Loop) -> Outcome<Val<'a>> {
        let over = match (each.kind, self.eval(&each.over)) {
            (_, Err(Stop::TooCostly)) => return Err(Stop::TooCostly),
            (Macro::IfPresent, Ok(Val::Absent)) => return Ok(Val::Absent),
            (Macro::Bind, value) | (Macro::IfPresent, value @ Ok(_)) => return self.run_once(each, value),
            (_, over) => over?,
        };
        match self.search(each, &over)? {
            Search::Every => {
                let range = self.range(each, &over)?;
                self.visit(each, &range, 0..range.elements.len())
            }
            Search::Candidates(index, hash) => self.visit(each, &index.range, index.candidates(hash)),
            Search::Nothing => self.visit(each, &Range { elements: Arc::new([]), values: None }, 0..0),
        }
    }

    fn run_once(&mut self, each: &'a Loop, value: Outcome<Val<'a>>) -> Outcome<Val<'a>> {
        self.push_local(value);
        let result = each.transform.as_ref().map_or(Ok(Val::Absent), |body| self.eval(body));
        self.locals.pop();
        result
    }

    pub(super) fn push_local(&mut self, value: Outcome<Val<'a>>) {
        self.turns += 1;
        self.locals.push(Local { value, turn: self.turns });
    }

    pub(super) fn range(&mut self, each: &Loop, over: &Val<'a>) -> Outcome<Range<'a>> {
        if matches!(each.kind, Macro::GroupBy | Macro::SortBy) && !self.is_list(over) {
            return self.mismatch(over, "a list");
        }
        let elements = self.elements(over)?;
        let values = if each.second.is_some() && self.is_map(over) { Some(self.values(over)?) } else { None };
        Ok(Range { elements, values })
    }

    /// Does `work` while the macro's variables stand for one item.
    pub(super) fn at_place<T>(
        &mut self,
        each: &Loop,
        range: &Range<'a>,
        place: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.locals.len();
        if each.second.is_some() {
            self.push_local(Ok(range.key(place)));
        }
        self.push_local(Ok(range.value(place)));
        let result = work(self);
        self.locals.truncate(outer);
        result
    }

    fn visit(&mut self, each: &'a Loop, range: &Range<'a>, places: impl Iterator<Item = usize>) -> Outcome<Val<'a>> {
        let cost = each.test.iter().chain(&each.transform).map(|body| body.weight).sum();
        let mut kept = Vec::new();
        let mut members = IndexMap::new();
        let mut passed = 0;
        let mut first_error = None;
        for place in places {
            self.spend(cost)?;
            match (each.kind, self.at_place(each, range, place, |env| env.step(each, range, place))) {
                (Macro::All, Ok(None)) => return Ok(Val::Bool(false)),
                (Macro::Exists, Ok(Some(_))) => return Ok(Val::Bool(true)),
                (Macro::Collect | Macro::GroupBy | Macro::SortBy, Ok(Some(value))) => {
                    self.spend(STORAGE_COST)?;
                    kept.push(value);
                }
                (Macro::MapValues, Ok(Some(value))) => self.add_member(&mut members, &range.key(place), value)?,
                (Macro::MapEntries, Ok(Some(entries))) => {
                    for (value, key) in self.values(&entries)?.iter().zip(self.elements(&entries)?.iter()) {
                        self.add_member(&mut members, key, value.clone())?;
                    }
                }
                (_, Ok(value)) => passed += usize::from(value.is_some()),
                (Macro::All | Macro::Exists, Err(stop @ (Stop::Skip | Stop::Error(_)))) => {
                    self.spend(20)?;
                    first_error.get_or_insert(stop);
                }
                (_, Err(stop)) => return Err(stop),
            }
        }
        if let Some(stop) = first_error {
            return Err(stop);
        }
        match each.kind {
            Macro::All | Macro::Exists => Ok(Val::Bool(each.kind == Macro::All)),
            Macro::ExistsOne => Ok(Val::Bool(passed == 1)),
            Macro::MapValues | Macro::MapEntries => Ok(Val::Map(Arc::new(members))),
            Macro::GroupBy => self.group(&range.elements, &kept),
            Macro::SortBy => sorted_by(self, &range.elements, &kept),
            Macro::Collect | Macro::Bind | Macro::IfPresent => Ok(Val::List(kept.into())),
        }
    }

    /// The item, transformed, if it passes the macro's test.
    fn step(&mut self, each: &'a Loop, range: &Range<'a>, place: usize) -> Outcome<Option<Val<'a>>> {
        if !each.test.as_ref().map_or(Ok(true), |test| self.test(test))? {
            return Ok(None);
        }
        each.transform.as_ref().map_or_else(|| Ok(range.value(place)), |transform| self.eval(transform)).map(Some)
    }

    pub(super) fn add_member(
        &mut self,
        members: &mut IndexMap<String, Val<'a>>,
        key: &Val<'a>,
        value: Val<'a>,
    ) -> Outcome<()> {
        self.spend(4 * STORAGE_COST)?;
        if members.insert(self.display(key)?, value).is_some() {
            return error("a map has the same key twice");
        }
        Ok(())
    }

    fn group(&mut self, items: &[Val<'a>], keys: &[Val<'a>]) -> Outcome<Val<'a>> {
        self.spend(4 * STORAGE_COST * items.len())?;
        let mut groups: IndexMap<String, Vec<Val<'a>>> = IndexMap::new();
        for (item, key) in items.iter().zip(keys) {
            groups.entry(self.display(key)?).or_default().push(item.clone());
        }
        Ok(Val::Map(Arc::new(groups.into_iter().map(|(key, items)| (key, Val::List(items.into()))).collect())))
    }
}
