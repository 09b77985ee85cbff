//! The HTTP driver.

use serde_json::Value;

use crate::error::{Cause, Failure};
use crate::{Options, SetupError};

pub(crate) struct Http {
    client: reqwest::Client,
    url: String,
    key: Option<String>,
}

impl Http {
    pub fn new(options: &Options) -> Result<Self, SetupError> {
        let variable = |name| std::env::var(name).ok();
        let base = options
            .base_url
            .clone()
            .or_else(|| variable("OPENAI_BASE_URL"))
            .unwrap_or_else(|| "https://api.openai.com/v1".to_owned());
        let client =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(options.timeout).build();
        Ok(Self {
            client: client.map_err(|error| SetupError::Usage(error.to_string()))?,
            url: format!("{}/chat/completions", base.trim_end_matches('/')),
            key: options.api_key.clone().or_else(|| variable("OPENAI_API_KEY")).filter(|key| !key.is_empty()),
        })
    }

    pub async fn post(&self, body: &Value) -> Result<Value, Failure> {
        let lost = |error: reqwest::Error| Failure::new(Cause::Transient(None), error.without_url().to_string());
        let request = self.client.post(&self.url).header("content-type", "application/json").body(body.to_string());
        let response =
            self.key.iter().fold(request, |request, key| request.bearer_auth(key)).send().await.map_err(lost)?;
        let status = response.status();
        let text = response.text().await.map_err(lost)?;
        let cause = if status.is_server_error() || status == 429 { Cause::Transient(None) } else { Cause::Permanent };
        let shown = || self.key.iter().fold(text.clone(), |text, key| text.replace(key, "[key]"));
        serde_json::from_str(&text)
            .ok()
            .filter(|_| status.is_success())
            .ok_or_else(|| Failure::new(cause, format!("HTTP {status}: {}", shown())))
    }
}
