//! Ollama's own API, and the way back to `/v1`.

use outvet::{Attachment, Message, Outcome, Usage};
use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::{BAD, GOOD, Played, extra, play, play_from};

fn last_line(text: &str, reason: &str) -> Value {
    let message = json!({"role": "assistant", "content": text});
    json!({"message": message, "done": true, "done_reason": reason, "prompt_eval_count": 100, "eval_count": 10})
}

fn answer(text: &str) -> Step {
    Step::json(200, last_line(text, "stop"))
}

fn lines(text: &str, last: &Value) -> Step {
    let thought = json!({"message": {"content": "", "thinking": "Perhaps {}?"}, "done": false});
    let pieces = text.chars().map(|piece| json!({"message": {"content": piece}, "done": false}));
    let body: String = [thought].into_iter().chain(pieces).map(|line| format!("{line}\n")).collect();
    Step::text(200, "application/x-ndjson", &format!("{body}{last}"))
}

fn paths(played: &Played) -> Vec<&str> {
    played.received.iter().map(|request| request.path.as_str()).collect()
}

#[tokio::test]
async fn a_retry_keeps_a_long_document_in_a_context_that_holds_it() {
    let document = "Twelve crates arrived. ".repeat(2000);
    let played = play_from(document.clone().into(), "ollama", [answer(BAD), answer(GOOD)], |_| {}).await;
    let played = played.ends(Outcome::Completed, 2);
    assert_eq!((paths(&played), played.result.usage), (vec!["/api/chat"; 2], Usage::new(200, 20)));
    let retry = &played.received[1].body;
    assert_eq!([&retry["truncate"], &retry["shift"], &retry["stream"]], [false; 3]);
    assert_eq!((&retry["messages"][1]["content"], &retry["options"]["num_ctx"]), (&json!(document), &json!(32768)));
    assert_eq!(retry["format"]["type"], "object");
    // A short prompt leaves the server's own setting alone.
    assert_eq!(play("ollama", [answer(GOOD)], |_| {}).await.received[0].body["options"], json!({}));
}

#[tokio::test]
async fn an_overflow_doubles_the_context_once_and_is_then_reported() {
    let overflow = || Step::json(400, json!({"error": "request (9351 tokens) exceeds the available context size"}));
    let played = play("ollama", [overflow()], |_| {}).await.fails(2, "exceeds the available context size");
    assert_eq!((paths(&played), &played.received[1].body["options"]["num_ctx"]), (vec!["/api/chat"; 2], &json!(8192)));
    let own = play("ollama", [overflow()], |options| options.extra = extra(json!({"options": {"num_ctx": 512}})));
    assert_eq!(own.await.fails(1, "exceeds").received[0].body["options"]["num_ctx"], 512);
}

#[tokio::test]
async fn a_stream_of_lines_needs_its_last_line() {
    let streamed =
        |last: Value| play("ollama", [lines(GOOD, &last)], |options| (options.stream, options.retries) = (true, 0));
    let played = streamed(last_line("", "stop")).await.ends(Outcome::Completed, 1);
    assert_eq!((played.text.as_str(), played.events("item").len()), (GOOD, 2));
    streamed(last_line("", "length")).await.ends(Outcome::Truncated, 1);
    streamed(last_line("", "unload")).await.fails(1, "unload");
    streamed(json!({"error": "the runner stopped"})).await.fails(1, "the runner stopped");
    streamed(json!({"done": false})).await.fails(1, "ended before");
}

#[tokio::test]
async fn options_of_chat_completions_and_images_keep_their_meaning() {
    let message = Message::user("Go.").with_attachment(Attachment::from_bytes("image/png", b"picture"));
    let played = play_from(vec![message].into(), "ollama", [answer(GOOD)], |options| {
        options.base_url = options.base_url.take().map(|url| url + "/proxy/v1/");
        options.temperature = Some(0.5);
        options.seed = Some(7);
        options.extra = extra(
            json!({"max_tokens": 70, "top_p": 0.25, "stop": "END", "reasoning_effort": "none", "options": {"top_k": 3}}),
        );
    });
    let request = played.await.ends(Outcome::Completed, 1).received.remove(0);
    let options = json!({"temperature": 0.5, "seed": 7, "num_predict": 70, "top_p": 0.25, "stop": ["END"], "top_k": 3});
    assert_eq!((&*request.path, &request.body["options"]), ("/proxy/api/chat", &options));
    assert_eq!(
        (&request.body["think"], &request.body["messages"][1]["images"]),
        (&json!(false), &json!(["cGljdHVyZQ=="]))
    );
}

#[tokio::test]
async fn a_server_with_only_v1_is_asked_there_with_a_warning() {
    for missing in [
        Step::text(404, "text/plain", "404 page not found"),
        Step::json(404, json!({"error": "Not found"})),
        Step::json(405, json!({"detail": "Method Not Allowed"})),
        Step::text(403, "text/html", "<html>Forbidden</html>"),
        Step::text(200, "text/html", "<html>Welcome</html>"),
        Step::text(302, "text/plain", ""),
    ] {
        let steps = [missing, Step::chat(BAD, "stop"), Step::chat(GOOD, "stop")];
        let played = play("ollama", steps, |options| options.max_output_tokens = Some(70)).await;
        assert_eq!(paths(&played), ["/api/chat", "/v1/chat/completions", "/v1/chat/completions"]);
        assert_eq!(played.received[2].body["max_tokens"], 70);
        assert!(played.ends(Outcome::Completed, 3).events("warning")[0].contains("drops the oldest turns"));
    }
    play("ollama", [Step::json(404, json!({"error": "model 'm' not found"}))], |_| {}).await.fails(1, "'m' not found");
}

#[tokio::test]
async fn turns_in_chats_own_form_go_to_v1_unless_they_are_translated() {
    for (is_translated, path, warnings) in [(true, "/api/chat", 0), (false, "/v1/chat/completions", 1)] {
        let played = play("ollama", [Step::chat(GOOD, "stop")], |options| {
            options.opening = Some([json!({"role": "user", "content": "Go."})].into());
            options.is_opening_translated = is_translated;
        });
        let played = played.await.ends(Outcome::Completed, 1);
        assert_eq!((paths(&played), played.events("warning").len()), (vec![path], warnings));
    }
}
