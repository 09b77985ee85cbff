//! Decides which calls of a turn may run, and holds those while the model corrects the others.

use std::mem;

use outvet::{Contract, Conversation, Error, Message, Report, ToolCall, Value};
use outvet_providers::forward::new_call_id;

pub struct Sieve<'c> {
    contract: &'c Contract,
    /// The client's turns. The rules never see the retries, since the client's next request will not have them either.
    history: Conversation,
    /// The calls that have passed and wait for a turn without a failure, with their repaired arguments.
    held: Vec<ToolCall>,
    /// The tool of each call that was refused last. Nothing stands for an unknown tool, which may have meant any.
    owed: Vec<Option<String>>,
}

pub struct Refused {
    pub call: ToolCall,
    pub report: Report,
}

pub struct Sifted {
    /// Held calls that the model did not send again.
    pub earlier: Vec<ToolCall>,
    /// The turn's own calls that passed after those.
    pub own: Vec<ToolCall>,
    pub refused: Vec<Refused>,
    /// How many held calls gave way to other calls of their tools.
    pub replaced: usize,
}

impl<'c> Sieve<'c> {
    /// It fails if no call could be checked, as after a broken conversation.
    pub fn new(contract: &'c Contract, history: Conversation) -> Result<Self, Error> {
        let mut sieve = Self { contract, history, held: Vec::new(), owed: Vec::new() };
        sieve.check("", &[])?;
        Ok(sieve)
    }

    pub fn holds_calls(&self) -> bool {
        !self.held.is_empty()
    }

    /// Checks a turn's calls after the held ones. Whatever passes is held in their place.
    pub fn sift(&mut self, text: &str, calls: &[ToolCall]) -> Result<Sifted, Error> {
        let (mut own, mut refused) = self.separate(text, calls.to_vec())?;
        let sent: Vec<&ToolCall> = own.iter().chain(refused.iter().map(|refused| &refused.call)).collect();
        let (mut earlier, replaced) = self.take_still_due(sent);
        if !earlier.is_empty() {
            // Some servers number the calls of each turn from the start.
            for held in earlier.iter_mut().filter(|held| calls.iter().any(|call| call.id == held.id)) {
                held.id = new_call_id();
            }
            let passed;
            (passed, refused) = self.separate(text, [&earlier[..], calls].concat())?;
            (own, earlier) = passed.into_iter().partition(|passed| calls.iter().any(|call| call.id == passed.id));
        }
        self.held = [&earlier[..], &own[..]].concat();
        let is_defined = |name: &String| self.contract.tool_names().any(|defined| defined == name);
        self.owed = refused.iter().map(|refused| Some(refused.call.name.clone()).filter(is_defined)).collect();
        Ok(Sifted { earlier, own, refused, replaced })
    }

    /// The held calls that `sent` neither repeats nor replaces, and how many it replaces.
    fn take_still_due(&mut self, mut sent: Vec<&ToolCall>) -> (Vec<ToolCall>, usize) {
        let mut due = mem::take(&mut self.held);
        due.retain(|held| {
            let repeat = sent.iter().position(|call| is_same(call, held));
            repeat.map(|place| sent.remove(place)).is_none()
        });
        // More new calls of a tool than corrections account for may be held ones in other words, and must not run twice.
        let is_replaced = |held: &ToolCall| {
            let corrections = self.owed.iter().filter(|tool| tool.as_ref().is_none_or(|tool| *tool == held.name));
            sent.iter().filter(|call| call.name == held.name).count() > corrections.count()
        };
        let unrepeated = due.len();
        due.retain(|held| !is_replaced(held));
        let replaced = unrepeated - due.len();
        (due, replaced)
    }

    /// The calls that pass together, with their repairs made, and the others. A call is judged after the earlier ones as
    /// they will run, so the check starts again whenever one is refused or repaired.
    fn separate(&mut self, text: &str, mut calls: Vec<ToolCall>) -> Result<(Vec<ToolCall>, Vec<Refused>), Error> {
        let mut refused = Vec::new();
        let mut settled = 0;
        while settled < calls.len() {
            for report in self.check(text, &calls)?.into_iter().skip(settled) {
                let Some(value) = report.value.as_ref().filter(|_| report.valid) else {
                    refused.push(Refused { call: calls.remove(settled), report });
                    break;
                };
                calls[settled].arguments = value.to_string();
                settled += 1;
                if !report.repairs.is_empty() {
                    break;
                }
            }
        }
        Ok((calls, refused))
    }

    /// One report for each call, as if they were the assistant's next turn.
    fn check(&mut self, text: &str, calls: &[ToolCall]) -> Result<Vec<Report>, Error> {
        let mut turn = Message::assistant(text);
        turn.tool_calls = calls.to_vec();
        self.history.messages.push(turn);
        let checked = self.contract.check_calls(&self.history);
        self.history.messages.pop();
        let checked = checked?;
        // A history that ends on the assistant's turn may add calls of its own at the front.
        let first = checked.len().checked_sub(calls.len()).expect("each call of the last turn has a report");
        Ok(checked.into_iter().skip(first).map(|call| call.report).collect())
    }
}

fn is_same(one: &ToolCall, other: &ToolCall) -> bool {
    let arguments = |call: &ToolCall| call.arguments.parse::<Value>().ok();
    one.name == other.name && arguments(one).is_some_and(|own| Some(own) == arguments(other))
}
