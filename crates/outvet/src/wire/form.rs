//! How each value of a contract is written on the wire. The schema is rendered from this, and replies are lifted by it.

use indexmap::IndexMap;

use crate::json::{Map, Value};

/// A place in the list of forms. The root is 0.
pub(super) type FormId = usize;

pub(super) const WRAPPER: &str = "value";
pub(super) const ENTRY: [&str; 2] = ["key", "value"];

#[derive(Clone)]
pub(super) enum Form {
    /// Any value, as it is.
    Any,
    /// A string of JSON.
    Json,
    /// `[]` for null, or else the value as the only item: a union for a provider that has none to spare.
    Nullable(Slot),
    /// At most one branch is an array, and those that are objects differ in a tag or a required key.
    Branches(Vec<Branch>),
}

/// A place that holds a value, with the description that it has there.
#[derive(Clone)]
pub(super) struct Slot {
    pub form: FormId,
    pub description: String,
}

#[derive(Clone)]
pub(super) struct Branch {
    pub keywords: Keywords,
    pub body: Body,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Keywords {
    pub sent: Map,
    /// These go into the description.
    pub hints: Vec<String>,
}

#[derive(Clone)]
pub(super) enum Body {
    Scalar,
    /// The slots of the first items, and that of the rest. Without the second, no further item is allowed.
    List(Vec<Slot>, Option<Slot>),
    /// A tuple, as an object with a property for each place.
    Tuple(Vec<Slot>),
    /// A dictionary, as a list of `{key, value}`.
    Entries(Slot),
    Record(Record),
}

#[derive(Clone)]
pub(super) struct Record {
    pub fields: IndexMap<String, Field>,
    /// The values of keys that are not among the fields.
    pub others: Option<Slot>,
    /// The property that holds those as a list of `{key, value}`, where the provider has no free keys.
    pub entries: Option<String>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub slot: Slot,
    pub presence: Presence,
    /// The values by which this field tells a union's branches apart. It is empty for other fields.
    pub tag: Vec<Value>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Presence {
    Required,
    Optional,
    /// Required, since null is one of its values and means the same as leaving it out.
    Nullable,
    /// Required, with this value for "left out".
    Sentinel(Value),
    /// Required, as `[]` for "left out" or else a list of the one value.
    Boxed,
}

pub(super) fn place_name(index: usize) -> String {
    format!("item_{}", index + 1)
}

/// How well an object fits a record. A better fit compares as greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    /// Every key has a place, every required field is there, and every tag matches.
    pub is_complete: bool,
    matching_tags: usize,
    known_keys: usize,
}

impl Record {
    /// `has_tag` tells whether the object's value for a key is among the tags, or gives `None` if the key is absent.
    pub fn fit<'k>(
        &self,
        keys: impl Iterator<Item = &'k str>,
        has_tag: impl Fn(&str, &[Value]) -> Option<bool>,
    ) -> Fit {
        let mut fit = Fit { is_complete: true, matching_tags: 0, known_keys: 0 };
        for key in keys {
            if self.fields.contains_key(key) || self.entries.as_deref() == Some(key) {
                fit.known_keys += 1;
            } else if self.others.is_none() {
                fit.is_complete = false;
            }
        }
        for (name, field) in self.fields.iter().filter(|(_, field)| field.presence == Presence::Required) {
            let found = has_tag(name, &field.tag);
            fit.matching_tags += usize::from(found == Some(true));
            fit.is_complete &= found.is_some_and(|matches| matches || field.tag.is_empty());
        }
        fit
    }
}

impl Form {
    pub fn branches(&self) -> &[Branch] {
        if let Self::Branches(branches) = self { branches } else { &[] }
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.branches()
            .iter()
            .filter_map(|branch| if let Body::Record(record) = &branch.body { Some(record) } else { None })
    }

    /// Each slot, with its field's presence if it is a field's.
    pub fn slots_mut(&mut self) -> Vec<(&mut Slot, Option<&mut Presence>)> {
        let branches = match self {
            Self::Any | Self::Json => return Vec::new(),
            Self::Nullable(slot) => return vec![(slot, None)],
            Self::Branches(branches) => branches,
        };
        let mut slots = Vec::new();
        for branch in branches {
            match &mut branch.body {
                Body::Scalar => {}
                Body::List(prefix, rest) => slots.extend(prefix.iter_mut().chain(rest).map(|slot| (slot, None))),
                Body::Tuple(places) => slots.extend(places.iter_mut().map(|slot| (slot, None))),
                Body::Entries(slot) => slots.push((slot, None)),
                Body::Record(Record { fields, others, .. }) => {
                    slots.extend(fields.values_mut().map(|field| (&mut field.slot, Some(&mut field.presence))));
                    slots.extend(others.iter_mut().map(|slot| (slot, None)));
                }
            }
        }
        slots
    }

    /// Whether a value is written otherwise than the contract has it.
    pub fn reshapes(&self) -> bool {
        let disguises = |field: &Field| matches!(field.presence, Presence::Sentinel(_) | Presence::Boxed);
        matches!(self, Self::Json | Self::Nullable(_))
            || self.branches().iter().any(|branch| matches!(branch.body, Body::Tuple(_) | Body::Entries(_)))
            || self.records().any(|record| record.entries.is_some() || record.fields.values().any(disguises))
    }
}
