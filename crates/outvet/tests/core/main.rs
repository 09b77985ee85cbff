//! The library, through its public interface. One binary, because linking is most of a test's build time.

mod budget;
mod calls;
mod candidates;
mod conformance;
mod csv;
mod evidence;
mod expressions;
mod feedback;
mod hostile;
mod layers;
mod loading;
mod lost_items;
mod markers;
mod matching;
mod matching_data;
mod narrowing;
mod parts;
mod properties;
mod prose;
mod replies;
mod rule_scope;
mod rule_wording;
mod rules;
mod run;
mod slips;
mod stream;
mod tags;
mod turns;
mod typed;
mod vocabularies;
mod wire;

use std::path::PathBuf;

use outvet::{Contract, Report, Value};

fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Data that others wrote, which is not part of the repository.
fn shared_data(path: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("OUTVET_TEST_DATA").map_or_else(|| repository("../shared/data"), PathBuf::from);
    let found = Some(folder.join(path)).filter(|path| path.exists());
    if found.is_none() {
        let missing = format!("{path} is not in {}", folder.display());
        assert!(std::env::var_os("CI").is_none(), "{missing}");
        // The harness hides what `eprintln!` writes in a test that passes.
        _ = std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {missing}\n").as_bytes());
    }
    found
}

fn json(text: &str) -> Value {
    text.parse().unwrap()
}

fn cases(name: &str) -> Vec<Value> {
    std::fs::read_to_string(repository("cases").join(name)).unwrap().lines().map(json).collect()
}

fn reply_cases() -> Vec<Value> {
    [cases("replies.jsonl"), cases("replies-2.jsonl")].concat()
}

fn real_schemas() -> Vec<Value> {
    use std::io::BufRead;
    let Some(path) = shared_data("real-schemas.jsonl.gz") else { return Vec::new() };
    let lines = std::io::BufReader::new(flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap())).lines();
    lines.map(|line| json(&line.unwrap())).collect()
}

fn contract(text: &str) -> Contract {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn findings() -> Contract {
    Contract::load(repository("cases/findings.yaml")).unwrap()
}

/// Each error as "path code".
fn errors<T>(report: &Report<T>) -> Vec<String> {
    report.errors.iter().map(|issue| format!("{} {}", issue.path, issue.code())).collect()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
