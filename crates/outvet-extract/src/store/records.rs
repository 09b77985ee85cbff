//! Puts the records of a run on disk as they come, and into input order at its end.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use serde::{Deserialize, Serialize};

use super::files::{Draft, Lines, cannot};
use super::{RECORDS, Store, StoredContract};
use crate::{Error, Record};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// Before the threshold and the reviews.
    pub record: Record,
    /// The offset of its text. A document that could not be read has none.
    pub text: Option<u64>,
}

pub struct Records<'s> {
    store: &'s Store,
    spool: BufWriter<File>,
    length: u64,
    /// Each record's place in the input, and its offset in the spool.
    places: Vec<(usize, u64)>,
}

impl<'s> Records<'s> {
    pub fn new(store: &'s Store) -> Result<Self, Error> {
        let spool = tempfile::tempfile_in(store.state()).map_err(cannot("write in", &store.dir))?;
        Ok(Self { store, spool: BufWriter::new(spool), length: 0, places: Vec::new() })
    }

    pub fn push(&mut self, place: usize, entry: &Entry) -> Result<(), Error> {
        let mut line = serde_json::to_vec(entry).map_err(cannot("write in", &self.store.dir))?;
        line.push(b'\n');
        self.spool.write_all(&line).map_err(cannot("write in", &self.store.dir))?;
        self.places.push((place, self.length));
        self.length += line.len() as u64;
        Ok(())
    }

    /// Makes this the folder's last finished run. The contract shares the file, so that the two never differ.
    pub fn commit(mut self, contract: &StoredContract) -> Result<(), Error> {
        let state = self.store.state();
        let mut spool = self.spool.into_inner().map_err(io::Error::from).map_err(cannot("write in", &state))?;
        spool.rewind().map_err(cannot("read in", &state))?;
        let spool = Lines::of_file(state.clone(), spool);
        let mut draft = Draft::new(&state, state.join(RECORDS))?;
        serde_json::to_writer(&mut draft.out, contract).map_err(cannot("write", &draft.path))?;
        draft.out.write_all(b"\n").map_err(cannot("write", &draft.path))?;
        self.places.sort_unstable();
        for (_, offset) in self.places {
            draft.out.write_all(&spool.at(offset)?).map_err(cannot("write", &draft.path))?;
        }
        self.store.replies.sync()?;
        self.store.texts.sync()?;
        draft.commit()
    }
}
