//! Gives each field a score from things that can be checked.
//!
//! A score starts at 1, and each ground for doubt multiplies it by a factor. A grave one has a factor under the default
//! threshold, so it is enough to send a field to review. The slight ones put the other fields in order.

mod align;
mod compare;
mod scalars;
mod support;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use outvet::internal::generalise;
use outvet::{Contract, Evidence, Value};
use serde::{Deserialize, Serialize};

use self::compare::{Comparison, Counterpart, Position};
pub(crate) use self::scalars::scalars;
use self::scalars::{Scalar, lookup_key, mean_the_same};
use self::support::{Search, Support, gaps_to_siblings};
use crate::record::{Doubt, Field};

/// A field whose score is under this goes to review.
pub const DEFAULT_THRESHOLD: f64 = 0.5;

/// docs/calibrate.md has these in a table.
mod factor {
    pub const NO_EVIDENCE: f64 = 0.1;
    pub const NO_EVIDENCE_BUT_ALL_AGREE: f64 = 0.4;

    // These count once for each second model.
    pub const SECOND_LACKS_IT: f64 = 0.1;
    pub const SECOND_DIFFERS: f64 = 0.25;
    pub const SECOND_DIFFERS_WITHOUT_EVIDENCE: f64 = 0.45;
    pub const SECOND_FAILED: f64 = 0.4;
    pub const SHIFTED: f64 = 0.3;

    pub const REORDERED: f64 = 0.8;
    pub const RETRIED: f64 = 0.85;
    /// For a repair, another spelling in the text or from a second model, and a value that nothing could vouch for.
    pub const SLIGHT: f64 = 0.95;

    // The most that each of these takes off.
    pub const LONG_TEXT: f64 = 0.1;
    pub const FAR_FROM_SIBLINGS: f64 = 0.1;
    pub const DOUBTS_IN_ITEM: f64 = 0.1;
    pub const DOUBTS_IN_COLUMN: f64 = 0.15;
    pub const DOUBTS_IN_DOCUMENT: f64 = 0.05;
}

/// The length of a value, and the gap to its siblings, at which half of the most is taken off. In code points.
const LONG: usize = 60;
const FAR: usize = 300;

/// What it took to get a valid value. `$` stands for the whole reply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Effort {
    /// The paths of the last reply's repairs.
    pub repaired: Vec<String>,
    /// The paths of the errors in earlier attempts.
    pub retried: Vec<String>,
}

/// A field for each scalar of `value`, in its order.
///
/// `text` is empty for an image. `own` is evidence that is known already, and wins over what is found here. `second` has
/// each second model's value, or `None` if it gave no valid one.
pub fn score_fields(
    contract: &Contract,
    text: &str,
    value: &Value,
    own: &[Evidence],
    second: &[Option<Value>],
    effort: &Effort,
) -> Vec<Field> {
    let scalars = scalars(value);
    let search = Search::new(contract, text);
    let mut support = search.support(value, &scalars);
    let own: HashMap<&str, &Evidence> = own.iter().map(|evidence| (evidence.path.as_str(), evidence)).collect();
    for (scalar, support) in scalars.iter().zip(&mut support) {
        if let Some(&evidence) = own.get(scalar.path.as_str()) {
            *support = Support::Found(evidence.clone());
        }
    }
    let opinions: Vec<Vec<Stance>> =
        second.iter().map(|second| stances(value, &scalars, &support, second.as_ref(), &search)).collect();
    let gaps = gaps_to_siblings(&scalars, &support);
    let repaired = effort.repaired.iter().map(String::as_str).collect();
    let retried = effort.retried.iter().map(String::as_str).collect();

    let score_alone = |(index, scalar): (usize, &Scalar<'_>)| {
        let stances: Vec<Stance> = opinions.iter().map(|stances| stances[index]).collect();
        for_evidence(scalar.value, &support[index], &stances)
            * for_agreement(&stances)
            * (1.0 - factor::FAR_FROM_SIBLINGS * saturating(gaps[index], FAR))
            * (1.0 - factor::LONG_TEXT * saturating(scalar.value.as_str().map_or(0, |text| text.chars().count()), LONG))
            * if_so(is_under(&scalar.path, &repaired), factor::SLIGHT)
            * if_so(is_under(&scalar.path, &retried), factor::RETRIED)
    };
    let alone: Vec<f64> = scalars.iter().enumerate().map(score_alone).collect();
    let in_item = doubts_among(scalars.iter().map(|scalar| scalar.parent), &alone);
    let in_column = doubts_among(scalars.iter().map(|scalar| generalise(&scalar.path)), &alone);
    let in_document = doubts_among(scalars.iter().map(|_| ()), &alone);

    let field = |(index, scalar): (usize, Scalar<'_>)| {
        let score = alone[index]
            * (1.0 - factor::DOUBTS_IN_ITEM * in_item[index])
            * (1.0 - factor::DOUBTS_IN_COLUMN * in_column[index])
            * (1.0 - factor::DOUBTS_IN_DOCUMENT * in_document[index]);
        Field { path: scalar.path, score: (score * 1e4).round() / 1e4, evidence: support[index].evidence().cloned() }
    };
    scalars.into_iter().enumerate().map(field).collect()
}

/// What every second model has and `value` lacks. No score can tell of it, since there is no field.
pub fn omissions(value: &Value, second: &[Option<Value>]) -> Vec<Doubt> {
    let of_each = second.iter().flatten().map(|second| HashSet::from_iter(Comparison::new(value, second).omissions));
    let of_all = of_each.reduce(|some: HashSet<String>, others| &some & &others).unwrap_or_default();
    let mut paths = Vec::from_iter(of_all);
    paths.sort_unstable();
    paths.into_iter().map(|path| Doubt { path, reason: "The second model found more here.".to_owned() }).collect()
}

/// What one second model says of one field.
#[derive(Clone, Copy, PartialEq)]
enum Stance {
    Agrees {
        position: Position,
        is_spelt_otherwise: bool,
    },
    Differs,
    /// The field has evidence, and the second model's value has none.
    DiffersWithoutEvidence,
    Lacks,
    Failed,
}

fn stances(
    value: &Value,
    fields: &[Scalar<'_>],
    support: &[Support],
    second: Option<&Value>,
    search: &Search<'_>,
) -> Vec<Stance> {
    let Some(second) = second else {
        return vec![Stance::Failed; fields.len()];
    };
    let its_scalars = scalars(second);
    let its_support = its_scalars.iter().zip(search.support(second, &its_scalars));
    let made_up: HashSet<String> = its_support
        .filter(|(_, support)| matches!(support, Support::Missing))
        .map(|(scalar, _)| lookup_key(scalar.value))
        .collect();
    let stance = |((field, support), counterpart): ((&Scalar<'_>, &Support), Counterpart<'_>)| {
        // To leave a key out and to give it as null are the same answer.
        let other = counterpart.value.unwrap_or(&Value::Null);
        if mean_the_same(field.value, other) {
            Stance::Agrees { position: counterpart.position, is_spelt_otherwise: field.value != other }
        } else if *other == Value::Null {
            Stance::Lacks
        } else if support.evidence().is_some() && made_up.contains(&lookup_key(other)) {
            Stance::DiffersWithoutEvidence
        } else {
            Stance::Differs
        }
    };
    fields.iter().zip(support).zip(Comparison::new(value, second).counterparts).map(stance).collect()
}

fn for_evidence(value: &Value, support: &Support, stances: &[Stance]) -> f64 {
    let all_agree = !stances.is_empty() && stances.iter().all(|stance| matches!(stance, Stance::Agrees { .. }));
    match support {
        Support::Found(evidence) => {
            let differs = |text: &str| text.split_whitespace().ne(evidence.text.split_whitespace());
            if_so(value.as_str().is_some_and(differs), factor::SLIGHT)
        }
        Support::Missing if all_agree => factor::NO_EVIDENCE_BUT_ALL_AGREE,
        Support::Missing => factor::NO_EVIDENCE,
        Support::NotSought => factor::SLIGHT,
    }
}

fn for_agreement(stances: &[Stance]) -> f64 {
    let mut grave = 1.0;
    let mut is_reordered = false;
    let mut has_other_spelling = false;
    for stance in stances {
        grave *= match *stance {
            Stance::Agrees { position, is_spelt_otherwise } => {
                is_reordered |= position == Position::Reordered;
                has_other_spelling |= is_spelt_otherwise;
                if_so(position == Position::Shifted, factor::SHIFTED)
            }
            Stance::Differs => factor::SECOND_DIFFERS,
            Stance::DiffersWithoutEvidence => factor::SECOND_DIFFERS_WITHOUT_EVIDENCE,
            Stance::Lacks => factor::SECOND_LACKS_IT,
            Stance::Failed => factor::SECOND_FAILED,
        };
    }
    grave * if_so(is_reordered, factor::REORDERED) * if_so(has_other_spelling || stances.is_empty(), factor::SLIGHT)
}

/// For each field, the share of its group that is doubted, not counting a doubt about the field itself.
fn doubts_among<G: Hash + Eq>(groups: impl Iterator<Item = G>, scores: &[f64]) -> Vec<f64> {
    let doubt = |score: &f64| f64::from(*score < DEFAULT_THRESHOLD);
    let groups: Vec<G> = groups.collect();
    let mut totals: HashMap<&G, (f64, f64)> = HashMap::new();
    for (group, score) in groups.iter().zip(scores) {
        let (doubted, size) = totals.entry(group).or_default();
        *doubted += doubt(score);
        *size += 1.0;
    }
    let share = |(group, score)| {
        let (doubted, size) = totals[group];
        (doubted - doubt(score)) / size
    };
    groups.iter().zip(scores).map(share).collect()
}

/// Whether `path` is one of `places`, or lies in one.
fn is_under(path: &str, places: &HashSet<&str>) -> bool {
    places.contains(path) || path.match_indices(['.', '[']).any(|(end, _)| places.contains(&path[..end]))
}

fn if_so(applies: bool, factor: f64) -> f64 {
    if applies { factor } else { 1.0 }
}

/// Rises from 0 towards 1, and is a half at `half`.
fn saturating(amount: usize, half: usize) -> f64 {
    amount as f64 / (amount + half) as f64
}
