//! Chooses the kernel for a row's next few items, and lays its work out over one shard.

use super::kernels::{GROUP, Kernel, MOST_PLAIN_FUSED, ROW_CELLS, Variants, Walk, loads_per_line};
use super::params::{Job, LightJob, MOST_LIGHT, RowJob, Step, Tap, WalkJob, Window};
use crate::dense::{Stage, Width};

/// The least stride for a multi-column walk, which is mostly edge below it. Tests allow any.
const LEAST_STRIDE: u64 = if cfg!(test) { 1 } else { 1 << 14 };
/// The least distance between an invocation's columns. Below a warp's width, loads do not coalesce.
const LEAST_SKEW: u64 = 32;
/// A line's last block of columns is partly idle, so a line must hold at least this many.
const LEAST_BLOCKS: u64 = 4;
/// The fewest lines in a walk. Each first reads the lines below it, which fewer would not repay.
const LEAST_LINES: u64 = 16;
/// Walks are shortened until there are this many: twice what the largest cards run at once.
const ENOUGH_WALKS: u64 = 1 << 19;

/// A few consecutive stages that one kernel does together.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    pub stages: &'a [Stage],
    method: KernelChoice,
    width: Width,
}

#[derive(Clone, Copy)]
enum KernelChoice {
    Walk(Walk),
    Light { per_thread: u32 },
    Row { record: bool },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Launch {
    pub kernel: Kernel,
    pub job: Job,
    pub groups: u32,
    /// Device memory read and written, counting no cache.
    pub bytes: u64,
    /// The same if every cell were read once, as with a perfect cache.
    pub least_bytes: u64,
}

impl Launch {
    /// A launch that moves each of its bytes once.
    pub fn new(kernel: Kernel, job: Job, groups: u32, bytes: u64) -> Self {
        Self { kernel, job, groups, bytes, least_bytes: bytes }
    }
}

impl<'a> Update<'a> {
    /// Groups as many of the first `stages` as one kernel can fuse, for shards of `shard` cells.
    pub fn first_of(
        stages: &'a [Stage],
        width: Width,
        record: bool,
        variants: Variants,
        shard: u64,
    ) -> Self {
        // Fused items read only from the output's shard and the one below.
        let within = |most: usize, weight: u64| {
            let mut room = weight.min(shard);
            let fits =
                |stage: &&Stage| room.checked_sub(stage.weight).map(|left| room = left).is_some();
            stages.iter().take(most).take_while(fits).count()
        };
        let (walk, per_thread) =
            (variants.walk.for_width(width), variants.light_bytes / width.bytes() as u32);
        // At least half of the light kernel's tile is its own, and the rest is halo.
        let light = within(MOST_LIGHT, (GROUP * per_thread / 2).into());
        // `Frame::new` deals runs of near-equal weights from the heavy end, so align walks to that
        // end too. A walk that spanned two runs would have loads too far apart for the cache.
        let walked = within((stages.len() - 1) % walk.fused as usize + 1, u64::MAX);
        let (method, count) = if record || walked == 0 {
            (KernelChoice::Row { record }, 1)
        } else if light > walk.fused as usize {
            (KernelChoice::Light { per_thread }, light)
        } else {
            // Without a second item in registers, the loads double with each that is added.
            let is_skewed = walked == walk.fused as usize
                && skewed_item(&stages[..walked], walk.columns).is_some();
            let count = if is_skewed { walked } else { walked.min(MOST_PLAIN_FUSED as usize) };
            (KernelChoice::Walk(if is_skewed { walk } else { Walk { columns: 1, ..walk } }), count)
        };
        Self { stages: &stages[..count], method, width }
    }

    /// The whole shards by which its reads are shifted. Only `row.wgsl` supports more than 0.
    pub fn shards_down(&self, shard: u64) -> u64 {
        let is_row = matches!(self.method, KernelChoice::Row { .. });
        if is_row { self.stages[0].weight / shard } else { 0 }
    }

    /// The launch for one shard, in a dispatch that `together` rows share.
    pub fn launch(&self, window: Window, shard: u64, together: u64) -> Launch {
        let (width, length) = (self.width, (window.end - window.begin) as u64);
        let steps = self.stages.iter().map(step);
        let (kernel, job, groups, reads) = match self.method {
            KernelChoice::Walk(walk) => {
                let (job, reads) = lay_out_walk(window, self.stages, walk, together);
                let groups = (job.bands as u64 * job.walks as u64).div_ceil(GROUP.into());
                let (fused, columns) = (self.stages.len() as u32, walk.columns);
                (Kernel::Walk { width, fused, columns }, Job::Walk(job), groups, reads)
            }
            KernelChoice::Light { per_thread } => {
                let halo: u64 = steps.clone().map(|step| step.shift).sum();
                let count = self.stages.len() as u32;
                let mut job = LightJob { window, count, halo: halo as i32, ..LightJob::default() };
                job.items.iter_mut().zip(steps).for_each(|(item, step)| *item = step);
                let groups = length.div_ceil(u64::from(GROUP * per_thread) - halo);
                let reads = length + groups * halo;
                (Kernel::Light { width, per_thread }, Job::Light(job), groups, reads)
            }
            KernelChoice::Row { record } => {
                let item =
                    Step { shift: self.stages[0].weight % shard, value: self.stages[0].value };
                let job = Job::Row(RowJob { window, item, first_word: 0 });
                let groups = length.div_ceil((GROUP * ROW_CELLS).into());
                (Kernel::Row { width, record }, job, groups, 2 * length)
            }
        };
        let [bytes, least_bytes] = [reads + length, 2 * length].map(|cells| cells * width.bytes());
        Launch { kernel, job, groups: groups as u32, bytes, least_bytes }
    }
}

/// The item that passes between columns in registers, as an index from the second lightest. It is
/// the heaviest that qualifies, since its loads would be the least likely to hit the cache.
fn skewed_item(stages: &[Stage], columns: u32) -> Option<usize> {
    if columns == 1 {
        return None;
    }
    let mut weights: Vec<u64> = stages.iter().map(|stage| stage.weight).collect();
    weights.sort_unstable();
    if weights[0] < LEAST_STRIDE {
        return None;
    }
    let skews = LEAST_SKEW..=weights[0] / (LEAST_BLOCKS * u64::from(columns));
    weights[1..].iter().rposition(|weight| skews.contains(&(weight - weights[0])))
}

/// The job, and the cells that it reads. See `shaders/walk.wgsl`.
fn lay_out_walk(window: Window, stages: &[Stage], walk: Walk, together: u64) -> (WalkJob, u64) {
    let mut items: Vec<Step> = stages.iter().map(step).collect();
    let (fused, length) = (items.len() as u32, (window.end - window.begin) as u64);
    items.sort_by_key(|item| item.shift);
    let stride = items.remove(0);
    items.iter_mut().for_each(|item| item.shift -= stride.shift);
    let (line, reach) =
        (stride.shift.min(length), items.iter().map(|item| item.shift).sum::<u64>());

    let columns = walk.columns;
    let skew =
        skewed_item(stages, columns).map_or(Step { shift: 1, value: 0 }, |at| items.remove(at));
    let mut taps = WalkJob::default().taps;
    for (bit, item) in items.iter().enumerate() {
        for subset in 0..1 << bit {
            let Tap { offset, value } = taps[subset];
            taps[subset | 1 << bit] =
                Tap { offset: offset - item.shift as i64, value: value + item.value };
        }
    }

    let walks = line.div_ceil(u64::from(columns) * skew.shift) * skew.shift;
    let all_lines = length.div_ceil(stride.shift);
    let lines =
        (all_lines * walks * together / ENOUGH_WALKS).max(LEAST_LINES).min(walk.lines.into());
    let bands = ((all_lines + lines / 2) / lines).max(1);
    // A line reads from `reach` below its place to `span` above it.
    let (reach, span) = (reach as i32, (columns - 1) as i32 * skew.shift as i32);
    let job = WalkJob {
        window,
        stride,
        skew,
        taps,
        bands: bands as i32,
        lines: all_lines.div_ceil(bands) as i32,
        walks: walks as i32,
        padding: 0,
        lower_interior: [
            window.origin.max(-window.lower_cells) + reach,
            (window.upper_top + 1).min(0) - span,
        ],
        own_interior: [
            window.kept_from.max(window.origin.max(0) + reach),
            window.end.min(window.own_top + 1) - span,
        ],
    };
    // Below a walk, only loads whose offers reach it are made: on average (fused + 1) / 2 lines.
    // Those below the row's start all hit one cell, and so are not counted.
    let is_grounded = window.begin - window.origin < stride.shift as i32;
    let lead_in = (bands - u64::from(is_grounded)) * line * u64::from(fused + 1) / 2;
    let reads = (length + lead_in) * u64::from(loads_per_line(fused, columns)) / u64::from(columns);
    (job, reads)
}

fn step(stage: &Stage) -> Step {
    Step { shift: stage.weight, value: stage.value }
}
