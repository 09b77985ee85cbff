//! The calls of tools in a served API, for a gateway that checks them.

use outvet::{Finish, Message, ToolCall, Usage};
use serde_json::Value;

use super::served::{BadRequest, new_id};

/// What the gateway needs of an API to check its calls. Each reader accepts only what it knows.
pub trait ServedCalls {
    /// The field of a request that holds its turns.
    const TURNS: &'static str;

    /// Fails for a request that hides part of the conversation, or that allows calls which cannot be checked.
    fn require_checkable(request: &outvet::Value) -> Result<(), BadRequest>;

    /// Reads the upstream's answer. It fails if that holds anything but a function's call that a client might run.
    fn read_model_turn(body: &Value) -> Result<ModelTurn, String>;

    /// The model's turn as it came, and then the results of its calls, as turns of a request.
    fn write_feedback(body: &Value, results: &[Message]) -> Result<Vec<Value>, String>;

    /// Gives the body's calls the arguments of `own`, which has one for each, and puts `earlier` before them.
    fn write_calls(body: &mut Value, earlier: &[ToolCall], own: &[ToolCall]);

    fn write_usage(usage: Usage) -> Value;
}

pub struct ModelTurn {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Nothing if the body does not say, in a known word, how the turn ended.
    pub finish: Option<Finish>,
    pub usage: Usage,
}

pub fn new_call_id() -> String {
    new_id("call_")
}

pub(super) fn read_call(id: &Value, function: &Value) -> Result<ToolCall, String> {
    match (id.as_str(), function["name"].as_str(), function["arguments"].as_str()) {
        (Some(id), Some(name), Some(arguments)) if !id.is_empty() => Ok(ToolCall::new(id, name, arguments)),
        _ => Err("a call whose id, name or arguments are not text".to_owned()),
    }
}

pub(super) fn uncheckable(param: &'static str, what: &str, remedy: &str) -> BadRequest {
    BadRequest::new(param, format!("the contract checks calls of tools, so it cannot take {what}; {remedy}"))
}

/// Fails unless each of the request's tools has a type that is accepted.
pub(super) fn require_tool_types(request: &outvet::Value, is_accepted: fn(&str) -> bool) -> Result<(), BadRequest> {
    let tools = request["tools"].as_array().unwrap_or_default();
    match tools.iter().map(|tool| tool["type"].as_str().unwrap_or_default()).find(|kind| !is_accepted(kind)) {
        Some(kind) => Err(uncheckable("tools", &format!("a tool of type `{kind:.80}`"), "define it as a function")),
        None => Ok(()),
    }
}
