//! What a run remembers of a reply once it has asked for parts of it, so that no later reply loses any of it unnoticed.

use foldhash::{HashMap, HashSet};

use super::identity::{Items, Latitude};
use crate::json::{Map, Value, path};
use crate::report::{Report, Stage};

/// These are put right by taking away the thing that they are at.
const REMOVES_ITSELF: [&str; 4] = ["extra_forbidden", "property_name", "forbidden", "unique_items"];
/// These are put right by taking away some of what is in it.
const REMOVES_CONTENTS: [&str; 2] = ["too_long", "contains"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// Parts were put in their places, so each item has to be where it was.
    Fixed,
    /// The model wrote the whole reply, and may have sorted it or added to it.
    Free,
}

#[derive(Clone)]
pub(super) struct Earlier {
    value: Value,
    /// The kinds of error at each path.
    errors: HashMap<String, Vec<&'static str>>,
    /// The paths at which a rule failed, and not the schema or a vocabulary.
    broken_rules: HashSet<String>,
    /// What asks for the whole reply again.
    pub feedback: String,
}

/// The error is the path of what is gone.
type Kept = Result<(), String>;

impl Earlier {
    pub fn new(value: Value, report: &Report) -> Self {
        let mut errors: HashMap<String, Vec<&'static str>> = HashMap::default();
        let mut broken_rules = HashSet::default();
        for issue in &report.errors {
            errors.entry(issue.path.clone()).or_default().push(issue.kind);
            if issue.stage == Stage::Semantic && issue.kind != "vocabulary" {
                broken_rules.insert(issue.path.clone());
            }
        }
        Self { value, errors, broken_rules, feedback: report.feedback.clone().unwrap_or_default() }
    }

    /// Whether `later` still has every item of every list, and every entry outside them.
    pub fn is_kept_in(&self, later: &Value, order: Order) -> Kept {
        self.compare(&self.value, later, "$", Scope { order, in_item: false })
    }

    fn has_error(&self, path: &str, kinds: &[&str]) -> bool {
        self.errors.get(path).is_some_and(|found| found.iter().any(|kind| kinds.contains(kind)))
    }

    fn compare(&self, old: &Value, new: &Value, path: &str, scope: Scope) -> Kept {
        match (old, new) {
            _ if self.has_error(path, &REMOVES_CONTENTS) && path != "$" => Ok(()),
            (Value::Array(old), Value::Array(new)) => self.compare_lists(old, new, path, scope),
            (Value::Object(old), Value::Object(new)) => self.compare_objects(old, new, path, scope),
            // A list where the schema wants a string has to become something else.
            _ if self.errors.contains_key(path) && !self.broken_rules.contains(path) => Ok(()),
            _ if has_contents(old) => Err(path.to_owned()),
            _ => Ok(()),
        }
    }

    fn compare_objects(&self, old: &Map, new: &Map, path: &str, scope: Scope) -> Kept {
        let members: HashMap<&str, &Value> = new.iter().collect();
        for (key, old_value) in old.iter() {
            let mut member_path = path.to_owned();
            path::push_key(&mut member_path, key);
            let is_misspelt = self.has_error(&member_path, &["vocabulary"]) && new.len() >= old.len();
            let is_detail = *old_value == Value::Null || (scope.in_item && !has_contents(old_value));
            match members.get(key) {
                Some(new_value) => self.compare(old_value, new_value, &member_path, scope)?,
                None if is_detail || is_misspelt || self.has_error(&member_path, &REMOVES_ITSELF) => {}
                None => return Err(member_path),
            }
        }
        Ok(())
    }

    fn compare_lists(&self, old: &[Value], new: &[Value], path: &str, scope: Scope) -> Kept {
        let path_of = |index: usize| format!("{path}[{index}]");
        let is_faulty = |index: usize, field: &str| {
            let holders = field.match_indices(['.', '[']).skip(1).map(|(end, _)| &field[..end]);
            holders.chain([field]).any(|place| self.errors.contains_key(&(path_of(index) + place)))
        };
        let mut items = Items::new(old, new, &is_faulty);
        let may_move = old.len() != new.len() || (scope.order == Order::Free && !self.broken_rules.is_empty());
        let wanted: Vec<usize> =
            (0..old.len()).filter(|index| !self.has_error(&path_of(*index), &REMOVES_ITSELF)).collect();
        let places = if may_move { items.find_places(&wanted) } else { wanted.iter().copied().map(Some).collect() };
        for (index, place) in wanted.into_iter().zip(places) {
            let item_path = path_of(index);
            let latitude = if self.broken_rules.is_empty() {
                Latitude::OnlyFaults
            } else if self.broken_rules.contains(&item_path) {
                Latitude::AllFields
            } else {
                Latitude::OtherFields
            };
            match place.filter(|place| items.is_same_item(index, *place, latitude)) {
                Some(place) => self.compare(&old[index], &new[place], &item_path, Scope { in_item: true, ..scope })?,
                None => return Err(item_path),
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Scope {
    order: Order,
    /// The simple fields of a list's item are its details. Those of any other object may be the entries of a table.
    in_item: bool,
}

fn has_contents(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        _ => false,
    }
}
