//! Compiles a contract's `vocabularies`.

use std::rc::Rc;

use super::LoadContext;
use crate::definition::Fields;
use crate::definition::{Diagnostics, Location, Part};
use crate::error::Problem;
use crate::expr::Shape;
use crate::json::Types;
use crate::json::Value;
use crate::text::shorten;
use crate::vocabulary::{COLUMNS, NamedVocabulary, Table, read_csv};

/// Compiles the vocabularies that the contract declares, and adds the others that the caller gave.
pub(super) fn compile_all(
    fields: Fields<'_>,
    context: &LoadContext,
    diagnostics: &mut Diagnostics,
) -> Vec<NamedVocabulary> {
    let written = fields.named("vocabularies", diagnostics);
    let mut all: Vec<NamedVocabulary> =
        written.iter().map(|(name, value)| compile(name, value, context, diagnostics)).collect();
    let undeclared = context.vocabularies.iter().filter(|(name, _)| written.iter().all(|(own, _)| own != name));
    all.extend(undeclared.map(|(name, given)| NamedVocabulary {
        name: name.clone(),
        table: given.0.clone(),
        fuzzy: None,
    }));
    all
}

fn compile(name: &str, value: &Value, context: &LoadContext, diagnostics: &mut Diagnostics) -> NamedVocabulary {
    let blank = Value::Object(Default::default());
    let fields = Fields::new(
        if *value == Value::Null { &blank } else { value },
        "vocabulary",
        &["file", "encoding", "entries", "fuzzy"],
        &[],
        diagnostics,
    );
    let threshold = |value: &Value| value.as_f64().filter(|threshold| *threshold > 0.0 && *threshold <= 1.0);
    let fuzzy = fields.read("fuzzy", "a similarity above 0 and at most 1, such as 0.8", diagnostics, threshold);
    let given = context.vocabularies.iter().find(|(given, _)| given == name);
    let table = match (given, fields.text("file", diagnostics), fields.get("entries")) {
        (Some((_, given)), ..) => Ok(given.0.clone()),
        (_, Some(file), None) => {
            let encoding = fields.text("encoding", diagnostics);
            context
                .path(&file)
                .and_then(|path| read_csv(&path, encoding.as_deref()))
                .map_err(|problem| (&value["file"], problem))
        }
        (_, None, Some(entries)) => {
            let rows = fields.list("entries", diagnostics);
            Table::from_rows(rows).map_err(|(place, problem)| (rows.get(place).unwrap_or(entries), problem))
        }
        _ => Err((
            value,
            Problem::new(format!(
                "the vocabulary `{name}` needs either `file` or `entries`, or to be passed from memory"
            )),
        )),
    };
    let table = table.unwrap_or_else(|(value, problem)| {
        diagnostics.error(Location::value(value), problem);
        Default::default()
    });
    NamedVocabulary { name: name.to_owned(), table, fuzzy }
}

/// What expressions see as `vocab`.
pub(super) fn shape<'s>(vocabularies: &[NamedVocabulary]) -> Shape<'s> {
    let each = vocabularies.iter().map(|NamedVocabulary { name, table, .. }| (name.clone(), table_shape(table)));
    Shape::Record("vocabulary", Rc::new(each.collect()))
}

fn table_shape<'s>(table: &Table) -> Shape<'s> {
    // Only a vocabulary that failed to load is empty, and its columns are then unknown.
    if table.entries.is_empty() {
        return Shape::ANY;
    }
    let mut columns = Vec::new();
    for column in COLUMNS {
        let types = if column == "aliases" { Types::ARRAY } else { Types::STRING };
        columns.push((column.to_owned(), Shape::Of(types)));
    }
    for (place, column) in table.columns.iter().enumerate() {
        let cells = table.entries.iter().map(|entry| entry.others.get(place).unwrap_or(&Value::Null));
        columns.push((column.clone(), Shape::Of(Types::of_values(cells))));
    }
    Shape::Dictionary(Rc::new(Shape::Record("column", Rc::new(columns))))
}

/// One odd cell makes a whole column text. Where an expression then fails on that column, this names the cell.
pub(super) fn explain_text_columns(vocabularies: &[NamedVocabulary], document: &Value, diagnostics: &mut Diagnostics) {
    let failed_on_text: Vec<(Location, &str)> = (diagnostics.errors.iter())
        .filter(|(location, problem)| matches!(location.part, Part::Offset(_)) && problem.message.contains("a string"))
        .filter_map(|(location, _)| Some((*location, location.find(document)?.1.as_str()?)))
        .collect();
    for NamedVocabulary { name, table, .. } in vocabularies {
        for (place, column) in table.columns.iter().enumerate() {
            let failed = failed_on_text.iter().find(|(_, expression)| expression.contains(column.as_str()));
            if let Some((location, _)) = failed
                && let Some((entry, cell)) = odd_cell(table, place)
            {
                let message = format!(
                    "the column `{column}` of `{name}` is read as text, because `{entry}` has `{}` there",
                    shorten(cell, 80)
                );
                diagnostics.error(
                    *location,
                    Problem::new(message).suggest("write a number as in 1500.25, or leave the cell empty"),
                );
            }
        }
    }
}

/// The entry and the text of the cell that is least like a number, in a column of text that has numbers too.
fn odd_cell(table: &Table, column: usize) -> Option<(&str, &str)> {
    let cells = || table.entries.iter().filter_map(|entry| Some((&*entry.name, entry.others.get(column)?.as_str()?)));
    let is_numeral = |cell: &str| cell.chars().all(|c| c.is_ascii_digit() || "-.,".contains(c));
    cells().find(|(_, cell)| cell.starts_with(char::is_numeric))?;
    let has_thousands = |cell: &str| cell.split(['.', ',']).skip(1).any(|digits| digits.len() == 3);
    cells().find(|(_, cell)| !is_numeral(cell)).or_else(|| cells().find(|(_, cell)| has_thousands(cell)))
}
