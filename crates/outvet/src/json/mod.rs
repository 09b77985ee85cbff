//! JSON with exact numbers: the flat tape that replies are read into, and the owned [`Value`].

pub(crate) mod decimal;
mod explain;
pub(crate) mod parse;
pub(crate) mod path;
pub(crate) mod rational;
pub(crate) mod scan;
mod serde_impl;
pub(crate) mod tape;
mod types;
mod value;
pub(crate) mod write;

pub(crate) use serde_impl::Mismatch;
pub(crate) use types::Types;
pub(crate) use value::quoted;
pub use value::{Map, Number, Value};
