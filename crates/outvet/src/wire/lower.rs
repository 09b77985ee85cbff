//! Chooses a form for every place in a schema.
//!
//! It goes breadth first, so that a provider's limits are spent near the root, and what has to become a string of JSON
//! is the deepest part.

use std::collections::VecDeque;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::form::{Body, Branch, ENTRY, Field, Form, FormId, Presence, Record, Slot, WRAPPER, place_name};
use super::keywords::{KeywordFilter, array_size};
use super::profile::{Capabilities, NO_LIMIT, Recursion, SchemaLimits};
use super::shape::{self, Choice, Items, Members, Term};
use super::{Constraint, Enforcement};
use crate::json::Types;
use crate::json::{Map, Value, path};
use crate::messages::Language;
use crate::schema::{Schema, SchemaNode};

/// Bounds of our own, for providers that state none.
const DEEPEST: usize = 64;
const MOST_CONTAINERS: usize = 20_000;
/// One part in this many of the limit on characters is kept back, for the names of definitions and the wrapper.
const RESERVED_SHARE: usize = 20;
const OMITTED: &str = "(omitted)";

pub(super) struct Lowered {
    pub forms: Vec<Form>,
    pub root: Slot,
    pub is_wrapped: bool,
    pub constraints: Vec<Constraint>,
    pub json_strings: Vec<String>,
    /// The wire schema alone does not tell the model what some part must look like.
    pub hides_structure: bool,
}

#[derive(Clone)]
struct Place {
    terms: Vec<Term>,
    parent: Option<FormId>,
    /// How many objects and arrays are around it.
    depth: usize,
    path: String,
}

struct Lowering<'s> {
    keyword_filter: KeywordFilter<'s>,
    language: Language,
    places: Vec<Place>,
    queue: VecDeque<FormId>,
    /// Without limits that count each use, equal shapes share a form.
    shared: Option<HashMap<Vec<Term>, FormId>>,
    forms: Vec<Form>,
    containers: usize,
    json_strings: Vec<String>,
    hides_structure: bool,
}

/// Returns `None` if no value satisfies the schema.
pub(super) fn lower(schema: &Schema, capabilities: &Capabilities, language: Language) -> Option<Lowered> {
    let limits = capabilities.limits;
    let characters = limits.characters - limits.characters / RESERVED_SHARE;
    let remaining = SchemaLimits { depth: limits.depth.min(DEEPEST), characters, ..limits };
    let counts_uses = [limits.properties, limits.depth, limits.optionals, limits.unions] != [NO_LIMIT; 4];
    let mut lowering = Lowering {
        keyword_filter: KeywordFilter {
            schema,
            capabilities,
            remaining,
            path: "$".to_owned(),
            constraints: IndexSet::new(),
        },
        language,
        places: Vec::new(),
        queue: VecDeque::new(),
        shared: (!counts_uses && capabilities.recursion != Recursion::None).then(HashMap::default),
        forms: Vec::new(),
        containers: 0,
        json_strings: Vec::new(),
        hides_structure: false,
    };
    let terms = Some(shape::terms(schema, &[vec![0]])).filter(|terms| !terms.is_empty())?;
    let is_object = terms.iter().all(|term| term.types == Types::OBJECT) && Members::grouped(schema, &terms).len() == 1;
    let is_wrapped = capabilities.object_root && !is_object;
    lowering.spend(usize::from(is_wrapped), WRAPPER.len());
    let root = lowering.slot(&vec![vec![0]], None, usize::from(is_wrapped), "$".to_owned());
    while let Some(id) = lowering.queue.pop_front() {
        let place = lowering.places[id].clone();
        lowering.keyword_filter.path.clone_from(&place.path);
        lowering.forms[id] = lowering.form(id, &place);
    }
    let Lowering { keyword_filter, forms, json_strings, hides_structure, .. } = lowering;
    let constraints = keyword_filter.constraints.into_iter().collect();
    Some(Lowered { forms, root, is_wrapped, constraints, json_strings, hides_structure })
}

fn speaks_of_other_keys(node: &SchemaNode) -> bool {
    node.object.as_ref().is_some_and(|rules| rules.additional.is_some())
        || node.logic.as_ref().is_some_and(|logic| logic.unevaluated_properties.is_some())
}

/// The containers among a place's alternatives, before it is known whether they fit.
struct Containers {
    objects: Vec<Members>,
    array: Option<Items>,
    tuple_as_object: bool,
    dictionary_as_list: bool,
}

/// What some containers take of a provider's limits.
struct Cost {
    properties: usize,
    /// The characters of the properties' names.
    characters: usize,
    /// The levels of nesting.
    levels: usize,
}

impl Lowering<'_> {
    fn spend(&mut self, properties: usize, characters: usize) {
        let remaining = &mut self.keyword_filter.remaining;
        remaining.properties = remaining.properties.saturating_sub(properties);
        remaining.characters = remaining.characters.saturating_sub(characters);
    }

    fn slot(&mut self, choice: &Choice, parent: Option<FormId>, depth: usize, path: String) -> Slot {
        let schema = self.keyword_filter.schema;
        let nodes = || choice.iter().flat_map(|ids| schema.conjuncts(ids)).map(|id| &schema[id]);
        let notes =
            [nodes().find_map(|node| node.description.as_deref()), nodes().find_map(|node| node.default.as_deref())];
        let description = notes.into_iter().flatten().collect::<Vec<_>>().join("\n");
        let mut terms = shape::terms(schema, choice);
        if shape::is_anything(&terms) {
            self.hides_structure |= terms.iter().any(|term| !term.all.is_empty());
            terms = vec![Term::of(Types::ALL)];
        }
        Slot { form: self.place(Place { terms, parent, depth, path }), description }
    }

    fn place(&mut self, place: Place) -> FormId {
        let mut ancestors = std::iter::successors(place.parent, |&id| self.places[id].parent);
        let earlier = match &self.shared {
            Some(shared) => shared.get(&place.terms).copied(),
            None => ancestors.find(|&id| self.places[id].terms == place.terms),
        };
        let id = self.forms.len();
        let form = match earlier {
            Some(earlier) if self.keyword_filter.capabilities.recursion != Recursion::None => return earlier,
            Some(_) => self.opaque(&place),
            None => {
                // Simple values are never shared, so that each has its own rows in the explanation.
                let is_container = place.terms.iter().any(|term| term.types.overlaps(Types::OBJECT | Types::ARRAY));
                if is_container && let Some(shared) = &mut self.shared {
                    shared.insert(place.terms.clone(), id);
                }
                self.queue.push_back(id);
                Form::Any
            }
        };
        self.forms.push(form);
        self.places.push(place);
        id
    }

    /// The form of last resort, any value or a string of JSON, in which the provider enforces nothing.
    fn opaque(&mut self, place: &Place) -> Form {
        let own_path = std::mem::replace(&mut self.keyword_filter.path, place.path.clone());
        if !shape::is_anything(&place.terms) {
            self.hides_structure = true;
            self.keyword_filter.record("everything here and below", Enforcement::Checked);
        }
        self.keyword_filter.path = own_path;
        if self.keyword_filter.capabilities.untyped {
            return Form::Any;
        }
        self.json_strings.push(place.path.clone());
        Form::Json
    }

    fn form(&mut self, id: FormId, place: &Place) -> Form {
        let schema = self.keyword_filter.schema;
        let capabilities = self.keyword_filter.capabilities;
        let terms = &place.terms;
        if shape::is_anything(terms) && (capabilities.untyped || capabilities.recursion == Recursion::None) {
            return self.opaque(place);
        }
        let objects = Members::grouped(schema, terms);
        let mut array = Items::merged(schema, terms);
        let is_fixed = |items: &Items| {
            !items.prefix.is_empty()
                && items.rest.is_empty()
                && array_size(schema, &items.terms).min >= items.prefix.len()
        };
        let reshapes_anyway = !capabilities.optional || !capabilities.dictionaries;
        let tuple_as_object =
            !capabilities.tuples && reshapes_anyway && objects.is_empty() && array.as_ref().is_some_and(is_fixed);
        if !capabilities.tuples && !tuple_as_object && array.as_ref().is_some_and(|items| !items.prefix.is_empty()) {
            self.hides_structure = true;
            self.keyword_filter.record("prefixItems", Enforcement::Checked);
            array = array.map(Items::flattened);
        }
        let dictionary_as_list = !capabilities.dictionaries
            && array.is_none()
            && !(capabilities.object_root && place.depth == 0)
            && matches!(&objects[..], [only] if only.declared.is_empty() && !only.others.is_empty());
        let mut containers = Containers { objects, array, tuple_as_object, dictionary_as_list };
        let fits = self.fits(&containers, place) || (self.spill(&mut containers) && self.fits(&containers, place));
        if !fits {
            return self.opaque(place);
        }
        let remaining = self.keyword_filter.remaining;
        let recorded = self.keyword_filter.constraints.len();
        let types = terms.iter().fold(Types::NONE, |types, term| types | term.types);
        if types != Types::ALL {
            self.keyword_filter
                .record(&format!("type: {}", types.names().collect::<Vec<_>>().join(" or ")), Enforcement::Enforced);
        }
        let scalars = self.keyword_filter.scalars(terms);
        let count = scalars.len() + containers.objects.len() + usize::from(containers.array.is_some());
        if count == 0 || (count > 1 && remaining.unions == 0) {
            self.keyword_filter.remaining = remaining;
            self.keyword_filter.constraints.truncate(recorded);
            let is_one_or_null = count == 2 && types.overlaps(Types::NULL);
            return if is_one_or_null { self.nullable_as_list(id, place) } else { self.opaque(place) };
        }
        self.keyword_filter.remaining.unions -= usize::from(count > 1);
        let mut branches = self.containers(id, place, containers);
        branches.extend(scalars.into_iter().map(|keywords| Branch { keywords, body: Body::Scalar }));
        Form::Branches(branches)
    }

    /// The form for "one branch or null" when the provider has no union to spare.
    fn nullable_as_list(&mut self, id: FormId, place: &Place) -> Form {
        let without_null = |term: &Term| {
            let mut term = term.clone();
            term.types = term.types.without(Types::NULL);
            Some(term).filter(|term| term.types != Types::NONE)
        };
        if place.depth >= self.keyword_filter.remaining.depth {
            return self.opaque(place);
        }
        let terms = place.terms.iter().filter_map(without_null).collect();
        let form = self.place(Place { terms, parent: Some(id), depth: place.depth + 1, path: place.path.clone() });
        Form::Nullable(Slot { form, description: String::new() })
    }

    fn cost(&self, containers: &Containers) -> Cost {
        let tuple_items = match &containers.array {
            Some(items) if containers.tuple_as_object => items.prefix.len(),
            _ => 0,
        };
        let levels = usize::from(containers.array.is_some());
        let mut cost = Cost { properties: tuple_items, characters: tuple_items * 10, levels };
        for object in &containers.objects {
            // A list of entries takes `key` and `value`, and beside declared fields a property to hold it.
            let for_entries = if object.others.is_empty() || self.keyword_filter.capabilities.dictionaries {
                0
            } else if containers.dictionary_as_list {
                ENTRY.len()
            } else {
                ENTRY.len() + 1
            };
            let names: usize = object.declared.keys().map(String::len).sum();
            cost.properties += object.declared.len() + for_entries;
            cost.characters += names + for_entries * 10;
            cost.levels = cost.levels.max(for_entries.max(1));
        }
        cost
    }

    fn fits(&self, containers: &Containers, place: &Place) -> bool {
        let Cost { properties, characters, levels } = self.cost(containers);
        let remaining = self.keyword_filter.remaining;
        let has_room = properties <= remaining.properties
            && characters <= remaining.characters
            && self.containers < MOST_CONTAINERS;
        levels == 0 || (has_room && place.depth + levels <= remaining.depth)
    }

    /// Turns the properties that there is no room for into free keys. It reports whether it did.
    fn spill(&mut self, containers: &mut Containers) -> bool {
        let remaining = self.keyword_filter.remaining;
        let [object] = &mut containers.objects[..] else { return false };
        let Some(room) = remaining.properties.checked_sub(ENTRY.len() + 1) else { return false };
        let mut characters = remaining.characters.saturating_sub(30);
        let mut kept = 0;
        for name in object.declared.keys().take(room) {
            let Some(rest) = characters.checked_sub(name.len()) else { break };
            characters = rest;
            kept += 1;
        }
        let spilt = object.declared.split_off(kept);
        self.hides_structure |= !spilt.is_empty();
        if !spilt.is_empty() {
            self.keyword_filter.record(&format!("properties: the last {}", spilt.len()), Enforcement::Checked);
        }
        shape::extend_distinct(&mut object.others, spilt.into_values().flat_map(|member| member.choice).collect());
        true
    }

    fn containers(&mut self, id: FormId, place: &Place, containers: Containers) -> Vec<Branch> {
        let Cost { properties, characters, levels } = self.cost(&containers);
        self.spend(properties, characters);
        self.containers += usize::from(levels > 0);
        let Containers { objects, array, tuple_as_object, dictionary_as_list } = containers;
        let is_taken = |name: &String| objects.iter().any(|object| object.declared.contains_key(name));
        let entries = (0..).map(|n| format!("entries{}", "_".repeat(n))).find(|name| !is_taken(name));
        let mut branches = Vec::new();
        for object in objects {
            let mut keywords = self.keyword_filter.typed("object", Types::OBJECT, &object.terms);
            let body = if dictionary_as_list {
                keywords.sent.insert("type", "array");
                Body::Entries(self.slot(&object.others, Some(id), place.depth + 2, format!("{}.*", place.path)))
            } else {
                if let Some(hint) = self.required_sets(&object) {
                    self.keyword_filter.hint(&mut keywords, hint);
                }
                Body::Record(self.record(id, place, object, entries.clone()))
            };
            branches.push(Branch { keywords, body });
        }
        if let Some(Items { prefix, rest, terms }) = array {
            let mut item = |choice, index: &dyn std::fmt::Display| {
                self.slot(choice, Some(id), place.depth + 1, format!("{}[{index}]", place.path))
            };
            let places: Vec<Slot> = prefix.iter().enumerate().map(|(i, choice)| item(choice, &i)).collect();
            let rest = (!rest.is_empty()).then(|| item(&rest, &'*'));
            branches.push(if tuple_as_object {
                let mut keywords = self.keyword_filter.typed("object", Types::ARRAY, &terms);
                keywords.hints.push(self.language.say("wire_tuple", &[("first", &place_name(0))]));
                Branch { keywords, body: Body::Tuple(places) }
            } else {
                let keywords =
                    self.keyword_filter.array(&terms, if rest.is_some() { usize::MAX } else { places.len() });
                Branch { keywords, body: Body::List(places, rest) }
            });
        }
        branches
    }

    /// A hint that lists the properties which each merged alternative requires, if they differ.
    fn required_sets(&self, object: &Members) -> Option<String> {
        let required = |term: &Term| {
            let rules = term.nodes(self.keyword_filter.schema).filter_map(|node| node.object.as_deref());
            let names = rules.flat_map(|rules| {
                rules.properties.iter().filter(|p| p.required).map(|p| &p.name).chain(&rules.also_required)
            });
            let own = names.filter(|name| object.declared.get(*name).is_some_and(|member| !member.required));
            Value::Array(own.map(|name| name.as_str().into()).collect()).to_string()
        };
        let sets: IndexSet<String> = object.terms.iter().map(required).collect();
        (!sets.contains("[]")).then(|| format!("required: {}", crate::text::listed(sets, 12).replace("], [", "] or [")))
    }

    fn record(&mut self, id: FormId, place: &Place, object: Members, entries: Option<String>) -> Record {
        // The wire schema also closes an object that the contract leaves open, which is no constraint of the
        // contract's.
        let is_closed =
            object.terms.iter().all(|term| term.nodes(self.keyword_filter.schema).any(speaks_of_other_keys));
        let mut fields = IndexMap::new();
        for (name, member) in object.declared {
            let mut path = place.path.clone();
            path::push_key(&mut path, &name);
            let (presence, levels) =
                if member.required { (Presence::Required, 0) } else { self.absence(&member.choice) };
            if member.required {
                self.keyword_filter.constraints.insert(Constraint {
                    path: path.clone(),
                    constraint: "required".to_owned(),
                    status: Enforcement::Enforced,
                });
            }
            let depth = place.depth + 1 + usize::from(presence == Presence::Boxed);
            let field = if place.depth + 1 + levels <= self.keyword_filter.remaining.depth {
                Field { slot: self.slot(&member.choice, Some(id), depth, path), presence, tag: member.tag }
            } else {
                let deepest = Place {
                    terms: shape::terms(self.keyword_filter.schema, &member.choice),
                    parent: Some(id),
                    depth,
                    path,
                };
                self.hides_structure = true;
                self.json_strings.push(deepest.path.clone());
                let slot = Slot { form: self.forms.len(), description: String::new() };
                self.forms.push(Form::Json);
                self.places.push(deepest);
                Field { slot, presence: Presence::Sentinel(Value::Null), tag: Vec::new() }
            };
            fields.insert(name, field);
        }
        let needs_entries = !self.keyword_filter.capabilities.dictionaries && !object.others.is_empty();
        let entries = if needs_entries { entries } else { None };
        let depth = place.depth + if entries.is_some() { 3 } else { 1 };
        let others = (!object.others.is_empty())
            .then(|| self.slot(&object.others, Some(id), depth, format!("{}.*", place.path)));
        if others.is_none() && is_closed {
            self.keyword_filter.record("no other keys", Enforcement::Enforced);
        }
        Record { fields, others, entries }
    }

    /// How to say that a property is left out, in a way that no value of it could be taken for, and the nesting that
    /// takes.
    fn absence(&mut self, choice: &Choice) -> (Presence, usize) {
        let schema = self.keyword_filter.schema;
        let remaining = &mut self.keyword_filter.remaining;
        if self.keyword_filter.capabilities.optional && remaining.optionals > 0 {
            remaining.optionals -= 1;
            return (Presence::Optional, 0);
        }
        let types = shape::terms(schema, choice).iter().fold(Types::NONE, |types, term| types | term.types);
        let is_absent_as_null = |ids: &Vec<_>| ids.iter().any(|&id| schema[id].absent_as_null);
        let has_room_for_word = remaining.enum_values > 0 && remaining.characters >= OMITTED.len();
        if types.overlaps(Types::NULL) && choice.iter().all(is_absent_as_null) {
            (Presence::Nullable, 0)
        } else if self.keyword_filter.capabilities.limits.unions != NO_LIMIT {
            (Presence::Boxed, 1)
        } else if !types.overlaps(Types::NULL) {
            (Presence::Sentinel(Value::Null), 0)
        } else if !types.overlaps(Types::STRING) && has_room_for_word {
            remaining.enum_values -= 1;
            remaining.characters -= OMITTED.len();
            (Presence::Sentinel(OMITTED.into()), 0)
        } else if !types.overlaps(Types::OBJECT) {
            (Presence::Sentinel(Map::default().into()), 1)
        } else {
            (Presence::Boxed, 1)
        }
    }
}
