//! Checks files of logged replies on every core, in order, in memory that does not grow with the files.

mod batches;
mod html;
mod line;
mod summary;

pub use batches::{BROKEN_FILE, Batches};
pub use html::page;
pub use line::Auditor;
pub use summary::{Group, Summary};

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use batches::Batch;
use summary::Tally;

/// The results so far. Batches join them in the order in which they were read.
struct Merged<'o> {
    next: u64,
    tally: Tally,
    out: Option<&'o mut File>,
    failure: Option<io::Error>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The error is one of writing to `out`.
pub fn run(auditor: &Auditor, batches: Batches, threads: usize, out: Option<&mut File>) -> io::Result<Summary> {
    let batches = Mutex::new(batches);
    let (merged, turn) = (Mutex::new(Merged { next: 0, tally: Tally::default(), out, failure: None }), Condvar::new());
    let work = || {
        let (mut auditor, mut batch, mut reports) = (auditor.clone(), Batch::default(), Vec::new());
        while lock(&batches).fill(&mut batch) {
            reports.clear();
            let tally = auditor.audit(&batch, &mut reports);
            let waited = turn.wait_while(lock(&merged), |merged| merged.next != batch.number);
            let merged = &mut *waited.unwrap_or_else(PoisonError::into_inner);
            merged.tally.absorb(tally);
            if let Some(Err(error)) = merged.out.as_mut().map(|out| out.write_all(&reports)) {
                merged.failure = Some(error);
            }
            merged.next += 1;
            turn.notify_all();
            if merged.failure.is_some() {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| _ = scope.spawn(work));
        work();
    });
    let Merged { tally, failure, .. } = merged.into_inner().unwrap_or_else(PoisonError::into_inner);
    failure.map_or_else(|| Ok(tally.rank()), Err)
}
