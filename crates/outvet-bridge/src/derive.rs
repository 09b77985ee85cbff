//! Contracts that are made from another: for a host's type beside it, for the items of one list, and for a file.

use outvet::{Map, Value, internal};
use serde::{Deserialize, Serialize};

use crate::marks::{self, MARK};
use crate::{Failure, Handle, from_json, to_json};

/// The keywords of a list, or of an object around it, that ask nothing of one item by itself.
const SILENT_ON_ITEMS: &str = "type required additionalProperties minItems maxItems uniqueItems minProperties \
    maxProperties title description default examples deprecated $comment $schema $defs definitions x-absent-as-null \
    x-evidence";

/// A longer chain of references is not followed.
const MOST_REFERENCES: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    /// An origin with a type's schema in place of the contract's, and no rules.
    ForType(Value),
    /// [`Items`] for the list at `path`, or null if an item cannot be checked by itself. `functions` has the paths of the
    /// host's rules.
    Items { path: String, functions: Vec<String> },
    /// The text of a file that needs no other, with these keys set.
    Saved(Value),
    /// The names of the parameters that it declares.
    ParamNames,
}

/// A contract for a list that holds one item of a reply.
#[derive(Serialize)]
struct Items {
    origin: String,
    /// They lead from the root of the reply to the item's list.
    keys: Vec<String>,
    /// The new path of each of the host's rules, or null if it is not about the item.
    functions: Vec<Option<String>>,
}

impl Handle {
    /// `wanted` is a [`Wanted`], and the answer is JSON too.
    pub fn derive(&self, wanted: &str) -> Result<String, Failure> {
        let (text, vocabularies) = internal::portable(&self.0);
        let mut document: Value = text.parse()?;
        if document.get("outvet").is_none() {
            document = object([("outvet", "1".parse()?), ("schema", document)]);
        }
        let name = Value::from(self.0.name());
        let origin = |document: Map| {
            let rows = vocabularies.iter().map(|(name, rows)| (name.as_str(), Value::Array(rows.clone())));
            let text = Value::Object(document).to_string();
            object([("text", text.as_str().into()), ("name", name.clone()), ("vocabularies", object(rows))]).to_string()
        };
        Ok(match from_json(wanted)? {
            Wanted::ForType(schema) => {
                require_same_keys(&schema, &document["schema"])?;
                let mut derived = only(&document, &["outvet", "language", "vocabularies"]);
                derived.insert("schema", marks::leave_to_contract(&schema, &document["schema"])?);
                to_json(&origin(derived))
            }
            Wanted::Items { path, functions } => to_json(&items(&document, &path, &functions, origin)),
            Wanted::ParamNames => to_json(&members(&document["params"]).map(|(name, _)| name).collect::<Vec<_>>()),
            Wanted::Saved(keys) => to_json(&saved(&document, name.clone(), &keys, &vocabularies)),
        })
    }
}

fn saved(document: &Value, name: Value, keys: &Value, vocabularies: &[(String, Vec<Value>)]) -> String {
    let mut file = only(document, &["outvet"]);
    file.insert("name", name);
    for (key, value) in members(document).chain(members(keys)) {
        file.insert(key, value.clone());
    }
    let tables = vocabularies.iter().map(|(name, rows)| {
        let mut table = only(&document["vocabularies"][name.as_str()], &["fuzzy"]);
        table.insert("entries", Value::Array(rows.clone()));
        (name.as_str(), Value::Object(table))
    });
    file.insert("vocabularies", object(tables));
    let is_empty = |value: &Value| value.as_array() == Some(&[]) || value.as_object().is_some_and(Map::is_empty);
    let kept = file.iter().filter(|(key, value)| ["schema", "tools"].contains(key) || !is_empty(value));
    format!("{:#}\n", object(kept.map(|(key, value)| (key, value.clone()))))
}

fn items(document: &Value, path: &str, functions: &[String], origin: impl Fn(Map) -> String) -> Option<Items> {
    let keys = internal::path_steps(path);
    let root = &document["schema"];
    let mut list = root;
    let mut marks = Vec::new();
    for key in &keys {
        list = member_schemas(list, root, "properties", &mut marks)?.get(key)?;
    }
    let mut schema = only(root, &["$schema", "$defs", "definitions"]);
    schema.insert("type", "array");
    schema.insert("items", member_schemas(list, root, "items", &mut marks)?.clone());
    let schema = Value::Object(schema);
    if schema["items"].as_array().is_some() || !refers_only_to_definitions(&schema) {
        return None;
    }
    let mut rules = Vec::new();
    for rule in about_reply(&document["rules"]).filter(|rule| rule["level"] != "warning".into()) {
        let Some(at) = path_from_item(rule["at"].as_str().unwrap_or("$"), &keys)? else { continue };
        let mut moved = only(rule, &["id", "let", "when", "assert"]);
        let mut expressions = members(&rule["let"]).map(|(_, value)| value).chain([&rule["when"], &rule["assert"]]);
        let reads_more = |code: &str| {
            let is_history = |name: &&str| [document, rule].iter().all(|owner| owner["let"].get(name).is_none());
            mentions(code, "root")
                || ["messages", "calls"].into_iter().filter(is_history).any(|name| mentions(code, name))
                || (at == "$[*]" && mentions(code, "key"))
        };
        if expressions.any(|code| code.as_str().is_some_and(reads_more)) {
            return None;
        }
        moved.insert("at", at.as_str());
        rules.push(Value::Object(moved));
    }
    let mut derived = only(document, &["outvet", "params", "let", "vocabularies", "repairs"]);
    derived.insert("evidence", Value::Array(evidence_of_item(document, &keys, &marks)?));
    derived.insert("schema", schema);
    derived.insert("rules", Value::Array(rules));
    let functions = functions.iter().map(|at| path_from_item(at, &keys)).collect::<Option<_>>()?;
    Some(Items { origin: origin(derived), keys, functions })
}

/// The rules, or the entries of `evidence`, that are not about a tool.
fn about_reply(entries: &Value) -> impl Iterator<Item = &Value> {
    entries.as_array().unwrap_or_default().iter().filter(|entry| entry.get("tool").is_none())
}

/// The entries of `evidence` for a list of one item. `marks` are those on the item's list and on the objects around it.
fn evidence_of_item(document: &Value, keys: &[String], marks: &[&Value]) -> Option<Vec<Value>> {
    let moved = |entry: &Value, at: &str| {
        let others = members(entry).filter(|(key, _)| *key != "at").map(|(key, member)| (key, member.clone()));
        object(others.chain([("at", at.into())]))
    };
    let mut entries: Vec<_> = marks.iter().map(|mark| moved(mark, "$")).collect();
    for entry in about_reply(&document["evidence"]) {
        let at = entry["at"].as_str().unwrap_or("$");
        let steps = internal::path_steps(at);
        if steps.len() <= keys.len() && steps.iter().zip(keys).all(|(step, key)| step == key || step == "*") {
            entries.push(moved(entry, "$"));
        } else if let Some(at) = path_from_item(at, keys)? {
            entries.push(moved(entry, &at));
        }
    }
    Some(entries)
}

/// The `properties` or `items` of a schema, if nothing else in it has a say in its members but the marks that it notes.
fn member_schemas<'s>(
    mut schema: &'s Value,
    root: &'s Value,
    keyword: &str,
    marks: &mut Vec<&'s Value>,
) -> Option<&'s Value> {
    for _ in 0..MOST_REFERENCES {
        marks.extend(schema.get(MARK).filter(|mark| **mark != Value::Bool(false)));
        let mut others = members(schema).filter(|(key, _)| !SILENT_ON_ITEMS.split(' ').any(|silent| silent == *key));
        match (others.next()?, others.next()) {
            ((key, found), None) if key == keyword => return Some(found),
            (("$ref" | "anyOf", _), None) => schema = stands_for(schema, root)?,
            _ => return None,
        }
    }
    None
}

/// Where a `$ref` leads, or the one member of a union that is not null.
fn stands_for<'s>(schema: &'s Value, root: &'s Value) -> Option<&'s Value> {
    if schema.get("$ref").is_some() {
        return target(schema, root);
    }
    let mut options = schema["anyOf"].as_array()?.iter().filter(|option| option["type"] != "null".into());
    options.next().filter(|_| options.next().is_none())
}

pub(crate) fn target<'s>(schema: &'s Value, root: &'s Value) -> Option<&'s Value> {
    schema["$ref"].as_str()?.strip_prefix('#')?.split('/').skip(1).try_fold(root, |part, key| part.get(key))
}

/// Any other reference would lead somewhere else under a new root.
fn refers_only_to_definitions(schema: &Value) -> bool {
    let is_definition = |reference: &str| reference.starts_with("#/$defs/") || reference.starts_with("#/definitions/");
    let mut parts = members(schema).map(|(_, part)| part).chain(schema.as_array().unwrap_or_default());
    ["$ref", "$dynamicRef", "$recursiveRef"].iter().all(|key| schema[*key].as_str().is_none_or(is_definition))
        && parts.all(refers_only_to_definitions)
}

/// A rule's path, for a list of one item. It is `Some(None)` if the rule is about something else, and `None` if it is
/// about the item at one index only.
fn path_from_item(at: &str, keys: &[String]) -> Option<Option<String>> {
    let at = at.trim();
    let steps = internal::path_steps(at);
    if steps.len() <= keys.len() || steps.iter().zip(keys).any(|(step, key)| step != key && step != "*") {
        return Some(None);
    }
    let to_item = &steps[..=keys.len()];
    let mut ends = at.match_indices(['.', '[']).map(|(end, _)| end).chain([at.len()]);
    let end = ends.find(|&end| internal::path_steps(&at[..end]) == to_item).filter(|_| steps[keys.len()] == "*")?;
    Some(Some(format!("$[*]{}", &at[end..])))
}

/// Whether an expression has a name, other than as a field. A string is searched too, unless it is just that name.
fn mentions(code: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(name).any(|(start, _)| {
        let before = &code[..start];
        let after = &code[start + name.len()..];
        let is_quoted = ['\'', '"'].iter().any(|&quote| before.ends_with(quote) && after.starts_with(quote));
        let is_field = before.ends_with('.') || before.ends_with(".?");
        !(is_quoted || is_field || before.ends_with(is_in_name) || after.starts_with(is_in_name))
    })
}

/// Refuses a type that needs a key which the model is never shown, or that may read a key of the contract's under
/// another name, where the contract's schema and rules would miss it.
fn require_same_keys(type_root: &Value, root: &Value) -> Result<(), Failure> {
    let mut pending = vec![(type_root, root, "$".to_owned())];
    let mut seen = std::collections::HashSet::new();
    while let Some((typed, written, path)) = pending.pop() {
        if !seen.insert((std::ptr::from_ref(typed), std::ptr::from_ref(written))) {
            continue;
        }
        pending.extend(stands_for(typed, type_root).map(|typed| (typed, written, path.clone())));
        pending.extend(stands_for(written, root).map(|written| (typed, written, path.clone())));
        for keyword in ["items", "additionalProperties"] {
            pending.extend(typed.get(keyword).zip(written.get(keyword)).map(|(a, b)| (a, b, format!("{path}[*]"))));
        }
        let is_whole = ["$ref", "allOf", "anyOf", "oneOf", "if"].iter().all(|keyword| written.get(keyword).is_none());
        let Some(listed) = written["properties"].as_object() else { continue };
        let unread = listed.keys().find(|key| typed["properties"].get(key).is_none());
        for (key, field) in members(&typed["properties"]) {
            let is_required = typed["required"].as_array().is_some_and(|keys| keys.contains(&key.into()));
            if let Some(member) = listed.get(key) {
                pending.push((field, member, format!("{path}.{key}")));
            } else if is_whole && (is_required || unread.is_some()) {
                let other = unread.map(|unread| format!(", such as `{unread}`")).unwrap_or_default();
                let message = format!(
                    "the type has `{path}.{key}`, which the contract's schema does not list; add it there, or give \
                    the field one of the schema's keys{other}"
                );
                return Err(Failure::of_contract(message));
            }
        }
    }
    Ok(())
}

pub(crate) fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flat_map(Map::iter)
}

fn only(value: &Value, keys: &[&str]) -> Map {
    members(value).filter(|(key, _)| keys.contains(key)).map(|(key, member)| (key, member.clone())).collect()
}

pub(crate) fn object<'k>(members: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    Value::Object(members.into_iter().collect())
}
