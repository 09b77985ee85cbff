//! Keeps a match from cutting an email address or a host name.

use std::ops::Range;

/// The usual last labels of a host name, beside those of two letters.
const GENERIC_DOMAINS: &[&str] =
    &["app", "biz", "cloud", "com", "dev", "edu", "example", "gov", "info", "net", "org", "shop", "xyz"];

/// The most characters that a host name has.
const LONGEST_HOST: usize = 253;

/// Whether a part of a folded text is a different address from the one that stands there.
pub(super) fn is_cut(text: &str, span: &Range<usize>) -> bool {
    let found = &text[span.clone()];
    let first_word = found.split(|c| !in_address(c)).next().unwrap_or("");
    let before = &text[..span.start];
    let before = before.strip_suffix(['.', '-', '+', '_', '%', '\'']).unwrap_or(before);
    if first_word.contains('@') && before.ends_with(is_alphanumeric) {
        return true;
    }
    let found = found.strip_suffix(['.', '-']).unwrap_or(found);
    let last_word = found.rsplit(|c| !in_address(c)).next().unwrap_or("");
    let after = &text[span.start + found.len()..];
    let length = after.chars().take(LONGEST_HOST).take_while(|c| is_alphanumeric(*c) || matches!(c, '.' | '-')).count();
    let rest = after[..length].trim_end_matches(['.', '-']);
    let goes_on = rest.strip_prefix(['.', '-']).unwrap_or(rest).starts_with(is_alphanumeric);
    let is_host = last_word.contains('.') && (ends_in_domain(last_word) || ends_in_domain(rest));
    goes_on && (last_word.contains('@') || is_host)
}

fn is_alphanumeric(c: char) -> bool {
    c.is_ascii_alphanumeric()
}

fn in_address(c: char) -> bool {
    is_alphanumeric(c) || ".-+_%@".contains(c)
}

fn ends_in_domain(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(_, label)| {
        // The last word of `SDN.BHD.NO 53` is no country.
        let is_country = label.len() == 2 && label.bytes().all(|byte| byte.is_ascii_alphabetic()) && label != "no";
        is_country || GENERIC_DOMAINS.contains(&label)
    })
}
