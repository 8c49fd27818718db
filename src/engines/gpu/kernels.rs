//! The kernels, their variants and their WGSL.

use std::fmt;

use super::params::{JOB_OFFSET, MOST_JOBS, MOST_LIGHT, MOST_TAPS, PARAMS_BYTES};
use super::rises::RUN;
use crate::dense::Width;

/// Invocations in a workgroup. Every adapter allows this many.
pub(super) const GROUP: u32 = 256;
/// Cells for each invocation of `row.wgsl`: one word of decision bits.
pub(super) const ROW_CELLS: u32 = 32;
/// Cells for each invocation of `group.wgsl`, and the alternatives whose loads it issues together.
pub(super) const GROUP_CELLS: u32 = 8;
pub(super) const GROUP_TAPS: u32 = 4;
/// The most items in a single-column walk. Each extra item doubles the loads.
pub(super) const MOST_PLAIN_FUSED: u32 = 4;
/// The bytes of a run that are packed at a time: one sector of a card's cache.
const PART_BYTES: u64 = 32;
/// Vectors of 16 bytes for each invocation of the copy.
pub(super) const COPY_VECTORS: u32 = 4;
/// The fewest loads that a walk's main loop issues together. Fewer do not hide memory latency.
const LOADS_IN_FLIGHT: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kernel {
    Walk { width: Width, fused: u32, columns: u32 },
    Light { width: Width, per_thread: u32 },
    Row { width: Width, record: bool },
    Group(Width),
    Split(Width),
    Rises { width: Width, packs: bool },
    Gather(Width),
    Copy,
}

/// Loads for one line of one walk.
pub(super) fn loads_per_line(fused: u32, columns: u32) -> u32 {
    let halo = u32::from(columns > 1);
    (columns + halo) << (fused - 1 - halo)
}

/// Lines in one turn of a walk's main loop. More than four would overflow a cell's index.
pub(super) fn batch_lines(fused: u32, columns: u32) -> u32 {
    LOADS_IN_FLIGHT.div_ceil(loads_per_line(fused, columns)).min(4)
}

impl Kernel {
    pub fn source(self) -> String {
        macro_rules! wgsl {
            ($($name:literal),+) => { concat!($(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),+) };
        }
        let rows = |width| match width {
            Width::Narrow => wgsl!("ledger", "cell32"),
            Width::Wide => wgsl!("ledger", "cell64"),
        };
        let mut unrolled = String::new();
        let (constants, rows, body) = match self {
            Self::Walk { width, fused, columns } => {
                let batch = batch_lines(fused, columns);
                let constants = format!(
                    "const FUSED = {fused}; const COLUMNS = {columns}; const BATCH = {batch}; \
                     const MOST_TAPS = {MOST_TAPS};"
                );
                unrolled.extend(wgsl!("window", "walk").split_inclusive('\n').flat_map(|line| {
                    let copies =
                        if line.contains("EACH") { columns + u32::from(columns > 1) } else { 1 };
                    (0..copies).rev().map(|column| line.replace("EACH", &column.to_string()))
                }));
                (constants, rows(width), &*unrolled)
            }
            Self::Light { width, per_thread } => (
                format!("const PER_THREAD = {per_thread}; const MOST_LIGHT = {MOST_LIGHT};"),
                rows(width),
                wgsl!("window", "light"),
            ),
            Self::Row { width, record } => {
                (format!("const RECORD = {record};"), rows(width), wgsl!("window", "row"))
            }
            Self::Group(width) => (
                format!("const CELLS = {GROUP_CELLS}u; const TAPS = {GROUP_TAPS}u;"),
                rows(width),
                wgsl!("group"),
            ),
            Self::Split(width) => (String::new(), rows(width), wgsl!("split")),
            Self::Rises { width, packs } => {
                let part = PART_BYTES / width.bytes();
                let constants =
                    format!("const PACKS = {packs}; const RUN = {RUN}; const PART = {part}u;");
                (constants, rows(width), wgsl!("rises"))
            }
            Self::Gather(width) => (String::new(), rows(width), wgsl!("gather")),
            Self::Copy => (format!("const BATCH = {COPY_VECTORS}u;"), "", wgsl!("copy")),
        };
        format!(
            "const GROUP = {GROUP}u; const MOST_JOBS = {MOST_JOBS}; const JOB_BYTES = {}; \
             {constants}\n{}{rows}{body}",
            PARAMS_BYTES - JOB_OFFSET,
            wgsl!("params")
        )
    }

    /// False for the light kernel, which fills its tile itself. Metal would clear it with one lane.
    pub fn needs_zeroed_workgroup_memory(self) -> bool {
        !matches!(self, Self::Light { .. })
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = |width: Width| 8 * width.bytes();
        match *self {
            Self::Walk { width, fused, columns } => {
                write!(f, "walk{} fused={fused} columns={columns}", bits(width))
            }
            Self::Light { width, per_thread } => {
                write!(f, "light{} cells={per_thread}", bits(width))
            }
            Self::Row { width, record } => {
                write!(f, "row{}{}", bits(width), if record { " decisions" } else { "" })
            }
            Self::Group(width) => write!(f, "group{}", bits(width)),
            Self::Split(width) => write!(f, "split{}", bits(width)),
            Self::Rises { width, packs } => {
                write!(f, "{}{}", if packs { "pack" } else { "unpack" }, bits(width))
            }
            Self::Gather(width) => write!(f, "gather{}", bits(width)),
            Self::Copy => f.write_str("copy"),
        }
    }
}

/// The shape of `walk.wgsl`, the kernel for heavy items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Walk {
    /// Items in one trip through memory.
    pub fused: u32,
    /// Columns for each invocation, where the items' weights allow more than one.
    pub columns: u32,
    /// The most lines in one invocation's walk.
    pub lines: u32,
}

impl Walk {
    /// Caps the columns at what fits a card's registers. Wide cells take twice as many.
    pub fn for_width(self, width: Width) -> Self {
        Self { columns: self.columns.min(if width == Width::Wide { 4 } else { 8 }), ..self }
    }
}

/// The variants that dense rows use on one adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variants {
    pub walk: Walk,
    /// Bytes of workgroup memory for each invocation of the light kernel; 0 for no such kernel.
    pub light_bytes: u32,
}

/// The candidates for tuning. The first of each list is the default, and fits any WebGPU adapter.
pub(super) const WALKS: [Walk; 5] = [
    Walk { fused: 4, columns: 4, lines: 32 },
    Walk { fused: 4, columns: 8, lines: 32 },
    Walk { fused: 3, columns: 4, lines: 32 },
    Walk { fused: 3, columns: 1, lines: 32 },
    Walk { fused: 2, columns: 1, lines: 32 },
];
pub(super) const LIGHT_BYTES: [u32; 3] = [56, 120, 0];

impl Default for Variants {
    fn default() -> Self {
        Self { walk: WALKS[0], light_bytes: LIGHT_BYTES[0] }
    }
}

impl fmt::Display for Walk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "walk fused={} columns={} lines={}", self.fused, self.columns, self.lines)
    }
}

impl fmt::Display for Variants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, light bytes={}", self.walk, self.light_bytes)
    }
}

impl Variants {
    /// The defaults, and then the same with each other walk and each other size of tile.
    pub fn all() -> impl Iterator<Item = Self> {
        let walks = WALKS.map(|walk| Self { walk, ..Self::default() });
        let tiles = LIGHT_BYTES.map(|light_bytes| Self { light_bytes, ..Self::default() });
        walks.into_iter().chain(tiles.into_iter().skip(1))
    }

    pub fn with_walk(name: &str) -> Option<Self> {
        Self::all().find(|it| it.to_string() == name)
    }

    /// The kernels that a Hirschberg solve can run.
    #[cfg(any(test, feature = "cli"))]
    pub fn kernels(self, width: Width) -> Vec<Kernel> {
        let Walk { fused, columns, .. } = self.walk.for_width(width);
        // The last few items of a row make a shorter walk, and awkward weights a single column.
        let walks = (1..=fused.min(MOST_PLAIN_FUSED))
            .map(|fused| (fused, 1))
            .chain((columns > 1).then_some((fused, columns)));
        let per_thread = self.light_bytes / width.bytes() as u32;
        walks
            .map(|(fused, columns)| Kernel::Walk { width, fused, columns })
            .chain((per_thread > 0).then_some(Kernel::Light { width, per_thread }))
            .chain([Kernel::Row { width, record: false }, Kernel::Split(width)])
            .chain([true, false].map(|packs| Kernel::Rises { width, packs }))
            .collect()
    }
}

#[cfg(test)]
pub(super) fn all_kernels() -> Vec<Kernel> {
    let mut kernels = vec![Kernel::Copy];
    for width in [Width::Narrow, Width::Wide] {
        for walk in WALKS {
            kernels.extend(
                LIGHT_BYTES
                    .into_iter()
                    .flat_map(|light_bytes| Variants { walk, light_bytes }.kernels(width)),
            );
        }
        kernels.extend([
            Kernel::Row { width, record: true },
            Kernel::Gather(width),
            Kernel::Group(width),
        ]);
    }
    kernels.sort_by_key(Kernel::to_string);
    kernels.dedup();
    kernels
}
