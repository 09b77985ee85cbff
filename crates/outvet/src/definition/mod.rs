//! A contract, schema or profile as it was written: its value, and the line of any part of it.

mod diagnostics;
mod fields;
mod punctuation;
mod yaml;

pub(crate) use diagnostics::{Diagnostics, Location, Part};
pub(crate) use fields::Fields;

use std::io::Read;
use std::path::Path;

use crate::error::Problem;
use crate::json::Value;
use crate::json::parse::parse_strict;
use crate::json::path::follow;
use yaml::Layout;

/// The size of the largest contract or schema file.
const LARGEST_FILE: u64 = 16 << 20;

pub(crate) struct Definition {
    pub file: Option<String>,
    /// Boxed, so that locations stay valid when the definition moves.
    pub value: Box<Value>,
    text: String,
    /// Present for YAML.
    layout: Option<Layout>,
}

/// Reads a whole file of at most `limit` bytes.
pub(crate) fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::new(format!("cannot read {}: {error}", path.display())))?;
    if bytes.len() as u64 > limit {
        return Err(Problem::new(format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20)));
    }
    Ok(bytes)
}

impl Definition {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let file = path.display().to_string();
        let text = String::from_utf8(read_file(path, LARGEST_FILE)?)
            .map_err(|_| Problem::new("the file is not UTF-8 text").suggest("save it as UTF-8").in_file(Some(&file)))?;
        Self::parse(&text, Some(file))
    }

    pub fn parse(text: &str, file: Option<String>) -> Result<Self, Problem> {
        let text = text.trim_start_matches('\u{feff}');
        if text.len() as u64 > LARGEST_FILE {
            return Err(Problem::new(format!("the contract is larger than the limit of {} MiB", LARGEST_FILE >> 20)));
        }
        // Broken JSON is often valid YAML with another meaning, so what opens like JSON is held to JSON.
        let opens_like_json =
            text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
        let parsed = match parse_strict(text) {
            Ok(tape) => Ok((tape.to_value(0), None)),
            Err(error) if opens_like_json => Err(Problem::json(text, &error)),
            Err(_) => yaml::parse(text).map(|(value, layout)| (value, Some(layout))),
        };
        let (value, layout) = parsed.map_err(|problem| problem.in_file(file.as_deref()))?;
        Ok(Self { file, value: Box::new(value), text: text.to_owned(), layout })
    }

    pub fn from_value(value: Value) -> Self {
        Self { file: None, value: Box::new(value), text: String::new(), layout: None }
    }

    /// Gives a problem its place, if the location is in this definition.
    pub fn locate(&self, location: Location, problem: &Problem) -> Option<Problem> {
        let (steps, value) = location.find(&self.value)?;
        let problem = problem.clone().in_file(self.file.as_deref());
        let (key, start) = match (&self.layout, parse_strict(&self.text)) {
            (Some(layout), _) => {
                let (key, start) = layout.find(&steps);
                (self.offset(key), self.offset(start))
            }
            (None, Ok(tape)) => {
                let node = follow(&tape, 0, &steps).0;
                let keyed = matches!(steps.last(), Some(crate::json::path::Step::Key(_)));
                (tape.node(node - u32::from(keyed)).span().start, tape.node(node).span().start)
            }
            (None, Err(_)) => {
                return Some(Problem {
                    message: format!("{}: {}", crate::json::path::render(&steps), problem.message),
                    ..problem
                });
            }
        };
        let offset = match location.part {
            Part::Key => key,
            Part::Value => start,
            Part::Offset(offset) => self.offset_within(start, value.as_str().unwrap_or_default(), offset),
        };
        Some(problem.at_offset(&self.text, offset))
    }

    fn offset(&self, (line, column): (usize, usize)) -> usize {
        let line_start: usize = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        line_start + self.text[line_start..].chars().take(column).map(char::len_utf8).sum::<usize>()
    }

    /// Where a byte of a string is written. Quotes, escapes and folding only ever add characters between its own.
    fn offset_within(&self, start: usize, string: &str, offset: usize) -> usize {
        let mut written = self.text[start..].char_indices().take(4 * string.len() + 4096);
        let wanted = string.char_indices().take_while(|(at, _)| *at <= offset).filter(|(_, c)| c.is_ascii_graphic());
        let found = wanted.map(|(_, c)| written.find(|(_, own)| *own == c)).last().flatten();
        start + found.map_or(0, |(at, _)| at)
    }
}
