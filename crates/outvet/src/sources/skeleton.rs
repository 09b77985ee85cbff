//! The letters and digits of a folded text, and nothing else.
//!
//! A string stands in a source only if the source's skeleton contains the string's. Most texts give their skeleton far
//! more quickly than they are folded, so this rules out a turn at little cost.

use super::folded::{Folded, extends, fold_character};
use super::layout::{escape, is_json};

/// Each ASCII letter and digit as it is folded, and 0 for any other byte.
const KEPT: [u8; 256] = {
    let mut kept = [0; 256];
    let mut byte = 0_u8;
    while byte.is_ascii() {
        if byte.is_ascii_alphanumeric() {
            kept[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    kept
};

pub(super) fn of_value(value: &str) -> String {
    of_folded(&Folded::new(value, &[]))
}

pub(super) fn of_turn(turn: &str) -> String {
    without_folding(turn).unwrap_or_else(|| of_folded(&Folded::of_source(turn, &[])))
}

fn of_folded(folded: &Folded) -> String {
    folded.text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// `None` if what a character folds to depends on those around it.
fn without_folding(turn: &str) -> Option<String> {
    let has_escapes = turn.contains('\\');
    let mut skeleton = Vec::with_capacity(turn.len());
    if !has_escapes && turn.is_ascii() {
        add_ascii(turn, &mut skeleton);
        return String::from_utf8(skeleton).ok();
    }
    if has_escapes && !is_json(turn) {
        return None;
    }
    let mut folded = String::new();
    let mut rest = turn;
    while let Some(at) = rest.bytes().position(|byte| byte == b'\\' || !byte.is_ascii()) {
        add_ascii(&rest[..at], &mut skeleton);
        let first = rest[at..].chars().next()?;
        let (c, length) = if first == '\\' { escape(&rest[at..])? } else { (first, first.len_utf8()) };
        if extends(c) {
            return None;
        }
        folded.clear();
        fold_character(c.encode_utf8(&mut [0; 4]), &mut folded);
        folded.retain(char::is_alphanumeric);
        skeleton.extend(folded.bytes());
        rest = &rest[at + length..];
    }
    add_ascii(rest, &mut skeleton);
    String::from_utf8(skeleton).ok()
}

fn add_ascii(text: &str, skeleton: &mut Vec<u8>) {
    let start = skeleton.len();
    skeleton.resize(start + text.len(), 0);
    let room = &mut skeleton[start..];
    let mut length = 0;
    // Each byte is written and perhaps overwritten, since a branch here would be mispredicted all the time.
    for byte in text.bytes() {
        let kept = KEPT[usize::from(byte)];
        room[length] = kept;
        length += usize::from(kept != 0);
    }
    skeleton.truncate(start + length);
}
