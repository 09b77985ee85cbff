//! A compiled contract, and its checks.

use outvet::internal::{self, View};
use outvet_bridge::{in_parallel, to_json};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;

use crate::job::Job;
use crate::pending::Pending;
use crate::report::Report;
use crate::typed::Question;
use crate::{messages, objects, raise};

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

/// The definitions of tools in a request body, as JSON.
#[pyfunction]
pub fn tools_of_request(json: &str) -> PyResult<Option<String>> {
    let tools = internal::tools_of_request(json).map_err(|error| raise(error.into()))?;
    Ok(tools.as_ref().map(to_json))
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

    #[getter]
    fn has_schema(&self) -> bool {
        self.0.0.has_schema()
    }

    #[getter]
    fn has_tools(&self) -> bool {
        self.0.0.has_tools()
    }

    #[getter]
    fn takes_tools_from_request(&self) -> bool {
        self.0.0.takes_tools_from_request()
    }

    #[getter]
    fn attempts(&self) -> usize {
        self.0.0.attempts()
    }

    fn with_tools(&self, py: Python<'_>, definitions: &str) -> PyResult<Self> {
        py.detach(|| self.0.with_tools(definitions)).map(Self).map_err(raise)
    }

    fn with_conversation(&self, messages: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.0.with_conversation(&messages::read(messages)?).map(Self).map_err(raise)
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

    fn check_call(&self, py: Python<'_>, name: &str, arguments: &str, messages: &Bound<'_, PyAny>) -> PyResult<Report> {
        let earlier = messages::read(messages)?;
        let check = || self.0.check_call(name, arguments, &earlier);
        let report = if self.is_quick(arguments) { check() } else { py.detach(check) };
        Report::of_call(py, report.map_err(raise)?)
    }

    /// For each call: the index of its message, its id, its tool's name and its report.
    fn check_calls(
        &self,
        py: Python<'_>,
        messages: &Bound<'_, PyAny>,
        all: bool,
    ) -> PyResult<Vec<(usize, String, String, Report)>> {
        let conversation = messages::read(messages)?;
        let calls = py.detach(|| self.0.check_calls(&conversation, all)).map_err(raise)?;
        calls
            .into_iter()
            .map(|call| Ok((call.message, call.id, call.name, Report::of_call(py, call.report)?)))
            .collect()
    }

    /// Checks a reply as far as it can be without the rules in Python.
    fn begin_check(&self, py: Python<'_>, reply: &str) -> PyResult<Pending> {
        self.0.require_inputs().map_err(raise)?;
        let begin = || Pending::new(internal::begin_check(&self.0.0, reply.to_owned()));
        Ok(if self.is_quick(reply) { begin() } else { py.detach(begin) })
    }

    /// As `begin_check`, but it gives the report at once if the reply is sound and passes `ordinary`.
    #[pyo3(signature = (reply, ordinary, build, context))]
    fn check_as_type(
        &self,
        reply: &Bound<'_, PyString>,
        ordinary: Option<&Bound<'_, Self>>,
        build: Py<PyAny>,
        context: Py<PyAny>,
    ) -> PyResult<Py<PyAny>> {
        let (py, text) = (reply.py(), reply.to_str()?);
        self.0.require_inputs().map_err(raise)?;
        let ordinary = ordinary.map(|handle| &handle.get().0.0);
        let question = Question { reply: reply.as_unbound(), text, ordinary, build: &build, context: &context };
        let check = || question.check(&self.0.0);
        if self.is_quick(text) { check() } else { py.detach(check) }.into_object(py)
    }

    fn start(&self, options: &str) -> PyResult<(Job, Self)> {
        outvet_bridge::Job::start(&self.0, options).map(|(job, bound)| (Job(job), Self(bound))).map_err(raise)
    }

    fn extract(&self, plan: &str) -> PyResult<Job> {
        outvet_bridge::Job::extract(&self.0, plan).map(Job).map_err(raise)
    }
}
