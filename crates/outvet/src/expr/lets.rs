//! The names in a rule's `let`. Each is computed when it is first read at a match, and kept for the rest of that match.

use super::eval::{Env, Outcome};
use super::{Expr, Val};

/// How many names one rule may have. Their values are kept in place, so that they cost no allocation.
pub(crate) const MOST_LETS: usize = 16;

pub(crate) struct Let {
    /// Its place among the names of its rule.
    pub slot: usize,
    /// It reads no variable of a macro that the name is used in.
    pub value: Expr,
}

pub(super) type LetValues<'a> = [Option<Val<'a>>; MOST_LETS];

impl<'a> Env<'a> {
    /// Forgets the first `count` names, which has to be done before each match of a rule that has so many.
    #[inline]
    pub fn forget_lets(&mut self, count: usize) {
        self.lets[..count].fill(None);
    }

    pub(super) fn read_let(&mut self, name: &'a Let) -> Outcome<Val<'a>> {
        if let Some(value) = &self.lets[name.slot] {
            return Ok(value.clone());
        }
        // A failure is not kept, so each attempt is charged for.
        self.spend(name.value.weight)?;
        let outer = std::mem::take(&mut self.locals);
        let value = self.eval(&name.value);
        self.locals = outer;
        self.lets[name.slot] = value.as_ref().ok().cloned();
        value
    }
}
