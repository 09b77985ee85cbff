//! A run in progress, which Python follows with the GIL released.

use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::callbacks::in_python;
use crate::pending::Site;
use crate::raise;

/// How long Ctrl-C can go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "outvet._native")]
pub struct Job(pub outvet_bridge::Job);

#[pymethods]
impl Job {
    fn next(&self, py: Python<'_>) -> PyResult<String> {
        loop {
            if let Some(step) = py.detach(|| self.0.next_within(PATIENCE)) {
                return Ok(step);
            }
            py.check_signals()?;
        }
    }

    /// Calls `callback` with the next step, on a thread of outvet's.
    fn next_then(&self, callback: Py<PyAny>) {
        // It fails only if the event loop or the interpreter has ended, and then nobody is waiting.
        self.0.next_then(move |step| _ = in_python(move |py| drop(callback.call1(py, (step,)))));
    }

    fn answer(&self, answer: &str) -> PyResult<()> {
        self.0.answer(answer).map_err(raise)
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

/// The sites of a `judge` step, each with its JSON as it was written.
#[pyfunction]
pub fn sites_in(step: &str) -> PyResult<Vec<Site>> {
    #[derive(Deserialize)]
    struct Step {
        sites: Vec<Written>,
    }
    #[derive(Deserialize)]
    struct Written {
        rule: usize,
        value: Box<RawValue>,
        sound: bool,
    }
    let Step { sites } = serde_json::from_str(step).map_err(|error| PyValueError::new_err(error.to_string()))?;
    Ok(sites.into_iter().map(|site| (site.rule, site.value.get().to_owned(), site.sound)).collect())
}
