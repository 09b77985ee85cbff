//! Whether two texts spell one name. They may differ in width, case and spacing, wherever those carry no meaning.

use icu_normalizer::ComposingNormalizer;

use crate::text::letter_case::{differs_only_in_style, is_cased};

const SIGNS: [char; 3] = ['-', '−', '–'];
const POINTS: [char; 2] = ['.', ','];
/// Words that make another word when they are joined to the next: `Not able`, `The rapist`.
const STANDALONE_WORDS: [&str; 2] = ["not", "the"];

pub(super) fn is_same_name(written: &str, known: &str) -> bool {
    let written = plain_forms(written);
    let known = plain_forms(known);
    if !keeps_spaces(&written, &known) || !keeps_spaces(&known, &written) {
        return false;
    }
    let mut characters = written.chars().filter(|c| !c.is_whitespace());
    let respaced: String =
        known.chars().filter_map(|c| if c.is_whitespace() { Some(c) } else { characters.next() }).collect();
    characters.next().is_none() && differs_only_in_style(&respaced, &known)
}

/// NFKC, but for what it would merge into a number: `m²` is `m2`, and `10²` is not `102`.
pub(super) fn plain_forms(text: &str) -> String {
    let nfkc = ComposingNormalizer::new_nfkc();
    let mut plain = String::with_capacity(text.len());
    let mut from = 0;
    for (at, c) in text.char_indices().filter(|(_, c)| is_set_apart(*c)) {
        let end = at + c.len_utf8();
        if text[..at].ends_with(char::is_numeric) || text[end..].starts_with(char::is_numeric) {
            plain.push_str(&nfkc.normalize(&text[from..at]));
            plain.push(c);
            from = end;
        }
    }
    plain + &nfkc.normalize(&text[from..])
}

/// Whether `c` is a superscript, a subscript, a fraction or a circled number.
fn is_set_apart(c: char) -> bool {
    matches!(c, '\u{2070}'..='\u{209f}' | '\u{2b0}'..='\u{2e4}' | '\u{1d2c}'..='\u{1dbf}')
        || (c.is_numeric() && !matches!(c, '0'..='9' | '０'..='９'))
}

/// Whether `other` has each space of `text` that carries meaning.
fn keeps_spaces(text: &str, other: &str) -> bool {
    let theirs: Vec<usize> = spaces(other).map(|(place, _)| place).collect();
    spaces(text).all(|(place, at)| {
        theirs.binary_search(&place).is_ok() || !separates(text[..at].trim_end(), text[at..].trim_start())
    })
}

/// For each run of spaces, how many other characters stand before it, and its offset.
fn spaces(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let visible = text.char_indices().filter(|(_, c)| !c.is_whitespace());
    let ends = (1..).zip(visible.map(|(at, c)| at + c.len_utf8()));
    ends.filter(|(_, end)| text[*end..].starts_with(char::is_whitespace))
}

/// Whether the two sides would read as something else without a space between them.
fn separates(before: &str, after: &str) -> bool {
    if after.starts_with(char::is_numeric) {
        return match (before.strip_suffix(SIGNS), before.strip_suffix(POINTS)) {
            // `1 - 10` is a range, and in `Freezer - 20` the dash is not a minus.
            (Some(lead), _) => !lead.trim_end().ends_with(char::is_numeric),
            // `No. 5` is `No.5`, and `1, 5` is not `1,5`.
            (_, Some(lead)) => !lead.ends_with(char::is_alphabetic),
            _ => before.ends_with(char::is_numeric),
        };
    }
    if let Some(rest) = after.strip_prefix(SIGNS).or(after.strip_prefix(POINTS)) {
        return rest.starts_with(char::is_numeric);
    }
    let last_word = before.rsplit(|c| !is_cased(c)).next().unwrap_or_default();
    if after.starts_with(is_cased) && STANDALONE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(last_word)) {
        return true;
    }
    // A very short word becomes a prefix or an ending of its neighbour: `In active use`, `Plan E`.
    let left = before.chars().rev().take(3).take_while(|c| is_cased(*c)).count();
    let right = after.chars().take(2).take_while(|c| is_cased(*c)).count();
    left > 0 && right > 0 && (left < 3 || right < 2)
}
