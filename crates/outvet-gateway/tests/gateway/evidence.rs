//! Sources in requests, and spans in answers.

use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::serving::{Gateway, Setup};
use crate::{CHAT, GOOD, RESPONSES};

fn schema() -> Value {
    json!({"type": "object", "properties": {"score": {"type": "integer", "x-evidence": true}}, "required": ["score"]})
}

fn spans(start: usize) -> Value {
    json!([{"path": "$.score", "source": "input", "start": start, "end": start + 1, "text": "7"}])
}

fn start(model: &str, api: &str) -> Gateway {
    Gateway::start(Setup::of(model), vec![Step::reply(api, GOOD, "stop"); 12])
}

#[test]
fn a_check_needs_its_sources() {
    let gateway = start("openai:m", "responses");
    let check = |sources| gateway.post("/v1/check", &json!({"contract": schema(), "reply": GOOD, "sources": sources}));
    assert_eq!(check(json!("😀 7")).json()["evidence"], spans(2));
    assert_eq!(check(json!({"input": "17"})).json()["errors"][0]["type"], "no_evidence");
    for wrong in [Value::Null, json!({"inptu": "7"}), json!({"input": 7})] {
        assert_eq!(check(wrong).status, 400);
    }
    assert_eq!(check(json!("7 ".repeat(1 << 19))).status, 413);
}

#[test]
fn only_the_users_turns_are_evidence() {
    for (model, api) in [("openai-chat:m", "chat"), ("anthropic:m", "anthropic")] {
        let gateway = start(model, api);
        let ask = |first: &str, stream: bool| {
            let turns =
                [("system", "7"), ("user", first), ("assistant", "7"), ("developer", "7"), ("user", "Score it.")];
            let messages = turns.map(|(role, content)| json!({"role": role, "content": content}));
            gateway.post(CHAT, &json!({"outvet": {"contract": schema()}, "messages": messages, "stream": stream}))
        };
        assert_eq!(ask("It is 7.", false).json()["outvet"]["evidence"], spans(6), "{model}");
        assert_eq!(ask("It is 7.", true).events().last().unwrap()["outvet"]["evidence"], spans(6));
        assert_eq!(ask("It is 8.", false).json()["error"]["report"]["errors"][0]["type"], "no_evidence");
    }
}

#[test]
fn turns_that_the_gateway_has_not_seen_are_no_evidence() {
    let gateway = start("openai:m", "responses");
    let ask = |input: &str, sources: Value| {
        let own = json!({"contract": schema(), "sources": sources});
        gateway.post(RESPONSES, &json!({"outvet": own, "input": input, "previous_response_id": "resp_0"}))
    };
    assert_eq!(ask("7", Value::Null).json()["outvet"]["evidence"], spans(0));
    assert_eq!(ask("Again.", json!("It is 7.")).json()["outvet"]["evidence"], spans(6));
    assert_eq!(ask("Again.", Value::Null).status, 422);
}

#[test]
fn marks_in_a_requests_own_schema_hold() {
    let gateway = start("openai:m", "responses");
    let text = json!({"format": {"type": "json_schema", "name": "score", "schema": schema()}});
    let unmarked = json!({"type": "object", "properties": {"score": {"type": "integer"}}, "required": ["score"]});
    for own in [Value::Null, json!({"contract": unmarked})] {
        let ask = |input| gateway.post(RESPONSES, &json!({"outvet": own, "text": text, "input": input})).status;
        assert_eq!([ask("7"), ask("8")], [200, 422]);
    }
    assert_eq!(gateway.post(RESPONSES, &json!({"outvet": {"sources": "7"}, "input": "7"})).status, 400);
}
