//! How to reach a model, and how to sample from it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use outvet::{Cost, Profile};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::{SetupError, TokenSource};

type DownloadProgress = dyn Fn(&str, u64, u64) + Send + Sync;

/// Start from `Options::default()` and set what differs.
///
/// When it is deserialised, times are in seconds and `headers` is an object. `token_source`, `profile`,
/// `max_response_bytes` and `on_download` are not read.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// By default, the provider's usual variable, and else its public address.
    pub base_url: Option<String>,
    /// By default, the provider's usual variable.
    pub api_key: Option<String>,
    /// Sent as `Authorization: Bearer` in place of a key, such as an Entra token for Azure.
    pub bearer_token: Option<String>,
    /// Gives bearer tokens that expire, in place of a key.
    #[serde(skip)]
    pub token_source: Option<TokenSource>,
    /// Bedrock's region, or Vertex AI's location. By default, the cloud's usual variables.
    pub region: Option<String>,
    /// Vertex AI's project. By default, the usual variables, and else the one in the credentials.
    pub project: Option<String>,
    /// Azure's dated `api-version`, Anthropic's `anthropic-version`, or the version in Gemini's path.
    pub api_version: Option<String>,
    /// Names and values to send with each request. They replace outvet's own of the same name.
    #[serde(deserialize_with = "read_headers")]
    pub headers: Vec<(String, String)>,
    /// The provider's own options, merged into each request's body: objects member by member, and `null` removes a
    /// field. They may not set the model, the messages, streaming or the format.
    pub extra: serde_json::Map<String, serde_json::Value>,
    /// What the provider does with a schema, in place of the built-in profile.
    #[serde(skip)]
    pub profile: Option<Profile>,
    pub temperature: Option<f64>,
    /// Left out for an API that has none. It is sent as a signed number, so `(-1_i64).cast_unsigned()` is -1.
    #[serde(deserialize_with = "read_seed")]
    pub seed: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// After a reply that was cut off, the cap doubles up to this. Without it, only a cap that outvet chose is
    /// raised, to at most four times its size.
    pub output_token_bound: Option<u64>,
    /// Reads the reply as it is written, and reports [`Event::Provisional`](crate::Event::Provisional).
    pub stream: bool,
    /// Drops a stream once its reply can no longer become valid: on.
    #[serde(deserialize_with = "read_early_abort")]
    pub early_abort: bool,
    /// For one HTTP request, from start to end: ten minutes.
    #[serde(deserialize_with = "read_timeout")]
    pub timeout: Duration,
    /// How often a request that failed in transit is sent again: twice. These do not count as attempts.
    #[serde(deserialize_with = "read_retries")]
    pub retries: usize,
    /// `PROVIDER:NAME`. It takes over when the same error returns, or else for the last attempt. One of another
    /// provider gets the sampling options and the limits, but not the address, keys, headers or `extra`.
    pub fallback_model: Option<String>,
    /// For a whole run, in and out. No request starts that is expected to pass it, and the last replies are capped to fit.
    pub token_budget: Option<u64>,
    /// For a whole run, with the waits between requests.
    #[serde(deserialize_with = "read_seconds")]
    pub time_budget: Option<Duration>,
    /// With them, attempts and results have a cost.
    pub prices: Option<crate::Prices>,
    /// For a whole run, in the currency of `prices`. It is kept as `token_budget` is.
    pub cost_budget: Option<Cost>,
    /// For all runs of the client together, with their retries. Requests start at even intervals.
    pub requests_per_minute: Option<u64>,
    /// Likewise, for the tokens in and out.
    pub tokens_per_minute: Option<u64>,
    /// The largest HTTP body to read, streamed or not: 64 MiB.
    #[serde(skip)]
    pub max_response_bytes: usize,
    /// Told the file, the bytes done and the bytes in all while the embedded model downloads.
    #[serde(skip)]
    pub on_download: Option<Arc<DownloadProgress>>,
    /// For the gateway: turns in the API's own form, which are sent in place of the conversation's.
    #[doc(hidden)]
    #[serde(skip)]
    pub opening: Option<Arc<[serde_json::Value]>>,
    /// For the gateway: the conversation says all that `opening` does, so a model of another API can be sent it.
    #[doc(hidden)]
    #[serde(skip)]
    pub is_opening_translated: bool,
    /// For the gateway: whether a model of the Responses API, the fallback included, may store its responses.
    #[doc(hidden)]
    #[serde(skip)]
    pub store: Option<bool>,
    /// For the gateway: its client's headers, which hold no secret. The operator's own replace them.
    #[doc(hidden)]
    #[serde(skip)]
    pub passed_headers: Vec<(&'static str, String)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            base_url: None,
            api_key: None,
            bearer_token: None,
            token_source: None,
            region: None,
            project: None,
            api_version: None,
            headers: Vec::new(),
            extra: serde_json::Map::new(),
            profile: None,
            temperature: None,
            seed: None,
            max_output_tokens: None,
            output_token_bound: None,
            stream: false,
            early_abort: true,
            timeout: Duration::from_secs(600),
            retries: 2,
            fallback_model: None,
            token_budget: None,
            time_budget: None,
            prices: None,
            cost_budget: None,
            requests_per_minute: None,
            tokens_per_minute: None,
            max_response_bytes: 64 << 20,
            on_download: None,
            opening: None,
            is_opening_translated: false,
            store: None,
            passed_headers: Vec::new(),
        }
    }
}

impl Options {
    /// Without what belongs to one provider.
    pub(crate) fn for_another_provider(&self) -> Self {
        Self {
            base_url: None,
            api_key: None,
            bearer_token: None,
            token_source: None,
            region: None,
            project: None,
            api_version: None,
            headers: Vec::new(),
            extra: serde_json::Map::new(),
            profile: None,
            opening: None,
            passed_headers: Vec::new(),
            ..self.clone()
        }
    }

    /// Without what belongs to one API of a provider that has two.
    pub(crate) fn for_another_api(self) -> Self {
        Self { api_version: None, extra: serde_json::Map::new(), profile: None, opening: None, ..self }
    }

    /// The caller's profile, or else the built-in one of this name.
    pub(crate) fn profile_or(&self, built_in: &str) -> Result<Profile, SetupError> {
        match &self.profile {
            Some(profile) => Ok(profile.clone()),
            None => Profile::named(built_in).map_err(|error| SetupError::Usage(error.to_string())),
        }
    }

    /// Whether the run's messages hold the whole conversation.
    pub(crate) fn has_portable_turns(&self) -> bool {
        self.opening.is_none() || self.is_opening_translated
    }

    /// Whether the model may call tools. A stored `prompt` can define some.
    pub(crate) fn has_tools(&self) -> bool {
        ["tools", "functions", "prompt"].iter().any(|name| self.extra.contains_key(*name))
    }

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        let mistake = if self.temperature.is_some_and(|degree| !degree.is_finite() || degree < 0.0) {
            "the temperature must be a number, 0 or above"
        } else if self.max_output_tokens == Some(0) || self.output_token_bound == Some(0) {
            "a limit on output tokens must be above 0"
        } else if self.token_budget == Some(0) || self.time_budget == Some(Duration::ZERO) {
            "a budget must be above 0"
        } else if self.cost_budget.is_some_and(|budget| [Cost::ZERO, Cost::UNKNOWN].contains(&budget)) {
            "a budget in money must be a number above 0"
        } else if self.requests_per_minute == Some(0) || self.tokens_per_minute == Some(0) {
            "a limit on requests or tokens a minute must be above 0"
        } else if self.output_token_bound.is_some() && self.output_token_bound < self.max_output_tokens {
            "the bound on output tokens is below the cap that it is to raise"
        } else {
            return Ok(());
        };
        Err(SetupError::Usage(mistake.to_owned()))
    }
}

fn read_headers<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<(String, String)>, D::Error> {
    Ok(BTreeMap::<String, String>::deserialize(input)?.into_iter().collect())
}

/// A negative seed keeps its bits, and gets its sign back when it is sent.
fn read_seed<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    let Some(number) = Option::<serde_json::Number>::deserialize(input)? else { return Ok(None) };
    match number.as_u64().or(number.as_i64().map(i64::cast_unsigned)) {
        Some(seed) => Ok(Some(seed)),
        None => Err(D::Error::custom("the seed must be a whole number of at most 64 bits")),
    }
}

fn read_seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    let Some(seconds) = Option::<f64>::deserialize(input)? else { return Ok(None) };
    match Duration::try_from_secs_f64(seconds) {
        Ok(time) if !time.is_zero() => Ok(Some(time)),
        _ => Err(D::Error::custom("a timeout or a budget of time must be above 0")),
    }
}

// Python's `None` arrives as null, so these three read null as the default.

fn read_timeout<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    Ok(read_seconds(input)?.unwrap_or(Options::default().timeout))
}

fn read_retries<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or(Options::default().retries))
}

fn read_early_abort<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or(Options::default().early_abort))
}

/// Nothing that may hold a key is shown: not the address, the headers or the provider's options either.
impl fmt::Debug for Options {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Options")
            .field("temperature", &self.temperature)
            .field("max_output_tokens", &self.max_output_tokens)
            .field("stream", &self.stream)
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .finish_non_exhaustive()
    }
}
