//! Takes one document to its record: whole if it fits, else in parts, and then by each second model.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Mutex;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use outvet::{Contract, Conversation, Cost, Evidence, Issue, Message, Outcome, RunResult, Usage, Value, internal};
use outvet_providers::{Observer, drive};

use super::Extraction;
use super::ask::{Judging, Replaying};
use super::model::{Model, SMALLEST_PART};
use crate::parts::{self, Joined};
use crate::score::{Effort, omissions, score_fields};
use crate::store::{Store, locked};
use crate::{Doubt, Error, Record, Status, Text};

pub struct Extracted {
    /// Before the threshold.
    pub record: Record,
    /// What a provider said, if one failed.
    pub provider_error: Option<String>,
}

/// A value that satisfies the contract that it was asked for with.
struct Found {
    value: Value,
    evidence: Vec<Evidence>,
    doubts: Vec<Doubt>,
    effort: Effort,
}

/// Why there is no value.
enum Miss {
    /// The request or its reply did not fit, which a shorter text may cure.
    TooLong(String),
    Failed(String),
    /// A request is in a batch.
    Waiting,
}

type Answer<T = Found> = Result<T, Miss>;
type Parts = Vec<(Range<usize>, Found)>;

pub struct Task<'a> {
    extraction: &'a Extraction,
    store: Option<&'a Store>,
    text: &'a Text,
    usage: Mutex<Usage>,
    cost: Mutex<Option<Cost>>,
    provider_error: Mutex<Option<String>>,
}

impl<'a> Task<'a> {
    pub fn new(extraction: &'a Extraction, store: Option<&'a Store>, text: &'a Text) -> Self {
        let cost = Mutex::new(extraction.no_cost());
        Self { extraction, store, text, usage: Mutex::default(), cost, provider_error: Mutex::default() }
    }

    /// `None` means that the document waits for a batch.
    pub async fn extract(self, id: String) -> Result<Option<Extracted>, Error> {
        let first = self.read(&self.extraction.models[0]).await?;
        let mut is_waiting = matches!(first, Err(Miss::Waiting));
        let mut second_values = Vec::new();
        // A document that has failed needs no second opinion. One that waits asks now, to share the batch.
        if first.is_ok() || is_waiting {
            for model in &self.extraction.models[1..] {
                let second = self.read(model).await?;
                is_waiting |= matches!(second, Err(Miss::Waiting));
                second_values.push(second.ok().map(|found| found.value));
            }
        }
        let mut record = match first {
            Err(Miss::TooLong(cause) | Miss::Failed(cause)) => Record::failed(id, cause),
            Ok(found) if !is_waiting => self.record_of(id, found, &second_values),
            _ => return Ok(None),
        };
        record.usage = *locked(&self.usage);
        record.cost = *locked(&self.cost);
        let provider_error = locked(&self.provider_error).take();
        Ok(Some(Extracted { record, provider_error }))
    }

    fn record_of(&self, id: String, found: Found, second_values: &[Option<Value>]) -> Record {
        let Found { value, evidence, mut doubts, effort } = found;
        doubts.extend(omissions(&value, second_values));
        let fields =
            score_fields(&self.extraction.contract, &self.text.text, &value, &evidence, second_values, &effort);
        let status = if doubts.is_empty() { Status::Accepted } else { Status::Review };
        Record { value: Some(value), fields, review: doubts, ..Record::new(id, status) }
    }

    /// One model's value for the whole document.
    async fn read(&self, model: &Model) -> Result<Answer, Error> {
        let length = self.text.text.len();
        let has_attachment = self.text.attachment.is_some();
        if length > model.longest_part && !has_attachment {
            return self.read_in_parts(model, model.longest_part).await;
        }
        match (self.ask(model, &self.extraction.contract, 0..length).await?, smaller_parts(length)) {
            (Err(Miss::TooLong(_)), Some(most_bytes)) if !has_attachment => self.read_in_parts(model, most_bytes).await,
            (answer, _) => Ok(answer),
        }
    }

    /// Every part is asked for even if one fails, so that the record does not depend on which reply came first.
    async fn read_in_parts(&self, model: &Model, most_bytes: usize) -> Result<Answer, Error> {
        let part_contract = match self.extraction.part_contract() {
            Ok(part_contract) => part_contract,
            Err(error) => {
                return Ok(Err(Miss::Failed(format!("it is too long, and cannot be read in parts: {error}"))));
            }
        };
        let ranges = parts::split(&self.text.text, most_bytes);
        let asked: Vec<_> = ranges.into_iter().map(|range| self.read_part(model, part_contract, range)).collect();
        let answers: Vec<Answer<Parts>> =
            stream::iter(asked).buffered(self.extraction.concurrency).try_collect().await?;
        match all_parts(answers) {
            Ok(parts) => self.join(parts).await,
            Err(miss) => Ok(Err(miss)),
        }
    }

    /// Splits the part further for as long as it is too long.
    fn read_part<'p>(
        &'p self,
        model: &'p Model,
        contract: &'p Contract,
        range: Range<usize>,
    ) -> BoxFuture<'p, Result<Answer<Parts>, Error>> {
        let read = async move {
            let most_bytes = match (self.ask(model, contract, range.clone()).await?, smaller_parts(range.len())) {
                (Ok(found), _) => return Ok(Ok(vec![(range, found)])),
                (Err(Miss::Waiting), _) => return Ok(Err(Miss::Waiting)),
                (Err(Miss::TooLong(_)), Some(most_bytes)) => most_bytes,
                (Err(Miss::TooLong(cause) | Miss::Failed(cause)), _) => {
                    return Ok(Err(Miss::Failed(format!("in {}: {cause}", self.name_of(&range)))));
                }
            };
            let mut answers = Vec::new();
            for inner in parts::split(&self.text.text[range.clone()], most_bytes) {
                match self.read_part(model, contract, range.start + inner.start..range.start + inner.end).await? {
                    failed @ Err(Miss::Failed(_)) => return Ok(failed),
                    answer => answers.push(answer),
                }
            }
            Ok(all_parts(answers))
        };
        read.boxed()
    }

    fn name_of(&self, range: &Range<usize>) -> String {
        let start = self.text.text[..range.start].chars().count();
        let end = start + self.text.text[range.clone()].chars().count();
        format!("the part from character {start} to {end}")
    }

    /// Joins the parts' values, and checks the whole against the whole contract.
    async fn join(&self, mut parts: Parts) -> Result<Answer, Error> {
        parts.sort_by_key(|(range, _)| range.start);
        let mut effort = Effort::default();
        let mut values = Vec::new();
        for (range, found) in parts {
            // An item has another index in the joined list.
            let has_no_index = |path: &String| internal::generalise(path) == *path;
            effort.repaired.extend(found.effort.repaired.into_iter().filter(has_no_index));
            effort.retried.extend(found.effort.retried.into_iter().filter(has_no_index));
            values.push((range, found.value));
        }
        let Joined { value, mut doubts, mut evidence } =
            parts::join(&self.extraction.contract, &self.text.text, &values);
        let contract = match self.extraction.contract.with_conversation(&self.conversation(0..self.text.text.len())) {
            Ok(contract) => contract,
            Err(error) => return Ok(Err(Miss::Failed(error.to_string()))),
        };
        let pending = internal::begin_check(&contract, value.to_string());
        let mut judging = self.judging();
        let verdicts = judging.judge(pending.sites()).await.unwrap_or_default();
        judging.require_verdicts()?;
        let report = internal::resume_into(pending, &verdicts, |passed| passed.value.to_value());
        let Some(value) = report.value else {
            let first = report.errors.first().map(|issue| format!("; {}: {}", issue.path, issue.message));
            return Ok(Err(Miss::Failed(format!("the joined parts break the contract{}", first.unwrap_or_default()))));
        };
        doubts.extend(report.review.iter().map(doubt_of));
        // Only the parts can tell equal items of a list apart.
        let placed: HashSet<String> = evidence.iter().map(|found| found.path.clone()).collect();
        evidence.extend(report.evidence.into_iter().filter(|found| !placed.contains(&found.path)));
        Ok(Ok(Found { value, evidence, doubts, effort }))
    }

    /// One run, on these bytes of the text.
    async fn ask(&self, model: &Model, contract: &Contract, range: Range<usize>) -> Result<Answer, Error> {
        let _permit = self.extraction.requests.acquire().await;
        let (mut session, run) = match model.client.start(contract, self.conversation(range)) {
            Ok(started) => started,
            Err(error) => return Ok(Err(Miss::Failed(self.explain_refusal(contract, &error.to_string())))),
        };
        session.waits_out_limits = true;
        let spending = self.extraction.spending.as_ref();
        let held = self.extraction.is_batched.then(Vec::new);
        let mut replaying = Replaying {
            session,
            store: self.store,
            spending,
            identity: model.identity,
            attempts: contract.attempts(),
            held,
        };
        let mut judging = self.judging();
        let result = drive(run, &mut replaying, &mut judging).await?;
        judging.require_verdicts()?;
        *locked(&self.usage) += result.usage;
        Cost::accrue(&mut locked(&self.cost), result.cost);
        if replaying.session.is_waiting {
            return Ok(Err(Miss::Waiting));
        }
        replaying.keep_held()?;
        let session = replaying.session;
        if session.is_too_long {
            return Ok(Err(Miss::TooLong("the request does not fit the model's context".to_owned())));
        }
        let outcome = result.outcome;
        let found = found_in(result);
        match &found {
            Err(cause)
                if outcome == Outcome::ProviderError && session.is_rate_limited && !self.extraction.is_batched =>
            {
                return Err(Error::Provider(format!("the extraction stopped, because {cause}")));
            }
            Err(cause) if outcome == Outcome::ProviderError => {
                // A batch has already been run, so stopping early would save nothing.
                if !self.extraction.is_batched {
                    model.note_failure(cause, session.failure.as_ref(), self.text.attachment.is_some())?;
                }
                locked(&self.provider_error).get_or_insert_with(|| cause.clone());
            }
            _ => model.note_answer(),
        }
        Ok(found.map_err(if outcome == Outcome::Truncated { Miss::TooLong } else { Miss::Failed }))
    }

    fn explain_refusal(&self, contract: &Contract, reason: &str) -> String {
        if self.text.text.trim().is_empty() && contract.source_names().any(|name| name == "input") {
            return "it has no text, and the contract asks for evidence in the text".to_owned();
        }
        reason.to_owned()
    }

    fn conversation(&self, range: Range<usize>) -> Conversation {
        let mut turn = Message::user(&self.text.text[range]);
        turn.attachments.extend(self.text.attachment.clone());
        vec![turn].into()
    }

    fn judging(&self) -> Judging<'_> {
        Judging { judge: self.extraction.judge.as_deref(), text: &self.text.text, lacks_verdicts: false }
    }
}

/// The size that gives about two parts with their overlap, unless that is too small to be of use.
fn smaller_parts(length: usize) -> Option<usize> {
    Some(length / 5 * 3).filter(|most_bytes| *most_bytes >= SMALLEST_PART)
}

/// A part that has failed fails the whole, even while others wait.
fn all_parts(answers: Vec<Answer<Parts>>) -> Answer<Parts> {
    let mut all = Vec::new();
    let mut is_waiting = false;
    for answer in answers {
        match answer {
            Ok(parts) => all.extend(parts),
            Err(Miss::Waiting) => is_waiting = true,
            Err(miss) => return Err(miss),
        }
    }
    if is_waiting { Err(Miss::Waiting) } else { Ok(all) }
}

fn found_in(mut result: RunResult) -> Result<Found, String> {
    let mut effort = Effort::default();
    let mut doubts = Vec::new();
    if let Some((last, earlier)) = result.attempts.split_last() {
        effort.repaired = last.report.repairs.iter().map(|repair| repair.path.clone()).collect();
        effort.retried =
            earlier.iter().flat_map(|attempt| &attempt.report.errors).map(|issue| issue.path.clone()).collect();
        doubts = last.report.review.iter().map(doubt_of).collect();
    }
    let evidence = std::mem::take(&mut result.evidence);
    let value = result.into_value().map_err(|no_value| no_value.to_string())?;
    Ok(Found { value, evidence, doubts, effort })
}

fn doubt_of(issue: &Issue) -> Doubt {
    Doubt { path: issue.path.clone(), reason: issue.message.clone() }
}
