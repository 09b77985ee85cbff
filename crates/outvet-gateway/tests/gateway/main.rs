//! The gateway over HTTP, in front of scripted servers. The Python tests beside these use the SDKs and a browser.

mod calling;
mod calls;
mod connections;
mod conversations;
mod evidence;
mod fallback;
mod messages;
mod playground;
mod responses;
mod serving;
mod upstream;
mod warnings;

use serde_json::{Value, json};

const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";
const MESSAGES: &str = "/v1/messages";
const QUESTION: &str = "Score the secret plan.";
const GOOD: &str = r#"{"score":7}"#;
const BAD: &str = r#"{"score":92}"#;

/// A request of the route's API that is held to a score of at most 10, with `more` fields.
fn request(route: &str, more: Value) -> Value {
    let properties = json!({"score": {"type": "integer", "maximum": 10}});
    let schema =
        json!({"type": "object", "properties": properties, "required": ["score"], "additionalProperties": false});
    let mut body = json!({"outvet": {"contract": schema}});
    body[if route == RESPONSES { "input" } else { "messages" }] = json!([{"role": "user", "content": QUESTION}]);
    for (name, value) in more.as_object().unwrap() {
        body[name] = value.clone();
    }
    body
}
