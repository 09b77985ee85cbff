//! A provider's row, the options and the environment, resolved to an address and headers.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::address::{base_url, is_loopback};
use crate::api::anthropic::Anthropic;
use crate::api::{Api, Chat, Dialect, Responses, Target};
use crate::environment::{filled, variable};
use crate::providers::{Kind, Provider};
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
    pub dialect: Dialect,
    /// Whether the address is a vendor's own, which is known to show the schema to the model.
    pub shows_schema: bool,
    /// For every run on this endpoint.
    pub warnings: Vec<String>,
    base: Url,
    version: Option<String>,
    secrets: Vec<String>,
}

impl Endpoint {
    pub fn new(provider: &'static Provider, options: &Options) -> Result<Self, SetupError> {
        let given = filled(options.base_url.as_deref());
        let base = base_url(provider, given.clone().or_else(|| provider.url_variable.and_then(variable)))?;
        let owner = base.domain().and_then(Provider::at);
        let is_own = owner.is_some_and(|owner| owner.key_variables == provider.key_variables);
        let (version, warning) = choose_version(provider, &base, options)?;
        let mut endpoint = Self {
            provider,
            headers: HeaderMap::new(),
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
        let is_unlisted = given.is_some() && owner.is_none() && !is_loopback(&endpoint.base);
        if let Some(source) = source.filter(|_| is_unlisted && provider.kind != Kind::OwnServer) {
            let origin = endpoint.origin();
            let name = provider.name;
            endpoint.warnings.push(format!(
                "{source} is sent to {origin}, which is no known address of `{name}`; give a key for this server, \
                 or unset that one"
            ));
        }
        if owner.is_some() && !AUTHENTICATING.iter().any(|name| endpoint.headers.contains_key(*name)) {
            let names: Vec<&str> = key_owner.key_variables.iter().copied().chain(key_owner.token_variable).collect();
            return Err(SetupError::Usage(format!("{} needs a key: set {}", key_owner.name, names.join(" or "))));
        }
        Ok(endpoint)
    }

    /// It gives the source of the key, if that came from the environment.
    fn set_headers(&mut self, key_owner: &Provider, options: &Options) -> Result<Option<&'static str>, SetupError> {
        self.set_header("content-type", "application/json")?;
        self.set_header("user-agent", concat!("outvet/", env!("CARGO_PKG_VERSION")))?;
        if let Some((header, default)) = self.provider.api.version_header() {
            let version = self.version.as_deref().unwrap_or(default).to_owned();
            self.set_header(header, &version)?;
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
        let may_look = !has_own && options.api_key.is_none() && options.bearer_token.is_none();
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
        let version_in_base = path.pop_if(|last| api.url_versions().iter().any(|version| version == last));
        let target = Target { model, version: self.version.as_deref().or(version_in_base), stream };
        let mut url = self.base.clone();
        url.set_path(&path.join("/"));
        // Segments are escaped, so a model's name cannot change the path.
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(more).extend(api.url_path(&target));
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
        self.secrets.iter().fold(message.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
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
