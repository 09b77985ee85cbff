//! The bodies of requests that the caller's own SDK sends.

use outvet::{Profile, Request};
use reqwest::Url;

use crate::api::{Api, Call, Dialect, Format};
use crate::providers::{Kind, Provider};
use crate::{Options, SetupError};

/// It sends nothing, needs no key and reads no variable.
pub struct Encoder {
    api: &'static dyn Api,
    dialect: Dialect,
    model: String,
    options: Options,
    profile: Profile,
}

impl Encoder {
    /// `prefix` names the provider, which fixes the API, and `options.base_url` is the SDK's address.
    pub fn new(prefix: &str, model: &str, options: Options) -> Result<Self, SetupError> {
        let provider = Provider::named(prefix)?;
        options.check()?;
        provider.api.check_extra(&options.extra)?;
        let url = Url::parse(options.base_url.as_deref().unwrap_or(provider.base_url)).ok();
        let owner = url.as_ref().and_then(Url::domain).and_then(Provider::at);
        let mut profile = options.profile_or(owner.unwrap_or(provider).profile)?;
        if !owner.is_some_and(|owner| matches!(owner.kind, Kind::Vendor | Kind::Azure)) {
            profile = profile.with_schema_in_prompt();
        }
        // An SDK refuses the fields that only one provider has, so a provider lends only its name for the cap.
        let cap = owner.map_or(Dialect::OPENAI, |owner| owner.dialect).cap;
        let dialect = Dialect { cap, ..Dialect::OPENAI }.with_cap_named_in(&options.extra);
        Ok(Self { api: provider.api, dialect, model: model.to_owned(), options, profile })
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The JSON that asks for `request`, with its whole history.
    pub fn body(&self, request: &Request) -> Result<String, SetupError> {
        let Self { api, dialect, model, options, .. } = self;
        let call = Call {
            request,
            messages: &request.messages,
            opening_turns: 0,
            outputs: &[],
            previous_id: request.previous_response_id.as_deref(),
            format: Format::of(request),
            model,
            cap: api.cap_in(&options.extra, *dialect).or(options.max_output_tokens).or(api.required_cap()),
            options,
            dialect: *dialect,
        };
        api.check_request(request).and_then(|()| api.request_body(&call)).map_err(SetupError::Usage)
    }
}
