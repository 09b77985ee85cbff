//! Checks the reply or the calls in one line of a log.

use std::borrow::Cow;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use outvet::internal;
use outvet::{CallReport, Contract, Conversation, Error, Map, Report, Role, Stage, Value};
use serde::Serialize;
use serde_json::json;

use super::batches::Batch;
use super::conversation::Logged;
use super::ending::Unfinished;
use super::entry::{Entry, LineOverrides, Unreadable};
use super::summary::{Place, Tally};

/// How many sets of tool definitions each thread keeps compiled.
const MOST_TOOL_SETS: usize = 64;

/// What the checks of one line found.
#[derive(Serialize)]
pub struct Checked {
    /// `None` if the line was not read as a conversation with tools.
    pub calls: Option<Vec<CallReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Report>,
}

impl Checked {
    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.calls.iter().flatten().map(|call| &call.report).chain(&self.reply)
    }

    pub fn is_valid(&self) -> bool {
        self.reports().all(|report| report.valid)
    }

    /// The earliest stage that failed. What waits for approval has not passed the last one.
    pub fn stage(&self) -> Stage {
        let failed = self.reports().filter(|report| !report.valid);
        failed.map(|report| report.stage.min(Stage::Semantic)).min().unwrap_or(Stage::Completed)
    }
}

/// Where the definitions of tools come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Tools {
    None,
    Fixed,
    OfEachLine,
}

/// What an audit produces beside its summary.
#[derive(Clone, Copy, PartialEq)]
pub enum Reports {
    None,
    ForEachLine,
}

#[derive(Clone)]
pub struct Auditor {
    contract: Contract,
    params: Map,
    field: Option<Vec<String>>,
    tools: Tools,
    /// The contract with each set of definitions that a line has had, by their JSON.
    tool_sets: HashMap<String, Result<Contract, Unreadable>>,
    reports: Reports,
    entry: Entry,
    /// The overrides of the last line, which the next is likely to share.
    last_overrides: LineOverrides,
    /// The contract with `last_overrides` applied.
    last_contract: Result<Contract, Unreadable>,
}

#[derive(Serialize)]
struct Row<'r, R> {
    #[serde(flatten)]
    place: Place<'r>,
    #[serde(flatten)]
    report: R,
}

#[derive(Serialize)]
struct ConversationReport {
    valid: bool,
    stage: Stage,
    #[serde(flatten)]
    checked: Checked,
}

impl Auditor {
    /// A line's own `params` take precedence over those given here.
    pub fn new(
        contract: &Contract,
        params: Map,
        field: Option<&str>,
        tools: Tools,
        reports: Reports,
    ) -> Result<Self, Error> {
        let last_contract = match contract.with_params(params.clone()) {
            Ok(bound) => Ok(bound),
            // Each line may still bring the parameters that are missing.
            Err(error) if internal::only_lacks_params(&error) => Err(Unreadable::new("params", error)),
            Err(error) => return Err(error),
        };
        Ok(Self {
            contract: contract.clone(),
            params,
            field: field.map(internal::path_steps),
            tools,
            tool_sets: HashMap::new(),
            reports,
            entry: Entry::default(),
            last_overrides: LineOverrides::default(),
            last_contract,
        })
    }

    pub(super) fn audit(&mut self, batch: &Batch, reports: &mut Vec<u8>) -> Tally {
        let mut tally = Tally::default();
        let mut line = batch.first_line;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &batch.text) {
            let text = batch.text[start..end].trim_ascii();
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii();
            if !text.is_empty() {
                // The other threads wait for this batch, so even a bug must not end it.
                let outcome = catch_unwind(AssertUnwindSafe(|| self.check(text)))
                    .unwrap_or_else(|_| Err(Unreadable::new("internal", "outvet failed on this line")));
                self.record(outcome, &batch.file, line, &mut tally, reports);
            }
            line += 1;
            start = end + 1;
        }
        if let Some(unreadable) = &batch.unreadable {
            self.record(Err(unreadable.clone()), &batch.file, line, &mut tally, reports);
        }
        tally
    }

    fn record(
        &mut self,
        outcome: Result<Checked, Unreadable>,
        file: &str,
        line: u64,
        tally: &mut Tally,
        reports: &mut Vec<u8>,
    ) {
        let id = self.entry.id.take();
        let place = Place { file, line, id: id.as_ref() };
        tally.count(&outcome, place);
        if std::mem::take(&mut self.entry.is_from_provider) {
            tally.count_provider_line();
        }
        if self.reports == Reports::None {
            return;
        }
        // Writing to memory cannot fail.
        _ = match outcome {
            Ok(Checked { calls: None, reply: Some(report) }) => {
                serde_json::to_writer(&mut *reports, &Row { place, report })
            }
            Ok(checked) => {
                let report = ConversationReport { valid: checked.is_valid(), stage: checked.stage(), checked };
                serde_json::to_writer(&mut *reports, &Row { place, report })
            }
            Err(Unreadable { kind, message }) => {
                let errors = [json!({"stage": "input", "path": "$", "type": kind, "message": message})];
                let report = json!({"valid": false, "stage": "input", "errors": errors, "warnings": [], "repairs": []});
                serde_json::to_writer(&mut *reports, &Row { place, report })
            }
        };
        reports.push(b'\n');
    }

    fn check(&mut self, line: &[u8]) -> Result<Checked, Unreadable> {
        let line = simdutf8::basic::from_utf8(line)
            .map_err(|_| Unreadable::new("not_utf8", "the line is not UTF-8 text; save the file as UTF-8"))?;
        let found_reply = self.entry.parse(line, self.field.as_deref());
        self.entry.overrides.tools = None;
        let has_reply = match &found_reply {
            Ok(()) => true,
            // A response that calls tools is no reply, and its calls are read below.
            Err(Unreadable { kind: "no_reply" | "provider_error", .. }) if self.tools != Tools::None => false,
            Err(unreadable) => return Err(unreadable.clone()),
        };
        if self.tools != Tools::None {
            let logged = Logged::read(line)?;
            if let Err(unreadable @ Unreadable { kind: "provider_error", .. }) = &found_reply
                && !logged.as_ref().is_some_and(Logged::ends_on_calls)
            {
                return Err(unreadable.clone());
            }
            if let Some(logged) = logged {
                return self.check_conversation(logged, has_reply);
            }
            if !self.contract.has_schema() {
                let message =
                    "the line has no conversation: a list of messages, or a request body, perhaps at `request`";
                return Err(Unreadable::new("no_conversation", message));
            }
        }
        found_reply?;
        self.apply_overrides();
        let contract = self.line_contract()?;
        let mut report = self.check_reply(&contract)?;
        if report.errors.iter().any(|error| error.kind == "conversation")
            && let Some(logged) = Logged::read(line)?
        {
            report = self.check_answer(&contract, logged.conversation)?;
        }
        Ok(Checked { calls: None, reply: Some(report) })
    }

    /// Checks every call, and the final answer if there is one and the contract has a schema for it.
    fn check_conversation(&mut self, logged: Logged, has_reply: bool) -> Result<Checked, Unreadable> {
        let ends_on_calls = logged.ends_on_calls();
        let Logged { conversation, tools } = logged;
        let has_calls = conversation
            .messages
            .iter()
            .any(|message| !message.tool_calls.is_empty() || message.unread_part().is_some());
        if self.tools == Tools::OfEachLine && has_calls {
            let missing = || Unreadable::new("tools", "the line has calls and no `tools`; give them with --tools");
            self.entry.overrides.tools = Some(tools.ok_or_else(missing)?);
        }
        let last_text = conversation.messages.last().filter(|last| last.role == Role::Assistant && !ends_on_calls);
        let ends_on_text = last_text.is_some();
        if let Some(last) = last_text.filter(|_| !has_reply) {
            self.entry.reply.clone_from(&last.content);
        }
        // The text of a response that calls tools only leads up to them.
        let has_answer = ends_on_text || (has_reply && !(ends_on_calls && self.entry.is_from_provider));
        if !has_calls && !has_answer && self.contract.has_schema() {
            return Err(Unreadable::new("no_reply", "the conversation has neither a call nor an answer"));
        }
        self.apply_overrides();
        let contract = self.line_contract()?;
        let calls =
            if has_calls { contract.check_all_calls(&conversation).map_err(broken_conversation)? } else { Vec::new() };
        let reply = (has_answer && contract.has_schema()).then(|| self.check_answer(&contract, conversation));
        Ok(Checked { calls: Some(calls), reply: reply.transpose()? })
    }

    fn check_answer(&self, contract: &Contract, mut conversation: Conversation) -> Result<Report, Unreadable> {
        // The answer's own turn is not among those before it.
        while conversation.messages.pop_if(|last| last.role == Role::Assistant && last.tool_calls.is_empty()).is_some()
        {
        }
        self.check_reply(&contract.with_conversation(&conversation).map_err(broken_conversation)?)
    }

    fn apply_overrides(&mut self) {
        if self.last_overrides != self.entry.overrides {
            self.last_overrides = self.entry.overrides.clone();
            self.last_contract = self.with_tools().and_then(|contract| self.with_params_and_profile(&contract));
        }
    }

    fn line_contract(&self) -> Result<Cow<'_, Contract>, Unreadable> {
        let contract = self.last_contract.as_ref().map_err(Unreadable::clone)?;
        Ok(with_sources(contract, self.entry.sources.as_ref())?.map_or(Cow::Borrowed(contract), Cow::Owned))
    }

    fn check_reply(&self, contract: &Contract) -> Result<Report, Unreadable> {
        contract.require_sources().map_err(|error| Unreadable::new("sources", error))?;
        let reply = &self.entry.reply;
        let Some(Unfinished { finish, reason }) = &self.entry.unfinished else {
            return Ok(match self.reports {
                Reports::ForEachLine => contract.check(reply),
                Reports::None => internal::check_without_value(contract, reply),
            });
        };
        let mut report = contract.refuse_unfinished(reply, *finish);
        if let (Some(reason), Some(error)) = (reason, report.errors.first_mut()) {
            error.message = format!("The log does not show that the reply is complete: {reason}.");
        }
        Ok(report)
    }

    fn with_tools(&mut self) -> Result<Contract, Unreadable> {
        let Some(definitions) = &self.entry.overrides.tools else { return Ok(self.contract.clone()) };
        if self.tool_sets.len() > MOST_TOOL_SETS {
            self.tool_sets.clear();
        }
        let compile = || self.contract.with_tools(definitions.clone()).map_err(|error| Unreadable::new("tools", error));
        self.tool_sets.entry(definitions.to_string()).or_insert_with(compile).clone()
    }

    fn with_params_and_profile(&self, contract: &Contract) -> Result<Contract, Unreadable> {
        let overrides = &self.entry.overrides;
        let mut params = self.params.clone();
        for (name, value) in overrides.params.iter() {
            params.insert(name, value.clone());
        }
        let contract = contract.with_params(params).map_err(|error| Unreadable::new("params", error))?;
        let Some(name) = &overrides.profile else { return Ok(contract) };
        let lowered = outvet_providers::profile::named(name).and_then(|profile| contract.for_provider(&profile));
        lowered.map_err(|error| Unreadable::new("wire_profile", error))
    }
}

/// The contract with a line's own sources. Other logs use that key too, so it counts only for a contract with evidence.
fn with_sources(contract: &Contract, written: Option<&Value>) -> Result<Option<Contract>, Unreadable> {
    let Some(written) = written.filter(|_| contract.source_names().next().is_some()) else { return Ok(None) };
    let sources = internal::sources_from(written).map_err(|error| Unreadable::new("sources", error))?;
    Ok(Some(contract.with_sources(sources)))
}

fn broken_conversation(error: Error) -> Unreadable {
    Unreadable::new("conversation", error)
}
