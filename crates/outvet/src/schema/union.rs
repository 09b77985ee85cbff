//! `anyOf` and `oneOf`: the verdict, and for a value that fails, the branch that it was aiming at.

use std::cmp::Reverse;

use super::convert::{conversion, conversion_for};
use super::fault::{Certainty, Fault, FaultKind};
use super::validate::{Validator, VocabularyUse};
use super::{Members, SchemaId};
use crate::json::Types;
use crate::json::Value;
use crate::json::tape::{Kind, NodeId};

/// Verdicts are remembered only from this depth of nested logic on, so that ordinary schemas pay nothing for it.
const REMEMBER_FROM: u32 = 8;

/// What the validator found when it tried a failing value against one branch.
struct Trial<'s> {
    branch: SchemaId,
    faults: Vec<Fault<'s>>,
    evaluated: Vec<NodeId>,
    marks: Vec<VocabularyUse>,
}

impl<'s> Validator<'s, '_> {
    /// Tests a value against a schema that it does not have to pass. A failure leaves no trace in the validator.
    pub fn branch(&mut self, id: SchemaId, node: NodeId, track: bool) -> bool {
        let remember =
            self.logic_depth >= REMEMBER_FROM && !track && self.scope.is_empty() && self.tape.node(node).is_container();
        if remember && let Some(&verdict) = self.verdicts.as_ref().and_then(|verdicts| verdicts.get(&(id, node))) {
            return verdict;
        }
        let evaluated = self.evaluated.len();
        let marks = self.marks.len();
        let verdict = self.apply::<false>(id, node, track);
        if !verdict {
            self.evaluated.truncate(evaluated);
            self.marks.truncate(marks);
        }
        // A pass that uses a vocabulary is not remembered, because recalling it would not record those uses again.
        if remember && !(verdict && self.schema.has_vocabulary) && self.fuel.spend(4) {
            self.verdicts.get_or_insert_default().insert((id, node), verdict);
        }
        verdict
    }

    pub fn union<const EXPLAIN: bool>(
        &mut self,
        id: SchemaId,
        branches: &[SchemaId],
        exclusive: bool,
        node: NodeId,
        track: bool,
    ) -> bool {
        // A string fits every branch with a vocabulary, so which of them it is in has to be left open.
        let is_open = self.schema.has_vocabulary && self.tape.kind(node) == Kind::String;
        let mut passed = 0;
        let mut is_free = false;
        let first_mark = self.marks.len();
        for &branch in branches {
            let marks = self.marks.len();
            if self.branch(branch, node, track) {
                passed += 1;
                is_free |= self.marks.len() == marks;
                if !exclusive && !track && !is_open {
                    break;
                }
            }
        }
        if is_open && is_free {
            self.marks.truncate(first_mark);
        } else if is_open && passed > 1 {
            for mark in &mut self.marks[first_mark..] {
                mark.is_alternative = true;
            }
        }
        match passed {
            0 if EXPLAIN && self.fuel.spend(20 * branches.len()) => {
                self.explain_union(id, branches, node, track);
                false
            }
            0 => false,
            _ => passed == 1 || !exclusive || self.fault::<EXPLAIN>(node, id, FaultKind::ManyBranches(passed)),
        }
    }

    /// Records the faults of the branch that a failing value was aiming at, or else what the branches take.
    fn explain_union(&mut self, id: SchemaId, branches: &[SchemaId], node: NodeId, track: bool) {
        let kind = self.tape.kind(node);
        // A string stays in the running for every branch, since it may convert.
        let mut plausible: Vec<SchemaId> = branches
            .iter()
            .copied()
            .filter(|&branch| kind == Kind::String || self.schema[branch].possible.admits(kind))
            .collect();
        if kind == Kind::Object && plausible.len() > 1 && !self.narrow_by_tag(id, &mut plausible, node) {
            return;
        }
        let faults = self.faults.len();
        let evaluated = self.evaluated.len();
        let marks = self.marks.len();
        let mut trials = Vec::new();
        for branch in plausible {
            self.apply::<true>(branch, node, track);
            trials.push(Trial {
                branch,
                faults: self.faults.split_off(faults),
                evaluated: self.evaluated.split_off(evaluated),
                marks: self.marks.split_off(marks),
            });
        }
        let converted = self.only_convertible(&trials);
        let on_target = |trial: &Trial<'_>| {
            let misses = |fault: &Fault<'_>| {
                matches!(fault.kind, FaultKind::Type(_) | FaultKind::Member(_) | FaultKind::Union(..))
            };
            !trial.faults.iter().any(|fault| fault.node == node && misses(fault))
        };
        let aimed: Vec<usize> = (0..trials.len()).filter(|&i| on_target(&trials[i])).collect();
        let nearest = aimed
            .iter()
            .copied()
            .min_by_key(|&i| (Reverse(self.shared_keys(trials[i].branch, node)), trials[i].faults.len()));
        let certainty = if converted.is_some() || (aimed.len() == 1 && kind != Kind::String) {
            Certainty::Certain
        } else {
            Certainty::Guess
        };
        match converted.or(nearest) {
            Some(chosen) => {
                self.list_every_tag(&mut trials, chosen, node);
                let trial = trials.swap_remove(chosen);
                self.faults.extend(trial.faults);
                self.evaluated.extend(trial.evaluated);
                self.marks.extend(trial.marks);
            }
            None => {
                self.fault::<true>(node, id, self.choices(branches));
            }
        }
        for fault in &mut self.faults[faults..] {
            fault.certainty = fault.certainty.max(certainty);
        }
    }

    /// Where the chosen trial lacks a tag, has its fault list the tags of all the trials and not only its own.
    fn list_every_tag(&self, trials: &mut [Trial<'s>], chosen: usize, node: NodeId) {
        if trials.len() < 2 {
            return;
        }
        for index in 0..trials[chosen].faults.len() {
            let fault = &trials[chosen].faults[index];
            let (FaultKind::Missing(name) | FaultKind::MissingTag(name, _)) = fault.kind else { continue };
            if fault.node != node || fault.condition.is_some() || self.tags_of(&trials[chosen], name, node).is_empty() {
                continue;
            }
            let tags = trials.iter().flat_map(|trial| self.tags_of(trial, name, node)).collect();
            trials[chosen].faults[index].kind = FaultKind::MissingTag(name, tags);
        }
    }

    /// The values that a trial's branch lists for the property `name`. A branch that is a union has them in its fault.
    fn tags_of(&self, trial: &Trial<'s>, name: &str, node: NodeId) -> Vec<&'s Value> {
        if let Some(tag) = self.tag(trial.branch, name) {
            return tag.values.iter().collect();
        }
        for fault in &trial.faults {
            if let FaultKind::MissingTag(missing, tags) = &fault.kind
                && *missing == name
                && fault.node == node
            {
                return tags.clone();
            }
        }
        Vec::new()
    }

    /// The trial that conversions alone would put right, unless others would be put right by different ones.
    fn only_convertible(&self, trials: &[Trial<'_>]) -> Option<usize> {
        let mut convertible = trials.iter().enumerate().filter_map(|(i, trial)| {
            let each = trial
                .faults
                .iter()
                .map(|fault| Some((fault.node, conversion_for(fault, self.tape, self.repairs, self.max_depth)?.1)));
            let mut changes: Vec<(NodeId, Value)> = each.collect::<Option<_>>()?;
            changes.sort_by_key(|(node, _)| *node);
            changes.dedup();
            Some((i, changes))
        });
        let (first, changes) = convertible.next()?;
        convertible.all(|(_, others)| others == changes).then_some(first)
    }

    /// How many of the object's keys the branch declares.
    fn shared_keys(&self, branch: SchemaId, node: NodeId) -> usize {
        if self.tape.kind(node) != Kind::Object {
            return 0;
        }
        let declares = |name| {
            self.schema
                .family(&[branch])
                .any(|part| part.object.as_ref().is_some_and(|rules| rules.property(name).is_some()))
        };
        self.tape.members(node).take(64).filter(|(name, _)| declares(name)).count()
    }

    fn choices(&self, branches: &[SchemaId]) -> FaultKind<'s> {
        let mut types = Types::NONE;
        let mut members = Vec::new();
        for &branch in branches {
            match self.schema.members(branch) {
                Some(listed) => members.extend(&listed.values),
                None => types = types | self.schema[branch].possible,
            }
        }
        FaultKind::Union(types, members)
    }

    fn tag(&self, branch: SchemaId, name: &str) -> Option<&'s Members> {
        let schema = self.schema;
        schema
            .conjuncts(&[branch])
            .into_iter()
            .find_map(|part| schema.members(schema[part].object.as_ref()?.property(name)?.schema))
    }

    /// Keeps the branches that the value's tags name. If there are none, it records that and returns false.
    fn narrow_by_tag(&mut self, id: SchemaId, branches: &mut Vec<SchemaId>, node: NodeId) -> bool {
        let tape = self.tape;
        for (name, value) in tape.members(node).take(64) {
            let Some(tags) = branches.iter().map(|&branch| self.tag(branch, name)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            if tags.iter().all(|tag| tag.values == tags[0].values) {
                continue;
            }
            let names = |tag: &Members| {
                tag.contains(tape, value)
                    || conversion(tape, value, Types::NONE, tag.values.iter(), self.repairs, self.max_depth)
                        .is_some_and(|(_, converted)| tag.values.contains(&converted))
            };
            let named: Vec<SchemaId> =
                branches.iter().zip(&tags).filter(|(_, tag)| names(tag)).map(|(branch, _)| *branch).collect();
            if named.is_empty() {
                return self.fault::<true>(
                    value,
                    id,
                    FaultKind::Tag(tags.iter().flat_map(|tag| &tag.values).collect()),
                );
            }
            *branches = named;
        }
        true
    }
}
