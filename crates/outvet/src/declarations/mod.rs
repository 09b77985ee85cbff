//! The types of a contract's values, as Python and TypeScript declare them.
//!
//! A type admits every value that the schema does. What a language cannot say makes the type wider, never narrower.

mod derive;
mod names;
mod python;
mod typescript;

use indexmap::IndexSet;

use crate::compile::Describes;
use crate::engine::Engine;
use crate::error::Error;
use derive::Deriver;

const HEADER: &str = "Written by `outvet types`. Run it again after a change to the contract.";

#[derive(Clone, PartialEq, Eq, Hash)]
enum Type {
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    String,
    OnlyBoolean(bool),
    OnlyInteger(i64),
    OnlyString(String),
    /// The first `required` of `prefix` are always there.
    List {
        prefix: Vec<Type>,
        required: usize,
        rest: Box<Type>,
    },
    Map(Box<Type>),
    /// A place among the declarations.
    Declared(usize),
    /// It has no members, or two or more.
    Union(Vec<Type>),
}

impl Type {
    const NEVER: Self = Self::Union(Vec::new());

    fn union(types: impl IntoIterator<Item = Self>) -> Self {
        let mut members = IndexSet::new();
        for each in types {
            match each {
                Self::Any => return Self::Any,
                Self::Union(inner) => members.extend(inner),
                single => _ = members.insert(single),
            }
        }
        match <[Self; 1]>::try_from(Vec::from_iter(members)) {
            Ok([only]) => only,
            Err(members) => Self::Union(members),
        }
    }

    fn members(&self) -> &[Self] {
        if let Self::Union(members) = self { members } else { std::slice::from_ref(self) }
    }
}

struct Field {
    key: String,
    description: Option<String>,
    is_required: bool,
    value: Type,
}

enum Body {
    Alias(Type),
    /// `others` is the type under the keys that are not listed, if the schema gives one.
    Record {
        fields: Vec<Field>,
        others: Option<Type>,
    },
}

struct Declaration {
    name: String,
    description: Option<String>,
    body: Body,
}

/// The type of the final answer, that of each tool's arguments, and the types of their parts.
pub struct Declarations {
    all: Vec<Declaration>,
    has_wide_numbers: bool,
}

impl Declarations {
    pub(crate) fn of(engine: &Engine, has_wide_numbers: bool) -> Result<Self, Error> {
        let mut roots = Vec::new();
        if engine.compiled.describes == Describes::Answer {
            roots.push((names::type_name(&engine.compiled.name, "Output"), &*engine.compiled));
        }
        for tool in engine.tools() {
            let compiled = tool.compiled.as_ref().map_err(Error::clone)?;
            roots.push((names::type_name(&tool.definition.name, "Tool") + "Arguments", &**compiled));
        }
        // Programs import the roots, so those have the first choice of names.
        let mut names = names::Names::new();
        let roots: Vec<_> = roots.into_iter().map(|(name, compiled)| (names.claim(&name), compiled)).collect();
        let mut all = Vec::new();
        for (name, compiled) in roots {
            Deriver::new(compiled, &mut names, &mut all).declare_root(name);
        }
        Ok(Self { all, has_wide_numbers })
    }
}

/// A string literal that means the same in both languages, and stays on its line.
fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            c if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}') => {
                literal += &format!("\\u{:04x}", u32::from(c));
            }
            c => literal.push(c),
        }
    }
    literal + "\""
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
