//! What runs cost, and the budget in money. A scripted reply has 100 tokens in, 40 of them cached, and 10 out.

use std::time::Duration;

use outvet::{Cost, Outcome};
use outvet_providers::{Client, Options, Prices};
use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::{BAD, GOOD, Played, play, reply, ways};

fn money(amount: &str) -> Option<Cost> {
    Some(amount.parse().unwrap())
}

fn prices(written: Value) -> Option<Prices> {
    Some(Prices::from_value(written).unwrap())
}

/// A reply costs 0.00011.
fn flat() -> Option<Prices> {
    prices(json!({"m": {"input": 1, "output": 1}}))
}

fn costs(played: &Played) -> Vec<String> {
    let attempts = played.result.attempts.iter().map(|attempt| attempt.cost);
    attempts.chain([played.result.cost]).map(|cost| cost.unwrap().to_string()).collect()
}

#[tokio::test]
async fn every_api_prices_input_cache_and_output_exactly() {
    for (api, stream) in ways() {
        let steps = [BAD, GOOD].map(|text| reply(api, stream, text, "stop"));
        let played = play(api, steps, |options| {
            options.stream = stream;
            options.early_abort = false;
            options.prices = prices(json!({"m": {"input": 0.1, "output": 0.7, "cached": 0.01}}));
        });
        assert_eq!(costs(&played.await), ["0.0000134", "0.0000134", "0.0000268"], "{api}");
    }
}

#[tokio::test]
async fn tokens_that_are_written_to_a_cache_have_their_own_price() {
    for (api, from, to) in [
        ("anthropic", r#""input_tokens":60"#, r#""input_tokens":10,"cache_creation_input_tokens":50"#),
        ("responses", r#""cache_write_tokens":0"#, r#""cache_write_tokens":50"#),
        ("chat", r#""cached_tokens":40"#, r#""cached_tokens":40,"cache_write_tokens":50"#),
    ] {
        let given = prices(json!({"m": {"input": 1, "output": 0, "cached": 0, "cache_write": 2}}));
        let step = Step::reply(api, GOOD, "stop").replacing(from, to);
        assert_eq!(play(api, [step], |options| options.prices = given).await.result.cost, money("0.00011"), "{api}");
    }
}

#[tokio::test]
async fn a_cost_that_is_not_known_is_never_zero() {
    let good = || Step::chat(GOOD, "stop");
    assert_eq!(play("chat", [good()], |_| {}).await.result.cost, None);
    let of_another = prices(json!({"anthropic:m": {"input": 1, "output": 1}}));
    assert_eq!(costs(&play("chat", [good()], |options| options.prices = of_another).await), ["unknown"; 2]);

    let uncounted = good().replacing(r#""usage":"#, r#""usage":null,"other":"#);
    let played = play("chat", [Step::chat(BAD, "stop"), uncounted], |options| options.prices = flat()).await;
    assert_eq!(costs(&played), ["0.00011", "unknown", "unknown"]);

    let cancelled = play("chat", [Step::silence()], |options| {
        options.prices = flat();
        options.time_budget = Some(Duration::from_millis(300));
    });
    assert_eq!(costs(&cancelled.await), ["unknown"]);
}

#[tokio::test]
async fn a_fallback_has_its_own_prices() {
    let first = json!({"input": 1, "output": 1});
    for (given, last, total) in [
        (json!({"m": first, "big": first, "openai-chat:big": {"input": 10, "output": 10}}), "0.0011", "0.00132"),
        (json!({"m": first}), "unknown", "unknown"),
    ] {
        let played = play("chat", [BAD, BAD, GOOD].map(|text| Step::chat(text, "stop")), |options| {
            options.fallback_model = Some("openai-chat:big".to_owned());
            options.prices = prices(given);
        });
        assert_eq!(costs(&played.await), ["0.00011", "0.00011", last, total]);
    }
}

#[tokio::test]
async fn no_request_starts_that_the_money_does_not_cover() {
    let within = |budget: &'static str| {
        play("chat", [Step::chat(BAD, "stop")], move |options| {
            options.prices = prices(json!({"m": {"input": 0, "output": 1000}}));
            options.cost_budget = money(budget);
        })
    };
    let played = within("0.03").await.ends(Outcome::Exhausted, 2);
    assert_eq!([0, 1].map(|turn| played.received[turn].body["max_tokens"].as_u64()), [Some(30), Some(20)]);
    assert_eq!(played.result.error.as_deref(), Some("the cost budget of 0.03 does not cover another attempt"));
    assert_eq!(played.result.cost, money("0.02"));
    let played = within("0.001").await.ends(Outcome::Exhausted, 0);
    assert!(played.result.error.unwrap().contains("does not cover one attempt"));
    assert!(within("100").await.ends(Outcome::Exhausted, 3).received[0].body["max_tokens"].is_null());
}

#[test]
fn a_budget_needs_the_price_of_every_model() {
    for (model, fallback) in [("openai:big", None), ("openai:m", Some("openai:big".to_owned()))] {
        let mut options = Options::default();
        options.api_key = Some(crate::KEY.to_owned());
        options.prices = flat();
        options.cost_budget = money("1");
        options.fallback_model = fallback;
        let error = Client::with_options(model, options).unwrap_err();
        assert_eq!(error.to_string(), "a budget in money needs the prices of `openai:big`");
    }
}

#[test]
fn a_mistake_in_the_prices_is_named() {
    for (written, words) in [
        (json!([1]), "give the prices by model"),
        (json!({"m": 1}), "the prices of `m`: write an object"),
        (json!({"m": {"input": 1}}), "`output` is missing"),
        (json!({"m": {"input": 1, "output": 1, "cache": 1}}), "the key `cache` is not known"),
        (json!({"m": {"input": -1, "output": 1}}), "`input` cannot be negative"),
        (json!({"m": {"input": "1,250", "output": 1}}), "`input` must be a plain number"),
        (json!({"m": {"input": null, "output": 1}}), "`input` must be a plain number"),
        (json!({"m": {"input": 1e-14, "output": 1}}), "`input` is too small"),
        (json!({"m": {"input": 1, "output": 1, "batch": 0.5}}), "in `batch`, write an object"),
    ] {
        let error = Prices::from_value(written).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn amounts_are_exact_and_print_as_they_were_read() {
    for text in ["0", "10", "100.5", "0.000000000000000001"] {
        assert_eq!(money(text).unwrap().to_string(), text);
    }
    assert_eq!(money("0.1").unwrap() + money("2e-1").unwrap(), money("0.3").unwrap());
    assert_eq!(serde_json::to_string(&[Cost::ZERO + Cost::UNKNOWN, Cost::ZERO]).unwrap(), r#"["unknown",0]"#);
    assert!(["-1", "1e400", "1e-400", "$1", ""].iter().all(|text| text.parse::<Cost>().is_err()));
}
