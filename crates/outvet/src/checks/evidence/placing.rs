//! Chooses one place for each value that stands several times: the one nearest its siblings.
//!
//! The rarest value of an object leads. It takes the place that has its siblings closest, and they follow it.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::checks::Subject;
use crate::json::tape::{Kind, NodeId};
use crate::report::Evidence;
use crate::sources::{Place, Source};

/// A leading value tries this many of its places, from where the previous object stood.
const MOST_TRIED: usize = 64;
/// Places that are more bytes apart count as on different lines.
const LONGEST_LINE: usize = 400;

pub(super) struct Found<'f> {
    pub node: NodeId,
    pub source: &'f str,
    /// In order, and never empty.
    pub places: Rc<[Place]>,
}

/// How far two places are apart. A line break outweighs any gap.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    line_breaks: usize,
    gap: usize,
}

/// What the earlier objects have taken in one source.
#[derive(Default)]
struct Progress {
    position: usize,
    /// Where their leading values start.
    taken: HashSet<usize>,
}

/// In the order of the reply.
pub(super) fn choose(mut found: Vec<Found<'_>>, subject: &Subject<'_>) -> Vec<Evidence> {
    // The items of a list are not about one thing, so each stands alone.
    let group = |node: NodeId| match subject.paths.parent(node) {
        parent if subject.tape.kind(parent) == Kind::Object => parent,
        _ => node,
    };
    // Of two entries that find one value, the one with fewer places says more.
    found.sort_by_key(|value| (group(value.node), value.source, value.node, value.places.len()));
    found.dedup_by_key(|value| (value.node, value.source));
    let mut progress: HashMap<&str, Progress> = HashMap::default();
    let mut chosen = Vec::with_capacity(found.len());
    for siblings in found.chunk_by(|a, b| (group(a.node), a.source) == (group(b.node), b.source)) {
        let name = siblings[0].source;
        let Some(source) = subject.sources.source(name) else { continue };
        let lead = lead(siblings, source, progress.entry(name).or_default());
        for value in siblings {
            let (_, place) = nearest(&value.places, lead, source);
            let evidence = Evidence {
                path: subject.paths.of(value.node),
                source: name.to_owned(),
                start: place.chars.start,
                end: place.chars.end,
                text: source.passage(place),
            };
            chosen.push((value.node, evidence));
        }
    }
    chosen.sort_by_key(|(node, _)| *node);
    chosen.into_iter().map(|(_, evidence)| evidence).collect()
}

/// The place of the rarest sibling. Equal objects get different places as long as the source has them.
fn lead<'f>(siblings: &'f [Found<'_>], source: &Source, progress: &mut Progress) -> &'f Place {
    let places = &siblings.iter().min_by_key(|value| value.places.len()).unwrap_or(&siblings[0]).places;
    let (before, after) = places.split_at(places.partition_point(|place| place.bytes.start < progress.position));
    let spread = |place: &&Place| {
        let mut sum = Distance::default();
        for value in siblings {
            let (distance, _) = nearest(&value.places, place, source);
            sum.line_breaks += distance.line_breaks;
            sum.gap += distance.gap;
        }
        (sum.line_breaks, progress.taken.contains(&place.bytes.start), sum.gap)
    };
    let best = after.iter().chain(before).take(MOST_TRIED).min_by_key(spread).unwrap_or(&places[0]);
    progress.position = best.bytes.start;
    progress.taken.insert(best.bytes.start);
    best
}

/// Of two places that are as near, the later wins, since a value tends to follow its name.
fn nearest<'p>(places: &'p [Place], anchor: &Place, source: &Source) -> (Distance, &'p Place) {
    let next = places.partition_point(|place| place.bytes.start < anchor.bytes.start);
    let measure = |index: usize| (distance(&places[index], anchor, source), &places[index]);
    let later = measure(next.min(places.len() - 1));
    let earlier = measure(next.saturating_sub(1));
    if earlier.0 < later.0 { earlier } else { later }
}

fn distance(a: &Place, b: &Place, source: &Source) -> Distance {
    let between = a.bytes.end.min(b.bytes.end)..a.bytes.start.max(b.bytes.start);
    let gap = between.len();
    let is_broken = gap > LONGEST_LINE || (gap > 0 && source.has_line_break(between));
    Distance { line_breaks: usize::from(is_broken), gap }
}
