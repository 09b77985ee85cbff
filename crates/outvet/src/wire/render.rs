//! Writes forms as a JSON Schema.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::form::{Body, Branch, ENTRY, Field, Form, FormId, Presence, Record, Slot, WRAPPER, place_name};
use super::profile::{Capabilities, Recursion};
use crate::json::{Map, Value};
use crate::messages::Language;

/// A form that is used twice becomes a definition if it takes more bytes than this.
const WORTH_SHARING: usize = 160;

struct Renderer<'r> {
    forms: &'r [Form],
    language: Language,
    /// For each form, the one that stands for all the forms that render alike.
    canonical: Vec<FormId>,
    /// For each form, whether it is written as a reference.
    is_defined: Vec<bool>,
    definitions: IndexSet<FormId>,
    /// The form that `#` stands for.
    root: Option<FormId>,
}

pub(super) fn render(
    forms: &mut [Form],
    root: &Slot,
    is_wrapped: bool,
    capabilities: &Capabilities,
    language: Language,
) -> Value {
    let children: Vec<Vec<FormId>> =
        forms.iter_mut().map(|form| form.slots_mut().iter().map(|(slot, _)| slot.form).collect()).collect();
    let canonical = (0..forms.len()).collect();
    let is_defined = vec![false; forms.len()];
    let mut renderer = Renderer { forms, language, canonical, is_defined, definitions: IndexSet::new(), root: None };
    if capabilities.recursion != Recursion::None {
        renderer.choose_definitions(&children, root.form);
    }
    renderer.root = (capabilities.object_root && !is_wrapped).then_some(renderer.canonical[root.form]);
    let mut root = if is_wrapped {
        object([(WRAPPER.to_owned(), renderer.slot(root, None), true)], false.into())
    } else {
        described(renderer.form(root.form), &[&root.description])
    };
    let mut definitions = Vec::new();
    while let Some(&id) = renderer.definitions.get_index(definitions.len()) {
        definitions.push((format!("d{}", definitions.len() + 1), renderer.form(id).into()));
    }
    if !definitions.is_empty() {
        root.insert("$defs", Map(definitions));
    }
    root.into()
}

fn map<const N: usize>(members: [(&str, Value); N]) -> Map {
    Map(members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

fn typed(name: &str) -> Map {
    map([("type", name.into())])
}

fn list(items: Map) -> Map {
    map([("type", "array".into()), ("items", items.into())])
}

/// Each property is a name, a schema, and whether it is required.
pub(super) fn object(properties: impl IntoIterator<Item = (String, Map, bool)>, others: Value) -> Map {
    let mut listed = Vec::new();
    let mut required = Vec::new();
    for (name, schema, is_required) in properties {
        required.extend(is_required.then(|| name.as_str().into()));
        listed.push((name, schema.into()));
    }
    map([
        ("type", "object".into()),
        ("properties", Map(listed).into()),
        ("required", required.into()),
        ("additionalProperties", others),
    ])
}

fn described(mut schema: Map, notes: &[&str]) -> Map {
    let own = schema.remove("description");
    let notes = notes.iter().copied().chain(own.as_ref().and_then(Value::as_str)).filter(|note| !note.is_empty());
    let text = notes.collect::<IndexSet<_>>().into_iter().collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        return schema;
    }
    if schema.get("$ref").is_some() {
        // A reference may have nothing beside it.
        schema = map([("anyOf", vec![schema.into()].into())]);
    }
    schema.0.insert(0, ("description".to_owned(), text.into()));
    schema
}

impl Renderer<'_> {
    fn choose_definitions(&mut self, children: &[Vec<FormId>], root: FormId) {
        // With every form a reference for now, each is written without its children.
        self.is_defined.fill(true);
        let mut seen = HashMap::default();
        let mut sizes = vec![0_usize; children.len()];
        for id in (0..children.len()).rev() {
            self.definitions = IndexSet::from([id]);
            let text = Value::Object(self.form(id)).to_string();
            let below = children[id].iter().filter(|&&child| child > id).map(|&child| sizes[child]);
            sizes[id] = below.fold(text.len(), usize::saturating_add);
            self.canonical[id] =
                *seen.entry((text, self.definitions.split_off(1).into_iter().collect::<Vec<_>>())).or_insert(id);
        }
        self.definitions.clear();
        self.is_defined.fill(false);
        let mut uses = vec![0; children.len()];
        let mut pending = vec![self.canonical[root]];
        while let Some(id) = pending.pop() {
            uses[id] += 1;
            if uses[id] == 1 {
                pending.extend(children[id].iter().map(|&child| self.canonical[child]));
            } else {
                // Only what has children can be on a cycle, and every cycle is entered at a form with two uses.
                let is_plain = |child: &FormId| children[*child].is_empty();
                self.is_defined[id] = sizes[id] > WORTH_SHARING || !children[id].iter().all(is_plain);
            }
        }
    }

    fn slot(&mut self, slot: &Slot, sentinel: Option<&Value>) -> Map {
        let id = self.canonical[slot.form];
        let mut schema = if !self.is_defined[id] {
            self.form(id)
        } else if self.root == Some(id) {
            map([("$ref", "#".into())])
        } else {
            let (index, _) = self.definitions.insert_full(id);
            map([("$ref", format!("#/$defs/d{}", index + 1).into())])
        };
        let Some(sentinel) = sentinel else { return described(schema, &[&slot.description]) };
        let own = schema.remove("description");
        let mut branches = match schema.remove("anyOf") {
            Some(Value::Array(branches)) => branches,
            _ => vec![schema.into()],
        };
        branches.push(Value::Object(match sentinel {
            Value::Null => typed("null"),
            Value::String(_) => map([("type", "string".into()), ("enum", vec![sentinel.clone()].into())]),
            _ => object([], false.into()),
        }));
        // Null needs no explaining.
        let note = (*sentinel != Value::Null).then(|| self.language.say("wire_omit", &[("sentinel", sentinel)]));
        let own = own.as_ref().and_then(Value::as_str).unwrap_or_default();
        described(map([("anyOf", branches.into())]), &[&slot.description, own, &note.unwrap_or_default()])
    }

    fn form(&mut self, id: FormId) -> Map {
        match &self.forms[id] {
            Form::Any => Map::default(),
            Form::Json => described(typed("string"), &[&self.language.say("wire_json", &[])]),
            Form::Nullable(slot) => described(list(self.slot(slot, None)), &[&self.language.say("wire_nullable", &[])]),
            Form::Branches(branches) => match &branches[..] {
                [only] => self.branch(only),
                all => {
                    map([("anyOf", all.iter().map(|branch| self.branch(branch).into()).collect::<Vec<Value>>().into())])
                }
            },
        }
    }

    fn branch(&mut self, Branch { keywords, body }: &Branch) -> Map {
        let mut schema = match body {
            Body::Scalar => Map::default(),
            Body::List(prefix, rest) => {
                let mut schema = typed("array");
                if !prefix.is_empty() {
                    schema.insert(
                        "prefixItems",
                        prefix.iter().map(|slot| self.slot(slot, None).into()).collect::<Vec<Value>>(),
                    );
                }
                match rest {
                    Some(rest) => schema.insert("items", self.slot(rest, None)),
                    None if prefix.is_empty() => schema.insert("items", typed("null")),
                    None => {}
                }
                schema
            }
            Body::Tuple(places) => object(
                places.iter().enumerate().map(|(i, slot)| (place_name(i), self.slot(slot, None), true)),
                false.into(),
            ),
            Body::Entries(slot) => self.entries(slot, "wire_entries"),
            Body::Record(record) => self.record(record),
        };
        for (name, value) in keywords.sent.iter() {
            schema.insert(name, value.clone());
        }
        described(schema, &keywords.hints.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn entries(&mut self, slot: &Slot, note: &str) -> Map {
        let properties = ENTRY.into_iter().zip([typed("string"), self.slot(slot, None)]);
        let entry = object(properties.map(|(name, schema)| (name.to_owned(), schema, true)), false.into());
        described(list(entry), &[&self.language.say(note, &[])])
    }

    fn record(&mut self, Record { fields, others, entries }: &Record) -> Map {
        let mut properties = Vec::new();
        for (name, Field { slot, presence, .. }) in fields {
            let schema = match presence {
                Presence::Required | Presence::Optional | Presence::Nullable => self.slot(slot, None),
                Presence::Sentinel(sentinel) => self.slot(slot, Some(sentinel)),
                Presence::Boxed => described(list(self.slot(slot, None)), &[&self.language.say("wire_boxed", &[])]),
            };
            properties.push((name.clone(), schema, *presence != Presence::Optional));
        }
        let others = match (others, entries) {
            (Some(slot), None) => self.slot(slot, None).into(),
            (Some(slot), Some(name)) => {
                let note = if fields.is_empty() { "wire_entries" } else { "wire_other_entries" };
                properties.push((name.clone(), self.entries(slot, note), true));
                false.into()
            }
            (None, _) => false.into(),
        };
        object(properties, others)
    }
}
