//! The crate's error type.

use super::bytes::Bytes;
use super::status::Status;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a problem was refused or a solve failed. Every message says what to do about it.
///
/// ```
/// use haversack::{Error, Problem};
/// let refused = Problem::new([u64::MAX, 1], [1, 1], 2);
/// assert!(matches!(refused, Err(Error::ValueOverflow)));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two lists that describe the same items differ in length.
    #[error(
        "{values} values but {found} {list}: index {} has no partner; give one of each for every item",
        .values.min(.found)
    )]
    #[non_exhaustive]
    LengthMismatch {
        /// How many values there are.
        values: usize,
        /// The other list's name.
        list: &'static str,
        /// The other list's length.
        found: usize,
    },

    /// One item cannot be part of a problem or a selection.
    #[error("item at index {index}: {reason}")]
    #[non_exhaustive]
    InvalidItem {
        /// The item's index, from 0.
        index: usize,
        /// What is wrong with it.
        reason: String,
    },

    /// A number, a capacity or a setting is out of range or malformed.
    #[error("{0}")]
    InvalidArgument(String),

    /// Whole values, or values in vast quantities, add up to more than 64 bits hold.
    #[error(
        "the values add up to more than 2^64 - 1, and whole values are never rounded; scale them down, or lower the quantities"
    )]
    ValueOverflow,

    /// A file could not be read as a problem.
    #[error("{file}{}: {message}", .line.map(|line| format!(":{line}")).unwrap_or_default())]
    #[non_exhaustive]
    Input {
        /// The file's name.
        file: String,
        /// The line (or a sheet's row), from 1, where one is to blame.
        line: Option<u64>,
        /// What was found, and how to fix it.
        message: String,
    },

    /// The work needs more memory than the limit allows.
    #[error(
        "this needs {} of memory but the limit is {}{}; {advice}",
        Bytes(*.need),
        Bytes(*.limit),
        .set_by.map(|what| format!(", which is what {what} leaves")).unwrap_or_default()
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// Bytes needed.
        need: u64,
        /// Bytes allowed.
        limit: u64,
        /// What sets the limit, such as `ulimit -v`, unless it is the caller's own. For people to read.
        set_by: Option<&'static str>,
        /// What to do about it.
        advice: &'static str,
    },

    /// No GPU adapter could be opened.
    #[error("no GPU to use: {0}; the cpu back end needs none")]
    NoDevice(String),

    /// The device was lost, ran out of memory or returned a wrong result.
    #[error("the GPU failed: {0}; use the cpu back end, or auto, which goes on without the GPU")]
    DeviceFailed(String),

    /// The time limit, the work limit or a cancellation ended work that has no partial answer.
    #[error("stopped before the answer was complete ({0}); allow more time or work")]
    Interrupted(Status),

    /// A result failed its check. This is a bug in haversack or a hardware fault.
    #[error("a result failed its check: {0}; please report this, and try the reference back end")]
    CheckFailed(String),
}
