//! Looks for every value of a reply in the source `input`, whether or not the contract asks for evidence.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::finding::{find, read};
use super::placing::{self, Found};
use super::walk::{Demand, Walk};
use super::{Entry, EvidenceCheck, INPUT, Outline};
use crate::checks::{Level, Subject};
use crate::expr::Selector;
use crate::limits::Fuel;
use crate::report::Evidence;
use crate::sources::Search;
use crate::vocabulary::NamedVocabulary;

/// A string or a number that could have evidence, and where it stands.
pub struct Sighting {
    pub path: String,
    /// The place that is nearest its siblings.
    pub evidence: Option<Evidence>,
    /// All its places in order, in code points.
    pub places: Arc<[Range<usize>]>,
}

/// In the order of the reply. Values that the cost limit leaves no room for are left out.
pub(crate) fn survey(subject: &Subject<'_>, vocabularies: &[NamedVocabulary]) -> Vec<Sighting> {
    let sources = vec![INPUT.to_owned()];
    let entry = Entry { sources, near: Vec::new(), kind: None, order: None, today: None, level: Level::Warning };
    let check = EvidenceCheck {
        entries: vec![entry],
        paths: vec![(Selector::default(), 0)],
        marks: HashMap::default(),
        source_names: Vec::new(),
        vocabularies: vocabularies.iter().map(|declared| declared.table.clone()).collect(),
        outline: Outline::default(),
    };
    let mut answers = HashMap::default();
    let mut found = Vec::new();
    let mut sightings = Vec::new();
    let visit = |demand: &Demand<'_>, fuel: &mut Fuel| {
        let (answer, places) = answers.entry(read(&check, demand, subject)).or_insert_with_key(|(kind, spellings)| {
            let answer = find(&check.entries[0].sources, *kind, spellings, &Search::default(), subject, fuel);
            let places = answer.iter().flat_map(|(_, places)| places.iter().map(|place| place.chars.clone()));
            let places: Arc<[Range<usize>]> = places.collect();
            (answer, places)
        });
        found.extend(answer.clone().map(|(source, places)| Found { node: demand.node, source, places }));
        sightings.push(Sighting { path: subject.paths.of(demand.node), evidence: None, places: places.clone() });
    };
    Walk { check: &check, subject, fuel: subject.limits.fuel(subject.tape.source.len()), visit }.run();
    let mut chosen = placing::choose(found, subject).into_iter().peekable();
    for sighting in &mut sightings {
        sighting.evidence = chosen.next_if(|evidence| evidence.path == sighting.path);
    }
    sightings
}
