//! The kinds of file, and those that are one document each.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::Encoding;
use outvet::{Attachment, Sources};

use super::decode::decode;
use super::{html, pdf};
use crate::record::Text;

pub(super) const LONGEST_TEXT: usize = Sources::MAX_BYTES;
const LARGEST_PDF_OR_IMAGE: usize = 50 << 20;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Text,
    Html,
    Pdf,
    Image,
    Jsonl,
    Csv,
}

impl Kind {
    pub fn of(path: &Path) -> Result<Self, String> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "txt" | "text" | "md" | "markdown" => Ok(Self::Text),
            "html" | "htm" | "xhtml" => Ok(Self::Html),
            "pdf" => Ok(Self::Pdf),
            "png" | "jpg" | "jpeg" | "gif" | "webp" => Ok(Self::Image),
            "jsonl" | "ndjson" => Ok(Self::Jsonl),
            "csv" | "tsv" => Ok(Self::Csv),
            _ => Err("unknown kind of file; its name has to end in .txt, .md, .html, .pdf, .png, .jpg, .gif, .webp, \
                      .jsonl, .csv or .tsv"
                .to_owned()),
        }
    }

    fn most_bytes(self) -> usize {
        if matches!(self, Self::Pdf | Self::Image) { LARGEST_PDF_OR_IMAGE } else { LONGEST_TEXT }
    }
}

pub(super) fn unreadable(error: io::Error) -> String {
    format!("the file cannot be read: {error}")
}

pub(super) fn too_large(what: &str, most_bytes: usize) -> String {
    format!("the {what} is larger than the limit of {} MiB", most_bytes >> 20)
}

pub(super) fn open(path: &Path) -> Result<File, String> {
    let metadata = path.metadata().map_err(unreadable)?;
    if metadata.is_dir() {
        path.read_dir().map_err(|error| format!("the folder cannot be read: {error}"))?;
    }
    // Opening a pipe would wait until something writes to it.
    if !metadata.is_file() {
        return Err("it is not a regular file; save what a pipe gives to a file first".to_owned());
    }
    if metadata.len() == 0 {
        return Err("the file is empty".to_owned());
    }
    File::open(path).map_err(unreadable)
}

pub(super) fn read(file: File, kind: Kind, encoding: &'static Encoding) -> Result<Text, String> {
    let limit = kind.most_bytes() as u64;
    if file.metadata().map_err(unreadable)?.len() > limit {
        return Err(too_large("file", kind.most_bytes()));
    }
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    convert(bytes, kind, encoding)
}

pub(super) fn convert(bytes: Vec<u8>, kind: Kind, encoding: &'static Encoding) -> Result<Text, String> {
    if bytes.is_empty() {
        return Err("the file is empty".to_owned());
    }
    if bytes.len() > kind.most_bytes() {
        return Err(too_large("file", kind.most_bytes()));
    }
    let content = match kind {
        Kind::Text => Text { text: decode(&bytes, encoding)?, attachment: None },
        Kind::Html => Text { text: html::text(&decode(&bytes, encoding)?), attachment: None },
        Kind::Pdf => pdf::read(bytes)?,
        Kind::Image => Text { text: String::new(), attachment: Some(image(&bytes)?) },
        Kind::Jsonl | Kind::Csv => return Err("the file holds rows, and is not one document".to_owned()),
    };
    if content.text.len() > LONGEST_TEXT {
        return Err(too_large("file's text", LONGEST_TEXT));
    }
    if content.attachment.is_none() && content.text.trim().is_empty() {
        return Err("the file is empty: it has no text".to_owned());
    }
    Ok(content)
}

/// The first bytes give the type, since providers refuse a PNG that is called a JPEG.
fn image(bytes: &[u8]) -> Result<Attachment, String> {
    let media_type = match bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return Err("the file is not a PNG, JPEG, GIF or WebP image".to_owned()),
    };
    Ok(Attachment::from_bytes(media_type, bytes))
}
