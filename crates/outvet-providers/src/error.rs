//! What can go wrong on the way to a model.

use std::time::Duration;

/// A client could not be made, or a run could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The model's name, a key or an option is missing or wrong.
    #[error("{0}")]
    Usage(String),
    /// The embedded model could not be downloaded or loaded.
    #[error("{0}")]
    Model(String),
    /// The contract cannot start the run, as when a parameter is missing.
    #[error(transparent)]
    Contract(#[from] outvet::Error),
}

/// A request that brought no reply.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    pub message: String,
    pub cause: Cause,
    /// Present if the provider itself reported the failure.
    pub details: Option<Box<ErrorDetails>>,
}

/// What a provider said of an error besides its message, for a gateway to pass on.
#[derive(Clone, Debug, PartialEq)]
pub struct ErrorDetails {
    /// The HTTP status. For an error inside a 200, it is the status that the error names, if any.
    pub status: Option<u16>,
    /// Such as `context_length_exceeded`.
    pub code: Option<String>,
    /// The field of the request that is at fault.
    pub param: Option<String>,
    /// How long the provider asks its clients to wait.
    pub wait: Option<Duration>,
    /// The account has nothing left to spend.
    pub is_quota: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    /// The same request may succeed later, after this long if the provider said so.
    Transient(Option<Duration>),
    /// The schema, or the field that asks for JSON, was rejected.
    Format,
    /// Some other field is unknown to the server, or to the model.
    Field,
    /// The address does not serve this API.
    Route,
    /// The request is longer than the model's context.
    Context,
    /// The provider checked the reply itself, and sent this text back inside an error.
    InvalidReply(String),
    /// `previous_response_id`, or reasoning that was sent back, was rejected.
    Chain,
    /// A content filter, reported as an error.
    Filter,
    /// The account has nothing left to spend, which waiting does not cure.
    Quota,
    /// The request is for a batch that has not ended.
    Waiting,
    Permanent,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { message: message.into(), cause, details: None }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(Cause::Transient(None), message)
    }

    /// Whether waiting and a slower pace would cure it. OpenAI also answers 429 to a request that can never fit.
    pub fn is_rate_limit(&self) -> bool {
        matches!(self.cause, Cause::Transient(_))
            && self.details.as_ref().is_some_and(|details| details.status == Some(429))
            && !self.message.contains("Request too large")
    }

    /// Whether the provider objects to what the request holds, as far as the error tells.
    pub fn is_rejection(&self) -> bool {
        let status = self.details.as_ref().and_then(|details| details.status);
        match self.cause {
            Cause::Format | Cause::Field => true,
            Cause::Permanent => matches!(status, Some(400 | 422)),
            _ => false,
        }
    }

    pub fn permanent(message: impl Into<String>) -> Self {
        Self::new(Cause::Permanent, message)
    }
}
