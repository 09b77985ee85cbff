//! Extraction through a provider's batch API.
//!
//! A pass over the documents runs each as far as the answers on disk allow, and queues the request that it lacks. The
//! queue goes out as batches, and when they have ended the next pass gets further.

mod ledger;
mod queue;
mod remote;
mod results;
mod vendor;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use outvet_providers::batch::{Service, with_couriers};

use crate::store::Store;
use crate::{Document, Error, Extraction, Summary};
use ledger::{Ledger, Note, Stage};
use queue::Queue;
use remote::{Remote, Step};

/// After this many rounds in a row in which no batch was run, the provider is taken to refuse them.
const MOST_IDLE_ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct BatchSettings {
    /// The time between two looks at a batch.
    pub poll: Duration,
    /// Without it, a call takes what has ended, sends what follows from that, and returns.
    pub waits: bool,
    /// For one batch, if it is to be less than the provider allows.
    pub most_requests: Option<usize>,
}

/// As [`Extraction::run`], in batches. `documents` is called for each pass, and `tell` is given news of the batches.
///
/// If the summary has documents that are waiting, the results have not been written, and a later call goes on.
pub async fn run<D: Iterator<Item = Document> + Send + 'static>(
    extraction: Extraction,
    documents: impl Fn() -> D,
    out: &Path,
    settings: BatchSettings,
    tell: &(dyn Fn(&str) + Sync),
) -> Result<Summary, Error> {
    let queue = Arc::new(Queue::default());
    let mut services = Vec::new();
    let mut courier_for = |service: Service| {
        services.push(service.clone());
        queue.courier(service)
    };
    let extraction = extraction.in_batches(|client| with_couriers(client, &mut courier_for))?;
    let store = Store::open(out)?;
    let ledger = Ledger::open(store.batches())?;
    let mut rounds = Rounds::new(&ledger, &services, settings, tell)?;
    rounds.look().await?;
    loop {
        queue.begin(&ledger, settings.most_requests)?;
        let summary = extraction.pass(documents(), &store, &mut |_| {}).await?;
        let gathered = queue.end()?;
        if summary.waiting == 0 {
            // The failures are in the results, so the next call is to ask again.
            ledger.forget_failures()?;
            return Ok(summary);
        }
        rounds.send(gathered).await?;
        if !settings.waits {
            return if rounds.open.is_empty() { Err(rounds.refused()) } else { Ok(summary) };
        }
        rounds.wait().await?;
    }
}

/// The batches that are with a provider.
struct Rounds<'r> {
    ledger: &'r Ledger,
    services: &'r [Service],
    settings: BatchSettings,
    tell: &'r (dyn Fn(&str) + Sync),
    open: Vec<(Note, &'r Service)>,
    /// What was last said of each open batch, by its number.
    news: HashMap<u32, String>,
    idle_rounds: usize,
    /// Why the latest batch that was not run was not.
    setback: String,
}

impl<'r> Rounds<'r> {
    fn new(
        ledger: &'r Ledger,
        services: &'r [Service],
        settings: BatchSettings,
        tell: &'r (dyn Fn(&str) + Sync),
    ) -> Result<Self, Error> {
        let news = HashMap::new();
        let setback = "no request could be sent".to_owned();
        let mut rounds = Self { ledger, services, settings, tell, open: Vec::new(), news, idle_rounds: 0, setback };
        for note in ledger.notes()?.into_iter().filter(|note| !matches!(note.stage, Stage::Ended { .. })) {
            match rounds.service(&note) {
                Some(service) => rounds.open.push((note, service)),
                None => tell(&format!(
                    "batch {} is left alone, since it is for {} at {}, which this call does not use",
                    note.number, note.model, note.address
                )),
            }
        }
        Ok(rounds)
    }

    /// Keys go only to the addresses of this call, never to one that is read from the folder.
    fn service(&self, note: &Note) -> Option<&'r Service> {
        self.services.iter().find(|service| service.address() == note.address && service.model() == note.model)
    }

    fn remote(&self, service: &'r Service) -> Remote<'r> {
        Remote { service, ledger: self.ledger, poll: self.settings.poll }
    }

    async fn send(&mut self, gathered: Vec<Note>) -> Result<(), Error> {
        for mut note in gathered {
            let Some(service) = self.service(&note) else { continue };
            let step = self.remote(service).send(&mut note).await?;
            self.follow(note, service, step);
        }
        Ok(())
    }

    /// Looks at each open batch once, and downloads those that have ended.
    async fn look(&mut self) -> Result<(), Error> {
        for (mut note, service) in std::mem::take(&mut self.open) {
            let step = self.remote(service).look(&mut note).await?;
            self.follow(note, service, step);
        }
        Ok(())
    }

    fn follow(&mut self, note: Note, service: &'r Service, step: Step) {
        let (Step::Open(news) | Step::Ended(news) | Step::NotRun(news)) = &step;
        let last = self.news.remove(&note.number);
        if last.as_ref() != Some(news) {
            (self.tell)(&format!("batch {}: {news}", note.number));
        }
        match step {
            Step::Open(news) => {
                self.news.insert(note.number, news);
                self.open.push((note, service));
            }
            Step::Ended(_) => self.idle_rounds = 0,
            Step::NotRun(reason) => self.setback = reason,
        }
    }

    /// Returns when no batch is open.
    async fn wait(&mut self) -> Result<(), Error> {
        self.idle_rounds += 1;
        loop {
            tokio::time::sleep(self.settings.poll).await;
            self.look().await?;
            if self.open.is_empty() {
                return if self.idle_rounds < MOST_IDLE_ROUNDS { Ok(()) } else { Err(self.refused()) };
            }
        }
    }

    fn refused(&self) -> Error {
        Error::Provider(format!("the provider does not run the batches: {}", self.setback))
    }
}
