//! `POST /v1/check`.

use axum::extract::State;
use axum::response::Response;
use outvet::{Finish, Value};

use crate::Shared;
use crate::cache::{self, Chosen};
use crate::guard::Fields;
use crate::log::{LogFields, ReplyLog};
use crate::refusal::Refusal;

const KEYS: [&str; 5] = ["contract", "reply", "params", "sources", "from"];

pub async fn check(State(gateway): Shared, Fields(fields): Fields) -> Result<Response, Refusal> {
    // A misspelt `params` would leave the defaults in force.
    if let Some(key) = fields.keys().find(|key| !KEYS.contains(key)) {
        return Err(Refusal::invalid("body", format!("unknown key `{key:.80}`; use {}", KEYS.join(", "))));
    }
    let body = Value::Object(fields);
    let Chosen { contract, label } = gateway.choose(&body["contract"])?;
    let reply = body["reply"].as_str().ok_or_else(|| Refusal::invalid("reply", "`reply` must be the model's text"))?;
    let mut contract = cache::with_sources(cache::bind(&contract, &body["params"])?, &body["sources"])?;
    contract.require_sources()?;
    let profile = match &body["from"] {
        Value::Null => None,
        name => Some(outvet_providers::profile::named(name.as_str().unwrap_or_default())?),
    };
    let report = tokio::task::block_in_place(|| {
        if let Some(profile) = &profile {
            contract = contract.for_provider(profile)?;
        }
        Ok::<_, outvet::Error>(contract.check(reply))
    })?;
    ReplyLog::new(&gateway, &label, &body["params"], &contract).keep(reply, Finish::Complete, profile.as_ref());
    gateway.metrics.count_check(&label, &report);
    let outcome = if report.valid { "valid" } else { "invalid" };
    Ok(LogFields { contract: label, outcome, ..LogFields::default() }
        .with_errors([&report])
        .attach(crate::json(&report)))
}
