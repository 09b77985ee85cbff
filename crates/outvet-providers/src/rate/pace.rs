//! When the next request to a server may start. It reads no clock: times are seconds from any fixed moment.

/// Requests do not arrive as evenly as they leave, so the pace stays a little under a limit.
const MARGIN: f64 = 0.96;
/// A request that starts this much late, as on a busy machine, does not delay the next.
const LATENESS: f64 = 0.02;
/// After a refusal, the pace is at most this share of what it was.
const SLOWING: f64 = 0.85;
/// In requests a second. A server that allows less makes its clients wait by refusing them.
const SLOWEST: f64 = 1.0;
/// Servers count by the minute, so what happened before that says little.
const MINUTE: f64 = 60.0;
/// The most that one request's tokens delay the next, so that an absurd count does not stop the client for good.
const LONGEST_DEBT: f64 = 10.0 * MINUTE;
/// A server that asks for a shorter pause than this, or for none, may have refused for a reason other than the pace.
const TELLING_WAIT: f64 = 0.1;
/// Such refusals slow the pace only once they are this share of about the last [`RECENT_REQUESTS`].
const TELLING_SHARE: f64 = 0.15;
const RECENT_REQUESTS: f64 = 64.0;
/// The weight of the latest reply in the average of tokens.
const LATEST_WEIGHT: f64 = 0.2;

/// What the user allows in a minute.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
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
    /// The refusals since the pace was last slowed, each fading with the requests after it.
    recent_refusals: f64,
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
        self.recent_refusals *= 1.0 - RECENT_REQUESTS.recip();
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
            self.recent_refusals += 1.0;
            if wait < TELLING_WAIT && self.recent_refusals < TELLING_SHARE * RECENT_REQUESTS {
                self.tally.iter_mut().for_each(|tally| tally.accepted -= 1.0);
                return;
            }
            self.recent_refusals = 0.0;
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

#[cfg(test)]
mod tests {
    use super::*;

    const NO_LIMITS: Limits = Limits { requests: None, tokens: None };

    /// Starts requests as early as it may until `end`, and gives their times. Each is thought to take 100 tokens.
    fn starts(pace: &mut Pace, limits: Limits, from: f64, end: f64, tokens: u64) -> Vec<f64> {
        let mut times = Vec::new();
        let mut now = from.max(pace.ready_at());
        while now < end && times.len() < 100_000 {
            let started = pace.start(now, limits, 100);
            pace.settle(now, started, tokens);
            times.push(now);
            now = now.max(pace.ready_at());
        }
        times
    }

    #[test]
    fn requests_come_evenly_and_just_under_the_limit() {
        let times = starts(&mut Pace::default(), Limits { requests: Some(600), tokens: None }, 0.0, 180.0, 100);
        assert!(times.len() > 1700, "{}", times.len());
        assert!(times.windows(601).all(|run| run[600] - run[0] >= 60.0));
        assert!(times.windows(11).all(|run| run[10] - run[0] >= 1.0));
    }

    #[test]
    fn an_idle_time_earns_no_burst() {
        let limits = Limits { requests: Some(600), tokens: None };
        let mut pace = Pace::default();
        starts(&mut pace, limits, 0.0, 1.0, 100);
        assert_eq!(starts(&mut pace, limits, 500.0, 501.0, 100).len(), 10);
    }

    #[test]
    fn the_tokens_that_the_server_counts_replace_the_estimate() {
        let limits = Limits { requests: None, tokens: Some(60_000) };
        for tokens in [20, 100, 2000] {
            let taken = starts(&mut Pace::default(), limits, 0.0, 60.0, tokens).len() as u64 * tokens;
            assert!((55_000..=60_000).contains(&taken), "{tokens}: {taken}");
        }
    }

    #[test]
    fn a_refusal_pauses_then_slows_and_is_forgotten_after_a_minute() {
        let mut pace = Pace::default();
        let burst: Vec<Started> = (0..64).map(|_| pace.start(0.0, NO_LIMITS, 0)).collect();
        for started in &burst[10..] {
            pace.refuse(0.0, NO_LIMITS, *started, 2.0);
        }
        // The server took ten requests for two seconds.
        let times = starts(&mut pace, NO_LIMITS, 0.0, 4.0, 100);
        assert_eq!(times[0], 2.0);
        assert!((10..=11).contains(&times.len()), "{times:?}");
        pace.start(63.0, NO_LIMITS, 0);
        assert!(pace.ready_at() <= 63.0);
    }

    #[test]
    fn stray_refusals_without_a_wait_do_not_slow_and_many_do() {
        for (refused_every, slows) in [(12, false), (3, true)] {
            let mut pace = Pace::default();
            for request in 1..1000 {
                let started = pace.start(0.0, NO_LIMITS, 0);
                if request % refused_every == 0 {
                    pace.refuse(0.0, NO_LIMITS, started, 0.0);
                }
            }
            assert_eq!(pace.ready_at() > 0.0, slows, "{refused_every}");
        }
    }

    #[test]
    fn a_limit_that_is_too_high_comes_down_to_what_the_server_takes() {
        for limits in [NO_LIMITS, Limits { requests: Some(6000), tokens: None }] {
            let mut pace = Pace::default();
            let (mut now, mut second, mut in_second) = (0.0_f64, 0.0, 0);
            let (mut accepted, mut refused) = (0, 0);
            while now < 300.0 {
                let started = pace.start(now, limits, 0);
                if now.floor() > second {
                    (second, in_second) = (now.floor(), 0);
                }
                in_second += 1;
                if in_second <= 10 {
                    accepted += 1;
                } else {
                    refused += 1;
                    pace.refuse(now, limits, started, 1.0);
                }
                now = now.max(pace.ready_at());
            }
            assert!(accepted > 2400 && refused < 60, "{accepted} and {refused}");
        }
    }
}
