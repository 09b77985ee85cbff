//! The rows of a JSONL file.

use outvet::{Map, Value};

use super::lines::{Line, Lines};
use super::{ReadOptions, Row, is_called};

pub(super) fn rows(lines: Lines, options: ReadOptions) -> impl Iterator<Item = Row> {
    lines.filter(|line| line.fault.is_some() || !line.text.trim().is_empty()).map(move |line| row(&line, &options))
}

fn row(line: &Line, options: &ReadOptions) -> Row {
    let failed = |cause: String| Row { line: line.number, id: None, text: Err(cause) };
    if let Some(fault) = &line.fault {
        return failed(fault.clone());
    }
    let members = match line.text.parse() {
        Ok(Value::Object(members)) => members,
        Ok(_) => return failed("the row is not a JSON object".to_owned()),
        Err(error) => {
            let detail = error.problems().first().map_or("", |problem| &problem.message);
            return failed(format!("the row is not JSON; each line has to hold one whole object. {detail}"));
        }
    };
    let id = match member(&members, &options.id) {
        None | Some(Value::Null) => None,
        Some(Value::String(id)) => Some(id.trim().to_owned()),
        Some(Value::Number(id)) => Some(id.as_str().to_owned()),
        Some(_) => return failed(format!("the row's `{}` is neither a string nor a number", options.id)),
    };
    let field = &options.field;
    let text = match member(&members, field) {
        None => Err(format!("the row has no `{field}`; name the key that holds the text with --field")),
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(text.clone()),
        Some(Value::String(_) | Value::Null) => Err(format!("the row's `{field}` is empty")),
        Some(_) => Err(format!("the row's `{field}` is not a string")),
    };
    Row { line: line.number, id, text }
}

fn member<'m>(members: &'m Map, name: &str) -> Option<&'m Value> {
    members.get(name).or_else(|| members.iter().find(|(key, _)| is_called(key, name)).map(|(_, value)| value))
}
