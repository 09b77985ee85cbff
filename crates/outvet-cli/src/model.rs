//! The flags that choose a model.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use outvet_providers::{Client, Options, SetupError};

use crate::output::{Exit, Failure, note};

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArguments {
    /// Such as openai:gpt-5.4-mini or local:REPO_OR_FOLDER [default: the embedded model]
    #[arg(long, env = "OUTVET_MODEL", value_name = "PROVIDER:NAME")]
    model: Option<String>,
    /// The provider's address
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The sampling temperature
    #[arg(long)]
    temperature: Option<f64>,
    /// The sampling seed, where the provider has one
    #[arg(long)]
    seed: Option<u64>,
    /// The cap on a reply
    #[arg(long, value_name = "TOKENS")]
    max_output_tokens: Option<u64>,
    /// The time allowed for one request
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    timeout: Duration,
    /// How often a request that fails in transit is sent again
    #[arg(long, default_value_t = 2)]
    retries: usize,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| "give a number of seconds above 0".to_owned())
}

impl ModelArguments {
    pub fn client(&self) -> Result<Client, Failure> {
        let model = match (self.model.as_deref().filter(|model| !model.is_empty()), &self.base_url) {
            (Some(model), _) => model,
            (None, Some(_)) => {
                return Err(Failure::usage("--base-url needs a model too, such as --model openai-chat:NAME"));
            }
            (None, None) => {
                note("No --model or OUTVET_MODEL is set, so the small embedded model runs (--model local).");
                "local"
            }
        };
        let mut options = Options::default();
        options.base_url.clone_from(&self.base_url);
        (options.temperature, options.seed, options.max_output_tokens) =
            (self.temperature, self.seed, self.max_output_tokens);
        (options.timeout, options.retries) = (self.timeout, self.retries);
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
        client.map_err(|error| {
            Failure::Other(
                if matches!(error, SetupError::Usage(_)) { Exit::Usage } else { Exit::Provider },
                error.to_string(),
            )
        })
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    Ok(tokio::runtime::Runtime::new().map_err(Failure::io("start threads"))?.block_on(work))
}
