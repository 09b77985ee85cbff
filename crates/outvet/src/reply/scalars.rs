//! Numbers, strings and literals in the text around a value, which may be a second answer.

use std::ops::Range;

use foldhash::HashSet;

use crate::json::tape::{Kind, Tape};

/// Where the text from `start` on, outside `extent`, has a scalar that competes with the value on the tape.
pub(super) fn rival_scalar(tape: &Tape<'_>, start: usize, extent: &Range<usize>) -> Option<Range<usize>> {
    if let Some(rival) = other_number_after(tape, extent.end) {
        return Some(rival);
    }
    let mut own: Option<HashSet<String>> = None;
    for range in [start..extent.start, extent.end..tape.source.len()] {
        let text = &tape.source[range.clone()];
        if let Some(offset) = another_of_its_kind(tape.kind(0), text) {
            return Some(range.start + offset..range.start + offset + 1);
        }
        let is_preface = range.start < extent.start;
        let mut line_start = range.start;
        for line in text.split_inclusive('\n') {
            let span = line_start..line_start + line.len();
            line_start = span.end;
            let Some(ScalarLine { label, value }) = ScalarLine::read(line).or_else(|| ScalarLine::quoted_member(line))
            else {
                continue;
            };
            // A preface may list figures, and a postscript may go through the value's own fields.
            let is_figure = is_preface && value != "null";
            let own = own.get_or_insert_with(|| scalars_of(tape));
            let is_own_field = own.contains(&bare_form(label)) && own.contains(&bare_form(value));
            if label.is_empty() || !(is_figure || is_own_field) {
                return Some(span);
            }
        }
    }
    None
}

/// A scalar is taken only from a fence, and only if the text around it offers no other of its kind.
fn another_of_its_kind(kind: Kind, text: &str) -> Option<usize> {
    match kind {
        Kind::Number => text.find(|c: char| c.is_ascii_digit()),
        Kind::String => text.find('"'),
        Kind::True => text.find("false"),
        Kind::False => text.find("true"),
        Kind::Null | Kind::Array | Kind::Object => None,
    }
}

/// An object that holds nothing but one number stands for that number, so another one after it may be a correction,
/// in whatever language.
fn other_number_after(tape: &Tape<'_>, end: usize) -> Option<Range<usize>> {
    let [root, _key, member] = &tape.nodes[..] else { return None };
    if root.kind != Kind::Object || member.kind != Kind::Number {
        return None;
    }
    let own = &tape.source[member.span()];
    let mut start = end;
    for word in tape.source[end..].split_inclusive(|c: char| !c.is_ascii_alphanumeric() && !"[<.-".contains(c)) {
        let number = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_number = number.starts_with(|c: char| c.is_ascii_digit()) && number.parse::<f64>().is_ok();
        if is_number && number.parse::<f64>() != own.parse() {
            return Some(start..start + number.len());
        }
        start += word.len();
    }
    None
}

/// The keys and simple values of the tape.
fn scalars_of(tape: &Tape<'_>) -> HashSet<String> {
    let scalars = tape.nodes.iter().filter(|node| !node.is_container());
    scalars.map(|node| bare_form(&tape.source[node.span()])).collect()
}

/// `Unit price` and `"unit_price"` have one form.
fn bare_form(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric() || *c == '.').flat_map(char::to_lowercase).collect()
}

/// A line that offers a number, a string or a literal as an answer.
struct ScalarLine<'t> {
    /// What stands before its colon, as in `Final: null`. It is empty if the value stands alone.
    label: &'t str,
    value: &'t str,
}

impl<'t> ScalarLine<'t> {
    fn read(line: &'t str) -> Option<Self> {
        let bare = |text: &'t str| text.trim_matches([' ', '\t', '\r', '*', '_', '`', '-']);
        let is_scalar = |text: &str| {
            let is_quoted = text.len() > 1 && text.starts_with('"') && text.ends_with('"');
            let is_number = text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
            is_quoted
                || is_number
                || ["null", "none", "true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
        };
        let line = line.trim_end();
        if is_scalar(bare(line)) && !line.trim_start().starts_with("- ") {
            return Some(Self { label: "", value: bare(line) });
        }
        let (label, value) = line.split_once([':', '：'])?;
        let value = bare(value.trim_end_matches(['.', '。']));
        is_scalar(value).then(|| Self { label: bare(label).trim_matches('"'), value })
    }

    /// A member that is written as JSON inside a sentence, as in `use "refund": 40 instead`.
    fn quoted_member(line: &'t str) -> Option<Self> {
        let (before, after) = line.split_once("\":")?;
        let after = after.trim_start();
        // An object or a list has been compared as a whole.
        if before.contains('{') || before.trim_start().starts_with('"') || after.starts_with(['{', '[']) {
            return None;
        }
        let value = match after.strip_prefix('"') {
            Some(text) => text.split('"').next()?,
            None => after.split([' ', ',', '`', '}', '\n']).next()?.trim_end_matches('.'),
        };
        Some(Self { label: before.rsplit_once('"')?.1, value })
    }
}
