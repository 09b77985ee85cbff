//! `reviews.jsonl`: what people have decided, and what a decision does to a document's line.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use outvet::{Contract, Issue, Repairs, Report, Value};
use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher24};

use crate::record::{Doubt, Original, Record, Status, Text, Verdict, as_written, keep_null};
use crate::score::{Effort, score_fields};
use crate::{Error, Folder, Handle};

const FILE: &str = "reviews.jsonl";

/// One line of `reviews.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Decision {
    pub id: String,
    pub verdict: Verdict,
    /// The digest of the document that the person saw.
    pub source: String,
    /// The model's value that the person saw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "as_written", deserialize_with = "keep_null")]
    pub seen: Option<Value>,
    /// The value that the person gave in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "as_written", deserialize_with = "keep_null")]
    pub correction: Option<Value>,
    /// The `review` rules that had fired, and where.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved: Vec<String>,
}

/// What a decision is worth, now that the document, the model's value or the contract may have changed.
pub(super) enum Standing {
    /// It was about something else.
    Void,
    /// A person has to look again, for this reason.
    Outdated(String),
    Rejected,
    /// The model's present value is the person's too.
    Confirmed,
    /// The person's value, which satisfies the contract, takes the place of the model's.
    Replaced(Box<Report>),
}

impl Decision {
    /// The value that the person stands behind.
    pub(super) fn value(&self) -> Option<&Value> {
        self.correction.as_ref().or(self.seen.as_ref()).filter(|_| self.verdict != Verdict::Rejected)
    }

    /// `contract` is `None` if it has rules that cannot be run here.
    pub(super) fn standing(&self, contract: Option<&Contract>, text: &Text, record: &Record) -> Standing {
        if self.source != source_digest(text) {
            return Standing::Void;
        }
        let Some(value) = self.value() else {
            return if self.seen == record.value { Standing::Rejected } else { Standing::Void };
        };
        let outdated = |why: &str| Standing::Outdated(format!("It was reviewed before, but {why}"));
        let is_confirmed = record.value.as_ref() == Some(value);
        let Some(contract) = contract else {
            let unchecked = || outdated("that value cannot be checked against rules in Python or JavaScript.");
            return if is_confirmed { Standing::Confirmed } else { unchecked() };
        };
        let report = match with_source(contract, text) {
            Ok(contract) => contract.check(&value.to_string()),
            Err(error) => return outdated(&format!("that value cannot be checked: {error}")),
        };
        if let Some(issue) = report.review.iter().find(|issue| !self.approved.contains(&approval(issue))) {
            return outdated(&format!("nobody has approved this: {}", issue.message));
        }
        if is_confirmed {
            return Standing::Confirmed;
        }
        if let Some(issue) = report.errors.first() {
            return outdated(&format!("that value breaks the contract at {}: {}", issue.path, issue.message));
        }
        let is_new = |key: &&str| value.get(key).is_none() && self.seen.iter().all(|seen| seen.get(key).is_none());
        let members = record.value.as_ref().and_then(Value::as_object).filter(|_| self.seen.is_some());
        match members.and_then(|members| members.keys().find(is_new)) {
            Some(key) => outdated(&format!("it had no field `{key}` then.")),
            None => Standing::Replaced(Box::new(report)),
        }
    }

    fn apply(&self, contract: Option<&Contract>, text: &Text, record: &mut Record) {
        let (status, verdict) = match (self.standing(contract, text, record), contract) {
            (Standing::Void, _) | (Standing::Replaced(_), None) => return,
            (Standing::Outdated(reason), _) => {
                record.review.push(Doubt { path: "$".to_owned(), reason });
                record.status = if record.value.is_some() { Status::Review } else { Status::Failed };
                return;
            }
            (Standing::Rejected, _) => {
                set_aside(record);
                record.error = Some("a person rejected it".to_owned());
                (Status::Failed, Verdict::Rejected)
            }
            (Standing::Confirmed, _) => (Status::Accepted, Verdict::Accepted),
            (Standing::Replaced(report), Some(contract)) => {
                let Some(value) = report.value else { return };
                set_aside(record);
                record.fields = score_fields(contract, &text.text, &value, &report.evidence, &[], &Effort::default());
                record.fields.iter_mut().for_each(|field| field.score = 1.0);
                record.value = Some(value);
                record.error = None;
                (Status::Accepted, Verdict::Corrected)
            }
        };
        record.status = status;
        record.reviewed = Some(verdict);
        record.review.clear();
    }
}

fn set_aside(record: &mut Record) {
    record.original = Some(Original { value: record.value.take(), fields: std::mem::take(&mut record.fields) });
}

/// The contract, unless the folder holds only a part of it.
pub(super) fn whole_contract(folder: &Folder) -> Option<&Contract> {
    Some(folder.contract()).filter(|_| !folder.has_host_rules())
}

/// The contract that a person's value is held to. That value stands as it was typed, so nothing is repaired.
pub(super) fn with_source(contract: &Contract, text: &Text) -> Result<Contract, outvet::Error> {
    let sources = outvet::internal::sources_of(contract).with("input", text.text.as_str())?;
    Ok(contract.with_sources(sources).with_repairs(Repairs::OFF).with_approval())
}

pub(super) fn approval(issue: &Issue) -> String {
    format!("{} at {}", issue.code(), issue.path)
}

/// It is stored and it orders the sample, so it must never change.
pub(super) fn digest(pieces: &[&str]) -> u128 {
    let mut hasher = SipHasher24::new();
    for piece in pieces {
        hasher.write(piece.as_bytes());
        // No text has this byte.
        hasher.write(&[0xff]);
    }
    hasher.finish128().as_u128()
}

pub(super) fn source_digest(text: &Text) -> String {
    let attached = text.attachment.as_ref().and_then(|file| file.data.as_deref().or(file.url.as_deref()));
    format!("{:032x}", digest(&[&text.text, attached.unwrap_or_default()]))
}

/// The latest decision for each document.
#[derive(Default)]
pub(crate) struct Decisions(HashMap<String, Decision>);

impl Decisions {
    pub fn load(dir: &Path) -> Result<Self, Error> {
        Self::read(dir).map_err(Error::io(format!("read the reviews in {}", dir.display())))
    }

    fn read(dir: &Path) -> io::Result<Self> {
        let file = match File::open(dir.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            opened => opened?,
        };
        let mut latest = HashMap::new();
        for (place, line) in BufReader::new(file).split(b'\n').enumerate() {
            match serde_json::from_slice::<Decision>(&line?) {
                Ok(decision) => _ = latest.insert(decision.id.clone(), decision),
                // A line that a crash cut short was never confirmed to the person.
                Err(error) if error.is_eof() => {}
                Err(error) => {
                    let message = format!("line {} of {FILE} is no decision: {error}", place + 1);
                    return Err(io::Error::new(io::ErrorKind::InvalidData, message));
                }
            }
        }
        Ok(Self(latest))
    }

    /// Changes the model's line for a document to what has been decided about it.
    pub fn apply(&self, folder: &Folder, handle: Handle, record: &mut Record) -> Result<(), Error> {
        if let Some(decision) = self.get(&record.id)
            && let Some(text) = folder.text(handle)?
        {
            decision.apply(whole_contract(folder), &text, record);
        }
        Ok(())
    }

    pub(super) fn get(&self, id: &str) -> Option<&Decision> {
        self.0.get(id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns once the decision is on disk.
    pub(super) fn add(&mut self, dir: &Path, decision: Decision) -> io::Result<()> {
        let mut file = OpenOptions::new().read(true).append(true).create(true).open(dir.join(FILE))?;
        let mut last = [b'\n'];
        if file.metadata()?.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        let start = if last == [b'\n'] { "" } else { "\n" };
        file.write_all(format!("{start}{}\n", serde_json::to_string(&decision)?).as_bytes())?;
        file.sync_all()?;
        self.0.insert(decision.id.clone(), decision);
        Ok(())
    }
}
