//! A report whose errors become Python objects only when they are asked for.

use outvet::internal;
use outvet_bridge::to_json;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyType};

use crate::handle::RELEASE_FROM_BYTES;
use crate::{objects, raise};

enum Findings {
    Native(outvet::Report<()>),
    /// From a run's attempt, a tool's call or a pickle.
    Text(String),
}

enum Json {
    Built(Py<PyAny>),
    /// Few who have an instance look at the dicts too, so they are built when they are first asked for.
    Text(Py<PyString>, PyOnceLock<Py<PyAny>>),
}

/// The result of checking one reply. It is true only if the reply is valid.
#[pyclass(frozen, generic, module = "outvet")]
pub struct Report {
    /// Whether the reply satisfies the whole contract.
    #[pyo3(get)]
    valid: bool,
    /// The value, as an instance of the model if there is one. `None` unless the reply is valid.
    #[pyo3(get)]
    value: Py<PyAny>,
    json: Json,
    findings: Findings,
    details: PyOnceLock<Py<PyAny>>,
}

impl Report {
    pub fn checked(
        py: Python<'_>,
        report: outvet::Report<()>,
        json: Option<Py<PyAny>>,
        instance: Option<Py<PyAny>>,
    ) -> Self {
        let valid = report.valid;
        let json = json.filter(|_| valid).unwrap_or_else(|| py.None());
        let value = instance.filter(|_| valid).unwrap_or_else(|| json.clone_ref(py));
        Self { valid, value, json: Json::Built(json), findings: Findings::Native(report), details: PyOnceLock::new() }
    }

    pub fn of_instance(py: Python<'_>, report: outvet::Report<()>, json: Py<PyString>, instance: Py<PyAny>) -> Self {
        let mut made = Self::checked(py, report, None, Some(instance));
        if made.valid {
            made.json = Json::Text(json, PyOnceLock::new());
        }
        made
    }

    pub fn of_call(py: Python<'_>, mut report: outvet::Report) -> PyResult<Self> {
        let json = match report.value.take() {
            Some(value) => internal::view(&value, |view| objects::build(py, view))?,
            None => py.None(),
        };
        Ok(Self::_restore(report.valid, to_json(&report), json.clone_ref(py), json))
    }

    fn text(&self) -> String {
        match &self.findings {
            Findings::Native(report) => to_json(report),
            Findings::Text(text) => text.clone(),
        }
    }

    fn details<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        let make = || py.import("outvet._records")?.call_method1("Details", (self.text(),)).map(Bound::unbind);
        Ok(self.details.get_or_try_init(py, make)?.bind(py))
    }
}

#[pymethods]
impl Report {
    #[staticmethod]
    fn _restore(valid: bool, text: String, json: Py<PyAny>, value: Py<PyAny>) -> Self {
        Self { valid, value, json: Json::Built(json), findings: Findings::Text(text), details: PyOnceLock::new() }
    }

    /// The checked JSON, as dicts and lists. `None` unless the reply is valid.
    #[getter]
    fn json(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        match &self.json {
            Json::Built(json) => Ok(json),
            Json::Text(text, built) => built.get_or_try_init(py, || {
                let text = text.to_str(py)?;
                let build = if text.len() < RELEASE_FROM_BYTES { objects::build } else { objects::build_large };
                internal::reread(text, |view| build(py, view)).map_err(|error| raise(error.into()))?
            }),
        }
    }

    /// The earliest stage that failed, or `completed`.
    #[getter]
    fn stage<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.findings {
            Findings::Native(report) => report.stage.as_str().into_bound_py_any(py),
            Findings::Text(_) => self.details(py)?.getattr("stage"),
        }
    }

    /// What to tell the model. `None` if the reply is valid.
    #[getter]
    fn feedback<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.findings {
            Findings::Native(report) => report.feedback.as_deref().into_bound_py_any(py),
            Findings::Text(_) => self.details(py)?.getattr("feedback"),
        }
    }

    #[getter]
    fn errors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.details(py)?.getattr("errors")
    }

    /// What the rules with `level: review` found.
    #[getter]
    fn review<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.details(py)?.getattr("review")
    }

    /// Whether only a person's approval is missing.
    #[getter]
    fn needs_review<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.findings {
            Findings::Native(report) => report.needs_review().into_bound_py_any(py),
            Findings::Text(_) => self.details(py)?.getattr("needs_review"),
        }
    }

    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.details(py)?.getattr("warnings")
    }

    #[getter]
    fn repairs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.details(py)?.getattr("repairs")
    }

    #[getter]
    fn evidence<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.details(py)?.getattr("evidence")
    }

    /// What `outvet check --json` prints.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let fields = py.import("outvet._json")?.call_method1("loads", (self.text(),))?;
        if self.valid {
            fields.set_item("value", self.json(py)?)?;
        }
        Ok(fields)
    }

    fn __bool__(&self) -> bool {
        self.valid
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.details(py)?.call_method1("describe", (&self.value,))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let restore = PyType::new::<Self>(py).getattr("_restore")?;
        (restore, (self.valid, self.text(), self.json(py)?, &self.value)).into_bound_py_any(py)
    }
}
