//! Runs a contract over a pile of documents, and gives a table in which each field has a score.

#[doc(hidden)]
pub mod batch;
#[doc(hidden)]
pub mod calibrate;
mod error;
#[doc(hidden)]
pub mod input;
mod job;
#[doc(hidden)]
pub mod parts;
mod record;
#[doc(hidden)]
pub mod review;
#[doc(hidden)]
pub mod score;
mod store;
mod summary;
mod table;

#[doc(hidden)]
pub use error::Error;
#[doc(hidden)]
pub use job::{Extraction, Judge, Settings};
pub use record::{Document, Doubt, Field, Original, Record, Status, Text, Verdict};
#[doc(hidden)]
pub use store::{Folder, Handle, publish, save_threshold};
#[doc(hidden)]
pub use summary::Summary;
