//! Finds what an author wrote to be checked, and what no reply would be checked against.

use super::implied_type::{REFERENCES, has_keyword, subschemas};
use crate::definition::{Diagnostics, Location};
use crate::error::Problem;
use crate::json::Types;
use crate::json::Value;
use crate::schema::{self, HOLDS_NAMED_SCHEMAS, HOLDS_SCHEMAS, Schema};
use crate::text::{near_miss, shorten};

const ADD_VERSION: &str = "add `outvet: 1` as the first line, and put the JSON Schema under `schema`";

/// A file without the `outvet` key is a schema, unless it is surely meant as a contract.
pub(super) fn bare_schema<'d>(document: &'d Value, diagnostics: &mut Diagnostics) -> &'d Value {
    let members = || document.as_object().into_iter().flat_map(|members| members.iter());
    let is_contract_key = |key| near_miss(key, ["outvet", "schema", "rules", "tools"]).is_some() && key != "$schema";
    let problem = match document {
        Value::Null => Problem::new("the contract is empty").suggest("`outvet init` writes a starter"),
        _ if members().any(|(key, _)| schema::constrains(key)) => {
            for (key, value) in members() {
                let is_rules = key == "rules" && value.as_array().is_some_and(|rules| !rules.is_empty());
                if is_rules || holds_checks(key, value) {
                    diagnostics.error(Location::key(value), never_runs(key).suggest(ADD_VERSION));
                } else if ["instructions", "params", "let", "vocabularies", "repairs", "attempts"].contains(&key) {
                    let problem = Problem::new(format!("`{key}` has no effect in a file without the `outvet` key"));
                    diagnostics.warning(Location::key(value), problem.suggest(ADD_VERSION));
                }
            }
            return document;
        }
        _ if members().any(|(key, _)| is_contract_key(key)) => Problem::new(
            "this looks like a contract without its `outvet` key; read as a JSON Schema, it would accept anything",
        )
        .suggest("add `outvet: 1` as the first line"),
        _ => return document,
    };
    diagnostics.error(Location::value(document), problem);
    &Value::Bool(true)
}

/// Refuses rules, prose checks and evidence that stand among a schema's keywords.
pub(super) fn refuse_misplaced_checks(schema: &Value, is_contract: bool, diagnostics: &mut Diagnostics) {
    for (key, value) in schema.as_object().into_iter().flat_map(|members| members.iter()) {
        let is_rules = is_contract && key == "rules" && value.as_array().is_some_and(|rules| !rules.is_empty());
        if (is_rules || holds_checks(key, value)) && !diagnostics.has_error_at(value) {
            let list = if matches!(key, "prose" | "evidence") { key } else { "rules" };
            let advice = format!("list it under `{list}` at the top of the contract, beside `outvet` and `schema`");
            diagnostics.error(Location::key(value), never_runs(key).suggest(advice));
        }
        for part in subschemas(key, schema) {
            refuse_misplaced_checks(part, is_contract, diagnostics);
        }
    }
}

/// Refuses a vocabulary or evidence that `contentSchema` may lead to, since that keyword checks nothing.
pub(super) fn refuse_marks_in_content(schema: &Value, root: &Value, diagnostics: &mut Diagnostics) {
    const MARKS: [(&str, &[&str]); 2] =
        [("a vocabulary", &["x-vocabulary", "x-keys"]), ("`x-evidence`", &["x-evidence"])];
    for (key, value) in schema.as_object().into_iter().flat_map(|members| members.iter()) {
        for (what, keywords) in MARKS.into_iter().filter(|_| key == "contentSchema") {
            let mut definitions = ["$defs", "definitions"].into_iter().flat_map(|key| subschemas(key, root));
            if has_keyword(value, keywords)
                || (has_keyword(value, &REFERENCES) && definitions.any(|part| has_keyword(part, keywords)))
            {
                let problem = Problem::new(format!("{what} under `contentSchema` would never be checked"))
                    .suggest("make this an object or a list, in place of a string that holds JSON");
                diagnostics.error(Location::key(value), problem);
            }
        }
        for part in subschemas(key, schema) {
            refuse_marks_in_content(part, root, diagnostics);
        }
    }
}

/// The value of each `x-evidence`.
pub(super) fn evidence_marks(schema: &Value) -> Vec<&Value> {
    let keys = schema.as_object().into_iter().flat_map(|members| members.keys());
    let below = keys.flat_map(|key| subschemas(key, schema)).flat_map(evidence_marks);
    schema.get("x-evidence").into_iter().chain(below).collect()
}

fn never_runs(key: &str) -> Problem {
    Problem::new(format!("`{}` is inside a JSON Schema here, where it would never be checked", shorten(key, 80)))
}

/// Whether a key that JSON Schema ignores has a rule, a prose check or evidence, alone, in a list or under names.
fn holds_checks(key: &str, value: &Value) -> bool {
    let is_keyword = schema::constrains(key) || HOLDS_SCHEMAS.contains(&key) || HOLDS_NAMED_SCHEMAS.contains(&key);
    if is_keyword || key.starts_with("x-") || matches!(key, "default" | "example" | "examples") {
        return false;
    }
    let is_check = |check: &Value| {
        check["assert"].as_str().is_some()
            || (key == "prose" && check.get("amounts").is_some())
            || (key == "evidence" && check["at"].as_str().is_some())
    };
    match value {
        Value::String(_) => key == "assert",
        Value::Array(listed) => key == "assert" || listed.iter().any(is_check),
        Value::Object(named) => is_check(value) || named.iter().any(|(_, check)| is_check(check)),
        _ => false,
    }
}

/// Warns of a schema that accepts anything, as a sample reply or fields without `properties` do. The schema `true` does
/// so on purpose.
pub(super) fn warn_if_vacuous(schema: &Schema, document: &Value, diagnostics: &mut Diagnostics) {
    let says_nothing = schema.family(&[0]).all(|node| node.possible == Types::ALL && !node.constrains_by_itself());
    let has_branches = schema.family(&[0]).any(|node| node.logic.as_ref().is_some_and(|logic| !logic.one.is_empty()));
    if says_nothing && !has_branches && document.as_object().is_some() {
        let problem = Problem::new("no keyword of this JSON Schema constrains a value, so it would accept anything")
            .suggest("describe the reply with `type` and `properties`; `outvet init` writes a starter");
        // This warning goes first, so that the limit on their number does not drop it.
        diagnostics.warnings.insert(0, (Location::value(document), problem));
    }
}
