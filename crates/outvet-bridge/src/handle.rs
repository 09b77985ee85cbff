//! A contract, as the host holds it.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use outvet::{Contract, Loader, Value, Vocabulary, internal};
use outvet_providers::profile;
use serde::{Deserialize, Serialize};

use crate::{Failure, from_json, to_json};

#[derive(Clone)]
pub struct Handle(pub Contract);

/// Where a contract comes from: a `path`, or YAML or JSON `text`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Origin {
    path: Option<PathBuf>,
    text: Option<String>,
    name: Option<String>,
    vocabularies: BTreeMap<String, Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    params: Option<Value>,
    /// A preset, or names separated by commas.
    repairs: Option<String>,
    attempts: Option<NonZero<usize>>,
    instructions: Option<String>,
    /// A name, or the file of a profile.
    provider: Option<String>,
    max_reply_bytes: Option<usize>,
    max_depth: Option<usize>,
    max_cost: Option<u64>,
    /// A person has approved, so rules of the level `review` no longer hold the value back.
    approved: bool,
}

#[derive(Serialize)]
pub struct Site<'p> {
    rule: usize,
    #[serde(serialize_with = "as_written")]
    value: &'p str,
    sound: bool,
}

/// A `Decimal` field tells `1.10` from `1.1`, which serde's floats do not.
fn as_written<S: serde::Serializer>(json: &str, out: S) -> Result<S::Ok, S::Error> {
    serde_json::value::RawValue::from_string(json.to_owned()).map_err(serde::ser::Error::custom)?.serialize(out)
}

impl<'p> Site<'p> {
    /// As the host is told them: `[{rule, value, sound}]`.
    pub fn all(sites: &'p [internal::Site]) -> Vec<Self> {
        sites.iter().map(|site| Self { rule: site.rule, value: &site.json, sound: site.is_sound }).collect()
    }
}

/// Reads what the host's rules found: a list of violations for each site.
pub fn read_verdicts(verdicts: &str) -> Result<internal::Verdicts, Failure> {
    from_json(verdicts)
}

impl Handle {
    /// `origin` is `{path | text, name?, vocabularies?: {name: [rows]}}`.
    pub fn open(origin: &str) -> Result<Self, Failure> {
        let Origin { path, text, name, vocabularies } = from_json(origin)?;
        let mut loader = Loader::new();
        if let Some(name) = &name {
            loader = loader.default_name(name);
        }
        for (name, rows) in vocabularies {
            loader = loader.vocabulary(&name, Vocabulary::new(rows)?);
        }
        let contract = match path {
            Some(path) => loader.load(path)?,
            None => loader.parse(&text.unwrap_or_default())?,
        };
        Ok(Self(contract))
    }

    /// An origin that needs no file. It has neither the settings, nor the host's rules, nor tools that were given later.
    pub fn portable(&self) -> String {
        let (text, vocabularies) = internal::portable(&self.0);
        to_json(&Origin {
            path: None,
            text: Some(text),
            name: Some(self.0.name().to_owned()),
            vocabularies: vocabularies.into_iter().collect(),
        })
    }

    /// `settings` has any of the fields of `Settings`.
    pub fn with(&self, settings: &str) -> Result<Self, Failure> {
        let settings: Settings = from_json(settings)?;
        let mut limits = self.0.limits();
        limits.reply_bytes = settings.max_reply_bytes.unwrap_or(limits.reply_bytes);
        limits.depth = settings.max_depth.unwrap_or(limits.depth);
        limits.cost = settings.max_cost.unwrap_or(limits.cost);
        let mut contract = self.0.with_limits(limits);
        if let Some(params) = settings.params {
            contract = contract.with_params(params)?;
        }
        if let Some(repairs) = settings.repairs {
            contract = contract.with_repairs(repairs.parse()?);
        }
        if let Some(attempts) = settings.attempts {
            contract = contract.with_attempts(attempts.get());
        }
        if let Some(instructions) = settings.instructions {
            contract = contract.with_instructions(&instructions);
        }
        if settings.approved {
            contract = contract.with_approval();
        }
        if let Some(provider) = settings.provider {
            contract = contract.for_provider(&profile::resolve(&provider)?)?;
        }
        Ok(Self(contract))
    }

    /// `sources` is a text for `input`, or `{name: text}`.
    pub fn with_sources(&self, sources: &str) -> Result<Self, Failure> {
        Ok(Self(self.0.with_sources(internal::sources_from(&from_json(sources)?)?)))
    }

    /// For a second check in one call. It shares the conversation and the sources of `first`, and their indexes.
    pub fn with_sources_of(&self, first: &Self) -> Self {
        let with_sources = internal::with_borrowed_sources(&self.0, internal::sources_of(&first.0));
        Self(internal::with_history_of(&with_sources, &first.0))
    }

    pub fn has_evidence(&self) -> bool {
        self.0.source_names().next().is_some()
    }

    /// Fails if a parameter or a source that a check needs has not been given.
    pub fn require_inputs(&self) -> Result<(), Failure> {
        self.0.require_params()?;
        Ok(self.0.require_sources()?)
    }

    /// Adds a rule of the host's. With `is_type` it is the host's own model or schema, which is shown a value that has
    /// other faults too.
    pub fn with_rule(&self, id: &str, at: &str, is_type: bool) -> Result<Self, Failure> {
        Ok(Self(internal::with_foreign_rule(&self.0, id, at, is_type)?))
    }
}

/// Maps in order, on all cores if there is enough to do. No thread outlives the call, so it is safe after `fork`.
pub fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    const LEAST_SHARE: usize = 64;
    if items.len() <= LEAST_SHARE {
        return items.iter().map(work).collect();
    }
    let share = items.len().div_ceil(std::thread::available_parallelism().map_or(1, NonZero::get)).max(LEAST_SHARE);
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            items.chunks(share).map(|part| scope.spawn(|| part.iter().map(&work).collect::<Vec<_>>())).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
