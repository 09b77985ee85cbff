//! What goes to the upstream, and what becomes of its errors.

use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::serving::{Gateway, KEY, Setup};
use crate::{BAD, CHAT, GOOD, RESPONSES, request};

fn error(status: u16, code: &str) -> Step {
    Step::json(status, json!({"error": {"message": format!("Not with {KEY}."), "code": code, "param": "messages"}}))
}

#[test]
fn an_error_that_the_client_can_act_on_keeps_its_status_code_and_wait() {
    let limited = || error(429, "rate_limit_exceeded");
    let never = || vec![("x-should-retry", "false")];
    for (step, status, code, advice) in [
        (error(400, "context_length_exceeded"), 400, "context_length_exceeded", never()),
        (error(413, "request_too_large"), 413, "request_too_large", never()),
        (Step::text(413, "text/html", "<h1>Too large</h1>"), 413, "provider_error", never()),
        (limited().header("retry-after", "7"), 429, "rate_limit_exceeded", vec![("retry-after", "7")]),
        (limited().header("retry-after", "900"), 429, "rate_limit_exceeded", vec![("retry-after", "900")]),
        (limited().header("retry-after-ms", "1200"), 429, "rate_limit_exceeded", vec![("retry-after", "2")]),
        (limited(), 429, "rate_limit_exceeded", vec![]),
        (error(429, "insufficient_quota"), 429, "insufficient_quota", never()),
        (error(401, "invalid_api_key"), 502, "provider_error", never()),
        (error(403, "forbidden"), 502, "provider_error", never()),
        (error(503, "overloaded"), 502, "provider_error", never()),
    ] {
        for (model, route) in [("openai-chat:m", CHAT), ("anthropic:m", RESPONSES)] {
            let answer = Gateway::start(Setup::of(model), [step.clone()]).post(route, &request(route, json!({})));
            assert_eq!((answer.status, &answer.json()["error"]["code"]), (status, &json!(code)), "{answer:?}");
            let told =
                ["retry-after", "x-should-retry"].map(|name| answer.header(name).first().map(|value| (name, *value)));
            assert_eq!(told.into_iter().flatten().collect::<Vec<_>>(), advice, "{answer:?}");
            assert!(!answer.text.contains(KEY), "{answer:?}");
        }
    }
}

#[test]
fn an_error_after_a_failed_attempt_has_its_report() {
    let gateway =
        Gateway::start(Setup::of("openai-chat:m"), [Step::chat(BAD, "stop"), error(400, "context_length_exceeded")]);
    let answer = gateway.post(CHAT, &request(CHAT, json!({})));
    let error = &answer.json()["error"];
    assert_eq!((answer.status, &error["param"]), (400, &json!("messages")));
    assert_eq!(error["report"]["errors"][0]["path"], "$.score");
}

#[test]
fn a_seed_keeps_its_sign() {
    for (seed, sent) in [(-1, [-1, -1]), (-5, [-5, -6]), (5, [5, 6])] {
        let gateway = Gateway::start(Setup::of("openai-chat:m"), [BAD, GOOD].map(|text| Step::chat(text, "stop")));
        assert_eq!(gateway.post(CHAT, &request(CHAT, json!({"seed": seed}))).status, 200);
        let seeds: Value = gateway.upstream.received().iter().map(|request| request.body["seed"].clone()).collect();
        assert_eq!(seeds, json!(sent));
    }
}
