//! The bodies of requests that the caller's own SDK sends, and the streams that it receives.

use outvet::{Finish, Profile, Reply, Request, Run};
use reqwest::Url;

use crate::api::{Answer, Api, Call, Chat, Dialect, Format, Partial, turns};
use crate::error::{Cause, Failure};
use crate::event::Relay;
use crate::providers::{Kind, Provider};
use crate::stream::{Reader, ended_early};
use crate::trace::Callee;
use crate::{Event, Options, SetupError, estimate};

/// It sends nothing, needs no key and reads no variable.
pub struct Encoder {
    provider: &'static str,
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
        Ok(Self { provider: provider.name, api: provider.api, dialect, model: model.to_owned(), options, profile })
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn callee(&self) -> Callee<'_> {
        Callee::new(self.provider, &self.model, self.options.base_url.as_deref(), &self.options)
    }

    /// Whether its bodies ask for a stream.
    pub fn streams(&self) -> bool {
        self.options.stream
    }

    /// A warning about what its bodies leave out of the caller's turns.
    pub fn left_out(&self, request: &Request) -> Option<String> {
        turns::left_out(self.api.native(), request, &request.messages)
    }

    /// Follows the stream that answers the run's current request.
    pub fn follow<'s, 'o, T>(
        &'s self,
        run: &Run<T>,
        on_event: &'s mut (dyn FnMut(Event<'_>) + Send + 'o),
    ) -> SdkStream<'s, 'o> {
        let relay = Relay::new(on_event, run, &self.options);
        SdkStream { encoder: self, partial: Partial::default(), relay, bytes: 0, ending: None }
    }

    /// The JSON that asks for `request`, with its whole history.
    pub fn body(&self, request: &Request) -> Result<String, SetupError> {
        let Self { api, dialect, model, options, .. } = self;
        let call = Call {
            request,
            messages: &request.messages,
            opening_turns: request.messages.len(),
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

/// Reads the events that an SDK yields, as outvet's own client reads those that it receives.
pub struct SdkStream<'s, 'o> {
    encoder: &'s Encoder,
    partial: Partial,
    relay: Relay<'s, 'o>,
    bytes: usize,
    ending: Option<Result<Answer, Failure>>,
}

impl SdkStream<'_, '_> {
    /// False once the reply has ended or failed, or can no longer become valid.
    pub fn wants_more(&self) -> bool {
        self.ending.is_none()
    }

    /// Takes one event as JSON.
    pub fn push(&mut self, event: &str) {
        let limit = self.encoder.options.max_response_bytes;
        self.bytes = self.bytes.saturating_add(event.len());
        if self.bytes > limit {
            return self.fail(format!("the answer is larger than the limit of {limit} bytes"));
        }
        let mut reader = Reader { api: self.encoder.api, partial: &mut self.partial, relay: &mut self.relay };
        self.ending = reader.read(event).transpose();
    }

    /// The SDK has no more events.
    pub fn end(&mut self) {
        // An SDK keeps `[DONE]` to itself. A stream that broke off still fails, for want of a finish reason.
        if self.encoder.api.is(&Chat) {
            self.push("[DONE]");
        }
        self.ending.get_or_insert_with(|| Err(ended_early()));
    }

    /// The SDK raised an error.
    pub fn fail(&mut self, message: String) {
        self.ending = Some(Err(Failure::permanent(message)));
    }

    /// The reply and the warnings about it, or the provider's failure.
    pub fn finish(mut self, request: &Request) -> Result<(Reply, Vec<String>), String> {
        let Answer { mut reply, mut warnings, .. } = match self.ending.unwrap_or_else(|| Err(ended_early())) {
            Ok(answer) => answer,
            Err(failure) => {
                self.relay.discard();
                if failure.cause != Cause::Filter {
                    return Err(failure.message);
                }
                let Answer { reply, warnings, .. } = Answer::filtered(&failure.message);
                return Ok((reply, warnings));
            }
        };
        self.partial.response.move_to(&mut reply);
        if reply.finish == Finish::Complete {
            self.relay.finish();
        } else if reply.finish == Finish::Aborted {
            let written = self.partial.written_bytes();
            reply.usage = estimate::usage_so_far(self.partial.usage, written, request, &self.encoder.options);
            warnings.push(estimate::DROPPED_EARLY.to_owned());
        }
        Ok((reply, warnings))
    }
}
