//! Equality, order, arithmetic and text for the values of expressions.

use std::cmp::Ordering;

use super::Val;
use super::eval::{Env, Outcome, STORAGE_COST, error, exact};
use super::functions::time;
use crate::json::quoted;
use crate::json::rational::{PRECISION, Rational};
use crate::text::shorten;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Display,
    Identity,
}

impl<'a> Env<'a> {
    pub(super) fn mismatch<T>(&mut self, value: &Val<'_>, wanted: &str) -> Outcome<T> {
        self.spend(20)?;
        match value {
            Val::TooPrecise => error(format!("a number has more than {PRECISION} digits")),
            _ => error(format!("{} is not {wanted}", self.brief(value))),
        }
    }

    pub(super) fn brief(&self, value: &Val<'_>) -> String {
        match value {
            Val::Null => "null".to_owned(),
            Val::Absent => "a missing value".to_owned(),
            Val::Bool(value) => value.to_string(),
            Val::Number(number) => number.to_string(),
            Val::Str(_) | Val::Text(_) => quoted(&shorten(value.as_str().unwrap_or_default(), 80)),
            Val::Time(time) => format!("{time}Z"),
            Val::Duration(duration) => format!("{duration:#}"),
            Val::TooPrecise => "a very long number".to_owned(),
            _ => (if self.is_list(value) { "a list" } else { "an object" }).to_owned(),
        }
    }

    pub(super) fn number<'v>(&mut self, value: &'v Val<'_>) -> Outcome<&'v Rational> {
        match value {
            Val::Number(number) => self.spend(number.cost()).map(|()| number),
            other => self.mismatch(other, "a number"),
        }
    }

    pub(super) fn integer(&mut self, value: &Val<'_>) -> Outcome<i64> {
        match self.number(value)?.as_i64() {
            Some(integer) => Ok(integer),
            None => self.mismatch(value, "a whole number"),
        }
    }

    /// A whole number that is not negative, and small enough to count things in memory.
    pub(super) fn count(&mut self, value: &Val<'_>) -> Outcome<u32> {
        match self.integer(value)?.try_into() {
            Ok(count) => Ok(count),
            Err(_) => self.mismatch(value, "a count from 0 to 4,294,967,295"),
        }
    }

    pub(super) fn list(&mut self, value: &Val<'a>) -> Outcome<std::sync::Arc<[Val<'a>]>> {
        if self.is_list(value) { self.elements(value) } else { self.mismatch(value, "a list") }
    }

    pub(super) fn matches(&mut self, text: &str, pattern: &crate::schema::Pattern) -> Outcome<Val<'a>> {
        let matches = pattern.matches(text, &mut self.fuel);
        if self.fuel.is_spent() { Err(super::Stop::TooCostly) } else { Ok(Val::Bool(matches)) }
    }

    /// The caller is charged for one pass over it.
    pub(super) fn text<'v>(&mut self, value: &'v Val<'_>) -> Outcome<&'v str> {
        match value.as_str() {
            Some(text) => self.spend(text.len() / 8).map(|()| text),
            None => self.mismatch(value, "a string"),
        }
    }

    pub(super) fn equal(&mut self, left: &Val<'a>, right: &Val<'a>) -> Outcome<bool> {
        Ok(match (left, right) {
            (unusable @ (Val::Absent | Val::TooPrecise), _) | (_, unusable @ (Val::Absent | Val::TooPrecise)) => {
                return self.mismatch(unusable, "a value that can be compared");
            }
            (Val::Null, Val::Null) => true,
            (Val::Str(_) | Val::Text(_), Val::Str(_) | Val::Text(_)) => self.text(left)? == self.text(right)?,
            (Val::Bool(_), Val::Bool(_))
            | (Val::Number(_), Val::Number(_))
            | (Val::Time(_), Val::Time(_))
            | (Val::Duration(_), Val::Duration(_)) => self.order(left, right)?.is_eq(),
            _ if (self.is_list(left) && self.is_list(right)) || (self.is_map(left) && self.is_map(right)) => {
                self.identity(left)? == self.identity(right)?
            }
            _ => false,
        })
    }

    pub(super) fn order(&mut self, left: &Val<'a>, right: &Val<'a>) -> Outcome<Ordering> {
        match (left, right) {
            (Val::Bool(a), Val::Bool(b)) => Ok(a.cmp(b)),
            (Val::Time(a), Val::Time(b)) => Ok(a.cmp(b)),
            (Val::Duration(a), Val::Duration(b)) => Ok(a.cmp(b)),
            (Val::Str(_) | Val::Text(_), _) => {
                let (left, right) = (self.text(left)?, self.text(right)?);
                // As text, 12:00+09:00 would come after 10:00Z.
                Ok(match (time::moment(self, left)?, time::moment(self, right)?) {
                    (Some(left), Some(right)) if left.form == right.form => left.time.cmp(&right.time),
                    _ => left.cmp(right),
                })
            }
            _ => Ok(self.number(left)?.cmp(self.number(right)?)),
        }
    }

    pub(super) fn arithmetic(&mut self, operator: char, left: &Val<'a>, right: &Val<'a>) -> Outcome<Val<'a>> {
        match left {
            Val::Time(_) | Val::Duration(_) => return time::arithmetic(operator, left, right),
            Val::Str(_) | Val::Text(_) if operator == '+' => {
                return Ok([self.text(left)?, self.text(right)?].concat().into());
            }
            _ if operator == '+' && self.is_list(left) && self.is_list(right) => {
                let left = self.elements(left)?;
                let right = self.elements(right)?;
                self.spend(STORAGE_COST * (left.len() + right.len()))?;
                return Ok(Val::List(left.iter().chain(right.iter()).cloned().collect()));
            }
            _ => {}
        }
        let left = self.number(left)?;
        let right = self.number(right)?;
        exact(match operator {
            '+' => left.add(right),
            '-' => left.subtract(right),
            '*' => left.multiply(right),
            _ if right.is_zero() => return error("division by zero"),
            '/' => left.divide(right),
            _ => left.remainder(right),
        })
    }

    /// Charges for a full copy of a value, however many of its parts are shared.
    pub fn weigh(&mut self, value: &Val<'a>) -> Outcome<()> {
        self.spend(STORAGE_COST)?;
        match value {
            Val::List(items) => items.iter().try_for_each(|item| self.weigh(item)),
            Val::Map(members) => members.values().try_for_each(|member| self.weigh(member)),
            _ => self.spend(value.as_str().map_or(0, |text| text.len() / 8)),
        }
    }

    /// A value as a template shows it: a string as it is, and the rest as JSON.
    pub(super) fn display(&mut self, value: &Val<'a>) -> Outcome<String> {
        match value {
            Val::Str(_) | Val::Text(_) => self.text(value).map(str::to_owned),
            _ => self.render(value, Style::Display),
        }
    }

    /// Two values give the same text exactly when they are equal.
    pub(super) fn identity(&mut self, value: &Val<'a>) -> Outcome<String> {
        self.render(value, Style::Identity)
    }

    fn render(&mut self, value: &Val<'a>, style: Style) -> Outcome<String> {
        self.spend(2 * STORAGE_COST)?;
        let text = match value {
            Val::Absent | Val::TooPrecise => return self.mismatch(value, "a value"),
            Val::Number(_) if style == Style::Identity => self.number(value)?.identity(),
            Val::Str(_) | Val::Text(_) => quoted(self.text(value)?),
            _ if self.is_list(value) => {
                let items =
                    self.elements(value)?.iter().map(|item| self.render(item, style)).collect::<Outcome<Vec<_>>>()?;
                format!("[{}]", items.join(", "))
            }
            _ if self.is_map(value) => {
                let mut members = Vec::new();
                for (key, member) in self.elements(value)?.iter().zip(self.values(value)?.iter()) {
                    members.push(format!("{}: {}", self.render(key, style)?, self.render(member, style)?));
                }
                if style == Style::Identity {
                    members.sort_unstable();
                }
                format!("{{{}}}", members.join(", "))
            }
            _ => self.brief(value),
        };
        self.spend(text.len() / 8).map(|()| text)
    }
}
