pub mod audit;
pub mod calibrate;
pub mod check;
pub mod eval;
pub mod extract;
pub mod guard;
pub mod init;
pub mod mcp;
pub mod probe;
pub mod prompt;
pub mod review;
pub mod run;
pub mod schema;
pub mod serve;
pub mod test;
pub mod types;

use std::str::FromStr;

use outvet::{Contract, Repairs};
use serde::Serialize;

/// The value of `--repairs`, with the words that it was given in.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct RepairsFlag {
    pub text: String,
    #[serde(skip)]
    repairs: Repairs,
}

impl FromStr for RepairsFlag {
    type Err = outvet::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self { text: text.to_owned(), repairs: text.parse()? })
    }
}

/// The flags that change how replies are checked.
#[derive(Clone, Serialize, clap::Args)]
#[command(next_help_heading = "Checking")]
pub struct Checking {
    /// off, strict, safe or lenient, or repairs separated by commas [default: the contract's]
    #[arg(long, value_name = "PRESET")]
    pub repairs: Option<RepairsFlag>,
    /// The size of the largest reply [default: 32 MiB]
    #[arg(long, value_name = "BYTES")]
    pub max_reply_bytes: Option<usize>,
    /// The deepest nesting [default: 128]
    #[arg(long, value_name = "LEVELS")]
    pub max_depth: Option<usize>,
    /// The cost limit of the schema and the rules [default: 20000000]
    #[arg(long, value_name = "STEPS")]
    pub max_cost: Option<u64>,
}

impl Checking {
    pub fn apply(&self, contract: &Contract) -> Contract {
        let mut limits = contract.limits();
        limits.reply_bytes = self.max_reply_bytes.unwrap_or(limits.reply_bytes);
        limits.depth = self.max_depth.unwrap_or(limits.depth);
        limits.cost = self.max_cost.unwrap_or(limits.cost);
        let contract = contract.with_limits(limits);
        match &self.repairs {
            Some(flag) => contract.with_repairs(flag.repairs),
            None => contract,
        }
    }
}
