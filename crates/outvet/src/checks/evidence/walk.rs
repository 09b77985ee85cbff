//! Walks a reply beside its schema, and gives each value that needs evidence.

use super::EvidenceCheck;
use crate::checks::Subject;
use crate::json::Types;
use crate::json::path::Step;
use crate::json::tape::{Kind, NodeId};
use crate::limits::Fuel;
use crate::schema::SchemaId;

/// A value that has to stand in the sources of one entry.
pub(super) struct Demand<'d> {
    pub node: NodeId,
    pub entry: usize,
    pub schemas: &'d [SchemaId],
    pub absence: Absence,
}

/// How the model can say that the source does not give a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absence {
    Null,
    LeftOut,
    Impossible,
}

/// The entries that bear on one place.
#[derive(Clone, Default)]
pub(super) struct Bearing<'c> {
    /// Those whose path has led here, each with the rest of that path.
    paths: Vec<(&'c [Option<Step>], usize)>,
    /// Those that are about a list or an object around it.
    pub inherited: Vec<usize>,
}

impl<'c> Bearing<'c> {
    pub fn at_root(check: &'c EvidenceCheck) -> Self {
        Self { paths: check.paths.iter().map(|(at, entry)| (&at.0[..], *entry)).collect(), inherited: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.inherited.is_empty()
    }

    /// The entries that are about this very place, whose schemas are `ids`.
    pub fn own(&self, check: &EvidenceCheck, ids: &[SchemaId]) -> Vec<usize> {
        let arrived = self.paths.iter().filter(|(rest, _)| rest.is_empty()).map(|(_, entry)| *entry);
        arrived.chain(check.marks_of(ids)).collect()
    }

    /// What bears on a child. `leads_there` tells whether a step of a path names it.
    pub fn below(&self, own: &[usize], leads_there: impl Fn(&Step) -> bool) -> Self {
        let paths = self.paths.iter().filter_map(|(steps, entry)| {
            let (step, rest) = steps.split_first()?;
            step.as_ref().is_none_or(&leads_there).then_some((rest, *entry))
        });
        Self { paths: paths.collect(), inherited: distinct([&self.inherited[..], own].concat()) }
    }
}

pub(super) fn distinct(mut entries: Vec<usize>) -> Vec<usize> {
    entries.sort_unstable();
    entries.dedup();
    entries
}

pub(super) struct Walk<'w, F> {
    pub check: &'w EvidenceCheck,
    pub subject: &'w Subject<'w>,
    /// Once it is spent, the walk has stopped short.
    pub fuel: Fuel,
    pub visit: F,
}

impl<F: FnMut(&Demand<'_>, &mut Fuel)> Walk<'_, F> {
    pub fn run(&mut self) {
        self.value(0, &[0], &Bearing::at_root(self.check), false);
    }

    fn value(&mut self, node: NodeId, declared: &[SchemaId], bearing: &Bearing<'_>, is_optional: bool) {
        let Subject { tape, schema, failed_nodes, .. } = *self.subject;
        let may_be_marked = !self.check.marks.is_empty() && !declared.is_empty();
        if (bearing.is_empty() && !may_be_marked)
            || tape.kind(node) == Kind::Null
            || failed_nodes.is_some_and(|failed| failed.is_unreadable(node))
        {
            return;
        }
        let applying = schema.applying(declared, tape, node, &mut self.fuel);
        if self.fuel.is_spent() || (applying.is_guess && self.subject.contains_failure(node)) {
            return;
        }
        let ids = &applying.ids[..];
        let mut entries = bearing.own(self.check, ids);
        match tape.kind(node) {
            Kind::Array => {
                for (index, item) in tape.items(node).enumerate() {
                    let below = bearing.below(&entries, |step| *step == Step::Index(index));
                    self.value(item, &schema.of_item(ids, index), &below, false);
                }
                return;
            }
            Kind::Object => {
                for (name, value) in tape.members(node) {
                    let below = bearing.below(&entries, |step| matches!(step, Step::Key(key) if key == name));
                    let declared = schema.of_property(ids, name, &mut self.fuel);
                    self.value(value, &declared, &below, !schema.requires(ids, name));
                }
                return;
            }
            // A boolean needs no evidence, unless it only gets here because the schema names no type.
            Kind::True | Kind::False if ids.iter().any(|&id| schema[id].possible != Types::ALL) => return,
            Kind::True | Kind::False | Kind::Null => {}
            Kind::Number | Kind::String => {
                let mut lists = ids.iter().filter_map(|&id| schema[id].members.as_ref());
                if !lists.any(|members| members.contains(tape, node)) {
                    entries.extend(&bearing.inherited);
                }
            }
        }
        let absence = if !declared.is_empty() && declared.iter().all(|&id| schema[id].possible.overlaps(Types::NULL)) {
            Absence::Null
        } else if is_optional {
            Absence::LeftOut
        } else {
            Absence::Impossible
        };
        for entry in distinct(entries) {
            (self.visit)(&Demand { node, entry, schemas: ids, absence }, &mut self.fuel);
        }
    }
}
