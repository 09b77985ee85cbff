//! Runs [`outvet`] contracts on language models.
//!
//! ```no_run
//! use outvet::Contract;
//! use outvet_providers::Client;
//!
//! # async fn review() -> Result<(), Box<dyn std::error::Error>> {
//! let contract = Contract::load("findings.yaml")?;
//! let client = Client::new("openai-chat:gpt-5.4-mini")?;
//! let findings = client.run(&contract, "The document to review.").await?.into_value()?;
//! # Ok(())
//! # }
//! ```

mod api;
mod client;
mod error;
mod http;
#[cfg(feature = "local")]
mod local;
mod options;

pub use client::{Client, Event};
pub use error::SetupError;
pub use options::Options;
