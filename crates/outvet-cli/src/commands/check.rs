//! `outvet check`.

use std::path::PathBuf;

use super::Checking;
use crate::input::{self, Params};
use crate::output::{Exit, Failure, Output, note};
use crate::sources::SourceFiles;
use crate::{conversation, diagnostics};

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    /// The file with the reply [default: standard input]
    reply: Option<PathBuf>,
    /// The reply is in this provider's wire shape
    #[arg(long, value_name = "PROVIDER")]
    from: Option<String>,
    /// The conversation before the reply, for rules that read `messages` or `calls`
    #[arg(long, value_name = "FILE")]
    conversation: Option<PathBuf>,
    #[command(flatten)]
    sources: SourceFiles,
    #[command(flatten)]
    checking: Checking,
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let mut contract = arguments.checking.apply(&params.bind(&arguments.contract)?);
    contract = arguments.sources.apply(&contract)?;
    if !contract.has_schema() {
        return Err(Failure::usage("this contract has tools and no `schema`; check its calls with `outvet guard`"));
    }
    if let Some(path) = &arguments.conversation {
        let (name, reader) = input::open(Some(path))?;
        contract = contract.with_conversation(&conversation::parse(&name, &input::text_of(&name, reader)?)?)?;
    }
    contract.require_sources()?;
    if let Some(provider) = &arguments.from {
        contract = contract.for_provider(&outvet_providers::profile::resolve(provider)?)?;
    }
    let (name, reply) = input::read_bytes(arguments.reply.as_deref(), contract.limits().reply_bytes)?;
    let report = contract.check_bytes(&reply);
    if arguments.conversation.is_none() && report.errors.iter().any(|error| error.kind == "conversation") {
        return Err(Failure::usage("this contract's rules read the conversation; give it with --conversation FILE"));
    }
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
