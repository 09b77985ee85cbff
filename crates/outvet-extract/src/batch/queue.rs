//! Answers a pass's requests from the batches that have ended, and writes the others into new ones.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use outvet_providers::batch::{Courier, Outcome, Service};
use serde::de::IgnoredAny;
use siphasher::sip128::{Hasher128, SipHasher13};

use super::ledger::{Entry, KEYS, Key, Ledger, Note, OUTCOMES, REQUESTS, Stage};
use super::vendor;
use crate::Error;

#[derive(Default)]
pub struct Queue(Mutex<Pass>);

#[derive(Default)]
struct Pass {
    ledger: Ledger,
    most_requests: Option<usize>,
    next_number: u32,
    /// For each time that a request was sent, the batch and the offset in its outcomes.
    outcomes: HashMap<Key, Vec<(u32, u64)>>,
    /// The requests of open batches, and of those that are being gathered.
    awaited: HashSet<Key>,
    /// By address and model, since one of OpenAI's batches takes one model.
    drafts: HashMap<(String, String), Draft>,
    full: Vec<Note>,
    error: Option<io::Error>,
}

struct Draft {
    note: Note,
    bytes: usize,
    requests: BufWriter<File>,
    keys: BufWriter<File>,
}

impl Queue {
    pub fn courier(self: &Arc<Self>, service: Service) -> Arc<dyn Courier> {
        let destination = (service.address(), service.model().to_owned());
        Arc::new(Inlet { queue: self.clone(), service, destination })
    }

    fn pass(&self) -> MutexGuard<'_, Pass> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, ledger: &Ledger, most_requests: Option<usize>) -> Result<(), Error> {
        let mut pass = Pass { ledger: ledger.clone(), most_requests, next_number: 1, ..Pass::default() };
        for note in ledger.notes()? {
            pass.next_number = note.number + 1;
            match note.stage {
                Stage::Ended { keeps_failures, .. } => {
                    pass.index(note.number, keeps_failures).map_err(ledger.failure("read"))?;
                }
                _ => pass.awaited.extend(ledger.keys(note.number)?),
            }
        }
        *self.pass() = pass;
        Ok(())
    }

    /// The batches that the pass has gathered. Their notes are not on disk yet.
    pub fn end(&self) -> Result<Vec<Note>, Error> {
        let Pass { ledger, drafts, mut full, error, .. } = std::mem::take(&mut *self.pass());
        if let Some(error) = error {
            return Err(ledger.failure("use")(error));
        }
        for draft in drafts.into_values() {
            full.push(draft.close().map_err(ledger.failure("write"))?);
        }
        full.sort_by_key(|note| note.number);
        Ok(full)
    }
}

impl Pass {
    fn index(&mut self, number: u32, keeps_failures: bool) -> io::Result<()> {
        let mut offset = 0;
        for line in BufReader::new(File::open(self.ledger.path(number, OUTCOMES))?).lines() {
            let line = line?;
            let entry: Entry<IgnoredAny> = serde_json::from_str(&line)?;
            if entry.is_reply || keeps_failures {
                self.outcomes.entry(entry.key).or_insert_with(|| Vec::with_capacity(1)).push((number, offset));
            }
            offset += line.len() as u64 + 1;
        }
        Ok(())
    }

    fn outcome(&mut self, inlet: &Inlet, key: Key, body: &str, repeats: usize) -> io::Result<Option<Outcome>> {
        if let Some(&(number, offset)) = self.outcomes.get(&key).and_then(|places| places.get(repeats)) {
            let mut file = BufReader::new(File::open(self.ledger.path(number, OUTCOMES))?);
            file.seek(SeekFrom::Start(offset))?;
            let mut line = String::new();
            file.read_line(&mut line)?;
            return Ok(Some(serde_json::from_str::<Entry>(&line)?.outcome));
        }
        let limits = vendor::limits(inlet.service.api);
        if body.len() + vendor::LINE_OVERHEAD > limits.bytes {
            return Ok(Some(Outcome::Dropped(format!("the request is over a batch's {} bytes", limits.bytes))));
        }
        if self.awaited.insert(key) {
            self.gather(inlet, key, body)?;
        }
        Ok(None)
    }

    fn gather(&mut self, inlet: &Inlet, key: Key, body: &str) -> io::Result<()> {
        let limits = vendor::limits(inlet.service.api);
        let most_requests = self.most_requests.map_or(limits.requests, |most| most.min(limits.requests));
        let bytes = body.len() + vendor::LINE_OVERHEAD;
        let mut draft = match self.drafts.remove(&inlet.destination) {
            Some(draft) if draft.note.requests < most_requests && draft.bytes + bytes <= limits.bytes => draft,
            full => {
                self.full.extend(full.map(Draft::close).transpose()?);
                self.new_draft(inlet)?
            }
        };
        let custom_id = draft.note.custom_id(key);
        vendor::write_request(&mut draft.requests, inlet.service.api, draft.note.requests == 0, &custom_id, body)?;
        writeln!(draft.keys, "{key}")?;
        draft.note.requests += 1;
        draft.bytes += bytes;
        self.drafts.insert(inlet.destination.clone(), draft);
        Ok(())
    }

    fn new_draft(&mut self, inlet: &Inlet) -> io::Result<Draft> {
        let number = self.next_number;
        self.next_number += 1;
        let (address, model) = inlet.destination.clone();
        let tag = format!("{:016x}", RandomState::new().hash_one(number));
        let create = |kind| File::create(self.ledger.path(number, kind)).map(BufWriter::new);
        let note = Note::new(number, address, model, tag);
        Ok(Draft { note, bytes: 0, requests: create(REQUESTS)?, keys: create(KEYS)? })
    }
}

impl Draft {
    fn close(mut self) -> io::Result<Note> {
        self.requests.flush()?;
        self.keys.into_inner()?.sync_all()?;
        Ok(self.note)
    }
}

/// One model's way into the queue.
struct Inlet {
    queue: Arc<Queue>,
    service: Service,
    destination: (String, String),
}

impl Courier for Inlet {
    fn outcome(&self, body: &str, attempt: usize, repeats: usize) -> Option<Outcome> {
        // A run that starts afresh sends the same body again, and wants another reply.
        let mut hasher = SipHasher13::new();
        hasher.write(format!("{}\n{attempt}\n", self.destination.0).as_bytes());
        hasher.write(body.as_bytes());
        let mut pass = self.queue.pass();
        pass.outcome(self, hasher.finish128().as_u128(), body, repeats).unwrap_or_else(|error| {
            pass.error.get_or_insert(error);
            None
        })
    }
}
