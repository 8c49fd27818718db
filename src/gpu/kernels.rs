//! The kernels' variants, their WGSL, and the parameters that they share.

use bytemuck::{Pod, Zeroable};

use crate::dense::Width;

/// Items that one dispatch can carry.
pub(super) const MOST_ITEMS: usize = 28;
/// Workgroups in a split's reduction, at most.
pub(super) const PARTIALS: u32 = 1024;
/// Invocations in a workgroup, for the kernels where tuning does not choose.
pub(super) const GROUP: u32 = 256;
/// Cells for each invocation of the plain kernel: one word of decisions.
pub(super) const ROW_CELLS: u32 = 32;

/// See `shaders/params.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Params {
    pub begin: i32,
    pub end: i32,
    pub origin: i32,
    pub shard: i32,
    pub own_top: i32,
    pub upper_top: i32,
    pub read_from: i32,
    pub kept_from: i32,
    pub first_group: u32,
    pub count: u32,
    pub lines: u32,
    pub slot: u32,
    pub plateau: u64,
    pub base: u64,
    /// Shift and value.
    pub items: [[u64; 2]; MOST_ITEMS],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kernel {
    Row { width: Width, record: bool },
    Walk { width: Width, fused: u32, group: u32, vectors: bool },
    Light { width: Width, per_thread: u32 },
    Split(Width),
    Finish,
    Tiles,
}

impl Kernel {
    pub fn entry_point(self) -> &'static str {
        if self == Self::Finish { "finish" } else { "main" }
    }

    pub fn source(self) -> String {
        macro_rules! wgsl {
            ($($name:literal),+) => { concat!($(include_str!(concat!("../../shaders/", $name, ".wgsl"))),+) };
        }
        let access = |width| match width {
            Width::Narrow => wgsl!("ledger", "cell32", "access"),
            Width::Wide => wgsl!("ledger", "cell64", "access"),
        };
        let (mut group, mut fused, mut per_thread) = (GROUP, 0, 0);
        let (access, body) = match self {
            Self::Row { width, .. } => (access(width), wgsl!("row")),
            Self::Walk { width, fused: items, group: size, vectors } => {
                (fused, group) = (items, size);
                (
                    if vectors { wgsl!("ledger", "access_vec4") } else { access(width) },
                    wgsl!("walk"),
                )
            }
            Self::Light { width, per_thread: cells } => {
                per_thread = cells;
                (access(width), wgsl!("light"))
            }
            Self::Split(width) => (access(width), wgsl!("split")),
            Self::Finish => (access(Width::Narrow), wgsl!("split")),
            Self::Tiles => ("", wgsl!("tiles")),
        };
        let record = matches!(self, Self::Row { record: true, .. });
        format!(
            "const GROUP = {group}u;\nconst FUSED = {fused}u;\nconst PER_THREAD = {per_thread}u;\n\
             const RECORD = {record};\nconst PARTIALS = {PARTIALS}u;\n{}{access}{body}",
            wgsl!("params")
        )
    }
}

/// The variants that dense rows use on one adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variants {
    /// Items in one walk: 2 or 3.
    pub fused: u32,
    /// Strides in one invocation's walk.
    pub lines: u32,
    pub group: u32,
    /// Whether to move four cells at a time where an item's weight allows it.
    pub vectors: bool,
    /// Bytes of workgroup memory for each invocation of the light kernel; 0 for no such kernel.
    pub light_bytes: u32,
}

impl Default for Variants {
    /// For solves too short to repay tuning. These fit WebGPU's least limits.
    fn default() -> Self {
        Self { fused: 2, lines: 16, group: GROUP, vectors: false, light_bytes: 56 }
    }
}
