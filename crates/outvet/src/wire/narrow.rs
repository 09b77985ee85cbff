//! Writes rules into the forms, so that a provider that enforces the schema cannot break them.
//!
//! A narrowed form is a copy, since the original may be shared with places that the rule is not about. Replies are
//! still lifted by the originals, which allow all that the copies do.

use indexmap::{IndexMap, IndexSet};

use super::cells::Place;
use super::form::{Body, Branch, Form, FormId, Presence, Slot};
use super::profile::Rules;
use super::truth::{self, Case};
use crate::checks::Rule;
use crate::expr::Val;
use crate::json::path::Step;
use crate::limits::Fuel;

const MOST_CASES: usize = 2048;
const MOST_PLACES: usize = 6;
/// An object is written out once for each, which costs tokens and a grammar's speed.
const MOST_BRANCHES: usize = 8;

/// A rule's number, and what is left of its path.
type Pending<'r> = (usize, &'r [Option<Step>]);

/// For each place, the cells that are allowed in any combination.
type Block = Vec<Vec<usize>>;

pub(super) struct Narrower<'n> {
    pub forms: Vec<Form>,
    pub profile: &'n Rules,
    pub rules: &'n [&'n Rule],
    pub bindings: Option<&'n [Val<'static>]>,
    pub fuel: Fuel,
    /// By rule, whether a reply might fit the forms and still break it.
    pub doubts: Vec<bool>,
}

impl<'n> Narrower<'n> {
    /// The narrowed root. With `is_lone`, it has to stay one object.
    pub fn run(&mut self, root: FormId, is_lone: bool) -> FormId {
        let pending: Vec<Pending<'n>> = self.rules.iter().map(|rule| &rule.at.0[..]).enumerate().collect();
        self.narrow(root, &pending, None, if is_lone { 1 } else { MOST_BRANCHES })
    }

    fn doubt(&mut self, rules: impl IntoIterator<Item = usize>) {
        rules.into_iter().for_each(|rule| self.doubts[rule] = true);
    }

    fn add(&mut self, form: Form) -> FormId {
        self.forms.push(form);
        self.forms.len() - 1
    }

    fn narrow(&mut self, id: FormId, pending: &[Pending<'n>], key: Option<&Step>, most: usize) -> FormId {
        let (before, rules) = (self.forms.len(), pending.iter().map(|(rule, _)| *rule));
        let here: Vec<usize> = pending.iter().filter(|(_, steps)| steps.is_empty()).map(|(rule, _)| *rule).collect();
        let mut form = match &self.forms[id] {
            _ if pending.is_empty() => return id,
            form @ (Form::Branches(_) | Form::Nullable(_)) if self.fuel.spend(50) => form.clone(),
            _ => {
                self.doubt(rules);
                return id;
            }
        };
        match &mut form {
            Form::Nullable(slot) => {
                self.doubt(here.iter().copied());
                slot.form = self.narrow(slot.form, pending, key, most);
            }
            Form::Branches(branches) => branches.iter_mut().for_each(|branch| self.descend(branch, pending)),
            Form::Any | Form::Json => {}
        }
        match self.restrict(&form, &here, key, most) {
            Some(restricted) => self.add(restricted),
            None if self.forms.len() > before => self.add(form),
            None => id,
        }
    }

    fn descend(&mut self, branch: &mut Branch, pending: &[Pending<'n>]) {
        let (mut named, mut unnamed): (Vec<(Step, &mut Slot)>, _) = (Vec::new(), None);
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
            self.doubt(next().filter(|(_, step, _)| step.as_ref().is_some_and(is_lost)).map(|(rule, ..)| rule));
        }
        let children = named.into_iter().map(|(step, slot)| (Some(step), slot)).chain(unnamed.map(|slot| (None, slot)));
        for (own, slot) in children {
            let matching = next().filter(|(_, step, _)| step.is_none() || **step == own);
            let below: Vec<Pending<'n>> = matching.map(|(rule, _, rest)| (rule, rest)).collect();
            slot.form = self.narrow(slot.form, &below, own.as_ref(), MOST_BRANCHES);
        }
    }

    /// The form without the values that break the rules `here`; nothing if that changes nothing.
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

    fn keep(&mut self, place: &Place<'_>, cells: &[usize], here: &[usize]) -> Form {
        let (form, is_exact) = place.form(cells, self.profile);
        self.doubt(here.iter().copied().filter(|_| !is_exact));
        form
    }

    /// An object as several, in each of which the fields are free of one another.
    fn split(&mut self, branch: &Branch, here: &[usize], key: Option<&Step>, most: usize) -> Option<Vec<Branch>> {
        let Body::Record(record) = &branch.body else {
            self.doubt(here.iter().copied());
            return None;
        };
        let read: IndexSet<&str> = here.iter().flat_map(|rule| self.rules[*rule].assert.reads().fields).collect();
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
            for (place, kept) in places.iter().zip(block).filter(|(place, kept)| kept.len() < place.cells.len()) {
                let form = self.keep(place, kept, here);
                record.fields[place.field.unwrap_or_default()].slot.form = self.add(form);
            }
            Branch { keywords: branch.keywords.clone(), body: Body::Record(record) }
        });
        Some(narrowed.collect())
    }

    /// At most `most` blocks that cover every case in which the rules may hold; nothing if that is all cases, or none.
    fn blocks(
        &mut self,
        places: &mut [Place<'_>],
        here: &[usize],
        key: Option<&Step>,
        most: usize,
    ) -> Option<Vec<Block>> {
        let Some(allowed) = self.allowed(places, here, key).filter(|allowed| !allowed.is_empty()) else {
            self.doubt(here.iter().copied());
            return None;
        };
        if allowed.len() == truth::count(places) {
            return None;
        }
        let orders =
            (0..places.len()).map(|first| (0..places.len()).cycle().skip(first).take(places.len()).collect::<Vec<_>>());
        let best = orders.map(|order| cover(&allowed, &order, places.len())).min_by_key(Vec::len)?;
        if best.len() <= most {
            return Some(best);
        }
        self.doubt(here.iter().copied());
        let used = |place: usize| {
            (0..places[place].cells.len()).filter(|cell| allowed.iter().any(|case| case[place] == *cell)).collect()
        };
        let hull: Block = (0..places.len()).map(used).collect();
        hull.iter().zip(places.iter()).any(|(kept, place)| kept.len() < place.cells.len()).then(|| vec![hull])
    }

    /// The cases that no rule is sure to refuse; nothing if there are too many to try.
    fn allowed(&mut self, places: &mut [Place<'_>], here: &[usize], key: Option<&Step>) -> Option<Vec<Vec<usize>>> {
        let cases = |places: &[Place<'_>]| Some(truth::count(places)).filter(|count| *count <= MOST_CASES);
        let mut cuts = vec![Vec::new(); places.len()];
        for number in 0..cases(places)? {
            self.fuel.spend(50).then_some(())?;
            let digits = truth::digits(places, number);
            let mut case = Case::new(places, &digits, key, self.bindings, self.fuel);
            here.iter().for_each(|rule| case.find_cuts(&self.rules[*rule].assert, &mut cuts));
            self.fuel = case.fuel;
        }
        places.iter_mut().zip(cuts).for_each(|(place, cuts)| place.cut(cuts));
        let mut allowed = Vec::new();
        for number in 0..cases(places)? {
            self.fuel.spend(50).then_some(())?;
            let digits = truth::digits(places, number);
            let mut case = Case::new(places, &digits, key, self.bindings, self.fuel);
            let verdicts: Vec<_> = here.iter().map(|rule| case.holds(&self.rules[*rule].assert)).collect();
            self.fuel = case.fuel;
            if !verdicts.contains(&Some(false)) {
                self.doubt(here.iter().zip(verdicts).filter(|(_, verdict)| verdict.is_none()).map(|(rule, _)| *rule));
                allowed.push(digits);
            }
        }
        Some(allowed)
    }
}

/// Exactly these cases, as blocks that do not overlap. Cells of the first place share blocks if they allow the same.
fn cover(cases: &[Vec<usize>], order: &[usize], places: usize) -> Vec<Block> {
    let Some((&first, rest)) = order.split_first() else { return vec![vec![Vec::new(); places]] };
    let mut by_cell: IndexMap<usize, Vec<Vec<usize>>> = IndexMap::new();
    for mut case in cases.iter().cloned() {
        by_cell.entry(std::mem::take(&mut case[first])).or_default().push(case);
    }
    by_cell.sort_keys();
    let mut alike: IndexMap<Vec<Vec<usize>>, Vec<usize>> = IndexMap::new();
    by_cell.into_iter().for_each(|(cell, others)| alike.entry(others).or_default().push(cell));
    let mut blocks = Vec::new();
    for (others, cells) in alike {
        for mut block in cover(&others, rest, places) {
            block[first].clone_from(&cells);
            blocks.push(block);
        }
    }
    blocks
}
