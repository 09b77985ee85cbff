use outvet::Contract;
use serde_json::json;

use crate::{contract, errors};

fn with_rule(assertion: &str) -> Contract {
    Contract::from_value(json!({"outvet": 1, "schema": true, "rules": [{"id": "r", "assert": assertion}]}))
        .unwrap_or_else(|error| panic!("{assertion}: {error}"))
}

const REPLY: &str = r#"{"n": 7, "list": [3, 1, 3.0], "map": {"a": 1, "b": 2}, "s": "Héllo", "big": 73100000000000000000000000000000019, "huge": 1e999}"#;

#[test]
fn expressions_mean_what_the_manual_says() {
    let truths = [
        "7 / 2 == 3.5 && 0.1 + 0.2 == 0.3 && 1 / 3 * 3 == 1",
        "-7 % 3 == -1 && 2 + 3 * 4 == 14 && 10 - 2 - 3 == 5",
        "self.big + 1 > self.big && self.big % 10 == 9",
        "ceil(31 / 30) == 2 && floor(-0.5) == -1 && round(2.5) == 3 && round(-1.005, 2) == -1.01 && abs(-2) == 2",
        "sum(self.list) == 7 && min(self.list) == 1 && max(1, 5, 2) == 5 && sum([]) == 0",
        "unique(self.list) == [3, 1] && keys(self.map) == ['a', 'b'] && values(self.map) == [1, 2]",
        "self.map == {'b': 2.0, 'a': 1} && 'a' in self.map && 1 in self.list && !(2 in self.list)",
        "self.list.all(x, x > 0) && self.list.exists(x, x == 1) && !self.list.exists_one(x, x == 3)",
        "self.list.filter(x, x > 1).map(x, x * 2) == [6, 6] && self.list.map(x, x < 3, -x) == [-1]",
        "has(self.n) && !has(self.none) && self.?none.orValue(4) == 4 && !self.map[?'z'].hasValue()",
        "self.none > 1 || true",
        "size(self.s) == 5 && self.s.startsWith('Hé') && self.s.matches(r'^\\S+$') && self.s.substring(1, 3) == 'él'",
        "'a,b'.split(',').join('-') == 'a-b' && ' a '.trim().upperAscii() == 'A' && self.s.indexOf('l') == 2",
        "grouped(-1234567.5) == '-1,234,567.5' && grouped(100) == '100' && string(1 / 3) == '0.3333333333'",
        "int('07') == 7 && int(-2.9) == -2 && double('1.5') == 1.5 && (self.n > 1 ? 'y' : 'n') == 'y'",
        "daysBetween('2024-02-28', '2024-03-01') == 2 && isDate('2024-02-29') && !isDate('2023-02-29') && !isDate(1)",
        "timestamp('2031-04-17T09:00:00+09:00') + duration('1h30m') == timestamp('2031-04-17T01:30:00Z')",
        "timestamp('2031-04-17').getDayOfWeek() == 4 && (timestamp('2031-04-18') - timestamp('2031-04-17')).getHours() == 24",
    ];
    for truth in truths {
        assert_eq!(errors(&with_rule(truth).check(REPLY)), [""; 0], "{truth}");
        assert_eq!(errors(&with_rule(&format!("!({truth})")).check(REPLY)), ["$ r"], "{truth}");
    }
}

#[test]
fn a_rule_that_cannot_be_evaluated_fails_the_reply() {
    for assertion in [
        "self.none > 1",
        "self.n / 0 > 1",
        "self.s > 1",
        "self.list[3] == 1",
        "self.huge > 1",
        "self.n",
        "min([]) == 0",
        "self.?none != 1",
    ] {
        assert_eq!(errors(&with_rule(assertion).check(REPLY)), ["$ rule_error"], "{assertion}");
    }
}

#[test]
fn a_rule_runs_wherever_the_values_that_it_reads_passed() {
    let contract = contract(
        "outvet: 1
schema: {type: object, properties: {a: {type: integer}, b: {type: integer}, c: {type: string}}, required: [a, b, c]}
rules:
  - {id: ordered, assert: self.a < self.b, field: b}
  - {id: counted, assert: size(self) == 3}",
    );
    assert_eq!(errors(&contract.check(r#"{"a": 2, "b": 1}"#)), ["$.c missing", "$.b ordered"]);
    assert_eq!(errors(&contract.check(r#"{"a": 2, "c": ""}"#)), ["$.b missing"]);
    assert_eq!(errors(&contract.check(r#"{"a": 2, "b": 0.5, "c": ""}"#)), ["$.b int_from_float"]);
}

#[test]
fn key_and_root_are_in_scope_and_a_warning_does_not_fail() {
    let contract = contract(
        "outvet: 1
schema: {type: object, additionalProperties: {type: array}}
rules:
  - {id: rising, at: \"$['12'][*]\", assert: \"key == 0 || self > root['12'][key - 1]\"}
  - {id: short, at: $.*, level: warning, assert: size(self) < 2, message: '{{ key }} is long'}",
    );
    assert_eq!(errors(&contract.check(r#"{"12": [1, 3, 2]}"#)), ["$['12'][2] rising"]);
    let report = contract.check(r#"{"12": [1, 3]}"#);
    assert_eq!((report.valid, report.warnings[0].message.as_str()), (true, "12 is long"));
}

#[test]
fn the_last_day_of_the_calendar_is_a_time() {
    let assertion = "timestamp(self) > timestamp('9999-12-30T23:00:00-01:00') - duration('1s') \
        && timestamp(self).getDate() == 31 && int(timestamp('1970-01-01T09:00:01+09:00')) == 1";
    let contract = crate::contract(&format!(
        "{{outvet: 1, schema: {{type: string}}, rules: [{{id: r, assert: \"{assertion}\"}}]}}"
    ));
    for end in ["9999-12-31", "9999-12-31T23:59:59Z"] {
        assert_eq!(crate::errors(&contract.check(&format!("\"{end}\""))), [""; 0], "{end}");
    }
}
