//! Finds the one value in a reply that holds other text too. Whatever is in doubt is refused.

use std::ops::Range;

use super::Unreadable;
use super::context::{self, Context};
use super::marker::{self, Marker, Meaning};
use super::scalars::rival_scalar;
use crate::json::Types;
use crate::json::parse::{Cause, ParseError, Parser, skip_space};
use crate::json::tape::{Kind, Tape};
use crate::repair::RepairKind;

/// A value in a code fence with any other label is an illustration, or a draft.
const ANSWER_LANGUAGES: [&str; 15] = [
    "",
    "jsonc",
    "json5",
    "jsonl",
    "js",
    "javascript",
    "ts",
    "typescript",
    "py",
    "python",
    "yaml",
    "text",
    "txt",
    "plaintext",
    "markdown",
];

/// Leaves the value on the parser's tape, and returns each wrapping that was removed and where it is.
pub(super) fn find_value(parser: &mut Parser<'_>, root: Types) -> Result<Vec<(RepairKind, usize)>, Unreadable> {
    let text = parser.tape.source;
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    if text[start..].trim().is_empty() {
        return Err(Unreadable::Empty);
    }
    let work_left = 16 * text.len() + 4096;
    let seen = Seen::default();
    let mut search = Search { parser, text, root, start, work_left, on_tape: None, has_reasoned: false, seen };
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
    /// It is only mentioned, as in `rows[0]`: enough to put another value in doubt, and not enough to be taken.
    weak: bool,
}

/// What the text since the end of the reasoning holds.
#[derive(Default)]
struct Seen<'a> {
    candidate: Option<Candidate>,
    /// Where the value was last offered. A model may doubt its value and then give it again.
    last_offer_end: usize,
    /// The candidate's value, read again once there is a second to compare it with.
    copy: Option<Tape<'a>>,
    fault: Option<Unreadable>,
    /// The best reason to give if no candidate turns up.
    near_miss: Option<Unreadable>,
    /// A value that is not of the schema's root type.
    other_type: Option<Range<usize>>,
    unknown_marker: Option<Range<usize>>,
    /// Where the last marker ends.
    after_marker: usize,
    /// Where some reasoning that followed a value ends.
    late_reasoning_end: usize,
    answer_is_closed: bool,
    /// Brackets that are open and did not start JSON.
    open_brackets: usize,
    /// The code fence that is open, if it holds more than one value.
    code: Option<Code>,
}

#[derive(Clone, Copy, PartialEq)]
enum Code {
    MayHoldAnswer,
    Illustration,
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
    has_reasoned: bool,
    seen: Seen<'a>,
}

impl<'a> Search<'_, 'a> {
    /// Returns where the reasoning ends, the extent of the value, and whether it is fenced.
    fn run(&mut self) -> Result<(usize, Range<usize>, bool), Unreadable> {
        let text = self.text;
        let bytes = self.text.as_bytes();
        let mut at = self.start;
        if let Some(opener) = Marker::at_start(text, skip_space(bytes, at)) {
            at = self.marker(opener)?;
        }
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
            at = self.step(at)?;
            // Only the end of some reasoning can excuse a fault.
            if self.seen.fault.is_some() && *last_close.get_or_insert_with(|| last_closer(text)) < Some(at) {
                break;
            }
        }
        let Seen { candidate, fault, near_miss, other_type, unknown_marker, last_offer_end, .. } =
            std::mem::take(&mut self.seen);
        let candidate = match (fault, candidate, unknown_marker) {
            (None, Some(_), Some(span)) => return Err(Unreadable::UnknownMarker(span)),
            (None, Some(candidate), None) if !candidate.weak => candidate,
            (fault, ..) => return Err(fault.or(near_miss).unwrap_or(Unreadable::NoValue)),
        };
        if self.on_tape != Some(candidate.start) {
            self.parser.parse_at(candidate.start)?;
        }
        if let Some(rival) = other_type.or_else(|| rival_scalar(&self.parser.tape, self.start, &candidate.extent)) {
            return Err(Unreadable::Ambiguous(rival));
        }
        if let Some(offset) = context::retraction(&text[last_offer_end..]) {
            return Err(Unreadable::Retracted(last_offer_end + offset));
        }
        if context::is_amid_reasoning(&text[self.start..candidate.extent.start], self.words_after(last_offer_end)) {
            return Err(Unreadable::NoValue);
        }
        Ok((self.start, candidate.extent, candidate.fenced))
    }

    /// Reads the value, fence, marker or character at `at`, and returns where to go on.
    fn step(&mut self, at: usize) -> Result<usize, Unreadable> {
        let byte = self.text.as_bytes()[at];
        match byte {
            b'{' | b'[' => return self.bracket(at),
            b'`' | b'~' => return self.fence(at),
            b'}' | b']' | b')' => self.seen.open_brackets = self.seen.open_brackets.saturating_sub(1),
            _ => {}
        }
        match Marker::at(self.text, at) {
            Some(marker) => self.marker(marker),
            None => Ok(self.text.ceil_char_boundary(at + 1)),
        }
    }

    fn parse(&mut self, at: usize) -> Result<Result<usize, ParseError>, Unreadable> {
        let result = self.parser.parse_at(at);
        self.on_tape = result.is_ok().then_some(at);
        let reached = result.as_ref().map_or_else(|error| error.at, |end| *end);
        self.spend(reached - at)?;
        Ok(result)
    }

    fn fault(&mut self, fault: Unreadable) {
        self.seen.fault.get_or_insert(fault);
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Unreadable> {
        self.work_left = self.work_left.checked_sub(bytes).ok_or(Unreadable::TooTangled)?;
        Ok(())
    }

    fn marker(&mut self, marker: Marker) -> Result<usize, Unreadable> {
        let span = marker.span.clone();
        let seen = &mut self.seen;
        let is_untouched = seen.candidate.is_none()
            && seen.fault.is_none()
            && seen.other_type.is_none()
            && seen.unknown_marker.is_none();
        seen.after_marker = span.end;
        match marker.meaning {
            Meaning::OpensReasoning => {
                let closer = marker.closer(self.text).ok_or(Unreadable::UnclosedReasoning(span.start))?;
                if is_untouched {
                    return Ok(self.start_after_reasoning(closer.span.end));
                }
                // Reasoning after a value is read like any other text, since it may take the value back.
                seen.late_reasoning_end = seen.late_reasoning_end.max(closer.span.end);
                self.has_reasoned = true;
                self.spend(closer.span.end - span.end)?;
            }
            Meaning::ClosesReasoning if span.end <= seen.late_reasoning_end => {}
            // Some templates open the reasoning themselves, so that a reply has only the closer.
            Meaning::ClosesReasoning if is_untouched || !self.has_reasoned => {
                return Ok(self.start_after_reasoning(span.end));
            }
            Meaning::OpensAnswer => {
                seen.answer_is_closed = false;
                if let Some(earlier) = &mut seen.candidate {
                    earlier.weak = true;
                }
            }
            Meaning::ClosesAnswer => seen.answer_is_closed = true,
            Meaning::EndsTurn if is_only_ending(self.text, span.end) => return Ok(self.text.len()),
            Meaning::EndsTurn => return Err(Unreadable::UnknownMarker(span)),
            Meaning::Decoration => {}
            Meaning::ClosesReasoning | Meaning::Unknown => {
                seen.unknown_marker.get_or_insert(span.clone());
            }
        }
        Ok(span.end)
    }

    fn start_after_reasoning(&mut self, end: usize) -> usize {
        self.has_reasoned = true;
        self.start = end;
        self.seen = Seen::default();
        end
    }

    fn context(&self, span: Range<usize>) -> Context<'a> {
        let after = &self.text[span.end..];
        let before_marker = Marker::at(self.text, span.end).is_some_and(|marker| marker.meaning != Meaning::Decoration);
        Context {
            before: &self.text[self.start.max(self.seen.after_marker)..span.start],
            after: if before_marker { "" } else { after },
        }
    }

    /// The text from `at` on, unless it only ends the turn.
    fn words_after(&self, at: usize) -> &'a str {
        if is_only_ending(self.text, at) { "" } else { &self.text[at..] }
    }

    /// Whether what starts at `at` is in a place where no answer stands.
    fn is_set_aside(&self, at: usize) -> bool {
        self.seen.answer_is_closed || at < self.seen.late_reasoning_end || self.seen.code == Some(Code::Illustration)
    }

    fn fence(&mut self, at: usize) -> Result<usize, Unreadable> {
        let text = self.text;
        let bytes = self.text.as_bytes();
        let marks = |from: usize| bytes[from..].iter().take_while(|&&byte| byte == bytes[at]).count();
        let info = at + marks(at);
        if info - at < 3 || self.seen.code.take().is_some() {
            return Ok(info);
        }
        let label = bytes[info..].iter().skip_while(|&&byte| byte == b' ');
        let word = bytes[info..].len() - label.clone().count() + info;
        let word_end = match bytes.get(word) {
            Some(first) if first.is_ascii_alphabetic() => {
                word + label.take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
            }
            _ => word,
        };
        let language = &text[word..word_end];
        let labelled_json = language.eq_ignore_ascii_case("json");
        let may_hold_answer = labelled_json
            || ANSWER_LANGUAGES.iter().any(|known| language.eq_ignore_ascii_case(known))
            || marker::meaning_of(language) == Meaning::OpensAnswer;
        let content = skip_space(bytes, word_end);
        let result = self.parse(content)?;
        if let Ok(end) = result {
            let after = skip_space(bytes, end);
            // Without a closing fence, nothing shows that a number has all its digits.
            let ended = after == text.len() && self.parser.tape.kind(0) != Kind::Number;
            if marks(after) >= 3 || ended {
                let extent = at..after + marks(after);
                let weak = !may_hold_answer || self.is_set_aside(at) || self.context(extent.clone()).is_tentative();
                self.offer(Candidate { start: content, extent: extent.clone(), fenced: true, weak }, content..end);
                return Ok(extent.end);
            }
        }
        if labelled_json && marks(content) < 3 && !matches!(bytes.get(content), Some(b'/')) {
            match result {
                Err(error) => self.broken(error),
                Ok(at) if !self.parser.tape.node(0).is_container() => {
                    self.broken(ParseError { cause: Cause::TrailingText, at })
                }
                Ok(_) => {}
            }
        }
        self.seen.code = Some(if may_hold_answer { Code::MayHoldAnswer } else { Code::Illustration });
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
                if let Some(marker) = Marker::at(self.text, at) {
                    return self.marker(marker);
                }
                if self.text[self.start..at].trim_end().is_empty() {
                    self.seen.near_miss = Some(error.into());
                }
                self.seen.open_brackets += 1;
                return Ok(at + 1);
            }
        };
        let context = self.context(at..end);
        let root = *self.parser.tape.node(0);
        let is_notation = root.kind == Kind::Array && self.is_notation(context);
        if !self.root.admits(root.kind) {
            self.seen.near_miss.get_or_insert(Unreadable::OtherType(at..end, self.root));
            if !is_notation {
                self.seen.other_type.get_or_insert(at..end);
            }
            return Ok(end);
        }
        if self.is_fragment(self.text[self.start..at].trim_end(), self.text[end..].trim_start()) {
            self.fault(Unreadable::Fragment(at..end));
        }
        let is_presented =
            if root.len == 0 { context.is_alone() && !context.is_tentative() } else { context.presents() };
        let is_subscript = root.kind == Kind::Array && context.is_subscript_or_link();
        let weak = !is_presented || is_notation || is_subscript || self.is_set_aside(at);
        self.offer(Candidate { start: at, extent: at..end, fenced: false, weak }, at..end);
        Ok(end)
    }

    /// Whether the list on the tape is a footnote's number, a checkbox or a subscript, which only look like JSON.
    fn is_notation(&self, context: Context<'_>) -> bool {
        let tape = &self.parser.tape;
        let is_index = |item| tape.kind(item) == Kind::Number && tape.text(item).parse::<u8>().is_ok();
        let is_footnote = tape.len(0) > 0 && tape.items(0).all(is_index) && context.cites();
        is_footnote
            || (tape.len(0) == 0 && context.is_checkbox())
            || (tape.nodes.len() <= 2 && context.is_subscript_or_link())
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
        if !candidate.weak {
            self.seen.last_offer_end = candidate.extent.end;
        }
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
        } else if first.weak && !candidate.weak {
            *first = candidate;
        }
    }
}

/// Whether all that follows `at` is tokens that end a turn, and the end of a code fence.
fn is_only_ending(text: &str, mut at: usize) -> bool {
    loop {
        at = text.len() - text[at..].trim_start_matches(|c: char| c.is_whitespace() || c == '`').len();
        match Marker::at(text, at) {
            Some(marker) if marker.meaning == Meaning::EndsTurn => at = marker.span.end,
            _ => return at == text.len(),
        }
    }
}

fn last_closer(text: &str) -> Option<usize> {
    let closers = marker::markers(text, 0).filter(|marker| marker.meaning == Meaning::ClosesReasoning);
    closers.last().map(|closer| closer.span.start)
}

/// Where the broken value at `start` ends: at its closing bracket, or at the end of some reasoning outside its strings.
fn broken_extent(text: &str, start: usize) -> usize {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    for (offset, c) in text[start..].char_indices() {
        let at = start + offset;
        match c {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = in_string,
            '"' => in_string = !in_string,
            _ if in_string => {}
            _ if at > start && Marker::at(text, at).is_some_and(|it| it.meaning == Meaning::ClosesReasoning) => {
                return at;
            }
            '{' | '[' => depth += 1,
            '}' | ']' if depth == 1 => return at + 1,
            '}' | ']' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}
