//! Runs a contract over a pile of documents, and gives a table in which each field has a score.

#[doc(hidden)]
pub mod input;
#[doc(hidden)]
pub mod parts;
mod record;
#[doc(hidden)]
pub mod score;

pub use record::{Document, Doubt, Field, Record, Status, Text};
