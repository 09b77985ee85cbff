//! The contract that one part can satisfy. What a part may lack is asked only of the whole, or a model would make it up.

use outvet::{Contract, Error, Loader, Map, Value, Vocabulary, internal};

use super::rules::rules_for_parts;
use super::schemas::{Schemas, is_tuple, types};

/// Keywords that ask for something to be there, or that depend on what else is.
const ABOUT_THE_WHOLE: [&str; 14] = [
    "minItems",
    "minProperties",
    "contains",
    "minContains",
    "maxContains",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
    "if",
    "then",
    "else",
    "not",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const HOLD_SCHEMAS: [&str; 7] =
    ["items", "prefixItems", "additionalItems", "additionalProperties", "allOf", "anyOf", "oneOf"];
const HOLD_NAMED_SCHEMAS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];

/// `params` are those that `contract` was given.
pub fn contract_for_parts(contract: &Contract, params: &Value) -> Result<Contract, Error> {
    let (text, vocabularies) = internal::portable(contract);
    let written: Value = text.parse()?;
    let mut loader = Loader::new().default_name(contract.name());
    for (name, rows) in &vocabularies {
        loader = loader.vocabulary(name, Vocabulary::new(rows.iter().cloned())?);
    }
    let relax = |root: &Value| with_null(Relaxer { root, vocabularies: &vocabularies }.schema(root));
    let derived = match written.as_object().filter(|keys| keys.get("outvet").is_some()) {
        None => loader.value(relax(&written))?.with_instructions(notice("en")),
        Some(keys) => {
            let mut keys = keys.clone();
            for key in ["examples", "prose", "tools", "rules"] {
                keys.remove(key);
            }
            keys.insert("schema", relax(&written["schema"]));
            if let Some(entries) = written["evidence"].as_array() {
                let of_the_answer = entries.iter().filter(|entry| entry.get("tool").is_none());
                keys.insert("evidence", of_the_answer.cloned().collect::<Vec<_>>());
            }
            let own = written["instructions"].as_str().unwrap_or_default().trim_end();
            let notice = notice(written["language"].as_str().unwrap_or("en"));
            keys.insert("instructions", format!("{own}\n\n{notice}").trim_start());
            let without_rules = keys.clone();
            keys.insert("rules", rules_for_parts(&written));
            // A rule may not fit the relaxed schema. The whole is held to it in any case.
            loader.value(keys).or_else(|_| loader.value(without_rules))?
        }
    };
    let derived = derived.with_limits(contract.limits()).with_attempts(contract.attempts()).with_approval();
    let derived = if derived.param_names().next().is_some() { derived.with_params(params.clone())? } else { derived };
    Ok(internal::with_borrowed_sources(&derived, internal::sources_of(contract)))
}

fn notice(language: &str) -> &'static str {
    match language {
        "ja" => {
            "この文章は長い文書の一部です。この部分に書かれていることだけを、書かれている順に答えてください。\
             書かれていない項目は省略するか null にし、リストは空でもかまいません。"
        }
        "ko" => {
            "이 글은 긴 문서의 일부입니다. 이 부분에 적힌 내용만 적힌 순서대로 답하세요. \
             적혀 있지 않은 항목은 생략하거나 null로 하고, 목록은 비어 있어도 됩니다."
        }
        _ => {
            "The text is one part of a longer document. Give only what this part says, in its order. \
             Where it does not give a field, leave the field out or give null. A list may be empty."
        }
    }
}

struct Relaxer<'r> {
    root: &'r Value,
    vocabularies: &'r [(String, Vec<Value>)],
}

impl Relaxer<'_> {
    fn schema(&self, schema: &Value) -> Value {
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Array(schemas) => {
                return schemas.iter().map(|schema| self.schema(schema)).collect::<Vec<_>>().into();
            }
            _ => return schema.clone(),
        };
        let mut relaxed = Map::default();
        for (keyword, value) in keywords.iter() {
            match keyword {
                "minItems" if is_tuple(schema) => relaxed.insert(keyword, value.clone()),
                _ if ABOUT_THE_WHOLE.contains(&keyword) => {}
                // Without their required keys, several branches may fit.
                "oneOf" if schema.get("anyOf").is_none() => relaxed.insert("anyOf", self.schema(value)),
                "oneOf" => {}
                "required" => relaxed.insert(keyword, self.still_required(schema)),
                _ if HOLD_SCHEMAS.contains(&keyword) => relaxed.insert(keyword, self.schema(value)),
                _ if HOLD_NAMED_SCHEMAS.contains(&keyword) => {
                    relaxed.insert(keyword, self.named_schemas(value, keyword == "properties"));
                }
                _ => relaxed.insert(keyword, value.clone()),
            }
        }
        self.spell_out_keys(&mut relaxed);
        relaxed.into()
    }

    fn named_schemas(&self, named: &Value, are_properties: bool) -> Map {
        let mut relaxed = Map::default();
        for (name, schema) in named.as_object().into_iter().flat_map(Map::iter) {
            let own = self.schema(schema);
            let may_be_null = are_properties && !Schemas::new(self.root, [schema]).is_fixed();
            relaxed.insert(name, if may_be_null { with_null(own) } else { own });
        }
        relaxed
    }

    /// The keys that every part has an honest answer for: an empty list, null, or the only value.
    fn still_required(&self, schema: &Value) -> Vec<Value> {
        let has_answer = |name: &&Value| {
            let property = Schemas::new(self.root, name.as_str().and_then(|name| schema["properties"].get(name)));
            property.has_type("null") || property.is_fixed() || (property.has_type("array") && !property.is_tuple())
        };
        schema["required"].as_array().unwrap_or_default().iter().filter(has_answer).cloned().collect()
    }

    /// `x-keys` requires every key, so optional properties take its place.
    fn spell_out_keys(&self, schema: &mut Map) {
        let named = schema.get("x-keys").and_then(Value::as_str);
        let Some((_, rows)) = self.vocabularies.iter().find(|(name, _)| Some(name.as_str()) == named) else { return };
        let each = with_null(schema.get("additionalProperties").cloned().unwrap_or_default());
        let mut properties = Map::default();
        for row in rows {
            let mut property = each.as_object().cloned().unwrap_or_default();
            let words: Vec<&str> = ["name", "description"].iter().filter_map(|key| row[*key].as_str()).collect();
            property.insert("description", words.join(": ").trim_end_matches(": "));
            properties.insert(row["id"].as_str().or(row["name"].as_str()).unwrap_or_default(), property);
        }
        schema.remove("x-keys");
        schema.insert("properties", properties);
        schema.insert("additionalProperties", false);
    }
}

/// Lets a scalar be null.
fn with_null(schema: Value) -> Value {
    let mut names: Vec<Value> = types(&schema).map(Value::from).collect();
    let stays = names.is_empty() || types(&schema).any(|name| ["null", "array", "object"].contains(&name));
    match schema {
        Value::Object(mut keywords) if !stays => {
            names.push("null".into());
            keywords.insert("type", names);
            if let Some(Value::Array(members)) = keywords.get("enum") {
                keywords.insert("enum", [&members[..], &[Value::Null]].concat());
            }
            keywords.into()
        }
        schema => schema,
    }
}
