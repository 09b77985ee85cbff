//! What a run did otherwise than planned, for the client and for the log.

use axum::http::{HeaderMap, HeaderValue};

/// A proxy may allow an answer's headers as little as 4 KiB in all.
const MOST_HEADERS: usize = 8;
const LONGEST_HEADER: usize = 300;

/// One `x-outvet-warning` for each.
pub fn add_headers(headers: &mut HeaderMap, warnings: &[String]) {
    let mut values: Vec<String> = warnings.iter().take(MOST_HEADERS).map(|warning| header_text(warning)).collect();
    if warnings.len() > MOST_HEADERS {
        values.push(format!("and {} more", warnings.len() - MOST_HEADERS));
    }
    for value in values.into_iter().flat_map(HeaderValue::try_from) {
        headers.append("x-outvet-warning", value);
    }
}

/// Printable ASCII, which every HTTP client reads alike.
fn header_text(warning: &str) -> String {
    let mut text = String::new();
    for character in warning.chars() {
        match character {
            ' '..='~' => text.push(character),
            _ => text.extend(character.escape_default()),
        }
    }
    if text.len() > LONGEST_HEADER {
        text.truncate(LONGEST_HEADER);
        text.push_str("...");
    }
    text
}

/// The provider's own words follow the colon. They may quote the prompt, which the log must not hold.
pub fn for_log(warnings: &[String]) -> Vec<String> {
    let own_words = |warning: &String| warning.split(": ").next().unwrap_or_default().to_owned();
    warnings.iter().map(own_words).collect()
}
