//! Checks files of logged replies on every core, in order, in memory that does not grow with the files.

mod batches;
mod conversation;
mod ending;
mod entry;
mod format;
mod html;
mod line;
mod non_finite;
mod summary;

pub use batches::Batches;
pub use html::page;
pub use line::{Auditor, Reports, Tools};
pub use summary::{Group, Summary, ToolCounts};

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use batches::Batch;
use summary::Tally;

/// The results so far. Batches join them in the order in which they were read.
#[derive(Default)]
struct Merged<'o> {
    /// The number of the batch whose turn it is.
    next: u64,
    /// The batches that finished before their turn, with their reports.
    early: BTreeMap<u64, (Tally, Vec<u8>)>,
    tally: Tally,
    out: Option<&'o mut File>,
    failure: Option<io::Error>,
}

impl Merged<'_> {
    fn add(&mut self, number: u64, tally: Tally, reports: Vec<u8>) {
        self.early.insert(number, (tally, reports));
        while let Some((tally, reports)) = self.early.remove(&self.next) {
            self.tally.absorb(tally);
            if let Some(out) = &mut self.out
                && let Err(error) = out.write_all(&reports)
            {
                self.failure = Some(error);
            }
            self.next += 1;
        }
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Audits every batch. It fails only if the reports cannot be written to `out`.
pub fn run(auditor: &Auditor, batches: Batches, threads: usize, out: Option<&mut File>) -> io::Result<Summary> {
    let batches = Mutex::new(batches);
    let merged = Mutex::new(Merged { out, ..Merged::default() });
    let progress = Condvar::new();
    let work = || {
        let mut auditor = auditor.clone();
        let mut batch = Batch::default();
        while lock(&batches).fill(&mut batch) {
            let mut reports = Vec::new();
            let tally = auditor.audit(&batch, &mut reports);
            let mut merged = lock(&merged);
            merged.add(batch.number, tally, reports);
            progress.notify_all();
            // One slow batch must not let the others pile up.
            let waited = progress.wait_while(merged, |merged| merged.early.len() > 2 * threads);
            if waited.unwrap_or_else(PoisonError::into_inner).failure.is_some() {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            _ = scope.spawn(work);
        }
        work();
    });
    let Merged { tally, failure, .. } = merged.into_inner().unwrap_or_else(PoisonError::into_inner);
    match failure {
        Some(error) => Err(error),
        None => Ok(tally.rank()),
    }
}
