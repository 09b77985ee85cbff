//! Sends one batch and follows it, so that no failure or kill makes the provider run it twice.

use std::fs::File;
use std::io::{Cursor, Read};
use std::time::Duration;

use outvet_providers::batch::{BatchApi, CallError, Service};
use serde_json::{Value, json};

use super::ledger::{KEYS, Ledger, Mark, NOTE, Note, REQUESTS, Stage};
use super::results;
use super::vendor::{self, Phase, Status};
use crate::Error;

/// For a call that is safe to repeat.
const RETRIES: u32 = 6;
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The most time that a batch is given to appear in the provider's list.
const GRACE: Duration = Duration::from_secs(30);

/// Where a batch stands, in words for the user.
pub enum Step {
    Open(String),
    Ended(String),
    /// It has cost nothing, and its requests may be sent again.
    NotRun(String),
}

/// Whether a batch whose id was never noted is at the provider.
enum Search {
    Found(String),
    Absent,
    /// The batch with this id may be it, and will show when it has ended.
    Undecided(String),
}

pub struct Remote<'r> {
    pub service: &'r Service,
    pub ledger: &'r Ledger,
    pub poll: Duration,
}

impl Remote<'_> {
    pub async fn send(&self, note: &mut Note) -> Result<Step, Error> {
        let api = self.service.api;
        let cannot =
            |doing: &'static str| move |error: CallError| Error::Provider(format!("{doing}: {}", error.message));
        let (page, _) = self.page("1", None).await.map_err(cannot("cannot list the provider's batches"))?;
        let mut file_id = None;
        if api != BatchApi::Anthropic {
            let file = self.retrying(async || self.post_requests(note, &["files"]).await).await;
            let id = file.and_then(|file| file["id"].as_str().map(str::to_owned).ok_or_else(|| unreadable("a file")));
            file_id = Some(id.map_err(cannot("cannot upload a batch"))?);
        }
        let newest = page.into_iter().next().map(|status| status.mark);
        note.stage = Stage::Sending { newest, file_id: file_id.clone() };
        self.ledger.save(note)?;
        // This is never repeated blindly, since a call that seems to have failed may have made the batch.
        let created = match api {
            BatchApi::Anthropic => self.post_requests(note, &vendor::path(api, &[])).await,
            BatchApi::OpenAi(endpoint) => {
                let order = json!({"input_file_id": file_id, "endpoint": endpoint, "completion_window": "24h"});
                let order = order.to_string();
                self.service.post(&["batches"], "application/json", order.len() as u64, Cursor::new(order)).await
            }
        };
        self.ledger.remove(note.number, REQUESTS)?;
        match created.and_then(|batch| self.read(&batch)) {
            Ok(status) => self.note_id(note, status.mark.id),
            Err(error) if matches!(error.status, Some(400..=407 | 410..=499)) => {
                self.ledger.discard(note.number)?;
                let refusal = format!("it was refused: {}", error.message);
                if error.is_transient {
                    return Ok(Step::NotRun(refusal));
                }
                Err(Error::Provider(format!("cannot send batch {}: {refusal}", note.number)))
            }
            Err(error) => Ok(Step::Open(format!("it may or may not have arrived: {}", error.message))),
        }
    }

    async fn post_requests(&self, note: &Note, path: &[&str]) -> Result<Value, CallError> {
        let opened = File::open(self.ledger.path(note.number, REQUESTS));
        let (bytes, file) = opened.and_then(|file| Ok((file.metadata()?.len(), file))).map_err(results::local)?;
        let (media_type, before, after) = vendor::wrapping(self.service.api);
        let length = bytes + (before.len() + after.len()) as u64;
        self.service.post(path, media_type, length, before.as_bytes().chain(file).chain(after.as_bytes())).await
    }

    fn note_id(&self, note: &mut Note, id: String) -> Result<Step, Error> {
        let news = format!("{} sent to {} as {}", count(note.requests), note.model, self.service.for_display(&id));
        note.stage = Stage::Sent { id };
        self.ledger.save(note)?;
        Ok(Step::Open(news))
    }

    pub async fn look(&self, note: &mut Note) -> Result<Step, Error> {
        let id = match note.stage.clone() {
            Stage::Sent { id } | Stage::Ended { id, .. } => id,
            Stage::Sending { newest, file_id } => {
                let search = async || self.search(note, newest.as_ref(), file_id.as_deref()).await;
                let mut found = search().await;
                if matches!(found, Ok(Search::Absent)) {
                    tokio::time::sleep(self.poll.min(GRACE)).await;
                    found = search().await;
                }
                match found.map_err(|error| self.stuck(note, "cannot tell whether the provider has", &error))? {
                    Search::Found(id) => self.note_id(note, id.clone()).map(|_| id)?,
                    Search::Absent => {
                        self.ledger.discard(note.number)?;
                        return Ok(Step::NotRun("it did not reach the provider".to_owned()));
                    }
                    Search::Undecided(id) => {
                        let id = self.service.for_display(&id);
                        return Ok(Step::Open(format!(
                            "its id was not noted; the results of {id} will tell if that is it"
                        )));
                    }
                }
            }
        };
        self.follow(note, id).await
    }

    async fn follow(&self, note: &mut Note, id: String) -> Result<Step, Error> {
        let path = vendor::path(self.service.api, &[&id]);
        let status = self.retrying(async || self.read(&self.service.get(&path, &[]).await?)).await;
        let status = status.map_err(|error| self.stuck(note, "cannot look at", &error))?;
        match &status.phase {
            Phase::Running if status.succeeded == 0 => Ok(Step::Open("waiting".to_owned())),
            Phase::Running => Ok(Step::Open(format!("waiting, with {} of {} done", status.succeeded, note.requests))),
            Phase::Failed { reason, is_queue_full } => {
                self.ledger.discard(note.number)?;
                let reason = self.service.for_display(reason);
                if *is_queue_full {
                    return Ok(Step::NotRun(format!("{reason}; a smaller --batch-size may fit")));
                }
                Err(Error::Provider(format!("batch {} failed as a whole: {reason}", note.number)))
            }
            Phase::Ended | Phase::Cancelled => {
                let replies = results::keep(self, note, &status).await?;
                note.stage = Stage::Ended { id, keeps_failures: true };
                self.ledger.save(note)?;
                self.ledger.remove(note.number, KEYS)?;
                self.ledger.remove(note.number, REQUESTS)?;
                Ok(Step::Ended(format!("ended, with replies to {replies} of {}", count(note.requests))))
            }
        }
    }

    /// OpenAI's list names each batch's file. Anthropic's has only counts, but the results have the batch's tag.
    async fn search(&self, note: &Note, newest: Option<&Mark>, file_id: Option<&str>) -> Result<Search, CallError> {
        let mut search = Search::Absent;
        let mut after: Option<String> = None;
        loop {
            let (page, has_more) = self.page("100", after.as_deref()).await?;
            for status in &page {
                let Mark { id, created } = &status.mark;
                if newest.is_some_and(|newest| *id == newest.id || *created < newest.created) {
                    return Ok(search);
                }
                let is_it = match file_id {
                    Some(_) => status.input_file.as_deref() == file_id,
                    None if status.requests != note.requests as u64 => false,
                    None if status.phase == Phase::Running => {
                        search = Search::Undecided(id.clone());
                        false
                    }
                    None => self.retrying(async || results::has_tag(self.service, note, status).await).await?,
                };
                if is_it {
                    return Ok(Search::Found(id.clone()));
                }
            }
            let last = page.last().map(|status| status.mark.id.clone());
            match last {
                _ if !has_more => return Ok(search),
                Some(_) if last != after => after = last,
                _ => return Err(unreadable("the next page of batches")),
            }
        }
    }

    /// Batches, from the newest on, and whether there are more.
    async fn page(&self, limit: &str, after: Option<&str>) -> Result<(Vec<Status>, bool), CallError> {
        let api = self.service.api;
        let mut query = vec![("limit", limit)];
        query.extend(after.map(|id| (if api == BatchApi::Anthropic { "after_id" } else { "after" }, id)));
        let list = self.retrying(async || self.service.get(&vendor::path(api, &[]), &query).await).await?;
        let batches = list["data"].as_array().ok_or_else(|| unreadable("a list of batches"))?;
        let page = batches.iter().map(|batch| self.read(batch)).collect::<Result<_, _>>()?;
        Ok((page, list["has_more"] == true))
    }

    fn read(&self, batch: &Value) -> Result<Status, CallError> {
        Status::read(self.service.api, batch).ok_or_else(|| unreadable("a batch"))
    }

    pub async fn retrying<T>(&self, mut call: impl AsyncFnMut() -> Result<T, CallError>) -> Result<T, CallError> {
        for retry in 0..RETRIES {
            match call().await {
                Err(error) if error.is_transient => {
                    let usual = Duration::from_secs(1 << retry).min(self.poll);
                    tokio::time::sleep(error.wait.unwrap_or(usual).min(LONGEST_WAIT)).await;
                }
                other => return other,
            }
        }
        call().await
    }

    /// The batch may have been paid for, so only the user can give it up.
    pub fn stuck(&self, note: &Note, doing: &str, error: &CallError) -> Error {
        Error::Provider(format!(
            "{doing} batch {}: {}. Run the command again to go on, or delete {} to send its {} again",
            note.number,
            error.message,
            self.ledger.path(note.number, NOTE).display(),
            count(note.requests),
        ))
    }
}

pub fn unreadable(expected: &str) -> CallError {
    CallError { message: format!("the answer is not {expected}"), status: None, is_transient: true, wait: None }
}

fn count(requests: usize) -> String {
    format!("{requests} {}", if requests == 1 { "request" } else { "requests" })
}
