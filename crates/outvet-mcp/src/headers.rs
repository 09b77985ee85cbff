//! The HTTP headers that repeat parts of a request, from the revision 2026-07-28 on.

use base64::prelude::{BASE64_STANDARD, Engine};
use outvet::{Map, Value};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use rmcp::transport::common::http_header::{
    BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX, HEADER_MCP_METHOD, HEADER_MCP_NAME, HEADER_MCP_PARAM_PREFIX,
};

use crate::message::Message;

pub fn insert(headers: &mut HeaderMap, name: &str, text: &str) {
    let is_plain = text.trim() == text
        && text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && !(text.starts_with(BASE64_HEADER_PREFIX) && text.ends_with(BASE64_HEADER_SUFFIX));
    let value = if is_plain {
        HeaderValue::from_str(text)
    } else {
        format!("{BASE64_HEADER_PREFIX}{}{BASE64_HEADER_SUFFIX}", BASE64_STANDARD.encode(text)).parse()
    };
    if let (Ok(name), Ok(value)) = (name.parse::<HeaderName>(), value) {
        headers.insert(name, value);
    }
}

/// The method, and the name of what it acts on.
pub fn routing(message: &Message) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let Some(method) = message.method.as_deref() else { return headers };
    insert(&mut headers, HEADER_MCP_METHOD, method);
    let key = match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return headers,
    };
    if let Some(name) = message.get(&["params", key]).as_str() {
        insert(&mut headers, HEADER_MCP_NAME, name);
    }
    headers
}

/// Adds the arguments that their schema marks with `x-mcp-header`.
pub fn insert_arguments(headers: &mut HeaderMap, schema: &Value, arguments: &Value) {
    for (key, property) in schema["properties"].as_object().into_iter().flat_map(Map::iter) {
        let argument = &arguments[key];
        let text = match argument {
            Value::String(text) => text.clone(),
            Value::Bool(_) | Value::Number(_) => argument.to_string(),
            _ => {
                insert_arguments(headers, property, argument);
                continue;
            }
        };
        if let Some(name) = property["x-mcp-header"].as_str() {
            insert(headers, &format!("{HEADER_MCP_PARAM_PREFIX}{name}"), &text);
        }
    }
}
