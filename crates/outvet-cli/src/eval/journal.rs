//! The file of finished runs, from which an interrupted evaluation goes on.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::time::Duration;

use outvet::{Attempt, Cost, Outcome, RunResult, Usage, Value, internal};
use outvet_providers::Client;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Arm, Prompt};
use crate::output::Failure;

/// How every line starts, with `x` for a digit of the key.
const OPENING: &[u8] = br#"{"key":"xxxxxxxxxxxxxxxx","model":""#;

fn opens_record(line: &[u8]) -> bool {
    line.iter().zip(OPENING).all(|(own, wanted)| own == wanted || (*wanted == b'x' && own.is_ascii_hexdigit()))
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// A hash of all that the run depends on.
    key: String,
    model: String,
    strategy: String,
    pub id: String,
    pub seed: Option<u64>,
    pub outcome: String,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "keep_null")]
    pub value: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    pub seconds: f64,
    pub attempts: Vec<AttemptRecord>,
    /// Absent where the key is one of [`OldKeys`](super::OldKeys).
    #[serde(default)]
    key_version: Option<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AttemptRecord {
    reply: String,
    usage: Usage,
    /// A usage is stored without these, and they matter only to the cost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cache_write_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cost: Option<Cost>,
    /// Each is a rule's id or a type, and a path with its indexes as `[*]`.
    pub errors: Vec<(String, String)>,
}

/// Keeps a `null` as `Some`, because it can be a run's valid value.
fn keep_null<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

impl Record {
    pub fn new(key: String, arm: &Arm, prompt: &Prompt, seed: Option<u64>, taken: Duration, result: RunResult) -> Self {
        let attempts = result.attempts.into_iter().map(|attempt| {
            let errors =
                attempt.report.errors.iter().map(|issue| (issue.code().to_owned(), internal::generalise(&issue.path)));
            let errors = errors.collect::<indexmap::IndexSet<_>>().into_iter().collect();
            let Attempt { reply, usage, cost, .. } = attempt;
            let cache_write_tokens = cost.map(|_| usage.cache_write_tokens).filter(|tokens| *tokens > 0);
            AttemptRecord { reply, usage, cache_write_tokens, cost, errors }
        });
        Self {
            key,
            model: arm.model.clone(),
            strategy: arm.strategy.to_string(),
            id: prompt.id.clone(),
            seed,
            outcome: result.outcome.as_str().to_owned(),
            value: result.value,
            error: result.error,
            usage: result.usage,
            cost: result.cost,
            seconds: taken.as_millis() as f64 / 1000.0,
            attempts: attempts.collect(),
            key_version: Some(2),
        }
    }

    /// Gives the record the prompt's present id, which may differ from the one that it had when the run was made.
    pub fn for_prompt(self, prompt: &Prompt) -> Self {
        Self { id: prompt.id.clone(), ..self }
    }

    /// Gives a run from the journal its cost at today's prices. The journal does not say which attempts a fallback
    /// answered, so with one the run keeps the cost that it had.
    pub fn at_prices_of(self, client: &Client) -> Self {
        let price = |attempt: &AttemptRecord| {
            let mut usage = attempt.usage;
            usage.cache_write_tokens = attempt.cache_write_tokens.unwrap_or(0);
            client.cost_of(usage, !attempt.reply.is_empty(), false)
        };
        // A request that the time budget cancelled has left no attempt.
        let has_cancelled_request =
            self.cost == Some(Cost::UNKNOWN) && self.attempts.iter().all(|attempt| attempt.cost != Some(Cost::UNKNOWN));
        let cost = client.initial_cost().map(|initial| {
            if has_cancelled_request {
                return Cost::UNKNOWN;
            }
            if client.has_fallback() && self.attempts.len() > 1 {
                return self.cost.unwrap_or(Cost::UNKNOWN);
            }
            initial + self.attempts.iter().filter_map(price).sum()
        });
        Self { cost, ..self }
    }

    pub fn is_provider_error(&self) -> bool {
        self.outcome == Outcome::ProviderError.as_str()
    }
}

#[derive(Default)]
pub struct Journal {
    file: Option<File>,
    done: HashMap<String, Record>,
    /// The runs whose keys have no version.
    old: HashMap<String, Record>,
}

impl Journal {
    pub fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let Some(path) = path else { return Ok(Self::default()) };
        let unusable = || Failure::io(format!("use {}", path.display()));
        let file = OpenOptions::new().read(true).append(true).create(true).open(path).map_err(unusable())?;
        let mut reader = BufReader::new(&file);
        let mut line = Vec::new();
        let mut done = HashMap::new();
        let mut whole_bytes = 0;
        while reader.read_until(b'\n', &mut line).map_err(unusable())? > 0 {
            let is_ended = line.ends_with(b"\n");
            match serde_json::from_slice::<Record>(&line) {
                // An interruption cut the last record off. It is dropped, and its run is made again.
                Err(error) if error.is_eof() && !is_ended && opens_record(&line) => {
                    file.set_len(whole_bytes).map_err(unusable())?
                }
                Ok(record) if record.is_provider_error() => {}
                Ok(record) => _ = done.insert(record.key.clone(), record),
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(_) => {
                    return Err(Failure::usage(format!(
                        "{} holds something other than runs of `outvet eval`",
                        path.display()
                    )));
                }
            }
            if !is_ended && file.metadata().map_err(unusable())?.len() > whole_bytes {
                (&file).write_all(b"\n").map_err(unusable())?;
                break;
            }
            whole_bytes += std::mem::take(&mut line).len() as u64;
        }
        let (old, done) = done.into_iter().partition(|(_, record)| record.key_version.is_none());
        Ok(Self { file: Some(file), done, old })
    }

    pub fn find(&self, key: &str) -> Option<&Record> {
        self.done.get(key)
    }

    /// The record is removed, because a prompt that is listed twice has the same old keys both times.
    pub fn take_old(&mut self, mut keys: impl Iterator<Item = String>) -> Option<Record> {
        if self.old.is_empty() { None } else { keys.find_map(|key| self.old.remove(&key)) }
    }

    pub fn append(&mut self, record: &Record) -> Result<(), Failure> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let line = serde_json::to_string(record).unwrap_or_default() + "\n";
        file.write_all(line.as_bytes()).map_err(Failure::io("keep a run"))
    }
}
