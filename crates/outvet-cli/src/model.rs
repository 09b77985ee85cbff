//! The flags that choose a model.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use outvet::{Cost, Profile};
use outvet_gateway::Upstream;
use outvet_providers::trace::Parent;
use outvet_providers::{Client, Options, Prices, SetupError};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::output::{Exit, Failure, note};
use crate::token_command;

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArguments {
    /// Such as openai:gpt-5.4-mini or local:REPO_OR_FOLDER [default: the embedded model]
    #[arg(long, env = "OUTVET_MODEL", value_name = "PROVIDER:NAME")]
    model: Vec<String>,
    /// The provider's address
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Azure's dated api-version, or the version of Anthropic's or Gemini's API
    #[arg(long, value_name = "VERSION")]
    api_version: Option<String>,
    /// Bedrock's region, or Vertex AI's location
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// Vertex AI's project
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// A shell command that prints a bearer token, and is run again before the token expires
    #[arg(long, value_name = "COMMAND")]
    token_command: Option<String>,
    /// Send an HTTP header with each request
    #[arg(long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// Add one of the provider's own options to each request, such as reasoning.effort=low
    #[arg(long = "option", value_name = "NAME=JSON", value_parser = option)]
    options: Vec<(String, Value)>,
    /// Shape the schema by a provider profile of your own
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Show finished list items as they arrive, and drop a reply that can no longer become valid
    #[arg(long)]
    stream: bool,
    /// The sampling temperature
    #[arg(long)]
    temperature: Option<f64>,
    /// The sampling seed, where the provider has one
    #[arg(long)]
    seed: Option<u64>,
    /// The cap on a reply
    #[arg(long, value_name = "TOKENS")]
    max_output_tokens: Option<u64>,
    /// After a reply that was cut off, double the cap up to this
    #[arg(long, value_name = "TOKENS")]
    output_token_bound: Option<u64>,
    /// The time allowed for one request
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    timeout: Duration,
    /// How often a request that fails in transit is sent again
    #[arg(long, default_value_t = 2)]
    retries: usize,
    /// The model that takes over when the same error returns, or else for the last attempt
    #[arg(long, value_name = "PROVIDER:NAME")]
    fallback_model: Option<String>,
    /// The tokens, in and out, that a whole run may take
    #[arg(long, value_name = "TOKENS")]
    token_budget: Option<u64>,
    /// The time that a whole run may take
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_budget: Option<Duration>,
    /// Show costs, from a YAML or JSON file with the prices of a million tokens by model
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// The money that a whole run may take
    #[arg(long, value_name = "AMOUNT", requires = "prices", value_parser = money)]
    cost_budget: Option<Cost>,
    /// The most requests that start in a minute, for all runs together
    #[arg(long, value_name = "N")]
    requests_per_minute: Option<u64>,
    /// The most tokens, in and out, in a minute, for all runs together
    #[arg(long, value_name = "TOKENS")]
    tokens_per_minute: Option<u64>,
}

/// What changes a model's replies, beside its name.
#[derive(Serialize)]
pub struct Sampling {
    /// Left out of the journal's key, which has the client's address instead, since that may come from a variable.
    #[serde(skip)]
    pub base_url: Option<String>,
    pub api_version: Option<String>,
    pub headers: Vec<(String, String)>,
    pub extra: Map<String, Value>,
    /// The content of the profile's file.
    pub profile: Option<outvet::Value>,
    pub max_output_tokens: Option<u64>,
    pub output_token_bound: Option<u64>,
    pub token_budget: Option<u64>,
    pub time_budget: Option<Duration>,
    pub temperature: Option<f64>,
    pub stream: bool,
    pub fallback_model: Option<String>,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| "give a number of seconds above 0".to_owned())
}

pub fn money(text: &str) -> Result<Cost, String> {
    // JSON wants a digit before the point.
    let amount = if text.starts_with('.') { format!("0{text}").parse() } else { text.parse() };
    amount.ok().filter(|amount| *amount != Cost::ZERO).ok_or_else(|| "give a number above 0, such as 0.25".to_owned())
}

/// A bare word is a string, which spares the shell's quoting.
fn option(text: &str) -> Result<(String, Value), String> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| name.split('.').all(|step| !step.is_empty()))
        .ok_or("write NAME=JSON")?;
    match serde_json::from_str(value) {
        Ok(value) => Ok((name.to_owned(), value)),
        Err(error) if value.trim_start().starts_with(['{', '[', '"']) => Err(format!("the value is not JSON: {error}")),
        Err(_) => Ok((name.to_owned(), value.into())),
    }
}

/// Dots in a name lead into objects.
fn set_option(members: &mut Map<String, Value>, name: &str, value: Value) -> Result<(), Failure> {
    let Some((outer, rest)) = name.split_once('.') else {
        members.insert(name.to_owned(), value);
        return Ok(());
    };
    let inner = members.entry(outer).or_insert_with(|| Map::new().into()).as_object_mut();
    set_option(inner.ok_or_else(|| Failure::usage(format!("the option `{outer}` is not an object")))?, rest, value)
}

/// This is not one of clap's value parsers, because their errors quote the argument and a header may hold a key.
fn header(text: &str) -> Result<(String, String), Failure> {
    let (name, value) = text.split_once([':', '=']).ok_or_else(|| Failure::usage("write --header 'NAME: VALUE'"))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::Contract(error) => error.into(),
            SetupError::Usage(message) => Self::usage(message),
            error => Self::Other(Exit::Provider, error.to_string()),
        }
    }
}

impl ModelArguments {
    fn options(&self) -> Result<Options, Failure> {
        let mut options = Options::default();
        options.base_url = self.base_url.clone();
        options.api_version = self.api_version.clone();
        options.region = self.region.clone();
        options.project = self.project.clone();
        options.token_source = self.token_command.clone().map(token_command::source);
        options.temperature = self.temperature;
        options.seed = self.seed;
        options.stream = self.stream;
        options.max_output_tokens = self.max_output_tokens;
        options.output_token_bound = self.output_token_bound;
        options.timeout = self.timeout;
        options.retries = self.retries;
        options.token_budget = self.token_budget;
        options.time_budget = self.time_budget;
        options.prices = self.prices.as_ref().map(Prices::load).transpose()?;
        options.cost_budget = self.cost_budget;
        options.requests_per_minute = self.requests_per_minute;
        options.tokens_per_minute = self.tokens_per_minute;
        options.fallback_model.clone_from(&self.fallback_model);
        options.headers = self.headers.iter().map(|text| header(text)).collect::<Result<_, _>>()?;
        options.profile = self.profile.as_ref().map(Profile::load).transpose()?;
        for (name, value) in &self.options {
            set_option(&mut options.extra, name, value.clone())?;
        }
        Ok(options)
    }

    pub fn names(&self) -> Result<Vec<&str>, Failure> {
        let names: Vec<&str> = self.model.iter().map(String::as_str).filter(|model| !model.is_empty()).collect();
        if !names.is_empty() {
            return Ok(names);
        }
        if self.base_url.is_some() {
            return Err(Failure::usage("--base-url needs a model too, such as --model openai-chat:NAME"));
        }
        note("No --model or OUTVET_MODEL is set, so the small embedded model runs (--model local).");
        Ok(vec!["local"])
    }

    /// Whether the embedded model would run, which is known without loading it.
    pub fn is_embedded(&self) -> bool {
        self.model.iter().all(|model| matches!(model.split(':').next(), Some("" | "local")))
    }

    fn name(&self) -> Result<&str, Failure> {
        match self.names()?[..] {
            [only] => Ok(only),
            _ => Err(Failure::usage("only `outvet eval` takes --model more than once")),
        }
    }

    pub fn sampling(&self) -> Result<Sampling, Failure> {
        let Options { base_url, api_version, mut headers, extra, .. } = self.options()?;
        // Headers with credentials are left out, because a renewed key changes no reply.
        headers.retain(|(name, _)| {
            ["authorization", "key", "token"].iter().all(|word| !name.to_lowercase().contains(word))
        });
        Ok(Sampling {
            base_url,
            api_version,
            headers,
            extra,
            profile: self.profile.as_deref().map(outvet::internal::read_document).transpose()?,
            max_output_tokens: self.max_output_tokens,
            output_token_bound: self.output_token_bound,
            token_budget: self.token_budget,
            time_budget: self.time_budget,
            temperature: self.temperature,
            stream: self.stream,
            fallback_model: self.fallback_model.clone(),
        })
    }

    pub fn prices_file(&self) -> Option<&PathBuf> {
        self.prices.as_ref()
    }

    pub fn seed(&self) -> Option<u64> {
        self.seed
    }

    pub fn upstream(&self) -> Result<Upstream, Failure> {
        let model = self.name()?.to_owned();
        let options = self.options()?;
        Ok(match model.split(':').next() {
            Some("local") => Upstream::embedded(move || Client::with_options(&model, options.clone())),
            _ => Upstream::hosted(Client::with_options(&model, options)?),
        })
    }

    pub fn client(&self) -> Result<Client, Failure> {
        self.client_of(self.name()?)
    }

    pub fn client_of(&self, model: &str) -> Result<Client, Failure> {
        let mut options = self.options()?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left");
        let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let shown = bar.clone();
        options.on_download = Some(Arc::new(move |file, done, all| {
            let message = format!("Downloading {file}");
            if shown.is_hidden() && shown.message() != message {
                note(&message);
            }
            shown.set_message(message);
            shown.set_length(all);
            shown.set_position(done);
        }));
        let client = Client::with_options(model, options);
        bar.finish_and_clear();
        let client = client?;
        if client.initial_cost() == Some(Cost::UNKNOWN) {
            note(format!("The prices have no `{model}`, so its costs are unknown."));
        }
        Ok(client)
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    Ok(tokio::runtime::Runtime::new()
        .map_err(Failure::io("start threads"))?
        .block_on(Parent::from_environment().scope(work)))
}
