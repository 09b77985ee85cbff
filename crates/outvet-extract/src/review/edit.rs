//! Changes one scalar of a value to what a person typed.

use outvet::Value;

/// In the order of the value, which is that of its fields and of the page's rows.
pub(super) fn scalars(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(scalars).collect(),
        Value::Object(members) => members.iter().flat_map(|(_, member)| scalars(member)).collect(),
        scalar => vec![scalar],
    }
}

pub(super) fn with_scalar(value: &Value, row: usize, new: &Value) -> Value {
    let mut next_row = 0;
    map_scalars(value, &mut |old| {
        next_row += 1;
        if next_row == row + 1 { new.clone() } else { old.clone() }
    })
}

fn map_scalars(value: &Value, change: &mut dyn FnMut(&Value) -> Value) -> Value {
    match value {
        Value::Array(items) => Value::Array(items.iter().map(|item| map_scalars(item, change)).collect()),
        Value::Object(members) => {
            Value::Object(members.iter().map(|(key, member)| (key, map_scalars(member, change))).collect())
        }
        scalar => change(scalar),
    }
}

/// What `typed` can mean in the place of `old`. A value keeps its type. `null` has none, so there can be two readings.
pub(super) fn readings(old: &Value, typed: &str) -> Result<Vec<Value>, &'static str> {
    let literal = typed.chars().map(narrow).collect::<String>().trim().parse::<Value>().ok();
    match (old, literal) {
        // A browser's text box has one kind of line end.
        (Value::String(text), _) if text.replace("\r\n", "\n").replace('\r', "\n") == typed => Ok(vec![old.clone()]),
        (Value::String(_), _) => Ok(vec![typed.into()]),
        (_, Some(Value::Null)) => Ok(vec![Value::Null]),
        (Value::Number(_), Some(number @ Value::Number(_))) => Ok(vec![number]),
        (Value::Number(_), _) => Err("This field is a number. Write it as 1234.50, with no grouping and no unit."),
        (Value::Bool(_), Some(boolean @ Value::Bool(_))) => Ok(vec![boolean]),
        (Value::Bool(_), _) => Err("This field is true or false."),
        (_, Some(scalar @ (Value::Number(_) | Value::Bool(_)))) => Ok(vec![scalar, typed.into()]),
        _ => Ok(vec![typed.into()]),
    }
}

/// A Japanese input method types digits and signs at full width.
fn narrow(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '−' => '-',
        _ => c,
    }
}

/// A value to fill in, for a document that has none: the schema's properties, with empty lists and nulls.
pub(super) fn blank(schema: &Value) -> Value {
    blank_part(schema, schema, 4)
}

/// A schema can refer to itself, so only so many levels are written out.
fn blank_part(root: &Value, part: &Value, levels: usize) -> Value {
    let pointer = part["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
    let part = pointer.map_or(part, |pointer| pointer.split('/').skip(1).fold(root, |parent, key| &parent[key]));
    match part["properties"].as_object() {
        Some(properties) if levels > 0 => {
            Value::Object(properties.iter().map(|(key, own)| (key, blank_part(root, own, levels - 1))).collect())
        }
        _ if part["type"].as_str() == Some("array") => Value::Array(Vec::new()),
        _ => Value::Null,
    }
}
