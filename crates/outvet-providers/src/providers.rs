//! Where models are served, as rows of data.
//!
//! A provider that copies Chat Completions is one `compatible(…)` row in `PROVIDERS`. One with an API of its own also
//! needs a file in `api/` that implements [`Api`].

use rapidfuzz::distance::damerau_levenshtein;

use crate::api::{self, Api, Chat, Dialect, Responses};
use crate::credentials::{self, Cloud};
use crate::vertex::{self, Publisher};
use crate::{SetupError, bedrock, environment};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// The maker of the API, which shows the schema to the model.
    Vendor,
    /// As a vendor, but each customer has an address of their own.
    Azure,
    /// As a vendor, but under a project and a location.
    Vertex(Publisher),
    /// A provider that copies another's API.
    Compatible,
    /// A server of the user's own, which needs no key.
    OwnServer,
}

pub(crate) struct Provider {
    pub name: &'static str,
    pub api: &'static dyn Api,
    pub kind: Kind,
    pub base_url: &'static str,
    /// The provider's domains besides that of `base_url`. One that starts with a dot stands for all below it.
    other_domains: &'static [&'static str],
    pub url_variable: Option<&'static str>,
    /// The first that is set wins.
    pub key_variables: &'static [&'static str],
    pub key_header: &'static str,
    /// Reads a key that the provider's own tools have stored, which is used when no variable has one.
    pub stored_key: fn() -> Option<String>,
    /// Holds a bearer token. As in their SDKs, it wins over a key at Azure and loses elsewhere.
    pub token_variable: Option<&'static str>,
    pub cloud: Option<&'static Cloud>,
    pub profile: &'static str,
    /// It takes no schema, so requests start at JSON mode.
    pub is_json_mode_only: bool,
    pub dialect: Dialect,
}

const fn compatible(name: &'static str, base_url: &'static str, key_variables: &'static [&'static str]) -> Provider {
    Provider {
        name,
        api: &Chat,
        kind: Kind::Compatible,
        base_url,
        other_domains: &[],
        url_variable: None,
        key_variables,
        key_header: "authorization",
        stored_key: || None,
        token_variable: None,
        cloud: None,
        profile: "openai",
        is_json_mode_only: false,
        dialect: Dialect::CLASSIC,
    }
}

const fn own_server(name: &'static str, base_url: &'static str, key_variables: &'static [&'static str]) -> Provider {
    Provider { kind: Kind::OwnServer, profile: name, ..compatible(name, base_url, key_variables) }
}

const OPENAI: Provider = Provider {
    api: &Responses,
    kind: Kind::Vendor,
    other_domains: &[".api.openai.com"],
    url_variable: Some("OPENAI_BASE_URL"),
    dialect: Dialect::OPENAI,
    ..compatible("openai", "https://api.openai.com/v1", &["OPENAI_API_KEY"])
};

const AZURE: Provider = Provider {
    name: "azure",
    kind: Kind::Azure,
    base_url: "",
    other_domains: &[".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com"],
    url_variable: Some("AZURE_OPENAI_ENDPOINT"),
    key_variables: &["AZURE_OPENAI_API_KEY"],
    key_header: "api-key",
    token_variable: Some("AZURE_OPENAI_AD_TOKEN"),
    cloud: Some(&credentials::AZURE),
    profile: "azure",
    ..OPENAI
};

const VERTEX: Provider = Provider {
    api: &api::gemini::Gemini,
    kind: Kind::Vertex(Publisher::Google),
    url_variable: Some("GOOGLE_VERTEX_BASE_URL"),
    key_header: "x-goog-api-key",
    cloud: Some(&vertex::GOOGLE),
    profile: "vertex",
    ..compatible("vertex", "", &[])
};

/// [`Provider::for_model`] chooses it in place of the row above.
static CLAUDE_ON_VERTEX: Provider = Provider {
    api: &api::anthropic::Anthropic,
    kind: Kind::Vertex(Publisher::Anthropic),
    url_variable: Some("ANTHROPIC_VERTEX_BASE_URL"),
    cloud: Some(&vertex::ANTHROPIC),
    profile: "anthropic",
    ..VERTEX
};

static PROVIDERS: &[Provider] = &[
    OPENAI,
    Provider { name: "openai-chat", api: &Chat, ..OPENAI },
    AZURE,
    Provider { name: "azure-chat", api: &Chat, ..AZURE },
    Provider {
        api: &api::anthropic::Anthropic,
        kind: Kind::Vendor,
        url_variable: Some("ANTHROPIC_BASE_URL"),
        key_header: "x-api-key",
        token_variable: Some("ANTHROPIC_AUTH_TOKEN"),
        profile: "anthropic",
        dialect: Dialect { caches_prompt: true, ..Dialect::CLASSIC },
        ..compatible("anthropic", "https://api.anthropic.com", &["ANTHROPIC_API_KEY"])
    },
    Provider {
        api: &api::gemini::Gemini,
        kind: Kind::Vendor,
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        key_header: "x-goog-api-key",
        profile: "gemini",
        ..compatible("gemini", "https://generativelanguage.googleapis.com", &["GOOGLE_API_KEY", "GEMINI_API_KEY"])
    },
    VERTEX,
    Provider {
        api: &api::Converse,
        kind: Kind::Vendor,
        url_variable: Some("AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
        cloud: Some(&bedrock::CLOUD),
        profile: "bedrock",
        ..compatible("bedrock", "", &["AWS_BEARER_TOKEN_BEDROCK"])
    },
    Provider {
        url_variable: Some("OLLAMA_HOST"),
        ..own_server("ollama", "http://127.0.0.1:11434/v1", &["OLLAMA_API_KEY"])
    },
    own_server("vllm", "http://127.0.0.1:8000/v1", &["VLLM_API_KEY"]),
    own_server("llama-cpp", "http://127.0.0.1:8080/v1", &["LLAMA_API_KEY"]),
    Provider { profile: "llama-cpp", ..own_server("lm-studio", "http://127.0.0.1:1234/v1", &["LM_API_TOKEN"]) },
    Provider {
        dialect: Dialect { requires_parameters: true, ..Dialect::CLASSIC },
        ..compatible("openrouter", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"])
    },
    Provider { profile: "groq", ..compatible("groq", "https://api.groq.com/openai/v1", &["GROQ_API_KEY"]) },
    Provider {
        dialect: Dialect { seed: "random_seed", asks_for_stream_usage: false, ..Dialect::CLASSIC },
        ..compatible("mistral", "https://api.mistral.ai/v1", &["MISTRAL_API_KEY"])
    },
    Provider {
        is_json_mode_only: true,
        ..compatible("deepseek", "https://api.deepseek.com/v1", &["DEEPSEEK_API_KEY"])
    },
    Provider {
        other_domains: &["api.together.ai"],
        ..compatible("together", "https://api.together.xyz/v1", &["TOGETHER_API_KEY"])
    },
    compatible("xai", "https://api.x.ai/v1", &["XAI_API_KEY"]),
    compatible("fireworks", "https://api.fireworks.ai/inference/v1", &["FIREWORKS_API_KEY"]),
    Provider { profile: "cerebras", ..compatible("cerebras", "https://api.cerebras.ai/v1", &["CEREBRAS_API_KEY"]) },
    compatible("deepinfra", "https://api.deepinfra.com/v1/openai", &["DEEPINFRA_API_KEY"]),
    compatible("sambanova", "https://api.sambanova.ai/v1", &["SAMBANOVA_API_KEY"]),
    Provider {
        stored_key: environment::hugging_face_token,
        ..compatible("huggingface", "https://router.huggingface.co/v1", &["HF_TOKEN"])
    },
    Provider { is_json_mode_only: true, ..compatible("moonshot", "https://api.moonshot.ai/v1", &["MOONSHOT_API_KEY"]) },
];

impl Provider {
    pub fn named(name: &str) -> Result<&'static Self, SetupError> {
        PROVIDERS.iter().find(|provider| provider.name == name).ok_or_else(|| SetupError::Usage(unknown(name)))
    }

    /// The row that serves a model. Only Vertex AI has more than one.
    pub fn for_model(&'static self, model: &str) -> &'static Self {
        match (self.kind, Publisher::of(model)) {
            (Kind::Vertex(_), Publisher::Anthropic) => &CLAUDE_ON_VERTEX,
            (Kind::Vertex(_), Publisher::Google) => &VERTEX,
            _ => self,
        }
    }

    /// The provider whose public address has this domain.
    pub fn at(domain: &str) -> Option<&'static Self> {
        let domain = domain.trim_end_matches('.');
        let covers = |known: &str| domain == known || (known.starts_with('.') && domain.ends_with(known));
        let mut public = PROVIDERS.iter().filter(|provider| provider.kind != Kind::OwnServer);
        public.find(|provider| {
            provider.other_domains.iter().copied().chain(provider.base_url.split('/').nth(2)).any(covers)
        })
    }

    /// Ollama has an API of its own beside Chat Completions.
    pub fn is_ollama(&self) -> bool {
        self.name == "ollama"
    }
}

/// The API of each row.
pub(crate) fn apis() -> impl Iterator<Item = &'static dyn Api> {
    PROVIDERS.iter().map(|provider| provider.api)
}

fn unknown(name: &str) -> String {
    let lower = name.to_lowercase();
    let names = || PROVIDERS.iter().map(|provider| provider.name).chain(["local"]);
    let families = [("gpt", "openai"), ("claude", "anthropic"), ("gemini-", "gemini")];
    if let Some((_, provider)) = families.iter().find(|(start, _)| lower.starts_with(start) && lower != *start) {
        return format!("unknown provider `{name}`; did you mean `{provider}:{name}`?");
    }
    let makers =
        [("aws", "bedrock"), ("claude", "anthropic"), ("google", "gemini"), ("grok", "xai"), ("azure-openai", "azure")];
    let alias = makers.iter().find(|(alias, _)| lower == *alias).map(|(_, provider)| *provider);
    let nearest = names().map(|known| (damerau_levenshtein::distance(lower.chars(), known.chars()), known)).min();
    match alias.or(nearest.filter(|(distance, _)| *distance <= 2).map(|(_, known)| known)) {
        Some(known) => format!("unknown provider `{name}`; did you mean `{known}`?"),
        None => format!(
            "unknown provider `{name}`; write PROVIDER:NAME with one of {}",
            names().collect::<Vec<_>>().join(", ")
        ),
    }
}
