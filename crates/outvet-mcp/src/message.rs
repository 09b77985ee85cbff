//! A JSON-RPC message, kept as the text that it came in.

use std::collections::BTreeMap;

use outvet::Value;
use rmcp::model::{ErrorCode, ErrorData};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

pub const MAX_BYTES: usize = 64 << 20;

pub const CALL: &str = "tools/call";
pub const LIST: &str = "tools/list";
pub const INITIALIZE: &str = "initialize";
pub const CANCELLED: &str = "notifications/cancelled";

const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

/// The id of a request.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum Id {
    Number(i64),
    Text(String),
}

impl Id {
    pub fn of(value: &Value) -> Option<Self> {
        value.as_str().map(|text| Self::Text(text.to_owned())).or_else(|| value.as_i64().map(Self::Number))
    }

    /// One that no peer can have chosen, or guess.
    pub fn fresh() -> Self {
        Self::Text(random_name())
    }
}

pub fn random_name() -> String {
    format!("outvet-{}", rmcp::transport::common::server_side_http::session_id())
}

#[derive(Clone, Debug)]
pub struct Message {
    /// One line of JSON.
    text: String,
    pub id: Option<Id>,
    pub method: Option<String>,
    /// The request in the course of which it was sent, if that is known.
    pub related: Option<Id>,
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<String>,
}

type Members<'t> = BTreeMap<String, &'t RawValue>;

fn members(text: &str) -> Members<'_> {
    serde_json::from_str(text).unwrap_or_default()
}

fn with_member(text: &str, path: &[&str], value: &str) -> String {
    let Some((key, rest)) = path.split_first() else { return value.to_owned() };
    let members = members(text);
    let changed = with_member(members.get(*key).map_or("{}", |old| old.get()), rest, value);
    let others = members.iter().filter(|(name, _)| name != key).map(|(name, old)| (name.as_str(), old.get()));
    let written = others.chain([(*key, changed.as_str())]).map(|(name, value)| format!("{}:{value}", json!(name)));
    format!("{{{}}}", written.collect::<Vec<_>>().join(","))
}

impl Message {
    pub fn read(text: &str) -> Result<Self, String> {
        if !text.trim_start().starts_with('{') {
            return Err("a message must be one JSON object, and a batch is not".to_owned());
        }
        let Envelope { id, method } = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let id = id.map(|id| Id::of(&id).ok_or("an id must be a string or a whole number")).transpose()?;
        // Some servers end a line at a carriage return, and would find a second message inside this one.
        let has_breaks = text.contains('\r') || text.contains('\n');
        let text = if has_breaks { text.replace(['\r', '\n'], " ") } else { text.to_owned() };
        Ok(Self { text, id, method, related: None })
    }

    /// As [`Self::read`], but only what every server reads alike: some take `Method` for `method`. Fails with the answer.
    pub fn read_from_client(text: &str) -> Result<Self, Self> {
        let invalid = |id, reason: &str| Self::error(id, ErrorCode::INVALID_REQUEST, reason);
        let message = Self::read(text).map_err(|reason| invalid(None, &reason))?;
        let keys = message.keys(&[]);
        if keys.is_empty() || keys.iter().any(|key| !ENVELOPE_KEYS.contains(&key.as_str())) {
            let reason = format!("a message must have only the keys {}", ENVELOPE_KEYS.join(", "));
            return Err(invalid(message.request_id(), &reason));
        }
        Ok(message)
    }

    fn own(id: Option<&Id>, method: Option<&str>, key: &str, body: impl Serialize) -> Self {
        let mut whole = json!({"jsonrpc": "2.0"});
        if id.is_some() || method.is_none() {
            whole["id"] = json!(id);
        }
        if let Some(method) = method {
            whole["method"] = json!(method);
        }
        whole[key] = json!(body);
        Self { text: whole.to_string(), id: id.cloned(), method: method.map(str::to_owned), related: None }
    }

    pub fn request(id: &Id, method: &str, params: impl Serialize) -> Self {
        Self::own(Some(id), Some(method), "params", params)
    }

    pub fn cancellation(id: &Id) -> Self {
        Self::own(None, Some(CANCELLED), "params", json!({"requestId": id}))
    }

    pub fn result(id: &Id, result: impl Serialize) -> Self {
        Self::own(Some(id), None, "result", result)
    }

    pub fn error(id: Option<&Id>, code: ErrorCode, reason: &str) -> Self {
        Self::own(id, None, "error", ErrorData::new(code, format!("outvet: {reason}"), None))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// Its id, if it is a request.
    pub fn request_id(&self) -> Option<&Id> {
        self.id.as_ref().filter(|_| self.method.is_some())
    }

    /// The id of the request that it answers, if it is a response.
    pub fn response_id(&self) -> Option<&Id> {
        self.id.as_ref().filter(|_| self.method.is_none())
    }

    /// The id of the request that it cancels, if it is a cancellation.
    pub fn cancelled_id(&self) -> Option<Id> {
        if self.is(CANCELLED) { Id::of(&self.get(&["params", "requestId"])) } else { None }
    }

    /// The protocol's version, which a request names itself from the revision 2026-07-28 on.
    pub fn own_version(&self) -> Option<String> {
        self.get(&["params", "_meta", "io.modelcontextprotocol/protocolVersion"]).as_str().map(str::to_owned)
    }

    pub fn raw(&self, path: &[&str]) -> Option<&str> {
        path.iter().try_fold(self.text(), |text, key| members(text).get(*key).map(|&value| value.get()))
    }

    pub fn keys(&self, path: &[&str]) -> Vec<String> {
        members(self.raw(path).unwrap_or_default()).into_keys().collect()
    }

    /// What is missing, or is not strict JSON, reads as `null`.
    pub fn get(&self, path: &[&str]) -> Value {
        self.raw(path).and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    /// `value` is one line of JSON.
    pub fn set_raw(&mut self, path: &[&str], value: &str) {
        self.text = with_member(&self.text, path, value);
    }

    pub fn set(&mut self, path: &[&str], value: impl Serialize) {
        self.set_raw(path, &json!(value).to_string());
    }

    pub fn set_id(&mut self, id: Id) {
        self.set(&["id"], &id);
        self.id = Some(id);
    }
}
