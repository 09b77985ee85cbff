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

/// Joins the values of the parts, which are in order, with their ranges in bytes as [`split`] gives them.
pub fn join(contract: &Contract, text: &str, parts: &[(Range<usize>, Value)]) -> Joined {
    let mut whole = Node::default();
    let mut earlier = 0..0;
    let mut earlier_byte = 0;
    for (bytes, value) in parts {
        let start = earlier.start + text[earlier_byte..bytes.start].chars().count();
        let part = &text[bytes.clone()];
        let later = start..start + part.chars().count();
        let node = place::place(contract, part, start, value, Edges::of(&whole, start));
        merge::merge(&mut whole, node, &merge::Seam { earlier_end: earlier.end, later_start: start });
        earlier = later;
        earlier_byte = bytes.start;
    }
    let written: Value = internal::portable(contract).0.parse().unwrap_or_default();
    finish::finish(whole, &Schemas::of_contract(&written))
}
