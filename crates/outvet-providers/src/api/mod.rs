//! One file for each API, with encoding and decoding as pure functions.

pub(crate) mod chat;
