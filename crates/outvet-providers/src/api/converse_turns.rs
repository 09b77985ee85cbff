//! The turns of a conversation as Converse spells them, and the rules that it has for the whole.

use std::collections::BTreeSet;

use outvet::{Message, Role};
use serde_json::{Value, json};

use super::body::without_nulls;
use super::part::{Media, Part, Source, parts};
use super::turns::arguments_object;

/// Stands where the API demands text and there is none, as for an empty reply that is sent back with feedback.
const NO_TEXT: &str = "…";

/// For each media type, the kind of its block and the name of its format.
const FORMATS: &[(&str, &str, &str)] = &[
    ("image/png", "image", "png"),
    ("image/jpeg", "image", "jpeg"),
    ("image/gif", "image", "gif"),
    ("image/webp", "image", "webp"),
    ("application/pdf", "document", "pdf"),
    ("application/msword", "document", "doc"),
    ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", "document", "docx"),
    ("application/vnd.ms-excel", "document", "xls"),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "document", "xlsx"),
];

pub(super) fn turn(message: &Message) -> Result<Value, String> {
    Ok(json!({"role": message.role, "content": blocks(message)?}))
}

pub(super) fn calls(message: &Message) -> Result<Value, String> {
    let mut blocks = blocks(message)?;
    for call in &message.tool_calls {
        blocks.push(json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": arguments_object(call)?}}));
    }
    Ok(json!({"role": Role::Assistant, "content": blocks}))
}

pub(super) fn result(message: &Message) -> Result<Value, String> {
    let mut content = blocks(message)?;
    if content.is_empty() {
        content.push(json!({"text": NO_TEXT}));
    }
    let result = without_nulls(json!({
        "toolUseId": message.tool_call_id,
        "content": content,
        "status": message.is_error.then_some("error"),
    }));
    Ok(json!({"role": Role::User, "content": [{"toolResult": result}]}))
}

/// Roles have to alternate, no turn may be empty, and a document needs text beside it and a name of its own.
pub(super) fn arrange(turns: Vec<Value>) -> Vec<Value> {
    let mut joined: Vec<(Value, Vec<Value>)> = Vec::new();
    for mut turn in turns {
        let Value::Array(mut blocks) = turn["content"].take() else { continue };
        match joined.last_mut() {
            Some((role, earlier)) if *role == turn["role"] => earlier.append(&mut blocks),
            _ => joined.push((turn["role"].take(), blocks)),
        }
    }
    let mut documents = 0;
    let complete = |(role, mut blocks): (Value, Vec<Value>)| {
        let has = |kind: &str| blocks.iter().any(|block| block.get(kind).is_some());
        if blocks.is_empty() || (has("document") && !has("text")) {
            blocks.push(json!({"text": NO_TEXT}));
        }
        name_documents(&mut blocks, &mut documents);
        Value::from_iter([("role", role), ("content", blocks.into())])
    };
    joined.into_iter().map(complete).collect()
}

/// The API refuses earlier calls unless the request declares tools, so these are declared by name alone.
pub(super) fn called_tools(messages: &[Message]) -> Option<Value> {
    let names: BTreeSet<_> = messages.iter().flat_map(|message| &message.tool_calls).map(|call| &call.name).collect();
    let declare = |name| json!({"toolSpec": {"name": name, "inputSchema": {"json": {"type": "object"}}}});
    (!names.is_empty()).then(|| json!({"tools": names.into_iter().map(declare).collect::<Value>()}))
}

/// The API refuses blank text.
fn blocks(message: &Message) -> Result<Vec<Value>, String> {
    let is_blank = |part: &Part<'_>| matches!(part, Part::Text(text) if text.trim().is_empty());
    let blocks = parts(message)?.into_iter().filter(|part| !is_blank(part)).map(|part| match part {
        Part::Text(text) => Ok(json!({"text": text})),
        Part::Media(media) => media_block(&media).ok_or_else(|| media.refused_by("Bedrock")),
    });
    blocks.collect()
}

fn media_block(media: &Media<'_>) -> Option<Value> {
    let (_, kind, format) = FORMATS.iter().find(|(media_type, ..)| *media_type == media.attachment.media_type)?;
    let source = match media.source {
        Source::Base64(data) => json!({"bytes": data}),
        Source::Url(url) if url.starts_with("s3://") => json!({"s3Location": {"uri": url}}),
        Source::Url(_) => return None,
    };
    Some(json!({*kind: {"format": format, "source": source}}))
}

/// A file's own name is not used: few characters are allowed, and AWS warns that a model may obey it.
fn name_documents(blocks: &mut [Value], count: &mut usize) {
    for block in blocks {
        if let Some(document) = block.get_mut("document") {
            *count += 1;
            document["name"] = format!("document-{count}").into();
        } else if let Some(Value::Array(inner)) = block.pointer_mut("/toolResult/content") {
            name_documents(inner, count);
        }
    }
}
