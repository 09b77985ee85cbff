//! Resolves an expression's names, and finds what could never work before any reply is seen.

use std::rc::Rc;
use std::sync::Arc;

use super::functions::{Function, collections, time, vocabularies};
use super::shape::{NoField, Shape};
use super::{Expr, Flaw, Let, Loop, Macro, Op, Val, Variable, history, numerals, parser, sharing};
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
    pub fn bind_let(&mut self, name: &str, mut value: Expr, shape: Shape<'s>) {
        self.1.push((
            name.to_owned(),
            Arc::new(Let { name: name.to_owned(), depth: value.depth(), slot: self.1.len(), value }),
            shape,
        ));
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
    /// The reply's schema allows a number in quotes somewhere, so [`numerals`] applies.
    has_quoted_numbers: bool,
}

impl<'b, 's> Binder<'b, 's> {
    pub fn new(scope: &'b Scope<'s>, source: &'b Value, diagnostics: &'b mut Diagnostics) -> Self {
        let has_quoted_numbers = scope.0.iter().any(|known| match known {
            (_, Variable::Root, Shape::Schema(schema, _)) => schema.has_quoted_numbers,
            _ => false,
        });
        Self { scope, source, diagnostics, locals: Vec::new(), operations: 0, has_quoted_numbers }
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

    /// Binds a whole expression.
    pub(super) fn bind_as(&mut self, expr: &mut Expr, wanted: Types) -> Shape<'s> {
        let shape = self.operand(expr, wanted);
        sharing::plan(expr);
        shape
    }

    fn operand(&mut self, expr: &mut Expr, wanted: Types) -> Shape<'s> {
        let before = self.operations;
        self.operations += 1;
        let shape = self.bind(expr);
        expr.weight = self.operations - before;
        self.require(shape, wanted, expr.at)
    }

    fn require(&mut self, shape: Shape<'s>, wanted: Types, at: usize) -> Shape<'s> {
        let fits = if shape.is_temporal() { wanted == Types::ALL } else { shape.types().overlaps(wanted) };
        if fits || shape.types() == Types::NONE {
            return shape;
        }
        let wanted = wanted.describe(Language::English);
        self.flaw((at, Problem::new(format!("this is {}, where {wanted} is needed", shape.describe()))));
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
                let of = self.operand(of, Types::ALL);
                self.field(&of, name, at)
            }
            Op::Has(of, name) => {
                let of = self.operand(of, Types::ALL);
                self.field(&of, name, at);
                BOOLEAN
            }
            Op::Index { of, index, .. } => {
                let container = self.operand(of, collection);
                let key = self.operand(index, Types::NUMBER | Types::STRING | Types::BOOLEAN);
                self.look_up_by_name(of, index, &key);
                let of = container;
                match &index.op {
                    Op::Literal(Val::Text(name)) => self.field(&of, name, at),
                    Op::Literal(Val::Number(index)) if !of.types().overlaps(Types::OBJECT) => {
                        of.item(index.as_i64().and_then(|index| index.try_into().ok()))
                    }
                    _ => of.child(),
                }
            }
            Op::Not(operand) => {
                self.operand(operand, Types::BOOLEAN);
                BOOLEAN
            }
            Op::Negate(operand) => match self.operand(operand, Types::ALL) {
                Shape::Duration => Shape::Duration,
                other => Shape::Of(self.require(other, Types::NUMBER, operand.at).types()),
            },
            Op::And(left, right) | Op::Or(left, right) => {
                self.operand(left, Types::BOOLEAN);
                self.operand(right, Types::BOOLEAN);
                BOOLEAN
            }
            Op::Compare(comparison, left, right) => {
                let wanted =
                    if comparison.is_equality() { Types::ALL } else { Types::NUMBER | Types::STRING | Types::BOOLEAN };
                let shapes = (self.operand_or_time(left, wanted), self.operand_or_time(right, wanted));
                self.check_comparable(&shapes.0, &shapes.1, at);
                if comparison.is_equality() {
                    self.check_member(&shapes.0, right);
                    self.check_member(&shapes.1, left);
                }
                // Two ids such as "007" and "7" are still not equal.
                if !comparison.is_equality() || shapes.0.is_number() || shapes.1.is_number() {
                    self.unquote_pair(left, right, &shapes);
                }
                BOOLEAN
            }
            Op::In(item, list) => {
                let shapes = (self.operand(item, Types::ALL), self.operand(list, collection));
                if let Op::List(listed) = &list.op {
                    for literal in listed {
                        self.check_member(&shapes.0, literal);
                    }
                }
                self.check_member(&shapes.1.element(), item);
                let has_numbers = match &list.op {
                    Op::List(listed) => listed.iter().all(|each| matches!(each.op, Op::Literal(Val::Number(_)))),
                    _ => shapes.1.element().is_number(),
                };
                if has_numbers && self.may_be_quoted(&shapes.0) {
                    numerals::unquote(item, &shapes.0);
                }
                BOOLEAN
            }
            Op::Arithmetic(operator, left, right) => {
                let wanted =
                    if *operator == '+' { Types::NUMBER | Types::STRING | Types::ARRAY } else { Types::NUMBER };
                let shapes = (self.operand_or_time(left, wanted), self.operand_or_time(right, wanted));
                if shapes.0.is_temporal() || shapes.1.is_temporal() {
                    return time::arithmetic_shape(*operator, &shapes.0, &shapes.1).unwrap_or_else(|problem| {
                        self.flaw((at, problem));
                        Shape::ANY
                    });
                }
                if !shapes.0.types().overlaps(shapes.1.types()) {
                    let problem =
                        Problem::new(format!("{} and {} cannot be added", shapes.0.describe(), shapes.1.describe()));
                    self.flaw((at, problem.suggest("convert one with `string(…)`")));
                    return Shape::ANY;
                }
                let types = shapes.0.types() & shapes.1.types();
                if types.overlaps(Types::NUMBER) {
                    self.unquote_pair(left, right, &shapes);
                }
                Shape::Of(types)
            }
            Op::Choose(parts) => {
                let [test, then, otherwise] = &mut **parts;
                self.operand(test, Types::BOOLEAN);
                self.operand(then, Types::ALL).or(&self.operand(otherwise, Types::ALL))
            }
            Op::List(items) => {
                for item in items {
                    self.operand(item, Types::ALL);
                }
                Shape::Of(Types::ARRAY)
            }
            Op::Map(parts) => {
                for part in parts {
                    self.operand(part, Types::ALL);
                }
                Shape::Of(Types::OBJECT)
            }
            Op::Call(function, arguments) => {
                let shapes = self.bind_arguments(function, arguments);
                if function.name == "sum" && matches!(shapes[0].item(None), Shape::Duration) {
                    *function = &collections::SUM_OF_DURATIONS;
                }
                let function = *function;
                if self.has_quoted_numbers && numerals::ORDERING.contains(&function.name) {
                    arguments.iter_mut().zip(&shapes).for_each(|(each, shape)| numerals::unquote_items(each, shape));
                }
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

    fn may_be_quoted(&self, shape: &Shape<'_>) -> bool {
        self.has_quoted_numbers && numerals::may_be_either(shape)
    }

    fn unquote_pair(&self, left: &mut Expr, right: &mut Expr, shapes: &(Shape<'_>, Shape<'_>)) {
        if self.may_be_quoted(&shapes.0) || self.may_be_quoted(&shapes.1) {
            numerals::unquote(left, &shapes.0);
            numerals::unquote(right, &shapes.1);
        }
    }

    fn operand_or_time(&mut self, expr: &mut Expr, wanted: Types) -> Shape<'s> {
        let shape = self.operand(expr, Types::ALL);
        if shape.is_temporal() { shape } else { self.require(shape, wanted, expr.at) }
    }

    fn bind_arguments(&mut self, function: &Function, arguments: &mut [Expr]) -> Vec<Shape<'s>> {
        let mut shapes = Vec::new();
        for (place, argument) in arguments.iter_mut().enumerate() {
            let shape = self.operand(argument, function.arguments[place]);
            let literal = if let Op::Literal(value) = &argument.op { value.as_str() } else { None };
            if let Err(reason) = (function.check)(place, &shape, literal) {
                self.flaw((argument.at, Problem::new(reason)));
            }
            shapes.push(shape);
        }
        shapes
    }

    /// A field with `x-vocabulary` holds a name, so in `vocab.NAME[field]` it stands for the id of its entry.
    fn look_up_by_name(&self, of: &Expr, index: &mut Expr, key: &Shape<'_>) {
        if let Op::Field { of: vocab, name, .. } = &of.op
            && let Op::Variable(variable) = vocab.op
            && let Some((.., Shape::Record("vocabulary", all))) = self.scope.0.iter().find(|known| known.1 == variable)
            && let Some(place) = all.iter().position(|(known, _)| known == name)
            && let Shape::Schema(schema, ids) = key
            && schema.takes_vocabulary(ids, place)
        {
            let vocab = Box::new(Expr::new(Op::Variable(variable), of.at));
            let table = Expr::new(Op::Field { of: vocab, name: name.clone(), optional: false }, of.at);
            let written = std::mem::replace(index, Expr::new(Op::Literal(Val::Null), index.at));
            index.op = Op::Call(&vocabularies::ID_OF, vec![table, written]);
        }
    }

    fn bind_loop(&mut self, each: &mut Loop) -> Shape<'s> {
        let wanted = match each.kind {
            Macro::Bind | Macro::IfPresent => Types::ALL,
            Macro::SortBy | Macro::GroupBy => Types::ARRAY,
            _ => Types::ARRAY | Types::OBJECT,
        };
        let over = self.operand(&mut each.over, wanted);
        let outer = self.locals.len();
        let first = match &each.second {
            None if wanted == Types::ALL => over.clone(),
            None => over.element(),
            Some(_) if !over.types().overlaps(Types::OBJECT) => Shape::Of(Types::NUMBER),
            Some(_) if !over.types().overlaps(Types::ARRAY) => Shape::Of(Types::STRING),
            Some(_) => Shape::Of(Types::NUMBER | Types::STRING),
        };
        self.locals.push((each.variable.clone(), first.clone()));
        self.locals.extend(each.second.clone().map(|second| (second, over.child())));
        if let Some(test) = &mut each.test {
            self.operand(test, Types::BOOLEAN);
        }
        let wanted = if each.kind == Macro::MapEntries { Types::OBJECT } else { Types::ALL };
        let result = each.transform.as_mut().map_or(first.clone(), |transform| self.operand(transform, wanted));
        self.locals.truncate(outer);
        if let (Macro::SortBy, Some(key)) = (each.kind, &mut each.transform)
            && self.may_be_quoted(&result)
        {
            numerals::unquote(key, &result);
        }
        match each.kind {
            Macro::All | Macro::Exists | Macro::ExistsOne => Shape::Of(Types::BOOLEAN),
            Macro::Collect => Shape::List(Rc::new(result)),
            Macro::MapValues => Shape::Dictionary(Rc::new(result)),
            Macro::MapEntries => Shape::Of(Types::OBJECT),
            Macro::SortBy => Shape::List(Rc::new(first)),
            Macro::GroupBy => Shape::Dictionary(Rc::new(Shape::List(Rc::new(first)))),
            Macro::Bind | Macro::IfPresent => result,
        }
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
        // These come last, so that a `let` of the same name wins.
        let sees_reply = self.scope.has("self");
        if let Some((variable, shape)) = history::variable(name).filter(|_| sees_reply) {
            return (Op::Variable(variable), shape);
        }
        let known = self.locals.iter().map(|(local, _)| local).chain(self.scope.names()).map(String::as_str);
        let of_conversation = ["messages", "calls"].into_iter().filter(|name| sees_reply && !self.scope.has(name));
        let problem = Problem::unknown("name", name, known.chain(of_conversation));
        let holds_it = |shape: &Shape<'_>| shape.field(name).is_ok_and(|field| !matches!(field, Shape::Of(Types::ALL)));
        let owner = self.scope.0.iter().find(|(_, _, shape)| holds_it(shape));
        let problem = match (name, owner) {
            ("self" | "key" | "root", _) => problem.suggest("there is no reply yet where this is evaluated"),
            ("messages" | "calls", None) => problem.suggest("only a rule can read the conversation"),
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
        let differ = match (left, right) {
            (Shape::Time, Shape::Time) | (Shape::Duration, Shape::Duration) => false,
            _ if left.is_temporal() || right.is_temporal() => !left.is_unknown() && !right.is_unknown(),
            _ => !a.overlaps(b),
        };
        if differ && [a, b].iter().all(|types| types.without(Types::NULL) != Types::NONE) {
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
