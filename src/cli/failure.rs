//! The command's errors and their exit codes.

use super::terminal;
use crate::Error;

/// The exit code for too little memory, or no device.
pub const NO_RESOURCES: u8 = 3;

pub type Fallible<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    Library(Error),
    Usage(String),
    Infeasible(String),
    NoResources(String),
    Other(String),
    /// The reader closed the pipe, as `head` does. This counts as success.
    ClosedPipe,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl Failure {
    /// Prints the failure and returns the exit code.
    pub fn report(self) -> u8 {
        let (code, message) = match self {
            Self::ClosedPipe => return 0,
            Self::Usage(message) => (2, message),
            Self::Infeasible(message) => (4, message),
            Self::NoResources(message) => (NO_RESOURCES, message),
            Self::Other(message) => (1, message),
            Self::Library(error @ (Error::OutOfMemory { .. } | Error::NoDevice(_))) => {
                (NO_RESOURCES, error.to_string())
            }
            Self::Library(
                error @ (Error::DeviceFailed(_) | Error::CheckFailed(_) | Error::Interrupted(_)),
            ) => (1, error.to_string()),
            Self::Library(error) => (2, error.to_string()),
        };
        terminal::note(&format!("error: {message}"));
        code
    }
}
