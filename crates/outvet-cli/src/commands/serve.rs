//! `outvet serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZero;
use std::path::PathBuf;

use outvet::Contract;
use outvet_gateway::{Config, StartError};

use super::Checking;
use crate::input::Params;
use crate::model::{ModelArguments, block_on};
use crate::output::{Exit, Failure};

#[derive(clap::Args)]
#[command(after_help = "If OUTVET_API_KEY is set, clients must send it. To listen beyond loopback, it has to be.")]
pub struct Arguments {
    /// The folder with the contracts
    folder: PathBuf,
    /// The address, or a port on 127.0.0.1
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// How many replies to ask for at most [default: each contract's]
    #[arg(long)]
    attempts: Option<NonZero<usize>>,
    /// The size of the largest request
    #[arg(long, value_name = "BYTES", default_value = "16777216")]
    max_body_bytes: NonZero<usize>,
    /// How many requests may be in flight
    #[arg(long, value_name = "REQUESTS", default_value = "1024")]
    max_concurrent: NonZero<u32>,
    /// Keep each reply and its parameters in FOLDER/CONTRACT.jsonl, for `outvet audit`
    #[arg(long, value_name = "FOLDER")]
    log_replies: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    checking: Checking,
}

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let whole = match text.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => text.to_owned(),
    };
    whole.to_socket_addrs().ok().and_then(|all| all.min()).ok_or("write HOST:PORT, such as 127.0.0.1:8080")
}

/// The key that clients have to send.
pub fn api_key() -> Result<Option<String>, Failure> {
    match std::env::var_os("OUTVET_API_KEY").map(|key| key.to_string_lossy().trim().to_owned()) {
        Some(key) if key.is_empty() => Err(Failure::usage("OUTVET_API_KEY is empty; give it a key or unset it")),
        key => Ok(key),
    }
}

pub fn main(arguments: &Arguments, params: &Params) -> Result<Exit, Failure> {
    if params.are_given() {
        return Err(Failure::usage("each request brings its own parameters, so `serve` takes none"));
    }
    let api_key = api_key()?;
    let checking = arguments.checking.clone();
    let attempts = arguments.attempts;
    let adjust = move |contract: &Contract| match attempts {
        Some(attempts) => checking.apply(&contract.with_attempts(attempts.get())),
        None => checking.apply(contract),
    };
    let config = Config {
        folder: arguments.folder.clone(),
        listen: arguments.listen,
        upstream: arguments.model.upstream()?,
        api_key,
        max_body_bytes: arguments.max_body_bytes.get(),
        max_concurrent: arguments.max_concurrent.get(),
        reply_folder: arguments.log_replies.clone(),
        adjust: Box::new(adjust),
    };
    match block_on(outvet_gateway::serve(config))? {
        Ok(()) => Ok(Exit::Valid),
        Err(StartError::Contract(error)) => Err(error.into()),
        Err(StartError::Other(message)) => Err(Failure::usage(message)),
    }
}
