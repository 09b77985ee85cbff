//! A compiled contract with one request's settings. It checks replies, and writes the prompt and the wire schema.
//!
//! [`Contract`](crate::Contract) is an engine and the type of its values, so nothing here is compiled once for each type.

mod calls;
mod evidence;
mod hosts;
mod names;
mod pending;
mod pipeline;
mod prompt;
mod provider;
mod strategy;
mod transcript;

pub(crate) use calls::Calls;
pub use pending::{Begun, Pending};
pub(crate) use pipeline::{Decode, decode_value};
pub use strategy::Strategy;

use std::sync::{Arc, OnceLock};

use crate::checks::{Audience, Candidates, Check, Compiler, ForeignRule};
use crate::compile::{self, Compiled, Describes, LoadContext, Toolset};
use crate::definition::{Definition, Diagnostics};
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Bindings, History, Scope, Selector, Shape};
use crate::feedback::Voice;
use crate::json::{Map, Value};
use crate::limits::Limits;
use crate::messages::Language;
use crate::repair::Repairs;
use crate::sources::Sources;
use crate::wire::{Narrowed, Wire};

/// A clone shares everything that is large.
#[derive(Clone)]
pub(crate) struct Engine {
    pub compiled: Arc<Compiled>,
    /// An error for as long as a parameter is missing.
    bindings: Result<Bindings, Error>,
    pub sources: Sources,
    /// The sources came from another contract, so a name that this one does not read is no mistake.
    pub borrows_sources: bool,
    /// The conversation that the rules read.
    history: Option<History>,
    pub toolset: Option<Arc<Toolset>>,
    /// `review` holds no value back.
    pub is_approved: bool,
    /// They follow from `sources` and `bindings`, and are found again when either changes.
    candidates: OnceLock<Result<Arc<[Candidates]>, Error>>,
    pub repairs: Repairs,
    pub limits: Limits,
    pub attempts: usize,
    pub instructions: Option<Arc<str>>,
    /// The contract's own checks, and the rules that a program has added.
    checks: Arc<Vec<Arc<dyn Check>>>,
    /// Where in `checks` the next added rule goes: after the rules so far, and before the other kinds.
    rules_end: usize,
    foreign_rules: usize,
    pub wire: Option<Arc<Wire>>,
    /// It follows from `wire`, `bindings`, `sources` and `strategy`, and is made again when one changes.
    narrowed: OnceLock<Arc<Narrowed>>,
    pub strategy: Strategy,
}

impl Engine {
    pub fn compile(definition: &Definition, context: &LoadContext) -> Result<Self, Error> {
        let compiled = compile::compile(definition, context)?;
        let limits = Limits::default();
        let bindings = compiled.bind(&Map::default().into(), &limits);
        // Without parameters, a `let` that cannot be computed now never can be.
        if let Err(error) = &bindings
            && compiled.params.is_empty()
        {
            let problems = error.problems().iter().map(|problem| problem.clone().in_file(definition.file.as_deref()));
            return Err(Error::new(ErrorKind::Contract, problems.collect()));
        }
        Ok(Self {
            bindings,
            sources: Sources::new(),
            borrows_sources: false,
            history: None,
            toolset: compiled.tools.as_ref().and_then(|tools| tools.own.clone()),
            is_approved: false,
            candidates: OnceLock::new(),
            repairs: compiled.repairs,
            limits,
            attempts: compiled.attempts,
            instructions: None,
            checks: Arc::new(compiled.checks.clone()),
            rules_end: compiled.checks.iter().take_while(|check| !check.rules().is_empty()).count(),
            foreign_rules: 0,
            wire: None,
            narrowed: OnceLock::new(),
            strategy: Strategy::FULL,
            compiled: Arc::new(compiled),
        })
    }

    #[inline]
    pub fn language(&self) -> Language {
        self.compiled.language
    }

    #[inline]
    fn voice(&self) -> Voice {
        Voice { language: self.language(), is_call: self.compiled.describes == Describes::Arguments }
    }

    pub fn require_schema(&self) -> Result<(), Error> {
        if self.compiled.describes != Describes::Nothing {
            return Ok(());
        }
        let problem = Problem::new("the contract has only `tools`, and no `schema` for a final answer");
        Err(Error::usage(problem.suggest("check calls with `outvet guard` or `check_call`, or add a `schema`")))
    }

    pub fn bindings(&self) -> Result<&Bindings, Error> {
        self.bindings.as_ref().map_err(Error::clone)
    }

    pub fn with_params(&self, params: &Value) -> Result<Self, Error> {
        let bindings = Ok(self.compiled.bind(params, &self.limits)?);
        Ok(Self { bindings, ..self.for_another_request() })
    }

    pub fn set_strategy(&mut self, strategy: Strategy) {
        self.strategy = strategy;
        self.narrowed = OnceLock::new();
    }

    /// Adds the rule that `make` gives for the path `at`.
    pub fn with_rule(&self, id: &str, at: &str, make: impl FnOnce(Selector) -> Arc<dyn Check>) -> Result<Self, Error> {
        let mut diagnostics = Diagnostics::default();
        let mut compiler = Compiler {
            audience: Audience::Answer,
            schema: &self.compiled.schema,
            evidence_marks: &[],
            root: Shape::Schema(&self.compiled.schema, vec![0]),
            scope: &Scope::default(),
            vocabularies: &self.compiled.vocabularies,
            diagnostics: &mut diagnostics,
            type_guards: Vec::new(),
        };
        let (selector, _) = compiler.path(&at.into(), "at");
        let type_guards = compiler.type_guards;
        if let Some((_, problem)) = diagnostics.errors.into_iter().next() {
            let message = format!("in the path of the rule `{id}`: {}", problem.message);
            return Err(Error::contract(Problem { message, ..problem }));
        }
        let mut checks = Vec::clone(&self.checks);
        checks.insert(self.rules_end, make(selector));
        for guard in type_guards {
            checks.push(Arc::new(guard));
        }
        Ok(Self { checks: Arc::new(checks), rules_end: self.rules_end + 1, ..self.clone() })
    }

    pub fn with_foreign_rule(&self, id: &str, at: &str, is_type: bool) -> Result<Self, Error> {
        let number = self.foreign_rules;
        let engine = self.with_rule(id, at, |at| Arc::new(ForeignRule { number, id: id.into(), at, is_type }))?;
        Ok(Self { foreign_rules: number + 1, ..engine })
    }
}
