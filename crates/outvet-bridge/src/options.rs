//! What the host asks of a run.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use outvet::Conversation;
use outvet_providers::Options;
use serde::Deserialize;

use crate::own_client::Description;
use crate::{Failure, handle};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RunOptions {
    pub conversation: Conversation,
    /// `PROVIDER:NAME`; or with `client`, the name for that client.
    pub model: Option<String>,
    /// The host calls the model. `base_url` is then its SDK's address.
    pub client: Option<Description>,
    /// The host is told of each attempt as it is checked.
    pub report_attempts: bool,
    pub profile: Option<String>,
    base_url: Option<String>,
    api_key: Option<String>,
    bearer_token: Option<String>,
    api_version: Option<String>,
    headers: BTreeMap<String, String>,
    extra: serde_json::Map<String, serde_json::Value>,
    temperature: Option<f64>,
    seed: Option<u64>,
    max_output_tokens: Option<u64>,
    output_token_bound: Option<u64>,
    stream: bool,
    early_abort: Option<bool>,
    /// In seconds.
    timeout: Option<f64>,
    retries: Option<usize>,
    fallback_model: Option<String>,
    token_budget: Option<u64>,
    /// In seconds.
    time_budget: Option<f64>,
}

impl RunOptions {
    pub fn for_client(&self) -> Result<Options, Failure> {
        let mut options = Options::default();
        options.base_url.clone_from(&self.base_url);
        options.api_key.clone_from(&self.api_key);
        options.bearer_token.clone_from(&self.bearer_token);
        options.api_version.clone_from(&self.api_version);
        options.extra.clone_from(&self.extra);
        options.headers = self.headers.clone().into_iter().collect();
        options.profile = self.profile.as_deref().map(handle::profile).transpose()?;
        (options.temperature, options.seed, options.stream) = (self.temperature, self.seed, self.stream);
        (options.max_output_tokens, options.output_token_bound) = (self.max_output_tokens, self.output_token_bound);
        options.early_abort = self.early_abort.unwrap_or(options.early_abort);
        options.retries = self.retries.unwrap_or(options.retries);
        let time = |seconds: f64| {
            let time = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
            time.ok_or_else(|| Failure::new("usage", "a timeout or a budget of time must be above 0"))
        };
        options.timeout = self.timeout.map_or(Ok(options.timeout), time)?;
        (options.token_budget, options.time_budget) = (self.token_budget, self.time_budget.map(time).transpose()?);
        options.fallback_model.clone_from(&self.fallback_model);
        options.on_download = Some(Arc::new(|file, done, all| {
            if done == 0 && all > 10 << 20 {
                _ = writeln!(std::io::stderr(), "outvet: downloading {file} ({} MB), once", all / 1_000_000);
            }
        }));
        Ok(options)
    }
}
