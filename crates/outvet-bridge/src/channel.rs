//! The messages between a run and the host, and the observer that sends them.

use outvet::internal::{self, Verdicts};
use outvet::{Attempt, Conversation, Cost, Provisional, Request, RunResult, Usage, Value};
use outvet_extract::Record;
use outvet_providers::{Event, Observer, trace};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use crate::extract::{Counts, HostDocument};
use crate::handle::Site;
use crate::own_client::SdkCall;
use crate::{Failure, to_json};

/// What the host is told, as `{"type": …}` with these fields. The first four wait for an [`Answer`].
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Step<'s> {
    /// Call the model: a function with `request`, or an SDK as `sdk` says. Answer `{"returned": {value, secrets}}` or
    /// `{"error": {message, status?, secrets}}`, where `secrets` are the keys and headers that the client sent. If
    /// `sdk.stream` is set, answer `{"opened": {secrets}}` in place of `returned`.
    Request {
        request: &'s Request,
        sdk: Option<SdkCall>,
    },
    /// Take the next event from the open stream. Answer `{"event": …}`, `"end"` if there is none, or `error`.
    Read,
    /// Answer `{"verdicts": …}`, with a list of violations for each site.
    Judge {
        sites: Vec<Site<'s>>,
        /// In an extraction, the document that the value came from.
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<&'s str>,
    },
    /// Answer `{"document": {id, text | data | error}}`, or `{"document": null}` if there is no more.
    Document,
    /// Close the open stream.
    Close,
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
        /// What the provider sent, as JSON text.
        response: Option<&'s str>,
    },
    /// The last step, or else `failure` is.
    Done {
        result: &'s RunResult,
        conversation: &'s Conversation,
        /// For each attempt, what the provider sent, as JSON text.
        responses: Vec<Option<&'s str>>,
        /// Why there is no value.
        message: Option<String>,
        /// The caller's function returned `text` beside a key that is not known.
        has_unknown_key: bool,
    },
    Progress {
        counts: Counts,
    },
    /// The next document's record, in an extraction that has no folder.
    Record {
        record: &'s Record,
    },
    /// An extraction's last step, in place of `done`.
    Extracted {
        counts: Counts,
        usage: Usage,
        #[serde(skip_serializing_if = "Option::is_none")]
        cost: Option<Cost>,
    },
    Span {
        span: trace::Record,
    },
    Failure {
        failure: Failure,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Returned { value: serde_json::Value, secrets: Vec<String> },
    Error { message: String, status: Option<u16>, secrets: Vec<String> },
    Opened { secrets: Vec<String> },
    Event(Box<RawValue>),
    End,
    Verdicts(Verdicts),
    Document(Option<HostDocument>),
}

/// The run's end of the exchange with the host. The model and the observer share it.
pub(crate) struct Channel {
    pub steps: UnboundedSender<String>,
    pub answers: Mutex<UnboundedReceiver<Answer>>,
}

impl Channel {
    pub fn send(&self, step: &Step<'_>) {
        // A host that has dropped the job needs no more steps.
        _ = self.steps.send(to_json(step));
    }

    pub async fn receive(&self) -> Option<Answer> {
        self.answers.lock().await.recv().await
    }
}

/// Passes a run's events on to the host, and has the host run its rules.
pub(crate) struct HostObserver<'c> {
    pub channel: &'c Channel,
    pub reports_attempts: bool,
    /// The number of the attempt in progress.
    pub attempt: usize,
}

impl Observer for HostObserver<'_> {
    fn event(&mut self, event: Event<'_>) {
        if let Event::Asking(number) = event {
            self.attempt = number;
        }
        let step = match event {
            Event::Asking(2..) | Event::Discard => Step::Reset { attempt: self.attempt },
            Event::Provisional(Provisional::Value(value)) => Step::Partial { value },
            Event::Provisional(Provisional::Item { path, value }) => Step::Item { path, value },
            Event::Warning(message) => Step::Warning { message },
            Event::Checked(attempt) if self.reports_attempts => {
                Step::Attempt { attempt, response: attempt.response.as_deref() }
            }
            _ => return,
        };
        self.channel.send(&step);
    }

    async fn judge(&mut self, sites: &[internal::Site]) -> Option<Verdicts> {
        self.channel.send(&Step::Judge { sites: Site::all(sites), text: None });
        match self.channel.receive().await? {
            Answer::Verdicts(verdicts) => Some(verdicts),
            _ => None,
        }
    }
}
