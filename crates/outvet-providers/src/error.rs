//! What can go wrong on the way to a model.

use std::time::Duration;

/// A client could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The model's name, a key or an option is missing or wrong.
    #[error("{0}")]
    Usage(String),
    /// The embedded model could not be downloaded or loaded.
    #[error("{0}")]
    Model(String),
}

/// A request that brought no reply.
#[derive(Debug)]
pub(crate) struct Failure {
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// The same request may succeed later, after this long if the provider said so.
    Transient(Option<Duration>),
    Permanent,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { message: message.into(), cause }
    }
}
