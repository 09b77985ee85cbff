//! Decides what becomes of each message of one session. It does no I/O.

mod call;
mod history;
mod review;
mod tools;

use std::collections::{HashMap, VecDeque};

use outvet::{Contract, Issue, Report};
use rmcp::model::{CallToolResult, ContentBlock, ErrorCode};

use self::call::Call;
use self::history::{Entry, History};
use self::review::{Answer, Reviews};
use self::tools::{Listing, Tools};
use crate::message::{CALL, INITIALIZE, Id, LIST, Message};

const MAX_OPEN_REQUESTS: usize = 1024;

/// What the response to a request means for the history.
enum Purpose {
    Call(Entry),
    /// It asks about the task with this id.
    Task(String),
    Other,
}

pub struct Guard {
    pub to_client: VecDeque<Message>,
    pub to_server: VecDeque<Message>,
    /// The client's requests that have no response yet.
    open: HashMap<Id, Purpose>,
    /// Calls that wait for the server's list of tools.
    waiting: Vec<Call>,
    tools: Tools,
    history: History,
    reviews: Reviews,
    log: fn(&str),
}

impl Guard {
    pub fn new(contract: Contract, log: fn(&str)) -> Self {
        Self {
            to_client: VecDeque::new(),
            to_server: VecDeque::new(),
            open: HashMap::new(),
            waiting: Vec::new(),
            history: History::new(contract.reads_calls()),
            tools: Tools::new(contract, log),
            reviews: Reviews::default(),
            log,
        }
    }

    pub fn is_waiting_for_tools(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn has_open_requests(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn fail_open_requests(&mut self, reason: &str) {
        for (id, _) in self.open.drain() {
            self.to_client.push_back(Message::error(Some(&id), ErrorCode::INTERNAL_ERROR, reason));
        }
    }

    pub fn handle_client(&mut self, message: Message) {
        if let Some(id) = message.request_id().cloned() {
            self.handle_request(id, message);
        } else if message.is(CALL) {
            (self.log)("A call without an id was dropped, since it cannot be answered.");
        } else if let Some(id) = message.cancelled_id() {
            self.cancel(&id, message);
        } else if let Some(answer) = self.reviews.take_response(&message) {
            self.handle_answer(answer);
        } else {
            self.to_server.push_back(message);
        }
    }

    fn handle_request(&mut self, id: Id, request: Message) {
        // With two requests under one id, the result of one could be taken for the other's.
        if self.open.contains_key(&id) || self.history.is_awaiting(&id) {
            let reason = "a request with this id is still open";
            return self.to_client.push_back(Message::error(Some(&id), ErrorCode::INVALID_REQUEST, reason));
        }
        if self.open.len() >= MAX_OPEN_REQUESTS {
            return self.fail(&id, &format!("{MAX_OPEN_REQUESTS} requests are open, which is the limit"));
        }
        let task = if request.is("tasks/get") || request.is("tasks/result") {
            request.get(&["params", "taskId"]).as_str().map(str::to_owned)
        } else {
            None
        };
        self.open.insert(id.clone(), task.map_or(Purpose::Other, Purpose::Task));
        if !request.is(CALL) {
            if request.is(LIST) {
                self.tools.doubt();
            } else if request.is(INITIALIZE) {
                self.reviews.read_capabilities(&request);
            }
            return self.to_server.push_back(request);
        }
        match Call::read(id.clone(), request) {
            Ok(call) => match self.reviews.take_retry(&call) {
                Some(answer) => self.handle_answer(answer),
                None => self.admit(call),
            },
            Err(reason) => self.respond(Message::error(Some(&id), ErrorCode::INVALID_PARAMS, &reason)),
        }
    }

    fn cancel(&mut self, id: &Id, cancellation: Message) {
        if let Some(Purpose::Call(entry)) = self.open.remove(id) {
            self.history.await_late_result(id.clone(), entry);
        }
        if let Some(place) = self.waiting.iter().position(|call| call.id == *id) {
            self.waiting.remove(place);
        } else if let Some(question) = self.reviews.withdraw(id) {
            self.to_client.push_back(Message::cancellation(&question));
        } else {
            self.to_server.push_back(cancellation);
        }
    }

    fn handle_answer(&mut self, answer: Answer) {
        match answer {
            Answer::Approved(call) => self.admit(call),
            Answer::Declined(call, feedback) => self.refuse(&call, feedback),
        }
    }

    fn admit(&mut self, call: Call) {
        if self.waiting.is_empty() && self.tools.is_sure_of(&call.name) {
            return self.check(call);
        }
        self.to_server.extend(self.tools.begin_listing(&call.request));
        self.waiting.push(call);
    }

    fn check(&mut self, call: Call) {
        if let Err(reason) = self.history.require_room(&call) {
            return self.fail(&call.id, &reason);
        }
        let contract = self.tools.contract();
        let mut report = contract.check_call(&call.name, &call.arguments, self.history.conversation());
        // Other calls may have run while the person was thinking, so only what they were shown counts as approved.
        if report.needs_review() && call.approved == Some(review::question(&call, &report)) {
            report = contract.with_approval().check_call(&call.name, &call.arguments, self.history.conversation());
        }
        if let Some(value) = report.value.take() {
            return self.forward(call, &value.to_string());
        }
        if report.needs_review() && self.reviews.can_ask(&call) {
            let question = self.reviews.ask(call, &report);
            return self.respond(question);
        }
        (self.log)(&format!("Refused a call to `{}`: {}", call.name, causes(&report)));
        self.refuse(&call, report.feedback.unwrap_or_default());
    }

    fn forward(&mut self, mut call: Call, arguments: &str) {
        if call.arguments != arguments {
            call.request.set_raw(&["params", "arguments"], arguments);
        }
        if let Some(entry) = self.history.begin(&call.name, arguments) {
            self.open.insert(call.id, Purpose::Call(entry));
        }
        self.to_server.push_back(call.request);
    }

    fn refuse(&mut self, call: &Call, feedback: String) {
        if self.history.require_room(call).is_ok()
            && let Some(entry) = self.history.begin(&call.name, &call.arguments)
        {
            self.history.finish(entry, feedback.clone(), true);
        }
        let mut result = CallToolResult::error(vec![ContentBlock::text(feedback)]);
        result.result_type.take_if(|_| call.request.own_version().is_none());
        self.respond(Message::result(&call.id, result));
    }

    fn fail(&mut self, id: &Id, reason: &str) {
        (self.log)(&format!("A request failed: {reason}"));
        self.respond(Message::error(Some(id), ErrorCode::INTERNAL_ERROR, reason));
    }

    fn respond(&mut self, message: Message) {
        if let Some(id) = message.response_id() {
            self.open.remove(id);
        }
        self.to_client.push_back(message);
    }

    pub fn handle_server(&mut self, message: Message) {
        if let Some(id) = message.response_id() {
            if self.tools.is_own_request(id) {
                let listing = self.tools.read_page(&message);
                return self.handle_listing(listing);
            }
            match self.open.get(id) {
                Some(Purpose::Call(entry)) => self.history.read_response(*entry, &message),
                Some(Purpose::Task(task)) => self.history.read_task(task, &message),
                Some(Purpose::Other) => {}
                None => self.history.read_late_response(id, &message),
            }
        } else if message.is("notifications/tools/list_changed") {
            self.tools.handle_change();
        }
        self.respond(message);
    }

    /// No response to this request will come. If it was a call, it may have run, and so it stays pending.
    pub fn handle_loss(&mut self, id: &Id, reason: &str) {
        if self.tools.is_own_request(id) {
            let listing = self.tools.give_up(reason);
            self.handle_listing(listing);
        } else if self.open.contains_key(id) {
            self.fail(id, reason);
        }
    }

    fn handle_listing(&mut self, listing: Listing) {
        match listing {
            Listing::Next(request) => self.to_server.push_back(request),
            Listing::Complete => {
                for call in std::mem::take(&mut self.waiting) {
                    self.check(call);
                }
            }
            Listing::Failed(reason) => {
                for call in std::mem::take(&mut self.waiting) {
                    self.fail(&call.id, &format!("the call was not run, since the tools cannot be listed: {reason}"));
                }
            }
        }
    }
}

/// The rules and the types of error, without the values, which may be private.
fn causes(report: &Report) -> String {
    let name = |issue: &Issue| issue.rule.clone().unwrap_or_else(|| issue.kind.to_string());
    let mut names: Vec<_> = report.errors.iter().chain(&report.review).map(name).collect();
    names.dedup();
    names.join(", ")
}
