//! The content of a turn of Chat Completions, Responses or Anthropic: text, or parts that name their type.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;

use super::draft::Draft;
use super::object::{Object, as_text};
use crate::chat::NativeApi::{Anthropic, Chat, Responses};
use crate::chat::{Role, ToolCall};

const LIKELY_IMAGE: &str = "image/jpeg";
const LIKELY_FILE: &str = "application/pdf";

/// Reads the member `name`, which may be missing.
pub(super) fn read_content(draft: &mut Draft, holder: &Object<'_>, name: &str) -> Result<(), String> {
    let Some(content) = holder.get(name) else { return Ok(()) };
    if let Some(text) = as_text(content)? {
        draft.add_text(&text);
        return Ok(());
    }
    if !content.get().starts_with('[') {
        return Err(format!("`{name}` must be text or a list of parts"));
    }
    holder.objects(name)?.iter().try_for_each(|part| read_part(draft, part))
}

pub(super) fn read_part(draft: &mut Draft, part: &Object<'_>) -> Result<(), String> {
    let kind = part.text("type")?.ok_or("a part needs a `type`, such as `text`")?;
    let known: &[&str] = match kind.as_str() {
        "text" | "input_text" | "output_text" => {
            draft.only_in(if kind == "text" { &[Chat, Anthropic] } else { &[Responses] }, &kind)?;
            draft.add_text(&part.required_text("text")?);
            &["type", "text"]
        }
        "refusal" => {
            draft.only_in(&[Chat, Responses], &kind)?;
            draft.add_text(&part.required_text("refusal")?);
            &["type", "refusal"]
        }
        "image_url" => {
            draft.only_in(&[Chat], &kind)?;
            if let Ok(url) = part.required_text("image_url") {
                draft.add_url(url, LIKELY_IMAGE, None);
            } else {
                let image = part.object("image_url")?;
                draft.add_url(image.required_text("url")?, LIKELY_IMAGE, None);
                note_detail(draft, &image)?;
            }
            &["type", "image_url"]
        }
        "input_image" => {
            draft.only_in(&[Responses], &kind)?;
            match part.text("image_url")? {
                Some(url) => draft.add_url(url, LIKELY_IMAGE, None),
                None => draft.add_essential("file_id"),
            }
            note_detail(draft, part)?;
            &["type", "image_url", "file_id", "detail"]
        }
        "input_audio" => {
            draft.only_in(&[Chat], &kind)?;
            let audio = part.object("input_audio")?;
            let media_type = format!("audio/{}", audio.required_text("format")?);
            draft.add_data(media_type, audio.required_text("data")?, None);
            &["type", "input_audio"]
        }
        "file" => {
            draft.only_in(&[Chat], &kind)?;
            read_file(draft, &part.object("file")?)?;
            &["type", "file"]
        }
        "input_file" => {
            draft.only_in(&[Responses], &kind)?;
            read_file(draft, part)?;
            &["type", "file_data", "file_url", "file_id", "filename"]
        }
        "image" | "document" => {
            draft.only_in(&[Anthropic], &kind)?;
            let likely_type = if kind == "image" { LIKELY_IMAGE } else { LIKELY_FILE };
            read_source(draft, &part.object("source")?, likely_type, part.text("title")?)?;
            &["type", "source", "title"]
        }
        "tool_use" if draft.message.role == Role::Assistant => {
            draft.only_in(&[Anthropic], &kind)?;
            let arguments = part.get("input").map_or("{}", RawValue::get);
            let call = ToolCall::new(part.required_text("id")?, part.required_text("name")?, arguments);
            draft.message.tool_calls.push(call);
            &["type", "id", "name", "input"]
        }
        "tool_use" => return Err("only a turn of the assistant's can have a `tool_use`".to_owned()),
        "tool_result" => return Err("only a turn of the user's can have a `tool_result`".to_owned()),
        "thinking" | "redacted_thinking" => {
            // Mistral has a part of this name too, with a list inside.
            draft.only_in(if part.text("thinking").is_ok() { &[Anthropic] } else { &[Chat] }, &kind)?;
            draft.add_extra("thinking");
            return Ok(());
        }
        "search_result" => {
            draft.prefer(Anthropic);
            draft.add_essential(&kind);
            for block in part.objects("content")? {
                draft.add_text(&block.text("text")?.unwrap_or_default());
            }
            return Ok(());
        }
        // A newer kind of part. Only its name tells whose it is.
        other => {
            let is_anthropic = ["_tool_use", "_result", "_upload", "_reference"].iter().any(|end| other.ends_with(end));
            draft.prefer(if is_anthropic { Anthropic } else { Chat });
            draft.add_essential(other);
            return Ok(());
        }
    };
    draft.add_extras_of(part, known);
    Ok(())
}

/// Anthropic's `tool_result` block.
pub(super) fn read_result(block: &Object<'_>) -> Result<Draft, String> {
    let mut draft = Draft::new(Role::Tool, &[Anthropic]);
    draft.message.tool_call_id = Some(block.required_text("tool_use_id")?);
    draft.message.is_error = block.is_true("is_error");
    read_content(&mut draft, block, "content")?;
    draft.add_extras_of(block, &["type", "tool_use_id", "is_error", "content"]);
    Ok(draft)
}

fn note_detail(draft: &mut Draft, image: &Object<'_>) -> Result<(), String> {
    if image.text("detail")?.is_some_and(|detail| detail != "auto") {
        draft.add_extra("detail");
    }
    Ok(())
}

fn read_file(draft: &mut Draft, file: &Object<'_>) -> Result<(), String> {
    match file.text("file_data")?.or(file.text("file_url")?) {
        Some(url) => draft.add_url(url, LIKELY_FILE, file.text("filename")?),
        None if file.has("file_id") => draft.add_essential("file_id"),
        None => return Err("a file needs `file_data`, `file_url` or `file_id`".to_owned()),
    }
    Ok(())
}

fn read_source(draft: &mut Draft, source: &Object<'_>, likely_type: &str, name: Option<String>) -> Result<(), String> {
    match source.required_text("type")?.as_str() {
        "base64" => draft.add_data(source.required_text("media_type")?, source.required_text("data")?, name),
        "text" => draft.add_data("text/plain".into(), BASE64_STANDARD.encode(source.required_text("data")?), name),
        "url" => draft.add_url(source.required_text("url")?, likely_type, name),
        "file" => draft.add_essential("file_id"),
        other => draft.add_essential(&format!("a source of type {other}")),
    }
    Ok(())
}
