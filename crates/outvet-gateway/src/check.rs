//! `POST /v1/check`.

use axum::extract::State;
use axum::response::Response;
use outvet::{CallReport, Contract, Conversation, Finish, Value, internal};
use serde::Serialize;
use tokio::task::block_in_place;

use crate::cache::{self, Chosen};
use crate::guard::Fields;
use crate::log::{LogFields, ReplyLog};
use crate::refusal::Refusal;
use crate::{Gateway, Shared};

const KEYS: [&str; 8] = ["contract", "reply", "messages", "tools", "all", "params", "sources", "from"];

pub async fn check(State(gateway): Shared, Fields(fields): Fields) -> Result<Response, Refusal> {
    // A misspelt `params` would leave the defaults in force.
    if let Some(key) = fields.keys().find(|key| !KEYS.contains(key)) {
        return Err(Refusal::invalid("body", format!("unknown key `{key:.80}`; use {}", KEYS.join(", "))));
    }
    block_in_place(|| check_body(&gateway, &Value::Object(fields)))
}

fn check_body(gateway: &Gateway, body: &Value) -> Result<Response, Refusal> {
    let messages = body.get("messages").filter(|messages| **messages != Value::Null).map(Value::to_string);
    let conversation = messages.as_deref().map(Conversation::read).transpose()?;
    let tools = match (&body["tools"], &messages) {
        (Value::Null, Some(messages)) => internal::tools_of_request(messages)?.unwrap_or_default(),
        (tools, _) => tools.clone(),
    };
    let Chosen { contract, label } = gateway.choose(&body["contract"], &tools)?;
    if body["tools"] != Value::Null && !contract.takes_tools_from_request() {
        return Err(Refusal::invalid("tools", "`tools` is read only for a contract that says `tools: from_request`"));
    }
    let mut contract = cache::with_sources(cache::bind(&contract, &body["params"])?, &body["sources"])?;
    let profile = match &body["from"] {
        Value::Null => None,
        name => Some(outvet_providers::profile::named(name.as_str().unwrap_or_default())?),
    };
    if let Some(profile) = &profile {
        contract = contract.for_provider(profile)?;
    }
    let mut log = LogFields { contract: label, ..LogFields::default() };
    let reply = match (&body["reply"], &conversation) {
        (Value::String(reply), _) => reply,
        (Value::Null, Some(_)) if contract.takes_tools_from_request() && tools == Value::Null => {
            return Err(Refusal::invalid("tools", "the contract says `tools: from_request`; give them in `tools`"));
        }
        (Value::Null, Some(conversation)) if contract.has_tools() => {
            return check_calls(gateway, &contract, conversation, &body["all"], log);
        }
        _ => return Err(Refusal::invalid("reply", "`reply` must be the model's text")),
    };
    if !contract.has_schema() || body["all"] != Value::Null {
        let message = "a `reply` needs a contract with a schema, and no `all`; to check calls, give `messages` alone";
        return Err(Refusal::invalid("reply", message));
    }
    if let Some(conversation) = &conversation {
        contract = contract.with_conversation(conversation)?;
    }
    contract.require_sources()?;
    let report = contract.check(reply);
    ReplyLog::new(gateway, &log.contract, &body["params"], &contract).keep(reply, Finish::Complete, profile.as_ref());
    log.count_check(&gateway.metrics, &report);
    Ok(LogFields { outcome: outcome(report.valid), ..log }.attach(crate::json(&report)))
}

fn check_calls(
    gateway: &Gateway,
    contract: &Contract,
    conversation: &Conversation,
    all: &Value,
    mut log: LogFields,
) -> Result<Response, Refusal> {
    #[derive(Serialize)]
    struct Checked {
        valid: bool,
        calls: Vec<CallReport>,
    }
    let calls = match all {
        Value::Bool(true) => contract.check_all_calls(conversation)?,
        Value::Bool(false) | Value::Null => contract.check_calls(conversation)?,
        _ => return Err(Refusal::invalid("all", "`all` must be true or false")),
    };
    for call in calls.iter().filter(|call| !call.report.valid) {
        log.count_refused_call(&gateway.metrics, &call.report);
    }
    let valid = calls.iter().all(|call| call.report.valid);
    Ok(LogFields { outcome: outcome(valid), ..log }.attach(crate::json(&Checked { valid, calls })))
}

fn outcome(is_valid: bool) -> &'static str {
    if is_valid { "valid" } else { "invalid" }
}
