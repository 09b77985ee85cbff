//! Tells a corrected item of a list from another item that has taken its place.
//!
//! An item is known by its names. A name is a field that differs in every item, and is text, an id or the first field.
//! Where there is none, an item has to keep its text, and be more like its old self than like any other.

use foldhash::{HashMap, HashSet};
use rapidfuzz::distance::levenshtein;

use super::patch::LONG_LIST;
use crate::json::{Value, path};

/// Items without names are compared with each other. Past this many comparisons they count as lost.
const MOST_COMPARISONS: usize = 5_000_000;

/// Each corrected text is compared with this many wrong ones, and is taken for a correction of one that is this like it.
const MOST_WRONG_TEXTS: usize = 100;
const LEAST_LIKENESS: f64 = 0.7;

/// How the keys of ids end.
const ID_ENDINGS: [&str; 15] =
    [".id", "_id", "Id", "ID", ".no", "_no", "No", "_nr", "Nr", "_num", "Num", "number", "Number", "code", "Code"];

/// How much of an item the feedback gave the model a reason to change.
#[derive(Clone, Copy)]
pub(super) enum Latitude {
    /// Only the schema or a vocabulary failed, so only the fields with errors.
    OnlyFaults,
    /// A rule failed, and there may be other ways to meet it.
    OtherFields,
    /// A rule failed at the item as a whole.
    AllFields,
}

/// A simple value in an item, as JSON, and its path there.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Field {
    path: String,
    json: String,
}

impl Field {
    fn is_text(&self) -> bool {
        self.json.starts_with('"')
    }

    fn is_short_text(&self) -> bool {
        self.is_text() && self.json.len() <= 100
    }

    fn is_date_or_time(&self) -> bool {
        self.is_text() && self.json[1..].starts_with(|c: char| c.is_ascii_digit()) && self.json.contains(['-', ':'])
    }
}

pub(super) struct Items<'a> {
    old: Vec<Vec<Field>>,
    new: Vec<Vec<Field>>,
    /// Which items have each field, before and after.
    old_holders: HashMap<Field, Vec<usize>>,
    new_holders: HashMap<Field, Vec<usize>>,
    /// The paths that have the same value in two of the old items.
    shared_paths: HashSet<String>,
    /// The first of the short texts that had errors, each with its item.
    wrong_texts: Vec<(usize, Field)>,
    is_faulty: &'a dyn Fn(usize, &str) -> bool,
    comparisons: usize,
}

impl<'a> Items<'a> {
    /// `is_faulty` says whether there was an error at a path within an old item.
    pub fn new(old: &[Value], new: &[Value], is_faulty: &'a dyn Fn(usize, &str) -> bool) -> Self {
        let old: Vec<_> = old.iter().map(fields_of).collect();
        let new: Vec<_> = new.iter().map(fields_of).collect();
        let old_holders = holders(&old);
        let new_holders = holders(&new);
        let shared = old_holders.iter().filter(|(field, items)| {
            items.len() > 1 && items.iter().filter(|item| !is_faulty(**item, &field.path)).count() > 1
        });
        let shared_paths = shared.map(|(field, _)| field.path.clone()).collect();
        let fields = old.iter().enumerate().flat_map(|(item, fields)| fields.iter().map(move |field| (item, field)));
        let wrong = fields.filter(|(item, field)| field.is_short_text() && is_faulty(*item, &field.path));
        let wrong_texts = wrong.take(MOST_WRONG_TEXTS).map(|(item, field)| (item, field.clone())).collect();
        Self { old, new, old_holders, new_holders, shared_paths, wrong_texts, is_faulty, comparisons: 0 }
    }

    /// Where each of these old items now is: by its name, or else in order among the places that are left.
    pub fn find_places(&self, items: &[usize]) -> Vec<Option<usize>> {
        let mut taken = HashSet::default();
        let by_name = |item: &usize| {
            let holders = self.names(*item).find_map(|name| self.new_holders.get(name))?;
            holders.iter().copied().find(|place| taken.insert(*place))
        };
        let named: Vec<Option<usize>> = items.iter().map(by_name).collect();
        let mut left = (0..self.new.len()).filter(|place| !taken.contains(place));
        named.into_iter().map(|place| place.or_else(|| left.next())).collect()
    }

    /// Whether the new item at `place` is the old `item`, corrected or not.
    pub fn is_same_item(&mut self, item: usize, place: usize, latitude: Latitude) -> bool {
        if self.old[item] == self.new[place] {
            return true;
        }
        let new: HashSet<&Field> = self.new[place].iter().collect();
        let (kept, lost): (Vec<&Field>, Vec<&Field>) = self.names(item).partition(|name| new.contains(name));
        let (kept, is_nameless) = (kept.len(), kept.is_empty() && lost.is_empty());
        let is_named = match latitude {
            Latitude::OnlyFaults if !self.has_fields(item) => (self.is_faulty)(item, ""),
            Latitude::AllFields => kept > 0 || lost.len() <= 1,
            Latitude::OnlyFaults if is_nameless => {
                self.sound_fields(item).all(|field| !field.is_text() || new.contains(field))
            }
            Latitude::OnlyFaults => lost.is_empty(),
            // A rule about an end may be met by moving the start.
            Latitude::OtherFields => is_nameless || (kept > 0 && lost.iter().all(|name| name.is_date_or_time())),
        };
        if !is_named || self.takes_a_name(item, place, &new) || self.corrects_another(item, place) {
            return false;
        }
        if matches!(latitude, Latitude::OnlyFaults) && self.takes_a_value(item, place) {
            return false;
        }
        kept > 0 || !self.has_fields(item) || !self.is_closer_to_another(item, place)
    }

    fn has_fields(&self, item: usize) -> bool {
        self.old[item].first().is_none_or(|field| !field.path.is_empty())
    }

    /// The fields of an old item that name it and had no error.
    fn names(&self, item: usize) -> impl Iterator<Item = &Field> {
        let names = self.old[item].iter().enumerate().filter(|(position, field)| self.can_name(*position, field));
        names.map(|(_, field)| field).filter(move |field| !(self.is_faulty)(item, &field.path))
    }

    fn can_name(&self, position: usize, field: &Field) -> bool {
        let is_first_field = position == 0 && !field.path.is_empty();
        let is_id = ID_ENDINGS.iter().any(|ending| field.path.ends_with(ending));
        (is_first_field || is_id || field.is_text()) && !self.shared_paths.contains(&field.path)
    }

    /// Whether the item now goes by a name that another has or had.
    fn takes_a_name(&self, item: usize, place: usize, new: &HashSet<&Field>) -> bool {
        let is_only_its_own = |field: &Field| self.old_holders.get(field).is_some_and(|items| items == &[item]);
        let is_still_known = self.old[item].iter().any(|field| is_only_its_own(field) && new.contains(field));
        let mut changed_names = self.new[place].iter().enumerate().filter(|(position, field)| {
            self.can_name(*position, field) && !self.old_holders.get(field).is_some_and(|items| items.contains(&item))
        });
        changed_names.any(|(_, field)| {
            let is_anothers = self.old_holders.contains_key(field) || self.new_holders[field].len() > 1;
            // In a short list, or in an item that is known otherwise, a field that was wrong may match another's by chance.
            let is_chance = (self.is_faulty)(item, &field.path) && (is_still_known || self.old.len() < LONG_LIST);
            is_anothers && !is_chance
        })
    }

    /// Whether a text that was wrong has become the correction of another item's wrong text.
    fn corrects_another(&self, item: usize, place: usize) -> bool {
        let wrong_text =
            |item: usize, path: &str| self.wrong_texts.iter().find(|(own, field)| *own == item && field.path == path);
        self.new[place].iter().filter(|field| field.is_short_text()).any(|new| {
            let Some((_, own)) = wrong_text(item, &new.path) else { return false };
            let likeness = |old: &Field| levenshtein::normalized_similarity(old.json.chars(), new.json.chars());
            let to_beat = likeness(own).max(LEAST_LIKENESS);
            self.wrong_texts.iter().any(|(_, other)| other.path == new.path && likeness(other) > to_beat)
        })
    }

    fn sound_fields(&self, item: usize) -> impl Iterator<Item = &Field> {
        self.old[item].iter().filter(move |field| !(self.is_faulty)(item, &field.path))
    }

    /// Whether a value that only another item had has moved to this one, in a field that had no error.
    fn takes_a_value(&self, item: usize, place: usize) -> bool {
        self.new[place].iter().any(|field| {
            let was_anothers = self.old_holders.get(field).is_some_and(|items| items.len() == 1 && items[0] != item);
            was_anothers && self.new_holders[field].len() == 1 && !(self.is_faulty)(item, &field.path)
        })
    }

    fn is_closer_to_another(&mut self, item: usize, place: usize) -> bool {
        let sound = self.new[place].iter().filter(|field| !(self.is_faulty)(item, &field.path));
        let mut shared_fields: HashMap<usize, usize> = HashMap::default();
        for holders in sound.filter_map(|field| self.old_holders.get(field)) {
            self.comparisons += holders.len();
            if self.comparisons > MOST_COMPARISONS {
                return true;
            }
            for holder in holders {
                *shared_fields.entry(*holder).or_default() += 1;
            }
        }
        let own = shared_fields.get(&item).copied().unwrap_or_default();
        shared_fields.values().any(|count| *count > own)
    }
}

fn holders(items: &[Vec<Field>]) -> HashMap<Field, Vec<usize>> {
    let mut holders: HashMap<Field, Vec<usize>> = HashMap::default();
    for (index, fields) in items.iter().enumerate() {
        for field in fields {
            holders.entry(field.clone()).or_default().push(index);
        }
    }
    holders
}

/// The lists inside an object are left out, since their items are compared in their turn.
fn fields_of(item: &Value) -> Vec<Field> {
    let mut fields = Vec::new();
    match item {
        Value::Array(cells) => {
            for (index, cell) in cells.iter().enumerate() {
                collect_fields(cell, format!("[{index}]"), &mut fields);
            }
        }
        _ => collect_fields(item, String::new(), &mut fields),
    }
    fields
}

fn collect_fields(value: &Value, path: String, fields: &mut Vec<Field>) {
    match value {
        Value::Array(_) => {}
        Value::Object(members) => {
            for (key, member) in members.iter() {
                let mut member_path = path.clone();
                path::push_key(&mut member_path, key);
                collect_fields(member, member_path, fields);
            }
        }
        _ => fields.push(Field { path, json: value.to_string() }),
    }
}
