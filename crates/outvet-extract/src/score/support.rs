//! What the document's text says of each scalar.

use std::collections::{HashMap, HashSet};

use outvet::internal::{generalise, survey};
use outvet::{Contract, Evidence, Sources, Value};

use super::scalars::Scalar;

pub(super) enum Support {
    Found(Evidence),
    Missing,
    /// A null, a boolean, a member of an `enum`, or any value of a document that has no text.
    NotSought,
}

impl Support {
    pub fn evidence(&self) -> Option<&Evidence> {
        if let Self::Found(evidence) = self { Some(evidence) } else { None }
    }
}

pub(super) enum Search<'c> {
    In(&'c Contract, Sources),
    NoText,
    TextTooLong,
}

impl<'c> Search<'c> {
    pub fn new(contract: &'c Contract, text: &str) -> Self {
        if text.trim().is_empty() {
            return Self::NoText;
        }
        Sources::new().with("input", text).map_or(Self::TextTooLong, |sources| Self::In(contract, sources))
    }

    /// One for each of `scalars`, which are those of `value`.
    pub fn support(&self, value: &Value, scalars: &[Scalar<'_>]) -> Vec<Support> {
        let could_stand = |scalar: &Scalar<'_>| matches!(scalar.value, Value::String(_) | Value::Number(_));
        let missing_if = |is_missing| if is_missing { Support::Missing } else { Support::NotSought };
        let sightings = match self {
            Self::In(contract, sources) => survey(contract, value, sources),
            Self::NoText => Vec::new(),
            Self::TextTooLong => return scalars.iter().map(|scalar| missing_if(could_stand(scalar))).collect(),
        };
        let sought_columns: HashSet<String> = sightings.iter().map(|sighting| generalise(&sighting.path)).collect();
        let mut sightings: HashMap<_, _> =
            sightings.into_iter().map(|sighting| (sighting.path, sighting.evidence)).collect();
        let support = |scalar: &Scalar<'_>| match sightings.remove(&scalar.path) {
            Some(evidence) => evidence.map_or(Support::Missing, Support::Found),
            // The search stops at its cost limit, and the rest of a column must not pass for needing no evidence.
            None => missing_if(
                sightings.is_empty() && could_stand(scalar) && sought_columns.contains(&generalise(&scalar.path)),
            ),
        };
        scalars.iter().map(support).collect()
    }
}

/// For each scalar, the code points between its evidence and the nearest sibling's. It is 0 where there is no such pair.
pub(super) fn gaps_to_siblings(scalars: &[Scalar<'_>], support: &[Support]) -> Vec<usize> {
    let place = |index: usize| {
        let evidence = support[index].evidence()?;
        Some(((scalars[index].parent, &evidence.source), evidence.start, evidence.end, index))
    };
    let mut places: Vec<_> = (0..scalars.len()).filter_map(place).collect();
    places.sort_unstable();
    let mut gaps: Vec<Option<usize>> = vec![None; scalars.len()];
    for (&(group, _, end, earlier), &(next_group, start, _, later)) in places.iter().zip(places.iter().skip(1)) {
        if group == next_group {
            let gap = start.saturating_sub(end);
            gaps[earlier] = Some(gaps[earlier].map_or(gap, |before| before.min(gap)));
            gaps[later] = Some(gap);
        }
    }
    gaps.into_iter().map(Option::unwrap_or_default).collect()
}
