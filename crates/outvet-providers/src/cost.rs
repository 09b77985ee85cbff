//! What a client's replies cost.

use outvet::{Cost, Request, Usage};

use crate::prices::Price;
use crate::{Client, SetupError, estimate};

/// The gateway's name for whichever model a request asks for.
const ANY_MODEL: &str = "*";

#[doc(hidden)]
impl Client {
    /// What a reply cost, or `None` if there are no prices. It is unknown if the server did not count its tokens.
    pub fn cost_of(&self, usage: Usage, has_text: bool, is_batched: bool) -> Option<Cost> {
        self.options.prices.as_ref()?;
        let price = self.price_as(is_batched).filter(|_| !estimate::is_missing(usage, has_text));
        Some(price.map_or(Cost::UNKNOWN, |price| price.of(usage)))
    }

    /// What a sum of costs starts from: nothing without prices, and unknown without this model's.
    pub fn initial_cost(&self) -> Option<Cost> {
        self.options.prices.as_ref().map(|_| self.price().map_or(Cost::UNKNOWN, |_| Cost::ZERO))
    }

    /// A rough cost of the request, with a reply of so many bytes.
    pub fn estimated_cost(&self, request: &Request, reply_bytes: usize) -> Cost {
        let usage = Usage::new(estimate::prompt_tokens(request, &self.options), estimate::tokens(reply_bytes));
        self.price().map_or(Cost::UNKNOWN, |price| price.of(usage))
    }

    /// For a budget in money, which needs the prices of this model and of its fallback.
    pub fn require_prices(&self) -> Result<(), SetupError> {
        if self.price().is_some() || self.model == ANY_MODEL {
            return self.fallback.as_deref().map_or(Ok(()), Self::require_prices);
        }
        let kind = if self.is_batched() { "`batch` prices" } else { "prices" };
        Err(SetupError::Usage(format!("a budget in money needs the {kind} of `{}`", self.full_name())))
    }

    /// Whether a run of this cost has kept the budget in money, if there is one.
    pub fn can_afford(&self, cost: Option<Cost>) -> bool {
        let Some(budget) = self.options.cost_budget.and_then(Cost::units) else { return true };
        cost.and_then(Cost::units).is_some_and(|cost| cost <= budget)
    }

    pub fn has_fallback(&self) -> bool {
        self.fallback.is_some()
    }

    pub fn is_batched(&self) -> bool {
        self.courier.is_some()
    }

    /// The client, unless it has a budget in money that it cannot keep.
    pub(crate) fn with_budget_checked(self) -> Result<Self, SetupError> {
        if self.options.cost_budget.is_some() {
            self.require_prices()?;
        }
        Ok(self)
    }

    pub(crate) fn price(&self) -> Option<Price> {
        self.price_as(self.is_batched())
    }

    fn price_as(&self, is_batched: bool) -> Option<Price> {
        self.options.prices.as_ref()?.find(&self.full_name(), &self.model, is_batched)
    }

    /// The name as the user writes it.
    fn full_name(&self) -> String {
        match self.model.as_str() {
            "" => self.provider_name().to_owned(),
            name => format!("{}:{name}", self.provider_name()),
        }
    }
}
