//! The built-in wording, one catalogue for each language.
//!
//! A line is `key = text`, with `{name}` for an argument. The suggestions of an error are `key.1`, `key.2` and so on to `key.9`.

use std::fmt::{Display, Write};
use std::sync::OnceLock;

use foldhash::HashMap;

pub(crate) type Arguments<'a> = &'a [(&'a str, &'a dyn Display)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    English,
    Japanese,
    Korean,
}

const CATALOGUES: [(&str, Language, &str); 3] = [
    ("en", Language::English, include_str!("en.txt")),
    ("ja", Language::Japanese, include_str!("ja.txt")),
    ("ko", Language::Korean, include_str!("ko.txt")),
];

impl Language {
    pub fn codes() -> impl Iterator<Item = &'static str> {
        CATALOGUES.iter().map(|(code, ..)| *code)
    }

    pub fn from_code(code: &str) -> Option<Self> {
        CATALOGUES.iter().find(|(known, ..)| known.eq_ignore_ascii_case(code)).map(|(_, language, _)| *language)
    }

    fn catalogue(self) -> &'static HashMap<&'static str, &'static str> {
        static PARSED: [OnceLock<HashMap<&str, &str>>; CATALOGUES.len()] = [const { OnceLock::new() }; _];
        PARSED[self as usize]
            .get_or_init(|| CATALOGUES[self as usize].2.lines().filter_map(|line| line.split_once(" = ")).collect())
    }

    pub fn say(self, key: &str, arguments: Arguments<'_>) -> String {
        fill(self.template(key), arguments)
    }

    /// A message before its arguments are filled in.
    pub fn template(self, key: &str) -> &str {
        let template = self.catalogue().get(key);
        debug_assert!(template.is_some(), "no message `{key}`");
        template.copied().unwrap_or(key)
    }

    /// "a or b or c".
    pub fn either(self, options: impl Iterator<Item = String>) -> String {
        options.reduce(|a, b| self.say("either", &[("a", &a), ("b", &b)])).unwrap_or_default()
    }

    /// The suggestions that go with the message `key`.
    pub fn suggestions(self, key: &str, arguments: Arguments<'_>) -> Vec<String> {
        let mut numbered = [key, ".1"].concat();
        let templates = ('1'..='9').map_while(|digit| {
            numbered.pop();
            numbered.push(digit);
            self.catalogue().get(numbered.as_str())
        });
        templates.map(|template| fill(template, arguments)).collect()
    }
}

/// Fills in the placeholders in one pass, so that an argument is never taken for one.
fn fill(template: &str, arguments: Arguments<'_>) -> String {
    let mut text = String::with_capacity(template.len() + 32);
    let mut rest = template;
    while let Some((before, after)) = split_at_byte(rest, b'{') {
        text += before;
        rest = after;
        if let Some((name, after)) = split_at_byte(after, b'}')
            && let Some((_, argument)) = arguments.iter().find(|(known, _)| *known == name)
        {
            _ = write!(text, "{argument}");
            rest = after;
        } else {
            text.push('{');
        }
    }
    text + rest
}

/// `str::split_once` for an ASCII character, which costs less to set up on so short a text.
#[inline]
fn split_at_byte(text: &str, byte: u8) -> Option<(&str, &str)> {
    let at = text.bytes().position(|own| own == byte)?;
    Some((&text[..at], &text[at + 1..]))
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    fn placeholders(language: Language) -> BTreeMap<&'static str, BTreeSet<&'static str>> {
        let names =
            |text: &'static str| text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).collect();
        language.catalogue().iter().map(|(key, text)| (*key, names(text))).collect()
    }

    #[test]
    fn every_catalogue_has_every_message_with_the_same_arguments() {
        for (_, language, text) in CATALOGUES {
            assert_eq!(placeholders(language), placeholders(Language::English));
            let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
            assert_eq!(lines.count(), language.catalogue().len(), "a line is repeated or malformed");
        }
    }

    #[test]
    fn no_sentence_is_left_in_english() {
        for language in [Language::Japanese, Language::Korean] {
            let sentences = language.catalogue().iter().filter(|(key, _)| **key != "type_null");
            for (key, text) in sentences {
                assert!(!text.is_ascii(), "{key}");
            }
        }
    }
}
