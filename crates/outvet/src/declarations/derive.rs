//! From a compiled schema to types.

use std::collections::VecDeque;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::names::{Names, part_name, type_name};
use super::{Body, Declaration, Field, Type};
use crate::compile::Compiled;
use crate::json::{Types, Value};
use crate::schema::{ObjectRules, Schema, SchemaId, SchemaNode};

/// A larger vocabulary is typed as any string.
const MOST_NAMES: usize = 200;
/// Unions that meet are multiplied out only up to this many cases.
const MOST_CASES: usize = 256;
/// Past this nesting of lists, maps and unions, or this much work, a value has any type.
const DEEPEST: usize = 24;
const MOST_STEPS: usize = 1_000_000;
/// JavaScript holds the integers up to this as numbers.
const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// The schemas that all apply to one value.
type Applying = IndexSet<SchemaId>;

pub(super) struct Deriver<'d> {
    compiled: &'d Compiled,
    schema: &'d Schema,
    names: &'d mut Names,
    all: &'d mut Vec<Declaration>,
    /// The names under `$defs` that references have led to.
    defined: HashMap<SchemaId, &'d str>,
    /// The declaration for each set of schemas that list keys.
    records: HashMap<Vec<SchemaId>, usize>,
    /// The records whose fields are yet to be typed. Putting that off ends the recursion of a type that holds itself.
    unfilled: VecDeque<(usize, Vec<SchemaId>)>,
    /// The schemas whose type is being derived, each with its alias if it has turned out to hold itself.
    open: Vec<(Vec<SchemaId>, Option<usize>)>,
    depth: usize,
    steps: usize,
}

impl<'d> Deriver<'d> {
    pub fn new(compiled: &'d Compiled, names: &'d mut Names, all: &'d mut Vec<Declaration>) -> Self {
        Self {
            compiled,
            schema: &compiled.schema,
            names,
            all,
            defined: HashMap::default(),
            records: HashMap::default(),
            unfilled: VecDeque::new(),
            open: Vec::new(),
            depth: 0,
            steps: 0,
        }
    }

    pub fn declare_root(mut self, name: String) {
        match self.type_of(&[0], &name) {
            Type::Declared(place) => self.all[place].name = name,
            root => self.all.push(Declaration { name, description: self.description(&[0]), body: Body::Alias(root) }),
        }
        while let Some((place, objects)) = self.unfilled.pop_front() {
            self.all[place].body = self.record_body(&objects, &self.all[place].name.clone());
        }
    }

    /// The type of a value that satisfies all of `schemas`. A declaration that it needs is named after `name`.
    fn type_of(&mut self, schemas: &[SchemaId], name: &str) -> Type {
        if let Some(place) = self.open.iter().position(|(open, _)| open == schemas) {
            let alias = self.open[place].1.unwrap_or_else(|| self.declare(name, None));
            self.open[place].1 = Some(alias);
            return Type::Declared(alias);
        }
        self.open.push((schemas.to_vec(), None));
        let derived = self.cases(schemas.iter().copied().collect(), &[], 1, name);
        let Some((_, Some(alias))) = self.open.pop() else { return derived };
        self.all[alias].body = Body::Alias(derived);
        Type::Declared(alias)
    }

    /// Takes each branch of the next `anyOf` or `oneOf` in turn. Those in `decided` already have one in `applying`.
    fn cases(&mut self, mut applying: Applying, decided: &[&'d [SchemaId]], breadth: usize, name: &str) -> Type {
        if self.depth > DEEPEST || self.steps > MOST_STEPS {
            return Type::Any;
        }
        self.follow_references(&mut applying);
        self.steps += 1 + applying.len();
        let schema = self.schema;
        let mut unions = applying.iter().flat_map(|&id| &schema[id].logic).flat_map(|logic| [&*logic.any, &*logic.one]);
        let next = unions.find(|branches| {
            let fits = breadth == 1 || breadth * branches.len() <= MOST_CASES;
            !branches.is_empty() && fits && !decided.contains(branches)
        });
        self.depth += 1;
        let derived = match next {
            None => self.one_case(&applying, name),
            Some(branches) => {
                let decided = [decided, &[branches]].concat();
                Type::union(branches.iter().map(|&branch| {
                    let name = part_name(name, self.tag(branch).unwrap_or_default());
                    let applying = applying.iter().copied().chain([branch]).collect();
                    self.cases(applying, &decided, breadth * branches.len(), &name)
                }))
            }
        };
        self.depth -= 1;
        derived
    }

    /// Adds what `$ref` and `allOf` lead to.
    fn follow_references(&mut self, applying: &mut Applying) {
        let schema = self.schema;
        let mut place = 0;
        while let Some(&id) = applying.get_index(place) {
            if let Some(logic) = &schema[id].logic {
                applying.extend(&logic.all);
                self.defined.extend(logic.all.first().copied().zip(logic.definition.as_deref()));
            }
            place += 1;
        }
    }

    /// The constant that tells a branch from the others, such as the `cat` of `kind: {const: cat}`.
    fn tag(&self, branch: SchemaId) -> Option<&'d str> {
        let schema = self.schema;
        schema[branch].object.as_ref()?.properties.iter().find_map(|property| {
            let [only] = &schema[property.schema].members.as_ref()?.values[..] else { return None };
            only.as_str()
        })
    }

    fn one_case(&mut self, applying: &Applying, name: &str) -> Type {
        let schema = self.schema;
        let nodes: Vec<&SchemaNode> = applying.iter().map(|&id| &schema[id]).collect();
        let types = nodes.iter().fold(Types::ALL, |types, node| types & node.possible);
        let has_vocabulary = nodes.iter().flat_map(|node| &node.string).any(|rules| rules.vocabulary.is_some());
        let enums = nodes.iter().flat_map(|node| &node.members).map(|members| &members.values);
        if let Some(values) = enums.min_by_key(|values| values.len()).filter(|_| !has_vocabulary) {
            self.steps += values.len();
            return Type::union(values.iter().filter(|value| types.overlaps(Types::of_value(value))).map(constant));
        }
        if types == Types::ALL && nodes.iter().all(|node| node.object.is_none() && node.array.is_none()) {
            return Type::Any;
        }
        Type::union(types.names().map(|kind| match kind {
            "object" => self.object(applying, name),
            "array" => self.list(&nodes, name),
            "string" => self.string(&nodes),
            "number" => Type::Number,
            "integer" => Type::Integer,
            "boolean" => Type::Boolean,
            _ => Type::Null,
        }))
    }

    fn string(&mut self, nodes: &[&SchemaNode]) -> Type {
        let vocabulary = nodes.iter().find_map(|node| node.string.as_ref()?.vocabulary);
        let entries = vocabulary.map(|place| &self.compiled.vocabularies[place as usize].table.entries);
        let Some(entries) = entries.filter(|entries| entries.len() <= MOST_NAMES) else { return Type::String };
        self.steps += entries.len();
        Type::union(entries.iter().map(|entry| Type::OnlyString(entry.name.clone())))
    }

    fn list(&mut self, nodes: &[&SchemaNode], name: &str) -> Type {
        let lists = || nodes.iter().flat_map(|node| &node.array);
        let length = lists().map(|list| list.prefix.len()).max().unwrap_or(0);
        let longest = lists().map(|list| list.size.max).min().unwrap_or(usize::MAX);
        let mut item = |index: usize| {
            let schemas: Vec<_> = lists().filter_map(|list| list.prefix.get(index).copied().or(list.rest)).collect();
            if index < longest { self.type_of(&schemas, &part_name(name, "Item")) } else { Type::NEVER }
        };
        let prefix = (0..length).map(&mut item).collect();
        let required = lists().map(|list| list.size.min).max().unwrap_or(0);
        Type::List { prefix, required, rest: Box::new(item(length)) }
    }

    fn object(&mut self, applying: &Applying, name: &str) -> Type {
        let objects: Vec<SchemaId> = applying.iter().copied().filter(|&id| self.schema[id].object.is_some()).collect();
        if self.rules(&objects).all(|rules| rules.properties.is_empty() && rules.also_required.is_empty()) {
            return Type::Map(Box::new(self.others(&objects, name).unwrap_or(Type::Any)));
        }
        if let Some(&place) = self.records.get(&objects) {
            return Type::Declared(place);
        }
        let defined = if let [only] = objects[..] { self.defined.get(&only) } else { None };
        let name = defined.map_or_else(|| name.to_owned(), |defined| type_name(defined, name));
        let place = self.declare(&name, self.description(&objects));
        self.records.insert(objects.clone(), place);
        self.unfilled.push_back((place, objects));
        Type::Declared(place)
    }

    fn record_body(&mut self, objects: &[SchemaId], name: &str) -> Body {
        let mut keys: IndexMap<&str, bool> = IndexMap::new();
        for rules in self.rules(objects) {
            for property in &rules.properties {
                *keys.entry(&property.name).or_default() |= property.required;
            }
            keys.extend(rules.also_required.iter().map(|key| (key.as_str(), true)));
        }
        let mut fields = Vec::new();
        for (key, is_required) in keys {
            // A key that may match a pattern need not satisfy `additionalProperties`.
            let schema_of = |rules: &ObjectRules| match rules.property(key) {
                Some(property) => Some(property.schema),
                None => rules.additional.filter(|_| rules.patterns.is_empty()),
            };
            let schemas: Vec<SchemaId> = self.rules(objects).filter_map(schema_of).collect();
            self.steps += 1;
            let value = self.type_of(&schemas, &part_name(name, key));
            if is_required || value != Type::NEVER {
                fields.push(Field { key: key.to_owned(), description: self.description(&schemas), is_required, value });
            }
        }
        Body::Record { fields, others: self.others(objects, name).filter(|others| *others != Type::NEVER) }
    }

    /// The type under the keys that are not listed, if a schema gives one.
    fn others(&mut self, objects: &[SchemaId], name: &str) -> Option<Type> {
        let name = part_name(name, "Value");
        let (rules, additional) = self.rules(objects).find_map(|rules| Some((rules, rules.additional?)))?;
        let schemas = rules.patterns.iter().map(|(_, schema)| *schema).chain([additional]);
        Some(Type::union(schemas.map(|schema| self.type_of(&[schema], &name))))
    }

    fn rules<'o>(&self, objects: &'o [SchemaId]) -> impl Iterator<Item = &'d ObjectRules> + use<'d, 'o> {
        let schema = self.schema;
        objects.iter().filter_map(move |&id| schema[id].object.as_deref())
    }

    fn description(&self, schemas: &[SchemaId]) -> Option<String> {
        schemas.iter().find_map(|&id| self.schema[id].description.clone()).filter(|text| !text.trim().is_empty())
    }

    /// Its body is filled in later.
    fn declare(&mut self, name: &str, description: Option<String>) -> usize {
        self.all.push(Declaration { name: self.names.claim(name), description, body: Body::Alias(Type::Any) });
        self.all.len() - 1
    }
}

/// The type of one member of an `enum`.
fn constant(value: &Value) -> Type {
    match value {
        Value::Null => Type::Null,
        Value::Bool(flag) => Type::OnlyBoolean(*flag),
        Value::String(text) => Type::OnlyString(text.clone()),
        Value::Number(_) => {
            let integer = value.as_i64().filter(|integer| integer.unsigned_abs() <= LARGEST_SAFE_INTEGER);
            integer.map_or(Type::Number, Type::OnlyInteger)
        }
        Value::Array(_) => Type::List { prefix: Vec::new(), required: 0, rest: Box::new(Type::Any) },
        Value::Object(_) => Type::Map(Box::new(Type::Any)),
    }
}
