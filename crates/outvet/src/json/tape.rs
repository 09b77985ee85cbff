//! A JSON document as one flat list of nodes that borrows its text from the reply.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use foldhash::HashMap;

use super::decimal::Decimal;
use super::scan::same;
use super::{Map, Number, Value};
use crate::text::shorten;

/// A node's place on its tape. The root is 0.
pub(crate) type NodeId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Null,
    False,
    True,
    Number,
    String,
    Array,
    Object,
}

/// A container is followed by its contents; an object's are key, value, key, value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    /// The text is in the tape's own buffer, because it differs from what the reply spells.
    pub owned: bool,
    /// Where the model wrote it, in bytes of the reply.
    pub start: u32,
    pub end: u32,
    /// For a container, the node after its contents; otherwise where its text starts.
    pub link: u32,
    /// For a container, how many items or members it has; otherwise the length of its text.
    pub len: u32,
}

impl Node {
    #[inline]
    pub fn is_container(&self) -> bool {
        matches!(self.kind, Kind::Array | Kind::Object)
    }

    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub(crate) struct Tape<'a> {
    pub source: &'a str,
    pub nodes: Vec<Node>,
    pub buffer: String,
}

/// Buffers up to this size are kept for the thread's next reply.
const REUSED_CAPACITY: usize = 1 << 17;

thread_local! {
    static SPARE: Cell<(Vec<Node>, String)> = const { Cell::new((Vec::new(), String::new())) };
}

impl Drop for Tape<'_> {
    fn drop(&mut self) {
        if (1..=REUSED_CAPACITY).contains(&self.nodes.capacity()) && self.buffer.capacity() <= REUSED_CAPACITY {
            self.clear();
            // This fails only while the thread ends, when there is nothing to keep the buffers for.
            let _ =
                SPARE.try_with(|spare| spare.set((std::mem::take(&mut self.nodes), std::mem::take(&mut self.buffer))));
        }
    }
}

/// A tape that has let go of its text, so that both can be kept in one place.
pub(crate) struct DetachedTape(Tape<'static>);

impl DetachedTape {
    /// `source` is the text that the tape was read from.
    pub fn attach(self, source: &str) -> Tape<'_> {
        let mut tape: Tape<'_> = self.0;
        tape.source = source;
        tape
    }
}

impl<'a> Tape<'a> {
    pub fn detach(mut self) -> DetachedTape {
        DetachedTape(Tape {
            source: "",
            nodes: std::mem::take(&mut self.nodes),
            buffer: std::mem::take(&mut self.buffer),
        })
    }

    pub fn new(source: &'a str) -> Self {
        let (nodes, buffer) = SPARE.try_with(Cell::take).unwrap_or_default();
        Self { source, nodes, buffer }
    }

    pub fn from_value(value: &Value) -> Tape<'static> {
        let mut tape = Tape::new("");
        tape.push_value(value, 0..0);
        tape
    }

    pub fn clear(&mut self) {
        self.nodes.clear();
        self.buffer.clear();
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub fn kind(&self, id: NodeId) -> Kind {
        self.node(id).kind
    }

    /// How many items or members a container has.
    #[inline]
    pub fn len(&self, id: NodeId) -> usize {
        self.node(id).len as usize
    }

    /// The node after this one and its contents.
    #[inline]
    pub fn after(&self, id: NodeId) -> NodeId {
        let node = self.node(id);
        if node.is_container() { node.link } else { id + 1 }
    }

    /// A string's decoded text, or a number's digits.
    #[inline]
    pub fn text(&self, id: NodeId) -> &str {
        let node = self.node(id);
        let context = if node.owned { &self.buffer } else { self.source };
        &context[node.link as usize..node.link as usize + node.len as usize]
    }

    /// As [`Self::text`], without the check for character boundaries.
    #[inline]
    pub fn bytes(&self, id: NodeId) -> &[u8] {
        let node = self.node(id);
        let context = if node.owned { self.buffer.as_bytes() } else { self.source.as_bytes() };
        &context[node.link as usize..node.link as usize + node.len as usize]
    }

    #[inline]
    pub fn items(&self, array: NodeId) -> impl ExactSizeIterator<Item = NodeId> + use<'_, 'a> {
        let mut next = array + 1;
        (0..self.node(array).len).map(move |_| {
            let item = next;
            next = self.after(item);
            item
        })
    }

    /// The key nodes of an object. Each one's value is the node after it.
    #[inline]
    pub fn keys(&self, object: NodeId) -> impl Iterator<Item = NodeId> + use<'_, 'a> {
        let mut next = object + 1;
        (0..self.node(object).len).map(move |_| {
            let key = next;
            next = self.after(key + 1);
            key
        })
    }

    #[inline]
    pub fn members(&self, object: NodeId) -> impl Iterator<Item = (&str, NodeId)> + use<'_, 'a> {
        self.keys(object).map(|key| (self.text(key), key + 1))
    }

    #[inline(always)]
    pub fn member(&self, object: NodeId, name: &str) -> Option<NodeId> {
        self.keys(object)
            .find(|&key| self.len(key) == name.len() && same(self.bytes(key), name.as_bytes()))
            .map(|key| key + 1)
    }

    pub fn to_value(&self, id: NodeId) -> Value {
        match self.kind(id) {
            Kind::Null => Value::Null,
            Kind::False => Value::Bool(false),
            Kind::True => Value::Bool(true),
            Kind::Number => Value::Number(Number::from_checked(self.text(id))),
            Kind::String => Value::String(self.text(id).to_owned()),
            Kind::Array => Value::Array(self.items(id).map(|item| self.to_value(item)).collect()),
            Kind::Object => Value::Object(Map(self
                .members(id)
                .map(|(key, value)| (key.to_owned(), self.to_value(value)))
                .collect())),
        }
    }

    /// For each byte of a string's text and for its end, where that is written in the source. `None` if the source
    /// does not spell this text, as after a repair.
    pub fn written_offsets(&self, string: NodeId) -> Option<Vec<usize>> {
        let span = self.node(string).span();
        let mut at = span.start + 1;
        let mut offsets = Vec::new();
        for character in self.text(string).chars() {
            offsets.extend(std::iter::repeat_n(at, character.len_utf8()));
            at += match self.source.get(at..span.end)? {
                rest if rest.starts_with("\\u") => 6 * character.len_utf16(),
                rest if rest.starts_with('\\') => 2,
                rest if rest.starts_with(character) => character.len_utf8(),
                _ => return None,
            };
        }
        offsets.push(at);
        (at + 1 == span.end).then_some(offsets)
    }

    /// The start of a value, short enough to quote in a message.
    pub fn excerpt(&self, id: NodeId) -> String {
        const LENGTH: usize = 100;
        match self.kind(id) {
            Kind::String => super::quoted(&shorten(self.text(id), LENGTH)),
            Kind::Array if self.after(id) - id > 40 => "[…]".to_owned(),
            Kind::Object if self.after(id) - id > 40 => "{…}".to_owned(),
            _ => shorten(&self.to_value(id).to_string(), LENGTH).into_owned(),
        }
    }

    pub fn depth(&self) -> usize {
        let mut open = Vec::new();
        let mut deepest = 0;
        for (id, node) in (0..).zip(&self.nodes).filter(|(_, node)| node.is_container()) {
            while open.pop_if(|end| *end <= id).is_some() {}
            open.push(node.link);
            deepest = deepest.max(open.len());
        }
        deepest
    }

    /// JSON equality: numbers by value, objects in any order.
    pub fn same(&self, id: NodeId, other: &Tape<'_>, theirs: NodeId) -> bool {
        let kind = self.kind(id);
        kind == other.kind(theirs)
            && match kind {
                Kind::Null | Kind::False | Kind::True => true,
                Kind::Number => Decimal::parse(self.text(id)) == Decimal::parse(other.text(theirs)),
                Kind::String => self.bytes(id) == other.bytes(theirs),
                _ if self.len(id) != other.len(theirs) => false,
                Kind::Array => self.items(id).zip(other.items(theirs)).all(|(a, b)| self.same(a, other, b)),
                Kind::Object => {
                    let others: HashMap<_, _> = other.members(theirs).collect();
                    self.members(id).all(|(key, a)| others.get(key).is_some_and(|&b| self.same(a, other, b)))
                }
            }
    }

    pub fn equals(&self, id: NodeId, value: &Value) -> bool {
        match (self.kind(id), value) {
            (Kind::Null, Value::Null) | (Kind::False, Value::Bool(false)) | (Kind::True, Value::Bool(true)) => true,
            (Kind::Number, Value::Number(number)) => Decimal::parse(self.text(id)) == number.decimal(),
            (Kind::String, Value::String(text)) => self.bytes(id) == text.as_bytes(),
            (Kind::Array, Value::Array(items)) => {
                self.len(id) == items.len() && self.items(id).zip(items).all(|(a, b)| self.equals(a, b))
            }
            (Kind::Object, Value::Object(members)) => {
                self.len(id) == members.len()
                    && members.iter().all(|(key, b)| self.member(id, key).is_some_and(|a| self.equals(a, b)))
            }
            _ => false,
        }
    }

    /// A hash that agrees with [`Self::same`].
    pub fn fingerprint(&self, id: NodeId, seed: &impl BuildHasher) -> u64 {
        let mut state = seed.build_hasher();
        self.kind(id).hash(&mut state);
        match self.kind(id) {
            Kind::Null | Kind::False | Kind::True => {}
            Kind::Number => Decimal::parse(self.text(id)).hash(&mut state),
            Kind::String => self.bytes(id).hash(&mut state),
            Kind::Array => {
                for item in self.items(id) {
                    state.write_u64(self.fingerprint(item, seed));
                }
            }
            Kind::Object => {
                let members = self.members(id).map(|(key, value)| seed.hash_one((key, self.fingerprint(value, seed))));
                state.write_u64(members.fold(0, u64::wrapping_add));
            }
        }
        state.finish()
    }
}

/// Building a tape from another, for repairs that change a value's shape.
impl Tape<'_> {
    fn scalar(&mut self, kind: Kind, text: &str, span: Range<usize>) -> Node {
        let link = self.buffer.len() as u32;
        self.buffer.push_str(text);
        Node { kind, owned: true, start: span.start as u32, end: span.end as u32, link, len: text.len() as u32 }
    }

    pub fn push_scalar(&mut self, kind: Kind, text: &str, span: Range<usize>) {
        let node = self.scalar(kind, text, span);
        self.nodes.push(node);
    }

    /// Puts one scalar in the place of another.
    pub fn replace_scalar(&mut self, id: NodeId, kind: Kind, text: &str) {
        self.nodes[id as usize] = self.scalar(kind, text, self.node(id).span());
    }

    pub fn open(&mut self, kind: Kind, span: Range<usize>) -> NodeId {
        self.push_scalar(kind, "", span);
        self.nodes.len() as NodeId - 1
    }

    pub fn close(&mut self, container: NodeId, len: usize) {
        let link = self.nodes.len() as u32;
        let node = &mut self.nodes[container as usize];
        node.link = link;
        node.len = len as u32;
    }

    /// Adds a value that the model wrote, in some other form, at `span`.
    pub fn push_value(&mut self, value: &Value, span: Range<usize>) {
        match value {
            Value::Null => self.push_scalar(Kind::Null, "", span),
            Value::Bool(value) => self.push_scalar(if *value { Kind::True } else { Kind::False }, "", span),
            Value::Number(number) => self.push_scalar(Kind::Number, number.as_str(), span),
            Value::String(text) => self.push_scalar(Kind::String, text, span),
            Value::Array(items) => {
                let array = self.open(Kind::Array, span.clone());
                for item in items {
                    self.push_value(item, span.clone());
                }
                self.close(array, items.len());
            }
            Value::Object(members) => {
                let object = self.open(Kind::Object, span.clone());
                for (key, value) in members.iter() {
                    self.push_scalar(Kind::String, key, span.clone());
                    self.push_value(value, span.clone());
                }
                self.close(object, members.len());
            }
        }
    }

    /// Copies a node of another tape over the same reply, with some nodes replaced.
    pub fn copy(&mut self, from: &Tape<'_>, id: NodeId, replacements: &HashMap<NodeId, Value>) {
        let node = *from.node(id);
        if let Some(value) = replacements.get(&id) {
            self.push_value(value, node.span());
        } else if node.is_container() {
            let container = self.open(node.kind, node.span());
            let mut child = id + 1;
            while child < node.link {
                self.copy(from, child, replacements);
                child = from.after(child);
            }
            self.close(container, node.len as usize);
        } else if node.owned {
            self.push_scalar(node.kind, from.text(id), node.span());
        } else {
            self.nodes.push(node);
        }
    }
}
