//! What tells one client's replies from another's, for those who store them.

use serde_json::{Value, json};

use crate::{Client, Options, SetupError};

/// A header with one of these in its name holds a credential, and a renewed one changes no reply.
const CREDENTIAL_WORDS: [&str; 5] = ["authorization", "key", "token", "secret", "cookie"];

#[doc(hidden)]
impl Client {
    /// All that a reply depends on, beside its request. Hash it, since options and headers may be private.
    pub fn identity(&self) -> Value {
        let options = &self.options;
        let is_credential = |name: &str| CREDENTIAL_WORDS.iter().any(|word| name.to_lowercase().contains(word));
        let headers: Vec<_> = options.headers.iter().filter(|(name, _)| !is_credential(name)).collect();
        let mut identity = json!({
            "provider": self.provider_name(),
            "model": self.model,
            "addresses": self.addresses(),
            "api_version": options.api_version,
            "headers": headers,
            "extra": options.extra,
            "temperature": options.temperature,
            "seed": options.seed,
            "max_output_tokens": options.max_output_tokens,
            "output_token_bound": options.output_token_bound,
            "token_budget": options.token_budget,
            "fallback_model": options.fallback_model,
        });
        // An option that is added to this list must not change the identity of a client that does not use it.
        if let Some(members) = identity.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        identity
    }

    /// What a reply also depends on if the budget in money has cut it short. It is no part of [`Self::identity`], so
    /// that giving a budget does not make anyone pay again for what they have stored.
    pub fn budget_identity(&self) -> Option<Value> {
        let prices = (self.price(), self.fallback.as_ref().and_then(|fallback| fallback.price()));
        self.options.cost_budget.map(|budget| json!([budget, prices]))
    }

    /// A client for a second opinion. With the same provider, it has this one's address, keys and options.
    ///
    /// It has no fallback, which could be the very model whose replies it is to confirm.
    pub fn beside(&self, model: &str) -> Result<Self, SetupError> {
        let is_same_provider = model.split(':').next() == Some(self.provider_name());
        let options =
            if is_same_provider { Options::clone(&self.options) } else { self.options.for_another_provider() };
        let mut second = Self::open(model, Options { fallback_model: None, ..options }, Some(&self.backend))?;
        second.limiters = self.limiters.clone();
        Ok(second)
    }

    pub fn is_embedded(&self) -> bool {
        self.backend.endpoint().is_none()
    }

    pub(crate) fn provider_name(&self) -> &'static str {
        self.backend.endpoint().map_or("local", |endpoint| endpoint.provider.name)
    }
}
