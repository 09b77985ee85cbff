//! Derives `results.jsonl` and `accepted.csv` from the state and the reviews.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use outvet::Value;
use serde::Deserialize;

use super::files::{Draft, cannot, open_lock};
use super::folder::{has_finished_run, require_finished_run};
use super::{Folder, PUBLISH_LOCK, RESULTS, STATE, TABLE, Thresholds};
use crate::review::Decisions;
use crate::table::Columns;
use crate::{Error, Status, Summary};

/// What the table needs of a line of the results.
#[derive(Deserialize)]
struct Outcome {
    id: String,
    status: Status,
    #[serde(default)]
    value: Value,
}

pub(super) fn lock_for_publishing(dir: &Path) -> Result<File, Error> {
    let lock = open_lock(&dir.join(STATE).join(PUBLISH_LOCK))?;
    lock.lock().map_err(cannot("lock", dir))?;
    Ok(lock)
}

/// Writes the two files again. It waits for any other process that is doing so.
pub fn publish(dir: &Path) -> Result<Summary, Error> {
    require_finished_run(dir)?;
    let _lock = lock_for_publishing(dir)?;
    let folder = Folder::open(dir)?;
    let decisions = Decisions::load(dir)?;
    let state = dir.join(STATE);
    let mut summary = Summary { threshold: folder.threshold(), ..Summary::default() };
    let mut columns = Columns::of_schema(folder.contract().wire_schema());
    let mut results = Draft::new(&state, dir.join(RESULTS))?;
    for stored in folder.records() {
        let (handle, mut record) = stored?;
        decisions.apply(&folder, handle, &mut record)?;
        summary.count(record.status);
        if let (Status::Accepted, Some(value)) = (record.status, &record.value) {
            columns.make_room_for(value);
        }
        serde_json::to_writer(&mut results.out, &record).map_err(cannot("write", &results.path))?;
        results.out.write_all(b"\n").map_err(cannot("write", &results.path))?;
    }
    results.commit()?;
    let mut table = Draft::new(&state, dir.join(TABLE))?;
    write_table(&dir.join(RESULTS), &columns, &mut table.out).map_err(cannot("write", &table.path))?;
    table.commit()?;
    Ok(summary)
}

/// Keeps the threshold for later runs, and applies it to the folder's files if they can be derived again.
pub fn save_threshold(dir: &Path, threshold: f64) -> Result<(), Error> {
    let can_publish = has_finished_run(dir)?;
    Thresholds::update(dir, |thresholds| *thresholds = Thresholds { given: None, calibrated: Some(threshold) })?;
    if can_publish {
        publish(dir)?;
    }
    Ok(())
}

fn write_table(results: &Path, columns: &Columns, out: impl Write) -> io::Result<()> {
    let mut table = columns.start_table(out)?;
    for line in BufReader::new(File::open(results)?).lines() {
        let Outcome { id, status, value } = serde_json::from_str(&line?)?;
        if status == Status::Accepted {
            columns.write_rows(&mut table, &id, &value)?;
        }
    }
    table.flush()
}
