//! Documents that are longer than the model's context.

use std::ops::Range;

use outvet::{Contract, Loader, Map, Sources, Value};
use outvet_extract::parts::{Joined, contract_for_parts, join, split};
use outvet_testkit::{Scripted, Step};
use serde_json::json;

use crate::{Scratch, outvet};

const LEDGER: &str = "
outvet: 1
schema:
  type: object
  properties:
    shop: {type: string}
    items: {type: array, minItems: 3, items: {$ref: '#/$defs/item'}}
  required: [shop, items]
  additionalProperties: false
  $defs:
    item:
      type: object
      properties: {name: {type: string}, count: {type: integer}, price: {type: number}}
      required: [name, count, price]
      additionalProperties: false
evidence: [{at: $}]
rules:
  - {id: many, assert: size(self.items) > 2}
  - {id: dear, at: '$.items[*]', assert: self.price * self.count < 100000}
";

fn contract(text: &str) -> Contract {
    Loader::new().parse(text).unwrap()
}

struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % end
    }
}

/// A field as it was written into the text.
struct Written {
    key: &'static str,
    value: serde_json::Value,
    bytes: Range<usize>,
}

/// A text, and the fields of its items. A few names and amounts recur, and runs of items are identical.
fn ledger(random: &mut Random, items: usize) -> (String, Vec<Vec<Written>>) {
    const NAMES: [&str; 6] = ["Flat white", "万年筆", "Crème brûlée", "공책", "Wood 🪵 screws", "Tea"];
    let between_fields = [" | ", "\n", "\n"][random.below(3)];
    let between_items = ["\n", "\n\n", "。"][random.below(if between_fields == "\n" { 2 } else { 3 })];
    let order = [[0, 1, 2], [1, 0, 2], [2, 1, 0]][random.below(3)];
    let variety = [1, 3, 500][random.below(3)];
    let mut text = "Shop: Harbour Light\n\n".to_owned();
    let mut all = Vec::new();
    let mut item = (String::new(), 0, 0);
    for index in 0..items {
        if index == 0 || random.below(3) == 0 {
            let name = NAMES[random.below(variety.min(NAMES.len()))];
            item = (name.to_owned(), 1 + random.below(variety.min(9)), 10 + random.below(variety));
        }
        let price = item.2 as f64 + 0.5;
        let fields = [
            ("name", json!(item.0), item.0.clone()),
            ("count", json!(item.1), item.1.to_string()),
            ("price", json!(price), format!("{price:.2}")),
        ];
        let mut written = Vec::new();
        for (place, (key, value, spelling)) in order.map(|field| fields[field].clone()).into_iter().enumerate() {
            text += &format!("{key}: ");
            written.push(Written { key, value, bytes: text.len()..text.len() + spelling.len() });
            text += &spelling;
            text += if place < 2 { between_fields } else { between_items };
        }
        written.sort_by_key(|field| fields.iter().position(|(key, ..)| *key == field.key));
        all.push(written);
        if random.below(12) == 0 {
            text += "Thank you. ありがとうございました。\n";
        }
    }
    (text, all)
}

fn object<'w>(fields: impl IntoIterator<Item = &'w Written>) -> serde_json::Value {
    fields.into_iter().map(|field| (field.key.to_owned(), field.value.clone())).collect()
}

/// What a model that makes no mistake reads in a part.
fn reading(items: &[Vec<Written>], part: &Range<usize>, reports_cut_items: bool) -> serde_json::Value {
    let mut seen = Vec::new();
    for item in items {
        let is_inside = |field: &&Written| part.start <= field.bytes.start && field.bytes.end <= part.end;
        let fields: Vec<&Written> = item.iter().filter(is_inside).collect();
        if fields.len() == item.len() || (reports_cut_items && !fields.is_empty()) {
            seen.push(object(fields));
        }
    }
    json!({"shop": (part.start == 0).then_some("Harbour Light"), "items": seen})
}

#[test]
fn parts_cover_the_text_overlap_and_break_at_lines() {
    let mut random = Random(1);
    for _ in 0..300 {
        let pieces = ["a", "語", "🪵", "。", " ", "\n", "\n\n"];
        let kinds = 1 + random.below(pieces.len());
        let text: String = (0..random.below(2000)).map(|_| pieces[random.below(kinds)]).collect();
        let size = 32 + random.below(600);
        let parts = split(&text, size);
        assert_eq!((parts[0].start, parts[parts.len() - 1].end), (0, text.len()));
        assert!(parts.iter().all(|part| text[part.clone()].len() <= size));
        assert!(parts.windows(2).all(|pair| pair[0].start < pair[1].start && pair[1].start + size / 6 <= pair[0].end));
        assert!(parts.len() <= 1 + 4 * text.len() / size);
    }
    let text = "合計は三千円です\n".repeat(500);
    assert!(split(&text, 900).into_iter().all(|part| text[part].lines().all(|line| line == "合計は三千円です")));
}

#[test]
fn no_item_is_lost_or_doubled_and_each_span_is_its_own() {
    let contract = contract(LEDGER);
    for seed in 0..40 {
        let mut random = Random(seed);
        let (text, items) = ledger(&mut random, 120);
        let read = |part: Range<usize>| (part.clone(), reading(&items, &part, random.below(2) == 0).into());
        let parts: Vec<(Range<usize>, Value)> = split(&text, 400).into_iter().map(read).collect();
        assert!(parts.len() >= 10);
        let joined = join(&contract, &text, &parts);
        let expected = json!({"shop": "Harbour Light", "items": items.iter().map(object).collect::<Vec<_>>()});
        assert_eq!(joined.value["items"].as_array().unwrap().len(), items.len(), "seed {seed}");
        assert_eq!(joined.value, expected.into(), "seed {seed}");
        assert_eq!(joined.doubts, [], "seed {seed}");
        let chars: Vec<usize> = text.char_indices().map(|(byte, _)| byte).chain([text.len()]).collect();
        let spans = joined.evidence.iter().map(|found| (found.path.clone(), chars[found.start]..chars[found.end]));
        let spans: std::collections::HashMap<_, _> = spans.collect();
        for (index, item) in items.iter().enumerate() {
            for field in item {
                assert_eq!(spans[&format!("$.items[{index}].{}", field.key)], field.bytes, "seed {seed}, item {index}");
            }
        }
    }
}

#[test]
fn orders_that_span_several_parts_keep_their_own_lines() {
    let contract = contract(ANY);
    for seed in 0..15 {
        let mut random = Random(seed);
        let mut text = String::new();
        // Each line of the text, with its order and what it says.
        let mut rows = Vec::new();
        for order in 0..6 {
            rows.push((text.len(), order, None));
            text += &format!("Order K{order}\n");
            for _ in 0..1 + random.below(40) {
                let (name, count) = (["nut", "ねじ"][random.below(2)], 1 + random.below(2));
                rows.push((text.len(), order, Some(json!({"name": name, "count": count}))));
                text += &format!("{count} x {name}\n");
            }
        }
        let read = |part: Range<usize>| {
            let seen: Vec<_> = rows.iter().filter(|(start, ..)| part.contains(start)).collect();
            let orders = seen.chunk_by(|a, b| a.1 == b.1).map(|rows| {
                let lines: Vec<_> = rows.iter().filter_map(|row| row.2.clone()).collect();
                json!({"id": rows[0].2.is_none().then(|| format!("K{}", rows[0].1)), "lines": lines})
            });
            (part, Value::from(orders.collect::<serde_json::Value>()))
        };
        let joined = join(&contract, &text, &split(&text, 150).into_iter().map(read).collect::<Vec<_>>());
        assert_eq!((joined.value, joined.doubts), (read(0..text.len()).1, Vec::new()), "seed {seed}");
    }
}

/// Joins two parts of a text in which `<` marks the start of the second, and `>` the end of the first.
fn join_two(schema: &str, marked: &str, first: serde_json::Value, second: serde_json::Value) -> Joined {
    let text = marked.replace(['<', '>'], "");
    let ranges = (0..marked.find('>').unwrap() - 1, marked.find('<').unwrap()..text.len());
    join(&contract(schema), &text, &[(ranges.0, first.into()), (ranges.1, second.into())])
}

#[track_caller]
fn assert_joined(joined: &Joined, value: serde_json::Value, doubts: &[&str]) {
    assert_eq!(joined.value, value.into());
    assert_eq!(joined.doubts.iter().map(|doubt| &doubt.path).collect::<Vec<_>>(), doubts, "{:?}", joined.doubts);
}

const ANY: &str = "{type: [object, array]}";

#[test]
fn a_scalar_on_which_parts_disagree_is_a_doubt() {
    let first = json!({"shop": "Ames", "total": 5, "date": null, "note": "x"});
    let second = json!({"shop": "Ames", "total": 7, "date": "May", "note": null});
    let joined = join_two(ANY, "Ames x total 5 <and> total 7 May", first, second);
    assert_joined(&joined, json!({"shop": "Ames", "total": 5, "date": "May", "note": "x"}), &["$.total"]);
    assert_eq!(joined.doubts[0].reason, "One part of the document gives 5, and another 7.");
}

#[test]
fn nested_lists_are_joined_under_the_item_that_they_belong_to() {
    let text = "Order A\nnut\nbolt\n<bolt\nnut\n>bolt\nOrder B\nbolt\n";
    let first = json!([{"id": "Order A", "lines": ["nut", "bolt", "bolt", "nut"]}]);
    let second = json!([{"lines": ["bolt", "nut", "bolt"]}, {"id": "Order B", "lines": ["bolt"]}]);
    let whole = json!([{"id": "Order A", "lines": ["nut", "bolt", "bolt", "nut", "bolt"]}, {"id": "Order B", "lines": ["bolt"]}]);
    assert_joined(&join_two(ANY, text, first.clone(), second), whole, &[]);

    let misfiled = json!({"id": "Order B", "lines": ["bolt", "nut", "bolt", "bolt"]});
    assert_joined(&join_two(ANY, text, first.clone(), json!([misfiled])), json!([first[0], misfiled]), &["$[1]"]);
}

#[test]
fn a_cut_value_gives_way_and_a_misread_one_is_a_doubt() {
    let joined = join_two(ANY, "nut\n<long oak> plank\n", json!(["nut", "long oak"]), json!(["long oak plank"]));
    assert_joined(&joined, json!(["nut", "long oak plank"]), &[]);
    let item = |size: u8| json!([{"name": "plank", "size": size}]);
    assert_joined(&join_two(ANY, "x\n<plank 3 by 4\n>y", item(3), item(4)), item(3), &["$[0].size"]);
}

#[test]
fn an_item_of_many_lines_is_known_by_any_of_its_values() {
    let text = format!("A leak in the roof\n{}<Mend it\n>A crack\n", "More words\n".repeat(20));
    let leak = json!({"title": "A leak in the roof", "advice": "Mend it"});
    let joined = join_two(ANY, &text, json!([leak]), json!([{"advice": "Mend it"}, {"title": "A crack"}]));
    assert_joined(&joined, json!([leak, {"title": "A crack"}]), &[]);
}

#[test]
fn what_an_edge_leaves_of_an_item_gives_way_even_without_a_place() {
    let (nut, bolt) = (json!({"name": "nut", "sold": true}), json!({"new": true, "name": "bolt"}));
    let joined = join_two(ANY, "nut\n<sold\nnew\n>bolt\n", json!([nut, {"new": true}]), json!([{"sold": true}, bolt]));
    assert_joined(&joined, json!([nut, bolt]), &[]);
}

#[test]
fn items_that_share_a_heading_stay_apart() {
    let item = |name: &str| json!({"day": "Monday the first", "name": name});
    let text = "x\n<Monday the first\nnut\n>bolt\nnut\n";
    let all = json!([item("nut"), item("bolt"), item("nut")]);
    assert_joined(&join_two(ANY, text, json!([item("nut")]), all.clone()), all, &[]);
}

#[test]
fn an_item_without_a_place_is_kept_and_doubted() {
    let parts = || (json!(["nut", "a summary"]), json!(["a summary", "bolt"]));
    let joined = join_two(ANY, "nut <and> bolt", parts().0, parts().1);
    assert_joined(&joined, json!(["nut", "a summary", "a summary", "bolt"]), &["$[1]", "$[2]"]);
    let joined = join_two("{type: array, uniqueItems: true}", "nut <and> bolt", parts().0, parts().1);
    assert_joined(&joined, json!(["nut", "a summary", "bolt"]), &[]);
}

#[test]
fn a_part_may_lack_what_the_whole_may_not() {
    let whole = contract(LEDGER);
    let part = contract_for_parts(&whole, &Map::default().into()).unwrap();
    let is_valid = |contract: &Contract, reply: serde_json::Value| {
        let sources = Sources::new().with("input", "Tea 2 at 60000").unwrap();
        contract.with_sources(sources).check(&reply.to_string()).value.is_some()
    };
    for reply in [json!({"items": []}), json!({"shop": null, "items": [{"name": "Tea"}, {"count": 2, "price": null}]})]
    {
        assert!(is_valid(&part, reply.clone()) && !is_valid(&whole, reply));
    }
    assert!(!is_valid(&part, json!({"shop": "Made up", "items": []})));
    assert!(!is_valid(&part, json!({"items": [{"name": "Tea", "count": 2, "price": 60000}]})));
    assert!(part.prompt().unwrap().contains("one part of a longer document"));
}

#[test]
fn every_example_contract_has_one_for_parts() {
    let mut count = 0;
    for folder in std::fs::read_dir(outvet_testkit::repository("examples")).unwrap() {
        for file in std::fs::read_dir(folder.unwrap().path()).into_iter().flatten() {
            let path = file.unwrap().path();
            let Some(whole) = Contract::load(&path).ok().filter(Contract::has_schema) else { continue };
            let Some((reply, params)) = outvet::internal::first_example(&whole) else { continue };
            let params = params.parse().unwrap_or_else(|_| Map::default().into());
            let mut part = contract_for_parts(&whole, &params).unwrap_or_else(|error| panic!("{path:?}: {error}"));
            let mut whole = whole.with_params(params).unwrap();
            if let Some(sources) = outvet::internal::first_example_sources(&whole) {
                let sources = outvet::internal::sources_from(&sources).unwrap();
                (whole, part) = (whole.with_sources(sources.clone()), part.with_sources(sources));
            }
            if let Some(value) = whole.check(&reply).value {
                assert_eq!(part.check(&reply).value, Some(value), "{path:?}");
                count += 1;
            }
        }
    }
    assert!(count >= 5, "{count}");
}

#[test]
fn a_list_ten_times_the_context_comes_back_whole_with_spans_in_the_whole_document() {
    const CONTEXT: usize = 1000;
    let mut random = Random(5);
    let mut text = "Shop: Harbour Light\n\n".to_owned();
    let mut items = Vec::new();
    while text.len() < 10 * 4 * CONTEXT {
        let (name, count) = (["Crème brûlée", "万年筆"][random.below(2)], 1 + random.below(2));
        items.push((text.chars().count() + "name: ".len(), json!({"name": name, "count": count, "price": 4.5})));
        text += &format!("name: {name}\ncount: {count}\nprice: 4.50\n");
    }
    // It reads the lines that it is sent, and reports the items that an edge has cut.
    let server = Scripted::answering(|request| {
        let part = request.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        assert!(part.len() < 4 * CONTEXT);
        let mut reply = json!({"shop": null, "items": []});
        for (key, value) in part.lines().filter_map(|line| line.split_once(": ")) {
            let items = reply["items"].as_array_mut().unwrap();
            if key == "Shop" {
                reply["shop"] = value.into();
                continue;
            }
            if key == "name" || items.is_empty() {
                items.push(json!({"name": null, "count": null, "price": null}));
            }
            items.last_mut().unwrap()[key] = value.parse().unwrap_or(json!(value));
        }
        Step::chat(&reply.to_string(), "stop")
    });
    let scratch = Scratch::new();
    let (contract, document, out) =
        (scratch.write("c.yaml", LEDGER), scratch.write("a.txt", &text), scratch.path("out"));
    let model = ["--model", "openai-chat:m", "--base-url", &server.url, "--context", &CONTEXT.to_string()];
    outvet(&[&["extract", &contract, &document, "--out", &out][..], &model].concat(), "").exits(0);

    let line = std::fs::read_to_string(scratch.path("out/results.jsonl")).unwrap();
    let record: serde_json::Value = serde_json::from_str(&line).unwrap();
    let values: Vec<_> = items.iter().map(|(_, item)| item).collect();
    assert_eq!(record["value"], json!({"shop": "Harbour Light", "items": values}));
    let fields = record["fields"].as_array().unwrap();
    let names = fields.iter().filter(|field| field["path"].as_str().unwrap().ends_with(".name"));
    let starts: Vec<_> = names.map(|field| field["evidence"]["start"].clone()).collect();
    assert_eq!(starts, items.iter().map(|(start, _)| json!(start)).collect::<Vec<_>>());
}

#[test]
fn an_item_that_the_text_also_mentions_is_never_doubled_silently() {
    let text = "We like tea, 1 cup.\nOther words.\nITEM tea x1\nThe end.\n";
    let value = Value::from(json!([{"name": "tea", "count": 1}]));
    let parts =
        [(0..text.find("The end").unwrap(), value.clone()), (text.find("Other").unwrap()..text.len(), value.clone())];
    let joined = join(&contract("{type: array}"), text, &parts);
    assert!(joined.value == value || joined.doubts[0].reason.contains("may be this one again"));
}
