//! What requests of Chat Completions and Responses have in common, for reading them.

use outvet::{Attachment, Message, Role, Value};

use super::served::{BadRequest, Turns};

/// Where one of the two APIs has its format.
pub struct FormatFields<'r> {
    /// The path of `holder`, for messages.
    pub name: &'static str,
    pub format: &'r Value,
    /// The object in which the API wants the schema.
    pub holder: &'r Value,
    /// The other API's field for the format. A schema there must not be overlooked.
    pub misplaced: &'r Value,
}

pub fn read_format<'r>(request: &Value, fields: FormatFields<'r>) -> Result<Option<&'r Value>, BadRequest> {
    let FormatFields { name, format, holder, misplaced } = fields;
    // llama.cpp's clients put a schema beside `json_object`.
    let holder = if format["schema"] == Value::Null { holder } else { format };
    let is_bare = format.as_object().is_some_and(|members| members.len() == 1);
    let is_free =
        *format == Value::Null || (is_bare && matches!(format["type"].as_str(), Some("text" | "json_object")));
    match &holder["schema"] {
        Value::Object(schema) if schema.get("outvet").is_none() => Ok(Some(holder)),
        Value::Null if is_free && *misplaced == Value::Null && request["text"]["schema"] == Value::Null => Ok(None),
        _ => Err(BadRequest::new(name, format!("`{name}.schema` must be a JSON Schema object"))),
    }
}

/// Reads the list of turns in the field `name`.
pub fn read_turns<'r>(request: &'r Value, name: &'static str) -> Result<Turns<'r>, BadRequest> {
    let Value::Array(all) = &request[name] else {
        return Err(BadRequest::new(name, format!("`{name}` must be a list of messages")));
    };
    let mut system = instructions(request);
    let opening = all.iter().take_while(|turn| matches!(turn["role"].as_str(), Some("system" | "developer"))).count();
    for turn in &all[..opening] {
        system.push(read_turn(turn)?.content);
    }
    if opening == all.len() {
        return Err(BadRequest::new(name, format!("`{name}` has no turn of the user's")));
    }
    Ok(Turns { system, native: all[opening..].into() })
}

pub fn instructions(request: &Value) -> Vec<String> {
    Vec::from_iter(request["instructions"].as_str().map(str::to_owned))
}

pub fn read_turn(turn: &Value) -> Result<Message, BadRequest> {
    let calls_tools = turn["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty());
    let role = match turn["role"].as_str() {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") if !calls_tools => Role::Assistant,
        _ => return Err(BadRequest::needs_same_api("messages", "a tool's call or result, or any item but a message,")),
    };
    let parts = match &turn["content"] {
        Value::String(text) => return Ok(Message::new(role, text)),
        Value::Array(parts) => parts,
        _ => return Err(BadRequest::new("messages", "a message's `content` must be text or a list of parts")),
    };
    let texts: Vec<&str> = parts.iter().filter_map(|part| part["text"].as_str()).collect();
    let mut message = Message::new(role, texts.join("\n"));
    for part in parts.iter().filter(|part| part["text"].as_str().is_none()) {
        message
            .attachments
            .push(attachment(part).ok_or_else(|| BadRequest::needs_same_api("messages", "this kind of part"))?);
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
