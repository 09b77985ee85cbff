//! Loading a contract, and checking replies and tool calls.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use napi::{Error, Result};
use napi_derive::napi;
use outvet::internal::{self, Pending};
use outvet::{Map, Value};
use outvet_bridge::{Handle, ToolCache, in_parallel, read_conversation, read_verdicts, to_json};

use crate::parcel::{JsText, for_javascript};
use crate::report::{self, Crossing};
use crate::run::Run;
use crate::sources::Sources;
use crate::thrown;

/// A `Float64Array` for the steps of a parcel. Without a name of its own, `#[napi]` takes the reference for a class.
type Plan<'a> = &'a mut [f64];

#[napi]
pub struct Compiled {
    handle: Handle,
    /// The checks that wait for JavaScript, by ticket. As objects of its own, they would wait for the garbage collector too.
    waiting: HashMap<u32, Pending>,
    last_ticket: u32,
    /// Made on first use, when the rules have all been added.
    tool_cache: OnceLock<ToolCache>,
}

#[napi(object)]
pub struct Traits {
    pub has_schema: bool,
    pub has_tools: bool,
    /// It takes its tools from the request, and has been given none.
    pub lacks_tools: bool,
    pub attempts: u32,
}

#[napi]
impl Compiled {
    #[napi(constructor, catch_unwind)]
    pub fn new(origin: String) -> Result<Self> {
        Ok(Self::of(Handle::open(&origin).map_err(thrown)?))
    }

    #[napi(catch_unwind)]
    pub fn with_tools(&self, definitions: String) -> Result<Compiled> {
        let cache = self.tool_cache.get_or_init(|| ToolCache::new(self.handle.clone()));
        Ok(Self::of(cache.with_tools(&definitions).map_err(thrown)?))
    }

    #[napi(catch_unwind)]
    pub fn traits(&self) -> Traits {
        let contract = &self.handle.0;
        Traits {
            has_schema: contract.has_schema(),
            has_tools: contract.has_tools(),
            lacks_tools: contract.takes_tools_from_request() && contract.tool_names().next().is_none(),
            attempts: u32::try_from(contract.attempts()).unwrap_or(u32::MAX),
        }
    }

    /// Adds a list of rules in the contract file's own form.
    #[napi(catch_unwind)]
    pub fn add_expressions(&mut self, rules: String) -> Result<()> {
        let parse = |text: &str| text.parse::<Value>().map_err(thrown);
        let origin = parse(&self.handle.portable())?;
        let rules = parse(&rules)?;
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
    pub fn derive(&self, wanted: String) -> Result<String> {
        self.handle.derive(&wanted).map_err(thrown)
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

    /// `sources` is a text for `input`, or `{name: text}`.
    #[napi(catch_unwind)]
    pub fn hold_sources(&self, sources: Option<String>, messages: Option<String>) -> Result<Sources> {
        let mut holder = with_sources(&self.handle, sources)?;
        if let Some(messages) = messages {
            holder = holder.with_conversation(&read_conversation(&messages).map_err(thrown)?).map_err(thrown)?;
        }
        holder.0.require_sources().map_err(thrown)?;
        Ok(Sources { holder: Some(holder) })
    }

    #[napi(catch_unwind)]
    pub fn check(
        &self,
        buffer: &[u8],
        length: u32,
        plan: Plan<'_>,
        settings: Option<String>,
        sources: Option<&Sources>,
    ) -> Result<Option<JsText>> {
        Ok(report::check(&self.ready(settings, sources)?.0, reply_in(buffer, length)?, plan).map(for_javascript))
    }

    #[napi(catch_unwind)]
    pub fn check_many(
        &self,
        replies: Vec<String>,
        settings: Option<String>,
        sources: Option<&Sources>,
    ) -> Result<Vec<Option<String>>> {
        let handle = self.ready(settings, sources)?;
        Ok(in_parallel(&replies, |reply| report::check(&handle.0, reply, &mut [])))
    }

    #[napi(catch_unwind)]
    pub fn check_call(
        &self,
        name: String,
        arguments: String,
        earlier: String,
        settings: Option<String>,
        sources: Option<String>,
    ) -> Result<String> {
        let handle = with_sources(&*self.with(settings)?, sources)?;
        let earlier = read_conversation(&earlier).map_err(thrown)?;
        Ok(to_json(&handle.check_call(&name, &arguments, &earlier).map_err(thrown)?))
    }

    #[napi(catch_unwind)]
    pub fn check_calls(
        &self,
        messages: String,
        all: bool,
        settings: Option<String>,
        sources: Option<String>,
    ) -> Result<Vec<String>> {
        let handle = with_sources(&*self.with(settings)?, sources)?;
        let conversation = read_conversation(&messages).map_err(thrown)?;
        Ok(handle.check_calls(&conversation, all).map_err(thrown)?.iter().map(to_json).collect())
    }

    /// The report for a call, or else a final answer, that has a number which JavaScript would round.
    #[napi(catch_unwind)]
    pub fn refuse_number(&self, written: String, is_call: bool) -> String {
        to_json(&internal::refuse_number(&self.handle.0, &written, is_call))
    }

    /// Checks a reply as far as it can be without the rules in JavaScript.
    #[napi(catch_unwind)]
    pub fn begin_check(
        &mut self,
        buffer: &[u8],
        length: u32,
        plan: Plan<'_>,
        settings: Option<String>,
        sources: Option<&Sources>,
    ) -> Result<JsText> {
        let reply = reply_in(buffer, length)?.to_owned();
        let mut pending = internal::begin_check(&self.ready(settings, sources)?.0, reply);
        self.last_ticket = self.last_ticket.wrapping_add(1);
        let begun = report::begun(&mut pending, self.last_ticket, plan);
        self.waiting.insert(self.last_ticket, pending);
        Ok(for_javascript(begun))
    }

    #[napi(catch_unwind)]
    pub fn resume_check(
        &mut self,
        ticket: u32,
        verdicts: String,
        plan: Plan<'_>,
        needs_json: bool,
    ) -> Result<Option<JsText>> {
        let pending = self.waiting.remove(&ticket).ok_or_else(|| Error::from_reason("this check has ended"))?;
        let is_bare = report::is_bare(pending.reply());
        let verdicts = read_verdicts(&verdicts).map_err(thrown)?;
        let ended =
            internal::resume_into(pending, &verdicts, |passed| Crossing::of(&passed, is_bare, plan, needs_json));
        Ok(report::written(ended).map(for_javascript))
    }

    #[napi(catch_unwind)]
    pub fn abandon_check(&mut self, ticket: u32) {
        self.waiting.remove(&ticket);
    }

    #[napi(catch_unwind)]
    pub fn start(&self, options: String, settings: Option<String>) -> Result<Run> {
        Run::start(&*self.with(settings)?, &options)
    }

    #[napi(catch_unwind)]
    pub fn extract(&self, plan: String, settings: Option<String>, sources: Option<String>) -> Result<Run> {
        Run::extract(&with_sources(&*self.with(settings)?, sources)?, &plan)
    }

    fn of(handle: Handle) -> Self {
        Self { handle, waiting: HashMap::new(), last_ticket: 0, tool_cache: OnceLock::new() }
    }

    /// Settings come with each call, so that a request leaves no native object for the garbage collector.
    fn with(&self, settings: Option<String>) -> Result<Cow<'_, Handle>> {
        let changed = settings.map(|settings| self.handle.with(&settings)).transpose().map_err(thrown)?;
        let handle = changed.map_or(Cow::Borrowed(&self.handle), Cow::Owned);
        handle.0.require_params().map_err(thrown)?;
        Ok(handle)
    }

    /// The contract with all that a check needs.
    fn ready(&self, settings: Option<String>, sources: Option<&Sources>) -> Result<Cow<'_, Handle>> {
        let mut handle = self.with(settings)?;
        if let Some(holder) = sources.and_then(|sources| sources.holder.as_ref()) {
            handle = Cow::Owned(handle.with_sources_of(holder));
        }
        handle.0.require_sources().map_err(thrown)?;
        Ok(handle)
    }
}

fn with_sources(handle: &Handle, sources: Option<String>) -> Result<Handle> {
    sources.map_or_else(|| Ok(handle.clone()), |sources| handle.with_sources(&sources).map_err(thrown))
}

fn with(object: &Value, key: &str, value: Value) -> Value {
    let mut members: Map = object.as_object().cloned().unwrap_or_default();
    members.insert(key, value);
    members.into()
}

/// The reply is the first `length` bytes of a buffer that JavaScript reuses.
fn reply_in(buffer: &[u8], length: u32) -> Result<&str> {
    let reply = buffer.get(..length as usize).and_then(|bytes| simdutf8::basic::from_utf8(bytes).ok());
    reply.ok_or_else(|| Error::from_reason("the reply is not UTF-8"))
}
