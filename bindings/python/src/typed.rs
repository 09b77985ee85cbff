//! The short way to an instance of a Pydantic type, for a reply that the type can read as it stands.

use outvet::internal::{self, Begun, Sound, Verdicts};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::pending::Pending;
use crate::report::Report;
use crate::{objects, raise};

/// What the type is asked, and how.
pub struct Question<'a> {
    pub reply: &'a Py<PyString>,
    pub text: &'a str,
    /// The schema of the replies that need no closer look, if not all sound ones are such.
    pub ordinary: Option<&'a outvet::Contract>,
    /// Given JSON and `context`, it returns the instance, and its verdicts as JSON unless there are none.
    pub build: &'a Py<PyAny>,
    pub context: &'a Py<PyAny>,
}

struct Answer {
    json: Py<PyString>,
    instance: Py<PyAny>,
}

/// A check that has ended or waits, with the type's answer if it was asked.
pub struct Outcome(Begun, Option<PyResult<Answer>>);

impl Question<'_> {
    /// It holds the GIL only while the type runs.
    pub fn check(&self, contract: &outvet::Contract) -> Outcome {
        let mut answer = None;
        let begun = internal::check_as_type(contract, self.text, |sound| {
            if !self.is_ordinary(&sound) {
                return None;
            }
            let json = sound.json();
            let mut verdicts = None;
            answer = Some(Python::attach(|py| self.ask(py, &json)).map(|(answer, found)| {
                verdicts = Some(found);
                answer
            }));
            verdicts
        });
        Outcome(begun, answer)
    }

    fn is_ordinary(&self, sound: &Sound<'_>) -> bool {
        sound.value().longest_number() <= objects::SAFE_DIGITS && self.ordinary.is_none_or(|schema| sound.fits(schema))
    }

    fn ask(&self, py: Python<'_>, json: &str) -> PyResult<(Answer, Verdicts)> {
        let json = if std::ptr::eq(json, self.text) && self.reply.bind(py).is_exact_instance_of::<PyString>() {
            self.reply.clone_ref(py)
        } else {
            PyString::new(py, json).unbind()
        };
        let (instance, found): (Py<PyAny>, Option<String>) =
            self.build.call1(py, (&json, self.context))?.extract(py)?;
        let verdicts = match found {
            Some(found) => outvet_bridge::read_verdicts(&found).map_err(raise)?,
            None => vec![Vec::new()],
        };
        Ok((Answer { json, instance }, verdicts))
    }
}

impl Outcome {
    /// A `Report`, or else a `Pending`.
    pub fn into_object(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match (self.0, self.1.transpose()?) {
            (Begun::Ended(report), Some(Answer { json, instance })) => {
                Report::of_instance(py, report, json, instance).into_py_any(py)
            }
            (Begun::Ended(report), None) => Report::checked(py, report, None, None).into_py_any(py),
            (Begun::Waiting(pending), _) => Pending::new(*pending).into_py_any(py),
        }
    }
}
