//! Where the servers of one API differ.

use outvet::Outcome;
use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::{APIS, BAD, GOOD, extra, play, reply};

fn failed_generation(message: &str, text: &str) -> Step {
    Step::json(400, json!({"error": {"code": "json_validate_failed", "message": message, "failed_generation": text}}))
}

#[tokio::test]
async fn a_reply_inside_an_error_is_checked_and_gets_feedback() {
    for (message, text) in
        [("Generated JSON does not match the expected schema.", BAD), ("Failed to generate JSON.", "")]
    {
        let played = play("groq", [failed_generation(message, text), Step::chat(GOOD, "stop")], |_| {}).await;
        let played = played.ends(Outcome::Completed, 2);
        assert_eq!((played.result.attempts[0].reply.as_str(), played.result.warnings.len()), (text, 0));
        let retry = &played.received[1].body;
        assert_eq!(
            (retry["messages"].as_array().unwrap().len(), &retry["response_format"]["type"]),
            (4, &json!("json_schema"))
        );
    }
    let cut = failed_generation("Failed.", "max completion tokens reached before generating a valid document");
    play("groq", [cut], |_| {}).await.ends(Outcome::Truncated, 1);
    let call =
        failed_generation("Failed to call a function.", GOOD).replacing("json_validate_failed", "tool_use_failed");
    play("groq", [call], |_| {}).await.fails(1, "tool_use_failed");
}

fn thinking(stream: bool, message: &Value, reason: &str) -> Step {
    if stream {
        let last = json!({"choices": [{"delta": {}, "finish_reason": reason}]});
        Step::events(&[json!({"choices": [{"delta": message}]}), last, "[DONE]".into()])
    } else {
        Step::json(200, json!({"choices": [{"message": message, "finish_reason": reason}]}))
    }
}

#[tokio::test]
async fn reasoning_is_the_answer_only_if_it_is_one_value_and_all_that_a_schema_brought() {
    for stream in [false, true] {
        let ask = |provider, message: Value, reason| {
            play(provider, [thinking(stream, &message, reason)], move |options| options.stream = stream)
        };
        let only = |reasoning: &str| json!({"content": "", "reasoning_content": reasoning});
        let played = ask("lm-studio", only(GOOD), "stop").await.ends(Outcome::Completed, 1);
        assert!(played.events("warning")[0].contains("reasoning_content"));
        for draft in [
            only(&format!("Perhaps {GOOD}")),
            only(&format!("{GOOD} No, wait.")),
            only(&format!("{GOOD}\n{GOOD}")),
            only(&format!("```json\n{GOOD}\n```")),
            json!({"content": "I cannot say.", "reasoning_content": GOOD}),
            json!({"content": "", "reasoning": GOOD}),
            json!({"content": "", "reasoning_content": GOOD, "reasoning": "That is wrong."}),
            json!({"content": "", "reasoning_content": GOOD, "tool_calls": [{"id": "call_1"}]}),
        ] {
            ask("lm-studio", draft, "stop").await.ends(Outcome::Exhausted, 3);
        }
        ask("lm-studio", only(GOOD), "length").await.ends(Outcome::Truncated, 1);
        // This host is sent no schema.
        ask("deepseek", only(GOOD), "stop").await.ends(Outcome::Exhausted, 3);
    }
}

#[tokio::test]
async fn reasoning_that_only_the_total_counts_is_output() {
    for (api, stream) in [("chat", false), ("chat", true), ("responses", false)] {
        let step = reply(api, stream, GOOD, "stop").replacing(r#""total_tokens":110"#, r#""total_tokens":515"#);
        assert_eq!(crate::totals(play(api, [step], |options| options.stream = stream).await.result.usage), (100, 415));
    }
}

#[tokio::test]
async fn a_refused_temperature_is_left_out_with_a_warning() {
    for (api, message) in [
        ("anthropic", "`temperature` is deprecated for this model."),
        ("responses", "Unsupported parameter: 'temperature' is not supported with this model."),
    ] {
        let steps = [Step::error(api, 400, message), Step::reply(api, BAD, "stop"), Step::reply(api, GOOD, "stop")];
        let played = play(api, steps, |options| options.temperature = Some(0.5)).await.ends(Outcome::Completed, 3);
        let sent: Vec<_> = played.received.iter().map(|request| request.body["temperature"].as_f64()).collect();
        assert_eq!((sent, played.result.warnings.len()), (vec![Some(0.5), None, None], 1));
        play(api, [Step::error(api, 400, message)], |_| {}).await.fails(1, "temperature");
    }
    let too_high = Step::error("anthropic", 400, "temperature: range: 0..1");
    play("anthropic", [too_high], |options| options.temperature = Some(5.0)).await.fails(1, "range");
}

#[tokio::test]
async fn the_cap_changes_its_name_once_if_the_server_objects_to_it() {
    let newer = Step::error("chat", 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.");
    let older =
        Step::json(422, json!({"detail": [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}]}));
    for (provider, objection, names) in [
        ("openai-chat", &newer, ["max_tokens", "max_completion_tokens"]),
        ("azure-chat", &older, ["max_completion_tokens", "max_tokens"]),
    ] {
        let steps = [objection.clone(), Step::chat(GOOD, "stop")];
        let played = play(provider, steps, |options| options.max_output_tokens = Some(70)).await;
        for (request, name) in played.ends(Outcome::Completed, 2).received.iter().zip(names) {
            let caps: Vec<_> = request.body.as_object().unwrap().keys().filter(|key| key.starts_with("max_")).collect();
            assert_eq!((caps[0].as_str(), caps.len(), &request.body[name]), (name, 1, &json!(70)));
        }
    }
    play("chat", [newer], |options| options.max_output_tokens = Some(70)).await.fails(2, "Unsupported");
    let too_large = Step::error("chat", 400, "max_tokens is too large: 70. This model supports at most 9.");
    play("chat", [too_large], |options| options.max_output_tokens = Some(70)).await.fails(1, "too large");
}

#[tokio::test]
async fn hosts_that_refuse_bounds_on_lists_are_sent_none() {
    for (provider, has_bound) in [("groq", false), ("cerebras", false), ("xai", true)] {
        let played = play(provider, [Step::chat(GOOD, "stop")], |_| {}).await.ends(Outcome::Completed, 1);
        let sizes = &played.received[0].body["response_format"]["json_schema"]["schema"]["properties"]["sizes"];
        assert_eq!((&sizes["type"], sizes.get("minItems").is_some()), (&json!("array"), has_bound), "{provider}");
    }
}

#[tokio::test]
async fn openrouter_must_find_a_host_for_the_schema_or_the_format_steps_down() {
    let error = json!({"code": 404, "message": "No endpoints found that can handle the requested parameters."});
    let none = Step::json(404, json!({"error": error}));
    let played = play("openrouter", [none.clone(), none, Step::chat(GOOD, "stop")], |options| {
        options.extra = extra(json!({"provider": {"sort": "price"}}));
    });
    let sent = played.await.ends(Outcome::Completed, 3).received;
    assert_eq!(sent[0].body["provider"], json!({"require_parameters": true, "sort": "price"}));
    assert_eq!(sent[2].body["provider"], json!({"sort": "price"}));
    assert_eq!(sent[2].body["response_format"]["type"], "json_object");
}

#[tokio::test]
async fn anthropic_caches_the_prompt_unless_the_caller_or_the_server_declines() {
    let good = || Step::reply("anthropic", GOOD, "stop");
    let refusal = Step::error("anthropic", 400, "cache_control: Extra inputs are not permitted");
    let sent = play("anthropic", [refusal, good()], |_| {}).await.ends(Outcome::Completed, 2).received;
    assert_eq!(
        (&sent[0].body["cache_control"], sent[1].body.get("cache_control")),
        (&json!({"type": "ephemeral"}), None)
    );
    let played = play("anthropic", [good()], |options| options.extra = extra(json!({"cache_control": null}))).await;
    assert_eq!(played.received[0].body.get("cache_control"), None);
}

#[tokio::test]
async fn an_overflow_that_mentions_the_schema_is_no_rejection_of_it() {
    let message =
        "This model's maximum context length is 8192 tokens (9000 in the messages, 90 in the response_format schema).";
    for api in APIS {
        play(api, [Step::error(api, 400, message)], |_| {}).await.fails(1, "maximum context length");
    }
    assert!(!outvet_providers::is_format_rejection(400, message));
}

#[tokio::test]
async fn a_filter_names_its_reason_among_the_warnings() {
    let results = json!({"hate": {"filtered": false}, "violence": {"filtered": true, "severity": "high"}});
    let error = json!({"code": "content_filter", "message": "No.", "innererror": {"content_filter_result": results}});
    let choice = json!({"message": {}, "finish_reason": "content_filter", "content_filter_results": results});
    for (provider, step, words) in [
        ("azure-chat", Step::json(400, json!({"error": error})), "(content_filter, violence): No."),
        ("azure-chat", Step::json(200, json!({"choices": [choice]})), ": violence"),
        ("gemini", Step::json(200, json!({"promptFeedback": {"blockReason": "BLOCKLIST"}})), ": BLOCKLIST"),
        ("gemini", Step::reply("gemini", GOOD, "RECITATION"), ": RECITATION"),
    ] {
        let warnings = play(provider, [step], |_| {}).await.ends(Outcome::Filtered, 1).result.warnings;
        assert!(warnings[0].ends_with(words), "{warnings:?}");
    }
}
