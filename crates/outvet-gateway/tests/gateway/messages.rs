//! What is particular to Anthropic's Messages. The tests of calls and of the SDKs cover it beside the other APIs.

use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::calling::{Api, Call};
use crate::serving::{Answer, Gateway, Setup};
use crate::{BAD, GOOD, MESSAGES, QUESTION, request};

const API: Api = Api::Messages;

fn says(text: &str) -> Step {
    API.step(Some(text), &[])
}

fn post_text(gateway: &Gateway, route: &str, headers: &str, body: &str) -> Answer {
    let length = body.len();
    Answer::read(
        &gateway.exchange(&format!("POST {route} HTTP/1.0\r\n{headers}content-length: {length}\r\n\r\n{body}")),
    )
}

fn with_schema(score: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"score": score}, "required": ["score"]});
    json!({"type": "json_schema", "schema": schema})
}

#[test]
fn a_schema_holds_in_both_spellings_and_nowhere_else() {
    let format = with_schema(json!({"type": "integer", "maximum": 10}));
    let gateway = Gateway::start(Setup::of("anthropic:m"), [BAD, GOOD, BAD, GOOD].map(says));
    let ask = |mut more: Value| {
        more["outvet"] = Value::Null;
        gateway.post(MESSAGES, &request(MESSAGES, more))
    };
    for more in [json!({"output_config": {"format": format, "effort": "low"}}), json!({"output_format": format})] {
        assert_eq!(ask(more).json()["content"], json!([{"type": "text", "text": GOOD}]));
    }
    for mistake in [
        json!({"output_config": format}),
        json!({"output_config": {"format": format["schema"]}}),
        json!({"output_config": {"format": format}, "output_format": format}),
        json!({"output_config": format.to_string()}),
        json!({"response_format": format}),
        json!({"output_format": format, "system": 7}),
    ] {
        assert_eq!(ask(mistake.clone()).status, 400, "{mistake}");
    }
    let sent = gateway.upstream.received();
    assert_eq!((sent.len(), &sent[1].body["output_config"]["effort"]), (4, &json!("low")));
    assert!(sent.iter().all(|sent| sent.body["output_config"]["format"]["schema"].is_object()));
}

#[test]
fn bounds_that_an_sdk_moved_into_a_description_hold_and_other_words_do_not() {
    let gateway = Gateway::start(Setup::of("anthropic:m"), [says(r#"{"score":"ab, c"}"#)]);
    for (description, status) in [
        ("{maxLength: 4}", 422),
        ("A score.\n\n{default: x, maxLength: 4}", 422),
        ("{maxLength: 5, pattern: ^\\w+, c$}", 200),
        ("{pattern: ^\\d+$}", 422),
        (r#"{pattern: "^\\w+, c$", minLength: 5}"#, 200),
        (r#"{pattern: "^\\d+$"}"#, 422),
        ("Write it as in {maxLength: 4}", 200),
        ("{pattern: ^x, note: y|a, maxLength: 4}", 200),
        ("{maxLength: short}", 200),
        ("{}", 200),
    ] {
        let format = with_schema(json!({"type": "string", "description": description}));
        let asked = request(MESSAGES, json!({"outvet": null, "output_config": {"format": format}}));
        assert_eq!(gateway.post(MESSAGES, &asked).status, status, "{description}");
    }
}

#[test]
fn system_blocks_keep_their_cache_marks_and_reach_another_api_as_text() {
    let block = json!({"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}});
    let asked = request(MESSAGES, json!({"system": [block], "max_tokens": 99, "top_k": 5}));
    let same = Gateway::start(Setup::of("anthropic:m"), [says(GOOD)]);
    assert_eq!(same.post(MESSAGES, &asked).json()["content"][0]["type"], "thinking");
    let sent = &same.upstream.received()[0].body;
    assert_eq!((&sent["system"][0], &sent["max_tokens"], &sent["top_k"]), (&block, &json!(99), &json!(5)));

    let other = Gateway::start(Setup::of("openai-chat:m"), [Api::Chat.step(Some(GOOD), &[])]);
    let answer = other.post(MESSAGES, &asked);
    assert_eq!((API.read(&answer).0.as_str(), answer.header("x-outvet-ignored")), (GOOD, vec!["top_k"]));
    let sent = &other.upstream.received()[0].body["messages"];
    assert!(sent[0]["content"].as_str().unwrap().starts_with("Be brief."));
    assert_eq!(sent[1]["content"], QUESTION);
}

#[test]
fn an_input_is_checked_and_passed_on_with_every_digit() {
    const LIMIT: &str = "12345678901234567890.123456789";
    const OVER: &str = "12345678901234567890.123456790";
    let pays = |input: &str| API.step(None, &[Call::new("a", "pay", r#"{"amount":"X"}"#)]).replacing(r#""X""#, input);
    for more in ["", r#","schema":{"type":"object"}"#] {
        let script = [pays(OVER), pays(&format!(r#"{OVER},"amount":1"#)), pays(LIMIT)];
        let gateway = Gateway::start(Setup::of("anthropic:m"), [script.clone(), script].concat());
        for stream in [false, true] {
            let asked = format!(
                r#"{{"outvet":{{"contract":{{"outvet":1,"tools":"from_request"{more}}}}},"stream":{stream},
                "tools":[{{"name":"pay","input_schema":{{"properties":{{"amount":{{"maximum":{LIMIT}}}}}}}}}],
                "messages":[{{"role":"user","content":"Pay."}}]}}"#
            );
            let answer = post_text(&gateway, MESSAGES, "", &asked);
            assert_eq!((answer.status, answer.header("x-outvet-attempts")), (200, vec!["3"]), "{}", answer.text);
            assert!(answer.text.replace('\\', "").contains(&format!(r#"{{"amount":{LIMIT}}}"#)), "{}", answer.text);
        }
        let retry = &gateway.upstream.received()[1].text;
        assert!(retry.contains(&format!(r#""maximum":{LIMIT}"#)) && retry.contains(&format!(r#""amount":{OVER}"#)));
    }
}

#[test]
fn the_client_gets_only_thinking_that_followed_its_own_turns() {
    let look_up = |id: &str, order: &str| [Call::new(id, "get_order", json!({"order": order, "note": ""}))];
    let [bad, good] = [look_up("a", "Z9"), look_up("b", "A1")].map(|calls| API.step(None, &calls));
    let gateway = Gateway::start(API.setup(""), [bad.clone(), good.clone(), good, bad, says("I cannot.")]);
    let asked = API.request(&[json!({"role": "user", "content": "Find A1."})], false);
    for (signature, id) in [("a", "b"), ("b", "b")] {
        let content = &gateway.post(MESSAGES, &asked).json()["content"];
        assert_eq!((&content[0]["signature"], &content[1]["id"]), (&json!(signature), &json!(id)));
    }
    assert_eq!(gateway.post(MESSAGES, &asked).json()["content"], json!([{"type": "text", "text": "I cannot."}]));
}

fn turn_of(content: Value) -> Value {
    json!({"type": "message", "content": content, "stop_reason": "end_turn"})
}

#[test]
fn a_block_that_is_not_known_never_reaches_the_client() {
    let value = json!({"type": "text", "text": GOOD});
    let call = json!({"type": "tool_use", "id": "a", "name": "get_order", "input": {"order": "A1", "note": ""}});
    let bad_call = json!({"type": "tool_use", "id": "b", "name": "delete_order", "input": {}});
    let unknown = [
        json!({"type": "output_text", "text": BAD}),
        json!({"type": "structured_output", "json": {"score": 92}}),
        json!({"type": "Tool_Use", "id": "b", "name": "delete_order", "input": {}}),
        json!({"type": "thinking", "thinking": "", "signature": "", "text": BAD}),
        json!({"text": BAD}),
        json!({"\0verbatim": bad_call.to_string()}),
        json!([bad_call]),
        json!(BAD),
    ];
    let mut bodies = Vec::new();
    for sound in [&value, &call] {
        bodies.extend(unknown.iter().map(|block| turn_of(json!([block, sound]))));
        let mut unfinished = turn_of(json!([sound]));
        unfinished["incomplete_content"] = json!([bad_call]);
        bodies.push(unfinished);
    }
    let with_tools = API.request(&[json!({"role": "user", "content": "Find A1."})], false);
    let mut with_both = with_tools.clone();
    with_both["output_config"] = json!({"format": with_schema(json!({"type": "integer"}))});
    let with_schema_only = request(MESSAGES, json!({"tools": with_tools["tools"]}));
    let requests = [with_tools, with_both, with_schema_only];
    let script = bodies.iter().flat_map(|body| vec![Step::json(200, body.clone()); requests.len()]);
    let gateway = Gateway::start(API.setup(""), script);
    for (place, body) in bodies.iter().enumerate() {
        for mut asked in requests.clone() {
            asked["stream"] = (place % 2 == 0).into();
            let answer = gateway.post(MESSAGES, &asked);
            assert!(answer.status == 502 && answer.text.contains("cannot be checked"), "{body}: {}", answer.text);
        }
    }
}

#[test]
fn the_providers_own_work_stays_beside_the_value_as_it_came() {
    let search = json!({"type": "server_tool_use", "id": "s", "name": "web_fetch", "input": {"\0verbatim": "1"}});
    let found = json!({"type": "web_fetch_tool_result", "tool_use_id": "s", "content": {"url": "u"}});
    let hidden = json!({"type": "redacted_thinking", "data": "c2VjcmV0"});
    let value = json!({"type": "text", "text": GOOD});
    let content = json!([hidden, search, found, value]);
    let gateway = Gateway::start(Setup::of("anthropic:m"), [Step::json(200, turn_of(content.clone()))]);
    assert_eq!(gateway.post(MESSAGES, &request(MESSAGES, json!({}))).json()["content"], content);
}

#[test]
fn a_refused_turn_goes_back_as_it_came_but_for_blank_text() {
    let thinking = json!({"type": "thinking", "thinking": "So.\n", "signature": "c2lnbmVk"});
    let hidden = json!({"type": "redacted_thinking", "data": "c2VjcmV0"});
    let call = json!({"type": "tool_use", "id": "a", "name": "get_order", "input": {"\0verbatim": "{"}});
    let turn = turn_of(json!([thinking, hidden, {"type": "text", "text": "\n\n"}, call]));
    let gateway = Gateway::start(API.setup(""), [Step::json(200, turn), says("I cannot.")]);
    gateway.post(MESSAGES, &API.request(&[json!({"role": "user", "content": "Find A1."})], false));
    assert_eq!(gateway.upstream.received()[1].body["messages"][1]["content"], json!([thinking, hidden, call]));
}

#[test]
fn each_event_is_named_after_its_type() {
    let gateway = Gateway::start(Setup::of("anthropic:m"), [says(GOOD)]);
    let answer = gateway.post(MESSAGES, &request(MESSAGES, json!({"stream": true})));
    let names: Vec<_> = answer.text.lines().filter_map(|line| line.strip_prefix("event: ")).collect();
    assert_eq!(json!(names), answer.events().iter().map(|event| event["type"].clone()).collect::<Value>());
    assert_eq!((names.len(), names[0], names[9]), (10, "message_start", "message_stop"));
}

#[test]
fn errors_have_anthropics_shape_whichever_layer_refuses() {
    let failing = |status: u16| Step::json(status, json!({"type": "error", "error": {"type": "x", "message": "No."}}));
    let gateway = Gateway::start(Setup::of("anthropic:m"), [failing(429), failing(529), says(BAD)]);
    let asked = request(MESSAGES, json!({}));
    for (answer, status, kind) in [
        (gateway.post(MESSAGES, &asked), 429, "rate_limit_error"),
        (gateway.post(MESSAGES, &asked), 502, "api_error"),
        (gateway.post(MESSAGES, &asked), 422, "invalid_request_error"),
        (post_text(&gateway, MESSAGES, "", "{"), 400, "invalid_request_error"),
        (post_text(&gateway, MESSAGES, "origin: https://site.example\r\n", "{}"), 403, "permission_error"),
        (post_text(&gateway, MESSAGES, "x-outvet-contract: none\r\n", "{}"), 404, "not_found_error"),
        (post_text(&gateway, MESSAGES, "", &" ".repeat((1 << 20) + 1)), 413, "request_too_large"),
        (post_text(&gateway, "/v1/files", "anthropic-version: 2023-06-01\r\n", "{}"), 404, "not_found_error"),
        (gateway.get("/v1/messages/batches"), 404, "not_found_error"),
        (gateway.get(MESSAGES), 405, "invalid_request_error"),
    ] {
        let body = answer.json();
        assert_eq!((answer.status, &body["type"], &body["error"]["type"]), (status, &json!("error"), &json!(kind)));
        assert_eq!(answer.header("content-length"), [answer.text.len().to_string()]);
    }
}
