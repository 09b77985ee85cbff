pub mod audit;
pub mod check;
pub mod eval;
pub mod init;
pub mod prompt;
pub mod run;
pub mod schema;
pub mod serve;
pub mod test;

use outvet::{Contract, Repairs};

/// The flags that change how replies are checked.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Checking")]
pub struct Checking {
    /// off, strict, safe or lenient, or repairs separated by commas [default: the contract's]
    #[arg(long, value_name = "PRESET")]
    repairs: Option<Repairs>,
    /// The size of the largest reply [default: 32 MiB]
    #[arg(long, value_name = "BYTES")]
    max_reply_bytes: Option<usize>,
    /// The deepest nesting [default: 128]
    #[arg(long, value_name = "LEVELS")]
    max_depth: Option<usize>,
    /// The cost limit of the schema and the rules [default: 20000000]
    #[arg(long, value_name = "STEPS")]
    max_cost: Option<u64>,
}

impl Checking {
    pub fn apply(&self, contract: &Contract) -> Contract {
        let mut limits = contract.limits();
        limits.reply_bytes = self.max_reply_bytes.unwrap_or(limits.reply_bytes);
        limits.depth = self.max_depth.unwrap_or(limits.depth);
        limits.cost = self.max_cost.unwrap_or(limits.cost);
        let contract = contract.with_limits(limits);
        self.repairs.map_or_else(|| contract.clone(), |repairs| contract.with_repairs(repairs))
    }
}
