//! Which parts of a reply failed the schema, so that rules run wherever the values that they read passed.

use foldhash::HashSet;

use super::{Fault, FaultKind, VocabularyUse};
use crate::json::tape::{NodeId, Tape};

pub(crate) struct FailedNodes {
    /// Values that are wrong in themselves.
    unreadable: HashSet<NodeId>,
    /// Containers whose children may be read one by one, but not as a whole: one is missing, say.
    incomplete: HashSet<NodeId>,
    /// The nodes of both sets, sorted.
    faulty: Vec<NodeId>,
}

impl FailedNodes {
    /// `unmatched` are the names that are not in their vocabulary.
    pub fn new(faults: &[Fault<'_>], unmatched: &[VocabularyUse], tape: &Tape<'_>) -> Self {
        let names = || unmatched.iter().map(|mark| mark.node);
        let mut failed =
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
            if readable {
                failed.incomplete.insert(fault.node);
            } else {
                failed.unreadable.insert(fault.node);
            }
            failed.faulty.push(fault.node);
        }
        failed.faulty.sort_unstable();
        failed
    }

    pub fn is_unreadable(&self, node: NodeId) -> bool {
        self.unreadable.contains(&node)
    }

    pub fn is_incomplete(&self, node: NodeId) -> bool {
        self.incomplete.contains(&node)
    }

    /// Whether the value, or anything in it, failed.
    pub fn contains_failure(&self, node: NodeId, tape: &Tape<'_>) -> bool {
        let first = self.faulty.partition_point(|&faulty| faulty < node);
        self.faulty.get(first).is_some_and(|&faulty| faulty < tape.after(node))
    }
}
