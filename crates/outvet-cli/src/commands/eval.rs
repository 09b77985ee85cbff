//! `outvet eval`.

use std::fmt::Write as _;
use std::num::NonZero;
use std::path::PathBuf;

use outvet::internal::Strategy;
use serde::Serialize;

use super::Checking;
use crate::eval::{self, Arm, Journal, Keys, OldKeys, Plan, Record, Summary};
use crate::input::{self, Params};
use crate::model::{ModelArguments, block_on};
use crate::output::{Exit, Failure, Output, note};
use crate::page::PageFile;
use crate::sources::SourceFiles;

/// How far apart the seeds of runs are, since each attempt of a run takes the next seed.
const SEED_STEP: u64 = 1000;

#[derive(clap::Args)]
#[command(after_help = "Give --model or --strategy more than once to compare them.")]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    /// JSONL of {"prompt", "params"?, "sources"?, "expected"?, "id"?}, or a prompt on each line
    prompts: PathBuf,
    /// full, no-rules, no-parts, no-stuck, feedback, resend, no-candidate-schema, no-candidate-lists or
    /// no-evidence-hint. Join names with + to combine them
    #[arg(long, value_delimiter = ',', default_value = "full")]
    strategy: Vec<Strategy>,
    /// How often each prompt is run, each time with another seed
    #[arg(long, default_value = "1")]
    seeds: NonZero<u16>,
    /// How many runs go on at once
    #[arg(long, default_value = "4")]
    concurrency: NonZero<u16>,
    /// How many replies to ask for at most [default: the contract's]
    #[arg(long)]
    attempts: Option<NonZero<u8>>,
    /// Keep each run in this JSONL file. Those that it has are not made again
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the results as a page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    sources: SourceFiles,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    checking: Checking,
}

#[derive(Serialize)]
struct Results<'r> {
    contract: &'r str,
    prompts: usize,
    results: &'r [Summary],
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let mut contract = arguments.checking.apply(&input::load(&arguments.contract)?);
    if let Some(attempts) = arguments.attempts {
        contract = contract.with_attempts(attempts.get().into());
    }
    contract = arguments.sources.apply(&contract)?;
    let prompts = eval::read_prompts(&arguments.prompts, &contract, &params.read(&contract)?)?;
    let source_files = arguments.sources.files();
    let own_files = [&arguments.contract, &arguments.prompts].into_iter().chain(arguments.model.prices_file());
    let inputs = || own_files.clone().chain(&params.file).chain(&source_files);
    if let Some(out) = &arguments.out {
        input::refuse_in_use(out, inputs().chain(&arguments.html))?;
    }
    let mut journal = Journal::open(arguments.out.as_deref())?;
    let mut arms = Vec::new();
    for model in arguments.model.names()? {
        let client = arguments.model.client_of(model)?;
        for &strategy in &arguments.strategy {
            arms.push(Arm { model: model.to_owned(), strategy, client: client.clone() });
        }
    }
    let html = arguments.html.as_ref().map(|path| PageFile::open(path, inputs().chain(&arguments.out))).transpose()?;
    let attempts = contract.attempts();
    let sampling = arguments.model.sampling()?;
    // The first release knew no evidence, so none of its runs was checked for any.
    let has_evidence = contract.source_names().next().is_some();
    let plan = Plan {
        arms: &arms,
        prompts: &prompts,
        seeds: seeds(arguments.model.seed(), arguments.seeds.get()),
        keys: Keys::new(&contract, &arguments.checking, &sampling),
        old_keys: OldKeys::new(&contract, &arguments.checking, &sampling).filter(|_| !has_evidence),
    };
    let records = block_on(plan.run(&mut journal, arguments.concurrency.get().into()))??;
    let results: Vec<_> =
        arms.iter().zip(&records).map(|(arm, records)| Summary::new(arm, records, &prompts, attempts)).collect();
    let warning = provider_failures(&records);
    if let Some(file) = html {
        file.write(&eval::page(contract.name(), &results, warning.as_deref()))?;
    }
    if output.json {
        output.print_json(&Results { contract: contract.name(), prompts: prompts.len(), results: &results })?;
    } else {
        output.print(results.iter().map(describe).collect::<Vec<_>>().join("\n").trim_end())?;
    }
    let Some(warning) = warning else { return Ok(Exit::Valid) };
    note(warning);
    Ok(Exit::Provider)
}

/// One seed for each repetition of a prompt. A single run is seeded only if `--seed` is given.
fn seeds(first: Option<u64>, count: u16) -> Vec<Option<u64>> {
    if count == 1 {
        return vec![first];
    }
    let first = first.unwrap_or(1);
    (0..count).map(|number| Some(first.wrapping_add(SEED_STEP * u64::from(number)))).collect()
}

fn provider_failures(records: &[Vec<Record>]) -> Option<String> {
    let mut failed = records.iter().flatten().filter(|record| record.is_provider_error());
    let reason = failed.next()?.error.as_deref().unwrap_or_default();
    let count = failed.count() + 1;
    Some(format!("The provider failed in {count} runs, which the figures leave out and --out makes again: {reason}"))
}

fn describe(summary: &Summary) -> String {
    let mut text = format!("{}\n", summary.name());
    for (label, fact) in summary.facts() {
        _ = writeln!(text, "  {label:<26}{fact}");
    }
    for error in summary.persistent_errors.iter().take(5) {
        let path = error.path.replace('\n', " ");
        _ = writeln!(text, "  {:<26}{} at {path}: {}", "Persists", error.code, error.caption());
    }
    text
}
