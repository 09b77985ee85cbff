//! The words for a test of a whole list: which item fails it, and which value repeats.

use foldhash::HashSet;

use super::{Change, Describer, Origin, Way};
use crate::expr::eval::Outcome;
use crate::expr::{Comparison, Expr, Loop, Macro, Op, Val};
use crate::json::quoted;
use crate::json::tape::Kind;
use crate::messages::Arguments;

impl<'a> Describer<'_, 'a> {
    pub(super) fn in_loop(&mut self, each: &'a Loop, verdict: bool) -> Outcome<Vec<Way>> {
        let change = match (each.kind, verdict, &each.test) {
            (Macro::All, false, Some(test)) | (Macro::Exists, true, Some(test)) => {
                return self.in_deciding_item(each, test, verdict);
            }
            (Macro::Exists | Macro::ExistsOne, false, Some(test)) => self.wrong_count(each, test)?,
            _ => self.unexplained(),
        };
        Ok(vec![vec![change]])
    }

    /// The ways to change the first item whose test has this verdict.
    fn in_deciding_item(&mut self, each: &'a Loop, test: &'a Expr, verdict: bool) -> Outcome<Vec<Way>> {
        for (item, origin) in self.items(each)? {
            let ways = self.at_item(test, item, origin, |describer| match describer.env.test(test) {
                Ok(own) if own == verdict => describer.ways(test, verdict).map(Some),
                _ => Ok(None),
            })?;
            if let Some(ways) = ways {
                return Ok(ways);
            }
        }
        Ok(Vec::new())
    }

    /// No item passes the test, or more than the one that may.
    fn wrong_count(&mut self, each: &'a Loop, test: &'a Expr) -> Outcome<Change> {
        let Some(name) = self.name(&each.over)? else { return Ok(self.unexplained()) };
        let mut count = 0;
        if each.kind == Macro::ExistsOne {
            for (item, origin) in self.items(each)? {
                count += usize::from(self.at_item(test, item, origin, |describer| describer.env.test(test))?);
            }
        }
        let kind = match self.sought(test)? {
            Some(kind) => kind,
            None => self.say("items_of_rule", &[("rule", &self.rule)]),
        };
        let should =
            self.say(if each.kind == Macro::Exists { "should_be_at_least" } else { "should_be" }, &[("value", &1)]);
        let arguments: Arguments<'_> = &[("name", &name), ("kind", &kind)];
        Ok(self.change_of(&self.say("operand_matching", arguments), &count.to_string(), &should, None))
    }

    /// What a test such as `item.id == self.parent` looks for.
    fn sought(&mut self, test: &'a Expr) -> Outcome<Option<String>> {
        let Op::Compare(Comparison::Equal, left, right) = &test.op else { return Ok(None) };
        for (own, other) in [(left, right), (right, left)] {
            let field = match &own.op {
                Op::Field { of, name, .. } if self.is_next_local(of) => Some(quoted(name)),
                _ if self.is_next_local(own) => None,
                _ => continue,
            };
            if other.reads().locals > self.origins.len() {
                continue;
            }
            let value = self.env.eval(other)?;
            let value = self.show(&value);
            return Ok(Some(match field {
                Some(field) => self.say("items_with", &[("field", &field), ("value", &value)]),
                None => self.say("items_equal", &[("value", &value)]),
            }));
        }
        Ok(None)
    }

    fn items(&mut self, each: &'a Loop) -> Outcome<Vec<(Val<'a>, Origin)>> {
        let over = self.env.eval(&each.over)?;
        let tape = self.env.tape;
        let otherwise = if self.is_fixed(&each.over) { Origin::Fixed } else { Origin::Reply };
        let mut nodes = match over {
            Val::Node(list) if tape.kind(list) == Kind::Array => Some(tape.items(list)),
            _ => None,
        };
        let with_origin = |item: &Val<'a>| match (item, nodes.as_mut().and_then(Iterator::next)) {
            (&Val::Node(node), _) | (_, Some(node)) => (item.clone(), Origin::Node(node)),
            _ => (item.clone(), otherwise),
        };
        Ok(self.env.elements(&over)?.iter().map(with_origin).collect())
    }

    /// Does `work` with the macro's variable set to `item`.
    fn at_item<T>(
        &mut self,
        test: &Expr,
        item: Val<'a>,
        origin: Origin,
        work: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        self.env.spend(test.weight)?;
        self.env.locals.push(item);
        self.origins.push(origin);
        let result = work(self);
        self.origins.pop();
        self.env.locals.pop();
        result
    }

    /// The first value that repeats, if the comparison is of a list with its distinct items, or of their sizes.
    pub(super) fn repetition(
        &mut self,
        wanted: Comparison,
        left: &'a Expr,
        right: &'a Expr,
    ) -> Outcome<Option<Change>> {
        if wanted != Comparison::Equal {
            return Ok(None);
        }
        for (own, other) in [(left, right), (right, left)] {
            let sized = argument_of(own, &["size"]);
            let Some(list) = argument_of(sized.unwrap_or(own), &["unique", "distinct"]) else { continue };
            let whole = self.env.eval(list)?;
            let items = self.env.elements(&whole)?;
            let expected = if sized.is_some() { Val::from(items.len() as i64) } else { whole };
            let other = self.env.eval(other)?;
            if !self.env.equal(&expected, &other)? {
                continue;
            }
            let mut seen = HashSet::default();
            for item in items.iter() {
                if !seen.insert(self.env.identity(item)?) {
                    let name = self.name(list)?.unwrap_or_else(|| self.say("operand_calculated", &[]));
                    let found = self.show(item);
                    return Ok(Some(self.worded("rule_repeats", &[("name", &name), ("found", &found)])));
                }
            }
        }
        Ok(None)
    }
}

/// The only argument, if `expr` calls one of these functions.
fn argument_of<'e>(expr: &'e Expr, functions: &[&str]) -> Option<&'e Expr> {
    match &expr.through_lets().op {
        Op::Call(function, arguments) if functions.contains(&function.name) && arguments.len() == 1 => {
            arguments.first()
        }
        _ => None,
    }
}
