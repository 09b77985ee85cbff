//! The loop that every caller shares, and what they share to set it up.

use std::time::Duration;

use outvet::internal::{self, Site, Verdicts};
use outvet::{Outcome, Profile};
use outvet_providers::{Event, Observer, Options, drive, profile};
use outvet_testkit::{Scripted, Step};
use serde_json::json;

use crate::{BAD, GOOD, client, contract};

#[tokio::test]
async fn each_reply_is_reported_between_its_request_and_its_check() {
    let server = Scripted::start([Step::chat(BAD, "stop"), Step::chat(GOOD, "stop")]);
    let mut events = Vec::new();
    let observer = |event: Event<'_>| match event {
        Event::Asking(attempt) => events.push(attempt.to_string()),
        Event::Answered { reply, profile, .. } => events.push(format!("{} {}", profile.unwrap().name(), reply.text)),
        Event::Checked(attempt) => events.push(attempt.report.valid.to_string()),
        _ => {}
    };
    let result = client("groq", &server.url, |_| {}).run_observed(&contract(), "Go.", observer).await.unwrap();
    assert!(result.ok);
    assert_eq!(events, ["1", &format!("groq {BAD}"), "false", "2", &format!("groq {GOOD}"), "true"]);
}

struct Judge {
    verdicts: Option<Verdicts>,
    seen: Vec<String>,
}

impl Observer for Judge {
    fn event(&mut self, _: Event<'_>) {}

    async fn judge(&mut self, sites: &[Site]) -> Option<Verdicts> {
        self.seen.extend(sites.iter().map(|site| site.json.clone()));
        self.verdicts.clone()
    }
}

#[tokio::test]
async fn a_foreign_rule_is_asked_once_and_no_value_comes_without_its_verdict() {
    let contract = internal::with_foreign_rule(&contract(), "r", "$.note", false).unwrap();
    for (verdicts, outcome) in [(Some(vec![Vec::new()]), Outcome::Completed), (None, Outcome::Exhausted)] {
        let server = Scripted::start([Step::chat(GOOD, "stop")]);
        let (mut session, run) = client("chat", &server.url, |_| {}).start(&contract, "Go.").unwrap();
        let mut judge = Judge { verdicts, seen: Vec::new() };
        let Ok(result) = drive(run, &mut session, &mut judge).await;
        assert_eq!((result.outcome, result.value.is_some()), (outcome, outcome == Outcome::Completed));
        assert_eq!(judge.seen, ["\"円\""]);
    }
}

#[test]
fn options_are_read_from_json() {
    let given = json!({"seed": -2, "time_budget": 1.5, "retries": null, "headers": {"a": "b"}});
    let options: Options = serde_json::from_value(given).unwrap();
    assert_eq!(options.seed, Some((-2_i64).cast_unsigned()));
    assert_eq!(options.time_budget, Some(Duration::from_millis(1500)));
    assert_eq!(options.retries, 2);
    assert_eq!(options.headers, [("a".to_owned(), "b".to_owned())]);
    for wrong in [json!({"seed": 1.5}), json!({"timeout": 0}), json!({"sead": 1}), json!({"opening": []})] {
        assert!(serde_json::from_value::<Options>(wrong.clone()).is_err(), "{wrong}");
    }
}

#[test]
fn only_resolve_reads_a_profile_from_a_file() {
    assert_eq!(profile::resolve("azure-chat").unwrap(), Profile::named("azure").unwrap());
    assert!(profile::named("missing.yaml").unwrap_err().to_string().contains("unknown provider"));
    assert!(!profile::resolve("missing.yaml").unwrap_err().to_string().contains("unknown provider"));
}
