//! Servers for tests: a scripted one for faults and hosted APIs, and a real llama-server.

mod batches;
mod llama;
pub mod provider_rules;
pub mod round_trip;
mod scripted;

pub use batches::{BatchServer, Fate};
pub use llama::LlamaServer;
pub use scripted::{Received, Scripted, Step};

use std::path::PathBuf;

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
