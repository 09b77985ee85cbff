//! Computes a part of an expression once for as long as the variables that it uses stay the same.

use foldhash::HashMap;

use super::eval::{Env, Outcome, Stop};
use super::{Expr, Macro, Op, Val, Variable};

/// A set of the variables that change within one reply: the item, and then each macro's variable, outermost first. The
/// parser's limit on nesting keeps them within 128.
pub(super) type Uses = u128;

const ITEM: Uses = 1;
/// A value that took fewer steps than this is quicker to compute again.
const WORTH_KEEPING: i64 = 16;

pub(super) fn local(slot: usize) -> Uses {
    2 << slot
}

/// The innermost variable of a set changes whenever any of them does. It is 0 for none, and 1 for the item.
fn innermost(uses: Uses) -> u32 {
    Uses::BITS - uses.leading_zeros()
}

/// Notes what each part of a bound expression uses, and which parts would be computed more often than they change.
pub(super) fn plan(expr: &mut Expr) {
    find_uses(expr, &mut Vec::new());
    mark_shared(expr, ITEM, 0);
}

/// `locals` has what each macro's variable stands for.
fn find_uses(expr: &mut Expr, locals: &mut Vec<Uses>) -> Uses {
    expr.uses = match &mut expr.op {
        Op::Variable(Variable::This | Variable::Key) => ITEM,
        Op::Variable(Variable::Local(slot)) => locals[*slot],
        Op::Variable(Variable::Root | Variable::Messages | Variable::Calls | Variable::Binding(_)) => 0,
        Op::Let(name) => name.value.uses,
        Op::Loop(each) => {
            let over = find_uses(&mut each.over, locals);
            let slot = locals.len();
            if each.kind == Macro::Bind {
                locals.push(over);
            } else {
                locals.extend((slot..slot + each.variable_count()).map(local));
            }
            let bodies = each.test.iter_mut().chain(&mut each.transform);
            let inner = bodies.fold(0, |uses, body| uses | find_uses(body, locals));
            locals.truncate(slot);
            over | (inner & (local(slot) - 1))
        }
        op => op.operands_mut().into_iter().fold(0, |uses, operand| uses | find_uses(operand, locals)),
    };
    expr.uses
}

/// `expr` is reached anew whenever one of `changing` changes. `slot` is that of the next macro's variable.
fn mark_shared(expr: &mut Expr, changing: Uses, slot: usize) {
    let is_cheap =
        matches!(expr.op, Op::Literal(_) | Op::Variable(_) | Op::Let(_) | Op::Not(_) | Op::And(..) | Op::Or(..));
    expr.is_shared = !is_cheap && innermost(expr.uses) < innermost(changing);
    let changing = if expr.is_shared { expr.uses } else { changing };
    let Op::Loop(each) = &mut expr.op else {
        for operand in expr.op.operands_mut() {
            mark_shared(operand, changing, slot);
        }
        return;
    };
    mark_shared(&mut each.over, changing, slot);
    let next = slot + each.variable_count();
    let changing = if each.kind == Macro::Bind { changing } else { local(next - 1) };
    for body in each.test.iter_mut().chain(&mut each.transform) {
        mark_shared(body, changing, next);
    }
}

/// Where in the contract something is computed, and whether values that failed the schema are then kept from it.
pub(super) type Site = (usize, bool);

/// The last outcome of each shared part, with the turn of its innermost variable.
pub(super) type Remembered<'a> = HashMap<Site, (u64, Outcome<Val<'a>>)>;

impl<'a> Env<'a> {
    pub(super) fn site<T>(&self, part: &'a T) -> Site {
        (std::ptr::from_ref(part).addr(), self.failed_nodes.is_some())
    }

    #[inline(never)]
    pub(super) fn eval_shared(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        if !self.is_busy() {
            return self.compute(expr);
        }
        let site = self.site(expr);
        let turn = match innermost(expr.uses) {
            0 => 0,
            1 => self.this.into(),
            level => self.locals[level as usize - 2].turn,
        };
        if let Some((known, outcome)) = self.caches.as_ref().and_then(|caches| caches.remembered.get(&site))
            && *known == turn
        {
            return outcome.clone();
        }
        let before = self.fuel.left();
        let outcome = self.compute(expr);
        if before - self.fuel.left() >= WORTH_KEEPING && !matches!(outcome, Err(Stop::TooCostly)) {
            self.caches().remembered.insert(site, (turn, outcome.clone()));
        }
        outcome
    }
}
