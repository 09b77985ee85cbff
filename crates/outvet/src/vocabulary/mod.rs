//! Master data: official names with their ids and aliases.

mod csv;
mod fuzzy;
mod slip;
mod spelling;

pub(crate) use csv::read_csv;
pub(crate) use fuzzy::Near;

use std::fmt;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::HashMap;
use indexmap::IndexMap;

use crate::definition::{Diagnostics, Location};
use crate::error::{Error, Problem};
use crate::json::Value;
use crate::text::{fold, near_miss};
use spelling::is_same_name;

/// A list of official names, for [`Loader::vocabulary`](crate::Loader::vocabulary). Clones share it.
#[derive(Clone)]
pub struct Vocabulary(pub(crate) Arc<Table>);

/// A vocabulary as one contract uses it.
#[derive(Clone)]
pub(crate) struct NamedVocabulary {
    pub name: String,
    pub table: Arc<Table>,
    /// The least similarity of a fuzzy match, if they are allowed.
    pub fuzzy: Option<f64>,
}

/// The place of the vocabulary that `value` names.
pub(crate) fn find(
    value: &Value,
    key: &str,
    vocabularies: &[NamedVocabulary],
    diagnostics: &mut Diagnostics,
) -> Option<usize> {
    let name = diagnostics.expect(value, key, "the name of a vocabulary", Value::as_str)?;
    let found = vocabularies.iter().position(|declared| declared.name == name);
    if found.is_none() {
        diagnostics.error(
            Location::value(value),
            Problem::unknown("vocabulary", name, vocabularies.iter().map(|declared| declared.name.as_str())),
        );
    }
    found
}

#[derive(Default)]
pub(crate) struct Entry {
    pub id: String,
    pub name: String,
    pub aliases: Vec<String>,
    pub description: String,
    /// The cells of the table's own `columns`, in their order. The last ones may be left out.
    pub others: Vec<Value>,
}

/// A name or an alias.
#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    pub entry: usize,
    /// 0 for the name, and from 1 for the aliases.
    text: usize,
}

impl Spelling {
    pub fn is_alias(self) -> bool {
        self.text > 0
    }
}

#[derive(Default)]
pub(crate) struct Table {
    pub entries: Vec<Entry>,
    /// The columns beyond the four of every vocabulary.
    pub columns: Vec<String>,
    ids: HashMap<String, usize>,
    /// For each folded text, the first spelling that has it.
    pub spellings: IndexMap<String, Spelling, foldhash::fast::RandomState>,
    /// For an index in `spellings`, the later spellings that fold to the same text: `MW` after `mW`.
    lookalikes: HashMap<usize, Vec<Spelling>>,
    /// A sketch for each of `spellings`, kept apart from them so that a search reads little memory.
    sketches: Vec<fuzzy::Sketch>,
    finder: OnceLock<Option<AhoCorasick>>,
}

pub(crate) const COLUMNS: [&str; 4] = ["id", "name", "aliases", "description"];

/// Spellings that fold to one text are compared one by one, so there may be only this many.
const MOST_ALIKE: usize = 16;

impl Table {
    fn add(&mut self, mut entry: Entry) -> Result<(), Problem> {
        if fold(&entry.name).is_empty() {
            return Err(Problem::new("this entry has no name"));
        }
        if entry.id.is_empty() {
            entry.id.clone_from(&entry.name);
        }
        let place = self.entries.len();
        if let Some(first) = self.ids.insert(entry.id.clone(), place) {
            let what = if entry.id == entry.name { "name" } else { "id" };
            return Err(Problem::new(format!(
                "duplicate {what} `{}`: `{}` has it already",
                entry.id, self.entries[first].name
            )));
        }
        let count = 1 + entry.aliases.len();
        self.entries.push(entry);
        for text in 0..count {
            self.add_spelling(Spelling { entry: place, text })?;
        }
        Ok(())
    }

    fn add_spelling(&mut self, spelling: Spelling) -> Result<(), Problem> {
        let text = self.text(spelling);
        let folded = fold(text);
        let Some(place) = self.spellings.get_index_of(&folded) else {
            self.sketches.push(fuzzy::Sketch::of(&folded));
            self.spellings.insert(folded, spelling);
            return Ok(());
        };
        let is_crowded = self.alike(place).count() >= MOST_ALIKE;
        let clashes = |other: &Spelling| {
            other.entry != spelling.entry
                && (is_crowded || is_same_name(text, self.text(*other)) || is_same_name(self.text(*other), text))
        };
        if let Some(holder) = self.alike(place).find(clashes) {
            let role = |spelling: Spelling| if spelling.is_alias() { "an alias" } else { "the name" };
            let first = &self.entries[holder.entry].name;
            let second = &self.entries[spelling.entry].name;
            let problem = Problem::new(format!(
                "`{text}` is {} of `{second}`, and also {} of `{first}`",
                role(spelling),
                role(holder)
            ));
            return Err(problem.suggest("names and aliases must differ by more than width, case or spacing"));
        }
        if !is_crowded {
            self.lookalikes.entry(place).or_default().push(spelling);
        }
        Ok(())
    }

    fn text(&self, spelling: Spelling) -> &str {
        let entry = &self.entries[spelling.entry];
        if spelling.is_alias() { &entry.aliases[spelling.text - 1] } else { &entry.name }
    }

    /// The spellings that fold to the text at `place` in `spellings`.
    fn alike(&self, place: usize) -> impl Iterator<Item = Spelling> + Clone {
        [self.spellings[place]].into_iter().chain(self.lookalikes.get(&place).into_iter().flatten().copied())
    }

    /// The name or alias that `written` is, whatever its width, case and spacing where those carry no meaning.
    pub fn find(&self, written: &str) -> Option<Spelling> {
        let alike = self.alike(self.spellings.get_index_of(&fold(written))?);
        if let Some(verbatim) = alike.clone().find(|spelling| self.text(*spelling) == written) {
            return Some(verbatim);
        }
        let mut same = alike.filter(|spelling| is_same_name(written, self.text(*spelling)));
        let first = same.next()?;
        same.all(|other| other.entry == first.entry).then_some(first)
    }

    /// The spelling that the finder's pattern at `place` stands for, where a text has it as `written`.
    pub fn found(&self, place: usize, written: &str) -> Spelling {
        let told_apart = if self.lookalikes.contains_key(&place) { self.find(written) } else { None };
        told_apart.unwrap_or(self.spellings[place])
    }

    fn finish(self) -> Result<Arc<Self>, Problem> {
        if self.entries.is_empty() { Err(Problem::new("the vocabulary has no entries")) } else { Ok(Arc::new(self)) }
    }

    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.ids.get(id).copied()
    }

    /// Finds spellings in folded text. The longest wins, since one name can contain another.
    pub fn finder(&self) -> Option<&AhoCorasick> {
        self.finder
            .get_or_init(|| {
                AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(self.spellings.keys()).ok()
            })
            .as_ref()
    }

    /// An entry as an object with every column.
    pub fn row(&self, place: usize) -> Value {
        let Entry { id, name, aliases, description, others } = &self.entries[place];
        let aliases = Value::Array(aliases.iter().map(|alias| alias.as_str().into()).collect());
        let values = [id.as_str().into(), name.as_str().into(), aliases, description.as_str().into()]
            .into_iter()
            .chain(others.iter().cloned());
        let names = COLUMNS.into_iter().chain(self.columns.iter().map(String::as_str));
        Value::Object(names.zip(values.chain(std::iter::repeat(Value::Null))).collect())
    }

    /// The error has the place of the row at fault.
    pub fn from_rows<'r>(rows: impl IntoIterator<Item = &'r Value>) -> Result<Arc<Self>, (usize, Problem)> {
        let mut table = Self::default();
        for (place, row) in rows.into_iter().enumerate() {
            table.entry_from(row).and_then(|entry| table.add(entry)).map_err(|problem| (place, problem))?;
        }
        table.finish().map_err(|problem| (0, problem))
    }

    fn entry_from(&mut self, row: &Value) -> Result<Entry, Problem> {
        let text = |value: &Value| match value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text.trim().to_owned()),
            Value::Number(number) => Ok(number.as_str().to_owned()),
            _ => Err(Problem::new("an id, name, alias or description must be text")),
        };
        let Value::Object(cells) = row else { return Ok(Entry { name: text(row)?, ..Entry::default() }) };
        let mut entry = Entry {
            id: text(&row["id"])?,
            name: text(&row["name"])?,
            description: text(&row["description"])?,
            ..Entry::default()
        };
        entry.aliases = match &row["aliases"] {
            Value::Array(aliases) => aliases.iter().map(text).collect::<Result<_, _>>()?,
            joined => split_aliases(&text(joined)?),
        };
        entry.aliases.retain(|alias| !fold(alias).is_empty());
        for (column, value) in cells.iter().filter(|(column, _)| !COLUMNS.contains(column)) {
            if !self.columns.iter().any(|known| known == column) {
                refuse_misspelt_column(column, |known| cells.get(known).is_none())?;
                self.columns.push(column.to_owned());
            }
            entry.others.resize(self.columns.len(), Value::Null);
            if let Some(index) = self.columns.iter().position(|known| known == column) {
                entry.others[index] = value.clone();
            }
        }
        Ok(entry)
    }
}

fn split_aliases(joined: &str) -> Vec<String> {
    joined.split(['|', '｜']).map(str::trim).filter(|alias| !alias.is_empty()).map(str::to_owned).collect()
}

/// A column `alais` would otherwise be kept as one of the user's own, and its aliases lost.
fn refuse_misspelt_column(column: &str, is_absent: impl Fn(&str) -> bool) -> Result<(), Problem> {
    let meant = match near_miss(column, ["name", "aliases", "alias", "description"]) {
        Some("alias") => "aliases",
        Some(meant) => meant,
        None => return Ok(()),
    };
    if is_absent(meant) {
        return Err(Problem::new(format!("unknown column `{column}`")).did_you_mean(meant));
    }
    Ok(())
}

impl Vocabulary {
    /// Each row is a name, or an object with `name` and optionally `id`, `aliases`, `description` and columns of your
    /// own.
    pub fn new(rows: impl IntoIterator<Item = impl Into<Value>>) -> Result<Self, Error> {
        let rows: Vec<Value> = rows.into_iter().map(Into::into).collect();
        let in_row = |(place, problem): (usize, Problem)| Problem {
            message: format!("row {}: {}", place + 1, problem.message),
            ..problem
        };
        Table::from_rows(&rows).map(Self).map_err(|fault| Error::contract(in_row(fault)))
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Vocabulary({} entries)", self.0.entries.len())
    }
}
