//! Evidence on receipts, sentences and dialogues that others labelled.

use std::io::Read;

use jiff::civil::{Date, Time};
use jiff::{Span, ToSpan};
use outvet::{Contract, Evidence, Sources};
use serde_json::{Value, json};

use crate::shared_data;

fn rows(name: &str) -> Option<Vec<Value>> {
    let mut file = std::fs::File::open(shared_data(name)?).unwrap();
    let mut text = String::new();
    if name.ends_with(".gz") {
        flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    } else {
        file.read_to_string(&mut text).unwrap();
    }
    Some(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// A contract for one value with this schema and these keys of evidence.
fn one_value(schema: Value, mut evidence: Value) -> Contract {
    evidence["at"] = json!("$.value");
    let schema = json!({"type": "object", "properties": {"value": schema}});
    Contract::from_value(json!({"outvet": 1, "schema": schema, "evidence": [evidence]})).unwrap()
}

fn input(text: &str) -> Sources {
    Sources::new().with("input", text).unwrap()
}

/// The value's place, whose offsets are checked here.
fn find(contract: &Contract, sources: &Sources, value: &Value) -> Option<Evidence> {
    let report = contract.with_sources(sources.clone()).check(&json!({"value": value}).to_string());
    assert_eq!(report.valid, !report.evidence.is_empty(), "{value}");
    let found = report.evidence.into_iter().next()?;
    let slice: String = sources.get("input").unwrap().chars().take(found.end).skip(found.start).collect();
    assert_eq!(slice, found.text);
    Some(found)
}

#[derive(Default)]
struct Tally {
    count: usize,
    misses: Vec<String>,
}

impl Tally {
    fn add(&mut self, is_right: bool, row: &Value, value: &Value) {
        self.count += 1;
        if !is_right {
            self.misses.push(format!("{} {value}", row["id"]));
        }
    }

    fn assert_at_least(&self, percent: usize, what: &str) {
        let right = self.count - self.misses.len();
        println!("{what}: {right} of {}; missed {:?}", self.count, self.misses);
        assert!(self.count > 100 && right * 100 >= self.count * percent, "{what}: {right} of {}", self.count);
    }
}

/// Each text that differs from this one by one in one digit.
fn with_a_digit_changed(text: &str) -> impl Iterator<Item = String> {
    text.match_indices(|c: char| c.is_ascii_digit()).map(move |(at, digit)| {
        format!("{}{}{}", &text[..at], (digit.parse::<u8>().unwrap() + 1) % 10, &text[at + 1..])
    })
}

/// A lax reference: whether any run of digits and marks could be taken for the amount.
fn may_hold_amount(source: &str, amount: f64) -> bool {
    let runs = source.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
    let mut readings = runs.flat_map(|run| {
        let run = run.trim_end_matches(['.', ',']);
        [run.replace(',', ""), run.replace(',', "."), run.trim_start_matches(['.', ',']).to_owned()]
    });
    readings.any(|reading| reading.parse() == Ok(amount))
}

/// A lax reference: whether the day, the month and the year follow one another in some order.
fn may_hold_date(source: &str, date: Date) -> bool {
    let source = source.to_lowercase().replace(['/', '-', '.', ',', ' '], "");
    let layouts = ["%d%m%y", "%d%m%Y", "%-d%-m%Y", "%m%d%y", "%m%d%Y", "%-m%-d%Y", "%y%m%d", "%-d%b%y", "%-d%b%Y"];
    layouts.iter().any(|layout| source.contains(&date.strftime(layout).to_string().to_lowercase()))
}

#[test]
fn labels_of_receipts_are_found_and_altered_ones_are_refused() {
    let Some(receipts) = rows("receipts/receipts.jsonl") else { return };
    let string = one_value(json!({"type": "string"}), json!({}));
    let number = one_value(json!({"type": "number"}), json!({}));
    let date = one_value(json!({"type": "string", "format": "date"}), json!({}));
    let mut found = Tally::default();
    let mut refused = Tally::default();
    for receipt in &receipts {
        let source = text(&receipt["text"]);
        let sources = input(source);
        let gold = &receipt["gold"];
        for (field, contract) in
            [("company", &string), ("address", &string), ("date", &string), ("date_iso", &date), ("total", &number)]
        {
            if receipt["in_text"][field.trim_end_matches("_iso")] == true && !gold[field].is_null() {
                found.add(find(contract, &sources, &gold[field]).is_some(), receipt, &gold[field]);
            }
        }
        let mut expect_refusal =
            |contract, value: Value| refused.add(find(contract, &sources, &value).is_none(), receipt, &value);
        let total = format!("{:.2}", gold["total"].as_f64().unwrap());
        for amount in with_a_digit_changed(&total).map(|amount| amount.parse().unwrap()) {
            if !may_hold_amount(source, amount) {
                expect_refusal(&number, json!(amount));
            }
        }
        for altered in gold["date_iso"].as_str().into_iter().flat_map(with_a_digit_changed) {
            if altered.parse().is_ok_and(|altered| !may_hold_date(source, altered)) {
                expect_refusal(&date, json!(altered));
            }
        }
        for altered in gold["address"].as_str().into_iter().flat_map(with_a_digit_changed).take(2) {
            if !source.replace([' ', '\n'], "").contains(&altered.replace(' ', "")) {
                expect_refusal(&string, json!(altered));
            }
        }
    }
    found.assert_at_least(98, "labels found");
    refused.assert_at_least(100, "altered values refused");
}

#[test]
fn labelled_spans_are_found_in_each_language() {
    let Some(sentences) = rows("spans/spans.jsonl") else { return };
    let contract = one_value(json!({"type": "string"}), json!({}));
    for language in ["en", "ja", "ko"] {
        let mut found = Tally::default();
        for sentence in sentences.iter().filter(|sentence| sentence["lang"] == language) {
            let source = text(&sentence["text"]);
            let sources = input(source);
            for span in sentence["spans"].as_array().unwrap() {
                let label = text(&span["text"]).trim().to_lowercase();
                let stands_twice = source.to_lowercase().matches(&label).count() > 1;
                let is_right = find(&contract, &sources, &span["text"]).is_some_and(|place| {
                    (span["start"] == place.start && span["end"] == place.end)
                        || (place.text.to_lowercase() == label
                            && (stands_twice || text(&span["text"]).trim() != span["text"]))
                });
                found.add(is_right, sentence, &span["text"]);
            }
        }
        found.assert_at_least(99, language);
    }
}

/// An argument's kind, which the tools' schemas give only for dates, and other values of that kind.
fn kind_and_alterations(value: &str) -> (&'static str, Vec<String>) {
    if let Ok(date) = value.parse::<Date>() {
        return ("date", [1.day(), 1.month(), 1.year()].map(|step: Span| (date + step).to_string()).into());
    }
    if let Ok(time) = Time::strptime("%H:%M", value) {
        return (
            "time",
            [15.minutes(), 1.hour(), 12.hours()].map(|step: Span| (time + step).strftime("%H:%M").to_string()).into(),
        );
    }
    if let Ok(number) = value.parse::<f64>() {
        return ("number", vec![(number + 1.0).to_string(), (number * 10.0).to_string()]);
    }
    ("text", vec![format!("{value}x"), value.chars().skip(1).collect()])
}

#[test]
fn arguments_that_were_said_are_supported_and_altered_ones_are_refused() {
    let Some(dialogues) = rows("dialogue-calls/calls.jsonl.gz") else { return };
    let mut supported = Tally::default();
    let mut refused = Tally::default();
    for dialogue in &dialogues {
        let turns: Vec<&str> =
            dialogue["messages"].as_array().unwrap().iter().map(|turn| text(&turn["content"])).collect();
        let said = turns.join("\n\n");
        let sources = input(&said);
        for (name, value) in dialogue["gold"].as_object().unwrap() {
            let schema = &dialogue["tool"]["function"]["parameters"]["properties"][name];
            let Some(written) = value.as_str().filter(|_| schema.get("enum").is_none()) else { continue };
            let (kind, alterations) = kind_and_alterations(written);
            // "NYC" for New York is a matter for a vocabulary, so a name counts as said only in its own words.
            let mut wordings =
                dialogue["said_as"][name].as_array().into_iter().flatten().map(|wording| text(wording).to_lowercase());
            if !wordings.any(|wording| {
                said.to_lowercase().contains(&wording) && (kind != "text" || wording.contains(&written.to_lowercase()))
            }) {
                continue;
            }
            let contract = one_value(schema.clone(), json!({"as": kind, "today": dialogue["today"]}));
            supported.add(find(&contract, &sources, value).is_some(), dialogue, value);
            for altered in alterations.into_iter().map(Value::from) {
                refused.add(find(&contract, &sources, &altered).is_none(), dialogue, &altered);
            }
        }
    }
    supported.assert_at_least(95, "arguments supported");
    refused.assert_at_least(95, "altered arguments refused");
}
