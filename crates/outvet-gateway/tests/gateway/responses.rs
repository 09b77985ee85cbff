//! The output of Responses, which a client sends back in its next request.

use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::serving::{Gateway, Setup};
use crate::{BAD, GOOD, RESPONSES, request};

fn reasoning(id: &str) -> Value {
    json!({"id": id, "type": "reasoning", "summary": [], "encrypted_content": "c2VjcmV0"})
}

fn message(id: &str, phase: &str, text: Option<&str>) -> Value {
    let part = text.map(|text| json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []}));
    json!({"id": id, "type": "message", "status": "completed", "role": "assistant", "phase": phase, "content": Vec::from_iter(part)})
}

fn response(output: Value) -> Step {
    Step::json(200, json!({"id": "resp_1", "status": "completed", "output": output}))
}

/// Whole and streamed, the client gets these items and no other text.
fn assert_output(script: &[Step], mut more: Value, expected: &Value) {
    let ask = |more| Gateway::start(Setup::of("openai:m"), script.to_vec()).post(RESPONSES, &request(RESPONSES, more));
    assert_eq!(&ask(more.clone()).json()["output"], expected);
    more["stream"] = true.into();
    let events = ask(more).events();
    let all = |kind: &str, field: &str| -> Value {
        events.iter().filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
    };
    assert_eq!(&all("response.output_item.done", "item"), expected);
    assert_eq!(&all("response.completed", "response")[0]["output"], expected);
    let texts = expected.as_array().unwrap().iter().filter_map(|item| item["content"][0].get("text").cloned());
    assert_eq!(all("response.output_text.delta", "delta"), texts.collect::<Value>());
}

#[test]
fn a_turn_that_calls_tools_keeps_its_items_without_their_text() {
    let call = json!({"id": "fc_1", "type": "function_call", "call_id": "c1", "name": "look_up", "arguments": "{}"});
    let turn = response(json!([reasoning("rs_1"), message("msg_1", "commentary", Some(BAD)), call]));
    let tools = json!({"tools": [{"type": "function", "name": "look_up"}]});
    assert_output(&[turn], tools, &json!([reasoning("rs_1"), message("msg_1", "commentary", None), call]));
}

#[test]
fn a_value_takes_the_place_of_the_text_in_the_last_attempts_items() {
    let search = json!({"id": "ws_2", "type": "web_search_call", "status": "completed"});
    let items = |aside, answer| {
        json!([
            reasoning("rs_2"),
            message("msg_2", "commentary", aside),
            search,
            message("msg_3", "final_answer", Some(answer))
        ])
    };
    let first = response(json!([reasoning("rs_1"), message("msg_1", "final_answer", Some(BAD))]));
    let second = response(items(Some(BAD), "```json\n{\"score\": \"7\"}\n```"));
    assert_output(&[first, second], json!({}), &items(None, GOOD));
}

#[test]
fn a_value_that_came_in_two_messages_is_given_once() {
    let halves =
        json!([message("msg_1", "final_answer", Some("{\"score\"")), message("msg_2", "final_answer", Some(": 7}"))]);
    let expected = json!([message("msg_1", "final_answer", None), message("msg_2", "final_answer", Some(GOOD))]);
    assert_output(&[response(halves)], json!({}), &expected);
}
