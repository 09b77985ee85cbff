//! From the letters on a page to lines in reading order. Distances are in units of the font's size.

/// A wider gap separates two words.
const WORD_GAP: f64 = 0.14;
/// Chinese and Japanese are often set wide, and have no spaces between words.
const WIDE_SCRIPT_GAP: f64 = 0.6;
/// A wider gap separates two cells of a table.
const CELL_GAP: f64 = 1.5;
/// Baselines that are closer are one line.
const SAME_LINE: f64 = 0.45;
/// Baselines that are further apart have a blank line between them.
const PARAGRAPH_GAP: f64 = 1.9;
/// A column of running text has at least this many lines, and most of them are this long.
const FEWEST_LINES_OF_PROSE: usize = 5;
const SHORTEST_LINE_OF_PROSE: f64 = 13.0;

/// Its position is on the page as turned so that it reads from left to right, with `y` growing downwards.
#[derive(Clone)]
pub(super) struct Letter {
    pub text: String,
    /// How many quarter turns that takes.
    pub turns: u8,
    pub x: f64,
    pub y: f64,
    pub advance: f64,
    pub size: f64,
}

struct Line {
    text: String,
    y: f64,
    size: f64,
    /// It is long, and has no cells.
    is_prose: bool,
}

/// `letters` are in the order in which they were drawn.
pub(super) fn text(mut letters: Vec<Letter>) -> String {
    letters.sort_by_key(|letter| letter.turns);
    let mut blocks = Vec::new();
    for upright in letters.chunk_by(|a, b| a.turns == b.turns) {
        // A new column starts where the drawing goes back up the page.
        let columns = upright.chunk_by(|a, b| a.y - b.y < 3.0 * a.size.max(b.size));
        let columns: Vec<Vec<Line>> = columns.map(lines).collect();
        // Anything but columns of running text is read across the page, so that a label stays beside its value.
        if columns.iter().filter(|column| is_prose(column)).count() > 1 {
            blocks.extend(columns);
        } else {
            blocks.push(lines(upright));
        }
    }
    let blocks: Vec<String> = blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| join(lines)).collect();
    blocks.join("\n")
}

fn is_prose(column: &[Line]) -> bool {
    column.len() >= FEWEST_LINES_OF_PROSE && column.iter().filter(|line| line.is_prose).count() * 2 > column.len()
}

fn join(lines: &[Line]) -> String {
    let mut text = String::new();
    let mut above: Option<&Line> = None;
    for line in lines {
        if above.is_some_and(|above| line.y - above.y > PARAGRAPH_GAP * line.size.max(above.size)) {
            text.push('\n');
        }
        text += &line.text;
        text.push('\n');
        above = Some(line);
    }
    text
}

fn lines(letters: &[Letter]) -> Vec<Line> {
    let mut letters: Vec<&Letter> = letters.iter().collect();
    letters.sort_by(|a, b| a.y.total_cmp(&b.y));
    let mut lines = Vec::new();
    let mut rest = &mut letters[..];
    while let Some(&top) = rest.first() {
        let is_beside = |letter: &&&Letter| letter.y - top.y <= SAME_LINE * line_size(top, letter);
        let count = 1 + rest[1..].iter().take_while(is_beside).count();
        let (row, below) = rest.split_at_mut(count);
        row.sort_by(|a, b| a.x.total_cmp(&b.x));
        lines.extend(line(row));
        rest = below;
    }
    lines
}

/// The larger size, so that a superscript stays on its line, but not a headline's, which would swallow small lines.
fn line_size(a: &Letter, b: &Letter) -> f64 {
    a.size.max(b.size).min(1.6 * a.size.min(b.size))
}

fn line(row: &[&Letter]) -> Option<Line> {
    let mut text = String::new();
    let mut last: Option<&Letter> = None;
    let mut has_space = false;
    let mut has_cells = false;
    for &letter in row {
        if letter.text.trim().is_empty() {
            // A space that pads one cell may lie under the letters of the next.
            has_space |= last.is_some_and(|last| letter.x >= last.x + 0.9 * last.advance);
            continue;
        }
        if let Some(last) = last {
            let size = letter.size.max(last.size);
            // Bold may be faked by drawing twice.
            if letter.text == last.text && letter.x - last.x < 0.3 * last.advance {
                continue;
            }
            let gap = (letter.x - last.x - last.advance) / size;
            if gap > CELL_GAP {
                has_cells = true;
                text += "  ";
            } else if gap > word_gap(last, letter) || (has_space && gap > WORD_GAP / 4.0) {
                text.push(' ');
            }
        }
        text += without_ligature(&letter.text);
        last = Some(letter);
        has_space = false;
    }
    let last = last?;
    let is_prose = !has_cells && last.x - row[0].x > SHORTEST_LINE_OF_PROSE * last.size;
    Some(Line { text, y: last.y, size: last.size, is_prose })
}

fn word_gap(before: &Letter, after: &Letter) -> f64 {
    let is_unspaced =
        |c: char| matches!(c, '\u{3000}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}');
    if before.text.ends_with(is_unspaced) && after.text.starts_with(is_unspaced) { WIDE_SCRIPT_GAP } else { WORD_GAP }
}

fn without_ligature(text: &str) -> &str {
    match text {
        "\u{fb00}" => "ff",
        "\u{fb01}" => "fi",
        "\u{fb02}" => "fl",
        "\u{fb03}" => "ffi",
        "\u{fb04}" => "ffl",
        other => other,
    }
}
