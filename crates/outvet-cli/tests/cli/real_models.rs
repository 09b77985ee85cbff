//! These download SmolLM2 once.

use std::sync::{Mutex, MutexGuard, PoisonError};

use outvet_testkit::{LlamaServer, repository};

use crate::{Scratch, outvet};

const MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";
const EXAMPLE: &str = "examples/findings/findings.yaml";

/// A model takes every core.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn document() -> Vec<u8> {
    std::fs::read(repository("examples/findings/document.md")).unwrap()
}

/// The model cannot know the rule beforehand, since it has no hint, so its first reply breaks it.
fn is_corrected_by_feedback(model: &[&str]) {
    let scratch = Scratch::new();
    let contract = scratch.write(
        "colour.yaml",
        r#"{outvet: 1, schema: {type: object, properties: {colour: {enum: [red, green, blue]}}, required: [colour], additionalProperties: false},
            rules: [{id: in_stock, assert: "self.colour != 'red'", field: colour, message: This colour is sold out., suggest: ['Use "blue".']}]}"#,
    );
    let result = outvet(
        &[&["run", &contract, "What colour is a ripe tomato?", "--json", "--temperature", "0"], model].concat(),
        "",
    )
    .exits(0)
    .json();
    assert_eq!(result["attempts"][0]["report"]["errors"][0]["rule"], "in_stock", "{result}");
    assert_eq!(result["value"]["colour"], "blue", "{result}");
}

#[test]
#[cfg(feature = "local")]
fn the_embedded_model_reviews_the_example_and_takes_feedback() {
    let _turn = turn();
    let findings = outvet(&["run", EXAMPLE], document()).exits(0).says("embedded model").json();
    assert!(!findings.as_array().unwrap().is_empty());
    is_corrected_by_feedback(&["--model", "local"]);
    is_corrected_by_feedback(&["--model", "local", "--stream"]);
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
}
