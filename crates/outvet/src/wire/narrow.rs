//! Writes rules into the forms, so that a provider that enforces the schema cannot break them.
//!
//! A narrowed form is a copy, since the original may be shared with places that the rule is not about. Replies are
//! still lifted by the originals, which allow all that the copies do.

use indexmap::{IndexMap, IndexSet};

use super::form::{Body, Branch, Form, FormId, Presence, Slot};
use super::partition::Place;
use super::profile::Capabilities;
use super::rule_evaluation::{self, Case, count_cases};
use crate::checks::Rule;
use crate::expr::Val;
use crate::json::path::Step;
use crate::limits::Fuel;

const MOST_CASES: usize = 2048;
const MOST_PLACES: usize = 6;
/// An object is written out once for each branch, which costs tokens and a grammar's speed.
pub(super) const MOST_BRANCHES: usize = 8;

/// A rule's number, and what is left of its path.
type Pending<'r> = (usize, &'r [Option<Step>]);

/// For each place, the ranges that are allowed in any combination.
type Block = Vec<Vec<usize>>;

pub(super) struct Narrower<'n> {
    pub forms: Vec<Form>,
    pub profile: &'n Capabilities,
    pub rules: &'n [&'n Rule],
    pub bindings: Option<&'n [Val<'static>]>,
    pub fuel: Fuel,
    /// For each rule, whether a reply might fit the forms and still break it.
    pub is_unenforced: Vec<bool>,
}

impl<'n> Narrower<'n> {
    /// Returns the narrowed root, which is split into at most `most_branches` objects.
    pub fn run(&mut self, root: FormId, most_branches: usize) -> FormId {
        let pending: Vec<Pending<'n>> = self.rules.iter().map(|rule| &rule.at.0[..]).enumerate().collect();
        self.narrow(root, &pending, None, most_branches)
    }

    fn mark_unenforced(&mut self, rules: impl IntoIterator<Item = usize>) {
        for rule in rules {
            self.is_unenforced[rule] = true;
        }
    }

    fn add(&mut self, form: Form) -> FormId {
        self.forms.push(form);
        self.forms.len() - 1
    }

    fn narrow(&mut self, id: FormId, pending: &[Pending<'n>], key: Option<&Step>, most: usize) -> FormId {
        let before = self.forms.len();
        let rules = pending.iter().map(|(rule, _)| *rule);
        let here: Vec<usize> = pending.iter().filter(|(_, steps)| steps.is_empty()).map(|(rule, _)| *rule).collect();
        let mut form = match &self.forms[id] {
            _ if pending.is_empty() => return id,
            form @ (Form::Branches(_) | Form::Nullable(_)) if self.fuel.spend(50) => form.clone(),
            _ => {
                self.mark_unenforced(rules);
                return id;
            }
        };
        match &mut form {
            Form::Nullable(slot) => {
                self.mark_unenforced(here.iter().copied());
                slot.form = self.narrow(slot.form, pending, key, most);
            }
            Form::Branches(branches) => {
                for branch in branches {
                    self.descend(branch, pending);
                }
            }
            Form::Any | Form::Json => {}
        }
        match self.restrict(&form, &here, key, most) {
            Some(restricted) => self.add(restricted),
            None if self.forms.len() > before => self.add(form),
            None => id,
        }
    }

    fn descend(&mut self, branch: &mut Branch, pending: &[Pending<'n>]) {
        let mut named: Vec<(Step, &mut Slot)> = Vec::new();
        let mut unnamed = None;
        match &mut branch.body {
            Body::Scalar => {}
            Body::Entries(slot) => unnamed = Some(slot),
            Body::Tuple(places) => named.extend((0..).map(Step::Index).zip(places)),
            Body::List(prefix, rest) => {
                named.extend((0..).map(Step::Index).zip(prefix));
                unnamed = rest.as_mut();
            }
            Body::Record(record) => {
                named.extend(record.fields.iter_mut().map(|(name, field)| (name.as_str().into(), &mut field.slot)));
                unnamed = record.others.as_mut();
            }
        }
        let next =
            || pending.iter().filter_map(|(rule, steps)| steps.split_first().map(|(step, rest)| (*rule, step, rest)));
        if unnamed.is_some() {
            let is_lost = |step: &Step| named.iter().all(|(own, _)| own != step);
            self.mark_unenforced(
                next().filter(|(_, step, _)| step.as_ref().is_some_and(is_lost)).map(|(rule, ..)| rule),
            );
        }
        let children = named.into_iter().map(|(step, slot)| (Some(step), slot)).chain(unnamed.map(|slot| (None, slot)));
        for (own, slot) in children {
            let matching = next().filter(|(_, step, _)| step.is_none() || **step == own);
            let below: Vec<Pending<'n>> = matching.map(|(rule, _, rest)| (rule, rest)).collect();
            slot.form = self.narrow(slot.form, &below, own.as_ref(), MOST_BRANCHES);
        }
    }

    /// The form without the values that break the rules `here`, or `None` if that changes nothing.
    fn restrict(&mut self, form: &Form, here: &[usize], key: Option<&Step>, most: usize) -> Option<Form> {
        if here.is_empty() {
            return None;
        }
        if form.records().next().is_none() {
            let mut places = [Place::new(None, form, self.profile)?];
            let blocks = self.blocks(&mut places, here, key, 1)?;
            return Some(self.keep(&places[0], &blocks[0][0], here));
        }
        let each: Vec<_> = form.branches().iter().map(|branch| self.split(branch, here, key, most)).collect();
        let is_changed = each.iter().any(Option::is_some);
        let all = each
            .into_iter()
            .zip(form.branches())
            .flat_map(|(split, whole)| split.unwrap_or_else(|| vec![whole.clone()]));
        is_changed.then(|| Form::Branches(all.collect()))
    }

    fn keep(&mut self, place: &Place<'_>, ranges: &[usize], here: &[usize]) -> Form {
        let (form, is_exact) = place.form(ranges, self.profile);
        if !is_exact {
            self.mark_unenforced(here.iter().copied());
        }
        form
    }

    /// Splits an object into several, in each of which one field's value does not restrict another's.
    fn split(&mut self, branch: &Branch, here: &[usize], key: Option<&Step>, most: usize) -> Option<Vec<Branch>> {
        let Body::Record(record) = &branch.body else {
            self.mark_unenforced(here.iter().copied());
            return None;
        };
        let conditions = here.iter().flat_map(|rule| self.rules[*rule].conditions());
        let read: IndexSet<&str> = conditions.flat_map(|expr| expr.reads().fields).collect();
        let fields = record
            .fields
            .iter()
            .filter(|(name, field)| field.presence == Presence::Required && read.contains(name.as_str()));
        let fields: Vec<_> =
            fields.take(MOST_PLACES).map(|(name, field)| (name, self.forms[field.slot.form].clone())).collect();
        let mut places: Vec<_> =
            fields.iter().filter_map(|(name, form)| Place::new(Some(name), form, self.profile)).collect();
        let blocks = self.blocks(&mut places, here, key, most)?;
        let narrowed = blocks.iter().map(|block| {
            let mut record = record.clone();
            for (place, kept) in places.iter().zip(block).filter(|(place, kept)| kept.len() < place.ranges.len()) {
                let form = self.keep(place, kept, here);
                record.fields[place.field.unwrap_or_default()].slot.form = self.add(form);
            }
            Branch { keywords: branch.keywords.clone(), body: Body::Record(record) }
        });
        Some(narrowed.collect())
    }

    /// At most `most` blocks that cover every case in which the rules may hold, or `None` if that is all cases or none.
    fn blocks(
        &mut self,
        places: &mut [Place<'_>],
        here: &[usize],
        key: Option<&Step>,
        most: usize,
    ) -> Option<Vec<Block>> {
        let Some(allowed) = self.allowed(places, here, key).filter(|allowed| !allowed.is_empty()) else {
            self.mark_unenforced(here.iter().copied());
            return None;
        };
        if allowed.len() == count_cases(places) {
            return None;
        }
        let orders =
            (0..places.len()).map(|first| (0..places.len()).cycle().skip(first).take(places.len()).collect::<Vec<_>>());
        let best = orders.map(|order| cover(&allowed, &order, places.len())).min_by_key(Vec::len)?;
        if best.len() <= most {
            return Some(best);
        }
        self.mark_unenforced(here.iter().copied());
        let used = |place: usize| {
            (0..places[place].ranges.len()).filter(|range| allowed.iter().any(|case| case[place] == *range)).collect()
        };
        let hull: Block = (0..places.len()).map(used).collect();
        hull.iter().zip(places.iter()).any(|(kept, place)| kept.len() < place.ranges.len()).then(|| vec![hull])
    }

    /// The cases that no rule is sure to refuse, or `None` if there are too many to try.
    fn allowed(&mut self, places: &mut [Place<'_>], here: &[usize], key: Option<&Step>) -> Option<Vec<Vec<usize>>> {
        let cases = |places: &[Place<'_>]| Some(count_cases(places)).filter(|count| *count <= MOST_CASES);
        // The first pass finds the numbers that the rules compare with, and cuts the places there.
        let mut cuts = vec![Vec::new(); places.len()];
        for number in 0..cases(places)? {
            if !self.fuel.spend(50) {
                return None;
            }
            let range_indices = rule_evaluation::range_indices(places, number);
            let mut case = Case::new(places, &range_indices, key, self.bindings, self.fuel);
            for expr in here.iter().flat_map(|rule| self.rules[*rule].conditions()) {
                case.find_cuts(expr, &mut cuts);
            }
            self.fuel = case.fuel;
        }
        for (place, cuts) in places.iter_mut().zip(cuts) {
            place.cut(cuts);
        }
        // The second pass evaluates the rules on each combination of the new ranges.
        let mut allowed = Vec::new();
        for number in 0..cases(places)? {
            if !self.fuel.spend(50) {
                return None;
            }
            let range_indices = rule_evaluation::range_indices(places, number);
            let mut case = Case::new(places, &range_indices, key, self.bindings, self.fuel);
            let verdicts: Vec<_> = here.iter().map(|rule| case.passes(self.rules[*rule])).collect();
            self.fuel = case.fuel;
            if !verdicts.contains(&Some(false)) {
                self.mark_unenforced(
                    here.iter().zip(verdicts).filter(|(_, verdict)| verdict.is_none()).map(|(rule, _)| *rule),
                );
                allowed.push(range_indices);
            }
        }
        Some(allowed)
    }
}

/// Covers exactly these cases with blocks that do not overlap. The first place's ranges share blocks if they allow the
/// same cases.
fn cover(cases: &[Vec<usize>], order: &[usize], places: usize) -> Vec<Block> {
    let Some((&first, rest)) = order.split_first() else { return vec![vec![Vec::new(); places]] };
    let mut by_range: IndexMap<usize, Vec<Vec<usize>>> = IndexMap::new();
    for mut case in cases.iter().cloned() {
        by_range.entry(std::mem::take(&mut case[first])).or_default().push(case);
    }
    by_range.sort_keys();
    let mut alike: IndexMap<Vec<Vec<usize>>, Vec<usize>> = IndexMap::new();
    for (range, others) in by_range {
        alike.entry(others).or_default().push(range);
    }
    let mut blocks = Vec::new();
    for (others, ranges) in alike {
        for mut block in cover(&others, rest, places) {
            block[first].clone_from(&ranges);
            blocks.push(block);
        }
    }
    blocks
}
