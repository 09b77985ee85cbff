//! Which parts of a reply failed the schema, so that rules run wherever the values that they read passed.

use foldhash::HashSet;

use crate::json::tape::{NodeId, Tape};
use crate::schema::{Fault, FaultKind, Mark};

pub(crate) struct Gate {
    /// Values that are wrong in themselves.
    unreadable: HashSet<NodeId>,
    /// Containers whose children may be read one by one, but not as a whole: one is missing, say.
    incomplete: HashSet<NodeId>,
    /// Both kinds, in order.
    faulty: Vec<NodeId>,
}

impl Gate {
    /// `unmatched` are the names that are not in their vocabulary.
    pub fn new(faults: &[Fault<'_>], unmatched: &[Mark], tape: &Tape<'_>) -> Self {
        let names = || unmatched.iter().map(|mark| mark.node);
        let mut gate =
            Self { unreadable: names().collect(), incomplete: HashSet::default(), faulty: names().collect() };
        for fault in faults {
            let wrong_in_itself = matches!(
                fault.kind,
                FaultKind::Type(_)
                    | FaultKind::Member(_)
                    | FaultKind::Union(..)
                    | FaultKind::ExtraItem
                    | FaultKind::ExtraProperty
            );
            let readable = !wrong_in_itself && tape.node(fault.node).is_container();
            (if readable { &mut gate.incomplete } else { &mut gate.unreadable }).insert(fault.node);
            gate.faulty.push(fault.node);
        }
        gate.faulty.sort_unstable();
        gate
    }

    pub fn is_unreadable(&self, node: NodeId) -> bool {
        self.unreadable.contains(&node)
    }

    pub fn is_incomplete(&self, node: NodeId) -> bool {
        self.incomplete.contains(&node)
    }

    /// Whether the value, or anything in it, failed.
    pub fn is_tainted(&self, node: NodeId, tape: &Tape<'_>) -> bool {
        let first = self.faulty.partition_point(|&faulty| faulty < node);
        self.faulty.get(first).is_some_and(|&faulty| faulty < tape.after(node))
    }
}
