//! The embedded language model of outvet: a Llama-architecture model that runs in process on the CPU, with
//! decoding constrained by a JSON Schema.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//!
//! use outvet_local::{DEFAULT_MODEL, Generation, LocalModel};
//!
//! let model = LocalModel::load(DEFAULT_MODEL, &mut |_file, _done, _total| {})?;
//! let request = Generation {
//!     messages: &[("user", "Is Paris in France?")],
//!     schema: Some(r#"{"type": "boolean"}"#),
//!     ..Generation::default()
//! };
//! println!("{}", model.generate(&request, &mut |_piece| ControlFlow::Continue(()))?.text);
//! # Ok::<(), outvet_local::Error>(())
//! ```

mod chat;
mod config;
mod decoder;
mod error;
mod files;
mod generation;
mod grammar;
mod hadamard;
mod hub;
mod llama;
mod model;
mod repetition;
mod sampler;
mod source;
mod utf8;
mod vocabulary;
mod weights;

pub use error::Error;
pub use generation::{Completion, Finish, Generation};
pub use model::LocalModel;

/// The hub repository of the model that outvet uses unless told otherwise.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";
