//! A request's messages, as turns that any provider can be sent.

use std::borrow::Cow;

use outvet::{Attachment, Message, Role, Value};
use outvet_providers::forward::OpenAi;

use crate::refusal::Refusal;

pub const APIS: &str = "`openai:` is Responses, and `openai-chat:` is Chat Completions";

pub fn needs_same_api(param: &'static str, what: &str) -> Refusal {
    Refusal::invalid(
        param,
        format!("{what} can only go to an upstream of the same API, and this one has another ({APIS})"),
    )
}

/// The system text that opens the request, and the turns after it.
pub fn split(api: OpenAi, body: &Value) -> Result<(Vec<String>, Cow<'_, [Value]>), Refusal> {
    let name = if api == OpenAi::Chat { "messages" } else { "input" };
    let mut notes: Vec<String> = body["instructions"].as_str().map(str::to_owned).into_iter().collect();
    let all = match &body[name] {
        Value::String(_) if api == OpenAi::Responses => {
            let turn = [("role", "user".into()), ("content", body[name].clone())].into_iter().collect();
            return Ok((notes, vec![Value::Object(turn)].into()));
        }
        Value::Array(all) => all,
        _ => return Err(Refusal::invalid(name, format!("`{name}` must be a list of messages"))),
    };
    let opening = all.iter().take_while(|turn| matches!(turn["role"].as_str(), Some("system" | "developer"))).count();
    for turn in &all[..opening] {
        notes.push(translate(turn)?.content);
    }
    if opening == all.len() {
        return Err(Refusal::invalid(name, format!("`{name}` has no turn of the user's")));
    }
    Ok((notes, all[opening..].into()))
}

pub fn translate(turn: &Value) -> Result<Message, Refusal> {
    let calls_tools = turn["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty());
    let role = match turn["role"].as_str() {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") if !calls_tools => Role::Assistant,
        _ => return Err(needs_same_api("messages", "a tool's call or result, or any item but a message,")),
    };
    let parts = match &turn["content"] {
        Value::String(text) => return Ok(Message::new(role, text)),
        Value::Array(parts) => parts,
        _ => return Err(Refusal::invalid("messages", "a message's `content` must be text or a list of parts")),
    };
    let texts: Vec<&str> = parts.iter().filter_map(|part| part["text"].as_str()).collect();
    let mut message = Message::new(role, texts.join("\n"));
    for part in parts.iter().filter(|part| part["text"].as_str().is_none()) {
        message.attachments.push(attachment(part).ok_or_else(|| needs_same_api("messages", "this kind of part"))?);
    }
    Ok(message)
}

fn attachment(part: &Value) -> Option<Attachment> {
    let file = part.get("file").unwrap_or(part);
    let image = part["image_url"].as_str().or(part["image_url"]["url"].as_str());
    let url = image.or(file["file_data"].as_str()).or(file["file_url"].as_str())?;
    let mut attachment = match url.strip_prefix("data:").map(|rest| rest.split_once(";base64,")) {
        Some(inline) => {
            let (media_type, data) = inline?;
            let mut attachment = Attachment::from_bytes(media_type, &[]);
            attachment.data = Some(data.to_owned());
            attachment
        }
        // The APIs do not say what is at an address. The provider fetches it and finds out.
        None if url.starts_with("http") => {
            Attachment::from_url(if image.is_some() { "image/jpeg" } else { "application/pdf" }, url)
        }
        None => return None,
    };
    attachment.name = file["filename"].as_str().map(str::to_owned);
    Some(attachment)
}
