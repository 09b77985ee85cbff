//! Who shares a limit. The waits here last a minute, so a run that is held back ends at its time budget.

use std::time::Duration;

use outvet::Outcome;
use outvet_providers::{Client, Options};
use outvet_testkit::{Scripted, Step};

use crate::{GOOD, client, contract};

async fn run(client: &Client) -> Outcome {
    client.run(&contract(), "Go.").await.unwrap().outcome
}

async fn is_held_back(client: &Client) -> bool {
    let hurried = client.with_changes(|options| options.time_budget = Some(Duration::from_millis(200))).unwrap();
    run(&hurried).await == Outcome::Exhausted
}

#[tokio::test]
async fn all_runs_and_models_of_a_client_share_its_limits() {
    let limits: [fn(&mut Options); 2] =
        [|options| options.requests_per_minute = Some(1), |options| options.tokens_per_minute = Some(110)];
    for limit in limits {
        let server = Scripted::start([Step::chat(GOOD, "stop")]);
        let limited = client("chat", &server.url, limit);
        assert_eq!(run(&limited).await, Outcome::Completed);
        assert!(is_held_back(&limited).await && is_held_back(&limited.with_model("other").unwrap()).await);
        assert_eq!(server.received().len(), 1);
        let another_key = limited.with_changes(|options| options.api_key = Some("sk-another".to_owned())).unwrap();
        assert_eq!(run(&another_key).await, Outcome::Completed);
    }
}

#[tokio::test]
async fn a_refusal_holds_back_the_other_runs_of_that_model_alone() {
    let refusal = Step::error("chat", 429, "Slow down.").header("retry-after", "60");
    let server = Scripted::start([refusal, Step::chat(GOOD, "stop")]);
    let unlimited = client("chat", &server.url, |options| options.retries = 0);
    assert_eq!(run(&unlimited).await, Outcome::ProviderError);
    assert!(is_held_back(&unlimited).await);
    assert_eq!(server.received().len(), 1);
    let other = unlimited.with_model("other").unwrap();
    let other = other.with_changes(|options| options.time_budget = Some(Duration::from_secs(30))).unwrap();
    assert_eq!(run(&other).await, Outcome::Completed);
}

#[tokio::test]
async fn a_run_that_never_got_its_turn_has_cost_nothing() {
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    let limited = client("chat", &server.url, |options| {
        options.requests_per_minute = Some(1);
        options.prices = outvet_providers::Prices::from_value(serde_json::json!({"m": {"input": 1, "output": 1}})).ok();
    });
    run(&limited).await;
    let hurried = limited.with_changes(|options| options.time_budget = Some(Duration::from_millis(50))).unwrap();
    assert_eq!(hurried.run(&contract(), "Go.").await.unwrap().cost, Some(outvet::Cost::ZERO));
}
