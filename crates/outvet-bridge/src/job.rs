//! A run on a thread of outvet's, which the host follows step by step.

use std::sync::Arc;
use std::time::Duration;

use outvet::internal::Verdicts;
use outvet::{Attempt, Contract, Conversation, Provisional, Reply, Request, Run, RunResult, Value};
use outvet_providers::{Event, is_format_rejection};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::AbortHandle;

use crate::handle::Site;
use crate::options::RunOptions;
use crate::own_client::{OwnClient, SdkCall, read_returned, without_secrets};
use crate::process::{self, Process};
use crate::{Failure, Handle, from_json, to_json};

/// What the host is told, as `{"type": …}` with these fields. The first two wait for [`Job::answer`].
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Step<'s> {
    /// Call the model: a function with `request`, or an SDK as `sdk` says. Answer `{"returned": {value, secrets}}` or
    /// `{"error": {message, status?, secrets}}`, where `secrets` are the keys and headers that the client sent.
    Request {
        request: &'s Request,
        sdk: Option<SdkCall>,
    },
    /// Answer `{"verdicts": …}`, with a list of violations for each site.
    Judge {
        sites: Vec<Site<'s>>,
    },
    /// The provisional output so far is void.
    Reset {
        attempt: usize,
    },
    Partial {
        value: &'s Value,
    },
    Item {
        path: &'s str,
        value: &'s Value,
    },
    Warning {
        message: &'s str,
    },
    Attempt {
        attempt: &'s Attempt,
    },
    /// The last step, or else `failure` is.
    Done {
        result: &'s RunResult,
        conversation: &'s Conversation,
        /// Why there is no value.
        message: Option<String>,
    },
    Failure {
        failure: Failure,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Returned { value: serde_json::Value, secrets: Vec<String> },
    Error { message: String, status: Option<u16>, secrets: Vec<String> },
    Verdicts(Verdicts),
}

/// Dropping it cancels the run.
pub struct Job {
    process: &'static Process,
    steps: Arc<Mutex<UnboundedReceiver<String>>>,
    answers: UnboundedSender<Answer>,
    task: AbortHandle,
}

impl Job {
    /// `options` has the fields of `RunOptions`.
    pub fn start(handle: &Handle, options: &str) -> Result<Self, Failure> {
        let (options, process, contract): (RunOptions, _, _) =
            (from_json(options)?, Process::current()?, handle.0.clone());
        handle.require_params()?;
        let ((tell, steps), (answers, hear)) = (unbounded_channel(), unbounded_channel());
        let task = process.runtime.spawn(async move {
            let mut line = Line { tell, hear, options };
            match line.drive(contract, process).await {
                Ok(result) => {
                    let reason = (!result.ok).then(|| result.clone().into_value().err()).flatten();
                    let message = reason.map(|reason| reason.to_string());
                    line.say(&Step::Done { result: &result, conversation: &result.conversation, message });
                }
                Err(failure) => line.say(&Step::Failure { failure }),
            }
        });
        Ok(Self { process, steps: Arc::new(Mutex::new(steps)), answers, task: task.abort_handle() })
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

/// The run's end of the talk with the host.
struct Line {
    tell: UnboundedSender<String>,
    hear: UnboundedReceiver<Answer>,
    options: RunOptions,
}

fn out_of_turn() -> Failure {
    Failure::new("internal", "the answer does not fit the step")
}

impl Line {
    fn say(&self, step: &Step<'_>) {
        _ = self.tell.send(to_json(step));
    }

    async fn drive(&mut self, contract: Contract, process: &'static Process) -> Result<RunResult, Failure> {
        let conversation = std::mem::take(&mut self.options.conversation);
        if let Some(description) = &self.options.client {
            let client = OwnClient::new(description, &self.options)?;
            return self.drive_own_client(&client, &contract, conversation).await;
        }
        let model =
            self.options.model.clone().or_else(|| std::env::var("OUTVET_MODEL").ok()).filter(|model| !model.is_empty());
        let unnamed = "name a model, such as `openai:gpt-5.4-mini`, or `local` to download and run the embedded one";
        let (model, options) = (model.ok_or_else(|| Failure::new("usage", unnamed))?, self.options.for_client()?);
        let client = match process::is_embedded(&model) {
            true => tokio::task::spawn_blocking(move || process.client(&model, options))
                .await
                .map_err(|panic| Failure::new("internal", panic))?,
            false => process.client(&model, options),
        };
        let ((mut session, mut run), mut attempt) = (client?.start(&contract, conversation)?, 0);
        loop {
            let line = &*self;
            let Some(reply) = session.ask(&mut run, &mut |event| line.relay(&event, &mut attempt)).await else { break };
            self.check(&mut run, reply).await?;
        }
        Ok(run.finish())
    }

    fn relay(&self, event: &Event<'_>, attempt: &mut usize) {
        *attempt = if let Event::Asking(number) = event { *number } else { *attempt };
        match event {
            Event::Asking(2..) | Event::Discard => self.say(&Step::Reset { attempt: *attempt }),
            Event::Provisional(Provisional::Value(value)) => self.say(&Step::Partial { value }),
            Event::Provisional(Provisional::Item { path, value }) => self.say(&Step::Item { path, value }),
            Event::Warning(message) => self.say(&Step::Warning { message }),
            Event::Checked(attempt) if self.options.report_attempts => self.say(&Step::Attempt { attempt }),
            _ => {}
        }
    }

    async fn check(&mut self, run: &mut Run, reply: Reply) -> Result<(), Failure> {
        let pending = run.begin_reply(reply);
        let sites = Site::all(pending.sites());
        let mut verdicts = Vec::new();
        if !sites.is_empty() {
            self.say(&Step::Judge { sites });
            let Some(Answer::Verdicts(given)) = self.hear.recv().await else { return Err(out_of_turn()) };
            verdicts = given;
        }
        run.resume_reply(pending, &verdicts);
        run.attempts().last().into_iter().for_each(|attempt| self.relay(&Event::Checked(attempt), &mut 0));
        Ok(())
    }

    async fn drive_own_client(
        &mut self,
        client: &OwnClient,
        contract: &Contract,
        conversation: Conversation,
    ) -> Result<RunResult, Failure> {
        let lowered = client.profile().map(|profile| contract.for_provider(profile)).transpose()?;
        let mut run = lowered.as_ref().unwrap_or(contract).start(conversation)?;
        while let Some(request) = run.request() {
            self.say(&Step::Request { request, sdk: client.sdk_call(request)? });
            let reply = match self.hear.recv().await {
                Some(Answer::Returned { value, secrets }) => {
                    read_returned(value)?.map_err(|message| without_secrets(&message, &secrets))
                }
                Some(Answer::Error { message, status, secrets }) => {
                    let message = without_secrets(&message, &secrets);
                    if status.is_some_and(|status| is_format_rejection(status, &message)) && run.step_down(&message) {
                        continue;
                    }
                    Err(client.explain(message, status))
                }
                _ => return Err(out_of_turn()),
            };
            match reply {
                Ok(reply) => self.check(&mut run, reply).await?,
                Err(message) => run.handle_error(message),
            }
        }
        Ok(run.finish())
    }
}
