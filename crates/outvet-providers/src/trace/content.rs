//! Whatever may quote a prompt or a reply. Nothing here is recorded unless the user has asked for content.

use outvet::{Issue, Message, Request};
use serde_json::{Value, json};

use super::names;
use super::settings::Settings;
use super::span::Span;

/// A collector drops a whole batch that is too large.
const LONGEST_TEXT_BYTES: usize = 16 << 10;

pub fn add_request(span: &mut Span, request: &Request) {
    if Settings::get().captures_content {
        span.set(names::SYSTEM_INSTRUCTIONS, json!([text_part(&request.system)]).to_string());
        span.set(names::INPUT_MESSAGES, request.messages.iter().map(message).collect::<Value>().to_string());
    }
}

pub fn add_reply(span: &mut Span, text: &str, finish_reason: &str) {
    if Settings::get().captures_content {
        let messages = json!([{"role": "assistant", "parts": [text_part(text)], "finish_reason": finish_reason}]);
        span.set(names::OUTPUT_MESSAGES, messages.to_string());
    }
}

/// A path can hold the model's own keys, and a message quotes values.
pub fn add_issues<'i>(span: &mut Span, issues: impl Iterator<Item = &'i Issue>) {
    if Settings::get().captures_content {
        span.extend(names::ERRORS, issues.map(|issue| format!("{:.200}: {:.1000}", issue.path, issue.message)));
    }
}

/// A provider's error can quote the prompt. Keys have been taken out of `message` already.
pub fn add_error(span: &mut Span, message: &str) {
    if Settings::get().captures_content {
        span.set(names::ERROR_MESSAGE, shortened(message));
    }
}

/// Attachments are left out, since a signed URL is a secret and a file is large.
fn message(message: &Message) -> Value {
    let mut parts = match &message.tool_call_id {
        Some(id) => vec![json!({"type": "tool_call_response", "id": id, "response": shortened(&message.content)})],
        None => vec![text_part(&message.content)],
    };
    for call in &message.tool_calls {
        let arguments = shortened(&call.arguments);
        parts.push(json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments}));
    }
    json!({"role": message.role.as_str(), "parts": parts})
}

fn text_part(text: &str) -> Value {
    json!({"type": "text", "content": shortened(text)})
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT_BYTES)]
}
