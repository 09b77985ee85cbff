//! Which schemas apply to a value, for checks that read what a schema says of it.

use indexmap::IndexSet;

use super::validate::passes;
use super::{Logic, Schema, SchemaId};
use crate::json::Types;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::limits::Fuel;

/// The schemas of one value of a reply.
pub(crate) struct Applying {
    pub ids: Vec<SchemaId>,
    /// The value fits no branch of some union, so `ids` has every branch that it may have aimed at.
    pub is_guess: bool,
}

impl Schema {
    /// The `declared` schemas, with their conjuncts and the branches and consequences that the value brings into force.
    pub fn applying(&self, declared: &[SchemaId], tape: &Tape<'_>, node: NodeId, fuel: &mut Fuel) -> Applying {
        if declared.iter().all(|&id| self[id].logic.is_none()) {
            return Applying { ids: declared.to_vec(), is_guess: false };
        }
        let mut found: IndexSet<SchemaId> = declared.iter().copied().collect();
        let mut is_guess = false;
        let mut next = 0;
        while let Some(&id) = found.get_index(next) {
            next += 1;
            let Some(logic) = &self[id].logic else { continue };
            found.extend(&logic.all);
            for branches in [&logic.any, &logic.one, &self.dynamic_targets(logic)] {
                let taken = self.taken_branches(branches, tape, node, fuel);
                is_guess |= taken.is_none();
                found.extend(taken.as_ref().unwrap_or(branches));
            }
            if let Some(condition) = logic.condition {
                found.extend(if passes(self, condition, tape, node, fuel) { logic.then } else { logic.otherwise });
            }
            let has = |name: &str| tape.kind(node) == Kind::Object && tape.member(node, name).is_some();
            found.extend(logic.dependent.iter().filter(|(name, _)| has(name)).map(|(_, id)| *id));
        }
        Applying { ids: found.into_iter().collect(), is_guess }
    }

    /// The branches that a value passes, or `None` if it fails several. A branch that lists the value wins over the rest.
    fn taken_branches(
        &self,
        branches: &[SchemaId],
        tape: &Tape<'_>,
        node: NodeId,
        fuel: &mut Fuel,
    ) -> Option<Vec<SchemaId>> {
        let mut taken = branches.to_vec();
        taken.retain(|&branch| self[branch].possible.admits(tape.kind(node)));
        if taken.len() > 1 {
            taken.retain(|&branch| passes(self, branch, tape, node, fuel));
            if taken.is_empty() {
                return None;
            }
            if taken.iter().any(|&branch| self.members(branch).is_some()) {
                taken.retain(|&branch| self.members(branch).is_some());
            }
        }
        Some(taken)
    }

    /// Everything that a `$dynamicRef` may land on.
    fn dynamic_targets(&self, logic: &Logic) -> Vec<SchemaId> {
        let Some((anchor, fallback)) = &logic.dynamic else { return Vec::new() };
        let anchored = self.dynamic_anchors.iter().filter(|((_, name), _)| name == anchor).map(|(_, id)| *id);
        let mut targets: Vec<SchemaId> = anchored.chain([*fallback]).collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    /// The schemas that apply to every valid value of these `types`, whatever else it holds.
    pub fn certain(&self, declared: &[SchemaId], types: Types) -> Vec<SchemaId> {
        self.reach(declared, |logic| {
            let only = |branches: &[SchemaId]| {
                let mut fitting = branches.iter().copied().filter(|&branch| self[branch].possible.overlaps(types));
                fitting.next().filter(|_| fitting.next().is_none())
            };
            logic.all.iter().copied().chain(only(&logic.any)).chain(only(&logic.one))
        })
    }

    /// The schemas that apply to some value.
    pub fn conceivable(&self, declared: &[SchemaId]) -> Vec<SchemaId> {
        self.reach(declared, |logic| logic.parts().chain(self.dynamic_targets(logic)))
    }

    /// The schemas that `objects` declare for the property `name`.
    pub fn of_property(&self, objects: &[SchemaId], name: &str, fuel: &mut Fuel) -> Vec<SchemaId> {
        let mut found = Vec::new();
        for rules in objects.iter().filter_map(|&id| self[id].object.as_deref()) {
            let before = found.len();
            found.extend(rules.property(name).map(|property| property.schema));
            found.extend(rules.patterns.iter().filter(|(pattern, _)| pattern.matches(name, fuel)).map(|(_, id)| *id));
            if found.len() == before {
                found.extend(rules.additional);
            }
        }
        found
    }

    /// The schemas that `lists` declare for the item at `index`.
    pub fn of_item(&self, lists: &[SchemaId], index: usize) -> Vec<SchemaId> {
        let each = lists.iter().filter_map(|&id| self[id].array.as_deref());
        each.filter_map(|rules| rules.prefix.get(index).copied().or(rules.rest)).collect()
    }

    /// Whether one of `objects` requires the property `name`.
    pub fn requires(&self, objects: &[SchemaId], name: &str) -> bool {
        objects.iter().filter_map(|&id| self[id].object.as_deref()).any(|rules| {
            let mut others = rules.also_required.iter().chain(rules.dependent_required.iter().flat_map(|(_, all)| all));
            rules.property(name).is_some_and(|property| property.required) || others.any(|other| other == name)
        })
    }

    /// The name of the first `format` among `ids`.
    pub fn format(&self, ids: &[SchemaId]) -> Option<&'static str> {
        let mut formats = ids.iter().filter_map(|&id| self[id].string.as_ref()?.format);
        formats.find(|format| format.is_named()).map(|format| format.name())
    }
}
