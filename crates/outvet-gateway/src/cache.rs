//! Contracts and schemas that arrive in requests. They can read no file, and the latest are kept compiled.

use std::sync::{Mutex, PoisonError};

use axum::http::StatusCode;
use indexmap::IndexMap;
use outvet::{Contract, Loader, Value, internal};

use crate::Gateway;
use crate::refusal::Refusal;

const MOST_ENTRIES: usize = 256;
const MOST_WEIGHT: usize = 4 << 20;
pub const LARGEST_TEXT: usize = 1 << 20;
/// Whoever writes a contract into a request does not pay for the model.
const MOST_ATTEMPTS: usize = 10;

/// By name and text, with the one that was used last at the end.
#[derive(Default)]
pub struct Cache(Mutex<IndexMap<(String, String), (Contract, usize)>>);

/// What a request is held to.
pub struct Chosen {
    pub contract: Contract,
    /// The name of a served contract. Names from requests would make labels unbounded.
    pub label: String,
}

pub const VACUOUS: &str = "has neither the key `outvet` nor a keyword of JSON Schema, so it would accept anything";
pub const FROM_REQUEST: &str = "_request";

pub fn compile(loader: &Loader, text: &str) -> Result<Result<Contract, outvet::Error>, Refusal> {
    if text.len() > LARGEST_TEXT {
        let message = format!("a schema or contract in a request may have at most {LARGEST_TEXT} bytes");
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "schema_too_large", message));
    }
    let contract = tokio::task::block_in_place(|| loader.parse(text));
    Ok(contract.map(|contract| contract.with_attempts(contract.attempts().min(MOST_ATTEMPTS))))
}

/// The text's bytes, and more for patterns, which are far larger once compiled. A Unicode class can take megabytes.
fn weight(text: &str) -> usize {
    let count = |words: &[&str]| words.iter().map(|word| text.matches(word).count()).sum::<usize>();
    text.len() + (count(&["pattern", "matches"]) << 14) + (count(&["\\p", "\\P"]) << 18)
}

impl Cache {
    pub fn get(&self, name: &str, text: String) -> Result<Contract, Refusal> {
        let key = (format!("{name:.64}"), text);
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = {
            let mut entries = entries();
            entries.get_index_of(&key).map(|place| {
                let last = entries.len() - 1;
                entries.move_index(place, last);
                entries[last].0.clone()
            })
        };
        if let Some(contract) = kept {
            return Ok(contract);
        }
        let contract = compile(&Loader::new().default_name(&key.0), &key.1)??;
        let weight = weight(&key.1);
        let mut entries = entries();
        entries.insert(key, (contract.clone(), weight));
        while entries.len() > MOST_ENTRIES || entries.values().map(|(_, weight)| weight).sum::<usize>() > MOST_WEIGHT {
            entries.shift_remove_index(0);
        }
        Ok(contract)
    }
}

impl Gateway {
    /// `given` is a served contract's name, or a whole contract as an object or as text.
    pub fn choose(&self, given: &Value) -> Result<Chosen, Refusal> {
        let (contract, label) = match given {
            Value::String(text) if text.contains(['\n', '{']) => (self.cache.get("reply", text.clone())?, FROM_REQUEST),
            Value::String(name) => (self.contracts.named(name)?, name.as_str()),
            Value::Object(_) => (self.cache.get("reply", given.to_string())?, FROM_REQUEST),
            _ => return Err(Refusal::invalid("contract", "`contract` must be a contract's name, or a whole contract")),
        };
        if internal::is_vacuous(&contract) {
            return Err(Refusal::invalid(
                "contract",
                format!("this contract {VACUOUS}; to name a served one, give its name as text"),
            ));
        }
        Ok(Chosen { contract: (self.config.adjust)(&contract), label: label.to_owned() })
    }
}

/// Null stands for no sources.
pub fn with_sources(contract: Contract, sources: &Value) -> Result<Contract, outvet::Error> {
    match sources {
        Value::Null => Ok(contract),
        sources => Ok(contract.with_sources(internal::sources_from(sources)?)),
    }
}

/// Null stands for no parameters.
pub fn bind(contract: &Contract, params: &Value) -> Result<Contract, outvet::Error> {
    match params {
        Value::Null => contract.require_params().map(|()| contract.clone()),
        params => contract.with_params(params.clone()),
    }
}
