use outvet_testkit::{Scripted, Step, repository};
use serde_json::{Value, json};

use crate::{Scratch, outvet};

pub const REFUNDS: &str = "examples/refunds/refunds.yaml";
pub const TOOLS: &str = "examples/refunds/tools.json";
pub const FROM_REQUEST: &str = "outvet: 1\ntools: from_request\nparams: {most: {type: number, default: 100}}\n\
    rules: [{id: most, tool: refund, field: amount, assert: self.amount <= params.most}]";
pub const ANSWER: &str = "outvet: 1\nschema: {type: object, required: [refunded], properties: {refunded: {type: boolean}}}\n\
    rules: [{id: honest, assert: \"self.refunded == calls.exists(c, c.name == 'refund')\"}]\n";

pub fn definitions() -> Value {
    serde_json::from_str(&std::fs::read_to_string(repository(TOOLS)).unwrap()).unwrap()
}

/// In each dialect, the key of a request's turns, and four turns that look up an order of 900 and refund `amount`.
pub fn dialects(amount: Value) -> [(&'static str, Vec<Value>); 4] {
    let ask = "Refund order A-1.";
    let lookup = json!({"order_id": "A-1"});
    let order = json!({"id": "A-1", "paid": 900});
    let refund = json!({"order_id": "A-1", "amount": amount});
    let user = json!({"role": "user", "content": ask});
    let chat = |id: &str, name: &str, arguments: &Value| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]})
    };
    let item = |id: &str, name: &str, arguments: &Value| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
    let block = |id: &str, name: &str, input: &Value| json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": input}]});
    let part =
        |name: &str, args: &Value| json!({"role": "model", "parts": [{"functionCall": {"name": name, "args": args}}]});
    let text = order.to_string();
    let chat_result = json!({"role": "tool", "tool_call_id": "a", "content": text});
    let item_result = json!({"type": "function_call_output", "call_id": "a", "output": text});
    let block_result =
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": text}]});
    let part_result =
        json!({"role": "user", "parts": [{"functionResponse": {"name": "get_order", "response": order}}]});
    let part_user = json!({"role": "user", "parts": [{"text": ask}]});
    [
        ("messages", vec![user.clone(), chat("a", "get_order", &lookup), chat_result, chat("b", "refund", &refund)]),
        ("input", vec![user.clone(), item("a", "get_order", &lookup), item_result, item("b", "refund", &refund)]),
        ("messages", vec![user, block("a", "get_order", &lookup), block_result, block("b", "refund", &refund)]),
        ("contents", vec![part_user, part("get_order", &lookup), part_result, part("refund", &refund)]),
    ]
}

pub fn chat(amount: Value) -> Vec<Value> {
    dialects(amount)[0].1.clone()
}

#[test]
fn only_calls_that_may_run_exit_with_zero_in_every_dialect() {
    for (amount, status, line) in [(40, 0, "ok     "), (600, 1, "review "), (901, 1, "refused")] {
        for (key, turns) in dialects(amount.into()) {
            let finished = outvet(&["guard", REFUNDS], json!({key: turns}).to_string()).exits(status);
            assert!(finished.stdout.starts_with(&format!("{line}  messages[3]  refund")), "{}", finished.stdout);
        }
    }
    outvet(&["guard", REFUNDS], json!(chat(600.into())).to_string()).says("review[large_refund]");
    outvet(&["guard", REFUNDS, "examples/refunds/conversation.json"], "")
        .exits(1)
        .says("covers 80")
        .says("\"amount\": 80");
}

#[test]
fn the_report_has_each_call_with_its_repaired_arguments() {
    let conversation = json!(chat("40".into())).to_string();
    let verdict = outvet(&["guard", REFUNDS, "--all", "--json"], &conversation).exits(0).json();
    assert_eq!((&verdict["valid"], &verdict["calls"][0]["name"]), (&json!(true), &json!("get_order")));
    let call = &verdict["calls"][1];
    assert_eq!((&call["message"], &call["id"], &call["value"]["amount"]), (&json!(3), &json!("b"), &json!(40)));
    outvet(&["guard", REFUNDS, "--repairs", "off"], &conversation).exits(1);
}

#[test]
fn tools_come_from_the_request_or_from_a_file() {
    let scratch = Scratch::new();
    let contract = scratch.write("c.yaml", FROM_REQUEST);
    let list = json!(chat(200.into())).to_string();
    let body = json!({"messages": chat(200.into()), "tools": definitions()}).to_string();
    outvet(&["guard", &contract], &body).exits(1).says("most");
    outvet(&["guard", &contract, "-p", "most=200"], &body).exits(0);
    outvet(&["guard", &contract], &list).exits(2).says("--tools FILE");
    outvet(&["guard", &contract, "--tools", TOOLS, "-p", "most=200"], &list).exits(0);
}

#[test]
fn nothing_to_check_and_broken_input_are_no_pass() {
    let turns = chat(40.into());
    let no_call = json!(turns[..1]).to_string();
    outvet(&["guard", REFUNDS], &no_call).exits(2).says("no tool call");
    assert_eq!(outvet(&["guard", REFUNDS, "--all", "--json"], &no_call).exits(0).json()["calls"], json!([]));
    outvet(&["guard", REFUNDS], json!([turns[0], turns[2], turns[3]]).to_string()).exits(2);
    outvet(&["guard", REFUNDS], "").exits(2).says("not a conversation");
    outvet(&["guard", crate::FINDINGS], json!(turns).to_string()).exits(2).says("no `tools`");
    outvet(&["check", REFUNDS], "{}").exits(2).says("outvet guard");
}

#[test]
fn a_name_from_the_model_stays_text_on_one_line() {
    let mut turns = chat(40.into());
    turns[3]["tool_calls"][0]["function"]["name"] = "x\u{1b}[2J\nok  refund".into();
    let finished = outvet(&["guard", REFUNDS], json!(turns).to_string()).exits(1).says("unknown_tool");
    assert_eq!(finished.stdout.lines().count(), 1);
    assert!(!finished.stdout.contains('\u{1b}') && !finished.stderr.contains('\u{1b}'));
}

#[test]
fn definitions_are_strict_in_each_providers_form_and_read_back() {
    let scratch = Scratch::new();
    let contract = scratch.write("c.yaml", FROM_REQUEST);
    for (provider, tool, schema) in [
        ("openai", "/1", "parameters"),
        ("openai-chat", "/1/function", "parameters"),
        ("anthropic", "/1", "input_schema"),
        ("gemini", "/0/functionDeclarations/1", "parametersJsonSchema"),
    ] {
        let printed = outvet(&["schema", REFUNDS, "--for", provider], "").exits(0).json();
        let tool = printed.pointer(tool).unwrap();
        assert_eq!((&tool["name"], &tool[schema]["required"]), (&json!("refund"), &json!(["order_id", "amount"])));
        assert_eq!(tool["strict"] == true, provider != "gemini");
        outvet(&["guard", &contract], json!({"messages": chat(40.into()), "tools": printed}).to_string()).exits(0);
    }
    outvet(&["schema", &contract, "--for", "openai"], "").exits(2).says("--tools");
    let both = scratch.write("both.yaml", format!("{ANSWER}tools: {}", definitions()));
    assert!(outvet(&["schema", &both, "--for", "openai"], "").exits(0).json().is_object());
    assert!(outvet(&["schema", &both, "--for", "openai", "--tool-definitions"], "").exits(0).json().is_array());
}

#[test]
fn arguments_in_wire_shape_are_lifted() {
    let scratch = Scratch::new();
    let contract = scratch.write("c.yaml", "outvet: 1\ntools: from_request");
    let mut tools = definitions();
    tools[1]["function"]["parameters"]["required"] = json!(["order_id"]);
    let body = json!({"messages": chat(Value::Null), "tools": tools}).to_string();
    outvet(&["guard", &contract, "--repairs", "off"], &body).exits(1);
    outvet(&["guard", &contract, "--repairs", "off", "--from", "openai"], &body).exits(0).says(r#"{"order_id":"A-1"}"#);
    outvet(&["audit", &contract, "-", "--repairs", "off", "--from", "openai", "--fail-under", "1"], &body).exits(0);
}

#[test]
fn a_final_answer_is_checked_against_its_conversation() {
    let scratch = Scratch::new();
    let contract = scratch.write("c.yaml", ANSWER);
    let file = scratch.write("turns.json", json!(chat(40.into())[..3]).to_string());
    outvet(&["check", &contract, "--conversation", &file], r#"{"refunded": false}"#).exits(0);
    outvet(&["check", &contract, "--conversation", &file], r#"{"refunded": true}"#).exits(1).says("honest");
    outvet(&["check", &contract], r#"{"refunded": false}"#).exits(2).says("--conversation");
}

#[test]
fn a_failing_conversation_case_shows_its_calls() {
    let scratch = Scratch::new();
    let example = json!({"name": "large", "conversation": chat(200.into()), "tools": definitions(), "valid": true});
    let contract = scratch.write("c.yaml", format!("{FROM_REQUEST}\nexamples: [{example}]"));
    outvet(&["test", &contract], "").exits(1).says("refused  messages[3]  refund").says("error[most]");
}

#[test]
fn a_reply_that_needs_review_gives_no_value() {
    let scratch = Scratch::new();
    let rules = "rules: [{id: large, assert: self.n < 5, level: review}]";
    let schema = "schema: {type: object, required: [n], properties: {n: {type: integer}}}";
    let contract = scratch.write("c.yaml", format!("outvet: 1\n{schema}\n{rules}"));
    assert_eq!(outvet(&["check", &contract], r#"{"n": 9}"#).exits(1).says("review[large]").stdout, "");
    let server = Scripted::start([Step::chat(r#"{"n": 9}"#, "stop")]);
    let finished = outvet(&["run", &contract, "Count.", "--model", "openai-chat:m", "--base-url", &server.url], "");
    assert_eq!(finished.exits(1).says("a person's approval").stdout, "");
    assert_eq!(server.received().len(), 1);
}
