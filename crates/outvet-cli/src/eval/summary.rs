//! One arm's figures.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use indexmap::{IndexMap, IndexSet};
use outvet::Usage;
use serde::Serialize;

use super::prompts::score;
use super::{Arm, Prompt, Record};
use crate::page::percent;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;

#[derive(Serialize)]
pub struct Share {
    count: u64,
    of: u64,
    pub rate: f64,
    /// Wilson's, at 95%.
    interval: [f64; 2],
}

impl Share {
    /// Each group is one prompt's hits and tries. Tries of one prompt tend to agree, so they count for less than as
    /// many prompts would.
    fn new(groups: &[(u64, u64)]) -> Self {
        let (count, of) = groups.iter().fold((0, 0), |sum, group| (sum.0 + group.0, sum.1 + group.1));
        let (rate, prompts, tries) = (count as f64 / of.max(1) as f64, groups.len().max(1) as f64, of.max(1) as f64);
        let spread: f64 = groups.iter().map(|&(hits, own)| ((hits as f64 - rate * own as f64) / tries).powi(2)).sum();
        let size = (rate * (1.0 - rate) / spread).max(prompts).min(tries);
        let (shift, margin) =
            (Z * Z / (2.0 * size), Z * (rate * (1.0 - rate) / size + Z * Z / (4.0 * size * size)).sqrt());
        let interval = [-margin, margin].map(|margin| ((rate + shift + margin) / (1.0 + Z * Z / size)).clamp(0.0, 1.0));
        Self { count, of, rate, interval: if of == 0 { [0.0, 1.0] } else { interval } }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.of == 0 {
            return out.write_str("n/a");
        }
        let [low, high] = self.interval.map(|end| 100.0 * end);
        write!(out, "{} ({} of {}; {low:.0} to {high:.0}%)", percent(self.count, self.of), self.count, self.of)
    }
}

#[derive(Serialize)]
pub struct Persistent {
    /// A rule's id, or else the type.
    pub code: String,
    pub path: String,
    /// The runs that had it in any attempt.
    seen: u64,
    /// Those that ended on it.
    pub persisted: u64,
}

impl Persistent {
    pub fn caption(&self) -> String {
        format!("{} of the {} runs that had it", self.persisted, self.seen)
    }
}

#[derive(Serialize)]
pub struct Summary {
    model: String,
    strategy: String,
    outcomes: BTreeMap<String, u64>,
    pub valid: Share,
    /// Within one attempt, within two, and so on.
    pub valid_by_attempt: Vec<Share>,
    /// Runs that gave every expected value, of those that had any to give.
    pub correct: Option<Share>,
    pub expected_values: Option<Share>,
    usage: Usage,
    /// With those of the runs that failed.
    pub tokens_per_valid: Option<f64>,
    pub seconds_per_valid: Option<f64>,
    pub persistent_errors: Vec<Persistent>,
    /// The runs in which the provider failed.
    #[serde(skip)]
    pub left_out: usize,
}

impl Summary {
    /// The records are in the order of their ids. Runs in which the provider failed count only among the outcomes.
    pub fn new(arm: &Arm, records: &[Record], prompts: &[Prompt], attempts: usize) -> Self {
        let mut outcomes = BTreeMap::new();
        records.iter().for_each(|record| *outcomes.entry(record.outcome.clone()).or_default() += 1);
        let runs: Vec<&Record> = records.iter().filter(|record| !record.is_provider_error()).collect();
        let share = |tally: &dyn Fn(&Record) -> (u64, u64)| {
            let sum = |runs: &[&Record]| runs.iter().map(|run| tally(run)).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
            Share::new(&runs.chunk_by(|a, b| a.id == b.id).map(sum).filter(|group| group.1 > 0).collect::<Vec<_>>())
        };
        let within = |most: usize| share(&|run| (u64::from(run.value.is_some() && run.attempts.len() <= most), 1));
        let expected: HashMap<_, _> =
            prompts.iter().filter_map(|prompt| Some((&prompt.id, prompt.expected.as_ref()?))).collect();
        let scored = |run: &Record| expected.get(&run.id).map(|expected| score(expected, run.value.as_ref()));
        let correct = share(&|run| scored(run).map_or((0, 0), |(right, all)| (u64::from(right == all), 1)));
        let (valid, mut usage) = (within(usize::MAX), Usage::default());
        runs.iter().for_each(|run| usage += run.usage);
        let per_valid = |total: f64| (valid.count > 0).then(|| total / valid.count as f64);
        Self {
            model: arm.model.clone(),
            strategy: arm.strategy.to_string(),
            outcomes,
            valid_by_attempt: (1..=attempts.min(255)).map(within).collect(),
            correct: Some(correct).filter(|share| share.of > 0),
            expected_values: Some(share(&|run| scored(run).unwrap_or_default())).filter(|share| share.of > 0),
            usage,
            tokens_per_valid: per_valid(usage.input_tokens as f64 + usage.output_tokens as f64),
            seconds_per_valid: per_valid(runs.iter().map(|run| run.seconds).sum()),
            persistent_errors: persistent(&runs),
            left_out: records.len() - runs.len(),
            valid,
        }
    }

    pub fn name(&self) -> String {
        format!("{}, {}", self.model, self.strategy)
    }

    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let or_none = |fact: Option<String>| fact.unwrap_or_else(|| "n/a".to_owned());
        let by_attempt: Vec<_> = self.valid_by_attempt.iter().map(|share| percent(share.count, share.of)).collect();
        let outcomes: Vec<_> = self.outcomes.iter().map(|(outcome, runs)| format!("{runs} {outcome}")).collect();
        vec![
            ("Valid", self.valid.to_string()),
            ("Valid by attempt", by_attempt.join(", ")),
            ("Correct", or_none(self.correct.as_ref().map(Share::to_string))),
            ("Expected values right", or_none(self.expected_values.as_ref().map(Share::to_string))),
            ("Tokens per valid value", or_none(self.tokens_per_valid.map(|tokens| format!("{tokens:.0}")))),
            ("Seconds per valid value", or_none(self.seconds_per_valid.map(|seconds| format!("{seconds:.2}")))),
            ("Outcomes", outcomes.join(", ")),
        ]
    }
}

fn persistent(runs: &[&Record]) -> Vec<Persistent> {
    let mut counts: IndexMap<&(String, String), (u64, u64)> = IndexMap::new();
    for run in runs {
        let seen: IndexSet<_> = run.attempts.iter().flat_map(|attempt| &attempt.errors).collect();
        seen.into_iter().for_each(|error| counts.entry(error).or_default().0 += 1);
        run.attempts.last().into_iter().flat_map(|last| &last.errors).for_each(|error| counts[error].1 += 1);
    }
    let mut all: Vec<_> = (counts.into_iter().filter(|(_, (_, persisted))| *persisted > 0))
        .map(|((code, path), (seen, persisted))| Persistent { code: code.clone(), path: path.clone(), seen, persisted })
        .collect();
    all.sort_by_key(|error| Reverse(error.persisted));
    all
}
