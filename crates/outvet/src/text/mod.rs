//! Small helpers for text that people and models read.

pub(crate) mod letter_case;

use std::borrow::Cow;

/// `text` cut to at most `limit` bytes and an ellipsis.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]).into() }
}

/// NFKC, in lower case.
pub fn normalise(text: &str) -> String {
    if text.chars().all(is_ordinary) { text.to_ascii_lowercase() } else { normalise_by_tables(text) }
}

fn normalise_by_tables(text: &str) -> String {
    icu_normalizer::ComposingNormalizer::new_nfkc().normalize(text).to_lowercase()
}

/// ASCII, and the commonest characters of Japanese and Korean. NFKC changes no text of these, and only ASCII has case.
#[inline]
pub(crate) fn is_ordinary(c: char) -> bool {
    c.is_ascii() || matches!(c, '、' | '。' | '「'..='】' | 'ぁ'..='ゖ' | 'ァ'..='ー' | '一'..='鿿' | '가'..='힣')
}

/// The form in which names are compared, which ignores width, case and spacing.
pub(crate) fn fold(text: &str) -> String {
    let mut folded = normalise(text);
    folded.retain(|c| !c.is_whitespace());
    folded
}

/// How far `written` is from `known`, if it is near enough to be a slip of the keyboard.
pub(crate) fn slip_distance(written: &str, known: &str) -> Option<usize> {
    if written.len().abs_diff(known.len()) > 12 || written.len() > 256 {
        return None;
    }
    let fold = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let written = fold(written);
    let known = fold(known);
    let allowed = match written.chars().count().max(known.chars().count()) {
        0..3 => 0,
        3..8 => 1,
        _ => 2,
    };
    let distance = rapidfuzz::distance::osa::distance(written.chars(), known.chars());
    (distance <= allowed).then_some(distance)
}

/// The known name that `written` is most likely a misspelling of.
pub(crate) fn near_miss<'k>(written: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let slips = known.into_iter().filter_map(|name| Some((slip_distance(written, name)?, name)));
    slips.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// The first `most` items, joined by commas, and how many were left out.
pub(crate) fn listed<S: AsRef<str>>(items: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| shorten(item.as_ref(), 120).into_owned()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{}, … (+{more})", shown.join(", ")),
    }
}

/// Turns byte offsets, asked for in rising order, into lines and columns that count code points.
pub(crate) struct Cursor<'t> {
    text: &'t str,
    offset: usize,
    pub line: usize,
    pub column: usize,
    pub position: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, offset: 0, line: 1, column: 1, position: 0 }
    }

    pub fn advance(&mut self, offset: usize) -> &Self {
        let offset = self.text.floor_char_boundary(offset).max(self.offset);
        let passed = &self.text[self.offset..offset];
        let length = passed.chars().count();
        self.position += length;
        match passed.rsplit_once('\n') {
            Some((before, line)) => {
                self.line += 1 + before.bytes().filter(|&byte| byte == b'\n').count();
                self.column = 1 + line.chars().count();
            }
            None => self.column += length,
        }
        self.offset = offset;
        self
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_tables_agree_on_every_ordinary_character() {
        let all: String = (char::MIN..=char::MAX).filter(|c| is_ordinary(*c)).collect();
        assert!(normalise(&all) == normalise_by_tables(&all));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(1000))]
        #[test]
        fn the_tables_agree_on_mixed_text(text in "[ -~、-ヿ가-갛一-丐]{0,6}[Ａ-Ｃｶﾞ\u{301}\u{11a8}Σ]?[a-cかハ]{0,2}") {
            prop_assert_eq!(normalise(&text), normalise_by_tables(&text));
        }
    }
}
