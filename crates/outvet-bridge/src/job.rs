//! A run or an extraction on a thread of outvet's, which the host follows step by step.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use outvet::{Contract, Conversation, RunResult};
use outvet_providers::{Client, Model, Options, drive};
use tokio::sync::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::AbortHandle;

use crate::channel::{Answer, Channel, HostObserver, Step};
use crate::extract::{Plan, extract};
use crate::options::RunOptions;
use crate::own_client::{HostModel, OwnClient};
use crate::process::{self, Process};
use crate::trace::HostTrace;
use crate::{Failure, Handle, from_json, to_json};

/// Dropping it cancels the run.
pub struct Job {
    process: &'static Process,
    steps: Arc<Mutex<UnboundedReceiver<String>>>,
    answers: UnboundedSender<Answer>,
    task: AbortHandle,
}

impl Job {
    /// `options` has the fields of `RunOptions`. The handle that comes back has the run's sources.
    pub fn start(handle: &Handle, options: &str) -> Result<(Self, Handle), Failure> {
        let mut options: RunOptions = from_json(options)?;
        let client_options = options.client_options()?;
        let process = Process::current()?;
        handle.0.require_params()?;
        let conversation = options.conversation()?;
        let given = options.sources.as_ref().map(|sources| handle.with_sources(sources.get())).transpose()?;
        let contract = given.as_ref().unwrap_or(handle).0.with_conversation(&conversation)?;
        let bound = Handle(contract.clone());
        let job = Self::spawn(process, &mem::take(&mut options.trace), |channel| async move {
            match run(&channel, process, &contract, conversation, options, client_options).await {
                Ok(Ended { result, has_unknown_key }) => {
                    let message = why_no_value(&result);
                    channel.send(&Step::Done {
                        result: &result,
                        conversation: &result.conversation,
                        responses: result.attempts.iter().map(|attempt| attempt.response.as_deref()).collect(),
                        message,
                        has_unknown_key,
                    });
                }
                Err(failure) => channel.send(&Step::Failure { failure }),
            }
        });
        Ok((job, bound))
    }

    /// `plan` has the fields of `Plan`. The steps run out only once the folder is free, after a cancellation too.
    pub fn extract(handle: &Handle, plan: &str) -> Result<Self, Failure> {
        let mut plan: Plan = from_json(plan)?;
        let client_options = plan.run.client_options()?;
        let process = Process::current()?;
        handle.0.require_params()?;
        let contract = handle.0.clone();
        Ok(Self::spawn(process, &mem::take(&mut plan.run.trace), |channel| async move {
            if let Err(failure) = extract(&channel, process, &contract, plan, client_options).await {
                channel.send(&Step::Failure { failure });
            }
        }))
    }

    fn spawn<Work>(process: &'static Process, trace: &HostTrace, work: impl FnOnce(Channel) -> Work) -> Self
    where
        Work: Future<Output = ()> + Send + 'static,
    {
        let (step_sender, steps) = unbounded_channel();
        let (answers, answer_receiver) = unbounded_channel();
        let channel = Channel { steps: step_sender, answers: Mutex::new(answer_receiver) };
        let task = process.runtime.spawn(trace.parent(&channel).scope(work(channel)));
        Self { process, steps: Arc::new(Mutex::new(steps)), answers, task: task.abort_handle() }
    }

    /// The next step. After a cancellation or a panic it is a failure.
    pub fn next(&self) -> impl Future<Output = String> + Send + 'static {
        let steps = self.steps.clone();
        async move {
            let stopped =
                || to_json(&Step::Failure { failure: Failure::new("internal", "the run stopped without a result") });
            steps.lock().await.recv().await.unwrap_or_else(stopped)
        }
    }

    /// Blocks for at most `patience`, so that the host can look for signals in between.
    pub fn next_within(&self, patience: Duration) -> Option<String> {
        self.process.runtime.block_on(async { tokio::time::timeout(patience, self.next()).await.ok() })
    }

    /// Calls back on a thread of outvet's.
    pub fn next_then(&self, callback: impl FnOnce(String) + Send + 'static) {
        let next = self.next();
        self.process.runtime.spawn(async move { callback(next.await) });
    }

    pub fn answer(&self, answer: &str) -> Result<(), Failure> {
        // A run that has ended needs no answer.
        _ = self.answers.send(from_json(answer)?);
        Ok(())
    }

    pub fn cancel(&self) {
        self.task.abort();
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
    }
}

struct Ended {
    result: RunResult,
    has_unknown_key: bool,
}

/// Runs the contract on the caller's own client if there is one, and else on one of outvet's.
async fn run(
    channel: &Channel,
    process: &'static Process,
    contract: &Contract,
    conversation: Conversation,
    options: RunOptions,
    client_options: Options,
) -> Result<Ended, Failure> {
    let mut observer = HostObserver { channel, reports_attempts: options.report_attempts, attempt: 0 };
    if let Some(description) = &options.client {
        let client = OwnClient::new(description, options.model.as_deref().unwrap_or_default(), client_options)?;
        let mut model = HostModel { client, channel, has_unknown_key: false };
        let mut run = match model.profile() {
            Some(profile) => contract.for_provider(profile)?.start(conversation)?,
            None => contract.start(conversation)?,
        };
        if let Some(warning) = run.request().and_then(|request| model.client.left_out(request)) {
            channel.send(&Step::Warning { message: &warning });
            run.warn(warning);
        }
        let result = drive(run, &mut model, &mut observer).await?;
        return Ok(Ended { result, has_unknown_key: model.has_unknown_key });
    }
    let client = connect(process, options.model, client_options).await?;
    let (mut session, run) = client.start(contract, conversation)?;
    let Ok(result) = drive(run, &mut session, &mut observer).await;
    Ok(Ended { result, has_unknown_key: false })
}

pub(crate) async fn connect(
    process: &'static Process,
    model: Option<String>,
    options: Options,
) -> Result<Client, Failure> {
    let model = model.or_else(|| std::env::var("OUTVET_MODEL").ok()).unwrap_or_default();
    if model.is_empty() {
        let message = "name a model, such as `openai:gpt-5.4-mini`, or `local` to download and run the embedded one";
        return Err(Failure::new("usage", message));
    }
    if !process::is_embedded(&model) {
        return process.client(&model, options);
    }
    // Loading the embedded model blocks, which would hold up other runs.
    let loading = tokio::task::spawn_blocking(move || process.client(&model, options));
    loading.await.map_err(|panic| Failure::new("internal", panic))?
}

fn why_no_value(result: &RunResult) -> Option<String> {
    if result.ok {
        return None;
    }
    result.clone().into_value().err().map(|reason| reason.to_string())
}
