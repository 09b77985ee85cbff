//! Judges the schema compiler from outside: a schema must lower to one that the provider takes, and lose no value.

mod tally;
mod undeclared;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use jsonschema::Validator;
use outvet::{Contract, Profile, Repairs, Value};

use crate::provider_rules::violations;
use crate::repository;
pub use tally::Tally;
use undeclared::Original;

/// A schema, with values that it takes and values that it refuses.
pub struct Case {
    pub id: String,
    pub schema: Value,
    pub valid: Vec<Value>,
    pub invalid: Vec<Value>,
}

impl Case {
    /// Reads `{id, schema, valid, invalid}` or `{id, schema, tests: [{valid, data}]}`.
    pub fn parse(line: &str) -> Self {
        let line: Value = line.parse().expect("a case is JSON");
        let list = |key: &str| line.get(key).and_then(Value::as_array).unwrap_or_default();
        let instances = |key: &str, valid: bool| {
            let tests = list("tests").iter().filter(|test| test["valid"].as_bool() == Some(valid));
            list(key).iter().chain(tests.map(|test| &test["data"])).cloned().collect()
        };
        let id = line["id"].as_str().expect("a case has an id").to_owned();
        Self {
            id,
            schema: line["schema"].clone(),
            valid: instances("valid", true),
            invalid: instances("invalid", false),
        }
    }
}

/// Every `step`th real schema, or a printed note when the data is absent.
pub fn real_schemas(step: usize) -> Option<Vec<Case>> {
    let folder = std::env::var_os("OUTVET_TEST_DATA").map_or_else(|| repository("../shared/data"), PathBuf::from);
    let Ok(file) = std::fs::File::open(folder.join("real-schemas.jsonl.gz")) else {
        eprintln!("skipped: real-schemas.jsonl.gz is not in {}", folder.display());
        return None;
    };
    let lines = BufReader::new(flate2::read::GzDecoder::new(file)).lines();
    Some(lines.step_by(step).map(|line| Case::parse(&line.expect("the data is gzipped text"))).collect())
}

/// How one case fared on one provider.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The compiler declined the schema, and said this.
    pub error: Option<String>,
    /// What the compiler got wrong without saying so.
    pub failures: Vec<String>,
    /// Valid instances that had no wire shape because of an undeclared key.
    pub excepted: usize,
    /// The paths of the subtrees sent as a string of JSON.
    pub json_strings: Vec<String>,
}

pub fn run(case: &Case, provider: &str) -> Outcome {
    let profile = Profile::named(provider).expect("a built-in profile");
    let lowered = match Contract::from_value(case.schema.clone()).and_then(|contract| contract.for_provider(&profile)) {
        Ok(lowered) => lowered.with_repairs(Repairs::OFF),
        Err(error) => return Outcome { error: Some(error.to_string()), ..Outcome::default() },
    };
    let mut outcome = Outcome { json_strings: lowered.json_strings(), ..Outcome::default() };
    let wire_schema = plain(lowered.wire_schema());
    outcome.failures.extend(violations(provider, &wire_schema).iter().map(|rule| format!("rule: {rule}")));
    let wire = match validator(&wire_schema) {
        Ok(wire) => wire,
        Err(error) => {
            outcome.failures.push(format!("wire schema: {error}"));
            return outcome;
        }
    };
    let trip = Trip { lowered, wire, original: Original::new(plain(&case.schema)) };
    for (index, value) in case.valid.iter().enumerate() {
        match trip.valid(value) {
            Ok(is_excepted) => outcome.excepted += usize::from(is_excepted),
            Err(failure) => outcome.failures.push(format!("{failure} (valid instance {index})")),
        }
    }
    for (index, value) in case.invalid.iter().enumerate() {
        if let Err(failure) = trip.invalid(value) {
            outcome.failures.push(format!("{failure} (invalid instance {index})"));
        }
    }
    outcome
}

struct Trip {
    lowered: Contract,
    wire: Validator,
    original: Original,
}

impl Trip {
    /// Whether the value was excepted. One that was must still make the trip without its undeclared keys, or a single
    /// such key would hide every other fault.
    fn valid(&self, value: &Value) -> Result<bool, String> {
        let mut rest = value.clone();
        let sent = loop {
            let message = match self.lowered.to_wire(&rest) {
                Ok(sent) => break sent,
                Err(error) => error.to_string(),
            };
            if !message.contains("is not declared") {
                return Err(format!("no wire shape: {message}"));
            }
            rest = self
                .original
                .without_blamed_key(&rest, &message)
                .map_err(|why| format!("not excepted: {why}: {message}"))?;
            if !self.original.accepts(&plain(&rest)) {
                return Ok(true);
            }
        };
        if let Err(error) = self.wire.validate(&plain(&sent)) {
            return Err(format!("off the wire schema: {}: {}", error.schema_path(), error.masked()));
        }
        let report = self.lowered.check(&sent.to_string());
        match report.value {
            Some(lifted) if lifted == rest => Ok(rest != *value),
            Some(_) => Err("lifted to another value".into()),
            None => {
                let why = report.errors.first().map(|issue| format!("{}: {}", issue.path, issue.message));
                Err(format!("not lifted: {}", why.unwrap_or_default()))
            }
        }
    }

    /// Read as a reply, an invalid value may be the wire shape of a valid one, but it must never come out as itself.
    fn invalid(&self, value: &Value) -> Result<(), &'static str> {
        let lift = |sent: &Value| self.lowered.check(&sent.to_string()).value;
        match self.lowered.to_wire(value).ok().and_then(|sent| lift(&sent)) {
            Some(lifted) if lifted == *value => Err("accepted"),
            Some(_) => Err("given the wire shape of a valid value"),
            None if lift(value).as_ref() == Some(value) => Err("accepted as a reply"),
            None => Ok(()),
        }
    }
}

/// The value as the `jsonschema` crate takes it.
pub fn plain(value: &Value) -> serde_json::Value {
    serde_json::from_str(&value.to_string()).expect("the value is within serde_json's limits")
}

fn validator(schema: &serde_json::Value) -> Result<Validator, String> {
    jsonschema::options().should_validate_formats(true).build(schema).map_err(|error| error.to_string())
}
