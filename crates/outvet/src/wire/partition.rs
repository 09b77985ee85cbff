//! Partitions the values of one place into ranges, so that a simple rule has one verdict on each range.
//!
//! The numbers that a rule compares with are the cuts. `self > 5` has the cut 5, and so the ranges below 5, at 5 and
//! above 5.

use std::cmp::Ordering;

use super::days;
use super::form::{Body, Branch, Form};
use super::profile::Capabilities;
use crate::json::rational::Rational;
use crate::json::{Number, Value};

/// Each bound's keyword, the side that a value must be on, and whether the value may be the limit itself.
const BOUNDS: [(&str, Ordering, bool); 4] = [
    ("minimum", Ordering::Greater, true),
    ("exclusiveMinimum", Ordering::Greater, false),
    ("maximum", Ordering::Less, true),
    ("exclusiveMaximum", Ordering::Less, false),
];

/// A limit, and whether it is included.
type End = Option<(Rational, bool)>;

#[derive(Clone)]
pub(super) enum ValueRange {
    Exact(Value),
    /// Numbers or days that lie on one side of every cut. `rank` orders the ranges: cut `n` alone has the rank `2n +
    /// 1`, and the gaps between cuts have the even ranks.
    Numbers {
        rank: usize,
        ends: [End; 2],
    },
    /// Values that the provider cannot be told to choose among.
    Opaque,
}

/// `self`, or one of its fields.
pub(super) struct Place<'f> {
    pub field: Option<&'f str>,
    branches: &'f [Branch],
    /// Each range follows the index of the branch that it belongs to.
    pub ranges: Vec<(usize, ValueRange)>,
    cuts: Vec<Rational>,
}

/// `number` as a bound, or `None` if a server, which reads bounds as machine numbers, would not get exactly this one.
fn bound(number: &Rational) -> Option<Value> {
    let text = number.to_string();
    let is_exact = text.len() <= 15 && Rational::from_json(&text).as_ref() == Some(number);
    is_exact.then(|| Value::Number(Number::from_checked(text)))
}

fn is_date(branch: &Branch) -> bool {
    branch.keywords.sent.get("format").and_then(Value::as_str) == Some("date")
}

fn is_integer(branch: &Branch) -> bool {
    branch.keywords.sent.get("type").and_then(Value::as_str) == Some("integer") || is_date(branch)
}

fn own_bounds(branch: &Branch) -> Option<Vec<(Rational, Ordering, bool)>> {
    let given =
        BOUNDS.iter().filter_map(|(name, side, included)| Some((branch.keywords.sent.get(name)?, *side, *included)));
    let read = |limit: &Value| Rational::from_json(limit.as_number()?.as_str()).filter(|limit| bound(limit).is_some());
    given.map(|(limit, side, included)| Some((read(limit)?, side, included))).collect()
}

/// The ranges of a branch before any cut divides them.
fn initial_ranges(branch: &Branch, capabilities: &Capabilities) -> Vec<ValueRange> {
    let sent = &branch.keywords.sent;
    let takes_bounds = capabilities.enforces("minimum")
        && capabilities.enforces("maximum")
        && (is_integer(branch) || !capabilities.bounds_only_integers)
        && own_bounds(branch).is_some();
    match (sent.get("enum").and_then(Value::as_array), sent.get("type").and_then(Value::as_str)) {
        _ if !matches!(branch.body, Body::Scalar) => vec![ValueRange::Opaque],
        (Some(members), _) => members.iter().cloned().map(ValueRange::Exact).collect(),
        (_, Some("null")) => vec![ValueRange::Exact(Value::Null)],
        (_, Some("boolean")) if !capabilities.refuses_boolean_enums => {
            [true, false].map(|one| ValueRange::Exact(one.into())).into()
        }
        (_, Some("integer" | "number")) if takes_bounds => vec![ValueRange::Numbers { rank: 0, ends: [None, None] }],
        _ if is_date(branch) && capabilities.enforces("pattern") && sent.get("pattern").is_none() => {
            vec![ValueRange::Numbers { rank: 0, ends: [None, None] }]
        }
        _ => vec![ValueRange::Opaque],
    }
}

impl<'f> Place<'f> {
    pub fn new(field: Option<&'f str>, form: &'f Form, capabilities: &Capabilities) -> Option<Self> {
        let branches = Some(form.branches()).filter(|branches| !branches.is_empty())?;
        let ranges = branches
            .iter()
            .enumerate()
            .flat_map(|(i, branch)| initial_ranges(branch, capabilities).into_iter().map(move |range| (i, range)));
        Some(Self { field, branches, ranges: ranges.collect(), cuts: Vec::new() })
    }

    pub fn holds_dates(&self, range: usize) -> bool {
        is_date(&self.branches[self.ranges[range].0])
    }

    /// How the numbers of a rank compare with `number`, if that is a cut.
    pub fn compare(&self, rank: usize, number: &Rational) -> Option<Ordering> {
        self.cuts.binary_search(number).ok().map(|cut| rank.cmp(&(2 * cut + 1)))
    }

    /// Divides each range of numbers at `cuts`. It is called once.
    pub fn cut(&mut self, mut cuts: Vec<Rational>) {
        cuts.extend(self.branches.iter().filter_map(own_bounds).flatten().map(|(limit, ..)| limit));
        cuts.retain(|cut| bound(cut).is_some());
        cuts.sort();
        cuts.dedup();
        self.cuts = cuts;
        for (i, range) in std::mem::take(&mut self.ranges) {
            if !matches!(range, ValueRange::Numbers { .. }) {
                self.ranges.push((i, range));
                continue;
            }
            let branch = &self.branches[i];
            let own = own_bounds(&self.branches[i]).unwrap_or_default();
            for rank in 0..=2 * self.cuts.len() {
                let is_allowed = own.iter().all(|(limit, side, included)| {
                    self.compare(rank, limit).is_none_or(|order| order == *side || (order.is_eq() && *included))
                });
                if is_allowed && let Some(ends) = self.ends(rank, branch) {
                    self.ranges.push((i, ValueRange::Numbers { rank, ends }));
                }
            }
        }
    }

    /// The lower and upper end of a rank, or `None` if the branch takes only integers and the rank holds none.
    fn ends(&self, rank: usize, branch: &Branch) -> Option<[End; 2]> {
        let is_cut = rank % 2 == 1;
        let lower = rank.checked_sub(1).map(|below| (self.cuts[below / 2].clone(), is_cut));
        let upper = self.cuts.get(rank / 2).map(|cut| (cut.clone(), is_cut));
        if !is_integer(branch) {
            return Some([lower, upper]);
        }
        let inwards = |end: End, step: i64| {
            let (limit, _) = end?;
            let whole = if step > 0 { limit.ceil() } else { limit.floor() };
            Some((if whole == limit && !is_cut { whole.add(&step.into())? } else { whole }, true))
        };
        let ends = [inwards(lower, 1), inwards(upper, -1)];
        (!matches!(&ends, [Some(lower), Some(upper)] if lower.0 > upper.0)).then_some(ends)
    }

    /// The form that allows the `kept` ranges, which are in order, and whether it allows nothing else.
    pub fn form(&self, kept: &[usize], capabilities: &Capabilities) -> (Form, bool) {
        let mut branches = Vec::new();
        let mut is_exact = true;
        for of_branch in kept.chunk_by(|a, b| self.ranges[*a].0 == self.ranges[*b].0) {
            let i = self.ranges[of_branch[0]].0;
            let branch = &self.branches[i];
            let range = |place: &usize| &self.ranges[*place].1;
            if of_branch.len() == self.ranges.iter().filter(|(own, _)| *own == i).count() {
                branches.push(branch.clone());
                continue;
            }
            let mut members = Vec::new();
            for run in of_branch.chunk_by(|a, b| a + 1 == *b) {
                match (range(&run[0]), range(&run[run.len() - 1])) {
                    (ValueRange::Numbers { ends: [lower, _], .. }, ValueRange::Numbers { ends: [_, upper], .. }) => {
                        let (narrowed, is_tight) = between(branch, [lower, upper], capabilities);
                        is_exact &= is_tight;
                        branches.push(narrowed);
                    }
                    _ => members.extend(run.iter().filter_map(|place| range(place).exact().cloned())),
                }
            }
            if !members.is_empty() {
                let mut listed = branch.clone();
                listed.keywords.sent.insert("enum", members);
                branches.push(listed);
            }
        }
        (Form::Branches(branches), is_exact)
    }
}

impl ValueRange {
    pub fn exact(&self) -> Option<&Value> {
        if let Self::Exact(value) = self { Some(value) } else { None }
    }
}

/// The branch within these ends, and whether the provider can be held to them exactly.
fn between(branch: &Branch, ends: [&End; 2], capabilities: &Capabilities) -> (Branch, bool) {
    let mut narrowed = branch.clone();
    let mut is_tight = true;
    let sent = &mut narrowed.keywords.sent;
    let both = ends[0].as_ref().zip(ends[1].as_ref());
    if is_date(branch) {
        let Some(pattern) = both.and_then(|(first, last)| days::pattern(&first.0, &last.0)) else {
            return (narrowed, false);
        };
        // Some grammars would follow the format and pass over the pattern.
        for name in ["format", "minLength", "maxLength"] {
            sent.remove(name);
        }
        sent.insert("pattern", pattern);
        return (narrowed, true);
    }
    for (name, ..) in BOUNDS {
        sent.remove(name);
    }
    if let Some(only) = both.filter(|(lower, upper)| lower.0 == upper.0).and_then(|(lower, _)| bound(&lower.0)) {
        sent.remove("multipleOf");
        sent.insert("enum", vec![only]);
        return (narrowed, true);
    }
    for (end, names) in ends.into_iter().zip(BOUNDS.chunks(2)) {
        let Some((limit, included)) = end else { continue };
        let limit = bound(limit);
        let is_exclusive = !included && capabilities.enforces(names[1].0);
        is_tight &= limit.is_some() && (*included || is_exclusive);
        if let Some(limit) = limit {
            sent.insert(names[usize::from(is_exclusive)].0, limit);
        }
    }
    (narrowed, is_tight)
}
