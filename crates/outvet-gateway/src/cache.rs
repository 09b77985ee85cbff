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

/// The one that was used last is at the end.
#[derive(Default)]
pub struct Cache(Mutex<IndexMap<Key, (Contract, usize)>>);

/// What a contract was compiled from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Written {
        name: String,
        text: String,
    },
    /// A version of a served contract.
    Served(u64),
    /// Another contract, and the text of a request's tools.
    WithTools(Box<Key>, String),
}

impl Key {
    fn written(name: &str, text: String) -> Self {
        Self::Written { name: format!("{name:.64}"), text }
    }

    fn weight(&self) -> usize {
        match self {
            Self::Written { text, .. } => weight(text),
            Self::Served(_) => 0,
            Self::WithTools(contract, tools) => contract.weight() + weight(tools),
        }
    }
}

/// What a request is held to.
pub struct Chosen {
    pub contract: Contract,
    /// The name of a served contract. Names from requests would make labels unbounded.
    pub label: String,
}

pub const VACUOUS: &str = "has neither the key `outvet` nor a keyword of JSON Schema, so it would accept anything";
pub const FROM_REQUEST: &str = "_request";

fn check_size(text: &str) -> Result<(), Refusal> {
    if text.len() > LARGEST_TEXT {
        let message = format!("a schema, contract or list of tools in a request may have at most {LARGEST_TEXT} bytes");
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "schema_too_large", message));
    }
    Ok(())
}

pub fn compile(loader: &Loader, text: &str) -> Result<Result<Contract, outvet::Error>, Refusal> {
    check_size(text)?;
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
        self.kept_or(Key::written(name, text.clone()), || {
            Ok(compile(&Loader::new().default_name(&format!("{name:.64}")), &text)??)
        })
    }

    fn kept_or(&self, key: Key, make: impl FnOnce() -> Result<Contract, Refusal>) -> Result<Contract, Refusal> {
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
        let contract = make()?;
        let weight = key.weight();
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
    /// One that says `tools: from_request` gets `tools`, where null stands for none.
    pub fn choose(&self, given: &Value, tools: &Value) -> Result<Chosen, Refusal> {
        let written = |text: String| {
            Ok::<_, Refusal>((self.cache.get("reply", text.clone())?, Key::written("reply", text), FROM_REQUEST))
        };
        let (mut contract, key, label) = match given {
            Value::String(text) if text.contains(['\n', '{']) => written(text.clone())?,
            Value::String(name) => {
                let (contract, version) = self.contracts.named_with_version(name)?;
                (contract, Key::Served(version), name.as_str())
            }
            Value::Object(_) => written(given.to_string())?,
            _ => return Err(Refusal::invalid("contract", "`contract` must be a contract's name, or a whole contract")),
        };
        if internal::is_vacuous(&contract) {
            return Err(Refusal::invalid(
                "contract",
                format!("this contract {VACUOUS}; to name a served one, give its name as text"),
            ));
        }
        if contract.takes_tools_from_request() {
            let none = Value::Array(Vec::new());
            let tools = if *tools == Value::Null { &none } else { tools };
            let text = tools.to_string();
            check_size(&text)?;
            let compile = || Ok(tokio::task::block_in_place(|| contract.with_tools(tools.clone()))?);
            contract = self.cache.kept_or(Key::WithTools(Box::new(key), text), compile)?;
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
