//! The accepted values as CSV that a spreadsheet opens safely.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use indexmap::IndexMap;
use outvet::{Map, Number, Value};

/// Without it, Excel reads UTF-8 in the system's own encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// References can multiply a small schema. What lies past this many of its parts shares a cell.
const MOST_SCHEMA_PARTS: usize = 20_000;

/// The columns for one place in a value, and for the members under it.
#[derive(Default)]
pub struct Columns {
    members: IndexMap<String, Columns>,
    /// Some value has more here than the members' columns can hold.
    has_rest: bool,
}

impl Columns {
    pub fn of_schema(schema: &Value) -> Self {
        let mut columns = Self::default();
        SchemaWalk { root: schema, followed: Vec::new(), parts_left: MOST_SCHEMA_PARTS }.add(
            schema,
            &mut columns,
            Level::Root,
        );
        columns
    }

    /// Sees that nothing of a value that is to be written will lack a cell.
    pub fn make_room_for(&mut self, value: &Value) {
        for row in rows(value) {
            self.widen(row);
        }
    }

    pub fn start_table<W: Write>(&self, mut out: W) -> io::Result<csv::Writer<W>> {
        out.write_all(BYTE_ORDER_MARK.as_bytes())?;
        let mut table = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
        let mut names = vec!["id".to_owned()];
        self.push_names(None, &mut names);
        let mut taken = HashSet::new();
        for mut name in names {
            while !taken.insert(name.clone()) {
                name.insert_str(0, "$.");
            }
            table.write_field(as_text(&name).as_bytes())?;
        }
        table.write_record(None::<&[u8]>)?;
        Ok(table)
    }

    pub fn write_rows<W: Write>(&self, table: &mut csv::Writer<W>, id: &str, value: &Value) -> io::Result<()> {
        for row in rows(value) {
            let mut cells = vec![as_text(id).into_owned()];
            self.push_cells(row, &mut cells);
            table.write_record(cells)?;
        }
        Ok(())
    }

    fn has_own_cell(&self) -> bool {
        self.has_rest || self.members.is_empty()
    }

    fn widen(&mut self, value: &Value) {
        let Value::Object(members) = value else {
            self.has_rest |= *value != Value::Null;
            return;
        };
        for (key, member) in members.iter() {
            match self.members.get_mut(key) {
                Some(columns) => columns.widen(member),
                None => self.has_rest = true,
            }
        }
    }

    fn push_names(&self, path: Option<&str>, names: &mut Vec<String>) {
        for (key, columns) in &self.members {
            let member_path = path.map_or_else(|| key.clone(), |path| format!("{path}.{key}"));
            columns.push_names(Some(&member_path), names);
        }
        if self.has_own_cell() {
            names.push(path.unwrap_or("value").to_owned());
        }
    }

    fn push_cells(&self, value: &Value, cells: &mut Vec<String>) {
        for (key, columns) in &self.members {
            columns.push_cells(&value[key.as_str()], cells);
        }
        if self.has_own_cell() {
            cells.push(self.own_cell(value));
        }
    }

    fn own_cell(&self, value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => as_text(text).into_owned(),
            Value::Object(members) if !self.members.is_empty() => {
                let rest = members.iter().filter(|(key, _)| !self.members.contains_key(*key));
                let rest: Map = rest.map(|(key, member)| (key, member.clone())).collect();
                if rest.is_empty() { String::new() } else { Value::Object(rest).to_string() }
            }
            _ => value.to_string(),
        }
    }
}

fn rows(value: &Value) -> &[Value] {
    value.as_array().unwrap_or(std::slice::from_ref(value))
}

/// Puts an apostrophe before a text that a spreadsheet would compute. A negative number is none.
fn as_text(text: &str) -> Cow<'_, str> {
    let visible = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}');
    let is_number = || text.parse::<Value>().is_ok_and(|value| value.as_number().map(Number::as_str) == Some(text));
    if text.starts_with(['\t', '\r']) || (visible.starts_with(FORMULA_STARTS) && !is_number()) {
        return format!("'{text}").into();
    }
    text.into()
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// The items of a list here are the rows.
    Root,
    Row,
}

/// Finds the declared properties of a schema, in the order in which they are written.
struct SchemaWalk<'s> {
    root: &'s Value,
    /// The references on the way here. One that leads back into itself gives no further columns.
    followed: Vec<&'s str>,
    parts_left: usize,
}

impl<'s> SchemaWalk<'s> {
    fn add(&mut self, schema: &'s Value, columns: &mut Columns, level: Level) {
        let Some(keywords) = schema.as_object().filter(|_| self.parts_left > 0) else { return };
        self.parts_left -= 1;
        for (keyword, content) in keywords.iter() {
            match (keyword, content) {
                ("properties", Value::Object(properties)) => {
                    for (key, property) in properties.iter() {
                        self.add(property, columns.members.entry(key.to_owned()).or_default(), Level::Row);
                    }
                }
                ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => {
                    for branch in branches {
                        self.add(branch, columns, level);
                    }
                }
                ("then" | "else", _) => self.add(content, columns, level),
                ("items", _) if level == Level::Root => self.add(content, columns, Level::Row),
                ("$ref", Value::String(reference)) if !self.followed.contains(&reference.as_str()) => {
                    self.followed.push(reference);
                    self.add(self.target(reference), columns, level);
                    self.followed.pop();
                }
                _ => {}
            }
        }
    }

    /// Only a JSON pointer into the same schema is followed.
    fn target(&self, reference: &str) -> &'s Value {
        let Some(pointer) = reference.strip_prefix("#/") else { return &Value::Null };
        pointer.split('/').fold(self.root, |value, step| match (value, step.parse::<usize>()) {
            (Value::Array(_), Ok(index)) => &value[index],
            _ => &value[step.replace("~1", "/").replace("~0", "~").as_str()],
        })
    }
}
