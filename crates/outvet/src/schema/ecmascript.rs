//! What an ECMAScript pattern means where Rust's engines, and `jsonschema_regex`, would read it otherwise.

const ANY: &str = r"[\s\S]";
const WORD: &str = "[A-Za-z0-9_]";
const CLASS_ESCAPES: [&str; 6] = [r"\d", r"\D", r"\s", r"\S", r"\w", r"\W"];

/// The same pattern, in the part of the syntax that both read alike.
pub(super) fn in_common_syntax(pattern: &str) -> String {
    let mut common = String::with_capacity(pattern.len());
    let mut rest = pattern;
    let mut previous = "";
    let mut in_class = false;
    // Whether `.` matches a line break, here and in each enclosing group.
    let mut dot_all = false;
    let mut enclosing = Vec::new();
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest, in_class));
        let joins_class_escape = || {
            !after.starts_with('-')
                && (CLASS_ESCAPES.contains(&previous) || CLASS_ESCAPES.iter().any(|escape| after.starts_with(escape)))
        };
        match token {
            _ if token.starts_with('\\') => push_escape(&mut common, token),
            "-" if in_class && joins_class_escape() => common.push_str(r"\-"),
            "[^]" => common.push_str(ANY),
            "[]" => common.push_str(r"[^\s\S]"),
            "." if dot_all && !in_class => common.push_str(ANY),
            "{" if !after.starts_with(|c: char| c.is_ascii_digit() || c == ',') => common.push_str(r"\{"),
            _ => common.push_str(token),
        }
        match token {
            "]" => in_class = false,
            _ if in_class => {}
            "[" => in_class = true,
            "(" => {
                enclosing.push(dot_all);
                if let Some((on, ends_group)) = dot_all_flag(after) {
                    dot_all = on;
                    // `(?s)` lasts beyond its own parentheses.
                    if ends_group && let Some(outer) = enclosing.last_mut() {
                        *outer = on;
                    }
                }
            }
            ")" => dot_all = enclosing.pop().unwrap_or(dot_all),
            _ => {}
        }
        previous = token;
        rest = after;
    }
    common
}

/// The bytes of the escape, the empty class or the character that `text` starts with.
fn token_length(text: &str, in_class: bool) -> usize {
    if let Some(class) = ["[^]", "[]"].into_iter().find(|class| !in_class && text.starts_with(class)) {
        return class.len();
    }
    if [r"\p{", r"\P{", r"\u{", r"\x{"].iter().any(|opening| text.starts_with(opening)) {
        return text.find('}').map_or(text.len(), |end| end + 1);
    }
    if surrogate_pair(text).is_some() {
        return r"\uD83D\uDE00".len();
    }
    let characters = if text.starts_with('\\') { 2 } else { 1 };
    text.chars().take(characters).map(char::len_utf8).sum()
}

fn push_escape(common: &mut String, escape: &str) {
    let escaped = &escape[1..];
    if let Some(character) = surrogate_pair(escape) {
        common.push(character);
    } else if escaped.starts_with(|c: char| c == '<' || c == '>' || !c.is_ascii()) {
        common.push_str(escaped);
    } else {
        common.push_str(escape);
    }
}

fn surrogate_pair(text: &str) -> Option<char> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix(r"\u")?, 16).ok();
    let character = char::decode_utf16([unit(0)?, unit(6)?]).next()?.ok()?;
    (character.len_utf16() == 2).then_some(character)
}

/// After the `(` of `(?s:`, `(?i-s:` or `(?s)`: whether it turns `s` on, and whether the group ends there.
fn dot_all_flag(group: &str) -> Option<(bool, bool)> {
    let group = group.strip_prefix('?')?;
    let (flags, rest) = group.split_at(group.find(|c: char| !c.is_ascii_lowercase() && c != '-')?);
    let (before, _) = flags.split_once('s')?;
    Some((!before.contains('-'), rest.starts_with(')')))
}

/// A translated pattern with ECMAScript's word boundaries, which know only ASCII, for the `regex` crate.
pub(super) fn with_ascii_boundaries(translated: &str) -> String {
    replace_boundaries(translated, r"(?-u:\b)", r"(?-u:\B)")
}

/// The same for `fancy_regex`, which cannot turn Unicode off.
pub(super) fn with_lookaround_boundaries(translated: &str) -> String {
    // Ignoring case would add `ſ` and the Kelvin sign to the class.
    let boundary = format!("(?-i:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))");
    replace_boundaries(translated, &boundary, &format!("(?!{boundary})"))
}

fn replace_boundaries(translated: &str, boundary: &str, no_boundary: &str) -> String {
    let pieces = translated.split(r"\\").map(|piece| piece.replace(r"\b", boundary).replace(r"\B", no_boundary));
    pieces.collect::<Vec<_>>().join(r"\\")
}
