//! The bodies of requests that the caller's own SDK sends.

use outvet::{Profile, Request};
use reqwest::Url;

use crate::api::{Api, Call, Dialect, Format};
use crate::hosts::{Host, Kind};
use crate::{Options, SetupError};

/// It sends nothing, needs no key and reads no variable.
pub struct Encoder {
    api: Api,
    dialect: Dialect,
    model: String,
    options: Options,
    profile: Profile,
}

impl Encoder {
    /// `provider` fixes the API, and `options.base_url` is the SDK's address.
    pub fn new(provider: &str, model: &str, options: Options) -> Result<Self, SetupError> {
        let host = Host::named(provider)?;
        options.check()?;
        host.api.check_extra(&options.extra)?;
        let url = Url::parse(options.base_url.as_deref().unwrap_or(host.base_url)).ok();
        let owner = url.as_ref().and_then(Url::domain).and_then(Host::at);
        let built_in = || Profile::named(owner.unwrap_or(host).profile);
        let profile = options.profile.clone().map_or_else(built_in, Ok);
        let mut profile = profile.map_err(|error| SetupError::Usage(error.to_string()))?;
        if !owner.is_some_and(|owner| matches!(owner.kind, Kind::Vendor | Kind::Azure)) {
            profile = profile.with_schema_in_prompt();
        }
        // An SDK refuses the fields that only one host has, so a host lends only its name for the cap.
        let cap = owner.map_or(Dialect::OPENAI, |owner| owner.dialect).cap;
        let dialect = Dialect { cap, ..Dialect::OPENAI }.with_cap_named_in(&options.extra);
        Ok(Self { api: host.api, dialect, model: model.to_owned(), options, profile })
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
            format: Format::of(request, false),
            model,
            cap: api.cap_in(&options.extra, *dialect).or(options.max_output_tokens).or(api.required_cap()),
            options,
            dialect: *dialect,
        };
        api.check_request(request).and_then(|()| api.encode(&call)).map_err(SetupError::Usage)
    }
}
