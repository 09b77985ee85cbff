//! What models charge, as the user gives it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use outvet::{Cost, Usage, Value, internal};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::SetupError;

const TOKENS_IN_A_PRICE: u128 = 1_000_000;
const KEYS: [&str; 5] = ["input", "output", "cached", "cache_write", "batch"];
const EXAMPLE: &str = "{input: 0.25, output: 2}";

/// The prices of a million tokens, by model.
///
/// ```
/// let prices = serde_json::json!({"openai:gpt-5.4-mini": {"input": 0.25, "output": 2, "cached": 0.025}});
/// let mut options = outvet_providers::Options::default();
/// options.prices = Some(outvet_providers::Prices::from_value(prices)?);
/// # Ok::<(), outvet_providers::SetupError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prices(Arc<BTreeMap<String, ModelPrices>>);

#[derive(Clone, Copy, Debug)]
struct ModelPrices {
    direct: Price,
    batch: Option<Price>,
}

/// What one token of each kind costs, in the units of [`Cost`].
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Price {
    input: u64,
    output: u64,
    cached: u64,
    cache_write: u64,
}

impl Prices {
    /// Reads a YAML or JSON file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SetupError> {
        let path = path.as_ref();
        let written = internal::read_document(path).map_err(|error| SetupError::Usage(error.to_string()))?;
        Self::read(&written).map_err(|mistake| SetupError::Usage(format!("{}: {mistake}", path.display())))
    }

    /// Takes an object with a member for each model, whose name is `PROVIDER:NAME` or, for any provider, `NAME`.
    pub fn from_value(prices: impl Into<Value>) -> Result<Self, SetupError> {
        Self::read(&prices.into()).map_err(SetupError::Usage)
    }

    fn read(written: &Value) -> Result<Self, String> {
        let models = written
            .as_object()
            .ok_or_else(|| format!("give the prices by model in YAML or JSON, as in `NAME: {EXAMPLE}`"))?;
        let mut all = BTreeMap::new();
        for (model, written) in models.iter() {
            let prices = ModelPrices::read(written).map_err(|mistake| format!("the prices of `{model}`: {mistake}"))?;
            all.insert(model.to_owned(), prices);
        }
        Ok(Self(Arc::new(all)))
    }

    /// A batch has only the price that is given for batches.
    pub(crate) fn find(&self, full_name: &str, name: &str, is_batched: bool) -> Option<Price> {
        let prices = self.0.get(full_name).or_else(|| self.0.get(name))?;
        if is_batched { prices.batch } else { Some(prices.direct) }
    }
}

impl<'de> Deserialize<'de> for Prices {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::read(&serde_json::Value::deserialize(input)?.into()).map_err(D::Error::custom)
    }
}

impl ModelPrices {
    fn read(written: &Value) -> Result<Self, String> {
        let read_batch = |batch| Price::read(batch, &KEYS[..4]).map_err(|mistake| format!("in `batch`, {mistake}"));
        Ok(Self { direct: Price::read(written, &KEYS)?, batch: written.get("batch").map(read_batch).transpose()? })
    }
}

impl Price {
    fn read(written: &Value, keys: &[&str]) -> Result<Self, String> {
        let members = written.as_object().ok_or_else(|| format!("write an object, such as `{EXAMPLE}`"))?;
        if let Some(key) = members.keys().find(|key| !keys.contains(key)) {
            return Err(format!("the key `{key}` is not known; use {}", keys.join(", ")));
        }
        let optional = |key: &str| {
            members.get(key).map(|amount| per_token(amount).map_err(|mistake| format!("`{key}` {mistake}"))).transpose()
        };
        let required = |key: &str| optional(key)?.ok_or_else(|| format!("`{key}` is missing"));
        let input = required("input")?;
        Ok(Self {
            input,
            output: required("output")?,
            cached: optional("cached")?.unwrap_or(input),
            cache_write: optional("cache_write")?.unwrap_or(input),
        })
    }

    pub fn of(self, usage: Usage) -> Cost {
        let cached = usage.cached_tokens.min(usage.input_tokens);
        let written = usage.cache_write_tokens.min(usage.input_tokens - cached);
        let parts = [
            (usage.input_tokens - cached - written, self.input),
            (cached, self.cached),
            (written, self.cache_write),
            (usage.output_tokens, self.output),
        ];
        parts.into_iter().map(|(tokens, price)| Cost::from_units(Some(u128::from(tokens) * u128::from(price)))).sum()
    }

    /// The output tokens that `budget` still buys after `spent`, for a request with this input. `None` means none.
    pub fn output_within(self, budget: Cost, spent: Cost, input_tokens: u64) -> Option<u64> {
        let dearest_input = Self { input: self.input.max(self.cache_write), ..self };
        let left = budget.units()?.checked_sub((spent + dearest_input.of(Usage::new(input_tokens, 0))).units()?)?;
        Some(left.checked_div(self.output.into()).and_then(|tokens| tokens.try_into().ok()).unwrap_or(u64::MAX))
    }
}

/// A price is rounded to twelve decimal places, which undoes the error of one that was worked out in floats.
fn per_token(amount: &Value) -> Result<u64, &'static str> {
    let text = amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
    let Some(units) = text.parse().ok().and_then(Cost::units) else {
        return Err(if text.starts_with('-') { "cannot be negative" } else { "must be a plain number, such as 0.25" });
    };
    match (units + TOKENS_IN_A_PRICE / 2) / TOKENS_IN_A_PRICE {
        0 if units > 0 => Err("is too small for the price of a million tokens"),
        each => each.try_into().map_err(|_| "is too large for the price of a million tokens"),
    }
}
