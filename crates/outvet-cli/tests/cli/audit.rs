use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::{BAD, FINDINGS, GOOD, Scratch, outvet};

fn logged(reply: &str) -> String {
    json!({"reply": reply}).to_string() + "\n"
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn counts(summary: &Value) -> [u64; 4] {
    ["total", "valid", "invalid", "unreadable"].map(|name| summary[name].as_u64().unwrap())
}

/// The summary, and the report of each line.
fn audit(contract: &str, log: impl AsRef<[u8]>, flags: &[&str]) -> (Value, Vec<Value>) {
    let scratch = Scratch::new();
    let out = scratch.path("out.jsonl");
    let summary = outvet(&[&["audit", contract, "-", "--json", "--out", &out], flags].concat(), &log).exits(0).json();
    assert_eq!(outvet(&[&["audit", contract, "-", "--json"], flags].concat(), &log).json(), summary);
    let reports = std::fs::read_to_string(out).unwrap();
    (summary, reports.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

fn first_errors(reports: &[Value]) -> Vec<&str> {
    reports.iter().map(|report| report["errors"][0]["type"].as_str().unwrap_or("ok")).collect()
}

#[test]
fn every_line_is_reported_in_order_whatever_the_threads() {
    let line = |id: usize| match id % 7 {
        0 => "{broken\n".to_owned(),
        1 | 2 => json!({"id": id, "reply": BAD}).to_string() + "\n",
        _ => json!({"id": id, "reply": format!("```json\n{GOOD}\n```")}).to_string() + "\r\n",
    };
    let log: String = (1..=21_000).map(line).collect();
    let (summary, reports) = audit(FINDINGS, log.trim_end(), &["--threads", "5"]);
    assert_eq!(counts(&summary), [21_000, 12_000, 6_000, 3_000]);
    for (id, report) in (1..).zip(&reports) {
        assert_eq!((&report["line"], &report["valid"]), (&json!(id), &json!(id % 7 > 2)));
        assert_eq!(report["id"], if id % 7 == 0 { Value::Null } else { json!(id) });
        assert_eq!(report.get("value").is_some(), id % 7 > 2);
    }
    let top = &summary["failures"][0];
    assert_eq!([&top["rule"], &top["path"]], ["low_cannot_block", "$[*].blocking"]);
    assert_eq!([&top["lines"], &top["examples"][2]["line"], &summary["repairs"][0]["lines"]], [6_000, 8, 12_000]);
    let (first, second) = log.as_bytes().split_at(1001);
    assert_eq!(audit(FINDINGS, [gzip(first), gzip(second)].concat(), &["--threads", "1"]), (summary, reports));
}

#[test]
fn a_bad_line_is_located_and_stops_nothing() {
    let long = logged(&" ".repeat(2 << 20));
    let twice = format!(r#"{{"reply": "[", "reply": {GOOD:?}}}"#);
    let cut = json!({"reply": GOOD, "finish_reason": "length"});
    let text =
        format!("\u{feff}{}\n \n{long}[1]\n{{\"text\": 1}}\n{twice}\n{{\"reply\": {GOOD}}}\n{cut}\n", logged(GOOD));
    let log = [text.as_bytes(), b"\xff\n", logged(GOOD).as_bytes()].concat();
    let (summary, reports) = audit(FINDINGS, log, &["--max-reply-bytes", "1000"]);
    let expected = ["ok", "limit_exceeded", "no_reply", "no_reply", "not_json", "ok", "truncated", "not_utf8", "ok"];
    assert_eq!(first_errors(&reports), expected);
    assert_eq!(
        reports.iter().map(|report| &report["line"]).collect::<Vec<_>>(),
        [1, 4, 5, 6, 7, 8, 9, 10, 11].map(Value::from).each_ref()
    );
    assert_eq!(counts(&summary), [9, 3, 1, 5]);
}

#[test]
fn a_cut_off_archive_keeps_its_lines_and_fails_the_command() {
    let whole = gzip(logged(GOOD).repeat(1000).as_bytes());
    let finished = outvet(&["audit", FINDINGS, "-", "--json"], &whole[..whole.len() - 6]).exits(2).says("not complete");
    assert_eq!(counts(&finished.json()), [1001, 1000, 0, 1]);
}

#[test]
fn batch_results_of_each_provider_are_read() {
    let body = |api, ending| serde_json::from_str::<Value>(Step::reply(api, GOOD, ending).body()).unwrap();
    let openai =
        |status, body| json!({"custom_id": "a", "response": {"status_code": status, "body": body}, "error": null});
    let error = json!({"message": "Overloaded", "type": "server_error"});
    let lines = [
        (openai(200, body("chat", "stop")), "ok"),
        (openai(200, body("responses", "stop")), "ok"),
        (openai(200, body("chat", "length")), "truncated"),
        (openai(200, body("responses", "refusal")), "refused"),
        (openai(500, json!({"error": error})), "provider_error"),
        (json!({"custom_id": "a", "response": null, "error": error}), "provider_error"),
        (json!({"custom_id": "a", "result": {"type": "succeeded", "message": body("anthropic", "stop")}}), "ok"),
        (json!({"custom_id": "a", "result": {"type": "errored", "error": {"error": error}}}), "provider_error"),
        (json!({"custom_id": "a", "result": {"type": "expired"}}), "provider_error"),
        (json!({"key": "a", "response": body("gemini", "stop")}), "ok"),
        (json!({"key": "a", "response": body("gemini", "content_filter")}), "filtered"),
        (json!({"key": "a", "error": error}), "provider_error"),
    ];
    let (_, reports) = audit(FINDINGS, lines.iter().map(|(line, _)| format!("{line}\n")).collect::<String>(), &[]);
    assert_eq!(first_errors(&reports), lines.map(|(_, expected)| expected));
    assert!(reports.iter().all(|report| report["id"] == "a"));
}

#[test]
fn a_line_may_bring_its_parameters_and_its_wire_shape() {
    let scratch = Scratch::new();
    let contract = "{outvet: 1, params: {most: {type: integer}}, schema: {type: integer}, rules: [{id: fits, assert: self <= params.most}]}";
    let contract = scratch.write("most.yaml", contract);
    let log = r#"{"a": {"b": ["5"]}, "params": {"most": 9}}
        {"a": {"b": ["5"]}, "params": {"most": 4}}
        {"a": {"b": ["{\"value\": 5}"]}, "params": {"most": 9}, "wire_profile": "openai"}
        {"a": {"b": ["5"]}}"#;
    assert_eq!(first_errors(&audit(&contract, log, &["--field", "a.b[0]"]).1), ["ok", "rule", "ok", "params"]);
    assert_eq!(
        first_errors(&audit(&contract, log, &["--field", "a.b.0", "-p", "most=5"]).1),
        ["ok", "rule", "ok", "ok"]
    );
    outvet(&["audit", &contract, "-", "-p", "most=many"], log).exits(2).says("`most` is not valid");
}

#[test]
fn a_field_may_be_spelt_loosely_or_as_a_report_writes_it() {
    let line = r#"{"a": [{"b": "[]"}], "my key/x": "[]", "n": {"007": "[]", "*": "[]"}, "llm.output": {"it's": "[]"}}"#;
    let loose = ["a[0].b", "a.0.b", ".a[0][b]", "$a.[0].b", "my key/x", "n[007]", "n.*"];
    let as_in_reports = ["$.a[0].b", "$['my key/x']", r"$['llm.output']['it\'s']", r#"["llm.output"].it's"#];
    for field in loose.into_iter().chain(as_in_reports) {
        assert_eq!(first_errors(&audit(FINDINGS, line, &["--field", field]).1), ["ok"], "{field}");
    }
    outvet(&["audit", FINDINGS, "-", "--field", "llm.output"], line).exits(2).says("has no `llm.output`");
}

#[test]
fn a_field_does_not_hide_that_its_reply_was_cut_off() {
    for (api, field) in [
        ("chat", "choices[0].message.content"),
        ("anthropic", "content[1].text"),
        ("gemini", "candidates[0].content.parts[1].text"),
    ] {
        let log = ["stop", "length"].map(|ending| Step::reply(api, GOOD, ending).body().to_owned()).join("\n");
        assert_eq!(first_errors(&audit(FINDINGS, log, &["--field", field]).1), ["ok", "truncated"], "{api}");
    }
}

#[test]
fn the_gate_counts_unreadable_lines_and_fails_on_none() {
    let log = logged(GOOD).repeat(7) + &logged(BAD) + "x\nx\n";
    outvet(&["audit", FINDINGS, "-", "--fail-under", "70%"], &log).exits(0).says("7 valid (70.0%");
    outvet(&["audit", FINDINGS, "-", "--fail-under", "0.71"], &log).exits(1).says("stdin:8: 'Typo' is low");
    outvet(&["audit", FINDINGS, "-", "--fail-under", "0"], "").exits(1);
    outvet(&["audit", FINDINGS, "-", "--fail-under", "70"], &log).exits(2).says("percentage");
}

#[test]
fn the_page_shows_replies_as_text_and_no_input_is_overwritten() {
    let scratch = Scratch::new();
    let text = logged(&BAD.replace("Typo", "<script>alert(1)</script>"));
    let log = scratch.write("log.jsonl", &text);
    let page = scratch.path("page.html");
    outvet(&["audit", FINDINGS, &log, "--html", &page], "").exits(0);
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script"));
    outvet(&["audit", FINDINGS, &log, "--out", &log], "").exits(2).says("in use");
    assert_eq!(std::fs::read_to_string(log).unwrap(), text);
}

#[test]
fn examples_show_the_id_and_what_a_repair_changed() {
    let scratch = Scratch::new();
    let contract = scratch.write("c.yaml", "{type: array, items: {type: integer}}");
    let log = json!({"id": "ticket-7", "reply": "```json\n[\"12\"]\n```"}).to_string();
    let page = scratch.path("page.html");
    let shown = outvet(&["audit", &contract, "-", "--html", &page], log).exits(0);
    shown.says(r#":1 (id "ticket-7"): "12" → 12"#).says("removed the code fence");
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("(id &quot;ticket-7&quot;): &quot;12&quot; → 12"), "{page}");
}

#[test]
fn paths_that_replies_choose_are_bounded() {
    let log: String = (0..1500).map(|n| logged(&GOOD.replace('}', &format!(", \"k{n}\": 1}}")))).collect();
    let failures = audit(FINDINGS, log, &[]).0["failures"].take();
    assert_eq!((failures.as_array().unwrap().len(), &failures[0]["count"]), (1001, &json!(500)));
}

#[test]
fn a_file_that_is_not_jsonl_fails_with_the_cause() {
    let record = json!({"reply": GOOD});
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let table: [(Vec<u8>, &str); 9] = [
        (format!("{:#}", json!([record, record])).into(), "one JSON array"),
        (format!("\u{feff}[\r\n{record},\r\n{record}\r\n]").into(), "one JSON array"),
        (format!("[{record},\n{record},\n{record}\n]").into(), "one JSON array"),
        (gzip(format!("[{record}\n,{record}\n]").as_bytes()), "one JSON array"),
        (format!("[{record},{record}]").into(), "jq -c '.[]'"),
        (format!("{record:#}\n{record:#}").into(), "JSON over several lines"),
        (utf16(format!("\u{feff}{record}\r\n{record}\r\n")), "UTF-16"),
        (b"{\"text\": \"[]\"}\n".into(), "--field"),
        (b"\n".into(), "empty"),
    ];
    for (log, cause) in table {
        let finished = outvet(&["audit", FINDINGS, "-", "--json"], log).exits(2).says("No line could be read");
        assert!(finished.stderr.contains(cause), "{cause}: {}", finished.stderr);
        assert_eq!(finished.json()["valid"], 0);
    }
    let scratch = Scratch::new();
    let good = scratch.write("a", logged(GOOD));
    let array = scratch.write("b", format!("[\n{record}\n]"));
    let finished = outvet(&["audit", FINDINGS, &array, &good, "--json"], "").exits(2).says("one JSON array");
    assert_eq!(counts(&finished.json()), [2, 1, 0, 1]);
    assert_eq!(first_errors(&audit(FINDINGS, format!("{{\n{record}\n"), &[]).1), ["not_json", "ok"]);
}

#[test]
fn line_ends_make_no_difference() {
    let log = format!("{}\n\u{feff}{}", logged(GOOD), logged(BAD)).repeat(1000);
    let clean = audit(FINDINGS, &log, &[]);
    assert_eq!(counts(&clean.0), [2000, 1000, 1000, 0]);
    for end in ["\r", "\r\n"] {
        assert_eq!(audit(FINDINGS, log.replace('\n', end), &[]), clean);
    }
}

#[test]
fn a_number_that_is_not_finite_is_a_fault_only_inside_the_reply() {
    let titled = GOOD.replace("Typo", r#"\"NaN\" \\"#);
    let response = Step::chat(GOOD, "stop").body().replacen('{', r#"{"logprob": -Infinity, "#, 1);
    let log = [
        format!(r#"{{"cost": NaN, "reply": {titled:?}, "scores": [Infinity, -Infinity]}}"#),
        format!(r#"{{"reply": {titled}, "cost": NaN}}"#),
        response,
        format!(r#"{{"reply": {}, "cost": NaN}}"#, GOOD.replace("0.9", "NaN")),
        format!(r#"{{"reply": {}}}"#, GOOD.replace("0.9", "-Infinity")),
        r#"{"reply": NaN}"#.to_owned(),
        format!(r#"{{"reply": {GOOD}, "cost": NaNa}}"#),
    ];
    let (_, reports) = audit(FINDINGS, log.join("\n"), &[]);
    let as_text = outvet(&["check", FINDINGS, "--json"], GOOD.replace("0.9", "NaN")).json();
    let fault = as_text["errors"][0]["type"].as_str().unwrap();
    assert_eq!(first_errors(&reports), ["ok", "ok", "ok", fault, fault, "no_reply", "not_json"]);
    assert_eq!([&reports[0]["value"][0]["title"], &reports[1]["value"][0]["title"]], [r#""NaN" \"#; 2]);
}

#[test]
fn only_a_finish_reason_that_is_known_to_be_complete_passes() {
    let table = [
        (json!({"finish_reason": "STOP"}), "ok"),
        (json!({"finish_reason": "complete"}), "ok"),
        (json!({"finish_reason": null, "stop_reason": "end_turn"}), "ok"),
        (json!({"finish_reason": "tool_calls"}), "ok"),
        (json!({"finish_reason": "stop", "stop_reason": "</s>"}), "ok"),
        (json!({"status": "reviewed", "finish": "12:30"}), "ok"),
        (json!({"finish_reason": "stop", "stop_reason": "max_tokens"}), "truncated"),
        (json!({"finish_reason": "insufficient_system_resource"}), "truncated"),
        (json!({"finish_reason": "truncated"}), "truncated"),
        (json!({"finish_reason": "never_heard_of"}), "truncated"),
        (json!({"finishReason": 2}), "truncated"),
        (json!({"finishReason": "CONTINUATION"}), "truncated"),
        (json!({"finishReason": "MODEL_ARMOR"}), "filtered"),
        (json!({"stop_reason": "schema_enforcement_failed"}), "truncated"),
        (json!({"stopReason": "max_tokens"}), "truncated"),
        (json!({"done_reason": "length"}), "truncated"),
        (json!({"model": "m", "done": false}), "truncated"),
        (json!({"status": "incomplete"}), "truncated"),
        (json!({"object": "response", "status": "in_progress"}), "truncated"),
    ];
    let line = |(said, _): &(Value, &str)| format!("{{\"reply\": {GOOD}, {}\n", &said.to_string()[1..]);
    let (_, reports) = audit(FINDINGS, table.iter().map(line).collect::<String>(), &[]);
    assert_eq!(first_errors(&reports), table.map(|(_, expected)| expected));
    assert!(reports[9]["errors"][0]["message"].as_str().unwrap().contains("never_heard_of"));
}

#[test]
fn the_page_of_an_incomplete_audit_says_so_above_its_figures() {
    let scratch = Scratch::new();
    let whole = gzip(logged(GOOD).repeat(1000).as_bytes());
    let page = scratch.write("page.html", "x".repeat(100_000));
    outvet(&["audit", FINDINGS, "-", "--html", &page], &whole[..whole.len() - 6]).exits(2);
    let text = std::fs::read_to_string(&page).unwrap();
    assert!(text.find("not complete").unwrap() < text.find("<dl>").unwrap());
    outvet(&["audit", FINDINGS, "-", "--html", &page], &whole).exits(0);
    let text = std::fs::read_to_string(&page).unwrap();
    assert!(!text.contains("not complete") && text.ends_with("</html>\n"));
}
