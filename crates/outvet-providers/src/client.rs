//! Drives the loop against one model.

use std::sync::Arc;

use backon::{BackoffBuilder, ExponentialBuilder};
use outvet::{Attempt, Contract, Conversation, Reply, Request, RunResult};

use crate::error::{Cause, Failure};
use crate::http::Http;
use crate::{Options, SetupError, api};

/// What happens during a run, for display and logging.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'e> {
    /// The model is about to be asked. The number counts from 1.
    Asking(usize),
    /// More of the reply, which has not been checked.
    Text(&'e str),
    /// A reply has been checked.
    Checked(&'e Attempt),
}

enum Backend {
    Http(Http),
    #[cfg(feature = "local")]
    Local(crate::local::Local),
}

/// One model. Clones share its connections, or its weights.
#[derive(Clone)]
pub struct Client {
    backend: Arc<Backend>,
    model: String,
    options: Options,
}

impl Client {
    /// `model` is `PROVIDER:NAME`, or `local` for the embedded model, which this call downloads once and loads.
    pub fn new(model: &str) -> Result<Self, SetupError> {
        Self::with_options(model, Options::default())
    }

    pub fn with_options(model: &str, options: Options) -> Result<Self, SetupError> {
        let (provider, name) = model.split_once(':').unwrap_or((model, ""));
        let backend = match provider {
            #[cfg(feature = "local")]
            "local" => Backend::Local(crate::local::Local::load(name, &options)?),
            "openai-chat" => Backend::Http(Http::new(&options)?),
            _ => return Err(SetupError::Usage(format!("unknown provider `{provider}`"))),
        };
        Ok(Self { backend: Arc::new(backend), model: name.to_owned(), options })
    }

    /// Asks until a reply satisfies the contract or the attempts are spent. Dropping the future cancels the request.
    ///
    /// The error is a mistake of the caller's, such as a missing parameter. How the run ended is in the result.
    pub async fn run<T>(
        &self,
        contract: &Contract<T>,
        conversation: impl Into<Conversation>,
    ) -> Result<RunResult<T>, outvet::Error> {
        self.run_observed(contract, conversation, |_| {}).await
    }

    /// As [`Self::run`], telling `observer` what happens.
    pub async fn run_observed<T>(
        &self,
        contract: &Contract<T>,
        conversation: impl Into<Conversation>,
        mut observer: impl FnMut(Event<'_>) + Send,
    ) -> Result<RunResult<T>, outvet::Error> {
        let mut run = contract.start(conversation)?;
        while let Some(request) = run.request() {
            observer(Event::Asking(request.attempt));
            match self.complete(request, &mut |text| observer(Event::Text(text))).await {
                Ok(reply) => {
                    run.handle_reply(reply);
                    run.attempts().last().into_iter().for_each(|attempt| observer(Event::Checked(attempt)));
                }
                Err(failure) => run.handle_error(failure.message),
            }
        }
        Ok(run.finish())
    }

    async fn complete(&self, request: &Request, on_text: &mut (dyn FnMut(&str) + Send)) -> Result<Reply, Failure> {
        let http = match &*self.backend {
            Backend::Http(http) => http,
            #[cfg(feature = "local")]
            Backend::Local(local) => return local.complete(request, &self.options, on_text).await,
        };
        let body = api::chat::encode(request, &self.model, &self.options);
        let mut waits = ExponentialBuilder::new().with_max_times(self.options.retries).build();
        loop {
            match (http.post(&body).await, waits.next()) {
                (Err(Failure { cause: Cause::Transient(asked), .. }), Some(wait)) => {
                    tokio::time::sleep(asked.unwrap_or(wait)).await
                }
                (answer, _) => return api::chat::decode(&answer?).inspect(|reply| on_text(&reply.text)),
            }
        }
    }
}
