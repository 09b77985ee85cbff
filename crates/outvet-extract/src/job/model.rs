//! One model of an extraction: how much it reads at once, and when it counts as down.

use std::sync::Mutex;

use outvet::Contract;
use outvet_providers::{Client, ErrorDetails, SetupError};

use crate::Error;
use crate::store::{Key, locked};

const HOSTED_CONTEXT: usize = 128_000;
/// Half of the default model's, because it slows down on long prompts.
const EMBEDDED_CONTEXT: usize = 4096;
/// It is fewer than English takes, to allow for digits and for other scripts.
const BYTES_PER_TOKEN: usize = 3;
/// A smaller part would not hold a value together with its label.
pub const SMALLEST_PART: usize = 400;

/// How many runs in a row have to fail before the extraction stops.
const MOST_FAILURES: usize = 20;
/// The same, for an address that has never answered.
const MOST_FAILURES_UNREACHED: usize = 5;

pub struct Model {
    pub client: Client,
    pub identity: Key,
    /// The bytes of the longest text that is sent whole.
    pub longest_part: usize,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    has_answered: bool,
    failures_in_a_row: usize,
}

impl Model {
    pub fn new(client: Client, contract: &Contract, context: Option<usize>) -> Result<Self, Error> {
        let (_, trial) = client.start(contract, "A document.").map_err(|error| match error {
            SetupError::Contract(error) => Error::Contract(error),
            other => Error::Usage(other.to_string()),
        })?;
        let prompt_bytes = trial.request().map_or(0, |request| request.system.len());
        let context = context.unwrap_or(if client.is_embedded() { EMBEDDED_CONTEXT } else { HOSTED_CONTEXT });
        // The other half is for replies and feedback.
        let longest_part = context.saturating_mul(BYTES_PER_TOKEN).saturating_sub(prompt_bytes) / 2;
        Ok(Self {
            identity: Key::of(&client.identity()),
            client,
            longest_part: longest_part.max(SMALLEST_PART),
            health: Mutex::default(),
        })
    }

    pub fn note_answer(&self) {
        *locked(&self.health) = Health { has_answered: true, failures_in_a_row: 0 };
    }

    /// Fails if the documents that follow would fare no better.
    pub fn note_failure(
        &self,
        reason: &str,
        details: Option<&ErrorDetails>,
        has_attachment: bool,
    ) -> Result<(), Error> {
        let mut health = locked(&self.health);
        let most_failures = match details.and_then(|details| details.status) {
            _ if details.is_some_and(|details| details.is_quota) => 1,
            Some(401) => 1,
            // The provider objects to this one document.
            Some(400 | 413 | 415 | 422) if health.has_answered || has_attachment => return Ok(()),
            None | Some(403 | 404) if !health.has_answered => MOST_FAILURES_UNREACHED,
            _ => MOST_FAILURES,
        };
        health.failures_in_a_row += 1;
        if health.failures_in_a_row < most_failures {
            return Ok(());
        }
        Err(Error::Provider(format!("the extraction stopped, because {reason}")))
    }
}
