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
    /// The calls that were refused last.
    owed: Vec<ToolCall>,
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
        self.owed = refused.iter().map(|refused| refused.call.clone()).collect();
        Ok(Sifted { earlier, own, refused, replaced })
    }

    /// The held calls that `sent` neither repeats nor replaces, and how many it replaces.
    fn take_still_due(&mut self, mut sent: Vec<&ToolCall>) -> (Vec<ToolCall>, usize) {
        let mut due = mem::take(&mut self.held);
        due.retain(|held| {
            let repeat = sent.iter().position(|call| is_same(call, held));
            repeat.map(|place| sent.remove(place)).is_none()
        });
        let unrepeated = due.len();
        for call in &sent {
            if let Some(place) = self.reworded_by(call, &sent, &due) {
                due.remove(place);
            }
        }
        let replaced = unrepeated - due.len();
        (due, replaced)
    }

    /// The place of the held call that a new one says in other words, which must not run as well.
    fn reworded_by(&self, call: &ToolCall, sent: &[&ToolCall], held: &[ToolCall]) -> Option<usize> {
        // A refused call of an unknown tool may have meant any.
        let may_be_its_own =
            |owed: &&ToolCall| owed.name == call.name || self.contract.tool_names().all(|defined| defined != owed.name);
        let owed: Vec<&ToolCall> = self.owed.iter().filter(may_be_its_own).collect();
        let with_owed = owed.iter().map(|owed| shared_arguments(call, owed)).max().unwrap_or(0);
        let of_its_tool = held.iter().enumerate().filter(|(_, held)| held.name == call.name);
        let (place, likest) = of_its_tool.max_by_key(|(_, held)| shared_arguments(call, held))?;
        let shared = shared_arguments(call, likest);
        // A correction may resemble a held call by chance, so likeness alone does not tell.
        let is_surplus = sent.iter().filter(|other| other.name == call.name).count() > owed.len();
        let only_adds_or_omits = [call, likest].into_iter().any(|one| shared_arguments(one, one) == shared);
        (shared > with_owed && (is_surplus || only_adds_or_omits)).then_some(place)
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

/// How many arguments have the same value in both.
fn shared_arguments(one: &ToolCall, other: &ToolCall) -> usize {
    let (Ok(Value::Object(own)), Ok(others)) = (one.arguments.parse(), other.arguments.parse::<Value>()) else {
        return 0;
    };
    own.iter().filter(|(name, value)| others.get(name) == Some(value)).count()
}
