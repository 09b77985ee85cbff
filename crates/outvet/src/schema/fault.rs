//! What the validator finds: small records that become words only if a report needs them.

use super::{Bound, SchemaId};
use crate::json::Types;
use crate::json::Value;
use crate::json::tape::NodeId;

#[derive(Clone)]
pub(crate) struct Fault<'s> {
    pub node: NodeId,
    pub schema: SchemaId,
    pub kind: FaultKind<'s>,
    pub certainty: Certainty,
    /// The value is that of a property which may be left out.
    pub optional: bool,
    /// The innermost condition that brought the schema into force.
    pub condition: Option<Condition<'s>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Condition<'s> {
    /// The schema of an `if`, and the value that it tested.
    If(SchemaId, NodeId),
    /// A key of `dependentSchemas`.
    Present(&'s str),
}

impl Fault<'_> {
    pub fn is_certain(&self) -> bool {
        self.certainty == Certainty::Certain
    }
}

/// Whether a conversion may be drawn from a fault.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    Certain,
    /// It arose under `if` or `dependentSchemas`, and may vanish once other values are converted.
    Conditional,
    /// The value could be aiming at several branches of a union.
    Guess,
}

#[derive(Clone)]
pub(crate) enum FaultKind<'s> {
    Type(Types),
    Member(&'s [Value]),
    /// No branch of a union takes a value like this: they take these types and these members.
    Union(Types, Vec<&'s Value>),
    /// The property that tells a union's branches apart names none of them.
    Tag(Vec<&'s Value>),
    Bound(&'s Bound),
    MultipleOf,
    Length(usize),
    Pattern,
    Format,
    ItemCount,
    /// The item repeats this earlier one.
    Duplicate(NodeId),
    Contains(usize),
    ExtraItem,
    PropertyCount,
    Missing(&'s str),
    /// The property that tells a union's branches apart is missing. It may have any of these values.
    MissingTag(&'s str, Vec<&'s Value>),
    /// A property is missing which the second one calls for.
    Dependent(&'s str, &'s str),
    ExtraProperty,
    /// The fault's node is the key.
    PropertyName,
    Not,
    ManyBranches(usize),
}
