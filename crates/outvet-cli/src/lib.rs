//! The `outvet` command line. It is a library only so that the Python and Node packages can ship the same command.

mod audit;
mod commands;
mod conversation;
mod diagnostics;
mod eval;
mod input;
mod model;
mod output;
mod page;
mod probe;
mod sources;
mod token_command;
mod tools;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use crate::output::{Exit, Output};

/// Makes a language model's JSON safe to act on.
#[derive(Parser)]
#[command(
    name = "outvet",
    version,
    after_help = "Exit status: 0 valid, 1 no valid value, 2 bad usage, contract or parameters, 3 the provider failed, \
                  4 an extraction is unfinished."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    params: input::Params,
}

#[derive(Subcommand)]
enum Command {
    /// Check a reply against a contract
    Check(commands::check::Arguments),
    /// Check a conversation's tool calls before they run
    Guard(commands::guard::Arguments),
    /// Get a valid value from a model
    Run(commands::run::Arguments),
    /// Print the schema or the tool definitions that a provider is sent
    Schema(commands::schema::Arguments),
    /// Check a live provider against its profile, with up to 90 small requests
    Probe(commands::probe::Arguments),
    /// Print the system prompt
    Prompt(commands::prompt::Arguments),
    /// Print the types of a contract's values, for Python or TypeScript
    Types(commands::types::Arguments),
    /// Run the contracts' examples
    Test(commands::test::Arguments),
    /// Check logged replies, conversations and batch results
    Audit(commands::audit::Arguments),
    /// Measure how often runs end valid, and what they cost
    Eval(commands::eval::Arguments),
    /// Turn a folder of documents into a table
    Extract(commands::extract::Arguments),
    /// Accept, correct or reject extracted documents in a browser
    Review(commands::review::Arguments),
    /// Pick the threshold that keeps an extraction's error rate within a bound
    Calibrate(commands::calibrate::Arguments),
    /// Serve the gateway and the playground
    Serve(commands::serve::Arguments),
    /// Check the tool calls that go to an MCP server
    Mcp(commands::mcp::Arguments),
    /// Write a starter contract
    Init(commands::init::Arguments),
}

/// Runs the command and returns its exit status. The first argument is the program's name.
#[doc(hidden)]
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Arguments { command, json, params } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            _ = error.print();
            let exit = if error.use_stderr() { Exit::Usage } else { Exit::Valid };
            return exit as u8;
        }
    };
    let output = Output { json };
    let finished = match command {
        Command::Check(arguments) => commands::check::main(&arguments, &params, output),
        Command::Guard(arguments) => commands::guard::main(&arguments, &params, output),
        Command::Run(arguments) => commands::run::main(&arguments, &params, output),
        Command::Schema(arguments) => commands::schema::main(&arguments, &params, output),
        Command::Probe(arguments) => commands::probe::main(&arguments, output),
        Command::Prompt(arguments) => commands::prompt::main(&arguments, &params, output),
        Command::Types(arguments) => commands::types::main(&arguments, output),
        Command::Test(arguments) => commands::test::main(&arguments, &params, output),
        Command::Audit(arguments) => commands::audit::main(&arguments, &params, output),
        Command::Eval(arguments) => commands::eval::main(&arguments, &params, output),
        Command::Extract(arguments) => commands::extract::main(&arguments, &params, output),
        Command::Review(arguments) => commands::review::main(&arguments, &params, output),
        Command::Calibrate(arguments) => commands::calibrate::main(&arguments, output),
        Command::Serve(arguments) => commands::serve::main(&arguments, &params),
        Command::Mcp(arguments) => commands::mcp::main(&arguments, &params),
        Command::Init(arguments) => commands::init::main(&arguments, output),
    };
    let exit = finished.unwrap_or_else(|failure| output.fail(&failure));
    outvet_providers::trace::flush();
    exit as u8
}
