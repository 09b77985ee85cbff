//! A `tools/call` request.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::message::{Id, Message};

pub struct Call {
    pub id: Id,
    pub name: String,
    /// As the client wrote them.
    pub arguments: String,
    pub request: Message,
    /// The question to which a person said yes.
    pub approved: Option<String>,
}

#[derive(Deserialize)]
struct Request {
    params: Params,
}

#[derive(Deserialize)]
struct Params {
    name: String,
    arguments: Option<Box<RawValue>>,
}

impl Call {
    /// Fails if a server could find another name or other arguments in it, under a repeated key or one in another case.
    pub fn read(id: Id, request: Message) -> Result<Self, String> {
        let Request { params } = serde_json::from_str(request.text()).map_err(|error| error.to_string())?;
        let keys = request.keys(&["params"]);
        if keys.is_empty() {
            return Err("`params` must be an object".to_owned());
        }
        let imitates = |key: &str, known: &str| key != known && key.to_uppercase() == known.to_uppercase();
        if let Some(key) = keys.iter().find(|key| imitates(key, "name") || imitates(key, "arguments")) {
            return Err(format!("write the key `{key}` in lower case"));
        }
        let arguments = params.arguments.as_deref().map_or("{}", RawValue::get).to_owned();
        Ok(Self { id, name: params.name, arguments, request, approved: None })
    }
}
