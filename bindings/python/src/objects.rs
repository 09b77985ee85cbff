//! Python's own objects, built straight from a reply that passed.

use std::sync::Mutex;

use outvet::internal::{Kind, View};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyInt, PyList, PyString, PyType};

const CACHE_BITS: u32 = 9;

/// A float holds any number of this many digits.
pub const SAFE_DIGITS: usize = 15;

/// A text of at most 16 bytes: its length, and two words that between them hold every byte.
type Short = (usize, u64, u64);

/// Keys and enum members recur, in a reply and from one to the next. A string that is used again keeps its hash.
type Strings = [Option<(Short, Py<PyString>)>; 1 << CACHE_BITS];

static STRINGS: Mutex<Strings> = Mutex::new([const { None }; _]);

pub fn build(py: Python<'_>, view: View<'_>) -> PyResult<Py<PyAny>> {
    // It never waits, since the holder may be a thread that wants the GIL, or one that a fork left behind.
    let mut strings = STRINGS.try_lock().ok();
    Builder { py, strings: strings.as_deref_mut() }.value(view).map(Bound::unbind)
}

/// Nothing that is built can be garbage, and the collector would walk it over and over as it grows.
pub fn build_large(py: Python<'_>, view: View<'_>) -> PyResult<Py<PyAny>> {
    let collector = py.import("gc")?;
    if !collector.call_method0("isenabled")?.is_truthy()? {
        return build(py, view);
    }
    collector.call_method0("disable")?;
    let built = build(py, view);
    collector.call_method0("enable")?;
    built
}

struct Builder<'py, 's> {
    py: Python<'py>,
    strings: Option<&'s mut Strings>,
}

/// An item for `PyList::new`, which makes a list at its full size.
struct Built<'py>(PyResult<Bound<'py, PyAny>>);

impl<'py> IntoPyObject<'py> for Built<'py> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    #[inline]
    fn into_pyobject(self, _: Python<'py>) -> PyResult<Self::Output> {
        self.0
    }
}

#[inline(always)]
fn short(text: &[u8]) -> Option<Short> {
    let (first, last) = match text.len() {
        8..=16 => (u64::from_le_bytes(*text.first_chunk()?), u64::from_le_bytes(*text.last_chunk()?)),
        4..=7 => (u32::from_le_bytes(*text.first_chunk()?).into(), u32::from_le_bytes(*text.last_chunk()?).into()),
        2..=3 => (u16::from_le_bytes(*text.first_chunk()?).into(), u16::from_le_bytes(*text.last_chunk()?).into()),
        _ => return None,
    };
    Some((text.len(), first, last))
}

impl<'py> Builder<'py, '_> {
    #[inline(always)]
    fn value(&mut self, view: View<'_>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match view.kind() {
            Kind::Null => Ok(py.None().into_bound(py)),
            Kind::False => false.into_bound_py_any(py),
            Kind::True => true.into_bound_py_any(py),
            Kind::Number => number(py, view.text()),
            Kind::String => Ok(self.string(view.text()).into_any()),
            Kind::Array => self.list(view),
            Kind::Object => self.dict(view),
        }
    }

    fn list(&mut self, view: View<'_>) -> PyResult<Bound<'py, PyAny>> {
        PyList::new(self.py, view.items().map(|item| Built(self.value(item)))).map(Bound::into_any)
    }

    fn dict(&mut self, view: View<'_>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        let dict = PyDict::new(self.py);
        for (key, member) in view.members() {
            let value = self.value(member)?;
            match self.known(key) {
                Some(key) => dict.set_item(key.bind_borrowed(py), value)?,
                None => dict.set_item(key, value)?,
            }
        }
        Ok(dict.into_any())
    }

    #[inline(always)]
    fn string(&mut self, text: &str) -> Bound<'py, PyString> {
        let py = self.py;
        self.known(text).map_or_else(|| PyString::new(py, text), |known| known.bind(py).clone())
    }

    #[inline(always)]
    fn known(&mut self, text: &str) -> Option<&Py<PyString>> {
        let key = short(text.as_bytes())?;
        let hash = (key.1 ^ key.2.rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - CACHE_BITS);
        let slot = &mut self.strings.as_mut()?[hash as usize];
        if slot.as_ref().is_none_or(|(known, _)| *known != key) {
            *slot = Some((key, PyString::new(self.py, text).unbind()));
        }
        slot.as_ref().map(|(_, string)| string)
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
