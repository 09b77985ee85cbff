//! Why an extraction could not go on. A document that fails is no error: it gets a line of its own.

use std::fmt::Display;
use std::io;

use outvet::Cost;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Contract(#[from] outvet::Error),
    /// A provider failed in a way that the next documents would meet too.
    #[error("{0}")]
    Provider(String),
    #[error(
        "the extraction stopped after spending {spent}, since its budget of {budget} does not cover another request; \
         run it again to go on"
    )]
    Budget { budget: Cost, spent: Cost },
    #[error("cannot {doing}: {source}")]
    Io { doing: String, source: io::Error },
}

impl Error {
    pub fn io(doing: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { doing: doing.to_string(), source }
    }
}
