//! The rows of a CSV file, as spreadsheets save them.
//!
//! A CSV library never refuses a stray quote: it joins the rows that follow into one cell, and their documents would
//! be lost in silence. So the cells are read here.

use super::file::LONGEST_TEXT;
use super::lines::{Line, Lines};
use super::{ReadOptions, Row, is_called};

/// How many lines of titles and notes may stand above the header.
const MOST_PREAMBLE: usize = 30;
const UNCLOSED_QUOTE: &str = "a cell runs over the ones after it, since its opening double quote is not closed at its \
                              end; close the quote, and write a quote inside such a cell twice";

struct Record {
    line: usize,
    cells: Vec<String>,
    fault: Option<String>,
}

pub(super) fn rows(mut lines: Lines, options: &ReadOptions) -> Result<impl Iterator<Item = Row> + use<>, String> {
    let (separator, header) = find_header(&mut lines, options)?;
    let text = column(&header, &options.field)?;
    let id = column(&header, &options.id)?;
    let field = options.field.clone();
    let width = header.len();
    let is_row = move |record: &Record| {
        let is_blank = record.cells.iter().all(|cell| cell.trim().is_empty());
        record.fault.is_some() || !(is_blank || record.cells == header)
    };
    Ok(std::iter::from_fn(move || next_record(&mut lines, separator)).filter(is_row).map(move |record| {
        let cell = |column: Option<usize>| column.and_then(|column| record.cells.get(column)).map_or("", |c| c.trim());
        let failed = |cause: String| Row { line: record.line, id: None, text: Err(cause) };
        if let Some(fault) = &record.fault {
            return failed(fault.clone());
        }
        if record.cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            return failed(format!(
                "the row has more cells than the header; put quotes around a cell that holds {separator:?}"
            ));
        }
        let text = match cell(text) {
            "" => Err(format!("the row's `{field}` is empty")),
            text => Ok(text.to_owned()),
        };
        Row { line: record.line, id: Some(cell(id).to_owned()), text }
    }))
}

/// The separator and the header, which is the first row that names the column of the text.
fn find_header(lines: &mut Lines, options: &ReadOptions) -> Result<(char, Vec<String>), String> {
    let field = &options.field;
    let mut fault = None;
    for _ in 0..=MOST_PREAMBLE {
        let Some(line) = lines.next() else { break };
        let mut headers = Vec::new();
        // Of those that give as many cells, the last wins.
        for separator in ['|', '\t', ';', ','] {
            let cells = read_cells(&line.text, separator, || None).unwrap_or_default();
            if cells.iter().any(|cell| is_called(cell, field)) {
                headers.push((separator, cells));
            }
        }
        if let Some(found) = headers.into_iter().max_by_key(|(_, cells)| cells.len()) {
            return Ok(found);
        }
        fault = fault.or(line.fault);
    }
    Err(fault.unwrap_or_else(|| {
        format!("no header row has a `{field}` column; name the column that holds the text with --field")
    }))
}

fn column(header: &[String], name: &str) -> Result<Option<usize>, String> {
    let mut columns = (0..header.len()).filter(|&column| is_called(&header[column], name));
    match (columns.next(), columns.next()) {
        (_, Some(_)) => Err(format!("two columns are called `{name}`")),
        (column, None) => Ok(column),
    }
}

/// After a quote that is not closed, reading goes on at the next line.
fn next_record(lines: &mut Lines, separator: char) -> Option<Record> {
    let first = lines.next()?;
    let mut further: Vec<Line> = Vec::new();
    let mut size = first.text.len();
    let next_line = || {
        if size > LONGEST_TEXT {
            return None;
        }
        let line = lines.next()?;
        size += line.text.len() + 1;
        further.push(line.clone());
        Some(line.text)
    };
    let cells = read_cells(&first.text, separator, next_line).filter(|_| size <= LONGEST_TEXT);
    let Some(cells) = cells else {
        lines.put_back(further);
        let fault = if size > LONGEST_TEXT {
            format!("the row is larger than the limit of {} MiB, or a double quote is not closed", LONGEST_TEXT >> 20)
        } else {
            UNCLOSED_QUOTE.to_owned()
        };
        return Some(Record { line: first.number, cells: Vec::new(), fault: Some(fault) });
    };
    let fault = first.fault.or_else(|| further.into_iter().find_map(|line| line.fault));
    Some(Record { line: first.number, cells, fault })
}

/// The cells of the row that starts with `first`, or `None` if a quote is not closed at the end of its cell.
fn read_cells(first: &str, separator: char, mut next_line: impl FnMut() -> Option<String>) -> Option<Vec<String>> {
    let mut row = first.to_owned();
    let mut start = 0;
    let mut cells = Vec::new();
    loop {
        let plain_end = cell_end(&row, start, separator);
        let plain = &row[start..plain_end];
        let mut end = plain_end;
        if plain.trim_start().starts_with('"') {
            let inside = plain_end - plain.trim_start().len() + 1;
            let closing = closing_quote(&mut row, inside, &mut next_line)?;
            end = cell_end(&row, closing + 1, separator);
            if row[closing + 1..end].trim().is_empty() {
                cells.push(row[inside..closing].replace("\"\"", "\""));
            } else if end == plain_end && !row[start..end].contains('\n') {
                // The quotes are part of the text, as in `"Best" pizza`.
                cells.push(row[start..end].to_owned());
            } else {
                return None;
            }
        } else {
            cells.push(plain.to_owned());
        }
        if end == row.len() {
            return Some(cells);
        }
        start = end + separator.len_utf8();
    }
}

fn cell_end(row: &str, start: usize, separator: char) -> usize {
    row[start..].find(separator).map_or(row.len(), |length| start + length)
}

/// The first quote from `start` on that is not doubled. Lines are added to the row until it has one.
fn closing_quote(row: &mut String, mut start: usize, next_line: &mut impl FnMut() -> Option<String>) -> Option<usize> {
    loop {
        match row[start..].find('"').map(|length| start + length) {
            Some(quote) if row[quote + 1..].starts_with('"') => start = quote + 2,
            Some(quote) => return Some(quote),
            None => {
                start = row.len();
                row.push('\n');
                row.push_str(&next_line()?);
            }
        }
    }
}
