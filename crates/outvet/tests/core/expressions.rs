//! Standard CEL, what outvet adds to it, and what rules cost.

use outvet::{Contract, Limits};
use serde_json::json;

use crate::{contract, errors, shared_data};

fn load(assertion: &str) -> Result<Contract, outvet::Error> {
    Contract::from_value(json!({"outvet": 1, "schema": true, "rules": [{"id": "r", "assert": assertion}]}))
}

fn errors_of(assertion: &str, reply: &str) -> Vec<String> {
    errors(&load(assertion).unwrap_or_else(|error| panic!("{assertion}: {error}")).check(reply))
}

fn assert_truths(reply: &str, truths: &[&str]) {
    for truth in truths {
        assert_eq!(errors_of(truth, reply), [""; 0], "{truth}");
        assert_eq!(errors_of(&format!("!({truth})"), reply), ["$ r"], "{truth}");
    }
}

#[test]
fn the_conformance_cases_of_cel_hold() {
    const EXPECTED_FAILURES: [&str; 0] = [];
    let Some(path) = shared_data("cel.jsonl") else { return };
    let cases: Vec<_> = std::fs::read_to_string(path).unwrap().lines().map(crate::json).collect();
    let holds = |case: &outvet::Value| {
        let assertion = format!("[{}\n] == self", case["expr"].as_str().unwrap());
        load(&assertion).is_ok_and(|contract| contract.check(&format!("[{}]", case["value"])).valid)
    };
    let failures: Vec<_> = cases.iter().filter(|case| !holds(case)).map(|case| case["id"].as_str().unwrap()).collect();
    assert!(cases.len() > 300);
    assert_eq!(failures, EXPECTED_FAILURES);
}

#[test]
fn the_extensions_of_cel_work() {
    assert_truths(
        r#"{"note": null, "map": {"a": 1, "b": 2}}"#,
        &[
            "[3, 1, 2].sort() == [1, 2, 3] && ['bb', 'c', 'aa'].sortBy(s, size(s)) == ['c', 'bb', 'aa'] && [].sort() == []",
            "[1, [2, [3]], []].flatten() == [1, 2, [3]] && [[[1]], 2].flatten(9) == [1, 2] && [[1]].flatten(0) == [[1]]",
            "lists.range(4).slice(1, 3).reverse() == [2, 1] && [1, 1.0, '1'].distinct() == [1, '1']",
            "[4, 5].first().value() == 4 && [4, 5].last().value() == 5 && !dyn([]).first().hasValue()",
            "sets.contains([1, 2], [2.0]) && sets.equivalent([1, 1, 2], [2, 1]) && !sets.intersects([1], ['1'])",
            "math.greatest(1) == 1 && math.least([2, -1]) == -1 && math.sign(-0.1) == -1 && math.trunc(-1.7) == -1",
            "math.bitAnd(6, 3) == 2 && math.bitShiftRight(-1024, 3) == 2305843009213693824 && math.bitShiftLeft(1, 64) == 0",
            "'a b c'.split(' ', 2) == ['a', 'b c'] && 'abc'.split('', 2) == ['a', 'bc'] && 'aaa'.replace('a', 'b', 2) == 'bba'",
            "'ab'.charAt(2) == '' && 'añb'.reverse() == 'bña' && 'aña'.lastIndexOf('a', 1) == 0 && 'ab'.lastIndexOf('') == 2",
            "'%s: %d%% %.2f %x %X %b %o'.format([['a', 1], 5, 1.005, 255, 'j', 5, -8]) == '[a, 1]: 5% 1.00 ff 6A 101 -10'",
            "'%e %.1e %.1e %.0e'.format([1052.032911275, 9.99, -0.0999, 0]) == '1.052033e+03 1.0e+01 -1.0e-01 0e+00'",
            "'%s %s'.format([{'b': 1, 'a': null}, duration('1m0.5s')]) == '{a: null, b: 1} 60.5s'",
            r#"strings.quote('a"\n') == r'"a\"\n"' && 0xFFFFFFFFFFFFFFFFu == 18446744073709551615 && bool('1')"#,
            "self.map.transformMap(k, v, v > 1, k + string(v)) == {'b': 'b2'} && self.map.transformList(k, v, v) == [1, 2]",
            "['x', 'y'].transformMapEntry(i, v, {v: i}) == {'x': 0, 'y': 1} && {true: 1}[true] == 1",
            "[?self.?none, ?self.map.?a] == [1] && {?'k': self.?none, 'j': 1} == {'j': 1} && self.?none == optional.none()",
            "self.map.?a.optMap(a, a + 1).value() == 2 && self.map.?a.orValue(1 / 0) == 1 && cel.bind(x, 1 / 0, true)",
            "self.?note.orValue('') == '' && self.?note.text.orValue('-') == '-' && self.?note.hasValue()",
            "timestamp(86400).getDate() == 2 && duration('1.234s').getMilliseconds() == 234",
            "timestamp('2009-02-13T02:00:00Z').getDayOfMonth('-02:30') == 11 && timestamp(0).getHours('02:00') == 2",
            "timestamp('9999-12-31T00:00:00Z').getHours('Asia/Tokyo') == 9",
        ],
    );
}

#[test]
fn business_functions_work() {
    assert_truths(
        r#"[{"id": 1, "who": "a", "after": [2, 9]}, {"id": 2, "who": "b", "after": 3}, {"id": 3, "who": "a", "after": null}]"#,
        &[
            "self.groupBy(x, x.who).transformMap(who, all, all.map(x, x.id)) == {'a': [1, 3], 'b': [2]}",
            "[0.5, 1.5, 2.5, -2.5, -3.5, 2.51].map(x, roundHalfEven(x)) == [0, 2, 2, -2, -4, 3] && roundHalfEven(0.125, 2) == 0.12",
            "fixed(1234.5, 2) == '1234.50' && grouped(1234.5, 2) == '1,234.50' && fixed(-0.001, 2) == '0.00' && fixed(2.5, 0) == '3'",
            "fixed(1 / 3, 12) == '0.333333333333' && grouped(999.999, 2) == '1,000.00'",
            "sum([duration('1h'), duration('30m')]) == duration('90m')",
            "sum(self.filter(x, false).map(x, timestamp(x.id) - timestamp(0))) < duration('1s')",
            "!self.hasCycle(x, x.id, x.after) && self.findCycle(x, x.id, x.?none) == []",
            "self.findCycle(x, x.id, x.after.orValue(2)) == [2, 3] && self.hasCycle(x, x.id, x.id)",
            "timestamp('2027-01-03T15:00:00Z').isoWeek() == '2026-W53' && timestamp('2027-01-03T15:00:00Z').isoWeek('Asia/Seoul') == '2027-W01'",
            "timestamp('2026-07-01T03:59:00Z').localDate('America/New_York') == '2026-06-30'",
            "timestamp('2026-01-01T12:00:00Z').getHours('America/New_York') == 7",
        ],
    );
}

#[test]
fn date_times_are_ordered_as_moments() {
    assert_truths(
        r#"{"tokyo": "2026-05-01T12:00:00+09:00", "utc": "2026-05-01T10:00:00Z", "later": "2026-05-01T10:00:00.5Z"}"#,
        &[
            "self.tokyo < self.utc && self.utc < self.later && self.tokyo >= '2026-05-01T03:00:00Z'",
            "self.tokyo != '2026-05-01T03:00:00Z' && self.tokyo > '2026-05-01' && self.tokyo > '2026-05-01T11:00:00'",
            "[self.later, self.utc, self.tokyo].sort() == [self.tokyo, self.utc, self.later]",
            "'10:00:00-05:00' > '12:00:00Z' && '01:00:00+09:00' < '00:00:00Z' && '09:30' >= '09:30:00' && '25:00' > '03:00'",
            "'2026-01-01T12:00:00' >= '2026-01-01T12:00:00.000' && '2026-01-01 13:00' > '2026-01-01T12:00'",
            "[self.tokyo, self.utc].isSorted() && max([self.tokyo, self.utc]) == self.utc",
            "[self.tokyo, 'soon', self.utc].sort() == [self.utc, self.tokyo, 'soon'] && '1000' < '300'",
        ],
    );
}

#[test]
fn a_number_in_quotes_is_compared_as_a_number_where_the_schema_allows_both() {
    let check = |assertion: &str, price: &str| {
        let either = json!({"anyOf": [{"type": "number"}, {"type": "string"}]});
        let schema = json!({"properties": {"price": either, "quoted": {"type": "string"}}});
        let written = json!({"outvet": 1, "schema": schema, "rules": [{"id": "r", "assert": assertion}]});
        Contract::from_value(written).unwrap().check(&format!(r#"{{"price": {price}, "quoted": "300.30"}}"#))
    };
    for (assertion, passing, failing) in [
        ("self.price <= self.quoted", r#"90|"90.00"|"300.3"|"+0090.""#, r#"1000|"1000.00"|"1e3"|"1_000"|"""#),
        ("500 >= self.price", r#"90|"90""#, r#""501"|"free""#),
        ("self.price != 0", r#"1|"0.1"|"free"|"""#, r#"0|"0"|"-0.00"|".0"|"00""#),
        ("!(self.price in [0, 1])", r#"2|"2""#, r#"1|"1.0""#),
        ("self.price + self.price <= 100", r#"50|"50""#, r#"51|"51""#),
        ("self.?price.orValue(0) <= self.?quoted.orValue('0')", r#""90""#, r#""1000""#),
        ("max([self.price, self.quoted]) <= 400 && math.least(self.price, 5) == 5", r#""90""#, r#""1000"|"4""#),
        ("[self.price, self.quoted].isSorted() && [self.quoted, self.price].sort()[0] < 300", r#""90""#, r#""1000""#),
        ("[self.quoted, self.price].sortBy(x, x)[0] == self.price", r#""90""#, r#""1000""#),
        ("self.price + '0' == '900' && self.quoted < '4'", r#""90""#, r#""900""#),
        ("self.price == self.quoted", r#""300.30""#, r#""0300.30""#),
    ] {
        for price in passing.split('|') {
            assert!(check(assertion, price).valid, "{assertion} for {price}");
        }
        for price in failing.split('|') {
            assert!(!check(assertion, price).valid, "{assertion} for {price}");
        }
    }
    let report = check("self.price <= self.quoted", r#""1000.00""#);
    assert_eq!(report.errors[0].message, r#""price" is 1000, should be at most 300.3 ("quoted")."#);
}

#[test]
fn what_cannot_be_computed_fails_the_reply() {
    for assertion in [
        "[1, 'a'].sort() == []",
        "[1].slice(0, 2) == []",
        "self.?none.value() == 1",
        "self.?none == self.?other",
        "has(self.note.text)",
        "timestamp(0).getHours(self.zone) == 0",
        "[1, 2].transformMapEntry(i, v, {'k': v}) == {}",
        "sum([duration('1h'), timestamp(0)]) == timestamp(3600)",
        "fixed(1, 4000000000) == ''",
        "'%d'.format([]) == ''",
    ] {
        assert_eq!(errors_of(assertion, r#"{"zone": "Mars/Olympus", "note": null}"#), ["$ rule_error"], "{assertion}");
    }
    let too_long = load("size(lists.range(4000000000)) > 0").unwrap().check("1");
    assert_eq!(too_long.errors[0].kind, "limit_exceeded");
}

#[test]
fn a_field_of_a_vocabulary_finds_its_entry() {
    let contract = contract(
        "outvet: 1
vocabularies:
  v: {entries: [{id: '1', name: Bug, team: eng}, {id: Bug, name: Refund, team: billing}]}
schema: {type: object, properties: {c: {type: string, x-vocabulary: v}, id: {type: string}}}
rules:
  - {id: by_name, assert: \"vocab.v[self.c].team == 'eng' && vocab.v.entry('bug').id == '1'\"}
  - {id: by_id, assert: \"vocab.v[self.id].team == 'billing' && !('Refund' in vocab.v)\"}",
    );
    assert_eq!(errors(&contract.check(r#"{"c": "Bug", "id": "Bug"}"#)), [""; 0]);
    assert_eq!(errors(&contract.check(r#"{"c": "Refund", "id": "Refund"}"#)), ["$ by_name", "$ rule_error"]);
}

#[test]
fn a_rule_that_is_sure_to_fail_is_refused_at_its_line() {
    for (assertion, cause) in [
        ("timestamp(self.at).getHours('Asia/Tokio') > 1", "not a time zone"),
        ("timestamp(self.at).isoWeek('+9:00') == ''", "not a time zone"),
        ("timestamp(self.at) > timestamp('2026-02-30T00:00:00Z')", "not a date"),
        ("daysBetween(self.at, 'today') > 1", "not a date"),
        ("duration(self.at) > duration('8 parsecs')", "not a duration"),
        ("self.at.getHours() > 1", "a timestamp is needed"),
        ("timestamp(self.at) > '2026-01-01'", "a timestamp is compared with a string"),
        ("timestamp(self.at) - timestamp(0) > 8", "a duration is compared with a number"),
        ("timestamp(self.at) + 1 > timestamp(0)", "does not apply"),
        ("size(timestamp(self.at)) > 1", "this is a timestamp"),
        ("sum(self.at.split(',')) > 1", "each item is a string"),
        ("self.at.matches('(')", "regular expression"),
        ("'%q'.format([1]) == ''", "has to start"),
        ("self.at.charAt() == ''", "it takes 2"),
        ("self.at.sortBy(x, x) == []", "is needed"),
        ("cel.bind(x, 1, y > 0)", "unknown name"),
        ("math.sqrt(4) == 2", "unknown function"),
    ] {
        let schema = "schema: {type: object, properties: {at: {type: string}}}";
        let yaml = format!("outvet: 1\n{schema}\nrules:\n  - id: r\n    assert: \"{assertion}\"");
        let error = yaml.parse::<Contract>().expect_err(assertion);
        let problem = &error.problems()[0];
        assert!(problem.message.contains(cause) && problem.line == Some(5), "{assertion}: {error}");
    }
}

#[test]
fn ordinary_rules_cost_no_more_for_each_item_of_a_long_list() {
    const ITEMS: usize = 3000;
    let id = |number: usize| format!("ID-{number:06}");
    let items: Vec<_> = (0..ITEMS).map(|i| json!({"id": id(i), "parent": id((i + 1) % ITEMS), "n": 1})).collect();
    let by_id: serde_json::Map<_, _> = (0..ITEMS).map(|i| (id(i), json!(i))).collect();
    let numbers: Vec<_> = (0..ITEMS).collect();
    let reply = json!({"items": items, "byId": by_id, "a": numbers, "b": numbers}).to_string();
    // 100,000 items have 200 steps each at the default limit.
    let mut limits = Limits::default();
    limits.cost = 200 * ITEMS as u64;
    for (at, assertion) in [
        ("$.items", "self.all(a, self.exists_one(b, b.id == a.id))"),
        ("$.items", "self.all(a, self.all(b, b.n != a.n || b.id != a.parent || b.parent != a.id))"),
        ("$.items", "size(self.findCycle(x, x.id, x.parent)) == 3000"),
        ("$.items[*]", "self.parent in root.items.map(x, x.id)"),
        ("$.items[*]", "self.n <= sum(root.items.map(x, x.n)) / 2"),
        ("$.items[*]", "self.id in params.ids"),
        ("$.items[*]", "!root.items.exists(b, has(b.next) && b.next == self.id)"),
        ("$.items[*]", "root.byId[self.id] + key == root.a[key] + root.b[key]"),
    ] {
        let contract = Contract::from_value(json!({
            "outvet": 1, "schema": true, "params": {"ids": {"type": "array"}},
            "rules": [{"id": "r", "at": at, "assert": assertion}],
        }));
        let contract = contract.unwrap().with_params(json!({"ids": (0..ITEMS).map(id).collect::<Vec<_>>()})).unwrap();
        assert_eq!(errors(&contract.with_limits(limits).verdict(&reply)), [""; 0], "{assertion}");
    }
}

#[test]
fn a_let_that_ignores_the_item_is_computed_once() {
    let contract = contract(
        "outvet: 1
schema: {type: array}
rules:
  - id: paired
    at: $[*]
    let: {negated: 'root.map(x, -x)', own: -self}
    assert: own in negated && negated.exists_one(x, x == own) && sum(negated) <= own",
    );
    let mut limits = Limits::default();
    limits.cost = 200 * 3000;
    let reply = json!((0..3000).chain([7]).collect::<Vec<_>>()).to_string();
    assert_eq!(errors(&contract.with_limits(limits).check(&reply)), ["$[7] paired", "$[3000] paired"]);
}
