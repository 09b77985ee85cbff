//! How a large vocabulary and a long text scale: `cargo run --release -p outvet-benches --bin master-data`.

use std::error::Error;
use std::time::Instant;

use outvet::Contract;
use serde_json::json;

const ROWS: usize = 100_000;
const LOOKUPS: usize = 200;

/// A name of three made-up words, different for each number.
fn name(number: usize) -> String {
    const SYLLABLES: [&str; 16] =
        ["ka", "ri", "mon", "te", "sul", "va", "no", "pex", "di", "lor", "um", "gha", "zi", "bro", "fen", "wy"];
    let bits = (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let word = |from: u64| (from..from + 3).map(|i| SYLLABLES[(bits >> (4 * i)) as usize % 16]).collect::<String>();
    format!("{} {} {}", word(0), word(3), word(6))
}

/// The name with its last letter but one typed twice.
fn misspelt(number: usize) -> String {
    let name = name(number);
    format!("{}{}", &name[..name.len() - 1], &name[name.len() - 2..])
}

fn unknown(number: usize) -> String {
    name(number) + " of nowhere at all"
}

fn milliseconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed().as_secs_f64() * 1e3, result)
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let rows: String = (0..ROWS).map(|row| format!("{row},{},code{row}\n", name(row))).collect();
    std::fs::write(folder.path().join("names.csv"), format!("id,name,aliases\n{rows}"))?;
    let file = folder.path().join("contract.yaml");
    let contract = "{outvet: 1, vocabularies: {names: {file: names.csv, fuzzy: 0.8}}, schema: {x-vocabulary: names}}";
    std::fs::write(&file, contract)?;
    let (time, contract) = milliseconds(|| Contract::load(&file));
    let contract = contract?;
    println!("load {ROWS} rows: {time:.0} ms");
    for (what, written) in [("a misspelt name", misspelt as fn(_) -> _), ("an unknown name, with suggestions", unknown)]
    {
        let replies = (0..LOOKUPS).map(|row| format!("\"{}\"", written(row * 400)));
        let (time, matched) = milliseconds(|| replies.filter(|reply| contract.check(reply).valid).count());
        println!("{what}: {:.2} ms ({matched} of {LOOKUPS} matched)", time / LOOKUPS as f64);
    }

    let contract = Contract::from_value(json!({
        "outvet": 1, "schema": {"type": "object"},
        "vocabularies": {"names": {"entries": [{"id": "1", "name": "検索広告"}, {"id": "2", "name": "動画広告"}]}},
        "prose": [{"id": "p", "text": "$.text", "amounts": "$.amounts", "names": "names", "currency": "JPY"}],
    }))?;
    let sentence = "検索広告に50万円、動画広告に30万円（単価は120円）を配分し、合計は80万円です。";
    let reply = |times| json!({"amounts": {"1": 500_000, "2": 300_000}, "text": sentence.repeat(times)}).to_string();
    println!("first prose check: {:.1} ms", milliseconds(|| contract.check(&reply(1))).0);
    for reply in [100, 1000, 10_000].map(reply) {
        let (time, report) = milliseconds(|| contract.check(&reply));
        println!("prose of {} KB: {time:.1} ms (valid: {})", reply.len() / 1000, report.valid);
    }
    Ok(())
}
