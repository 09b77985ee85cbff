//! A contract's `evidence`, and the `x-evidence` marks of its schema: values that have to stand in a source.

mod candidates;
mod compile;
mod explain;
mod outline;
mod placing;
mod search;
mod walk;

pub(crate) use candidates::{Candidates, Occasion};
pub(super) use compile::compile;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use jiff::civil::Date;

use super::{Check, Constraint, Enforcement, Findings, Level, Prompt, Subject};
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Env, Expr, Selector, Val};
use crate::json::Value;
use crate::json::tape::Tape;
use crate::limits::Limits;
use crate::messages::Language;
use crate::report::{Issue, Stage};
use crate::schema::{Schema, SchemaId};
use crate::sources::{DateOrder, Kind, Labels, Search};
use crate::text::{listed, shorten};
use crate::vocabulary::Table;
use outline::Outline;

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
    /// As written, and as they are searched for.
    near: Option<(Vec<String>, Labels)>,
    kind: Option<Kind>,
    order: Option<DateOrder>,
    today: Option<Today>,
    level: Level,
}

enum Today {
    Fixed(Date),
    Computed(Expr),
}

impl Check for EvidenceCheck {
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        match self.searches(subject.bindings, subject.limits) {
            Ok(searches) => search::run(self, &searches, subject, findings),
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
        Ok(candidates::list(self, &self.searches(occasion.bindings, occasion.limits)?, occasion))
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

    /// How each entry searches, with this request's parameters.
    fn searches(&self, bindings: &[Val<'static>], limits: &Limits) -> Result<Vec<Search<'_>>, Error> {
        let mut searches = Vec::new();
        for entry in &self.entries {
            let today = match &entry.today {
                None => None,
                Some(Today::Fixed(date)) => Some(*date),
                Some(Today::Computed(expr)) => compute_today(expr, bindings, limits).map_err(|reason| {
                    let problem = Problem::new(format!("the evidence's `today` is no date: {reason}"));
                    Error::new(ErrorKind::Params, vec![problem.suggest("give a date such as 2031-04-17")])
                })?,
            };
            searches.push(Search { near: entry.near.as_ref().map(|(_, labels)| labels), order: entry.order, today });
        }
        Ok(searches)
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

/// Null and "" are how a parameter says "not given".
fn compute_today(expr: &Expr, bindings: &[Val<'static>], limits: &Limits) -> Result<Option<Date>, String> {
    let tape = Tape::from_value(&Value::Null);
    let value = Env::new(&tape, bindings, limits.fuel(0)).eval(expr).map_err(|stop| stop.reason())?.into_owned();
    match (&value, value.as_str()) {
        (Val::Null | Val::Absent, _) | (_, Some("")) => Ok(None),
        (Val::Time(time), _) => Ok(Some(time.date())),
        (_, Some(text)) => {
            let date = text.split(['T', 't', ' ']).next().and_then(|date| date.parse().ok());
            date.map(Some).ok_or_else(|| format!("it is {:?}", shorten(text, 60)))
        }
        _ => Err("it is neither text nor a timestamp".to_owned()),
    }
}

/// What the model knows the sources as.
fn describe_sources(names: &[String], language: Language) -> String {
    language.either(names.iter().map(|name| match name.as_str() {
        INPUT | "user" | "tool" => language.say(&format!("source_{name}"), &[]),
        _ => language.say("source_named", &[("name", &crate::json::quoted(name))]),
    }))
}
