//! How rules over a long list scale: `cargo run --release -p outvet-benches --bin rule-cost`.

use std::error::Error;
use std::time::Instant;

use outvet::Contract;
use serde_json::{Value, json};

const SIZES: [usize; 2] = [10_000, 100_000];
const RUNS: usize = if cfg!(debug_assertions) { 1 } else { 9 };

/// Where each rule runs, and what it asserts.
const RULES: [(&str, &str); 6] = [
    ("$", "self.all(a, self.exists_one(b, b.id == a.id))"),
    ("$[*]", "self.parent in root.map(x, x.id)"),
    ("$[*]", "self.n <= sum(root.map(x, x.n)) / 2"),
    ("$[*]", "self.id in params.ids"),
    ("$.sums[*]", "self == root.a[key] + root.b[key]"),
    ("$", "!self.hasCycle(x, x.id, x.id == x.parent ? null : x.parent)"),
];

fn id(number: usize) -> String {
    format!("ID-{number:06}")
}

fn reply(at: &str, size: usize) -> Value {
    if at.starts_with("$.sums") {
        return json!({"a": vec![1; size], "b": vec![2; size], "sums": vec![3; size]});
    }
    (0..size).map(|i| json!({"id": id(i), "parent": id(i / 2), "n": i % 100})).collect()
}

/// The least time that a check takes at the default limit, in milliseconds.
fn measure(at: &str, assertion: &str, size: usize) -> Result<f64, Box<dyn Error>> {
    let contract = Contract::from_value(json!({
        "outvet": 1, "schema": true, "params": {"ids": {"type": "array"}},
        "rules": [{"id": "rule", "at": at, "assert": assertion}],
    }))?;
    let contract = contract.with_params(json!({"ids": (0..size).map(id).collect::<Vec<_>>()}))?;
    let reply = reply(at, size).to_string();
    let mut least = f64::INFINITY;
    for _ in 0..RUNS {
        let started = Instant::now();
        let report = contract.verdict(&reply);
        least = least.min(started.elapsed().as_secs_f64() * 1e3);
        if let Some(issue) = report.errors.first() {
            return Err(format!("{assertion} on {size} items: {}", issue.message).into());
        }
    }
    Ok(least)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("| Rule | {} items | {} items | Ratio |\n|---|---|---|---|", SIZES[0], SIZES[1]);
    for (at, assertion) in RULES {
        let small = measure(at, assertion, SIZES[0])?;
        let large = measure(at, assertion, SIZES[1])?;
        println!("| `{assertion}` at `{at}` | {small:.1} ms | {large:.1} ms | {:.1} |", large / small);
    }
    Ok(())
}
