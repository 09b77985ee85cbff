//! Which techniques a run uses. The choice exists so that each can be measured.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Problem};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strategy {
    name: &'static str,
    /// Otherwise the same request is sent again.
    pub(crate) gives_feedback: bool,
    pub(crate) puts_rules_in_schema: bool,
    pub(crate) asks_for_parts: bool,
    pub(crate) notices_stuck: bool,
}

const fn strategy(name: &'static str, [feedback, rules, parts, stuck]: [bool; 4]) -> Strategy {
    Strategy {
        name,
        gives_feedback: feedback,
        puts_rules_in_schema: rules,
        asks_for_parts: parts,
        notices_stuck: stuck,
    }
}

const ALL: [Strategy; 6] = [
    Strategy::FULL,
    strategy("no-rules", [true, false, true, true]),
    strategy("no-parts", [true, true, false, true]),
    strategy("no-stuck", [true, true, true, false]),
    strategy("feedback", [true, false, false, false]),
    strategy("resend", [false; 4]),
];

impl Strategy {
    pub const FULL: Self = strategy("full", [true; 4]);
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = ALL.into_iter().find(|strategy| strategy.name == name);
        found.ok_or_else(|| Error::usage(Problem::unknown("strategy", name, ALL.map(|strategy| strategy.name))))
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}
