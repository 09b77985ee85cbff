//! `outvet types`.

use std::path::PathBuf;

use outvet::internal;

use crate::input;
use crate::output::{Exit, Failure, Output};
use crate::tools::ToolsFile;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Python,
    Typescript,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    /// The language to write the types in
    #[arg(long = "for", value_name = "LANGUAGE")]
    language: Language,
    /// Also cover numbers that come out as a Decimal or a bigint, and integers that are written as 1.0
    #[arg(long)]
    wide_numbers: bool,
    #[command(flatten)]
    tools: ToolsFile,
}

pub fn main(arguments: &Arguments, output: Output) -> Result<Exit, Failure> {
    let contract = arguments.tools.apply(&input::load(&arguments.contract)?)?;
    if !contract.has_schema() && contract.tool_names().next().is_none() {
        return Err(Failure::usage("the contract defines no schema and no tool; give its tools with --tools FILE"));
    }
    let declarations = internal::declarations(&contract, arguments.wide_numbers)?;
    let code = match arguments.language {
        Language::Python => declarations.python(),
        Language::Typescript => declarations.typescript(),
    };
    if output.json {
        output.print_json(&serde_json::json!({"code": code}))?;
    } else {
        output.print(code)?;
    }
    Ok(Exit::Valid)
}
