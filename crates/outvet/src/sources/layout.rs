//! Rewrites a source that is JSON or comma-separated, so that it reads as a plain text would.

use std::ops::Range;

use super::folded::Place;
use crate::json::parse::parse_within;

/// A document that is nested deeper is read as plain text.
const DEEPEST: usize = 128;

/// A text with its escapes read, its members on lines of their own, and a space between its cells.
#[derive(Default)]
pub(super) struct Rewritten {
    pub text: String,
    pub turn_ends: Vec<usize>,
    pub shifts: Shifts,
}

/// The way back to the text as given.
#[derive(Default)]
pub(super) struct Shifts(Vec<Shift>);

/// How far the given text is ahead, from an offset of the rewritten one on.
#[derive(Clone, Copy, Default)]
struct Shift {
    from: u32,
    bytes: i32,
    chars: i32,
}

/// Puts a character in place of a range of ASCII, which may be empty.
type Edit = (Range<usize>, char);

impl Rewritten {
    /// `None` if there is nothing to change.
    pub fn new(given: &str, turn_ends: &[usize]) -> Option<Self> {
        let mut edits = Vec::new();
        let mut start = 0;
        for end in turn_ends.iter().copied().chain([given.len()]) {
            edit_turn(&given[start..end], start, &mut edits);
            start = end;
        }
        if edits.is_empty() {
            return None;
        }
        let mut new = Self::default();
        let mut turn_ends = turn_ends.iter().peekable();
        let mut shift = Shift::default();
        let mut copied = 0;
        for (range, replacement) in edits {
            while let Some(end) = turn_ends.next_if(|end| **end < range.start) {
                new.turn_ends.push(new.text.len() + end - copied);
            }
            new.text.push_str(&given[copied..range.start]);
            new.text.push(replacement);
            copied = range.end;
            shift.from = new.text.len() as u32;
            shift.bytes += range.len() as i32 - replacement.len_utf8() as i32;
            shift.chars += range.len() as i32 - 1;
            new.shifts.0.push(shift);
        }
        new.turn_ends.extend(turn_ends.map(|end| new.text.len() + end - copied));
        new.text.push_str(&given[copied..]);
        Some(new)
    }
}

impl Shifts {
    pub fn undo(&self, place: Place) -> Place {
        let given = |byte: usize, position: usize| {
            let passed = self.0.partition_point(|shift| shift.from as usize <= byte);
            let shift = self.0[..passed].last().copied().unwrap_or_default();
            (byte.saturating_add_signed(shift.bytes as isize), position.saturating_add_signed(shift.chars as isize))
        };
        let (start_byte, start) = given(place.bytes.start, place.chars.start);
        let (end_byte, end) = given(place.bytes.end, place.chars.end);
        Place { bytes: start_byte..end_byte, chars: start..end }
    }
}

fn edit_turn(turn: &str, mut offset: usize, edits: &mut Vec<Edit>) {
    if is_json(turn) {
        return edit_json(turn, offset, edits);
    }
    // The number of cells in the line before, if that is part of a table.
    let mut columns = None;
    // A lone line below the top may only look like a header, as `Tokyo,Japan` does above `Total 1,234.50`.
    let mut is_doubtful = false;
    for line in turn.split_inclusive('\n') {
        if line.starts_with(['{', '[']) && is_json(line) {
            edit_json(line, offset, edits);
            columns = None;
        } else {
            let cells = cells(line.trim_end());
            let is_tight = cells.len() > 1 && !cells[1..].iter().any(|cell| cell.starts_with(' '));
            let starts_table = || !line.contains(['\t', ';']) && (is_header(&cells, offset == 0) || is_row(&cells));
            let continues_table = columns == Some(cells.len()) && !(is_doubtful && is_labelled_amount(&cells));
            is_doubtful = !continues_table && offset > 0;
            columns = (is_tight && (continues_table || starts_table())).then_some(cells.len());
            let mut at = offset;
            for pair in cells.windows(2).filter(|_| columns.is_some()) {
                at += pair[0].len() + 1;
                if digits_meet(pair) {
                    edits.push((at..at, ' '));
                }
            }
        }
        offset += line.len();
    }
}

pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[', '"']) && parse_within(text.trim(), DEEPEST).is_ok()
}

fn edit_json(document: &str, offset: usize, edits: &mut Vec<Edit>) {
    let mut open = Vec::new();
    let mut in_string = false;
    let mut at = 0;
    while let Some(&byte) = document.as_bytes().get(at) {
        let start = offset + at;
        let mut length = 1;
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => {
                let escaped = escape(&document[at..]);
                length = escaped.map_or(2, |(_, length)| length);
                edits.extend(escaped.map(|(c, _)| (start..start + length, c)));
            }
            _ if in_string => {}
            b'{' | b'[' => open.push(byte),
            b'}' | b']' => drop(open.pop()),
            _ => {}
        }
        if !in_string && matches!(byte, b'{' | b',') {
            edits.push((start + 1..start + 1, if open.last() == Some(&b'{') { '\n' } else { ' ' }));
        }
        at += length;
    }
}

/// The character that a text's first escape stands for, and the length of that escape.
pub(super) fn escape(text: &str) -> Option<(char, usize)> {
    let simple = match *text.as_bytes().get(1)? {
        b'u' => {
            let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
            let c = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
            return Some((c, 6 * c.len_utf16()));
        }
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'f' => '\u{c}',
        b'b' => '\u{8}',
        other => char::from(other),
    };
    Some((simple, 2))
}

/// Splits a line at the commas that are in no quoted cell.
fn cells(line: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let mut previous = ',';
    let ends_cell = |c: char| {
        // The quote of 12" opens nothing.
        if c == '"' && (is_quoted || !is_digit(previous)) {
            is_quoted = !is_quoted;
        }
        previous = c;
        c == ',' && !is_quoted
    };
    line.split(ends_cell).collect()
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn digits_meet(pair: &[&str]) -> bool {
    pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit)
}

/// Whether a line has words, and no comma that could be part of a numeral.
fn is_header(cells: &[&str], is_first_line: bool) -> bool {
    let has_word = |cell: &&str| cell.contains(char::is_alphabetic);
    if cells.len() == 2 {
        // One comma shows little: a line of an address may stand above `TOTAL 1,234.50`.
        let is_name = |cell: &&str| is_first_line || !cell.contains(' ');
        return cells.iter().all(|cell| has_word(cell) && is_name(cell) && !cell.contains(is_digit));
    }
    cells.iter().any(has_word) && !cells.windows(2).any(digits_meet)
}

/// Whether the cells also read as words and then one grouped numeral.
fn is_labelled_amount(cells: &[&str]) -> bool {
    let is_group = |cell: &&str| cell.chars().take_while(|c| is_digit(*c)).count() == 3;
    let [first, groups @ ..] = cells else { return false };
    first.ends_with(is_digit) && !first.chars().all(is_digit) && groups.iter().all(is_group)
}

/// Whether a comma ties two bare numerals to a word, as in `Widget,2,300`.
fn is_row(cells: &[&str]) -> bool {
    let is_bare = |cell: &str| cell.contains(is_digit) && cell.chars().all(|c| is_digit(c) || c == '.' || c == '-');
    let in_word = |c: char| c.is_alphabetic() || c == '"';
    cells.windows(3).any(|three| {
        is_bare(three[1])
            && ((three[0].ends_with(in_word) && is_bare(three[2]))
                || (is_bare(three[0]) && three[2].starts_with(in_word)))
    })
}
