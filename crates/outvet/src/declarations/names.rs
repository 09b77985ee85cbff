//! Names for types, made from any text.

use foldhash::HashMap;

/// The names that start with a capital and that the written code uses for something else.
const RESERVED: [&str; 9] =
    ["Decimal", "False", "Literal", "NoReturn", "None", "NotRequired", "True", "TypeAlias", "TypedDict"];

/// The name of a part starts with that of its parent, up to this length.
const LONGEST_PREFIX: usize = 60;

/// `text` in PascalCase, or `fallback` before it if it would not start with a letter.
pub(super) fn type_name(text: &str, fallback: &str) -> String {
    let name = pascal_case(text);
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("{fallback}{name}") }
}

pub(super) fn part_name(parent: &str, part: &str) -> String {
    format!("{}{}", &parent[..parent.len().min(LONGEST_PREFIX)], pascal_case(part))
}

/// Only ASCII is kept, since the languages differ on other letters.
fn pascal_case(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}

/// Each name that is taken, with the last number that was put after it.
pub(super) struct Names(HashMap<String, usize>);

impl Names {
    pub fn new() -> Self {
        Self(RESERVED.into_iter().map(|name| (name.to_owned(), 1)).collect())
    }

    /// `wanted`, with a number after it if it is taken.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.0.contains_key(&name) {
            let number = self.0.entry(wanted.to_owned()).or_default();
            *number += 1;
            name = format!("{wanted}{number}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}
