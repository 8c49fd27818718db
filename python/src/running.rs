//! Runs solves without the GIL, where Ctrl-C can still stop them.

use std::sync::OnceLock;

use haversack::{CancelToken, Control, Error};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTimeoutError, PyValueError};
use pyo3::prelude::*;

use crate::DeviceError;

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::NoDevice(_) | Error::DeviceFailed(_) => DeviceError::new_err(message),
        Error::Interrupted(_) => PyTimeoutError::new_err(message),
        Error::CheckFailed(_) => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// Runs `work`. An exception from a signal handler or from `progress` cancels it and is raised.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(Control<'_>) -> haversack::Result<T> + Send,
) -> PyResult<T> {
    let (token, raised) = (CancelToken::new(), OnceLock::new());
    let outcome = py.detach(|| {
        work(Control::new().cancel_token(&token).on_progress(|now| {
            let called = Python::attach(|py| {
                py.check_signals()?;
                let arguments = (now.elapsed.as_secs_f64(), now.cells, now.fraction, now.gap);
                progress
                    .filter(|_| !token.is_cancelled())
                    .map_or(Ok(()), |progress| progress.call1(py, arguments).map(drop))
            });
            if let Err(error) = called {
                raised.get_or_init(|| error);
                token.cancel();
            }
        }))
    });
    raised.into_inner().map_or_else(|| outcome.map_err(exception), Err)
}
