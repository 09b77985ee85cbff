//! A check that waits for the rules in Python.

use outvet::internal::{self, Passed};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::handle::RELEASE_FROM_BYTES;
use crate::report::Report;
use crate::{objects, raise};

/// A rule's number, the JSON that it is to judge, and whether all of that passed the schema.
pub type Site = (usize, String, bool);

/// It is empty once it has been resumed.
#[pyclass(module = "outvet._native")]
pub struct Pending(Option<internal::Pending>);

impl Pending {
    pub fn new(pending: internal::Pending) -> Self {
        Self(Some(pending))
    }
}

#[pymethods]
impl Pending {
    fn sites(&self) -> Vec<(usize, &str, bool)> {
        let sites = self.0.iter().flat_map(internal::Pending::sites);
        sites.map(|site| (site.rule, site.json.as_str(), site.is_sound)).collect()
    }

    fn resume(&mut self, py: Python<'_>, verdicts: &str) -> PyResult<Report> {
        self.conclude(py, verdicts, None)
    }

    /// The report's value is `instance`, if the reply is valid.
    fn resume_as(&mut self, py: Python<'_>, verdicts: &str, instance: Py<PyAny>) -> PyResult<Report> {
        self.conclude(py, verdicts, Some(instance))
    }
}

impl Pending {
    fn conclude(&mut self, py: Python<'_>, verdicts: &str, instance: Option<Py<PyAny>>) -> PyResult<Report> {
        let verdicts = outvet_bridge::read_verdicts(verdicts).map_err(raise)?;
        let pending = self.0.take().ok_or_else(|| PyRuntimeError::new_err("this check has ended"))?;
        let build = if pending.reply().len() < RELEASE_FROM_BYTES { objects::build } else { objects::build_large };
        let mut json = None;
        let report = internal::resume_into(pending, &verdicts, |Passed { value, .. }| json = Some(build(py, value)));
        Ok(Report::checked(py, report, json.transpose()?, instance))
    }
}
