use std::collections::BTreeSet;

use outvet::{Contract, Repairs};

use crate::{contract, errors, json, reply_cases};

#[test]
fn every_case_gives_its_result_under_safe_and_lenient() {
    for case in reply_cases() {
        let contract = Contract::from_value(case["schema"].clone()).unwrap();
        for (repairs, expected) in
            [(Repairs::SAFE, &case["expect"]), (Repairs::LENIENT, case.get("lenient").unwrap_or(&case["expect"]))]
        {
            let report = contract.with_repairs(repairs).check(case["reply"].as_str().unwrap());
            let context = format!("{} under {repairs:?}: {report:#?}", case["id"]);
            assert_eq!(Some(report.valid), expected["valid"].as_bool(), "{context}");
            assert_eq!(report.value.as_ref(), expected.get("value"), "{context}");
            assert_eq!(report.stage.as_str(), expected["stage"].as_str().unwrap_or("completed"), "{context}");
            if let Some(paths) = expected["paths"].as_array() {
                let found: BTreeSet<_> = report.errors.iter().map(|issue| issue.path.as_str()).collect();
                assert_eq!(found, paths.iter().map(|path| path.as_str().unwrap()).collect(), "{context}");
            }
        }
    }
}

#[test]
fn a_value_in_doubt_is_never_taken() {
    let (object, list) = (contract("type: object"), contract("type: array"));
    let doubtful = [
        (&object, r#""name": "bicycle", "parts": {"name": "saddle"}}"#),
        (&object, r#"{"a": 1}, "b": 2}"#),
        (&object, r#"{"a": 1}, {"a": 1"#),
        (&object, r#"{result {"a": 1}, {"a": 1} and so on"#),
        (&object, r#"[NaN, {"a": 1}]"#),
        (&object, r#"Here: [{"a": 1}]"#),
        (&object, "{\"a\": 1}\nCorrection: {"),
        (&object, r#"{"a": 1} or rather {a: 2}"#),
        (&object, r#"{"a": 1} or rather {'a': 2, oops"#),
        (&object, r#"Sure! <think>Maybe {"a": 1}</think> I cannot say."#),
        (&object, r#"<thinking>Maybe {"a": 1}"#),
        (&object, r#"{"a": 1}<think>No.</think>{"a": 2}"#),
        (&object, r#"{"note": "ends with </think> {"a": 1}"#),
        (&object, "```json\n\"a\": {\"b\": 1}\n```"),
        (&object, "```json\n{\"a\": 1}\n```\n```json\n[2]\n```"),
        (&list, "See rows[0] for more."),
        (&list, "It is in [1](https://example.org)."),
        (&list, "[1, 2, ...] of which [1] matters"),
        (&contract("type: integer"), "```json\n12"),
        (&contract("type: integer"), "```json\n12\n```\nSorry, 21."),
        (&contract("type: integer"), "It is not 12."),
    ];
    for (contract, reply) in doubtful {
        let report = contract.with_repairs(Repairs::LENIENT).check(reply);
        assert_eq!(report.stage.as_str(), "syntax", "{reply}: {report:?}");
    }
}

#[test]
fn wrappings_are_removed_and_listed() {
    let wrapped = [
        ("\u{feff}{\"a\": 1}", "bom"),
        ("<think>Try {\"a\": ...} or {\"a\": 2}</think>\n```json\n{\"a\": 1}\n```", "reasoning code_fence"),
        ("Try {\"a\": ...}\n</think>\n{\"a\": 1}", "reasoning"),
        ("```JSON\r\n{\"a\": 1}\r\n```\r\nThat is {\"a\": 1.0}.", "code_fence surrounding_text"),
        ("```json{\"a\": 1}```", "code_fence"),
        ("~~~\n{\"a\": 1}\n~~~", "code_fence"),
        ("```python\nprint(f(x))\n```\nFor {name} in [0, 1), see [2]: {\"a\": 1}", "surrounding_text"),
    ];
    for (reply, repairs) in wrapped {
        let report = contract("type: object").check(reply);
        assert_eq!(report.value, Some(json(r#"{"a": 1}"#)), "{reply}: {report:?}");
        assert_eq!(report.repairs.iter().map(|repair| repair.kind).collect::<Vec<_>>().join(" "), repairs);
        assert!(!contract("type: object").with_repairs(Repairs::OFF).check(reply).valid, "{reply}");
    }
    assert!(contract("type: array").check("Nothing was found:\n[]\n").valid);
}

#[test]
fn a_conversion_that_could_go_two_ways_is_not_made() {
    let either = contract(
        "anyOf:
          - {properties: {a: {type: integer}, b: {type: string}}}
          - {properties: {a: {type: string}, b: {type: integer}}}",
    );
    assert!(!either.check(r#"{"a": "1", "b": "2"}"#).valid);
    assert_eq!(either.check(r#"{"a": "1", "b": "x"}"#).value, Some(json(r#"{"a": 1, "b": "x"}"#)));
    assert!(!contract("enum: [high, High]").check(r#""HIGH""#).valid);
    assert!(!contract("anyOf: [{const: high}, {const: High}]").check(r#""HIGH""#).valid);
    assert!(!contract("enum: ['TRUE', true]").check(r#""true""#).valid);
    assert_eq!(contract("anyOf: [{type: integer}, {type: 'null'}]").check(r#""5""#).value, Some(json("5")));
}

#[test]
fn a_condition_is_settled_before_what_depends_on_it_is_converted() {
    let contract = contract(
        "properties: {kind: {enum: [code, count]}}
if: {properties: {kind: {const: code}}}
then: {properties: {value: {type: [string, integer]}}}
else: {properties: {value: {type: integer}}}",
    );
    assert_eq!(
        contract.check(r#"{"kind": "CODE", "value": "7"}"#).value,
        Some(json(r#"{"kind": "code", "value": "7"}"#))
    );
    assert_eq!(
        contract.check(r#"{"kind": "COUNT", "value": "7"}"#).value,
        Some(json(r#"{"kind": "count", "value": 7}"#))
    );
}

#[test]
fn strict_converts_nothing_and_a_list_allows_only_what_it_names() {
    let contract = contract("properties: {n: {type: number}, e: {enum: [up]}}");
    let reply = r#"{"n": "1", "e": "UP"}"#;
    assert_eq!(errors(&contract.with_repairs(Repairs::STRICT).check(reply)), ["$.n float_type", "$.e enum"]);
    assert_eq!(errors(&contract.with_repairs("enum_case".parse().unwrap()).check(reply)), ["$.n float_type"]);
}

#[test]
fn places_count_code_points_of_the_reply_as_received() {
    let report = contract("properties: {b: {type: integer}}").check("結果🌱:\n```json\n{\"あ\": 1, \"b\": null}\n```");
    let issue = &report.errors[0];
    assert_eq!((issue.line, issue.column, issue.position), (3, 15, 27));
}

#[test]
fn a_latex_command_gives_a_warning() {
    let report = contract("type: object").check(r#"{"f": "\frac{1}{2}"}"#);
    assert!(report.valid);
    assert_eq!((report.warnings[0].kind, report.warnings[0].path.as_str()), ("suspect_escape", "$.f"));
}

#[test]
fn numbers_keep_every_digit_through_serde() {
    let report = contract("type: array").check("[73100000000000000000019, 0.1000000000000000000001, 0.5, 7]");
    assert_eq!(
        serde_json::to_string(&report.value).unwrap(),
        "[73100000000000000000019,0.1000000000000000000001,0.5,7]"
    );
}
