//! What the reasons for a reply's end mean.

use outvet::{Finish, Outcome};
use outvet_providers::Ending;
use outvet_testkit::Step;

use crate::{GOOD, play, reply};

#[test]
fn the_table_knows_every_apis_words_and_calls_no_other_complete() {
    for (reasons, finish) in [
        ("stop STOP end_turn eos_token complete", Some(Finish::Complete)),
        ("length MAX_TOKENS CONTINUATION stop_sequence truncated aborted", Some(Finish::Truncated)),
        ("MODEL_ARMOR guardrail_intervened content_filtered sensitive filtered", Some(Finish::Filtered)),
        ("refusal refused", Some(Finish::Refused)),
        ("schema_enforcement_failed insufficient_system_resource tool_use unload OTHER stopped ", None),
    ] {
        for reason in reasons.split(' ') {
            assert_eq!(Ending::of(reason).finish(), finish, "{reason}");
        }
    }
}

#[tokio::test]
async fn compatible_hosts_may_use_their_own_words() {
    for stream in [false, true] {
        for (reason, outcome) in [
            ("eos_token", Outcome::Completed),
            ("end_turn", Outcome::Completed),
            ("sensitive", Outcome::Filtered),
            ("tool_calls", Outcome::ProviderError),
        ] {
            play("chat", [reply("chat", stream, GOOD, reason)], |options| options.stream = stream)
                .await
                .ends(outcome, 1);
        }
    }
}

#[tokio::test]
async fn a_whole_body_without_a_reason_is_checked_with_a_warning_unless_it_reached_the_cap() {
    for reason in ["null", r#""""#] {
        let step = Step::chat(GOOD, "stop").replacing(r#""stop""#, reason);
        let played = play("chat", [step.clone()], |_| {}).await.ends(Outcome::Completed, 1);
        assert!(played.result.warnings[0].contains("no finish reason"));
        play("chat", [step], |options| options.max_output_tokens = Some(10)).await.ends(Outcome::Truncated, 1);
    }
}
