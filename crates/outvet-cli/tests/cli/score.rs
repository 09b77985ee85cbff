//! The scores of fields.

use outvet::internal::evidence_at;
use outvet::{Contract, Value};
use outvet_extract::Field;
use outvet_extract::score::{DEFAULT_THRESHOLD, Effort, omissions, score_fields};
use serde_json::json;

const TEXT: &str = "ACME Trading\nTea 2 4.50\nRice 1 12.00\nSoap 3 7.25\nTotal 23.75\nPaid in cash";

fn contract() -> Contract {
    let schema = json!({"type": "object", "properties": {"kind": {"enum": ["receipt", "invoice"]}}});
    Contract::from_value(json!({"outvet": 1, "schema": schema})).unwrap()
}

fn receipt() -> serde_json::Value {
    json!({
        "shop": "ACME Trading", "kind": "receipt", "paid": true, "tax": null, "total": 23.75,
        "items": [{"name": "Tea", "price": 4.5}, {"name": "Rice", "price": 12}, {"name": "Soap", "price": 7.25}],
    })
}

fn with(pointer: &str, value: serde_json::Value) -> serde_json::Value {
    let mut receipt = receipt();
    *receipt.pointer_mut(pointer).unwrap() = value;
    receipt
}

fn score(text: &str, value: serde_json::Value, second: &[serde_json::Value]) -> Vec<Field> {
    let second: Vec<_> = second.iter().map(|second| Some(second.clone().into())).collect();
    score_fields(&contract(), text, &value.into(), &[], &second, &Effort::default())
}

fn doubted(fields: &[Field]) -> Vec<&str> {
    fields.iter().filter(|field| field.score < DEFAULT_THRESHOLD).map(|field| field.path.as_str()).collect()
}

fn at(fields: &[Field], path: &str) -> f64 {
    fields.iter().find(|field| field.path == path).unwrap().score
}

const NONE: [&str; 0] = [];

#[test]
fn a_clean_document_passes_with_any_number_of_second_models() {
    for seconds in 0..3 {
        let fields = score(TEXT, receipt(), &vec![receipt(); seconds]);
        assert_eq!(fields.len(), 11);
        assert_eq!(doubted(&fields), NONE);
        assert_eq!(fields.iter().filter(|field| field.evidence.is_some()).count(), 8);
    }
    assert!(at(&score(TEXT, receipt(), &[receipt()]), "$.total") > at(&score(TEXT, receipt(), &[]), "$.total"));
}

#[test]
fn a_made_up_value_is_doubted_even_if_all_agree() {
    let made_up = with("/total", json!(99.5));
    let alone = score(TEXT, made_up.clone(), &[]);
    let agreed = score(TEXT, made_up.clone(), &[made_up.clone(), made_up]);
    assert_eq!(doubted(&alone), ["$.total"]);
    assert_eq!(doubted(&agreed), ["$.total"]);
    assert!(at(&agreed, "$.total") > at(&alone, "$.total"));
}

#[test]
fn a_contradiction_is_doubted_and_weighs_more_if_it_has_evidence() {
    let grounded = score(TEXT, receipt(), &[receipt(), with("/total", json!(12))]);
    let made_up = score(TEXT, receipt(), &[receipt(), with("/total", json!(99.5))]);
    assert_eq!(doubted(&grounded), ["$.total"]);
    assert_eq!(doubted(&made_up), ["$.total"]);
    assert!(at(&grounded, "$.total") < at(&made_up, "$.total"));
    for (pointer, other) in [("/paid", json!(false)), ("/tax", json!(2)), ("/kind", json!("invoice"))] {
        assert_eq!(doubted(&score(TEXT, receipt(), &[with(pointer, other)])), [pointer.replace('/', "$.")]);
    }
}

#[test]
fn a_second_model_without_a_value_confirms_nothing() {
    let fields = score_fields(&contract(), TEXT, &receipt().into(), &[], &[None], &Effort::default());
    assert_eq!(doubted(&fields).len(), fields.len());
}

#[test]
fn an_image_is_scored_by_agreement_alone() {
    assert_eq!(doubted(&score("", receipt(), &[])), NONE);
    assert_eq!(doubted(&score("", receipt(), &[with("/shop", json!("ACNE"))])), ["$.shop"]);
}

#[test]
fn values_are_compared_by_type() {
    let same = |one: &str, other: &str| {
        let second = [Some(other.parse().unwrap())];
        doubted(&score_fields(&contract(), "", &one.parse().unwrap(), &[], &second, &Effort::default())).is_empty()
    };
    assert!(same("12", "12.00"));
    assert!(same(r#""ACME  Trading""#, r#""ａｃｍｅ trading""#));
    assert!(same(r#""山田 太郎""#, r#""山田太郎""#));
    assert!(same(r#"{"tax": null}"#, "{}"));
    assert!(!same(r#""1 2""#, r#""12""#));
    assert!(!same("12345678901234567890", "12345678901234567891"));
    assert!(!same("1", "true"));
}

#[test]
fn items_are_aligned_before_they_are_compared() {
    let mut second = with("/items/0/price", json!(2));
    second["items"].as_array_mut().unwrap().reverse();
    assert_eq!(doubted(&score(TEXT, receipt(), &[second])), ["$.items[0].price"]);

    let mut second = receipt();
    second["items"].as_array_mut().unwrap().remove(1);
    let fields = score(TEXT, receipt(), &[second]);
    assert!(at(&fields, "$.items[0].name") >= DEFAULT_THRESHOLD);
    assert!(at(&fields, "$.items[2].name") > 2.0 * at(&fields, "$.items[1].name"));
}

#[test]
fn a_long_list_of_common_cells_is_aligned() {
    let rows: Vec<_> = (0..5000).map(|row| json!({"shelf": row / 70, "bin": row % 70, "unit": "kg"})).collect();
    let mut second: Vec<_> = rows.iter().rev().cloned().collect();
    second[0]["unit"] = json!("g");
    assert_eq!(doubted(&score("", json!(rows), &[json!(second)])), ["$[4999].unit"]);
}

#[test]
fn what_only_the_second_models_found_is_a_doubt() {
    let first = Value::from(json!({"items": [], "tags": ["a"]}));
    let second = |value: serde_json::Value| Some(Value::from(value));
    let seconds = [
        second(json!({"items": [1], "tags": ["a", "b"], "total": 3, "tax": null})),
        second(json!({"items": [1, 2], "tags": ["a"], "total": 4, "tax": null})),
    ];
    let paths: Vec<_> = omissions(&first, &seconds).into_iter().map(|doubt| doubt.path).collect();
    assert_eq!(paths, ["$.items", "$.total"]);
    assert!(omissions(&first, &[None]).is_empty());
}

#[test]
fn repairs_and_retries_lower_only_their_own_fields() {
    let effort = Effort { repaired: vec!["$.total".to_owned()], retried: vec!["$.items[1]".to_owned()] };
    let fields = score_fields(&contract(), TEXT, &receipt().into(), &[], &[], &effort);
    let plain = score(TEXT, receipt(), &[]);
    let lower = fields.iter().zip(&plain).filter(|(field, plain)| field.score < plain.score);
    let mut lower: Vec<_> = lower.map(|(field, _)| field.path.as_str()).collect();
    lower.sort_unstable();
    assert_eq!(lower, ["$.items[1].name", "$.items[1].price", "$.total"]);
    assert_eq!(doubted(&fields), NONE);
}

#[test]
fn evidence_far_from_its_siblings_counts_for_less() {
    let value = json!({"name": "Tea", "price": 4.5});
    let far = score(&format!("Tea {} 4.50", "and so on ".repeat(100)), value.clone(), &[]);
    assert!(at(&far, "$.price") < at(&score("Tea 4.50", value, &[]), "$.price"));
}

#[test]
fn known_evidence_wins() {
    let own = [evidence_at("$.due".to_owned(), 4..12, "tomorrow".to_owned())];
    let value = json!({"due": "2026-03-02"}).into();
    let fields = score_fields(&contract(), "Pay tomorrow", &value, &own, &[], &Effort::default());
    assert_eq!(fields[0].evidence.as_ref(), Some(&own[0]));
    assert_eq!(doubted(&fields), NONE);
}

#[test]
fn odd_keys_have_the_paths_that_reports_give() {
    let keys = ["合計", "it's", "a\\b\n", "1st", "", &"鍵".repeat(100), &"k".repeat(257)];
    let value: serde_json::Map<_, _> = keys.iter().map(|key| ((*key).to_owned(), json!("Tea"))).collect();
    let fields = score(TEXT, value.into(), &[]);
    assert_eq!(fields.iter().filter(|field| field.evidence.is_some()).count(), keys.len());
}
