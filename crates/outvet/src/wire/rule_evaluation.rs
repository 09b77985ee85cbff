//! Evaluates a rule on ranges of values in place of single values. What it cannot be sure of stays allowed.

use super::days;
use super::partition::{Place, ValueRange};
use crate::checks::Rule;
use crate::expr::{Comparison, Env, Expr, Key, Op, Reads, Val};
use crate::json::path::Step;
use crate::json::rational::Rational;
use crate::json::tape::Tape;
use crate::json::{Map, Value};
use crate::limits::Fuel;

/// A name may be read many times over, so following one is charged for.
const LET_COST: usize = 200;

/// One range for each place that a rule reads.
pub(super) struct Case<'c> {
    places: &'c [Place<'c>],
    /// For each place, the index of its range.
    range_indices: &'c [usize],
    ranges: Vec<&'c ValueRange>,
    key: Option<&'c Step>,
    bindings: Option<&'c [Val<'static>]>,
    /// `{key: self}`, with the values that are exact.
    tape: Tape<'static>,
    pub fuel: Fuel,
}

/// A comparison of a number or a date of the reply with something else.
struct Test<'e> {
    place: usize,
    rank: usize,
    comparison: Comparison,
    /// The reply's value stands on the right of the operator.
    is_flipped: bool,
    other: &'e Expr,
    /// The operator is `in`, so the number has to be one of the items of `other`.
    is_list: bool,
}

/// How many ways there are to choose a range for each place.
pub(super) fn count_cases(places: &[Place<'_>]) -> usize {
    places.iter().fold(1, |count: usize, place| count.saturating_mul(place.ranges.len()))
}

/// The index of each place's range in the case that has this number. Cases are counted like an odometer.
pub(super) fn range_indices(places: &[Place<'_>], mut number: usize) -> Vec<usize> {
    let mut range_indices = Vec::with_capacity(places.len());
    for place in places {
        range_indices.push(number % place.ranges.len());
        number /= place.ranges.len();
    }
    range_indices
}

impl<'c> Case<'c> {
    pub fn new(
        places: &'c [Place<'c>],
        range_indices: &'c [usize],
        key: Option<&'c Step>,
        bindings: Option<&'c [Val<'static>]>,
        fuel: Fuel,
    ) -> Self {
        let ranges: Vec<&ValueRange> =
            places.iter().zip(range_indices).map(|(place, index)| &place.ranges[*index].1).collect();
        let known = places.iter().zip(&ranges).filter_map(|(place, range)| Some((place.field, range.exact()?.clone())));
        let this = match known.clone().next() {
            Some((None, value)) => value,
            _ => Value::Object(known.map(|(field, value)| (field.unwrap_or_default(), value)).collect()),
        };
        let name = if let Some(Step::Key(name)) = key { name.clone() } else { String::new() };
        Self {
            places,
            range_indices,
            ranges,
            key,
            bindings,
            tape: Tape::from_value(&Map(vec![(name, this)]).into()),
            fuel,
        }
    }

    fn place(&self, field: Option<&str>) -> Option<usize> {
        self.places.iter().position(|place| place.field == field)
    }

    /// Whether everything that an expression reads has one known value in this case.
    fn knows(&self, reads: &Reads<'_>) -> bool {
        let is_exact = |field| self.place(field).is_some_and(|place| self.ranges[place].exact().is_some());
        !reads.root
            && !reads.history()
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
        // The tape holds `{key: self}`, so node 1 is the key and node 2 is the value.
        env.this = 2;
        env.key = match self.key {
            Some(Step::Index(index)) => Key::Index(*index),
            _ => Key::Name(1),
        };
        let value = env.eval(expr).and_then(|value| env.weigh(&value).map(|()| value.into_owned())).ok();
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
            let own = own.through_lets();
            if own.own_field().is_none() && !own.is_this() {
                return None;
            }
            let place = self.place(own.own_field())?;
            let ValueRange::Numbers { rank, .. } = *self.ranges[place] else { return None };
            Some(Test { place, rank, comparison, is_flipped, other, is_list })
        };
        let test = side(left, right, false);
        if test.is_some() || is_list { test } else { side(right, left, true) }
    }

    /// What the number is compared with. Null is left out, since no number equals it.
    fn operands(&mut self, test: &Test<'_>) -> Option<Vec<Rational>> {
        let is_date = self.places[test.place].holds_dates(self.range_indices[test.place]);
        let number = |value: &Val<'_>| match value {
            Val::Number(number) if !is_date => Some(number.clone()),
            text if is_date => days::day_of(text.as_str()?),
            _ => None,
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
            Op::Let(name) if self.fuel.spend(LET_COST) => self.find_cuts(&name.value, cuts),
            Op::And(left, right) | Op::Or(left, right) => {
                self.find_cuts(left, cuts);
                self.find_cuts(right, cuts);
            }
            Op::Choose(parts) => {
                for part in parts.iter() {
                    self.find_cuts(part, cuts);
                }
            }
            _ => {
                if let Some(test) = self.test(expr) {
                    cuts[test.place].extend(self.operands(&test).unwrap_or_default());
                }
            }
        }
    }

    /// The verdict of a rule. A `when` that is unknown may be one that cannot be evaluated, which is no pass.
    pub fn passes(&mut self, rule: &Rule) -> Option<bool> {
        let applies = rule.when.as_ref().map_or(Some(true), |when| self.holds(when))?;
        if applies { self.holds(&rule.assert) } else { Some(true) }
    }

    /// The verdict of `expr`, or `None` if it is unknown. It is never false if `expr` is true for some value of the
    /// case.
    fn holds(&mut self, expr: &Expr) -> Option<bool> {
        let (left, right, decisive) = match &expr.op {
            Op::And(left, right) => (left, right, false),
            Op::Or(left, right) => (left, right, true),
            Op::Not(operand) => return self.holds(operand).map(|holds| !holds),
            Op::Let(name) if self.fuel.spend(LET_COST) => return self.holds(&name.value),
            Op::Choose(parts) => {
                let chosen = if self.holds(&parts[0])? { 1 } else { 2 };
                return self.holds(&parts[chosen]);
            }
            _ => return self.atom(expr),
        };
        let sides = [self.holds(left), self.holds(right)];
        if sides.contains(&Some(decisive)) { Some(decisive) } else { sides[0].and(sides[1]) }
    }

    /// The verdict of an expression that is not a logical operator.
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
