//! Once parts have been asked for, no reply loses or swaps an item without an error.

use outvet::{Contract, Profile, RunResult};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value as Json, json};

use crate::{contract, seeded};

fn orders() -> Contract {
    let fields = "{sku: {type: string, pattern: '^A-'}, qty: {type: integer, minimum: 1}, note: {type: string}}";
    let item = format!("{{type: object, properties: {fields}, required: [sku, qty, note]}}");
    contract(&format!("{{outvet: 1, attempts: 5, schema: {{type: array, items: {item}}}}}"))
}

fn item(number: usize, qty: usize) -> Json {
    json!({"sku": format!("A-{}", 100 + number), "qty": qty, "note": "standard delivery terms"})
}

fn items(bad: &[usize]) -> Vec<Json> {
    (0..20).map(|number| item(number, if bad.contains(&number) { 0 } else { 1 + number % 3 })).collect()
}

fn run(contract: &Contract, provider: &str, replies: &[Json]) -> RunResult {
    let mut run = contract.for_provider(&Profile::named(provider).unwrap()).unwrap().start("Order.").unwrap();
    for reply in replies {
        run.handle_reply(reply.to_string());
    }
    run.finish()
}

fn last_error(result: &RunResult) -> &str {
    result.attempts.last().unwrap().report.errors.first().map_or("none", |issue| issue.kind)
}

#[test]
fn a_later_reply_cannot_pass_off_one_item_as_the_list() {
    let first = json!({"value": items(&[3])});
    for later in [json!({"value": [item(3, 2)]}), json!({"value": []}), json!([item(3, 2)])] {
        let result = run(&orders(), "openai", &[first.clone(), item(3, 2), json!("No."), later]);
        assert_eq!((result.ok, last_error(&result)), (false, "parts_missing"));
    }
    assert!(run(&orders(), "openai", &[first, item(3, 2), json!({"value": items(&[])})]).ok);
}

#[test]
fn a_part_cannot_be_another_item() {
    let first = json!({"value": items(&[3, 7])});
    for (fix_1, fix_2) in [(2, 7), (3, 3), (7, 3), (3, 50)] {
        let result =
            run(&orders(), "openai", &[first.clone(), json!({"fix_1": item(fix_1, 9), "fix_2": item(fix_2, 9)})]);
        assert_eq!(last_error(&result), "parts_missing", "{fix_1} {fix_2}");
    }
    let reworded = json!({"sku": "A-107", "qty": 1, "note": "corrected"});
    assert!(run(&orders(), "openai", &[first, json!({"fix_1": item(3, 9), "fix_2": reworded})]).ok);
}

#[test]
fn a_wrong_name_may_be_corrected_but_not_to_a_neighbours() {
    let mut first = items(&[]);
    first[3]["sku"] = "103".into();
    let outcome = |sku: &str| run(&orders(), "llama-cpp", &[json!(first), json!({"item_3_sku": sku})]).ok;
    assert!(outcome("A-103") && !outcome("A-102"));
}

#[test]
fn items_without_a_name_are_told_apart_by_all_their_fields() {
    let contract = contract("{type: array, items: {type: object, properties: {hours: {minimum: 1}}}}");
    let shift = |number: usize, hours: i32| json!({"day": number / 6, "person": format!("Person {}", number % 6), "hours": hours});
    let first = json!((0..36).map(|number| shift(number, if number == 8 { 0 } else { 8 })).collect::<Vec<_>>());
    let outcome = |fixed: Json| run(&contract, "gemini", &[first.clone(), json!({"fix_1": fixed})]).ok;
    assert!(
        outcome(shift(8, 8))
            && !outcome(shift(9, 4))
            && !outcome(shift(14, 4))
            && !outcome(json!({"day": 1, "person": "Zed", "hours": 8}))
    );
}

#[test]
fn an_id_names_an_item_wherever_it_stands_and_no_value_moves_between_items() {
    let contract = contract("{type: array, items: {type: object, properties: {qty: {minimum: 1}}}}");
    let line = |id: usize, price: usize, qty: usize| json!({"note": "standard delivery terms", "id": id, "price": price, "qty": qty});
    let first = json!((0..20).map(|number| line(number, 50 + number, usize::from(number > 1))).collect::<Vec<_>>());
    let outcome = |a: Json, b: Json| run(&contract, "gemini", &[first.clone(), json!({"fix_1": a, "fix_2": b})]).ok;
    assert!(outcome(line(0, 50, 5), line(1, 255, 5)));
    assert!(!outcome(line(0, 50, 5), line(999, 51, 5)) && !outcome(line(0, 51, 5), line(1, 50, 5)));
}

#[test]
fn two_corrections_cannot_change_places() {
    let contract = contract("{type: array, items: {type: object, properties: {email: {format: email}}}}");
    let first = json!(["ann@x.org", "bob at example.com", "dan at example.com"].map(|email| json!({"email": email})));
    let outcome =
        |a: &str, b: &str| run(&contract, "vllm", &[first.clone(), json!({"item_1_email": a, "item_2_email": b})]).ok;
    assert!(outcome("bob@example.com", "dan@example.com") && !outcome("dan@example.com", "bob@example.com"));
}

#[test]
fn a_corrected_item_keeps_its_own_lists() {
    let contract = contract("{type: array, items: {type: object, properties: {total: {minimum: 1}}}}");
    let order =
        |number: usize, total: i32, lines: usize| json!({"id": number, "total": total, "lines": items(&[])[..lines]});
    let first = json!((0..6).map(|number| order(number, i32::from(number != 2), 4)).collect::<Vec<_>>());
    let outcome = |fixed: Json| run(&contract, "gemini", &[first.clone(), json!({"fix_1": fixed})]).ok;
    assert!(outcome(order(2, 5, 4)) && !outcome(order(2, 5, 3)) && !outcome(json!({"id": 2, "total": 5})));
}

#[test]
fn a_rule_about_the_whole_may_be_met_by_sorting_it() {
    let is_sorted = |all: &Vec<Json>| match all.is_sorted_by_key(|item| item["qty"].as_u64()) {
        true => Ok(()),
        false => Err(outvet::Violation::new("Sort by quantity.")),
    };
    let contract = orders().with_rule("sorted", "$", is_sorted).unwrap();
    let mut sorted = items(&[]);
    sorted.sort_by_key(|item| item["qty"].as_u64());
    let outcome =
        |last: &[Json]| run(&contract, "gemini", &[json!(items(&[3])), json!({"fix_1": item(3, 1)}), json!(last)]).ok;
    assert!(outcome(&sorted) && !outcome(&sorted[1..]));
}

/// What a confused model sends, given the number of the item that was wrong.
fn answer(shape: usize, bad: usize, other: usize) -> Json {
    let mut whole = items(&[]);
    match shape {
        0 => return item(other, 5),
        1 => return json!({"fix_1": item(other, 5)}),
        2 => return json!({"fix_1": item(bad, 0)}),
        3 => return json!({"fix_1": item(bad, 5)}),
        4 => whole = vec![item(bad, 5)],
        5 => whole.truncate(other),
        6 => _ = whole.remove(other),
        7 => whole[bad] = item(other, 5),
        8 => whole[other] = item(40, 5),
        9 => whole[other] = item(other, 0),
        _ => {}
    }
    json!({"value": whole})
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn whatever_comes_back_a_value_has_every_item_once(
        bad in 0_usize..20, answers in prop::collection::vec((0_usize..11, any::<Index>()), 1..5),
        provider in select(vec!["openai", "anthropic"]),
    ) {
        let mut replies = vec![json!({"value": items(&[bad])})];
        replies.extend(answers.iter().map(|(shape, other)| answer(*shape, bad, other.index(20))));
        let result = run(&orders(), provider, &replies);
        prop_assert!(result.ok || answers.iter().all(|(shape, _)| *shape != 10), "a whole, right reply was refused");
        if let Some(value) = result.value {
            let skus: Vec<_> = value.as_array().unwrap().iter().map(|item| item["sku"].as_str().unwrap().to_owned()).collect();
            prop_assert_eq!(skus, (100..120).map(|number| format!("A-{number}")).collect::<Vec<_>>());
        }
    }
}
