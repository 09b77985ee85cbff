//! The scripted model that users test their own programs with.

use outvet::{Outcome, Provisional};
use outvet_providers::Event;
use outvet_providers::testing::{ScriptedModel, ScriptedReply};
use serde_json::json;

use crate::{BAD, GOOD, contract};

#[tokio::test]
async fn a_client_and_a_blocking_run_ask_the_same_and_get_the_feedback() {
    let replies = [ScriptedReply::from(BAD), json!({"sizes": [3], "note": ""}).into(), GOOD.into()];
    let (first, second) = (ScriptedModel::new(replies.clone()), ScriptedModel::new(replies));
    let client = first.client().with_model("another").unwrap();
    let client = client.with_changes(|options| options.fallback_model = Some("nobody:m".to_owned())).unwrap();
    let result = client.run(&contract(), "Sizes?").await.unwrap();
    let blocking = contract().run_with("Sizes?", |request| second.ask(request)).unwrap();
    assert_eq!(result.value, Some(json!({"sizes": [3], "note": ""}).into()));
    assert_eq!((blocking.value, blocking.warnings), (result.value, result.warnings));
    let requests = first.requests();
    assert_eq!(json!(requests), json!(second.requests()));
    assert_eq!((requests.len(), first.remaining()), (2, 1));
    assert!(requests[1].messages[2].content.contains("$.sizes[1]"));
}

#[tokio::test]
async fn each_way_to_fail_has_its_outcome() {
    for (reply, outcome) in [
        (ScriptedReply::cut_off(GOOD), Outcome::Truncated),
        (ScriptedReply::refusal(GOOD), Outcome::Refused),
        (ScriptedReply::failure("overloaded"), Outcome::ProviderError),
    ] {
        let result = ScriptedModel::new([reply]).client().run(&contract(), "Sizes?").await.unwrap();
        assert_eq!((result.outcome, result.value), (outcome, None));
    }
}

#[tokio::test]
async fn a_streamed_reply_arrives_in_pieces() {
    let client = ScriptedModel::new([BAD, GOOD]).client().with_changes(|options| options.stream = true).unwrap();
    let (mut pieces, mut values) = (Vec::new(), 0);
    let observer = |event: Event<'_>| match event {
        Event::Text(text) => pieces.push(text.to_owned()),
        Event::Provisional(Provisional::Value(_)) => values += 1,
        _ => {}
    };
    assert!(client.run_observed(&contract(), "Sizes?", observer).await.unwrap().ok);
    assert!(pieces.len() > 2 && values > 1);
    assert_eq!(pieces.concat(), [BAD, GOOD].concat());
}

#[tokio::test]
#[should_panic(expected = "no reply left for request 2")]
async fn running_out_of_replies_fails_the_test() {
    _ = ScriptedModel::new([BAD]).client().run(&contract(), "Sizes?").await;
}
