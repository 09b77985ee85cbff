//! Puts a parse error into words.

use super::decimal::MAX_DIGITS;
use super::parse::{Cause, ParseError};
use super::quoted;
use crate::error::{Error, Problem};
use crate::messages::{Arguments, Language};
use crate::text::shorten;

pub(crate) struct Wording {
    /// The error's type in a report.
    pub kind: &'static str,
    pub message: String,
    pub suggestions: Vec<String>,
}

impl ParseError {
    pub fn explain(&self, text: &str, language: Language) -> Wording {
        // The model never sees line numbers, so the message quotes the text around the place.
        let at = text.floor_char_boundary(self.at);
        let around = text.ceil_char_boundary(at.saturating_sub(30))..text.floor_char_boundary(at + 20);
        let near = quoted(text[around].trim());
        let detail = match &self.cause {
            Cause::ExpectedComma(closer) => closer.to_string(),
            Cause::TooDeep(limit) => limit.to_string(),
            Cause::NumberTooLarge => MAX_DIGITS.to_string(),
            Cause::DuplicateKey(key) => quoted(&shorten(key, 80)),
            _ => String::new(),
        };
        let (kind, key) = kind_and_message_key(&self.cause);
        let arguments: Arguments<'_> = &[("near", &near), ("detail", &detail)];
        Wording { kind, message: language.say(key, arguments), suggestions: language.suggestions(key, arguments) }
    }
}

fn kind_and_message_key(cause: &Cause) -> (&'static str, &'static str) {
    match cause {
        Cause::Truncated => ("truncated", "truncated"),
        Cause::ExpectedValue => ("json_invalid", "expected_value"),
        Cause::ExpectedKey => ("json_invalid", "expected_key"),
        Cause::ExpectedColon => ("json_invalid", "expected_colon"),
        Cause::ExpectedComma(_) => ("json_invalid", "expected_comma"),
        Cause::BadEscape => ("json_invalid", "bad_escape"),
        Cause::BadNumber => ("json_invalid", "bad_number"),
        Cause::TrailingText => ("json_invalid", "surrounding_text"),
        Cause::NotAllowed(repair) => ("json_invalid", repair.name()),
        Cause::NonFinite => ("non_finite_number", "non_finite_number"),
        Cause::LoneSurrogate => ("lone_surrogate", "lone_surrogate"),
        Cause::TooDeep(_) => ("limit_exceeded", "too_deep"),
        Cause::NumberTooLarge => ("limit_exceeded", "number_too_large"),
        Cause::DuplicateKey(_) => ("duplicate_key", "duplicate_key"),
    }
}

impl Problem {
    /// Broken JSON of the caller's own.
    pub(crate) fn json(text: &str, error: &ParseError) -> Self {
        let Wording { message, suggestions, .. } = error.explain(text, Language::English);
        Self { suggestion: suggestions.into_iter().next(), ..Self::new(message) }.at_offset(text, error.at)
    }
}

impl Error {
    pub(crate) fn json(text: &str, error: &ParseError) -> Self {
        Self::usage(Problem::json(text, error))
    }
}
