//! A host's row, the options and the environment, resolved to an address and headers.

use std::net::IpAddr;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::api::{Api, Dialect};
use crate::hosts::{Host, Kind};
use crate::{Options, SetupError};

/// The newer version refuses `temperature`, and adds nothing that outvet needs.
const ANTHROPIC_VERSION: &str = "2023-06-01";
const AUTHENTICATING: [&str; 4] = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];

pub(crate) struct Endpoint {
    pub host: &'static Host,
    pub headers: HeaderMap,
    pub dialect: Dialect,
    /// Whether the address is a vendor's own, which is known to show the schema to the model.
    pub shows_schema: bool,
    base: Url,
    version: Option<String>,
    secrets: Vec<String>,
}

fn variable(name: &str) -> Option<String> {
    filled(std::env::var(name).ok().as_deref())
}

fn filled(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

impl Endpoint {
    pub fn new(host: &'static Host, options: &Options) -> Result<Self, SetupError> {
        let given = filled(options.base_url.as_deref());
        let base = base_url(host, given.clone().or_else(|| host.url_variable.and_then(variable)))?;
        let owner = base.domain().and_then(Host::at);
        let is_own = owner.is_some_and(|owner| owner.key_variables == host.key_variables);
        let version = filled(options.api_version.as_deref()).or_else(|| match (host.kind, host.api) {
            (Kind::Azure, _) if !base.path().trim_end_matches('/').ends_with("/v1") => variable("OPENAI_API_VERSION"),
            (_, Api::Gemini) => variable("GOOGLE_GENAI_API_VERSION"),
            _ => None,
        });
        if version.is_some() && host.kind != Kind::Azure && matches!(host.api, Api::Responses | Api::Chat) {
            return Err(SetupError::Usage(format!("`{}` has no API versions to choose from", host.name)));
        }
        // Azure learnt the newer name of the cap in this version.
        let is_old = host.kind == Kind::Azure && version.as_deref().is_some_and(|date| date < "2024-09-01");
        let mut endpoint = Self {
            host,
            headers: HeaderMap::new(),
            dialect: if is_old { Dialect::CLASSIC } else { host.dialect },
            shows_schema: is_own && host.kind != Kind::Compatible,
            secrets: secrets_in(&base),
            base,
            version,
        };
        // An address from the provider's own variable was set together with its key. One given here was not, so
        // if it is another provider's, only that provider's variables may supply the key.
        let keeper = owner.filter(|_| given.is_some()).unwrap_or(host);
        endpoint.set_headers(keeper, options)?;
        if owner.is_some() && !AUTHENTICATING.iter().any(|name| endpoint.headers.contains_key(*name)) {
            let names: Vec<&str> = keeper.key_variables.iter().copied().chain(keeper.token_variable).collect();
            return Err(SetupError::Usage(format!("{} needs a key: set {}", keeper.name, names.join(" or "))));
        }
        Ok(endpoint)
    }

    fn set_headers(&mut self, keeper: &Host, options: &Options) -> Result<(), SetupError> {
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
        let key = |key| (self.host.key_header, key);
        let token = |token| ("authorization", token);
        // An empty key in the options means that none is to be sent.
        let may_look = !has_own && options.api_key.is_none() && options.bearer_token.is_none();
        let found = || {
            let stored = keeper.key_variables.iter().find_map(|name| variable(name));
            stored.map(key).or_else(|| keeper.token_variable.and_then(variable).map(token))
        };
        let credential = (filled(options.bearer_token.as_deref()).map(token))
            .or_else(|| filled(options.api_key.as_deref()).map(key))
            .or_else(|| may_look.then(found).flatten());
        if let Some((header, secret)) = credential {
            self.set_header(
                header,
                &if header == "authorization" { format!("Bearer {secret}") } else { secret.clone() },
            )?;
            self.secrets.push(secret);
        }
        for (name, value) in &options.headers {
            self.set_header(name, value)?;
            self.secrets.extend(value.split_whitespace().filter(|word| word.len() >= 8).map(str::to_owned));
        }
        // Longest first, since one may hold another. The shortest are placeholders, and would garble a message.
        self.secrets.retain(|secret| secret.len() >= 4);
        self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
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

    pub fn url(&self, model: &str, stream: bool) -> Url {
        let mut path: Vec<&str> = self.base.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let (version, method);
        let mut query = None;
        let mut more = Vec::new();
        if self.host.kind == Kind::Azure {
            path.truncate(path.iter().rposition(|segment| *segment == "openai").unwrap_or(path.len()));
            let named = self.version.as_deref().filter(|version| *version != "v1");
            query = named.map(|version| ("api-version", version));
            more = match (named.filter(|version| *version != "preview"), self.host.api) {
                (None, _) => vec!["openai", "v1"],
                (Some(_), Api::Chat) => vec!["openai", "deployments", model],
                (Some(_), _) => vec!["openai"],
            };
        } else if self.host.kind == Kind::OwnServer && path.is_empty() {
            more.push("v1");
        }
        match self.host.api {
            Api::Responses => more.push("responses"),
            Api::Chat => more.extend(["chat", "completions"]),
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

    /// The scheme, host and port, which hold no secret.
    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub fn is_plain_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        self.base.scheme() == "http" && (host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()))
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

fn base_url(host: &Host, given: Option<String>) -> Result<Url, SetupError> {
    let text = match given {
        None if host.kind == Kind::Azure => {
            return Err(SetupError::Usage(
                "Azure needs an address: set AZURE_OPENAI_ENDPOINT or a base URL".to_owned(),
            ));
        }
        None => host.base_url.to_owned(),
        // OLLAMA_HOST is usually a bare host, with or without a port.
        Some(bare) if host.name == "ollama" && !bare.contains("://") => {
            format!("http://{bare}{}", if bare.contains([':', '/']) { "" } else { ":11434" })
        }
        Some(text) => text,
    };
    // The address is not quoted, because it may hold a password.
    Url::parse(&text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| SetupError::Usage("the base URL must be an address that starts with http:// or https://".into()))
}

fn secrets_in(url: &Url) -> Vec<String> {
    let values = url.query_pairs().filter(|(name, value)| name != "api-version" && value.len() >= 8);
    values.map(|(_, value)| value.into_owned()).chain(url.password().map(str::to_owned)).collect()
}
