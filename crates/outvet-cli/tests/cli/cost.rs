//! Costs and budgets in `run`, `eval` and `extract`. A scripted reply has 100 tokens in and 10 out.

use std::sync::atomic::{AtomicUsize, Ordering};

use outvet_testkit::{Scripted, Step, repository};
use serde_json::json;

use crate::extract::{Job, ORDER, order, read_order};
use crate::{BAD, FINDINGS, Finished, GOOD, Scratch, outvet};

/// A reply costs 0.01, and a budget of 0.02 caps it at 20 tokens.
const PRICES: &str = "first: {input: 0, output: 1000}";

fn ask(server: &Scripted, command: &str, contract: &str, prompts: &str, flags: &[&str]) -> Finished {
    let usual = [command, contract, "--model", "openai-chat:first", "--base-url", &server.url, "--json"];
    let from_input: &[&str] = if command == "eval" { &["-"] } else { &[] };
    outvet(&[&usual[..], from_input, flags].concat(), prompts)
}

#[test]
fn prices_are_read_as_people_save_them() {
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    let scratch = Scratch::new();
    let run = |name, content: &str| ask(&server, "run", FINDINGS, "Go.", &["--prices", &scratch.write(name, content)]);
    for (name, content) in [
        ("a.yaml", "# USD\nopenai-chat:first:\n  input: .50\n  output: 2.00 # each million\n"),
        ("b.yml", "\u{feff}first:\r\n  input: '0.5'\r\n  output: 2\r\n"),
        ("c.json", "\u{feff}{\"first\": {\"input\": 5e-1, \"output\": 2}}"),
    ] {
        assert_eq!(run(name, content).exits(0).json()["cost"], 0.00007, "{name}");
    }
    let of_another = run("d.yaml", "other: {input: 1, output: 1}").says("The prices have no `openai-chat:first`");
    assert_eq!(of_another.json()["cost"], "unknown");
    run("e.yaml", "first: {input: $0.50, output: 2}").exits(2).says("`input` must be a plain number");
    run("f.yaml", "first: {input: 0,5, output: 2}").exits(2).says("the prices of `first`");
    run("g.csv", "model,input,output\nfirst,0.5,2\n").exits(2).says("YAML or JSON");
    run("h.yaml", "first: {input: 1, output: 1}\nfirst: {input: 2, output: 2}").exits(2).says("first");
    assert_eq!(server.received().len(), 4);
}

#[test]
fn an_evaluation_prices_stored_runs_and_repeats_only_those_that_a_budget_changes() {
    let server =
        Scripted::answering(|request| Step::chat(if request.text.contains("Hard") { BAD } else { GOOD }, "stop"));
    let scratch = Scratch::new();
    let (out, prices) = (scratch.path("runs.jsonl"), scratch.write("prices.yaml", PRICES));
    let eval = |flags: &[&str]| ask(&server, "eval", FINDINGS, "Easy\nHard", &[&["--out", &out], flags].concat());
    let costs = |finished: Finished| {
        let summary = &finished.json()["results"][0];
        json!([summary["cost"], summary["cost_per_valid"]])
    };
    assert_eq!(costs(eval(&[])), json!([null, null]));
    let priced = ["--prices", &prices, "--requests-per-minute", "6000", "--tokens-per-minute", "1000000"];
    assert_eq!(costs(eval(&priced).says("2 runs are done")), json!([0.04, 0.04]));
    eval(&["--prices", &prices, "--cost-budget", "5"]).says("2 runs are done");
    let tight = ["--prices", &prices, "--cost-budget", ".02"];
    assert_eq!(costs(eval(&tight).says("1 runs are done")), json!([0.02, 0.02]));
    assert_eq!(costs(eval(&tight).says("2 runs are done")), json!([0.02, 0.02]));
    assert_eq!(costs(eval(&priced).says("2 runs are done")), json!([0.04, 0.04]));
}

#[test]
fn a_journal_of_the_first_release_gets_costs_without_a_request() {
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    let scratch = Scratch::new();
    let file = |name| repository("crates/outvet-cli/tests/journal-0.1.0").join(name).display().to_string();
    let out = scratch.write("runs.jsonl", std::fs::read(file("runs.jsonl")).unwrap());
    let prices = scratch.write("prices.yaml", "m: {input: 1, output: 1}");
    let (contract, prompts) = (file("contract.yaml"), file("prompts.jsonl"));
    let flags = ["--model", "openai-chat:m", "--json", "--out", &out, "--prices", &prices, "--cost-budget", "1"];
    let arguments = [&["eval", &contract, &prompts], &flags[..]].concat();
    let finished = crate::outvet_with(&[("OPENAI_BASE_URL", &server.url)], &arguments, "").says("3 runs are done");
    let summary = &finished.json()["results"][0];
    let tokens = ["input_tokens", "output_tokens"].map(|name| summary["usage"][name].as_f64().unwrap());
    assert_eq!(summary["cost"], (tokens[0] + tokens[1]) / 1e6);
    assert!(tokens[0] > 0.0 && server.received().is_empty());
}

#[test]
fn prices_budgets_and_limits_make_an_extraction_pay_for_nothing_again() {
    let job = Job::new(ORDER, read_order).with_texts((0..3).map(order));
    let prices = job.scratch.write("prices.yaml", PRICES);
    job.run(&[]).exits(0);
    assert!(job.take_asked().len() == 3 && job.results()[0].get("cost").is_none());
    let flags = "--json --cost-budget 1 --total-cost-budget 2 --requests-per-minute 9 --tokens-per-minute 9 --prices";
    let flags: Vec<&str> = flags.split(' ').chain([prices.as_str()]).collect();
    assert_eq!(job.run(&flags).exits(0).json()["cost"], 0);
    assert!(job.take_asked().is_empty() && job.results().iter().all(|line| line["cost"] == 0.01));
    let with_second = job.run(&["--json", "--prices", &prices, "--second-model", "openai-chat:second"]);
    assert_eq!([&with_second.json()["cost"], &job.results()[0]["cost"]], ["unknown"; 2]);
}

#[test]
fn an_extraction_stops_at_its_total_budget_and_goes_on_from_there() {
    let job = Job::new(ORDER, read_order).with_texts((0..20).map(order));
    let prices = job.scratch.write("prices.yaml", PRICES);
    let flags = ["--prices", &prices, "--total-cost-budget", "0.125"];
    job.run(&flags).exits(4).says("after spending 0.12,");
    assert_eq!(job.take_asked().len(), 12);
    job.run(&flags).exits(0).says("the cost is 0.08");
    assert_eq!((job.take_asked().len(), job.results().len()), (8, 20));
}

#[test]
fn a_reply_that_the_budget_cut_off_is_asked_for_again_only_with_more_money() {
    let server = Scripted::answering(|request| match request.body["max_tokens"].as_u64() {
        Some(..=20) => Step::chat(r#"{"order": "A"#, "length"),
        _ => Step::chat(r#"{"order": "A0", "total": 1.5}"#, "stop"),
    });
    let job = Job::new(ORDER, read_order).with_texts([order(0)]);
    let [contract, rows, out] = ["contract.yaml", "rows.jsonl", "out"].map(|name| job.scratch.path(name));
    let prices = job.scratch.write("prices.yaml", PRICES);
    let counts = |flags: &[&str]| {
        let flags = [&[&rows, "--out", &out, "--prices", &prices], flags].concat();
        let summary = ask(&server, "extract", &contract, "", &flags).json();
        json!([summary["replies"], summary["failed"], summary["cost"]])
    };
    for cap in [&[][..], &["--max-output-tokens", "30", "--output-token-bound", "99"]] {
        let within = |budget| counts(&[cap, &["--cost-budget", budget]].concat());
        assert_eq!([within("0.02"), within("0.02")], [json!([1, 1, 0.01]), json!([0, 1, 0])]);
        assert_eq!([within("1"), counts(cap)], [json!([1, 0, 0.01]), json!([0, 0, 0])]);
    }
}

#[test]
fn an_extraction_outlasts_refusals_that_its_retries_would_not() {
    let requests = AtomicUsize::new(0);
    let job = Job::new(ORDER, move |asked| match requests.fetch_add(1, Ordering::SeqCst) {
        0 | 1 => Step::error("chat", 429, "Slow down.").header("retry-after-ms", "10"),
        _ => read_order(asked),
    });
    let job = job.with_texts([order(0)]);
    job.run(&[]).exits(0);
    assert_eq!((job.take_asked().len(), job.statuses()), (3, vec!["accepted".to_owned()]));
}
