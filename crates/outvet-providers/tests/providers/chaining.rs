//! `previous_response_id`, and the ways back to replayed history.

use outvet::{Conversation, Outcome};
use outvet_providers::SetupError;
use outvet_testkit::{Received, Scripted, Step};
use serde_json::json;

use crate::{BAD, GOOD, client, contract, extra, play, play_from};

fn response(id: &str, text: &str) -> Step {
    Step::reply("responses", text, "stop").replacing("resp_1", id)
}

fn not_found() -> Step {
    let error =
        json!({"message": "Not found.", "type": "invalid_request_error", "code": "previous_response_not_found"});
    Step::json(400, json!({"error": error}))
}

fn continuing(id: &str) -> Conversation {
    let mut conversation = Conversation::from("Go on.");
    conversation.previous_response_id = Some(id.to_owned());
    conversation
}

/// The id that each request names, and how many turns it sends.
fn links(received: &[Received]) -> Vec<(Option<&str>, usize)> {
    let bodies = received.iter().map(|request| &request.body);
    bodies.map(|body| (body["previous_response_id"].as_str(), body["input"].as_array().unwrap().len())).collect()
}

#[tokio::test]
async fn feedback_follows_the_failed_response_with_instructions_and_format() {
    let steps = [response("a", BAD), response("b", BAD), response("c", GOOD)];
    let played = play("responses", steps, |_| {}).await.ends(Outcome::Completed, 3);
    assert_eq!(links(&played.received), [(None, 1), (Some("a"), 1), (Some("b"), 1)]);
    let first = &played.received[0].body;
    let last = &played.received[2].body;
    assert_eq!((&first["instructions"], &first["text"]), (&last["instructions"], &last["text"]));
    assert!(last["input"][0]["content"].as_str().unwrap().contains("sizes[1]"));
    assert_eq!((played.result.response_id.as_deref(), crate::totals(played.result.usage)), (Some("c"), (300, 30)));
}

#[tokio::test]
async fn a_refused_id_falls_back_to_replay_for_the_rest_of_the_run() {
    let retention = Step::error("responses", 400, "Not available under Zero Data Retention.");
    for refusal in [not_found(), retention] {
        let steps = [response("a", BAD), refusal, response("b", BAD), response("c", GOOD)];
        let played = play("responses", steps, |_| {}).await.ends(Outcome::Completed, 4);
        assert_eq!(links(&played.received), [(None, 1), (Some("a"), 1), (None, 3), (None, 5)]);
        assert_eq!(played.result.warnings.len(), 1);
    }
}

#[tokio::test]
async fn what_is_not_stored_is_replayed() {
    let steps = [response("a", BAD), response("b", GOOD)];
    let by_choice = play("responses", steps.clone(), |options| options.extra = extra(json!({"store": false}))).await;
    let steps = steps.map(|step| step.replacing(r#""tools":[]"#, r#""tools":[],"store":false"#));
    for played in [by_choice, play("responses", steps, |_| {}).await] {
        assert_eq!(links(&played.ends(Outcome::Completed, 2).received), [(None, 1), (None, 3)]);
    }
}

#[tokio::test]
async fn a_reply_from_a_server_that_ignored_the_id_is_dropped() {
    let steps = [response("a", BAD), response("b", GOOD)]
        .map(|step| step.replacing(r#""tools":[]"#, r#""tools":[],"previous_response_id":null"#));
    let played = play("responses", steps, |_| {}).await.ends(Outcome::Completed, 3);
    assert_eq!(links(&played.received), [(None, 1), (Some("a"), 1), (None, 3)]);
    assert_eq!((played.result.attempts.len(), crate::totals(played.result.usage)), (2, (300, 30)));
}

#[tokio::test]
async fn the_callers_id_is_kept_through_a_replay_and_never_dropped() {
    let steps = [response("a", BAD), not_found(), response("b", GOOD)];
    let played = play_from(continuing("mine"), "responses", steps, |_| {}).await.ends(Outcome::Completed, 3);
    assert_eq!(links(&played.received), [(Some("mine"), 1), (Some("a"), 1), (Some("mine"), 3)]);
    play_from(continuing("mine"), "responses", [not_found()], |_| {}).await.fails(1, "previous_response_not_found");
}

#[tokio::test]
async fn an_aborted_turn_is_sent_after_the_last_stored_one() {
    let steps = [response("a", BAD), Step::stream("responses", BAD, "stop"), response("c", GOOD)];
    let played = play("responses", steps, |options| options.stream = true).await.ends(Outcome::Completed, 3);
    assert_eq!(links(&played.received), [(None, 1), (Some("a"), 1), (Some("a"), 3)]);
}

#[tokio::test]
async fn other_apis_refuse_an_id_before_asking() {
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    for api in ["chat", "anthropic", "gemini"] {
        let result = client(api, &server.url, |_| {}).run(&contract(), continuing("mine")).await;
        assert!(matches!(result, Err(SetupError::Usage(message)) if message.contains("Responses")));
    }
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn a_turn_is_sent_again_with_its_phase_and_its_encrypted_reasoning() {
    let unstored = |options: &mut outvet_providers::Options| options.extra = extra(json!({"store": false}));
    let after = |reasoning: &str| response("a", BAD).replacing(r#""output":["#, &format!(r#""output":[{reasoning},"#));
    let sealed = after(r#"{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2Vj"}"#);
    let bare = after(r#"{"type": "reasoning", "id": "rs_1", "summary": []}"#);
    for first in [response("a", BAD), bare] {
        let played = play("responses", [first, response("b", GOOD)], unstored).await;
        assert_eq!(
            played.received[1].body["input"][1],
            json!({"role": "assistant", "content": BAD, "phase": "final_answer"})
        );
    }
    let refusal = Step::error("responses", 400, "The encrypted content could not be verified.");
    let played = play("responses", [sealed, refusal, response("b", GOOD)], unstored).await.ends(Outcome::Completed, 3);
    let input = &played.received[1].body["input"];
    assert_eq!([&input[1]["encrypted_content"], &input[2]["phase"], &input[3]["id"]], ["c2Vj", "commentary", "msg_1"]);
    assert_eq!(links(&played.received), [(None, 1), (None, 5), (None, 3)]);
}
