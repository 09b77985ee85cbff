//! What requests of Chat Completions and Responses have in common, for reading them.

use outvet::{Message, Role, Value};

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
    let others = [misplaced, &request["text"]["schema"], &request["output_config"]["format"]];
    match &holder["schema"] {
        Value::Object(schema) if schema.get("outvet").is_none() => Ok(Some(holder)),
        Value::Null if is_free && others.iter().all(|other| **other == Value::Null) => Ok(None),
        _ => Err(BadRequest::new(name, format!("`{name}.schema` must be a JSON Schema object"))),
    }
}

/// Reads the list of turns in the field `name`.
pub fn read_turns<'r>(request: &'r Value, name: &'static str) -> Result<Turns<'r>, BadRequest> {
    let Value::Array(all) = &request[name] else {
        return Err(BadRequest::new(name, format!("`{name}` must be a list of messages")));
    };
    let is_system = |turn: &&Value| matches!(turn["role"].as_str(), Some("system" | "developer"));
    let system_turns = all.iter().take_while(is_system).count();
    if system_turns == all.len() {
        return Err(BadRequest::new(name, format!("`{name}` has no turn of the user's")));
    }
    Ok(Turns { instructions: instructions(request), all: all.into(), system_turns })
}

pub fn instructions(request: &Value) -> Vec<Message> {
    Vec::from_iter(request["instructions"].as_str().map(|text| Message::new(Role::System, text)))
}
