//! How to reach a model, and how to sample from it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

type DownloadProgress = dyn Fn(&str, u64, u64) + Send + Sync;

/// Start from `Options::default()` and set what differs.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// By default, the provider's usual variable, and else its public address.
    pub base_url: Option<String>,
    /// By default, the provider's usual variable.
    pub api_key: Option<String>,
    pub temperature: Option<f64>,
    pub seed: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// For one HTTP request, from start to end: ten minutes.
    pub timeout: Duration,
    /// How often a request that failed in transit is sent again: twice. These do not count as attempts.
    pub retries: usize,
    /// Told the file, the bytes done and the bytes in all while the embedded model downloads.
    pub on_download: Option<Arc<DownloadProgress>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            base_url: None,
            api_key: None,
            temperature: None,
            seed: None,
            max_output_tokens: None,
            timeout: Duration::from_secs(600),
            retries: 2,
            on_download: None,
        }
    }
}

/// Neither the key nor the address, which may hold one, is shown.
impl fmt::Debug for Options {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Options")
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .finish_non_exhaustive()
    }
}
