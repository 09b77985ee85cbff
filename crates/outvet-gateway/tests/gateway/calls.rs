//! A contract with `tools`: what reaches the client, and what the model is told.

use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::calling::{APIS, Api, Call};
use crate::serving::{Answer, Gateway};

const SCHEMA: &str = "schema: {type: object, properties: {refunds: {type: integer}}, required: [refunds]}\n";

fn refund(id: &str, amount: u32) -> Call {
    Call::new(id, "refund", json!({"order": "A1", "amount": amount, "note": "secret"}))
}

fn look_up(id: &str, note: &str) -> Call {
    Call::new(id, "get_order", json!({"order": "A1", "note": note}))
}

/// The order has been looked up.
fn history(api: Api) -> Vec<Value> {
    let question = json!({"role": "user", "content": "Refund order A1."});
    [vec![question], api.turn(None, &[look_up("first", "")]), vec![api.result("first", "{}")]].concat()
}

fn ask(gateway: &Gateway, api: Api) -> Answer {
    gateway.post(api.route(), &api.request(&history(api), false))
}

/// In each API, streamed and not, and with and without a schema for the answer.
fn assert_delivers(turns: &[&[Call]], expected: &[Call]) {
    for (api, more) in APIS.into_iter().flat_map(|api| [(api, ""), (api, SCHEMA)]) {
        let step = |calls: &&[Call]| api.step(calls.is_empty().then_some(r#"{"refunds": 0}"#), calls);
        let gateway = Gateway::start(api.setup(more), turns.iter().chain(turns).map(step));
        for is_streamed in [false, true] {
            let answer = gateway.post(api.route(), &api.request(&history(api), is_streamed));
            assert_eq!(api.read(&answer).1, expected, "{api:?} {more}");
            assert_eq!(answer.header("x-outvet-attempts"), [turns.len().to_string()]);
        }
    }
}

#[test]
fn a_good_call_arrives_once_whatever_the_model_resends() {
    let first = [refund("a", 10), refund("b", 900)];
    assert_delivers(&[&first, &[refund("c", 20)]], &[refund("a", 10), refund("c", 20)]);
    assert_delivers(&[&first, &[refund("c", 20), refund("d", 10)]], &[refund("c", 20), refund("d", 10)]);
    assert_delivers(&[&first, &[]], &[refund("a", 10)]);
}

#[test]
fn equal_calls_that_the_model_meant_twice_both_arrive() {
    let first = [refund("a", 10), refund("b", 10), refund("c", 900)];
    let expected = [refund("b", 10), refund("d", 10), refund("e", 20)];
    assert_delivers(&[&first, &expected[1..]], &expected);
}

#[test]
fn the_arguments_tell_a_correction_from_a_held_call() {
    let pay =
        |id, amount: u32, note: &str| Call::new(id, "refund", json!({"order": "A1", "amount": amount, "note": note}));
    let first = [pay("a", 10, "kettle"), pay("b", 900, "sofa")];
    let split = [pay("c", 20, "sofa"), pay("d", 30, "sofa")];
    assert_delivers(&[&first, &split], &[&first[..1], &split].concat());

    let longer = [Call::new("c", "refund", json!({"order": "A1", "amount": 10, "note": "kettle", "urgent": true}))];
    assert_delivers(&[&first, &longer], &longer);
}

#[test]
fn a_held_call_in_other_words_does_not_run_twice() {
    let second = [look_up("c", "in other words"), refund("d", 20)];
    assert_delivers(&[&[look_up("a", "words"), refund("b", 900)], &second], &second);
}

#[test]
fn a_limit_holds_over_held_calls_and_new_ones_together() {
    let turns: [&[Call]; 3] = [&[refund("a", 200), refund("b", 900)], &[refund("c", 150)], &[refund("d", 100)]];
    assert_delivers(&turns, &[refund("a", 200), refund("d", 100)]);
}

#[test]
fn a_refused_call_does_not_count_against_the_one_after_it() {
    assert_delivers(&[&[refund("a", 900), refund("b", 10)], &[refund("c", 20)]], &[refund("b", 10), refund("c", 20)]);
}

#[test]
fn the_client_gets_the_repaired_arguments() {
    let sloppy = Call::new("a", "refund", r#"{"order": "A1", "amount": "10", "note": "secret"}"#);
    assert_delivers(&[&[sloppy]], &[refund("a", 10)]);
}

#[test]
fn a_held_call_gives_up_an_id_that_the_next_turn_uses() {
    let api = Api::Chat;
    let script = [api.step(None, &[refund("0", 10), refund("1", 900)]), api.step(None, &[refund("0", 20)])];
    let (_, calls) = api.read(&ask(&Gateway::start(api.setup(""), script), api));
    assert_eq!(calls, [refund(&calls[0].id, 10), refund("0", 20)]);
    assert_ne!(calls[0].id, "0");
}

#[test]
fn the_model_gets_its_turn_back_with_a_result_for_each_call_and_the_log_gets_no_values() {
    for api in APIS {
        let goodwill = Call::new("c", "refund", json!({"order": "A1", "amount": 5, "note": "goodwill"}));
        let calls = [refund("a", 10), refund("b", 900), goodwill];
        let script = [api.step(Some("First."), &calls), api.step(Some("Second."), &[refund("d", 20)])];
        let mut gateway = Gateway::start(api.setup(""), script);
        let answer = ask(&gateway, api);
        let usage = &answer.json()["usage"][if api == Api::Chat { "prompt_tokens" } else { "input_tokens" }];
        assert_eq!((api.read(&answer).0.as_str(), usage), ("Second.", &json!(200)));

        let sent = &gateway.upstream.received()[1].body[api.turns_field()];
        assert!(sent.as_array().unwrap().starts_with(&[history(api), api.turn(Some("First."), &calls)].concat()));
        let results = api.results(sent);
        assert_eq!(results.len(), 4);
        for ((id, text), expected) in results[1..].iter().zip([("a", "will run"), ("b", "300"), ("c", "approv")]) {
            assert!(id == expected.0 && text.contains(expected.1), "{id}: {text}");
        }
        let line = gateway.next_event("request");
        assert_eq!(line["refused_calls"], json!({"goodwill": 1, "total": 1}));
        assert!(!line.to_string().contains("secret"));
        let metrics = gateway.get("/metrics").text;
        assert!(metrics.contains(r#"outvet_refused_calls_total{contract="shop",rule="total"} 1"#), "{metrics}");
        assert!(metrics.contains(r#"outvet_released_calls_total{contract="shop"} 2"#), "{metrics}");
    }
}

#[test]
fn a_model_that_never_corrects_its_call_gets_none_through() {
    for api in APIS {
        let gateway = Gateway::start(api.setup(""), [api.step(None, &[refund("a", 10), refund("b", 900)])]);
        let error = &ask(&gateway, api).json()["error"];
        assert_eq!((&error["code"], &error["report"]["errors"][0]["rule"]), (&json!("exhausted"), &json!("total")));
        assert_eq!(gateway.upstream.received().len(), 3);
    }
}

#[test]
fn calls_and_a_final_answer_share_the_attempts_and_its_rules_see_only_the_clients_calls() {
    for api in APIS {
        let mut setup = api.setup(SCHEMA);
        let rule = "rules:\n  - {id: counted, assert: \"self.refunds == calls.size() - 1\"}\n";
        setup.files[0].1 = setup.files[0].1.replace("rules:\n", rule);
        let answer = |refunds: u32| api.step(Some(&json!({"refunds": refunds}).to_string()), &[]);
        let bad = api.step(None, &[refund("a", 900)]);
        let gateway = Gateway::start(setup, [bad.clone(), answer(1), answer(0), bad, answer(1)]);
        assert_eq!(api.read(&ask(&gateway, api)), (r#"{"refunds":0}"#.to_owned(), Vec::new()));
        let spent = ask(&gateway, api);
        assert_eq!((spent.status, spent.header("x-outvet-attempts")), (422, vec!["3"]));
    }
}

#[test]
fn text_beside_calls_is_removed_if_answers_have_a_schema() {
    for api in APIS {
        let gateway = Gateway::start(api.setup(SCHEMA), [api.step(Some("Unchecked."), &[refund("a", 10)])]);
        assert_eq!(api.read(&ask(&gateway, api)), (String::new(), vec![refund("a", 10)]));
    }
}

#[test]
fn a_request_that_would_hide_calls_never_goes_upstream() {
    let question = json!({"role": "user", "content": "Go on."});
    let cases = [
        (Api::Chat, "n", json!(2)),
        (Api::Chat, "functions", json!([{"name": "refund"}])),
        (Api::Chat, "tools", json!([{"type": "custom", "custom": {"name": "refund"}}])),
        (Api::Chat, "messages", json!([question, Api::Chat.result("nobody", "{}")])),
        (Api::Responses, "previous_response_id", json!("resp_0")),
        (Api::Responses, "conversation", json!("conv_0")),
        (Api::Responses, "prompt", json!({"id": "pmpt_0"})),
        (Api::Responses, "background", json!(true)),
        (Api::Responses, "tools", json!([{"type": "mcp", "server_label": "shop"}])),
        (Api::Responses, "input", json!([{"type": "item_reference", "id": "fc_0"}, question])),
        (Api::Messages, "mcp_servers", json!([{"type": "url", "name": "shop"}])),
        (Api::Messages, "container", json!("container_0")),
        (Api::Messages, "resumption", json!({"type": "enabled"})),
        (Api::Messages, "thread", json!({"type": "continue", "previous_message_id": "msg_0"})),
        (Api::Messages, "tools", json!([{"type": "bash_20250124", "name": "bash"}])),
        (Api::Messages, "tools", json!([{"type": "code_execution_20260120", "name": "code_execution"}])),
        (Api::Messages, "messages", json!([{"role": "assistant", "content": [{"type": "compaction"}]}, question])),
    ];
    for (api, field, value) in cases {
        let gateway = Gateway::start(api.setup(""), [api.step(Some("Hello."), &[])]);
        let mut request = api.request(&history(api), false);
        request[field] = value;
        assert_eq!(gateway.post(api.route(), &request).status, 400, "{field}");
        assert!(gateway.upstream.received().is_empty());
    }
}

#[test]
fn an_answer_whose_calls_cannot_be_checked_never_reaches_the_client() {
    let good = |api: Api| api.step(Some(r#"{"refunds": 0}"#), &[refund("a", 10)]);
    let twins = |api: Api| api.step(Some(r#"{"refunds": 0}"#), &[refund("a", 10), refund("a", 900)]);
    let chat = |from, to| good(Api::Chat).replacing(from, to);
    let responses = |from, to| good(Api::Responses).replacing(from, to);
    let chat_cases: Vec<(Step, u16)> = vec![
        (chat(r#":"tool_calls""#, r#":"length""#), 422),
        (chat(r#":"tool_calls""#, r#":"content_filter""#), 422),
        (chat(r#":"tool_calls""#, ":null"), 502),
        (chat(r#""type":"function""#, r#""type":"custom""#), 502),
        (chat(r#""role""#, r#""function_call":{"name":"refund","arguments":"{}"},"role""#), 502),
        (chat(r#"}],"usage""#, r#"},{"index":1,"message":{"tool_calls":[{}]}}],"usage""#), 502),
        (twins(Api::Chat), 502),
    ];
    let responses_cases = vec![
        (responses("completed", "incomplete"), 422),
        (responses(r#""call_id""#, r#""status":"incomplete","call_id""#), 422),
        (responses("function_call", "custom_tool_call"), 502),
        (responses(r#""reasoning""#, r#""new_kind_of_call""#), 502),
        (responses(r#""call_id""#, r#""namespace":"bank","call_id""#), 502),
        (twins(Api::Responses), 502),
    ];
    let messages = |from, to| good(Api::Messages).replacing(from, to);
    let messages_cases = vec![
        (messages(r#"reason":"tool_use""#, r#"reason":"max_tokens""#), 422),
        (messages(r#"reason":"tool_use""#, r#"reason":"refusal""#), 422),
        (messages(r#"reason":"tool_use""#, r#"reason":"pause_turn""#), 502),
        (messages(r#""type":"thinking""#, r#""type":"mcp_tool_use""#), 502),
        (messages(r#""input":"#, r#""toolset_name":"bank","input":"#), 502),
        (messages(r#""input":"#, r#""input":"{}","other":"#), 502),
        (messages(r#""input":"#, r#""input":{},"input":"#), 502),
        (twins(Api::Messages), 502),
    ];
    for (api, cases) in APIS.into_iter().zip([chat_cases, responses_cases, messages_cases]) {
        for more in ["", SCHEMA] {
            let gateway = Gateway::start(api.setup(more), cases.iter().map(|(step, _)| step.clone()));
            for (step, status) in &cases {
                assert_eq!(ask(&gateway, api).status, *status, "{more} {}", step.body());
            }
        }
    }
}

#[test]
fn each_request_is_held_to_its_own_tools_and_to_the_contract_as_it_is_now() {
    let api = Api::Chat;
    let mut gateway = Gateway::start(api.setup(""), [api.step(None, &[refund("a", 10)])]);
    assert_eq!(ask(&gateway, api).status, 200);
    let mut request = api.request(&history(api), false);
    request["tools"][1]["function"]["parameters"]["properties"]["amount"]["maximum"] = 5.into();
    assert_eq!(gateway.post(api.route(), &request).status, 422);
    request["tools"] = Value::Null;
    assert_eq!(gateway.post(api.route(), &request).json()["error"]["report"]["errors"][0]["type"], "unknown_tool");

    std::fs::write(gateway.folder.path().join("shop.yaml"), api.setup("").files[0].1.replace("300", "5")).unwrap();
    gateway.next_event("contract_loaded");
    assert_eq!(ask(&gateway, api).status, 422);
}

#[test]
fn a_contract_with_its_own_tools_ignores_those_of_the_request() {
    let api = Api::Chat;
    let mut setup = api.setup("");
    let tools = json!([{"name": "refund", "input_schema": {"properties": {"amount": {"maximum": 5}}}}]);
    setup.files = vec![
        ("shop.yaml".to_owned(), "{outvet: 1, name: shop, tools: tools.json}".to_owned()),
        ("tools.json".to_owned(), tools.to_string()),
    ];
    let script = [look_up("a", ""), refund("b", 10), refund("c", 5)].map(|call| api.step(None, &[call]));
    let gateway = Gateway::start(setup, script);
    assert_eq!(api.read(&ask(&gateway, api)).1, [refund("c", 5)]);
    assert_eq!(gateway.get("/v1/contracts").json()["data"].as_array().unwrap().len(), 1);
}

#[test]
fn the_check_route_takes_a_conversation() {
    let api = Api::Chat;
    let gateway = Gateway::start(api.setup(""), [api.step(None, &[])]);
    let check = |body: Value| gateway.post("/v1/check", &body);
    let turns = [history(api), api.turn(None, &[refund("a", 200), refund("b", 200)])].concat();
    let request = api.request(&turns, false);
    let verdicts = |answer: Answer| {
        let body = answer.json();
        let calls = body["calls"].as_array().expect(&answer.text).iter();
        json!([body["valid"], calls.map(|call| json!([call["message"], call["id"], call["valid"]])).collect::<Value>()])
    };
    let last = check(json!({"contract": "shop", "messages": request}));
    assert_eq!(verdicts(last), json!([false, [[3, "a", true], [3, "b", false]]]));
    let all = check(json!({"contract": "shop", "messages": history(api), "tools": request["tools"], "all": true}));
    assert_eq!(verdicts(all), json!([true, [[1, "first", true]]]));
    assert_eq!(check(json!({"contract": "shop", "messages": turns})).status, 400);

    let contract =
        json!({"outvet": 1, "schema": {"type": "integer"}, "rules": [{"id": "n", "assert": "self == calls.size()"}]});
    for (reply, is_valid) in [("1", true), ("2", false)] {
        let report = check(json!({"contract": contract, "messages": history(api), "reply": reply})).json();
        assert_eq!(report["valid"], is_valid, "{report}");
    }
}

#[test]
fn an_answers_rules_read_the_calls_though_the_contract_has_no_tools() {
    let rules = json!([{"id": "none", "assert": "self.refunds == calls.size()"}]);
    let schema = json!({"type": "object", "properties": {"refunds": {"type": "integer"}}, "required": ["refunds"]});
    for api in APIS {
        let script = [r#"{"refunds":0}"#, r#"{"refunds":1}"#].map(|text| api.step(Some(text), &[]));
        let gateway = Gateway::start(api.setup(""), script);
        let mut request = api.request(&history(api), false);
        request["outvet"]["contract"] = json!({"outvet": 1, "schema": schema, "rules": rules});
        assert_eq!(api.read(&gateway.post(api.route(), &request)).0, r#"{"refunds":1}"#);
        request["previous_response_id"] = "resp_0".into();
        assert_eq!(gateway.post(api.route(), &request).status, 400);
    }
}
