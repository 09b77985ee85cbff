//! The logic that the Python and Node packages share. Whatever is not on the hot path crosses as JSON text.

mod calibrate;
mod channel;
mod derive;
mod extract;
mod handle;
mod job;
mod marks;
mod options;
mod own_client;
mod process;
mod tokens;
mod tools;
mod trace;

pub use calibrate::calibrate;
pub use handle::{Handle, Site, in_parallel, read_verdicts};
pub use job::Job;
pub use outvet_providers::trace::{flush as flush_traces, has_collector};
pub use tokens::{HostTokens, TokenReply};
pub use tools::{ToolCache, read_conversation};

use outvet::{ErrorKind, Problem};
use outvet_providers::SetupError;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What the host raises as an exception.
#[derive(Debug, Serialize)]
pub struct Failure {
    /// `contract`, `params`, `usage`, `model` (it could not be loaded, or has stopped an extraction), `io` or `internal`.
    pub kind: &'static str,
    pub message: String,
    pub problems: Vec<Problem>,
}

impl Failure {
    fn new(kind: &'static str, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), problems: Vec::new() }
    }

    fn of_contract(message: String) -> Self {
        let mut problem = Problem::default();
        problem.message.clone_from(&message);
        Self { problems: vec![problem], ..Self::new("contract", message) }
    }
}

impl From<outvet::Error> for Failure {
    fn from(error: outvet::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Contract => "contract",
            ErrorKind::Params => "params",
            _ => "usage",
        };
        Self { problems: error.problems().to_vec(), ..Self::new(kind, error) }
    }
}

impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::Contract(error) => error.into(),
            SetupError::Usage(message) => Self::new("usage", message),
            error => Self::new("model", error),
        }
    }
}

/// Numbers keep every digit.
pub fn to_json(value: &impl Serialize) -> String {
    // Nothing that outvet serialises has keys other than strings, which is the one way to fail.
    serde_json::to_string(value).unwrap_or_default()
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, Failure> {
    serde_json::from_str(text).map_err(|error| {
        // The position is in text that the user never saw.
        let reason = error.to_string();
        Failure::new("usage", reason.rsplit_once(" at line ").map_or(reason.as_str(), |(reason, _)| reason))
    })
}
