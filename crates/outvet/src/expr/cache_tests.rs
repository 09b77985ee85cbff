//! Holds shared values and indexes to the plain path.

use proptest::prelude::*;
use proptest::sample::select;

use super::index::{LONG, WIDE};
use super::{Binder, Env, Expr, Key, Scope, Shape, Stop};
use crate::definition::Diagnostics;
use crate::json::parse::parse_strict;
use crate::json::tape::Tape;
use crate::json::{Types, Value};
use crate::limits::Limits;
use crate::schema::{FailedNodes, VocabularyUse};

fn scalar() -> impl Strategy<Value = &'static str> {
    let common = select(&["1", "2", "3", "4", "5", "\"a\"", "\"1\"", "1.0", "0.5", "5e-1", "null", "true"][..]);
    prop_oneof![60 => common, 1 => select(&["[1]", "[1.0]", "{}", "1e999"][..])]
}

fn reply() -> impl Strategy<Value = String> {
    let item = (scalar(), prop::option::weighted(0.9, scalar()), 0..4).prop_map(|(id, parent, n)| match parent {
        Some(parent) => format!(r#"{{"id": {id}, "parent": {parent}, "n": {n}}}"#),
        None => format!(r#"{{"id": {id}, "n": {n}}}"#),
    });
    prop::collection::vec((item, scalar()), LONG..LONG + 4).prop_map(|pairs| {
        let members: Vec<_> =
            pairs.iter().cycle().take(WIDE).enumerate().map(|(i, (_, value))| format!(r#""{i}": {value}"#)).collect();
        let (items, ids): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        format!(r#"{{"items": [{}], "ids": [{}], "map": {{{}}}}}"#, items.join(","), ids.join(","), members.join(","))
    })
}

/// A test of `b`, beside `a`.
fn condition() -> impl Strategy<Value = String> {
    let atom = select(
        &[
            "b.id == a.id",
            "a.parent == b.id",
            "b.parent == a.id",
            "b.id != a.parent",
            "b.parent != a.parent",
            "[b.id, b.n] == [a.id, a.n]",
            "b.n == a.n + 1",
            "b.id == b.parent",
            "b.id == size(a.filter(c, c != 'n'))",
            "has(b.parent)",
            "has(a.parent)",
            "b.id > 2",
            "6 / b.n > a.n",
        ][..],
    );
    atom.prop_map(str::to_owned).prop_recursive(2, 4, 2, |inner| {
        (inner.clone(), select(&["&&", "&&", "||", "&& !", "|| !"][..]), inner)
            .prop_map(|(left, operator, right)| format!("({left}) {operator}({right})"))
    })
}

fn expression() -> impl Strategy<Value = String> {
    let macros = select(&["exists(b", "all(b", "exists_one(b", "filter(b", "exists(i, b", "all(i, b"][..]);
    let join = (macros, condition()).prop_map(|(start, test)| format!("root.items.{start}, {test})"));
    let other = select(
        &[
            "a.parent in root.ids",
            "root.ids.indexOf(a.id)",
            "a.id in root.items.map(x, x.parent)",
            "a.id in root.items.map(x, x.?parent)",
            "root.map[a.id]",
            "root.map.exists(k, v, v == a.id)",
            "root.ids.transformList(i, v, v == a.id, i)",
            "root.ids[key] == root.items[key].id",
            "a.n * 9 < sum(root.items.map(x, x.n))",
            "[0, 1].map(x, [2, 3].map(y, sum([x, a.n, 1, 1, 1]) + sum([y, 1, 1, 1, 1])))",
            "cel.bind(n, a.n, [1, 2].map(x, cel.bind(m, x, sum([n, 1, 1, 1]) * sum([m, n, 1, 1]))))",
        ][..],
    );
    let contexts = select(&["cel.bind(a, self, #)", "[self, root.items[0]].map(a, #)"][..]);
    (contexts, prop_oneof![2 => join, 1 => other.prop_map(str::to_owned)])
        .prop_map(|(context, body)| context.replace('#', &body))
}

/// The outcome at each item, and the steps that all took.
fn outcomes(expr: &Expr, tape: &Tape<'_>, failed: Option<&FailedNodes>, is_cached: bool) -> (Vec<String>, i64) {
    let fuel = Limits::default().fuel(0);
    let mut env = Env::new(tape, &[], fuel);
    env.failed_nodes = failed;
    env.busy_below = if is_cached { i64::MAX } else { i64::MIN };
    let mut outcomes = Vec::new();
    for (index, item) in tape.items(tape.member(0, "items").unwrap()).enumerate() {
        env.this = item;
        env.key = Key::Index(index);
        outcomes.push(match env.eval(expr).and_then(|value| env.display(&value)) {
            Ok(text) => text,
            Err(Stop::Skip) => "skipped".to_owned(),
            Err(stop) => format!("error: {}", stop.reason()),
        });
    }
    (outcomes, fuel.left() - env.fuel.left())
}

fn compile(source: &str) -> Expr {
    let mut diagnostics = Diagnostics::default();
    let scope = Scope::default().with_reply(Shape::ANY, Shape::ANY);
    let (expr, _) = Binder::new(&scope, &Value::from(source), &mut diagnostics).expression(Types::ALL).unwrap();
    assert!(diagnostics.errors.is_empty(), "{source}");
    expr
}

proptest! {
    #![proptest_config(crate::testing::seeded(250))]
    #[test]
    fn caches_change_no_result_and_no_error(
        source in expression(),
        reply in reply(),
        failed_node in prop::option::weighted(0.3, 3_u32..300),
    ) {
        let expr = compile(&source);
        let tape = parse_strict(&reply).ok().unwrap();
        let failed = failed_node.map(|node| {
            FailedNodes::new(&[], &[VocabularyUse { node, vocabulary: 0, is_alternative: false }], &tape)
        });
        let plain = outcomes(&expr, &tape, failed.as_ref(), false).0;
        prop_assert_eq!(outcomes(&expr, &tape, failed.as_ref(), true).0, plain);
    }
}

#[test]
fn the_two_paths_differ_in_cost() {
    let items: Vec<_> = (0..LONG).map(|id| format!(r#"{{"id": {id}}}"#)).collect();
    let reply = format!(r#"{{"items": [{}]}}"#, items.join(","));
    let tape = parse_strict(&reply).ok().unwrap();
    let expr = compile("root.items.exists_one(b, b.id == self.id)");
    assert!(3 * outcomes(&expr, &tape, None, true).1 < outcomes(&expr, &tape, None, false).1);
}
