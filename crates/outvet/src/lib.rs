//! Makes a language model's JSON safe to act on. **A value comes out only if it satisfies the whole contract, and no
//! repair guesses.**
//!
//! ```
//! use outvet::{Contract, Violation};
//!
//! #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
//! struct Refund {
//!     #[schemars(range(min = 1))]
//!     amount: u32,
//!     approver: Option<String>,
//! }
//!
//! let contract = Contract::for_type::<Refund>()?.with_rule("large_needs_approver", "$", |refund: &Refund| {
//!     if refund.amount > 500 && refund.approver.is_none() {
//!         return Err(Violation::new("A refund above 500 needs an approver.").field("approver").suggest("Name one."));
//!     }
//!     Ok(())
//! })?;
//!
//! let report = contract.check(r#"Here it is: {"amount": "120"}"#);
//! assert_eq!(report.value.map(|refund| refund.amount), Some(120));
//!
//! let report = contract.check(r#"{"amount": 900}"#);
//! assert!(report.value.is_none());
//! assert_eq!(report.errors[0].path, "$.approver");
//! # Ok::<(), outvet::Error>(())
//! ```
//!
//! This crate touches no network and no clock. [`Contract::run_with`] and [`Contract::start`] drive the loop with a
//! client of your own; the `outvet-providers` crate has clients for the hosted and local models.

mod check;
mod contract;
mod date;
mod error;
mod expr;
mod feedback;
#[doc(hidden)]
pub mod host;
mod json;
mod limits;
mod messages;
mod prompt;
mod prose;
mod repair;
mod reply;
mod report;
mod rules;
mod run;
mod schema;
mod stream;
mod text;
mod vocabulary;
mod wire;

pub use contract::{Contract, ExampleResult, Loader};
pub use error::{Error, ErrorKind, Problem};
pub use json::{Map, Number, Value};
pub use limits::Limits;
pub use repair::Repairs;
pub use report::{Issue, Repair, Report, Stage};
pub use rules::Violation;
pub use run::{
    Attachment, Attempt, Conversation, Finish, Message, NoValue, Outcome, Reply, Request, Role, Run, RunResult, Usage,
};
pub use stream::{Provisional, Watcher};
pub use vocabulary::Vocabulary;
pub use wire::{Constraint, Enforcement, Profile};

/// The same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
