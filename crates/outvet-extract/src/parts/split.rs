//! Cuts a text into overlapping parts.

use std::ops::Range;

const SMALLEST_PART: usize = 32;
/// Neighbours overlap by a sixth of a part, but need not by more than this many bytes.
const LONGEST_OVERLAP: usize = 4000;
/// Where a part may start or end, from the best kind of place to the worst.
const BREAKS: [&[&str]; 4] =
    [&["\n\n", "\n\r\n"], &["\n"], &[". ", "! ", "? ", "。", "！", "？"], &[" ", "\t", "\u{3000}", "、", "，", "；"]];

/// Ranges of at most `most_bytes` that cover the text. What is no longer than the overlap is whole in one of them.
pub fn split(text: &str, most_bytes: usize) -> Vec<Range<usize>> {
    let size = most_bytes.max(SMALLEST_PART);
    let overlap = (size / 6).min(LONGEST_OVERLAP);
    let mut parts = Vec::new();
    let mut start = 0;
    while text.len() - start > size {
        let end = last_break(text, start + size - size / 4..start + size);
        parts.push(start..end);
        start = last_break(text, end - 2 * overlap..end - overlap);
    }
    parts.push(start..text.len());
    parts
}

/// The last of the best breaks in a window.
fn last_break(text: &str, window: Range<usize>) -> usize {
    let start = text.floor_char_boundary(window.start);
    let end = text.floor_char_boundary(window.end);
    let after = |mark: &&str| text[start..end].rfind(*mark).map(|found| start + found + mark.len());
    BREAKS.iter().find_map(|marks| marks.iter().filter_map(after).max()).unwrap_or(end)
}
