//! What a run did otherwise than planned.

use outvet_testkit::Step;
use serde_json::json;

use crate::serving::{Gateway, KEY, Setup};
use crate::{BAD, CHAT, GOOD, QUESTION, RESPONSES, request};

#[test]
fn warnings_reach_the_client_and_the_log() {
    let rejection = Step::error("chat", 400, &format!("Bad schema for {QUESTION}"));
    for (route, stream, reply, status) in
        [(CHAT, false, GOOD, 200), (RESPONSES, true, GOOD, 200), (CHAT, false, BAD, 422)]
    {
        let mut gateway = Gateway::start(Setup::of("openai-chat:m"), [rejection.clone(), Step::chat(reply, "stop")]);
        let answer = gateway.post(route, &request(route, json!({"stream": stream})));
        let told = answer.header("x-outvet-warning");
        assert_eq!((answer.status, told.len()), (status, 1), "{answer:?}");
        assert!(told[0].contains("rejected the request's format") && told[0].contains(QUESTION), "{told:?}");
        let logged = gateway.next_event("request");
        assert!(logged["warnings"][0].as_str().unwrap().contains("rejected the request's format"), "{logged}");
        assert!(!logged.to_string().contains("secret"), "{logged}");
    }
}

#[test]
fn a_run_that_goes_as_planned_has_no_warning() {
    let mut gateway = Gateway::start(Setup::of("openai-chat:m"), [Step::chat(GOOD, "stop")]);
    let answer = gateway.post(CHAT, &request(CHAT, json!({})));
    assert_eq!((answer.status, answer.header("x-outvet-warning")), (200, vec![]));
    assert_eq!(gateway.next_event("request").get("warnings"), None);
}

#[test]
fn a_providers_words_stay_one_short_header() {
    let words = format!("schema {KEY} 円\r\nset-cookie: a=b {}", "円".repeat(999));
    let gateway =
        Gateway::start(Setup::of("openai-chat:m"), [Step::error("chat", 400, &words), Step::chat(GOOD, "stop")]);
    let answer = gateway.post(CHAT, &request(CHAT, json!({})));
    let told = answer.header("x-outvet-warning")[0];
    assert!(told.is_ascii() && told.len() < 400 && told.contains(r"\u{5186}") && !told.contains(KEY), "{told}");
    assert!(answer.header("set-cookie").is_empty());
}
