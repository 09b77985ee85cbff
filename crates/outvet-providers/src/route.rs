//! The API and dialect in which a run speaks to its server, and how they change when the server objects.

use outvet::Request;

use crate::Options;
use crate::api::{Api, Chat, Dialect, Ollama};
use crate::endpoint::Endpoint;
use crate::error::{Cause, Failure};

const MAY_DROP_TURNS: &str =
    "Ollama is asked through /v1, where it drops the oldest turns without notice if they pass its context length";

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub api: &'static dyn Api,
    pub dialect: Dialect,
    has_renamed_cap: bool,
}

impl Route {
    /// With a warning if the route is not the provider's best.
    pub fn choose(endpoint: &Endpoint, options: &Options, request: &Request) -> (Self, Option<&'static str>) {
        let dialect = endpoint.dialect.with_cap_named_in(&options.extra);
        let usual = Self { api: endpoint.provider.api, dialect, has_renamed_cap: false };
        if !endpoint.provider.is_ollama() {
            return (usual, None);
        }
        if options.has_portable_turns() && !options.has_tools() && <dyn Api>::check_request(&Ollama, request).is_ok() {
            (Self { api: &Ollama, ..usual }, None)
        } else {
            (usual, Some(MAY_DROP_TURNS))
        }
    }

    /// Changes what the server objected to, and says what it did. Each change is made only once, so this ends.
    pub fn adapt(&mut self, failure: &Failure, options: &mut Options, has_cap: bool) -> Option<String> {
        match failure.cause {
            Cause::Route if self.api.is(&Ollama) => {
                self.api = &Chat;
                Some(MAY_DROP_TURNS.to_owned())
            }
            Cause::Context if self.api.is(&Ollama) && !self.dialect.doubles_context => {
                self.dialect.doubles_context = true;
                let is_callers = options.extra.get("options").is_some_and(|own| own.get("num_ctx").is_some());
                (!is_callers).then(|| "the request is sent again with a context of twice the length".to_owned())
            }
            Cause::Field => self.give_up_field(failure, options, has_cap),
            _ => None,
        }
    }

    fn give_up_field(&mut self, failure: &Failure, options: &mut Options, has_cap: bool) -> Option<String> {
        let param = failure.details.as_ref().and_then(|details| details.param.as_deref());
        let names = |field: &str| param == Some(field) || failure.message.to_lowercase().contains(field);
        if self.api.is(&Chat) && has_cap && !self.has_renamed_cap && names(self.dialect.cap) {
            options.extra.shift_remove(self.dialect.cap);
            self.dialect.cap = Dialect::CAPS.into_iter().find(|name| *name != self.dialect.cap)?;
            self.has_renamed_cap = true;
            return Some(format!("the request is sent again with its cap as `{}`", self.dialect.cap));
        }
        if self.dialect.caches_prompt && names("cache_control") {
            self.dialect.caches_prompt = false;
            return Some("the request is sent again without prompt caching".to_owned());
        }
        if names("temperature") && (options.temperature.is_some() || options.extra.contains_key("temperature")) {
            options.temperature = None;
            options.extra.shift_remove("temperature");
            return Some("the request is sent again without its temperature".to_owned());
        }
        None
    }
}
