//! How many real schemas survive each provider, through outvet and through the vendors' SDKs.
//!
//! `wire-coverage [--failures] [--every N] [--provider NAME] [SDK.jsonl]`, where `sdk_transformers.py` wrote the file.

use std::error::Error;

use outvet_testkit::provider_rules::{PROVIDERS, violations};
use outvet_testkit::round_trip::{Tally, real_schemas};
use serde_json::Value;

const USAGE: &str = "usage: wire-coverage [--failures] [--every N] [--provider NAME] [SDK.jsonl]";

fn main() -> Result<(), Box<dyn Error>> {
    let mut list_failures = false;
    let mut step = 1;
    let mut providers = PROVIDERS.to_vec();
    let mut sdk_lines = None;
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--failures" => list_failures = true,
            "--every" => step = arguments.next().and_then(|n| n.parse().ok()).filter(|&n| n > 0).ok_or(USAGE)?,
            "--provider" => {
                let name = arguments.next().ok_or(USAGE)?;
                providers = vec![PROVIDERS.into_iter().chain(["local"]).find(|&known| known == name).ok_or(USAGE)?];
            }
            option if option.starts_with('-') => return Err(USAGE.into()),
            path => sdk_lines = Some(std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?),
        }
    }
    let cases = real_schemas(step).ok_or("set OUTVET_TEST_DATA to the folder of the real schemas")?;
    let valid: usize = cases.iter().map(|case| case.valid.len()).sum();
    println!("{} schemas, {valid} valid instances\n", cases.len());
    println!("| Provider | Passed | Clear errors | Failures | Instances excepted | Any JSON string | Whole as one |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut listed = Vec::new();
    for provider in providers {
        let tally = Tally::of(&cases, provider);
        let [passed, any, whole] =
            [tally.passed, tally.with_json_string, tally.whole_json_string].map(|n| share(n, cases.len()));
        let errors = tally.errors.len();
        let failures = tally.failures.len();
        let excepted = share(tally.excepted, valid);
        println!("| {provider} | {passed} | {errors} | {failures} | {excepted} | {any} | {whole} |");
        listed.extend(tally.errors.iter().map(|error| format!("{provider} error {error}")));
        listed.extend(tally.failures.iter().map(|failure| format!("{provider} failure {failure}")));
    }
    if let Some(lines) = sdk_lines {
        print_sdk_table(&lines, step)?;
    }
    if list_failures {
        println!("\n{}", listed.join("\n"));
    }
    Ok(())
}

/// The SDKs are held to the providers' rules only: they have no way back, so no round trip is asked of them.
fn print_sdk_table(lines: &str, step: usize) -> Result<(), Box<dyn Error>> {
    let rows = lines.lines().step_by(step).map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    println!("\n| Provider | SDK transformer | Within the rules | Raised |\n|---|---|--:|--:|");
    for (provider, transformer) in [
        ("openai", "`_ensure_strict_json_schema`"),
        ("azure", "`_ensure_strict_json_schema`"),
        ("anthropic", "`transform_schema`"),
        ("gemini", "none: the schema as written"),
    ] {
        let sdk = if provider == "azure" { "openai" } else { provider };
        let schemas: Vec<&Value> = rows.iter().filter_map(|row| row[sdk].get("schema")).collect();
        let passed = schemas.iter().filter(|schema| violations(provider, schema).is_empty()).count();
        println!("| {provider} | {transformer} | {} | {} |", share(passed, rows.len()), rows.len() - schemas.len());
    }
    Ok(())
}

fn share(count: usize, total: usize) -> String {
    format!("{count} ({:.1}%)", 100.0 * count as f64 / total as f64)
}
