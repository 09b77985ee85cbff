//! Puts syntax errors into words.

use std::ops::Range;

use super::Unreadable;
use crate::json::decimal::MAX_DIGITS;
use crate::json::parse::{Cause, ParseError};
use crate::json::quoted;
use crate::messages::{Arguments, Language};
use crate::report::{Issue, Stage};
use crate::text::shorten;

fn issue(language: Language, kind: &'static str, key: &str, arguments: Arguments<'_>, span: Range<usize>) -> Issue {
    language.issue(Stage::Syntax, kind, key, arguments).at("$".to_owned(), span)
}

pub(crate) fn explain(text: &str, fault: &Unreadable, language: Language) -> Issue {
    let plain = |kind, span: &Range<usize>| issue(language, kind, kind, &[], span.clone());
    match fault {
        Unreadable::Empty => plain("empty_reply", &(0..0)),
        Unreadable::NoValue => plain("no_json", &(0..text.len())),
        Unreadable::InvalidUtf8(at) => issue(language, "invalid_utf8", "invalid_utf8", &[("byte", at)], *at..*at),
        Unreadable::UnclosedReasoning(at) => plain("unclosed_reasoning", &(*at..text.len())),
        Unreadable::Ambiguous(span) => plain("ambiguous", span),
        Unreadable::UnknownMarker(span) => {
            let marker = quoted(text[span.clone()].trim());
            issue(language, "ambiguous", "unknown_marker", &[("marker", &marker)], span.clone())
        }
        Unreadable::Retracted(at) => issue(language, "ambiguous", "no_json", &[], *at..text.len()),
        Unreadable::Fragment(span) => issue(language, "json_invalid", "fragment", &[], span.clone()),
        Unreadable::OtherType(span, root) => {
            issue(language, "no_json", "other_type", &[("expected", &root.describe(language))], span.clone())
        }
        Unreadable::TooLong(limit) => issue(language, "limit_exceeded", "reply_too_long", &[("limit", limit)], 0..0),
        Unreadable::TooTangled => issue(language, "limit_exceeded", "too_tangled", &[], 0..0),
        Unreadable::Broken(error) => explain_parse_error(text, error, language),
    }
}

pub(crate) fn explain_parse_error(text: &str, error: &ParseError, language: Language) -> Issue {
    let at = text.floor_char_boundary(error.at);
    // The model never sees line numbers, so the message quotes the text around the place.
    let near = quoted(text[text.ceil_char_boundary(at.saturating_sub(30))..text.floor_char_boundary(at + 20)].trim());
    let detail;
    let (kind, key, argument): (_, _, &dyn std::fmt::Display) = match &error.cause {
        Cause::Truncated => ("truncated", "truncated", &""),
        Cause::ExpectedValue => ("json_invalid", "expected_value", &""),
        Cause::ExpectedKey => ("json_invalid", "expected_key", &""),
        Cause::ExpectedColon => ("json_invalid", "expected_colon", &""),
        Cause::ExpectedComma(closer) => ("json_invalid", "expected_comma", closer),
        Cause::BadEscape => ("json_invalid", "bad_escape", &""),
        Cause::BadNumber => ("json_invalid", "bad_number", &""),
        Cause::TrailingText => ("json_invalid", "surrounding_text", &""),
        Cause::NotAllowed(repair) => ("json_invalid", repair.name(), &""),
        Cause::NonFinite => ("non_finite_number", "non_finite_number", &""),
        Cause::LoneSurrogate => ("lone_surrogate", "lone_surrogate", &""),
        Cause::TooDeep(limit) => ("limit_exceeded", "too_deep", limit),
        Cause::NumberTooLarge => ("limit_exceeded", "number_too_large", &MAX_DIGITS),
        Cause::DuplicateKey(key) => {
            detail = quoted(&shorten(key, 80));
            ("duplicate_key", "duplicate_key", &detail)
        }
    };
    issue(language, kind, key, &[("near", &near), ("detail", argument)], at..text.ceil_char_boundary(at + 1))
}
