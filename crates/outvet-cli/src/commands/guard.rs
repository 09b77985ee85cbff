//! `outvet guard`.

use std::collections::HashMap;
use std::path::PathBuf;

use outvet::{CallReport, Conversation, internal};
use serde::Serialize;

use super::Checking;
use crate::input::{self, Params};
use crate::output::{Exit, Failure, Output, note, one_line};
use crate::sources::SourceFiles;
use crate::tools::{self, ToolsFile};
use crate::{conversation, diagnostics};

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract with `tools`
    contract: PathBuf,
    /// A list of messages or a request body, in any provider's form [default: standard input]
    conversation: Option<PathBuf>,
    /// Check every call against what preceded it, and not only those of the last message
    #[arg(long)]
    all: bool,
    /// The arguments are in this provider's wire shape
    #[arg(long, value_name = "PROVIDER")]
    from: Option<String>,
    #[command(flatten)]
    tools: ToolsFile,
    #[command(flatten)]
    sources: SourceFiles,
    #[command(flatten)]
    checking: Checking,
}

#[derive(Serialize)]
struct Verdict<'v> {
    valid: bool,
    calls: &'v [CallReport],
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let mut contract = arguments.checking.apply(&params.bind(&arguments.contract)?);
    if !contract.has_tools() {
        return Err(Failure::usage("this contract has no `tools`; add them, or check a reply with `outvet check`"));
    }
    contract = arguments.tools.apply(&contract)?;
    let (name, reader) = input::open(arguments.conversation.as_deref())?;
    let text = input::text_of(&name, reader)?;
    let conversation = conversation::parse(&name, &text)?;
    if contract.takes_tools_from_request() && arguments.tools.file.is_none() {
        let missing =
            || format!("the contract takes its tools from the request, and {name} has none; give --tools FILE");
        contract =
            tools::define(&contract, internal::tools_of_request(&text)?.ok_or_else(|| Failure::usage(missing()))?)?;
    }
    contract = arguments.sources.apply(&contract)?;
    if let Some(provider) = &arguments.from {
        contract = contract.for_provider(&outvet_providers::profile::resolve(provider)?)?;
    }
    let calls =
        if arguments.all { contract.check_all_calls(&conversation)? } else { contract.check_calls(&conversation)? };
    if calls.is_empty() && !arguments.all {
        return Err(Failure::usage(format!("the last turn of {name} has no tool call; --all checks the earlier ones")));
    }
    let valid = calls.iter().all(|call| call.report.valid);
    if output.json {
        output.print_json(&Verdict { valid, calls: &calls })?;
    } else {
        show(&calls, &conversation, output)?;
    }
    Ok(Exit::of(valid))
}

/// A line for each call, with the arguments if it may run, and below it what the check found.
fn show(calls: &[CallReport], conversation: &Conversation, output: Output) -> Result<(), Failure> {
    let mut written = HashMap::new();
    for message in &conversation.messages {
        written.extend(message.tool_calls.iter().map(|call| ((message.index, &call.id), call.arguments.as_str())));
    }
    for call in calls {
        let heading = diagnostics::call_heading(call);
        match &call.report.value {
            Some(value) => output.print(format_args!("{heading}  {value}"))?,
            None => output.print(heading)?,
        }
        let arguments = written.get(&(Some(call.message), &call.id)).copied().unwrap_or_default();
        diagnostics::show_report(&call.report, &one_line(&call.name), arguments);
    }
    let valid = calls.iter().filter(|call| call.report.valid).count();
    let review = calls.iter().filter(|call| call.report.needs_review()).count();
    note(format!("{valid} may run, {review} in review, {} refused", calls.len() - valid - review));
    Ok(())
}
