//! `outvet schema`.

use std::path::PathBuf;

use outvet::{Constraint, Contract, Enforcement};

use crate::diagnostics;
use crate::input::{self, Params};
use crate::output::{Exit, Failure, Output, note};
use crate::sources::SourceFiles;
use crate::tools::{self, Api, ToolsFile};

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    /// openai, azure, anthropic, gemini, bedrock, vertex, groq, cerebras, llama-cpp, vllm, ollama, local, or the file
    /// of a profile
    #[arg(long = "for", value_name = "PROVIDER")]
    provider: String,
    /// List each constraint as enforced by the provider, hinted to the model, or checked only by outvet
    #[arg(long, conflicts_with = "example")]
    explain: bool,
    /// Print the value in this file as the model would write it
    #[arg(long, value_name = "FILE")]
    example: Option<PathBuf>,
    /// Print the tool definitions, although the contract has a schema too
    #[arg(long)]
    tool_definitions: bool,
    #[command(flatten)]
    tools: ToolsFile,
    #[command(flatten)]
    sources: SourceFiles,
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let path = &arguments.contract;
    let contract = arguments.sources.apply(&params.bind_if_given(path)?)?;
    let contract = arguments.tools.apply(&contract)?;
    let profile = outvet_providers::profile::resolve(&arguments.provider)?;
    let lowered = contract.for_provider(&profile)?;
    if arguments.tool_definitions || arguments.tools.file.is_some() || !contract.has_schema() {
        if arguments.explain || arguments.example.is_some() {
            return Err(Failure::usage("--explain and --example are for a contract's `schema`, not for its tools"));
        }
        let api = if arguments.provider.ends_with("-chat") { Api::Chat } else { Api::of(&profile) };
        output.print(format_args!("{:#}", tools::strict_definitions(&lowered, api)?))?;
        return Ok(Exit::Valid);
    }
    match &arguments.example {
        Some(file) => return example(&lowered, file, output),
        None if !arguments.explain => output.print(format_args!("{:#}", lowered.wire_schema()))?,
        None if output.json => output.print_json(&lowered.constraints())?,
        None => output.print(table(&lowered.constraints()))?,
    }
    let strings = lowered.json_strings();
    if let Some(first) = strings.first() {
        note(format!(
            "Sent as a string of JSON, which the provider cannot enforce: {first} ({} in all)",
            strings.len()
        ));
    }
    Ok(Exit::Valid)
}

fn example(lowered: &Contract, file: &std::path::Path, output: Output) -> Result<Exit, Failure> {
    match lowered.to_wire(&input::read_json(file)?) {
        Ok(value) => output.print(format_args!("{value:#}")).map(|()| Exit::Valid),
        Err(error) => {
            diagnostics::show_problems(error.problems(), &diagnostics::ERROR);
            Ok(Exit::Invalid)
        }
    }
}

fn table(constraints: &[Constraint]) -> String {
    let status = |row: &Constraint| match row.status {
        Enforcement::Enforced => "enforced",
        Enforcement::Hinted => "hinted",
        _ => "checked",
    };
    let width = constraints.iter().map(|row| row.path.chars().count()).max().unwrap_or(0).clamp(4, 50);
    let rows = constraints.iter().map(|row| (status(row), row.path.as_str(), row.constraint.as_str()));
    let lines = [("STATUS", "PATH", "CONSTRAINT")].into_iter().chain(rows);
    let lines: String =
        lines.map(|(status, path, constraint)| format!("{status:8}  {path:width$}  {constraint}\n")).collect();
    lines + "\nenforced: by the provider. hinted: the model is told. checked: only here. outvet checks them all."
}
