//! Reads the prompts, and compares values with what they expect.

use std::collections::{HashMap, HashSet};
use std::iter::Sum;
use std::path::Path;

use outvet::{Contract, Map, Value, internal};

use crate::input;
use crate::output::Failure;

const KEYS: [&str; 5] = ["prompt", "params", "sources", "expected", "id"];

pub struct Prompt {
    pub id: String,
    pub line: usize,
    /// How many prompts before it have the same text, parameters and sources.
    pub repeat: usize,
    pub text: String,
    /// The parameters as JSON, for the journal's key. `contract` has them bound already.
    pub params: String,
    /// A hash of the sources that were given, if any were, for the same key.
    pub sources: Option<String>,
    pub contract: Contract,
    pub expected: Option<Value>,
}

/// Every line is checked before any model is asked. A line's own `params` take precedence over those given here.
pub fn read(path: &Path, contract: &Contract, params: &Map) -> Result<Vec<Prompt>, Failure> {
    let text = input::read_text(Some(path))?;
    let all_lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    let lines: Vec<(usize, &str)> = (1..).zip(all_lines).filter(|(_, line)| !line.is_empty()).collect();
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let refuse = |number: usize, reason: &str| Failure::usage(format!("{}:{number}: {reason}", path.display()));
    if let Some((number, reason)) = other_format(&extension, &lines) {
        return Err(refuse(number, reason));
    }
    let is_json = extension.contains("json") || lines.iter().any(|(_, line)| opens_json(line));
    let mut prompts = Vec::new();
    let mut ids = HashSet::new();
    let mut repeats = HashMap::new();
    for (number, line) in lines {
        let given =
            if is_json { line.parse().map_err(|error| format!("it is not JSON: {error}")) } else { Ok(line.into()) };
        let prompt = given.and_then(|given| Prompt::new(given, number, contract, params.clone()));
        let mut prompt = prompt.map_err(|reason| refuse(number, &reason))?;
        if !ids.insert(prompt.id.clone()) {
            return Err(refuse(number, &format!("the id `{}` is used twice", prompt.id)));
        }
        let earlier = repeats.entry((prompt.text.clone(), prompt.params.clone(), prompt.sources.clone())).or_insert(0);
        prompt.repeat = *earlier;
        *earlier += 1;
        prompts.push(prompt);
    }
    if prompts.is_empty() { Err(Failure::usage(format!("{} has no prompts", path.display()))) } else { Ok(prompts) }
}

/// Whether a line starts like JSON, or like a dictionary or a list as Python prints it.
fn opens_json(line: &str) -> bool {
    line.starts_with(['{', '[']) && line.trim_start_matches(['{', '[', ' ']).starts_with(['"', '\''])
}

/// The line that shows a file to be in a format whose syntax would be sent as prompts, and what to do about it.
fn other_format(extension: &str, lines: &[(usize, &str)]) -> Option<(usize, &'static str)> {
    const TABLE: &str = "this is a table; give JSONL, or text with a prompt on each line";
    const MARKUP: &str = "this is YAML or other markup; give JSONL, or text with a prompt on each line";
    const ARRAY: &str = "this is one JSON array, not JSONL; `jq -c '.[]'` writes a prompt on each line";
    const INDENTED: &str = "this is JSON over several lines, not JSONL; `jq -c .` writes a record on each line";
    let &(first_number, first) = lines.first()?;
    let is_only_brackets = |line: &str| line.contains(['[', '{']) && line.chars().all(|c| "[]{}, ".contains(c));
    let cells = || first.split([',', ';', '\t']).map(|cell| cell.trim_matches(['"', ' ']));
    let is_header = cells().any(|cell| cell.eq_ignore_ascii_case("prompt")) && cells().all(|cell| !cell.contains(' '));
    let opens_array = first.starts_with('[') && (opens_json(first) || is_only_brackets(first));
    let whole_file = match extension {
        _ if first.matches('\0').count() > 1 => Some("this is not UTF-8 text; save it as UTF-8"),
        "csv" | "tsv" => Some(TABLE),
        "yaml" | "yml" | "toml" | "xml" => Some(MARKUP),
        _ if opens_array => Some(ARRAY),
        _ if is_only_brackets(first) && lines.get(1).is_some_and(|(_, next)| next.starts_with('"')) => Some(INDENTED),
        _ if lines.iter().any(|(_, line)| opens_json(line)) => None,
        _ if is_header => Some(TABLE),
        _ => None,
    };
    if whole_file.is_some() || opens_json(first) {
        return whole_file.map(|reason| (first_number, reason));
    }
    lines.iter().find_map(|&(number, line)| {
        let is_yaml = line == "---" || line == "prompts:" || line.starts_with("- prompt:");
        if is_yaml {
            Some((number, MARKUP))
        } else if line.starts_with("```") {
            Some((number, "this line is a Markdown code fence; remove it"))
        } else if is_only_brackets(line) {
            Some((number, INDENTED))
        } else {
            None
        }
    })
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
            Value::Object(own) => {
                for (name, value) in own.iter() {
                    params.insert(name, value.clone());
                }
            }
            _ => return Err("`params` must be an object of names and values".to_owned()),
        }
        let id = match &given["id"] {
            Value::Null => format!("line {line}"),
            Value::String(id) => id.clone(),
            id => id.to_string(),
        };
        let mut contract = contract.with_params(params.clone()).map_err(|error| error.to_string())?;
        if given["sources"] != Value::Null {
            contract =
                contract.with_sources(internal::sources_from(&given["sources"]).map_err(|error| error.to_string())?);
        }
        // A missing source, or parameters with which the system prompt cannot be written, are refused before any run.
        contract.start(text.as_str()).map_err(|error| error.to_string())?;
        let sources = super::key::of_sources(&contract);
        let expected = given.get("expected").cloned();
        Ok(Self { id, line, repeat: 0, text, params: Value::Object(params).to_string(), sources, contract, expected })
    }
}

/// How many of some tries succeeded.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub hits: u64,
    pub tries: u64,
}

impl From<bool> for Score {
    /// The score of one try.
    fn from(is_hit: bool) -> Self {
        Self { hits: u64::from(is_hit), tries: 1 }
    }
}

impl Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        scores.fold(Self::default(), |sum, score| Self { hits: sum.hits + score.hits, tries: sum.tries + score.tries })
    }
}

/// How many of the expected values `value` has. A list's length counts as one of them.
pub fn score(expected: &Value, value: Option<&Value>) -> Score {
    match expected {
        Value::Object(members) if !members.is_empty() => {
            members.iter().map(|(key, member)| score(member, value.and_then(|value| value.get(key)))).sum()
        }
        Value::Array(items) => {
            let found = value.and_then(Value::as_array);
            let of_length = Score::from(found.is_some_and(|found| found.len() == items.len()));
            let of_items = items.iter().enumerate().map(|(i, item)| score(item, found.and_then(|found| found.get(i))));
            of_items.chain([of_length]).sum()
        }
        _ => Score::from(value == Some(expected)),
    }
}
