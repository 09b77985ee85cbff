use std::process::Command;

use outvet_testkit::{Scripted, Step, repository};
use serde_json::Value;

use crate::{BAD, FINDINGS, GOOD, Scratch, outvet};

#[test]
fn the_budget_chain_reports_three_faults_in_one_round_and_ends_valid() {
    let scratch = Scratch::new();
    let mut demo = Command::new(repository("examples/budget/demo.py"));
    let output = demo.arg(scratch.path("out")).env("OUTVET", env!("CARGO_BIN_EXE_outvet")).output().unwrap();
    let shown = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{shown}");
    for words in ["invalid: 3 errors", "error[vocabulary]", "error[target_minimum]", "error[prose_amount]"] {
        assert!(shown.contains(words), "no `{words}` in {shown}");
    }
    let read = |name: &str| -> Value {
        serde_json::from_slice(&std::fs::read(scratch.path(&format!("out/{name}.json"))).unwrap()).unwrap()
    };
    assert_eq!(read("allocation")["weighted_categories"][0]["name"], "人事労務管理");
    assert!(read("design")["ウェビナー"].is_string());
    assert_eq!(read("conversation")["messages"].as_array().unwrap().len(), 8);
}

#[test]
fn a_conversation_is_continued_and_kept_as_it_was_when_a_run_fails() {
    let scratch = Scratch::new();
    let server = Scripted::start([Step::chat(GOOD, "stop"), Step::chat(BAD, "stop")]);
    let file =
        scratch.write("talk.json", r#"[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]"#);
    let run = || {
        outvet(
            &["run", FINDINGS, "Go", "--model", "openai-chat:m", "--base-url", &server.url, "--conversation", &file],
            "",
        )
    };
    run().exits(0);
    assert_eq!(server.received()[0].body["messages"][2]["content"], "Hello");
    let saved = std::fs::read(&file).unwrap();
    run().exits(1);
    assert_eq!(server.received()[1].body["messages"][4]["content"], GOOD);
    assert_eq!(std::fs::read(&file).unwrap(), saved);
    scratch.write("talk.json", r#"{"mesages": []}"#);
    run().exits(2).says("is not a conversation");
}

#[test]
fn a_missing_or_misspelt_parameter_stops_a_run_before_the_model() {
    let scratch = Scratch::new();
    let server = Scripted::start([Step::chat("{}", "stop")]);
    let run = ["run", "examples/budget/allocation.yaml", "Go", "--model", "openai-chat:m", "--base-url", &server.url];
    outvet(&run, "").exits(2).says("`budget_limit` is missing");
    let params = scratch.write("p.json", r#"{"budget_limit": 1, "strat_date": "2026-04-01"}"#);
    outvet(&[&run[..], &["--params", &params]].concat(), "").exits(2).says("did you mean `start_date`?");
    assert!(server.received().is_empty());
}
