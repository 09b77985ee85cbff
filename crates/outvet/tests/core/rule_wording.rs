//! What the model and the caller are told of a rule that fails.

use std::convert::Infallible;

use outvet::{Contract, Limits, Outcome, Profile};
use serde_json::{Value, json};

use crate::{contract, errors};

const REPLY: &str = r#"{"a": 1, "b": 3, "ok": false, "who": "Zed", "from": "2031-05-02", "to": "2031-05-01",
    "tags": ["x", "y", "x"], "lines": [{"id": "A", "n": 5}, {"id": "B", "n": -2}, {"id": "A", "n": 4}]}"#;

fn with_rule(mut rule: Value, language: &str) -> Contract {
    rule["id"] = "r".into();
    let params = json!({"staff": {"default": ["Ann", "Bo"]}, "strict": {"default": true}});
    Contract::from_value(json!({"outvet": 1, "language": language, "params": params, "schema": true, "rules": [rule]}))
        .unwrap_or_else(|error| panic!("{error}"))
}

const TABLE: &[(&str, &str)] = &[
    ("self.b == 2", r#""b" is 3, should be 2."#),
    ("self.a * 2 == self.b", r#""b" is 3, should be 2 ("a" × 2)."#),
    ("2 >= self.b", r#""b" is 3, should be at most 2."#),
    ("!(self.b >= 3)", r#""b" is 3, should be below 3."#),
    ("self.b != 3", r#""b" is 3, should be something else."#),
    ("(self.a + self.b) * 2 > 9", r#"("a" + "b") × 2 is 8, should be above 9."#),
    ("self.to > self.from", r#""to" is "2031-05-01", should be after "2031-05-02" ("from")."#),
    ("daysBetween(self.from, self.to) >= 0", r#"The number of days from "from" to "to" is -1, should be at least 0."#),
    ("self.b == sum(self.lines.map(l, l.n))", r#""b" is 3, should be 7 (the sum of "lines[*].n")."#),
    ("self.who in params.staff", r#""who" is "Zed", should be one of "Ann", "Bo"."#),
    ("!(self.a in [1, 2])", r#""a" is 1, should be none of 1, 2."#),
    ("'z' in self.tags", r#""tags" is ["x","y","x"], should contain "z"."#),
    ("self.who in self.tags", r#""who" is "Zed", should be one of "x", "y"."#),
    (
        "timestamp(self.to) >= timestamp('2031-06-01T09:00:00+09:00')",
        r#""to" is "2031-05-01", should be no earlier than "2031-06-01T09:00:00+09:00"."#,
    ),
    ("self.ok", r#""ok" is false, should be true."#),
    ("has(self.note)", r#""note" is missing, should be given."#),
    ("!has(self.who)", r#""who" is present, should be left out."#),
    ("self.?note.hasValue()", r#""note" is missing, should be given."#),
    ("['a', 'c'].all(name, name in self)", r#""c" is missing, should be given."#),
    ("size(self.tags) < 3", r#"The number of items in "tags" is 3, should be below 3."#),
    ("size(self.who) == 2", r#"The length of "who" is 3, should be 2."#),
    ("self.who.startsWith('A')", r#""who" is "Zed", should start with "A"."#),
    ("self.who.matches('^[a-z]+$')", r#""who" is "Zed", should match the regular expression ^[a-z]+$."#),
    ("self.a > 1 && self.b > 1 && self.ok", r#""a" is 1, should be above 1. "ok" is false, should be true."#),
    ("self.a != 1 || self.ok", r#""a" is 1, should be something else. Or else: "ok" is false, should be true."#),
    ("!params.strict || self.ok", r#""ok" is false, should be true."#),
    ("self.a == 1 ? self.ok : true", r#""ok" is false, should be true. This applies because "a" is 1."#),
    ("self.lines.all(l, l.n > 0)", r#""lines[1].n" is -2, should be above 0."#),
    ("self.lines.filter(l, l.id == 'A').all(l, l.n > 4)", r#""lines[2].n" is 4, should be above 4."#),
    ("!self.tags.exists(t, t == 'y')", r#""tags[1]" is "y", should be something else."#),
    (
        "self.lines.exists(l, l.id == self.who)",
        r#"The number of items in "lines" whose "id" is "Zed" is 0, should be at least 1."#,
    ),
    (
        "self.lines.all(a, self.lines.exists_one(b, b.id == a.id))",
        r#"The number of items in "lines" whose "id" is "A" is 2, should be 1."#,
    ),
    ("unique(self.tags) == self.tags", r#""x" appears more than once in "tags"."#),
    ("size(self.lines) == size(unique(self.lines.map(l, l.id)))", r#""A" appears more than once in "lines[*].id"."#),
    ("self.tags.distinct().size() == self.tags.size()", r#""x" appears more than once in "tags"."#),
    ("self.lines.all(i, l, l.n > i)", r#""lines[1].n" is -2, should be above 1."#),
    ("cel.bind(x, self.b, cel.bind(y, self.a + 1, x == y))", r#""b" is 3, should be 2 (the calculated "y")."#),
    (
        "self.lines.groupBy(l, l.id).all(id, ls, sum(ls.map(l, l.n)) <= 8)",
        r#"For "A": The calculated value is 9, should be at most 8."#,
    ),
    ("sets.contains(['x', 'z'], self.tags)", r#"An item of "tags" is "y", should be one of "x", "z"."#),
    ("!self.lines.hasCycle(l, l.id, l.id == 'A' ? 'B' : 'A')", r#"These items form a cycle: "A", "B"."#),
    ("size(unique(self.tags)) == 1", r#"The value calculated from "tags" is 2, should be 1."#),
    ("abs(self.b - self.a) <= 1", r#"The value calculated from "b", "a" is 2, should be at most 1."#),
];

#[test]
fn a_rule_without_a_message_shows_its_operands() {
    let said = |assertion| with_rule(json!({"assert": assertion}), "en").check(REPLY).errors.remove(0).message;
    let wrong: Vec<_> = TABLE.iter().filter(|row| said(row.0) != row.1).map(|row| (row.0, said(row.0))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_language_shows_an_expression_or_leaves_out_the_advice() {
    for language in ["en", "ja", "ko"] {
        for assertion in TABLE.iter().map(|row| row.0).chain(["!params.strict", "self.tags.exists(t, size(t) > 1)"]) {
            let report = with_rule(json!({"assert": assertion}), language).check(REPLY);
            assert!(!report.errors[0].suggestions.is_empty(), "{assertion}");
            let feedback = report.feedback.unwrap();
            for code in ["self", "params", "==", "&&", "||", "size(", "{name}", "{value}", "should_"] {
                assert!(!feedback.contains(code), "{feedback}");
            }
            assert!(language == "en" || !feedback.contains("should"), "{feedback}");
        }
    }
}

#[test]
fn the_authors_words_come_first_and_the_operands_fill_in_the_rest() {
    let told = |mut rule: Value| {
        rule["assert"] = "self.who in params.staff".into();
        let issue = with_rule(rule, "en").check(REPLY).errors.remove(0);
        [vec![issue.message], issue.suggestions].concat()
    };
    let operands = r#""who" is "Zed", should be one of "Ann", "Bo"."#;
    assert_eq!(told(json!({"message": "Unknown."})), ["Unknown.", r#""who" should be one of "Ann", "Bo"."#]);
    assert_eq!(told(json!({"hint": "Name staff."})), [operands, "Name staff."]);
    assert_eq!(told(json!({"when": "self.b > 2"}))[0], format!(r#"{operands} This applies because "b" is 3."#));
}

#[test]
fn the_field_is_the_operand_to_blame_and_a_name_stands_for_its_value() {
    let said = |rule| with_rule(rule, "en").check(REPLY).errors.remove(0).message;
    assert_eq!(said(json!({"field": "b", "assert": "self.a > self.b"})), r#""b" is 3, should be below 1 ("a")."#);
    assert_eq!(
        said(json!({"let": {"due": "self.a * 9", "fits": "due == self.b"}, "assert": "fits"})),
        r#""b" is 3, should be 9 (the calculated "due")."#
    );
    assert_eq!(
        said(json!({"let": {"ids": "self.lines.map(l, l.id)"}, "assert": "unique(ids) == ids"})),
        r#""A" appears more than once in "lines[*].id"."#
    );
    assert_eq!(said(json!({"at": "$.a", "assert": "root.b == self"})), "The value is 1, should be 3 ($.b).");
}

#[test]
fn a_long_pattern_is_not_shown() {
    let pattern = format!("^{}$", "(?:[0-9]{2}-)".repeat(10));
    let schemas = [
        json!({"properties": {"who": {"pattern": pattern}}}),
        json!({"properties": {"a": {"type": "string", "pattern": pattern}}}),
        json!({"patternProperties": {&pattern: true}, "additionalProperties": false}),
    ];
    let rule = with_rule(json!({"assert": format!("self.who.matches('{pattern}')")}), "en");
    for contract in schemas.into_iter().map(|schema| Contract::from_value(schema).unwrap()).chain([rule]) {
        let feedback = contract.check(REPLY).feedback.unwrap();
        assert!(!feedback.contains("[0-9]"), "{feedback}");
    }
    let described = Contract::from_value(json!({"pattern": pattern, "description": "Ten pairs of digits"})).unwrap();
    assert!(described.check(r#""x""#).errors[0].suggestions[0].ends_with("Ten pairs of digits"));
}

#[test]
fn many_failures_get_bounded_words_and_never_cost_the_verdict() {
    let staff: Vec<String> = (0..10_000).map(|i| format!("Person {i}")).collect();
    let rules = json!([
        {"id": "costly", "at": "$[*]", "assert": "self < 0", "message": "{{ sum(root.map(x, x + self)) }}"},
        {"id": "known", "at": "$[0]", "assert": "self in params.staff"},
    ]);
    let source = json!({"outvet": 1, "params": {"staff": {"default": staff}}, "schema": true, "rules": rules});
    let mut limits = Limits::default();
    limits.cost = 500_000;
    let reply = json!((0..9000).collect::<Vec<_>>()).to_string();
    let report = Contract::from_value(source).unwrap().with_limits(limits).check(&reply);
    assert!(report.errors.len() == 9001 && report.errors.iter().all(|issue| issue.kind == "rule"));
    assert_eq!(report.errors[0].message, "40495500");
    assert!(report.errors[1].message.ends_with(r#""Person 29", … (+9970)."#), "{}", report.errors[1].message);
}

#[test]
fn a_single_value_is_asked_for_again_only_if_changing_it_is_the_one_way_out() {
    let asked = |assertion: &str| {
        let schema = "{type: object, properties: {a: {type: integer}, b: {type: integer}}, required: [a, b]}";
        let contract =
            contract(&format!("{{outvet: 1, schema: {schema}, rules: [{{id: r, field: b, assert: {assertion}}}]}}"));
        let mut run = contract.for_provider(&Profile::named("llama-cpp").unwrap()).unwrap().start("Go").unwrap();
        run.handle_reply(r#"{"a": 1, "b": 3}"#);
        run.request().unwrap().messages[2].content.contains("only these keys")
    };
    assert!(asked("self.b == self.a * 2"));
    assert!(!asked("self.a == 0 || self.b == self.a * 2"));
    assert!(!asked("self.a > 1 && self.b > self.a"));
}

#[test]
fn the_cost_limit_is_told_to_the_caller_and_ends_a_run() {
    let names: Vec<String> = (0..2000).map(|i| format!("Warehouse {i:04}{i:04}")).collect();
    let cubic = json!([{"id": "r", "assert": "self.all(a, self.all(b, self.all(c, a + b + c >= 0)))"}]);
    let vocabularies = json!({"names": {"entries": names, "fuzzy": 0.8}});
    let table = [
        (json!({"outvet": 1, "schema": true, "rules": cubic}), json!((0..100).collect::<Vec<_>>())),
        (json!({"pattern": r"^(a|aa|\1a)+\1$"}), json!("a".repeat(60) + "!")),
        (json!({"outvet": 1, "vocabularies": vocabularies, "schema": {"x-vocabulary": "names"}}), json!("Warehuse 1")),
    ];
    let mut limits = Limits::default();
    limits.cost = 1000;
    for (source, reply) in table {
        let contract = Contract::from_value(source).unwrap().with_limits(limits);
        let result = contract.run_with("Go", |_| Ok::<_, Infallible>(reply.to_string())).unwrap();
        assert_eq!((result.outcome, result.attempts.len()), (Outcome::Exhausted, 1));
        assert!(result.error.unwrap().contains("max_cost"));
        let report = &result.attempts[0].report;
        assert_eq!(errors(report), ["$ limit_exceeded"]);
        assert!(report.errors[0].message.contains("max_cost"));
        assert!(report.feedback.as_ref().unwrap().contains("keep all of its data"));
    }
}

#[test]
fn json_that_is_too_deep_once_unpacked_is_not_blamed_on_the_cost() {
    let mut limits = Limits::default();
    limits.depth = 2;
    let report = contract("{type: array, items: {$ref: '#'}}").with_limits(limits).check(r#"["[[]]"]"#);
    assert_eq!(report.errors[0].message, "The JSON is nested more than 2 levels deep.");
}
