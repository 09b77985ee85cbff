//! `outvet mcp`.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use outvet_mcp::{Config, Endpoint, Error, Server};

use super::{Checking, serve};
use crate::input::Params;
use crate::output::{Exit, Failure, note};
use crate::sources::SourceFiles;

const HEADERS_VARIABLE: &str = "OUTVET_MCP_HEADERS";

#[derive(clap::Args)]
#[command(after_help = "With --url, each line of OUTVET_MCP_HEADERS is sent as a header too.\n\
    With --listen, clients must send OUTVET_API_KEY if it is set. To listen beyond loopback, it has to be.")]
pub struct Arguments {
    /// The contract, which has `tools`
    contract: PathBuf,
    /// The command that starts the server
    #[arg(last = true, required_unless_present = "url", conflicts_with = "url")]
    command: Vec<OsString>,
    /// The address of a server over Streamable HTTP, in place of a command
    #[arg(long)]
    url: Option<String>,
    /// A header for that server
    #[arg(long = "header", value_name = "NAME: VALUE", conflicts_with = "command")]
    headers: Vec<String>,
    /// Serve HTTP at this address, or at this port on 127.0.0.1, in place of standard input and output
    #[arg(long, value_name = "HOST:PORT", value_parser = serve::address)]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    sources: SourceFiles,
    #[command(flatten)]
    checking: Checking,
}

impl Arguments {
    fn server(&self) -> Result<Server, Error> {
        if let Some((program, arguments)) = self.command.split_first() {
            return Ok(Server::Command { program: program.clone(), arguments: arguments.to_vec() });
        }
        let variable = std::env::var_os(HEADERS_VARIABLE).unwrap_or_default();
        let variable = variable.to_string_lossy();
        let lines = variable.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned);
        let headers: Vec<_> = lines.chain(self.headers.iter().cloned()).collect();
        Endpoint::new(self.url.as_deref().unwrap_or_default(), &headers).map(Server::Http)
    }
}

fn failure(error: Error) -> Failure {
    match error {
        Error::Contract(error) => error.into(),
        Error::Usage(message) => Failure::usage(message),
        Error::Start { .. } | Error::Server(_) => Failure::Other(Exit::Provider, error.to_string()),
    }
}

pub fn main(arguments: &Arguments, params: &Params) -> Result<Exit, Failure> {
    let contract = arguments.sources.apply(&params.bind(&arguments.contract)?)?;
    let config = Config {
        contract: arguments.checking.apply(&contract),
        server: arguments.server().map_err(failure)?,
        listen: arguments.listen,
        api_key: if arguments.listen.is_some() { serve::api_key()? } else { None },
        log: |line| note(format_args!("outvet: {line}")),
    };
    let runtime = tokio::runtime::Runtime::new().map_err(Failure::io("start threads"))?;
    let ending = runtime.block_on(outvet_mcp::run(config));
    // A read of standard input cannot be interrupted, so its thread is not waited for.
    runtime.shutdown_timeout(Duration::ZERO);
    ending.map(|()| Exit::Valid).map_err(failure)
}
