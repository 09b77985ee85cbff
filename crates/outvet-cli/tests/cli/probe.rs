use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use outvet_testkit::{Received, Scripted, Step};
use serde_json::{Value, json};

use crate::{Finished, KEY, Scratch, outvet};

fn probe(server: &Scripted, more: &[&str]) -> Finished {
    let command = ["probe", "--model", "openai-chat:m", "--base-url", &server.url, "--retries", "0"];
    outvet(&[&command, more].concat(), "")
}

fn schema(request: &Received) -> &Value {
    &request.body["response_format"]["json_schema"]["schema"]
}

fn copy(request: &Received) -> Step {
    let prompt = request.body["messages"][1]["content"].as_str().unwrap();
    Step::chat(prompt.split_once(": ").unwrap().1, "stop")
}

fn error(status: u16, message: &str) -> Step {
    Step::json(status, json!({"error": {"message": message}}))
}

pub fn rows(result: &Value) -> Vec<String> {
    let row = |row: &Value| ["name", "profile", "seen", "verdict"].map(|key| row[key].as_str().unwrap()).join(" | ");
    result["rows"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn each_behaviour_is_set_beside_the_profile() {
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    let server = Scripted::answering(move |request| {
        counted.fetch_add(1, Ordering::SeqCst);
        let value = &schema(request)["properties"]["value"];
        let has = |keyword: &str| value.get(keyword).is_some();
        if has("minimum") {
            Step::chat(r#"{"value": 10}"#, "stop")
        } else if has("maxLength") {
            Step::chat(r#"{"value": "re"}"#, "stop")
        } else if has("multipleOf") || has("uniqueItems") {
            error(400, "Invalid schema\n\u{1b}[2J")
        } else if has("exclusiveMinimum") {
            Step::chat(r#"{"value": 7"#, "length")
        } else if value.to_string().contains("maxItems") {
            // It obeys the control's description too.
            Step::chat(r#"{"value": [1, 2]}"#, "stop")
        } else {
            copy(request)
        }
    });
    let only = ["--only", "minimum,maxLength,multipleOf,uniqueItems,exclusive,maxItems"];
    let finished = probe(&server, &[&only[..], &["--json"]].concat()).exits(1).says("at most 14 requests");
    let expected = [
        "maxLength | not_sent | held | cautious",
        "minimum | enforced | held | agrees",
        "exclusiveMinimum | enforced | inconclusive | unknown",
        "exclusiveMaximum | enforced | not_enforced | disagrees",
        "multipleOf | enforced | refused | disagrees",
        "maxItems | enforced | inconclusive | unknown",
        "uniqueItems | not_sent | refused | agrees",
    ];
    assert_eq!(rows(&finished.json()), expected);
    assert_eq!(requests.load(Ordering::SeqCst), 12);

    let table = probe(&server, &only).exits(1).says("2 agree, 2 disagree, 1 cautious, 2 unknown");
    assert!(table.says(r"DISAGREES  HTTP 400: Invalid schema").stdout.lines().count() == 10);
    probe(&server, &["--only", "minimum, MAXLENGTH"]).exits(0);

    let scratch = Scratch::new();
    let profile = scratch.write("own.yaml", "name: own\nignored: [exclusiveMaximum, multipleOf]");
    let own = probe(&server, &["--only", "exclusiveMax,multipleOf", "--profile", &profile, "--json"]).exits(1);
    let expected = ["exclusiveMaximum | ignored | not_enforced | agrees", "multipleOf | ignored | refused | disagrees"];
    assert_eq!(rows(&own.json()), expected);
}

#[test]
fn every_bait_breaks_its_schema_and_fits_its_control() {
    let result = probe(&Scripted::answering(copy), &["--json"]).exits(1).json();
    assert!(rows(&result).len() > 40 && rows(&result).iter().all(|row| row.contains("not_enforced")), "{result:#}");

    let server = Scripted::answering(|request| {
        let is_control = schema(request).is_null() || schema(request).to_string().contains("description");
        let is_allowed = || {
            let reply: Value = serde_json::from_str(copy(request).body()).unwrap();
            let bait = reply["choices"][0]["message"]["content"].as_str().unwrap();
            schema(request).is_null()
                || outvet::Contract::from_value(schema(request).clone()).unwrap().check(bait).valid
        };
        match is_control {
            true if is_allowed() => copy(request),
            true => error(500, "the control forbids the bait"),
            // Only the first row is taken, so that every other sends its control.
            false if schema(request)["properties"]["value"] == json!({"type": "integer"}) => copy(request),
            false => error(400, "Invalid schema"),
        }
    });
    assert_eq!(rows(&probe(&server, &["--json"]).exits(1).json()).len(), rows(&result).len());
}

#[test]
fn the_claims_follow_the_profile() {
    let server = Scripted::answering(copy);
    let not_sent = |profile: &str| {
        let profile = format!("crates/outvet/src/wire/profiles/{profile}.yaml");
        let only = "optional,dictionaries,tuples,untyped,recursion,root,enum,minItems";
        let result = probe(&server, &["--json", "--only", only, "--profile", &profile]).json();
        let rows = rows(&result);
        rows.iter().filter_map(|row| Some(row.split_once(" | not_sent")?.0)).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(not_sent("local"), "");
    assert_eq!(not_sent("gemini"), "enum: boolean, recursion");
    assert_eq!(
        not_sent("openai"),
        "enum: quotation mark, optional, dictionaries, tuples, untyped, recursion: optional, root: list"
    );
    assert_eq!(
        not_sent("anthropic"),
        "minItems: 3, dictionaries, tuples, untyped, recursion, recursion: optional, root: list"
    );
}

#[test]
fn a_failure_is_never_taken_for_a_refused_schema() {
    let failures = [
        error(401, &format!("Incorrect API key {KEY}")),
        error(403, "No access to json_schema"),
        Step::json(429, json!({"error": {"message": "schema rate limit"}})).header("retry-after", "3600"),
        error(503, "Overloaded"),
        error(404, "No such model"),
        // These come with the status of a refused schema, but the control meets them too.
        error(400, "API key not valid"),
        error(400, "Request contains an invalid argument"),
        Step::chat("{}", "stop").cut(),
    ];
    for failure in failures {
        let server = Scripted::start([Step::chat(r#"{"value": "red"}"#, "stop"), failure]);
        let finished = probe(&server, &["--json"]).exits(3);
        assert_eq!(rows(&finished.json()), ["type | enforced | not_enforced | disagrees"]);
        assert!(finished.json()["error"]["message"].is_string() && server.received().len() <= 3);
        assert!(!(finished.stdout + &finished.stderr).contains(KEY));
    }
}

#[test]
fn a_provider_that_takes_no_schema_is_asked_twice() {
    let server = Scripted::start([error(400, "response_format is not supported"), Step::chat("{}", "stop")]);
    assert_eq!(rows(&probe(&server, &["--json"]).exits(1).json()), ["type | enforced | refused | disagrees"]);
    let sent = server.received();
    assert!(sent.len() == 2 && sent[1].body.get("response_format").is_none());
    assert_eq!(sent[0].body["max_completion_tokens"].as_u64().or(sent[0].body["max_tokens"].as_u64()), Some(512));

    probe(&server, &["--only", "minimun"]).exits(2).says("no row starts with `minimun`");
    let json_only = ["probe", "--model", "deepseek:m", "--base-url", &server.url];
    crate::outvet_with(&[("DEEPSEEK_API_KEY", KEY)], &json_only, "").exits(2).says("nothing to probe");
    assert_eq!(server.received().len(), 2);
}
