//! Questions about what a schema allows, for the contract's own checks and for feedback.

use foldhash::HashSet;

use super::{Logic, Members, ObjectRules, Schema, SchemaId, SchemaNode};
use crate::error::Problem;
use crate::json::Types;
use crate::json::Value;
use crate::limits::Limits;

/// What a schema says of one property.
pub(crate) enum Lookup {
    Described(Vec<SchemaId>),
    /// Nothing describes it, and nothing forbids it.
    Unlisted,
    Forbidden,
}

impl SchemaNode {
    pub fn has_vocabulary(&self) -> bool {
        self.string.as_ref().is_some_and(|rules| rules.vocabulary.is_some())
    }

    /// Whether its value may be a number or a string, and otherwise only null.
    pub fn is_number_or_string(&self) -> bool {
        self.possible.overlaps(Types::NUMBER) && self.possible.without(Types::NUMBER | Types::NULL) == Types::STRING
    }

    /// Whether it says more than its types, its description and its subschemas for the same value do.
    pub fn constrains_by_itself(&self) -> bool {
        let kinds = [self.members.is_some(), self.number.is_some(), self.string.is_some(), self.array.is_some()];
        kinds.contains(&true) || self.object.is_some() || !self.hints.is_empty() || self.has_unevaluated()
    }

    fn has_unevaluated(&self) -> bool {
        self.logic.as_ref().is_some_and(|logic| logic.unevaluated_properties.or(logic.unevaluated_items).is_some())
    }

    /// The schemas that are only tested against a value: those of `not`, `if`, `contains` and `propertyNames`.
    fn tests(&self) -> impl Iterator<Item = SchemaId> {
        let logic = self.logic.iter().flat_map(|logic| logic.not.into_iter().chain(logic.condition));
        logic
            .chain(self.array.as_ref().and_then(|rules| Some(rules.contains?.0)))
            .chain(self.object.as_ref().and_then(|rules| rules.names))
    }

    /// Every schema directly under this one.
    fn children(&self) -> impl Iterator<Item = SchemaId> {
        let logic = self
            .logic
            .iter()
            .flat_map(|logic| logic.parts().chain(logic.unevaluated_items).chain(logic.unevaluated_properties));
        let items = self.array.iter().flat_map(|rules| rules.prefix.iter().copied().chain(rules.rest));
        logic.chain(items).chain(self.object.iter().flat_map(|rules| rules.values())).chain(self.tests())
    }
}

impl ObjectRules {
    fn values(&self) -> impl Iterator<Item = SchemaId> {
        self.properties
            .iter()
            .map(|property| property.schema)
            .chain(self.patterns.iter().map(|(_, id)| *id))
            .chain(self.additional)
    }
}

impl Schema {
    /// A vocabulary rewrites a value, which has no meaning under a keyword that only tests one.
    pub(super) fn refuse_hidden_vocabulary(&self) -> Result<(), (SchemaId, Problem)> {
        if !self.has_vocabulary {
            return Ok(());
        }
        let mut pending: Vec<SchemaId> = self.nodes.iter().flat_map(SchemaNode::tests).collect();
        let mut seen = HashSet::default();
        while let Some(id) = pending.pop() {
            if self[id].has_vocabulary() {
                return Err((
                    id,
                    Problem::new("`x-vocabulary` cannot be used under `not`, `if`, `contains` or `propertyNames`"),
                ));
            }
            pending.extend(self[id].children().filter(|child| seen.insert(*child)));
        }
        Ok(())
    }

    /// An `x-evidence` that could never ask for anything would pass every reply.
    pub(super) fn refuse_idle_marks(&self) -> Result<(), (SchemaId, Problem)> {
        if self.evidence_marks().next().is_none() {
            return Ok(());
        }
        let is_boolean = |id: SchemaId| self[id].possible.without(Types::NULL) == Types::BOOLEAN;
        if let Some((id, _)) = self.evidence_marks().find(|(id, _)| is_boolean(*id)) {
            let problem = Problem::new("`x-evidence` is on a boolean, and only text and numbers can stand in a source");
            return Err((id, problem.suggest("ask for a quote in a field beside it")));
        }
        let logic = self.nodes.iter().filter_map(|node| node.logic.as_ref());
        let leftovers = logic.flat_map(|logic| logic.unevaluated_items.into_iter().chain(logic.unevaluated_properties));
        let mut pending: Vec<SchemaId> = self.nodes.iter().flat_map(SchemaNode::tests).chain(leftovers).collect();
        let mut seen = HashSet::default();
        while let Some(id) = pending.pop() {
            if self[id].evidence.is_some() {
                let message =
                    "`x-evidence` cannot be used under `not`, `if`, `contains`, `propertyNames` or `unevaluated…`";
                return Err((id, Problem::new(message).suggest("list the path under `evidence`")));
            }
            pending.extend(self[id].children().filter(|child| seen.insert(*child)));
        }
        Ok(())
    }

    /// Each schema that has `x-evidence`, with its settings.
    pub fn evidence_marks(&self) -> impl Iterator<Item = (SchemaId, &Value)> {
        (0..).zip(&self.nodes).filter_map(|(id, node)| Some((id, node.evidence.as_deref()?)))
    }

    pub fn has_unevaluated(&self) -> bool {
        self.nodes.iter().any(SchemaNode::has_unevaluated)
    }

    pub fn uses_vocabulary(&self, place: usize) -> bool {
        self.nodes.iter().any(|node| node.string.as_ref().is_some_and(|rules| rules.vocabulary == Some(place as u32)))
    }

    /// The schemas of `start` and all that `next` leads to from them, depth first and each once.
    pub(super) fn reach<'s, I: Iterator<Item = SchemaId>>(
        &'s self,
        start: &[SchemaId],
        next: impl Fn(&'s Logic) -> I,
    ) -> Vec<SchemaId> {
        if let [only] = *start
            && self[only].logic.is_none()
        {
            return vec![only];
        }
        let mut found = Vec::new();
        let mut seen = HashSet::default();
        let mut pending: Vec<SchemaId> = start.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                found.push(id);
                let from = pending.len();
                pending.extend(self[id].logic.iter().flat_map(|logic| next(logic)));
                pending[from..].reverse();
            }
        }
        found
    }

    /// The schemas that every valid value satisfies: these, and those under `$ref` and `allOf`.
    pub fn conjuncts(&self, ids: &[SchemaId]) -> Vec<SchemaId> {
        self.reach(ids, |logic| logic.all.iter().copied())
    }

    /// The schemas that may apply to a value, through unions and conditions too.
    pub fn family(&self, ids: &[SchemaId]) -> impl Iterator<Item = &SchemaNode> + use<'_> {
        self.reach(ids, Logic::parts).into_iter().map(|id| &self[id])
    }

    fn objects(&self, ids: &[SchemaId]) -> impl Iterator<Item = &ObjectRules> + use<'_> {
        self.family(ids).filter_map(|node| node.object.as_deref())
    }

    pub fn possible(&self, ids: &[SchemaId]) -> Types {
        ids.iter().fold(Types::NONE, |types, &id| types | self[id].possible)
    }

    pub fn property_names(&self, ids: &[SchemaId]) -> Vec<&str> {
        let names =
            self.objects(ids).flat_map(|rules| rules.properties.iter().map(|p| &p.name).chain(&rules.also_required));
        names.map(String::as_str).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn lookup(&self, ids: &[SchemaId], name: &str) -> Lookup {
        let mut fuel = Limits::default().fuel(0);
        let mut found: Vec<SchemaId> = Vec::new();
        for rules in self.objects(ids) {
            found.extend(rules.property(name).map(|property| property.schema));
            found.extend(
                rules.patterns.iter().filter(|(pattern, _)| pattern.matches(name, &mut fuel)).map(|(_, id)| *id),
            );
        }
        if found.is_empty() {
            let unevaluated = self.family(ids).filter_map(|node| node.logic.as_ref()?.unevaluated_properties);
            found.extend(self.objects(ids).filter_map(|rules| rules.additional).chain(unevaluated));
        }
        match self.possible(&found) {
            _ if found.is_empty() => Lookup::Unlisted,
            Types::NONE => Lookup::Forbidden,
            _ => Lookup::Described(found),
        }
    }

    /// The schemas of an array's items, or of the one at `index`.
    pub fn items(&self, ids: &[SchemaId], index: Option<usize>) -> Vec<SchemaId> {
        let each = self.family(ids).filter_map(|node| node.array.as_deref());
        let schemas = each.flat_map(|rules| match index {
            Some(index) => rules.prefix.get(index).copied().or(rules.rest).into_iter().collect::<Vec<_>>(),
            None => rules.prefix.iter().copied().chain(rules.rest).collect(),
        });
        schemas.collect()
    }

    /// The schemas of an object's values.
    pub fn values(&self, ids: &[SchemaId]) -> Vec<SchemaId> {
        self.objects(ids).flat_map(ObjectRules::values).collect()
    }

    /// An `enum` or `const` that every valid value is in.
    pub fn members(&self, id: SchemaId) -> Option<&Members> {
        self.conjuncts(&[id]).into_iter().find_map(|part| self[part].members.as_deref())
    }

    /// Whether a value of these schemas may be a name from the vocabulary at `place`.
    pub fn takes_vocabulary(&self, ids: &[SchemaId], place: usize) -> bool {
        self.family(ids).any(|node| node.string.as_ref().is_some_and(|rules| rules.vocabulary == Some(place as u32)))
    }

    /// Every string that the schemas allow, if they list them all.
    pub fn listed_strings(&self, ids: &[SchemaId]) -> Option<Vec<&str>> {
        let mut strings = Vec::new();
        for node in self.family(ids).filter(|node| node.possible.overlaps(Types::STRING)) {
            match (&node.members, &node.logic) {
                (Some(members), _) => strings.extend(members.values.iter().filter_map(Value::as_str)),
                (None, None) => return None,
                (None, Some(_)) => {}
            }
        }
        Some(strings).filter(|strings| !strings.is_empty())
    }
}
