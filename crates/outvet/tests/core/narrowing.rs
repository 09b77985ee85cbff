//! Rules in the wire schema.

use outvet::{Contract, Enforcement, Profile, Repairs, Value};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::{contract, findings, json, repository, seeded};

fn lowered(contract: &Contract, provider: &str) -> Contract {
    contract.for_provider(&Profile::named(provider).unwrap()).unwrap()
}

/// What a server that enforces every keyword would let through.
fn gate(lowered: &Contract) -> impl Fn(&Value) -> bool + use<'_> {
    let sent = Contract::from_value(lowered.wire_schema().clone()).unwrap().with_repairs(Repairs::OFF);
    move |value| lowered.to_wire(value).is_ok_and(|written| sent.verdict(&written.to_string()).valid)
}

fn enforced(lowered: &Contract) -> Vec<String> {
    let rows = lowered.constraints().into_iter().filter(|row| row.status == Enforcement::Enforced);
    rows.filter_map(|row| Some(row.constraint.strip_prefix("rule ")?.to_owned())).collect()
}

#[test]
fn a_condition_and_names_go_into_the_schema() {
    let plain = contract(
        "outvet: 1
params: {tier: {type: string}}
schema:
  type: array
  items: {type: object, properties: {tier: {enum: [a, b]}, n: {type: integer}}, required: [tier, n]}
rules:
  - {id: r, at: '$[*]', when: self.tier == params.tier, let: {n: self.n, most: 2 + 3}, assert: n <= most}",
    );
    for (tier, verdicts) in [("a", [true, false, true]), ("b", [true, true, false])] {
        let openai = lowered(&plain.with_params(json!({"tier": tier})).unwrap(), "openai");
        assert_eq!(enforced(&openai), ["r"]);
        let admits = gate(&openai);
        let items = [("a", 5), ("a", 6), ("b", 6)];
        assert_eq!(items.map(|(tier, n)| admits(&json!([{"tier": tier, "n": n}]).into())), verdicts);
    }
}

#[test]
fn the_findings_rules_go_as_far_as_each_provider_can_take_them() {
    for (provider, rules) in [("openai", 3), ("local", 3), ("llama-cpp", 2), ("anthropic", 2), ("gemini", 0)] {
        assert_eq!(enforced(&lowered(&findings(), provider)).len(), rules, "{provider}");
    }
    let openai = lowered(&findings(), "openai");
    let (admits, plain) = (gate(&openai), findings());
    for severity in ["critical", "high", "medium", "low"] {
        for (confidence, blocking) in [0.0, 0.49, 0.5, 1.0].into_iter().flat_map(|own| [(own, true), (own, false)]) {
            let value = json!([{"title": "t", "severity": severity, "confidence": confidence, "blocking": blocking}]);
            assert_eq!(admits(&value.clone().into()), plain.verdict(&value.to_string()).valid, "{value}");
        }
    }
}

#[test]
fn a_bound_follows_the_parameters_whenever_they_are_given() {
    let budget = Contract::load(repository("cases/budget/allocation.yaml")).unwrap();
    let short = lowered(&budget, "openai");
    assert!(short.wire_schema().to_string().contains(r#"{"type":"integer","minimum":100000}"#));
    let long = short.with_params(json!({"start_date": "2026-04-01", "end_date": "2026-05-01"})).unwrap();
    let text = long.wire_schema().to_string();
    assert!(
        text.contains(r#"{"type":"integer","enum":[0]},{"type":"integer","minimum":200000}"#)
            && !text.contains("100000")
    );
    assert_eq!(enforced(&long), ["target_minimum"]);
}

#[test]
fn a_window_of_dates_becomes_a_pattern() {
    let window = contract(
        "{outvet: 1, schema: {type: string, format: date}, rules: [{id: a, assert: self > '2028-01-27' && self <= '2028-02-29'}]}",
    );
    let pattern = "^(2028-01-(2[8-9]|3[0-1])|2028-02-(0[1-9]|1[0-9]|2[0-9]))$";
    assert_eq!(*lowered(&window, "llama-cpp").wire_schema(), json!({"type": "string", "pattern": pattern}).into());
}

#[test]
fn a_provider_that_keeps_schemas_is_sent_only_so_many() {
    let limited = contract(
        "{outvet: 1, params: {most: {type: integer}}, schema: {type: integer}, rules: [{id: a, assert: self <= params.most}]}",
    );
    let bounded = |provider| {
        let each =
            (0..40).chain([3]).map(|most| lowered(&limited.with_params(json!({"most": most})).unwrap(), provider));
        each.filter(|lowered| lowered.wire_schema().to_string().contains("maximum")).count()
    };
    assert_eq!((bounded("openai"), bounded("vllm")), (17, 41));
}

#[test]
fn rules_that_would_pass_a_limit_stay_out() {
    let small: Profile = "{enforced: [minimum, maximum], optional: true, limits: {properties: 6}}".parse().unwrap();
    let lowered = findings().for_provider(&small).unwrap();
    assert!(enforced(&lowered).is_empty() && !lowered.wire_schema().to_string().contains("anyOf"));
}

#[test]
fn branches_within_branches_do_not_multiply_without_end() {
    let digit = json!({"enum": ["0", "1", "2", "3", "4", "5", "6", "7"]});
    let nest = |inner, _| json!({"type": "object", "properties": {"a": digit, "b": digit, "c": inner}, "required": ["a", "b", "c"]});
    let rule = |depth| json!({"id": format!("r{depth}"), "at": format!("${}", ".c".repeat(depth)), "assert": "self.a == self.b"});
    let source = json!({"outvet": 1, "schema": (0..12).fold(json!({"type": "null"}), nest), "rules": (0..12).map(rule).collect::<Vec<_>>()});
    assert!(lowered(&Contract::from_value(source).unwrap(), "anthropic").wire_schema().to_string().len() < 50_000);
}

#[test]
fn a_definition_is_narrowed_only_where_the_rule_is() {
    let tree = contract(
        "{outvet: 1, rules: [{id: top, at: $.n, assert: self > 5}],
          schema: {type: object, properties: {n: {type: integer}, kid: {$ref: '#'}}, required: [n]}}",
    );
    for provider in ["openai", "local"] {
        let lowered = lowered(&tree, provider);
        let admits = gate(&lowered);
        assert!(admits(&json(r#"{"n": 6, "kid": {"n": 1}}"#)) && !admits(&json(r#"{"n": 1, "kid": {"n": 6}}"#)));
    }
}

fn assertion() -> impl Strategy<Value = String> {
    let number = || {
        select(
            &["0", "2", "2.5", "-1", "1 / 3", "params.n", "{'a': 1, 'b': 3}[self.tier]", "self.rate", "size(root)"][..],
        )
    };
    let comparison = || select(&["==", "!=", "<", "<=", ">", ">="][..]);
    let field = select(&["self.count", "self.rate", "self.maybe", "self.extra", "self['count']"][..]);
    let compared = (field, comparison(), number(), any::<bool>()).prop_map(|(a, how, b, is_flipped)| {
        if is_flipped { format!("{b} {how} {a}") } else { format!("{a} {how} {b}") }
    });
    let others = [
        "self.flag",
        "self.tier == 'a'",
        "self.tier in ['b', 'c']",
        "self.tier.startsWith('c')",
        "self.count in [0, 3]",
        "self.maybe == null",
        "has(self.extra)",
        "self.count % 2 == 0",
        "key == 0",
        "self.day >= '2027-12-31' && self.day < '2028-03-01'",
        "self.day > '2028-02-28'",
        "self.day <= '2028-1-9'",
        "self.day in ['2028-02-29', '2028-01-10']",
    ];
    prop_oneof![3 => compared, 2 => select(others.to_vec()).prop_map(str::to_owned)].prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            (inner.clone(), select(&["&&", "||", "||"][..]), inner.clone())
                .prop_map(|(a, how, b)| format!("({a}) {how} ({b})")),
            inner.clone().prop_map(|a| format!("!({a})")),
            (inner.clone(), inner.clone(), inner).prop_map(|(a, b, c)| format!("({a}) ? ({b}) : ({c})")),
        ]
    })
}

fn item() -> impl Strategy<Value = serde_json::Value> {
    let rate = select(&[-1.0, 0.0, 0.3, 0.34, 1.0, 2.0, 2.25, 2.5, 3.0, 3.5][..]);
    let day = select(&["2027-12-30", "2027-12-31", "2028-01-10", "2028-02-28", "2028-02-29", "2028-03-01"][..]);
    let optional = || proptest::option::of(-2..5);
    (select(&["a", "b", "c"][..]), any::<bool>(), -1..6, rate, optional(), optional(), day).prop_map(
        |(tier, flag, count, rate, maybe, extra, day)| {
            let mut item =
                json!({"tier": tier, "flag": flag, "count": count, "rate": rate, "maybe": maybe, "day": day});
            extra.into_iter().for_each(|extra: i32| item["extra"] = extra.into());
            item
        },
    )
}

proptest! {
    #![proptest_config(seeded(300))]
    #[test]
    fn no_valid_value_is_shut_out_and_no_enforced_rule_can_be_broken(
        assertions in proptest::collection::vec((assertion(), proptest::option::of(assertion()), any::<bool>()), 1..3),
        scalar in select(&["true", "self == 0 || self >= params.n", "self != 2.5 && self > 0", "self in [1, 3] || key == 'x'"][..]),
        items in proptest::collection::vec(item(), 30),
        provider in select(Profile::names().collect::<Vec<_>>()),
        n in 0..4,
    ) {
        let properties = json!({
            "tier": {"enum": ["a", "b", "c"]},
            "flag": {"type": "boolean"},
            "count": {"type": "integer", "minimum": -1},
            "rate": {"type": "number", "exclusiveMaximum": 4},
            "maybe": {"type": ["integer", "null"]},
            "extra": {"type": "integer"},
            "day": {"type": "string", "format": "date"},
        });
        let item = json!({"type": "object", "properties": properties, "required": ["tier", "flag", "count", "rate", "maybe", "day"]});
        let on_items = assertions.iter().enumerate().map(|(i, (assert, when, is_named))| {
            if *is_named {
                let names = json!({"count": "self.count", "holds": assert.replace("self.count", "count")});
                json!({"id": format!("r{i}"), "at": "$[*]", "when": when, "let": names, "assert": "holds"})
            } else {
                json!({"id": format!("r{i}"), "at": "$[*]", "when": when, "assert": assert})
            }
        });
        let rules: Vec<_> = on_items.chain([json!({"id": "own", "at": "$[*].count", "assert": scalar})]).collect();
        let source = json!({"outvet": 1, "params": {"n": {"type": "integer"}}, "schema": {"type": "array", "items": item}, "rules": rules});
        let plain = Contract::from_value(source).unwrap().with_params(json!({"n": n})).unwrap();
        let lowered = lowered(&plain, provider);
        let (admits, enforced) = (gate(&lowered), enforced(&lowered));
        for item in items {
            let value = Value::from(json!([item]));
            let (report, is_admitted) = (plain.verdict(&value.to_string()), admits(&value));
            prop_assert!(is_admitted || !report.valid, "{value} is shut out of {:#}", lowered.wire_schema());
            let breaks_enforced = report.errors.iter().flat_map(|issue| &issue.rule).any(|rule| enforced.contains(rule));
            prop_assert!(!(is_admitted && breaks_enforced), "{value} fits {:#}", lowered.wire_schema());
        }
    }
}
