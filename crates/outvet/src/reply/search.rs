//! Finds the one value in a reply that holds other text too. Whatever is in doubt is refused.

use std::ops::Range;

use super::Unreadable;
use crate::json::parse::{Cause, ParseError, Parser, skip_space};
use crate::json::tape::{Kind, Tape};
use crate::repair::RepairKind;
use crate::schema::Types;

const REASONING_TAGS: [&str; 4] = ["think", "thinking", "thought", "reasoning"];

/// Leaves the value on the parser's tape, and returns each wrapping that was removed and where it is.
pub(super) fn find_value(parser: &mut Parser<'_>, root: Types) -> Result<Vec<(RepairKind, usize)>, Unreadable> {
    let text = parser.tape.source;
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    if text[start..].trim().is_empty() {
        return Err(Unreadable::Empty);
    }
    let mut search =
        Search { parser, text, root, start, work_left: 16 * text.len() + 4096, on_tape: None, seen: Seen::default() };
    let (body, extent, fenced) = search.run()?;
    let stray = |range: Range<usize>| Some(skip_space(text.as_bytes(), range.start)).filter(|at| *at < range.end);
    let wrapping = [
        (RepairKind::Bom, (start > 0).then_some(0)),
        (RepairKind::Reasoning, (body > start).then_some(start)),
        (RepairKind::CodeFence, fenced.then_some(extent.start)),
        (RepairKind::SurroundingText, stray(body..extent.start).or(stray(extent.end..text.len()))),
    ];
    Ok(wrapping.into_iter().filter_map(|(kind, at)| Some((kind, at?))).collect())
}

struct Candidate {
    start: usize,
    /// The value and its fence.
    extent: Range<usize>,
    fenced: bool,
    /// It may be a subscript or a link, as in `rows[0]`: enough to put another value in doubt, not to be taken.
    weak: bool,
}

/// What the text since the end of the reasoning holds.
#[derive(Default)]
struct Seen<'a> {
    candidate: Option<Candidate>,
    /// The candidate's value, read again once there is a second to compare it with.
    copy: Option<Tape<'a>>,
    fault: Option<Unreadable>,
    /// The best reason to give if no candidate turns up.
    near_miss: Option<Unreadable>,
    /// Brackets that are open and did not start JSON.
    open_brackets: usize,
    in_code: bool,
}

struct Search<'p, 'a> {
    parser: &'p mut Parser<'a>,
    text: &'a str,
    root: Types,
    /// Where the text after the reasoning starts.
    start: usize,
    /// Failed parses may overlap; this keeps their total linear in the text.
    work_left: usize,
    /// Where the value on the parser's tape starts.
    on_tape: Option<usize>,
    seen: Seen<'a>,
}

impl Search<'_, '_> {
    /// Returns where the reasoning ends, the extent of the value, and whether it is fenced.
    fn run(&mut self) -> Result<(usize, Range<usize>, bool), Unreadable> {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let (mut at, mut reasoned) = (self.start, false);
        let mut last_close = None;
        while at < text.len() {
            if at == self.start {
                let first = skip_space(bytes, at);
                if let Ok(end) = self.parse(first)?
                    && skip_space(bytes, end) == text.len()
                {
                    return Ok((at, first..end, false));
                }
            }
            let Some(run) = bytes[at..].iter().position(|byte| b"{}[])<`~".contains(byte)) else { break };
            at += run;
            at = match bytes[at] {
                b'{' | b'[' => self.bracket(at)?,
                b'`' | b'~' => self.fence(at)?,
                b'<' => self.tag(at, &mut reasoned)?,
                _ => {
                    self.seen.open_brackets = self.seen.open_brackets.saturating_sub(1);
                    at + 1
                }
            };
            // Only the end of some reasoning can excuse a fault.
            if self.seen.fault.is_some() && *last_close.get_or_insert_with(|| last_closing_tag(text)) < Some(at) {
                break;
            }
        }
        let Seen { candidate, fault, near_miss, .. } = std::mem::take(&mut self.seen);
        let candidate = match (fault, candidate) {
            (None, Some(candidate)) if !candidate.weak => candidate,
            (fault, _) => return Err(fault.or(near_miss).unwrap_or(Unreadable::NoValue)),
        };
        if self.on_tape != Some(candidate.start) {
            self.parser.parse_at(candidate.start)?;
        }
        self.refuse_rival_scalar(&candidate.extent)?;
        Ok((self.start, candidate.extent, candidate.fenced))
    }

    fn parse(&mut self, at: usize) -> Result<Result<usize, ParseError>, Unreadable> {
        let result = self.parser.parse_at(at);
        self.on_tape = result.is_ok().then_some(at);
        let reached = result.as_ref().map_or_else(|error| error.at, |end| *end);
        self.work_left = self.work_left.checked_sub(reached - at).ok_or(Unreadable::TooTangled)?;
        Ok(result)
    }

    fn fault(&mut self, fault: Unreadable) {
        self.seen.fault.get_or_insert(fault);
    }

    fn tag(&mut self, at: usize, reasoned: &mut bool) -> Result<usize, Unreadable> {
        let untouched = self.seen.candidate.is_none() && self.seen.fault.is_none();
        let end = match reasoning_tag(self.text, at) {
            Some((false, inside)) => {
                let mut tags = self.text[inside..].match_indices("</");
                let close = tags.find_map(|(offset, _)| reasoning_tag(self.text, inside + offset));
                let (_, end) = close.ok_or(Unreadable::UnclosedReasoning(at))?;
                if !untouched {
                    // Reasoning after a value is read like any other text, since it may take the value back.
                    *reasoned = true;
                    self.work_left = self.work_left.checked_sub(end - inside).ok_or(Unreadable::TooTangled)?;
                    return Ok(inside);
                }
                end
            }
            Some((true, end)) if untouched || !*reasoned => end,
            _ => return Ok(at + 1),
        };
        (*reasoned, self.start, self.seen) = (true, end, Seen::default());
        Ok(end)
    }

    fn fence(&mut self, at: usize) -> Result<usize, Unreadable> {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let marks = |from: usize| bytes[from..].iter().take_while(|&&byte| byte == bytes[at]).count();
        let info = at + marks(at);
        if info - at < 3 || std::mem::take(&mut self.seen.in_code) {
            return Ok(info);
        }
        let label = bytes[info..].iter().skip_while(|&&byte| byte == b' ');
        let word = bytes[info..].len() - label.clone().count() + info;
        let word_end = match bytes.get(word) {
            Some(first) if first.is_ascii_alphabetic() => {
                word + label.take_while(|byte| byte.is_ascii_alphanumeric()).count()
            }
            _ => word,
        };
        let content = skip_space(bytes, word_end);
        let result = self.parse(content)?;
        if let Ok(end) = result {
            let after = skip_space(bytes, end);
            // Without a closing fence, nothing shows that a number has all its digits.
            let ended = after == text.len() && self.parser.tape.kind(0) != Kind::Number;
            if marks(after) >= 3 || ended {
                let extent = at..after + marks(after);
                self.offer(
                    Candidate { start: content, extent: extent.clone(), fenced: true, weak: false },
                    content..end,
                );
                return Ok(extent.end);
            }
        }
        let labelled_json = text[word..word_end].eq_ignore_ascii_case("json");
        if labelled_json && marks(content) < 3 && !matches!(bytes.get(content), Some(b'/')) {
            match result {
                Err(error) => self.broken(error),
                Ok(at) if !self.parser.tape.node(0).is_container() => {
                    self.broken(ParseError { cause: Cause::TrailingText, at })
                }
                Ok(_) => {}
            }
        }
        self.seen.in_code = true;
        Ok(content)
    }

    fn broken(&mut self, error: ParseError) {
        // A raw line break before the error most often means that a quote was never closed.
        let unclosed = self.parser.lenient.iter().find(|(kind, _)| *kind == RepairKind::ControlCharacter);
        let error = match unclosed {
            Some(&(kind, at)) if error.cause != Cause::Truncated => ParseError { cause: Cause::NotAllowed(kind), at },
            _ => error,
        };
        self.fault(error.into());
    }

    fn bracket(&mut self, at: usize) -> Result<usize, Unreadable> {
        let end = match self.parse(at)? {
            Ok(end) => end,
            Err(error) if self.is_broken_json(at, &error) => {
                self.broken(error);
                return Ok(broken_extent(self.text, at));
            }
            Err(error) => {
                if self.text[self.start..at].trim_end().is_empty() {
                    self.seen.near_miss = Some(error.into());
                }
                self.seen.open_brackets += 1;
                return Ok(at + 1);
            }
        };
        let (before, after) = (&self.text[self.start..at], &self.text[end..]);
        let root = *self.parser.tape.node(0);
        let alone = matches!(before.trim_end_matches([' ', '\t']).chars().last(), None | Some('\n'))
            && matches!(after.trim_start_matches([' ', '\t', '\r']).chars().next(), None | Some('\n'));
        if !self.root.admits(root.kind) {
            self.seen.near_miss.get_or_insert(Unreadable::OtherType(at..end, self.root));
        } else if root.len > 0 || alone {
            if self.is_fragment(before.trim_end(), after.trim_start()) {
                self.fault(Unreadable::Fragment(at..end));
            }
            let subscript = before.ends_with(|c: char| c.is_ascii_alphanumeric() || "_)]".contains(c));
            let weak = root.kind == Kind::Array && (subscript || after.starts_with('('));
            self.offer(Candidate { start: at, extent: at..end, fenced: false, weak }, at..end);
        }
        Ok(end)
    }

    fn is_broken_json(&self, at: usize, error: &ParseError) -> bool {
        let inside = self.text[at + 1..].trim_start();
        let quoted = inside.starts_with(['"', '“', '”', '＂']);
        let nodes_read = self.parser.tape.nodes.len();
        let unmistakable = matches!(
            error.cause,
            Cause::Truncated | Cause::TooDeep(_) | Cause::NumberTooLarge | Cause::NonFinite | Cause::DuplicateKey(_)
        );
        unmistakable
            || quoted
            || match self.text.as_bytes()[at] {
                b'{' => nodes_read > 2 || (nodes_read == 2 && inside.starts_with('\'')),
                _ => {
                    let listed = nodes_read > 1 && self.text[at..error.at].contains(',');
                    let is_interval = self.text[error.at..].starts_with(')');
                    inside.starts_with('{') || (listed && !is_interval && self.root.admits(Kind::Array))
                }
            }
    }

    /// Whether JSON's own punctuation ties a value to something that did not parse.
    fn is_fragment(&self, before: &str, after: &str) -> bool {
        let enclosed = self.seen.open_brackets > 0;
        let after_key = before.strip_suffix(':').is_some_and(|key| key.trim_end().ends_with('"'));
        let continues = after
            .strip_prefix(',')
            .map(str::trim_start)
            .is_some_and(|next| next.is_empty() || next.starts_with(['"', '{', '[']));
        after_key || continues || after.starts_with(['}', ']']) || (enclosed && before.ends_with(['{', '[', ',', ':']))
    }

    /// The candidate's value is on the parser's tape.
    fn offer(&mut self, candidate: Candidate, span: Range<usize>) {
        let Some(first) = &mut self.seen.candidate else {
            self.seen.candidate = Some(candidate);
            return;
        };
        let copy = self.seen.copy.get_or_insert_with(|| {
            let mut parser = Parser::new(self.text, usize::MAX);
            // It has parsed once already.
            _ = parser.parse_at(first.start);
            parser.tape
        });
        if !copy.same(0, &self.parser.tape, 0) {
            self.fault(Unreadable::Ambiguous(span));
        } else if first.weak {
            *first = candidate;
        }
    }

    /// A scalar is taken only from a fence, and only if the text around it offers no other of its kind.
    fn refuse_rival_scalar(&self, extent: &Range<usize>) -> Result<(), Unreadable> {
        for range in [self.start..extent.start, extent.end..self.text.len()] {
            let text = &self.text[range.clone()];
            let rival = match self.parser.tape.kind(0) {
                Kind::Number => text.find(|c: char| c.is_ascii_digit()),
                Kind::String => text.find('"'),
                Kind::True => text.find("false"),
                Kind::False => text.find("true"),
                Kind::Null | Kind::Array | Kind::Object => None,
            };
            if let Some(offset) = rival {
                return Err(Unreadable::Ambiguous(range.start + offset..range.start + offset + 1));
            }
        }
        Ok(())
    }
}

/// Whether the reasoning tag at `at` closes, and where it ends.
fn reasoning_tag(text: &str, at: usize) -> Option<(bool, usize)> {
    let closes = text.as_bytes().get(at + 1) == Some(&b'/');
    let name = at + 1 + usize::from(closes);
    let length = text.as_bytes()[name..].iter().take(12).position(|&byte| byte == b'>')?;
    REASONING_TAGS
        .iter()
        .any(|tag| text[name..name + length].eq_ignore_ascii_case(tag))
        .then_some((closes, name + length + 1))
}

fn last_closing_tag(text: &str) -> Option<usize> {
    text.rmatch_indices("</").map(|(at, _)| at).find(|&at| reasoning_tag(text, at).is_some())
}

/// Where the broken value at `start` ends: at its closing bracket, or at a closing reasoning tag outside its strings.
fn broken_extent(text: &str, start: usize) -> usize {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (at, byte) in text.bytes().enumerate().skip(start) {
        match byte {
            _ if std::mem::take(&mut escaped) => {}
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            b'<' if matches!(reasoning_tag(text, at), Some((true, _))) => return at,
            _ => {}
        }
    }
    text.len()
}
