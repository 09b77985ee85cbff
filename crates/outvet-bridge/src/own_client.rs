//! A client of the caller's own. The host makes the call; what to send and what came back are decided here.

use outvet::{Finish, Profile, Reply, Request, Run};
use outvet_providers::trace::{self, Callee};
use outvet_providers::{Encoder, Event, Model, Options, is_format_rejection, read_reply, testing};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Failure;
use crate::channel::{Answer, Channel, Step};

/// A shorter key is a stand-in such as `unused`, and hiding it would garble a message.
const SHORTEST_SECRET: usize = 8;

const REPLY_KEYS: [&str; 5] = ["text", "finish", "usage", "response_id", "model"];

/// The client, as the host describes it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Description {
    Function,
    Scripted,
    Sdk { class: String, apis: Vec<SdkMethod> },
}

/// The methods of an SDK that can be called.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SdkMethod {
    Responses,
    Chat,
    Anthropic,
}

pub(crate) enum OwnClient {
    Function { profile: Option<Profile> },
    Scripted { streams: bool },
    Sdk { api: SdkMethod, encoder: Box<Encoder> },
}

/// What an SDK is to send.
#[derive(Serialize)]
pub(crate) struct SdkCall {
    api: SdkMethod,
    body: Box<RawValue>,
    stream: bool,
}

impl OwnClient {
    pub fn new(description: &Description, model: &str, options: Options) -> Result<Self, Failure> {
        let (class, apis) = match description {
            Description::Function => {
                return Ok(Self::Function { profile: options.profile.map(|profile| profile.with_schema_in_prompt()) });
            }
            Description::Scripted => return Ok(Self::Scripted { streams: options.stream }),
            Description::Sdk { class, apis } => (class, apis),
        };
        let (wanted, name): (&[SdkMethod], _) = match model.split_once(':') {
            Some(("openai" | "azure", name)) => (&[SdkMethod::Responses, SdkMethod::Chat], name),
            Some(("openai-chat" | "azure-chat", name)) => (&[SdkMethod::Chat], name),
            Some(("anthropic", name)) => (&[SdkMethod::Anthropic], name),
            // A model's own name may have a colon, as `llama3:8b` does.
            _ => (&[SdkMethod::Responses, SdkMethod::Chat, SdkMethod::Anthropic], model),
        };
        if name.trim().is_empty() {
            return Err(Failure::new("usage", "name the `model` that the client is to call"));
        }
        let Some(&api) = wanted.iter().find(|api| apis.contains(api)) else {
            return Err(Failure::new("usage", format!("a client of type {class} cannot call `{model}`")));
        };
        let is_azure = class.contains("Azure") || model.starts_with("azure:") || model.starts_with("azure-chat:");
        let provider = match api {
            SdkMethod::Responses if is_azure => "azure",
            SdkMethod::Responses => "openai",
            SdkMethod::Chat if is_azure => "azure-chat",
            SdkMethod::Chat => "openai-chat",
            SdkMethod::Anthropic => "anthropic",
        };
        Ok(Self::Sdk { api, encoder: Box::new(Encoder::new(provider, name, options)?) })
    }

    fn sdk_call(&self, request: &Request) -> Result<Option<SdkCall>, Failure> {
        let Self::Sdk { api, encoder } = self else { return Ok(None) };
        let body = RawValue::from_string(encoder.body(request)?).map_err(|error| Failure::new("internal", error))?;
        Ok(Some(SdkCall { api: *api, body, stream: encoder.streams() }))
    }

    /// A warning about what an SDK is not sent of the caller's turns. A function is given everything.
    pub fn left_out(&self, request: &Request) -> Option<String> {
        let Self::Sdk { encoder, .. } = self else { return None };
        encoder.left_out(request)
    }

    fn callee(&self) -> Callee<'_> {
        match self {
            Self::Function { .. } | Self::Scripted { .. } => Callee::function(),
            Self::Sdk { encoder, .. } => encoder.callee(),
        }
    }

    fn streams(&self) -> bool {
        match self {
            Self::Function { .. } => false,
            Self::Scripted { streams } => *streams,
            Self::Sdk { encoder, .. } => encoder.streams(),
        }
    }

    /// The client's error, with the way out if its server may lack the API.
    fn explain(&self, message: String, status: Option<u16>) -> String {
        match (self, status) {
            (Self::Sdk { api: SdkMethod::Responses, .. }, Some(404 | 405 | 501)) => {
                format!("{message} (if the server has only Chat Completions, write the model as `openai-chat:NAME`)")
            }
            _ => message,
        }
    }
}

/// The caller's client as a model. It makes no retries of the transport, since an SDK makes its own.
pub(crate) struct HostModel<'c> {
    pub client: OwnClient,
    pub channel: &'c Channel,
    /// The run ended because the client returned `text` beside a key that is not known.
    pub has_unknown_key: bool,
}

impl Model for HostModel<'_> {
    type Error = Failure;

    async fn next_reply<T>(
        &mut self,
        run: &mut Run<T>,
        on_event: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> Result<Option<Reply>, Failure> {
        while let Some(request) = run.request() {
            if self.client.streams() {
                on_event(Event::Asking(request.attempt));
            }
            trace::begin_attempt(|| self.client.callee(), Some(request));
            self.channel.send(&Step::Request { request, sdk: self.client.sdk_call(request)? });
            match self.channel.receive().await {
                Some(Answer::Returned { value, secrets }) => match self.read_returned(value)? {
                    Ok(reply) => {
                        if let OwnClient::Scripted { streams: true } = self.client {
                            testing::stream_reply(&reply, run, on_event);
                        }
                        return Ok(Some(reply_without_secrets(reply, &secrets)));
                    }
                    Err(message) => run.handle_error(without_secrets(&message, &secrets)),
                },
                Some(Answer::Opened { secrets }) => {
                    if let Some(reply) = self.read_stream(run, on_event, &secrets).await? {
                        return Ok(Some(reply_without_secrets(reply, &secrets)));
                    }
                }
                Some(Answer::Error { message, status, secrets }) => {
                    let message = without_secrets(&message, &secrets);
                    let rejects_format = status.is_some_and(|status| is_format_rejection(status, &message));
                    if rejects_format && run.step_down(&message) {
                        continue;
                    }
                    run.handle_error(self.client.explain(message, status));
                }
                _ => return Err(unfit_answer()),
            }
        }
        Ok(None)
    }

    fn profile(&self) -> Option<&Profile> {
        match &self.client {
            OwnClient::Function { profile } => profile.as_ref(),
            OwnClient::Scripted { .. } => None,
            OwnClient::Sdk { encoder, .. } => Some(encoder.profile()),
        }
    }
}

impl HostModel<'_> {
    /// Reads the stream that the host has opened. `None` means that it failed, which has been recorded in the run.
    async fn read_stream<T>(
        &self,
        run: &mut Run<T>,
        on_event: &mut (dyn FnMut(Event<'_>) + Send),
        secrets: &[String],
    ) -> Result<Option<Reply>, Failure> {
        let (OwnClient::Sdk { encoder, .. }, Some(request)) = (&self.client, run.request()) else {
            return Err(unfit_answer());
        };
        let mut stream = encoder.follow(run, on_event);
        while stream.wants_more() {
            self.channel.send(&Step::Read);
            match self.channel.receive().await {
                Some(Answer::Event(event)) => stream.push(event.get()),
                Some(Answer::End) => stream.end(),
                Some(Answer::Error { message, secrets, .. }) => stream.fail(without_secrets(&message, &secrets)),
                _ => return Err(unfit_answer()),
            }
        }
        self.channel.send(&Step::Close);
        match stream.finish(request) {
            Ok((reply, warnings)) => {
                for warning in warnings.iter().map(|warning| without_secrets(warning, secrets)) {
                    if !run.warnings().contains(&warning) {
                        on_event(Event::Warning(&warning));
                        run.warn(warning);
                    }
                }
                Ok(Some(reply))
            }
            Err(message) => {
                run.handle_error(without_secrets(&message, secrets));
                Ok(None)
            }
        }
    }

    /// Reads what the client returned: text, `{text, finish, usage, response_id, model}`, or an API's whole reply.
    ///
    /// The outer error is the caller's mistake, and the inner one the provider's failure.
    fn read_returned(&mut self, returned: serde_json::Value) -> Result<Result<Reply, String>, Failure> {
        let fields = match &returned {
            serde_json::Value::String(text) => return Ok(Ok(text.as_str().into())),
            serde_json::Value::Object(fields) if returned["text"].is_string() => fields,
            body => return Ok(read_reply(body)),
        };
        // Another library's result may have `text` too, and say under some other key that it was cut off.
        if let Some(key) = fields.keys().find(|key| !REPLY_KEYS.contains(&key.as_str())) {
            let unknown =
                |reason| format!("{reason}; beside `text`, `{key}` is none of {}", REPLY_KEYS[1..].join(", "));
            let reply = read_reply(&returned).map_err(unknown);
            self.has_unknown_key = reply.is_err();
            return Ok(reply);
        }
        serde_json::from_value(returned).map(Ok).map_err(|error| Failure::new("usage", error))
    }
}

fn unfit_answer() -> Failure {
    Failure::new("internal", "the answer does not fit the step")
}

fn reply_without_secrets(mut reply: Reply, secrets: &[String]) -> Reply {
    let refusal = matches!(reply.finish, Finish::Refused | Finish::Filtered).then_some(&mut reply.text);
    for text in reply.model.iter_mut().chain(&mut reply.response).chain(refusal) {
        *text = without_secrets(text, secrets);
    }
    reply
}

/// Hides the keys that a server may quote: each word of `secrets`, since a header may be `Bearer KEY`, and the keys in
/// the environment, since a function does not say which it uses.
fn without_secrets(message: &str, secrets: &[String]) -> String {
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
