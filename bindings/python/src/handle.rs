//! A compiled contract, and its checks.

use outvet::internal::{self, View};
use outvet_bridge::in_parallel;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::job::Job;
use crate::pending::Pending;
use crate::report::Report;
use crate::{objects, raise};

/// A shorter reply is checked in less time than it can take to get the GIL back.
pub const RELEASE_FROM_BYTES: usize = 16 << 10;

/// Ctrl-C is noticed between batches of this many replies.
const BATCH: usize = 4096;

#[pyclass(frozen, module = "outvet._native")]
pub struct Handle(outvet_bridge::Handle);

impl Handle {
    /// A source may be long, however short the reply is.
    fn is_quick(&self, reply: &str) -> bool {
        reply.len() < RELEASE_FROM_BYTES && !self.0.has_evidence()
    }

    /// Keeps what `build` makes apart from the report, which can then be serialised without it.
    fn examine<U>(&self, reply: &str, build: impl FnOnce(View<'_>) -> U) -> (outvet::Report<()>, Option<U>) {
        let mut built = None;
        let report = internal::check_into(&self.0.0, reply, |passed| built = Some(build(passed.value)));
        (report, built)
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

    fn derive(&self, wanted: &str) -> PyResult<String> {
        self.0.derive(wanted).map_err(raise)
    }

    fn with_settings(&self, settings: &str) -> PyResult<Self> {
        self.0.with(settings).map(Self).map_err(raise)
    }

    fn with_sources(&self, sources: &str) -> PyResult<Self> {
        self.0.with_sources(sources).map(Self).map_err(raise)
    }

    fn with_sources_of(&self, first: &Self) -> Self {
        Self(self.0.with_sources_of(&first.0))
    }

    #[getter]
    fn has_evidence(&self) -> bool {
        self.0.has_evidence()
    }

    fn with_rule(&self, id: &str, at: &str, is_type: bool) -> PyResult<Self> {
        self.0.with_rule(id, at, is_type).map(Self).map_err(raise)
    }

    fn prompt(&self) -> PyResult<String> {
        self.0.0.prompt().map_err(|error| raise(error.into()))
    }

    fn check(&self, py: Python<'_>, reply: &str) -> PyResult<Report> {
        self.0.require_inputs().map_err(raise)?;
        let (report, json) = if self.is_quick(reply) {
            self.examine(reply, |view| objects::build(py, view))
        } else {
            py.detach(|| self.examine(reply, |view| Python::attach(|py| objects::build_large(py, view))))
        };
        Ok(Report::checked(py, report, json.transpose()?, None))
    }

    /// Whether JSON passes, and has only numbers that a float holds exactly. No value is built.
    fn passes_with_short_numbers(&self, py: Python<'_>, json: &str) -> bool {
        let passes = || self.examine(json, |view| view.longest_number() <= objects::SAFE_DIGITS).1 == Some(true);
        if json.len() < RELEASE_FROM_BYTES { passes() } else { py.detach(passes) }
    }

    fn check_many(&self, py: Python<'_>, replies: Vec<PyBackedStr>) -> PyResult<Vec<Report>> {
        self.0.require_inputs().map_err(raise)?;
        let mut reports = Vec::with_capacity(replies.len());
        for batch in replies.chunks(BATCH) {
            py.check_signals()?;
            for (report, value) in py.detach(|| in_parallel(batch, |reply| self.examine(reply, |view| view.to_value())))
            {
                let json = value.map(|value| internal::view(&value, |view| objects::build(py, view))).transpose()?;
                reports.push(Report::checked(py, report, json, None));
            }
        }
        Ok(reports)
    }

    /// Checks a reply as far as it can be without the rules in Python.
    fn begin_check(&self, py: Python<'_>, reply: &str) -> PyResult<Pending> {
        self.0.require_inputs().map_err(raise)?;
        let begin = || Pending::new(internal::begin_check(&self.0.0, reply.to_owned()));
        Ok(if self.is_quick(reply) { begin() } else { py.detach(begin) })
    }

    fn start(&self, options: &str) -> PyResult<(Job, Self)> {
        outvet_bridge::Job::start(&self.0, options).map(|(job, bound)| (Job(job), Self(bound))).map_err(raise)
    }
}
