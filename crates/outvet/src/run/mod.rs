//! The loop of asking, checking and feeding back, as a state machine without I/O.

mod attempt;
mod earlier;
mod format;
mod identity;
mod opening;
mod patch;
mod result;
mod retry;

pub use attempt::PendingReply;
pub use result::{Attempt, NoValue, Outcome, RunResult};

use std::fmt::Display;

use crate::chat::{Conversation, Cost, Finish, Message, Reply, Request, Role, Usage};
use crate::checks::Verdicts;
use crate::engine::{Decode, Engine};
use crate::error::Error;
use crate::json::Value;
use crate::report::{Remedy, Report};
use crate::stream::Watcher;
use earlier::Earlier;
use format::Format;
use patch::Patch;

/// Some providers refuse an empty turn.
const BLANK_TURN: &str = "…";
const LONGEST_NAME: usize = 64;
const TOO_COSTLY: &str = "checking the reply passed the cost limit; raise `max_cost` (`--max-cost`)";

/// A run in progress, for those who call the model themselves.
///
/// While [`Run::request`] gives a request, send it, and pass the answer to [`Run::handle_reply`] or
/// [`Run::handle_error`]. Then call [`Run::finish`].
pub struct Run<T = Value> {
    engine: Engine,
    decode: Decode<T>,
    request: Request,
    result: RunResult<T>,
    is_over: bool,
    /// How many of the messages are the caller's.
    opening_turns: usize,
    format: Format,
    /// The request asks for only these parts of the last reply.
    patch: Option<Patch>,
    /// Present once parts have been asked for: the last reply that had all its items.
    earlier: Option<Earlier>,
}

/// The caller's own system turns, and then the contract's prompt.
fn system_prompt(engine: &Engine, own: &[Message]) -> Result<String, Error> {
    let parts = own.iter().map(|message| message.content.clone()).chain([engine.prompt()?]);
    Ok(parts.collect::<Vec<_>>().join("\n\n"))
}

impl<T> Run<T> {
    pub(crate) fn new(engine: Engine, decode: Decode<T>, mut conversation: Conversation) -> Result<Self, Error> {
        engine.require_schema()?;
        let mut warnings = opening::prepare(&mut conversation.messages)?;
        warnings.extend(engine.unread_attachments(&conversation.messages));
        let engine = engine.with_conversation(&conversation)?;
        engine.require_sources()?;
        let Conversation { messages, previous_response_id } = conversation;
        let (own_system, messages): (Vec<_>, Vec<_>) =
            messages.into_iter().partition(|message| message.role == Role::System);
        let name = engine.compiled.name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
        let request = Request {
            name: name.take(LONGEST_NAME).collect(),
            system: system_prompt(&engine, &own_system)?,
            system_turns: own_system.clone(),
            messages,
            schema: Some(engine.wire_schema().clone()),
            json_mode: false,
            previous_response_id: previous_response_id.clone(),
            attempt: 1,
        };
        let result = RunResult {
            ok: false,
            outcome: Outcome::Exhausted,
            value: None,
            evidence: Vec::new(),
            error: None,
            usage: Usage::default(),
            cost: None,
            attempts: Vec::new(),
            response_id: None,
            warnings,
            conversation: Conversation { messages: own_system, previous_response_id },
        };
        Ok(Self {
            engine,
            decode,
            opening_turns: request.messages.len(),
            request,
            result,
            is_over: false,
            format: Format::Full,
            patch: None,
            earlier: None,
        })
    }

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
        if !self.is_over {
            let pending = self.begin_reply(reply.into());
            self.resume_reply(pending, &Verdicts::new());
        }
    }

    /// Counts a reply that was cut off as an attempt and asks the same again, for a caller that will allow more tokens.
    pub fn handle_cut_off(&mut self, reply: impl Into<Reply>) {
        let reply = Reply { finish: Finish::Truncated, ..reply.into() };
        if self.is_over || self.is_last_attempt() {
            return self.handle_reply(reply);
        }
        self.request.attempt += 1;
        let report = self.engine.refuse_unfinished(&reply.text, reply.finish);
        self.record(reply, None, report);
    }

    /// Ends the run because the model could not be reached. Retries of the transport come before this.
    pub fn handle_error(&mut self, error: impl Display) {
        if !self.is_over {
            self.result.error = Some(error.to_string());
            self.end(Outcome::ProviderError);
        }
    }

    /// Ends the run as `exhausted` while it still has attempts, as when a budget is spent.
    pub fn give_up(&mut self, reason: impl Into<String>) {
        if !self.is_over {
            self.result.error = Some(reason.into());
            self.end(Outcome::Exhausted);
        }
    }

    /// Whether another model should take over: this one is stuck, or it has failed and one attempt is left.
    #[doc(hidden)]
    pub fn wants_another_model(&self) -> bool {
        self.is_stuck() || (!self.is_over && self.request.attempt > 1 && self.is_last_attempt())
    }

    /// Follows the answer to the current request as it arrives.
    pub fn watcher(&self) -> Watcher {
        Watcher::new(self.engine.clone(), self.patch.is_none())
    }

    /// The warnings so far.
    pub fn warnings(&self) -> &[String] {
        &self.result.warnings
    }

    /// Adds a warning to the result.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.result.warnings.push(warning.into());
    }

    /// Adds to the result's cost, as for a request that was paid for and brought no reply.
    #[doc(hidden)]
    pub fn add_cost(&mut self, cost: Option<Cost>) {
        Cost::accrue(&mut self.result.cost, cost);
    }

    /// A run that is not over ends as `exhausted`.
    pub fn finish(mut self) -> RunResult<T> {
        self.result.conversation.messages.append(&mut self.request.messages);
        self.result
    }

    /// Records a checked reply, and then ends the run or asks again.
    fn advance(&mut self, reply: Reply, parts: Option<String>, mut report: Report) {
        let ending = match reply.finish {
            Finish::Truncated => Some(Outcome::Truncated),
            Finish::Refused => Some(Outcome::Refused),
            Finish::Filtered => Some(Outcome::Filtered),
            Finish::Complete | Finish::Aborted if report.valid => Some(Outcome::Completed),
            // Feedback would only teach the model to stay clear of the rule.
            Finish::Complete if report.needs_review() => Some(Outcome::Review),
            // Another reply with the same data would cost as much to check.
            _ if report.errors.iter().any(|issue| issue.remedy == Remedy::MoreCost) => {
                self.result.error = Some(TOO_COSTLY.to_owned());
                Some(Outcome::Exhausted)
            }
            Finish::Complete | Finish::Aborted => self.is_last_attempt().then_some(Outcome::Exhausted),
        };
        if ending.is_some() || self.engine.strategy.gives_feedback {
            let written = parts.as_deref().unwrap_or(&reply.text);
            self.request.messages.push(Message::assistant(if written.trim().is_empty() {
                BLANK_TURN
            } else {
                written
            }));
        }
        if report.valid {
            self.result.evidence.clone_from(&report.evidence);
        }
        match ending {
            Some(outcome) => self.end(outcome),
            None => self.ask_again(&reply.text, &mut report),
        }
        self.record(reply, parts, report);
    }

    fn is_last_attempt(&self) -> bool {
        self.request.attempt >= self.engine.attempts
    }

    fn record(&mut self, reply: Reply, parts: Option<String>, report: Report) {
        let Reply { text, usage, cost, response_id, model, response, .. } = reply;
        self.result.usage += usage;
        self.add_cost(cost);
        self.result.response_id = response_id;
        self.result.attempts.push(Attempt { reply: text, parts, report, usage, cost, model, response });
    }

    fn end(&mut self, outcome: Outcome) {
        self.result.outcome = outcome;
        self.result.ok = outcome == Outcome::Completed;
        self.is_over = true;
    }
}
