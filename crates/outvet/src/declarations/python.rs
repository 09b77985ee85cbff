//! Writes declarations as `TypedDict`s and aliases, for Python 3.10 and later.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::{Body, Declaration, Declarations, Field, HEADER, Type, one_line, quoted};
use crate::json::path::is_identifier;

/// Python's keywords, and the built-in types that an attribute of the same name would hide.
const NO_ATTRIBUTES: &str = "and as assert async await break class continue def del elif else except finally for from \
    global if import in is lambda nonlocal not or pass raise return try while with yield \
    bool dict float int list object str";

const IMPORT_NOT_REQUIRED: &str = "if sys.version_info >= (3, 11):
    from typing import NotRequired
else:
    from typing_extensions import NotRequired";

impl Declarations {
    pub fn python(&self) -> String {
        let is_defined = vec![false; self.all.len()];
        let mut writer = Writer { declarations: self, imports: BTreeSet::new(), is_defined, looks_ahead: false };
        let blocks: Vec<String> = self.parts_first().into_iter().map(|place| writer.declaration(place)).collect();
        format!("{}\n\n\n{}", opening(writer.imports), blocks.join("\n\n\n"))
    }

    /// Each declaration after those that it names, except where they name it in turn.
    fn parts_first(&self) -> Vec<usize> {
        let mut order = Vec::new();
        let mut is_seen = vec![false; self.all.len()];
        let mut stack: Vec<(usize, bool)> = (0..self.all.len()).rev().map(|place| (place, false)).collect();
        while let Some((place, has_its_parts)) = stack.pop() {
            if has_its_parts {
                order.push(place);
            } else if !std::mem::replace(&mut is_seen[place], true) {
                stack.push((place, true));
                let parts = match &self.all[place].body {
                    Body::Alias(value) => named_in(value),
                    Body::Record { fields, .. } => fields.iter().flat_map(|field| named_in(&field.value)).collect(),
                };
                stack.extend(parts.into_iter().rev().map(|part| (part, false)));
            }
        }
        order
    }
}

fn named_in(value: &Type) -> Vec<usize> {
    match value {
        Type::Declared(place) => vec![*place],
        Type::List { prefix, rest, .. } => prefix.iter().chain([&**rest]).flat_map(named_in).collect(),
        Type::Map(each) => named_in(each),
        Type::Union(members) => members.iter().flat_map(named_in).collect(),
        _ => Vec::new(),
    }
}

fn opening(mut imports: BTreeSet<&str>) -> String {
    let mut lines = vec![format!("# {HEADER}\n")];
    let has_optional_keys = imports.remove("NotRequired");
    if has_optional_keys {
        lines.push("import sys".to_owned());
    }
    if imports.remove("Decimal") {
        lines.push("from decimal import Decimal".to_owned());
    }
    lines.push(format!("from typing import {}", Vec::from_iter(imports).join(", ")));
    if has_optional_keys {
        lines.push(format!("\n{IMPORT_NOT_REQUIRED}"));
    }
    lines.join("\n")
}

struct Writer<'w> {
    declarations: &'w Declarations,
    imports: BTreeSet<&'static str>,
    /// For each declaration, whether it has been written.
    is_defined: Vec<bool>,
    /// The annotation that is being written names a type that is not defined yet.
    looks_ahead: bool,
}

impl Writer<'_> {
    fn declaration(&mut self, place: usize) -> String {
        let Declaration { name, description, body } = &self.declarations.all[place];
        let mut lines = Vec::new();
        match body {
            Body::Alias(value) => {
                lines.push(format!("{name}: {} = {}", self.import("TypeAlias"), self.annotation(value)));
                lines.extend(docstring(description.as_deref(), ""));
            }
            Body::Record { fields, .. } if !fields.is_empty() && fields.iter().all(is_attribute) => {
                lines.push(format!("class {name}({}):", self.import("TypedDict")));
                lines.extend(docstring(description.as_deref(), "    ").map(|line| line + "\n"));
                for field in fields {
                    lines.push(format!("    {}: {}", field.key, self.field(field)));
                    lines.extend(docstring(field.description.as_deref(), "    "));
                }
            }
            Body::Record { fields, .. } => {
                lines.push(format!("{name} = {}(\n    \"{name}\",\n    {{", self.import("TypedDict")));
                for field in fields {
                    lines.push(format!("        {}: {},", quoted(&field.key), self.field(field)));
                }
                lines.push("    },\n)".to_owned());
                lines.extend(docstring(description.as_deref(), ""));
            }
        }
        self.is_defined[place] = true;
        lines.join("\n")
    }

    fn field(&mut self, field: &Field) -> String {
        let annotation = self.annotation(&field.value);
        if field.is_required { annotation } else { format!("{}[{annotation}]", self.import("NotRequired")) }
    }

    fn annotation(&mut self, value: &Type) -> String {
        self.looks_ahead = false;
        let written = self.union(value);
        if self.looks_ahead { quoted(&written) } else { written }
    }

    fn union(&mut self, value: &Type) -> String {
        let has_wide_numbers = self.declarations.has_wide_numbers;
        let mut literals = Vec::new();
        let mut parts = IndexSet::new();
        for member in value.members() {
            match member {
                Type::OnlyBoolean(flag) => literals.push(if *flag { "True" } else { "False" }.to_owned()),
                Type::OnlyString(text) => literals.push(quoted(text)),
                Type::OnlyInteger(_) | Type::Integer | Type::Number if has_wide_numbers => {
                    parts.extend(["int", "float", self.import("Decimal")].map(str::to_owned));
                }
                Type::OnlyInteger(integer) => literals.push(integer.to_string()),
                Type::Any => parts.extend(["object".to_owned()]),
                Type::Boolean => parts.extend(["bool".to_owned()]),
                Type::Integer => parts.extend(["int".to_owned()]),
                Type::Number => parts.extend(["float".to_owned()]),
                Type::String => parts.extend(["str".to_owned()]),
                Type::List { prefix, rest, .. } => {
                    let item = Type::union(prefix.iter().chain([&**rest]).cloned());
                    parts.extend([format!("list[{}]", self.union(&item))]);
                }
                Type::Map(each) => parts.extend([format!("dict[str, {}]", self.union(each))]),
                Type::Declared(place) => {
                    self.looks_ahead |= !self.is_defined[*place];
                    parts.extend([self.declarations.all[*place].name.clone()]);
                }
                Type::Union(_) => parts.extend([self.union(member)]),
                // By custom, `None` comes last.
                Type::Null => {}
            }
        }
        if !literals.is_empty() {
            parts.shift_insert(0, format!("{}[{}]", self.import("Literal"), literals.join(", ")));
        }
        if value.members().contains(&Type::Null) {
            parts.insert("None".to_owned());
        }
        if parts.is_empty() { self.import("NoReturn").to_owned() } else { Vec::from_iter(parts).join(" | ") }
    }

    fn import(&mut self, name: &'static str) -> &'static str {
        self.imports.insert(name);
        name
    }
}

/// A capital could hide a type's name, and Python renames an attribute that starts with two underscores.
fn is_attribute(field: &Field) -> bool {
    let key = &field.key;
    key.starts_with(|c: char| c.is_ascii_lowercase())
        && is_identifier(key)
        && NO_ATTRIBUTES.split(' ').all(|word| word != key)
}

/// A description is never a comment, since tools obey comments such as `# type: ignore`.
fn docstring(description: Option<&str>, indent: &str) -> Option<String> {
    description.map(|text| format!("{indent}\"\"{}\"\"", quoted(&one_line(text))))
}
