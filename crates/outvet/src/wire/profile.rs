//! What a provider accepts and enforces, as data.

use std::path::Path;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

use crate::definition::Definition;
use crate::error::{Error, Problem};

const BUILT_IN: [(&str, &str); 12] = [
    ("openai", include_str!("profiles/openai.yaml")),
    ("azure", include_str!("profiles/azure.yaml")),
    ("anthropic", include_str!("profiles/anthropic.yaml")),
    ("gemini", include_str!("profiles/gemini.yaml")),
    ("bedrock", include_str!("profiles/bedrock.yaml")),
    ("vertex", include_str!("profiles/vertex.yaml")),
    ("groq", include_str!("profiles/groq.yaml")),
    ("cerebras", include_str!("profiles/cerebras.yaml")),
    ("llama-cpp", include_str!("profiles/llama-cpp.yaml")),
    ("vllm", include_str!("profiles/vllm.yaml")),
    ("ollama", include_str!("profiles/ollama.yaml")),
    ("local", include_str!("profiles/local.yaml")),
];

/// The keywords that a profile may list as enforced or ignored.
const KEYWORDS: &str = "pattern format minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf \
    minItems maxItems uniqueItems";

/// The part of JSON Schema that one provider accepts.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile(pub(crate) Arc<Capabilities>);

/// A profile's settings. Whatever is not set is not supported, and a limit that is not set does not apply.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Capabilities {
    pub name: String,
    dated: String,
    sources: Vec<String>,
    /// The provider shows the schema to the model, so the prompt does not have to.
    pub shows_schema: bool,
    /// Each new schema costs a compilation, and is kept for a while.
    pub caches_schemas: bool,
    /// The root has to be an object.
    pub object_root: bool,
    /// A property may be left out of `required`.
    pub optional: bool,
    /// An object may have keys that its schema does not list.
    pub dictionaries: bool,
    /// The provider takes `prefixItems`.
    pub tuples: bool,
    /// A schema may have no `type`.
    pub untyped: bool,
    pub recursion: Recursion,
    pub enforced: Vec<String>,
    pub ignored: Vec<String>,
    pub formats: Vec<String>,
    pub refused_in_patterns: Vec<Construct>,
    pub refused_in_enums: String,
    pub refuses_boolean_enums: bool,
    pub bounds_only_integers: bool,
    pub one_string_keyword: bool,
    pub limits: SchemaLimits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Recursion {
    #[default]
    None,
    /// Only through a property that is not required.
    Optional,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Construct {
    Lookaround,
    Backreference,
    WordBoundary,
    UnicodeClass,
    ShorthandClass,
    LargeRepeat,
    Unanchored,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SchemaLimits {
    pub properties: usize,
    /// How deep objects and arrays may nest, counted together.
    pub depth: usize,
    pub optionals: usize,
    pub unions: usize,
    pub enum_values: usize,
    pub enum_size: usize,
    pub long_enum_characters: usize,
    pub characters: usize,
    pub min_items: usize,
    pub max_items_sum: usize,
    pub repetition: usize,
}

pub(crate) const NO_LIMIT: usize = usize::MAX;

impl Default for SchemaLimits {
    fn default() -> Self {
        Self {
            properties: NO_LIMIT,
            depth: NO_LIMIT,
            optionals: NO_LIMIT,
            unions: NO_LIMIT,
            enum_values: NO_LIMIT,
            enum_size: NO_LIMIT,
            long_enum_characters: NO_LIMIT,
            characters: NO_LIMIT,
            min_items: NO_LIMIT,
            max_items_sum: NO_LIMIT,
            repetition: NO_LIMIT,
        }
    }
}

impl Capabilities {
    pub fn enforces(&self, keyword: &str) -> bool {
        self.enforced.iter().any(|known| known == keyword)
    }
}

impl Profile {
    /// The names of the built-in profiles.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    pub fn named(name: &str) -> Result<Self, Error> {
        static PARSED: [OnceLock<Result<Profile, Error>>; BUILT_IN.len()] = [const { OnceLock::new() }; _];
        let place = Self::names().position(|known| known.eq_ignore_ascii_case(name));
        let place = place.ok_or_else(|| Error::usage(Problem::unknown("provider", name, Self::names())))?;
        PARSED[place].get_or_init(|| BUILT_IN[place].1.parse()).clone()
    }

    /// Reads a profile of your own, in YAML or JSON.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read(&Definition::read(path.as_ref()).map_err(Error::usage)?)
    }

    fn read(source: &Definition) -> Result<Self, Error> {
        let fail = |problem: Problem| Error::usage(problem.in_file(source.file.as_deref()));
        let capabilities: Capabilities =
            source.value.to_typed().map_err(|error| fail(Problem::new(format!("this is not a profile: {error}"))))?;
        match capabilities
            .enforced
            .iter()
            .chain(&capabilities.ignored)
            .find(|name| KEYWORDS.split(' ').all(|known| known != *name))
        {
            Some(unknown) => Err(fail(Problem::unknown("keyword", unknown, KEYWORDS.split(' ')))),
            None => Ok(Self(Arc::new(capabilities))),
        }
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The same profile for a server that may not show the schema to the model, so that the prompt has to.
    #[must_use]
    pub fn with_schema_in_prompt(&self) -> Self {
        Self(Arc::new(Capabilities { shows_schema: false, ..(*self.0).clone() }))
    }

    /// Structure alone, and little of it: the next thing to try when a provider rejects a schema.
    pub(crate) fn weakened(&self) -> Self {
        let own = self.0.limits;
        let limits = SchemaLimits {
            properties: own.properties.min(100),
            depth: own.depth.min(5),
            optionals: own.optionals.min(8),
            unions: own.unions.min(8),
            enum_values: own.enum_values.min(50),
            ..own
        };
        Self(Arc::new(Capabilities {
            enforced: Vec::new(),
            ignored: Vec::new(),
            formats: Vec::new(),
            recursion: Recursion::None,
            tuples: false,
            limits,
            ..(*self.0).clone()
        }))
    }

    /// JSON mode asks only for an object at the root.
    pub(crate) fn json_mode() -> Result<Self, Error> {
        Ok(Self(Arc::new(Capabilities { object_root: true, ..(*Self::named("local")?.0).clone() })))
    }
}

impl FromStr for Profile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::read(&Definition::parse(text, None).map_err(Error::usage)?)
    }
}
