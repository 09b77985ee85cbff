//! Writes declarations as TypeScript's types.

use indexmap::IndexSet;

use super::{Body, Declaration, Declarations, Field, HEADER, Type, one_line, quoted};
use crate::json::path::is_identifier;

impl Declarations {
    pub fn typescript(&self) -> String {
        let blocks = self.all.iter().map(|declaration| self.declaration(declaration));
        format!("// {HEADER}\n\n{}", Vec::from_iter(blocks).join("\n\n"))
    }

    /// Unlike an interface, an alias of an object type can be passed where the package wants `Json`.
    fn declaration(&self, Declaration { name, description, body }: &Declaration) -> String {
        let value = match body {
            Body::Alias(value) => self.union(value),
            Body::Record { fields, others } => self.record(fields, others.as_ref()),
        };
        format!("{}export type {name} = {value};", comment(description.as_deref(), ""))
    }

    fn record(&self, fields: &[Field], others: Option<&Type>) -> String {
        let mut lines = String::new();
        for Field { key, description, is_required, value } in fields {
            let key = if is_identifier(key) { key.clone() } else { quoted(key) };
            let mark = if *is_required { "" } else { "?" };
            lines += &format!("{}  {key}{mark}: {};\n", comment(description.as_deref(), "  "), self.union(value));
        }
        if let Some(others) = others {
            // An index signature has to admit the listed keys too.
            let any = Type::union([others].into_iter().chain(fields.iter().map(|field| &field.value)).cloned());
            lines += &format!("  [key: string]: {} | undefined;\n", self.union(&any));
        }
        format!("{{\n{lines}}}")
    }

    fn union(&self, value: &Type) -> String {
        let parts: IndexSet<String> = value.members().iter().map(|member| self.single(member)).collect();
        if parts.is_empty() { "never".to_owned() } else { Vec::from_iter(parts).join(" | ") }
    }

    fn single(&self, value: &Type) -> String {
        match value {
            Type::Any => "unknown".to_owned(),
            Type::Null => "null".to_owned(),
            Type::Boolean => "boolean".to_owned(),
            Type::Integer | Type::Number if self.has_wide_numbers => "number | bigint".to_owned(),
            Type::Integer | Type::Number => "number".to_owned(),
            Type::String => "string".to_owned(),
            Type::OnlyBoolean(flag) => flag.to_string(),
            Type::OnlyInteger(integer) => integer.to_string(),
            Type::OnlyString(text) => quoted(text),
            Type::List { prefix, rest, .. } if prefix.is_empty() => self.with_suffix(rest, "[]"),
            Type::List { prefix, required, rest } => {
                let item =
                    |(index, item)| if index < *required { self.union(item) } else { self.with_suffix(item, "?") };
                let rest = (**rest != Type::NEVER).then(|| format!("...{}", self.with_suffix(rest, "[]")));
                format!("[{}]", Vec::from_iter(prefix.iter().enumerate().map(item).chain(rest)).join(", "))
            }
            Type::Map(each) => format!("{{ [key: string]: {} }}", self.union(each)),
            Type::Declared(place) => self.all[*place].name.clone(),
            Type::Union(_) => self.union(value),
        }
    }

    fn with_suffix(&self, value: &Type, suffix: &str) -> String {
        let written = self.union(value);
        if written.contains('|') { format!("({written}){suffix}") } else { written + suffix }
    }
}

/// The text can neither end the comment nor be a directive such as `@ts-ignore`.
fn comment(description: Option<&str>, indent: &str) -> String {
    let inert = |text| one_line(text).replace(char::is_control, "").replace("*/", "*\\/").replace('@', "\\@");
    description.map(|text| format!("{indent}/** {} */\n", inert(text))).unwrap_or_default()
}
