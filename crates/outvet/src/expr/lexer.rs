//! The tokens of an expression.

use super::Flaw;
use crate::error::Problem;
use crate::json::rational::{PRECISION, Rational};

#[derive(Clone, PartialEq)]
pub(super) enum Token<'s> {
    Number(Rational),
    Text(String),
    Word(&'s str),
    /// A field's name in backticks.
    Quoted(&'s str),
    Symbol(&'static str),
    End,
}

const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "+", "-", "*", "/", "%", "?", ":", ".", ",", "(", ")", "[", "]",
    "{", "}",
];

/// The token at or after `from`, with where it starts and ends.
pub(super) fn next(source: &str, from: usize) -> Result<(Token<'_>, usize, usize), Flaw> {
    let mut rest = source[from..].trim_start();
    while let Some(comment) = rest.strip_prefix("//") {
        rest = comment.split_once('\n').map_or("", |(_, after)| after).trim_start();
    }
    let start = source.len() - rest.len();
    let lexed = match rest.as_bytes() {
        [] => Ok((Token::End, 0)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(rest),
        [b'"' | b'\'', ..] => text(rest, 0),
        [b'r' | b'R', b'"' | b'\'', ..] => text(rest, 1),
        [b'`', ..] => match rest[1..].split_once('`') {
            Some((name, _)) => Ok((Token::Quoted(name), name.len() + 2)),
            None => Err(stray(rest)),
        },
        _ if rest.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
            let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            Ok((Token::Word(&rest[..length]), length))
        }
        _ => SYMBOLS
            .iter()
            .find(|symbol| rest.starts_with(**symbol))
            .map(|symbol| (Token::Symbol(symbol), symbol.len()))
            .ok_or_else(|| stray(rest)),
    };
    lexed.map(|(token, length)| (token, start, start + length)).map_err(|problem| (start, problem))
}

fn stray(rest: &str) -> Problem {
    let found = rest.chars().next().unwrap_or_default();
    let problem = Problem::new(format!("unexpected `{found}`"));
    match found {
        '=' | '&' | '|' => problem.did_you_mean(&format!("{found}{found}")),
        '$' => problem.did_you_mean("root"),
        _ => problem,
    }
}

fn number(rest: &str) -> Result<(Token<'_>, usize), Problem> {
    let bytes = rest.as_bytes();
    let continues = |i: usize| match bytes[i] {
        b'.' => bytes.get(i + 1).is_some_and(u8::is_ascii_digit),
        b'+' | b'-' => matches!(bytes[i - 1], b'e' | b'E') && !rest.starts_with("0x"),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    let length = (1..bytes.len()).find(|&i| !continues(i)).unwrap_or(bytes.len());
    let digits = rest[..length].trim_end_matches(['u', 'U']);
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok().and_then(|whole| Rational::from_text(&whole.to_string())),
        None if digits.starts_with('.') => Rational::from_text(&format!("0{digits}")),
        None => Rational::from_text(digits),
    };
    let invalid = || Problem::new(format!("`{}` is not a number of at most {PRECISION} digits", &rest[..length]));
    value.map(|value| (Token::Number(value), length)).ok_or_else(invalid)
}

/// `prefix` is 1 for a raw string.
fn text(rest: &str, prefix: usize) -> Result<(Token<'_>, usize), Problem> {
    let quoted = &rest[prefix..];
    let quote = &quoted[..if quoted.starts_with("'''") || quoted.starts_with("\"\"\"") { 3 } else { 1 }];
    let mut chars = quoted[quote.len()..].chars();
    let mut value = String::new();
    while !chars.as_str().starts_with(quote) {
        value.push(match chars.next().ok_or_else(|| Problem::new("this string is never closed"))? {
            '\\' if prefix == 0 => escape(&mut chars).ok_or_else(|| {
                Problem::new("this string has an unknown escape")
                    .suggest("double the backslash, or write a raw string: r'\\d+'")
            })?,
            plain => plain,
        });
    }
    Ok((Token::Text(value), rest.len() - chars.as_str().len() + quote.len()))
}

fn escape(chars: &mut std::str::Chars<'_>) -> Option<char> {
    if chars.as_str().starts_with(['0', '1', '2', '3']) {
        return code_point(chars, 3, 8);
    }
    let digits = match chars.next()? {
        'x' | 'X' => 2,
        'u' => 4,
        'U' => 8,
        literal @ ('\\' | '\'' | '"' | '`' | '?') => return Some(literal),
        letter => return "abfnrtv".find(letter).and_then(|i| "\x07\x08\x0c\n\r\t\x0b".chars().nth(i)),
    };
    code_point(chars, digits, 16)
}

fn code_point(chars: &mut std::str::Chars<'_>, digits: usize, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(&chars.take(digits).collect::<String>(), radix).ok()?)
}
