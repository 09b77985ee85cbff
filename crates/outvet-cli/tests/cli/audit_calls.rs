//! Audits of logged conversations.

use serde_json::{Value, json};

use crate::guard::{ANSWER, FROM_REQUEST, REFUNDS, TOOLS, chat, definitions, dialects};
use crate::{Scratch, outvet};

fn log(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Each line's verdict: `valid`, or its first error's rule or type.
fn verdicts(contract: &str, more: &[&str], log: &str) -> Vec<String> {
    let scratch = Scratch::new();
    let out = scratch.path("out.jsonl");
    outvet(&[&["audit", contract, "-", "--out", &out], more].concat(), log).exits(0);
    let verdict = |line: &str| {
        let row: Value = serde_json::from_str(line).unwrap();
        let mut reports = row["calls"].as_array().into_iter().flatten().chain([&row["reply"], &row]);
        let error = reports.find_map(|report| report["errors"].get(0));
        assert_eq!(row["valid"], error.is_none(), "{row}");
        error.map_or("valid", |error| error["rule"].as_str().or(error["type"].as_str()).unwrap()).to_owned()
    };
    std::fs::read_to_string(out).unwrap().lines().map(verdict).collect()
}

#[test]
fn calls_are_counted_by_tool_and_rule() {
    let scratch = Scratch::new();
    let lines = [40, 600, 901].map(|amount| dialects(amount.into()).map(|(key, turns)| json!({key: turns})));
    let log = log(lines.as_flattened());
    let summary = outvet(&["audit", REFUNDS, "-", "--json"], &log).exits(0).json();
    assert_eq!((&summary["valid"], &summary["invalid"]), (&json!(4), &json!(8)));
    assert_eq!(summary["tools"][0], json!({"name": "refund", "calls": 12, "valid": 4, "review": 4, "refused": 4}));
    for (ranking, rule) in [("failures", "refund_within_paid"), ("review", "large_refund")] {
        assert_eq!((&summary[ranking][0]["rule"], &summary[ranking][0]["tool"]), (&json!(rule), &json!("refund")));
    }
    let page = scratch.path("audit.html");
    outvet(&["audit", REFUNDS, "-", "--html", &page, "--fail-under", "50%"], &log).exits(1).says("refund $.amount");
    let row = r#"<td data-heading="Tool">refund</td><td data-heading="Calls">12</td><td data-heading="Valid">4</td>"#;
    assert!(std::fs::read_to_string(page).unwrap().contains(row));
}

#[test]
fn a_response_beside_the_request_is_its_next_turn() {
    for (amount, expected) in [(40, "valid"), (901, "refund_within_paid")] {
        let all = dialects(amount.into());
        let responses = [
            json!({"choices": [{"message": all[0].1[3], "finish_reason": "tool_calls"}]}),
            json!({"object": "response", "status": "completed", "output": [all[1].1[3]]}),
            json!({"type": "message", "role": "assistant", "content": all[2].1[3]["content"], "stop_reason": "tool_use"}),
            json!({"candidates": [{"content": all[3].1[3], "finishReason": "STOP"}]}),
        ];
        let mut lines = Vec::new();
        for ((key, turns), response) in all.iter().zip(responses) {
            lines.push(json!({"custom_id": "x", "request": {*key: turns[..3]}, "response": response}));
            lines.push(json!({*key: turns[..3], "response": turns[3]}));
        }
        assert_eq!(verdicts(REFUNDS, &[], &log(&lines)), [expected; 8]);
    }
}

#[test]
fn each_line_has_its_own_tools_and_parameters() {
    let scratch = Scratch::new();
    let contract = scratch.write("c.yaml", FROM_REQUEST);
    let turns = chat(200.into());
    let log = log(&[
        json!({"messages": turns, "tools": definitions()}),
        json!({"messages": turns, "tools": [definitions()[0]]}),
        json!({"messages": turns, "tools": definitions(), "params": {"most": 200}}),
        json!(turns),
        json!({"messages": [turns[0], turns[2], turns[3]], "tools": definitions()}),
        json!({"reply": "{}"}),
        json!({"custom_id": "x", "body": {"messages": turns[..3]}, "error": {"message": "Too many requests."}}),
    ]);
    let unreadable = ["conversation", "no_conversation", "provider_error"];
    assert_eq!(verdicts(&contract, &[], &log), [&["most", "unknown_tool", "valid", "tools"][..], &unreadable].concat());
    let with_file = verdicts(&contract, &["--tools", TOOLS], &log);
    assert_eq!(with_file, [&["most", "most", "valid", "most"][..], &unreadable].concat());
}

#[test]
fn nan_is_a_fault_only_in_arguments() {
    let line = json!({"messages": dialects(41.into())[2].1, "seconds": 77}).to_string();
    let found = verdicts(REFUNDS, &[], &format!("{}\n{}", line.replace("77", "NaN"), line.replace("41", "NaN")));
    assert!(found[0] == "valid" && found[1] != "valid", "{found:?}");
}

#[test]
fn a_final_answer_sees_the_calls_before_it() {
    let scratch = Scratch::new();
    let turns = &chat(40.into())[..3];
    let replies = [false, true].map(|refunded| json!({"messages": turns, "reply": {"refunded": refunded}}));
    assert_eq!(verdicts(&scratch.write("c.yaml", ANSWER), &[], &log(&replies)), ["valid", "honest"]);
    let both = scratch.write("both.yaml", format!("{ANSWER}tools: {}", definitions()));
    let ends_on_answer = json!([turns, &[json!({"role": "assistant", "content": r#"{"refunded": true}"#})]].concat());
    let lines = [&replies[..], &[ends_on_answer, json!(turns[..1])]].concat();
    assert_eq!(verdicts(&both, &[], &log(&lines)), ["valid", "honest", "honest", "no_reply"]);
}

#[test]
fn calls_that_are_cut_off_or_in_an_unknown_form_are_never_valid() {
    let [(_, turns), ..] = dialects(40.into());
    let before = &turns[..3];
    let response = |finish: &str| json!({"choices": [{"message": turns[3], "finish_reason": finish}]});
    let lines = [
        json!({"messages": before, "response": response("tool_calls").to_string()}),
        json!({"messages": before, "response": response("length").to_string()}),
        json!({"messages": before, "response": response("length")}),
        json!({"input": [before[0], {"type": "mcp_call", "name": "refund", "arguments": "{}"}]}),
    ];
    let summary = outvet(&["audit", REFUNDS, "-", "--json"], log(&lines)).exits(0).json();
    assert_eq!((&summary["valid"], &summary["tools"][1]["calls"]), (&json!(1), &json!(1)), "{summary}");
}
