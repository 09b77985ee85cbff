//! The loop of asking, checking and feeding back, as a state machine without I/O.

mod earlier;
mod identity;
mod message;
mod patch;
mod result;
mod retry;
mod strategy;

pub use message::{Attachment, Conversation, Finish, Message, Reply, Request, Role, Usage};
pub use result::{Attempt, NoValue, Outcome, RunResult};
pub use strategy::Strategy;

use std::fmt::Display;

use crate::contract::Contract;
use crate::error::{Error, Problem};
use crate::json::Value;
use crate::report::Report;
use crate::{Profile, Watcher};
use earlier::Earlier;
use patch::Patch;

/// Some providers refuse an empty turn.
const BLANK_TURN: &str = "…";

/// A run in progress, for those who call the model themselves.
///
/// While [`Run::request`] gives a request, send it, and pass the answer to [`Run::handle_reply`] or
/// [`Run::handle_error`]. Then call [`Run::finish`].
pub struct Run<T = Value> {
    pub(crate) contract: Contract<T>,
    request: Request,
    result: RunResult<T>,
    is_over: bool,
    /// How many of the messages are the caller's.
    opening_turns: usize,
    /// How many times the provider has rejected the form of the request.
    steps_down: usize,
    /// The request asks for only these parts of the last reply.
    patch: Option<Patch>,
    /// Present once parts have been asked for: the last reply that had all its items.
    earlier: Option<Earlier>,
}

impl<T> Contract<T> {
    /// Starts a run that the caller drives. It fails if a parameter is missing, before any model is asked.
    pub fn start(&self, conversation: impl Into<Conversation>) -> Result<Run<T>, Error> {
        let Conversation { messages, previous_response_id } = conversation.into();
        let (own_system, messages): (Vec<_>, Vec<_>) =
            messages.into_iter().partition(|message| message.role == Role::System);
        if messages.last().is_none_or(|last| last.role != Role::User) {
            return Err(Error::usage(Problem::new("the conversation must end on a turn of the user's")));
        }
        let mut attachments = messages.iter().flat_map(|message| &message.attachments);
        if attachments.any(|attachment| attachment.data.is_some() == attachment.url.is_some()) {
            return Err(Error::usage(Problem::new("an attachment needs either `data` or `url`")));
        }
        let (system, schema) = (self.system_prompt(&own_system)?, Some(self.wire_schema().clone()));
        let name =
            self.name().chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(64).collect();
        Ok(Run {
            contract: self.clone(),
            opening_turns: messages.len(),
            request: Request {
                name,
                system,
                messages,
                schema,
                json_mode: false,
                previous_response_id: previous_response_id.clone(),
                attempt: 1,
            },
            result: RunResult {
                ok: false,
                outcome: Outcome::Exhausted,
                value: None,
                error: None,
                usage: Usage::default(),
                attempts: Vec::new(),
                response_id: None,
                warnings: Vec::new(),
                conversation: Conversation { messages: own_system, previous_response_id },
            },
            is_over: false,
            steps_down: 0,
            patch: None,
            earlier: None,
        })
    }

    fn system_prompt(&self, own: &[Message]) -> Result<String, Error> {
        let parts = own.iter().map(|message| message.content.clone()).chain([self.prompt()?]);
        Ok(parts.collect::<Vec<_>>().join("\n\n"))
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
        let mut reply = reply.into();
        let patch = self.patch.take();
        self.restore_schema(patch.is_some());
        if let Some(patch) = &patch {
            self.earlier = Some(patch.earlier.clone());
        }
        let (mut written, unfinished) = (None, || self.contract.refuse_unfinished(&reply.text, reply.finish));
        let (mut report, ending) = match (reply.finish, &patch) {
            (Finish::Complete, None) => (self.check_whole(&reply.text), None),
            (Finish::Complete, Some(patch)) => (self.check_patched(patch, &mut reply.text, &mut written), None),
            (Finish::Truncated, _) => (unfinished(), Some(Outcome::Truncated)),
            (Finish::Aborted, _) => (self.contract.refuse_prefix(&reply.text).unwrap_or_else(unfinished), None),
            (Finish::Refused, _) => (unfinished(), Some(Outcome::Refused)),
            (Finish::Filtered, _) => (unfinished(), Some(Outcome::Filtered)),
        };
        let is_last = self.request.attempt >= self.contract.attempts;
        let ending = ending.or(report.valid.then_some(Outcome::Completed)).or(is_last.then_some(Outcome::Exhausted));
        if ending.is_some() || self.contract.strategy.gives_feedback {
            let turn = Some(written.as_ref().unwrap_or(&reply.text).as_str()).filter(|turn| !turn.trim().is_empty());
            self.request.messages.push(Message::assistant(turn.unwrap_or(BLANK_TURN)));
        }
        match ending {
            Some(outcome) => self.end(outcome),
            None => self.ask_again(&reply.text, &mut report),
        }
        self.record(reply, written, report);
    }

    /// Goes on with another provider's model, which is shown the same history.
    pub(crate) fn change_provider(&mut self, profile: &Profile) -> Result<(), Error> {
        let next = self.contract.for_provider(profile)?;
        let system = next.system_prompt(&self.result.conversation.messages)?;
        self.abandon_patch();
        (self.request.system, self.request.schema, self.request.json_mode) =
            (system, Some(next.wire_schema().clone()), false);
        (self.contract, self.steps_down) = (next, 0);
        Ok(())
    }

    /// Ends the run as `exhausted` before its attempts are.
    pub(crate) fn give_up(&mut self, reason: String) {
        self.result.error = Some(reason);
        self.end(Outcome::Exhausted);
    }

    fn record(&mut self, reply: Reply, parts: Option<String>, report: Report) {
        self.result.usage += reply.usage;
        self.result.response_id = reply.response_id;
        self.result.attempts.push(Attempt { reply: reply.text, parts, report, usage: reply.usage });
    }

    /// Counts a reply that was cut off as an attempt and asks the same again, for a caller that will allow more tokens.
    pub fn handle_cut_off(&mut self, reply: impl Into<Reply>) {
        let reply = Reply { finish: Finish::Truncated, ..reply.into() };
        if self.is_over || self.request.attempt >= self.contract.attempts {
            return self.handle_reply(reply);
        }
        self.request.attempt += 1;
        let report = self.contract.refuse_unfinished(&reply.text, reply.finish);
        self.record(reply, None, report);
    }

    /// Follows the answer to the current request as it arrives.
    pub fn watcher(&self) -> Watcher {
        Watcher::new(self.contract.decoding(Ok), self.patch.is_none())
    }

    /// The warnings so far.
    pub fn warnings(&self) -> &[String] {
        &self.result.warnings
    }

    /// Adds a warning to the result.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.result.warnings.push(warning.into());
    }

    /// For a provider that rejects the request's schema: changes the request to a weaker schema, then to JSON mode, and
    /// then to the prompt alone. It returns false when nothing is left to try. Replies are checked in full all the same.
    pub fn step_down(&mut self, reason: &str) -> bool {
        if !self.is_over && (self.abandon_patch() || self.take_rules_out()) {
            self.warn(format!(
                "the provider rejected the request's format, so it was sent again with the plain schema: {reason}"
            ));
            return true;
        }
        let weaker =
            self.contract.wire.as_ref().and_then(|wire| self.contract.for_provider(&wire.profile.weakened()).ok());
        let weaker =
            weaker.filter(|weaker| self.steps_down == 0 && weaker.wire_schema() != self.contract.wire_schema());
        let (next, what) = match weaker {
            _ if self.is_over || self.steps_down > 2 => return false,
            Some(weaker) => (weaker, "a weaker schema"),
            None if self.steps_down < 2 => {
                self.steps_down = 1;
                let Ok(next) = Profile::json_mode().and_then(|profile| self.contract.for_provider(&profile)) else {
                    return false;
                };
                (next, "JSON mode")
            }
            None => (Contract { wire: None, ..self.contract.clone() }, "the prompt alone"),
        };
        let Ok(system) = next.system_prompt(&self.result.conversation.messages) else { return false };
        self.steps_down += 1;
        self.request.schema = (self.steps_down == 1).then(|| next.wire_schema().clone());
        (self.request.system, self.request.json_mode, self.contract) = (system, self.steps_down == 2, next);
        self.warn(format!("the provider rejected the request's format, so it was sent again with {what}: {reason}"));
        true
    }

    /// It reports whether that changes the request.
    fn take_rules_out(&mut self) -> bool {
        self.contract.strategy.puts_rules_in_schema = false;
        let (plain, sent) = (self.contract.wire_schema(), self.request.schema.as_mut());
        sent.filter(|sent| *sent != plain).map(|sent| *sent = plain.clone()).is_some()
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
