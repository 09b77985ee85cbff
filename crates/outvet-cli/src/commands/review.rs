//! `outvet review`.

use std::net::SocketAddr;
use std::path::PathBuf;

use outvet_extract::review::{Config, Server};
use serde_json::json;

use super::serve::{address, api_key};
use crate::input::Params;
use crate::model::block_on;
use crate::output::{Exit, Failure, Output};

#[derive(clap::Args)]
#[command(after_help = "If OUTVET_API_KEY is set, the page asks for it. To listen beyond loopback, it has to be.")]
pub struct Arguments {
    /// The folder that `outvet extract` wrote
    dir: PathBuf,
    /// The address, or a port on 127.0.0.1
    #[arg(long, alias = "port", value_name = "HOST:PORT", default_value = "127.0.0.1:8081", value_parser = address)]
    listen: SocketAddr,
    /// How many documents to draw at random, accepted ones included, for `outvet calibrate`
    #[arg(long, value_name = "DOCUMENTS", default_value = "100")]
    sample: usize,
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    if params.are_given() {
        return Err(Failure::usage("the folder has the parameters of its run, so `review` takes none"));
    }
    let Arguments { dir, listen, sample } = arguments;
    let config = Config { dir: dir.clone(), listen: *listen, key: api_key()?, sample: *sample };
    block_on(async {
        let server = Server::bind(config).await?;
        let url = format!("http://{}", server.address());
        let (documents, decided) = server.counts();
        if output.json {
            output.print(json!({"url": url, "documents": documents, "decided": decided}))?;
        } else {
            output
                .print(format!("Open {url} to review: {decided} of {documents} decided. Ctrl-C stops the server."))?;
        }
        server.serve().await?;
        Ok(Exit::Valid)
    })?
}
