//! `outvet extract`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use outvet::Cost;
use outvet_extract::batch::{self, BatchSettings};
use outvet_extract::input::{Inputs, ReadOptions};
use outvet_extract::{Error, Extraction, Settings, Summary};

use super::Checking;
use crate::input::{self, Params};
use crate::model::{ModelArguments, block_on, money, seconds};
use crate::output::{Exit, Failure, Output, note};
use crate::sources::SourceFiles;

#[derive(clap::Args)]
#[command(
    after_help = "Run it again to go on after an interruption. Only what is missing or has changed is asked for."
)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    /// Files and folders of text, Markdown, HTML, PDF or images, or JSONL or CSV with a document in each row
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder for results.jsonl, accepted.csv and the replies
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The field or column of a row that holds its text
    #[arg(long, value_name = "NAME", default_value = "text")]
    field: String,
    /// The field or column of a row that holds its id
    #[arg(long, value_name = "NAME", default_value = "id")]
    id: String,
    /// The encoding of text files that are not UTF-8, such as shift_jis
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Ask this model too, and score each field by their agreement. It may be given more than once
    #[arg(long = "second-model", value_name = "PROVIDER:NAME")]
    second_models: Vec<String>,
    /// The score, from 0 to 1, that each field of an accepted document needs [default: the calibrated one, if any]
    #[arg(long, value_name = "SCORE")]
    threshold: Option<f64>,
    /// The model's context. A text that fills more than half of it is read in parts [default: 128000, embedded 4096]
    #[arg(long, value_name = "TOKENS")]
    context: Option<usize>,
    /// How many requests are in flight at once [default: 8, embedded 1]
    #[arg(long)]
    concurrency: Option<usize>,
    /// How many replies to ask for at most, for each document or part [default: the contract's]
    #[arg(long)]
    attempts: Option<NonZero<u8>>,
    /// The money that the new replies may take in all. It stops there with status 4, and the same command goes on
    #[arg(long, value_name = "AMOUNT", requires = "prices", value_parser = money)]
    total_cost_budget: Option<Cost>,
    #[command(flatten)]
    sources: SourceFiles,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    batches: BatchArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Batches")]
struct BatchArguments {
    /// Use OpenAI's or Anthropic's batch API, which costs less and may take a day for each round
    #[arg(long)]
    batch: bool,
    /// The time between two looks at a batch
    #[arg(long, requires = "batch", value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    poll: Duration,
    /// Take the batches that have ended, send the next, and exit, with status 4 if documents still wait
    #[arg(long, requires = "batch")]
    no_wait: bool,
    /// The most requests in one batch [default: the provider's limit]
    #[arg(long, requires = "batch", value_name = "N")]
    batch_size: Option<NonZero<usize>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Contract(error) => error.into(),
            Error::Provider(reason) => Self::Other(Exit::Provider, reason),
            stopped @ Error::Budget { .. } => Self::Other(Exit::Waiting, stopped.to_string()),
            other => Self::usage(other.to_string()),
        }
    }
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let options =
        ReadOptions { field: arguments.field.clone(), id: arguments.id.clone(), encoding: arguments.encoding.clone() };
    let inputs = Inputs::find(&arguments.inputs, &options, &arguments.out).map_err(Failure::usage)?;
    let extract = if arguments.batches.batch { in_batches } else { directly };
    let summary = extract(arguments, params, &inputs)?;
    if output.json {
        output.print_json(&summary)?;
    } else {
        output.print(describe(&summary, &arguments.out))?;
    }
    if summary.waiting > 0 {
        return Ok(Exit::Waiting);
    }
    let Some(reason) = &summary.provider_error else { return Ok(Exit::of(summary.failed == 0)) };
    let documents = counted(summary.provider_errors, "document", "documents");
    note(format!("The same command asks again for {documents}, for which {reason}"));
    Ok(Exit::Provider)
}

fn directly(arguments: &Arguments, params: &Params, inputs: &Inputs) -> Result<Summary, Failure> {
    let extraction = prepare(arguments, params)?;
    let progress = progress_bar(inputs.count());
    let summary = block_on(extraction.run(inputs.documents(), &arguments.out, |summary| show(&progress, summary)));
    progress.finish_and_clear();
    Ok(summary??)
}

fn in_batches(arguments: &Arguments, params: &Params, inputs: &Inputs) -> Result<Summary, Failure> {
    if arguments.model.is_embedded() {
        return Err(Failure::usage("--batch needs a --model of `openai:`, `openai-chat:` or `anthropic:`"));
    }
    let BatchArguments { poll, no_wait, batch_size, .. } = arguments.batches;
    let settings = BatchSettings { poll, waits: !no_wait, most_requests: batch_size.map(NonZero::get) };
    let extraction = prepare(arguments, params)?;
    Ok(block_on(batch::run(extraction, || inputs.documents(), &arguments.out, settings, &|news| note(news)))??)
}

fn prepare(arguments: &Arguments, params: &Params) -> Result<Extraction, Failure> {
    let mut contract = arguments.checking.apply(&input::load(&arguments.contract)?);
    if let Some(attempts) = arguments.attempts {
        contract = contract.with_attempts(attempts.get().into());
    }
    let params = params.read(&contract)?;
    contract = arguments.sources.apply(&contract.with_params(params.clone())?)?;
    let client = arguments.model.client()?;
    let settings = Settings {
        second_models: arguments.second_models.iter().map(|model| client.beside(model)).collect::<Result<_, _>>()?,
        concurrency: arguments.concurrency,
        threshold: arguments.threshold,
        context: arguments.context,
        total_cost_budget: arguments.total_cost_budget,
        params,
        repairs: arguments.checking.repairs.as_ref().map(|flag| flag.text.clone()),
        judge: None,
    };
    Ok(Extraction::new(&contract, client, settings)?)
}

fn progress_bar(documents: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left{msg}");
    let bar = ProgressBar::new(documents as u64).with_finish(ProgressFinish::AndClear);
    let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.tick();
    bar
}

fn show(progress: &ProgressBar, summary: &Summary) {
    progress.set_position((summary.documents + summary.waiting) as u64);
    progress.set_message(format!("; {} for review, {} failed", summary.review, summary.failed));
    // Documents whose replies are on disk say nothing of the time that the others will take.
    if summary.replies == 0 {
        progress.reset_eta();
    }
}

fn describe(summary: &Summary, out: &Path) -> String {
    if summary.waiting > 0 {
        let waiting = counted(summary.waiting, "document waits", "documents wait");
        return format!("{waiting} for a batch. Run the same command later to go on.");
    }
    let Summary { accepted, review, failed, threshold, usage, .. } = summary;
    let documents = counted(summary.documents, "document", "documents");
    let replies = counted(summary.replies, "new reply", "new replies");
    let cost = summary.cost.map(|cost| format!("; the cost is {cost}")).unwrap_or_default();
    let mut lines = vec![
        format!("{documents}: {accepted} accepted, {review} for review, {failed} failed (threshold {threshold})"),
        format!("{replies}, with {} tokens in and {} out{cost}", usage.input_tokens, usage.output_tokens),
        format!("The table is {}", out.join("accepted.csv").display()),
        format!("Every value, score and error is in {}", out.join("results.jsonl").display()),
    ];
    if *review > 0 {
        lines.push(format!("To look at the doubtful ones, run: outvet review {}", out.display()));
    }
    lines.join("\n")
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
