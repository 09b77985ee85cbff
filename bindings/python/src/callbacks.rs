//! Calls into Python from outvet's own threads, which have to return before the interpreter ends.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// A child of `fork` can inherit the count of a callback that will never return there.
const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_secs(1);

static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// It gives nothing if the interpreter has ended.
pub fn in_python<T>(callback: impl for<'py> FnOnce(Python<'py>) -> T) -> Option<T> {
    UNDER_WAY.fetch_add(1, Ordering::SeqCst);
    let result = Python::try_attach(callback);
    UNDER_WAY.fetch_sub(1, Ordering::SeqCst);
    result
}

/// For `atexit`. A callback lets go of the GIL to wake the event loop, so the program can end before it returns. Python
/// would then unwind its thread, which frees objects without the GIL and crashes.
#[pyfunction]
pub fn wait_for_callbacks(py: Python<'_>) {
    let started = Instant::now();
    while UNDER_WAY.load(Ordering::SeqCst) > 0 && started.elapsed() < LONGEST_WAIT_AT_EXIT {
        py.detach(|| std::thread::sleep(Duration::from_millis(1)));
    }
}
