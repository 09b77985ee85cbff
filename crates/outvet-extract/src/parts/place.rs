//! Finds where each item of one part's value stands.
//!
//! The items of a list take their places in order, and none takes a place twice, so equal items get different places.
//! The rarest value of an item is its anchor, and the others follow it. Positions here count from the part's start.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use outvet::internal::{self, Sighting};
use outvet::{Contract, Sources, Value};

use super::tree::{Content, Item, List, Node, Place, cover, member_path};

/// An anchor tries this many of its free places.
const MOST_TRIED: usize = 32;
/// How many taken places are passed over in search of a free one.
const MOST_PASSED: usize = 1024;
/// A value that is more lines from its item's anchor may be from a heading, and says nothing of where the item is.
const NEAR: usize = 12;

/// For each list, by its path with `[*]`, where the item ends that the start of a part cuts through.
pub(super) struct Edges(HashMap<String, usize>);

impl Edges {
    pub fn of(earlier: &Node, start: usize) -> Self {
        let mut edges = Self(HashMap::new());
        edges.add(earlier, "$", start);
        edges
    }

    fn add(&mut self, node: &Node, path: &str, start: usize) {
        match &node.content {
            Content::Object(members) => {
                for (key, member) in members {
                    self.add(member, &member_path(path, key), start);
                }
            }
            Content::List(list) => {
                let is_cut = |item: &&Item| item.extent.as_ref().is_some_and(|at| at.start < start && start < at.end);
                if let Some(Item { node, extent: Some(extent), .. }) = list.open.iter().find(is_cut) {
                    let path = format!("{path}[*]");
                    self.add(node, &path, start);
                    self.0.insert(path, extent.end - start);
                }
            }
            Content::Null | Content::Scalar(..) => {}
        }
    }
}

/// `start` is where the part starts in the whole text.
pub(super) fn place(contract: &Contract, part: &str, start: usize, value: &Value, edges: Edges) -> Node {
    let sources = Sources::new().with("input", part).unwrap_or_default();
    let sightings = internal::survey(contract, value, &sources);
    let mut uses = HashMap::new();
    for sighting in &sightings {
        *uses.entry(use_key(sighting)).or_default() += 1;
    }
    let sightings = sightings.iter().map(|sighting| (sighting.path.as_str(), sighting)).collect();
    let mut placer = Placer { layout: Layout::new(part), start, sightings, uses, edges, taken: HashMap::new() };
    let mut frame = Frame::default();
    for sighting in placer.own_values(value, "$") {
        let chosen = sighting.evidence.as_ref().map(|evidence| evidence.start..evidence.end);
        frame.places.extend(chosen.map(|chars| (sighting.path.as_str(), placer.place(chars, false))));
    }
    placer.node(value, "$", &mut frame)
}

/// Equal values share their list of places, so this tells one value of one field.
fn use_key(sighting: &Sighting) -> (String, *const Range<usize>) {
    (internal::generalise(&sighting.path), Arc::as_ptr(&sighting.places).cast())
}

struct Layout<'t> {
    text: &'t str,
    /// Where each code point starts in bytes, and where the last one ends.
    bytes: Vec<usize>,
    line_breaks: Vec<usize>,
    blank_lines: Vec<usize>,
}

impl<'t> Layout<'t> {
    fn new(text: &'t str) -> Self {
        let bytes = text.char_indices().map(|(byte, _)| byte).chain([text.len()]).collect();
        let mut layout = Self { text, bytes, line_breaks: Vec::new(), blank_lines: Vec::new() };
        let mut is_blank = true;
        for (position, c) in text.chars().enumerate() {
            if c == '\n' {
                layout.line_breaks.push(position);
                layout.blank_lines.extend(is_blank.then_some(position));
            }
            is_blank = c == '\n' || (is_blank && c.is_whitespace());
        }
        layout
    }

    fn lines_between(&self, a: &Range<usize>, b: &Range<usize>) -> usize {
        count_between(&self.line_breaks, a, b)
    }

    fn is_near(&self, a: &Range<usize>, b: &Range<usize>) -> bool {
        self.lines_between(a, b) <= NEAR
    }

    fn is_one_paragraph(&self, a: &Range<usize>, b: &Range<usize>) -> bool {
        count_between(&self.blank_lines, a, b) == 0
    }
}

fn count_between(marks: &[usize], a: &Range<usize>, b: &Range<usize>) -> usize {
    let before = |position: usize| marks.partition_point(|mark| *mark < position);
    before(a.start.max(b.start)).saturating_sub(before(a.end.min(b.end)))
}

/// The item whose node is being built, or the root.
#[derive(Default)]
struct Frame<'s> {
    /// The places of its own values, by their paths.
    places: HashMap<&'s str, Place>,
    anchor: Option<Range<usize>>,
    extent: Option<Range<usize>>,
    reach: Option<Range<usize>>,
    /// Where the item before it ended.
    cursor: usize,
}

/// How one list is being placed.
struct Search<'a> {
    /// Where the places start that its items have taken.
    taken: &'a HashSet<usize>,
    cursor: usize,
    /// The anchor of the item that holds the list.
    parent: Option<&'a Range<usize>>,
}

struct Placer<'s> {
    layout: Layout<'s>,
    start: usize,
    sightings: HashMap<&'s str, &'s Sighting>,
    /// How many items have each value.
    uses: HashMap<(String, *const Range<usize>), usize>,
    edges: Edges,
    taken: HashMap<String, HashSet<usize>>,
}

impl<'s> Placer<'s> {
    fn place(&self, chars: Range<usize>, is_anchor: bool) -> Place {
        let text = self.layout.text[self.layout.bytes[chars.start]..self.layout.bytes[chars.end]].to_owned();
        Place { chars: self.in_whole(chars), text, is_anchor }
    }

    fn in_whole(&self, chars: Range<usize>) -> Range<usize> {
        self.start + chars.start..self.start + chars.end
    }

    /// The scalars that stand in the text, without those in nested lists.
    fn own_values(&self, value: &Value, path: &str) -> Vec<&'s Sighting> {
        match value.as_object() {
            Some(members) => {
                members.iter().flat_map(|(key, member)| self.own_values(member, &member_path(path, key))).collect()
            }
            None => self.sightings.get(path).copied().filter(|found| !found.places.is_empty()).into_iter().collect(),
        }
    }

    fn node(&mut self, value: &Value, path: &str, frame: &mut Frame<'s>) -> Node {
        Node::from(match value {
            Value::Null => Content::Null,
            Value::Object(members) => {
                let mut member = |key: &str, value| (key.to_owned(), self.node(value, &member_path(path, key), frame));
                Content::Object(members.iter().map(|(key, value)| member(key, value)).collect())
            }
            Value::Array(items) => Content::List(self.list(items, path, frame)),
            scalar => Content::Scalar(scalar.clone(), frame.places.remove(path)),
        })
    }

    fn list(&mut self, values: &[Value], path: &str, parent: &mut Frame<'s>) -> List {
        let name = internal::generalise(&format!("{path}[0]"));
        let mut cursor = parent.cursor;
        let mut position = cursor;
        let mut open = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let path = format!("{path}[{index}]");
            let own = self.own_values(value, &path);
            // What is left of a cut item is passed over, unless this item is that remainder.
            if !own.is_empty()
                && let Some(edge) = self.edges.0.remove(&name)
                && own.iter().any(|value| value.places[0].end > edge)
            {
                cursor = cursor.max(edge);
            }
            let mut taken = self.taken.remove(&name).unwrap_or_default();
            let (mut frame, starts) =
                self.frame(own, &Search { taken: &taken, cursor, parent: parent.anchor.as_ref() });
            taken.extend(starts);
            self.taken.insert(name.clone(), taken);
            let node = self.node(value, &path, &mut frame);
            if let Some(extent) = &frame.extent {
                cursor = extent.end;
                position = extent.start;
            }
            parent.extent = cover(parent.extent.take(), frame.extent.clone());
            parent.reach = cover(parent.reach.take(), frame.reach.clone());
            let reach = frame.reach.map(|reach| self.in_whole(reach));
            let extent = frame.extent.map(|extent| self.in_whole(extent));
            open.push(Item {
                node,
                extent,
                reach,
                position: self.start + position,
                has_twin: false,
                may_repeat: false,
            });
        }
        List { open, ..List::default() }
    }

    /// More items have it than the text has places for, as with a date in a heading.
    fn is_shared(&self, value: &Sighting) -> bool {
        self.uses[&use_key(value)] > value.places.len()
    }

    /// Places an item's own values. Also gives where the places start that it takes.
    fn frame(&self, own: Vec<&'s Sighting>, search: &Search<'_>) -> (Frame<'s>, Vec<usize>) {
        let mut frame = Frame { cursor: search.cursor, ..Frame::default() };
        let (mut distinct, shared): (Vec<_>, Vec<_>) = own.iter().partition(|value| !self.is_shared(value));
        if distinct.is_empty() {
            distinct = shared;
        }
        let rarity = |value: &&Sighting| (value.places.len(), Reverse(value.places[0].len()));
        let Some(leader) = distinct.iter().copied().min_by_key(rarity) else { return (frame, Vec::new()) };
        distinct.retain(|value| value.path != leader.path);
        let anchor = self.anchor(leader, &distinct, search);
        let mut starts = Vec::new();
        for value in own {
            let is_anchor = value.path == leader.path;
            let is_distinct = distinct.iter().any(|other| other.path == value.path);
            let own_place = if is_distinct { self.beside(value, anchor, search) } else { is_anchor.then_some(anchor) };
            let chosen = own_place.unwrap_or_else(|| self.inherited(value, anchor));
            frame.extent = cover(frame.extent, own_place.filter(|place| self.layout.is_near(place, anchor)).cloned());
            frame.reach = cover(frame.reach, own_place.cloned());
            starts.extend(own_place.map(|place| place.start));
            frame.places.insert(&value.path, self.place(chosen.clone(), is_anchor));
        }
        frame.anchor = Some(anchor.clone());
        (frame, starts)
    }

    /// The next free place, unless a further one has the other values closer.
    fn anchor(&self, leader: &'s Sighting, others: &[&'s Sighting], search: &Search<'_>) -> &'s Range<usize> {
        let (before, after) = leader.places.split_at(leader.places.partition_point(|at| at.start < search.cursor));
        let in_order = || after.iter().chain(before.iter().rev());
        let cost = |anchor: &&Range<usize>| {
            let is_off_line = |place: &Range<usize>| self.layout.lines_between(place, anchor) > 0;
            let places = others.iter().filter_map(|value| self.beside(value, anchor, search));
            let places: Vec<_> = places.filter(|place| self.layout.is_near(place, anchor)).collect();
            let missing = others.len() - places.len();
            (missing, places.into_iter().any(is_off_line), search.parent.is_some_and(is_off_line))
        };
        let free = in_order().take(MOST_PASSED).filter(|place| !search.taken.contains(&place.start));
        let best = free.take(MOST_TRIED).min_by_key(cost);
        best.or_else(|| in_order().take(MOST_TRIED).min_by_key(cost)).unwrap_or(&leader.places[0])
    }

    /// The free place that is next to the anchor, and after the item before.
    fn beside(&self, value: &'s Sighting, anchor: &Range<usize>, search: &Search<'_>) -> Option<&'s Range<usize>> {
        let (before, after) = value.places.split_at(value.places.partition_point(|at| at.start < anchor.start));
        let floor = if anchor.start < search.cursor { 0 } else { search.cursor };
        let is_free = |place: &&Range<usize>| !search.taken.contains(&place.start);
        let earlier = before.iter().rev().take(MOST_TRIED).find(is_free).filter(|place| place.start >= floor);
        // A place inside the anchor, such as the 2 of "Pipe 2", comes last.
        let (inside, after) = after.split_at(after.partition_point(|at| at.start < anchor.end));
        let later = after.iter().take(MOST_TRIED).find(is_free);
        let lines = |place: &Range<usize>| self.layout.lines_between(place, anchor);
        let remoteness = |place: &&Range<usize>| {
            (lines(place) > 0, !self.layout.is_near(place, anchor), !self.layout.is_one_paragraph(place, anchor))
        };
        let best = earlier.into_iter().chain(later).min_by_key(remoteness);
        best.filter(|place| inside.is_empty() || lines(place) == 0).or(inside.first())
    }

    /// The place on the anchor's line, or else the last one above it, where a heading would be.
    fn inherited(&self, value: &'s Sighting, anchor: &Range<usize>) -> &'s Range<usize> {
        let (before, after) = value.places.split_at(value.places.partition_point(|at| at.start < anchor.start));
        let is_off_line = |place: &&Range<usize>| self.layout.lines_between(place, anchor) > 0;
        before.last().into_iter().chain(after.first()).min_by_key(is_off_line).unwrap_or(&value.places[0])
    }
}
