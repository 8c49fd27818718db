//! What a solve cost.

use std::time::Duration;

use crate::base::Label;
use crate::{Algorithm, Backend, DeviceTraffic, MethodKind};

/// How a solution was found, and at what cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// The algorithm that was asked for.
    pub algorithm: Algorithm,
    /// The method that ended the solve, for people to read. Its wording may change.
    pub method: &'static str,
    /// The kind of that method, for programs to read.
    pub method_kind: MethodKind,
    /// The back end that the solve had for its rows; never [`Backend::Auto`].
    pub backend: Backend,
    /// The adapter's name, or a description of the CPU path.
    pub device: String,
    /// Wall-clock time, opening the device and verifying included.
    pub elapsed: Duration,
    /// Cell updates really done. A state of a pruned row counts as one.
    pub cells: u64,
    /// The most host memory that the solve reserved at once.
    pub peak_bytes: u64,
    /// The GPU's share of the work.
    pub traffic: DeviceTraffic,
    /// Whether an independent method confirmed the optimum.
    pub verified: bool,
}

impl Stats {
    pub(crate) fn label(&self) -> Label {
        Label(self.method, self.method_kind)
    }
}
