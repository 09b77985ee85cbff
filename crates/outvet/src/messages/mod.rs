//! The built-in wording, one catalogue for each language.
//!
//! A line is `key = text`, with `{name}` for an argument. The suggestions of an error are `key.1`, `key.2` and so on.

use std::fmt::{Display, Write};
use std::sync::OnceLock;

use foldhash::HashMap;

use crate::report::{Issue, Stage};

pub(crate) type Arguments<'a> = &'a [(&'a str, &'a dyn Display)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    English,
}

const CATALOGUES: [(&str, Language, &str); 1] = [("en", Language::English, include_str!("en.txt"))];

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
        let template = self.catalogue().get(key);
        debug_assert!(template.is_some(), "no message `{key}`");
        fill(template.unwrap_or(&key), arguments)
    }

    /// "a or b or c".
    pub fn either(self, options: impl Iterator<Item = String>) -> String {
        options.reduce(|a, b| self.say("either", &[("a", &a), ("b", &b)])).unwrap_or_default()
    }

    /// An issue with the message `key` and its suggestions.
    pub fn issue(self, stage: Stage, kind: &'static str, key: &str, arguments: Arguments<'_>) -> Issue {
        let suggestions = (1..).map_while(|n| self.catalogue().get(format!("{key}.{n}").as_str()));
        let suggestions = suggestions.map(|template| fill(template, arguments)).collect();
        Issue { suggestions, ..Issue::new(stage, kind, self.say(key, arguments)) }
    }
}

/// One pass, so that an argument is never taken for a placeholder.
fn fill(template: &str, arguments: Arguments<'_>) -> String {
    let mut text = String::with_capacity(template.len() + 32);
    for (i, piece) in template.split('{').enumerate() {
        let placeholder = piece.split_once('}').filter(|_| i > 0);
        match placeholder.and_then(|(name, rest)| Some((arguments.iter().find(|(known, _)| *known == name)?.1, rest))) {
            Some((argument, rest)) => _ = write!(text, "{argument}{rest}"),
            None => text.extend([if i > 0 { "{" } else { "" }, piece]),
        }
    }
    text
}
