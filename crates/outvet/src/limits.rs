//! Bounds on the work that one reply can cause.

/// Past any of these a reply is refused at once, with an error of type `limit_exceeded`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The size of a reply in bytes: 32 MiB, and at most 1 GiB.
    pub reply_bytes: usize,
    /// How deep values nest: 128, and at most 512.
    pub depth: usize,
    /// The steps that the schema, and then the rules, may take beyond one pass over the reply: 20 million.
    pub cost: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { reply_bytes: 32 << 20, depth: 128, cost: 20_000_000 }
    }
}

impl Limits {
    /// Offsets are 32 bits wide, and values are walked on the stack.
    pub(crate) fn clamped(self) -> Self {
        Self { reply_bytes: self.reply_bytes.min(1 << 30), depth: self.depth.min(512), ..self }
    }

    pub(crate) fn fuel(&self, reply_bytes: usize) -> Fuel {
        Fuel(i64::try_from(self.cost).unwrap_or(i64::MAX).saturating_add(2 * reply_bytes as i64))
    }
}

/// What is left of the cost limit.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fuel(i64);

impl Fuel {
    /// Takes `steps` from what is left, and returns whether there was enough.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> bool {
        self.0 = self.0.saturating_sub(steps as i64);
        self.0 >= 0
    }

    #[inline]
    pub fn left(&self) -> i64 {
        self.0
    }

    /// Takes half of what is left, for work that must not starve what follows it.
    pub fn take_half(&mut self) -> Self {
        let half = self.0.max(0) / 2;
        self.0 -= half;
        Self(half)
    }

    pub fn put_back(&mut self, unused: Self) {
        self.0 += unused.0.max(0);
    }

    pub fn drain(&mut self) {
        self.0 = -1;
    }

    pub fn is_spent(&self) -> bool {
        self.0 < 0
    }
}
