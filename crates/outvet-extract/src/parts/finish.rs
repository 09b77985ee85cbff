//! From the merged parts to a value, with its doubts and its evidence.

use std::collections::HashSet;

use outvet::{Map, Value, internal};

use super::Joined;
use super::schemas::Schemas;
use super::tree::{Content, List, Node, member_path};
use crate::record::Doubt;

/// A doubt quotes this many of the other values.
const MOST_QUOTED: usize = 3;

pub(super) fn finish(whole: Node, schemas: &Schemas<'_>) -> Joined {
    let mut joined = Joined { value: Value::Null, doubts: Vec::new(), evidence: Vec::new() };
    joined.value = joined.node(whole, "$", schemas, false);
    joined
}

impl Joined {
    fn doubt(&mut self, path: &str, reason: impl Into<String>) {
        self.doubts.push(Doubt { path: path.to_owned(), reason: reason.into() });
    }

    fn node(&mut self, node: Node, path: &str, schemas: &Schemas<'_>, is_in_list: bool) -> Value {
        if !node.rivals.is_empty() {
            let own = node.to_value();
            let mut seen = HashSet::from([own.to_string()]);
            let rivals = node.rivals.iter().map(Value::to_string).filter(|rival| seen.insert(rival.clone()));
            let rivals: Vec<String> = rivals.take(MOST_QUOTED).collect();
            self.doubt(path, format!("One part of the document gives {own}, and another {}.", rivals.join(" or ")));
        }
        match node.content {
            Content::Null => Value::Null,
            Content::Scalar(value, place) => {
                let place = place.filter(|_| is_in_list);
                self.evidence
                    .extend(place.map(|place| internal::evidence_at(path.to_owned(), place.chars, place.text)));
                value
            }
            Content::Object(members) => {
                let mut object = Map::default();
                for (key, member) in members {
                    let schemas = schemas.property(&key);
                    // Only a part may say null where the contract does not allow it.
                    if !(matches!(member.content, Content::Null) && schemas.refuses_null()) {
                        let value = self.node(member, &member_path(path, &key), &schemas, is_in_list);
                        object.insert(key, value);
                    }
                }
                object.into()
            }
            Content::List(list) => self.list(list, path, schemas).into(),
        }
    }

    fn list(&mut self, list: List, path: &str, schemas: &Schemas<'_>) -> Vec<Value> {
        let mut items = list.settled;
        items.extend(list.open);
        if list.is_joined {
            items.sort_by_key(|item| item.position);
        }
        // The contract has said that equal items are one.
        let is_set = schemas.has_unique_items();
        if is_set {
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(item.node.to_value().to_string()));
        }
        let schemas = schemas.item();
        let mut values = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            let path = format!("{path}[{index}]");
            if item.has_twin {
                self.doubt(&path, "Another part of the document reads the same place as a different item.");
            }
            if item.may_repeat && !is_set {
                self.doubt(&path, "Another part of the document gives an equal item, which may be this one again.");
            }
            if list.is_joined && item.extent.is_none() && !is_set {
                self.doubt(&path, "It was not found in the text, so it may repeat an item from another part.");
            }
            values.push(self.node(item.node, &path, &schemas, true));
        }
        values
    }
}
