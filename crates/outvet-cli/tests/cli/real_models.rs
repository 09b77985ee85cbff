//! These download SmolLM2 once.

use std::sync::{Mutex, MutexGuard, PoisonError};

use outvet_testkit::{LlamaServer, repository};
use serde_json::{Value, json};

use crate::{Scratch, outvet};

const MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";
const EXAMPLE: &str = "examples/findings/findings-quoted.yaml";

/// A model takes every core.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn document() -> Vec<u8> {
    std::fs::read(repository("examples/findings/document.md")).unwrap()
}

/// The rule has no hint, so the model would say red.
fn ask_for_a_colour(colour: Value, model: &[&str]) -> Value {
    let scratch = Scratch::new();
    let contract = json!({
        "outvet": 1,
        "schema": {"type": "object", "properties": {"colour": colour}, "required": ["colour"]},
        "rules": [{"id": "in_stock", "assert": "self.colour != 'red'", "field": "colour", "message": "This colour is sold out.", "suggest": ["Use \"blue\"."]}],
    });
    let contract = scratch.write("colour.json", contract.to_string());
    let command = ["run", &contract, "What colour is a ripe tomato?", "--json", "--temperature", "0"];
    outvet(&[&command, model].concat(), "").exits(0).json()
}

/// Without an enum the rule stays out of the wire schema, so the first reply breaks it.
fn is_corrected_by_feedback(model: &[&str]) {
    let result = ask_for_a_colour(json!({"type": "string", "pattern": "^(red|green|blue)$"}), model);
    assert_eq!(result["attempts"][0]["report"]["errors"][0]["rule"], "in_stock", "{result}");
    assert_eq!(result["value"]["colour"], "blue", "{result}");
}

fn is_held_by_the_wire_schema(model: &[&str]) {
    let result = ask_for_a_colour(json!({"enum": ["red", "green", "blue"]}), model);
    assert_eq!(result["attempts"][0]["report"]["valid"], true, "{result}");
}

#[test]
#[cfg(feature = "local")]
fn the_embedded_model_reviews_the_example_and_takes_feedback() {
    let _turn = turn();
    let findings = outvet(&["run", EXAMPLE], document()).exits(0).says("embedded model").json();
    assert!(!findings.as_array().unwrap().is_empty());
    is_corrected_by_feedback(&["--model", "local"]);
    is_corrected_by_feedback(&["--model", "local", "--stream"]);
    is_held_by_the_wire_schema(&["--model", "local"]);
}

#[test]
fn llama_server_reviews_the_example_and_takes_feedback() {
    let _turn = turn();
    let Some(server) = LlamaServer::start(MODEL) else { return };
    let url = format!("{}/v1", server.url);
    let model = ["--model", "llama-cpp:smollm2", "--base-url", &url];
    let findings = outvet(&[&["run", EXAMPLE, "--temperature", "0"], &model[..]].concat(), document()).exits(0).json();
    assert!(!findings.as_array().unwrap().is_empty());
    is_corrected_by_feedback(&model);
    is_held_by_the_wire_schema(&model);
}

#[test]
fn llama_server_does_what_its_profile_says() {
    let _turn = turn();
    let Some(server) = LlamaServer::start("HuggingFaceTB/SmolLM2-135M-Instruct") else { return };
    let url = format!("{}/v1", server.url);
    let only = "enum,maxLength,maximum,multipleOf,maxItems,uniqueItems,pattern: look,format: uuid,dictionaries";
    let model = ["--model", "llama-cpp:smollm2", "--base-url", &url, "--max-output-tokens", "60"];
    let rows =
        crate::probe::rows(&outvet(&[&["probe", "--json", "--only", only], &model[..]].concat(), "").exits(0).json());
    for row in ["maximum | enforced | held | agrees", "multipleOf | ignored | not_enforced | agrees"] {
        assert!(rows.iter().any(|found| found == row), "{rows:#?}");
    }
}
