//! Python's own objects, built straight from a reply that passed.

use outvet::host::{Kind, View};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyInt, PyList, PyString, PyType};

const CACHE_BITS: u32 = 7;
const LONGEST_CACHED: usize = 32;

/// A float holds any number of this many digits.
const SAFE_DIGITS: usize = 15;

pub fn build(py: Python<'_>, view: View<'_>) -> PyResult<Py<PyAny>> {
    Builder { py, strings: [const { None }; 1 << CACHE_BITS] }.value(view).map(Bound::unbind)
}

struct Builder<'py, 't> {
    py: Python<'py>,
    /// Keys and enum members recur, and a string that is used again also keeps its hash.
    strings: [Option<(&'t str, Bound<'py, PyString>)>; 1 << CACHE_BITS],
}

impl<'py, 't> Builder<'py, 't> {
    fn value(&mut self, view: View<'t>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match view.kind() {
            Kind::Null => Ok(py.None().into_bound(py)),
            Kind::False => false.into_bound_py_any(py),
            Kind::True => true.into_bound_py_any(py),
            Kind::Number => number(py, view.text()),
            Kind::String => Ok(self.string(view.text()).into_any()),
            Kind::Array => {
                let list = PyList::empty(py);
                for item in view.items() {
                    list.append(self.value(item)?)?;
                }
                Ok(list.into_any())
            }
            Kind::Object => {
                let dict = PyDict::new(py);
                for (key, member) in view.members() {
                    dict.set_item(self.string(key), self.value(member)?)?;
                }
                Ok(dict.into_any())
            }
        }
    }

    #[inline]
    fn string(&mut self, text: &'t str) -> Bound<'py, PyString> {
        let bytes = text.as_bytes();
        let (Some(&first), Some(&last), ..=LONGEST_CACHED) = (bytes.first(), bytes.last(), bytes.len()) else {
            return PyString::new(self.py, text);
        };
        let sample = u32::from_le_bytes([first, bytes[bytes.len() / 2], last, bytes.len() as u8]);
        match &mut self.strings[(sample.wrapping_mul(0x9E37_79B1) >> (32 - CACHE_BITS)) as usize] {
            Some((known, string)) if *known == text => string.clone(),
            slot => slot.insert((text, PyString::new(self.py, text))).1.clone(),
        }
    }
}

/// A JSON number as an `int`, as a `float` if that keeps its digits, or else as a `Decimal`.
#[pyfunction]
pub fn number<'py>(py: Python<'py>, digits: &str) -> PyResult<Bound<'py, PyAny>> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let decimal = || DECIMAL.import(py, "decimal", "Decimal")?.call1((digits,));
    if digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
        // `int` refuses text of more than 4,300 digits, but not a Decimal.
        return match digits.parse::<i64>() {
            Ok(small) => small.into_bound_py_any(py),
            Err(_) => py.get_type::<PyInt>().call1((decimal()?,)),
        };
    }
    match digits.parse::<f64>() {
        Ok(float) if (digits.len() <= SAFE_DIGITS && float.is_normal()) || keeps(float, digits) => {
            float.into_bound_py_any(py)
        }
        _ => decimal(),
    }
}

/// Whether `float` prints as `digits` again, either at its shortest or at their length.
fn keeps(float: f64, digits: &str) -> bool {
    let written = significant(digits);
    if written.is_empty() {
        return true;
    }
    let prints_as = |printed: String| significant(&printed) == written;
    float.is_finite()
        && (prints_as(format!("{float:e}")) || prints_as(format!("{float:.*e}", written.len().min(17) - 1)))
}

fn significant(number: &str) -> String {
    let digits: String = number.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').to_owned()
}
