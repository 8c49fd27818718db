//! Python's numbers to decimals and back, with nothing lost.

use haversack::Decimal;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList};
use pyo3::{IntoPyObjectExt, intern};

/// The type that answers come back in: the latest of these among the numbers given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Int,
    Float,
    Decimal,
}

fn decimal_type(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    py.import(intern!(py, "decimal"))?.getattr(intern!(py, "Decimal"))
}

impl Kind {
    pub fn to_python(self, py: Python<'_>, number: Decimal) -> PyResult<Py<PyAny>> {
        match (self, number.to_u64()) {
            (Self::Int, Some(whole)) => whole.into_py_any(py),
            (Self::Float, _) => number.to_f64().into_py_any(py),
            (Self::Int, None) => {
                Ok(py.get_type::<PyInt>().call1((Self::Decimal.to_python(py, number)?,))?.unbind())
            }
            (Self::Decimal, _) => Ok(decimal_type(py)?.call1((number.to_string(),))?.unbind()),
        }
    }

    /// The same for a budget, which must still hold the selection that weighs exactly `number`.
    pub fn to_python_at_least(self, py: Python<'_>, number: Decimal) -> PyResult<Py<PyAny>> {
        let float = number.to_f64();
        match self == Self::Float && Decimal::try_from(float).is_ok_and(|read| read < number) {
            true => float.next_up().into_py_any(py),
            false => self.to_python(py, number),
        }
    }
}

/// Reads one number. `place` says where it stands, for a message.
pub fn read(number: &Bound<'_, PyAny>, place: impl Fn() -> String) -> PyResult<(Decimal, Kind)> {
    let py = number.py();
    let (decimal, kind) = if let Ok(float) = number.cast::<PyFloat>() {
        (Decimal::try_from(float.value()), Kind::Float)
    } else if let Ok(whole) = number.extract::<u64>() {
        (Ok(whole.into()), Kind::Int)
    } else {
        // Each of these prints exactly: negative and huge ints, Decimals, and NumPy's short floats.
        let kind = match () {
            () if number.is_instance(&decimal_type(py)?)? => Kind::Decimal,
            () if number.is_instance(&py.import("numbers")?.getattr("Integral")?)? => Kind::Int,
            () if number.is_instance(&py.import("numbers")?.getattr("Real")?)?
                && number.hasattr("dtype")? =>
            {
                Kind::Float
            }
            () => {
                let found = number.get_type().name()?;
                return Err(PyTypeError::new_err(format!(
                    "{} is a {found}; give an int, a float or a Decimal",
                    place()
                )));
            }
        };
        (number.str()?.to_cow()?.parse(), kind)
    };
    Ok((decimal.map_err(|error| PyValueError::new_err(format!("{}: {error}", place())))?, kind))
}

pub fn read_list(list: &Bound<'_, PyList>, name: &str) -> PyResult<(Vec<Decimal>, Kind)> {
    let (mut numbers, mut widest) = (Vec::with_capacity(list.len()), Kind::Int);
    let mut last_float = None;
    for (index, number) in list.iter().enumerate() {
        // A model's tensors come in runs of one size, and printing a float is the slow part.
        let float = number.cast::<PyFloat>().ok().map(|float| float.value());
        if float.is_some() && std::mem::replace(&mut last_float, float) == float {
            numbers.push(numbers[index - 1]);
            continue;
        }
        last_float = float;
        let (decimal, kind) = read(&number, || format!("the {name} at index {index}"))?;
        numbers.push(decimal);
        widest = widest.max(kind);
        if index % (1 << 16) == 0 {
            list.py().check_signals()?;
        }
    }
    Ok((numbers, widest))
}
