//! What is known of a value when the contract loads.

use std::rc::Rc;

use crate::error::Problem;
use crate::json::Types;
use crate::messages::Language;
use crate::schema::{Lookup, Schema, SchemaId};
use crate::text::near_miss;

#[derive(Clone)]
pub(crate) enum Shape<'s> {
    Of(Types),
    /// A value of any of these schemas.
    Schema(&'s Schema, Vec<SchemaId>),
    Time,
    Duration,
    List(Rc<Shape<'s>>),
    /// An object with any keys.
    Dictionary(Rc<Shape<'s>>),
    /// An object with exactly these fields, and what they are called in a message.
    Record(&'static str, Rc<Vec<(String, Shape<'s>)>>),
}

/// A field that cannot be read, and whether that is certain.
pub(crate) struct NoField(pub Problem, pub bool);

impl<'s> Shape<'s> {
    pub const ANY: Self = Self::Of(Types::ALL);

    pub fn of_schemas(schema: &'s Schema, ids: Vec<SchemaId>) -> Self {
        if ids.is_empty() { Self::ANY } else { Self::Schema(schema, ids) }
    }

    /// Whole numbers and fractions are not told apart.
    pub fn types(&self) -> Types {
        let types = match self {
            Self::Of(types) => *types,
            Self::Schema(schema, ids) => schema.possible(ids),
            // JSON has no type for them.
            Self::Time | Self::Duration => Types::ALL,
            Self::List(_) => Types::ARRAY,
            Self::Record(..) | Self::Dictionary(_) => Types::OBJECT,
        };
        if types.overlaps(Types::NUMBER) { types | Types::NUMBER } else { types }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Time => "a timestamp".to_owned(),
            Self::Duration => "a duration".to_owned(),
            _ => self.types().describe(Language::English),
        }
    }

    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Time | Self::Duration)
    }

    pub fn is_number(&self) -> bool {
        self.types().without(Types::NULL) == Types::NUMBER
    }

    /// Nothing is known of it, so it may be a timestamp or a duration too.
    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Of(Types::ALL | Types::NONE))
    }

    /// The shape of a value that has either.
    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Time, Self::Time) | (Self::Duration, Self::Duration) => self.clone(),
            _ => Self::Of(self.types() | other.types()),
        }
    }

    pub fn field(&self, name: &str) -> Result<Self, NoField> {
        if self.is_temporal() || !self.types().overlaps(Types::OBJECT) {
            let problem = Problem::new(format!("`{name}` cannot be read from {}", self.describe()));
            let problem = match name {
                "length" | "size" => problem.did_you_mean("size(…)"),
                _ if !self.is_temporal() && self.types().overlaps(Types::ARRAY) => {
                    problem.suggest("reach the items with `[*]` in `at`, or with `.all(item, …)`")
                }
                _ => problem,
            };
            return Err(NoField(problem, true));
        }
        match self {
            Self::Dictionary(value) => Ok((**value).clone()),
            Self::Record(what, fields) => match fields.iter().find(|(known, _)| known == name) {
                Some((_, shape)) => Ok(shape.clone()),
                None => {
                    Err(NoField(Problem::unknown(what, name, fields.iter().map(|(known, _)| known.as_str())), true))
                }
            },
            Self::Schema(schema, ids) => {
                let names = schema.property_names(ids);
                let unknown = || Problem::unknown("field", name, names.iter().copied());
                match schema.lookup(ids, name) {
                    Lookup::Forbidden => Err(NoField(unknown(), true)),
                    _ if !names.contains(&name) && near_miss(name, names.iter().copied()).is_some() => {
                        Err(NoField(unknown(), true))
                    }
                    Lookup::Described(ids) => Ok(Self::Schema(schema, ids)),
                    Lookup::Unlisted if names.is_empty() || names.contains(&name) => Ok(Self::ANY),
                    Lookup::Unlisted => Err(NoField(unknown(), false)),
                }
            }
            _ => Ok(Self::ANY),
        }
    }

    /// An item of a list.
    pub fn item(&self, index: Option<usize>) -> Self {
        match self {
            Self::List(item) => (**item).clone(),
            Self::Schema(schema, ids) => Self::of_schemas(schema, schema.items(ids, index)),
            _ => Self::ANY,
        }
    }

    /// Any item of a list, or any value of an object.
    pub fn child(&self) -> Self {
        match self {
            Self::Schema(schema, ids) if self.types().overlaps(Types::OBJECT) => {
                Self::of_schemas(schema, [schema.values(ids), schema.items(ids, None)].concat())
            }
            Self::Dictionary(value) => (**value).clone(),
            _ => self.item(None),
        }
    }

    /// What a macro's variable ranges over: a list's items, or an object's keys.
    pub fn element(&self) -> Self {
        match (self.types().overlaps(Types::ARRAY), self.types().overlaps(Types::OBJECT)) {
            (true, false) => self.item(None),
            (false, true) => Self::Of(Types::STRING),
            _ => Self::ANY,
        }
    }

    /// Every string that the value can be, if they are listed.
    pub fn strings(&self) -> Option<Vec<&'s str>> {
        if let Self::Schema(schema, ids) = self { schema.listed_strings(ids) } else { None }
    }
}
