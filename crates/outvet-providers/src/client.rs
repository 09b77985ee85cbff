//! A model with its options and connections, from which runs start.

use std::fmt;
use std::sync::Arc;

use outvet::{Contract, Conversation, Message, Profile, Request, Role, Run, RunResult};

use crate::api::{Api, Responses, part, turns};
use crate::batch::Courier;
use crate::endpoint::Endpoint;
use crate::http::Pool;
use crate::providers::{Kind, Provider};
use crate::rate::Limiters;
use crate::testing::ScriptedModel;
use crate::{Event, Options, Session, SetupError, drive};

#[derive(Clone)]
pub(crate) enum Backend {
    Http(Arc<Pool>, Arc<Endpoint>),
    #[cfg(feature = "local")]
    Local(crate::local::Local),
    Scripted(ScriptedModel),
}

impl Backend {
    fn http(pool: Arc<Pool>, provider: &'static Provider, options: &Options) -> Result<Self, SetupError> {
        provider.api.check_extra(&options.extra)?;
        let endpoint = Endpoint::new(provider, options, &pool.ambient)?;
        Ok(Self::Http(pool, Arc::new(endpoint)))
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match self {
            Self::Http(_, endpoint) => Some(endpoint),
            #[cfg(feature = "local")]
            Self::Local(_) => None,
            Self::Scripted(_) => None,
        }
    }

    fn is_scripted(&self) -> bool {
        matches!(self, Self::Scripted(_))
    }
}

/// One model. Clones share its connections or its weights, and its limits on requests and tokens a minute.
#[derive(Clone)]
pub struct Client {
    pub(crate) backend: Backend,
    pub(crate) model: String,
    pub(crate) options: Arc<Options>,
    profile: Profile,
    pub(crate) fallback: Option<Box<Client>>,
    /// With one, requests go into batches, and none is sent directly.
    pub(crate) courier: Option<Arc<dyn Courier>>,
    pub(crate) limiters: Arc<Limiters>,
}

impl Client {
    /// `model` is `PROVIDER:NAME`, or `local` for the embedded model, which this call downloads once and loads.
    pub fn new(model: &str) -> Result<Self, SetupError> {
        Self::with_options(model, Options::default())
    }

    pub fn with_options(model: &str, options: Options) -> Result<Self, SetupError> {
        Self::open(model, options, None)
    }

    pub(crate) fn scripted(model: ScriptedModel) -> Self {
        Self::assemble(Backend::Scripted(model), "scripted", Options::default(), None)
            .expect("the default options are valid")
    }

    /// It shares the connections and credentials of a `sibling` of the same provider.
    pub(crate) fn open(model: &str, options: Options, sibling: Option<&Backend>) -> Result<Self, SetupError> {
        options.check()?;
        let (prefix, name) = model.split_once(':').unwrap_or((model, ""));
        let backend = match prefix {
            #[cfg(feature = "local")]
            "local" => Backend::Local(crate::local::Local::load(name, &options)?),
            #[cfg(not(feature = "local"))]
            "local" => {
                return Err(SetupError::Usage("this build lacks the embedded model (the feature `local`)".to_owned()));
            }
            _ => {
                let provider = Provider::named(prefix)?.for_model(name);
                check_name(provider, name)?;
                let pool = match sibling {
                    Some(Backend::Http(pool, endpoint)) if endpoint.provider.name == provider.name => pool.clone(),
                    _ => Arc::default(),
                };
                Backend::http(pool, provider, &options)?
            }
        };
        Self::assemble(backend, name, options, None)
    }

    /// The fallback of the `earlier` client keeps its connections or weights if it stays the same.
    fn assemble(backend: Backend, model: &str, options: Options, earlier: Option<&Self>) -> Result<Self, SetupError> {
        let endpoint = backend.endpoint();
        let mut profile = options.profile_or(endpoint.map_or("local", |endpoint| endpoint.provider.profile))?;
        if !endpoint.is_some_and(|endpoint| endpoint.shows_schema) {
            profile = profile.with_schema_in_prompt();
        }
        let limiters = earlier.map(|earlier| earlier.limiters.clone()).unwrap_or_default();
        let fallback = Self::fallback(&backend, &options, earlier)?
            .map(|fallback| Box::new(Self { limiters: limiters.clone(), ..fallback }));
        let courier = earlier.and_then(|earlier| earlier.courier.clone());
        Self { backend, model: model.to_owned(), options: Arc::new(options), profile, fallback, courier, limiters }
            .with_budget_checked()
    }

    /// The client of `options.fallback_model`, if there is one.
    fn fallback(backend: &Backend, options: &Options, earlier: Option<&Self>) -> Result<Option<Self>, SetupError> {
        // A test with a scripted model must reach no other.
        let Some(name) = options.fallback_model.as_ref().filter(|_| !backend.is_scripted()) else { return Ok(None) };
        let endpoint = backend.endpoint();
        let is_same_provider = endpoint.is_some_and(|endpoint| name.split(':').next() == Some(endpoint.provider.name));
        let mut own = if is_same_provider { options.clone() } else { options.for_another_provider() };
        own.fallback_model = None;
        // Vertex AI serves two APIs, and what is written for one does not suit the other.
        let model = name.split_once(':').map_or("", |(_, model)| model);
        if endpoint.is_some_and(|endpoint| endpoint.provider.for_model(model).kind != endpoint.provider.kind) {
            own = own.for_another_api();
        }
        let unchanged = earlier.filter(|earlier| earlier.options.fallback_model == options.fallback_model);
        let fallback = match unchanged.and_then(|earlier| earlier.fallback.as_ref()) {
            Some(kept) => kept.with_changes(|options| *options = own)?,
            None => Self::open(name, own, Some(backend))?,
        };
        Ok(Some(fallback))
    }

    pub(crate) fn speaks(&self, api: &dyn Api) -> bool {
        self.backend.endpoint().is_some_and(|endpoint| endpoint.provider.api.is(api))
    }

    /// Whether it could go on with a request that `other` has started.
    pub(crate) fn can_follow(&self, other: &Self, request: &Request) -> bool {
        let provider =
            |client: &Self| client.backend.endpoint().map(|endpoint| (endpoint.provider.name, endpoint.provider.kind));
        // Only the provider that stored a response knows its id.
        let is_portable = other.options.has_portable_turns() && request.previous_response_id.is_none();
        (provider(self) == provider(other) || is_portable) && self.check_request(request).is_ok()
    }

    /// Whether the API, or the embedded model, can carry the request.
    fn check_request(&self, request: &Request) -> Result<(), String> {
        let api = self.backend.endpoint().map(|endpoint| endpoint.provider.api);
        match api {
            _ if self.backend.is_scripted() => Ok(()),
            _ if request.previous_response_id.is_some() && !self.speaks(&Responses) => {
                Err(crate::api::NO_CHAINING.to_owned())
            }
            Some(_) if self.options.opening.is_some() => Ok(()),
            Some(api) => api.check_request(request),
            None => request.messages.iter().try_for_each(check_embedded_turn),
        }
    }

    /// Another model of the same provider, on the same connections. `name` is without `PROVIDER:`.
    pub fn with_model(&self, name: &str) -> Result<Self, SetupError> {
        match self.backend.endpoint() {
            Some(endpoint) => check_name(endpoint.provider, name)?,
            None if name == self.model || self.backend.is_scripted() => {}
            None => return Err(SetupError::Usage("another embedded model needs a client of its own".to_owned())),
        }
        if let Backend::Http(pool, endpoint) = &self.backend
            && let provider = endpoint.provider.for_model(name)
            && provider.kind != endpoint.provider.kind
        {
            let backend = Backend::http(pool.clone(), provider, &self.options)?;
            return Self::assemble(backend, name, Options::clone(&self.options), Some(self));
        }
        Self { model: name.to_owned(), ..self.clone() }.with_budget_checked()
    }

    /// The same model with other options, on the same connections or weights.
    pub fn with_changes(&self, change: impl FnOnce(&mut Options)) -> Result<Self, SetupError> {
        let mut options = Options::clone(&self.options);
        change(&mut options);
        options.check()?;
        let backend = match &self.backend {
            Backend::Http(pool, endpoint) => Backend::http(pool.clone(), endpoint.provider, &options)?,
            #[cfg(feature = "local")]
            Backend::Local(local) => crate::local::check(&options).map(|()| Backend::Local(local.clone()))?,
            Backend::Scripted(model) => Backend::Scripted(model.clone()),
        };
        Self::assemble(backend, &self.model, options, Some(self))
    }

    /// Where requests go, for this model and then its fallback. The embedded model has no address.
    #[doc(hidden)]
    pub fn addresses(&self) -> Vec<String> {
        let clients = std::iter::once(self).chain(self.fallback.as_deref());
        clients.filter_map(|client| Some(client.backend.endpoint()?.address(&client.model))).collect()
    }

    /// The profile that gives this client's requests their wire shape.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Asks until a reply satisfies the contract or the attempts are spent. Dropping the future cancels the request.
    ///
    /// The error is a mistake of the caller's, such as a missing parameter. How the run ended is in the result.
    pub async fn run<T>(
        &self,
        contract: &Contract<T>,
        conversation: impl Into<Conversation>,
    ) -> Result<RunResult<T>, SetupError> {
        self.run_observed(contract, conversation, |_| {}).await
    }

    /// As [`Self::run`], telling `observer` what happens.
    pub async fn run_observed<T>(
        &self,
        contract: &Contract<T>,
        conversation: impl Into<Conversation>,
        mut observer: impl FnMut(Event<'_>) + Send,
    ) -> Result<RunResult<T>, SetupError> {
        let (mut session, run) = self.start(contract, conversation)?;
        let Ok(result) = drive(run, &mut session, &mut observer).await;
        Ok(result)
    }

    /// A run in this provider's wire shape, and the model that [`drive`] takes with it.
    #[doc(hidden)]
    pub fn start<T>(
        &self,
        contract: &Contract<T>,
        conversation: impl Into<Conversation>,
    ) -> Result<(Session, Run<T>), SetupError> {
        // Scripted replies are in the contract's own shape.
        let mut run = match self.backend {
            Backend::Scripted(_) => contract.start(conversation)?,
            _ => contract.for_provider(&self.profile)?.start(conversation)?,
        };
        let mut opening_turns = 0;
        if let Some(request) = run.request() {
            self.check_request(request).map_err(SetupError::Usage)?;
            opening_turns = request.messages.len();
        }
        Ok((Session::new(self.clone(), opening_turns, &mut run), run))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Client")
            .field("provider", &self.backend.endpoint().map_or("local", |endpoint| endpoint.provider.name))
            .field("model", &self.model)
            .field("options", &self.options)
            .finish()
    }
}

/// The embedded model reads only text, and knows no tools.
fn check_embedded_turn(message: &Message) -> Result<(), String> {
    const NAME: &str = "the embedded model";
    turns::check_portable(NAME, message)?;
    let has_tools = message.role == Role::Tool || !message.tool_calls.is_empty();
    let checked = if has_tools { Err(turns::refuse_tools(NAME)) } else { part::plain_text(message).map(drop) };
    checked.map_err(|reason| format!("{}: {reason}", message.label()))
}

/// A server of the user's own may have only one model, and so need no name.
fn check_name(provider: &Provider, name: &str) -> Result<(), SetupError> {
    if name.trim().is_empty() && (provider.kind != Kind::OwnServer || provider.is_ollama()) {
        return Err(SetupError::Usage(format!("name the model too, as in `{}:NAME`", provider.name)));
    }
    Ok(())
}
