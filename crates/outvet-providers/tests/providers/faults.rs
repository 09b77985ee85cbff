//! Every fault on every API ends in its own outcome, and never with a value.

use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use outvet::Outcome;
use outvet_testkit::{Scripted, Step};
use serde_json::json;

use crate::{APIS, GOOD, KEY, client, contract, play, reply, ways};

/// Faults in transit, each with words of its message. Wherever it can, the fault comes with a whole valid value.
fn transient_faults(api: &str, stream: bool) -> Vec<(Step, &'static str)> {
    let mut faults = vec![
        (Step::error(api, 429, "Slow down."), "HTTP 429"),
        (Step::error(api, 500, "Oops."), "HTTP 500"),
        (Step::error(api, 529, "Overloaded."), "HTTP 529"),
        (Step::silence(), "timed out"),
        (Step::text(200, "text/html", "<html>Sign in</html>"), "not JSON"),
        (Step::text(502, "text/html", "<html>Bad gateway</html>"), "HTTP 502"),
        (Step::json(200, json!({})), "does not say"),
    ];
    let mut events = Step::stream_events(api, GOOD, "stop");
    let last = events.pop().unwrap();
    let unfinished = if stream { Step::events(&events) } else { Step::reply(api, GOOD, "stop") };
    faults.extend([(unfinished.clone().cut(), "was lost"), (unfinished.clone().hang(), "timed out")]);
    if stream {
        let with = |event| Step::events(&[&events[..], &[event, last.clone()]].concat());
        faults.push((unfinished, "ended before"));
        faults.push((with(Step::error_event(api, "It broke.")), "It broke."));
        faults.push((with("{\"half".into()), "not JSON"));
    }
    faults
}

#[tokio::test]
async fn a_lasting_fault_is_a_provider_error_and_a_passing_one_costs_no_attempt() {
    let cases = ways()
        .flat_map(|(api, stream)| transient_faults(api, stream).into_iter().map(move |fault| (api, stream, fault)));
    join_all(cases.map(async |(api, stream, (fault, words))| {
        let options = |options: &mut outvet_providers::Options| {
            options.stream = stream;
            options.retries = 1;
            options.timeout = Duration::from_secs(3);
        };
        let (lasting, passing) = tokio::join!(
            play(api, [fault.clone()], options),
            play(api, [fault, reply(api, stream, GOOD, "stop")], options),
        );
        assert!(lasting.fails(2, words).result.attempts.is_empty());
        let passing = passing.ends(Outcome::Completed, 2);
        assert_eq!((passing.result.attempts.len(), passing.text.as_str()), (1, GOOD));
    }))
    .await;
}

#[tokio::test]
async fn a_refused_filtered_or_cut_off_reply_is_no_value_though_it_parses() {
    for (api, stream) in ways() {
        // Anthropic has one signal for a refusal and a filter, and so has Gemini.
        let refused = if api == "gemini" { Outcome::Filtered } else { Outcome::Refused };
        let filtered = if api == "anthropic" { Outcome::Refused } else { Outcome::Filtered };
        for (ending, outcome) in [("refusal", refused), ("content_filter", filtered), ("length", Outcome::Truncated)] {
            let played = play(api, [reply(api, stream, GOOD, ending)], |options| {
                options.stream = stream;
                options.max_output_tokens = Some(50);
            });
            assert_eq!(crate::totals(played.await.ends(outcome, 1).result.usage), (100, 10));
        }
        play(api, [reply(api, stream, GOOD, "novelty")], |options| options.stream = stream).await.fails(1, "novelty");
    }
}

#[tokio::test]
async fn a_filtered_prompt_is_an_outcome_and_not_an_error() {
    let azure = json!({"error": {"code": "content_filter", "message": "No.", "innererror": {"code": "ResponsibleAIPolicyViolation"}}});
    let failed = Step::reply("responses", GOOD, "failed")
        .replacing(r#""error":null"#, r#""error":{"code":"invalid_prompt","message":"No."}"#);
    let blocked = Step::json(200, json!({"promptFeedback": {"blockReason": "SAFETY"}}));
    for (provider, step) in [("azure-chat", Step::json(400, azure)), ("openai", failed), ("gemini", blocked)] {
        play(provider, [step], |_| {}).await.ends(Outcome::Filtered, 1);
    }
}

#[tokio::test]
async fn a_reply_that_anthropic_disowns_is_never_checked() {
    let step = Step::reply("anthropic", GOOD, "schema_enforcement_failed").header("retry-after-ms", "1");
    play("anthropic", [step], |_| {}).await.fails(3, "schema_enforcement_failed");
}

#[tokio::test]
async fn waits_are_as_the_provider_asks() {
    let busy = |api| Step::error(api, 429, "Slow down.");
    let info = json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.125s"});
    for (api, step, wait) in [
        ("chat", busy("chat").header("retry-after", "9").header("retry-after-ms", "20"), "20"),
        ("anthropic", busy("anthropic").header("retry-after", "0"), "0"),
        ("gemini", Step::json(429, json!([{"error": {"code": 429, "message": "Busy.", "details": [info]}}])), "125"),
        ("chat", Step::error("chat", 400, "Odd.").header("x-should-retry", "true").header("retry-after", "0"), "0"),
    ] {
        let played = play(api, [step, Step::reply(api, GOOD, "stop")], |_| {}).await.ends(Outcome::Completed, 2);
        assert_eq!(played.events("wait"), [wait]);
    }
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    for after in ["121", "1e300", &in_an_hour] {
        play("chat", [busy("chat").header("retry-after", after)], |_| {}).await.fails(1, "asks for a wait");
    }
}

#[tokio::test]
async fn what_waiting_cannot_cure_is_not_retried() {
    let daily = json!({"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]});
    for (api, step) in [
        ("responses", Step::json(429, json!({"error": {"type": "insufficient_quota", "message": "Spent."}}))),
        (
            "anthropic",
            Step::json(
                429,
                json!({"error": {"message": "Spent.", "details": {"error_code": "enforced_spend_limit_reached"}}}),
            ),
        ),
        ("anthropic", Step::error("anthropic", 402, "Spent.")),
        ("gemini", Step::json(429, json!({"error": {"code": 429, "message": "Spent.", "details": [daily]}}))),
        ("chat", Step::error("chat", 500, "Spent.").header("x-should-retry", "false")),
        ("chat", Step::error("chat", 400, "Spent.")),
    ] {
        play(api, [step], |_| {}).await.fails(1, "Spent.");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Scripted::start([Step::reply("anthropic", GOOD, "stop")]);
    let moved = Step::text(307, "text/plain", "").header("location", &elsewhere.url);
    play("anthropic", [moved], |_| {}).await.fails(1, "redirects are not followed");
    assert!(elsewhere.received().is_empty());
}

#[tokio::test]
async fn a_body_is_read_only_up_to_the_limit() {
    for (api, stream) in ways() {
        let step = reply(api, stream, GOOD, "stop");
        let size = step.body().len();
        let within = |limit| {
            play(api, [step.clone()], move |options| (options.stream, options.max_response_bytes) = (stream, limit))
        };
        within(size).await.ends(Outcome::Completed, 1);
        within(size - 1).await.fails(1, "larger than the limit");
    }
}

#[tokio::test]
async fn no_secret_is_shown_even_where_a_message_is_shortened() {
    for api in APIS {
        let message = format!("Neither {KEY} nor tenant-secret will do. {}", format!("{KEY} ").repeat(200));
        let played = play(api, [Step::error(api, 401, &message)], |options| {
            options.headers = vec![("x-tenant".into(), "Token tenant-secret".into())];
        });
        let error = played.await.fails(1, "Neither [hidden] nor [hidden]").result.error.unwrap();
        assert!(!error.contains("sk-") && error.len() < 700, "{error}");
    }
}

#[tokio::test]
async fn a_refusal_that_quotes_the_key_does_not_show_it() {
    for api in APIS {
        let played = play(api, [reply(api, false, &format!("Bad key {KEY}"), "refusal")], |_| {}).await;
        assert_eq!(played.result.attempts[0].reply, "Bad key [hidden]", "{api}");
    }
}

#[tokio::test]
async fn a_run_can_move_between_threads_and_dropping_it_closes_the_connection() {
    let server = Scripted::start([Step::silence()]);
    let client = client("chat", &server.url, |_| {});
    let task = tokio::spawn(async move { client.run(&contract(), "Go.").await.is_ok() });
    let until = async |holds: &dyn Fn() -> bool| {
        let wait = async {
            while !holds() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(20), wait).await.unwrap();
    };
    until(&|| server.received().len() == 1).await;
    assert_eq!(server.closed(), 0);
    task.abort();
    until(&|| server.closed() == 1).await;
}
