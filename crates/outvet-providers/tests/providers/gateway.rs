//! What a gateway needs from a session.

use std::time::Duration;

use outvet::{Message, Outcome};
use outvet_providers::{ErrorDetails, Options, Session};
use outvet_testkit::{Scripted, Step};
use serde_json::json;

use crate::{BAD, GOOD, KEY, client, contract, play, play_from};

async fn session(api: &str, steps: impl IntoIterator<Item = Step>, change: impl FnOnce(&mut Options)) -> Session {
    let server = Scripted::start(steps);
    let (mut session, mut run) = client(api, &server.url, change).start(&contract(), "Go.").unwrap();
    while let Some(reply) = session.ask(&mut run, &mut |_| {}).await {
        run.handle_reply(reply);
    }
    session
}

#[tokio::test]
async fn the_error_that_ends_a_run_keeps_its_status_code_and_wait() {
    let error = json!({"error": {"code": "rate_limit_exceeded", "param": KEY, "message": "Slow down."}});
    let busy = |wait| Step::json(429, error.clone()).header("retry-after", wait);
    let expected = ErrorDetails {
        status: Some(429),
        code: Some("rate_limit_exceeded".into()),
        param: Some("[hidden]".into()),
        wait: Some(Duration::from_secs(7)),
        is_quota: false,
    };
    assert_eq!(session("chat", [busy("7")], |options| options.retries = 0).await.failure, Some(expected));
    assert_eq!(session("chat", [busy("0"), Step::chat(GOOD, "stop")], |_| {}).await.failure, None);
    let spent = Step::json(429, json!({"error": {"type": "insufficient_quota"}}));
    assert!(session("chat", [spent], |_| {}).await.failure.unwrap().is_quota);
}

#[tokio::test]
async fn the_last_body_is_that_of_the_last_answer() {
    let steps = [Step::reply("responses", BAD, "stop"), Step::reply("responses", GOOD, "stop")];
    let opening = [json!({"role": "user", "content": "Go."})];
    let session = session("responses", steps, |options| options.opening = Some(opening.into())).await;
    assert_eq!(session.last_body.unwrap()["output"][1]["content"][0]["text"], GOOD);
}

#[tokio::test]
async fn a_negative_seed_keeps_its_sign_on_every_attempt() {
    for (seed, sent) in [(-1_i64, [-1, -1]), (-2, [-2, -3]), (7, [7, 8])] {
        let steps = [Step::chat(BAD, "stop"), Step::chat(GOOD, "stop")];
        let played = play("vllm", steps, |options| options.seed = Some(seed.cast_unsigned())).await;
        assert_eq!([&played.received[0].body["seed"], &played.received[1].body["seed"]], sent);
    }
}

#[tokio::test]
async fn native_turns_replace_all_of_the_callers_and_no_feedback() {
    let turns = vec![Message::user("Hello."), Message::assistant("Hello."), Message::user("Go.")];
    let opening = [json!({"role": "user", "name": "ann", "content": "Go."})];
    let steps = [Step::chat(BAD, "stop"), Step::chat(GOOD, "stop")];
    let played = play_from(turns.into(), "chat", steps, |options| options.opening = Some(opening.into())).await;
    let sent = &played.ends(Outcome::Completed, 2).received[1].body["messages"];
    assert_eq!(
        (sent.as_array().unwrap().len(), &sent[1]["name"], &sent[2]["content"]),
        (4, &json!("ann"), &json!(BAD))
    );
}

#[tokio::test]
async fn another_providers_fallback_follows_native_turns_only_if_they_are_translated() {
    if !crate::is_run_again() {
        let fallback = Scripted::start([Step::reply("responses", GOOD, "stop")]);
        crate::run_again_with(&[("OPENAI_BASE_URL", &fallback.url)]);
        let [request] = &fallback.received()[..] else { panic!() };
        assert_eq!(request.body["input"][0], json!({"role": "user", "content": "Go."}));
        return assert_eq!(
            (request.body["input"].as_array().unwrap().len(), &request.body["store"]),
            (5, &json!(false))
        );
    }
    for (is_translated, outcome, requests, words) in
        [(true, Outcome::Completed, 2, "takes over"), (false, Outcome::Exhausted, 3, "cannot be sent")]
    {
        let played = play("groq", [Step::chat(BAD, "stop")], |options| {
            options.opening = Some([json!({"role": "user", "name": "ann", "content": "Go."})].into());
            options.is_opening_translated = is_translated;
            options.store = Some(false);
            options.fallback_model = Some("openai:big".into());
        });
        assert!(played.await.ends(outcome, requests).result.warnings[0].contains(words));
    }
}
