//! The names in a rule's `let`. Each is computed when it is first read at a match, and kept for the rest of that match.

use super::eval::{Env, Outcome};
use super::{Expr, Op, Val};
use crate::error::Problem;
use crate::json::path::is_identifier;

/// How many names one rule may have. Their values are kept in place, so that they cost no allocation.
pub(crate) const MOST_LETS: usize = 16;

/// How deep the value of a name may nest, with the names in it written out. It bounds the stack.
pub(crate) const DEEPEST_LET: usize = 100;

pub(crate) struct Let {
    pub name: String,
    /// Its place among the names of its rule.
    pub slot: usize,
    /// It reads no variable of a macro that the name is used in.
    pub value: Expr,
    pub(super) depth: usize,
}

pub(super) type LetValues<'a> = [Option<Val<'a>>; MOST_LETS];

/// Whether a `let`, of a contract or of a rule, may define this name.
pub(crate) fn check_name(name: &str) -> Result<(), Problem> {
    let is_word = is_identifier(name)
        || (name.chars().all(|c| c.is_alphanumeric() || c == '_') && name.starts_with(char::is_alphabetic));
    if is_word && !["self", "key", "root", "params", "vocab", "true", "false", "null", "in"].contains(&name) {
        return Ok(());
    }
    let problem = Problem::new(format!("`{name}` cannot be a name in expressions"));
    Err(problem.suggest("use letters, digits and `_`, and no built-in name"))
}

impl Expr {
    /// Stands for an expression that did not compile, in a contract that will not load.
    pub fn placeholder() -> Self {
        Self::new(Op::Literal(Val::Null), 0)
    }

    /// How deep it nests, with its names written out.
    pub fn depth(&mut self) -> usize {
        match &mut self.op {
            Op::Let(name) => 1 + name.depth,
            op => 1 + op.operands_mut().into_iter().map(Self::depth).max().unwrap_or(0),
        }
    }

    /// The expression that this one is a name for, or else itself.
    pub fn through_lets(&self) -> &Self {
        match &self.op {
            Op::Let(name) => name.value.through_lets(),
            _ => self,
        }
    }
}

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
