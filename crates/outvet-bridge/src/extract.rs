//! An extraction, for which the host supplies the documents that are in memory and runs its own rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use outvet::internal::{self, Verdicts};
use outvet::{Contract, Cost, Map, Sources, Usage, Value};
use outvet_extract::input::{self, Inputs, ReadOptions};
use outvet_extract::{Document, Error, Extraction, Judge, Settings, Status, Summary, Text};
use outvet_providers::Options;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::channel::{Answer, Channel, Step};
use crate::handle::Site;
use crate::options::RunOptions;
use crate::process::Process;
use crate::{Failure, job, to_json};

/// What the host asks of an extraction.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Plan {
    /// Without them, the host is asked for each document.
    paths: Option<Vec<PathBuf>>,
    /// Without it nothing is stored, and the host is told each record.
    out: Option<PathBuf>,
    pub run: RunOptions,
    second_models: Vec<String>,
    concurrency: Option<usize>,
    threshold: Option<f64>,
    context_tokens: Option<usize>,
    total_cost_budget: Option<Cost>,
    field: Option<String>,
    id: Option<String>,
    encoding: Option<String>,
    /// The contract has these two already. They are stored, for `outvet review`.
    params: Option<Value>,
    repairs: Option<String>,
    has_rules: bool,
    report_progress: bool,
}

/// A document from the host's memory.
#[derive(Deserialize)]
pub(crate) struct HostDocument {
    id: String,
    #[serde(flatten)]
    content: Content,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Text(String),
    /// A file's bytes, in base64. The id's extension tells its kind.
    Data(String),
    /// Why the host cannot pass it on.
    Error(String),
}

#[derive(Default, Serialize)]
pub(crate) struct Counts {
    accepted: usize,
    review: usize,
    failed: usize,
}

impl From<&Summary> for Counts {
    fn from(summary: &Summary) -> Self {
        Self { accepted: summary.accepted, review: summary.review, failed: summary.failed }
    }
}

type Totals = (Counts, Usage, Option<Cost>);

/// A step as JSON, and where its answer goes.
type Question = (String, oneshot::Sender<Answer>);

/// Many documents are worked on at once, and their questions queue here, since the host answers one at a time.
#[derive(Clone)]
struct Host(UnboundedSender<Question>);

impl Host {
    /// The answer fails once the extraction has been dropped.
    fn ask(&self, step: &Step<'_>) -> oneshot::Receiver<Answer> {
        let (sender, answer) = oneshot::channel();
        _ = self.0.send((to_json(step), sender));
        answer
    }

    /// It blocks, as the reading of files does.
    fn documents(self, encoding: Option<String>) -> impl Iterator<Item = Document> + Send + 'static {
        std::iter::from_fn(move || match self.ask(&Step::Document).blocking_recv() {
            Ok(Answer::Document(document)) => Some(document?.read(encoding.as_deref())),
            _ => None,
        })
    }
}

impl Judge for Host {
    fn judge<'a>(&'a self, sites: &'a [internal::Site], text: &'a str) -> BoxFuture<'a, Option<Verdicts>> {
        let answer = self.ask(&Step::Judge { sites: Site::all(sites), text: Some(text) });
        Box::pin(async {
            match answer.await {
                Ok(Answer::Verdicts(verdicts)) => Some(verdicts),
                _ => None,
            }
        })
    }
}

impl HostDocument {
    fn read(self, encoding: Option<&str>) -> Document {
        let content = match self.content {
            Content::Text(text) if text.trim().is_empty() => Err("the text is empty".to_owned()),
            Content::Text(text) if text.len() > Sources::MAX_BYTES => {
                Err(format!("the text is larger than the limit of {} MiB", Sources::MAX_BYTES >> 20))
            }
            Content::Text(text) => Ok(Text { text, attachment: None }),
            Content::Data(data) => {
                let bytes = BASE64_STANDARD.decode(data).map_err(|error| error.to_string());
                bytes.and_then(|bytes| input::read_bytes(&self.id, bytes, encoding))
            }
            Content::Error(cause) => Err(cause),
        };
        Document { id: self.id, content }
    }
}

/// Runs the extraction to its end, and tells the host of that.
pub(crate) async fn extract(
    channel: &Channel,
    process: &'static Process,
    contract: &Contract,
    plan: Plan,
    client_options: Options,
) -> Result<(), Failure> {
    let (sender, questions) = unbounded_channel();
    let host = Host(sender);
    let work = async {
        let extraction = prepare(process, contract, &plan, client_options, &host).await?;
        match &plan.out {
            Some(out) => into_folder(&extraction, channel, &plan, out, &host).await,
            None => into_steps(&extraction, channel, &host).await,
        }
    };
    let (counts, usage, cost) = tokio::select! {
        ended = work => ended?,
        () = relay(channel, questions) => return Err(Failure::new("internal", "the host gave no answer")),
    };
    channel.send(&Step::Extracted { counts, usage, cost });
    Ok(())
}

/// Ends only if the host has gone.
async fn relay(channel: &Channel, mut questions: UnboundedReceiver<Question>) {
    while let Some((step, asker)) = questions.recv().await {
        _ = channel.steps.send(step);
        let Some(answer) = channel.receive().await else { return };
        _ = asker.send(answer);
    }
}

async fn prepare(
    process: &'static Process,
    contract: &Contract,
    plan: &Plan,
    client_options: Options,
    host: &Host,
) -> Result<Extraction, Failure> {
    let client = job::connect(process, plan.run.model.clone(), client_options).await?;
    let first = client.clone();
    let names = plan.second_models.clone();
    let second_models = blocking(move || names.iter().map(|name| process.beside(&first, name)).collect()).await?;
    let settings = Settings {
        second_models,
        concurrency: plan.concurrency,
        threshold: plan.threshold,
        context: plan.context_tokens,
        total_cost_budget: plan.total_cost_budget,
        params: declared_params(contract, plan.params.as_ref()),
        repairs: plan.repairs.clone(),
        judge: plan.has_rules.then(|| Arc::new(host.clone()) as Arc<dyn Judge>),
    };
    Ok(Extraction::new(contract, client, settings)?)
}

/// The others are for the host's rules alone, and have no place on disk.
fn declared_params(contract: &Contract, given: Option<&Value>) -> Map {
    let mut params = Map::default();
    for name in contract.param_names() {
        if let Some(value) = given.and_then(|given| given.get(name)) {
            params.insert(name, value.clone());
        }
    }
    params
}

async fn into_folder(
    extraction: &Extraction,
    channel: &Channel,
    plan: &Plan,
    out: &Path,
    host: &Host,
) -> Result<Totals, Failure> {
    let documents: Box<dyn Iterator<Item = Document> + Send> = match &plan.paths {
        Some(paths) => Box::new(find(paths.clone(), plan, out.to_owned()).await?.documents()),
        None => Box::new(host.clone().documents(plan.encoding.clone())),
    };
    let on_progress = |summary: &Summary| {
        if plan.report_progress {
            channel.send(&Step::Progress { counts: summary.into() });
        }
    };
    let summary = extraction.run(documents, out, on_progress).await?;
    Ok((Counts::from(&summary), summary.usage, summary.cost))
}

async fn find(paths: Vec<PathBuf>, plan: &Plan, out: PathBuf) -> Result<Inputs, Failure> {
    let usual = ReadOptions::default();
    let options = ReadOptions {
        field: plan.field.clone().unwrap_or(usual.field),
        id: plan.id.clone().unwrap_or(usual.id),
        encoding: plan.encoding.clone(),
    };
    blocking(move || Inputs::find(&paths, &options, &out).map_err(|mistake| Failure::new("usage", mistake))).await
}

/// The records come in the order of the documents.
async fn into_steps(extraction: &Extraction, channel: &Channel, host: &Host) -> Result<Totals, Failure> {
    let documents = stream::unfold((), |()| async {
        match host.ask(&Step::Document).await {
            Ok(Answer::Document(document)) => Some((document?.read(None), ())),
            _ => None,
        }
    });
    let mut records =
        documents.map(|document| extraction.extract_one(document)).buffered(extraction.concurrency()).boxed();
    let mut counts = Counts::default();
    let mut usage = Usage::default();
    let mut cost = None;
    while let Some(record) = records.next().await.transpose()? {
        match record.status {
            Status::Accepted => counts.accepted += 1,
            Status::Review => counts.review += 1,
            _ => counts.failed += 1,
        }
        usage += record.usage;
        Cost::accrue(&mut cost, record.cost);
        channel.send(&Step::Record { record: &record });
    }
    Ok((counts, usage, cost))
}

/// Walking a folder, or loading the embedded model, would hold up other runs.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Failure> + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| Failure::new("internal", panic))?
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Contract(error) => error.into(),
            Error::Usage(message) => Self::new("usage", message),
            Error::Provider(message) => Self::new("model", message),
            stopped @ Error::Budget { .. } => Self::new("budget", stopped),
            error => Self::new("io", error),
        }
    }
}
