//! A contract's `evidence`, and the `x-evidence` marks of its schema: values that have to stand in a source.

mod candidates;
mod compile;
mod explain;
mod finding;
mod outline;
mod placing;
mod searches;
mod survey;
mod walk;

pub(crate) use candidates::{Candidates, Occasion};
pub(super) use compile::compile;
pub use survey::Sighting;
pub(crate) use survey::survey;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use jiff::civil::Date;

use super::{Check, Constraint, Enforcement, Findings, Level, Prompt, Subject};
use crate::error::Error;
use crate::expr::{Expr, Selector};
use crate::messages::Language;
use crate::report::{Issue, Stage};
use crate::schema::{Schema, SchemaId};
use crate::sources::{DateOrder, Kind, Labels};
use crate::text::listed;
use crate::vocabulary::Table;
use outline::Outline;
use searches::Searches;

/// The source that an entry reads unless it names others.
pub(crate) const INPUT: &str = "input";
/// The prompt names this many paths in one line.
const MOST_HINTED: usize = 30;

/// All the entries are one check, so that a value is placed once, beside its siblings.
struct EvidenceCheck {
    entries: Vec<Entry>,
    /// The paths of `evidence`, each with the index of its entry.
    paths: Vec<(Selector, usize)>,
    /// The index of the entry of each schema that has `x-evidence`.
    marks: HashMap<SchemaId, usize>,
    source_names: Vec<String>,
    vocabularies: Vec<Arc<Table>>,
    outline: Outline,
}

/// Where and how a value is looked for.
struct Entry {
    sources: Vec<String>,
    /// The first rank that has a value of the wanted kind holds. Without any, a value may stand anywhere.
    near: Vec<Rank>,
    kind: Option<Kind>,
    order: Option<DateOrder>,
    today: Option<Today>,
    level: Level,
}

/// Labels that count alike.
struct Rank {
    written: Vec<String>,
    labels: Labels,
}

enum Today {
    Fixed(Date),
    Computed(Expr),
}

impl Check for EvidenceCheck {
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        match Searches::new(&self.entries, subject.sources, subject.bindings, subject.limits) {
            Ok(searches) => finding::run(self, searches, subject, findings),
            Err(error) => findings.error(|| Issue::new(Stage::Semantic, "params", error.to_string())),
        }
    }

    fn hints(&self, prompt: &Prompt<'_>) -> Result<Vec<String>, Error> {
        let mut paths_by_sources = indexmap::IndexMap::<_, IndexSet<String>>::new();
        for (at, entry) in self.places().filter(|_| prompt.mentions_evidence) {
            paths_by_sources.entry(&self.entries[*entry].sources).or_default().insert(at.to_string());
        }
        let hints = paths_by_sources.into_iter().map(|(sources, paths)| {
            let source = describe_sources(sources, prompt.language);
            prompt.language.say("prompt_evidence", &[("paths", &listed(paths, MOST_HINTED)), ("source", &source)])
        });
        Ok(hints.collect())
    }

    fn constraints(&self, _enforced: &[String]) -> Vec<Constraint> {
        let row = |(at, entry): &(Selector, usize)| Constraint {
            path: at.to_string(),
            constraint: format!("evidence in {}", self.entries[*entry].sources.join(" or ")),
            status: Enforcement::Hinted,
        };
        self.places().map(row).collect()
    }

    fn source_names(&self) -> &[String] {
        &self.source_names
    }

    fn candidates(&self, occasion: &Occasion<'_>) -> Result<Vec<Candidates>, Error> {
        let searches = Searches::new(&self.entries, occasion.sources, occasion.bindings, occasion.limits)?;
        Ok(candidates::list(self, searches, occasion))
    }
}

impl EvidenceCheck {
    /// The paths of the entries, and of the marks.
    fn places(&self) -> impl Iterator<Item = &(Selector, usize)> {
        self.paths.iter().chain(&self.outline.marked)
    }

    /// The entries that mark one of these schemas.
    fn marks_of<'m>(&'m self, ids: &'m [SchemaId]) -> impl Iterator<Item = usize> + 'm {
        ids.iter().filter_map(|id| self.marks.get(id).copied())
    }
}

impl Entry {
    /// How a string with these schemas is read.
    fn kind_of_string(&self, schema: &Schema, ids: &[SchemaId]) -> Kind {
        let marked = || ids.iter().find_map(|&id| schema[id].reads_as);
        self.kind.unwrap_or_else(|| match schema.format(ids).or_else(marked) {
            Some("date") => Kind::Date,
            Some("time") => Kind::Time,
            Some("date-time") => Kind::DateTime,
            _ => Kind::Text,
        })
    }

    fn kind_of_number(&self) -> Kind {
        if self.kind == Some(Kind::Text) { Kind::Text } else { Kind::Number }
    }
}

/// What the model knows the sources as.
fn describe_sources(names: &[String], language: Language) -> String {
    language.either(names.iter().map(|name| match name.as_str() {
        INPUT | "user" | "tool" => language.say(&format!("source_{name}"), &[]),
        _ => language.say("source_named", &[("name", &crate::json::quoted(name))]),
    }))
}
