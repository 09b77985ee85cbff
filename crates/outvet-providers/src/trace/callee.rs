//! The model that an attempt asks.

use reqwest::Url;

use super::span::Span;
use super::{Parent, names};
use crate::vertex::Publisher;
use crate::{Client, Options};

pub struct Callee<'c> {
    /// As outvet names it.
    provider: &'c str,
    model: &'c str,
    /// Only its host and port are recorded, since the rest may hold a key.
    address: Option<Url>,
    options: Option<&'c Options>,
    max_tokens: Option<u64>,
}

impl<'c> Callee<'c> {
    /// A function of the caller's, of which nothing is known.
    pub fn function() -> Self {
        Self { provider: names::CUSTOM, model: "", address: None, options: None, max_tokens: None }
    }

    pub(crate) fn new(provider: &'c str, model: &'c str, address: Option<&str>, options: &'c Options) -> Self {
        let address = address.and_then(|address| Url::parse(address).ok());
        Self { provider, model, address, options: Some(options), max_tokens: options.max_output_tokens }
    }

    pub(crate) fn of(client: &'c Client, max_tokens: Option<u64>) -> Self {
        let endpoint = client.backend.endpoint();
        let provider = endpoint.map_or(names::EMBEDDED, |endpoint| endpoint.provider.name);
        let origin = endpoint.map(|endpoint| endpoint.origin());
        Self { max_tokens, ..Self::new(provider, &client.model, origin.as_deref(), &client.options) }
    }

    pub(super) fn start_span(&self, parent: &Parent) -> Span {
        let is_gemini =
            self.provider == "gemini" || (self.provider == "vertex" && Publisher::of(self.model) == Publisher::Google);
        let operation = if is_gemini { names::GENERATE_CONTENT } else { names::CHAT };
        let mut span = Span::start(parent, operation, self.model, self.provider != names::EMBEDDED);
        span.set(names::PROVIDER, names::provider(self.provider));
        span.set(names::REQUEST_MODEL, (!self.model.is_empty()).then(|| format!("{:.200}", self.model)));
        span.set(names::MAX_TOKENS, self.max_tokens);
        if let Some(address) = &self.address {
            span.set(names::SERVER_ADDRESS, address.host_str());
            span.set(names::SERVER_PORT, address.port_or_known_default());
        }
        if let Some(options) = self.options {
            span.set(names::TEMPERATURE, options.temperature);
            span.set(names::SEED, options.seed.map(u64::cast_signed));
        }
        span
    }
}
