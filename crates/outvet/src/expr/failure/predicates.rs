//! The words for each test of single values: comparisons, `in`, `has`, and the functions that give true or false.

use indexmap::IndexSet;

use super::{Change, Describer};
use crate::expr::eval::Outcome;
use crate::expr::{Comparison, Expr, Op, Val};
use crate::schema::Pattern;

/// A list of allowed values shows so many, in about so many bytes, and counts the rest.
const MOST_MEMBERS: usize = 30;
const LONGEST_LIST: usize = 500;

impl<'a> Describer<'_, 'a> {
    /// The change that turns `expr` from its `verdict`, if there are words for it.
    pub(super) fn predicate(&mut self, expr: &'a Expr, verdict: bool) -> Outcome<Option<Change>> {
        // Each `should_…` message has a twin for a test that has to become false.
        let should = |name: &str| format!("should_{}{name}", if verdict { "not_" } else { "" });
        let (subject, should) = match &expr.op {
            Op::Compare(comparison, left, right) => {
                let wanted = if verdict { negated(*comparison) } else { *comparison };
                return self.comparison(wanted, left, right).map(Some);
            }
            Op::Has(of, name) => return self.presence(of, &Val::Str(name), verdict),
            Op::In(item, collection) => return self.membership(item, collection, verdict),
            Op::Matches(text, pattern) => (&**text, self.should_match(&should("match"), pattern)),
            Op::Call(function, arguments) => match (function.name, &arguments[..]) {
                (name @ ("contains" | "startsWith" | "endsWith"), [text, part]) if !self.is_fixed(text) => {
                    let part = self.env.eval(part)?;
                    let part = self.show(&part);
                    (text, self.say(&should(name), &[("value", &part)]))
                }
                (name @ ("hasValue" | "isDate" | "isSorted"), [value]) => (value, self.say(&should(name), &[])),
                ("hasCycle", [links]) if verdict => return self.cycle(links),
                ("sets.contains", [whole, part]) if !verdict => return self.subset(part, whole),
                ("orValue", _) if self.path(expr)?.is_some() => (expr, self.say("should_be", &[("value", &!verdict)])),
                _ => return Ok(None),
            },
            _ if self.path(expr)?.is_some() => (expr, self.say("should_be", &[("value", &!verdict)])),
            _ => return Ok(None),
        };
        let found = self.env.eval(subject)?;
        self.change(subject, &found, &should).map(Some)
    }

    fn should_match(&self, key: &str, pattern: &Pattern) -> String {
        match pattern.readable() {
            Some(source) => self.say(key, &[("pattern", &source)]),
            None => self.say("should_have_form", &[("rule", &self.rule)]),
        }
    }

    /// `left` and `right` have to stand in the relation `wanted`.
    fn comparison(&mut self, wanted: Comparison, left: &'a Expr, right: &'a Expr) -> Outcome<Change> {
        if let Some(change) = self.repetition(wanted, left, right)? {
            return Ok(change);
        }
        let (wanted, subject, other) =
            if self.blame(right)? > self.blame(left)? { (flipped(wanted), right, left) } else { (wanted, left, right) };
        let found = self.env.eval(subject)?;
        let limit = self.env.eval(other)?;
        let is_ordered_in_time = matches!(limit, Val::Time(_)) || limit.as_str().is_some();
        let source = if self.is_fixed(other) { None } else { self.name(other)? };
        let key = match (wanted, is_ordered_in_time) {
            (Comparison::Equal, _) => "should_be",
            (Comparison::NotEqual, _) if source.is_none() => "should_change",
            (Comparison::NotEqual, _) => "should_differ",
            (Comparison::Less, false) => "should_be_below",
            (Comparison::LessOrEqual, false) => "should_be_at_most",
            (Comparison::Greater, false) => "should_be_above",
            (Comparison::GreaterOrEqual, false) => "should_be_at_least",
            (Comparison::Less, true) => "should_be_before",
            (Comparison::LessOrEqual, true) => "should_be_no_later",
            (Comparison::Greater, true) => "should_be_after",
            (Comparison::GreaterOrEqual, true) => "should_be_no_earlier",
        };
        let mut value = self.show_as_written(other, &limit)?;
        if let Some(source) = source {
            value = format!("{value} ({source})");
        }
        let should = self.say(key, &[("value", &value)]);
        let is_identity = wanted == Comparison::Equal && !self.origins.is_empty() && are_alike(subject, other, &found);
        Ok(Change { is_identity, ..self.change(subject, &found, &should)? })
    }

    /// How well an operand serves as the one that is wrong.
    fn blame(&mut self, expr: &'a Expr) -> Outcome<u8> {
        Ok(match self.path(expr)? {
            Some(path) if path == self.place => 4,
            Some(path) if super::below(&path, &self.this).is_some() && !expr.reads().root => 3,
            Some(_) => 2,
            None => u8::from(!self.is_fixed(expr)),
        })
    }

    fn presence(&mut self, of: &'a Expr, key: &Val<'a>, is_present: bool) -> Outcome<Option<Change>> {
        let Some(path) = self.child_path(of, key)? else { return Ok(None) };
        let found = self.say(if is_present { "operand_present" } else { "operand_missing" }, &[]);
        let should = self.say(if is_present { "should_not_hasValue" } else { "should_hasValue" }, &[]);
        Ok(Some(self.change_of(&self.name_of_path(&path), &found, &should, Some(path))))
    }

    fn membership(&mut self, item: &'a Expr, collection: &'a Expr, is_member: bool) -> Outcome<Option<Change>> {
        let found = self.env.eval(item)?;
        let members = self.env.eval(collection)?;
        if self.is_fixed(item) && self.env.is_map(&members) {
            return self.presence(collection, &found, is_member);
        }
        if self.is_fixed(item) {
            let value = self.show(&found);
            let should =
                self.say(if is_member { "should_not_contains" } else { "should_contains" }, &[("value", &value)]);
            return self.change(collection, &members, &should).map(Some);
        }
        let Some(listed) = self.list_members(&members)? else { return Ok(None) };
        let should =
            self.say(if is_member { "should_be_none_of" } else { "should_be_one_of" }, &[("members", &listed)]);
        self.change(item, &found, &should).map(Some)
    }

    /// The first item of `part` that `whole` lacks.
    fn subset(&mut self, part: &'a Expr, whole: &'a Expr) -> Outcome<Option<Change>> {
        let members = self.env.eval(whole)?;
        let items = self.env.eval(part)?;
        for item in self.env.elements(&items)?.iter() {
            if self.env.position(&members, item)?.is_some() {
                continue;
            }
            let value = self.show(item);
            if self.is_fixed(part) {
                let should = self.say("should_contains", &[("value", &value)]);
                return self.change(whole, &members, &should).map(Some);
            }
            let (Some(list), Some(listed)) = (self.name(part)?, self.list_members(&members)?) else { break };
            let name = self.say("operand_item_of", &[("name", &list)]);
            let should = self.say("should_be_one_of", &[("members", &listed)]);
            let path = self.path(part)?;
            return Ok(Some(self.change_of(&name, &value, &should, path)));
        }
        Ok(None)
    }

    /// Nothing if there are none.
    pub(super) fn list_members(&mut self, collection: &Val<'a>) -> Outcome<Option<String>> {
        // A long list is read only as far as it is shown.
        let members = match collection {
            Val::List(items) => items.clone(),
            other => self.env.elements(other)?,
        };
        let mut shown = IndexSet::new();
        let mut read = 0;
        let mut length = 0;
        for member in members.iter().take(MOST_MEMBERS) {
            if length > LONGEST_LIST {
                break;
            }
            let text = self.show(member);
            length += text.len();
            read += 1;
            shown.insert(text);
        }
        if read < members.len() {
            shown.insert(format!("… (+{})", members.len() - read));
        }
        Ok((!shown.is_empty()).then(|| Vec::from_iter(shown).join(", ")))
    }
}

/// Whether two operands are whole items, or the `id` of each.
fn are_alike(a: &Expr, b: &Expr, value: &Val<'_>) -> bool {
    let is_id = |expr: &Expr| matches!(&expr.op, Op::Field { name, .. } if name == "id");
    matches!((&a.op, &b.op, value), (Op::Variable(_), Op::Variable(_), Val::Node(_))) || (is_id(a) && is_id(b))
}

/// The relation that holds whenever this one does not.
fn negated(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Equal => Comparison::NotEqual,
        Comparison::NotEqual => Comparison::Equal,
        Comparison::Less => Comparison::GreaterOrEqual,
        Comparison::LessOrEqual => Comparison::Greater,
        Comparison::Greater => Comparison::LessOrEqual,
        Comparison::GreaterOrEqual => Comparison::Less,
    }
}

/// The same relation with its operands exchanged.
fn flipped(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        equality => equality,
    }
}
