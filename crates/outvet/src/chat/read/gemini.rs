//! The parts of a turn of Gemini's.

use serde_json::value::RawValue;

use super::draft::Draft;
use super::object::{Object, as_text};
use crate::chat::{NativeApi, Role, ToolCall};

/// Files at these addresses are open only to the account that uploaded them.
const UPLOADS: &str = "https://generativelanguage.googleapis.com/";

pub(super) fn read_part(draft: &mut Draft, part: &Object<'_>) -> Result<(), String> {
    if part.is_true("thought") {
        draft.add_extra("thought");
    } else if let Some(text) = part.text("text")? {
        draft.add_text(&text);
    } else if part.has("inlineData") {
        let blob = part.object("inlineData")?;
        // Gemini's Python SDK dumps bytes in base64's alphabet for URLs.
        let data = blob.required_text("data")?.replace('-', "+").replace('_', "/");
        draft.add_data(blob.required_text("mimeType")?, data, blob.text("displayName")?);
    } else if part.has("fileData") {
        let file = part.object("fileData")?;
        let url = file.required_text("fileUri")?;
        match file.text("mimeType")? {
            Some(media_type) if !url.starts_with(UPLOADS) => draft.add_url(url, &media_type, file.text("displayName")?),
            _ => draft.add_essential("fileData"),
        }
    } else if part.has("functionCall") && draft.message.role == Role::Assistant {
        let call = part.object("functionCall")?;
        let arguments = call.get("args").map_or("{}", RawValue::get);
        let id = call.text("id")?.unwrap_or_default();
        draft.message.tool_calls.push(ToolCall::new(id, call.required_text("name")?, arguments));
    } else if part.has("functionCall") || part.has("functionResponse") {
        return Err("a `functionCall` needs the role `model`, and a `functionResponse` the role `user`".to_owned());
    } else if let Some(kind) = part.other_keys(&["thought", "thoughtSignature"]).next() {
        draft.add_essential(kind);
    }
    draft.add_extras_of(part, &["text", "thought", "inlineData", "fileData", "functionCall"]);
    Ok(())
}

pub(super) fn read_result(part: &Object<'_>) -> Result<Draft, String> {
    let result = part.object("functionResponse")?;
    let mut draft = Draft::new(Role::Tool, &[NativeApi::Gemini]);
    draft.message.tool_call_id = result.text("id")?;
    draft.tool_name = Some(result.required_text("name")?);
    if let Some(whole) = result.get("response") {
        let response = result.object("response")?;
        let is_empty = |error: &RawValue| matches!(error.get(), "false" | "0" | "\"\"" | "[]" | "{}");
        draft.message.is_error = response.get("error").is_some_and(|error| !is_empty(error));
        // By convention one of these keys wraps the result, and any other object is the result itself.
        let wrapper = ["output", "error"].into_iter().find(|key| response.other_keys(&[key]).next().is_none());
        let content = wrapper.and_then(|key| response.get(key)).unwrap_or(whole);
        draft.message.content = as_text(content)?.unwrap_or_else(|| content.get().to_owned());
    }
    for part in result.objects("parts")? {
        read_part(&mut draft, &part)?;
    }
    draft.add_extras_of(&result, &["id", "name", "response", "parts"]);
    draft.add_extras_of(part, &["functionResponse"]);
    Ok(draft)
}
