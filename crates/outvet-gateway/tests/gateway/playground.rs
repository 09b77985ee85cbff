//! What the playground's page is told. `test_playground.py` tests what it shows.

use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::serving::{Gateway, Setup};

const INSPECT: &str = "/playground/inspect";
const RUN: &str = "/playground/run";
const SCORE: &str = "{type: object, properties: {score: {type: integer}}, required: [score]}";

fn city(vocabularies: &str) -> String {
    format!("outvet: 1\nvocabularies: {{{vocabularies}}}\nschema: {{type: string, x-vocabulary: cities}}\n")
}

fn start(script: impl IntoIterator<Item = Step>) -> Gateway {
    let contract = city("cities: {file: cities.csv}, ports: {file: ports.csv}");
    let files = [("city.yaml", contract.as_str()), ("cities.csv", "name\nSeoul\n"), ("ports.csv", "name\nBusan\n")];
    let files = files.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
    Gateway::start(Setup { files, ..Setup::of("openai-chat:m") }, script)
}

fn inspect(gateway: &Gateway, contract: &str, reply: &str) -> Value {
    gateway.post(INSPECT, &json!({"served": "city", "contract": contract, "reply": reply})).json()
}

#[test]
fn a_vocabulary_is_what_the_edited_text_says() {
    let gateway = start([]);
    for (vocabulary, only_name) in [
        ("cities: {file: cities.csv}", "Seoul"),
        ("cities: {file: cities.csv, fuzzy: 0.9}", "Seoul"),
        ("cities: {entries: [宇宙]}", "宇宙"),
        ("cities: {file: ports.csv}", "Busan"),
    ] {
        for name in ["Seoul", "宇宙", "Busan"] {
            let inspected = inspect(&gateway, &city(vocabulary), &json!(name).to_string());
            assert_eq!(inspected["checked"]["report"]["valid"], name == only_name, "{vocabulary}, {name}");
        }
    }
    for (vocabulary, blamed) in [
        ("cities: {file: city.csv}", "city.csv"),
        ("cities: {file: cities.csv, encoding: utf-16}", "cities.csv"),
        ("cities: {file: cities.csv, entries: [Oslo]}", "either"),
        ("cities: {}", "either"),
        ("", "cities"),
    ] {
        let inspected = inspect(&gateway, &city(vocabulary), r#""Seoul""#);
        assert!(inspected["problems"].to_string().contains(blamed), "{vocabulary}: {inspected}");
    }
}

#[test]
fn a_contract_that_accepts_anything_is_refused_as_by_check() {
    let gateway = start([]);
    for contract in ["invoice:\n  total: number\n", r#"{"total": 12.5}"#, "{}"] {
        let inspected = inspect(&gateway, contract, "{}");
        let problem = inspected["problems"][0]["message"].as_str().unwrap();
        assert!(problem.contains("would accept anything") && inspected.get("checked").is_none(), "{inspected}");
        for (route, body) in [
            ("/v1/check", json!({"contract": contract, "reply": "{}"})),
            (RUN, json!({"contract": contract, "prompt": "Go."})),
        ] {
            let answer = gateway.post(route, &body);
            assert!(answer.status == 400 && answer.text.contains(problem), "{answer:?}");
        }
    }
}

#[test]
fn a_broken_file_opens_as_it_is_and_says_so() {
    let mut gateway = start([]);
    let opened = |gateway: &Gateway| {
        let example = gateway.get("/playground/examples").json()["examples"][1].take();
        (example["contract"].as_str().unwrap().to_owned(), gateway.post(INSPECT, &example).json())
    };
    let (whole, inspected) = opened(&gateway);
    assert_eq!((&inspected["problems"], &inspected["error_on_disk"]), (&json!([]), &Value::Null));

    std::fs::remove_file(gateway.folder.path().join("ports.csv")).unwrap();
    gateway.next_event("contract_broken");
    let (text, inspected) = opened(&gateway);
    assert!(text == whole && inspected["error_on_disk"].as_str().unwrap().contains("ports.csv"), "{inspected}");

    let broken = whole.replace("string", "strnig");
    std::fs::write(gateway.folder.path().join("city.yaml"), &broken).unwrap();
    gateway.next_event("contract_broken");
    let (text, inspected) = opened(&gateway);
    assert!(text == broken && inspected["problems"].to_string().contains("strnig"), "{inspected}");
}

#[test]
fn what_is_left_out_is_counted() {
    let gateway = start([]);
    for (errors, found, may_be_more) in [(300, 300, false), (9_999, 9_999, false), (10_050, 10_001, true)] {
        let reply = json!(vec![9; errors]).to_string();
        let checked = &inspect(&gateway, "{type: array, items: {maximum: 1}}", &reply)["checked"];
        assert_eq!(checked["report"]["errors"].as_array().unwrap().len(), 200);
        let count = json!({"found": found, "may_be_more": may_be_more});
        assert_eq!([&checked["counts"]["errors"], &checked["counts"]["schema"]], [&count; 2]);
    }
    let properties: Value = (0..600).map(|place| (format!("p{place}"), json!({"type": "string"}))).collect();
    let table = &inspect(&gateway, &json!({"type": "object", "properties": properties}).to_string(), "")["enforcement"];
    assert_eq!(table["rows"].as_array().unwrap().len(), 500);
    assert!(table["left_out"].as_u64().unwrap() > 100, "{}", table["left_out"]);
}

#[test]
fn the_prompt_is_the_one_that_a_run_sends() {
    let gateway = start([Step::chat(r#"{"score": 1}"#, "stop")]);
    gateway.post(RUN, &json!({"contract": SCORE, "prompt": "Go."}));
    let sent = &gateway.upstream.received()[0].body["messages"][0]["content"];
    let shown =
        |provider| gateway.post(INSPECT, &json!({"contract": SCORE, "provider": provider})).json()["prompt"].take();
    for provider in ["", "openai"] {
        assert_eq!(shown(provider), json!({"text": sent, "is_sent": true}));
    }
    assert_eq!(shown("anthropic")["is_sent"], false);
}

#[test]
fn a_run_tells_its_warnings() {
    let gateway = start([Step::error("chat", 400, "Unsupported schema."), Step::chat(r#"{"score": 1}"#, "stop")]);
    let events = gateway.post(RUN, &json!({"contract": SCORE, "prompt": "Go."})).events();
    assert!(events[0]["warning"].as_str().unwrap().contains("Unsupported schema."), "{events:?}");
    assert_eq!((&events[1]["checked"]["report"]["valid"], events.len()), (&json!(true), 3));
}

#[test]
fn the_table_forbids_other_keys_only_where_a_check_does() {
    let gateway = start([]);
    for closing in ["", "additionalProperties: true", "additionalProperties: false", "unevaluatedProperties: false"] {
        let contract = format!("type: object\nproperties: {{score: {{type: integer}}}}\n{closing}");
        let inspected = inspect(&gateway, &contract, r#"{"score": 1, "other": 2}"#);
        let is_listed = inspected["enforcement"].to_string().contains("no other keys");
        assert_eq!(inspected["checked"]["report"]["valid"], !is_listed, "{closing}");
    }
}
