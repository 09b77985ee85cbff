//! Reads a folder's last finished run.

use std::path::Path;

use outvet::Contract;

use super::files::{Lines, cannot};
use super::journal::Line;
use super::{Entry, RECORDS, STATE, StoredContract, TEXTS, Thresholds, is_ours};
use crate::{Error, Record, Text};

/// Stands for one record of the [`Folder`] that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(u64);

/// The run as it was when the folder was opened. A run that ends later does not change it.
pub struct Folder {
    contract: Contract,
    has_host_rules: bool,
    threshold: f64,
    records: Lines,
    first_record: u64,
    texts: Lines,
}

pub(super) fn has_finished_run(dir: &Path) -> Result<bool, Error> {
    Ok(is_ours(dir)? && dir.join(STATE).join(RECORDS).is_file())
}

pub(super) fn require_finished_run(dir: &Path) -> Result<(), Error> {
    if has_finished_run(dir)? {
        return Ok(());
    }
    Err(Error::Usage(format!("{0} holds no finished extraction; run `outvet extract` with `--out {0}`", dir.display())))
}

impl Folder {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        require_finished_run(dir)?;
        let state = dir.join(STATE);
        let records = Lines::open(state.join(RECORDS))?;
        let first_line = records.at(0)?;
        let stored: StoredContract = serde_json::from_slice(&first_line).map_err(cannot("read", &records.path))?;
        Ok(Self {
            contract: stored.compile()?,
            has_host_rules: stored.has_host_rules,
            threshold: Thresholds::read(dir)?.in_force(),
            records,
            first_record: first_line.len() as u64,
            texts: Lines::open(state.join(TEXTS))?,
        })
    }

    /// With its parameters and named sources, and with approval. The source `input` is each document's text.
    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    /// Whether the run had rules in Python or JavaScript, which [`Self::contract`] lacks.
    pub fn has_host_rules(&self) -> bool {
        self.has_host_rules
    }

    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// In input order, after the threshold and before the reviews.
    pub fn records(&self) -> impl Iterator<Item = Result<(Handle, Record), Error>> + '_ {
        let mut next = Some(self.first_record);
        std::iter::from_fn(move || {
            let offset = next.take()?;
            match self.records.at(offset) {
                Ok(line) if line.is_empty() => None,
                Ok(line) => {
                    next = Some(offset + line.len() as u64);
                    Some(self.entry(&line).map(|entry| (Handle(offset), entry.record)))
                }
                Err(error) => Some(Err(error)),
            }
        })
    }

    pub fn record(&self, handle: Handle) -> Result<Record, Error> {
        Ok(self.entry(&self.records.at(handle.0)?)?.record)
    }

    /// A document that could not be read has none.
    pub fn text(&self, handle: Handle) -> Result<Option<Text>, Error> {
        let Some(offset) = self.entry(&self.records.at(handle.0)?)?.text else { return Ok(None) };
        let line: Line<Text> =
            serde_json::from_slice(&self.texts.at(offset)?).map_err(cannot("read", &self.texts.path))?;
        Ok(Some(line.entry))
    }

    fn entry(&self, line: &[u8]) -> Result<Entry, Error> {
        let mut entry: Entry = serde_json::from_slice(line).map_err(cannot("read", &self.records.path))?;
        entry.record.apply_threshold(self.threshold);
        Ok(entry)
    }
}
