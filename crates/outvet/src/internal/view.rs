//! JSON read in place, without a tree of values.

use crate::checks::{Findings, Subject, Verdicts};
use crate::contract::Contract;
use crate::engine::Pending;
use crate::error::Error;
use crate::json::Value;
use crate::json::parse::parse_strict;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::report::Report;

/// A node of a reply that passed, from which the host builds its own value without a copy in between.
#[derive(Clone, Copy)]
pub struct View<'t> {
    tape: &'t Tape<'t>,
    node: NodeId,
}

impl<'t> View<'t> {
    pub(super) fn of_root(tape: &'t Tape<'t>) -> Self {
        Self { tape, node: 0 }
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.tape.kind(self.node)
    }

    /// A string's text, or a number's digits.
    #[inline]
    pub fn text(self) -> &'t str {
        self.tape.text(self.node)
    }

    /// How many items or members it has.
    #[inline]
    pub fn count(self) -> usize {
        self.tape.len(self.node)
    }

    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> {
        self.tape.items(self.node).map(move |node| Self { node, ..self })
    }

    #[inline]
    pub fn members(self) -> impl Iterator<Item = (&'t str, Self)> {
        self.tape.members(self.node).map(move |(key, node)| (key, Self { node, ..self }))
    }

    /// A member of an object, or an item of a list if `step` is a number.
    pub fn get(self, step: &str) -> Option<Self> {
        match self.kind() {
            Kind::Object => self.tape.member(self.node, step).map(|node| Self { node, ..self }),
            Kind::Array => self.items().nth(step.parse().ok()?),
            _ => None,
        }
    }

    pub fn as_str(self) -> Option<&'t str> {
        (self.kind() == Kind::String).then(|| self.text())
    }

    /// The length of the longest number in the whole reply, counting one with an exponent as endless.
    #[inline]
    pub fn longest_number(self) -> usize {
        let numbers = (0..).zip(&self.tape.nodes).filter(|(_, node)| node.kind == Kind::Number);
        let has_exponent = |digits: &[u8]| digits.iter().any(|byte| byte | 0x20 == b'e');
        numbers
            .map(|(id, node)| if has_exponent(self.tape.bytes(id)) { usize::MAX } else { node.len as usize })
            .max()
            .unwrap_or(0)
    }

    pub fn to_value(self) -> Value {
        self.tape.to_value(self.node)
    }
}

/// A reply that has passed, for a caller that builds its own value.
pub struct Passed<'t> {
    pub value: View<'t>,
    /// It needed no repair, and has no warning and no evidence.
    pub is_clean: bool,
}

impl<'t> Passed<'t> {
    fn new(subject: &Subject<'t>, findings: &Findings) -> Self {
        let is_clean = findings.repairs.is_empty() && findings.warnings.is_empty() && findings.evidence.is_empty();
        Self { value: View { tape: subject.tape, node: 0 }, is_clean }
    }
}

/// Checks a reply, and has `build` make the value if it passes.
#[inline]
pub fn check_into<U>(contract: &Contract, reply: &str, build: impl FnOnce(Passed<'_>) -> U) -> Report<U> {
    contract.engine.check(reply, |subject, findings| Some(build(Passed::new(subject, findings))))
}

/// Ends a check with the verdicts of the foreign rules, and has `build` make the value if the reply passes.
pub fn resume_into<U>(pending: Pending, verdicts: &Verdicts, build: impl FnOnce(Passed<'_>) -> U) -> Report<U> {
    pending.resume(verdicts, |subject, findings| Some(build(Passed::new(subject, findings))))
}

/// Shows the value of each site, in order.
pub fn view_sites<U>(pending: &mut Pending, read: impl FnOnce(&[View<'_>]) -> U) -> U {
    pending.read_tape(|tape, sites| read(&sites.iter().map(|site| View { tape, node: site.node }).collect::<Vec<_>>()))
}

/// Reads strict JSON that is not a reply, such as a line of a log.
pub fn parse<U>(text: &str, read: impl FnOnce(View<'_>) -> U) -> Result<U, Error> {
    let tape = parse_strict(text).map_err(|error| Error::json(text, &error))?;
    Ok(read(View { tape: &tape, node: 0 }))
}

/// Shows a value as a check would.
pub fn view<U>(value: &Value, build: impl FnOnce(View<'_>) -> U) -> U {
    build(View { tape: &Tape::from_value(value), node: 0 })
}
