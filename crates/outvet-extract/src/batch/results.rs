//! Downloads a batch's results a line at a time, and keeps one outcome for each of its requests.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use outvet_providers::batch::{CallError, Outcome, Service};
use outvet_providers::read_reply;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::ledger::{Entry, Key, Note, OUTCOMES};
use super::remote::{Remote, unreadable};
use super::vendor::{self, Phase, Status};
use crate::Error;

const LONGEST_LINE: usize = 64 << 20;

/// The outcomes of one download.
struct Outcomes {
    file: BufWriter<NamedTempFile>,
    missing: HashSet<Key>,
    /// The lines that the provider counts as successes. Not each of them holds a reply.
    successes: u64,
    replies: usize,
}

/// Writes the batch's outcomes, and gives the number of replies among them.
pub async fn keep(remote: &Remote<'_>, note: &Note, status: &Status) -> Result<usize, Error> {
    let ledger = remote.ledger;
    let keys = ledger.keys(note.number)?;
    let download = async || {
        let outcomes = remote.retrying(async || download(remote, note, status, &keys).await).await;
        outcomes.map_err(|error| remote.stuck(note, "cannot download the results of", &error))
    };
    let mut outcomes = download().await?;
    // A download can end early without an error, and asking again costs more than downloading again.
    if outcomes.successes < status.succeeded {
        outcomes = download().await?;
    }
    for key in std::mem::take(&mut outcomes.missing) {
        let outcome = match status.phase {
            Phase::Cancelled => Outcome::Dropped(vendor::CANCELLED.to_owned()),
            _ => Outcome::Lost("the batch's results have no line for the request".to_owned()),
        };
        outcomes.add(remote.service, key, outcome).map_err(ledger.failure("write"))?;
    }
    let file = outcomes.file.into_inner().map_err(|error| ledger.failure("write")(error.into_error()))?;
    ledger.keep(file, note.number, OUTCOMES)?;
    Ok(outcomes.replies)
}

async fn download(remote: &Remote<'_>, note: &Note, status: &Status, keys: &[Key]) -> Result<Outcomes, CallError> {
    let service = remote.service;
    let file = BufWriter::new(remote.ledger.draft().map_err(local)?);
    let mut outcomes = Outcomes { file, missing: keys.iter().copied().collect(), successes: 0, replies: 0 };
    for path in &status.results {
        let written = read_lines(service, path, |line| {
            let key = line["custom_id"].as_str().and_then(|id| note.key_in(id));
            if let Some((key, outcome)) = key.zip(vendor::outcome(service.api, &line))
                && outcomes.missing.remove(&key)
                && let Err(error) = outcomes.add(service, key, outcome)
            {
                return ControlFlow::Break(error);
            }
            ControlFlow::Continue(())
        });
        if let Some(error) = written.await? {
            return Err(local(error));
        }
    }
    if status.succeeded > 0 && outcomes.missing.len() == keys.len() {
        return Err(unreadable("this batch's results"));
    }
    Ok(outcomes)
}

impl Outcomes {
    fn add(&mut self, service: &Service, key: Key, mut outcome: Outcome) -> io::Result<()> {
        let mut is_reply = false;
        if let Outcome::Answered { status: 200..300, body } = &outcome {
            self.successes += 1;
            is_reply = serde_json::from_str(body).is_ok_and(|body| read_reply(&body).is_ok());
        }
        if is_reply {
            self.replies += 1;
        } else {
            // Some providers quote a key in their errors.
            let (Outcome::Answered { body: words, .. } | Outcome::Lost(words) | Outcome::Dropped(words)) = &mut outcome;
            *words = service.without_secrets(words);
        }
        serde_json::to_writer(&mut self.file, &Entry { key, is_reply, outcome })?;
        writeln!(self.file)
    }
}

/// Whether the batch that has ended is the one of this note. Its first line tells.
pub async fn has_tag(service: &Service, note: &Note, status: &Status) -> Result<bool, CallError> {
    let path = status.results.first().ok_or_else(|| unreadable("a batch with results"))?;
    let verdict = read_lines(service, path, |line| match line["custom_id"].as_str() {
        Some(id) => ControlFlow::Break(note.key_in(id).is_some()),
        None => ControlFlow::Continue(()),
    });
    verdict.await?.ok_or_else(|| unreadable("a batch's results"))
}

/// Visits the lines that are JSON, until `visit` breaks.
async fn read_lines<T>(
    service: &Service,
    path: &[String],
    mut visit: impl FnMut(Value) -> ControlFlow<T>,
) -> Result<Option<T>, CallError> {
    let mut visit = |line: &[u8]| visit(serde_json::from_slice(line).ok()?).break_value();
    let mut download = service.download(&Vec::from_iter(path.iter().map(String::as_str))).await?;
    let mut line = Vec::new();
    while let Some(chunk) = download.chunk().await? {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if line.len() > LONGEST_LINE {
                return Err(local(format!("a line of the results is longer than {LONGEST_LINE} bytes")));
            }
            if piece.ends_with(b"\n") {
                if let Some(ending) = visit(&line) {
                    return Ok(Some(ending));
                }
                line.clear();
            }
        }
    }
    Ok(visit(&line))
}

/// A failure on this side, which no retry cures.
pub fn local(error: impl ToString) -> CallError {
    CallError { message: error.to_string(), status: None, is_transient: false, wait: None }
}
