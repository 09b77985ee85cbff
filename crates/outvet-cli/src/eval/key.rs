//! The key under which the journal keeps a run: a hash of all that the run depends on.

use std::collections::BTreeMap;

use outvet::{Contract, internal};
use serde_json::{Value, json};
use siphasher::sip::SipHasher13;

use super::{Arm, Prompt};
use crate::commands::Checking;
use crate::model::Sampling;

/// A hash of the setting, which all the runs of an evaluation share.
pub struct Keys(String);

impl Keys {
    pub fn new(contract: &Contract, checking: &Checking, sampling: &Sampling) -> Self {
        let (source, vocabularies) = internal::portable(contract);
        // The rows go in as text, which keeps every digit.
        let vocabularies: Vec<_> =
            vocabularies.into_iter().map(|(name, rows)| (name, outvet::Value::Array(rows).to_string())).collect();
        Self(digest(json!({
            "contract": source,
            "vocabularies": vocabularies,
            "attempts": contract.attempts(),
            "checking": without_nulls(json!(checking)),
            "sampling": without_nulls(json!(sampling)),
        })))
    }

    /// A prompt is known by its content and not by its id, which may be the number of its line.
    pub fn of_run(&self, arm: &Arm, prompt: &Prompt, seed: Option<u64>) -> String {
        let mut run = json!({
            "setting": self.0,
            "model": arm.model,
            "servers": arm.client.addresses(),
            "strategy": arm.strategy.to_string(),
            "prompt": prompt.text,
            "params": prompt.params,
            "repeat": prompt.repeat,
            "seed": seed,
        });
        if let Some(sources) = &prompt.sources {
            run["sources"] = sources.as_str().into();
        }
        digest(run)
    }

    /// The key of a run whose end may be due to its budget in money. It counts only under that same budget.
    pub fn under_budget(key: &str, arm: &Arm) -> Option<String> {
        arm.client.budget_identity().map(|budget| digest(json!([key, budget])))
    }
}

/// A hash of the sources that a contract has been given, or `None` if it has none.
pub fn of_sources(contract: &Contract) -> Option<String> {
    let sources = internal::sources_of(contract);
    let texts: BTreeMap<&str, Option<&str>> = sources.names().map(|name| (name, sources.get(name))).collect();
    (!texts.is_empty()).then(|| digest(json!(texts)))
}

/// A flag that is added to outvet must not change the key of a run that does not use it.
fn without_nulls(mut flags: Value) -> Value {
    if let Some(flags) = flags.as_object_mut() {
        flags.retain(|_, value| !value.is_null());
    }
    flags
}

/// A change to the algorithm, or to the JSON, makes every paid run happen again.
fn digest(json: Value) -> String {
    format!("{:016x}", SipHasher13::new().hash(json.to_string().as_bytes()))
}
