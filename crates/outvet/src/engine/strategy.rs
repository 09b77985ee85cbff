//! Which techniques a run uses. The choice exists so that each can be measured.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Problem};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strategy {
    /// Which of [`NAMED`] it combines.
    names: [bool; NAMES],
    /// Otherwise the same request is sent again.
    pub(crate) gives_feedback: bool,
    pub(crate) puts_rules_in_schema: bool,
    pub(crate) asks_for_parts: bool,
    pub(crate) notices_stuck: bool,
    pub(crate) mentions_evidence: bool,
    pub(crate) puts_candidates_in_schema: bool,
    pub(crate) lists_candidates: bool,
}

type TurnOff = fn(Strategy) -> Strategy;

const NAMES: usize = 8;

/// Names may be joined by `+`.
const NAMED: [(&str, TurnOff); NAMES] = [
    ("no-rules", |all| Strategy { puts_rules_in_schema: false, ..all }),
    ("no-parts", |all| Strategy { asks_for_parts: false, ..all }),
    ("no-stuck", |all| Strategy { notices_stuck: false, ..all }),
    ("feedback", only_feedback),
    ("resend", |all| Strategy { gives_feedback: false, ..only_feedback(all) }),
    ("no-candidate-schema", |all| Strategy { puts_candidates_in_schema: false, ..all }),
    ("no-candidate-lists", |all| Strategy { lists_candidates: false, ..all }),
    ("no-evidence-hint", |all| Strategy { mentions_evidence: false, ..all }),
];
const FULL: &str = "full";

fn only_feedback(all: Strategy) -> Strategy {
    Strategy { puts_rules_in_schema: false, asks_for_parts: false, notices_stuck: false, ..all }
}

impl Strategy {
    pub const FULL: Self = Self {
        names: [false; NAMES],
        gives_feedback: true,
        puts_rules_in_schema: true,
        asks_for_parts: true,
        notices_stuck: true,
        mentions_evidence: true,
        puts_candidates_in_schema: true,
        lists_candidates: true,
    };
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(names: &str) -> Result<Self, Error> {
        let mut strategy = Self::FULL;
        for name in names.split('+').filter(|name| *name != FULL) {
            let Some(index) = NAMED.iter().position(|(known, _)| *known == name) else {
                let known = [FULL].into_iter().chain(NAMED.map(|(known, _)| known));
                return Err(Error::usage(Problem::unknown("strategy", name, known)));
            };
            strategy = NAMED[index].1(strategy);
            strategy.names[index] = true;
        }
        Ok(strategy)
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chosen = NAMED.iter().zip(self.names).filter(|(_, is_chosen)| *is_chosen);
        let names: Vec<&str> = chosen.map(|((name, _), _)| *name).collect();
        if names.is_empty() { out.write_str(FULL) } else { out.write_str(&names.join("+")) }
    }
}
