//! Runs a contract over a pile of documents, and gives a table in which each field has a score.

mod record;

pub use record::{Document, Doubt, Field, Record, Status, Text};
