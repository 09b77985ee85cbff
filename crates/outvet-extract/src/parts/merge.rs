//! Adds the value of one part to that of the parts before it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use super::tree::{Content, Item, List, Node, Place, cover, overlap};

/// Both sides have seen the text from `later_start` to `earlier_end`.
pub(super) struct Seam {
    pub earlier_end: usize,
    pub later_start: usize,
}

pub(super) fn merge(earlier: &mut Node, later: Node, seam: &Seam) {
    Merger { seam, item: None }.node(earlier, later);
}

struct Merger<'m> {
    seam: &'m Seam,
    /// The reach of the item whose two readings are being merged.
    item: Option<Range<usize>>,
}

impl Merger<'_> {
    fn node(&self, earlier: &mut Node, mut later: Node) {
        if later.is_blank() && !matches!(earlier.content, Content::Null) {
            return;
        }
        if earlier.is_blank() {
            *earlier = later;
            return;
        }
        match (&mut earlier.content, &mut later.content) {
            (Content::Object(members), Content::Object(further)) => {
                for (key, member) in further.drain(..) {
                    self.node(members.entry(key).or_default(), member);
                }
            }
            (Content::List(list), Content::List(further)) => self.list(list, std::mem::take(&mut further.open)),
            (Content::Scalar(a, first), Content::Scalar(b, second)) if a == b => {
                match (first.as_mut(), second.take()) {
                    (Some(first), Some(second)) => first.is_anchor |= second.is_anchor && first.chars == second.chars,
                    (None, second) => *first = second,
                    (Some(_), None) => {}
                }
            }
            _ => self.disagree(earlier, later),
        }
    }

    /// The value that stands in the text wins, and then the one that the other part could not see.
    fn disagree(&self, earlier: &mut Node, mut later: Node) {
        let first = place_of(earlier).map(|place| place.chars.clone());
        let second = place_of(&later).map(|place| place.chars.clone());
        let only_earlier_saw = first.as_ref().is_some_and(|place| place.start < self.seam.later_start);
        let only_later_saw = second.as_ref().is_some_and(|place| place.end > self.seam.earlier_end);
        let later_wins = match (&first, &second) {
            (None, Some(_)) => true,
            _ => only_later_saw && !only_earlier_saw && self.item.is_some(),
        };
        let is_cut_off = match (&first, &second) {
            (Some(first), Some(second)) => overlap(first, second) && only_earlier_saw != only_later_saw,
            _ => self.item.is_some() && (only_earlier_saw || only_later_saw),
        };
        if later_wins || (is_cut_off && only_later_saw) {
            std::mem::swap(&mut earlier.content, &mut later.content);
        }
        if !is_cut_off {
            earlier.rivals.push(later.to_value());
        }
    }

    fn list(&self, list: &mut List, mut later: Vec<Item>) {
        let had_items = !list.settled.is_empty() || !list.open.is_empty();
        let is_seen_by_both =
            self.item.as_ref().is_some_and(|at| self.seam.later_start <= at.start && at.end <= self.seam.earlier_end);
        let values = |items: &[Item]| items.iter().map(|item| item.node.to_value()).collect::<Vec<_>>();
        if is_seen_by_both && values(&list.open) == values(&later) {
            return;
        }
        self.drop_remnants(&mut list.open, &mut later);
        let is_settled = |item: &mut Item| match &item.reach {
            Some(reach) => reach.end <= self.seam.later_start,
            None => self.item.is_none(),
        };
        let settled_before = list.settled.len();
        list.settled.extend(list.open.extract_if(.., is_settled));
        let partners = self.pair(&mut list.open, &mut later);
        let paired: HashSet<usize> = partners.iter().flatten().copied().collect();
        let open = list.open.iter_mut().enumerate().filter(|(index, _)| !paired.contains(index)).map(|(_, item)| item);
        let only_earlier = list.settled[settled_before..].iter_mut().chain(open).collect();
        let only_later = later.iter_mut().zip(&partners).filter(|(_, partner)| partner.is_none()).map(|(item, _)| item);
        self.mark_repeats(only_earlier, only_later.collect());
        for (item, partner) in later.into_iter().zip(partners) {
            let Some(known) = partner.map(|index| &mut list.open[index]) else {
                list.is_joined |= had_items;
                list.open.push(item);
                continue;
            };
            known.extent = cover(known.extent.take(), item.extent);
            known.reach = cover(known.reach.take(), item.reach);
            known.position = known.position.min(item.position);
            Merger { seam: self.seam, item: known.reach.clone().or(self.item.clone()) }
                .node(&mut known.node, item.node);
        }
    }

    /// An item's words may also stand where the text only mentions it, and one side may have been placed there.
    fn mark_repeats(&self, earlier: Vec<&mut Item>, later: Vec<&mut Item>) {
        let Seam { earlier_end, later_start } = *self.seam;
        let said = |item: &Item| item.node.to_value().to_string();
        let said_earlier: HashSet<String> = earlier.iter().map(|item| said(item)).collect();
        let said_later: HashSet<String> = later.iter().map(|item| said(item)).collect();
        for (items, said_by_other) in [(earlier, said_later), (later, said_earlier)] {
            for item in items {
                let both_saw_it =
                    item.extent.as_ref().is_some_and(|at| later_start <= at.start && at.end <= earlier_end);
                item.may_repeat |= both_saw_it && said_by_other.contains(&said(item));
            }
        }
    }

    /// For each later item, the index of the earlier one that it repeats.
    fn pair(&self, earlier: &mut [Item], later: &mut [Item]) -> Vec<Option<usize>> {
        let mut candidates = Vec::new();
        for (second, item) in later.iter().enumerate().filter(|(_, item)| self.starts_in_overlap(item)) {
            for (first, known) in earlier.iter().enumerate() {
                let likeness = Likeness::of_items(known, item);
                if likeness.shares_anchor {
                    candidates.push((likeness, first, second));
                }
            }
        }
        candidates.sort_by_key(|(likeness, ..)| (likeness.differing, Reverse(likeness.agreeing)));
        let mut partners = vec![None; later.len()];
        let mut is_paired = vec![false; earlier.len()];
        for (likeness, first, second) in candidates {
            if is_paired[first] || partners[second].is_some() {
                continue;
            }
            if likeness.agreeing >= likeness.differing {
                is_paired[first] = true;
                partners[second] = Some(first);
            } else {
                later[second].has_twin = true;
            }
        }
        // Without a place, an item is known to repeat another only inside an item that is the same.
        let unplaced = later.iter().enumerate().filter(|(_, item)| item.reach.is_none() && self.item.is_some());
        for (second, item) in unplaced {
            let value = item.node.to_value();
            let is_same = |known: &Item| known.reach.is_none() && known.node.to_value() == value;
            if let Some(first) = (0..earlier.len()).find(|&first| !is_paired[first] && is_same(&earlier[first])) {
                is_paired[first] = true;
                partners[second] = Some(first);
            }
        }
        partners
    }

    fn starts_in_overlap(&self, item: &Item) -> bool {
        item.reach.as_ref().is_some_and(|reach| reach.start < self.seam.earlier_end)
    }

    /// An edge may leave of an item only fields that have no place, such as the member of an enum.
    fn drop_remnants(&self, earlier: &mut Vec<Item>, later: &mut Vec<Item>) {
        let Seam { earlier_end, later_start } = *self.seam;
        let cut_by_start = earlier.iter().rfind(|item| item.reach.as_ref().is_some_and(|at| at.start < later_start));
        if later.first().is_some_and(|first| is_remnant(first, cut_by_start)) {
            later.remove(0);
        }
        let cut_by_end = later.iter().find(|item| item.reach.as_ref().is_some_and(|at| at.end > earlier_end));
        earlier.pop_if(|last| is_remnant(last, cut_by_end));
    }
}

fn is_remnant(item: &Item, whole: Option<&Item>) -> bool {
    let is_object = matches!(item.node.content, Content::Object(_));
    is_object && item.reach.is_none() && whole.is_some_and(|whole| adds_nothing(&item.node, &whole.node))
}

fn place_of(node: &Node) -> Option<&Place> {
    if let Content::Scalar(_, place) = &node.content { place.as_ref() } else { None }
}

fn adds_nothing(piece: &Node, whole: &Node) -> bool {
    match (&piece.content, &whole.content) {
        (Content::Object(own), Content::Object(all)) => own
            .iter()
            .all(|(key, member)| member.is_blank() || all.get(key).is_some_and(|known| adds_nothing(member, known))),
        (Content::List(own), Content::List(_)) if own.open.is_empty() => true,
        (Content::Scalar(own, _), Content::Scalar(known, _)) => own == known,
        _ => false,
    }
}

/// How two items compare, field by field.
#[derive(Default)]
struct Likeness {
    /// The anchor of either, or of an item in it, is also the other's place for that field.
    shares_anchor: bool,
    /// Fields that stand at the same place.
    agreeing: usize,
    /// Fields that have other values, from other places.
    differing: usize,
}

impl Likeness {
    fn of_items(a: &Item, b: &Item) -> Self {
        let mut likeness = Self::default();
        if a.reach.as_ref().zip(b.reach.as_ref()).is_some_and(|(a, b)| overlap(a, b)) {
            likeness.add(&a.node, &b.node);
        }
        likeness
    }

    fn add(&mut self, a: &Node, b: &Node) {
        match (&a.content, &b.content) {
            (Content::Scalar(a, Some(first)), Content::Scalar(b, Some(second))) => {
                if overlap(&first.chars, &second.chars) {
                    self.agreeing += 1;
                    self.shares_anchor |= first.is_anchor || second.is_anchor;
                } else if a != b {
                    self.differing += 1;
                }
            }
            (Content::Object(first), Content::Object(second)) => {
                for (key, member) in first {
                    second.get(key).inspect(|other| self.add(member, other));
                }
            }
            (Content::List(first), Content::List(second)) => {
                let mut pairs = first.open.iter().rev().flat_map(|a| second.open.iter().map(move |b| (a, b)));
                self.shares_anchor |= pairs.any(|(a, b)| Self::of_items(a, b).shares_anchor);
            }
            _ => {}
        }
    }
}
