//! A document that is too long for the model is read in overlapping parts, whose values are then joined.

mod contract;
mod finish;
mod merge;
mod place;
mod rules;
mod schemas;
mod split;
mod tree;

use std::ops::Range;

use outvet::{Contract, Evidence, Value, internal};

use crate::record::Doubt;
pub use contract::contract_for_parts;
use merge::Seam;
use place::Edges;
use schemas::Schemas;
pub use split::split;
use tree::Node;

pub struct Joined {
    /// It has yet to be checked against the whole contract.
    pub value: Value,
    pub doubts: Vec<Doubt>,
    /// For the values inside lists, in code points of the whole text.
    pub evidence: Vec<Evidence>,
}

/// Joins the values of the parts, each with its range in bytes, in the order in which they start.
pub fn join(contract: &Contract, text: &str, parts: &[(Range<usize>, Value)]) -> Joined {
    let mut whole = Node::default();
    let mut seam = Seam { earlier_end: 0, later_start: 0 };
    let mut start_byte = 0;
    for (bytes, value) in parts {
        let part = &text[bytes.clone()];
        seam.later_start += text[start_byte..bytes.start].chars().count();
        start_byte = bytes.start;
        let node = place::place(contract, part, seam.later_start, value, Edges::of(&whole, seam.later_start));
        merge::merge(&mut whole, node, &seam);
        // A part that had to be split again may end before the one ahead of it.
        seam.earlier_end = seam.earlier_end.max(seam.later_start + part.chars().count());
    }
    let written: Value = internal::portable(contract).0.parse().unwrap_or_default();
    finish::finish(whole, &Schemas::of_contract(&written))
}
