//! `outvet review`: a page on which a person accepts, corrects or rejects documents.

mod decisions;
mod desk;
mod edit;
mod guard;
mod queue;
mod server;
mod sheet;

pub(crate) use decisions::Decisions;
pub use queue::{Label, sample_labels};
pub use server::{Config, Server};
