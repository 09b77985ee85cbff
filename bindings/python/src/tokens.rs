//! A Python function that gives tokens.

use std::sync::Arc;

use outvet_bridge::HostTokens;
use pyo3::prelude::*;

use crate::callbacks::in_python;

#[pyclass(frozen, module = "outvet._native")]
pub struct Tokens(HostTokens);

#[pymethods]
impl Tokens {
    /// `fetch` may block, so each call has a thread of its own.
    #[new]
    fn new(fetch: Py<PyAny>) -> Self {
        let fetch = Arc::new(fetch);
        Self(HostTokens::new(move |reply| {
            let fetch = fetch.clone();
            // A reply that is dropped counts as a failure.
            _ = std::thread::Builder::new().name("outvet-token".to_owned()).spawn(move || {
                if let Some(Ok(answer)) = in_python(|py| fetch.call0(py)?.extract::<String>(py)) {
                    reply.send(answer);
                }
            });
        }))
    }

    #[getter]
    fn id(&self) -> u32 {
        self.0.id
    }
}
