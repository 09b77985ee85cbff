//! Finds the punctuation that a YAML text lacks.
//!
//! The parser notices a lost colon or bracket only on a later line. So each likely character is tried on the lines up
//! to that one, and the parser says which of them helps. This only words an error: the text is refused either way.

use std::cmp::Reverse;

use saphyr_parser::Parser;

use crate::error::Problem;

/// Each try reads the text again, so a longer text keeps the parser's own error.
const LONGEST_TEXT: usize = 128 << 10;
/// How many lines are tried, from the parser's own backwards. Blank lines and comments do not count.
const LINES_TRIED: usize = 8;
const CLOSERS: [&str; 5] = ["}", "]", "}}", "]}", "}]"];

/// Characters that may be missing at a byte of the text.
struct Insertion {
    offset: usize,
    text: &'static str,
    problem: Problem,
}

impl Insertion {
    fn new(offset: usize, text: &'static str, message: String, suggestion: String) -> Self {
        let problem = Problem::new(format!("this is not valid YAML: {message}")).suggest(suggestion);
        Self { offset, text, problem }
    }
}

pub(super) fn find_missing(text: &str) -> Option<Problem> {
    if text.len() > LONGEST_TEXT {
        return None;
    }
    let stopped_at = line_of_error(text)?;
    let mut start = 0;
    let mut lines = Vec::new();
    for line in text.split_inclusive('\n').take(stopped_at) {
        let code = line.split(" #").next().unwrap_or_default().trim_end();
        if !code.is_empty() && !code.starts_with('#') {
            lines.push((start, code));
        }
        start += line.len();
    }
    let insertions =
        lines.into_iter().rev().take(LINES_TRIED).flat_map(|(start, code)| {
            around_key(code, start).into_iter().chain(at_end(code, &text[..start + code.len()]))
        });
    let tried = insertions.map(|insertion| {
        let (before, after) = text.split_at(insertion.offset);
        (line_of_error(&[before, insertion.text, after].concat()).unwrap_or(usize::MAX), insertion)
    });
    // A wrong character can put the error off by a line. The right one leaves none, or only another mistake's.
    let helpful = tried.filter(|(reached, _)| *reached > stopped_at + 1);
    let (_, best) = helpful.min_by_key(|(reached, _)| Reverse(*reached))?;
    Some(best.problem.at_offset(text, best.offset))
}

fn line_of_error(text: &str) -> Option<usize> {
    Parser::new_from_str(text).find_map(Result::err).map(|error| error.marker().line())
}

/// The colon after a line's key, or the space after that colon or after a dash. `code` is the line, at byte `start`.
fn around_key(code: &str, start: usize) -> Option<Insertion> {
    let content = code.trim_start();
    let content = content.strip_prefix("- ").unwrap_or(content).trim_start();
    let key_start = start + code.len() - content.len();
    if content.strip_prefix('-').is_some_and(|item| item.starts_with(|c| c != '-')) {
        let suggestion = "start each item of a list with a dash and a space".to_owned();
        return Some(Insertion::new(key_start + 1, " ", "a space is missing after `-`".to_owned(), suggestion));
    }
    let key = content.split([' ', ':', '：']).next().filter(|key| key.ends_with(char::is_alphanumeric))?;
    let key_end = key_start + key.len();
    let (offset, missing, message) = match &content[key.len()..] {
        rest if rest == ":" || rest.starts_with(": ") => return None,
        rest if rest.starts_with(':') => (key_end + 1, " ", format!("a space is missing after `{key}:`")),
        // The `#` takes the wrong colon out of the way.
        rest if rest.starts_with('：') => (key_end, ": #", format!("the colon after `{key}` is a full-width one")),
        _ => (key_end, ":", format!("a colon is missing after `{key}`")),
    };
    let suggestion = format!("write `{key}:`, and then a space or a new line");
    Some(Insertion::new(offset, missing, message, suggestion))
}

/// The quote, brackets or comma that the line `code` may lack at its end. `so_far` is the text up to there.
fn at_end(code: &str, so_far: &str) -> Vec<Insertion> {
    let is_open = |closer: char| {
        let opener = if closer == '}' { '{' } else { '[' };
        so_far.matches(opener).count() > so_far.matches(closer).count()
    };
    let quotes = ["\"", "'"].into_iter().filter(|quote| code.matches(quote).count() % 2 == 1);
    let brackets = CLOSERS.into_iter().filter(|closers| closers.chars().all(is_open));
    let comma = (is_open('}') || is_open(']')).then_some(",");
    let insertion = |missing| {
        let suggestion = match missing {
            "," => "put a comma between the items in brackets",
            _ => "close what was opened before it",
        };
        Insertion::new(so_far.len(), missing, format!("`{missing}` is missing here"), suggestion.to_owned())
    };
    quotes.chain(brackets).chain(comma).map(insertion).collect()
}
