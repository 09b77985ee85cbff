//! The contract: a schema, rules and instructions, compiled once and shared between threads.

mod example;
mod expand;
mod load;
mod loader;
pub(crate) mod mistake;
pub(crate) mod params;
mod rule;
pub(crate) mod source;
mod unchecked;
mod untyped;
pub(crate) mod vocabularies;
mod yaml;

pub use example::ExampleResult;
pub use loader::Loader;

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Expr, Shape, Template};
use crate::host::Host;
use crate::json::{Map, Mismatch, Value};
use crate::messages::Language;
use crate::prose::Prose;
use crate::rules::{FunctionRule, Rule, Selector, Violation};
use crate::run::Strategy;
use crate::schema::Schema;
use crate::vocabulary::Declared;
use crate::wire::{self, Narrowed, Wire};
use crate::{Limits, Repairs};
use load::Home;
use mistake::Mistakes;
use params::{Bindings, Param};
use source::Source;
use untyped::UntypedStep;

pub(crate) struct Compiled {
    pub name: String,
    pub language: Language,
    pub instructions: Template,
    pub params: Vec<Param>,
    pub lets: Vec<(String, Expr)>,
    pub schema: Schema,
    pub vocabularies: Vec<Declared>,
    pub prose: Vec<Prose>,
    /// The schema as written, with `x-keys` spelt out.
    pub document: Value,
    pub rules: Vec<Rule>,
    /// The contract as written, with its schema in place of the schema's file.
    pub source: Value,
    pub wires: wire::Cache,
    repairs: Repairs,
    attempts: usize,
    examples: Vec<example::Example>,
    warnings: Vec<Problem>,
}

/// Everything that a reply has to satisfy. `T` is the type of the value that comes out.
///
/// A contract never changes: each `with_` method gives a new one that shares the compiled parts, so it is cheap
/// to make one for every request.
#[must_use]
pub struct Contract<T = Value> {
    pub(crate) compiled: Arc<Compiled>,
    /// The error is what is wrong with the parameters, as long as any is missing.
    pub(crate) bindings: Result<Bindings, Error>,
    pub(crate) repairs: Repairs,
    pub(crate) limits: Limits,
    pub(crate) attempts: usize,
    pub(crate) instructions: Option<Arc<str>>,
    pub(crate) functions: Vec<Arc<FunctionRule>>,
    /// Empty if the schema gives a type to every value on the paths of the rules.
    pub(crate) untyped: Vec<UntypedStep>,
    pub(crate) host: Option<Arc<Host>>,
    pub(crate) wire: Option<Arc<Wire>>,
    /// It follows from `wire` and `bindings`, and is made again when either changes.
    pub(crate) narrowed: OnceLock<Arc<Narrowed>>,
    pub(crate) strategy: Strategy,
    pub(crate) decode: fn(Value) -> Result<T, Mismatch>,
}

impl Contract {
    /// Loads a contract, or a bare JSON Schema, from a YAML or JSON file. Files that it names are found beside it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Loader::new().load(path)
    }

    /// Compiles a contract, or a bare JSON Schema, that is already a value. It can read no file.
    pub fn from_value(contract: impl Into<Value>) -> Result<Self, Error> {
        Loader::new().value(contract)
    }

    /// A contract whose schema is that of a Rust type, and whose reports hold that type.
    pub fn for_type<T: JsonSchema + DeserializeOwned>() -> Result<Contract<T>, Error> {
        Loader::new().for_type()
    }

    fn compile(source: &Source, home: &Home) -> Result<Self, Error> {
        let (compiled, limits) = (load::compile(source, home)?, Limits::default());
        let bindings = match compiled.bind(&Map::default().into(), &limits) {
            Err(error) if compiled.params.is_empty() => {
                let problems = error.problems().iter().map(|problem| problem.clone().in_file(source.file.as_deref()));
                return Err(Error::new(ErrorKind::Contract, problems.collect()));
            }
            bindings => bindings,
        };
        let untyped = UntypedStep::of_contract(&compiled);
        let (repairs, attempts, compiled) = (compiled.repairs, compiled.attempts, Arc::new(compiled));
        Ok(Self {
            compiled,
            bindings,
            repairs,
            limits,
            attempts,
            instructions: None,
            functions: Vec::new(),
            untyped,
            host: None,
            wire: None,
            narrowed: OnceLock::new(),
            strategy: Strategy::FULL,
            decode: Ok,
        })
    }
}

/// Compiles a contract from YAML or JSON text. It can read no file.
impl FromStr for Contract {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Loader::new().parse(text)
    }
}

impl<T> Contract<T> {
    pub fn name(&self) -> &str {
        &self.compiled.name
    }

    /// What looked wrong when the contract loaded, without being sure enough to refuse it.
    pub fn warnings(&self) -> &[Problem] {
        &self.compiled.warnings
    }

    pub fn param_names(&self) -> impl Iterator<Item = &str> {
        self.compiled.params.iter().map(|param| param.name.as_str())
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The same contract, with values of another type. A valid value that serde refuses becomes an error for the model.
    pub fn typed<U: DeserializeOwned>(&self) -> Contract<U> {
        self.decoding(Value::decode)
    }

    pub(crate) fn decoding<U>(&self, decode: fn(Value) -> Result<U, Mismatch>) -> Contract<U> {
        Contract {
            compiled: self.compiled.clone(),
            bindings: self.bindings.clone(),
            repairs: self.repairs,
            limits: self.limits,
            attempts: self.attempts,
            instructions: self.instructions.clone(),
            functions: self.functions.clone(),
            untyped: self.untyped.clone(),
            host: self.host.clone(),
            wire: self.wire.clone(),
            narrowed: self.narrowed.clone(),
            strategy: self.strategy,
            decode,
        }
    }

    /// The contract for one request: `params` is an object, from which the `let` values are computed.
    ///
    /// It may hold other keys too, such as a previous step's whole value, unless one is a near miss of a declared name.
    pub fn with_params(&self, params: impl Into<Value>) -> Result<Self, Error> {
        let bindings = Ok(self.compiled.bind(&params.into(), &self.limits)?);
        Ok(Self { bindings, narrowed: OnceLock::new(), ..self.clone() })
    }

    pub(crate) fn require_params(&self) -> Result<(), Error> {
        self.bindings.as_ref().map(drop).map_err(Error::clone)
    }

    pub fn with_repairs(&self, repairs: Repairs) -> Self {
        Self { repairs, ..self.clone() }
    }

    pub fn with_limits(&self, limits: Limits) -> Self {
        Self { limits: limits.clamped(), ..self.clone() }
    }

    /// How many replies a run asks for, at least one.
    pub fn with_attempts(&self, attempts: usize) -> Self {
        Self { attempts: attempts.max(1), ..self.clone() }
    }

    /// Replaces the text that opens the system prompt. It is plain text, not a template.
    pub fn with_instructions(&self, instructions: &str) -> Self {
        Self { instructions: Some(instructions.into()), ..self.clone() }
    }

    /// Adds a rule that is a function. It is given each value at the path `at`, as any type that serde can read.
    ///
    /// It runs in the same round as the other checks, wherever its whole value passed the schema.
    pub fn with_rule<V: DeserializeOwned>(
        &self,
        id: &str,
        at: &str,
        rule: impl Fn(&V) -> Result<(), Violation> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let mut contract = self.clone();
        let at = contract.add_rule_path(id, at)?;
        contract.functions.push(Arc::new(FunctionRule::new(id, at, rule)));
        Ok(contract)
    }

    /// Compiles the path of a rule that is being added, and has a reply keep to the shape that the path goes through.
    pub(crate) fn add_rule_path(&mut self, rule: &str, at: &str) -> Result<Selector, Error> {
        let mut mistakes = Mistakes::default();
        let root = Shape::Schema(&self.compiled.schema, vec![0]);
        let (selector, _) = Selector::compile(&at.into(), "at", &root, &mut mistakes);
        UntypedStep::collect(&selector, root, &mut self.untyped);
        match mistakes.errors.into_iter().next() {
            Some((_, problem)) => Err(Error::contract(Problem {
                message: format!("in the path of the rule `{rule}`: {}", problem.message),
                ..problem
            })),
            None => Ok(selector),
        }
    }
}

impl<T> Clone for Contract<T> {
    fn clone(&self) -> Self {
        self.decoding(self.decode)
    }
}

impl<T> fmt::Debug for Contract<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules = self.compiled.rules.iter().map(|rule| &rule.id).chain(self.functions.iter().map(|rule| &rule.id));
        out.debug_struct("Contract")
            .field("name", &self.name())
            .field("rules", &rules.collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
