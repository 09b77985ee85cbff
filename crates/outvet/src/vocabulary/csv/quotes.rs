//! Double quotes in a CSV file that a person has typed. A CSV reader never refuses one: a stray quote would silently
//! join rows into one cell, and a quote after a space would stay in the name.

use crate::error::Problem;

/// The rows of `text` from the byte `start` on, with their quotes as CSV wants them. Every line keeps its number.
pub(super) fn standardise(text: &str, start: usize, separator: char) -> Result<String, Problem> {
    let ends_cell = |c: char| c == separator || c == '\n' || c == '\r';
    let is_padding = |c: char| c.is_whitespace() && !ends_cell(c);
    let mut standard = text[..start].to_owned();
    let mut rest = &text[start..];
    while !rest.is_empty() {
        let cell = rest.trim_start_matches(is_padding);
        let (plain, after_plain) = cell.split_at(cell.find(ends_cell).unwrap_or(cell.len()));
        let refuse = |problem: Problem| Err(problem.at_offset(text, text.len() - cell.len()));
        let whole_cell = split_quoted(cell)
            .map(|(inside, after)| (inside, after.trim_start_matches(is_padding)))
            .filter(|(_, after)| after.is_empty() || after.starts_with(ends_cell));
        rest = match whole_cell {
            _ if !cell.starts_with('"') => {
                standard += plain;
                after_plain
            }
            Some((inside, after)) if !opens_with_ditto_mark(inside, separator) => {
                standard.extend(["\"", inside, "\""]);
                after
            }
            _ if plain.trim_end() == "\"" => {
                let problem = Problem::new("this cell is a lone double quote, so a cell runs over the ones after it");
                return refuse(problem.suggest("if it is a ditto mark, repeat the value above in its place"));
            }
            // The quotes are part of the text, as in `"Best" pizza`.
            None if plain.matches('"').count() % 2 == 0 => {
                standard.extend(["\"", &plain.replace('"', "\"\""), "\""]);
                after_plain
            }
            _ => return refuse(unclosed_quote()),
        };
        let delimiter = rest.chars().next().map_or(0, char::len_utf8);
        standard += &rest[..delimiter];
        rest = &rest[delimiter..];
    }
    Ok(standard)
}

pub(super) fn unclosed_quote() -> Problem {
    Problem::new("a cell runs over the ones after it, since its opening double quote is not closed at its end")
        .suggest("close the quote, and write a quote inside such a cell twice")
}

/// What stands between the opening and the closing quote, and what follows.
fn split_quoted(cell: &str) -> Option<(&str, &str)> {
    let body = cell.strip_prefix('"')?;
    let mut end = body.find('"')?;
    while body[end..].starts_with("\"\"") {
        end += 2 + body[end + 2..].find('"')?;
    }
    Some((&body[..end], &body[end + 1..]))
}

/// Whether a quoted text is really what lies between a quote that is alone in its cell and, in a later row, another
/// such quote or an inch mark.
fn opens_with_ditto_mark(inside: &str, separator: char) -> bool {
    let inside = inside.trim_matches(' ');
    let edges = [separator, '\n', '\r'];
    let ends_with_mark = inside.ends_with(edges) || inside.ends_with(|c: char| c.is_ascii_digit());
    // A text between two line breaks may be just that.
    let holds_row = inside.contains(separator) || inside.trim().is_empty();
    inside.contains(['\n', '\r']) && inside.starts_with(edges) && ends_with_mark && holds_row
}
