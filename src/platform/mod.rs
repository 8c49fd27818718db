//! What a solve has of the machine: time, memory and threads, and the limits on them.

mod control;
mod host;
mod locking;
pub(crate) mod memory;
mod traffic;
mod watch;
mod workers;

pub use control::{CancelToken, Control, Progress};
pub(crate) use host::Host;
pub(crate) use locking::lock;
pub(crate) use traffic::DeviceTimes;
pub use traffic::DeviceTraffic;
pub(crate) use watch::{CELLS_PER_WORK, REPORT_EVERY, Watch};
pub(crate) use workers::Workers;
