//! ECMAScript regular expressions: in linear time where the pattern allows, and on a budget elsewhere.

use std::sync::{Arc, OnceLock};

use super::ecmascript::{in_common_syntax, with_ascii_boundaries, with_lookaround_boundaries};
use crate::limits::Fuel;

/// A backtracking match is tried under each of these limits in turn, so that it is charged about what it took.
const BACKTRACK_LIMITS: [usize; 3] = [200, 20_000, 1_000_000];

/// A longer pattern tells a model little, and costs many tokens.
const LONGEST_SHOWN: usize = 60;

#[derive(Clone)]
pub(crate) struct Pattern(Arc<Compiled>);

struct Compiled {
    source: String,
    engine: Engine,
}

enum Engine {
    Linear(regex::Regex),
    Backtracking(String, Box<[OnceLock<Option<fancy_regex::Regex>>; BACKTRACK_LIMITS.len()]>),
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, String> {
        let invalid = || format!("`{}` is not a valid regular expression", crate::text::shorten(source, 200));
        let common = in_common_syntax(source);
        let translated = jsonschema_regex::to_rust_regex(&common).map_err(|()| invalid())?;
        let engine = match regex::Regex::new(&with_ascii_boundaries(&translated)) {
            Ok(linear) => Engine::Linear(linear),
            Err(_) => {
                let translated = with_lookaround_boundaries(&translated);
                fancy_regex::Regex::new(&translated).map_err(|error| format!("{}: {error}", invalid()))?;
                Engine::Backtracking(translated, Box::default())
            }
        };
        Ok(Self(Arc::new(Compiled { source: source.to_owned(), engine })))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The source, if it is short enough for feedback.
    pub fn readable(&self) -> Option<&str> {
        Some(self.source()).filter(|source| source.chars().count() <= LONGEST_SHOWN)
    }

    /// When the match cannot be decided, the fuel is drained: the caller must then trust no result.
    pub fn matches(&self, text: &str, fuel: &mut Fuel) -> bool {
        let (translated, tiers) = match &self.0.engine {
            Engine::Linear(linear) => return fuel.spend(text.len() / 8) && linear.is_match(text),
            Engine::Backtracking(translated, tiers) => (translated, tiers),
        };
        for (limit, tier) in BACKTRACK_LIMITS.into_iter().zip(tiers.iter()) {
            // Each step back may scan the text again.
            if !fuel.spend(limit / 4 * (1 + text.len() / 100)) {
                break;
            }
            let regex =
                tier.get_or_init(|| fancy_regex::RegexBuilder::new(translated).backtrack_limit(limit).build().ok());
            if let Some(Ok(found)) = regex.as_ref().map(|regex| regex.is_match(text)) {
                return found;
            }
        }
        fuel.drain();
        false
    }
}
