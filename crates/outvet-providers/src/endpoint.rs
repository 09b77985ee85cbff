//! A host's row, the options and the environment, resolved to an address and headers.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::address::{base_url, is_loopback};
use crate::api::{Api, Dialect};
use crate::environment::{filled, variable};
use crate::hosts::{Host, Kind};
use crate::{Options, SetupError};

/// The newer version refuses `temperature` on every model, and adds nothing that outvet needs.
const ANTHROPIC_VERSION: &str = "2023-06-01";
const AZURE_NEW_CAP_SINCE: &str = "2024-09-01";
const AZURE_RESPONSES_SINCE: &str = "2025-03-01";
const AUTHENTICATING: [&str; 4] = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];

enum Credential {
    Key(String),
    Token(String),
}

pub(crate) struct Endpoint {
    pub host: &'static Host,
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
    pub fn new(host: &'static Host, options: &Options) -> Result<Self, SetupError> {
        let given = filled(options.base_url.as_deref());
        let base = base_url(host, given.clone().or_else(|| host.url_variable.and_then(variable)))?;
        let owner = base.domain().and_then(Host::at);
        let is_own = owner.is_some_and(|owner| owner.key_variables == host.key_variables);
        let (version, warning) = choose_version(host, &base, options)?;
        let mut endpoint = Self {
            host,
            headers: HeaderMap::new(),
            dialect: choose_dialect(host, owner, version.as_deref()),
            shows_schema: is_own && host.kind != Kind::Compatible,
            warnings: Vec::from_iter(warning),
            secrets: secrets_in(&base),
            base,
            version,
        };
        // An address from the provider's own variable was set together with its key. One given here was not, so
        // if it is another provider's, only that provider's variables may supply the key.
        let keeper = owner.filter(|_| given.is_some()).unwrap_or(host);
        let source = endpoint.set_headers(keeper, options)?;
        let is_unlisted = given.is_some() && owner.is_none() && !is_loopback(&endpoint.base);
        if let Some(source) = source.filter(|_| is_unlisted && host.kind != Kind::OwnServer) {
            let (origin, provider) = (endpoint.origin(), host.name);
            endpoint.warnings.push(format!(
                "{source} is sent to {origin}, which is no known address of `{provider}`; give a key for this server, \
                 or unset that one"
            ));
        }
        if owner.is_some() && !AUTHENTICATING.iter().any(|name| endpoint.headers.contains_key(*name)) {
            let names: Vec<&str> = keeper.key_variables.iter().copied().chain(keeper.token_variable).collect();
            return Err(SetupError::Usage(format!("{} needs a key: set {}", keeper.name, names.join(" or "))));
        }
        Ok(endpoint)
    }

    /// It gives the source of the key, if that came from the environment.
    fn set_headers(&mut self, keeper: &Host, options: &Options) -> Result<Option<&'static str>, SetupError> {
        self.set_header("content-type", "application/json")?;
        self.set_header("user-agent", concat!("outvet/", env!("CARGO_PKG_VERSION")))?;
        if self.host.api == Api::Anthropic {
            self.set_header("anthropic-version", &self.version.clone().unwrap_or(ANTHROPIC_VERSION.to_owned()))?;
        }
        if keeper.key_variables == ["OPENAI_API_KEY"] {
            for (header, name) in [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")] {
                variable(name).map_or(Ok(()), |value| self.set_header(header, &value))?;
            }
        }
        let has_own = options.headers.iter().any(|(name, _)| AUTHENTICATING.contains(&name.to_lowercase().as_str()));
        // An empty key in the options means that none is to be sent.
        let may_look = !has_own && options.api_key.is_none() && options.bearer_token.is_none();
        let (found, source) = may_look.then(|| find_credential(keeper)).flatten().unzip();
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
            Credential::Key(key) => (self.host.key_header, key),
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

    pub fn url(&self, api: Api, model: &str, stream: bool) -> Url {
        let mut path: Vec<&str> = self.base.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let (version, method);
        let mut query = None;
        let mut more = Vec::new();
        if self.host.kind == Kind::Azure {
            path.truncate(path.iter().rposition(|segment| *segment == "openai").unwrap_or(path.len()));
            let named = self.version.as_deref().filter(|version| *version != "v1");
            query = named.map(|version| ("api-version", version));
            more = match (named.filter(|version| *version != "preview"), api) {
                (None, _) => vec!["openai", "v1"],
                (Some(_), Api::Chat) => vec!["openai", "deployments", model],
                (Some(_), _) => vec!["openai"],
            };
        } else if self.host.kind == Kind::OwnServer && api == Api::Chat && path.is_empty() {
            more.push("v1");
        }
        match api {
            Api::Responses => more.push("responses"),
            Api::Chat => more.extend(["chat", "completions"]),
            Api::Ollama => {
                path.pop_if(|last| *last == "v1");
                more.extend(["api", "chat"]);
            }
            Api::Anthropic => {
                path.pop_if(|last| *last == "v1");
                more.extend(["v1", "messages"]);
            }
            Api::Gemini => {
                let in_base = path.pop_if(|last| ["v1", "v1beta", "v1alpha"].contains(last));
                version = self.version.as_deref().or(in_base).unwrap_or("v1beta");
                let verb = if stream { "streamGenerateContent" } else { "generateContent" };
                method = format!("{}:{verb}", model.strip_prefix("models/").unwrap_or(model));
                more.extend([version, "models", &method]);
                query = stream.then_some(("alt", "sse"));
            }
        }
        let mut url = self.base.clone();
        url.set_path(&path.join("/"));
        // Segments are escaped, so a model's name cannot change the path.
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(more);
        }
        if let Some((name, value)) = query {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    /// Where a model's requests go, without the parts that may hold a secret.
    pub fn address(&self, model: &str) -> String {
        let url = self.url(self.host.api, model, false);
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
    pub fn presentable(&self, message: &str) -> String {
        let hidden = self.without_secrets(message);
        let end = hidden.floor_char_boundary(600);
        let words = hidden[..end].split_whitespace().collect::<Vec<_>>().join(" ");
        if end < hidden.len() { words + "…" } else { words }
    }
}

/// The API version to ask for, and a warning if the environment names one that cannot be used.
fn choose_version(host: &Host, base: &Url, options: &Options) -> Result<(Option<String>, Option<String>), SetupError> {
    let given = filled(options.api_version.as_deref());
    let version = given.clone().or_else(|| match (host.kind, host.api) {
        (Kind::Azure, _) if !base.path().trim_end_matches('/').ends_with("/v1") => variable("OPENAI_API_VERSION"),
        (_, Api::Gemini) => variable("GOOGLE_GENAI_API_VERSION"),
        _ => None,
    });
    match (host.kind, host.api, version.as_deref()) {
        (Kind::Azure, Api::Responses, Some(date)) if date < AZURE_RESPONSES_SINCE => {
            let lack = format!("Azure has no Responses API at version {date}");
            if given.is_some() {
                return Err(SetupError::Usage(format!("{lack}; use `azure-chat:`, or leave the version out")));
            }
            Ok((None, Some(format!("OPENAI_API_VERSION is ignored, and the v1 API is used: {lack}"))))
        }
        (Kind::Vendor | Kind::Compatible | Kind::OwnServer, Api::Responses | Api::Chat, Some(_)) => {
            Err(SetupError::Usage(format!("`{}` has no API versions to choose from", host.name)))
        }
        _ => Ok((version, None)),
    }
}

fn choose_dialect(host: &Host, owner: Option<&Host>, version: Option<&str>) -> Dialect {
    match (host.kind, host.api) {
        (Kind::Azure, _) if version.is_some_and(|date| date < AZURE_NEW_CAP_SINCE) => Dialect::CLASSIC,
        // `openai-chat:` serves any address, and most servers know only the older name of the cap.
        (Kind::Vendor, Api::Chat) => {
            owner.filter(|owner| owner.api != Api::Anthropic).map_or(Dialect::CLASSIC, |owner| owner.dialect)
        }
        _ => host.dialect,
    }
}

/// The credential that the environment holds for a provider, and the name of its variable.
fn find_credential(keeper: &Host) -> Option<(Credential, &'static str)> {
    let key = keeper.key_variables.iter().find_map(|name| Some((Credential::Key(variable(name)?), *name)));
    let token = keeper.token_variable.and_then(|name| Some((Credential::Token(variable(name)?), name)));
    let found = if keeper.kind == Kind::Azure { token.or(key) } else { key.or(token) };
    found.or_else(|| Some((Credential::Key((keeper.stored_key)()?), "the stored token")))
}

fn secrets_in(url: &Url) -> Vec<String> {
    let values = url.query_pairs().filter(|(name, value)| name != "api-version" && value.len() >= 8);
    values.map(|(_, value)| value.into_owned()).chain(url.password().map(str::to_owned)).collect()
}
