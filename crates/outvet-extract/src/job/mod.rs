//! Takes a pile of documents to their records.
//!
//! Only replies are kept between runs. Each run checks and scores them again, so no record can be out of date.

mod ask;
mod document;
mod model;
mod spending;

use std::collections::HashSet;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt, stream};
use outvet::internal::{self, Site, Verdicts};
use outvet::{Contract, Cost, Map};
use outvet_providers::{Client, SetupError};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;

use crate::store::{Entry, Key, Records, Store, StoredContract, Thresholds};
use crate::{Document, Error, Record, Summary, parts, publish};
use document::{Extracted, Task};
use model::Model;
use spending::Spending;

const HOSTED_CONCURRENCY: usize = 8;
const MOST_CONCURRENCY: usize = 1024;

/// Runs a contract's rules in Python or JavaScript.
pub trait Judge: Send + Sync {
    /// Gives a verdict for each site. `text` is the whole document. `None` ends the extraction.
    fn judge<'a>(&'a self, sites: &'a [Site], text: &'a str) -> BoxFuture<'a, Option<Verdicts>>;
}

#[derive(Clone, Default)]
pub struct Settings {
    /// Their agreement with the first model raises a field's score.
    pub second_models: Vec<Client>,
    /// How many requests are in flight at most: 8, or 1 for the embedded model.
    pub concurrency: Option<usize>,
    /// The score that each field of an accepted document needs.
    pub threshold: Option<f64>,
    /// The tokens that a request and its reply may have together.
    pub context: Option<usize>,
    /// What the new replies may cost in all. The extraction stops before a request that is expected to pass it.
    pub total_cost_budget: Option<Cost>,
    /// The parameters that the contract has been given. The folder keeps them, to check corrections.
    pub params: Map,
    /// Likewise the repairs, if they are not the contract's own.
    pub repairs: Option<String>,
    pub judge: Option<Arc<dyn Judge>>,
}

/// A contract, and the models that are asked for its values.
pub struct Extraction {
    contract: Contract,
    part_contract: OnceLock<Result<Contract, outvet::Error>>,
    stored_contract: StoredContract,
    /// The first gives the values.
    models: Vec<Model>,
    concurrency: usize,
    requests: Semaphore,
    spending: Option<Spending>,
    threshold: Option<f64>,
    judge: Option<Arc<dyn Judge>>,
    is_batched: bool,
}

impl Extraction {
    /// Fails if no document could be extracted, as when a parameter is missing.
    pub fn new(contract: &Contract, client: Client, settings: Settings) -> Result<Self, Error> {
        let concurrency = settings.concurrency.unwrap_or(if client.is_embedded() { 1 } else { HOSTED_CONCURRENCY });
        check_usage(contract, &settings, concurrency).map_err(Error::Usage)?;
        let contract = contract.with_approval();
        let stored_contract = StoredContract::new(&contract, &settings);
        let mut models: Vec<Model> = Vec::new();
        for client in std::iter::once(client).chain(settings.second_models) {
            if settings.total_cost_budget.is_some() {
                client.require_prices().map_err(|error| Error::Usage(error.to_string()))?;
            }
            let model = Model::new(client, &contract, settings.context)?;
            if models.iter().any(|other| other.identity == model.identity) {
                return Err(Error::Usage(
                    "a model is named twice, and its agreement with itself shows nothing".to_owned(),
                ));
            }
            models.push(model);
        }
        Ok(Self {
            contract,
            part_contract: OnceLock::new(),
            stored_contract,
            models,
            concurrency,
            requests: Semaphore::new(concurrency),
            spending: settings.total_cost_budget.map(Spending::new),
            threshold: settings.threshold,
            judge: settings.judge,
            is_batched: false,
        })
    }

    /// The same extraction, with the client that `batched` makes of each of its own.
    pub(crate) fn in_batches(
        mut self,
        mut batched: impl FnMut(&Client) -> Result<Client, SetupError>,
    ) -> Result<Self, Error> {
        if self.spending.is_some() {
            let reason = "a total budget cannot be kept in batches, which are sent before any reply shows its cost";
            return Err(Error::Usage(format!("{reason}; give a budget for each run instead")));
        }
        for model in &mut self.models {
            model.client = batched(&model.client).map_err(|error| Error::Usage(error.to_string()))?;
        }
        Ok(Self { is_batched: true, ..self })
    }

    /// Extracts the documents into the folder `out`, and asks only for the replies that it does not have yet.
    ///
    /// After an error, or if the future is dropped, the replies are kept and the earlier results stay as they were.
    pub async fn run(
        &self,
        documents: impl Iterator<Item = Document> + Send + 'static,
        out: &Path,
        mut on_progress: impl FnMut(&Summary) + Send,
    ) -> Result<Summary, Error> {
        self.pass(documents, &Store::open(out)?, &mut on_progress).await
    }

    /// Extracts one document, and stores nothing.
    pub async fn extract_one(&self, document: Document) -> Result<Record, Error> {
        let extracted = self.extract(document, None).await?;
        let mut record = extracted.ok_or_else(|| Error::Usage("a batch needs a folder".to_owned()))?.record;
        record.apply_threshold(Thresholds { given: self.threshold, calibrated: None }.in_force());
        Ok(record)
    }

    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    /// The cost of no replies, if there are prices.
    fn no_cost(&self) -> Option<Cost> {
        self.models[0].client.initial_cost().map(|_| Cost::ZERO)
    }

    /// It is compiled when the first long document needs it.
    fn part_contract(&self) -> &Result<Contract, outvet::Error> {
        self.part_contract.get_or_init(|| {
            let contract = parts::contract_for_parts(&self.contract, &self.stored_contract.params)?;
            self.stored_contract.with_repairs(contract)
        })
    }

    /// Goes over the documents once, and writes the results unless some have to wait for a batch.
    pub(crate) async fn pass(
        &self,
        documents: impl Iterator<Item = Document> + Send + 'static,
        store: &Store,
        on_progress: &mut (dyn FnMut(&Summary) + Send),
    ) -> Result<Summary, Error> {
        // The results need it, and a mistake should show before anything is paid for.
        _ = self.stored_contract.compile()?;
        let threshold = Thresholds { given: self.threshold, ..Thresholds::read(&store.dir)? }.in_force();
        let mut summary = Summary { threshold, cost: self.no_cost(), ..Summary::default() };
        let mut records = Records::new(store)?;
        let (reader, documents) = read_ahead(documents);
        let tasks = documents.enumerate().map(|(place, document)| self.extract_into(store, place, document));
        let mut finished = pin!(tasks.buffer_unordered(self.concurrency));
        while let Some(next) = finished.next().await {
            match next? {
                (place, text, Some(Extracted { record, provider_error })) => {
                    let mut entry = Entry { record, text };
                    records.push(place, &entry)?;
                    entry.record.apply_threshold(threshold);
                    summary.count(entry.record.status);
                    summary.provider_errors += usize::from(provider_error.is_some());
                    summary.provider_error = summary.provider_error.or(provider_error);
                }
                (_, _, None) => summary.waiting += 1,
            }
            let paid = store.paid();
            summary.replies = paid.replies;
            summary.usage = paid.usage;
            summary.cost = paid.cost.or(summary.cost);
            on_progress(&summary);
        }
        reader.await.map_err(|panic| Error::io("read the documents")(panic.into()))?;
        if summary.waiting > 0 {
            return Ok(summary);
        }
        records.commit(&self.stored_contract)?;
        Thresholds::update(&store.dir, |thresholds| thresholds.given = self.threshold)?;
        let Summary { accepted, review, failed, threshold, .. } = publish(&store.dir)?;
        Ok(Summary { accepted, review, failed, threshold, ..summary })
    }

    /// Gives the document's place back, with the offset of its text.
    async fn extract_into(
        &self,
        store: &Store,
        place: usize,
        document: Document,
    ) -> Result<(usize, Option<u64>, Option<Extracted>), Error> {
        let text = document.content.as_ref().ok().map(|text| store.keep_text(text)).transpose()?;
        Ok((place, text, self.extract(document, Some(store)).await?))
    }

    /// `None` means that the document waits for a batch.
    async fn extract(&self, document: Document, store: Option<&Store>) -> Result<Option<Extracted>, Error> {
        match document.content {
            Ok(text) => Task::new(self, store, &text).extract(document.id).await,
            Err(cause) => {
                let record = Record { cost: self.no_cost(), ..Record::failed(document.id, cause) };
                Ok(Some(Extracted { record, provider_error: None }))
            }
        }
    }
}

fn check_usage(contract: &Contract, settings: &Settings, concurrency: usize) -> Result<(), String> {
    if !(1..=MOST_CONCURRENCY).contains(&concurrency) {
        Err(format!("the concurrency must be from 1 to {MOST_CONCURRENCY}"))
    } else if settings.threshold.is_some_and(|threshold| !(0.0..=1.0).contains(&threshold)) {
        Err("the threshold must be from 0 to 1".to_owned())
    } else if settings.total_cost_budget.is_some_and(|budget| [Cost::ZERO, Cost::UNKNOWN].contains(&budget)) {
        Err("a budget in money must be a number above 0".to_owned())
    } else if settings.context == Some(0) {
        Err("the context must be above 0".to_owned())
    } else if internal::sources_of(contract).get("input").is_some() {
        Err("the source `input` is each document's own text, so it cannot be given".to_owned())
    } else {
        Ok(())
    }
}

/// Reads on a thread of its own, since a PDF takes a while, and fails a document whose id is taken.
fn read_ahead(
    documents: impl Iterator<Item = Document> + Send + 'static,
) -> (JoinHandle<()>, impl Stream<Item = Document>) {
    let (sender, mut receiver) = mpsc::channel(1);
    let reader = tokio::task::spawn_blocking(move || {
        let mut ids = HashSet::new();
        for mut document in documents {
            if !ids.insert(Key::of(&document.id)) {
                document.content = Err("an earlier document has the same id".to_owned());
            }
            if sender.blocking_send(document).is_err() {
                break;
            }
        }
    });
    (reader, stream::poll_fn(move |context| receiver.poll_recv(context)))
}
