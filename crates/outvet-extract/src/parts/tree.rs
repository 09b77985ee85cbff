//! A value in which each scalar knows where it stands. Positions count code points of the whole text.

use std::ops::Range;

use indexmap::IndexMap;
use outvet::internal::push_key;
use outvet::{Map, Value};

#[derive(Default)]
pub(super) struct Node {
    pub content: Content,
    /// What other parts have said in its place.
    pub rivals: Vec<Value>,
}

#[derive(Default)]
pub(super) enum Content {
    #[default]
    Null,
    Scalar(Value, Option<Place>),
    Object(IndexMap<String, Node>),
    List(List),
}

pub(super) struct Place {
    pub chars: Range<usize>,
    pub text: String,
    /// It is the value that best tells its item from the others.
    pub is_anchor: bool,
}

#[derive(Default)]
pub(super) struct List {
    /// The items that end before the latest part starts, so that no further part can repeat them.
    pub settled: Vec<Item>,
    pub open: Vec<Item>,
    /// More than one part has added to it.
    pub is_joined: bool,
}

pub(super) struct Item {
    pub node: Node,
    /// From its first value to its last, without those that stand far off. `None` if none was found.
    pub extent: Option<Range<usize>>,
    /// The same, with those that stand far off, unless they belong to other items too.
    pub reach: Option<Range<usize>>,
    /// Where it belongs in its list. One without an extent follows the item before it.
    pub position: usize,
    /// It shares a place with an item of another part, and yet says other things.
    pub has_twin: bool,
    /// Two parts saw its place and only one has it there, while the other has an equal item elsewhere.
    pub may_repeat: bool,
}

impl From<Content> for Node {
    fn from(content: Content) -> Self {
        Self { content, rivals: Vec::new() }
    }
}

impl Node {
    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Scalar(value, _) => value.clone(),
            Content::Object(members) => {
                let mut object = Map::default();
                for (key, member) in members {
                    object.insert(key.as_str(), member.to_value());
                }
                object.into()
            }
            Content::List(list) => {
                Value::Array(list.settled.iter().chain(&list.open).map(|item| item.node.to_value()).collect())
            }
        }
    }

    /// Null and an empty string are how a part says that it does not give a value.
    pub fn is_blank(&self) -> bool {
        match &self.content {
            Content::Null => true,
            Content::Scalar(value, _) => value.as_str() == Some(""),
            Content::Object(_) | Content::List(_) => false,
        }
    }
}

pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The shortest range that holds both.
pub(super) fn cover(a: Option<Range<usize>>, b: Option<Range<usize>>) -> Option<Range<usize>> {
    a.into_iter().chain(b).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

/// The path of an object's member, as reports write it.
pub(super) fn member_path(path: &str, key: &str) -> String {
    let mut path = path.to_owned();
    push_key(&mut path, key);
    path
}
