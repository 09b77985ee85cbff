//! The text as the check reads it: normalised, with each name found and masked so that no cue or digit in it counts.

use std::ops::Range;

use crate::text::{is_ordinary, normalise};
use crate::vocabulary::Table;

/// A place where the text has a name or an alias of the vocabulary.
pub(super) struct Mention {
    pub span: Range<usize>,
    pub entry: usize,
    pub is_alias: bool,
}

pub(super) struct Text {
    /// The normalised text, in which every byte of a name is `@`.
    pub masked: String,
    pub mentions: Vec<Mention>,
    /// For each byte of `masked`, and for its end, the offset in the original text.
    origins: Vec<u32>,
}

impl Text {
    pub fn new(original: &str, names: &Table) -> Self {
        let mut plain = String::with_capacity(original.len());
        let mut origins = Vec::with_capacity(original.len() + 1);
        let mut characters = original.char_indices().peekable();
        while let Some((start, c)) = characters.next() {
            let combines = |c: char| matches!(c, '\u{300}'..='\u{36f}' | '\u{1160}'..='\u{11ff}' | '\u{3099}' | '\u{309a}' | 'ﾞ' | 'ﾟ');
            while characters.next_if(|(_, next)| combines(*next)).is_some() {}
            let end = characters.peek().map_or(original.len(), |(at, _)| *at);
            match c {
                // A circled number is a bullet; normalised, it would join the amount after it.
                '①'..='⓿' | '…' | '‥' => plain.push('・'),
                '\r' => {}
                _ if end - start == c.len_utf8() && is_ordinary(c) => plain.push(c.to_ascii_lowercase()),
                _ => plain.push_str(&normalise(&original[start..end])),
            }
            origins.resize(plain.len(), start as u32);
        }
        origins.push(original.len() as u32);
        let mentions =
            find_mentions(&plain, names, |span| &original[origins[span.start] as usize..origins[span.end] as usize]);
        let mut masked = String::with_capacity(plain.len());
        let mut from = 0;
        for mention in &mentions {
            push_unmarked(&mut masked, &plain[from..mention.span.start]);
            masked.extend(std::iter::repeat_n('@', mention.span.len()));
            from = mention.span.end;
        }
        push_unmarked(&mut masked, &plain[from..]);
        Self { masked, mentions, origins }
    }

    pub fn original(&self, span: Range<usize>) -> Range<usize> {
        self.origins[span.start] as usize..self.origins[span.end] as usize
    }

    /// Sentences, list items and table rows.
    pub fn sentences(&self) -> Vec<Range<usize>> {
        let text = &self.masked;
        let mut sentences = Vec::new();
        let mut start = 0;
        let mut in_row = text.trim_start_matches(' ').starts_with('|');
        for (at, c) in text.char_indices().filter(|(_, c)| matches!(c, '\n' | '。' | '!' | '?' | ';' | '.')) {
            let before = &text[start..at];
            let after = &text[at + c.len_utf8()..];
            let abbreviated = || {
                ["approx", " vs", "e.g", "i.e", "u.s", " est"].iter().any(|word| before.ends_with(word))
                    || before.len() < 3
            };
            let ends = match c {
                '\n' => true,
                '.' => {
                    !in_row
                        && !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.')
                        && !before.ends_with('.')
                        && !abbreviated()
                }
                _ => !in_row,
            };
            if ends {
                sentences.extend((!before.trim().is_empty()).then_some(start..at));
                start = at + c.len_utf8();
                in_row = c == '\n' && after.trim_start_matches(' ').starts_with('|');
            }
        }
        sentences.push(start..text.len());
        sentences
    }
}

/// Markdown's marks read as spaces, and a tab as the edge of a table's cell.
fn push_unmarked(masked: &mut String, mut text: &str) {
    while let Some(at) = text.bytes().position(|byte| matches!(byte, b'@' | b'*' | b'_' | b'`' | b'"' | b'\t')) {
        masked.extend([&text[..at], if text.as_bytes()[at] == b'\t' { "|" } else { " " }]);
        text = &text[at + 1..];
    }
    masked.push_str(text);
}

/// Names are matched without their spaces, which Korean and Japanese writers place freely.
fn find_mentions<'o>(plain: &str, names: &Table, as_written: impl Fn(&Range<usize>) -> &'o str) -> Vec<Mention> {
    let mut compact = String::with_capacity(plain.len());
    let mut origins = Vec::with_capacity(plain.len());
    for word in plain.split(|c: char| c.is_whitespace() && c != '\n') {
        let start = word.as_ptr().addr() - plain.as_ptr().addr();
        compact.push_str(word);
        origins.extend(start as u32..(start + word.len()) as u32);
    }
    let mut mentions = Vec::new();
    let mut from = 0;
    let Some(finder) = names.finder() else { return mentions };
    let mut limit = compact.len();
    while from < compact.len() {
        let Some(found) = finder.find(aho_corasick::Input::new(&compact).span(from..limit)) else {
            if limit == compact.len() {
                break;
            }
            // No shorter name starts here, so the search moves on.
            from += 1;
            limit = compact.len();
            continue;
        };
        let span = origins[found.start()] as usize..origins[found.end() - 1] as usize + 1;
        let before = &plain[..span.start];
        let own = &plain[span.clone()];
        let after = &plain[span.end..];
        if splits_a_word(before, own) {
            from = found.start() + 1;
            limit = compact.len();
        } else if splits_a_word(own, after) {
            // A shorter name may start at the same place.
            from = found.start();
            limit = found.end() - 1;
        } else {
            let spelling = names.found(found.pattern().as_usize(), as_written(&span));
            mentions.push(Mention { span, entry: spelling.entry, is_alias: spelling.is_alias() });
            from = found.end();
            limit = compact.len();
        }
    }
    mentions
}

fn splits_a_word(left: &str, right: &str) -> bool {
    let (Some(a), Some(b)) = (left.chars().next_back(), right.chars().next()) else { return false };
    (a.is_ascii_alphabetic() && b.is_ascii_alphabetic()) || (a.is_ascii_digit() && b.is_ascii_digit())
}

/// The last `bytes` or so of `text`. Cues are looked for only this near, which keeps the check linear.
pub(super) fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

pub(super) fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// `text` without its closed parentheses, its quotation marks and the commas of its numbers, and with each name as one
/// `@`.
pub(super) fn bare(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut open = Vec::new();
    for (at, c) in text.char_indices() {
        match c {
            '(' => {
                open.push(kept.len());
                kept.push(c);
            }
            ')' => match open.pop() {
                Some(start) => kept.truncate(start),
                None => kept.push(c),
            },
            '@' | ' ' if kept.ends_with(c) => {}
            '「' | '」' | '『' | '』' | '【' | '】' | '“' | '”' | '‘' | '[' | ']' => {}
            '’' => kept.push('\''),
            ',' if kept.ends_with(|c: char| c.is_ascii_digit())
                && text[at + 1..].starts_with(|c: char| c.is_ascii_digit()) => {}
            _ => kept.push(c),
        }
    }
    kept
}
