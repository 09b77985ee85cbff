//! Stands in front of an MCP server, and lets through only the calls that satisfy a contract.
//!
//! Messages are relayed as text. The SDK's message types round numbers and drop the fields that they do not know, so
//! they are used for what outvet itself says, and never for what passes through.

mod guard;
mod headers;
mod lines;
mod listen;
mod message;
mod session;
mod stdio;
mod upstream;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use outvet::Contract;
use tokio::sync::watch;

pub use upstream::{Endpoint, Server};

pub struct Config {
    pub contract: Contract,
    pub server: Server,
    /// Where to serve HTTP. Without it, the client is on standard input and output.
    pub listen: Option<SocketAddr>,
    /// What HTTP clients have to send as a bearer token.
    pub api_key: Option<String>,
    /// Writes a line for the person who runs the proxy.
    pub log: fn(&str),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Contract(outvet::Error),
    #[error("{0}")]
    Usage(String),
    #[error("cannot start the MCP server `{program}`: {cause}")]
    Start { program: String, cause: String },
    #[error("the MCP server {0}")]
    Server(String),
}

/// What all sessions share.
struct Proxy {
    config: Config,
    stopping: watch::Sender<bool>,
}

impl Proxy {
    async fn stopped(&self) {
        _ = self.stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }
}

/// Relays until the client leaves, the server fails or a signal arrives.
pub async fn run(config: Config) -> Result<(), Error> {
    require_usable(&config.contract)?;
    let signal = stop_signal().map_err(|error| Error::Usage(format!("cannot watch for signals: {error}")))?;
    let proxy = Arc::new(Proxy { config, stopping: watch::Sender::new(false) });
    let stopping = proxy.stopping.clone();
    tokio::spawn(async move {
        signal.await;
        stopping.send_replace(true);
    });
    match proxy.config.listen {
        Some(address) => listen::serve(proxy, address).await,
        None => stdio::serve(&proxy).await,
    }
}

fn require_usable(contract: &Contract) -> Result<(), Error> {
    if !contract.has_tools() {
        let advice = "the contract has no `tools`; add `tools: from_request` to take the server's own";
        return Err(Error::Usage(advice.to_owned()));
    }
    if contract.reads_messages() {
        let reason = "the contract reads `messages`, or the source `user` or `input`, and an MCP server sees only \
                      calls and results; use `calls` and the source `tool`, or check in the agent itself";
        return Err(Error::Usage(reason.to_owned()));
    }
    let ready = if contract.takes_tools_from_request() {
        contract.with_tools(Vec::new()).and_then(|contract| contract.require_tools())
    } else {
        contract.require_tools()
    };
    ready.map_err(Error::Contract)
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
