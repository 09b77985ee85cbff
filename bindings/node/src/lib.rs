//! The addon under the Node package. `native.ts` declares it, and nothing outside the package sees it.

pub mod contract;
mod parcel;
mod report;
pub mod run;
pub mod sources;
pub mod tokens;

use std::ffi::OsString;

use napi_derive::napi;
use outvet_bridge::{Failure, to_json};

/// Runs the `outvet` command and returns its exit status.
#[napi(catch_unwind)]
pub fn command(arguments: Vec<String>) -> u8 {
    outvet_cli::main(arguments.into_iter().map(OsString::from))
}

#[napi(catch_unwind)]
pub fn calibrate(request: String) -> napi::Result<String> {
    outvet_bridge::calibrate(&request).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn flush_traces() {
    outvet_bridge::flush_traces();
}

/// For the test that a panic becomes an exception, since no known input causes one.
#[napi(catch_unwind)]
pub fn panic() {
    std::panic::resume_unwind(Box::new("a panic on request"));
}

/// The message is the failure's JSON, from which `errors.ts` makes an error of the right class.
fn thrown(failure: impl Into<Failure>) -> napi::Error {
    napi::Error::from_reason(to_json(&failure.into()))
}
