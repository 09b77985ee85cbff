//! The drafts of JSON Schema, and which keywords each one knows.

use crate::error::Problem;
use crate::json::Value;
use crate::text::near_miss;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

impl Draft {
    pub fn from_uri(uri: &str) -> Option<Self> {
        let name = uri.split_once("//json-schema.org/")?.1.trim_end_matches('#');
        Some(match name {
            "draft-04/schema" => Self::V4,
            "draft-06/schema" => Self::V6,
            "draft-07/schema" => Self::V7,
            "draft/2019-09/schema" => Self::V2019,
            "draft/2020-12/schema" | "schema" => Self::V2020,
            _ => return None,
        })
    }

    pub fn knows(self, keyword: &str) -> bool {
        match keyword {
            "const" | "contains" | "propertyNames" => self >= Self::V6,
            "if" | "then" | "else" => self >= Self::V7,
            "dependentRequired"
            | "dependentSchemas"
            | "minContains"
            | "maxContains"
            | "unevaluatedItems"
            | "unevaluatedProperties"
            | "$anchor" => self >= Self::V2019,
            "$recursiveRef" | "$recursiveAnchor" => self == Self::V2019,
            "prefixItems" | "$dynamicRef" | "$dynamicAnchor" => self == Self::V2020,
            "additionalItems" => self < Self::V2020,
            _ => true,
        }
    }
}

pub(crate) const HOLDS_SCHEMAS: [&str; 16] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

pub(crate) const HOLDS_NAMED_SCHEMAS: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentSchemas"];

const ASSERTIONS: [&str; 26] = [
    "x-keys",
    "x-vocabulary",
    "type",
    "enum",
    "const",
    "required",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minContains",
    "maxContains",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
];

const ANNOTATIONS: [&str; 21] = [
    "x-evidence",
    "$schema",
    "$id",
    "id",
    "$anchor",
    "$dynamicAnchor",
    "$recursiveAnchor",
    "$comment",
    "$vocabulary",
    "title",
    "description",
    "default",
    "examples",
    "example",
    "deprecated",
    "readOnly",
    "writeOnly",
    "contentEncoding",
    "contentMediaType",
    "discriminator",
    "propertyOrdering",
];

/// Keywords of other validators, each with the keyword that means the same in JSON Schema.
const FOREIGN: [(&str, &str); 10] = [
    ("min", "minimum"),
    ("max", "maximum"),
    ("ge", "minimum"),
    ("le", "maximum"),
    ("gt", "exclusiveMinimum"),
    ("lt", "exclusiveMaximum"),
    ("regex", "pattern"),
    ("choices", "enum"),
    ("unique", "uniqueItems"),
    ("step", "multipleOf"),
];

fn all() -> impl Iterator<Item = &'static str> {
    ASSERTIONS.into_iter().chain(HOLDS_SCHEMAS).chain(HOLDS_NAMED_SCHEMAS).chain(ANNOTATIONS)
}

/// Whether `keyword` can make a value invalid.
pub(crate) fn constrains(keyword: &str) -> bool {
    !ANNOTATIONS.contains(&keyword)
        && !matches!(keyword, "$defs" | "definitions")
        && all().any(|known| known == keyword)
}

/// What is wrong with a keyword that would be ignored.
pub(super) enum Lint {
    /// The keyword is surely a mistake.
    Mistake(Problem),
    /// The keyword may be there on purpose.
    Doubt(Problem),
}

pub(super) fn lint(keyword: &str, value: &Value, draft: Draft) -> Option<Lint> {
    if all().any(|known| known == keyword) {
        if draft.knows(keyword) {
            return None;
        }
        let problem = Problem::new(format!("`{keyword}` means nothing in this schema's draft, so it is not checked"));
        return Some(Lint::Mistake(problem.suggest("set `$schema` to a draft that has it")));
    }
    let problem = Problem::new(format!("unknown schema keyword `{}`", crate::text::shorten(keyword, 80)));
    if let Some(meant) = meant_by(keyword) {
        return Some(Lint::Mistake(problem.did_you_mean(meant)));
    }
    if keyword.starts_with("x-") {
        return None;
    }
    Some(match value {
        Value::Null => {
            Lint::Mistake(problem.suggest("if this is text that follows a comma, put the whole text in quotes"))
        }
        Value::Object(members) if members.keys().any(constrains) => {
            Lint::Mistake(problem.suggest("if this is a field, move it under `properties`"))
        }
        _ if keyword == "nullable" => Lint::Doubt(problem.suggest("to allow null, add \"null\" to `type`")),
        _ => Lint::Doubt(problem.suggest("it is not checked; start its name with `x-` if that is meant")),
    })
}

/// The keyword that an unknown one probably stands for.
fn meant_by(unknown: &str) -> Option<&'static str> {
    if let Some((_, meant)) = FOREIGN.iter().find(|(written, _)| *written == unknown) {
        return Some(meant);
    }
    near_miss(unknown, all()).filter(|meant| meant.starts_with("x-") || !unknown.starts_with("x-"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use crate::json::Value;
    use crate::schema::format::Format;

    #[test]
    fn the_schema_for_editors_lists_the_known_keywords_and_formats() {
        let for_editors: Value = include_str!("../definition/contract.schema.json").parse().unwrap();
        let keywords = &for_editors["definitions"]["schema"]["properties"];
        let known: BTreeSet<&str> = super::all().chain(["x-reads-as", "x-absent-as-null"]).collect();
        assert_eq!(keywords.as_object().unwrap().keys().collect::<BTreeSet<_>>(), known);
        assert_eq!(keywords["format"]["enum"], Value::Array(Format::names().map(Value::from).collect()));
    }
}
