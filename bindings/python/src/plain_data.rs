//! Tells quickly that an instance holds nothing that is still to be run, such as an iterator that a validator made.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple};

/// A value may hold itself.
const DEEPEST: usize = 64;

/// Whether `value` is made only of Python's own scalars and containers, of `leaves`, and of the Pydantic classes
/// `models`. No subclass counts. It gives up after `most` containers, since one may be reached in very many ways.
#[pyfunction]
pub fn is_plain_data(
    value: &Bound<'_, PyAny>,
    leaves: &Bound<'_, PyFrozenSet>,
    models: &Bound<'_, PyFrozenSet>,
    most: usize,
) -> bool {
    Walk { leaves, models, left: most }.is_plain(value, DEEPEST)
}

struct Walk<'a, 'py> {
    leaves: &'a Bound<'py, PyFrozenSet>,
    models: &'a Bound<'py, PyFrozenSet>,
    left: usize,
}

impl Walk<'_, '_> {
    #[inline(always)]
    fn is_plain(&mut self, value: &Bound<'_, PyAny>, depth_left: usize) -> bool {
        value.is_exact_instance_of::<PyString>()
            || value.is_exact_instance_of::<PyInt>()
            || value.is_exact_instance_of::<PyFloat>()
            || value.is_exact_instance_of::<PyBool>()
            || value.is_none()
            || self.holds_plain(value, depth_left) == Some(true)
    }

    fn holds_plain(&mut self, value: &Bound<'_, PyAny>, depth_left: usize) -> Option<bool> {
        let depth_left = depth_left.checked_sub(1)?;
        self.left = self.left.checked_sub(1)?;
        let py = value.py();
        Some(if let Ok(list) = value.cast_exact::<PyList>() {
            list.iter().all(|item| self.is_plain(&item, depth_left))
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            // PyO3's iterator panics if the dict changes, and reading a model's attribute may run any code.
            dict.values().iter().all(|member| self.is_plain(&member, depth_left))
        } else if self.models.contains(value.get_type()).ok()? {
            self.is_plain(&value.getattr(intern!(py, "__dict__")).ok()?, depth_left)
                && self.is_plain(&value.getattr(intern!(py, "__pydantic_extra__")).ok()?, depth_left)
        } else if value.is_exact_instance_of::<PyTuple>()
            || value.is_exact_instance_of::<PySet>()
            || value.is_exact_instance_of::<PyFrozenSet>()
        {
            value.try_iter().ok()?.all(|item| item.is_ok_and(|item| self.is_plain(&item, depth_left)))
        } else {
            self.leaves.contains(value.get_type()).ok()?
        })
    }
}
