//! Asks a person about a call that a `review` rule holds back, through the client's elicitation.
//!
//! Up to the revision 2025-11-25 the question is a request to the client. From 2026-07-28 on it is an `input_required`
//! result, and the client sends the call again with the answer.

use std::collections::VecDeque;

use outvet::{Report, Value};
use serde_json::json;

use super::call::Call;
use crate::message::{Id, Message};

const MAX_QUESTIONS: usize = 64;
const ELICIT: &str = "elicitation/create";
const KEY: &str = "outvet_approval";
const FIELD: &str = "approve";

#[derive(Default)]
pub struct Reviews {
    session_has_forms: bool,
    questions: VecDeque<Question>,
}

struct Question {
    id: Id,
    text: String,
    call: Call,
    /// What the model is told if the answer is no.
    feedback: String,
}

pub enum Answer {
    Approved(Call),
    Declined(Call, String),
}

impl Question {
    fn is_by_result(&self) -> bool {
        self.call.request.own_version().is_some()
    }

    fn answer(mut self, result: &Value) -> Answer {
        if result["action"].as_str() == Some("accept") && result["content"][FIELD].as_bool() == Some(true) {
            self.call.approved = Some(self.text);
            Answer::Approved(self.call)
        } else {
            Answer::Declined(self.call, self.feedback)
        }
    }
}

/// A client that names no mode of elicitation has forms.
fn has_forms(capabilities: &Value) -> bool {
    capabilities["elicitation"].as_object().is_some_and(|modes| modes.is_empty() || modes.get("form").is_some())
}

pub fn question(call: &Call, report: &Report) -> String {
    let reasons: Vec<_> = report.review.iter().map(|issue| format!("- {}", issue.message)).collect();
    let arguments = call.arguments.parse::<Value>().map_or_else(|_| call.arguments.clone(), |value| value.to_string());
    format!("Run `{}` with {arguments}?\n\n{}", call.name, reasons.join("\n"))
}

impl Reviews {
    pub fn read_capabilities(&mut self, initialize: &Message) {
        self.session_has_forms = has_forms(&initialize.get(&["params", "capabilities"]));
    }

    pub fn can_ask(&mut self, call: &Call) -> bool {
        // A client need not come back after a result. If it does, it is asked again.
        if self.questions.len() >= MAX_QUESTIONS {
            self.take(Question::is_by_result);
        }
        let capabilities = call.request.get(&["params", "_meta", "io.modelcontextprotocol/clientCapabilities"]);
        let has_forms =
            if call.request.own_version().is_some() { has_forms(&capabilities) } else { self.session_has_forms };
        has_forms && self.questions.len() < MAX_QUESTIONS
    }

    /// The message for the client.
    pub fn ask(&mut self, call: Call, report: &Report) -> Message {
        let feedback = report.feedback.clone().unwrap_or_default();
        let question = Question { id: Id::fresh(), text: question(&call, report), call, feedback };
        let form = json!({
            "message": question.text,
            "requestedSchema": {
                "type": "object",
                "properties": {FIELD: {"type": "boolean", "title": "Approve"}},
                "required": [FIELD],
            },
        });
        let mut message = if question.is_by_result() {
            let result = json!({
                "resultType": "input_required",
                "inputRequests": {KEY: {"method": ELICIT, "params": form}},
                "requestState": question.id,
            });
            Message::result(&question.call.id, result)
        } else {
            Message::request(&question.id, ELICIT, form)
        };
        message.related = Some(question.call.id.clone());
        self.questions.push_back(question);
        message
    }

    fn take(&mut self, is_wanted: impl Fn(&Question) -> bool) -> Option<Question> {
        let place = self.questions.iter().position(is_wanted)?;
        self.questions.remove(place)
    }

    /// Forgets the question about a call that was cancelled, and gives its id.
    pub fn withdraw(&mut self, call: &Id) -> Option<Id> {
        self.take(|question| question.call.id == *call && !question.is_by_result()).map(|question| question.id)
    }

    pub fn take_response(&mut self, response: &Message) -> Option<Answer> {
        let id = response.response_id()?;
        let question = self.take(|question| question.id == *id && !question.is_by_result())?;
        Some(question.answer(&response.get(&["result"])))
    }

    /// An answer counts once, and only for the call that was asked about.
    pub fn take_retry(&mut self, retry: &Call) -> Option<Answer> {
        let state = Id::of(&retry.request.get(&["params", "requestState"]))?;
        let arguments = retry.arguments.parse::<Value>().ok();
        let mut question = self.take(|question| {
            let call = &question.call;
            question.id == state && call.name == retry.name && call.arguments.parse().ok() == arguments
        })?;
        // The first request goes on, since it may hold the answers to the server's own questions.
        let call = &mut question.call;
        call.id = retry.id.clone();
        call.request.set_id(retry.id.clone());
        if let Some(meta) = retry.request.raw(&["params", "_meta"]) {
            call.request.set_raw(&["params", "_meta"], meta);
        }
        Some(question.answer(&retry.request.get(&["params", "inputResponses", KEY])))
    }
}
