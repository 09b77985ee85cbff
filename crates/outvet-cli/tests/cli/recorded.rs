//! Scores and thresholds on frontier models' recorded replies. benches/recorded has the whole curve.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use outvet::{Contract, Value};
use outvet_extract::calibrate::{Expected, Graded, grade};
use outvet_extract::score::{Effort, score_fields};
use outvet_testkit::repository;
use serde_json::json;

use crate::calibrate::{Random, trials};

const MODELS: [&str; 3] = ["gpt-5.5", "claude-opus-4-7", "gemini-3.1-pro-preview"];

fn documents() -> Option<Vec<serde_json::Value>> {
    let folder = std::env::var_os("OUTVET_TEST_DATA").map_or_else(|| repository("../shared/data"), PathBuf::from);
    let path = folder.join("recorded/recorded.jsonl.gz");
    let Ok(file) = std::fs::File::open(&path) else {
        eprintln!("skipped: {} is not there", path.display());
        return None;
    };
    let lines = BufReader::new(flate2::read::GzDecoder::new(file)).lines();
    Some(lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect())
}

/// The value apart from case and spacing.
fn plain(value: &Value) -> Value {
    match value {
        Value::String(text) => Value::String(text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")),
        Value::Array(items) => Value::Array(items.iter().map(plain).collect()),
        Value::Object(members) => Value::Object(members.iter().map(|(key, member)| (key, plain(member))).collect()),
        _ => value.clone(),
    }
}

#[test]
fn scores_beat_agreement_and_the_bound_holds_on_unseen_documents() {
    let Some(documents) = documents() else { return };
    let mut exact = Vec::new();
    let mut lenient: Vec<Graded> = Vec::new();
    let mut agreed = 0;
    for document in &documents {
        let contract = Contract::from_value(json!({"outvet": 1, "schema": document["schema"]})).unwrap();
        let replies = MODELS.map(|model| Value::from(document["replies"][model].clone()));
        // A reply that was not JSON is recorded as its text.
        let [Some(value), second @ ..] = replies.clone().map(|reply| reply.as_object().is_some().then_some(reply))
        else {
            continue;
        };
        let text = document["context"].as_str().unwrap();
        let fields = score_fields(&contract, text, &value, &[], &second, &Effort::default());
        let gold = Value::from(document["gold"].clone());
        let against = |other: &Value| grade(&plain(&value), &fields, Expected::Whole(&plain(other)));
        exact.push(grade(&value, &fields, Expected::Whole(&gold)));
        lenient.extend(against(&gold));
        let votes = against(&replies[1]).into_iter().zip(against(&replies[2]));
        agreed += votes.filter(|(one, other)| one.is_right && other.is_right).count();
    }

    lenient.sort_by(|one, other| other.score.total_cmp(&one.score));
    let mut kept = 0;
    let mut right = 0;
    let mut most_kept = 0;
    for tied in lenient.chunk_by(|one, other| one.score == other.score) {
        kept += tied.len();
        right += tied.iter().filter(|field| field.is_right).count();
        if right * 100 >= kept * 95 {
            most_kept = kept;
        }
    }
    assert!(most_kept * 100 > agreed * 105, "{most_kept} kept and {agreed} agreed, of {kept}");

    for max_error in [0.15, 0.2] {
        let (given, exceeded) = trials(max_error, |random: &mut Random| random.shuffled(exact.clone()));
        assert!(given >= 180 && exceeded <= 10, "at {max_error}, {exceeded} of {given} exceeded the bound");
    }
}
