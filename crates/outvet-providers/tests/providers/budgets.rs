//! Limits on a whole run, and the fallback model.

use std::time::Duration;

use outvet::Outcome;
use outvet_testkit::Step;

use crate::{BAD, GOOD, play};

#[tokio::test]
async fn no_request_starts_that_the_tokens_do_not_cover() {
    // Each reply takes 110 tokens.
    let played = play("chat", [Step::chat(BAD, "stop")], |options| options.token_budget = Some(300)).await;
    let played = played.ends(Outcome::Exhausted, 2);
    assert_eq!(played.received[1].body["max_tokens"], 80);
    assert!(played.result.into_value().unwrap_err().to_string().contains("budget of 300 tokens"));
}

#[tokio::test]
async fn the_time_ends_a_request_in_flight() {
    let steps = [Step::chat(BAD, "stop"), Step::silence()];
    let played = play("chat", steps, |options| options.time_budget = Some(Duration::from_secs(1))).await;
    assert_eq!(
        (played.result.outcome, played.result.error.as_deref()),
        (Outcome::Exhausted, Some("the budget of 1 s is spent"))
    );
}

#[tokio::test]
async fn the_fallback_takes_over_with_the_whole_history() {
    for (api, name) in [("chat", "openai-chat:big"), ("responses", "openai:big")] {
        let steps = [BAD, BAD, GOOD].map(|text| Step::reply(api, text, "stop"));
        let played = play(api, steps, |options| options.fallback_model = Some(name.to_owned())).await;
        let played = played.ends(Outcome::Completed, 3);
        assert_eq!(played.received.iter().map(|request| &request.body["model"]).collect::<Vec<_>>(), ["m", "m", "big"]);
        assert!(played.received[2].text.contains("Go.") && played.result.warnings[0].contains(name));
    }
}

#[tokio::test]
async fn a_budget_holds_by_estimate_when_the_server_reports_no_usage() {
    let step = Step::chat(BAD, "stop").replacing(r#""usage":"#, r#""usage":null,"other":"#);
    let played = play("chat", [step.clone()], |options| options.token_budget = Some(20)).await;
    let result = played.ends(Outcome::Exhausted, 1).result;
    assert!(result.warnings[0].contains("reports no usage") && result.usage.input_tokens > 20, "{result:?}");
    let roomy = play("chat", [step], |options| options.token_budget = Some(100_000)).await;
    assert_eq!(roomy.ends(Outcome::Exhausted, 3).result.warnings.len(), 1);
}
