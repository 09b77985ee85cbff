//! `outvet audit`.

use std::fmt::Write as _;
use std::num::NonZero;
use std::path::PathBuf;

use outvet::Sources;

use super::Checking;
use crate::audit::{self, Auditor, Batches, Group, Reports, Summary, ToolCounts, Tools};
use crate::input::{self, Params};
use crate::output::{Exit, Failure, Output, note, one_line};
use crate::page::{PageFile, percent};
use crate::sources::SourceFiles;
use crate::tools::ToolsFile;

/// The terminal shows this many rows of each ranking. `--json` and `--html` have them all.
const ROWS: usize = 12;
const TOOL_ROWS: usize = 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    /// JSONL files of replies, conversations or batch results, gzipped or not; - for standard input
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Where a line has its reply, such as response.text [default: reply, or where its provider puts it]
    #[arg(long, value_name = "PATH")]
    field: Option<String>,
    /// The replies are in this provider's wire shape
    #[arg(long, value_name = "PROVIDER")]
    from: Option<String>,
    /// Write a report for each line, in order, as JSONL
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the summary as a page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with 1 if a smaller share of the lines is valid, such as 0.99 or 99%
    #[arg(long, value_name = "RATE", value_parser = rate)]
    fail_under: Option<f64>,
    /// How many threads check [default: one for each core]
    #[arg(long)]
    threads: Option<NonZero<u8>>,
    #[command(flatten)]
    tools: ToolsFile,
    #[command(flatten)]
    sources: SourceFiles,
    #[command(flatten)]
    checking: Checking,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let share: Result<f64, _> = match text.strip_suffix('%') {
        // An exponent moves the point without the rounding of a division.
        Some(percent) => format!("{percent}e-2").parse(),
        None => text.parse(),
    };
    share.ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("give a share from 0 to 1, or a percentage with %")
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let mut contract = arguments.checking.apply(&input::load(&arguments.contract)?);
    let tools = match &arguments.tools.file {
        None if contract.takes_tools_from_request() => Tools::OfEachLine,
        None if !contract.has_tools() => Tools::None,
        _ => Tools::Fixed,
    };
    contract = arguments.sources.apply(&arguments.tools.apply(&contract)?)?;
    if let Some(provider) = &arguments.from {
        contract = contract.for_provider(&outvet_providers::profile::resolve(provider)?)?;
    }
    let reports = if arguments.out.is_some() { Reports::ForEachLine } else { Reports::None };
    let auditor = Auditor::new(&contract, params.read(&contract)?, arguments.field.as_deref(), tools, reports)?;
    // Escapes can double a text's size, and a line holds more than the reply and its sources.
    let source_bytes = contract.source_names().count() * Sources::MAX_BYTES;
    let longest_line =
        contract.limits().reply_bytes.saturating_add(source_bytes).saturating_mul(2).saturating_add(1 << 20);
    let batches = Batches::open(&arguments.files, longest_line)?;
    let source_files = arguments.sources.files();
    let settings = || [&arguments.contract].into_iter().chain(&params.file).chain(&arguments.tools.file);
    let inputs = || arguments.files.iter().chain(settings()).chain(&source_files);
    let html = arguments.html.as_ref().map(|path| PageFile::open(path, inputs().chain(&arguments.out))).transpose()?;
    let mut out =
        arguments.out.as_ref().map(|path| input::create(path, inputs().chain(&arguments.html))).transpose()?;
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = arguments.threads.map_or(cores, |threads| threads.get().into());
    let summary = audit::run(&auditor, batches, threads, out.as_mut()).map_err(Failure::io("write the reports"))?;
    if let Some(file) = html {
        file.write(&audit::page(contract.name(), &summary))?;
    }
    if output.json {
        output.print_json(&summary)?;
    } else {
        output.print(describe(&summary).trim_end())?;
    }
    if summary.batch_lines > 0 && summary.valid == 0 && summary.stages.schema > 0 && arguments.from.is_none() {
        note("If the batch was sent a wire schema from `outvet schema --for PROVIDER`, add --from PROVIDER.");
    }
    Ok(verdict(&summary, arguments.fail_under))
}

/// The exit status. The reason for any but success goes to standard error.
fn verdict(summary: &Summary, fail_under: Option<f64>) -> Exit {
    // With --fail-under, an empty input is no mistake of usage: it is under any rate.
    if (summary.total > 0 || fail_under.is_none())
        && let Some(warning) = summary.warning()
    {
        note(warning);
        return Exit::Usage;
    }
    if let Some(least) = fail_under
        && (summary.total == 0 || summary.valid_rate < least)
    {
        note(format!("{} of {} lines are valid, which is under the rate of {least}", summary.valid, summary.total));
        return Exit::Invalid;
    }
    Exit::Valid
}

fn describe(summary: &Summary) -> String {
    let Summary { total, valid, invalid, unreadable, repaired, .. } = summary;
    let share = percent(*valid, *total);
    let mut text = format!(
        "{total} lines: {valid} valid ({share}, {repaired} repaired), {invalid} invalid, {unreadable} unreadable\n"
    );
    if !summary.tools.is_empty() {
        _ = writeln!(text, "\n{:>9}  {:>8}  {:>8}  {:>8}  tool", "calls", "valid", "review", "refused");
    }
    for ToolCounts { name, calls, valid, review, refused } in summary.tools.iter().take(TOOL_ROWS) {
        _ = writeln!(text, "{calls:>9}  {valid:>8}  {review:>8}  {refused:>8}  {}", one_line(name));
    }
    if summary.tools.len() > TOOL_ROWS {
        _ = writeln!(text, "{:>11}and {} more tools", "", summary.tools.len() - TOOL_ROWS);
    }
    for (title, groups) in summary.rankings().into_iter().filter(|(_, groups)| !groups.is_empty()) {
        _ = writeln!(text, "\n{title}, by lines:");
        for group in groups.iter().take(ROWS) {
            let Group { lines, stage, .. } = group;
            let heading = format!("{lines:>9}  {stage:<8}  {}  {}", group.code(), group.place());
            _ = writeln!(text, "{}", heading.replace('\n', " "));
            if let Some(example) = group.examples.first() {
                _ = writeln!(text, "{:>11}{}", "", example.to_string().replace('\n', " "));
            }
        }
        if groups.len() > ROWS {
            _ = writeln!(text, "{:>11}and {} more kinds", "", groups.len() - ROWS);
        }
    }
    text
}
