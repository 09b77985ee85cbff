//! What feedback needs beyond a fault's own schema: the other schemas of its value, and the condition behind it.

use super::explain::Explainer;
use super::fault::{Condition, Fault};
use super::{Lookup, SchemaId, validate};
use crate::json::tape::{Kind, NodeId, Tape};
use crate::json::{Value, quoted};
use crate::limits::Limits;
use crate::repair::Repairs;

/// A condition is explained by this many of the fields that it reads.
const MOST_FIELDS: usize = 5;

impl Explainer<'_> {
    /// Every schema that may apply to a value, through unions and conditions too.
    pub(super) fn schemas_at(&self, node: NodeId) -> Vec<SchemaId> {
        if node == 0 {
            return vec![0];
        }
        let parent = self.paths.parent(node);
        let outer = self.schemas_at(parent);
        if self.tape.kind(parent) == Kind::Array {
            return self.schema.items(&outer, None);
        }
        self.property_schemas(&outer, self.tape.text(node - 1))
    }

    pub(super) fn property_schemas(&self, objects: &[SchemaId], name: &str) -> Vec<SchemaId> {
        match self.schema.lookup(objects, name) {
            Lookup::Described(schemas) => schemas,
            Lookup::Unlisted | Lookup::Forbidden => Vec::new(),
        }
    }

    /// Whether the number may be suggested in the place of the fault's value: no schema that may apply refuses it.
    pub(super) fn allows_number(&self, fault: &Fault<'_>, number: &str) -> bool {
        let mut schemas = self.schemas_at(fault.node);
        schemas.retain(|&id| self.schema[id].possible.admits(Kind::Number));
        schemas.push(fault.schema);
        number.parse().is_ok_and(|value| self.none_refuses(&schemas, &value))
    }

    /// Those of an `enum`'s members that the keywords beside it allow too.
    pub(super) fn allowed_members<'v>(&self, fault: &Fault<'_>, members: &'v [Value]) -> Vec<&'v Value> {
        let mut schemas = self.schemas_at(fault.node);
        schemas.retain(|&id| self.schema.conjuncts(&[id]).contains(&fault.schema));
        schemas.push(fault.schema);
        // Only so many are listed, and the rest are counted.
        let (listed, rest) = members.split_at(members.len().min(super::describe::MOST_LISTED));
        listed.iter().filter(|member| self.none_refuses(&schemas, member)).chain(rest).collect()
    }

    fn none_refuses(&self, schemas: &[SchemaId], value: &Value) -> bool {
        let tape = Tape::from_value(value);
        // This may run for every error, so each run gets a small share of the usual cost.
        let limits = Limits { cost: 10_000, ..Limits::default() };
        schemas.iter().all(|&id| {
            !validate(self.schema, id, &tape, Repairs::OFF, &limits).is_ok_and(|validated| !validated.faults.is_empty())
        })
    }

    /// The facts of the reply that brought a conditional schema into force.
    pub(super) fn reason(&self, condition: Condition<'_>) -> Option<String> {
        let (test, object) = match condition {
            Condition::Present(name) => return Some(self.language.say("is_present", &[("name", &quoted(name))])),
            Condition::If(test, node) if self.tape.kind(node) == Kind::Object => (test, node),
            Condition::If(..) => return None,
        };
        let fact = |name: &str| {
            let field = quoted(name);
            match self.tape.member(object, name) {
                None => self.language.say("is_absent", &[("name", &field)]),
                Some(_) if self.property_schemas(&[test], name).is_empty() => {
                    self.language.say("is_present", &[("name", &field)])
                }
                Some(value) => self.language.say("is_value", &[("name", &field), ("value", &self.tape.excerpt(value))]),
            }
        };
        let facts = self.schema.property_names(&[test]).into_iter().take(MOST_FIELDS).map(fact);
        facts.reduce(|a, b| self.language.say("both_facts", &[("a", &a), ("b", &b)]))
    }
}
