//! What a solve has of the machine: time, memory and threads, and the limits on them. All code
//! that differs between targets is here.

mod control;
mod host;
mod locking;
pub(crate) mod memory;
#[cfg(feature = "cli")]
pub(crate) mod process;
pub(crate) mod processor;
mod traffic;
mod watch;
mod workers;

pub use control::{CancelToken, Control, Progress};
pub(crate) use host::Host;
pub(crate) use locking::lock;
pub(crate) use traffic::DeviceTimes;
pub use traffic::DeviceTraffic;
pub(crate) use watch::{CELLS_PER_WORK, REPORT_EVERY, Watch};
// The standard library's own, except in a browser, where that has no clock.
pub(crate) use web_time::Instant;
pub(crate) use workers::Workers;

#[cfg(feature = "gpu")]
pub(crate) const IS_LINUX: bool = cfg!(target_os = "linux");
