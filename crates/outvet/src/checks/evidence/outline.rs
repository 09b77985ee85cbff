//! What is known before there is a reply: where the marks are, and which values are sure to need evidence.

use std::collections::VecDeque;

use super::EvidenceCheck;
use super::walk::{Bearing, distinct};
use crate::checks::Level;
use crate::expr::Selector;
use crate::json::Types;
use crate::json::path::Step;
use crate::limits::{Fuel, Limits};
use crate::schema::{Schema, SchemaId};
use crate::sources::Kind;

/// A recursive schema has no end of places. Those beyond these bounds are checked all the same.
const MOST_PLACES: usize = 2000;
const DEEPEST: usize = 16;
const MOST_FIELDS: usize = 100;

#[derive(Default)]
pub(super) struct Outline {
    /// The paths of the marks, each with the index of its entry.
    pub marked: Vec<(Selector, usize)>,
    pub fields: Vec<Field>,
}

/// A number, date or time that is refused without evidence, whatever else the reply holds.
pub(super) struct Field {
    /// A wildcard stands only where no item or property is named.
    pub at: Selector,
    /// Numbers or strings. A place that takes both is two fields.
    pub types: Types,
    pub schemas: Vec<SchemaId>,
    /// The entries that it has to satisfy, each with how that reads it.
    pub entries: Vec<(usize, Kind)>,
}

struct Place<'c> {
    at: Vec<Option<Step>>,
    /// The schemas that some reply has here.
    conceivable: Vec<SchemaId>,
    /// The schemas that every reply has here.
    certain: Vec<SchemaId>,
    bearing: Bearing<'c>,
    /// The `conceivable` of each place around it.
    ancestors: Vec<Vec<SchemaId>>,
}

impl Outline {
    pub fn new(check: &EvidenceCheck, schema: &Schema) -> Self {
        let mut outline = Self::default();
        let mut fuel = Limits::default().fuel(0);
        let conceivable = schema.conceivable(&[0]);
        let root = Place {
            at: Vec::new(),
            conceivable,
            certain: vec![0],
            bearing: Bearing::at_root(check),
            ancestors: Vec::new(),
        };
        let mut pending = VecDeque::from([root]);
        let mut room = MOST_PLACES;
        while let Some(place) = pending.pop_front() {
            for entry in distinct(check.marks_of(&place.conceivable).collect()) {
                outline.marked.push((Selector(place.at.clone()), entry));
            }
            for types in [Types::NUMBER, Types::STRING] {
                outline.fields.extend(place.field(types, check, schema));
            }
            let is_recursion = place.ancestors.contains(&place.conceivable);
            if place.at.len() < DEEPEST && !is_recursion {
                for (types, step) in place.steps(schema).into_iter().take(room) {
                    room -= 1;
                    let child = place.child(types, step, check, schema, &mut fuel);
                    if !child.bearing.is_empty() || !check.marks.is_empty() {
                        pending.push_back(child);
                    }
                }
            }
        }
        outline.fields.truncate(if fuel.is_spent() { 0 } else { MOST_FIELDS });
        outline
    }
}

impl<'c> Place<'c> {
    fn field(&self, types: Types, check: &EvidenceCheck, schema: &Schema) -> Option<Field> {
        let schemas = schema.certain(&self.certain, types);
        let is_named =
            self.conceivable.iter().any(|&id| schema[id].types != Types::ALL && schema[id].types.overlaps(types));
        if !is_named || schemas.iter().any(|&id| !schema[id].possible.overlaps(types)) {
            return None;
        }
        let mut entries = self.bearing.own(check, &schemas);
        let mut members = self.conceivable.iter().flat_map(|&id| &schema[id].members).flat_map(|list| &list.values);
        if !members.any(|member| types.overlaps(Types::of_value(member))) {
            entries.extend(&self.bearing.inherited);
        }
        if self.conceivable.iter().any(|&id| schema[id].has_vocabulary()) {
            return None;
        }
        let read = |index: usize| {
            let entry = &check.entries[index];
            let kind =
                if types == Types::NUMBER { entry.kind_of_number() } else { entry.kind_of_string(schema, &schemas) };
            (entry.level == Level::Error && kind != Kind::Text).then_some((index, kind))
        };
        let entries: Vec<_> = distinct(entries).into_iter().filter_map(read).collect();
        (!entries.is_empty()).then(|| Field { at: Selector(self.at.clone()), types, schemas, entries })
    }

    /// The ways down, each with the type of the container that it goes through.
    fn steps(&self, schema: &Schema) -> Vec<(Types, Option<Step>)> {
        let nodes = || self.conceivable.iter().map(|&id| &schema[id]);
        let names = schema.property_names(&self.conceivable);
        let prefix = nodes().filter_map(|node| node.array.as_ref()).map(|rules| rules.prefix.len()).max();
        let is_object = nodes().any(|node| node.object.is_some());
        let has_patterns = nodes().filter_map(|node| node.object.as_ref()).any(|rules| !rules.patterns.is_empty());
        match prefix {
            Some(0) if !is_object => vec![(Types::ARRAY, None)],
            None if is_object && names.is_empty() && !has_patterns => vec![(Types::OBJECT, None)],
            _ => {
                let properties = names.into_iter().map(|name| (Types::OBJECT, Some(name.into())));
                properties.chain((0..prefix.unwrap_or(0)).map(|index| (Types::ARRAY, Some(index.into())))).collect()
            }
        }
    }

    fn child(&self, types: Types, step: Option<Step>, check: &EvidenceCheck, schema: &Schema, fuel: &mut Fuel) -> Self {
        let mut declared = |ids: &[SchemaId]| match &step {
            Some(Step::Key(name)) => schema.of_property(ids, name, fuel),
            Some(Step::Index(index)) => schema.of_item(ids, *index),
            // Nothing is named here, so any key or index has the same schemas.
            None if types == Types::OBJECT => schema.of_property(ids, "", fuel),
            None => schema.of_item(ids, 0),
        };
        let own_schemas = schema.certain(&self.certain, types);
        Self {
            conceivable: schema.conceivable(&declared(&self.conceivable)),
            certain: declared(&own_schemas),
            bearing: self.bearing.below(&self.bearing.own(check, &own_schemas), |named| step.as_ref() == Some(named)),
            ancestors: self.ancestors.iter().chain([&self.conceivable]).cloned().collect(),
            at: [&self.at[..], &[step]].concat(),
        }
    }
}
