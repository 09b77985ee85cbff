//! One arm's figures.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use indexmap::{IndexMap, IndexSet};
use outvet::{Cost, Usage};
use serde::Serialize;

use super::prompts::{Score, score};
use super::{Arm, Prompt, Record};
use crate::page::percent;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;
/// A mean cost is rounded to this many of the units of [`Cost`], which leaves nine decimal places.
const COST_STEP: u128 = 1_000_000_000;

#[derive(Serialize)]
pub struct Share {
    count: u64,
    of: u64,
    pub rate: f64,
    /// The Wilson score interval at 95%.
    interval: [f64; 2],
}

impl Share {
    /// The share over all `runs`, which are in the order of their prompts' ids.
    fn of_runs(runs: &[&Record], score_of: impl Fn(&Record) -> Score) -> Self {
        let by_prompt = runs.chunk_by(|a, b| a.id == b.id);
        let scores = by_prompt.map(|runs| runs.iter().map(|run| score_of(run)).sum::<Score>());
        Self::new(&scores.filter(|score| score.tries > 0).collect::<Vec<_>>())
    }

    /// Takes one score for each prompt.
    fn new(scores: &[Score]) -> Self {
        let total: Score = scores.iter().copied().sum();
        if total.tries == 0 {
            return Self { count: 0, of: 0, rate: 0.0, interval: [0.0, 1.0] };
        }
        let tries = total.tries as f64;
        let rate = total.hits as f64 / tries;
        // Tries of one prompt tend to agree, so the effective sample size lies between the prompts and the tries.
        let deviation = |score: &Score| (score.hits as f64 - rate * score.tries as f64) / tries;
        let variance: f64 = scores.iter().map(|score| deviation(score).powi(2)).sum();
        let sample_size = (rate * (1.0 - rate) / variance).max(scores.len() as f64).min(tries);
        Self { count: total.hits, of: total.tries, rate, interval: wilson_interval(rate, sample_size) }
    }
}

fn wilson_interval(rate: f64, size: f64) -> [f64; 2] {
    let centre = rate + Z * Z / (2.0 * size);
    let margin = Z * (rate * (1.0 - rate) / size + Z * Z / (4.0 * size * size)).sqrt();
    [centre - margin, centre + margin].map(|end| (end / (1.0 + Z * Z / size)).clamp(0.0, 1.0))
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
    /// How many runs had the error in any attempt.
    seen: u64,
    /// How many runs still had it in their last attempt.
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
    /// The share that is valid within one attempt, within two, and so on.
    pub valid_by_attempt: Vec<Share>,
    /// Runs that gave every expected value, of those that had any to give.
    pub correct: Option<Share>,
    pub expected_values: Option<Share>,
    usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Cost>,
    /// It includes the tokens of the runs that failed.
    pub tokens_per_valid: Option<f64>,
    /// Likewise. It is absent without prices, and if no run was valid.
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_per_valid: Option<Cost>,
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
        for record in records {
            *outcomes.entry(record.outcome.clone()).or_default() += 1;
        }
        let runs: Vec<&Record> = records.iter().filter(|record| !record.is_provider_error()).collect();
        let within =
            |most: usize| Share::of_runs(&runs, |run| Score::from(run.value.is_some() && run.attempts.len() <= most));
        let expected: HashMap<_, _> =
            prompts.iter().filter_map(|prompt| Some((&prompt.id, prompt.expected.as_ref()?))).collect();
        let scored = |run: &Record| expected.get(&run.id).map(|expected| score(expected, run.value.as_ref()));
        let correct = Share::of_runs(&runs, |run| match scored(run) {
            Some(score) => Score::from(score.hits == score.tries),
            None => Score::default(),
        });
        let expected_values = Share::of_runs(&runs, |run| scored(run).unwrap_or_default());
        let valid = within(usize::MAX);
        let mut usage = Usage::default();
        for run in &runs {
            usage += run.usage;
        }
        let cost = arm.client.initial_cost().map(|initial| initial + runs.iter().filter_map(|run| run.cost).sum());
        let per_valid = |total: f64| (valid.count > 0).then(|| total / valid.count as f64);
        Self {
            model: arm.model.clone(),
            strategy: arm.strategy.to_string(),
            outcomes,
            valid_by_attempt: (1..=attempts.min(255)).map(within).collect(),
            correct: (correct.of > 0).then_some(correct),
            expected_values: (expected_values.of > 0).then_some(expected_values),
            usage,
            cost,
            cost_per_valid: cost.filter(|_| valid.count > 0).map(|cost| mean(cost, valid.count)),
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
        let mut facts = vec![
            ("Valid", self.valid.to_string()),
            ("Valid by attempt", by_attempt.join(", ")),
            ("Correct", or_none(self.correct.as_ref().map(Share::to_string))),
            ("Expected values right", or_none(self.expected_values.as_ref().map(Share::to_string))),
            ("Tokens per valid value", or_none(self.tokens_per_valid.map(|tokens| format!("{tokens:.0}")))),
            ("Seconds per valid value", or_none(self.seconds_per_valid.map(|seconds| format!("{seconds:.2}")))),
        ];
        if let Some(cost) = self.cost {
            facts.push(("Cost", cost.to_string()));
            facts.push(("Cost per valid value", or_none(self.cost_per_valid.map(|cost| cost.to_string()))));
        }
        facts.push(("Outcomes", outcomes.join(", ")));
        facts
    }
}

fn mean(total: Cost, count: u64) -> Cost {
    let rounded = |units: u128| units.saturating_add(COST_STEP / 2) / COST_STEP * COST_STEP;
    Cost::from_units(total.units().map(|units| rounded(units / u128::from(count))))
}

/// The errors that runs ended on, the most frequent first.
fn persistent(runs: &[&Record]) -> Vec<Persistent> {
    let mut errors: IndexMap<&(String, String), Persistent> = IndexMap::new();
    for run in runs {
        let seen: IndexSet<_> = run.attempts.iter().flat_map(|attempt| &attempt.errors).collect();
        for error in seen {
            let (code, path) = error.clone();
            errors.entry(error).or_insert(Persistent { code, path, seen: 0, persisted: 0 }).seen += 1;
        }
        if let Some(last) = run.attempts.last() {
            for error in &last.errors {
                errors[error].persisted += 1;
            }
        }
    }
    let mut all: Vec<_> = errors.into_values().filter(|error| error.persisted > 0).collect();
    all.sort_by_key(|error| Reverse(error.persisted));
    all
}
