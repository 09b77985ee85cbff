//! A provider's row, the options and the environment, resolved to an address and headers.

use std::sync::Arc;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::address::{base_url, is_loopback};
use crate::api::anthropic::Anthropic;
use crate::api::{Api, Chat, Dialect, Responses, Target};
use crate::credentials::{self, Ambient, Authorizer};
use crate::environment::{filled, variable};
use crate::error::Failure;
use crate::providers::{Kind, Provider};
use crate::secret::hide;
use crate::vertex::{self, Place, Publisher};
use crate::{Options, SetupError};

const AZURE_NEW_CAP_SINCE: &str = "2024-09-01";
const AZURE_RESPONSES_SINCE: &str = "2025-03-01";
const AUTHENTICATING: [&str; 4] = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];

enum Credential {
    Key(String),
    Token(String),
}

pub(crate) struct Endpoint {
    pub provider: &'static Provider,
    pub headers: HeaderMap,
    /// Adds a credential that expires. One that does not is among the headers.
    pub authorizer: Option<Arc<dyn Authorizer>>,
    pub dialect: Dialect,
    /// Whether the address is a vendor's own, which is known to show the schema to the model.
    pub shows_schema: bool,
    /// For every run on this endpoint.
    pub warnings: Vec<String>,
    base: Url,
    version: Option<String>,
    place: Option<Place>,
    /// The variable that the key came from.
    key_source: Option<&'static str>,
    secrets: Vec<String>,
}

impl Endpoint {
    pub fn new(provider: &'static Provider, options: &Options, ambient: &Ambient) -> Result<Self, SetupError> {
        let given = filled(options.base_url.as_deref());
        let base = base_url(provider, options, given.clone().or_else(|| provider.url_variable.and_then(variable)))?;
        let owner = base.domain().and_then(Provider::at);
        let is_own_cloud = provider.cloud.zip(base.domain()).is_some_and(|(cloud, domain)| (cloud.owns)(domain));
        let is_own = is_own_cloud || owner.is_some_and(|owner| owner.key_variables == provider.key_variables);
        let place = match provider.kind {
            Kind::Vertex(publisher) => Some(Place::find(publisher, options)?),
            _ => None,
        };
        let (version, warning) = choose_version(provider, &base, options)?;
        let mut endpoint = Self {
            provider,
            headers: HeaderMap::new(),
            authorizer: None,
            place,
            key_source: None,
            dialect: choose_dialect(provider, owner, version.as_deref()),
            shows_schema: is_own && provider.kind != Kind::Compatible,
            warnings: Vec::from_iter(warning),
            secrets: secrets_in(&base),
            base,
            version,
        };
        // An address from the provider's own variable was set together with its key. One given here was not, so
        // if it is another provider's, only that provider's variables may supply the key.
        let key_owner = owner.filter(|_| given.is_some()).unwrap_or(provider);
        let source = endpoint.set_headers(key_owner, options)?;
        endpoint.key_source = source;
        endpoint.set_authorizer(options, ambient, is_own_cloud)?;
        let is_unlisted = given.is_some() && owner.is_none() && !is_own_cloud && !is_loopback(&endpoint.base);
        if let Some(source) = source.filter(|_| is_unlisted && provider.kind != Kind::OwnServer) {
            let origin = endpoint.origin();
            let name = provider.name;
            endpoint.warnings.push(format!(
                "{source} is sent to {origin}, which is no known address of `{name}`; give a key for this server, \
                 or unset that one"
            ));
        }
        if owner.is_some() && endpoint.authorizer.is_none() && !endpoint.has_key() {
            let names: Vec<&str> = key_owner.key_variables.iter().copied().chain(key_owner.token_variable).collect();
            return Err(SetupError::Usage(format!("{} needs a key: set {}", key_owner.name, names.join(" or "))));
        }
        Ok(endpoint)
    }

    fn has_key(&self) -> bool {
        AUTHENTICATING.iter().any(|name| self.headers.contains_key(*name))
    }

    /// Takes the caller's source of tokens, or else the cloud's ambient credentials if there is no key.
    fn set_authorizer(&mut self, options: &Options, ambient: &Ambient, is_own_cloud: bool) -> Result<(), SetupError> {
        let has_given_key = options.api_key.is_some() || options.bearer_token.is_some();
        if let Some(source) = &options.token_source {
            if filled(options.api_key.as_deref()).is_some() || self.headers.contains_key("authorization") {
                return Err(SetupError::Usage("give either a source of tokens, or a key or a token".to_owned()));
            }
            self.authorizer = Some(source.0.clone());
            return Ok(());
        }
        let Some(cloud) = self.provider.cloud.filter(|_| !has_given_key && !self.has_key()) else { return Ok(()) };
        // A proxy in front of Azure may need no credential at all.
        if self.provider.kind == Kind::Azure && !is_own_cloud && !credentials::is_entra_set_up() {
            return Ok(());
        }
        // An ambient token opens much more than a model. A base URL may have been meant for another provider, but the
        // provider's own variable was not.
        let is_meant = is_own_cloud || filled(options.base_url.as_deref()).is_none();
        if is_loopback(&self.base) || (is_meant && self.base.scheme() == "https") {
            self.authorizer = Some(ambient.get(cloud, options)?);
        } else {
            let origin = self.origin();
            let variable = self.provider.url_variable.unwrap_or("the provider's variable");
            self.warnings.push(format!(
                "the cloud's credentials are not sent to {origin}; name an https address in {variable} to send them, \
                 or give a key or a token for this server"
            ));
        }
        Ok(())
    }

    /// It gives the source of the key, if that came from the environment.
    fn set_headers(&mut self, key_owner: &Provider, options: &Options) -> Result<Option<&'static str>, SetupError> {
        self.set_header("content-type", "application/json")?;
        self.set_header("user-agent", concat!("outvet/", env!("CARGO_PKG_VERSION")))?;
        for (name, value) in &options.passed_headers {
            self.set_header(name, value)?;
        }
        if let Some((header, default)) = self.provider.api.version_header()
            && (self.version.is_some() || !self.headers.contains_key(header))
        {
            let version = self.version.as_deref().unwrap_or(default).to_owned();
            self.set_header(header, &version)?;
        }
        // Vertex AI takes Claude's version in the body, and has a name of its own for the default.
        if let Some((header, default)) = self.provider.api.version_header().filter(|_| self.place.is_some()) {
            let chosen = self.headers.remove(header).filter(|version| version != default);
            self.version = self.version.take().or_else(|| Some(chosen?.to_str().ok()?.to_owned()));
        }
        if key_owner.key_variables == ["OPENAI_API_KEY"] {
            for (header, name) in [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")] {
                if let Some(value) = variable(name) {
                    self.set_header(header, &value)?;
                }
            }
        }
        let has_own = options.headers.iter().any(|(name, _)| AUTHENTICATING.contains(&name.to_lowercase().as_str()));
        // An empty key in the options means that none is to be sent.
        let has_given = options.api_key.is_some() || options.bearer_token.is_some() || options.token_source.is_some();
        let may_look = !has_own && !has_given;
        let (found, source) = may_look.then(|| find_credential(key_owner)).flatten().unzip();
        let token = filled(options.bearer_token.as_deref()).map(Credential::Token);
        let key = filled(options.api_key.as_deref()).map(Credential::Key);
        if let Some(credential) = token.or(key).or(found) {
            self.set_credential(credential)?;
        }
        for (name, value) in &options.headers {
            self.set_header(name, value)?;
            self.secrets.extend(value.split_whitespace().filter(|word| word.len() >= 8).map(str::to_owned));
        }
        // Longest first, since one may hold another. The shortest are placeholders, and would garble a message.
        self.secrets.retain(|secret| secret.len() >= 4);
        self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Ok(source)
    }

    fn set_credential(&mut self, credential: Credential) -> Result<(), SetupError> {
        let (header, secret) = match credential {
            Credential::Key(key) => (self.provider.key_header, key),
            Credential::Token(token) => ("authorization", token),
        };
        let scheme = if header == "authorization" { "Bearer " } else { "" };
        self.set_header(header, &format!("{scheme}{secret}"))?;
        self.secrets.push(secret);
        Ok(())
    }

    fn set_header(&mut self, name: &str, value: &str) -> Result<(), SetupError> {
        let name = HeaderName::try_from(name)
            .map_err(|_| SetupError::Usage("a header's name has a character that HTTP does not allow".to_owned()))?;
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| SetupError::Usage(format!("the `{name}` header has a character that HTTP does not allow")))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }

    /// The URL and the body to send for a request in the API's usual form.
    pub fn prepare(
        &self,
        api: &'static dyn Api,
        model: &str,
        stream: bool,
        body: String,
    ) -> Result<(Url, String), Failure> {
        let (body, stream) = match self.provider.kind {
            Kind::Vertex(Publisher::Anthropic) => vertex::claude_body(&body, self.version.as_deref(), None)?,
            _ => (body, stream),
        };
        Ok((self.url(api, model, stream), body))
    }

    /// Likewise, for a request to Anthropic's API to count tokens.
    pub fn prepare_count(&self, model: &str, body: String) -> Result<(Url, String), Failure> {
        if self.place.is_some() {
            let (body, _) = vertex::claude_body(&body, self.version.as_deref(), Some(model))?;
            return Ok((self.url(&Anthropic, vertex::TOKEN_COUNTER, false), body));
        }
        let mut url = self.url(&Anthropic, model, false);
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.push("count_tokens");
        }
        Ok((url, body))
    }

    pub fn url(&self, api: &'static dyn Api, model: &str, stream: bool) -> Url {
        let mut path: Vec<&str> = self.base.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let mut query = None;
        let mut more = Vec::new();
        if self.provider.kind == Kind::Azure {
            path.truncate(path.iter().rposition(|segment| *segment == "openai").unwrap_or(path.len()));
            let named = self.version.as_deref().filter(|version| *version != "v1");
            query = named.map(|version| ("api-version", version));
            more = match named {
                None | Some("preview") => vec!["openai", "v1"],
                Some(_) if api.is(&Chat) => vec!["openai", "deployments", model],
                Some(_) => vec!["openai"],
            };
        } else if self.provider.kind == Kind::OwnServer && api.is(&Chat) && path.is_empty() {
            more.push("v1");
        }
        let versions = if self.place.is_some() { vertex::URL_VERSIONS } else { api.url_versions() };
        let version_in_base = path.pop_if(|last| versions.iter().any(|version| version == last));
        let target = Target { model, version: self.version.as_deref().or(version_in_base), stream };
        let rest = match &self.place {
            Some(place) => {
                // Claude's version goes in the body.
                let version = if place.publisher == Publisher::Google { target.version } else { version_in_base };
                more.push(version.unwrap_or("v1"));
                place.path(model, stream)
            }
            None => api.url_path(&target),
        };
        let mut url = self.base.clone();
        url.set_path(&path.join("/"));
        // Segments are escaped, so a model's name cannot change the path.
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(more).extend(rest);
        }
        if api.escapes_colons() {
            let escaped = url.path().replace(':', "%3A");
            url.set_path(&escaped);
        }
        if let Some((name, value)) = query.or(api.url_query(&target)) {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    /// Where a model's requests go, without the parts that may hold a secret.
    pub fn address(&self, model: &str) -> String {
        let url = self.url(self.provider.api, model, false);
        let version = url.query_pairs().find(|(name, _)| name == "api-version");
        let query = version.map(|(name, value)| format!("?{name}={value}")).unwrap_or_default();
        format!("{}{}{query}", self.origin(), url.path())
    }

    /// The scheme, host and port, which hold no secret.
    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub fn is_plain_loopback(&self) -> bool {
        self.base.scheme() == "http" && is_loopback(&self.base)
    }

    /// Some providers quote the key that they refuse.
    pub fn without_secrets(&self, message: &str) -> String {
        let text = match &self.authorizer {
            Some(authorizer) => authorizer.without_secrets(message.to_owned()),
            None => message.to_owned(),
        };
        self.secrets.iter().fold(text, |text, secret| hide(text, secret))
    }

    /// Where the credential came from, if there are several places that it might have.
    pub fn credential_sources(&self) -> Option<String> {
        match &self.authorizer {
            Some(authorizer) => Some(authorizer.sources()),
            None => self.provider.cloud.and(self.key_source).map(|name| format!("the credential came from {name}")),
        }
    }

    /// A provider's words, fit to show. A proxy may send a whole page.
    pub fn for_display(&self, message: &str) -> String {
        let hidden = self.without_secrets(message);
        let end = hidden.floor_char_boundary(600);
        let words = hidden[..end].split_whitespace().collect::<Vec<_>>().join(" ");
        if end < hidden.len() { words + "…" } else { words }
    }
}

/// The API version to ask for, and a warning if the environment names one that cannot be used.
fn choose_version(
    provider: &Provider,
    base: &Url,
    options: &Options,
) -> Result<(Option<String>, Option<String>), SetupError> {
    let given = filled(options.api_version.as_deref());
    let is_azure = provider.kind == Kind::Azure;
    let is_azure_v1 = base.path().trim_end_matches('/').ends_with("/v1");
    let version_variable =
        if is_azure && !is_azure_v1 { Some("OPENAI_API_VERSION") } else { provider.api.version_variable() };
    let Some(version) = given.clone().or_else(|| version_variable.and_then(variable)) else { return Ok((None, None)) };
    if is_azure && provider.api.is(&Responses) && version.as_str() < AZURE_RESPONSES_SINCE {
        let lack = format!("Azure has no Responses API at version {version}");
        if given.is_some() {
            return Err(SetupError::Usage(format!("{lack}; use `azure-chat:`, or leave the version out")));
        }
        return Ok((None, Some(format!("OPENAI_API_VERSION is ignored, and the v1 API is used: {lack}"))));
    }
    let has_versions = is_azure || provider.api.version_header().is_some() || !provider.api.url_versions().is_empty();
    if !has_versions {
        return Err(SetupError::Usage(format!("`{}` has no API versions to choose from", provider.name)));
    }
    Ok((Some(version), None))
}

fn choose_dialect(provider: &Provider, owner: Option<&Provider>, version: Option<&str>) -> Dialect {
    match provider.kind {
        Kind::Azure if version.is_some_and(|date| date < AZURE_NEW_CAP_SINCE) => Dialect::CLASSIC,
        // `openai-chat:` serves any address, and most servers know only the older name of the cap.
        Kind::Vendor if provider.api.is(&Chat) => match owner {
            Some(owner) if !owner.api.is(&Anthropic) => owner.dialect,
            _ => Dialect::CLASSIC,
        },
        _ => provider.dialect,
    }
}

/// The credential that the environment holds for a provider, and the name of its variable.
fn find_credential(key_owner: &Provider) -> Option<(Credential, &'static str)> {
    let key = key_owner.key_variables.iter().find_map(|name| Some((Credential::Key(variable(name)?), *name)));
    let token = key_owner.token_variable.and_then(|name| Some((Credential::Token(variable(name)?), name)));
    let found = if key_owner.kind == Kind::Azure { token.or(key) } else { key.or(token) };
    found.or_else(|| Some((Credential::Key((key_owner.stored_key)()?), "the stored token")))
}

fn secrets_in(url: &Url) -> Vec<String> {
    let values = url.query_pairs().filter(|(name, value)| name != "api-version" && value.len() >= 8);
    values.map(|(_, value)| value.into_owned()).chain(url.password().map(str::to_owned)).collect()
}
