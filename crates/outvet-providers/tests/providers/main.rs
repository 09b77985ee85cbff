//! The clients against scripted servers and a real llama-server. Nothing here reaches a hosted API.

mod budgets;
mod chaining;
mod conformance;
mod cost;
mod dialects;
mod driver;
mod endings;
mod environment;
mod faults;
mod gateway;
mod llama;
mod messages;
mod ollama;
mod rate;
mod requests;
mod scripted_model;
mod setup;
mod stepping;
mod streaming;
mod tokens;

use outvet::{Contract, Conversation, Outcome, RunResult};
use outvet_providers::{Client, Event, Options};
use outvet_testkit::{Received, Scripted, Step};
use serde_json::json;

const APIS: [&str; 4] = ["responses", "chat", "anthropic", "gemini"];
const KEY: &str = "sk-test-0123456789abcdef";
const GOOD: &str = r#"{"sizes": [1, 2], "note": "円"}"#;
const BAD: &str = r#"{"sizes": [1, 200], "note": "円"}"#;

fn contract() -> Contract {
    let sizes = json!({"type": "array", "minItems": 1, "items": {"type": "integer", "maximum": 9}});
    let properties = json!({"sizes": sizes, "note": {"type": "string"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["sizes", "note"], "additionalProperties": false});
    Contract::from_value(schema).unwrap()
}

/// Every API, whole and streamed.
fn ways() -> impl Iterator<Item = (&'static str, bool)> {
    APIS.into_iter().flat_map(|api| [(api, false), (api, true)])
}

fn reply(api: &str, stream: bool, text: &str, ending: &str) -> Step {
    if stream { Step::stream(api, text, ending) } else { Step::reply(api, text, ending) }
}

/// `provider` may also be the name of an API.
fn client(provider: &str, url: &str, change: impl FnOnce(&mut Options)) -> Client {
    let provider = match provider {
        "responses" => "openai",
        "chat" => "openai-chat",
        other => other,
    };
    let mut options = Options::default();
    options.base_url = Some(url.to_owned());
    options.api_key = Some(KEY.to_owned());
    change(&mut options);
    Client::with_options(&format!("{provider}:m"), options).unwrap()
}

/// The tokens in and out.
fn totals(usage: outvet::Usage) -> (u64, u64) {
    (usage.input_tokens, usage.output_tokens)
}

fn extra(options: serde_json::Value) -> serde_json::Map<String, serde_json::Value> {
    options.as_object().unwrap().clone()
}

/// The environment cannot be changed safely in place, so a test runs itself again with only these variables.
#[track_caller]
fn run_again_with(variables: &[(&str, &str)]) {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]).env_clear().env("OUTVET_TEST_CHILD", "1");
    let said = String::from_utf8(child.envs(variables.iter().copied()).output().unwrap().stdout).unwrap();
    assert!(said.contains("ok. 1 passed"), "{variables:?}\n{said}");
}

fn is_run_again() -> bool {
    std::env::var_os("OUTVET_TEST_CHILD").is_some()
}

struct Played {
    result: RunResult,
    received: Vec<Received>,
    /// One line for each event but text.
    events: Vec<String>,
    /// The text since the last request.
    text: String,
}

impl Played {
    #[track_caller]
    fn ends(self, outcome: Outcome, requests: usize) -> Self {
        let context = format!("{:?}\n{:#?}", self.received.first().map(|request| &request.path), self.result);
        assert_eq!((self.result.outcome, self.received.len()), (outcome, requests), "{context}");
        assert_eq!(self.result.value.is_some(), outcome == Outcome::Completed, "{context}");
        self
    }

    #[track_caller]
    fn fails(self, requests: usize, words: &str) -> Self {
        let played = self.ends(Outcome::ProviderError, requests);
        let error = played.result.error.as_deref().unwrap();
        assert!(error.contains(words), "no `{words}` in: {error}");
        played
    }

    fn events(&self, kind: &str) -> Vec<&str> {
        self.events.iter().filter_map(|event| event.strip_prefix(kind)).map(str::trim).collect()
    }
}

async fn play(provider: &str, steps: impl IntoIterator<Item = Step>, change: impl FnOnce(&mut Options)) -> Played {
    play_from("Go.".into(), provider, steps, change).await
}

async fn play_from(
    conversation: Conversation,
    provider: &str,
    steps: impl IntoIterator<Item = Step>,
    change: impl FnOnce(&mut Options),
) -> Played {
    let server = Scripted::start(steps);
    let mut events = Vec::new();
    let mut text = String::new();
    let observer = |event: Event<'_>| match event {
        Event::Text(more) => text += more,
        Event::Asking(_) => text.clear(),
        Event::Discard => {
            text.clear();
            events.push("discard".to_owned());
        }
        Event::Provisional(outvet::Provisional::Item { path, value }) => events.push(format!("item {path} {value}")),
        Event::Provisional(outvet::Provisional::Value(value)) => events.push(format!("value {value}")),
        Event::Retrying { wait, .. } => events.push(format!("wait {}", wait.as_millis())),
        Event::Warning(warning) => events.push(format!("warning {warning}")),
        _ => {}
    };
    let result = client(provider, &server.url, change).run_observed(&contract(), conversation, observer).await.unwrap();
    Played { result, received: server.received(), events, text }
}
