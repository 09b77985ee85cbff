//! A run's contract in a form that needs no other file, so that a folder can be reviewed by itself.

use outvet::{Contract, Loader, Sources, Value, Vocabulary, internal};
use serde::{Deserialize, Serialize};

use crate::{Error, Settings};

#[derive(Serialize, Deserialize)]
pub struct StoredContract {
    text: String,
    vocabularies: Vec<(String, Vec<Value>)>,
    pub params: Value,
    sources: Vec<(String, String)>,
    repairs: Option<String>,
    reply_bytes: usize,
    depth: usize,
    cost: u64,
    /// It had rules in Python or JavaScript, which cannot be stored.
    pub has_host_rules: bool,
}

impl StoredContract {
    pub fn new(contract: &Contract, settings: &Settings) -> Self {
        let (text, vocabularies) = internal::portable(contract);
        let sources = internal::sources_of(contract);
        let limits = contract.limits();
        Self {
            text,
            vocabularies,
            params: settings.params.clone().into(),
            sources: sources
                .names()
                .filter_map(|name| Some((name.to_owned(), sources.get(name)?.to_owned())))
                .collect(),
            repairs: settings.repairs.clone(),
            reply_bytes: limits.reply_bytes,
            depth: limits.depth,
            cost: limits.cost,
            has_host_rules: settings.judge.is_some(),
        }
    }

    pub fn compile(&self) -> Result<Contract, Error> {
        let mut loader = Loader::new();
        for (name, rows) in &self.vocabularies {
            loader = loader.vocabulary(name, Vocabulary::new(rows.iter().cloned())?);
        }
        let mut sources = Sources::new();
        for (name, text) in &self.sources {
            sources = sources.with(name, text)?;
        }
        let contract = self.with_repairs(loader.parse(&self.text)?)?;
        let mut limits = contract.limits();
        limits.reply_bytes = self.reply_bytes;
        limits.depth = self.depth;
        limits.cost = self.cost;
        Ok(contract.with_limits(limits).with_params(self.params.clone())?.with_sources(sources).with_approval())
    }

    /// Gives a contract that was compiled anew the run's repairs.
    pub fn with_repairs(&self, contract: Contract) -> Result<Contract, outvet::Error> {
        let Some(repairs) = &self.repairs else { return Ok(contract) };
        Ok(contract.with_repairs(repairs.parse()?))
    }
}
