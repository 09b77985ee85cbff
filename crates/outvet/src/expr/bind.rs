//! Resolves an expression's names, and finds what could never work before any reply is seen.

use std::rc::Rc;
use std::sync::Arc;

use super::shape::{NoField, Shape};
use super::{Expr, Flaw, Let, Loop, Macro, Op, Val, Variable, parser};
use crate::definition::{Diagnostics, Location};
use crate::error::Problem;
use crate::json::Types;
use crate::json::Value;
use crate::messages::Language;
use crate::schema::Pattern;

/// The names that an expression may use.
#[derive(Clone, Default)]
pub(crate) struct Scope<'s>(Vec<(String, Variable, Shape<'s>)>, Vec<(String, Arc<Let>, Shape<'s>)>);

impl<'s> Scope<'s> {
    /// Adds the next name of a rule's `let`. A rule has at most [`super::MOST_LETS`].
    pub fn bind_let(&mut self, name: &str, value: Expr, shape: Shape<'s>) {
        self.1.push((name.to_owned(), Arc::new(Let { slot: self.1.len(), value }), shape));
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(name, ..)| name).chain(self.1.iter().map(|(name, ..)| name))
    }

    /// Adds `params`, `vocab`, or the next `let`.
    pub fn bind(&mut self, name: &str, shape: Shape<'s>) {
        self.0.push((name.to_owned(), Variable::Binding(self.0.len()), shape));
    }

    /// The scope of a rule, which also sees the reply.
    pub fn with_reply(&self, root: Shape<'s>, this: Shape<'s>) -> Self {
        let key = Shape::Of(Types::STRING | Types::NUMBER | Types::NULL);
        let added = [("self", Variable::This, this), ("key", Variable::Key, key), ("root", Variable::Root, root)];
        Self(
            self.0
                .iter()
                .cloned()
                .chain(added.map(|(name, variable, shape)| (name.to_owned(), variable, shape)))
                .collect(),
            Vec::new(),
        )
    }
}

pub(crate) struct Binder<'b, 's> {
    scope: &'b Scope<'s>,
    /// The string in the contract that holds the expression.
    pub(super) source: &'b Value,
    pub(super) diagnostics: &'b mut Diagnostics,
    locals: Vec<(String, Shape<'s>)>,
    operations: usize,
}

impl<'b, 's> Binder<'b, 's> {
    pub fn new(scope: &'b Scope<'s>, source: &'b Value, diagnostics: &'b mut Diagnostics) -> Self {
        Self { scope, source, diagnostics, locals: Vec::new(), operations: 0 }
    }

    /// Compiles the whole source as one expression. YAML may have read it as a number or a boolean.
    pub fn expression(mut self, wanted: Types) -> Option<(Expr, Shape<'s>)> {
        let text = self.source.as_str().map_or_else(|| self.source.to_string(), str::to_owned);
        let whole = parser::parse(&text, 0)
            .and_then(|(expr, end)| if end == text.len() { Ok(expr) } else { Err(parser::unexpected(&text, end)) });
        let mut expr = whole.map_err(|flaw| self.flaw(flaw)).ok()?;
        let shape = self.bind_as(&mut expr, wanted);
        Some((expr, shape))
    }

    pub(super) fn flaw(&mut self, (at, problem): Flaw) {
        self.diagnostics.error(Location::within(self.source, at), problem);
    }

    pub(super) fn bind_as(&mut self, expr: &mut Expr, wanted: Types) -> Shape<'s> {
        let before = self.operations;
        self.operations += 1;
        let shape = self.bind(expr);
        expr.weight = self.operations - before;
        if shape.types().overlaps(wanted) || shape.types() == Types::NONE {
            return shape;
        }
        let wanted = wanted.describe(Language::English);
        self.flaw((expr.at, Problem::new(format!("this is {}, where {wanted} is needed", shape.describe()))));
        Shape::ANY
    }

    fn bind(&mut self, expr: &mut Expr) -> Shape<'s> {
        const BOOLEAN: Shape<'_> = Shape::Of(Types::BOOLEAN);
        let at = expr.at;
        let collection = Types::ARRAY | Types::OBJECT;
        match &mut expr.op {
            Op::Literal(value) => Shape::Of(value.types()),
            Op::Name(name) => {
                let (op, shape) = self.resolve(name, at);
                expr.op = op;
                shape
            }
            Op::Field { of, name, .. } => {
                let of = self.bind_as(of, Types::ALL);
                self.field(&of, name, at)
            }
            Op::Has(of, name) => {
                let of = self.bind_as(of, Types::ALL);
                self.field(&of, name, at);
                BOOLEAN
            }
            Op::Index { of, index, .. } => {
                let of = self.bind_as(of, collection);
                self.bind_as(index, Types::NUMBER | Types::STRING);
                match &index.op {
                    Op::Literal(Val::Text(name)) => self.field(&of, name, at),
                    Op::Literal(Val::Number(index)) if !of.types().overlaps(Types::OBJECT) => {
                        of.item(index.as_i64().and_then(|index| index.try_into().ok()))
                    }
                    _ => of.child(),
                }
            }
            Op::Not(operand) => {
                self.bind_as(operand, Types::BOOLEAN);
                BOOLEAN
            }
            Op::Negate(operand) => Shape::Of(self.bind_as(operand, Types::NUMBER).types()),
            Op::And(left, right) | Op::Or(left, right) => {
                self.bind_as(left, Types::BOOLEAN);
                self.bind_as(right, Types::BOOLEAN);
                BOOLEAN
            }
            Op::Compare(comparison, left, right) => {
                let wanted =
                    if comparison.is_equality() { Types::ALL } else { Types::NUMBER | Types::STRING | Types::BOOLEAN };
                let shapes = (self.bind_as(left, wanted), self.bind_as(right, wanted));
                self.check_comparable(&shapes.0, &shapes.1, at);
                if comparison.is_equality() {
                    self.check_member(&shapes.0, right);
                    self.check_member(&shapes.1, left);
                }
                BOOLEAN
            }
            Op::In(item, list) => {
                let shapes = (self.bind_as(item, Types::ALL), self.bind_as(list, collection));
                if let Op::List(listed) = &list.op {
                    for literal in listed {
                        self.check_member(&shapes.0, literal);
                    }
                }
                self.check_member(&shapes.1.element(), item);
                BOOLEAN
            }
            Op::Arithmetic(operator, left, right) => {
                let wanted =
                    if *operator == '+' { Types::NUMBER | Types::STRING | Types::ARRAY } else { Types::NUMBER };
                let shapes = (self.bind_as(left, wanted), self.bind_as(right, wanted));
                if !shapes.0.types().overlaps(shapes.1.types()) {
                    let problem =
                        Problem::new(format!("{} and {} cannot be added", shapes.0.describe(), shapes.1.describe()));
                    self.flaw((at, problem.suggest("convert one with `string(…)`")));
                    return Shape::ANY;
                }
                Shape::Of(shapes.0.types() & shapes.1.types())
            }
            Op::Choose(parts) => {
                let [test, then, otherwise] = &mut **parts;
                self.bind_as(test, Types::BOOLEAN);
                Shape::Of(self.bind_as(then, Types::ALL).types() | self.bind_as(otherwise, Types::ALL).types())
            }
            Op::List(items) => {
                for item in items {
                    self.bind_as(item, Types::ALL);
                }
                Shape::Of(Types::ARRAY)
            }
            Op::Map(parts) => {
                for part in parts {
                    self.bind_as(part, Types::ALL);
                }
                Shape::Of(Types::OBJECT)
            }
            Op::Call(function, arguments) => {
                let function = *function;
                let shapes: Vec<_> = arguments
                    .iter_mut()
                    .enumerate()
                    .map(|(i, argument)| self.bind_as(argument, function.arguments[i]))
                    .collect();
                if let ("matches", [_, Expr { op: Op::Literal(Val::Text(pattern)), at, .. }]) =
                    (function.name, &arguments[..])
                {
                    match Pattern::new(pattern) {
                        Ok(pattern) => expr.op = Op::Matches(Box::new(arguments.swap_remove(0)), pattern),
                        Err(reason) => self.flaw((*at, Problem::new(reason))),
                    }
                }
                function.result_shape(&shapes)
            }
            Op::Loop(each) => self.bind_loop(each),
            Op::Variable(_) | Op::Let(_) | Op::Matches(..) => Shape::ANY,
        }
    }

    fn bind_loop(&mut self, each: &mut Loop) -> Shape<'s> {
        let element = self.bind_as(&mut each.over, Types::ARRAY | Types::OBJECT).element();
        self.locals.push((each.variable.clone(), element.clone()));
        if let Some(test) = &mut each.test {
            self.bind_as(test, Types::BOOLEAN);
        }
        let item = each.transform.as_mut().map_or(element, |transform| self.bind_as(transform, Types::ALL));
        self.locals.pop();
        if each.kind == Macro::Collect { Shape::List(Rc::new(item)) } else { Shape::Of(Types::BOOLEAN) }
    }

    fn resolve(&mut self, name: &str, at: usize) -> (Op, Shape<'s>) {
        if let Some(slot) = self.locals.iter().rposition(|(local, _)| local == name) {
            return (Op::Variable(Variable::Local(slot)), self.locals[slot].1.clone());
        }
        if let Some((_, variable, shape)) = self.scope.0.iter().find(|(known, ..)| known == name) {
            return (Op::Variable(*variable), shape.clone());
        }
        if let Some((_, named, shape)) = self.scope.1.iter().find(|(known, ..)| known == name) {
            return (Op::Let(Arc::clone(named)), shape.clone());
        }
        let known = self.locals.iter().map(|(local, _)| local).chain(self.scope.names());
        let problem = Problem::unknown("name", name, known.map(String::as_str));
        let holds_it = |shape: &Shape<'_>| shape.field(name).is_ok_and(|field| !matches!(field, Shape::Of(Types::ALL)));
        let owner = self.scope.0.iter().find(|(_, _, shape)| holds_it(shape));
        let problem = match (name, owner) {
            ("self" | "key" | "root", _) => problem.suggest("there is no reply yet where this is evaluated"),
            ("True" | "False", _) => problem.did_you_mean(&name.to_lowercase()),
            (_, Some((owner, ..))) => problem.did_you_mean(&format!("{owner}.{name}")),
            _ => problem,
        };
        self.flaw((at, problem));
        (Op::Variable(Variable::Root), Shape::ANY)
    }

    fn field(&mut self, of: &Shape<'s>, name: &str, at: usize) -> Shape<'s> {
        of.field(name).unwrap_or_else(|NoField(problem, certain)| {
            self.diagnostics.add(Location::within(self.source, at), problem, certain);
            Shape::ANY
        })
    }

    fn check_comparable(&mut self, left: &Shape<'_>, right: &Shape<'_>, at: usize) {
        let a = left.types();
        let b = right.types();
        if !a.overlaps(b) && [a, b].iter().all(|types| types.without(Types::NULL) != Types::NONE) {
            self.flaw((at, Problem::new(format!("{} is compared with {}", left.describe(), right.describe()))));
        }
    }

    /// A string that is compared with an enum has to be one of its members.
    fn check_member(&mut self, shape: &Shape<'_>, literal: &Expr) {
        if let Op::Literal(Val::Text(text)) = &literal.op
            && let Some(members) = shape.strings().filter(|members| !members.contains(&&**text))
        {
            self.flaw((literal.at, Problem::unknown("enum member", text, members)));
        }
    }
}
