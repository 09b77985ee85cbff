//! What an expression's value depends on.

use super::{Expr, MOST_LETS, Op, Val, Variable};

#[derive(Default)]
pub(crate) struct Reads<'e> {
    /// Of `self`.
    pub fields: Vec<&'e str>,
    /// `self` as a whole.
    pub this: bool,
    pub key: bool,
    pub root: bool,
    pub messages: bool,
    pub calls: bool,
    /// `params`, `vocab` or a `let`.
    pub bindings: bool,
    /// One more than the highest slot of a macro's variable that it reads.
    pub locals: usize,
}

impl Reads<'_> {
    pub fn reply(&self) -> bool {
        self.this || self.key || self.root || !self.fields.is_empty()
    }

    pub fn history(&self) -> bool {
        self.messages || self.calls
    }
}

impl Expr {
    pub fn is_this(&self) -> bool {
        matches!(self.op, Op::Variable(Variable::This))
    }

    /// The name, if this is `self.name` or `self['name']`.
    pub fn own_field(&self) -> Option<&str> {
        match &self.op {
            Op::Field { of, name, .. } if of.is_this() => Some(name),
            Op::Index { of, index, .. } if of.is_this() => match &index.op {
                Op::Literal(Val::Text(name)) => Some(name),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn reads(&self) -> Reads<'_> {
        let mut reads = Reads::default();
        let mut pending = vec![self];
        let mut is_followed = [false; MOST_LETS];
        while let Some(expr) = pending.pop() {
            if let Some(name) = expr.own_field() {
                reads.fields.push(name);
                continue;
            }
            match &expr.op {
                Op::Literal(_) | Op::Name(_) => {}
                Op::Variable(Variable::Local(slot)) => reads.locals = reads.locals.max(slot + 1),
                Op::Variable(Variable::This) => reads.this = true,
                Op::Variable(Variable::Key) => reads.key = true,
                Op::Variable(Variable::Root) => reads.root = true,
                Op::Variable(Variable::Messages) => reads.messages = true,
                Op::Variable(Variable::Calls) => reads.calls = true,
                Op::Variable(Variable::Binding(_)) => reads.bindings = true,
                Op::Let(name) => {
                    if !std::mem::replace(&mut is_followed[name.slot], true) {
                        pending.push(&name.value);
                    }
                }
                Op::Field { of, .. } | Op::Has(of, _) | Op::Not(of) | Op::Negate(of) | Op::Matches(of, _) => {
                    pending.push(of);
                }
                Op::Index { of: a, index: b, .. }
                | Op::And(a, b)
                | Op::Or(a, b)
                | Op::Compare(_, a, b)
                | Op::Arithmetic(_, a, b)
                | Op::In(a, b) => pending.extend([&**a, &**b]),
                Op::Choose(parts) => pending.extend(parts.iter()),
                Op::List(parts) | Op::Map(parts) | Op::Call(_, parts) => pending.extend(parts),
                Op::Loop(each) => pending.extend([&each.over].into_iter().chain(&each.test).chain(&each.transform)),
            }
        }
        reads
    }
}
