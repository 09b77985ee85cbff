//! Loading a contract, and checking replies.

use std::borrow::Cow;

use napi::{Error, Result};
use napi_derive::napi;
use outvet::{Contract, Map, Value, host};
use outvet_bridge::{Handle, in_parallel, to_json};

use crate::run::Run;
use crate::thrown;

/// A float holds any number that is written with this many characters.
const SAFE_NUMBER: usize = 15;

#[napi]
pub struct Compiled {
    handle: Handle,
}

#[napi]
impl Compiled {
    #[napi(constructor, catch_unwind)]
    pub fn new(origin: String) -> Result<Self> {
        Ok(Self { handle: Handle::open(&origin).map_err(thrown)? })
    }

    /// Adds a list of rules in the contract file's own form.
    #[napi(catch_unwind)]
    pub fn add_expressions(&mut self, rules: String) -> Result<()> {
        let parse = |text: &str| text.parse::<Value>().map_err(thrown);
        let (origin, rules) = (parse(&self.handle.portable())?, parse(&rules)?);
        let mut contract = parse(origin["text"].as_str().unwrap_or_default())?;
        if contract.get("outvet").is_none() {
            contract = with(&with(&Value::Null, "outvet", parse("1")?), "schema", contract);
        }
        let all = [&contract["rules"], &rules].into_iter().filter_map(Value::as_array).flatten().cloned().collect();
        let text = with(&contract, "rules", Value::Array(all)).to_string();
        self.handle = Handle::open(&with(&origin, "text", text.as_str().into()).to_string()).map_err(thrown)?;
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn add_function(&mut self, id: String, at: String, is_type: bool) -> Result<()> {
        self.handle = self.handle.with_rule(&id, &at, is_type).map_err(thrown)?;
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn name(&self) -> String {
        self.handle.0.name().to_owned()
    }

    #[napi(catch_unwind)]
    pub fn warnings(&self) -> String {
        to_json(&self.handle.0.warnings())
    }

    #[napi(catch_unwind)]
    pub fn prompt(&self, settings: Option<String>) -> Result<String> {
        self.with(settings)?.0.prompt().map_err(thrown)
    }

    /// The reply is the first `length` bytes of a buffer that JavaScript reuses.
    #[napi(catch_unwind)]
    pub fn check(&self, buffer: &[u8], length: u32, settings: Option<String>) -> Result<Option<String>> {
        let reply = buffer.get(..length as usize).and_then(|bytes| simdutf8::basic::from_utf8(bytes).ok());
        Ok(report(&self.with(settings)?.0, reply.ok_or_else(|| Error::from_reason("the reply is not UTF-8"))?))
    }

    #[napi(catch_unwind)]
    pub fn check_many(&self, replies: Vec<String>, settings: Option<String>) -> Result<Vec<Option<String>>> {
        let handle = self.with(settings)?;
        Ok(in_parallel(&replies, |reply| report(&handle.0, reply)))
    }

    #[napi(catch_unwind)]
    pub fn sites(&self, reply: String, settings: Option<String>) -> Result<String> {
        Ok(self.with(settings)?.sites(&reply))
    }

    #[napi(catch_unwind)]
    pub fn check_judged(&self, reply: String, verdicts: String, settings: Option<String>) -> Result<Option<String>> {
        Ok(report(&self.with(settings)?.judged(&verdicts).map_err(thrown)?.0, &reply))
    }

    #[napi(catch_unwind)]
    pub fn start(&self, options: String, settings: Option<String>) -> Result<Run> {
        Run::start(&*self.with(settings)?, &options)
    }

    /// Settings come with each call, so that a request leaves no native object for the garbage collector.
    fn with(&self, settings: Option<String>) -> Result<Cow<'_, Handle>> {
        let changed = settings.map(|settings| self.handle.with(&settings)).transpose().map_err(thrown)?;
        let handle = changed.map_or(Cow::Borrowed(&self.handle), Cow::Owned);
        handle.require_params().map_err(thrown)?;
        Ok(handle)
    }
}

fn with(object: &Value, key: &str, value: Value) -> Value {
    let mut members: Map = object.as_object().cloned().unwrap_or_default();
    members.insert(key, value);
    members.into()
}

/// The report's JSON; or nothing if the reply is valid as it stands, and `JSON.parse` gives its value exactly.
fn report(contract: &Contract, reply: &str) -> Option<String> {
    let bare = reply.trim_matches([' ', '\t', '\r', '\n']).as_bytes();
    let looks_bare = matches!(bare, [b'{', .., b'}'] | [b'[', .., b']']);
    let build = |view: host::View<'_>| (!looks_bare || view.longest_number() > SAFE_NUMBER).then(|| view.to_value());
    let report = host::check_into(contract, reply, build);
    match report.value {
        Some(None) if report.repairs.is_empty() && report.warnings.is_empty() => None,
        // Repairs are known only after the chance to build the value has passed.
        Some(None) => Some(to_json(&contract.check(reply))),
        _ => Some(to_json(&report)),
    }
}
