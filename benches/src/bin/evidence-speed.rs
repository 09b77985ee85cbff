//! How long it takes to find 1,000 values in a source: `cargo run --release -p outvet-benches --bin evidence-speed`.
//!
//! Each timing covers indexing the source and checking one reply. With a folder as its argument, it also writes each
//! source and its values there, so that another aligner can be timed on the same input.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use outvet::{Contract, Sources};
use serde_json::{Value, json};

/// Each has four values.
const RECORDS: usize = 250;
const ROUNDS: usize = 15;

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// One sentence of a ledger, with its values as they are written there and as a model would give them.
struct Record {
    sentence: String,
    written: [String; 4],
    typed: Value,
}

fn record(number: usize) -> Record {
    const SYLLABLES: [&str; 16] =
        ["ka", "ri", "mon", "te", "sul", "va", "no", "pex", "di", "lor", "um", "gha", "zi", "bro", "fen", "wy"];
    let bits = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let pick = |shift: u64, choices: u64| (bits >> shift) % choices;
    let word = |from: u64| (from..from + 3).map(|i| SYLLABLES[pick(4 * i, 16) as usize]).collect::<String>();
    let company = format!("{} {} Ltd", word(10), word(13));
    let item = format!("{} {}", word(4), word(7));
    let thousands = 1 + pick(8, 99);
    let rest = format!("{:03}.{:02}", pick(16, 1000), pick(28, 100));
    let year = 2010 + pick(36, 16);
    let month = pick(42, 12) as usize;
    let day = 1 + pick(48, 28);
    let date = format!("{day} {} {year}", MONTHS[month]);
    let amount = format!("{thousands},{rest}");
    Record {
        sentence: format!("On {date}, {company} delivered the {item} that we had ordered, and was paid ${amount}.\n"),
        typed: json!({
            "date": format!("{year}-{:02}-{day:02}", month + 1),
            "company": company,
            "item": item,
            "amount": format!("{thousands}{rest}").parse::<serde_json::Number>().ok(),
        }),
        written: [date, company, item, amount],
    }
}

/// A source of about that size, and records from all over it.
fn ledger(bytes: usize) -> (String, Vec<Record>) {
    let mut source = String::new();
    let mut records = Vec::new();
    while source.len() < bytes {
        let record = record(records.len());
        source.push_str(&record.sentence);
        records.push(record);
    }
    let step = records.len() / RECORDS;
    (source, records.into_iter().step_by(step).take(RECORDS).collect())
}

/// The median time in milliseconds.
fn time(schema: Value, source: &str, reply: &Value) -> Result<f64, Box<dyn Error>> {
    let contract = Contract::from_value(json!({"outvet": 1, "schema": schema, "evidence": [{"at": "$"}]}))?;
    let reply = reply.to_string();
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let started = Instant::now();
        let report = contract.with_sources(Sources::new().with("input", source)?).check(&reply);
        times.push(started.elapsed().as_secs_f64() * 1e3);
        if !report.valid || report.evidence.len() != 4 * RECORDS {
            return Err(format!("only {} values were found", report.evidence.len()).into());
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).map(PathBuf::from);
    let typed_schema = json!({"type": "array", "items": {"type": "object", "properties": {
        "date": {"type": "string", "format": "date"},
        "company": {"type": "string"},
        "item": {"type": "string"},
        "amount": {"type": "number"},
    }}});
    for kilobytes in [100, 1000] {
        let (source, records) = ledger(kilobytes * 1000);
        let written: Value = records.iter().flat_map(|record| record.written.clone()).collect();
        let typed: Value = records.into_iter().map(|record| record.typed).collect();
        if let Some(folder) = &folder {
            std::fs::create_dir_all(folder)?;
            let input = json!({"source": source, "values": written});
            std::fs::write(folder.join(format!("evidence-{kilobytes}kb.json")), input.to_string())?;
        }
        let as_text = time(json!({"type": "array", "items": {"type": "string"}}), &source, &written)?;
        let by_type = time(typed_schema.clone(), &source, &typed)?;
        println!("{kilobytes} KB: {as_text:.1} ms as they are written, {by_type:.1} ms with ISO dates and numbers");
    }
    Ok(())
}
