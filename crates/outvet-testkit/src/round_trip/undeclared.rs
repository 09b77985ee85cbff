//! Verifies the one excuse for losing a valid value: an undeclared key in an object that lists `properties` and is
//! silent on `additionalProperties`.

use std::cell::OnceCell;

use jsonschema::{Validator, ValidatorMap};
use serde_json::{Value, json};

use super::{plain, validator};

/// The schema before lowering. Subschemas are named by their JSON pointers.
pub struct Original {
    root: Value,
    whole: OnceCell<Option<Validator>>,
    parts: OnceCell<Option<ValidatorMap>>,
}

/// Subschemas that hold for one value together, under one choice of union branches.
type Reading = Vec<String>;

/// Bounds on unions that multiply and on references that loop. Reaching one can only deny an excuse.
const MOST_READINGS: usize = 256;
const MOST_HOPS: usize = 24;

impl Original {
    pub fn new(root: Value) -> Self {
        Self { root, whole: OnceCell::new(), parts: OnceCell::new() }
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.whole.get_or_init(|| validator(&self.root).ok()).as_ref().is_none_or(|whole| whole.is_valid(value))
    }

    /// The value less the key that `message` blames, or why the blame is wrong.
    pub fn without_blamed_key(&self, value: &outvet::Value, message: &str) -> Result<outvet::Value, &'static str> {
        let instance = plain(value);
        let steps = blamed(&instance, message.strip_prefix('$').ok_or("no path")?).ok_or("no such key")?;
        let (key, parents) = steps.split_last().ok_or("no such key")?;
        let mut here = &instance;
        let mut readings = self.readings(&[String::new()], here, 0);
        for step in parents {
            let next = here.get(step).unwrap_or_else(|| &here[step.parse().unwrap_or(usize::MAX)]);
            let inner =
                readings.iter().map(|reading| reading.iter().flat_map(|at| self.inside(at, here, step)).collect());
            readings = inner.flat_map(|inner: Reading| self.readings(&inner, next, 0)).take(MOST_READINGS).collect();
            here = next;
        }
        let lists = |at: &String| self.at(at).get("properties").is_some();
        if !readings.iter().any(|reading| reading.iter().any(lists)) {
            return Err("the object lists no properties");
        }
        let is_silent = |at: &String| self.inside(at, here, key).is_empty();
        if !readings.iter().any(|reading| reading.iter().any(lists) && reading.iter().all(is_silent)) {
            return Err("the schema speaks of this key");
        }
        let is_optional =
            |at: &String| !self.at(at)["required"].as_array().is_some_and(|names| names.contains(&json!(key)));
        if !readings.iter().any(|reading| reading.iter().all(is_optional)) {
            return Err("the key is required");
        }
        Ok(without(value, &steps))
    }

    fn at(&self, pointer: &str) -> &Value {
        self.root.pointer(pointer).unwrap_or(&Value::Null)
    }

    fn holds(&self, pointer: &str, value: &Value) -> bool {
        let parts =
            self.parts.get_or_init(|| jsonschema::options().should_validate_formats(true).build_map(&self.root).ok());
        parts.as_ref().and_then(|parts| parts.get(&format!("#{pointer}"))).is_none_or(|part| part.is_valid(value))
    }

    /// Every way in which `value` satisfies all of `schemas`.
    fn readings(&self, schemas: &[String], value: &Value, hops: usize) -> Vec<Reading> {
        if hops > MOST_HOPS {
            return Vec::new();
        }
        let mut found = vec![schemas.to_vec()];
        for choices in schemas.iter().flat_map(|at| self.beside(at, value)) {
            let ways: Vec<Reading> = choices.into_iter().flat_map(|at| self.readings(&[at], value, hops + 1)).collect();
            let pairs = found.iter().flat_map(|reading| ways.iter().map(move |way| [reading.as_slice(), way].concat()));
            found = pairs.take(MOST_READINGS).collect();
        }
        found
    }

    /// What else applies to the same value: one subschema out of each list.
    fn beside(&self, at: &str, value: &Value) -> Vec<Vec<String>> {
        let schema = self.at(at);
        let branches = |keyword: &'static str| {
            (0..schema[keyword].as_array().map_or(0, Vec::len)).map(move |index| format!("{at}/{keyword}/{index}"))
        };
        let mut found: Vec<Vec<String>> = branches("allOf").map(|part| vec![part]).collect();
        if let Some((_, pointer)) = schema["$ref"].as_str().and_then(|target| target.split_once('#')) {
            found.push(vec![percent_encoding::percent_decode_str(pointer).decode_utf8_lossy().into_owned()]);
        }
        for union in ["anyOf", "oneOf"].into_iter().filter(|union| schema.get(union).is_some()) {
            found.push(branches(union).filter(|branch| self.holds(branch, value)).collect());
        }
        if schema.get("if").is_some() {
            let taken: &[&str] = if self.holds(&format!("{at}/if"), value) { &["if", "then"] } else { &["else"] };
            found.extend(taken.iter().map(|keyword| vec![format!("{at}/{keyword}")]));
        }
        for key in value.as_object().into_iter().flat_map(|members| members.keys()) {
            let keywords =
                ["dependencies", "dependentSchemas"].into_iter().filter(|keyword| schema[keyword][key].is_object());
            found.extend(keywords.map(|keyword| vec![format!("{at}/{keyword}/{}", escape(key))]));
        }
        found
    }

    /// The subschemas of one schema that apply to a member or an item of `container`.
    fn inside(&self, at: &str, container: &Value, step: &str) -> Vec<String> {
        let schema = self.at(at);
        let existing = |tail: &String| schema.pointer(tail).is_some_and(|found| !found.is_array());
        let mut tails = Vec::new();
        let fallbacks = if container.is_array() {
            vec![format!("/prefixItems/{step}"), format!("/items/{step}"), "/items".into(), "/additionalItems".into()]
        } else {
            let matches =
                |pattern: &&String| validator(&json!({"pattern": pattern})).is_ok_and(|it| it.is_valid(&json!(step)));
            let patterns = schema["patternProperties"].as_object().into_iter().flat_map(|patterns| patterns.keys());
            tails.extend(patterns.filter(matches).map(|pattern| format!("/patternProperties/{}", escape(pattern))));
            tails.extend(Some(format!("/properties/{}", escape(step))).filter(existing));
            vec!["/additionalProperties".into()]
        };
        if tails.is_empty() {
            tails.extend(fallbacks.into_iter().find(existing));
        }
        tails.iter().map(|tail| format!("{at}{tail}")).collect()
    }
}

fn escape(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

/// The steps of the path that `text` starts with, after its `$`.
fn blamed(value: &Value, text: &str) -> Option<Vec<String>> {
    if !text.starts_with(['.', '[']) {
        return text.starts_with([':', ' ']).then(Vec::new);
    }
    let follow = |step: String, spelling: String, next: &Value| {
        Some([vec![step], blamed(next, text.strip_prefix(&spelling)?)?].concat())
    };
    match value {
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, item)| follow(at.to_string(), format!("[{at}]"), item))
        }
        Value::Object(members) => members.iter().find_map(|(key, member)| {
            // Paths shorten a long key.
            let shown =
                if key.len() > 256 { format!("{}…", &key[..key.floor_char_boundary(256)]) } else { key.clone() };
            let quoted = format!("['{}']", shown.replace('\\', "\\\\").replace('\'', "\\'"));
            follow(key.clone(), quoted, member).or_else(|| follow(key.clone(), format!(".{key}"), member))
        }),
        _ => None,
    }
}

fn without(value: &outvet::Value, steps: &[String]) -> outvet::Value {
    let keep = |step: &str, inner: &outvet::Value| match steps {
        [last] if last == step => None,
        [first, rest @ ..] if first == step => Some(without(inner, rest)),
        _ => Some(inner.clone()),
    };
    match value {
        outvet::Value::Array(items) => outvet::Value::Array(
            items.iter().enumerate().filter_map(|(at, item)| keep(&at.to_string(), item)).collect(),
        ),
        outvet::Value::Object(members) => {
            outvet::Value::Object(members.iter().filter_map(|(key, member)| Some((key, keep(key, member)?))).collect())
        }
        _ => value.clone(),
    }
}
