//! Compiles a contract's `vocabularies` and `prose`.

use std::rc::Rc;

use super::load::{Fields, Home};
use super::mistake::{Mistakes, Part, Spot};
use crate::error::Problem;
use crate::expr::Shape;
use crate::json::Value;
use crate::prose::{Currency, Prose};
use crate::rules::Selector;
use crate::schema::Types;
use crate::text::shorten;
use crate::vocabulary::{COLUMNS, Declared, Table, read_csv};

/// Those that the contract declares, and then the others that the caller gave.
pub(super) fn compile_all(fields: Fields<'_>, home: &Home, mistakes: &mut Mistakes) -> Vec<Declared> {
    let written = fields.named("vocabularies", mistakes);
    let mut all: Vec<Declared> = written.iter().map(|(name, value)| compile(name, value, home, mistakes)).collect();
    let undeclared = home.vocabularies.iter().filter(|(name, _)| written.iter().all(|(own, _)| own != name));
    all.extend(undeclared.map(|(name, given)| Declared { name: name.clone(), table: given.0.clone(), fuzzy: None }));
    all
}

fn compile(name: &str, value: &Value, home: &Home, mistakes: &mut Mistakes) -> Declared {
    let blank = Value::Object(Default::default());
    let fields = Fields::new(
        if *value == Value::Null { &blank } else { value },
        "vocabulary",
        &["file", "encoding", "entries", "fuzzy"],
        &[],
        mistakes,
    );
    let threshold = |value: &Value| value.as_f64().filter(|threshold| *threshold > 0.0 && *threshold <= 1.0);
    let fuzzy = fields.read("fuzzy", "a similarity above 0 and at most 1, such as 0.8", mistakes, threshold);
    let given = home.vocabularies.iter().find(|(given, _)| given == name);
    let table = match (given, fields.text("file", mistakes), fields.get("entries")) {
        (Some((_, given)), ..) => Ok(given.0.clone()),
        (_, Some(file), None) => {
            let encoding = fields.text("encoding", mistakes);
            home.path(&file)
                .and_then(|path| read_csv(&path, encoding.as_deref()))
                .map_err(|problem| (&value["file"], problem))
        }
        (_, None, Some(entries)) => {
            let rows = fields.list("entries", mistakes);
            Table::from_rows(rows).map_err(|(place, problem)| (rows.get(place).unwrap_or(entries), problem))
        }
        _ => Err((
            value,
            Problem::new(format!(
                "the vocabulary `{name}` needs either `file` or `entries`, or to be passed from memory"
            )),
        )),
    };
    let table = table.map_err(|(value, problem)| mistakes.error(Spot::value(value), problem)).unwrap_or_default();
    Declared { name: name.to_owned(), table, fuzzy }
}

/// The place of the vocabulary that `value` names.
pub(crate) fn find(value: &Value, key: &str, vocabularies: &[Declared], mistakes: &mut Mistakes) -> Option<usize> {
    let name = mistakes.expect(value, key, "the name of a vocabulary", Value::as_str)?;
    let found = vocabularies.iter().position(|declared| declared.name == name);
    if found.is_none() {
        mistakes.error(
            Spot::value(value),
            Problem::unknown("vocabulary", name, vocabularies.iter().map(|declared| declared.name.as_str())),
        );
    }
    found
}

/// What expressions see as `vocab`.
pub(super) fn shape<'s>(vocabularies: &[Declared]) -> Shape<'s> {
    let each = vocabularies.iter().map(|Declared { name, table, .. }| {
        // Only a vocabulary that failed to load is empty, and its columns are then unknown.
        if table.entries.is_empty() {
            return (name.clone(), Shape::ANY);
        }
        let standard = COLUMNS.map(|column| {
            (column.to_owned(), Shape::Of(if column == "aliases" { Types::ARRAY } else { Types::STRING }))
        });
        let types = |column| {
            Types::of_values(table.entries.iter().map(|entry| entry.others.get(column).unwrap_or(&Value::Null)))
        };
        let own = table.columns.iter().enumerate().map(|(i, column)| (column.clone(), Shape::Of(types(i))));
        (
            name.clone(),
            Shape::Dictionary(Rc::new(Shape::Record("column", Rc::new(standard.into_iter().chain(own).collect())))),
        )
    });
    Shape::Record("vocabulary", Rc::new(each.collect()))
}

/// One odd cell makes a whole column text. Where an expression then fails on that column, this names the cell.
pub(super) fn explain_text_columns(vocabularies: &[Declared], document: &Value, mistakes: &mut Mistakes) {
    let failed_on_text: Vec<(Spot, &str)> = (mistakes.errors.iter())
        .filter(|(spot, problem)| matches!(spot.part, Part::Offset(_)) && problem.message.contains("a string"))
        .filter_map(|(spot, _)| Some((*spot, spot.find(document)?.1.as_str()?)))
        .collect();
    for Declared { name, table, .. } in vocabularies {
        for (place, column) in table.columns.iter().enumerate() {
            let failed = failed_on_text.iter().find(|(_, expression)| expression.contains(column.as_str()));
            if let Some((spot, _)) = failed
                && let Some((entry, cell)) = odd_cell(table, place)
            {
                let message = format!(
                    "the column `{column}` of `{name}` is read as text, because `{entry}` has `{}` there",
                    shorten(cell, 80)
                );
                mistakes.error(
                    *spot,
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

pub(super) fn prose(
    value: &Value,
    root: &Shape<'_>,
    vocabularies: &[Declared],
    mistakes: &mut Mistakes,
) -> Option<Prose> {
    let fields = Fields::new(
        value,
        "prose check",
        &["id", "text", "amounts", "names", "currency"],
        &["id", "text", "amounts", "names"],
        mistakes,
    );
    let mut path = |key, wanted: Types, noun| {
        let written = fields.get(key)?;
        let (selector, shape) = Selector::compile(written, key, root, mistakes);
        let steps = selector.0.into_iter().collect::<Option<Vec<_>>>().filter(|_| shape.types().overlaps(wanted));
        mistakes.expect(written, key, &format!("the path of one {noun}"), |_| steps)
    };
    let (text, amounts) = (path("text", Types::STRING, "string"), path("amounts", Types::OBJECT, "object"));
    let currency = fields.read("currency", &format!("one of {}", Currency::codes().join(", ")), mistakes, |code| {
        Currency::from_code(code.as_str()?)
    });
    let names = find(fields.get("names")?, "names", vocabularies, mistakes)?;
    Some(Prose {
        id: fields.text("id", mistakes)?,
        text: text?,
        amounts: amounts?,
        names: vocabularies[names].table.clone(),
        currency,
    })
}
