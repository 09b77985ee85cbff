//! A compiled contract, and its checks.

use outvet::host::{self, View};
use outvet_bridge::in_parallel;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::job::Job;
use crate::report::Report;
use crate::{objects, raise};

/// A shorter reply is checked in less time than it can take to get the GIL back.
const RELEASE_FROM_BYTES: usize = 16 << 10;

/// Ctrl-C is noticed between batches of this many replies.
const BATCH: usize = 4096;

/// A rule's number, the JSON that it is to judge, and whether all of that passed the schema.
pub type Site = (usize, String, bool);

#[pyclass(frozen, module = "outvet._native")]
pub struct Handle(outvet_bridge::Handle);

impl Handle {
    /// Keeps what `build` makes apart from the report, which can then be serialised without it.
    fn examine<U>(&self, reply: &str, build: impl FnOnce(View<'_>) -> U) -> (outvet::Report<()>, Option<U>) {
        let mut built = None;
        let report = host::check_into(&self.0.0, reply, |view| built = Some(build(view)));
        (report, built)
    }

    fn report(&self, py: Python<'_>, reply: &str, instance: Option<Py<PyAny>>) -> PyResult<Report> {
        self.0.require_params().map_err(raise)?;
        let (report, json) = if reply.len() < RELEASE_FROM_BYTES {
            self.examine(reply, |view| objects::build(py, view))
        } else {
            py.detach(|| self.examine(reply, |view| Python::attach(|py| objects::build_large(py, view))))
        };
        Ok(Report::checked(py, report, json.transpose()?, instance))
    }
}

#[pymethods]
impl Handle {
    #[new]
    fn open(py: Python<'_>, origin: &str) -> PyResult<Self> {
        py.detach(|| outvet_bridge::Handle::open(origin)).map(Self).map_err(raise)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.0.name()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.0.warnings().iter().map(ToString::to_string).collect()
    }

    fn portable(&self) -> String {
        self.0.portable()
    }

    fn with_settings(&self, settings: &str) -> PyResult<Self> {
        self.0.with(settings).map(Self).map_err(raise)
    }

    fn with_rule(&self, id: &str, at: &str, is_type: bool) -> PyResult<Self> {
        self.0.with_rule(id, at, is_type).map(Self).map_err(raise)
    }

    fn prompt(&self) -> PyResult<String> {
        self.0.0.prompt().map_err(|error| raise(error.into()))
    }

    fn check(&self, py: Python<'_>, reply: &str) -> PyResult<Report> {
        self.report(py, reply, None)
    }

    /// The report's value is `instance`, if the reply is valid.
    fn check_as(&self, py: Python<'_>, reply: &str, instance: Py<PyAny>) -> PyResult<Report> {
        self.report(py, reply, Some(instance))
    }

    /// Whether JSON passes, and has only numbers that a float holds exactly. No value is built.
    fn passes_with_short_numbers(&self, py: Python<'_>, json: &str) -> bool {
        let passes = || self.examine(json, |view| view.longest_number() <= objects::SAFE_DIGITS).1 == Some(true);
        if json.len() < RELEASE_FROM_BYTES { passes() } else { py.detach(passes) }
    }

    fn check_many(&self, py: Python<'_>, replies: Vec<PyBackedStr>) -> PyResult<Vec<Report>> {
        self.0.require_params().map_err(raise)?;
        let mut reports = Vec::with_capacity(replies.len());
        for batch in replies.chunks(BATCH) {
            py.check_signals()?;
            for (report, value) in py.detach(|| in_parallel(batch, |reply| self.examine(reply, |view| view.to_value())))
            {
                let json = value.map(|value| host::view(&value, |view| objects::build(py, view))).transpose()?;
                reports.push(Report::checked(py, report, json, None));
            }
        }
        Ok(reports)
    }

    fn sites(&self, py: Python<'_>, reply: &str) -> PyResult<Vec<Site>> {
        self.0.require_params().map_err(raise)?;
        let find = || {
            let sites = host::sites(&self.0.0, reply).into_iter();
            sites.map(|site| (site.rule, site.json, site.is_sound)).collect()
        };
        Ok(if reply.len() < RELEASE_FROM_BYTES { find() } else { py.detach(find) })
    }

    fn judged(&self, verdicts: &str) -> PyResult<Self> {
        self.0.judged(verdicts).map(Self).map_err(raise)
    }

    fn start(&self, options: &str) -> PyResult<Job> {
        outvet_bridge::Job::start(&self.0, options).map(Job).map_err(raise)
    }
}
