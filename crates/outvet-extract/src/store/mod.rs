//! `DIR/state`: what a run has paid for, and what the files that people read are derived from.
//!
//! | File | Holds |
//! |---|---|
//! | `outvet-format-1` | Nothing. Its name marks the folder as ours, and gives the version of these files |
//! | `replies.jsonl` | Every reply, under a hash of its model and its request |
//! | `texts.jsonl` | Every text, under its hash |
//! | `records.jsonl` | The last finished run: its contract, and then each record before the threshold and the reviews |
//! | `threshold.json` | The thresholds from a flag and from calibration |

mod contract;
mod files;
mod folder;
mod journal;
mod publish;
mod records;
mod threshold;

pub(crate) use contract::StoredContract;
pub use folder::{Folder, Handle};
pub(crate) use journal::Key;
pub use publish::{publish, save_threshold};
pub(crate) use records::{Entry, Records};
pub(crate) use threshold::Thresholds;

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use outvet::{Cost, Finish, Usage};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::{Error, Text};
use files::{Draft, cannot, open_lock};
use journal::Journal;

const RESULTS: &str = "results.jsonl";
const TABLE: &str = "accepted.csv";
const STATE: &str = "state";

const ANY_FORMAT: &str = "outvet-format-";
const FORMAT: &str = "outvet-format-1";
const REPLIES: &str = "replies.jsonl";
const BATCHES: &str = "batches";
const TEXTS: &str = "texts.jsonl";
const RECORDS: &str = "records.jsonl";
const THRESHOLD: &str = "threshold.json";
const RUN_LOCK: &str = "run.lock";
const PUBLISH_LOCK: &str = "publish.lock";

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What came of one request.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Exchange {
    /// The tokens of each reply that was cut off, and asked for again with a larger cap.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cut_off: Vec<Usage>,
    /// The request that was answered, if the provider took only a weaker format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_as: Option<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<StoredReply>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_too_long: bool,
    /// Whether it went in a batch, which has prices of its own. Older folders do not say.
    pub is_batched: Option<bool>,
    /// The tokens that each request wrote to a cache, if any did, since a usage is stored without them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cache_writes: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredReply {
    pub text: String,
    pub finish: Finish,
    pub usage: Usage,
}

/// The replies that have arrived since the store was opened.
#[derive(Clone, Copy, Default)]
pub(crate) struct Paid {
    pub replies: usize,
    pub usage: Usage,
    pub cost: Option<Cost>,
}

/// A folder that one run has to itself.
pub(crate) struct Store {
    pub dir: PathBuf,
    replies: Journal,
    texts: Journal,
    paid: Mutex<Paid>,
    in_flight: Mutex<HashMap<Key, Weak<AsyncMutex<()>>>>,
    _lock: File,
}

impl Store {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let state = dir.join(STATE);
        if !is_ours(dir)? {
            refuse_foreign_files(dir)?;
            fs::create_dir_all(&state).map_err(cannot("create", &state))?;
            File::create(state.join(FORMAT)).map_err(cannot("write in", &state))?;
        }
        let lock = open_lock(&state.join(RUN_LOCK))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Usage(format!("another extraction is running in {}", dir.display())),
            TryLockError::Error(error) => cannot("lock", dir)(error),
        })?;
        Ok(Self {
            dir: dir.to_owned(),
            replies: Journal::open(state.join(REPLIES))?,
            texts: Journal::open(state.join(TEXTS))?,
            paid: Mutex::default(),
            in_flight: Mutex::default(),
            _lock: lock,
        })
    }

    pub fn state(&self) -> PathBuf {
        self.dir.join(STATE)
    }

    /// The folder of the batches' files, which exists once a run has used batches.
    pub fn batches(&self) -> PathBuf {
        self.state().join(BATCHES)
    }

    /// Waits while the same request is in flight, so that equal texts are paid for once and get one reply.
    pub async fn claim(&self, key: Key) -> OwnedMutexGuard<()> {
        let turn = {
            let mut in_flight = locked(&self.in_flight);
            in_flight.retain(|_, turn| turn.strong_count() > 0);
            let turn: Arc<AsyncMutex<()>> = in_flight.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            in_flight.insert(key, Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    pub fn exchange(&self, key: Key) -> Result<Option<Exchange>, Error> {
        self.replies.get(key)
    }

    pub fn keep(&self, key: Key, exchange: &Exchange, cost: Option<Cost>) -> Result<(), Error> {
        self.replies.append(key, exchange)?;
        let mut paid = locked(&self.paid);
        Cost::accrue(&mut paid.cost, cost);
        for usage in exchange.cut_off.iter().chain(exchange.reply.as_ref().map(|reply| &reply.usage)) {
            paid.replies += 1;
            paid.usage += *usage;
        }
        Ok(())
    }

    pub fn paid(&self) -> Paid {
        *locked(&self.paid)
    }

    /// Gives the text's offset.
    pub fn keep_text(&self, text: &Text) -> Result<u64, Error> {
        let key = Key::of(text);
        self.texts.offset_of(key).map_or_else(|| self.texts.append(key, text), Ok)
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

/// Whether an extraction has started there. It is an error if its files are of another version.
fn is_ours(dir: &Path) -> Result<bool, Error> {
    match names_in(&dir.join(STATE)).iter().find(|name| name.starts_with(ANY_FORMAT)) {
        Some(name) if name != FORMAT => {
            Err(Error::Usage(format!("{} was written by a later version of outvet", dir.display())))
        }
        marker => Ok(marker.is_some()),
    }
}

fn refuse_foreign_files(dir: &Path) -> Result<(), Error> {
    let is_from_calibration = |name: &String| {
        [THRESHOLD, PUBLISH_LOCK].contains(&name.as_str())
            || Path::new(name).extension() == Some(Draft::EXTENSION.as_ref())
    };
    let state = dir.join(STATE);
    let derived = [RESULTS, TABLE].map(|name| dir.join(name)).into_iter().find(|path| path.symlink_metadata().is_ok());
    match derived.or_else(|| (!names_in(&state).iter().all(is_from_calibration)).then_some(state)) {
        // Another run may have marked the folder a moment ago.
        Some(path) if !is_ours(dir)? => Err(Error::Usage(format!(
            "{} is not from an extraction into this folder; move it away, or choose another folder",
            path.display()
        ))),
        _ => Ok(()),
    }
}
