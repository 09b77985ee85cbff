//! The semantic stage. Each kind of check is a [`Check`] that reads a [`Subject`] and adds to the [`Findings`].

mod audience;
mod evidence;
mod findings;
mod foreign;
mod function;
mod prose;
mod rules;
mod subject;
mod type_guard;

pub(crate) use audience::{Audience, tools_named};
pub use evidence::Sighting;
pub(crate) use evidence::{Candidates, INPUT, Occasion, survey};
pub(crate) use findings::{Findings, Level};
pub(crate) use foreign::{ForeignRule, Unjudged, report_verdicts};
pub use foreign::{ForeignViolation, Site, Verdicts};
pub(crate) use function::FunctionRule;
pub use function::Violation;
pub(crate) use rules::Rule;
pub(crate) use subject::Subject;
pub(crate) use type_guard::TypeGuard;

use std::sync::Arc;

use serde::Serialize;

use crate::definition::Diagnostics;
use crate::error::Error;
use crate::expr::{Scope, Selector, Shape, Template};
use crate::json::Value;
use crate::messages::Language;
use crate::schema::Schema;
use crate::vocabulary::NamedVocabulary;

/// The keys of a contract that hold checks, in the order that they run. Each key has a list, and its function compiles
/// that list.
pub(crate) const KINDS: &[(&str, CompileChecks)] = &[
    ("rules", rules::compile), //
    ("prose", prose::compile),
    ("evidence", evidence::compile),
];

type CompileChecks = fn(&[Value], &mut Compiler<'_, '_>) -> Vec<Arc<dyn Check>>;

pub(crate) trait Check: Send + Sync {
    /// Adds what is wrong with the reply. It runs even if the schema has failed, so it has to skip the values for
    /// which [`Subject::contains_failure`] holds. A reply that passes should cost it no allocation.
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings);

    /// Whether it can also run on a reply that is still arriving, where it may report only what nothing later could mend.
    fn runs_on_prefix(&self) -> bool {
        false
    }

    /// The lines that it adds to the prompt.
    fn hints(&self, _prompt: &Prompt<'_>) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    /// Its rows in the table of constraints. `enforced` has the ids of the rules that the wire schema enforces.
    fn constraints(&self, _enforced: &[String]) -> Vec<Constraint> {
        Vec::new()
    }

    /// The expressions that it asserts, which the wire schema may be able to enforce.
    fn rules(&self) -> &[Rule] {
        &[]
    }

    /// The names of the sources that it reads. No reply is checked while one is missing.
    fn source_names(&self) -> &[String] {
        &[]
    }

    /// The values that the sources leave the model to choose from.
    fn candidates(&self, _occasion: &Occasion<'_>) -> Result<Vec<Candidates>, Error> {
        Ok(Vec::new())
    }
}

/// What a check is compiled with.
pub(crate) struct Compiler<'c, 's> {
    /// A kind of check that has the key `tool` compiles only the entries that this includes.
    pub audience: Audience<'c>,
    pub schema: &'s Schema,
    /// The values of `x-evidence` as written, where they have lines.
    pub evidence_marks: &'c [&'c Value],
    /// What the schema says of the whole reply.
    pub root: Shape<'s>,
    /// `params`, `vocab` and each `let`.
    pub scope: &'c Scope<'s>,
    pub vocabularies: &'c [NamedVocabulary],
    /// A contract with any error here does not load.
    pub diagnostics: &'c mut Diagnostics,
    pub type_guards: Vec<TypeGuard>,
}

impl<'s> Compiler<'_, 's> {
    /// Compiles the path that is written under `key`, and gives what the schema says of the values that it leads to.
    pub fn path(&mut self, written: &Value, key: &str) -> (Selector, Shape<'s>) {
        let (selector, shape) = Selector::compile(written, key, &self.root, self.diagnostics);
        self.guard(&selector);
        (selector, shape)
    }

    /// Refuses the values that would let a reply get past `path`, where the schema leaves their type open.
    pub fn guard(&mut self, path: &Selector) {
        TypeGuard::collect(path, self.root.clone(), &mut self.type_guards);
    }
}

/// What a hint is written with.
pub(crate) struct Prompt<'p> {
    pub language: Language,
    pub mentions_evidence: bool,
    /// Fills in a template from the request's parameters. The text names the template in an error.
    pub render: &'p dyn Fn(&Template, &str) -> Result<String, Error>,
}

/// Who holds a reply to a constraint first. outvet checks every one of them in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Enforcement {
    /// The provider holds the model to it while decoding.
    Enforced,
    /// The model is told, and may break it.
    Hinted,
    /// Only outvet checks it.
    Checked,
}

/// A constraint of a contract, and what one provider does about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Constraint {
    pub path: String,
    pub constraint: String,
    pub status: Enforcement,
}
