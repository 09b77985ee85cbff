//! The Rust rows of `benches/speed/run.sh`. It reads the inputs that `inputs.py` wrote, and prints a line for each row.

use std::collections::HashSet;
use std::hint::black_box;
use std::time::{Duration, Instant};

use outvet::{Contract, Repairs};
use serde_json::{Value, json};

const WARM_UP: Duration = Duration::from_millis(20);

/// Microseconds a call: the median of nine rounds.
fn measure(mut job: impl FnMut() -> bool) -> f64 {
    let mut round = |calls: u32| {
        let started = Instant::now();
        for _ in 0..calls {
            _ = black_box(job());
        }
        started.elapsed()
    };
    // Patterns are compiled in the first calls.
    let started = Instant::now();
    while started.elapsed() < WARM_UP {
        round(1);
    }
    let calls = (0..24).map(|power| 1 << power).find(|&calls| round(calls) > Duration::from_millis(4)).unwrap_or(1);
    let mut times: Vec<Duration> = (0..9).map(|_| round(calls)).collect();
    times.sort();
    times[4].as_secs_f64() * 1e6 / f64::from(calls)
}

fn findings_hold(value: &Value) -> bool {
    value.as_array().into_iter().flatten().all(|finding| {
        let severity = &finding["severity"];
        let blocking = finding["blocking"] == true;
        if blocking { severity != "low" && finding["confidence"].as_f64() >= Some(0.5) } else { severity != "critical" }
    })
}

fn budget_holds(value: &Value) -> bool {
    let targets = value["budget_allocation"]["targets"].as_object().into_iter().flatten();
    let amounts = targets.filter_map(|(_, amount)| amount.as_u64());
    let categories = value["weighted_categories"].as_array().map_or(&[][..], Vec::as_slice);
    amounts.clone().all(|amount| amount == 0 || amount >= 100_000)
        && amounts.sum::<u64>() >= 300_000
        && categories.iter().map(|category| category["name"].as_str()).collect::<HashSet<_>>().len() == categories.len()
}

fn unfenced(text: &str) -> &str {
    text.strip_prefix("```json\n").and_then(|rest| rest.strip_suffix("\n```")).unwrap_or(text)
}

fn replies(input: &Value) {
    let text = input["text"].as_str().unwrap();
    let contract = Contract::load(input["path"].as_str().unwrap()).unwrap();
    let validator = jsonschema::validator_for(&input["schema"]).unwrap();
    let rules = if input["contract"] == "budget" { budget_holds } else { findings_hold };
    let peer = || {
        let value: Value = serde_json::from_str(unfenced(black_box(text))).unwrap();
        if validator.is_valid(&value) { rules(&value) } else { validator.iter_errors(&value).count() == 0 }
    };
    let rows: [(&str, &dyn Fn() -> bool); 3] = [
        ("outvet, Rust verdict", &|| contract.verdict(black_box(text)).valid),
        ("outvet, Rust", &|| contract.check(black_box(text)).valid),
        ("serde_json + jsonschema", &peer),
    ];
    for (row, job) in rows {
        assert_eq!(input["valid"], job(), "{row} on {}", input["name"]);
        println!("{}", json!({"row": row, "input": input["name"], "time": measure(job)}));
    }
}

/// Nothing for a schema that a checker refuses, or whose instance it calls invalid.
fn real_schema<C>(row: &str, id: &Value, compile: impl Fn() -> Option<C>, check: impl Fn(&C) -> bool) {
    let started = Instant::now();
    let Some(compiled) = compile() else { return };
    let compile = started.elapsed().as_secs_f64() * 1e6;
    if check(&compiled) {
        let started = Instant::now();
        for _ in 0..50 {
            _ = black_box(check(&compiled));
        }
        let time = started.elapsed().as_secs_f64() * 1e6 / 50.0;
        println!("{}", json!({"row": row, "schema": id, "compile": compile, "time": time}));
    }
}

fn main() {
    let file = std::env::args().nth(1).expect("run benches/speed/run.sh");
    let inputs: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    for input in inputs["replies"].as_array().unwrap() {
        replies(input);
    }
    for case in inputs["schemas"].as_array().unwrap() {
        let schema = case["schema"].as_str().unwrap();
        let text = case["text"].as_str().unwrap();
        let own = || Some(schema.parse::<Contract>().ok()?.with_repairs(Repairs::OFF));
        real_schema("outvet, Rust verdict", &case["id"], own, |contract| contract.verdict(text).valid);
        let options = || jsonschema::options().should_validate_formats(true);
        let peer = || options().build(&serde_json::from_str(schema).ok()?).ok();
        real_schema("serde_json + jsonschema", &case["id"], peer, |validator| {
            serde_json::from_str(text).is_ok_and(|value: Value| validator.is_valid(&value))
        });
    }
}
