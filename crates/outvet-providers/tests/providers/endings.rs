//! What the reasons for a reply's end mean.

use outvet::{Finish, Outcome};
use outvet_providers::Ending;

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
