//! A client of the caller's own. The host makes the call; what to send and what came back are decided here.

use outvet::{Profile, Reply, Request, Value};
use outvet_providers::{Encoder, read_reply};
use serde::{Deserialize, Serialize};

use crate::options::RunOptions;
use crate::{Failure, handle};

/// A shorter key is a stand-in such as `unused`, and hiding it would garble a message.
const SHORTEST_SECRET: usize = 8;

const REPLY_KEYS: [&str; 4] = ["text", "finish", "usage", "response_id"];

/// The client, as the host describes it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Description {
    Function,
    Sdk { class: String, apis: Vec<Api> },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Api {
    Responses,
    Chat,
    Anthropic,
}

pub(crate) enum OwnClient {
    Function { profile: Option<Profile> },
    Sdk { api: Api, encoder: Box<Encoder> },
}

/// What an SDK is to send.
#[derive(Serialize)]
pub(crate) struct SdkCall {
    api: Api,
    body: Value,
}

impl OwnClient {
    pub fn new(description: &Description, options: &RunOptions) -> Result<Self, Failure> {
        let Description::Sdk { class, apis } = description else {
            let profile = options.profile.as_deref().map(handle::profile).transpose()?;
            return Ok(Self::Function { profile: profile.map(|profile| profile.with_schema_in_prompt()) });
        };
        let model = options.model.as_deref().unwrap_or_default();
        let (wanted, name): (&[Api], _) = match model.split_once(':') {
            Some(("openai" | "azure", name)) => (&[Api::Responses, Api::Chat], name),
            Some(("openai-chat" | "azure-chat", name)) => (&[Api::Chat], name),
            Some(("anthropic", name)) => (&[Api::Anthropic], name),
            // A model's own name may have a colon, as `llama3:8b` does.
            _ => (&[Api::Responses, Api::Chat, Api::Anthropic], model),
        };
        if name.trim().is_empty() {
            return Err(Failure::new("usage", "name the `model` that the client is to call"));
        }
        let Some(&api) = wanted.iter().find(|api| apis.contains(api)) else {
            return Err(Failure::new("usage", format!("a client of type {class} cannot call `{model}`")));
        };
        let is_azure = class.contains("Azure") || model.starts_with("azure:") || model.starts_with("azure-chat:");
        let provider = match api {
            Api::Responses if is_azure => "azure",
            Api::Responses => "openai",
            Api::Chat if is_azure => "azure-chat",
            Api::Chat => "openai-chat",
            Api::Anthropic => "anthropic",
        };
        Ok(Self::Sdk { api, encoder: Box::new(Encoder::new(provider, name, options.for_client()?)?) })
    }

    pub fn profile(&self) -> Option<&Profile> {
        match self {
            Self::Function { profile } => profile.as_ref(),
            Self::Sdk { encoder, .. } => Some(encoder.profile()),
        }
    }

    pub fn sdk_call(&self, request: &Request) -> Result<Option<SdkCall>, Failure> {
        let Self::Sdk { api, encoder } = self else { return Ok(None) };
        Ok(Some(SdkCall { api: *api, body: encoder.body(request)?.parse()? }))
    }

    /// The client's error, with the way out if its server may lack the API.
    pub fn explain(&self, message: String, status: Option<u16>) -> String {
        match (self, status) {
            (Self::Sdk { api: Api::Responses, .. }, Some(404 | 405 | 501)) => {
                format!("{message} (if the server has only Chat Completions, write the model as `openai-chat:NAME`)")
            }
            _ => message,
        }
    }
}

/// Reads what the client returned: text, `{text, finish, usage, response_id}`, or an API's whole reply.
///
/// The outer error is the caller's mistake, and the inner one the provider's failure.
pub(crate) fn read_returned(returned: serde_json::Value) -> Result<Result<Reply, String>, Failure> {
    let fields = match &returned {
        serde_json::Value::String(text) => return Ok(Ok(text.as_str().into())),
        serde_json::Value::Object(fields) if returned["text"].is_string() => fields,
        body => return Ok(read_reply(body)),
    };
    // Another library's result may have `text` too, and say under some other key that it was cut off.
    if let Some(key) = fields.keys().find(|key| !REPLY_KEYS.contains(&key.as_str())) {
        let unknown = |reason| format!("{reason}; beside `text`, `{key}` is none of {}", REPLY_KEYS[1..].join(", "));
        return Ok(read_reply(&returned).map_err(unknown));
    }
    serde_json::from_value(returned).map(Ok).map_err(|error| Failure::new("usage", error))
}

/// Hides the keys that a server may quote: each word of `secrets`, since a header may be `Bearer KEY`, and the keys in
/// the environment, since a function does not say which it uses.
pub(crate) fn without_secrets(message: &str, secrets: &[String]) -> String {
    let in_environment: Vec<String> = std::env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(|name| name.ends_with("_KEY") || name.ends_with("_TOKEN")))
        .filter_map(|(_, value)| value.into_string().ok())
        .collect();
    let words = secrets.iter().chain(&in_environment).flat_map(|secret| secret.split_whitespace());
    let mut words: Vec<&str> = words.filter(|word| word.len() >= SHORTEST_SECRET).collect();
    // One key may hold another.
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    words.iter().fold(message.to_owned(), |text, word| text.replace(word, "[hidden]"))
}
