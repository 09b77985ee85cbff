//! Turns a reply in wire shape back into the contract's shape. Each node keeps the place where the model wrote it.
//!
//! A value that is not in the form asked for passes as it is, for the checker to judge.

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
    out: Lifted<'a>,
}

impl Wire {
    pub fn lift<'a>(&self, from: &Tape<'a>, max_depth: usize) -> Lifted<'a> {
        let out = Lifted { tape: Tape::new(from.source), flaws: Vec::new(), is_unsure: false };
        let mut lifter = Lifter { forms: &self.forms, from, max_depth, out };
        let is_wrapper = self.is_wrapped && from.kind(0) == Kind::Object && from.len(0) == 1;
        lifter.lift(0, is_wrapper.then(|| from.member(0, WRAPPER)).flatten().unwrap_or(0));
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

    /// What a list of at most one item holds. Anything but a list is the value itself.
    fn unbox(&mut self, node: NodeId) -> Option<NodeId> {
        if self.from.kind(node) != Kind::Array {
            return Some(node);
        }
        if self.from.len(node) > 1 {
            self.out.flaws.push((node, Flaw::NotSingle));
        }
        self.from.items(node).next()
    }

    fn lift(&mut self, id: FormId, node: NodeId) {
        let (from, form) = (self.from, &self.forms[id]);
        match (form, from.kind(node)) {
            (Form::Json, Kind::String) => match parse_within(from.text(node), self.max_depth) {
                Ok(inner) => self.out.tape.push_value(&inner.to_value(0), from.node(node).span()),
                Err(_) => {
                    self.out.flaws.push((node, Flaw::NotJson));
                    self.null(node);
                }
            },
            (Form::Nullable(slot), _) => match self.unbox(node) {
                Some(item) => self.lift(slot.form, item),
                None => self.null(node),
            },
            (Form::Branches(_), Kind::Array | Kind::Object) => self.container(form, node),
            _ => self.copy(node),
        }
    }

    fn container(&mut self, form: &Form, node: NodeId) {
        let (from, is_array) = (self.from, self.from.kind(node) == Kind::Array);
        if !is_array && let Some(record) = self.choose(form, node) {
            return self.record(record, node);
        }
        for branch in form.branches() {
            match (&branch.body, is_array) {
                (Body::List(prefix, rest), true) => {
                    return self.list(
                        node,
                        from.items(node).enumerate().map(|(i, item)| (prefix.get(i).or(rest.as_ref()), item)),
                    );
                }
                (Body::Tuple(places), true) => {
                    return self.list(node, from.items(node).enumerate().map(|(i, item)| (places.get(i), item)));
                }
                (Body::Tuple(places), false) if from.len(node) <= places.len() => {
                    let items: Option<Vec<_>> =
                        (0..from.len(node)).map(|i| from.member(node, &place_name(i))).collect();
                    if let Some(items) = items {
                        return self.list(node, places.iter().map(Some).zip(items));
                    }
                }
                (Body::Entries(slot), _) => {
                    let members =
                        if is_array { self.entries(node) } else { from.keys(node).map(|key| (key, key + 1)).collect() };
                    return self
                        .object(node, members.into_iter().map(|(key, value)| (key, Some(slot), value)).collect());
                }
                _ => {}
            }
        }
        self.copy(node);
    }

    fn choose<'f>(&mut self, form: &'f Form, node: NodeId) -> Option<&'f Record> {
        if form.records().nth(1).is_none() {
            return form.records().next();
        }
        let from = self.from;
        let members: HashMap<&str, NodeId> = from.members(node).collect();
        let has_tag = |name: &str, tags: &[Value]| {
            Some(tags.iter().any(|tag| members.get(name).is_some_and(|&own| from.equals(own, tag))))
                .filter(|_| members.contains_key(name))
        };
        let fits = form.records().map(|record| (record.fit(members.keys().copied(), has_tag), record));
        let (fit, best) = fits.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
        self.out.is_unsure |= !fit.0;
        Some(best)
    }

    fn record(&mut self, record: &Record, node: NodeId) {
        let (from, others, mut members) = (self.from, record.others.as_ref(), Vec::new());
        for key in from.keys(node) {
            let (name, value) = (from.text(key), key + 1);
            if let Some(field) = record.fields.get(name) {
                let value = match &field.presence {
                    Presence::Sentinel(sentinel) if from.equals(value, sentinel) => None,
                    Presence::Boxed => self.unbox(value),
                    _ => Some(value),
                };
                members.extend(value.map(|value| (key, Some(&field.slot), value)));
            } else if record.entries.as_deref() == Some(name) && from.kind(value) == Kind::Array {
                members.extend(self.entries(value).into_iter().map(|(key, value)| (key, others, value)));
            } else {
                members.push((key, others, value));
            }
        }
        self.object(node, members);
    }

    /// The key and the value of each entry in a list.
    fn entries(&mut self, list: NodeId) -> Vec<(NodeId, NodeId)> {
        let (from, mut pairs) = (self.from, Vec::new());
        for item in from.items(list) {
            let is_pair = from.kind(item) == Kind::Object && from.len(item) == ENTRY.len();
            match is_pair.then(|| ENTRY.map(|name| from.member(item, name))) {
                Some([Some(key), Some(value)]) if from.kind(key) == Kind::String => pairs.push((key, value)),
                _ => self.out.flaws.push((item, Flaw::NotEntry)),
            }
        }
        pairs
    }

    fn child(&mut self, slot: Option<&Slot>, node: NodeId) {
        match slot {
            Some(slot) => self.lift(slot.form, node),
            None => self.copy(node),
        }
    }

    fn list<'s>(&mut self, node: NodeId, items: impl Iterator<Item = (Option<&'s Slot>, NodeId)>) {
        let list = self.out.tape.open(Kind::Array, self.from.node(node).span());
        let mut len = 0;
        for (slot, item) in items {
            self.child(slot, item);
            len += 1;
        }
        self.out.tape.close(list, len);
    }

    fn object(&mut self, node: NodeId, members: Vec<(NodeId, Option<&Slot>, NodeId)>) {
        let (from, mut seen) = (self.from, HashSet::default());
        let object = self.out.tape.open(Kind::Object, from.node(node).span());
        for (key, slot, value) in members {
            if seen.insert(from.text(key)) {
                self.copy(key);
                self.child(slot, value);
            } else {
                self.out.flaws.push((key, Flaw::RepeatedKey));
            }
        }
        self.out.tape.close(object, seen.len());
    }
}

/// Rewrites the issues' paths, which are in the `lifted` value, as paths in what the model wrote.
pub(crate) fn as_written(issues: &[Issue], lifted: &Tape<'_>, written: &Tape<'_>) -> Vec<Issue> {
    let (lifted_paths, written_paths) = (Paths::new(lifted), Paths::new(written));
    // The contents of a string of JSON all start where it does, and the first of them is the whole.
    let mut by_start: HashMap<u32, NodeId> = HashMap::default();
    (0..).zip(&lifted.nodes).for_each(|(id, node)| _ = by_start.entry(node.start).or_insert(id));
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
