//! Looks for each value in its sources.

use std::rc::Rc;

use foldhash::HashMap;

use super::placing::{self, Found};
use super::walk::{Demand, Walk};
use super::{EvidenceCheck, Searches, explain};
use crate::checks::{Findings, Subject};
use crate::json::tape::Kind as NodeKind;
use crate::limits::Fuel;
use crate::report::Stage;
use crate::sources::{Kind, Place, Search, Sought};

/// Only this many misses are told what the source does say. The feedback lists fewer still.
const MOST_EXPLAINED: usize = 50;

/// An entry, a kind, and the spellings of which one has to stand in a source.
type Query<'q> = (usize, Kind, Vec<&'q str>);

/// The first of the entry's sources that has a value, and the value's places there in order.
type Answer<'a> = Option<(&'a str, Rc<[Place]>)>;

pub(super) fn run(check: &EvidenceCheck, mut searches: Searches<'_>, subject: &Subject<'_>, findings: &mut Findings) {
    let mut answers: HashMap<Query<'_>, Answer<'_>> = HashMap::default();
    let mut found = Vec::new();
    let mut misses = 0;
    let visit = |demand: &Demand<'_>, fuel: &mut Fuel| {
        let entry = &check.entries[demand.entry];
        let (kind, spellings) = read(check, demand, subject);
        let (search, labels) = searches.get(demand.entry, kind);
        let answer = answers
            .entry((demand.entry, kind, spellings))
            .or_insert_with_key(|(_, _, spellings)| find(&entry.sources, kind, spellings, &search, subject, fuel));
        match answer.clone() {
            Some((source, places)) => found.push(Found { node: demand.node, source, places }),
            None => {
                misses += 1;
                let search = (misses <= MOST_EXPLAINED).then_some(&search);
                findings.add(entry.level, || explain::miss(entry, demand, kind, labels, search, subject));
            }
        }
    };
    let mut walk = Walk { check, subject, fuel: subject.limits.fuel(subject.tape.source.len()), visit };
    walk.run();
    if walk.fuel.is_spent() {
        let issue = subject.language.too_costly(Stage::Semantic, "evidence_too_costly", &[]);
        findings.errors.push(subject.place(issue, 0, &[]));
        return;
    }
    findings.evidence = placing::choose(found, subject);
}

/// The kind of a value, and its spellings: its own, and the aliases of a vocabulary's name.
pub(super) fn read<'s>(check: &'s EvidenceCheck, demand: &Demand<'_>, subject: &Subject<'s>) -> (Kind, Vec<&'s str>) {
    let entry = &check.entries[demand.entry];
    let tape = subject.tape;
    match tape.kind(demand.node) {
        NodeKind::Number => (entry.kind_of_number(), vec![tape.text(demand.node)]),
        NodeKind::String => {
            let text = tape.text(demand.node);
            let mut spellings = vec![text];
            for vocabulary in demand.schemas.iter().filter_map(|&id| subject.schema[id].string.as_ref()?.vocabulary) {
                let table = &check.vocabularies[vocabulary as usize];
                if let Some(named) = table.find(text).map(|spelling| &table.entries[spelling.entry])
                    && named.name == text
                {
                    spellings.extend(named.aliases.iter().map(String::as_str));
                }
            }
            (entry.kind_of_string(subject.schema, demand.schemas), spellings)
        }
        NodeKind::True => (Kind::Text, vec!["true"]),
        _ => (Kind::Text, vec!["false"]),
    }
}

pub(super) fn find<'a>(
    sources: &'a [String],
    kind: Kind,
    spellings: &[&str],
    search: &Search<'_>,
    subject: &Subject<'_>,
    fuel: &mut Fuel,
) -> Answer<'a> {
    for name in sources {
        let Some(source) = subject.sources.source(name) else { continue };
        let mut places = Vec::new();
        for spelling in spellings {
            places.extend(source.find(&Sought::read(kind, spelling), search));
        }
        if !places.is_empty() {
            fuel.spend(places.len());
            // Of a name and its alias that start together, the longer says more.
            places.sort_by_key(|place| (place.bytes.start, std::cmp::Reverse(place.bytes.end)));
            places.dedup_by_key(|place| place.bytes.start);
            return Some((name, places.into()));
        }
    }
    None
}
