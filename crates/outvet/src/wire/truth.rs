//! Judges a rule on cells in place of values. Whatever it cannot be sure of is left open, and so stays allowed.

use super::cells::{Cell, Place};
use super::days;
use crate::expr::{Comparison, Env, Expr, Key, Op, Reads, Val};
use crate::json::path::Step;
use crate::json::rational::Rational;
use crate::json::tape::Tape;
use crate::json::{Map, Value};
use crate::limits::Fuel;

/// One cell for each place.
pub(super) struct Case<'c> {
    places: &'c [Place<'c>],
    digits: &'c [usize],
    cells: Vec<&'c Cell>,
    key: Option<&'c Step>,
    bindings: Option<&'c [Val<'static>]>,
    /// `{key: self}`, with the values that are exact.
    tape: Tape<'static>,
    pub fuel: Fuel,
}

/// A number or a date of the reply is compared with something else.
struct Test<'e> {
    place: usize,
    rank: usize,
    comparison: Comparison,
    is_flipped: bool,
    /// With `is_list`, the number is to be one of its items.
    other: &'e Expr,
    is_list: bool,
}

/// How many ways there are to choose a cell for each place.
pub(super) fn count(places: &[Place<'_>]) -> usize {
    places.iter().fold(1, |count: usize, place| count.saturating_mul(place.cells.len()))
}

/// The cell of each place in the case of this number.
pub(super) fn digits(places: &[Place<'_>], mut number: usize) -> Vec<usize> {
    let digit = |place: &Place<'_>| {
        let own = number % place.cells.len();
        number /= place.cells.len();
        own
    };
    places.iter().map(digit).collect()
}

impl<'c> Case<'c> {
    pub fn new(
        places: &'c [Place<'c>],
        digits: &'c [usize],
        key: Option<&'c Step>,
        bindings: Option<&'c [Val<'static>]>,
        fuel: Fuel,
    ) -> Self {
        let cells: Vec<&Cell> = places.iter().zip(digits).map(|(place, digit)| &place.cells[*digit].1).collect();
        let known = places.iter().zip(&cells).filter_map(|(place, cell)| Some((place.field, cell.exact()?.clone())));
        let this = match known.clone().next() {
            Some((None, value)) => value,
            _ => Value::Object(known.map(|(field, value)| (field.unwrap_or_default(), value)).collect()),
        };
        let name = if let Some(Step::Key(name)) = key { name.clone() } else { String::new() };
        Self { places, digits, cells, key, bindings, tape: Tape::from_value(&Map(vec![(name, this)]).into()), fuel }
    }

    fn place(&self, field: Option<&str>) -> Option<usize> {
        self.places.iter().position(|place| place.field == field)
    }

    fn knows(&self, reads: &Reads<'_>) -> bool {
        let is_exact = |field| self.place(field).is_some_and(|place| self.cells[place].exact().is_some());
        !reads.root
            && (!reads.key || self.key.is_some())
            && (!reads.bindings || self.bindings.is_some())
            && (!reads.this || is_exact(None))
            && reads.fields.iter().all(|field| is_exact(Some(field)))
    }

    fn value(&mut self, expr: &Expr) -> Option<Val<'static>> {
        if !self.knows(&expr.reads()) || !self.fuel.spend(20) {
            return None;
        }
        let mut env = Env::new(&self.tape, self.bindings.unwrap_or_default(), self.fuel);
        (env.this, env.key) =
            (2, if let Some(Step::Index(index)) = self.key { Key::Index(*index) } else { Key::Name(1) });
        let value = env.eval(expr).ok().map(Val::into_owned);
        self.fuel = env.fuel;
        value
    }

    fn test<'e>(&self, expr: &'e Expr) -> Option<Test<'e>> {
        let (comparison, left, right, is_list) = match &expr.op {
            Op::Compare(comparison, left, right) => (*comparison, left, right, false),
            Op::In(item, list) => (Comparison::Equal, item, list, true),
            _ => return None,
        };
        let side = |own: &Expr, other: &'e Expr, is_flipped| {
            let place = self.place(own.own_field()).filter(|_| own.own_field().is_some() || own.is_this())?;
            let Cell::Numbers { rank, .. } = *self.cells[place] else { return None };
            Some(Test { place, rank, comparison, is_flipped, other, is_list })
        };
        side(left, right, false).or_else(|| side(right, left, true).filter(|_| !is_list))
    }

    /// What the number is compared with. Null is left out, since no number equals it.
    fn operands(&mut self, test: &Test<'_>) -> Option<Vec<Rational>> {
        let is_date = self.places[test.place].holds_dates(self.digits[test.place]);
        let number = |value: &Val<'_>| match value {
            Val::Number(number) if !is_date => Some(number.clone()),
            text => text.as_str().filter(|_| is_date).and_then(days::day_of),
        };
        match self.value(test.other)? {
            Val::List(items) if test.is_list && self.fuel.spend(50 * items.len()) => items.iter().map(number).collect(),
            _ if test.is_list => None,
            Val::Null if test.comparison.is_equality() => Some(Vec::new()),
            other => Some(vec![number(&other)?]),
        }
    }

    /// Adds to each place's list the numbers that `expr` compares it with.
    pub fn find_cuts(&mut self, expr: &Expr, cuts: &mut [Vec<Rational>]) {
        match &expr.op {
            Op::Not(operand) => self.find_cuts(operand, cuts),
            Op::And(left, right) | Op::Or(left, right) => {
                [left, right].iter().for_each(|side| self.find_cuts(side, cuts))
            }
            Op::Choose(parts) => parts.iter().for_each(|part| self.find_cuts(part, cuts)),
            _ => {
                if let Some(test) = self.test(expr) {
                    cuts[test.place].extend(self.operands(&test).unwrap_or_default());
                }
            }
        }
    }

    /// Never false if `expr` is true for some value of these cells.
    pub fn holds(&mut self, expr: &Expr) -> Option<bool> {
        let (left, right, decisive) = match &expr.op {
            Op::And(left, right) => (left, right, false),
            Op::Or(left, right) => (left, right, true),
            Op::Not(operand) => return self.holds(operand).map(|holds| !holds),
            Op::Choose(parts) => {
                let chosen = if self.holds(&parts[0])? { 1 } else { 2 };
                return self.holds(&parts[chosen]);
            }
            _ => return self.atom(expr),
        };
        let sides = [self.holds(left), self.holds(right)];
        if sides.contains(&Some(decisive)) { Some(decisive) } else { sides[0].and(sides[1]) }
    }

    fn atom(&mut self, expr: &Expr) -> Option<bool> {
        let Some(test) = self.test(expr) else {
            return if let Val::Bool(holds) = self.value(expr)? { Some(holds) } else { None };
        };
        let operands = self.operands(&test)?;
        let mut holds = operands.is_empty() && test.comparison == Comparison::NotEqual;
        for operand in &operands {
            let order = self.places[test.place].compare(test.rank, operand)?;
            holds |= test.comparison.holds(if test.is_flipped { order.reverse() } else { order });
        }
        Some(holds)
    }
}
