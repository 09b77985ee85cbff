//! A text with one width, one case and one style of spaces, quotes and dashes, and the way back to the text as given.

use std::ops::Range;

use unicode_general_category::{GeneralCategory, get_general_category};

use super::layout::{Rewritten, Shifts};
use crate::text::normalise;

/// Stands between two turns. No folded value has it, so no match spans it.
pub(super) const TURN_BREAK: char = '\0';

/// A space that keeps the groups of one numeral together.
pub(super) const GROUP_SPACE: char = '\u{a0}';

/// A part of a source as it was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub bytes: Range<usize>,
    /// In code points.
    pub chars: Range<usize>,
}

pub(super) struct Folded {
    /// A run of white space is one space, or one line break if it has any, or one tab if it has any and parts two digits.
    pub text: String,
    pieces: Vec<Piece>,
    shifts: Shifts,
}

/// Where a piece starts in the folded text and in the given one.
#[derive(Clone, Copy)]
struct Piece {
    folded: u32,
    byte: u32,
    position: u32,
    /// It is ASCII, byte for byte. Any other piece is one character to a reader, and cannot be divided.
    is_plain: bool,
}

impl Folded {
    /// Like `new`, and reads JSON and comma-separated cells as such.
    pub fn of_source(given: &str, turn_ends: &[usize]) -> Self {
        match Rewritten::new(given, turn_ends) {
            Some(Rewritten { text, turn_ends, shifts }) => Self { shifts, ..Self::new(&text, &turn_ends) },
            None => Self::new(given, turn_ends),
        }
    }

    /// `turn_ends` are the rising offsets of white space that parts two turns.
    pub fn new(given: &str, turn_ends: &[usize]) -> Self {
        let mut text = String::with_capacity(given.len());
        let mut pieces: Vec<Piece> = Vec::new();
        let mut turn_ends = turn_ends.iter().peekable();
        let mut byte = 0;
        let mut position = 0;
        while let Some(first) = given[byte..].chars().next() {
            let folded = text.len();
            let after = &given[byte + first.len_utf8()..];
            let continues = if is_space(first) { is_space } else { extends };
            let end = given.len() - after.trim_start_matches(continues).len();
            let piece = &given[byte..end];
            if is_space(first) {
                let ends_turn = std::iter::from_fn(|| turn_ends.next_if(|at| **at < end)).count() > 0;
                text.push(if ends_turn { TURN_BREAK } else { fold_space(piece, &text, &given[end..]) });
            } else {
                fold_character(piece, &mut text);
            }
            let is_plain = piece.len() == 1;
            if !(is_plain && pieces.last().is_some_and(|last| last.is_plain)) {
                pieces.push(Piece { folded: folded as u32, byte: byte as u32, position, is_plain });
            }
            position += if is_plain { 1 } else { piece.chars().count() as u32 };
            byte = end;
        }
        pieces.push(Piece { folded: text.len() as u32, byte: byte as u32, position, is_plain: true });
        Self { text, pieces, shifts: Shifts::default() }
    }

    /// `None` if the range divides what was one character, such as `㈱`.
    pub fn place(&self, range: &Range<usize>) -> Option<Place> {
        let (start_byte, start) = self.given_offset(range.start)?;
        let (end_byte, end) = self.given_offset(range.end)?;
        Some(self.shifts.undo(Place { bytes: start_byte..end_byte, chars: start..end }))
    }

    fn given_offset(&self, folded: usize) -> Option<(usize, usize)> {
        let piece = self.pieces[self.pieces.partition_point(|piece| piece.folded as usize <= folded).checked_sub(1)?];
        let inside = folded - piece.folded as usize;
        (piece.is_plain || inside == 0).then_some((piece.byte as usize + inside, piece.position as usize + inside))
    }
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || c == TURN_BREAK
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0100}'..='\u{e01ef}')
}

/// Whether it belongs to the character before it: an accent, a half-width voicing mark, or the rest of a Hangul syllable.
pub(super) fn extends(c: char) -> bool {
    !c.is_ascii()
        && (is_invisible(c)
            || matches!(c, '\u{ff9e}' | '\u{ff9f}' | '\u{1160}'..='\u{11ff}')
            || get_general_category(c) == GeneralCategory::NonspacingMark)
}

fn fold_space(run: &str, before: &str, after: &str) -> char {
    let is_digit = |c: char| c.is_ascii_digit();
    if run.contains(['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}']) {
        '\n'
    } else if run.contains('\t') && before.ends_with(is_digit) && after.starts_with(char::is_numeric) {
        '\t'
    } else if matches!(run, "\u{a0}" | "\u{2009}" | "\u{202f}")
        && before.ends_with(is_digit)
        && after.starts_with(is_digit)
    {
        GROUP_SPACE
    } else {
        ' '
    }
}

pub(super) fn fold_character(piece: &str, out: &mut String) {
    let mut chars = piece.chars();
    match (chars.next(), chars.next()) {
        (Some(c), None) if c.is_ascii() || c == '´' => out.push(fold_style(c.to_ascii_lowercase())),
        (Some(c @ ('ぁ'..='ゖ' | 'ァ'..='ヺ' | '一'..='鿿' | '가'..='힣')), None) => out.push(c),
        // As plain digits, these would turn 10² into 102 and 1½ into 11/2.
        (Some(c), _) if get_general_category(c) == GeneralCategory::OtherNumber => out.push(c),
        _ => {
            let normal = normalise(&piece.replace(is_invisible, "")).replace('ß', "ss");
            out.extend(normal.chars().filter(|c| *c != ' ').map(fold_style));
        }
    }
}

fn fold_style(c: char) -> char {
    match c {
        '"' | '`' | '´' | 'ʼ' | '‘'..='‟' | '′' | '«' | '»' | '‹' | '›' | '「'..='』' | '〝'..='〟' => {
            '\''
        }
        '‐'..='–' | '−' => '-',
        // A long dash is never a minus sign, so it stays apart here, and `words` takes it for any dash.
        '―' => '—',
        '〜' => '~',
        'ς' => 'σ',
        _ => c,
    }
}
