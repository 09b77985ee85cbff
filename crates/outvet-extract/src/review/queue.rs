//! Which documents a person is shown, and which of the decisions are a fair sample.

use std::path::Path;

use outvet::Value;

use super::decisions::{Decisions, Standing, digest, whole_contract};
use crate::record::{Record, Status};
use crate::{Error, Folder, Handle};

pub(super) struct Entry {
    pub handle: Handle,
    pub is_sampled: bool,
    pub is_decided: bool,
}

/// The sample is the documents of the lowest ranks. A rank depends on the id alone, so it says nothing of the scores,
/// and no restart, threshold or model changes it.
fn rank(id: &str) -> u128 {
    digest(&["sample", id])
}

fn standing(folder: &Folder, decisions: &Decisions, handle: Handle, record: &Record) -> Result<Standing, Error> {
    let Some(decision) = decisions.get(&record.id) else { return Ok(Standing::Void) };
    let text = folder.text(handle)?;
    Ok(text.map_or(Standing::Void, |text| decision.standing(whole_contract(folder), &text, record)))
}

/// The sample comes first and in the order of its ranks, so that it is fair wherever the person stops. Then come the
/// other documents that have a doubt or a decision, and then those that failed, each in the order of the input.
pub(super) fn build(folder: &Folder, decisions: &Decisions, sample: usize) -> Result<Vec<Entry>, Error> {
    let mut valued = Vec::new();
    let mut failed = Vec::new();
    for stored in folder.records() {
        let (handle, record) = stored?;
        let standing = standing(folder, decisions, handle, &record)?;
        let is_decided = !matches!(standing, Standing::Void | Standing::Outdated(_));
        let entry = Entry { handle, is_sampled: false, is_decided };
        if record.value.is_some() {
            let is_wanted = record.status == Status::Review || !matches!(standing, Standing::Void);
            valued.push((rank(&record.id), valued.len(), is_wanted, entry));
        } else if folder.text(handle)?.is_some() {
            failed.push(entry);
        }
    }
    valued.sort_unstable_by_key(|(rank, ..)| *rank);
    let mut rest = valued.split_off(sample.min(valued.len()));
    rest.retain(|(_, _, is_wanted, _)| *is_wanted);
    rest.sort_unstable_by_key(|(_, place, ..)| *place);
    let sampled = valued.into_iter().map(|(.., entry)| Entry { is_sampled: true, ..entry });
    Ok(sampled.chain(rest.into_iter().map(|(.., entry)| entry)).chain(failed).collect())
}

/// A reviewed document of the sample.
pub struct Label {
    /// The model's value and scores.
    pub record: Record,
    /// The person's value. There is none if the document was rejected.
    pub expected: Option<Value>,
}

/// The documents in the order of their ranks, up to the first that has no decision. Later decisions are left out,
/// because doubtful documents are more likely to have one.
pub fn sample_labels(dir: &Path) -> Result<Vec<Label>, Error> {
    let decisions = Decisions::load(dir)?;
    if decisions.is_empty() {
        return Ok(Vec::new());
    }
    let folder = Folder::open(dir)?;
    let mut ranked = Vec::new();
    for stored in folder.records() {
        let (handle, record) = stored?;
        ranked.extend(record.value.map(|_| (rank(&record.id), handle)));
    }
    ranked.sort_unstable_by_key(|(rank, _)| *rank);
    let mut labels = Vec::new();
    for (_, handle) in ranked {
        let record = folder.record(handle)?;
        let expected = match standing(&folder, &decisions, handle, &record)? {
            Standing::Void | Standing::Outdated(_) => break,
            Standing::Rejected => None,
            Standing::Confirmed => record.value.clone(),
            Standing::Replaced(report) => report.value,
        };
        labels.push(Label { record, expected });
    }
    Ok(labels)
}
