//! When the next request to a server may start. It reads no clock: times are seconds from any fixed moment.

/// Requests do not arrive as evenly as they leave, so the pace stays a little under a limit.
const MARGIN: f64 = 0.96;
/// A request that starts this much late, as timers make it, does not delay the next.
const LATENESS: f64 = 0.005;
/// After a refusal, the pace is at most this share of what it was.
const SLOWING: f64 = 0.85;
/// In requests a second. A server that allows less makes its clients wait by refusing them.
const SLOWEST: f64 = 1.0;
/// Servers count by the minute, so what happened before that says little.
const MINUTE: f64 = 60.0;
/// The most that one request's tokens delay the next, so that an absurd count does not stop the client for good.
const LONGEST_DEBT: f64 = 10.0 * MINUTE;
/// The weight of the latest reply in the average of tokens.
const LATEST_WEIGHT: f64 = 0.2;

/// What the user allows in a minute.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub requests: Option<u64>,
    pub tokens: Option<u64>,
}

/// A request that has started.
#[derive(Clone, Copy)]
pub struct Started {
    /// How often the pace had been slowed by then.
    round: u64,
    estimate: f64,
    /// The tokens that it has been counted as.
    charged: f64,
    seconds_per_token: f64,
}

/// The requests since the pace was last slowed.
#[derive(Clone, Copy)]
struct Tally {
    since: f64,
    accepted: f64,
}

/// The pace after a refusal.
#[derive(Clone, Copy)]
struct Slowed {
    /// What the server took before it refused, and in how many seconds. The rest of a burst may yet be refused too.
    accepted: f64,
    seconds: f64,
    /// The bounds of the pace, in requests a second.
    least: f64,
    most: f64,
    since: f64,
}

impl Slowed {
    /// It grows slowly near the pace that the server took, then fast, and after a minute there is no bound.
    fn rate(self, now: f64) -> f64 {
        let passed = (now - self.since).max(0.0);
        if passed >= MINUTE {
            return f64::INFINITY;
        }
        let growth = 1.0 + passed / 50.0 + (passed / 25.0).powi(6);
        (self.accepted / self.seconds).min(self.most).max(self.least) * growth
    }
}

#[derive(Default)]
pub struct Pace {
    next_request: f64,
    /// When the tokens so far will have been earned.
    next_tokens: f64,
    paused_until: f64,
    /// How many tokens requests have taken beyond their estimates, which lack the reply.
    extra_tokens: Option<f64>,
    round: u64,
    tally: Option<Tally>,
    slowed: Option<Slowed>,
}

fn per_second(limit: Option<u64>) -> f64 {
    limit.map_or(f64::INFINITY, |limit| limit as f64 * MARGIN / MINUTE)
}

impl Pace {
    pub fn ready_at(&self) -> f64 {
        self.next_request.max(self.next_tokens).max(self.paused_until)
    }

    fn rate(&self, now: f64, limits: Limits) -> f64 {
        per_second(limits.requests).min(self.slowed.map_or(f64::INFINITY, |slowed| slowed.rate(now)))
    }

    /// Counts a request that starts now, with about `estimate` tokens of input.
    pub fn start(&mut self, now: f64, limits: Limits, estimate: u64) -> Started {
        let estimate = estimate as f64;
        let charged = (estimate + self.extra_tokens.unwrap_or_default()).max(0.0);
        let seconds_per_token = per_second(limits.tokens).recip();
        self.next_request = self.next_request.max(now - LATENESS) + self.rate(now, limits).recip();
        self.next_tokens = self.next_tokens.max(now - LATENESS) + (charged * seconds_per_token).min(LONGEST_DEBT);
        let tally = self.tally.get_or_insert(Tally { since: now, accepted: 0.0 });
        if now - tally.since > MINUTE {
            *tally = Tally { since: now - MINUTE, accepted: tally.accepted * MINUTE / (now - tally.since) };
        }
        tally.accepted += 1.0;
        Started { round: self.round, estimate, charged, seconds_per_token }
    }

    /// Puts the tokens that the server counted in the place of those that were expected.
    pub fn settle(&mut self, now: f64, started: Started, tokens: u64) {
        let extra = tokens as f64 - started.estimate;
        self.extra_tokens = Some(self.extra_tokens.map_or(extra, |usual| usual + (extra - usual) * LATEST_WEIGHT));
        self.recharge(now, started, tokens as f64);
    }

    fn recharge(&mut self, now: f64, started: Started, tokens: f64) {
        let seconds = |tokens: f64| (tokens * started.seconds_per_token).min(LONGEST_DEBT);
        let change = seconds(tokens) - seconds(started.charged);
        if change != 0.0 {
            self.next_tokens = self.next_tokens.max(now - LATENESS) + change;
        }
    }

    /// The server has answered 429, and asks for a pause of `wait`. The refusals of one burst slow the pace once.
    pub fn refuse(&mut self, now: f64, limits: Limits, started: Started, wait: f64) {
        self.paused_until = self.paused_until.max(now + wait);
        self.recharge(now, started, 0.0);
        if started.round == self.round {
            let tally = self.tally.take().unwrap_or(Tally { since: now, accepted: 0.0 });
            self.slowed = Some(Slowed {
                accepted: tally.accepted,
                seconds: (self.paused_until - tally.since).max(1.0),
                least: SLOWEST.min(per_second(limits.requests) / 4.0),
                most: self.rate(now, limits) * SLOWING,
                since: self.paused_until,
            });
            self.round += 1;
        }
        if let Some(slowed) = self.slowed.as_mut().filter(|_| started.round + 1 == self.round) {
            slowed.accepted -= 1.0;
        }
    }
}
