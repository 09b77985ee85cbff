//! The words for a test of a whole list: which item fails it, which value repeats, and which items form a cycle.

use foldhash::HashSet;

use super::{Change, Describer, Origin, Way};
use crate::expr::eval::Outcome;
use crate::expr::functions::cycles::FIND_CYCLE;
use crate::expr::{Comparison, Expr, Loop, Macro, Op, Val};
use crate::json::quoted;
use crate::json::tape::{Kind, NodeId};
use crate::messages::Arguments;

/// What a macro's variables stand for at one turn.
struct Item<'a> {
    /// The index or the key, if the macro has a variable for it.
    key: Option<Val<'a>>,
    value: Val<'a>,
    origin: Origin<'a>,
}

impl<'a> Describer<'_, 'a> {
    pub(super) fn in_loop(&mut self, each: &'a Loop, verdict: bool) -> Outcome<Vec<Way>> {
        let change = match (each.kind, verdict, each.test.as_ref().or(each.transform.as_ref())) {
            (Macro::All, false, Some(test)) | (Macro::Exists, true, Some(test)) => {
                return self.in_deciding_item(each, test, verdict);
            }
            (Macro::Exists | Macro::ExistsOne, false, Some(test)) => self.wrong_count(each, test)?,
            (Macro::Bind | Macro::IfPresent, _, Some(body)) => {
                let origin = if self.is_fixed(&each.over) { Origin::Fixed } else { Origin::Bound(each) };
                let variable = (self.env.eval(&each.over), origin);
                return self.inside_macro([variable], |describer| describer.ways(body, verdict));
            }
            _ => self.unexplained(),
        };
        Ok(vec![vec![change]])
    }

    /// The ways to change the first item whose test has this verdict.
    fn in_deciding_item(&mut self, each: &'a Loop, test: &'a Expr, verdict: bool) -> Outcome<Vec<Way>> {
        for item in self.items(each)? {
            if !self.at_item(test, &item, |describer| Ok(describer.env.test(test).is_ok_and(|own| own == verdict)))? {
                continue;
            }
            let mut ways = self.at_item(test, &item, |describer| describer.ways(test, verdict))?;
            // Where nothing has a path, the model still has to learn which item is meant.
            if !matches!(item.origin, Origin::Node(_)) {
                let which = self.show(item.key.as_ref().filter(|key| key.as_str().is_some()).unwrap_or(&item.value));
                for change in ways.iter_mut().flatten().filter(|change| change.path.is_none()) {
                    for sentence in [&mut change.problem, &mut change.remedy] {
                        *sentence = self.say("rule_for_item", &[("item", &which), ("sentence", sentence)]);
                    }
                }
            }
            return Ok(ways);
        }
        Ok(Vec::new())
    }

    /// No item passes the test, or more than the one that may.
    fn wrong_count(&mut self, each: &'a Loop, test: &'a Expr) -> Outcome<Change> {
        let Some(name) = self.name(&each.over)? else { return Ok(self.unexplained()) };
        let mut count = 0;
        if each.kind == Macro::ExistsOne {
            for item in self.items(each)? {
                count += usize::from(self.at_item(test, &item, |describer| describer.env.test(test))?);
            }
        }
        let kind = match if each.second.is_none() { self.sought(test)? } else { None } {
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

    fn items(&mut self, each: &'a Loop) -> Outcome<Vec<Item<'a>>> {
        let over = self.env.eval(&each.over)?;
        let range = self.env.range(each, &over)?;
        let tape = self.env.tape;
        let nodes: Vec<NodeId> = match over {
            Val::Node(list) if tape.kind(list) == Kind::Array => tape.items(list).collect(),
            Val::Node(object) if each.second.is_some() => tape.keys(object).map(|key| key + 1).collect(),
            _ => Vec::new(),
        };
        let otherwise = if self.is_fixed(&each.over) { Origin::Fixed } else { Origin::Reply };
        let item = |place: usize| {
            let value = range.value(place);
            let origin = match (&value, nodes.get(place)) {
                (Val::Node(node), _) | (_, Some(node)) => Origin::Node(*node),
                _ => otherwise,
            };
            Item { key: each.second.is_some().then(|| range.key(place)), value, origin }
        };
        Ok((0..range.elements.len()).map(item).collect())
    }

    /// Does `work` while the variables of the macro with this test stand for `item`.
    fn at_item<T>(&mut self, test: &Expr, item: &Item<'a>, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.env.spend(test.weight)?;
        let key = item.key.clone().map(|key| (Ok(key), Origin::Fixed));
        self.inside_macro(key.into_iter().chain([(Ok(item.value.clone()), item.origin)]), work)
    }

    /// `links` is the list of ids and their successors that `hasCycle` is given.
    pub(super) fn cycle(&mut self, links: &'a Expr) -> Outcome<Option<Change>> {
        let links = self.env.eval(links)?;
        let ids = (FIND_CYCLE.code)(self.env, &[links])?;
        Ok(self.list_members(&ids)?.map(|ids| self.worded("rule_cycle", &[("members", &ids)])))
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
                    let name = self.name_or_inputs(list)?;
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
