//! `outvet._native`, on which the Python files of the package sit.

mod callbacks;
mod handle;
mod job;
mod messages;
mod objects;
mod ordinary_json;
mod ordinary_turns;
mod pending;
mod plain_data;
mod report;
mod tokens;
mod typed;

use std::ffi::OsString;
use std::io::Write;

use outvet_bridge::{Failure, to_json};
use pyo3::prelude::*;

/// The exception classes are Python's, where they can have types and pickle.
fn raise(failure: Failure) -> PyErr {
    Python::attach(|py| {
        let made =
            py.import("outvet._errors").and_then(|errors| errors.call_method1("from_native", (to_json(&failure),)));
        match made {
            Ok(exception) => PyErr::from_value(exception),
            Err(error) => error,
        }
    })
}

#[pyfunction]
fn calibrate(py: Python<'_>, request: &str) -> PyResult<String> {
    py.detach(|| outvet_bridge::calibrate(request)).map_err(raise)
}

#[pyfunction]
fn has_collector() -> bool {
    outvet_bridge::has_collector()
}

#[pyfunction]
fn flush_traces(py: Python<'_>) {
    py.detach(outvet_bridge::flush_traces);
}

/// Runs the `outvet` command and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = outvet_cli::main(arguments);
        // Python's exit does not flush Rust's buffer.
        _ = std::io::stdout().flush();
        status
    })
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<handle::Handle>()?;
    module.add_class::<job::Job>()?;
    module.add_class::<pending::Pending>()?;
    module.add_class::<report::Report>()?;
    module.add_class::<tokens::Tokens>()?;
    module.add_function(wrap_pyfunction!(handle::tools_of_request, module)?)?;
    module.add_function(wrap_pyfunction!(job::sites_in, module)?)?;
    module.add_function(wrap_pyfunction!(callbacks::wait_for_callbacks, module)?)?;
    module.add_function(wrap_pyfunction!(objects::number, module)?)?;
    module.add_function(wrap_pyfunction!(plain_data::is_plain_data, module)?)?;
    module.add_function(wrap_pyfunction!(calibrate, module)?)?;
    module.add_function(wrap_pyfunction!(has_collector, module)?)?;
    module.add_function(wrap_pyfunction!(flush_traces, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
