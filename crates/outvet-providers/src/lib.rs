//! Runs [`outvet`] contracts on language models.
//!
//! ```no_run
//! use outvet::Contract;
//! use outvet_providers::Client;
//!
//! # async fn review() -> Result<(), Box<dyn std::error::Error>> {
//! let contract = Contract::load("findings.yaml")?;
//! let client = Client::new("openai:gpt-5.4-mini")?;
//! let findings = client.run(&contract, "The document to review.").await?.into_value()?;
//! # Ok(())
//! # }
//! ```

mod address;
mod api;
#[doc(hidden)]
pub mod batch;
mod bedrock;
mod budget;
mod cap;
mod chain;
mod client;
mod cost;
mod credentials;
mod driver;
mod ending;
mod endpoint;
mod environment;
mod error;
mod estimate;
mod event;
mod event_stream;
#[doc(hidden)]
pub mod forward;
mod http;
mod identity;
#[cfg(feature = "local")]
mod local;
mod options;
mod own_client;
mod prices;
#[doc(hidden)]
pub mod probe;
#[doc(hidden)]
pub mod profile;
mod providers;
mod rate;
mod route;
mod secret;
mod session;
mod stream;
pub mod testing;
pub mod trace;
mod vertex;

#[doc(hidden)]
pub use api::{is_format_rejection, read_reply};
pub use client::Client;
pub use credentials::{Token, TokenSource};
#[doc(hidden)]
pub use driver::{Model, Observer, drive};
#[doc(hidden)]
pub use ending::Ending;
#[doc(hidden)]
pub use error::ErrorDetails;
pub use error::SetupError;
pub use event::Event;
pub use options::Options;
#[doc(hidden)]
pub use own_client::{Encoder, SdkStream};
pub use prices::Prices;
#[doc(hidden)]
pub use session::Session;
