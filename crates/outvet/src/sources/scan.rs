//! A position in a folded text, with the small steps that the readers of numbers, dates and times are made of.

use std::ops::RangeInclusive;

/// A step that fails leaves the position as it was.
#[derive(Clone, Copy)]
pub(super) struct Scan<'t> {
    pub text: &'t str,
    pub at: usize,
}

/// A letter of a script that parts its words with spaces and adds no particles: Latin, Greek, Cyrillic or Armenian.
pub(super) fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic() || (matches!(c, 'À'..='\u{58f}' | '\u{1e00}'..='\u{1fff}') && c.is_alphabetic())
}

pub(super) fn is_hangul(c: char) -> bool {
    ('가'..='힣').contains(&c)
}

pub(super) fn is_kanji(c: char) -> bool {
    ('一'..='鿿').contains(&c)
}

impl<'t> Scan<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub fn before(&self) -> &'t str {
        &self.text[..self.at]
    }

    pub fn at_digit(&self) -> bool {
        self.text.as_bytes().get(self.at).is_some_and(u8::is_ascii_digit)
    }

    pub fn at_letter(&self) -> bool {
        self.rest().starts_with(is_letter)
    }

    /// Passes a word, a run of digits, or one other character.
    pub fn skip(&mut self) {
        let first = self.rest().chars().next().map_or(0, char::len_utf8);
        self.at += self.peek_word().len().max(self.peek_digits().len()).max(first);
    }

    /// Runs `read`, and keeps its progress only if it succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    /// Like `attempt`, after an optional space.
    pub fn spaced<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.attempt(|scan| {
            scan.eat(" ");
            read(scan)
        })
    }

    /// Whether `read` would succeed.
    pub fn sees<T>(mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> bool {
        read(&mut self).is_some()
    }

    /// Passes `literal`, unless that would stop inside a word.
    pub fn eat(&mut self, literal: &str) -> Option<()> {
        let after = self.rest().strip_prefix(literal)?;
        (!(literal.ends_with(is_letter) && after.starts_with(is_letter))).then(|| self.at += literal.len())
    }

    /// Passes the first of the literals that stands here.
    pub fn one_of(&mut self, literals: &[&'static str]) -> Option<&'static str> {
        let first = self.text.as_bytes().get(self.at);
        literals.iter().copied().find(|literal| literal.as_bytes().first() == first && self.eat(literal).is_some())
    }

    /// Like `one_of`, after an optional space.
    pub fn then(&mut self, literals: &[&'static str]) -> Option<&'static str> {
        self.spaced(|scan| scan.one_of(literals))
    }

    /// The meaning of the first row that has a literal that stands here.
    pub fn look_up<T: Copy>(&mut self, rows: &[(&[&'static str], T)]) -> Option<T> {
        rows.iter().find(|(literals, _)| self.one_of(literals).is_some()).map(|(_, meaning)| *meaning)
    }

    pub fn peek_word(&self) -> &'t str {
        let rest = self.rest();
        &rest[..rest.len() - rest.trim_start_matches(is_letter).len()]
    }

    /// Passes a word to which `meaning` gives one.
    pub fn word<T>(&mut self, meaning: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.at += word.len())
    }

    pub fn peek_digits(&self) -> &'t str {
        let rest = self.rest();
        &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()]
    }

    /// Passes a whole run of digits of such a length.
    pub fn digits(&mut self, length: RangeInclusive<usize>) -> Option<i32> {
        let digits = Some(self.peek_digits()).filter(|digits| length.contains(&digits.len()))?;
        digits.parse().ok().inspect(|_| self.at += digits.len())
    }

    /// Whether one of the marks comes next, and then a digit.
    pub fn goes_on(&self, marks: &[char]) -> bool {
        self.rest().strip_prefix(marks).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    }

    /// Whether a digit and then one of the marks came last.
    pub fn went_before(&self, marks: &[char]) -> bool {
        self.before().strip_suffix(marks).is_some_and(|before| before.ends_with(|c: char| c.is_ascii_digit()))
    }

    /// Passes the word for "ago" or "before", but not the start of 前後 or 전화.
    pub fn earlier(&mut self) -> Option<()> {
        self.attempt(|scan| {
            scan.then(&["ago", "前", "전"])?;
            let in_word = scan.rest().starts_with(|c| is_hangul(c) || "後半".contains(c));
            (!in_word || scan.rest().starts_with(['에', '까', '부', '쯤', '이', '입', '의'])).then_some(())
        })
    }

    /// Whether no noun can follow: what comes next is no word, or one that starts another part of the sentence.
    pub fn ends_phrase(mut self) -> bool {
        const OPENERS: &[&str] = &[
            "a", "about", "after", "also", "and", "around", "as", "at", "because", "before", "but", "by", "can", "for",
            "from", "i", "if", "in", "instead", "is", "it", "near", "on", "or", "please", "should", "since", "so",
            "sounds", "thanks", "that", "the", "then", "though", "through", "till", "to", "today", "tomorrow", "until",
            "via", "was", "we", "when", "which", "will", "with", "work", "works", "would",
        ];
        if self.at_letter() || self.goes_on(&['.', ':', '/']) || self.rest().starts_with('%') {
            return false;
        }
        self.eat(" ");
        !self.at_letter() || self.one_of(OPENERS).is_some()
    }
}
