//! The GPU adapters that a solver can use.

/// What kind of device an adapter is, fastest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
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

/// A GPU adapter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Adapter {
    /// Its place in [`adapters`](crate::adapters).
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
    /// Why a solve may not use it, or only if it is named: `CUDA_VISIBLE_DEVICES` excludes it, or
    /// cannot be matched to it.
    pub restriction: Option<String>,
}

/// What a short measurement of a back end found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// The adapter's name, or a description of the CPU path.
    pub device: String,
    /// Dense 32-bit cell updates for each second.
    pub cells_per_second: f64,
    /// Bytes read plus bytes written per second, in a copy far larger than the cache.
    pub copy_bytes_per_second: f64,
    /// The kernel variants that were fastest, for people to read.
    pub kernels: String,
    /// Each variant that was tried on a GPU. The CPU has none.
    pub variants: Vec<KernelRate>,
}

/// One kernel variant's speed on a trial row. Variants for light items use a different row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelRate {
    /// The variant, for people to read. Its wording may change.
    pub kernel: String,
    /// Dense 32-bit cell updates for each second.
    pub cells_per_second: f64,
}
