//! Asking again for only what was wrong.

use outvet::{Contract, Profile, Run, Value};
use serde_json::json;

use crate::{errors, findings};

fn finding(number: usize, blocking: bool) -> serde_json::Value {
    json!({"title": format!("Problem number {number}"), "severity": "low", "confidence": 0.9, "blocking": blocking})
}

fn list(length: usize, bad: &[usize]) -> String {
    json!((0..length).map(|number| finding(number, bad.contains(&number))).collect::<Vec<_>>()).to_string()
}

fn after(contract: &Contract, provider: &str, replies: &[&str]) -> Run {
    let mut run = contract.for_provider(&Profile::named(provider).unwrap()).unwrap().start("Review.").unwrap();
    replies.iter().for_each(|reply| run.handle_reply(*reply));
    run
}

/// The keys of the object that is asked for.
fn asked(run: &Run) -> Vec<&str> {
    let schema = run.request().unwrap().schema.as_ref().unwrap();
    schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys()).collect()
}

#[test]
fn only_the_failing_items_of_a_large_reply_are_asked_for_and_the_whole_is_checked() {
    let first = format!("```json\n{}\n```", list(50, &[3, 17]));
    let mut run = after(&findings(), "llama-cpp", &[&first]);
    assert_eq!(asked(&run), ["item_3", "item_17"]);
    let messages = &run.request().unwrap().messages;
    assert!(messages[1].content == first && messages[2].content.contains(&finding(17, true).to_string()));
    let mut watcher = run.watcher();
    assert!(watcher.push(r#"{"item_3": {"title": "P"}, "#).is_empty() && !watcher.is_hopeless());
    let parts = json!({"item_17": finding(17, false), "item_3": finding(3, false)}).to_string();
    run.handle_reply(parts.as_str());
    let result = run.finish();
    assert_eq!((result.value, &result.attempts[1].parts), (list(50, &[]).parse().ok(), &Some(parts)));
}

#[test]
fn a_part_that_breaks_a_rule_about_the_whole_fails() {
    let one_high = |all: &Vec<Value>| match all.iter().filter(|item| item["severity"].as_str() == Some("high")).count()
    {
        0 | 1 => Ok(()),
        _ => Err(outvet::Violation::new("Only one finding may be high.")),
    };
    let contract = findings().with_rule("one_high", "$", one_high).unwrap();
    let first = list(20, &[1]).replacen("low", "high", 1);
    let fixed = json!({"title": "Problem number 1", "severity": "high", "confidence": 0.9, "blocking": true});
    let run = after(&contract, "openai", &[&format!(r#"{{"value": {first}}}"#), &json!({"fix_1": fixed}).to_string()]);
    assert_eq!((errors(&run.attempts()[1].report), asked(&run)), (vec!["$ one_high".to_owned()], vec!["value"]));
}

#[test]
fn an_answer_that_would_lose_or_copy_items_is_refused_and_the_whole_is_asked_for() {
    let first = list(50, &[17]);
    for answer in [json!([finding(17, false)]), finding(17, false), json!({"item_17": finding(0, false)}), json!({})] {
        let run = after(&findings(), "llama-cpp", &[&first, &answer.to_string()]);
        assert_eq!((errors(&run.attempts()[1].report), asked(&run).len()), (vec!["$ parts_missing".to_owned()], 0));
        assert!(run.request().unwrap().messages[4].content.contains("$[17].blocking"));
    }
    assert!(after(&findings(), "llama-cpp", &[&first, &list(50, &[])]).finish().ok);
}

#[test]
fn a_small_reply_or_one_that_is_mostly_wrong_is_asked_for_whole() {
    for first in [list(6, &[1]), list(20, &(0..11).collect::<Vec<_>>())] {
        assert!(asked(&after(&findings(), "llama-cpp", &[&first])).is_empty());
    }
}

#[test]
fn a_rejected_schema_of_parts_goes_back_to_the_whole() {
    let mut run = after(&findings(), "openai", &[&format!(r#"{{"value": {}}}"#, list(50, &[17]))]);
    assert_eq!(asked(&run), ["fix_1"]);
    assert!(run.step_down("no") && asked(&run) == ["value"]);
    assert!(run.request().unwrap().messages[2].content.ends_with("whole corrected JSON and nothing else."));
}

#[test]
fn a_stuck_model_is_told_so_and_asked_for_the_values_alone() {
    let bad = list(2, &[1]);
    let mut run = after(&findings(), "llama-cpp", &[&bad, &bad]);
    assert_eq!(asked(&run), ["item_1_blocking"]);
    run.handle_reply(r#"{"item_1_blocking": false}"#);
    assert_eq!(run.finish().value, list(2, &[]).parse().ok());
    let hosted = after(&findings(), "openai", &[&bad, &bad]);
    let messages = &hosted.request().unwrap().messages;
    assert!(
        asked(&hosted) == ["value"]
            && messages[4].content.starts_with("The same problem")
            && messages[2] != messages[4]
    );
}

#[test]
fn a_value_with_one_way_out_is_asked_for_at_once_with_that_way_beside_its_key() {
    let invoice = Contract::load(crate::repository("benches/loop/contracts/invoice.yaml")).unwrap();
    let first = r#"{"lines": [{"item": "Lamp", "quantity": 2, "unit_price": 20, "amount": 20}], "total": 20}"#;
    let mut run = after(&invoice, "llama-cpp", &[first]);
    let keys = "\n- \"lines_0_amount\": Set amount to 40.\n- \"total\": Set total to 40.";
    assert!(run.request().unwrap().messages[2].content.ends_with(keys));
    run.handle_reply(r#"{"lines_0_amount": 40, "total": 41}"#);
    assert_eq!(asked(&run), ["total"]);
    run.handle_reply(r#"{"total": 40}"#);
    assert_eq!(run.finish().value.unwrap()["lines"][0]["amount"].as_i64(), Some(40));
}

#[test]
fn parts_are_never_taken_for_the_whole() {
    let contract =
        crate::contract("{type: object, properties: {lines: {type: array}}, additionalProperties: {maximum: 100}}");
    for (first, answer) in [
        (r#"{"alice": 200, "bob": 3, "carol": 500}"#, r#"{"alice": 100}"#),
        (r#"{"total": 200, "lines": [1, 2]}"#, r#"{"total": 100, "lines": []}"#),
    ] {
        assert!(!after(&contract, "vllm", &[first, answer, answer]).finish().ok, "{answer}");
    }
}

#[test]
fn a_copy_is_told_from_a_thorough_correction() {
    let contract =
        crate::contract("{type: array, items: {type: object, properties: {sku: {}, text: {}, ok: {type: boolean}}}}");
    let item = |sku: usize, ok: serde_json::Value| json!({"sku": sku, "text": "shared ".repeat(30), "ok": ok});
    let first =
        json!((0..6).map(|n| item(n, if n == 2 { "maybe".into() } else { (n == 0).into() })).collect::<Vec<_>>());
    let is_taken =
        |new| after(&contract, "gemini", &[&first.to_string(), &json!({"fix_1": new}).to_string()]).finish().ok;
    assert!(!is_taken(item(0, true.into())) && !is_taken(item(22, true.into())));
    assert!(is_taken(json!({"sku": 2, "text": "other", "ok": true})));
}

#[test]
fn a_stuck_model_that_has_to_write_it_all_again_is_not_shown_what_to_copy() {
    let contract = crate::contract("{type: array, minItems: 1}");
    for (provider, shown) in [("llama-cpp", "…"), ("gemini", "[]")] {
        let run = after(&contract, provider, &["[]", "[]"]);
        let messages = &run.request().unwrap().messages;
        assert_eq!([&messages[0].content, &messages[1].content, &messages[3].content], ["Review.", shown, shown]);
        assert!(run.attempts().iter().all(|attempt| attempt.reply == "[]"));
    }
}

#[test]
fn a_number_whose_key_makes_it_an_id_has_to_stay() {
    let contract = crate::contract("{type: array, items: {type: object, properties: {qty: {minimum: 1}}}}");
    for key in ["invoiceNo", "line_nr", "code"] {
        let item = |id: usize, qty: usize| json!({"note": "shared ".repeat(30), key: id, "qty": qty});
        let first = json!((0..6).map(|n| item(7000 + n, usize::from(n != 2))).collect::<Vec<_>>()).to_string();
        let is_taken = |new| after(&contract, "gemini", &[&first, &json!({"fix_1": new}).to_string()]).finish().ok;
        assert!(is_taken(item(7002, 1)) && !is_taken(item(7999, 1)), "{key}");
    }
}
