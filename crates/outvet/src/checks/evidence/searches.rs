//! How each entry searches in one request: with which `today`, and near which labels.

use foldhash::HashMap;
use jiff::civil::Date;

use super::{Entry, Rank, Today};
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Env, Expr, Val};
use crate::json::Value;
use crate::json::tape::Tape;
use crate::limits::Limits;
use crate::sources::{Kind, Search, Sources};
use crate::text::shorten;

pub(super) struct Searches<'s> {
    entries: &'s [Entry],
    sources: &'s Sources,
    /// One for each entry.
    todays: Vec<Option<Date>>,
    /// The ranks that have been chosen, by entry and kind.
    ranks: HashMap<(usize, Kind), &'s Rank>,
}

impl<'s> Searches<'s> {
    pub fn new(
        entries: &'s [Entry],
        sources: &'s Sources,
        bindings: &[Val<'static>],
        limits: &Limits,
    ) -> Result<Self, Error> {
        let mut todays = Vec::new();
        for entry in entries {
            todays.push(match &entry.today {
                None => None,
                Some(Today::Fixed(date)) => Some(*date),
                Some(Today::Computed(expr)) => compute_today(expr, bindings, limits).map_err(|reason| {
                    let problem = Problem::new(format!("the evidence's `today` is no date: {reason}"));
                    Error::new(ErrorKind::Params, vec![problem.suggest("give a date such as 2031-04-17")])
                })?,
            });
        }
        Ok(Self { entries, sources, todays, ranks: HashMap::default() })
    }

    /// The search for a value of this kind, and its labels as they are written.
    pub fn get(&mut self, index: usize, kind: Kind) -> (Search<'s>, &'s [String]) {
        let entry = &self.entries[index];
        let anywhere = Search { order: entry.order, today: self.todays[index], ..Search::default() };
        let Some((last, better)) = entry.near.split_last() else { return (anywhere, &[]) };
        let near = |rank: &'s Rank| Search { near: Some(&rank.labels), ..anywhere };
        let has_value = |rank: &&'s Rank| {
            let mut sources = entry.sources.iter().filter_map(|name| self.sources.source(name));
            sources.any(|source| source.has_candidates(kind, &near(rank)))
        };
        let rank = *self.ranks.entry((index, kind)).or_insert_with(|| better.iter().find(has_value).unwrap_or(last));
        (near(rank), &rank.written)
    }
}

/// Null and "" are how a parameter says "not given".
fn compute_today(expr: &Expr, bindings: &[Val<'static>], limits: &Limits) -> Result<Option<Date>, String> {
    let tape = Tape::from_value(&Value::Null);
    let value = Env::new(&tape, bindings, limits.fuel(0)).eval(expr).map_err(|stop| stop.reason())?.into_owned();
    match (&value, value.as_str()) {
        (Val::Null | Val::Absent, _) | (_, Some("")) => Ok(None),
        (Val::Time(time), _) => Ok(Some(time.date())),
        (_, Some(text)) => {
            let date = text.split(['T', 't', ' ']).next().and_then(|date| date.parse().ok());
            date.map(Some).ok_or_else(|| format!("it is {:?}", shorten(text, 60)))
        }
        _ => Err("it is neither text nor a timestamp".to_owned()),
    }
}
