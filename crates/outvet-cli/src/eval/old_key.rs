//! The keys of journals that outvet 0.1.0 wrote. They hash `Debug` text, so the types that gave that text are frozen
//! here, with their names and the order of their fields. Nothing in this file may change.

#![allow(dead_code, reason = "the fields are read through `Debug`")]

use std::hash::Hasher;

use outvet::{Contract, Value, internal};
use serde::Deserialize;
use siphasher::sip::SipHasher13;

use super::{Arm, Prompt};
use crate::commands;
use crate::model::Sampling;

/// How many lines a prompt may have moved, and still be found under the number that its line had.
const FARTHEST_MOVE: usize = 100;

/// A hash of the setting, from which each run's goes on.
pub struct OldKeys(SipHasher13);

impl OldKeys {
    /// None for a setting that 0.1.0 did not have.
    pub fn new(contract: &Contract, checking: &commands::Checking, sampling: &Sampling) -> Option<Self> {
        let checking = Checking {
            repairs: match &checking.repairs {
                Some(flag) => Some(Repairs::parse(&flag.text)?),
                None => None,
            },
            max_reply_bytes: checking.max_reply_bytes,
            max_depth: checking.max_depth,
            max_cost: checking.max_cost,
        };
        let profile = sampling.profile.as_ref().map(Value::to_typed).transpose().ok()?.map(Profile);
        let request = (&sampling.base_url, &sampling.api_version, &sampling.headers, &sampling.extra, profile);
        let caps =
            (sampling.max_output_tokens, sampling.output_token_bound, sampling.token_budget, sampling.time_budget);
        let sampling =
            format!("{:?}", (request, caps, sampling.temperature, sampling.stream, &sampling.fallback_model));
        let setting = format!("{:?}", (internal::portable(contract), contract.attempts(), checking, sampling));
        let mut hasher = SipHasher13::new();
        write_text(&mut hasher, &setting);
        Some(Self(hasher))
    }

    /// The keys that a run may have had, the likeliest first.
    pub fn of_run(&self, arm: &Arm, prompt: &Prompt, seed: Option<u64>) -> impl Iterator<Item = String> {
        let lines = (1..=FARTHEST_MOVE).flat_map(|moved| [prompt.line.checked_sub(moved), Some(prompt.line + moved)]);
        let other_ids = lines.flatten().map(|line| format!("line {line}"));
        [prompt.id.clone()].into_iter().chain(other_ids).map(move |id| {
            let mut hasher = self.0;
            for text in [&arm.model, &arm.strategy.to_string(), &id, &prompt.text, &prompt.params] {
                write_text(&mut hasher, text);
            }
            hasher.write(&usize::from(seed.is_some()).to_ne_bytes());
            if let Some(seed) = seed {
                hasher.write(&seed.to_ne_bytes());
            }
            format!("{:016x}", hasher.finish())
        })
    }
}

fn write_text(hasher: &mut SipHasher13, text: &str) {
    hasher.write(text.as_bytes());
    hasher.write(&[0xff]);
}

#[derive(Debug)]
struct Checking {
    repairs: Option<Repairs>,
    max_reply_bytes: Option<usize>,
    max_depth: Option<usize>,
    max_cost: Option<u64>,
}

#[derive(Debug)]
struct Repairs(u32);

impl Repairs {
    const BITS: &str = "bom reasoning code_fence surrounding_text number_string boolean_string enum_case stringified \
        trailing_comma comment single_quotes bare_key python_literal control_character";

    fn parse(names: &str) -> Option<Self> {
        let mut bits = 0;
        for name in names.split(',').map(str::trim) {
            bits |= match name {
                "off" => 0,
                "strict" => 0xf,
                "safe" => 0xff,
                "lenient" => 0x3fff,
                _ => 1 << Self::BITS.split(' ').position(|known| known == name)?,
            };
        }
        Some(Self(bits))
    }
}

#[derive(Debug)]
struct Profile(Rules);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rules {
    name: String,
    dated: String,
    sources: Vec<String>,
    shows_schema: bool,
    caches_schemas: bool,
    object_root: bool,
    optional: bool,
    dictionaries: bool,
    tuples: bool,
    untyped: bool,
    recursion: Recursion,
    enforced: Vec<String>,
    ignored: Vec<String>,
    formats: Vec<String>,
    refused_in_patterns: Vec<Construct>,
    refused_in_enums: String,
    refuses_boolean_enums: bool,
    bounds_only_integers: bool,
    one_string_keyword: bool,
    limits: Limits,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Recursion {
    #[default]
    None,
    Optional,
    Any,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Construct {
    Lookaround,
    Backreference,
    WordBoundary,
    UnicodeClass,
    ShorthandClass,
    LargeRepeat,
    Unanchored,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Limits {
    properties: Limit,
    depth: Limit,
    optionals: Limit,
    unions: Limit,
    enum_values: Limit,
    enum_size: Limit,
    long_enum_characters: Limit,
    characters: Limit,
    min_items: Limit,
    max_items_sum: Limit,
    repetition: Limit,
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Limit(Option<usize>);

impl std::fmt::Debug for Limit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.0.unwrap_or(usize::MAX))
    }
}
