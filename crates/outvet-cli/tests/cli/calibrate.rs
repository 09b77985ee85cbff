//! `outvet calibrate`, and its bound on made-up piles.

use outvet_extract::calibrate::{Graded, choose, labels_needed};
use outvet_testkit::{Scripted, Step};
use serde_json::{Value, json};

use crate::{Finished, Scratch, outvet};

/// SplitMix64.
pub struct Random(u64);

impl Random {
    fn share(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as f64 / 2f64.powi(64)
    }

    pub fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        for last in 1..items.len() {
            items.swap(last, (self.share() * (last + 1) as f64) as usize);
        }
        items
    }
}

/// Calibrates on the first half of 200 piles. Counts the thresholds, and the second halves that exceed their bound.
pub fn trials(max_error: f64, pile: impl Fn(&mut Random) -> Vec<Vec<Graded>>) -> (usize, usize) {
    let exceeds = |seed| {
        let documents = pile(&mut Random(seed));
        let (seen, unseen) = documents.split_at(documents.len() / 2);
        let choice = choose(seen, max_error)?;
        let accepted = || unseen.iter().flatten().filter(|field| field.score >= choice.threshold);
        let wrong = accepted().filter(|field| !field.is_right).count();
        Some(wrong as f64 > choice.error_bound * accepted().count() as f64)
    };
    let verdicts: Vec<bool> = (0..200).filter_map(exceeds).collect();
    (verdicts.len(), verdicts.iter().filter(|exceeds| **exceeds).count())
}

#[test]
fn the_bound_holds_when_documents_of_any_size_fail_whole() {
    for (documents, wrong_share, max_error) in [(100, 0.07, 0.2), (100, 0.15, 0.3), (400, 0.15, 0.2)] {
        let document = |random: &mut Random| {
            let score = random.share();
            let is_right = random.share() > 2.0 * wrong_share * (1.0 - score);
            vec![Graded { score, is_right }; 60f64.powf(random.share()) as usize]
        };
        let (given, exceeded) = trials(max_error, |random| (0..documents).map(|_| document(random)).collect());
        eprintln!("{documents} documents at {max_error}: {exceeded} of {given} exceeded the bound");
        assert!(given >= 60 && exceeded <= 10);
    }
}

#[test]
fn many_fields_are_no_substitute_for_many_documents() {
    let fields = |wrong: usize| (0..1000).map(|index| Graded { score: 0.9, is_right: index >= wrong }).collect();
    for wrong in [0, 1] {
        let few: Vec<Vec<Graded>> = vec![fields(wrong); 5];
        assert!(choose(&few, 0.1).is_none());
        let more = labels_needed(&few, 0.1).unwrap();
        assert!(choose(&vec![fields(wrong); 5 + more], 0.1).is_some());
        assert!(choose(&vec![fields(wrong); more], 0.1).is_none());
    }
    assert_eq!(labels_needed(&[fields(200)], 0.1), None);
}

fn lines(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

fn result(id: usize, value: &Value, scores: &[(&str, f64)]) -> Value {
    let fields: Vec<_> = scores.iter().map(|(path, score)| json!({"path": path, "score": score})).collect();
    json!({"id": id.to_string(), "status": "accepted", "value": value, "fields": fields, "review": []})
}

fn calibrate(results: &str, labels: &str, flags: &[&str]) -> Finished {
    let scratch = Scratch::new();
    scratch.write("results.jsonl", results);
    let labels = scratch.write("labels.jsonl", labels);
    outvet(&[&["calibrate", &scratch.path(""), "--labels", &labels], flags].concat(), "")
}

/// The second item is one too many, and no label tells of the note.
fn pile(documents: usize, flags: &[&str]) -> Finished {
    let value = json!({"total": 9, "note": "x", "items": ["a", "b"]});
    let scores = [("$.total", 0.9), ("$.note", 0.85), ("$.items[0]", 0.8), ("$.items[1]", 0.6)];
    let results = lines((0..documents).map(|id| result(id, &value, &scores)));
    let labels = lines((0..documents).map(|id| json!({"id": id, "expected": {"total": 9.0, "items": ["a"]}})));
    calibrate(&results, &labels, flags)
}

#[test]
fn labels_give_a_threshold_or_the_number_that_is_missing() {
    let answer = pile(100, &["--max-error", "0.1", "--json"]).exits(0).json();
    let expected = json!({
        "threshold": 0.8, "accepted": 0.75, "error": 0.0, "error_bound": 0.1,
        "accepted_documents": 0.0, "labelled_documents": 100, "labelled_fields": 300,
    });
    assert_eq!(answer, expected);
    pile(100, &["--max-error", "0.1"]).says("at most 10.0% of the accepted fields are wrong");

    let answer = pile(10, &["--json"]).exits(0).json();
    assert_eq!(answer["threshold"], Value::Null);
    let more = answer["labels_needed"].as_u64().unwrap() as usize;
    pile(10, &[]).says(&format!("Label about {more} more"));
    assert_eq!(pile(10 + more, &["--json"]).json()["threshold"], 0.8);
}

#[test]
fn bad_labels_and_results_are_refused() {
    let results = lines([result(1, &json!({"a": 1}), &[("$.a", 0.9)])]);
    let label = "{\"id\": 1, \"expected\": {\"a\": 1}}\n";
    calibrate(&results, "{\"id\": 1}", &[]).exits(2).says("line 1: a label is an object with");
    calibrate(&results, "\n{", &[]).exits(2).says("line 2 is not valid JSON");
    calibrate(&results, &label.repeat(2), &[]).exits(2).says("has a label already");
    calibrate(&results.repeat(2), label, &[]).exits(2).says("is used twice");
    calibrate(&results, &label.replace("1,", "2,"), &[]).exits(2).says("no label is about a field");
    calibrate("[]", label, &[]).exits(2).says("line 1: this is not a result");
    for share in ["0", "2", "NaN"] {
        calibrate(&results, label, &["--max-error", share]).exits(2).says("between 0 and 1");
    }
}

#[test]
fn the_threshold_is_used_at_once_and_by_later_runs() {
    let choice = json!({"message": {"role": "assistant", "content": "{\"total\": 12}"}, "finish_reason": "stop"});
    let server = Scripted::start([Step::json(200, json!({"choices": [choice]}))]);
    let scratch = Scratch::new();
    let schema = json!({"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]});
    let contract = scratch.write("contract.json", json!({"outvet": 1, "schema": schema}).to_string());
    let rows = scratch.write("rows.jsonl", lines((0..30).map(|id| json!({"id": id, "text": "5 and 7"}))));
    let labels = scratch.write("labels.jsonl", lines((0..30).map(|id| json!({"id": id, "expected": {"total": 12}}))));
    let out = scratch.path("out");
    let model = ["--model", "openai-chat:m", "--base-url", &server.url, "--json"];
    let extract = || outvet(&[&["extract", &contract, &rows, "--out", &out], &model[..]].concat(), "").json();

    assert_eq!(extract()["review"], 30);
    outvet(&["calibrate", &out], "").exits(0).says("With 0 labelled documents").says("--sample");
    outvet(&["calibrate", &out, "--labels", &labels, "--max-error", "0.2"], "").exits(0);
    let results = std::fs::read_to_string(scratch.path("out/results.jsonl")).unwrap();
    assert_eq!(results.matches("\"status\":\"accepted\"").count(), 30);
    assert_eq!(extract()["accepted"], 30);
}
