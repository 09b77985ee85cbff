//! The schema stage. Every draft of JSON Schema compiles to one graph of nodes, which the validator, the
//! contract's own checks and the feedback all read.

mod applying;
mod compile;
mod context;
mod convert;
mod describe;
mod ecmascript;
mod explain;
mod failed;
mod fault;
mod format;
mod keywords;
mod loops;
mod pattern;
mod query;
mod resolve;
mod union;
mod validate;

pub(crate) use compile::{Options, compile};
pub(crate) use convert::{CONVERSION_ROUNDS, conform};
pub(crate) use explain::Explainer;
pub(crate) use failed::FailedNodes;
pub(crate) use fault::{Fault, FaultKind};
pub(crate) use keywords::{HOLDS_NAMED_SCHEMAS, HOLDS_SCHEMAS, constrains};
pub(crate) use pattern::Pattern;
pub(crate) use query::Lookup;
pub(crate) use validate::{Exhausted, Validated, VocabularyUse, passes, validate};

use std::cmp::Ordering;
use std::ops::Index;

use foldhash::{HashMap, HashSet};

use crate::json::decimal::{Decimal, Small};
use crate::json::scan::same;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::json::{Number, Types, Value};

/// A node's place in its schema. The root is 0.
pub(crate) type SchemaId = u32;

pub(crate) struct Schema {
    nodes: Vec<SchemaNode>,
    /// What `$dynamicRef` may land on, by resource and anchor.
    dynamic_anchors: HashMap<(u32, String), SchemaId>,
    has_vocabulary: bool,
    /// Some value may be a number or a string.
    pub has_quoted_numbers: bool,
}

impl Index<SchemaId> for Schema {
    type Output = SchemaNode;

    #[inline]
    fn index(&self, id: SchemaId) -> &SchemaNode {
        &self.nodes[id as usize]
    }
}

#[derive(Default)]
pub(crate) struct SchemaNode {
    /// The types that `type` names. The schema `false` has none.
    pub types: Types,
    /// Every type that a valid value can have, judging by all the keywords.
    pub possible: Types,
    /// Draft 4 does not call `1.0` an integer.
    pub plain_integers: bool,
    pub members: Option<Box<Members>>,
    pub number: Option<Box<NumberRules>>,
    pub string: Option<Box<StringRules>>,
    pub array: Option<Box<ArrayRules>>,
    pub object: Option<Box<ObjectRules>>,
    pub logic: Option<Box<Logic>>,
    pub description: Option<String>,
    /// `default`, as a note for the model.
    pub default: Option<String>,
    /// From `x-absent-as-null`: whoever reads the value takes this property left out as null.
    pub absent_as_null: bool,
    /// The settings of `x-evidence`, which the contract's checks read.
    pub evidence: Option<Box<Value>>,
    /// From `x-reads-as`: how evidence reads a string that has no `format`, in the names of formats.
    pub reads_as: Option<&'static str>,
    /// The keywords that no provider enforces, as notes for the model, each with the types that it is about.
    pub hints: Vec<(Types, String)>,
    /// The document, or the subschema with an `$id`, that this node belongs to.
    resource: u32,
}

/// The values that `enum` and `const` allow.
pub(crate) struct Members {
    pub values: Vec<Value>,
    pub is_const: bool,
    /// The strings among them, once there are too many to compare one by one.
    strings: Option<HashSet<Box<[u8]>>>,
}

/// Up to this many names are compared one by one; more are hashed.
const FEW: usize = 12;

impl Members {
    fn new(values: Vec<Value>, is_const: bool) -> Self {
        let strings = || values.iter().filter_map(Value::as_str).map(|text| text.as_bytes().into()).collect();
        Self { strings: (values.len() > FEW).then(strings), values, is_const }
    }

    #[inline]
    pub fn contains(&self, tape: &Tape<'_>, id: NodeId) -> bool {
        if tape.kind(id) != Kind::String {
            return self.values.iter().any(|value| tape.equals(id, value));
        }
        let written = tape.bytes(id);
        match &self.strings {
            Some(strings) => strings.contains(written),
            None => self.values.iter().any(|value| value.as_str().is_some_and(|text| same(text.as_bytes(), written))),
        }
    }
}

/// A number in a schema, ready to be compared with.
#[derive(Clone)]
pub(crate) struct Constant {
    pub number: Number,
    small: Option<Small>,
}

impl Constant {
    fn new(number: &Number) -> Self {
        Self { number: number.clone(), small: Small::parse(number.as_str().as_bytes()) }
    }
}

#[derive(Clone)]
pub(crate) struct Bound {
    pub limit: Constant,
    /// The side of the limit that a value must be on.
    pub side: Ordering,
    pub exclusive: bool,
}

impl Bound {
    #[inline]
    pub fn allows(&self, text: &str, small: Option<Small>) -> bool {
        let order = match (small, self.limit.small) {
            (Some(value), Some(limit)) => value.compare(limit),
            _ => Decimal::parse(text).cmp(&self.limit.number.decimal()),
        };
        order == self.side || (order.is_eq() && !self.exclusive)
    }
}

pub(crate) struct NumberRules {
    pub bounds: Vec<Bound>,
    pub multiple_of: Option<Constant>,
}

/// Inclusive bounds on a length or a count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Size {
    pub min: usize,
    pub max: usize,
}

impl Size {
    pub const ANY: Self = Self { min: 0, max: usize::MAX };

    #[inline]
    pub fn allows(self, size: usize) -> bool {
        (self.min..=self.max).contains(&size)
    }
}

pub(crate) struct StringRules {
    pub length: Size,
    pub pattern: Option<Pattern>,
    pub format: Option<format::Format>,
    /// From `x-vocabulary`: a place among the contract's vocabularies.
    pub vocabulary: Option<u32>,
}

pub(crate) struct ArrayRules {
    pub prefix: Vec<SchemaId>,
    pub rest: Option<SchemaId>,
    pub size: Size,
    pub unique: bool,
    pub contains: Option<(SchemaId, Size)>,
}

pub(crate) struct Property {
    pub name: String,
    pub schema: SchemaId,
    pub required: bool,
}

pub(crate) struct ObjectRules {
    pub properties: Vec<Property>,
    /// Places in `properties`, once there are too many to compare one by one.
    places: Option<HashMap<Box<[u8]>, usize>>,
    required_count: usize,
    /// Names in `required` that `properties` does not list.
    pub also_required: Vec<String>,
    pub patterns: Vec<(Pattern, SchemaId)>,
    pub additional: Option<SchemaId>,
    pub names: Option<SchemaId>,
    pub size: Size,
    pub dependent_required: Vec<(String, Vec<String>)>,
}

impl ObjectRules {
    pub fn place(&self, name: &[u8]) -> Option<usize> {
        match &self.places {
            Some(places) => places.get(name).copied(),
            None => self.properties.iter().position(|property| same(property.name.as_bytes(), name)),
        }
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.place(name.as_bytes()).map(|place| &self.properties[place])
    }
}

/// The keywords that apply other schemas to the same value.
#[derive(Default)]
pub(crate) struct Logic {
    /// `$ref` and `allOf`.
    pub all: Vec<SchemaId>,
    /// The name under `$defs` of the first of `all`, if a `$ref` gives one.
    pub definition: Option<String>,
    /// The anchor of a `$dynamicRef`, and where it leads if no outer resource has that anchor.
    pub dynamic: Option<(String, SchemaId)>,
    pub any: Vec<SchemaId>,
    pub one: Vec<SchemaId>,
    pub not: Option<SchemaId>,
    pub condition: Option<SchemaId>,
    pub then: Option<SchemaId>,
    pub otherwise: Option<SchemaId>,
    pub dependent: Vec<(String, SchemaId)>,
    pub unevaluated_properties: Option<SchemaId>,
    pub unevaluated_items: Option<SchemaId>,
}

impl Logic {
    /// The schemas that a valid value may have to satisfy. Those of `not` and `if` are only tested, and are left out.
    pub fn parts(&self) -> impl Iterator<Item = SchemaId> {
        let listed = self.all.iter().chain(&self.any).chain(&self.one).chain(&self.then).chain(&self.otherwise);
        listed.copied().chain(self.dependent.iter().chain(&self.dynamic).map(|(_, id)| *id))
    }
}
