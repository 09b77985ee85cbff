//! The server behind the proxy.

mod endpoint;
mod http;
mod process;

use std::ffi::OsString;

use tokio::sync::mpsc::{Receiver, Sender};

pub use self::endpoint::Endpoint;
use crate::Error;
use crate::message::{Id, Message};

pub enum Server {
    /// Started once for each session.
    Command {
        program: OsString,
        arguments: Vec<OsString>,
    },
    Http(Endpoint),
}

pub(crate) enum Event {
    Message(Message),
    /// No response to this request will come, for this reason.
    Lost(Id, String),
}

impl Server {
    /// Holds one session. The end of `input` lets the server finish, and closing `output` stops it.
    pub(crate) async fn run(
        &self,
        input: Receiver<Message>,
        output: Sender<Event>,
        log: fn(&str),
    ) -> Result<(), Error> {
        match self {
            Self::Command { program, arguments } => process::run(program, arguments, input, output, log).await,
            Self::Http(endpoint) => http::run(endpoint.clone(), input, output, log).await,
        }
    }
}
