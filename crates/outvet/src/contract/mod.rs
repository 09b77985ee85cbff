//! The contract, as a program holds it. Its methods only hand their work to the engine.

mod loader;

pub use loader::Loader;

use std::fmt::{self, Display};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::chat::{Conversation, Finish, Reply, Request};
use crate::checks::{Constraint, FunctionRule, Violation};
use crate::compile::{Case, Example, ExampleResult, Found};
use crate::engine::{Calls, Decode, Engine, decode_value};
use crate::error::{Error, Problem};
use crate::json::Value;
use crate::limits::Limits;
use crate::repair::Repairs;
use crate::reply::Unreadable;
use crate::report::{CallReport, Report};
use crate::run::{Run, RunResult};
use crate::sources::Sources;
use crate::wire::Profile;

/// Everything that a reply has to satisfy. `T` is the type of the value that comes out.
///
/// A contract never changes: each `with_` method gives a new one that shares the compiled parts, so it is cheap
/// to make one for every request.
#[must_use]
pub struct Contract<T = Value> {
    pub(crate) engine: Engine,
    decode: Decode<T>,
}

impl Contract {
    /// Loads a contract, or a bare JSON Schema, from a YAML or JSON file. Files that it names are found beside it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Loader::new().load(path)
    }

    /// Compiles a contract, or a bare JSON Schema, that is already a value. It can read no file.
    pub fn from_value(contract: impl Into<Value>) -> Result<Self, Error> {
        Loader::new().value(contract)
    }

    /// A contract whose schema is that of a Rust type, and whose reports hold that type.
    pub fn for_type<T: JsonSchema + DeserializeOwned>() -> Result<Contract<T>, Error> {
        Loader::new().for_type()
    }

    /// As [`Self::check`], without building the value. On an ordinary valid reply it allocates nothing.
    pub fn verdict(&self, reply: &str) -> Report<()> {
        self.engine.check(reply, |_, _| Some(()))
    }

    pub(crate) fn of_engine(engine: Engine) -> Self {
        Self { engine, decode: Ok }
    }
}

/// Compiles a contract from YAML or JSON text. It can read no file.
impl FromStr for Contract {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Loader::new().parse(text)
    }
}

/// What a contract is.
impl<T> Contract<T> {
    pub fn name(&self) -> &str {
        &self.engine.compiled.name
    }

    /// What looked wrong when the contract loaded, without being sure enough to refuse it.
    pub fn warnings(&self) -> &[Problem] {
        self.engine.warnings()
    }

    pub fn param_names(&self) -> impl Iterator<Item = &str> {
        self.engine.compiled.params.iter().map(|param| param.name.as_str())
    }

    /// Fails if a parameter that has no default has not been given.
    pub fn require_params(&self) -> Result<(), Error> {
        self.engine.bindings().map(drop)
    }

    /// The sources that the contract looks for evidence in.
    pub fn source_names(&self) -> impl Iterator<Item = &str> {
        self.engine.compiled.source_names.iter().map(String::as_str)
    }

    /// Fails if one of those sources has not been given, or one was given under a name that the contract does not know.
    pub fn require_sources(&self) -> Result<(), Error> {
        self.engine.require_sources()
    }

    pub fn limits(&self) -> Limits {
        self.engine.limits
    }

    /// How many replies a run asks for.
    pub fn attempts(&self) -> usize {
        self.engine.attempts
    }

    /// The system prompt for this contract and its parameters.
    pub fn prompt(&self) -> Result<String, Error> {
        self.engine.prompt()
    }
}

/// The same contract, changed.
impl<T> Contract<T> {
    /// The same contract, with values of another type. A valid value that serde refuses becomes an error for the model.
    pub fn typed<U: DeserializeOwned>(&self) -> Contract<U> {
        Contract { engine: self.engine.clone(), decode: Value::decode }
    }

    /// The contract for one request: `params` is an object, from which the `let` values are computed.
    ///
    /// It may hold other keys too, such as a previous step's whole value, unless one is a near miss of a declared name.
    pub fn with_params(&self, params: impl Into<Value>) -> Result<Self, Error> {
        Ok(self.with_engine(self.engine.with_params(&params.into())?))
    }

    /// The contract with the texts that its evidence is looked for in. Earlier sources of other names stay.
    pub fn with_sources(&self, sources: Sources) -> Self {
        self.with_engine(self.engine.with_sources(sources))
    }

    /// The contract with what it reads of a conversation, unless it has that already: `messages` and `calls`, the user's
    /// turns as the sources `input` and `user`, and the tools' results as `tool`. A run does this by itself.
    pub fn with_conversation(&self, conversation: &Conversation) -> Result<Self, Error> {
        Ok(self.with_engine(self.engine.with_conversation(conversation)?))
    }

    /// The contract for what a person has approved, or will. `review` is still listed, and no longer holds the value back.
    pub fn with_approval(&self) -> Self {
        self.changed(|engine| engine.is_approved = true)
    }

    pub fn with_repairs(&self, repairs: Repairs) -> Self {
        self.changed(|engine| engine.repairs = repairs)
    }

    pub fn with_limits(&self, limits: Limits) -> Self {
        self.changed(|engine| engine.limits = limits.clamped())
    }

    /// How many replies a run asks for, at least one.
    pub fn with_attempts(&self, attempts: usize) -> Self {
        self.changed(|engine| engine.attempts = attempts.max(1))
    }

    /// Replaces the text that opens the system prompt. It is plain text, not a template.
    pub fn with_instructions(&self, instructions: &str) -> Self {
        self.changed(|engine| engine.instructions = Some(instructions.into()))
    }

    /// Adds a rule that is a function. It is given each value at the path `at`, as any type that serde can read.
    ///
    /// It runs in the same round as the other checks, wherever its whole value passed the schema.
    pub fn with_rule<V: DeserializeOwned>(
        &self,
        id: &str,
        at: &str,
        rule: impl Fn(&V) -> Result<(), Violation> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Ok(self.with_engine(self.engine.with_rule(id, at, |at| Arc::new(FunctionRule::new(id, at, rule)))?))
    }

    fn with_engine(&self, engine: Engine) -> Self {
        Self { engine, decode: self.decode }
    }

    pub(crate) fn changed(&self, change: impl FnOnce(&mut Engine)) -> Self {
        let mut contract = self.clone();
        change(&mut contract.engine);
        contract
    }
}

/// Checking replies, and asking for them.
impl<T> Contract<T> {
    /// Checks a reply's syntax, schema and meaning. The report has a value only if all three pass.
    ///
    /// If the contract needs parameters that were not given, every reply fails, with the type `params`. If it lacks a
    /// source, the type is `sources`.
    pub fn check(&self, reply: &str) -> Report<T> {
        self.engine.check(reply, |subject, findings| decode_value(self.decode, subject, findings))
    }

    /// As [`Self::check`], for bytes that may not be UTF-8.
    pub fn check_bytes(&self, reply: &[u8]) -> Report<T> {
        let longest = self.engine.limits.reply_bytes;
        if reply.len() > longest {
            return self.engine.refuse_unreadable("", &Unreadable::TooLong(longest));
        }
        match std::str::from_utf8(reply) {
            Ok(text) => self.check(text),
            Err(error) => {
                let readable = reply.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                self.engine.refuse_unreadable(readable, &Unreadable::InvalidUtf8(error.valid_up_to()))
            }
        }
    }

    /// The report for a reply that was cut off, refused or filtered. It is never valid, whatever the text.
    pub fn refuse_unfinished(&self, reply: &str, finish: Finish) -> Report<T> {
        self.engine.refuse_unfinished(reply, finish)
    }

    /// Runs the contract's `examples`. One without `params` or `sources` of its own uses this contract's.
    pub fn test_examples(&self) -> Vec<ExampleResult> {
        self.engine.compiled.examples.iter().map(|example| example.result(self.check_example(example))).collect()
    }

    fn check_example(&self, example: &Example) -> Result<Found, Error> {
        let mut bound = example.params.clone().map_or_else(|| Ok(self.clone()), |params| self.with_params(params))?;
        bound = bound.with_sources(example.sources.clone());
        if let Some(tools) = example.tools.as_ref().filter(|_| self.takes_tools_from_request()) {
            bound = bound.with_tools(tools.clone())?;
        }
        bound.require_params()?;
        match &example.case {
            Case::Calls(conversation) => bound.check_calls(conversation).map(Found::Calls),
            Case::Reply(reply, conversation) => {
                if let Some(conversation) = conversation {
                    bound = bound.with_conversation(conversation)?;
                }
                bound.engine.require_schema()?;
                bound.require_sources()?;
                bound.engine.require_conversation()?;
                Ok(Found::Reply(bound.check(reply).with_value(None)))
            }
        }
    }

    /// Starts a run that the caller drives. It fails if a parameter or a source is missing, before any model is asked.
    pub fn start(&self, conversation: impl Into<Conversation>) -> Result<Run<T>, Error> {
        Run::new(self.engine.clone(), self.decode, conversation.into())
    }

    /// Runs the whole loop with any function as the model.
    pub fn run_with<R: Into<Reply>, E: Display>(
        &self,
        conversation: impl Into<Conversation>,
        mut model: impl FnMut(&Request) -> Result<R, E>,
    ) -> Result<RunResult<T>, Error> {
        let mut run = self.start(conversation)?;
        while let Some(request) = run.request() {
            match model(request) {
                Ok(reply) => run.handle_reply(reply),
                Err(error) => run.handle_error(error),
            }
        }
        Ok(run.finish())
    }
}

/// Tool calls.
impl<T> Contract<T> {
    /// Checks a call against the conversation before it. If the report is valid, run the tool with the report's value,
    /// which has the repairs made. Otherwise give the model the feedback as the tool's result.
    ///
    /// ```
    /// let contract: outvet::Contract = r#"
    /// outvet: 1
    /// tools: [{name: refund, parameters: {properties: {amount: {type: number}}, required: [amount]}}]
    /// rules: [{id: once, tool: refund, assert: "!calls.exists(c, c.name == 'refund' && !c.error)"}]
    /// "#.parse()?;
    /// assert!(contract.check_call("refund", r#"{"amount": 20}"#, &"Please refund me.".into()).valid);
    /// # Ok::<(), outvet::Error>(())
    /// ```
    pub fn check_call(&self, name: &str, arguments: &str, earlier: &Conversation) -> Report {
        self.engine.check_call(name, arguments, earlier)
    }

    /// Checks the calls of the assistant's last turn. It gives none if the user has spoken since.
    ///
    /// It fails as [`Self::require_tools`] does, or if the conversation is broken, as by a result without a call.
    pub fn check_calls(&self, conversation: &Conversation) -> Result<Vec<CallReport>, Error> {
        self.engine.check_calls(conversation, Calls::OfLastTurn)
    }

    /// As [`Self::check_calls`], for every call of the conversation, each against what came before it.
    pub fn check_all_calls(&self, conversation: &Conversation) -> Result<Vec<CallReport>, Error> {
        self.engine.check_calls(conversation, Calls::All)
    }

    /// The contract with these tools in place of any that it had. They are a list of definitions in the form of any
    /// provider or of MCP, or an object that has one under `tools`. Their schemas are compiled, so keep the result.
    pub fn with_tools(&self, definitions: impl Into<Value>) -> Result<Self, Error> {
        Ok(self.with_engine(self.engine.with_tools(&definitions.into())?))
    }

    /// Fails if no call could be checked, for want of the tools, a parameter, or a source that no conversation gives.
    pub fn require_tools(&self) -> Result<(), Error> {
        self.engine.require_tools()
    }

    /// Whether it describes a final answer. A contract with `tools` need not.
    pub fn has_schema(&self) -> bool {
        self.engine.require_schema().is_ok()
    }

    pub fn has_tools(&self) -> bool {
        self.engine.compiled.tools.is_some()
    }

    pub fn takes_tools_from_request(&self) -> bool {
        self.engine.compiled.tools.as_ref().is_some_and(|tools| tools.own.is_none())
    }

    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.engine.tools().map(|tool| tool.definition.name.as_str())
    }

    /// Each tool as `{name, description, parameters}`. After [`Self::for_provider`], the parameters are wire schemas.
    pub fn tool_definitions(&self) -> Vec<Value> {
        self.engine.tool_definitions()
    }

    /// What the checks of a tool would add to a prompt.
    pub fn tool_hints(&self, name: &str) -> Result<Vec<String>, Error> {
        self.engine.tool_hints(name)
    }

    /// Whether the checks of any tool need the messages, and not only the earlier calls and their results.
    #[doc(hidden)]
    pub fn reads_messages(&self) -> bool {
        self.engine.calls_read_messages()
    }

    /// Whether the checks of any tool need the earlier calls or their results.
    #[doc(hidden)]
    pub fn reads_calls(&self) -> bool {
        self.engine.calls_read_calls()
    }
}

/// The contract on a provider's wire.
impl<T> Contract<T> {
    /// The contract as one provider takes it. Its runs send the wire schema, and its checks lift each reply first.
    pub fn for_provider(&self, profile: &Profile) -> Result<Self, Error> {
        Ok(self.with_engine(self.engine.for_provider(profile)?))
    }

    /// The schema to send, with the rules that it can express. Without [`Self::for_provider`], it is the contract's own.
    pub fn wire_schema(&self) -> &Value {
        self.engine.wire_schema()
    }

    /// A value as the model would write it under the wire schema.
    pub fn to_wire(&self, value: &Value) -> Result<Value, Error> {
        self.engine.to_wire(value)
    }

    /// The paths of the parts that go as a string of JSON, which the provider cannot hold to anything.
    pub fn json_strings(&self) -> Vec<String> {
        self.engine.wire.iter().flat_map(|wire| wire.json_strings.clone()).collect()
    }

    /// Each constraint, and what the provider of [`Self::for_provider`] does about it.
    pub fn constraints(&self) -> Vec<Constraint> {
        self.engine.constraints()
    }
}

impl<T> Clone for Contract<T> {
    fn clone(&self) -> Self {
        self.with_engine(self.engine.clone())
    }
}

impl<T> fmt::Debug for Contract<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules: Vec<&str> = self.engine.compiled.wire_input().rules.iter().map(|rule| rule.id.as_str()).collect();
        out.debug_struct("Contract").field("name", &self.name()).field("rules", &rules).finish_non_exhaustive()
    }
}
