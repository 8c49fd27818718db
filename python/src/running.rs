//! Runs solves without the GIL, where Ctrl-C can still stop them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use haversack::{CancelToken, Control, Error};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTimeoutError, PyValueError};
use pyo3::prelude::*;

use crate::DeviceError;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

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
    work: impl FnOnce(&Control<'_>) -> haversack::Result<T> + Send,
) -> PyResult<T> {
    let (token, raised) = (CancelToken::new(), OnceLock::new());
    let outcome = py.detach(|| {
        work(&Control::new().cancel_token(&token).on_progress(|now| {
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

/// Runs `job` on each index below `count`, on `threads` threads. The first failure ends the batch.
pub fn in_parallel<T: Send + Sync>(
    py: Python<'_>,
    count: usize,
    threads: usize,
    job: impl Fn(usize, &Control<'_>) -> haversack::Result<T> + Sync,
) -> PyResult<Vec<T>> {
    let (token, raised, next) = (CancelToken::new(), OnceLock::new(), AtomicUsize::new(0));
    let results: Vec<OnceLock<T>> = (0..count).map(|_| OnceLock::new()).collect();
    let fail = |error: PyErr| {
        raised.get_or_init(|| error);
        token.cancel();
    };
    let work = || {
        let control = Control::new().cancel_token(&token);
        let mut indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        while let Some(index) =
            indices.next().filter(|&index| index < count && !token.is_cancelled())
        {
            match job(index, &control) {
                Ok(result) => drop(results[index].set(result)),
                Err(error) => fail(exception(error)),
            }
        }
    };
    py.detach(|| {
        std::thread::scope(|scope| {
            // Nothing is sent: the channel closes when the last worker ends.
            let (alive, ended) = mpsc::channel::<()>();
            for (worker, alive) in std::iter::repeat_n(alive, threads.min(count)).enumerate() {
                let spawned = std::thread::Builder::new().spawn_scoped(scope, || {
                    work();
                    drop(alive);
                });
                if let (0, Err(error)) = (worker, spawned) {
                    fail(error.into());
                }
            }
            while ended.recv_timeout(SIGNAL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals()).unwrap_or_else(fail);
            }
        });
    });
    raised
        .into_inner()
        .map_or_else(|| Ok(results.into_iter().filter_map(OnceLock::into_inner).collect()), Err)
}
