//! Puts syntax errors into words.

use std::ops::Range;

use super::Unreadable;
use crate::json::parse::ParseError;
use crate::json::quoted;
use crate::messages::{Arguments, Language};
use crate::report::{Issue, Stage};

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
    let wording = error.explain(text, language);
    let at = text.floor_char_boundary(error.at);
    let issue = Issue { suggestions: wording.suggestions, ..Issue::new(Stage::Syntax, wording.kind, wording.message) };
    issue.at("$".to_owned(), at..text.ceil_char_boundary(at + 1))
}
