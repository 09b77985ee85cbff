//! A message's attachments and words, as the parts that each API then spells in its own way.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use outvet::{Attachment, Message, Role};

pub enum Part<'p> {
    Text(String),
    Media(Media<'p>),
}

pub struct Media<'m> {
    pub attachment: &'m Attachment,
    pub source: Source<'m>,
}

#[derive(Clone, Copy)]
pub enum Source<'s> {
    Base64(&'s str),
    Url(&'s str),
}

impl Media<'_> {
    /// Its address, or its bytes as a `data:` URL.
    pub fn url(&self) -> String {
        match self.source {
            Source::Base64(data) => format!("data:{};base64,{data}", self.attachment.media_type),
            Source::Url(url) => url.to_owned(),
        }
    }

    /// OpenAI wants a name with every file, and goes by its extension.
    pub fn file_name(&self) -> String {
        let Attachment { name, media_type, .. } = self.attachment;
        name.clone().unwrap_or_else(|| format!("attachment.{}", media_type.rsplit('/').next().unwrap_or_default()))
    }

    pub fn refused_by(&self, api: &str) -> String {
        let way = if matches!(self.source, Source::Url(_)) { " by URL" } else { "" };
        format!("{api} takes no attachment of type {}{way}", self.attachment.media_type)
    }
}

/// Attachments come before the words, as the vendors advise.
pub fn parts(message: &Message) -> Result<Vec<Part<'_>>, String> {
    if !matches!(message.role, Role::User | Role::Tool) && !message.attachments.is_empty() {
        return Err("only a turn of the user's can have attachments".to_owned());
    }
    let has_words = !message.content.is_empty() || message.attachments.is_empty();
    let words = has_words.then(|| Ok(Part::Text(message.content.clone())));
    message.attachments.iter().map(part).chain(words).collect()
}

/// The whole message as text. Its error for any other attachment names the embedded model, so an API that takes only
/// text should use [`parts`] and [`Media::refused_by`] with its own name.
pub fn plain_text(message: &Message) -> Result<String, String> {
    let texts = parts(message)?.into_iter().map(|part| match part {
        Part::Text(text) => Ok(text),
        Part::Media(media) => Err(media.refused_by("the embedded model")),
    });
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n\n"))
}

fn part(attachment: &Attachment) -> Result<Part<'_>, String> {
    let source = match (&attachment.data, &attachment.url) {
        (Some(data), None) => Source::Base64(data),
        (None, Some(url)) => Source::Url(url),
        _ => return Err("an attachment needs either `data` or `url`".to_owned()),
    };
    // Few APIs take a text file as a file, and every model can read one as text.
    if let Source::Base64(data) = source
        && is_text(&attachment.media_type)
    {
        let name = attachment.name.as_deref().unwrap_or("attachment");
        let bytes = STANDARD.decode(data).map_err(|_| format!("the data of `{name}` is not base64"))?;
        let text = String::from_utf8(bytes).map_err(|_| format!("`{name}` is not UTF-8 text; save it as UTF-8"))?;
        return Ok(Part::Text(format!("<file name={name:?}>\n{}\n</file>", text.trim_start_matches('\u{feff}'))));
    }
    Ok(Part::Media(Media { attachment, source }))
}

fn is_text(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    essence.starts_with("text/") || matches!(essence.rsplit(['/', '+']).next(), Some("json" | "xml" | "yaml" | "toml"))
}
