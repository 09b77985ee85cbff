//! The marks of evidence in a type that stands beside a contract's own schema.

use outvet::Value;

use crate::Failure;
use crate::derive::{members, object, target};

pub(crate) const MARK: &str = "x-evidence";

/// The type's schema without its marks. The contract's schema must have each, since only that one is given the sources.
pub(crate) fn leave_to_contract(typed: &Value, written: &Value) -> Result<Value, Failure> {
    let unmarked = without_marks(typed);
    if unmarked == *typed {
        return Ok(unmarked);
    }
    let theirs = Marks::of(written);
    match Marks::of(typed).into_iter().find(|mark| !theirs.contains(mark)) {
        None => Ok(unmarked),
        Some((path, _)) => Err(Failure::of_contract(format!(
            "the type asks for evidence at `{path}`, and the contract's schema has no such mark there; move it to the \
            contract's `evidence`"
        ))),
    }
}

fn without_marks(schema: &Value) -> Value {
    let member = |key: &str, part: &Value| match key {
        "const" | "enum" | "default" | "examples" => part.clone(),
        "properties" | "$defs" => object(members(part).map(|(name, below)| (name, without_marks(below)))),
        _ => without_marks(part),
    };
    match schema {
        Value::Array(items) => Value::Array(items.iter().map(without_marks).collect()),
        Value::Object(_) => {
            object(members(schema).filter(|(key, _)| *key != MARK).map(|(key, part)| (key, member(key, part))))
        }
        _ => schema.clone(),
    }
}

struct Marks<'s> {
    root: &'s Value,
    /// The references that lead to the schema being visited.
    open: Vec<&'s Value>,
    found: Vec<(String, &'s Value)>,
}

impl<'s> Marks<'s> {
    /// Each mark with its path. A recursive schema is followed once.
    fn of(root: &'s Value) -> Vec<(String, &'s Value)> {
        let mut marks = Self { root, open: Vec::new(), found: Vec::new() };
        marks.visit(root, "$");
        marks.found
    }

    fn visit(&mut self, schema: &'s Value, path: &str) {
        for (keyword, part) in members(schema) {
            let listed = part.as_array().unwrap_or(std::slice::from_ref(part));
            match keyword {
                MARK if *part != Value::Bool(false) => self.found.push((path.to_owned(), part)),
                "$ref" if !self.open.contains(&part) => {
                    self.open.push(part);
                    target(schema, self.root).into_iter().for_each(|target| self.visit(target, path));
                    self.open.pop();
                }
                "properties" | "patternProperties" => {
                    members(part).for_each(|(key, below)| self.visit(below, &format!("{path}.{key}")));
                }
                "prefixItems" => {
                    listed.iter().enumerate().for_each(|(index, below)| self.visit(below, &format!("{path}[{index}]")));
                }
                "items" | "additionalProperties" => self.visit(part, &format!("{path}[*]")),
                "anyOf" | "oneOf" | "allOf" => listed.iter().for_each(|option| self.visit(option, path)),
                _ => {}
            }
        }
    }
}
