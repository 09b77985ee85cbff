//! A schema with its references, conjunctions and unions multiplied out into a flat list of alternatives.
//!
//! Every step may widen what is allowed and none narrows it, but for the undeclared keys of an object that lists its
//! properties.

use indexmap::{IndexMap, IndexSet};

use crate::json::Types;
use crate::json::Value;
use crate::limits::Limits;
use crate::schema::{ObjectRules, Schema, SchemaId, SchemaNode};

/// A union that would give more alternatives than this is left unexpanded.
const MOST_TERMS: usize = 1024;

/// A value has to satisfy every schema of one of the lists.
pub(super) type Choice = Vec<Vec<SchemaId>>;

/// One alternative.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub types: Types,
    /// The schemas that apply, each read without its subschemas for the same value.
    pub all: Vec<SchemaId>,
    /// The schemas that apply only under a condition.
    maybe: Vec<SchemaId>,
    /// The branch of a union whose description tells this alternative from the others.
    pub described_by: Option<SchemaId>,
}

impl Term {
    pub fn of(types: Types) -> Self {
        Self { types, all: Vec::new(), maybe: Vec::new(), described_by: None }
    }

    pub fn nodes<'s>(&self, schema: &'s Schema) -> impl Iterator<Item = &'s SchemaNode> {
        self.all.iter().map(|&id| &schema[id])
    }

    /// The values of `enum` and `const`, if it has either.
    pub fn members<'s>(&self, schema: &'s Schema) -> Option<Vec<&'s Value>> {
        let mut lists = self.nodes(schema).filter_map(|node| node.members.as_ref());
        let first = lists.next()?.values.iter().filter(|value| self.types.overlaps(Types::of_value(value)));
        Some(lists.fold(first.collect::<Vec<_>>(), |kept, list| {
            kept.into_iter().filter(|value| list.values.contains(value)).collect()
        }))
    }
}

/// A term whose schemas are still being collected.
#[derive(Clone)]
struct PartialTerm<'s> {
    term: Term,
    seen: IndexSet<SchemaId>,
    todo: Vec<SchemaId>,
    unions: Vec<&'s [SchemaId]>,
}

impl<'s> PartialTerm<'s> {
    /// Takes in the schemas of `todo` and their conjuncts. Their unions are set aside, for the caller to fork on.
    fn absorb(&mut self, schema: &'s Schema) {
        while let Some(id) = self.todo.pop() {
            if !self.seen.insert(id) {
                continue;
            }
            let node = &schema[id];
            self.term.types = self.term.types & node.possible;
            if node.constrains_by_itself() {
                self.term.all.push(id);
            }
            let Some(logic) = &node.logic else { continue };
            self.todo.extend(logic.all.iter().rev());
            self.unions.extend([&logic.any[..], &logic.one[..]].into_iter().filter(|branches| !branches.is_empty()));
            self.term.maybe.extend(logic.then.iter().chain(&logic.otherwise));
            self.term.maybe.extend(logic.dependent.iter().chain(&logic.dynamic).map(|(_, id)| *id));
        }
    }
}

/// The alternatives of `choice`. There are none if no value is possible.
pub(super) fn terms(schema: &Schema, choice: &[Vec<SchemaId>]) -> Vec<Term> {
    let start = |ids: &Vec<SchemaId>| PartialTerm {
        term: Term::of(Types::ALL),
        seen: IndexSet::new(),
        todo: ids.iter().rev().copied().collect(),
        unions: Vec::new(),
    };
    let mut pending: Vec<PartialTerm<'_>> = choice.iter().rev().map(start).collect();
    let mut done = IndexSet::new();
    let mut forks = 0;
    while let Some(mut partial) = pending.pop() {
        partial.absorb(schema);
        match partial.unions.pop() {
            _ if partial.term.types == Types::NONE => {}
            None => {
                done.insert(partial.term);
            }
            Some(branches) if forks + branches.len() > MOST_TERMS => {
                partial.term.maybe.extend(branches);
                pending.push(partial);
            }
            Some(branches) => {
                forks += branches.len();
                pending.extend(branches.iter().rev().map(|&branch| {
                    let mut fork = partial.clone();
                    fork.todo.push(branch);
                    let described =
                        schema.conjuncts(&[branch]).into_iter().find(|&id| schema[id].description.is_some());
                    fork.term.described_by = described.or(fork.term.described_by);
                    fork
                }));
            }
        }
    }
    done.into_iter().collect()
}

pub(super) fn is_anything(terms: &[Term]) -> bool {
    terms.iter().any(|term| term.types == Types::ALL && term.all.is_empty() && term.maybe.is_empty())
}

/// What some alternatives allow as an object.
pub(super) struct Members {
    pub declared: IndexMap<String, Member>,
    /// The values of other keys; empty if there may be none.
    pub others: Choice,
    pub terms: Vec<Term>,
}

pub(super) struct Member {
    pub choice: Choice,
    pub required: bool,
    /// If it is required and lists its values, which are of one simple type, they can tell a union's branches apart.
    pub tag: Vec<Value>,
}

impl Members {
    fn of(schema: &Schema, term: &Term) -> Self {
        let sure: Vec<&ObjectRules> = term.nodes(schema).filter_map(|node| node.object.as_deref()).collect();
        let unsure: Vec<&ObjectRules> = schema.family(&term.maybe).filter_map(|node| node.object.as_deref()).collect();
        let is_listed = sure.iter().any(|rules| !rules.properties.is_empty());
        let mut names: IndexMap<&str, bool> = IndexMap::new();
        for (rules, is_sure) in sure.iter().map(|rules| (rules, true)).chain(unsure.iter().map(|rules| (rules, false)))
        {
            let listed = rules.properties.iter().map(|property| (&property.name, property.required));
            let dependent = rules.dependent_required.iter().flat_map(|(_, names)| names).map(|name| (name, false));
            for (name, required) in listed.chain(rules.also_required.iter().map(|name| (name, true))).chain(dependent) {
                *names.entry(name).or_default() |= required && is_sure;
            }
        }
        let declared = names.into_iter().filter_map(|(name, required)| {
            let certain: Vec<SchemaId> = sure.iter().flat_map(|rules| applying(rules, name)).collect();
            let conditional: Choice =
                unsure.iter().filter_map(|rules| Some(vec![rules.property(name)?.schema])).collect();
            let is_possible = |ids: &Vec<SchemaId>| ids.iter().all(|&id| schema[id].possible != Types::NONE);
            let is_conditional = certain.is_empty() && is_listed && conditional.iter().any(is_possible) && !required;
            let choice = if is_conditional { conditional } else { vec![certain] };
            let alternatives = terms(schema, &choice);
            let tag = if required { tag(schema, &alternatives) } else { Vec::new() };
            (!alternatives.is_empty()).then(|| (name.to_owned(), Member { choice, required, tag }))
        });
        let declared: IndexMap<_, _> = declared.collect();
        let needs_more = sure.iter().any(|rules| rules.size.min > declared.len());
        let others = others(schema, term, &sure, &unsure, is_listed && !needs_more);
        Self { declared, others, terms: vec![term.clone()] }
    }

    /// Whether the keys and tags of any object tell which of the two it is.
    fn differs_from(&self, other: &Self) -> bool {
        let rules_out = |a: &Self, b: &Self| {
            a.declared.iter().filter(|(_, member)| member.required).any(|(name, own)| match b.declared.get(name) {
                None => b.others.is_empty(),
                Some(theirs) => {
                    !own.tag.is_empty() && !theirs.tag.is_empty() && own.tag.iter().all(|tag| !theirs.tag.contains(tag))
                }
            })
        };
        rules_out(self, other) || rules_out(other, self)
    }

    fn merge(&mut self, other: Self) {
        for (_, own) in self.declared.iter_mut().filter(|(name, _)| !other.declared.contains_key(*name)) {
            own.widen(Member { choice: other.others.clone(), required: false, tag: Vec::new() });
        }
        for (name, theirs) in other.declared {
            let absent = || Member { choice: self.others.clone(), required: false, tag: Vec::new() };
            self.declared.entry(name).or_insert_with(absent).widen(theirs);
        }
        extend_distinct(&mut self.others, other.others);
        self.terms.extend(other.terms);
    }

    /// The objects that `terms` allow, merged until the keys and tags of any object tell which of them it is.
    pub fn grouped(schema: &Schema, terms: &[Term]) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for term in terms.iter().filter(|term| term.types.overlaps(Types::OBJECT)) {
            let mut new = Self::of(schema, term);
            while let Some(place) = groups.iter().position(|group| !group.differs_from(&new)) {
                let mut merged = groups.remove(place);
                merged.merge(new);
                new = merged;
            }
            groups.push(new);
        }
        groups
    }
}

impl Member {
    fn widen(&mut self, other: Self) {
        extend_distinct(&mut self.choice, other.choice);
        self.required &= other.required;
        let is_alike = |a: &Value, b: &Value| std::mem::discriminant(a) == std::mem::discriminant(b);
        if self.tag.first().zip(other.tag.first()).is_some_and(|(a, b)| is_alike(a, b)) {
            self.tag.extend(other.tag);
        } else {
            self.tag.clear();
        }
    }
}

pub(super) fn extend_distinct(choice: &mut Choice, more: Choice) {
    *choice = choice.drain(..).chain(more).collect::<IndexSet<_>>().into_iter().collect();
}

/// The schemas that `rules` apply to the property `name`.
fn applying(rules: &ObjectRules, name: &str) -> Vec<SchemaId> {
    let mut fuel = Limits::default().fuel(0);
    let matching = rules.patterns.iter().filter(|(pattern, _)| pattern.matches(name, &mut fuel)).map(|(_, id)| *id);
    let found: Vec<SchemaId> =
        rules.property(name).map(|property| property.schema).into_iter().chain(matching).collect();
    if found.is_empty() { rules.additional.into_iter().collect() } else { found }
}

fn tag(schema: &Schema, terms: &[Term]) -> Vec<Value> {
    let members =
        terms.iter().map(|term| term.members(schema)).collect::<Option<Vec<_>>>().unwrap_or_default().concat();
    let types = Types::of_values(members.iter().copied());
    let is_simple = [Types::STRING, Types::INTEGER, Types::BOOLEAN].contains(&types);
    if is_simple { members.into_iter().cloned().collect() } else { Vec::new() }
}

fn others(schema: &Schema, term: &Term, sure: &[&ObjectRules], unsure: &[&ObjectRules], is_listed: bool) -> Choice {
    let possible = |ids: &mut dyn Iterator<Item = SchemaId>| -> Choice {
        ids.filter(|&id| schema[id].possible != Types::NONE).map(|id| vec![id]).collect()
    };
    let free = |rules: &ObjectRules| possible(&mut rules.patterns.iter().map(|(_, id)| *id).chain(rules.additional));
    // A schema with `additionalProperties` has a say on every key, so the strictest of them is enough.
    if let Some(strictest) =
        sure.iter().filter(|rules| rules.additional.is_some()).map(|rules| free(rules)).min_by_key(Vec::len)
    {
        return strictest;
    }
    let leftovers = || {
        term.nodes(schema)
            .chain(schema.family(&term.maybe))
            .filter_map(|node| node.logic.as_ref()?.unevaluated_properties)
    };
    if !is_listed {
        return vec![Vec::new()];
    }
    sure.iter().chain(unsure).flat_map(|rules| free(rules)).chain(possible(&mut leftovers())).collect()
}

/// What some alternatives allow as an array.
pub(super) struct Items {
    pub prefix: Vec<Choice>,
    /// Empty if there may be no more.
    pub rest: Choice,
    pub terms: Vec<Term>,
}

impl Items {
    fn of(schema: &Schema, term: &Term) -> Self {
        let rules = || term.nodes(schema).filter_map(|node| node.array.as_deref());
        let at = |index: usize| -> Choice {
            let ids = rules().filter_map(|rules| rules.prefix.get(index).copied().or(rules.rest)).collect();
            let is_allowed = rules().all(|rules| index < rules.size.max);
            let choice = vec![ids];
            if is_allowed && !terms(schema, &choice).is_empty() { choice } else { Vec::new() }
        };
        let length = rules().map(|rules| rules.prefix.len()).max().unwrap_or(0);
        let prefix: Vec<Choice> = (0..length).map(at).take_while(|choice| !choice.is_empty()).collect();
        let rest = if prefix.len() < length { Vec::new() } else { at(length) };
        Self { prefix, rest, terms: vec![term.clone()] }
    }

    /// Arrays cannot be told apart on the wire, so they become one.
    pub fn merged(schema: &Schema, terms: &[Term]) -> Option<Self> {
        let each = terms.iter().filter(|term| term.types.overlaps(Types::ARRAY)).map(|term| Self::of(schema, term));
        each.reduce(|a, b| {
            let mut all = a.flattened();
            let b = b.flattened();
            extend_distinct(&mut all.rest, b.rest);
            all.terms.extend(b.terms);
            all
        })
    }

    /// The same items, with any of them allowed at any place.
    pub fn flattened(self) -> Self {
        let mut rest = self.prefix.concat();
        extend_distinct(&mut rest, self.rest);
        Self { prefix: Vec::new(), rest, terms: self.terms }
    }
}
