//! The loop of asking, checking and feeding back, as a state machine without I/O.

mod message;
mod result;

pub use message::{Conversation, Finish, Message, Reply, Request, Role, Usage};
pub use result::{Attempt, NoValue, Outcome, RunResult};

use std::fmt::Display;

use crate::contract::Contract;
use crate::error::{Error, Problem};
use crate::json::Value;
use crate::report::{Report, Stage};

/// A run in progress, for those who call the model themselves.
///
/// While [`Run::request`] gives a request, send it, and pass the answer to [`Run::handle_reply`] or
/// [`Run::handle_error`]. Then call [`Run::finish`].
pub struct Run<T = Value> {
    contract: Contract<T>,
    request: Request,
    result: RunResult<T>,
    is_over: bool,
}

impl<T> Contract<T> {
    /// Starts a run that the caller drives. It fails if a parameter is missing, before any model is asked.
    pub fn start(&self, conversation: impl Into<Conversation>) -> Result<Run<T>, Error> {
        let (own_system, messages): (Vec<_>, Vec<_>) =
            conversation.into().messages.into_iter().partition(|message| message.role == Role::System);
        if messages.last().is_none_or(|last| last.role != Role::User) {
            return Err(Error::usage(Problem::new("the conversation must end on a turn of the user's")));
        }
        let system = own_system
            .iter()
            .map(|message| message.content.clone())
            .chain([self.prompt()?])
            .collect::<Vec<_>>()
            .join("\n\n");
        let name =
            self.name().chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(64).collect();
        Ok(Run {
            contract: self.clone(),
            request: Request { name, system, messages, schema: Some(self.compiled.document.clone()), attempt: 1 },
            result: RunResult {
                ok: false,
                outcome: Outcome::Exhausted,
                value: None,
                error: None,
                usage: Usage::default(),
                attempts: Vec::new(),
                conversation: own_system.into(),
            },
            is_over: false,
        })
    }

    /// Runs the whole loop with any function as the model.
    pub fn run_with<R: Into<Reply>, E: Display>(
        &self,
        conversation: impl Into<Conversation>,
        mut model: impl FnMut(&Request) -> Result<R, E>,
    ) -> Result<RunResult<T>, Error> {
        let mut run = self.start(conversation)?;
        while let Some(request) = run.request() {
            match model(request) {
                Ok(reply) => run.handle_reply(reply),
                Err(error) => run.handle_error(error),
            }
        }
        Ok(run.finish())
    }
}

impl<T> Run<T> {
    /// What to ask next, or `None` once the run is over.
    pub fn request(&self) -> Option<&Request> {
        (!self.is_over).then_some(&self.request)
    }

    /// The attempts so far.
    pub fn attempts(&self) -> &[Attempt] {
        &self.result.attempts
    }

    /// Checks the answer to the current request. It is ignored once the run is over.
    pub fn handle_reply(&mut self, reply: impl Into<Reply>) {
        if self.is_over {
            return;
        }
        let reply = reply.into();
        let stopped = |kind| {
            self.contract.refuse(&reply.text, self.contract.compiled.language.issue(Stage::Syntax, kind, kind, &[]))
        };
        let (report, ending) = match reply.finish {
            Finish::Complete => (self.check(&reply.text), None),
            Finish::Truncated => {
                (self.contract.refuse_truncated(&reply.text).with_value(None), Some(Outcome::Truncated))
            }
            Finish::Refused => (stopped("refused"), Some(Outcome::Refused)),
            Finish::Filtered => (stopped("filtered"), Some(Outcome::Filtered)),
        };
        let is_last = self.request.attempt >= self.contract.attempts;
        // Some providers refuse an empty turn.
        self.request.messages.push(Message::assistant(if reply.text.trim().is_empty() { "…" } else { &reply.text }));
        match ending.or(report.valid.then_some(Outcome::Completed)).or(is_last.then_some(Outcome::Exhausted)) {
            Some(outcome) => self.end(outcome),
            None => {
                self.request.messages.push(Message::user(report.feedback.clone().unwrap_or_default()));
                self.request.attempt += 1;
            }
        }
        self.result.usage += reply.usage;
        self.result.attempts.push(Attempt { reply: reply.text, report, usage: reply.usage });
    }

    fn check(&mut self, reply: &str) -> Report {
        let contract = &self.contract;
        let mut report = contract
            .examine(reply, |subject, findings| Some((subject.tape.to_value(0), contract.build(subject, findings)?)));
        let json;
        (json, self.result.value) = report.value.take().unzip();
        report.with_value(json)
    }

    /// Ends the run because the model could not be reached. Retries of the transport come before this.
    pub fn handle_error(&mut self, error: impl Display) {
        if !self.is_over {
            self.result.error = Some(error.to_string());
            self.end(Outcome::ProviderError);
        }
    }

    fn end(&mut self, outcome: Outcome) {
        (self.result.outcome, self.result.ok, self.is_over) = (outcome, outcome == Outcome::Completed, true);
    }

    /// A run that is not over ends as `exhausted`.
    pub fn finish(mut self) -> RunResult<T> {
        self.result.conversation.messages.append(&mut self.request.messages);
        self.result
    }
}
