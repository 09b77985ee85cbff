//! Evaluates an expression.

use std::sync::Arc;

use indexmap::IndexMap;

use super::functions::Function;
use super::index::{Caches, LONG, WIDE};
use super::lets::LetValues;
use super::loops::Local;
use super::{Comparison, EarlierCall, Expr, History, Op, Val, Variable};
use crate::json::decimal::{POWERS_OF_TEN, Small};
use crate::json::rational::{PRECISION, Rational};
use crate::json::scan::same;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::limits::Fuel;
use crate::schema::FailedNodes;

/// Why an expression has no value.
#[derive(Clone)]
pub(crate) enum Stop {
    /// It reads something that failed the schema, which is reported already.
    Skip,
    TooCostly,
    Error(Box<str>),
}

impl Stop {
    /// Why an expression that reads no reply has no value.
    pub fn reason(self) -> String {
        match self {
            Self::Error(reason) => reason.into(),
            Self::Skip | Self::TooCostly => "it passed the cost limit".to_owned(),
        }
    }
}

pub(super) type Outcome<T> = Result<T, Stop>;

pub(super) fn error<T>(reason: impl Into<Box<str>>) -> Outcome<T> {
    Err(Stop::Error(reason.into()))
}

pub(super) fn exact<'a>(number: Option<Rational>) -> Outcome<Val<'a>> {
    match number {
        Some(number) => Ok(Val::Number(number)),
        None => error(format!("a number needs more than {PRECISION} digits")),
    }
}

/// What `self` stands under.
#[derive(Clone, Copy)]
pub(crate) enum Key {
    None,
    Index(usize),
    Name(NodeId),
}

pub(crate) struct Env<'a> {
    pub tape: &'a Tape<'a>,
    pub failed_nodes: Option<&'a FailedNodes>,
    pub history: Option<&'a History>,
    pub this: NodeId,
    pub key: Key,
    pub fuel: Fuel,
    bindings: &'a [Val<'static>],
    pub(super) locals: Vec<Local<'a>>,
    /// How many times a macro's variable has been given a value.
    pub(super) turns: u64,
    pub(super) lets: LetValues<'a>,
    /// With less fuel than this, values are shared and lists are indexed.
    pub(super) busy_below: i64,
    pub(super) caches: Option<Box<Caches<'a>>>,
}

/// An operand that can be compared without building a value.
#[derive(Clone, Copy)]
enum Plain<'a> {
    Bool(bool),
    Fraction(i64, i64),
    Text(&'a [u8]),
}

/// What keeping one value in a new list costs. It makes the cost limit a limit on memory too.
pub(super) const STORAGE_COST: usize = 4;
/// What reading an entry of a vocabulary costs.
pub(super) const ROW_COST: usize = 60;
/// A reply whose rules take fewer steps than this is checked without any cache.
const LIGHT_WORK: i64 = 10_000;

impl<'a> Env<'a> {
    #[inline]
    pub fn new(tape: &'a Tape<'a>, bindings: &'a [Val<'static>], fuel: Fuel) -> Self {
        Self {
            tape,
            failed_nodes: None,
            history: None,
            this: 0,
            key: Key::None,
            fuel,
            bindings,
            locals: Vec::new(),
            lets: LetValues::default(),
            turns: 0,
            busy_below: fuel.left() - LIGHT_WORK,
            caches: None,
        }
    }

    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.fuel.left() < self.busy_below
    }

    pub(super) fn caches(&mut self) -> &mut Caches<'a> {
        self.caches.get_or_insert_default()
    }

    #[inline]
    pub(super) fn spend(&mut self, steps: usize) -> Outcome<()> {
        if self.fuel.spend(steps) { Ok(()) } else { Err(Stop::TooCostly) }
    }

    /// Evaluates a condition.
    pub fn test(&mut self, expr: &'a Expr) -> Outcome<bool> {
        match &expr.op {
            Op::And(left, right) => self.either(left, right, false),
            Op::Or(left, right) => self.either(left, right, true),
            Op::Not(operand) => self.test(operand).map(|holds| !holds),
            Op::Compare(comparison, left, right) => match self.compare_plain(*comparison, left, right) {
                Some(holds) => Ok(holds),
                None if expr.is_shared => self.truth(expr),
                None => self.compare(*comparison, left, right),
            },
            _ => match self.plain(expr) {
                Some(Plain::Bool(holds)) => Ok(holds),
                _ => self.truth(expr),
            },
        }
    }

    #[inline(never)]
    fn truth(&mut self, expr: &'a Expr) -> Outcome<bool> {
        match self.eval(expr)? {
            Val::Bool(holds) => Ok(holds),
            other => self.mismatch(&other, "true or false"),
        }
    }

    /// As in CEL, an operand that decides the result outweighs an error in the other.
    #[inline(always)]
    fn either(&mut self, left: &'a Expr, right: &'a Expr, decisive: bool) -> Outcome<bool> {
        match self.test(left) {
            Ok(holds) if holds == decisive => Ok(decisive),
            Ok(_) => self.test(right),
            Err(Stop::TooCostly) => Err(Stop::TooCostly),
            Err(stop) => match self.test(right) {
                Ok(holds) if holds == decisive => Ok(decisive),
                Err(skip @ (Stop::Skip | Stop::TooCostly)) => Err(skip),
                _ => Err(stop),
            },
        }
    }

    /// A constant, `self` or a field of `self`, if it is a scalar of ordinary size that passed the schema.
    #[inline(always)]
    fn plain(&self, expr: &'a Expr) -> Option<Plain<'a>> {
        let tape = self.tape;
        let constant = |value: &'a Val<'a>| match value {
            Val::Bool(value) => Some(Plain::Bool(*value)),
            Val::Number(Rational::Small(numerator, denominator)) => Some(Plain::Fraction(*numerator, *denominator)),
            Val::Text(text) => Some(Plain::Text(text.as_bytes())),
            _ => None,
        };
        let node = match &expr.op {
            Op::Literal(value) => return constant(value),
            Op::Variable(Variable::Binding(slot)) => return constant(&self.bindings[*slot]),
            Op::Variable(Variable::This) => self.this,
            Op::Field { of, name, .. } if matches!(of.op, Op::Variable(Variable::This)) => {
                let object = tape.node(self.this);
                (object.kind == Kind::Object && object.len <= 64).then(|| tape.member(self.this, name))??
            }
            _ => return None,
        };
        if self.failed_nodes.is_some_and(|failed| failed.is_unreadable(self.this) || failed.is_unreadable(node)) {
            return None;
        }
        match tape.kind(node) {
            Kind::True => Some(Plain::Bool(true)),
            Kind::False => Some(Plain::Bool(false)),
            Kind::String if tape.len(node) <= 256 => Some(Plain::Text(tape.bytes(node))),
            Kind::Number => Small::parse(tape.bytes(node))
                .map(|small| Plain::Fraction(small.units, POWERS_OF_TEN[usize::from(small.scale)])),
            _ => None,
        }
    }

    #[inline(always)]
    fn compare_plain(&self, comparison: Comparison, left: &'a Expr, right: &'a Expr) -> Option<bool> {
        let order = match (self.plain(left)?, self.plain(right)?) {
            (Plain::Text(a), Plain::Text(b)) if comparison.is_equality() => {
                return Some(same(a, b) == (comparison == Comparison::Equal));
            }
            (Plain::Fraction(a, b), Plain::Fraction(c, d)) => {
                (i128::from(a) * i128::from(d)).cmp(&(i128::from(c) * i128::from(b)))
            }
            (Plain::Bool(a), Plain::Bool(b)) => a.cmp(&b),
            _ => return None,
        };
        Some(comparison.holds(order))
    }

    #[inline(never)]
    fn compare(&mut self, comparison: Comparison, left: &'a Expr, right: &'a Expr) -> Outcome<bool> {
        let left = self.eval(left)?;
        let right = self.eval(right)?;
        match comparison {
            Comparison::Equal => self.equal(&left, &right),
            Comparison::NotEqual => self.equal(&left, &right).map(|equal| !equal),
            _ => self.order(&left, &right).map(|order| comparison.holds(order)),
        }
    }

    #[inline]
    pub fn eval(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        if expr.is_shared { self.eval_shared(expr) } else { self.compute(expr) }
    }

    pub(super) fn compute(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        Ok(match &expr.op {
            Op::Literal(Val::Text(text)) => Val::Str(text),
            Op::Literal(value) => value.clone(),
            Op::Name(name) => return error(format!("`{name}` is not defined")),
            Op::Variable(variable) => self.variable(*variable)?,
            Op::Let(name) => self.read_let(name)?,
            Op::Field { of, name, optional } => {
                if let Some(member) = self.of_result(of, name, *optional) {
                    return Ok(member);
                }
                let of = self.eval(of)?;
                self.select(&of, &Val::Str(name), *optional)?
            }
            Op::Index { of, index, optional } => self.at_index(of, index, *optional)?,
            Op::Has(of, name) => Val::Bool(!matches!(self.member_if_any(of, name)?, Val::Absent)),
            Op::Not(_) | Op::And(..) | Op::Or(..) => Val::Bool(self.test(expr)?),
            Op::Compare(comparison, left, right) => Val::Bool(self.compare(*comparison, left, right)?),
            Op::Negate(operand) => match self.eval(operand)? {
                Val::Duration(duration) => Val::Duration(duration.saturating_mul(-1)),
                other => Val::Number(self.number(&other)?.negate()),
            },
            Op::Arithmetic(operator, left, right) => {
                let left = self.eval(left)?;
                let right = self.eval(right)?;
                self.arithmetic(*operator, &left, &right)?
            }
            Op::In(item, collection) => {
                let item = self.eval(item)?;
                let collection = self.eval(collection)?;
                Val::Bool(self.contains(&collection, &item)?)
            }
            Op::Choose(parts) => {
                let chosen = if self.test(&parts[0])? { 1 } else { 2 };
                self.eval(&parts[chosen])?
            }
            Op::List(items) => Val::List(self.eval_all(items)?.into()),
            Op::Map(parts) => self.build_map(parts)?,
            Op::Call(function, arguments) => self.call(function, arguments)?,
            Op::Matches(text, pattern) => {
                let text = self.eval(text)?;
                let text = self.text(&text)?;
                self.matches(text, pattern)?
            }
            Op::Loop(each) => self.run_loop(each)?,
        })
    }

    fn at_index(&mut self, of: &'a Expr, index: &'a Expr, optional: bool) -> Outcome<Val<'a>> {
        let Some(items) = self.history_items(of) else {
            let of = self.eval(of)?;
            let index = self.eval(index)?;
            return self.select(&of, &index, optional);
        };
        let index = self.eval(index)?;
        match self.number(&index)?.as_i64().and_then(|place| items.get(usize::try_from(place).ok()?)) {
            Some(item) => Ok(item.clone()),
            None => self.select(&Val::List(Arc::new([])), &index, optional),
        }
    }

    fn member_if_any(&mut self, of: &'a Expr, name: &'a str) -> Outcome<Val<'a>> {
        if let Some(member) = self.of_result(of, name, true) {
            return Ok(member);
        }
        match self.eval(of)? {
            Val::Null => self.mismatch(&Val::Null, "an object"),
            of => self.select(&of, &Val::Str(name), true),
        }
    }

    fn call(&mut self, function: &Function, arguments: &'a [Expr]) -> Outcome<Val<'a>> {
        if let Some(value) = self.of_history(function, arguments) {
            return Ok(value);
        }
        if let (true, [first, fallback]) = (function.falls_back, arguments) {
            return match self.eval(first)? {
                Val::Absent | Val::Null => self.eval(fallback),
                present => Ok(present),
            };
        }
        let arguments = self.eval_all(arguments)?;
        (function.code)(self, &arguments)
    }

    fn eval_all(&mut self, items: &'a [Expr]) -> Outcome<Vec<Val<'a>>> {
        self.spend(STORAGE_COST * items.len())?;
        items.iter().map(|item| self.eval(item)).collect()
    }

    fn build_map(&mut self, parts: &'a [Expr]) -> Outcome<Val<'a>> {
        let mut members = IndexMap::new();
        for pair in self.eval_all(parts)?.chunks_exact(2) {
            self.add_member(&mut members, &pair[0], pair[1].clone())?;
        }
        Ok(Val::Map(Arc::new(members)))
    }

    fn variable(&mut self, variable: Variable) -> Outcome<Val<'a>> {
        match (variable, self.key) {
            (Variable::This, _) => self.load(self.this),
            (Variable::Root, _) => self.load(0),
            (Variable::Messages, _) => Ok(self.history()?.messages.whole()),
            (Variable::Calls, _) => Ok(self.history()?.calls.whole()),
            (Variable::Key, Key::None) => Ok(Val::Null),
            (Variable::Key, Key::Index(index)) => Ok((index as i64).into()),
            (Variable::Key, Key::Name(key)) => self.load(key),
            (Variable::Binding(slot), _) => Ok(self.bindings[slot].clone()),
            (Variable::Local(slot), _) => self.locals[slot].value.clone(),
        }
    }

    fn history(&self) -> Outcome<&'a History> {
        self.history.map_or_else(|| error("there is no conversation"), Ok)
    }

    fn load(&mut self, node: NodeId) -> Outcome<Val<'a>> {
        if self.failed_nodes.is_some_and(|failed| failed.is_unreadable(node)) {
            return Err(Stop::Skip);
        }
        Ok(match self.tape.kind(node) {
            Kind::Null => Val::Null,
            Kind::False => Val::Bool(false),
            Kind::True => Val::Bool(true),
            Kind::String => Val::Str(self.tape.text(node)),
            Kind::Number => {
                let number = Rational::from_json(self.tape.text(node));
                self.spend(number.as_ref().map_or(self.tape.len(node), Rational::cost))?;
                number.map_or(Val::TooPrecise, Val::Number)
            }
            Kind::Array | Kind::Object => Val::Node(node),
        })
    }

    /// A container that failed the schema, say for a missing field, may be read only child by child.
    pub(super) fn require_whole(&self, node: NodeId) -> Outcome<()> {
        if self.failed_nodes.is_some_and(|failed| failed.is_incomplete(node)) { Err(Stop::Skip) } else { Ok(()) }
    }

    pub(super) fn is_list(&self, value: &Val<'_>) -> bool {
        matches!(value, Val::List(_)) || matches!(value, Val::Node(node) if self.tape.kind(*node) == Kind::Array)
    }

    pub(super) fn is_map(&self, value: &Val<'_>) -> bool {
        matches!(value, Val::Map(_) | Val::Table(_) | Val::Call(_))
            || matches!(value, Val::Node(node) if self.tape.kind(*node) == Kind::Object)
    }

    fn select(&mut self, of: &Val<'a>, key: &Val<'a>, optional: bool) -> Outcome<Val<'a>> {
        let found = if matches!(of, Val::Absent) || (optional && matches!(of, Val::Null)) {
            return Ok(Val::Absent);
        } else if self.is_list(of) {
            let index = self.number(key)?.as_i64().and_then(|index| usize::try_from(index).ok());
            index.map_or(Ok(None), |index| self.item(of, index))?
        } else if !self.is_map(of) {
            return self.mismatch(of, "an object");
        } else if let Some(name) = key.as_str() {
            self.member(of, name)?
        } else {
            let name = self.display(key)?;
            self.member(of, &name)?
        };
        if let (None, Val::Node(node)) = (&found, of) {
            self.require_whole(*node)?;
        }
        match found {
            Some(value) => Ok(value),
            None if optional => Ok(Val::Absent),
            None => {
                error(format!("there is no {} {}", if self.is_list(of) { "item" } else { "field" }, self.brief(key)))
            }
        }
    }

    fn member(&mut self, of: &Val<'a>, name: &str) -> Outcome<Option<Val<'a>>> {
        match of {
            Val::Map(members) => self.spend(name.len() / 8).map(|()| members.get(name).cloned()),
            Val::Call(call) => Ok(call.field(name)),
            Val::Table(table) => {
                self.spend(ROW_COST).map(|()| table.place_of(name).map(|place| Val::from_value(&table.row(place))))
            }
            Val::Node(node) if self.tape.len(*node) >= WIDE && self.is_busy() => {
                self.indexed_member(*node, name)?.map(|member| self.load(member)).transpose()
            }
            Val::Node(node) => {
                self.spend(self.tape.len(*node) / 8)?;
                self.tape.member(*node, name).map(|member| self.load(member)).transpose()
            }
            _ => Ok(None),
        }
    }

    fn item(&mut self, of: &Val<'a>, index: usize) -> Outcome<Option<Val<'a>>> {
        let item = match of {
            Val::List(items) => return Ok(items.get(index).cloned()),
            Val::Node(node) if index < LONG => self.tape.items(*node).nth(index),
            Val::Node(node) => self.indexed_item(*node, index)?,
            _ => None,
        };
        item.map(|item| self.load(item)).transpose()
    }

    /// A list's items, or an object's keys.
    pub(super) fn elements(&mut self, of: &Val<'a>) -> Outcome<Arc<[Val<'a>]>> {
        match of {
            Val::List(items) => self.spend(items.len()).map(|()| items.clone()),
            Val::Map(members) => self
                .spend(STORAGE_COST * members.len())
                .map(|()| members.keys().map(|key| key.clone().into()).collect()),
            Val::Table(table) => self
                .spend(STORAGE_COST * table.entries.len())
                .map(|()| table.entries.iter().map(|entry| entry.id.clone().into()).collect()),
            Val::Call(_) => Ok(EarlierCall::FIELDS.iter().map(|(name, _)| Val::Str(name)).collect()),
            Val::Node(node) if self.tape.kind(*node) == Kind::Array => self.load_all(*node, self.tape.items(*node)),
            Val::Node(node) => self.load_all(*node, self.tape.keys(*node)),
            other => self.mismatch(other, "a list or an object"),
        }
    }

    pub(super) fn values(&mut self, of: &Val<'a>) -> Outcome<Arc<[Val<'a>]>> {
        match of {
            Val::Map(members) => self.spend(STORAGE_COST * members.len()).map(|()| members.values().cloned().collect()),
            Val::Table(table) => self
                .spend(ROW_COST * table.entries.len())
                .map(|()| (0..table.entries.len()).map(|place| Val::from_value(&table.row(place))).collect()),
            Val::Call(call) => Ok(EarlierCall::FIELDS.iter().filter_map(|(name, _)| call.field(name)).collect()),
            Val::Node(node) if self.is_map(of) => self.load_all(*node, self.tape.keys(*node).map(|key| key + 1)),
            other => self.mismatch(other, "an object"),
        }
    }

    fn load_all(&mut self, container: NodeId, children: impl Iterator<Item = NodeId>) -> Outcome<Arc<[Val<'a>]>> {
        self.require_whole(container)?;
        self.spend(2 * self.tape.len(container))?;
        children.map(|child| self.load(child)).collect()
    }

    fn contains(&mut self, collection: &Val<'a>, item: &Val<'a>) -> Outcome<bool> {
        if self.is_map(collection) {
            return self.select(collection, item, true).map(|found| !matches!(found, Val::Absent));
        }
        self.position(collection, item).map(|found| found.is_some())
    }
}
