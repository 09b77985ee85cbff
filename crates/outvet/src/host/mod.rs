//! What the command line, the gateway and the packages need beyond the public interface. It may change in any release.

mod rules;
mod view;

pub(crate) use rules::Host;
pub use rules::{Site, Verdict, sites, with_rule, with_verdicts};
pub use view::{View, check_into, parse, view};

pub use crate::json::tape::Kind;
pub use crate::run::Strategy;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crate::contract::source::Source;
use crate::{Contract, Error, Finish, Profile, Report, Run, Value};

/// The report for a reply that the model did not finish.
pub fn refuse_unfinished(contract: &Contract, reply: &str, finish: Finish) -> Report {
    contract.refuse_unfinished(reply, finish)
}

/// As [`Contract::verdict`], in the type of a full report.
pub fn check_without_value(contract: &Contract, reply: &str) -> Report {
    contract.verdict(reply).with_value(None)
}

/// A path with its indexes as `[*]`.
pub fn generalise(path: &str) -> String {
    crate::feedback::generalise(path)
}

/// The contract that a run checks its next reply with.
pub fn contract_of(run: &mut Run) -> &mut Contract {
    &mut run.contract
}

/// A contract as text, and its vocabularies as rows, from which [`Loader`](crate::Loader) makes it again without a file.
pub fn portable(contract: &Contract) -> (String, Vec<(String, Vec<Value>)>) {
    let rows = |table: &crate::vocabulary::Table| (0..table.entries.len()).map(|place| table.row(place)).collect();
    let vocabularies =
        contract.compiled.vocabularies.iter().map(|declared| (declared.name.clone(), rows(&declared.table)));
    (contract.compiled.source.to_string(), vocabularies.collect())
}

/// Names the contracts that have no `name` of their own.
pub fn named(loader: crate::Loader, name: &str) -> crate::Loader {
    loader.default_name(name)
}

pub fn require_params<T>(contract: &Contract<T>) -> Result<(), Error> {
    contract.require_params()
}

pub fn attempts(contract: &Contract) -> usize {
    contract.attempts
}

/// A loader for `text`, which may read no file, that has in memory those vocabulary files that `lender` was made from.
pub fn lend_vocabularies(lender: &Contract, text: &str) -> crate::Loader {
    let written = Source::parse(text, None).map_or(Value::Null, |source| *source.value);
    let mut loader = crate::Loader::new();
    for (name, wanted) in written["vocabularies"].as_object().into_iter().flat_map(|all| all.iter()) {
        let is_same_file = |own: &Value| {
            wanted["file"] != Value::Null && ["file", "encoding", "entries"].iter().all(|key| own[*key] == wanted[*key])
        };
        let mut lent = lender.compiled.vocabularies.iter();
        if let Some(lent) = lent.find(|own| is_same_file(&lender.compiled.source["vocabularies"][own.name.as_str()])) {
            loader = loader.vocabulary(name, crate::Vocabulary(lent.table.clone()));
        }
    }
    loader
}

/// The contract's own file, and those that it names.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let written = Source::read(path).map_or(Value::Null, |source| *source.value);
    let vocabularies = written["vocabularies"].as_object().into_iter().flat_map(|all| all.iter());
    let named = vocabularies.map(|(_, vocabulary)| &vocabulary["file"]).chain([&written["schema"]]);
    let beside = |name: &str| path.parent().unwrap_or(path).join(name);
    [path.to_owned()].into_iter().chain(named.filter_map(Value::as_str).map(beside)).collect()
}

/// The reply and the parameters of the contract's first example, as text.
pub fn first_example(contract: &Contract) -> Option<(String, String)> {
    let example = contract.compiled.source["examples"].as_array()?.first()?;
    let reply = example["reply"].as_str().map_or_else(|| format!("{:#}", example["reply"]), str::to_owned);
    Some((reply, example.get("params").map(Value::to_string).unwrap_or_default()))
}

pub fn with_strategy(contract: &Contract, strategy: Strategy) -> Contract {
    Contract { strategy, ..contract.clone() }
}

/// The text that a run will check for this answer, which may be only parts of it.
pub fn whole_reply<'a>(run: &Run, answer: &'a str) -> Cow<'a, str> {
    run.whole_reply(answer)
}

/// Whether another model should take over: this one is stuck, or it has failed and one attempt is left.
pub fn wants_another_model<T>(run: &Run<T>) -> bool {
    run.is_stuck()
        || run.request().is_some_and(|request| request.attempt > 1 && request.attempt == run.contract.attempts)
}

pub fn change_provider<T>(run: &mut Run<T>, profile: &Profile) -> Result<(), Error> {
    run.change_provider(profile)
}

pub fn give_up<T>(run: &mut Run<T>, reason: String) {
    run.give_up(reason);
}

/// Whether it was read as a bare schema for want of anything better, as `{"name": "order"}` is.
pub fn is_vacuous(contract: &Contract) -> bool {
    contract
        .compiled
        .source
        .as_object()
        .is_some_and(|source| !source.keys().any(|key| key == "outvet" || crate::schema::constrains(key)))
}
