//! Input that is built to hurt.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use outvet::{Contract, Limits};

use crate::{contract, findings};

/// Each test takes about a second, so a busy machine fails none of them.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Fails a test that hangs. Its thread cannot be stopped, and ends with the process.
fn must_end(test: fn()) {
    let (running, ended) = mpsc::channel::<()>();
    let worker = thread::spawn(move || {
        test();
        drop(running);
    });
    assert!(ended.recv_timeout(TIME_LIMIT) != Err(RecvTimeoutError::Timeout), "still running after {TIME_LIMIT:?}");
    if let Err(failure) = worker.join() {
        panic::resume_unwind(failure);
    }
}

fn first_kind(contract: &Contract, reply: &str) -> &'static str {
    contract.check(reply).errors.first().map_or("none", |issue| issue.kind)
}

#[test]
fn hostile_replies_are_refused_with_their_cause() {
    must_end(|| {
        let table = [
            (String::new(), "empty_reply"),
            ("[".repeat(100_000), "limit_exceeded"),
            (format!("Look: {}", "[".repeat(100_000) + &"]".repeat(100_000)), "limit_exceeded"),
            ("{".repeat(1 << 20), "truncated"),
            ("{a:/*".repeat(200_000) + "*/ x", "limit_exceeded"),
            ("[1] <think>".repeat(100_000) + "</think>", "limit_exceeded"),
            ("```".repeat(300_000), "no_json"),
            ("[1e999999999]".to_owned(), "limit_exceeded"),
            (format!("[{}]", "9".repeat(20_000)), "limit_exceeded"),
        ];
        for (reply, kind) in table {
            assert_eq!(first_kind(&findings(), &reply), kind, "{}", &reply[..reply.len().min(30)]);
        }
        assert_eq!(findings().check_bytes(b"[\"\xff\"]").errors[0].kind, "invalid_utf8");
    });
}

#[test]
fn limits_can_be_changed() {
    let mut limits = Limits::default();
    (limits.reply_bytes, limits.depth) = (10, 2);
    let small = contract("type: array").with_limits(limits);
    assert_eq!(
        ["[[1]]", "[[[1]]]", "[1, 2, 3, 4]", "[\"[[1]]\"]"].map(|reply| first_kind(&small, reply)),
        ["none", "limit_exceeded", "limit_exceeded", "none"]
    );
    let nested = contract("{type: array, items: {$ref: '#'}}").with_limits(limits);
    assert_eq!(first_kind(&nested, "[\"[[]]\"]"), "limit_exceeded");
}

#[test]
fn a_backtracking_pattern_fails_closed() {
    must_end(|| {
        let reply = format!("\"{}!\"", "a".repeat(60));
        assert_eq!(first_kind(&contract("pattern: '^(a+)+$'"), &reply), "string_pattern_mismatch");
        for schema in [r"pattern: '^(a|aa|\1a)+\1$'", r"not: {pattern: '^(a|aa|\1a)+\1$'}"] {
            assert_eq!(first_kind(&contract(schema), &reply), "limit_exceeded");
        }
    });
}

#[test]
fn a_costly_rule_stops_at_the_limit() {
    must_end(|| {
        let list = format!("[{}]", (0..3000).map(|i| i.to_string()).collect::<Vec<_>>().join(","));
        let mut limits = Limits::default();
        limits.cost = 500_000;
        for assertion in [
            "self.all(a, self.all(b, self.all(c, a + b + c >= 0)))",
            "size(self.map(a, self.map(b, self.map(c, a + b + c)))) > 0",
            "self.all(a, self.all(b, self.all(c, a + b + c > 1e200 / 3 || true))) || true",
        ] {
            let contract =
                contract(&format!("{{outvet: 1, schema: {{type: array}}, rules: [{{id: r, assert: '{assertion}'}}]}}"));
            assert_eq!(first_kind(&contract.with_limits(limits), &list), "limit_exceeded");
        }
    });
}

#[test]
fn a_recursive_union_is_not_exponential() {
    must_end(|| {
        let branch = |op: &str| {
            format!("{{properties: {{left: {{$ref: '#'}}, op: {{const: {op}}}}}, required: [op], type: object}}")
        };
        let tree = contract(&format!("oneOf: [{}, {}, {{type: integer}}]", branch("add"), branch("mul")));
        let nest = |leaf: &str| "{\"left\":".repeat(100) + leaf + &",\"op\":\"mul\"}".repeat(100);
        assert_eq!(first_kind(&tree, &nest("1")), "none");
        assert_eq!(first_kind(&tree, &nest("null")), "union_type");
    });
}

#[test]
fn hostile_contracts_are_refused_with_their_cause() {
    must_end(|| {
        let levels: String = (1..30).map(|i| format!("a{i}: &a{i} [*a{0}, *a{0}, *a{0}]\n", i - 1)).collect();
        let chain: String = (0..5000).map(|i| format!("d{i}: {{$ref: '#/$defs/d{}'}}, ", i + 1)).collect();
        let table = [
            (format!("a0: &a0 [x]\n{levels}"), "aliases expand"),
            ("$ref: '#'".to_owned(), "loop"),
            (
                "{$ref: '#/$defs/a', $defs: {a: {allOf: [{$ref: '#/$defs/b'}]}, b: {not: {$ref: '#/$defs/a'}}}}"
                    .to_owned(),
                "loop",
            ),
            (format!("{{$ref: '#/$defs/d0', $defs: {{{chain} d5000: true}}}}"), "each through the last"),
            ("$ref: 'https://example.org/schema.json'".to_owned(), "never fetched"),
            ("$ref: 'other.json'".to_owned(), "never fetched"),
            ("{outvet: 1, schema: other.json}".to_owned(), "not loaded from a folder"),
            (format!("{{outvet: 1, schema: true, let: {{a: '{}1'}}}}", "(".repeat(50_000)), "too deeply"),
            (format!("{{outvet: 1, schema: true, let: {{a: '{}1'}}}}", "1+".repeat(50_000)), "too deeply"),
            ("- ".repeat(50_000), "nested"),
        ];
        for (text, cause) in table {
            let error = text.parse::<Contract>().unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    });
}
