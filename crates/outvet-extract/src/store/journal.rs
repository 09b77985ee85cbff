//! A file of entries that only grows. Memory holds nothing but the offset of each.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use siphasher::sip128::SipHasher13;

use super::files::{Lines, cannot};
use super::locked;
use crate::Error;

/// A hash of all that an entry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(u64, u64);

impl Key {
    /// A change to the algorithm, or to the JSON of what is hashed, makes every paid request happen again.
    pub fn of(content: &impl Serialize) -> Self {
        // Only a map with keys that are no strings could fail.
        let json = serde_json::to_vec(content).unwrap_or_default();
        let (first, second) = SipHasher13::new().hash(&json).as_u64();
        Self(first, second)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Line<T> {
    key: Key,
    pub entry: T,
}

#[derive(Deserialize)]
struct OnlyKey {
    key: Key,
}

pub struct Journal {
    lines: Lines,
    end: Mutex<End>,
}

struct End {
    file: File,
    length: u64,
    offsets: HashMap<Key, u64>,
}

impl Journal {
    /// Drops a last line that was torn, and passes over any other that cannot be read.
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        let file = File::options().create(true).append(true).open(&path).map_err(cannot("write", &path))?;
        let earlier = Lines::open(path.clone())?;
        let mut offsets = HashMap::new();
        let mut length = 0;
        loop {
            let line = earlier.at(length)?;
            if line.is_empty() {
                break;
            }
            if !line.ends_with(b"\n") {
                File::options()
                    .write(true)
                    .open(&path)
                    .and_then(|file| file.set_len(length))
                    .map_err(cannot("write", &path))?;
                break;
            }
            if let Ok(OnlyKey { key }) = serde_json::from_slice(&line) {
                offsets.insert(key, length);
            }
            length += line.len() as u64;
        }
        Ok(Self { lines: Lines::open(path)?, end: Mutex::new(End { file, length, offsets }) })
    }

    pub fn offset_of(&self, key: Key) -> Option<u64> {
        locked(&self.end).offsets.get(&key).copied()
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Option<T>, Error> {
        let Some(offset) = self.offset_of(key) else { return Ok(None) };
        Ok(serde_json::from_slice::<Line<T>>(&self.lines.at(offset)?).ok().map(|line| line.entry))
    }

    /// Gives the entry's offset. Nothing is buffered, so the entry outlives the process from here on.
    pub fn append(&self, key: Key, entry: &impl Serialize) -> Result<u64, Error> {
        let path = &self.lines.path;
        let mut line = serde_json::to_vec(&Line { key, entry }).map_err(cannot("write", path))?;
        line.push(b'\n');
        let mut end = locked(&self.end);
        end.file.write_all(&line).map_err(cannot("write", path))?;
        let offset = end.length;
        end.length += line.len() as u64;
        end.offsets.insert(key, offset);
        Ok(offset)
    }

    pub fn sync(&self) -> Result<(), Error> {
        locked(&self.end).file.sync_data().map_err(cannot("write", &self.lines.path))
    }
}
