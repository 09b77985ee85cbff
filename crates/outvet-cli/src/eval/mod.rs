//! Runs a set of prompts on models and strategies, and measures how the runs end.

mod html;
mod journal;
mod key;
mod old_key;
mod prompts;
mod summary;

pub use html::page;
pub use journal::{Journal, Record};
pub use key::Keys;
pub use old_key::OldKeys;
pub use prompts::{Prompt, read as read_prompts};
pub use summary::Summary;

use std::time::Instant;

use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish};
use outvet::internal::{self, Strategy};
use outvet_providers::Client;

use crate::output::{Failure, note};

/// A model with a strategy, which is one column of the comparison.
pub struct Arm {
    pub model: String,
    pub strategy: Strategy,
    pub client: Client,
}

pub struct Plan<'p> {
    pub arms: &'p [Arm],
    pub prompts: &'p [Prompt],
    pub seeds: Vec<Option<u64>>,
    pub keys: Keys,
    pub old_keys: Option<OldKeys>,
}

impl Plan<'_> {
    /// For each arm, a record for each prompt and seed.
    pub async fn run(&self, journal: &mut Journal, concurrency: usize) -> Result<Vec<Vec<Record>>, Failure> {
        let mut records = vec![Vec::new(); self.arms.len()];
        let mut waiting = Vec::new();
        for (place, arm) in self.arms.iter().enumerate() {
            for prompt in self.prompts {
                for &seed in &self.seeds {
                    let key = self.keys.of_run(arm, prompt, seed);
                    let old_keys = self.old_keys.iter().flat_map(|keys| keys.of_run(arm, prompt, seed));
                    if let Some(record) = find_done(journal, &key, old_keys, arm) {
                        records[place].push(record.for_prompt(prompt));
                    } else {
                        waiting
                            .push(async move { run_one(key, arm, prompt, seed).await.map(|record| (place, record)) });
                    }
                }
            }
        }
        let kept: usize = records.iter().map(Vec::len).sum();
        if kept > 0 {
            note(format!("{kept} runs are done already, and {} are left.", waiting.len()));
        }
        let progress = ProgressBar::new(waiting.len() as u64).with_finish(ProgressFinish::AndClear);
        let mut finished = stream::iter(waiting).buffer_unordered(concurrency);
        while let Some((place, record)) = finished.next().await.transpose()? {
            journal.append(&record)?;
            records[place].push(record);
            progress.inc(1);
        }
        for of_arm in &mut records {
            of_arm.sort_by(|a, b| (&a.id, a.seed).cmp(&(&b.id, b.seed)));
        }
        Ok(records)
    }
}

/// A stored run, at today's prices. One that was made without this budget in money counts if it would have kept it.
fn find_done(journal: &mut Journal, key: &str, old_keys: impl Iterator<Item = String>, arm: &Arm) -> Option<Record> {
    if let Some(record) = Keys::under_budget(key, arm).and_then(|key| journal.find(&key)) {
        return Some(record.clone().at_prices_of(&arm.client));
    }
    let record = journal.find(key).cloned().or_else(|| journal.take_old(old_keys))?.at_prices_of(&arm.client);
    arm.client.can_afford(record.cost).then_some(record)
}

async fn run_one(key: String, arm: &Arm, prompt: &Prompt, seed: Option<u64>) -> Result<Record, Failure> {
    let client = arm.client.with_changes(|options| options.seed = seed)?;
    let started = Instant::now();
    let result = client.run(&internal::with_strategy(&prompt.contract, arm.strategy), prompt.text.as_str()).await?;
    let is_free_of_budget = result.ok && client.can_afford(result.cost);
    let key = Keys::under_budget(&key, arm).filter(|_| !is_free_of_budget).unwrap_or(key);
    Ok(Record::new(key, arm, prompt, seed, started.elapsed(), result))
}
