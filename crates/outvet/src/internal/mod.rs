//! What the command line, the gateway and the packages need beyond the public interface. It may change in any release.

mod display;
mod typed;
mod view;

pub use display::{change_of, mark_of};
pub use typed::{Sound, check_as_type, reread};
pub use view::{Passed, View, check_into, parse, resume_into, view, view_sites};

pub use crate::chat::{NativeApi, NativeTurn};
pub use crate::checks::{ForeignViolation, Sighting, Site, Verdicts};
pub use crate::declarations::Declarations;
pub use crate::engine::{Begun, Pending, Strategy};
pub use crate::json::path::push_key;
pub use crate::json::tape::Kind;
pub use crate::run::PendingReply;
pub use crate::text::normalise;

use std::path::{Path, PathBuf};

use crate::contract::{Contract, Loader};
use crate::definition::Definition;
use crate::error::{Error, ProblemKind};
use crate::json::Value;
use crate::report::Report;
use crate::sources::Sources;
use crate::vocabulary::{Table, Vocabulary};

/// The contract format as a JSON Schema, for editors. The loader does not use it.
pub const CONTRACT_SCHEMA: &str = include_str!("../definition/contract.schema.json");

/// The types of a contract's values. With `has_wide_numbers`, they admit each type that a number can come out as.
pub fn declarations(contract: &Contract, has_wide_numbers: bool) -> Result<Declarations, Error> {
    Declarations::of(&contract.engine, has_wide_numbers)
}

/// Adds a rule in Python or JavaScript. With `is_type` it is a Pydantic or Zod type, which is shown a value that has
/// other faults too. Only [`begin_check`] and [`Run::begin_reply`](crate::Run::begin_reply) can then give a value.
pub fn with_foreign_rule(contract: &Contract, id: &str, at: &str, is_type: bool) -> Result<Contract, Error> {
    contract.engine.with_foreign_rule(id, at, is_type).map(Contract::of_engine)
}

/// Checks a reply as far as it can be without the foreign rules. [`resume_into`] does the rest.
pub fn begin_check(contract: &Contract, reply: String) -> Pending {
    contract.engine.begin_check(reply)
}

/// The value in a YAML or JSON file.
pub fn read_document(path: &Path) -> Result<Value, Error> {
    Definition::read(path).map(|definition| *definition.value).map_err(Error::usage)
}

/// As [`Contract::verdict`], in the type of a full report.
pub fn check_without_value(contract: &Contract, reply: &str) -> Report {
    contract.verdict(reply).with_value(None)
}

/// A report in the type for another value, which it does not have yet.
pub fn without_value<T, U>(report: Report<T>) -> Report<U> {
    report.with_value(None)
}

/// A path with its indexes as `[*]`.
pub fn generalise(path: &str) -> String {
    crate::feedback::generalise(path)
}

/// The keys and indexes of a path as it is typed on a command line, for [`View::get`].
pub fn path_steps(path: &str) -> Vec<String> {
    crate::json::path::parse_loosely(path)
}

/// Whether all that is wrong is that parameters are missing.
pub fn only_lacks_params(error: &Error) -> bool {
    error.problems().iter().all(|problem| problem.kind == ProblemKind::MissingParam)
}

/// A contract as text, and its vocabularies as rows, from which [`Loader`] makes it again without a file.
pub fn portable(contract: &Contract) -> (String, Vec<(String, Vec<Value>)>) {
    let rows = |table: &Table| (0..table.entries.len()).map(|place| table.row(place)).collect();
    let vocabularies =
        contract.engine.compiled.vocabularies.iter().map(|declared| (declared.name.clone(), rows(&declared.table)));
    (contract.engine.compiled.written.to_string(), vocabularies.collect())
}

/// A loader for `text`, which may read no file, that has in memory those vocabulary files that `lender` was made from.
pub fn lend_vocabularies(lender: &Contract, text: &str) -> Loader {
    let written = Definition::parse(text, None).map_or(Value::Null, |definition| *definition.value);
    let mut loader = Loader::new();
    for (name, wanted) in written["vocabularies"].as_object().into_iter().flat_map(|all| all.iter()) {
        let is_same_file = |own: &Value| {
            wanted["file"] != Value::Null && ["file", "encoding", "entries"].iter().all(|key| own[*key] == wanted[*key])
        };
        let mut lent = lender.engine.compiled.vocabularies.iter();
        if let Some(lent) =
            lent.find(|own| is_same_file(&lender.engine.compiled.written["vocabularies"][own.name.as_str()]))
        {
            loader = loader.vocabulary(name, Vocabulary(lent.table.clone()));
        }
    }
    loader
}

/// The contract's own file, and those that it names.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let written = Definition::read(path).map_or(Value::Null, |definition| *definition.value);
    let vocabularies = written["vocabularies"].as_object().into_iter().flat_map(|all| all.iter());
    let named = vocabularies.map(|(_, vocabulary)| &vocabulary["file"]).chain([&written["schema"]]);
    let examples = written["examples"].as_array().unwrap_or_default().iter();
    let named = named.chain(examples.flat_map(|example| [&example["tools"], &example["conversation"]]));
    let named = named.chain(Some(&written["tools"]).filter(|tools| tools.as_str() != Some("from_request")));
    let beside = |name: &str| path.parent().unwrap_or(path).join(name);
    [path.to_owned()].into_iter().chain(named.filter_map(Value::as_str).map(beside)).collect()
}

/// The reply and the parameters of the contract's first example, as text.
pub fn first_example(contract: &Contract) -> Option<(String, String)> {
    let example = contract.engine.compiled.written["examples"].as_array()?.first()?;
    let reply = example["reply"].as_str().map_or_else(|| format!("{:#}", example["reply"]), str::to_owned);
    Some((reply, example.get("params").map(Value::to_string).unwrap_or_default()))
}

/// The `sources` of the contract's first example.
pub fn first_example_sources(contract: &Contract) -> Option<Value> {
    contract.engine.compiled.written["examples"].as_array()?.first()?.get("sources").cloned()
}

/// Reads a `sources` field: an object of names and texts, or the text of `input` alone.
pub fn sources_from(written: &Value) -> Result<Sources, Error> {
    crate::compile::read_sources(written)
}

/// The sources that a contract has been given. Their indexes are shared.
pub fn sources_of(contract: &Contract) -> Sources {
    contract.engine.sources.clone()
}

/// As [`Contract::with_sources`], for a contract that is derived from another and may read only some of its sources.
pub fn with_borrowed_sources(contract: &Contract, sources: Sources) -> Contract {
    contract.with_sources(sources).changed(|engine| engine.borrows_sources = true)
}

pub fn with_strategy(contract: &Contract, strategy: Strategy) -> Contract {
    contract.changed(|engine| engine.set_strategy(strategy))
}

/// Whether it was read as a bare schema for want of anything better, as `{"name": "order"}` is.
pub fn is_vacuous(contract: &Contract) -> bool {
    contract
        .engine
        .compiled
        .written
        .as_object()
        .is_some_and(|source| !source.keys().any(|key| key == "outvet" || crate::schema::constrains(key)))
}

/// The result for a good call that the gateway holds, and delivers once the others of its turn are corrected.
pub fn held_feedback(contract: &Contract) -> String {
    contract.engine.language().say("call_held", &[])
}

/// Whether the rules of the final answer read `messages` or `calls`.
pub fn reads_history(contract: &Contract) -> bool {
    contract.engine.compiled.reads_history()
}

/// The tools that a request's body defines, with exact numbers. A plain list of messages has none.
pub fn tools_of_request(json: &str) -> Result<Option<Value>, Error> {
    let json = json.trim_start_matches('\u{feff}').trim_start();
    if !json.starts_with('{') {
        return Ok(None);
    }
    Ok(crate::chat::listed_tools(&json.parse()?).cloned())
}

/// The contract with the `messages` and `calls` of `first`, which has to read all of them that this one does.
pub fn with_history_of(contract: &Contract, first: &Contract) -> Contract {
    Contract::of_engine(contract.engine.with_history_of(&first.engine))
}

/// The report for a call, or else a final answer, with a number that the host's floats would change.
pub fn refuse_number(contract: &Contract, written: &str, is_call: bool) -> Report {
    contract.engine.refuse_number(written, is_call)
}

/// Looks for every string and number of a value in the source `input`, except the members of an `enum`.
pub fn survey(contract: &Contract, value: &Value, sources: &Sources) -> Vec<Sighting> {
    contract.engine.with_sources(sources.clone()).survey(value)
}

/// Evidence from a place that was worked out elsewhere.
pub fn evidence_at(path: String, place: std::ops::Range<usize>, text: String) -> crate::report::Evidence {
    let source = crate::checks::INPUT.to_owned();
    crate::report::Evidence { path, source, start: place.start, end: place.end, text }
}
