//! Which parts of a reply failed the schema, so that rules run wherever the values that they read passed.

use super::{Fault, FaultKind, VocabularyUse};
use crate::json::tape::{NodeId, Tape};

/// The state of a value that is wrong in itself.
const UNREADABLE: u8 = 1;
/// The state of a container whose children may be read one by one, but not as a whole: one is missing, say.
const INCOMPLETE: u8 = 2;

pub(crate) struct FailedNodes {
    /// For each node of the tape, the bits of the states that it is in.
    states: Vec<u8>,
    /// The nodes that are in either, sorted.
    faulty: Vec<NodeId>,
}

impl FailedNodes {
    /// `unmatched` are the names that are not in their vocabulary.
    pub fn new(faults: &[Fault<'_>], unmatched: &[VocabularyUse], tape: &Tape<'_>) -> Self {
        let mut failed = Self { states: vec![0; tape.nodes.len()], faulty: Vec::new() };
        for mark in unmatched {
            failed.add(mark.node, UNREADABLE);
        }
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
            failed.add(fault.node, if readable { INCOMPLETE } else { UNREADABLE });
        }
        failed.faulty.sort_unstable();
        failed
    }

    fn add(&mut self, node: NodeId, state: u8) {
        self.states[node as usize] |= state;
        self.faulty.push(node);
    }

    #[inline]
    pub fn is_unreadable(&self, node: NodeId) -> bool {
        self.states[node as usize] & UNREADABLE != 0
    }

    pub fn is_incomplete(&self, node: NodeId) -> bool {
        self.states[node as usize] & INCOMPLETE != 0
    }

    /// Whether the value, or anything in it, failed.
    pub fn contains_failure(&self, node: NodeId, tape: &Tape<'_>) -> bool {
        let first = self.faulty.partition_point(|&faulty| faulty < node);
        self.faulty.get(first).is_some_and(|&faulty| faulty < tape.after(node))
    }
}
