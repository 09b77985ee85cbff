use std::convert::Infallible;

use outvet::{Finish, Outcome, Reply, Role, Usage};

use crate::{findings, json};

const BAD: &str = r#"[{"title": "Typo", "severity": "low", "confidence": 0.9, "blocking": true}]"#;
const GOOD: &str = r#"[{"title": "Typo", "severity": "low", "confidence": 0.9, "blocking": false}]"#;

fn reply(text: &str, finish: Finish) -> Reply {
    Reply::new(text, finish, Usage::new(100, 10))
}

#[test]
fn failed_attempts_stay_in_the_history() {
    let mut run = findings().start("Review this.").unwrap();
    assert!(run.request().unwrap().system.contains("- A low finding is never blocking."));
    run.handle_reply(reply("", Finish::Complete));
    run.handle_reply(reply(BAD, Finish::Complete));
    let messages = &run.request().unwrap().messages;
    assert_eq!(
        messages.iter().map(|message| message.role).collect::<Vec<_>>(),
        [Role::User, Role::Assistant, Role::User, Role::Assistant, Role::User]
    );
    assert_eq!(messages[3].content, BAD);
    assert!(messages[4].content.contains("'Typo' is low but blocking."));
    run.handle_reply(reply(GOOD, Finish::Complete));
    assert!(run.request().is_none());
    let result = run.finish();
    assert_eq!(
        (result.outcome, result.usage, result.value),
        (Outcome::Completed, Usage::new(300, 30), Some(json(GOOD)))
    );
}

#[test]
fn the_last_failure_returns_every_attempt_and_no_value() {
    let result = findings().run_with("Review this.", |_| Ok::<_, Infallible>(reply(BAD, Finish::Complete))).unwrap();
    let shown = serde_json::to_value(&result).unwrap();
    assert_eq!((&shown["ok"], &shown["outcome"], shown.get("value")), (&false.into(), &"exhausted".into(), None));
    assert_eq!((result.attempts.len(), result.usage), (3, Usage::new(300, 30)));
    assert!(result.into_value().unwrap_err().to_string().contains("after 3 attempts; $[0].blocking"));
}

#[test]
fn a_reply_that_did_not_end_well_is_never_accepted_even_if_it_parses() {
    for (finish, outcome) in [
        (Finish::Truncated, Outcome::Truncated),
        (Finish::Refused, Outcome::Refused),
        (Finish::Filtered, Outcome::Filtered),
    ] {
        let result = findings().run_with("Review this.", |_| Ok::<_, Infallible>(reply(GOOD, finish))).unwrap();
        assert_eq!((result.outcome, result.attempts.len(), &result.value), (outcome, 1, &None));
        assert!(result.attempts[0].report.value.is_none());
    }
    let result = findings().run_with("Review this.", |_| Err::<&str, _>("no route")).unwrap();
    assert_eq!((result.outcome, result.error.as_deref()), (Outcome::ProviderError, Some("no route")));
}
