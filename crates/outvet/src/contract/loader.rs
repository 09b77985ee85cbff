//! Loads contracts whose vocabularies come from memory.

use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::Contract;
use crate::compile::LoadContext;
use crate::definition::Definition;
use crate::engine::Engine;
use crate::error::Error;
use crate::json::Value;
use crate::vocabulary::Vocabulary;

/// Loads a contract with master data that lives elsewhere, such as in a database.
///
/// ```
/// use outvet::{Loader, Vocabulary};
/// use serde_json::json;
///
/// let cities = Vocabulary::new([json!({"name": "New York", "aliases": ["NYC"]}), json!("Seoul")])?;
/// let contract = Loader::new().vocabulary("cities", cities).parse("{type: string, x-vocabulary: cities}")?;
/// assert_eq!(contract.check(r#""nyc""#).value, Some("New York".into()));
/// # Ok::<(), outvet::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loader {
    context: LoadContext,
}

impl Loader {
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the entries of the vocabulary `name`. They take the place of any `file` that the contract names for it.
    pub fn vocabulary(mut self, name: &str, vocabulary: Vocabulary) -> Self {
        self.context.vocabularies.retain(|(known, _)| known != name);
        self.context.vocabularies.push((name.to_owned(), vocabulary));
        self
    }

    /// Names the contracts that have no `name` of their own.
    #[doc(hidden)]
    pub fn default_name(mut self, name: &str) -> Self {
        self.context.default_name = Some(name.to_owned());
        self
    }

    /// As [`Contract::load`].
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Contract, Error> {
        let path = path.as_ref();
        let default_name = path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        let context = LoadContext { folder: path.parent().map(Path::to_owned), default_name, ..self.context.clone() };
        compile(&Definition::read(path).map_err(Error::contract)?, &context)
    }

    /// Compiles YAML or JSON text, which can read no file.
    pub fn parse(&self, text: &str) -> Result<Contract, Error> {
        compile(&Definition::parse(text, None).map_err(Error::contract)?, &self.context)
    }

    /// As [`Contract::from_value`].
    pub fn value(&self, contract: impl Into<Value>) -> Result<Contract, Error> {
        compile(&Definition::from_value(contract.into()), &self.context)
    }

    /// As [`Contract::for_type`].
    pub fn for_type<T: JsonSchema + DeserializeOwned>(&self) -> Result<Contract<T>, Error> {
        let context = LoadContext { default_name: Some(T::schema_name().into_owned()), ..self.context.clone() };
        Ok(compile(&Definition::from_value(schemars::schema_for!(T).to_value().into()), &context)?.typed())
    }
}

fn compile(definition: &Definition, context: &LoadContext) -> Result<Contract, Error> {
    Engine::compile(definition, context).map(Contract::of_engine)
}
