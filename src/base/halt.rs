//! Ending a method early.

use super::error::Error;
use super::status::Status;

/// Why a method did not finish.
#[derive(Debug)]
pub(crate) enum Halt {
    Stopped(Status),
    Failed(Error),
}

pub(crate) type Flow<T> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Stopped(status) => Self::Interrupted(status),
            Halt::Failed(error) => error,
        }
    }
}

/// Turns running out of memory into `None`, for callers that can go on with another method.
pub(crate) fn unless_full<T>(outcome: Flow<T>) -> Flow<Option<T>> {
    match outcome {
        Err(Halt::Failed(Error::OutOfMemory { .. })) => Ok(None),
        other => other.map(Some),
    }
}
