use outvet_testkit::{Scripted, Step};
use serde_json::json;

use crate::{FINDINGS, GOOD, Scratch, outvet};

const RECEIPT: &str = "examples/receipts/receipt.yaml";
const CAFE: &str = "examples/receipts/documents/cafe.txt";
const RIGHT: &str = r#"{"company": "Harbour Light Cafe", "date": "2026-03-25", "total": 12.65}"#;

#[test]
fn check_shows_where_values_stand() {
    outvet(&["check", RECEIPT, "--source", CAFE], RIGHT)
        .exits(0)
        .says(r#"evidence: $.date at input[63:73]: "25/03/2026""#);
    let report = outvet(&["check", RECEIPT, "--json", "--source", &format!("input={CAFE}")], RIGHT.replace("65", "85"));
    let error = report.exits(1).json()["errors"][0].clone();
    assert_eq!(error["suggestions"], json!(["Take it from the text, where the nearest is: 12.65."]));
    outvet(&["prompt", RECEIPT, "--source", CAFE], "").exits(0).says("For $.total, the text offers: 12.65.");
    outvet(&["schema", RECEIPT, "--for", "local", "--source", CAFE], "").exits(0).says("\"2026-03-25\"");
    outvet(&["test", RECEIPT], "").exits(0).says("5 passed");
}

#[test]
fn a_source_never_drives_the_terminal() {
    let scratch = Scratch::new();
    let contract = scratch.write("quote.yaml", "{type: string, x-evidence: true}");
    let source = scratch.write("a=b.txt", "red \u{1b}[31m\nink");
    let finished = outvet(&["check", &contract, "--source", &source], r#""red \u001b[31m ink""#).exits(0);
    assert!(!finished.stderr.contains('\u{1b}'));
    finished.says(r#""red \u001b[31m\nink""#);
}

#[test]
fn a_bad_source_is_a_usage_error() {
    let scratch = Scratch::new();
    let check = |source: &str| outvet(&["check", RECEIPT, "--source", source], RIGHT).exits(2);
    outvet(&["check", RECEIPT], RIGHT).exits(2).says("--source FILE");
    check(&format!("order={CAFE}")).says("unknown source `order`; this contract reads: input");
    check("absent.txt").says("cannot read absent.txt");
    check(&scratch.write("latin.txt", b"caf\xe9")).says("not UTF-8");
    check(&scratch.write("large.txt", vec![b' '; (16 << 20) + 1])).says("limit of 16 MiB");
    outvet(&["check", RECEIPT, "--source", CAFE, "--source", CAFE], RIGHT).exits(2).says("given twice");
    outvet(&["check", FINDINGS, "--source", CAFE], GOOD).exits(2).says("it has no `evidence`");
}

#[test]
fn each_line_of_an_audit_has_its_own_sources() {
    let lines =
        [json!({"input": "Harbour Light Cafe 25/3/26\nTotal 12.65"}), json!(null), json!("Another shop"), json!([1])];
    let log: String =
        lines.iter().map(|sources| format!("{}\n", json!({"reply": RIGHT, "sources": sources}))).collect();
    let counts = |flags: &[&str]| {
        let summary = outvet(&[&["audit", RECEIPT, "-", "--json"], flags].concat(), &log).exits(0).json();
        json!([summary["valid"], summary["invalid"], summary["unreadable"]])
    };
    assert_eq!(counts(&[]), json!([1, 1, 2]));
    assert_eq!(counts(&["--source", CAFE]), json!([2, 1, 1]));
    let foreign = json!({"reply": GOOD, "sources": ["https://example.com"]}).to_string();
    outvet(&["audit", FINDINGS, "-", "--fail-under", "1"], foreign).exits(0);
}

#[test]
fn an_evaluation_runs_a_prompt_again_when_its_source_changes() {
    let server = Scripted::start([RIGHT, RIGHT].map(|text| Step::chat(text, "stop")));
    let scratch = Scratch::new();
    let journal = scratch.path("runs.jsonl");
    let valid = |total: &str| {
        let line = json!({"prompt": "Read it.", "sources": format!("Harbour Light Cafe 25/3/26\nTotal {total}")});
        let model = ["--model", "openai-chat:m", "--base-url", &server.url, "--attempts", "1"];
        let finished =
            outvet(&[&["eval", RECEIPT, "-", "--json", "--out", &journal][..], &model].concat(), line.to_string());
        let resumed = finished.stderr.contains("done already");
        (finished.exits(0).json()["results"][0]["valid"]["count"].clone(), resumed)
    };
    assert_eq!([valid("12.65"), valid("12.65"), valid("9")], [(json!(1), false), (json!(1), true), (json!(0), false)]);
}
