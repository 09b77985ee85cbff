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

// The modules, from the lowest layer to the highest. Each imports only from those that stand before it, and never through
// the crate's root. `tests/core/layers.rs` reads this list, and docs/architecture.md describes it.

// 1. Words, limits and errors.
#[cfg(test)]
mod testing;

mod text;

mod limits;

mod messages;

mod error;

mod repair;

mod date;

// 2. JSON with exact numbers.
mod json;

// 3. What goes in and comes out.
mod report;

mod feedback;

mod chat;

mod definition;

// 4. Finding the value, master data, and the texts that the model saw.
mod reply;

mod vocabulary;

mod sources;

// 5. The two languages of a contract.
mod schema;

mod expr;

// 6. The kinds of check.
mod checks;

// 7. A contract, compiled and lowered.
mod wire;

mod compile;

// 8. Checking one reply.
mod engine;

// 9. Replies over time.
mod stream;

mod run;

// 10. The interface.
mod declarations;

mod contract;

#[doc(hidden)]
pub mod internal;

pub use chat::{Attachment, Conversation, Cost, Finish, Message, Reply, Request, Role, ToolCall, Usage};
pub use checks::{Constraint, Enforcement, Violation};
pub use compile::ExampleResult;
pub use contract::{Contract, Loader};
pub use error::{Error, ErrorKind, Problem};
pub use json::{Map, Number, Value};
pub use limits::Limits;
pub use repair::Repairs;
pub use report::{CallReport, Evidence, Issue, Repair, Report, Stage};
pub use run::{Attempt, NoValue, Outcome, Run, RunResult};
pub use sources::Sources;
pub use stream::{Provisional, Watcher};
pub use vocabulary::Vocabulary;
pub use wire::Profile;
