//! From bytes to text. A byte order mark or the caller names the encoding, and nothing is guessed.

use encoding_rs::Encoding;

pub(super) fn encoding_named(name: Option<&str>) -> Result<&'static Encoding, String> {
    let name = name.unwrap_or("utf-8").to_lowercase();
    let label = match name.as_str() {
        "cp932" => "windows-31j",
        "cp949" => "windows-949",
        other => other,
    };
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| format!("unknown encoding `{name}`; some known ones are utf-8, cp932, cp949 and windows-1252"))
}

/// The text, with every line break as `\n`.
pub(super) fn decode(bytes: &[u8], encoding: &'static Encoding) -> Result<String, String> {
    let (text, used, is_malformed) = encoding.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(wrong_encoding("file", used));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub(super) fn wrong_encoding(what: &str, encoding: &'static Encoding) -> String {
    format!(
        "the {what} is not {} text; save the file as UTF-8, or name its encoding with --encoding, \
         such as cp932, cp949, windows-1252 or utf-16le",
        encoding.name()
    )
}
