//! Written against the first release. It names every documented item, and the functions that are no tests need only compile.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{AddAssign, ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use outvet::{
    Attachment, Attempt, Constraint, Contract, Conversation, Enforcement, Error, ErrorKind, ExampleResult, Finish,
    Issue, Limits, Loader, Map, Message, NoValue, Number, Outcome, Problem, Profile, Provisional, Repair, Repairs,
    Reply, Report, Request, Role, Run, RunResult, Stage, Usage, Value, Violation, Vocabulary, Watcher,
};
use outvet_local::{Completion, Generation, LocalModel};
use outvet_providers::{Client, Event, Options, SetupError};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[test]
fn a_stored_contract_is_checked_and_run() -> Result<(), Box<dyn std::error::Error>> {
    #[derive(Deserialize)]
    struct Plan {
        goal: String,
    }
    let contract = Contract::load("frozen/contracts/plan.yaml")?.with_params(serde_json::json!({"limit": 1000}))?;
    let contract = contract.typed::<Plan>().with_rule("known", "$.goal", |goal: &String| match goal.as_str() {
        "Retention" => Ok(()),
        _ => Err(Violation::new("Keep the customers.").suggest("Choose Retention.")),
    })?;
    let good = include_str!("reply.txt");
    let bad = good.replace("loyalty", "Awareness");
    let report = contract.check(&bad);
    assert!(report.value.is_none());
    assert_eq!((report.errors[0].path.as_str(), report.errors[0].code()), ("$.goal", "known"));

    let earlier: Conversation = serde_json::from_str(include_str!("conversation.json"))?;
    let model = |request: &Request| Ok::<_, String>(if request.attempt == 1 { bad.as_str() } else { good });
    let result = contract.run_with(earlier.then("Again."), model)?;
    assert_eq!((result.outcome, result.attempts.len()), (Outcome::Completed, 2));
    assert_eq!(result.into_value()?.goal, "Retention");
    Ok(())
}

/// Each type has these traits, and can be sent to and shared between threads.
macro_rules! implement {
    ($($kind:ty),+ => $($traits:tt)+) => {{
        fn has<T: Send + Sync + $($traits)+>() {}
        $(has::<$kind>();)+
    }};
}

/// The type has these public fields.
macro_rules! fields {
    ($kind:ty { $($name:ident: $field:ty),+ $(,)? }) => {
        |value: $kind| { $(let _: &$field = &value.$name;)+ }
    };
}

fn traits() {
    implement!(Run, Watcher => Sized);
    implement!(Event<'static> => Debug);
    implement!(Contract, Vocabulary, Client, Completion => Clone + Debug);
    implement!(Loader, Options => Clone + Debug + Default);
    implement!(Generation<'static> => Copy + Debug + Default);
    implement!(LocalModel => Debug);
    implement!(Error, NoValue => Clone + std::error::Error);
    implement!(SetupError => std::error::Error + From<Error>);
    implement!(outvet_local::Error => std::error::Error);
    implement!(Report, RunResult, Attempt, Request, ExampleResult => Clone + Debug + Serialize);
    implement!(Issue, Repair, Number => Clone + Debug + Eq + Serialize);
    implement!(Problem => Clone + Debug + Default + Display + Eq + Serialize);
    implement!(Constraint => Clone + Debug + Eq + Hash + Serialize);
    implement!(Provisional => Clone + Debug + PartialEq + Serialize);
    implement!(Violation => Clone + Debug + Eq);
    implement!(ErrorKind, outvet_local::Finish => Copy + Debug + Eq);
    implement!(Limits => Copy + Debug + Default + Eq);
    implement!(Repairs => Copy + Debug + Default + Eq + FromStr<Err = Error>);
    implement!(Contract => FromStr<Err = Error>);
    implement!(Profile => Clone + Debug + PartialEq + FromStr<Err = Error>);
    implement!(Outcome, Enforcement => Copy + Debug + Eq + Hash + Serialize);
    implement!(Stage => Copy + Debug + Hash + Ord + Serialize);
    implement!(Message, Attachment => Clone + Debug + Eq + Serialize + DeserializeOwned);
    implement!(Role => Copy + Debug + Eq + Serialize + DeserializeOwned);
    implement!(Finish => Copy + Debug + Default + Eq + Serialize + DeserializeOwned);
    implement!(Usage => Copy + Debug + Default + Eq + Serialize + DeserializeOwned + AddAssign);
    implement!(Conversation => Clone + Debug + Default + Eq + Serialize + DeserializeOwned);
    implement!(Conversation => From<&'static str> + From<String> + From<Vec<Message>>);
    implement!(Reply => Clone + Debug + Default + Eq + DeserializeOwned + From<&'static str> + From<String>);
    implement!(Map => Clone + Debug + Default + Eq + FromIterator<(String, Value)> + FromIterator<(&'static str, Value)>);
    implement!(Value => Clone + Debug + Default + Display + Eq + Serialize + DeserializeOwned + FromStr<Err = Error>);
    implement!(Value => From<bool> + From<i32> + From<i64> + From<usize> + From<&'static str> + From<String>);
    implement!(Value => From<Vec<Value>> + From<Map> + From<serde_json::Value>);
}

fn public_fields<T>() {
    fields!(Report<T> {
        valid: bool, stage: Stage, value: Option<T>, errors: Vec<Issue>, warnings: Vec<Issue>, repairs: Vec<Repair>,
        feedback: Option<String>,
    });
    fields!(Issue {
        stage: Stage, path: String, kind: &'static str, rule: Option<String>, message: String, suggestions: Vec<String>,
        line: usize, column: usize, position: usize, span: Range<usize>,
    });
    fields!(Repair {
        kind: &'static str, path: String, step: Option<&'static str>, written: Option<String>, value: Option<String>,
    });
    fields!(Problem {
        message: String, suggestion: Option<String>, file: Option<String>, line: Option<usize>, column: Option<usize>,
    });
    fields!(ExampleResult {
        name: String, passed: bool, failure: Option<String>, reply: String, report: Option<Report<()>>,
    });
    fields!(Limits { reply_bytes: usize, depth: usize, cost: u64 });
    fields!(Constraint { path: String, constraint: String, status: Enforcement });
    fields!(Message { role: Role, content: String, attachments: Vec<Attachment> });
    fields!(Attachment { media_type: String, data: Option<String>, url: Option<String>, name: Option<String> });
    fields!(Conversation { messages: Vec<Message>, previous_response_id: Option<String> });
    fields!(Request {
        name: String, system: String, messages: Vec<Message>, schema: Option<Value>, json_mode: bool,
        previous_response_id: Option<String>, attempt: usize,
    });
    fields!(Usage { input_tokens: u64, output_tokens: u64 });
    fields!(Reply { text: String, finish: Finish, usage: Usage, response_id: Option<String> });
    fields!(Attempt { reply: String, parts: Option<String>, report: Report, usage: Usage });
    fields!(RunResult<T> {
        ok: bool, outcome: Outcome, value: Option<T>, error: Option<String>, usage: Usage, attempts: Vec<Attempt>,
        response_id: Option<String>, warnings: Vec<String>, conversation: Conversation,
    });
    fields!(Options {
        base_url: Option<String>, api_key: Option<String>, bearer_token: Option<String>, api_version: Option<String>,
        headers: Vec<(String, String)>, extra: serde_json::Map<String, serde_json::Value>, profile: Option<Profile>,
        temperature: Option<f64>, seed: Option<u64>, max_output_tokens: Option<u64>, output_token_bound: Option<u64>,
        stream: bool, early_abort: bool, timeout: Duration, retries: usize, fallback_model: Option<String>,
        token_budget: Option<u64>, time_budget: Option<Duration>, max_response_bytes: usize,
        on_download: Option<Arc<dyn Fn(&str, u64, u64) + Send + Sync>>,
    });
    fields!(Completion {
        text: String,
        finish: outvet_local::Finish,
        input_tokens: u64,
        cached_tokens: u64,
        output_tokens: u64,
    });
}

fn variants(value: Value, stage: Stage, text: fn() -> String) {
    // These two are matched in full, so they can gain no variant.
    match value {
        Value::Null | Value::Bool(true | false) | Value::Number(Number { .. }) | Value::String(String { .. }) => {}
        Value::Array(Vec::<Value> { .. }) | Value::Object(Map { .. }) => {}
    }
    match stage {
        Stage::Syntax | Stage::Schema | Stage::Semantic | Stage::Completed => {}
    }
    [ErrorKind::Contract, ErrorKind::Params, ErrorKind::Usage];
    [Enforcement::Enforced, Enforcement::Hinted, Enforcement::Checked];
    [Repairs::OFF, Repairs::STRICT, Repairs::SAFE, Repairs::LENIENT];
    [Role::System, Role::User, Role::Assistant];
    [Finish::Complete, Finish::Truncated, Finish::Refused, Finish::Filtered, Finish::Aborted];
    [Outcome::Completed, Outcome::Exhausted, Outcome::Refused, Outcome::Filtered, Outcome::Truncated];
    [Outcome::ProviderError];
    [Provisional::Value(Value::Null), Provisional::Item { path: text(), value: Value::Null }];
}

fn loading<T: JsonSchema + DeserializeOwned>(path: impl AsRef<Path> + Copy, value: impl Into<Value> + Copy) {
    let _: [Result<Contract<Value>, Error>; 2] = [Contract::load(path), Contract::from_value(value)];
    let _: Result<Vocabulary, Error> = Vocabulary::new([value]);
    let _: fn(Loader, &str, Vocabulary) -> Loader = Loader::vocabulary;
    let loader: Loader = Loader::new();
    let _: [Result<Contract, Error>; 3] = [loader.load(path), loader.parse(""), loader.value(value)];
    let _: [Result<Contract<T>, Error>; 2] = [Contract::for_type::<T>(), loader.for_type::<T>()];
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _: fn(&Error) -> &[Problem] = Error::problems;

    let _: Vec<&'static str> = Profile::names().collect();
    let _: [Result<Profile, Error>; 2] = [Profile::named(""), Profile::load(path)];
    let _: fn(&Profile) -> &str = Profile::name;
    let _: fn(&Profile) -> Profile = Profile::with_schema_in_prompt;
}

fn checking<T, U: DeserializeOwned>(
    contract: &Contract<T>,
    params: impl Into<Value>,
    rule: impl Fn(&U) -> Result<(), Violation> + Send + Sync + 'static,
    text: impl Into<String> + Copy,
) {
    let _: Contract<T> = contract.clone();
    let _: fn(&Contract<T>) -> &str = Contract::name;
    let _: fn(&Contract<T>) -> &[Problem] = Contract::warnings;
    let _: Vec<&str> = contract.param_names().collect();
    let _: fn(&Contract<T>) -> Limits = Contract::limits;
    let _: Contract<U> = contract.typed::<U>();
    let _: [Result<Contract<T>, Error>; 2] = [contract.with_params(params), contract.with_rule::<U>("", "", rule)];
    let _: fn(&Contract<T>, Repairs) -> Contract<T> = Contract::with_repairs;
    let _: fn(&Contract<T>, Limits) -> Contract<T> = Contract::with_limits;
    let _: fn(&Contract<T>, usize) -> Contract<T> = Contract::with_attempts;
    let _: fn(&Contract<T>, &str) -> Contract<T> = Contract::with_instructions;
    let _: fn(&Contract<T>) -> Result<String, Error> = Contract::prompt;
    let _: fn(&Contract<T>, &str) -> Report<T> = Contract::check;
    let _: fn(&Contract<T>, &[u8]) -> Report<T> = Contract::check_bytes;
    let _: fn(&Contract, &str) -> Report<()> = Contract::verdict;
    let _: fn(&Contract<T>) -> Vec<ExampleResult> = Contract::test_examples;
    let _: fn(&Contract<T>, &Profile) -> Result<Contract<T>, Error> = Contract::for_provider;
    let _: fn(&Contract<T>) -> &Value = Contract::wire_schema;
    let _: fn(&Contract<T>, &Value) -> Result<Value, Error> = Contract::to_wire;
    let _: fn(&Contract<T>) -> Vec<String> = Contract::json_strings;
    let _: fn(&Contract<T>) -> Vec<Constraint> = Contract::constraints;
    let _: Violation = Violation::new(text).suggest(text).field("").item(0_usize).warning();
    let _: fn(&Issue) -> &str = Issue::code;
    let _: fn(Stage) -> &'static str = Stage::as_str;
}

fn values<T: DeserializeOwned>(value: &Value, map: &mut Map, key: impl Into<String>, member: impl Into<Value>) {
    let _: [&Value; 2] = [&value[""], &value[0_usize]];
    let _: [Option<&Value>; 2] = [value.get(""), map.get("")];
    let _: fn(&Value) -> Option<bool> = Value::as_bool;
    let _: fn(&Value) -> Option<&str> = Value::as_str;
    let _: fn(&Value) -> Option<&Number> = Value::as_number;
    let _: fn(&Value) -> Option<i64> = Value::as_i64;
    let _: fn(&Value) -> Option<f64> = Value::as_f64;
    let _: fn(&Value) -> Option<&[Value]> = Value::as_array;
    let _: fn(&Value) -> Option<&Map> = Value::as_object;
    let _: Result<T, serde_json::Error> = value.to_typed::<T>();
    let _: fn(&Number) -> &str = Number::as_str;
    let _: () = map.insert(key, member);
    let _: fn(&mut Map, &str) -> Option<Value> = Map::remove;
    let _: Vec<(&str, &Value)> = map.iter().collect();
    let _: Vec<&str> = map.keys().collect();
    let _: (usize, bool) = (map.len(), map.is_empty());
}

fn messages(text: impl Into<String> + Copy) {
    let _: [Message; 3] = [Message::new(Role::User, text), Message::user(text), Message::assistant(text)];
    let _: fn(Message, Attachment) -> Message = Message::with_attachment;
    let _: [Attachment; 2] = [Attachment::from_bytes(text, &[0_u8][..]), Attachment::from_url(text, text)];
    let _: fn(&Attachment) -> bool = Attachment::is_image;
    let _: fn(Role) -> &'static str = Role::as_str;
    let _: Conversation = Conversation::default().then(text);
    let _: Reply = Reply::new(text, Finish::Complete, Usage::new(0_u64, 0_u64));
}

fn running<T, R: Into<Reply> + Copy, E: Display>(
    contract: &Contract<T>,
    prompt: impl Into<Conversation> + Copy,
    model: impl FnMut(&Request) -> Result<R, E>,
    (run, reply, warning, error): (&mut Run<T>, R, impl Into<String>, E),
) {
    let _: Result<RunResult<T>, Error> = contract.run_with::<R, E>(prompt, model);
    let _: Result<Run<T>, Error> = contract.start(prompt);
    let _: [(); 4] = [run.handle_reply(reply), run.handle_cut_off(reply), run.warn(warning), run.handle_error(error)];
    let _: fn(&Run<T>) -> Option<&Request> = Run::request;
    let _: fn(&Run<T>) -> &[Attempt] = Run::attempts;
    let _: fn(&Run<T>) -> &[String] = Run::warnings;
    let _: fn(&Run<T>) -> Watcher = Run::watcher;
    let _: fn(&mut Run<T>, &str) -> bool = Run::step_down;
    let _: fn(Run<T>) -> RunResult<T> = Run::finish;
    let _: fn(RunResult<T>) -> Result<T, NoValue> = RunResult::into_value;
    let _: fn(&NoValue) -> &RunResult = NoValue::result;
    let _: fn(Outcome) -> &'static str = Outcome::as_str;
    let _: fn(&mut Watcher, &str) -> Vec<Provisional> = Watcher::push;
    let _: fn(&mut Watcher) -> Vec<Provisional> = Watcher::flush;
    let _: fn(&Watcher) -> bool = Watcher::is_hopeless;
}

async fn providers<T>(
    (client, contract, prompt): (&Client, &Contract<T>, impl Into<Conversation> + Copy),
    change: impl FnOnce(&mut Options),
    observer: impl FnMut(Event<'_>) + Send,
) {
    let _: fn(&str) -> Result<Client, SetupError> = Client::new;
    let _: fn(&str, Options) -> Result<Client, SetupError> = Client::with_options;
    let _: fn(&Client, &str) -> Result<Client, SetupError> = Client::with_model;
    let _: Result<Client, SetupError> = client.with_changes(change);
    let _: fn(&Client) -> &Profile = Client::profile;
    let _: Result<RunResult<T>, SetupError> = client.run(contract, prompt).await;
    let _: Result<RunResult<T>, SetupError> = client.run_observed(contract, prompt, observer).await;
    let _: [fn(String) -> SetupError; 2] = [SetupError::Usage, SetupError::Model];
    let _: fn(Error) -> SetupError = SetupError::Contract;
}

fn a_run_can_be_spawned<'r>(client: &'r Client, contract: &'r Contract) -> impl Future + Send + 'r {
    client.run(contract, "")
}

fn events(event: Event<'_>, provisional: &Provisional, attempt: &Attempt) {
    [Event::Asking(1_usize), Event::Text(""), Event::Provisional(provisional), Event::Discard];
    [Event::Warning(""), Event::Checked(attempt)];
    if let Event::Retrying { reason, wait, .. } = event {
        let _: (&str, Duration) = (reason, wait);
    }
}

fn embedded(model: &LocalModel, on_text: &mut dyn FnMut(&str) -> ControlFlow<()>, error: outvet_local::Error) {
    use outvet_local::{Error, Finish};
    let _: &'static str = outvet_local::DEFAULT_MODEL;
    let _: fn(&str, &mut dyn FnMut(&str, u64, u64)) -> Result<LocalModel, Error> = LocalModel::load;
    let generation = Generation {
        messages: &[("user", "")],
        schema: Some(""),
        max_tokens: Some(1_usize),
        temperature: Some(0.0_f64),
        seed: Some(1_u64),
    };
    let _: Result<Completion, Error> = model.generate(&generation, on_text);
    [Finish::Complete, Finish::Length, Finish::Stopped];
    let _: [fn(String) -> Error; 5] =
        [Error::Schema, Error::Source, Error::Unsupported, Error::Request, Error::Inference];
    match error {
        Error::Download { repository, file, reason, .. } => drop::<[String; 3]>([repository, file, reason]),
        Error::File { path, reason, .. } => drop::<(PathBuf, String)>((path, reason)),
        Error::PromptTooLong { tokens, context, .. } => drop::<Vec<usize>>(vec![tokens, context]),
        _ => {}
    }
}
