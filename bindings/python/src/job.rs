//! A run in progress, which Python follows with the GIL released.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::pending::Site;
use crate::raise;

/// How long Ctrl-C can go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);

/// A child of `fork` can inherit the count of a callback that will never return there.
const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_secs(1);

static CALLBACKS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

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
        self.0.next_then(move |step| {
            CALLBACKS_UNDER_WAY.fetch_add(1, Ordering::SeqCst);
            // It fails only if the event loop or the interpreter has ended, and then nobody is waiting.
            _ = Python::try_attach(move |py| drop(callback.call1(py, (step,))));
            CALLBACKS_UNDER_WAY.fetch_sub(1, Ordering::SeqCst);
        });
    }

    fn answer(&self, answer: &str) -> PyResult<()> {
        self.0.answer(answer).map_err(raise)
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

/// For `atexit`. A callback lets go of the GIL to wake the event loop, so the program can end before it returns. Python
/// would then unwind its thread, which frees objects without the GIL and crashes.
#[pyfunction]
pub fn wait_for_callbacks(py: Python<'_>) {
    let started = Instant::now();
    while CALLBACKS_UNDER_WAY.load(Ordering::SeqCst) > 0 && started.elapsed() < LONGEST_WAIT_AT_EXIT {
        py.detach(|| std::thread::sleep(Duration::from_millis(1)));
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
