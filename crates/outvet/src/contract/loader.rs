//! Loads contracts whose vocabularies come from memory.

use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::Contract;
use super::load::Home;
use super::source::Source;
use crate::{Error, Value, Vocabulary};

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
    home: Home,
}

impl Loader {
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the entries of the vocabulary `name`. They take the place of any `file` that the contract names for it.
    pub fn vocabulary(mut self, name: &str, vocabulary: Vocabulary) -> Self {
        self.home.vocabularies.retain(|(known, _)| known != name);
        self.home.vocabularies.push((name.to_owned(), vocabulary));
        self
    }

    pub(crate) fn default_name(mut self, name: &str) -> Self {
        self.home.default_name = Some(name.to_owned());
        self
    }

    /// The value in a YAML or JSON file.
    #[doc(hidden)]
    pub fn document(path: &Path) -> Result<Value, Error> {
        Source::read(path).map(|source| *source.value).map_err(Error::usage)
    }

    /// As [`Contract::load`].
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Contract, Error> {
        let path = path.as_ref();
        let default_name = path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        let home = Home { folder: path.parent().map(Path::to_owned), default_name, ..self.home.clone() };
        Contract::compile(&Source::read(path).map_err(Error::contract)?, &home)
    }

    /// Compiles YAML or JSON text, which can read no file.
    pub fn parse(&self, text: &str) -> Result<Contract, Error> {
        Contract::compile(&Source::parse(text, None).map_err(Error::contract)?, &self.home)
    }

    /// As [`Contract::from_value`].
    pub fn value(&self, contract: impl Into<Value>) -> Result<Contract, Error> {
        Contract::compile(&Source::from_value(contract.into()), &self.home)
    }

    /// As [`Contract::for_type`].
    pub fn for_type<T: JsonSchema + DeserializeOwned>(&self) -> Result<Contract<T>, Error> {
        let home = Home { default_name: Some(T::schema_name().into_owned()), ..self.home.clone() };
        Ok(Contract::compile(&Source::from_value(schemars::schema_for!(T).to_value().into()), &home)?.typed())
    }
}
