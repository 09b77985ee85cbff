//! Turns a reply in wire shape back into the contract's shape. Each node keeps the place where the model wrote it.
//!
//! A value that is not in the form asked for passes as it is, for the checker to judge. Below a part that is in
//! the contract's shape, only what no value of the contract's could be taken for is lifted.

use foldhash::{HashMap, HashSet};

use super::Wire;
use super::form::{Body, ENTRY, Form, FormId, Presence, Record, Slot, WRAPPER, place_name};
use crate::json::Value;
use crate::json::parse::parse_within;
use crate::json::path::Paths;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::messages::Language;
use crate::report::{Issue, Stage};

pub(crate) struct Lifted<'a> {
    pub tape: Tape<'a>,
    /// The nodes of the reply that could not be lifted. With any, the tape is fit only for display.
    pub flaws: Vec<(NodeId, Flaw)>,
    /// Some object fitted none of its union's branches.
    pub is_unsure: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Flaw {
    NotJson,
    NotEntry,
    NotSingle,
    RepeatedKey,
}

impl Flaw {
    pub fn explain(self, node: NodeId, tape: &Tape<'_>, paths: &Paths<'_>, language: Language) -> Issue {
        let (kind, key) = match self {
            Self::NotJson => ("json_invalid", "wire_not_json"),
            Self::NotEntry => ("wire_shape", "wire_not_entry"),
            Self::NotSingle => ("wire_shape", "wire_not_single"),
            Self::RepeatedKey => ("duplicate_key", "duplicate_key"),
        };
        let found = tape.excerpt(node);
        let issue = language.issue(Stage::Syntax, kind, key, &[("found", &found), ("detail", &found)]);
        issue.at(paths.of(node), tape.node(node).span())
    }
}

struct Lifter<'l, 'a> {
    forms: &'l [Form],
    from: &'l Tape<'a>,
    max_depth: usize,
    /// Whether the part that is being lifted lies in one that was written in the contract's shape.
    in_contract_shape: bool,
    out: Lifted<'a>,
}

/// A member of an object, or an item of a list.
#[derive(Clone, Copy)]
struct Part<'s> {
    slot: Option<&'s Slot>,
    node: NodeId,
    /// Whether its position shows it to be in the contract's shape. `None` where both shapes put it in the same place.
    in_contract_shape: Option<bool>,
}

impl<'s> Part<'s> {
    fn plain(slot: Option<&'s Slot>, node: NodeId) -> Self {
        Self { slot, node, in_contract_shape: None }
    }

    fn in_contract(slot: Option<&'s Slot>, node: NodeId) -> Self {
        Self { slot, node, in_contract_shape: Some(true) }
    }

    fn on_wire(slot: Option<&'s Slot>, node: NodeId) -> Self {
        Self { slot, node, in_contract_shape: Some(false) }
    }
}

impl Wire {
    pub fn lift<'a>(&self, from: &Tape<'a>, max_depth: usize) -> Lifted<'a> {
        let out = Lifted { tape: Tape::new(from.source), flaws: Vec::new(), is_unsure: false };
        let is_wrapper = self.is_wrapped && from.kind(0) == Kind::Object && from.len(0) == 1;
        let wrapped = is_wrapper.then(|| from.member(0, WRAPPER)).flatten();
        let in_contract_shape = self.is_wrapped && wrapped.is_none();
        let mut lifter = Lifter { forms: &self.forms, from, max_depth, in_contract_shape, out };
        lifter.lift(0, wrapped.unwrap_or(0));
        lifter.out
    }
}

impl Lifter<'_, '_> {
    fn copy(&mut self, node: NodeId) {
        self.out.tape.copy(self.from, node, &HashMap::default());
    }

    fn null(&mut self, node: NodeId) {
        self.out.tape.push_scalar(Kind::Null, "", self.from.node(node).span());
    }

    /// What a list of at most one item holds, or `None` if it is empty. Anything but a list is the value itself.
    fn unbox<'s>(&mut self, slot: &'s Slot, node: NodeId) -> Option<Part<'s>> {
        if self.from.kind(node) != Kind::Array || (self.in_contract_shape && self.may_be_list(slot.form)) {
            return Some(Part::in_contract(Some(slot), node));
        }
        if self.from.len(node) > 1 {
            self.out.flaws.push((node, Flaw::NotSingle));
        }
        self.from.items(node).next().map(|item| Part::plain(Some(slot), item))
    }

    fn may_be_list(&self, id: FormId) -> bool {
        match &self.forms[id] {
            Form::Any | Form::Json => true,
            Form::Nullable(slot) => self.may_be_list(slot.form),
            Form::Branches(branches) => {
                branches.iter().any(|branch| matches!(branch.body, Body::List(..) | Body::Tuple(_)))
            }
        }
    }

    fn lift(&mut self, id: FormId, node: NodeId) {
        let from = self.from;
        let form = &self.forms[id];
        match (form, from.kind(node)) {
            (Form::Json, Kind::String) if !self.in_contract_shape => {
                match parse_within(from.text(node), self.max_depth) {
                    Ok(inner) => self.out.tape.push_value(&inner.to_value(0), from.node(node).span()),
                    Err(_) => {
                        self.out.flaws.push((node, Flaw::NotJson));
                        self.null(node);
                    }
                }
            }
            (Form::Nullable(slot), _) => match self.unbox(slot, node) {
                Some(item) => self.child(item),
                None => self.null(node),
            },
            (Form::Branches(_), Kind::Array | Kind::Object) => self.container(form, node),
            _ => self.copy(node),
        }
    }

    fn container(&mut self, form: &Form, node: NodeId) {
        let from = self.from;
        let is_array = self.from.kind(node) == Kind::Array;
        if !is_array && let Some(record) = self.choose(form, node) {
            return self.record(record, node);
        }
        for branch in form.branches() {
            match (&branch.body, is_array) {
                (Body::List(prefix, rest), true) => {
                    let items = from.items(node).enumerate();
                    return self.list(node, items.map(|(i, item)| Part::plain(prefix.get(i).or(rest.as_ref()), item)));
                }
                (Body::Tuple(places), true) => {
                    let items = from.items(node).enumerate();
                    return self.list(node, items.map(|(i, item)| Part::in_contract(places.get(i), item)));
                }
                (Body::Tuple(places), false) if from.len(node) <= places.len() => {
                    let items: Option<Vec<_>> =
                        (0..from.len(node)).map(|i| from.member(node, &place_name(i))).collect();
                    if let Some(items) = items {
                        let items = places.iter().zip(items);
                        return self.list(node, items.map(|(slot, item)| Part::plain(Some(slot), item)));
                    }
                }
                (Body::Entries(slot), true) => {
                    let members = self.entries(Some(slot), node);
                    return self.object(node, members);
                }
                (Body::Entries(slot), false) => {
                    let members = from.keys(node).map(|key| (key, Part::in_contract(Some(slot), key + 1)));
                    return self.object(node, members.collect());
                }
                _ => {}
            }
        }
        self.copy(node);
    }

    /// The record that the object at `node` fits best. Of several that fit equally well, it is the first.
    fn choose<'f>(&mut self, form: &'f Form, node: NodeId) -> Option<&'f Record> {
        if form.records().nth(1).is_none() {
            return form.records().next();
        }
        let from = self.from;
        let members: HashMap<&str, NodeId> = from.members(node).collect();
        let has_tag = |name: &str, tags: &[Value]| {
            let &written = members.get(name)?;
            Some(tags.iter().any(|tag| from.equals(written, tag)))
        };
        let fits = form.records().map(|record| (record.fit(members.keys().copied(), has_tag), record));
        let (fit, best) = fits.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
        self.out.is_unsure |= !fit.is_complete;
        Some(best)
    }

    fn record(&mut self, record: &Record, node: NodeId) {
        let from = self.from;
        let others = record.others.as_ref();
        let mut members = Vec::new();
        for key in from.keys(node) {
            let name = from.text(key);
            let value = key + 1;
            if let Some(field) = record.fields.get(name) {
                let part = match &field.presence {
                    Presence::Sentinel(sentinel) if from.equals(value, sentinel) => None,
                    Presence::Boxed => self.unbox(&field.slot, value),
                    _ => Some(Part::plain(Some(&field.slot), value)),
                };
                members.extend(part.map(|part| (key, part)));
            } else if record.entries.is_none() {
                members.push((key, Part::plain(others, value)));
            } else if record.entries.as_deref() == Some(name) && self.holds_entries(value) {
                members.extend(self.entries(others, value));
            } else {
                members.push((key, Part::in_contract(others, value)));
            }
        }
        self.object(node, members);
    }

    /// In the contract's shape, a free key may have the name that the wire schema gives to the list of entries.
    fn holds_entries(&self, node: NodeId) -> bool {
        self.from.kind(node) == Kind::Array
            && (!self.in_contract_shape || self.from.items(node).all(|item| self.entry(item).is_some()))
    }

    fn entry(&self, item: NodeId) -> Option<(NodeId, NodeId)> {
        let from = self.from;
        let is_pair = from.kind(item) == Kind::Object && from.len(item) == ENTRY.len();
        match is_pair.then(|| ENTRY.map(|name| from.member(item, name))) {
            Some([Some(key), Some(value)]) if from.kind(key) == Kind::String => Some((key, value)),
            _ => None,
        }
    }

    /// The key and the value of each entry in a list.
    fn entries<'s>(&mut self, slot: Option<&'s Slot>, list: NodeId) -> Vec<(NodeId, Part<'s>)> {
        let from = self.from;
        let mut pairs = Vec::new();
        for item in from.items(list) {
            match self.entry(item) {
                Some((key, value)) => pairs.push((key, Part::on_wire(slot, value))),
                None => self.out.flaws.push((item, Flaw::NotEntry)),
            }
        }
        pairs
    }

    fn child(&mut self, part: Part<'_>) {
        let outside = self.in_contract_shape;
        self.in_contract_shape = part.in_contract_shape.unwrap_or(outside);
        match part.slot {
            Some(slot) => self.lift(slot.form, part.node),
            None => self.copy(part.node),
        }
        self.in_contract_shape = outside;
    }

    fn list<'s>(&mut self, node: NodeId, items: impl Iterator<Item = Part<'s>>) {
        let list = self.out.tape.open(Kind::Array, self.from.node(node).span());
        let mut len = 0;
        for item in items {
            self.child(item);
            len += 1;
        }
        self.out.tape.close(list, len);
    }

    fn object(&mut self, node: NodeId, members: Vec<(NodeId, Part<'_>)>) {
        let from = self.from;
        let mut seen = HashSet::default();
        let object = self.out.tape.open(Kind::Object, from.node(node).span());
        for (key, value) in members {
            if seen.insert(from.text(key)) {
                self.copy(key);
                self.child(value);
            } else {
                self.out.flaws.push((key, Flaw::RepeatedKey));
            }
        }
        self.out.tape.close(object, seen.len());
    }
}

/// Rewrites the issues' paths, which are in the `lifted` value, as paths in what the model wrote.
pub(crate) fn as_written(issues: &[Issue], lifted: &Tape<'_>, written: &Tape<'_>) -> Vec<Issue> {
    let lifted_paths = Paths::new(lifted);
    let written_paths = Paths::new(written);
    // The contents of a string of JSON all start where it does, and the first of them is the whole.
    let mut by_start: HashMap<u32, NodeId> = HashMap::default();
    for (id, node) in (0..).zip(&lifted.nodes) {
        by_start.entry(node.start).or_insert(id);
    }
    let rewrite = |issue: &Issue| {
        let own = written.nodes.partition_point(|node| node.span().start <= issue.span.start).checked_sub(1)?;
        let below = issue.path.strip_prefix(&lifted_paths.of(*by_start.get(&written.nodes[own].start)?))?;
        Some(written_paths.of(own as NodeId) + below)
    };
    issues
        .iter()
        .map(|issue| Issue { path: rewrite(issue).unwrap_or_else(|| issue.path.clone()), ..issue.clone() })
        .collect()
}
