//! Reads the prompts, and compares values with what they expect.

use std::collections::HashSet;
use std::path::Path;

use outvet::{Contract, Map, Value};

use crate::input;
use crate::output::Failure;

const KEYS: [&str; 4] = ["prompt", "params", "expected", "id"];

pub struct Prompt {
    pub id: String,
    pub text: String,
    /// As JSON. The contract has them already.
    pub params: String,
    pub contract: Contract,
    pub expected: Option<Value>,
}

/// Every line is checked before any model is asked. A line's own `params` go over those given here.
pub fn read(path: &Path, contract: &Contract, params: &Map) -> Result<Vec<Prompt>, Failure> {
    let (text, mut prompts, mut ids) = (input::read_text(Some(path))?, Vec::new(), HashSet::new());
    let lines = || {
        (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim)).filter(|(_, line)| !line.is_empty())
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if extension == "csv" || extension == "tsv" {
        return Err(Failure::usage(format!(
            "{} is a table; give JSONL, or text with a prompt on each line",
            path.display()
        )));
    }
    let opens_json =
        |line: &str| line.starts_with(['{', '[']) && line.trim_start_matches(['{', '[', ' ']).starts_with('"');
    let is_json = extension.contains("json") || lines().any(|(_, line)| opens_json(line));
    for (number, line) in lines() {
        let given =
            if is_json { line.parse().map_err(|error| format!("it is not JSON: {error}")) } else { Ok(line.into()) };
        let prompt = given.and_then(|given| Prompt::new(given, number, contract, params.clone())).and_then(|prompt| {
            if ids.insert(prompt.id.clone()) {
                Ok(prompt)
            } else {
                Err(format!("the id `{}` is used twice", prompt.id))
            }
        });
        prompts.push(prompt.map_err(|reason| Failure::usage(format!("{}:{number}: {reason}", path.display())))?);
    }
    if prompts.is_empty() { Err(Failure::usage(format!("{} has no prompts", path.display()))) } else { Ok(prompts) }
}

impl Prompt {
    fn new(given: Value, line: usize, contract: &Contract, mut params: Map) -> Result<Self, String> {
        if let Some(key) = given.as_object().and_then(|members| members.keys().find(|key| !KEYS.contains(key))) {
            return Err(format!("unknown key `{key}`; use {}", KEYS.join(", ")));
        }
        let text = given.as_str().or(given["prompt"].as_str()).filter(|text| !text.trim().is_empty());
        let text = text.ok_or("a line is an object whose `prompt` is text")?.to_owned();
        match &given["params"] {
            Value::Null => {}
            Value::Object(own) => own.iter().for_each(|(name, value)| params.insert(name, value.clone())),
            _ => return Err("`params` must be an object of names and values".to_owned()),
        }
        let id = match &given["id"] {
            Value::Null => format!("line {line}"),
            id => id.as_str().map_or_else(|| id.to_string(), str::to_owned),
        };
        let contract = contract.with_params(params.clone()).and_then(|bound| bound.prompt().map(|_| bound));
        let (contract, expected) = (contract.map_err(|error| error.to_string())?, given.get("expected").cloned());
        Ok(Self { id, text, params: Value::Object(params).to_string(), contract, expected })
    }
}

/// How many of the expected values `value` has, and how many there are. A list's length counts as one.
pub fn score(expected: &Value, value: Option<&Value>) -> (u64, u64) {
    let sum = |start, parts: &mut dyn Iterator<Item = (u64, u64)>| {
        parts.fold(start, |a: (u64, u64), b| (a.0 + b.0, a.1 + b.1))
    };
    match expected {
        Value::Object(members) if !members.is_empty() => {
            sum((0, 0), &mut members.iter().map(|(key, own)| score(own, value.and_then(|value| value.get(key)))))
        }
        Value::Array(items) => {
            let found = value.and_then(Value::as_array);
            let length = (u64::from(found.is_some_and(|found| found.len() == items.len())), 1);
            sum(length, &mut items.iter().enumerate().map(|(i, own)| score(own, found.and_then(|found| found.get(i)))))
        }
        _ => (u64::from(value == Some(expected)), 1),
    }
}
