//! Weaker formats after a rejection, and larger caps after a cut.

use outvet::Outcome;
use outvet_testkit::{Received, Step};
use serde_json::json;

use crate::{APIS, BAD, GOOD, extra, play};

pub fn rejection(api: &str) -> Step {
    let message = match api {
        "anthropic" => "output_config.format.schema: For 'integer' type, property 'maximum' is not supported",
        "gemini" => "Request contains an invalid argument.",
        _ => "Invalid schema for response_format 'reply': In context=(), 'maximum' is not permitted.",
    };
    Step::error(api, 400, message)
}

fn formats(received: &[Received]) -> Vec<&'static str> {
    let format = |request: &Received| {
        let has = |words: [&str; 2]| words.iter().any(|word| request.text.contains(word));
        match (has(["\"json_schema\"", "responseJsonSchema"]), has(["json_object", "responseMimeType"])) {
            (true, _) => "schema",
            (_, true) => "json",
            _ => "text",
        }
    };
    received.iter().map(format).collect()
}

#[tokio::test]
async fn a_rejected_format_steps_down_and_the_reply_is_still_checked() {
    for api in APIS {
        let steps = [
            rejection(api),
            rejection(api),
            rejection(api),
            Step::reply(api, BAD, "stop"),
            Step::reply(api, GOOD, "stop"),
        ];
        let played = play(api, steps, |_| {}).await.ends(Outcome::Completed, 5);
        let json_mode = if api == "anthropic" { "text" } else { "json" };
        assert_eq!(formats(&played.received), ["schema", "schema", json_mode, "text", "text"], "{api}");
        assert_ne!(played.received[0].body, played.received[1].body);
        assert_eq!((played.result.attempts.len(), played.result.warnings.len()), (2, 3));
        assert_eq!(played.events("warning"), played.result.warnings);
        play(api, [rejection(api)], |_| {}).await.fails(4, "HTTP 400");
    }
}

#[tokio::test]
async fn a_host_without_schemas_starts_at_json_mode_with_the_schema_in_the_prompt() {
    let played = play("deepseek", [Step::chat(GOOD, "stop")], |_| {}).await.ends(Outcome::Completed, 1);
    assert!(played.result.warnings.is_empty());
    assert!(played.received[0].body["messages"][0]["content"].as_str().unwrap().contains("sizes"));
    let played = play("deepseek", [rejection("chat"), Step::chat(GOOD, "stop")], |_| {}).await;
    assert_eq!(formats(&played.ends(Outcome::Completed, 2).received), ["json", "text"]);
}

fn caps(received: &[Received], pointer: &str) -> Vec<Option<u64>> {
    received.iter().map(|request| request.body.pointer(pointer).and_then(|cap| cap.as_u64())).collect()
}

#[tokio::test]
async fn the_cap_doubles_up_to_the_bound() {
    let pointers = ["/max_output_tokens", "/max_tokens", "/max_tokens", "/generationConfig/maxOutputTokens"];
    for (api, pointer) in APIS.into_iter().zip(pointers) {
        let cut = Step::reply(api, GOOD, "length");
        let within = |steps: Vec<Step>, bound| {
            play(api, steps, move |options| {
                (options.max_output_tokens, options.output_token_bound) = (Some(100), Some(bound))
            })
        };
        let played = within(vec![cut.clone(), cut.clone(), Step::reply(api, GOOD, "stop")], 300)
            .await
            .ends(Outcome::Completed, 3);
        assert_eq!(caps(&played.received, pointer), [Some(100), Some(200), Some(300)]);
        assert_eq!(crate::totals(played.result.usage), (300, 30));
        within(vec![cut.clone()], 200).await.ends(Outcome::Truncated, 2);
        within(vec![cut], 100_000).await.ends(Outcome::Truncated, 3);
    }
}

#[tokio::test]
async fn without_a_bound_only_outvets_own_cap_is_raised() {
    let cut = || [Step::reply("anthropic", GOOD, "length")];
    let played = play("anthropic", cut(), |_| {}).await.ends(Outcome::Truncated, 3);
    assert_eq!(caps(&played.received, "/max_tokens"), [Some(8192), Some(16384), Some(32768)]);
    let played = play("anthropic", cut(), |options| options.extra = extra(json!({"max_tokens": 70}))).await;
    assert_eq!(caps(&played.ends(Outcome::Truncated, 1).received, "/max_tokens"), [Some(70)]);
    let full = Step::reply("anthropic", GOOD, "model_context_window_exceeded");
    play("anthropic", [full], |_| {}).await.ends(Outcome::Truncated, 1);
    play("chat", [Step::chat(GOOD, "length")], |_| {}).await.ends(Outcome::Truncated, 1);
}

#[tokio::test]
async fn a_servers_own_cap_is_doubled_within_a_bound() {
    let steps = [Step::chat(GOOD, "length"), Step::chat(GOOD, "stop")];
    let played = play("vllm", steps, |options| options.output_token_bound = Some(99)).await.ends(Outcome::Completed, 2);
    assert_eq!(caps(&played.received, "/max_tokens"), [None, Some(20)]);
}
