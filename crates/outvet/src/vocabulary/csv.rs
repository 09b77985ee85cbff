//! A vocabulary from a CSV file, as spreadsheets save them.

mod quotes;

use std::path::Path;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord, Trim};
use encoding_rs::Encoding;

use super::{COLUMNS, Entry, Table, refuse_misspelt_column, split_aliases};
use crate::definition::read_file;
use crate::error::Problem;
use crate::json::Value;
use crate::text::normalise;

const LARGEST: u64 = 128 << 20;
/// How many rows of titles and notes may stand above the header.
const MOST_PREAMBLE: usize = 30;
const LINE_BREAKS: [char; 2] = ['\n', '\r'];

pub(crate) fn read_csv(path: &Path, encoding: Option<&str>) -> Result<Arc<Table>, Problem> {
    let label = match encoding.unwrap_or("utf-8").to_lowercase().as_str() {
        "cp932" => "windows-31j".to_owned(),
        "cp949" => "windows-949".to_owned(),
        other => other.to_owned(),
    };
    let unknown = || Problem::unknown("encoding", &label, ["utf-8", "cp932", "cp949", "windows-1252", "utf-16"]);
    let encoding = Encoding::for_label(label.as_bytes()).ok_or_else(unknown)?;
    let bytes = read_file(path, LARGEST)?;
    let (text, used, malformed) = encoding.decode(&bytes);
    let table = if malformed {
        let problem = Problem::new(format!("the file is not {} text", used.name()));
        Err(problem.suggest(
            "set the vocabulary's `encoding`: `cp932` for Japanese Excel, `cp949` for Korean; or save it as CSV UTF-8",
        ))
    } else {
        parse(&text)
    };
    table.map_err(|problem| problem.in_file(Some(&path.display().to_string())))
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    // Reading from a string with rows of any length cannot fail.
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
}

fn standard_column(cell: &str) -> Option<&'static str> {
    let name = normalise(cell.trim_matches('"'));
    COLUMNS.into_iter().find(|known| *known == name || (*known == "aliases" && name == "alias"))
}

/// The separator, the header, and how many records precede it.
fn find_header(text: &str) -> Option<(u8, StringRecord, usize)> {
    let headers = [b'\t', b';', b','].into_iter().filter_map(|separator| {
        let mut rows = records(text, separator).take(MOST_PREAMBLE).enumerate();
        rows.find(|(_, row)| row.iter().any(|cell| standard_column(cell) == Some("name")))
            .map(|(place, row)| (separator, row, place))
    });
    headers.max_by_key(|(_, header, _)| header.len())
}

fn parse(text: &str) -> Result<Arc<Table>, Problem> {
    let no_header = || {
        Problem::new("no header row has a `name` column")
            .suggest("start with a row such as `id,name,aliases,description`")
    };
    let (separator, header, preamble) = find_header(text).ok_or_else(no_header)?;
    let start = |row: &StringRecord| row.position().map_or(0, |position| position.byte() as usize);
    let text = &quotes::standardise(text, start(&header), separator.into())?;
    let header = records(text, separator).nth(preamble).ok_or_else(no_header)?;
    // The reader's own count of lines is off after CRLF and blank rows.
    let at = |row: &StringRecord, problem: Problem| {
        problem.at_offset(text, text.len() - text[start(row)..].trim_start_matches(['\r', '\n']).len())
    };
    let names: Vec<&str> = header.iter().map(|cell| standard_column(cell).unwrap_or(cell)).collect();
    let others: Vec<usize> =
        (0..names.len()).filter(|&i| !names[i].is_empty() && !COLUMNS.contains(&names[i])).collect();
    if let Some((_, name)) = names.iter().enumerate().find(|(i, name)| !name.is_empty() && names[..*i].contains(name)) {
        return Err(at(&header, Problem::new(format!("two columns are called `{name}`"))));
    }
    for &column in &others {
        refuse_misspelt_column(names[column], |known| !names.contains(&known))
            .map_err(|problem| at(&header, problem))?;
    }
    let [id, name, aliases, description] = COLUMNS.map(|known| names.iter().position(|name| *name == known));
    let mut table = Table { columns: others.iter().map(|&i| names[i].to_owned()).collect(), ..Table::default() };
    let is_entry =
        |row: &StringRecord| row.iter().any(|cell| !cell.is_empty()) && *row != header && !row[0].starts_with("```");
    let rows = || records(text, separator).skip(preamble + 1).filter(is_entry);
    let id = id.filter(|&id| rows().any(|row| row.get(id).is_some_and(|cell| !cell.is_empty())));
    // pandas writes a column of whole numbers as 1.0, 2.0; beside 1.1, the id is 1.0.
    let are_floats = id.is_some_and(|id| rows().all(|row| row.get(id).and_then(whole_part).is_some()));
    for row in rows() {
        let cell = |place: Option<usize>| place.and_then(|place| row.get(place)).unwrap_or_default();
        if ends_on_inch_mark(cell(name), separator) {
            return Err(at(&row, quotes::unclosed_quote()));
        }
        if row.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            let problem = Problem::new("this row has more cells than the header");
            return Err(at(&row, problem.suggest("put quotes around a cell that holds the separator")));
        }
        if id.is_some() && cell(id).is_empty() {
            return Err(at(&row, Problem::new("this entry has no id")));
        }
        let written_id = if are_floats { whole_part(cell(id)).unwrap_or(cell(id)) } else { cell(id) };
        let entry = Entry {
            id: on_one_line(written_id),
            name: on_one_line(cell(name)),
            aliases: cell(aliases).split(LINE_BREAKS).flat_map(split_aliases).collect(),
            description: cell(description).replace("\r\n", "\n"),
            others: others.iter().map(|&i| cell(Some(i)).into()).collect(),
        };
        table.add(entry).map_err(|problem| at(&row, problem))?;
    }
    for column in 0..others.len() {
        read_as_numbers(&mut table, column, separator);
    }
    table.finish()
}

/// Whether a name looks like rows that lie between a quote that was left open and the quote of `Pipe 2"`.
fn ends_on_inch_mark(name: &str, separator: u8) -> bool {
    name.contains(LINE_BREAKS) && name.contains(char::from(separator)) && name.ends_with(|c: char| c.is_ascii_digit())
}

/// A line break in a name only wraps it in its cell.
fn on_one_line(cell: &str) -> String {
    cell.split(LINE_BREAKS).map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

fn whole_part(cell: &str) -> Option<&str> {
    cell.strip_suffix(".0").filter(|whole| whole.parse::<u64>().is_ok())
}

/// A column of the user's own holds numbers if every cell that is filled is surely one.
fn read_as_numbers(table: &mut Table, column: usize, separator: u8) {
    let number = |cell: &str| {
        let groups: Vec<&str> = cell.split('.').next().unwrap_or_default().split(',').collect();
        let thousands = groups.len() > 1 && groups[1..].iter().all(|group| group.len() == 3) && !cell.starts_with('0');
        // Where semicolons separate, a comma marks decimals, so 1,234 and 1.234 could each be either.
        let ends_in_three = cell.rsplit_once([',', '.']).is_some_and(|(whole, last)| last.len() == 3 && whole != "0");
        let json = match cell {
            "" => return Some(Value::Null),
            _ if separator == b';' && ends_in_three && groups.len() < 3 => return None,
            _ if thousands => cell.replace(',', ""),
            _ if separator == b';' => cell.replacen(',', ".", 1),
            _ => cell.to_owned(),
        };
        json.parse().ok().filter(|value| matches!(value, Value::Number(_)))
    };
    let numbers: Option<Vec<Value>> =
        table.entries.iter().map(|entry| number(entry.others[column].as_str()?)).collect();
    let Some(numbers) = numbers else { return };
    for (entry, number) in table.entries.iter_mut().zip(numbers) {
        entry.others[column] = number;
    }
}
