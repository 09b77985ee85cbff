//! The cap on a reply's tokens, and how it grows.

use crate::Options;

pub(crate) struct Cap {
    pub tokens: Option<u64>,
    bound: u64,
}

impl Cap {
    /// `given` is the caller's cap, and `required` is outvet's own for an API that must have one.
    pub fn new(given: Option<u64>, required: Option<u64>, options: &Options) -> Self {
        let own = required.filter(|_| given.is_none());
        let bound = options.output_token_bound.or(own.map(|tokens| tokens * 4)).unwrap_or(0);
        Self { tokens: given.or(own.map(|tokens| tokens.min(bound))), bound }
    }

    /// Doubles the cap, if the bound leaves room. Where none was sent, the tokens `used` show the server's own.
    pub fn raise(&mut self, used: u64) -> Option<u64> {
        let old = self.tokens.unwrap_or(used);
        let new = Some(old.saturating_mul(2).min(self.bound)).filter(|new| *new > old)?;
        self.tokens = Some(new);
        self.tokens
    }
}
