//! What to call an operand, and how to show its value.

use super::{Describer, MOST_LISTED, Origin, STEP_COST, below};
use crate::expr::eval::Outcome;
use crate::expr::{Expr, Macro, Op, Val, Variable};
use crate::json::path::push_key;
use crate::json::quoted;
use crate::text::shorten;

const LONGEST_NAME: usize = 200;
const LONGEST_VALUE: usize = 160;

/// The functions whose result goes by the name of their first argument.
const CONVERSIONS: [&str; 11] =
    ["numeral", "orValue", "value", "dyn", "int", "uint", "double", "string", "timestamp", "duration", "values"];

impl<'a> Describer<'_, 'a> {
    /// Whether no change to the reply changes the value.
    pub(super) fn is_fixed(&self, expr: &Expr) -> bool {
        let reads = expr.reads();
        let reads_item = reads.locals > 0 && self.origins.iter().any(|origin| !matches!(origin, Origin::Fixed));
        !reads.reply() && !reads_item
    }

    /// Where the value stands in the reply, or would stand.
    pub(super) fn path(&mut self, expr: &'a Expr) -> Outcome<Option<String>> {
        self.env.spend(STEP_COST)?;
        match &expr.op {
            Op::Variable(Variable::This) => Ok(Some(self.this.clone())),
            Op::Variable(Variable::Root) => Ok(Some("$".to_owned())),
            Op::Variable(Variable::Local(slot)) => match self.origins.get(*slot).copied() {
                Some(Origin::Node(node)) => Ok(Some(self.paths.of(node))),
                Some(Origin::Bound(each)) => self.with_variables(*slot, |describer| describer.path(&each.over)),
                _ => Ok(None),
            },
            Op::Let(name) => self.with_variables(0, |describer| describer.path(&name.value)),
            Op::Field { of, name, .. } => self.child_path(of, &Val::Str(name)),
            Op::Index { of, index, .. } => {
                let index = self.env.eval(index)?;
                self.child_path(of, &index)
            }
            Op::Call(function, arguments) if CONVERSIONS.contains(&function.name) => self.path(&arguments[0]),
            _ => Ok(None),
        }
    }

    pub(super) fn child_path(&mut self, of: &'a Expr, step: &Val<'a>) -> Outcome<Option<String>> {
        let parent = match self.env.eval(of) {
            Ok(Val::Node(node)) => Some(self.paths.of(node)),
            _ => self.path(of)?,
        };
        let Some(mut path) = parent else { return Ok(None) };
        match step.as_str() {
            Some(key) => push_key(&mut path, key),
            None => path += &format!("[{}]", self.env.brief(step)),
        }
        Ok(Some(path))
    }

    /// A value inside `self` is named from there, and any other by its whole path.
    pub(super) fn name_of_path(&self, path: &str) -> String {
        match below(path, &self.this) {
            Some("") => self.say("operand_value", &[]),
            Some(rest) if !rest.starts_with('[') => quoted(&rest[1..]),
            _ => path.to_owned(),
        }
    }

    /// Nothing for what has no simple name.
    pub(super) fn name(&mut self, expr: &'a Expr) -> Outcome<Option<String>> {
        if let Some(path) = self.path(expr)? {
            return Ok(Some(self.name_of_path(&path)));
        }
        let name = match &expr.op {
            Op::Let(name) => {
                // The fields that a list is collected from say more than the author's name for it.
                let is_list = matches!(name.value.op, Op::Loop(_));
                let fields =
                    if is_list { self.with_variables(0, |describer| describer.name(&name.value))? } else { None };
                fields.or_else(|| Some(self.say("operand_let", &[("name", &quoted(&name.name))])))
            }
            Op::Variable(Variable::Key) => Some(self.say("operand_key", &[])),
            Op::Variable(Variable::Local(slot)) => match self.origins.get(*slot) {
                Some(Origin::Bound(each)) => Some(self.say("operand_let", &[("name", &quoted(&each.variable))])),
                Some(Origin::Reply) => Some(self.say("operand_item", &[])),
                _ => None,
            },
            Op::Arithmetic(operator, left, right) => self.name_of_arithmetic(*operator, left, right)?,
            Op::Call(function, arguments) if !arguments.is_empty() => self.name_of_call(function.name, arguments)?,
            Op::Loop(each) if each.kind == Macro::Collect && each.test.is_none() && each.second.is_none() => {
                match (self.path(&each.over)?, each.transform.as_ref().map(|transform| &transform.op)) {
                    (Some(list), Some(Op::Field { of, name, .. })) if self.is_next_local(of) => {
                        let mut path = list + "[*]";
                        push_key(&mut path, name);
                        Some(self.name_of_path(&path))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        Ok(name.filter(|name| name.len() <= LONGEST_NAME))
    }

    /// An operand without a simple name is called after the values that it is calculated from.
    pub(super) fn name_or_inputs(&mut self, expr: &'a Expr) -> Outcome<String> {
        if let Some(name) = self.name(expr)? {
            return Ok(name);
        }
        let mut inputs = Vec::new();
        self.add_inputs(expr, &mut inputs);
        if inputs.is_empty() {
            return Ok(self.say("operand_calculated", &[]));
        }
        Ok(self.say("operand_calculated_from", &[("names", &inputs.join(", "))]))
    }

    fn add_inputs(&mut self, expr: &'a Expr, inputs: &mut Vec<String>) {
        let path = match &expr.op {
            Op::Has(of, field) => self.child_path(of, &Val::Str(field)),
            _ => self.path(expr),
        };
        let Ok(path) = path else { return };
        if let Some(path) = path {
            let name = self.name_of_path(&path);
            if inputs.len() < MOST_LISTED && name.len() <= LONGEST_NAME && !inputs.contains(&name) {
                inputs.push(name);
            }
            return;
        }
        let operands: Vec<&'a Expr> = match &expr.op {
            Op::Arithmetic(_, left, right) | Op::Compare(_, left, right) => vec![left, right],
            Op::Not(operand) | Op::Negate(operand) => vec![operand],
            Op::Call(_, arguments) => arguments.iter().collect(),
            Op::Loop(each) => vec![&each.over],
            _ => Vec::new(),
        };
        for operand in operands {
            self.add_inputs(operand, inputs);
        }
    }

    /// Whether it is the variable of a macro that has not been entered.
    pub(super) fn is_next_local(&self, expr: &Expr) -> bool {
        matches!(expr.op, Op::Variable(Variable::Local(slot)) if slot == self.origins.len())
    }

    fn name_of_call(&mut self, function: &str, arguments: &'a [Expr]) -> Outcome<Option<String>> {
        let Some(name) = self.name(&arguments[0])? else { return Ok(None) };
        let key = match (function, arguments) {
            ("size", [of]) if self.env.eval(of)?.as_str().is_some() => "operand_length",
            ("size", [_]) => "operand_count",
            ("sum", [_]) => "operand_sum",
            ("min", [_]) => "operand_least",
            ("max", [_]) => "operand_greatest",
            ("daysBetween", [_, to]) => {
                return Ok(self.term(to)?.map(|to| self.say("operand_days", &[("from", &name), ("to", &to)])));
            }
            _ => return Ok(CONVERSIONS.contains(&function).then_some(name)),
        };
        Ok(Some(self.say(key, &[("name", &name)])))
    }

    fn name_of_arithmetic(&mut self, operator: char, left: &'a Expr, right: &'a Expr) -> Outcome<Option<String>> {
        let sign = match operator {
            '+' => '+',
            '-' => '−',
            '*' => '×',
            '/' => '÷',
            _ => return Ok(None),
        };
        let (Some(mut a), Some(mut b)) = (self.term(left)?, self.term(right)?) else { return Ok(None) };
        if matches!(left.op, Op::Arithmetic('+' | '-', ..)) && matches!(operator, '*' | '/') {
            a = format!("({a})");
        }
        if matches!(right.op, Op::Arithmetic(..)) {
            b = format!("({b})");
        }
        Ok(Some(format!("{a} {sign} {b}")))
    }

    /// The name of an operand, or its value if that is fixed.
    fn term(&mut self, expr: &'a Expr) -> Outcome<Option<String>> {
        if !self.is_fixed(expr) {
            return self.name(expr);
        }
        let value = self.env.eval(expr)?;
        Ok(Some(self.show(&value)))
    }

    /// Shows `value`, which is that of `expr`. A time keeps the offset that it was written with.
    pub(super) fn show_as_written(&mut self, expr: &'a Expr, value: &Val<'a>) -> Outcome<String> {
        if let Op::Call(function, arguments) = &expr.op
            && let ("timestamp", [written]) = (function.name, &arguments[..])
        {
            let written = self.env.eval(written)?;
            return Ok(self.show(&written));
        }
        Ok(self.show(value))
    }

    pub(super) fn show(&mut self, value: &Val<'a>) -> String {
        match value {
            Val::Absent => self.say("operand_missing", &[]),
            Val::Node(node) => self.env.tape.excerpt(*node),
            Val::List(items) if items.len() > LONGEST_VALUE => "[…]".to_owned(),
            Val::List(_) | Val::Map(_) | Val::Call(_) => {
                self.env.display(value).map_or_else(|_| "…".to_owned(), |text| shorten(&text, LONGEST_VALUE).into())
            }
            _ => self.env.brief(value),
        }
    }
}
