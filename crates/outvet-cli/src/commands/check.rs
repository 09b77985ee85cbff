//! `outvet check`.

use std::path::PathBuf;

use super::Checking;
use crate::diagnostics;
use crate::input::{self, Params};
use crate::output::{Exit, Failure, Output, note};
use crate::sources::SourceFiles;

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    /// The file with the reply [default: standard input]
    reply: Option<PathBuf>,
    /// The reply is in this provider's wire shape
    #[arg(long, value_name = "PROVIDER")]
    from: Option<String>,
    #[command(flatten)]
    sources: SourceFiles,
    #[command(flatten)]
    checking: Checking,
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let mut contract = arguments.checking.apply(&params.bind(&arguments.contract)?);
    contract = arguments.sources.apply(&contract)?;
    contract.require_sources()?;
    if let Some(provider) = &arguments.from {
        contract = contract.for_provider(&outvet_providers::profile::resolve(provider)?)?;
    }
    let (name, reply) = input::read_bytes(arguments.reply.as_deref(), contract.limits().reply_bytes)?;
    let report = contract.check_bytes(&reply);
    if output.json {
        output.print_json(&report)?;
    } else {
        diagnostics::show_report(&report, &name, &String::from_utf8_lossy(&reply));
        match &report.value {
            Some(value) => output.print(format_args!("{value:#}"))?,
            None => note(diagnostics::summary(&report)),
        }
    }
    Ok(Exit::of(report.valid))
}
