use outvet::{Contract, Report, Value};
use serde_json::json;

use crate::cases;

fn check(case: &Value) -> Report {
    let currency = [("ja", "JPY"), ("ko", "KRW"), ("en", "USD")]
        .into_iter()
        .find(|(language, _)| case["language"] == (*language).into())
        .unwrap()
        .1;
    let contract = json!({
        "outvet": 1, "language": case["language"], "vocabularies": {"names": {"entries": case["names"]}}, "schema": {"type": "object"},
        "prose": [{"id": "p", "text": "$.text", "amounts": "$.amounts", "names": "names", "currency": currency}],
    });
    Contract::from_value(contract)
        .unwrap()
        .check(&json!({"amounts": case["amounts"], "text": case["text"]}).to_string())
}

/// The cases that go wrong: faults that pass, faults with another type, and correct texts that fail.
fn failures(file: &str) -> [Vec<String>; 3] {
    let mut failures: [Vec<String>; 3] = Default::default();
    for case in cases(file) {
        let (report, expected) = (check(&case), case["errors"].as_array().unwrap());
        let is_reported = |kind: &Value| report.errors.iter().any(|issue| *kind == issue.kind.into());
        let list = match (expected.is_empty(), report.valid) {
            (false, true) => 0,
            (false, false) if !expected.iter().all(is_reported) => 1,
            (true, false) => 2,
            _ => continue,
        };
        let messages: Vec<_> = report.errors.iter().map(|issue| &issue.message).collect();
        failures[list].push(format!("{case} {messages:?}"));
    }
    failures
}

#[test]
fn every_case_gives_its_result() {
    for file in ["prose.jsonl", "prose-more.jsonl"] {
        assert_eq!(failures(file), <[Vec<String>; 3]>::default(), "{file}");
    }
}

/// The figures in docs/prose.md. Reading the failures would spoil the set, so they are not printed.
#[test]
fn the_held_out_cases_do_no_worse_than_documented() {
    let [missed, mistyped, false_alarms] = failures("prose-held-out.jsonl").map(|cases| cases.len());
    assert!(missed <= 4 && mistyped == 0 && false_alarms == 0, "{missed} {mistyped} {false_alarms}");
}

#[test]
fn a_caption_gives_a_table_its_unit() {
    let mut case = cases("prose.jsonl")[1].as_object().unwrap().clone();
    case.insert("amounts", json!({"1": 500000}));
    for (cell, valid) in [(50, true), (60, false)] {
        case.insert("text", format!("（単位：万円）\n| 施策 | 予算 |\n|---|---|\n| 検索広告 | {cell} |"));
        assert_eq!(check(&case.clone().into()).valid, valid);
    }
}

#[test]
fn an_error_quotes_the_words_and_gives_the_right_amount() {
    let case = &cases("prose.jsonl")[1];
    let issue = &check(case).errors[0];
    assert_eq!(issue.message, "文章には「検索広告に60万円」とありますが、検索広告の金額は500,000円です。");
    assert_eq!((issue.path.as_str(), issue.span.len()), ("$.text", "検索広告に60万円".len()));
}

#[test]
fn an_error_marks_the_words_as_the_reply_escapes_them() {
    let contract = crate::contract(
        "{outvet: 1, vocabularies: {names: {entries: [Café, Tea]}}, schema: {type: object},
          prose: [{id: p, text: $.text, amounts: $.amounts, names: names, currency: USD}]}",
    );
    for (before, words) in [("", "Café gets $60"), (r#"\"Plan\" \ud83d\ude00 😀:\n"#, r"Caf\u00e9 gets $60")] {
        let reply = format!(r#"{{"amounts": {{"Café": 50}}, "text": "{before}{words}.\n"}}"#);
        assert_eq!(&reply[contract.check(&reply).errors[0].span.clone()], words);
    }
}

proptest::proptest! {
    #![proptest_config(crate::seeded(500))]
    #[test]
    fn no_text_makes_the_check_panic(text in "(検索広告|リスティング|動画広告|50|万|億|円|원|만|조|,000|\\$|\\.|。|、|\n|\\||\\(|\\)|に|を|と|各|合計|約|同額|ｶﾞ|①|㍿|İ| |a |half |million|k){0,30}") {
        let mut case = cases("prose.jsonl")[0].as_object().unwrap().clone();
        case.insert("text", text);
        let report = check(&case.into());
        proptest::prop_assert!(report.errors.iter().all(|issue| issue.kind.starts_with("prose_")));
    }
}
