//! The GPU adapters that a solver can use.

use std::fmt;

/// What kind of device an adapter is, fastest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AdapterKind {
    /// A card with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A virtual GPU, or one that does not say.
    Other,
    /// A driver that runs on the CPU, such as lavapipe. It says nothing of a GPU's speed.
    Software,
}

impl fmt::Display for AdapterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Discrete => "discrete",
            Self::Integrated => "integrated",
            Self::Other => "other",
            Self::Software => "software",
        })
    }
}

/// A GPU adapter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Adapter {
    /// Its place in [`adapters`].
    pub index: usize,
    /// The name that its driver gives.
    pub name: String,
    /// What kind of device it is.
    pub kind: AdapterKind,
    /// `vulkan`, `metal` or `dx12`.
    pub api: String,
    /// The driver and its version.
    pub driver: String,
    /// The largest storage binding. Longer rows are sharded.
    pub max_binding_bytes: u64,
}

/// Every adapter, best first. Empty without a driver, or without the `gpu` feature.
///
/// ```
/// for (index, adapter) in haversack::adapters().iter().enumerate() {
///     assert_eq!(adapter.index, index);
///     println!("{} ({})", adapter.name, adapter.kind);
/// }
/// ```
pub fn adapters() -> Vec<Adapter> {
    #[cfg(feature = "gpu")]
    return crate::gpu::adapters();
    #[cfg(not(feature = "gpu"))]
    Vec::new()
}

/// What a short measurement of a back end found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// The adapter's name, or a description of the CPU path.
    pub device: String,
    /// Dense 32-bit cell updates for each second.
    pub cells_per_second: f64,
    /// Bytes read plus bytes written for each second of copying, far out of cache.
    pub copy_bytes_per_second: f64,
    /// The kernel variants that were fastest, for people to read.
    pub kernels: String,
}
