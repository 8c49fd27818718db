//! Counts of the work that went to a device.

use std::time::Duration;

/// What a solve asked of the GPU. These are counts, so with the same kernels and shards they are
/// the same on any adapter, except that a slow one has its dispatches cut smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceTraffic {
    /// Cell updates done on the device.
    pub cells: u64,
    /// Bytes of device memory read and written, as if the device had no cache.
    pub bytes: u64,
    /// As `bytes`, if each pass over a row read each cell only once: the traffic with a perfect cache.
    pub least_bytes: u64,
    /// Compute dispatches.
    pub dispatches: u64,
    /// Times that the host waited for data from the device.
    pub round_trips: u64,
    /// Buffers that were created. A solve that follows one of the same size needs none.
    pub buffers: u64,
    /// Only for benchmarks, and only where the device has timestamps.
    pub(crate) times: Option<DeviceTimes>,
}

/// The time that a device spent in kernels, and idle while waiting for allocations and for transfers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DeviceTimes {
    pub kernels: Duration,
    pub allocation: Duration,
    pub transfers: Duration,
}
