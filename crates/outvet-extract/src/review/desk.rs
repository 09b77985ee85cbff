//! What the page can ask for: a document, the check of a change, and a decision.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use outvet::{Attachment, Contract, Report, Value, internal};
use serde::{Deserialize, Serialize};

use super::decisions::{Decision, Decisions, Standing, approval, digest, source_digest, whole_contract, with_source};
use super::edit;
use super::queue::{self, Entry};
use super::sheet::{Sheet, located};
use crate::record::{Record, Status, Text, Verdict};
use crate::score::{Effort, score_fields};
use crate::{Error, Folder};

const HOST_RULES: &str = "This contract has rules in Python or JavaScript, which this page cannot run, so a correction \
    cannot be checked. Accept or reject the document.";

pub(super) enum Refusal {
    /// The place is not in the queue, or holds another document than the page shows.
    Stale,
    /// What is wrong with the person's value.
    Invalid(String),
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

#[derive(Serialize)]
pub(super) struct Progress {
    pub total: usize,
    pub decided: usize,
    /// The next place that has no decision, going round, or else `total`.
    next: usize,
}

#[derive(Serialize)]
pub(super) struct Shown {
    place: usize,
    id: String,
    version: String,
    sampled: bool,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    attachment: Option<Attachment>,
    sheet: Sheet,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Change {
    version: String,
    json: String,
    edit: Option<Edit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    row: usize,
    /// Without it, the field becomes `null`.
    text: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Choice {
    version: String,
    /// The value to accept. Without it, the document is rejected.
    json: Option<String>,
}

pub(super) struct Desk {
    dir: PathBuf,
    folder: Folder,
    ledger: Mutex<Ledger>,
    /// The place that was checked last, and the contract with its text. A long text takes a while to index.
    indexed: Mutex<Option<(usize, Contract)>>,
}

struct Ledger {
    queue: Vec<Entry>,
    decisions: Decisions,
}

/// A document of the queue, and the model's line for it.
struct Case {
    place: usize,
    record: Record,
    text: Text,
    is_sampled: bool,
}

impl Case {
    /// A page can outlive its server, and a run in between may put something else in the same place.
    fn version(&self) -> String {
        let value = self.record.value.as_ref().map(Value::to_string).unwrap_or_default();
        format!("{:032x}", digest(&[&self.record.id, &source_digest(&self.text), &value]))
    }

    fn is_models(&self, value: &Value) -> bool {
        self.record.value.as_ref() == Some(value)
    }
}

impl Desk {
    pub fn open(dir: &Path, sample: usize) -> Result<Self, Error> {
        let folder = Folder::open(dir)?;
        let decisions = Decisions::load(dir)?;
        let queue = queue::build(&folder, &decisions, sample)?;
        Ok(Self {
            dir: dir.to_owned(),
            folder,
            ledger: Mutex::new(Ledger { queue, decisions }),
            indexed: Mutex::default(),
        })
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_decisions(&self) -> bool {
        !self.ledger().decisions.is_empty()
    }

    pub fn progress(&self, from: usize) -> Progress {
        let queue = &self.ledger().queue;
        let total = queue.len();
        let next = (from..total).chain(0..from.min(total)).find(|&place| !queue[place].is_decided);
        Progress { total, decided: queue.iter().filter(|entry| entry.is_decided).count(), next: next.unwrap_or(total) }
    }

    fn case(&self, place: usize) -> Result<Case, Refusal> {
        let entry = self.ledger().queue.get(place).map(|entry| (entry.handle, entry.is_sampled));
        let (handle, is_sampled) = entry.ok_or(Refusal::Stale)?;
        let text = self.folder.text(handle)?.ok_or(Refusal::Stale)?;
        Ok(Case { place, record: self.folder.record(handle)?, text, is_sampled })
    }

    fn same_case(&self, place: usize, version: &str) -> Result<Case, Refusal> {
        Some(self.case(place)?).filter(|case| case.version() == version).ok_or(Refusal::Stale)
    }

    pub fn show(&self, place: usize) -> Result<Shown, Refusal> {
        let case = self.case(place)?;
        let decision = self.ledger().decisions.get(&case.record.id).cloned();
        let standing =
            decision.as_ref().map(|own| own.standing(whole_contract(&self.folder), &case.text, &case.record));
        let standing = standing.unwrap_or(Standing::Void);
        let keeps_value = !matches!(standing, Standing::Void) && !self.folder.has_host_rules();
        let earlier = decision.as_ref().and_then(Decision::value).filter(|_| keeps_value);
        let mut sheet = match earlier.or(case.record.value.as_ref()) {
            Some(value) => self.sheet(&case, value)?,
            None => self.blank_sheet(&case),
        };
        let verdict = match standing {
            Standing::Void => None,
            Standing::Outdated(reason) => {
                sheet.doubts.insert(0, reason);
                None
            }
            Standing::Rejected => Some(Verdict::Rejected),
            Standing::Confirmed => Some(Verdict::Accepted),
            Standing::Replaced(_) => Some(Verdict::Corrected),
        };
        let version = case.version();
        let Case { record: Record { id, status, .. }, text: Text { text, attachment }, is_sampled, .. } = case;
        Ok(Shown { place, id, version, sampled: is_sampled, status, verdict, text, attachment, sheet })
    }

    fn blank_sheet(&self, case: &Case) -> Sheet {
        let contract = self.folder.contract();
        let value = edit::blank(contract.wire_schema());
        let fields = score_fields(contract, "", &value, &[], &[], &Effort::default());
        let mut sheet = Sheet::new(&value, &fields, &case.record, None);
        sheet.errors.extend(case.record.error.iter().map(|error| format!("The model gave no valid value: {error}")));
        sheet
    }

    fn contract_for(&self, case: &Case) -> Result<Contract, Error> {
        let mut indexed = self.indexed.lock().unwrap_or_else(PoisonError::into_inner);
        let contract = match indexed.take() {
            Some((place, contract)) if place == case.place => contract,
            _ => with_source(self.folder.contract(), &case.text)?,
        };
        *indexed = Some((case.place, contract.clone()));
        Ok(contract)
    }

    fn report(&self, case: &Case, value: &Value) -> Result<Report, Refusal> {
        if self.folder.has_host_rules() && !case.is_models(value) {
            return Err(Refusal::Invalid(HOST_RULES.to_owned()));
        }
        Ok(self.contract_for(case)?.check(&value.to_string()))
    }

    fn sheet(&self, case: &Case, value: &Value) -> Result<Sheet, Refusal> {
        if case.is_models(value) {
            // Equal values can have their keys in another order than the fields.
            let own = case.record.value.as_ref().unwrap_or(value);
            return Ok(Sheet::new(own, &case.record.fields, &case.record, None));
        }
        let report = self.report(case, value)?;
        // A vocabulary turns an alias into its official name, and the person has to see what will be kept.
        let value = report.value.as_ref().unwrap_or(value);
        let contract = self.contract_for(case)?;
        let sightings = internal::survey(&contract, value, &internal::sources_of(&contract));
        let found = sightings.into_iter().filter_map(|sighting| sighting.evidence);
        let evidence: Vec<_> = found.chain(report.evidence.iter().cloned()).collect();
        let fields = score_fields(&contract, "", value, &evidence, &[], &Effort::default());
        Ok(Sheet::new(value, &fields, &case.record, Some(&report)))
    }

    /// Nothing is stored. The value may break the contract, since it can take two changes to put a sum right.
    pub fn check(&self, place: usize, change: &Change) -> Result<Sheet, Refusal> {
        let case = self.same_case(place, &change.version)?;
        let value = parse(&change.json)?;
        match &change.edit {
            Some(edit) => self.sheet(&case, &self.edited(&case, &value, edit)?),
            None => self.sheet(&case, &value),
        }
    }

    fn edited(&self, case: &Case, value: &Value, Edit { row, text }: &Edit) -> Result<Value, Refusal> {
        let Some(text) = text else { return Ok(edit::with_scalar(value, *row, &Value::Null)) };
        let old = edit::scalars(value).get(*row).copied().ok_or(Refusal::Stale)?;
        let readings = edit::readings(old, text).map_err(|reason| Refusal::Invalid(reason.to_owned()))?;
        // Where `12` may be a number or a string, the contract says which.
        let mut values: Vec<Value> = readings.iter().map(|new| edit::with_scalar(value, *row, new)).collect();
        values.sort_by_cached_key(|value| {
            let errors = self.report(case, value).map(|report| report.errors).unwrap_or_default();
            errors.iter().filter(|issue| issue.stage < outvet::Stage::Semantic).count()
        });
        values.into_iter().next().ok_or(Refusal::Stale)
    }

    /// Returns once the decision is on disk.
    pub fn decide(&self, place: usize, choice: &Choice) -> Result<(), Refusal> {
        let case = self.same_case(place, &choice.version)?;
        let mut decision = Decision {
            id: case.record.id.clone(),
            verdict: Verdict::Rejected,
            source: source_digest(&case.text),
            seen: case.record.value.clone(),
            correction: None,
            approved: Vec::new(),
        };
        if let Some(json) = &choice.json {
            let value = parse(json)?;
            let report = self.report(&case, &value)?;
            decision.approved = report.review.iter().map(approval).collect();
            if !case.is_models(&value) {
                let reason = report.errors.first().map(|issue| located(&issue.path, issue.message.clone()));
                let refused = || Refusal::Invalid(format!("Not accepted. {}", reason.unwrap_or_default()));
                decision.correction = Some(report.value.ok_or_else(refused)?);
            }
            decision.verdict = if decision.correction.is_some() { Verdict::Corrected } else { Verdict::Accepted };
        }
        let mut ledger = self.ledger();
        ledger.decisions.add(&self.dir, decision).map_err(Error::io("save the decision"))?;
        ledger.queue[place].is_decided = true;
        Ok(())
    }
}

fn parse(json: &str) -> Result<Value, Refusal> {
    json.parse().map_err(|error| Refusal::Invalid(format!("This is not JSON: {error}")))
}
