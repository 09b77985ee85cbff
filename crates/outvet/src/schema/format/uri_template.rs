//! The URI templates of RFC 6570.

use super::is_positive_integer;

const OPERATORS: [char; 12] = ['+', '#', '.', '/', ';', '?', '&', '=', ',', '!', '@', '|'];

pub(super) fn is_uri_template(text: &str) -> bool {
    let mut rest = text;
    while let Some((literal, opened)) = rest.split_once('{') {
        let Some((expression, after)) = opened.split_once('}') else { return false };
        if !is_literal(literal) || !is_expression(expression) {
            return false;
        }
        rest = after;
    }
    is_literal(rest)
}

fn is_literal(text: &str) -> bool {
    let is_allowed = |byte: u8| !byte.is_ascii() || (byte.is_ascii_graphic() && !br#""<>\^`{|}"#.contains(&byte));
    text.bytes().all(is_allowed) && has_whole_escapes(text)
}

fn is_expression(text: &str) -> bool {
    let variables = text.strip_prefix(OPERATORS).unwrap_or(text);
    variables.split(',').all(is_variable)
}

/// A variable is a name, which `*` or a maximum length such as `:3` may follow.
fn is_variable(text: &str) -> bool {
    match text.split_once(':') {
        Some((name, length)) => is_name(name) && is_positive_integer(length) && length.len() <= 4,
        None => is_name(text.strip_suffix('*').unwrap_or(text)),
    }
}

fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'%');
    text.split('.').all(|part| !part.is_empty() && part.bytes().all(is_allowed)) && has_whole_escapes(text)
}

/// Whether two hexadecimal digits follow every `%`.
fn has_whole_escapes(text: &str) -> bool {
    text.split('%').skip(1).all(|escaped| escaped.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}
