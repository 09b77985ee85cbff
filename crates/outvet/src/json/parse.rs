//! Reads JSON onto a tape.
//!
//! There is one grammar: JSON and the lenient spellings. The parser notes each lenient spelling that it
//! meets, so that a caller that does not allow it can name it in the error.

use foldhash::HashSet;

use super::decimal::MAX_DIGITS;
use super::scan;
use super::tape::{Kind, Node, NodeId, Tape};
use crate::repair::{RepairKind, Repairs};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    Truncated,
    ExpectedValue,
    ExpectedKey,
    ExpectedColon,
    /// A comma, or this closing bracket.
    ExpectedComma(char),
    BadEscape,
    BadNumber,
    NonFinite,
    LoneSurrogate,
    DuplicateKey(String),
    TrailingText,
    TooDeep(usize),
    NumberTooLarge,
    NotAllowed(RepairKind),
}

#[derive(Clone, Debug)]
pub(crate) struct ParseError {
    pub cause: Cause,
    pub at: usize,
}

/// A failure whose details are kept in the parser, so that results on the hot path stay small.
struct Failed;

pub(crate) struct Parser<'a> {
    pub tape: Tape<'a>,
    /// Each kind of lenient spelling that was met, and where first.
    pub lenient: Vec<(RepairKind, usize)>,
    /// Where the strings start that hold a backspace or a form feed, which may be an unescaped `\b` or `\f`.
    pub suspect_escapes: Vec<usize>,
    bytes: &'a [u8],
    max_depth: usize,
    error: ParseError,
}

/// Nesting allowed in contracts and parameters.
const DOCUMENT_DEPTH: usize = 256;

/// Reads `text` as exactly one value in strict JSON.
pub(crate) fn parse_strict(text: &str) -> Result<Tape<'_>, ParseError> {
    parse_within(text, DOCUMENT_DEPTH)
}

pub(crate) fn parse_within(text: &str, max_depth: usize) -> Result<Tape<'_>, ParseError> {
    let mut parser = Parser::new(text, max_depth);
    let end = parser.parse_at(skip_space(text.as_bytes(), 0));
    parser.require(Repairs::OFF)?;
    match skip_space(text.as_bytes(), end?) {
        at if at < text.len() => Err(ParseError { cause: Cause::TrailingText, at }),
        _ => Ok(parser.tape),
    }
}

#[inline]
pub(crate) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
        at += 1;
    }
    at
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, max_depth: usize) -> Self {
        Self {
            tape: Tape::new(text),
            lenient: Vec::new(),
            suspect_escapes: Vec::new(),
            bytes: text.as_bytes(),
            max_depth,
            error: ParseError { cause: Cause::Truncated, at: 0 },
        }
    }

    /// Reads the value that starts at `start` onto a fresh tape, and returns where it ends.
    pub fn parse_at(&mut self, start: usize) -> Result<usize, ParseError> {
        self.tape.clear();
        self.lenient.clear();
        self.suspect_escapes.clear();
        self.value(start, 0).map_err(|Failed| self.error.clone())
    }

    /// Fails on the first lenient spelling that `repairs` does not cover.
    pub fn require(&self, repairs: Repairs) -> Result<(), ParseError> {
        match self.lenient.iter().find(|(kind, _)| !repairs.allows(*kind)) {
            Some(&(kind, at)) => Err(ParseError { cause: Cause::NotAllowed(kind), at }),
            None => Ok(()),
        }
    }

    #[cold]
    fn fail(&mut self, cause: Cause, at: usize) -> Failed {
        let at = at.min(self.bytes.len());
        self.error = ParseError { cause: if at == self.bytes.len() { Cause::Truncated } else { cause }, at };
        Failed
    }

    #[cold]
    fn note(&mut self, kind: RepairKind, at: usize) {
        if self.lenient.iter().all(|(seen, _)| *seen != kind) {
            self.lenient.push((kind, at));
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize, end: usize, text_start: usize, len: usize) {
        let start = start as u32;
        let end = end as u32;
        self.tape.nodes.push(Node { kind, owned: false, start, end, link: text_start as u32, len: len as u32 });
    }

    /// The next byte that is not space or a comment, and where it is. The end reads as 0.
    #[inline(always)]
    fn peek(&mut self, mut at: usize) -> (u8, usize) {
        loop {
            match self.bytes.get(at) {
                Some(&byte) if byte > b'/' || byte == b'"' || byte == b',' => return (byte, at),
                Some(b' ' | b'\n' | b'\r' | b'\t') => at += 1,
                Some(b'/') => match self.comment_end(at) {
                    Some(end) => at = end,
                    None => return (b'/', at),
                },
                Some(&byte) => return (byte, at),
                None => return (0, at),
            }
        }
    }

    #[cold]
    fn comment_end(&mut self, at: usize) -> Option<usize> {
        let rest = self.tape.source.get(at + 2..).unwrap_or_default();
        let length = match self.bytes.get(at + 1)? {
            b'/' => rest.find(['\n', '\r']),
            b'*' => rest.find("*/").map(|end| end + 2),
            _ => return None,
        };
        self.note(RepairKind::Comment, at);
        Some(at + 2 + length.unwrap_or(rest.len()))
    }

    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Result<usize, Failed> {
        let rest = self.bytes.get(at..).unwrap_or_default();
        let (kind, len) = match rest {
            [b'"', ..] => return self.string(at),
            [b'-' | b'0'..=b'9', ..] => return self.number(at),
            [b'{', ..] => return self.object(at, depth + 1),
            [b'[', ..] => return self.array(at, depth + 1),
            [b't', b'r', b'u', b'e', ..] => (Kind::True, 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Kind::False, 5),
            [b'n', b'u', b'l', b'l', ..] => (Kind::Null, 4),
            _ => return self.unusual_value(at),
        };
        self.push(kind, at, at + len, at, 0);
        Ok(at + len)
    }

    #[cold]
    fn unusual_value(&mut self, at: usize) -> Result<usize, Failed> {
        if self.bytes.get(at) == Some(&b'\'') {
            self.note(RepairKind::SingleQuotes, at);
            return self.escaped_string(at, b'\'');
        }
        let end = self.word_end(at);
        let word = &self.tape.source[at.min(end)..end];
        let kind = match word {
            "True" => Kind::True,
            "False" => Kind::False,
            "None" => Kind::Null,
            "NaN" | "Infinity" | "nan" | "inf" => return Err(self.fail(Cause::NonFinite, at)),
            _ if end == self.bytes.len() && ["true", "false", "null"].iter().any(|whole| whole.starts_with(word)) => {
                return Err(self.fail(Cause::Truncated, end));
            }
            _ => return Err(self.fail(Cause::ExpectedValue, at)),
        };
        self.note(RepairKind::PythonLiteral, at);
        self.push(kind, at, end, at, 0);
        Ok(end)
    }

    fn word_end(&self, at: usize) -> usize {
        let rest = self.tape.source.get(at..).unwrap_or_default();
        let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '$');
        self.bytes.len() - after.len()
    }

    #[inline(always)]
    fn open(&mut self, kind: Kind, at: usize, depth: usize) -> Result<usize, Failed> {
        if depth > self.max_depth {
            return Err(self.fail(Cause::TooDeep(self.max_depth), at));
        }
        self.push(kind, at, at, 0, 0);
        Ok(self.tape.nodes.len() - 1)
    }

    #[inline(always)]
    fn close(&mut self, container: usize, len: u32, end: usize) {
        let link = self.tape.nodes.len() as u32;
        let node = &mut self.tape.nodes[container];
        node.end = end as u32;
        node.link = link;
        node.len = len;
    }

    /// Reads what follows an item: a comma and the start of the next, or the closing bracket.
    #[inline(always)]
    fn separator(&mut self, end: usize, closer: u8) -> Result<(u8, usize), Failed> {
        match self.peek(end) {
            (b',', comma) => {
                let next = self.peek(comma + 1);
                if next.0 == closer {
                    self.note(RepairKind::TrailingComma, comma);
                }
                Ok(next)
            }
            next if next.0 == closer => Ok(next),
            (_, at) => Err(self.fail(Cause::ExpectedComma(char::from(closer)), at)),
        }
    }

    fn array(&mut self, start: usize, depth: usize) -> Result<usize, Failed> {
        let array = self.open(Kind::Array, start, depth)?;
        let (mut byte, mut at) = self.peek(start + 1);
        let mut len = 0;
        while byte != b']' {
            let end = self.value(at, depth)?;
            len += 1;
            (byte, at) = self.separator(end, b']')?;
        }
        self.close(array, len, at + 1);
        Ok(at + 1)
    }

    fn object(&mut self, start: usize, depth: usize) -> Result<usize, Failed> {
        let object = self.open(Kind::Object, start, depth)?;
        let (mut byte, mut at) = self.peek(start + 1);
        let mut len = 0;
        // Each key sets one bit, chosen by a rough hash. Keys are compared for duplicates only if two share a bit.
        let mut seen_bits = 0_u64;
        let mut shared_bits = 0;
        while byte != b'}' {
            let end = if byte == b'"' { self.string(at)? } else { self.unusual_key(at)? };
            let key = self.tape.bytes(self.tape.nodes.len() as NodeId - 1);
            let edges = key.first().zip(key.last()).map_or(0, |(&a, &z)| usize::from(a) * 5 + usize::from(z));
            let bit = 1 << ((edges + key.len() * 11) % 64);
            shared_bits |= seen_bits & bit;
            seen_bits |= bit;
            let (colon, colon_at) = self.peek(end);
            if colon != b':' {
                return Err(self.fail(Cause::ExpectedColon, colon_at));
            }
            let value_at = self.peek(colon_at + 1).1;
            let end = self.value(value_at, depth)?;
            len += 1;
            (byte, at) = self.separator(end, b'}')?;
        }
        self.close(object, len, at + 1);
        if shared_bits != 0 {
            self.refuse_duplicates(object as NodeId)?;
        }
        Ok(at + 1)
    }

    fn refuse_duplicates(&mut self, object: NodeId) -> Result<(), Failed> {
        /// Up to this many keys, comparing each with those before it is faster than hashing.
        const FEW: usize = 16;
        let tape = &self.tape;
        let repeated = if tape.len(object) <= FEW {
            let mut earlier: [&[u8]; FEW] = [&[]; FEW];
            tape.keys(object).enumerate().find_map(|(i, key)| {
                earlier[i] = tape.bytes(key);
                earlier[..i].contains(&earlier[i]).then_some(key)
            })
        } else {
            let mut earlier = HashSet::default();
            tape.keys(object).find(|&key| !earlier.insert(tape.bytes(key)))
        };
        match repeated.map(|key| (tape.text(key).to_owned(), tape.node(key).start)) {
            Some((key, at)) => Err(self.fail(Cause::DuplicateKey(key), at as usize)),
            None => Ok(()),
        }
    }

    #[cold]
    fn unusual_key(&mut self, at: usize) -> Result<usize, Failed> {
        let end = self.word_end(at);
        match self.bytes.get(at) {
            Some(b'\'') => self.unusual_value(at),
            Some(first) if end > at && !first.is_ascii_digit() => {
                self.note(RepairKind::BareKey, at);
                self.push(Kind::String, at, end, at, end - at);
                Ok(end)
            }
            _ => Err(self.fail(Cause::ExpectedKey, at)),
        }
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Result<usize, Failed> {
        let end = scan::string_end(self.bytes, start + 1);
        if self.bytes.get(end) != Some(&b'"') {
            return self.escaped_string(start, b'"');
        }
        self.push(Kind::String, start, end + 1, start + 1, end - start - 1);
        Ok(end + 1)
    }

    #[inline(never)]
    fn escaped_string(&mut self, start: usize, quote: u8) -> Result<usize, Failed> {
        let source = self.tape.source;
        let link = self.tape.buffer.len();
        let mut at = start + 1;
        loop {
            let stop = match quote {
                b'"' => scan::string_end(self.bytes, at),
                _ => source[at..].find(|c| c == '\'' || c == '\\' || c < ' ').map_or(source.len(), |run| at + run),
            };
            self.tape.buffer.push_str(&source[at..stop]);
            let decoded;
            (decoded, at) = match self.bytes.get(stop) {
                None => return Err(self.fail(Cause::Truncated, stop)),
                Some(&byte) if byte == quote => {
                    self.push(Kind::String, start, stop + 1, link, self.tape.buffer.len() - link);
                    let last = self.tape.nodes.len() - 1;
                    self.tape.nodes[last].owned = true;
                    return Ok(stop + 1);
                }
                Some(b'\\') => self.escape(stop, quote)?,
                Some(&control) => {
                    self.note(RepairKind::ControlCharacter, stop);
                    (char::from(control), stop + 1)
                }
            };
            if matches!(decoded, '\u{8}' | '\u{c}') && self.suspect_escapes.last() != Some(&start) {
                self.suspect_escapes.push(start);
            }
            self.tape.buffer.push(decoded);
        }
    }

    fn escape(&mut self, at: usize, quote: u8) -> Result<(char, usize), Failed> {
        let decoded = match self.bytes.get(at + 1) {
            Some(b'u') => return self.unicode_escape(at),
            Some(b'n') => '\n',
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(&byte) if matches!(byte, b'"' | b'\\' | b'/') || byte == quote => char::from(byte),
            Some(_) => return Err(self.fail(Cause::BadEscape, at)),
            None => return Err(self.fail(Cause::Truncated, at + 1)),
        };
        Ok((decoded, at + 2))
    }

    fn unicode_escape(&mut self, at: usize) -> Result<(char, usize), Failed> {
        let mut code = self.hex(at)?;
        let mut end = at + 6;
        if (0xd800..0xdc00).contains(&code) && self.bytes[end..].starts_with(b"\\u") {
            let low = self.hex(end)?;
            if (0xdc00..0xe000).contains(&low) {
                code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
                end += 6;
            }
        }
        char::from_u32(code).map(|decoded| (decoded, end)).ok_or_else(|| self.fail(Cause::LoneSurrogate, at))
    }

    /// The four digits of the `\u` escape at `at`.
    fn hex(&mut self, at: usize) -> Result<u32, Failed> {
        (at + 2..at + 6).try_fold(0, |code, i| match self.bytes.get(i).map(|&byte| char::from(byte).to_digit(16)) {
            Some(Some(digit)) => Ok(code * 16 + digit),
            Some(None) => Err(self.fail(Cause::BadEscape, at)),
            None => Err(self.fail(Cause::Truncated, i)),
        })
    }

    #[inline(always)]
    fn number(&mut self, start: usize) -> Result<usize, Failed> {
        let bytes = self.bytes;
        let whole = start + usize::from(bytes[start] == b'-');
        let mut end = scan::digits_end(bytes, whole);
        if end == whole || (bytes[whole] == b'0' && end > whole + 1) {
            return Err(self.bad_number(start, end));
        }
        if bytes.get(end) == Some(&b'.') {
            let fraction = end + 1;
            end = scan::digits_end(bytes, fraction);
            if end == fraction {
                return Err(self.bad_number(start, end));
            }
        }
        if let Some(b'e' | b'E') = bytes.get(end) {
            end = self.exponent(start, end + 1)?;
        }
        if end - start > MAX_DIGITS {
            return Err(self.fail(Cause::NumberTooLarge, start));
        }
        self.push(Kind::Number, start, end, start, end - start);
        Ok(end)
    }

    fn exponent(&mut self, start: usize, at: usize) -> Result<usize, Failed> {
        let digits = at + usize::from(matches!(self.bytes.get(at), Some(b'+' | b'-')));
        let end = scan::digits_end(self.bytes, digits);
        match self.tape.source[digits..end].parse::<usize>() {
            Ok(0..=MAX_DIGITS) => Ok(end),
            _ if end == digits => Err(self.bad_number(start, end)),
            _ => Err(self.fail(Cause::NumberTooLarge, start)),
        }
    }

    #[cold]
    fn bad_number(&mut self, start: usize, end: usize) -> Failed {
        match &self.bytes[end..] {
            [] if !self.bytes[end - 1].is_ascii_digit() => self.fail(Cause::Truncated, end),
            [b'I' | b'i', b'n', b'f', ..] => self.fail(Cause::NonFinite, start),
            _ => self.fail(Cause::BadNumber, start),
        }
    }
}
