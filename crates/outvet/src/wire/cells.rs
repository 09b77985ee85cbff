//! The values of one place, cut into cells on each of which a simple rule has one verdict.

use std::cmp::Ordering;

use super::days;
use super::form::{Body, Branch, Form};
use super::profile::Rules;
use crate::json::rational::Rational;
use crate::json::{Number, Value};

/// Each with the side that a value must be on, and whether it may be the limit itself.
const BOUNDS: [(&str, Ordering, bool); 4] = [
    ("minimum", Ordering::Greater, true),
    ("exclusiveMinimum", Ordering::Greater, false),
    ("maximum", Ordering::Less, true),
    ("exclusiveMaximum", Ordering::Less, false),
];

/// A limit, and whether it is included.
type End = Option<(Rational, bool)>;

#[derive(Clone)]
pub(super) enum Cell {
    Exact(Value),
    /// Numbers or days on one side of every cut. Cut `n` has the rank `2n + 1`, and the gaps have those between.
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
    /// Each with the branch that it is of.
    pub cells: Vec<(usize, Cell)>,
    cuts: Vec<Rational>,
}

/// Nothing unless a server, which reads bounds as machine numbers, would get exactly this one.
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

fn uncut(branch: &Branch, rules: &Rules) -> Vec<Cell> {
    let sent = &branch.keywords.sent;
    let takes_bounds = rules.enforces("minimum")
        && rules.enforces("maximum")
        && (is_integer(branch) || !rules.bounds_only_integers)
        && own_bounds(branch).is_some();
    match (sent.get("enum").and_then(Value::as_array), sent.get("type").and_then(Value::as_str)) {
        _ if !matches!(branch.body, Body::Scalar) => vec![Cell::Opaque],
        (Some(members), _) => members.iter().cloned().map(Cell::Exact).collect(),
        (_, Some("null")) => vec![Cell::Exact(Value::Null)],
        (_, Some("boolean")) if !rules.refuses_boolean_enums => [true, false].map(|one| Cell::Exact(one.into())).into(),
        (_, Some("integer" | "number")) if takes_bounds => vec![Cell::Numbers { rank: 0, ends: [None, None] }],
        _ if is_date(branch) && rules.enforces("pattern") && sent.get("pattern").is_none() => {
            vec![Cell::Numbers { rank: 0, ends: [None, None] }]
        }
        _ => vec![Cell::Opaque],
    }
}

impl<'f> Place<'f> {
    pub fn new(field: Option<&'f str>, form: &'f Form, rules: &Rules) -> Option<Self> {
        let branches = Some(form.branches()).filter(|branches| !branches.is_empty())?;
        let cells = branches
            .iter()
            .enumerate()
            .flat_map(|(i, branch)| uncut(branch, rules).into_iter().map(move |cell| (i, cell)));
        Some(Self { field, branches, cells: cells.collect(), cuts: Vec::new() })
    }

    pub fn holds_dates(&self, cell: usize) -> bool {
        is_date(&self.branches[self.cells[cell].0])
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
        for (i, cell) in std::mem::take(&mut self.cells) {
            if !matches!(cell, Cell::Numbers { .. }) {
                self.cells.push((i, cell));
                continue;
            }
            let (branch, own) = (&self.branches[i], own_bounds(&self.branches[i]).unwrap_or_default());
            for rank in 0..=2 * self.cuts.len() {
                let is_allowed = own.iter().all(|(limit, side, included)| {
                    self.compare(rank, limit).is_none_or(|order| order == *side || (order.is_eq() && *included))
                });
                let ends = self.ends(rank, is_integer(branch)).filter(|_| is_allowed);
                self.cells.extend(ends.map(|ends| (i, Cell::Numbers { rank, ends })));
            }
        }
    }

    /// Nothing if an integer is wanted and the rank has none.
    fn ends(&self, rank: usize, is_integer: bool) -> Option<[End; 2]> {
        let is_cut = rank % 2 == 1;
        let lower = rank.checked_sub(1).map(|below| (self.cuts[below / 2].clone(), is_cut));
        let upper = self.cuts.get(rank / 2).map(|cut| (cut.clone(), is_cut));
        if !is_integer {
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

    /// The form that has the cells that are `kept`, which are in order, and whether it has nothing else.
    pub fn form(&self, kept: &[usize], rules: &Rules) -> (Form, bool) {
        let (mut branches, mut is_exact) = (Vec::new(), true);
        for of_branch in kept.chunk_by(|a, b| self.cells[*a].0 == self.cells[*b].0) {
            let i = self.cells[of_branch[0]].0;
            let (branch, cell) = (&self.branches[i], |place: &usize| &self.cells[*place].1);
            if of_branch.len() == self.cells.iter().filter(|(own, _)| *own == i).count() {
                branches.push(branch.clone());
                continue;
            }
            let mut members = Vec::new();
            for run in of_branch.chunk_by(|a, b| a + 1 == *b) {
                match (cell(&run[0]), cell(&run[run.len() - 1])) {
                    (Cell::Numbers { ends: [lower, _], .. }, Cell::Numbers { ends: [_, upper], .. }) => {
                        let (narrowed, is_tight) = between(branch, [lower, upper], rules);
                        is_exact &= is_tight;
                        branches.push(narrowed);
                    }
                    _ => members.extend(run.iter().filter_map(|place| cell(place).exact().cloned())),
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

impl Cell {
    pub fn exact(&self) -> Option<&Value> {
        if let Self::Exact(value) = self { Some(value) } else { None }
    }
}

/// The branch within these ends, and whether the provider can be held to them exactly.
fn between(branch: &Branch, ends: [&End; 2], rules: &Rules) -> (Branch, bool) {
    let (mut narrowed, mut is_tight) = (branch.clone(), true);
    let (sent, both) = (&mut narrowed.keywords.sent, ends[0].as_ref().zip(ends[1].as_ref()));
    if is_date(branch) {
        let Some(pattern) = both.and_then(|(first, last)| days::pattern(&first.0, &last.0)) else {
            return (narrowed, false);
        };
        // Some grammars would follow the format and pass over the pattern.
        ["format", "minLength", "maxLength"].iter().for_each(|name| _ = sent.remove(name));
        sent.insert("pattern", pattern);
        return (narrowed, true);
    }
    BOUNDS.iter().for_each(|(name, ..)| _ = sent.remove(name));
    if let Some(only) = both.filter(|(lower, upper)| lower.0 == upper.0).and_then(|(lower, _)| bound(&lower.0)) {
        sent.remove("multipleOf");
        sent.insert("enum", vec![only]);
        return (narrowed, true);
    }
    for (end, names) in ends.into_iter().zip(BOUNDS.chunks(2)) {
        let Some((limit, included)) = end else { continue };
        let (limit, is_exclusive) = (bound(limit), !included && rules.enforces(names[1].0));
        is_tight &= limit.is_some() && (*included || is_exclusive);
        limit.into_iter().for_each(|limit| sent.insert(names[usize::from(is_exclusive)].0, limit));
    }
    (narrowed, is_tight)
}
