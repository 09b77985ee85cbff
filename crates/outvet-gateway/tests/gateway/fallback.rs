//! The fallback model.

use outvet_testkit::{Scripted, Step};
use serde_json::{Value, json};

use crate::serving::{Answer, Gateway, KEY, Setup};
use crate::{BAD, CHAT, GOOD, QUESTION, RESPONSES, request};

/// A provider's name, its API, and the start of the names of its variables.
type Provider = (&'static str, &'static str, &'static str);

const OPENAI_CHAT: Provider = ("openai-chat", "chat", "OPENAI");
const OPENAI: Provider = ("openai", "responses", "OPENAI");
const ANTHROPIC: Provider = ("anthropic", "anthropic", "ANTHROPIC");

/// The upstream never gets it right, and the fallback does at once.
fn ask((name, api, _): Provider, fallback: Provider, route: &str, more: Value) -> (Answer, Gateway, Scripted) {
    let (fallback_name, fallback_api, prefix) = fallback;
    let server = Scripted::start([Step::reply(fallback_api, GOOD, "stop")]);
    let setup = Setup {
        fallback_model: Some(format!("{fallback_name}:big")),
        variables: vec![
            (format!("{prefix}_BASE_URL"), server.url.clone()),
            (format!("{prefix}_API_KEY"), "sk-fallback-0123456789".to_owned()),
        ],
        ..Setup::of(&format!("{name}:m"))
    };
    let gateway = Gateway::start(setup, [Step::reply(api, BAD, "stop")]);
    (gateway.post(route, &request(route, more)), gateway, server)
}

fn turns(route: &str, turns: Value) -> Value {
    let name = if route == CHAT { "messages" } else { "input" };
    json!({name: turns})
}

#[test]
fn a_fallback_of_another_provider_takes_over_with_the_whole_conversation() {
    let history = json!([
        {"role": "system", "content": "Be strict."},
        {"role": "user", "content": "First question."},
        {"role": "assistant", "content": "First answer."},
        {"role": "user", "content": QUESTION},
    ]);
    for (upstream, fallback, route) in [
        (OPENAI_CHAT, ANTHROPIC, CHAT),
        (OPENAI, ANTHROPIC, RESPONSES),
        (OPENAI, OPENAI_CHAT, RESPONSES),
        (ANTHROPIC, OPENAI_CHAT, CHAT),
    ] {
        let (answer, mut gateway, server) = ask(upstream, fallback, route, turns(route, history.clone()));
        assert_eq!((answer.status, &answer.json()["model"]), (200, &json!("big")), "{answer:?}");
        let received = &server.received()[0];
        for sent in [&gateway.upstream.received()[0], received] {
            for words in ["Be strict.", "First question.", "First answer.", QUESTION] {
                assert_eq!(sent.text.matches(words).count(), 1, "{words} in {}", sent.text);
            }
        }
        assert!(received.text.contains("maximum of 10") && !format!("{received:?}").contains(KEY), "{received:?}");
        let warning = format!("the fallback model {}:big takes over", fallback.0);
        assert_eq!(answer.header("x-outvet-warning"), [&warning]);
        assert_eq!(gateway.next_event("request")["warnings"], json!([warning]));
    }
}

#[test]
fn a_request_that_another_api_cannot_carry_stays_with_the_upstream_and_says_so() {
    let question = json!({"role": "user", "content": QUESTION});
    for (upstream, route, more) in [
        (OPENAI_CHAT, CHAT, json!({"tools": [{"type": "function", "function": {"name": "look_up"}}]})),
        (OPENAI_CHAT, CHAT, turns(CHAT, json!([question, {"role": "tool", "tool_call_id": "c1", "content": "7"}]))),
        (OPENAI_CHAT, CHAT, turns(CHAT, json!([question, {"role": "assistant", "content": "It is"}]))),
        (OPENAI_CHAT, CHAT, turns(CHAT, json!([question, {"role": "system", "content": "Be strict."}, question]))),
        (OPENAI, RESPONSES, json!({"previous_response_id": "resp_0"})),
    ] {
        let (answer, mut gateway, server) = ask(upstream, ANTHROPIC, route, more);
        assert_eq!((answer.status, server.received().len()), (422, 0), "{answer:?}");
        let warning = "the fallback model anthropic:big cannot be sent this request";
        assert_eq!(answer.header("x-outvet-warning"), [warning]);
        assert_eq!(gateway.next_event("request")["warnings"], json!([warning]));
    }
}

#[test]
fn a_fallback_stores_no_more_than_the_request_asks() {
    for (upstream, route, more, store) in [
        (OPENAI_CHAT, CHAT, json!({}), json!(false)),
        (ANTHROPIC, RESPONSES, json!({"store": false}), json!(false)),
        (ANTHROPIC, RESPONSES, json!({}), Value::Null),
    ] {
        let (_, _, server) = ask(upstream, OPENAI, route, more);
        assert_eq!(server.received()[0].body["store"], store);
    }
}

#[test]
fn a_fallback_of_the_same_provider_gets_the_tools_too() {
    let setup = Setup { fallback_model: Some("openai-chat:big".to_owned()), ..Setup::of("openai-chat:m") };
    let gateway = Gateway::start(setup, [BAD, BAD, GOOD].map(|text| Step::chat(text, "stop")));
    let tools = json!([{"type": "function", "function": {"name": "look_up"}}]);
    let answer = gateway.post(CHAT, &request(CHAT, json!({"tools": tools}))).json();
    assert_eq!((&answer["model"], &answer["choices"][0]["message"]["content"]), (&json!("big"), &json!(GOOD)));
    let last = &gateway.upstream.received()[2].body;
    assert_eq!((&last["model"], &last["tools"]), (&json!("big"), &tools));
}
