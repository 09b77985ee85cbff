//! Provisional output and early abort.

use std::time::Duration;

use outvet::Outcome;
use outvet_testkit::Step;

use crate::{APIS, BAD, GOOD, play};

#[tokio::test]
async fn items_and_partial_values_arrive_without_the_models_thoughts() {
    for api in APIS {
        let played = play(api, [Step::stream(api, GOOD, "stop")], |options| options.stream = true).await;
        let played = played.ends(Outcome::Completed, 1);
        assert_eq!(played.text, GOOD);
        assert_eq!(played.events("item"), ["$.sizes[0] 1", "$.sizes[1] 2"], "{api}");
        let values = played.events("value");
        assert!(values.len() > 1, "{values:?}");
        assert_eq!(values[values.len() - 1], played.result.value.as_ref().unwrap().to_string());
    }
}

#[tokio::test]
async fn a_hopeless_reply_is_dropped_without_waiting_for_its_end() {
    for api in APIS {
        let mut events = Step::stream_events(api, BAD, "stop");
        events.pop();
        let steps = [Step::events(&events).hang(), Step::stream(api, GOOD, "stop")];
        let played = play(api, steps, |options| {
            options.stream = true;
            options.retries = 0;
            options.timeout = Duration::from_secs(10);
        });
        let played = played.await.ends(Outcome::Completed, 2);
        let aborted = &played.result.attempts[0];
        assert!(aborted.reply.len() < BAD.len() && BAD.starts_with(&aborted.reply), "{}", aborted.reply);
        assert_eq!(aborted.report.errors[0].path, "$.sizes[1]");
        // The estimate covers the prompt, the thoughts and the text so far.
        assert!(aborted.usage.input_tokens > 20 && aborted.usage.output_tokens >= 5, "{api}: {:?}", aborted.usage);
        assert!(played.result.warnings[0].contains("estimate"));
        assert!(played.received[1].text.contains("sizes[1]"));
    }
}

#[tokio::test]
async fn early_abort_can_be_turned_off() {
    let steps = [Step::stream("chat", BAD, "stop"), Step::stream("chat", GOOD, "stop")];
    let played = play("chat", steps, |options| (options.stream, options.early_abort) = (true, false)).await;
    assert_eq!(played.ends(Outcome::Completed, 2).result.attempts[0].reply, BAD);
}

#[tokio::test]
async fn a_display_is_told_to_discard_a_broken_stream_whose_tokens_still_count() {
    let mut events = Step::stream_events("anthropic", r#"{"sizes": [7, "#, "stop");
    events.pop();
    let steps = [Step::events(&events).cut(), Step::stream("anthropic", GOOD, "stop")];
    let played = play("anthropic", steps, |options| options.stream = true).await.ends(Outcome::Completed, 2);
    let shown: Vec<_> = played.events.iter().filter(|event| event.starts_with(['i', 'd'])).collect();
    assert_eq!(shown, ["item $.sizes[0] 7", "discard", "item $.sizes[0] 1", "item $.sizes[1] 2"]);
    assert_eq!(played.result.usage.input_tokens, 200);
}

#[tokio::test]
async fn a_chat_stream_needs_its_finish_reason_too() {
    let step = Step::stream("chat", GOOD, "stop").replacing(r#""stop""#, "null");
    play("chat", [step], |options| (options.stream, options.retries) = (true, 0)).await.fails(1, "does not say");
}

/// A stream of a valid reply, with `foreign` in place of a piece that the reply is valid without.
fn interrupted(api: &str, foreign: &str) -> Step {
    let whole = Step::stream(api, r#"{"sizes": [1], "note": "a not ok"}"#, "stop");
    let piece = whole.body().split_inclusive("\n\n").find(|event| event.contains(r#"" not ""#)).unwrap().to_owned();
    whole.replacing(&piece, &format!("{foreign}\n\n"))
}

#[tokio::test]
async fn an_error_in_place_of_a_piece_never_leaves_a_value() {
    for api in APIS {
        for foreign in [
            "event: error\ndata: {\"message\":\"lost\"}",
            "event: error\ndata: lost",
            "event: error\ndata:",
            "event: stream_error\ndata: {}",
            "error: {\"message\":\"lost\"}",
            "data: {\"message\":\"lost\"}",
            "data: {\"object\":\"error\",\"choices\":[]}",
            "data: {\"status\":503}",
        ] {
            let played =
                play(api, [interrupted(api, foreign)], |options| (options.stream, options.retries) = (true, 0));
            assert_eq!(played.await.result.outcome, Outcome::ProviderError, "{api}: {foreign}");
        }
    }
    let number = interrupted("chat", r#"data: {"choices": [{"delta": {"content": 2}}]}"#);
    play("chat", [number], |options| (options.stream, options.retries) = (true, 0)).await.fails(1, "not text");
}

#[tokio::test]
async fn a_keep_alive_does_not_break_a_stream() {
    for api in APIS {
        for idle in [": working", "event: ping\ndata: {\"type\":\"ping\"}", "data: {}"] {
            play(api, [interrupted(api, idle)], |options| options.stream = true).await.ends(Outcome::Completed, 1);
        }
    }
}
