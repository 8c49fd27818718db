//! Frames' dispatches as plain data, so that they can be counted and tested with no device.

use std::collections::VecDeque;
use std::ops::Range;

use super::kernels::{GROUP, Kernel, ROW_CELLS, Variants};
use super::params::{GatherJob, Job, MOST_JOBS, SplitJob, Window};
use super::rises::{RUN, Rises};
use super::sharding::{Sharding, places_for};
use super::update::{Launch, Update};
use crate::dense::{Frame, Stage, Width, stages};

/// The most cells in a split's dispatch. This keeps it short, and its loop far below the 65,535
/// iterations at which lavapipe silently stops.
pub(super) const MOST_SPLIT_CELLS: u64 = 1 << 26;
/// A split has a workgroup for each this many cells, up to about as many as a card runs at once.
const SPLIT_GROUP_CELLS: u64 = 32 * GROUP as u64;
const MOST_SPLIT_GROUPS: u64 = 1024;
/// A sweep's wanted cells are kept in buffers of this many, which any adapter can bind.
pub(super) const WANTED_PER_BUFFER: usize = if cfg!(test) { 1 << 12 } else { 1 << 20 };

/// One shard of one version of a row: the unit that moves between device and host. Short rows lie
/// side by side in two pages, and ping-pong between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Page {
    row: u32,
    pub shard: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Dispatch {
    /// One kernel's work on one row, or on several that share their pages.
    pub launches: Vec<Launch>,
    /// `own`, `upper` and `lower`, which are read, and `next`. `None` where no cell matters.
    pub pages: [Option<Page>; 4],
    /// Updates of cells inside the band.
    pub cells: u64,
}

/// A version of a row: the positions that are stored, the lowest that matters, and the value above.
#[derive(Clone, Debug, Default)]
struct ShardedRow {
    id: u32,
    /// The place of cell 0, which is not 0 where rows share their pages.
    origin: u64,
    stored: Range<u64>,
    low: u64,
    plateau: u64,
}

/// Records frames whose cells have one width.
pub(super) struct Recorder {
    width: Width,
    /// Cells in a shard.
    shard: u64,
    sharding: Sharding,
    variants: Variants,
    /// The number of rows that lie side by side in the same pages.
    together: u64,
    versions: u32,
    list: Vec<Dispatch>,
}

/// Where one stage's decisions for one shard are.
pub(super) struct DecisionSpan {
    pub stage: usize,
    pub cells: Range<u64>,
    pub first_word: usize,
}

impl DecisionSpan {
    pub fn took(&self, words: &[u32], x: u64) -> bool {
        let (index, group) = ((x - self.cells.start) as usize, GROUP as usize);
        let word = index / (group * ROW_CELLS as usize) * group + index % group;
        words[self.first_word + word] >> (index / group % ROW_CELLS as usize) & 1 == 1
    }
}

/// The number of workgroups, each with one candidate split, that reduce a row of this many cells.
pub(super) fn candidates_for(cells: u64) -> u32 {
    cells.div_ceil(SPLIT_GROUP_CELLS).min(MOST_SPLIT_GROUPS) as u32
}

impl Recorder {
    pub fn new(width: Width, sharding: Sharding, variants: Variants) -> Self {
        let shard = sharding.shard_bytes / width.bytes();
        Self { width, shard, sharding, variants, together: 1, versions: 0, list: Vec::new() }
    }

    /// Computes both halves' rows in turn, and reduces them into the ledger's `candidates`. If the
    /// two rows do not fit, the left is kept delta-coded while the right is computed.
    pub fn split(mut self, frame: &Frame, candidates: Range<u32>) -> Vec<Dispatch> {
        let [left, right] = frame.half_stages().map(Vec::from_iter);
        let mut left = self.row(&left, 0, false);
        let rises = self.sharding.rises_for(frame);
        let parts = rises.map(|rises| self.pack(&left, rises)).unwrap_or_default();
        let right = self.row(&right, 0, false);
        if rises.is_none() {
            self.pair(&left, left.low..left.stored.end, Some((&right, frame)), &candidates);
        }
        left.id = self.next_id();
        for (cells, mut launch) in parts {
            launch.kernel = Kernel::Rises { width: self.width, packs: false };
            self.push(launch, [None, None, None, left.page(cells.start / self.shard, self.shard)]);
            self.pair(&left, cells, Some((&right, frame)), &candidates);
        }
        self.list
    }

    /// As [`Self::split`], for frames whose rows fit one shard together and can share dispatches.
    pub fn split_together(mut self, frames: &[(&Frame, Range<u32>)]) -> Vec<Dispatch> {
        self.together = 2 * frames.len() as u64;
        let (mut origin, mut rows, mut splits) = (0, Vec::new(), Vec::new());
        for (frame, candidates) in frames {
            let [left, right] = frame.half_stages().map(|stages| {
                self.versions = 0;
                let row = self.row(&Vec::from_iter(stages), origin, false);
                origin += places_for(frame) / 2;
                rows.push(std::mem::take(&mut self.list).into());
                row
            });
            self.pair(&left, left.low..left.stored.end, Some((&right, frame)), candidates);
            splits.push(std::mem::take(&mut self.list).into());
        }
        [rows, splits].into_iter().flat_map(interleave).collect()
    }

    /// One row over the frame's table order with its decisions, and its last cell into candidate 0.
    /// The spans are in the order of the stages and then of their cells.
    pub fn table(mut self, frame: &Frame) -> (Vec<Dispatch>, Vec<DecisionSpan>) {
        let stages: Vec<Stage> = stages(&frame.table_order(), &[], frame.capacity).collect();
        let (row, mut words) = (self.row(&stages, 0, true), 0);
        let span = |dispatch: &Dispatch| {
            let (launch, page) = (&dispatch.launches[0], dispatch.pages[3]?);
            let Job::Row(job) = launch.job else { return None };
            let [begin, end] =
                [job.window.begin, job.window.end].map(|x| page.shard * self.shard + x as u64);
            let first_word = words;
            words += (launch.groups * GROUP) as usize;
            Some(DecisionSpan { stage: page.row as usize - 1, cells: begin..end, first_word })
        };
        let mut spans: Vec<DecisionSpan> = self.list.iter().filter_map(span).collect();
        spans.sort_unstable_by_key(|span| (span.stage, span.cells.start));
        self.pair(&row, row.low..row.stored.end, None, &(0..1));
        (self.list, spans)
    }

    /// Computes one row and gathers its `wanted` cells, which ascend. The split kernel then reads
    /// the whole row against zeros, only to balance the checksum.
    pub fn sweep(mut self, stages: &[Stage], wanted: &[u64], candidates: u32) -> Vec<Dispatch> {
        let (row, mut first) = (self.row(stages, 0, false), 0);
        for cells in self.by_shard(row.low..row.stored.end) {
            // Gather first, so that the checksum's later read also covers these cells.
            let page = row.page(cells.start / self.shard, self.shard);
            let end = wanted.partition_point(|&cell| cell < cells.end);
            while first < end {
                let count = (end - first).min(WANTED_PER_BUFFER - first % WANTED_PER_BUFFER) as u32;
                let job = Job::Gather(GatherJob { first: first as u32, count });
                let (kernel, groups) = (Kernel::Gather(self.width), count.div_ceil(GROUP));
                self.push(self.launch(kernel, job, groups, count.into()), [page, None, None, None]);
                first += count as usize;
            }
            self.pair(&row, cells, None, &(0..candidates));
        }
        self.list
    }

    /// The id for a row's next version: a new one or, for rows side by side, 0 and 1 in turn.
    fn next_id(&mut self) -> u32 {
        self.versions += 1;
        if self.together > 1 { self.versions % 2 } else { self.versions }
    }

    fn row(&mut self, mut stages: &[Stage], origin: u64, record: bool) -> ShardedRow {
        let mut source =
            ShardedRow { origin, stored: origin..origin, low: origin, ..ShardedRow::default() };
        while !stages.is_empty() {
            let (mut updates, mut held) = (Vec::new(), 0);
            while !stages.is_empty() {
                let update =
                    Update::first_of(stages, self.width, record, self.variants, self.shard);
                // An update pins its source's shards, from the current one to the lowest it reads.
                held += update.shards_down(self.shard) + 1;
                if held > self.sharding.depth() && !updates.is_empty() {
                    break;
                }
                let last = stages[update.stages.len() - 1];
                stages = &stages[update.stages.len()..];
                // Starting at the source's low, not this row's, lets the checksum see all of it.
                let (stored, low) = (source.low..origin + last.high + 1, origin + last.low);
                let plateau = last.plateau + last.value;
                let row = ShardedRow { id: self.next_id(), origin, stored, low, plateau };
                updates.push((update, std::mem::replace(&mut source, row.clone()), row));
            }
            let lowest = updates[0].2.stored.start;
            let mut shards =
                Vec::from_iter(lowest / self.shard..=(source.stored.end - 1) / self.shard);
            // Going down, each source shard is free as soon as its successor is written. A streamed
            // row goes up instead, so that a shard gets several updates for each trip over the bus.
            if !self.sharding.is_streamed() {
                shards.reverse();
            }
            for index in shards {
                for (update, from, to) in &updates {
                    if to.page(index, self.shard).is_some() {
                        self.list.push(self.update(update, from, to, index));
                    }
                }
            }
        }
        source
    }

    /// The dispatch that makes shard `index` of row `to`.
    fn update(
        &self,
        update: &Update<'_>,
        from: &ShardedRow,
        to: &ShardedRow,
        index: u64,
    ) -> Dispatch {
        let (shard, shards_down) = (self.shard, update.shards_down(self.shard));
        let [own, upper, lower] = [0, shards_down, shards_down + 1]
            .map(|down| from.page(index.checked_sub(down)?, shard));
        // A cell's offset from the start of shard `of`, clamped where kernels see no difference.
        let place = |cell: i128, of: i128| {
            (cell - of * i128::from(shard)).clamp(-1 - i128::from(shard), shard.into()) as i32
        };
        let (own_at, upper_at) = (i128::from(index), i128::from(index) - i128::from(shards_down));
        let top = i128::from(from.stored.end) - 1;
        let window = Window {
            begin: place(to.stored.start.into(), own_at).max(0),
            end: place(to.stored.end.into(), own_at),
            origin: place(to.origin.into(), upper_at).max(-(shard as i32)),
            own_top: place(top, own_at).min(shard as i32 - 1),
            upper_top: place(top, upper_at).min(shard as i32 - 1),
            kept_from: place(to.low.into(), own_at),
            plateau: from.plateau,
            lower_cells: lower.map_or(1, |_| shard as i32),
            padding: [0; 3],
        };
        let start = index * shard;
        let in_band = |stage: &Stage| {
            (stage.high + 1).min(start + shard).saturating_sub(stage.first().max(start))
        };
        Dispatch {
            launches: vec![update.launch(window, shard, self.together)],
            pages: [own, upper, lower, to.page(index, shard)],
            cells: update.stages.iter().map(in_band).sum(),
        }
    }

    /// `places`, cut where shards end.
    fn by_shard(&self, places: Range<u64>) -> impl Iterator<Item = Range<u64>> + use<> {
        let shard = self.shard;
        (places.start / shard..places.end.div_ceil(shard))
            .map(move |index| places.start.max(index * shard)..places.end.min((index + 1) * shard))
    }

    /// Packs each shard of `row`, and returns its places with the launch that did.
    fn pack(&mut self, row: &ShardedRow, rises: Rises) -> Vec<(Range<u64>, Launch)> {
        let (mut parts, mut buffer, mut first_run) = (Vec::new(), 0, 0);
        for cells in self.by_shard(row.low..row.stored.end) {
            let (begin, length) = (cells.start % self.shard, cells.end - cells.start);
            let runs = length.div_ceil(RUN) as u32;
            if u64::from(first_run + runs) > rises.runs {
                (buffer, first_run) = (buffer + 1, 0);
            }
            let job =
                Job::Rises(rises.job(begin as i32, (begin + length) as i32, buffer, first_run));
            first_run += runs;
            let kernel = Kernel::Rises { width: self.width, packs: true };
            let launch = self.launch(kernel, job, runs.div_ceil(GROUP), length);
            self.push(launch, [row.page(cells.start / self.shard, self.shard), None, None, None]);
            parts.push((cells, launch));
        }
        parts
    }

    /// Pairs these places of `left` with the cells of the frame's right row, or with 0.
    fn pair(
        &mut self,
        left: &ShardedRow,
        Range { start: mut x, end }: Range<u64>,
        right: Option<(&ShardedRow, &Frame)>,
        candidates: &Range<u32>,
    ) {
        let shard = self.shard;
        while x < end {
            let right =
                right.map(|(row, frame)| (row, row.origin + frame.capacity - (x - left.origin)));
            let mirrored = right.map_or(shard - 1, |(_, place)| place % shard);
            let length = (end - x).min(shard - x % shard).min(mirrored + 1).min(MOST_SPLIT_CELLS);
            let begin = (x % shard) as i32;
            let job = SplitJob {
                begin,
                end: begin + length as i32,
                mirror: right.map_or(-1, |_| begin + mirrored as i32),
                first_candidate: candidates.start,
                base: (x - x % shard).wrapping_sub(left.origin),
            };
            let right = right.and_then(|(row, place)| row.page(place / shard, shard));
            let groups = candidates_for(length).min(candidates.len() as u32);
            let reads = length * (1 + u64::from(right.is_some()));
            let launch = self.launch(Kernel::Split(self.width), Job::Split(job), groups, reads);
            self.push(launch, [left.page(x / shard, shard), right, None, None]);
            x += length;
        }
    }

    fn launch(&self, kernel: Kernel, job: Job, groups: u32, cells: u64) -> Launch {
        Launch::new(kernel, job, groups, cells * self.width.bytes())
    }

    /// Adds a dispatch that updates no cell.
    fn push(&mut self, launch: Launch, pages: [Option<Page>; 4]) {
        self.list.push(Dispatch { launches: vec![launch], pages, cells: 0 });
    }
}

/// Merges independent sequences of dispatches. The longest one's next dispatch goes first, joined
/// by those at the front of the others that have the same kernel and pages.
fn interleave(mut sequences: Vec<VecDeque<Dispatch>>) -> impl Iterator<Item = Dispatch> {
    std::iter::from_fn(move || {
        sequences.sort_by_key(|sequence| std::cmp::Reverse(sequence.len()));
        let (longest, others) = sequences.split_first_mut()?;
        let mut joined = longest.pop_front()?;
        let key = |dispatch: &Dispatch| (dispatch.launches[0].kernel, dispatch.pages);
        let wanted = key(&joined);
        let alike = others.iter_mut().filter(|other| other.front().map(key) == Some(wanted));
        for other in alike.take(MOST_JOBS - 1).filter_map(VecDeque::pop_front) {
            joined.launches.extend(other.launches);
            joined.cells += other.cells;
        }
        Some(joined)
    })
}

impl ShardedRow {
    fn page(&self, index: u64, shard: u64) -> Option<Page> {
        let is_stored =
            self.stored.start.max(index * shard) < self.stored.end.min((index + 1) * shard);
        is_stored.then_some(Page { row: self.id, shard: index })
    }
}
