//! The batches' files. Each batch has a number and up to four of them:
//!
//! - `N.json`, its note, which is written before the provider can know of the batch;
//! - `N.requests`, what is sent, until it has been;
//! - `N.keys`, the key of each request, one on a line;
//! - `N.outcomes`, what became of each request, once the batch has ended.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;

use outvet_providers::batch::Outcome;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::Error;

const VERSION: u32 = 1;

pub const REQUESTS: &str = "requests";
pub const KEYS: &str = "keys";
pub const OUTCOMES: &str = "outcomes";
pub const NOTE: &str = "json";

/// A hash of a request and of where it goes.
pub type Key = u128;

#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    version: u32,
    pub number: u32,
    pub address: String,
    pub model: String,
    /// It starts the `custom_id` of each request, and no other batch has it.
    pub tag: String,
    pub requests: usize,
    pub stage: Stage,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The provider may or may not have made the batch. If it has, the batch is newer than `newest`.
    Sending {
        newest: Option<Mark>,
        file_id: Option<String>,
    },
    Sent {
        id: String,
    },
    Ended {
        id: String,
        keeps_failures: bool,
    },
}

/// A place in the provider's list of batches.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub id: String,
    /// By the provider's clock, in a form that sorts as text.
    pub created: String,
}

/// A line of `N.outcomes`.
#[derive(Serialize, Deserialize)]
pub struct Entry<O = Outcome> {
    pub key: Key,
    pub is_reply: bool,
    pub outcome: O,
}

impl Note {
    pub fn new(number: u32, address: String, model: String, tag: String) -> Self {
        let stage = Stage::Sending { newest: None, file_id: None };
        Self { version: VERSION, number, address, model, tag, requests: 0, stage }
    }

    pub fn custom_id(&self, key: Key) -> String {
        format!("{}-{key:032x}", self.tag)
    }

    /// The key in a `custom_id`, if that is one of this batch's.
    pub fn key_in(&self, custom_id: &str) -> Option<Key> {
        Key::from_str_radix(custom_id.strip_prefix(&self.tag)?.strip_prefix('-')?, 16).ok()
    }
}

#[derive(Clone, Default)]
pub struct Ledger {
    folder: PathBuf,
}

impl Ledger {
    /// Removes the files that have no note, since no provider has heard of their batches.
    pub fn open(folder: PathBuf) -> Result<Self, Error> {
        let ledger = Self { folder };
        fs::create_dir_all(&ledger.folder).map_err(ledger.failure("make"))?;
        for path in ledger.files()?.into_iter().filter(|path| !path.with_extension(NOTE).exists()) {
            fs::remove_file(path).map_err(ledger.failure("tidy"))?;
        }
        Ok(ledger)
    }

    pub fn path(&self, number: u32, kind: &str) -> PathBuf {
        self.folder.join(format!("{number}.{kind}"))
    }

    pub fn failure(&self, verb: &str) -> impl FnOnce(io::Error) -> Error + use<> {
        let doing = format!("{verb} the batches in {}", self.folder.display());
        |source| Error::Io { doing, source }
    }

    fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let paths = fs::read_dir(&self.folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        paths.map_err(self.failure("list"))
    }

    /// The oldest comes first.
    pub fn notes(&self) -> Result<Vec<Note>, Error> {
        let mut notes = Vec::new();
        for path in self.files()?.into_iter().filter(|path| path.extension().is_some_and(|kind| kind == NOTE)) {
            let bytes = fs::read(&path).map_err(self.failure("read"))?;
            let note = serde_json::from_slice(&bytes).ok().filter(|note: &Note| note.version == VERSION);
            let unreadable = || format!("{} is damaged, or was written by a later outvet", path.display());
            notes.push(note.ok_or_else(|| Error::Usage(unreadable()))?);
        }
        notes.sort_by_key(|note| note.number);
        Ok(notes)
    }

    pub fn save(&self, note: &Note) -> Result<(), Error> {
        let mut file = self.draft()?;
        let written = serde_json::to_vec(note).map_err(io::Error::from).and_then(|bytes| file.write_all(&bytes));
        written.map_err(self.failure("write"))?;
        self.keep(file, note.number, NOTE)
    }

    /// A file that [`Self::keep`] puts in its place, whole or not at all.
    pub fn draft(&self) -> Result<NamedTempFile, Error> {
        NamedTempFile::new_in(&self.folder).map_err(self.failure("write"))
    }

    pub fn keep(&self, draft: NamedTempFile, number: u32, kind: &str) -> Result<(), Error> {
        draft.as_file().sync_all().map_err(self.failure("write"))?;
        draft.persist(self.path(number, kind)).map_err(|error| self.failure("write")(error.error))?;
        // Not every system can sync a folder.
        _ = File::open(&self.folder).and_then(|folder| folder.sync_all());
        Ok(())
    }

    pub fn remove(&self, number: u32, kind: &str) -> Result<(), Error> {
        match fs::remove_file(self.path(number, kind)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.failure("tidy")(error)),
            _ => Ok(()),
        }
    }

    /// Forgets a batch that was not run, so that its requests are gathered again.
    pub fn discard(&self, number: u32) -> Result<(), Error> {
        [NOTE, REQUESTS, KEYS].into_iter().try_for_each(|kind| self.remove(number, kind))
    }

    pub fn keys(&self, number: u32) -> Result<Vec<Key>, Error> {
        let parse = |line: io::Result<String>| line?.parse().map_err(io::Error::other);
        let keys =
            File::open(self.path(number, KEYS)).and_then(|file| BufReader::new(file).lines().map(parse).collect());
        keys.map_err(self.failure("read"))
    }

    pub fn forget_failures(&self) -> Result<(), Error> {
        for mut note in self.notes()? {
            if let Stage::Ended { keeps_failures: keeps_failures @ true, .. } = &mut note.stage {
                *keeps_failures = false;
                self.save(&note)?;
            }
        }
        Ok(())
    }
}
