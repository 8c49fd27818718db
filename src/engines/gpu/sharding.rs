//! How a solve's rows are cut into shards, and what that needs of the device and of the host.

use super::kernels::GROUP;
use super::rises::Rises;
use super::update::Launch;
use crate::dense::{Frame, Stage, Task, stages};

/// The largest shard. Cards bind about 2 GiB, but cell indices must stay well within an `i32`.
pub(super) const MOST_SHARD_BYTES: u64 = 1 << 30;
/// Rows that lie side by side start at multiples of this, so that a warp's accesses are aligned.
const ALIGNMENT_CELLS: u64 = 32;
/// The largest shard that holds both rows of the root, and so all the rows of any level. That takes
/// a third more memory but halves the dispatches, whose overhead dominates for short rows.
const MOST_PAIRED_BYTES: u64 = 128 << 20;
/// The largest binding on real cards, assumed when planning without one.
const MOST_BINDING_BYTES: u64 = (1 << 31) - 4;
/// A dispatch reads three pages and writes one.
pub(super) const LEAST_BUFFERS: u64 = 4;
/// Where rows do not fit, the device's memory is cut into this many shards.
const STREAMING_BUFFERS: u64 = 32;
/// If those shards would be under this size, as few as half as many are used, to save dispatches.
const SMALL_SHARD_BYTES: u64 = 32 << 20;
/// The streaming buffers that are set aside for pages in transit while the others are computed on.
const TRANSIT_BUFFERS: u64 = 2;
/// A shard moves in this many pieces, or in more if those would be too large.
const PIECES: u64 = 8;
const MOST_PIECE_BYTES: u64 = 32 << 20;
/// Staging buffers for pieces, in both directions.
pub(super) const STAGED_PIECES: u64 = 6;
/// Host bytes for each dispatch's pages, bindings and entries in the paging tables.
const PAGING_BYTES: u64 = 384;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sharding {
    pub(super) shard_bytes: u64,
    pub(super) most_buffers: u64,
    pub(super) shards: u64,
    rows: u64,
    items: u64,
    /// The whole shards by which the heaviest item shifts a row.
    farthest_shift: u64,
    decision_bytes: u64,
    /// The layout of the packed left row, if packing it saves memory.
    rises: Option<Rises>,
}

impl Sharding {
    /// For shards and bindings of at most these sizes, on a device with room for `limit` bytes.
    pub(super) fn new(
        root: &Frame,
        task: Task,
        [most_shard_bytes, most_binding_bytes]: [u64; 2],
        limit: u64,
    ) -> Self {
        let splits = task == Task::Hirschberg;
        let cells = if splits { root.split_row_cells() } else { root.row_cells() };
        let heaviest = root.items().iter().map(|item| item.weight).max().unwrap_or(0);
        let [row_bytes, heaviest_bytes, pair_bytes] = [cells, heaviest, places_for(root)]
            .map(|cells| cells.saturating_mul(root.width().bytes()));
        let cut = |row_bytes: u64, most: u64, rows| {
            let shard_bytes = round_up(row_bytes.div_ceil(row_bytes.div_ceil(most))).min(most);
            Self {
                shard_bytes,
                most_buffers: (limit / shard_bytes).max(LEAST_BUFFERS),
                shards: row_bytes.div_ceil(shard_bytes),
                rows,
                items: root.items().len() as u64,
                farthest_shift: heaviest_bytes / shard_bytes,
                decision_bytes: if task == Task::Table {
                    decision_bytes(root, shard_bytes)
                } else {
                    0
                },
                rises: None,
            }
        };
        let small = (limit / STREAMING_BUFFERS)
            .max(SMALL_SHARD_BYTES.min(2 * limit.min(u64::MAX / 2) / STREAMING_BUFFERS));
        let [whole, small] = [most_shard_bytes, (small / 16 * 16).clamp(16, most_shard_bytes)]
            .map(|most| cut(row_bytes, most, 1 + u64::from(splits)));
        // The rows of a level are a little longer together than the root's, for their alignment.
        let level_bytes = pair_bytes.saturating_add(pair_bytes / 32);
        let is_short = level_bytes <= most_shard_bytes.min(MOST_PAIRED_BYTES);
        let paired = (splits && is_short).then(|| cut(level_bytes, most_shard_bytes, 1));
        let packed = |plain: Self| {
            if !splits || plain.shards < 2 {
                return None;
            }
            let rises = Rises::new(root, plain.shards, plain.shard_bytes, most_binding_bytes)?;
            let most_buffers = limit.checked_sub(rises.bytes())? / plain.shard_bytes;
            let is_smaller = rises.bytes() <= row_bytes / 4 * 3;
            (is_smaller && most_buffers >= LEAST_BUFFERS).then_some(Self {
                rows: 1,
                most_buffers,
                rises: Some(rises),
                ..plain
            })
        };
        // Large shards are the faster, since every walk starts by reading the lines below it.
        let fits = |plan: &Self| plan.parked_bytes() == 0 && plan.device_bytes() <= limit;
        let plans = [paired, packed(whole), Some(whole), packed(small)];
        plans.into_iter().flatten().find(fits).unwrap_or(small)
    }

    /// The sharding for a typical discrete card with `limit` bytes, when no device is open.
    pub fn for_any_card(root: &Frame, task: Task, limit: Option<u64>) -> Self {
        Self::new(root, task, [MOST_SHARD_BYTES, MOST_BINDING_BYTES], limit.unwrap_or(u64::MAX))
    }

    /// The layout of the frame's packed left row, if its two rows do not fit as they are.
    pub(super) fn rises_for(&self, frame: &Frame) -> Option<Rises> {
        let shards = (frame.split_row_cells() * frame.width().bytes()).div_ceil(self.shard_bytes);
        self.rises.filter(|_| 2 * shards > self.shards)
    }

    pub(super) fn rises_buffers(&self) -> Vec<u64> {
        self.rises.map_or(Vec::new(), |rises| vec![rises.buffer_bytes(); rises.buffers as usize])
    }

    fn rises_bytes(&self) -> u64 {
        self.rises.map_or(0, |rises| rises.bytes())
    }

    /// The buffers for pages that the device holds at most.
    pub(super) fn buffers(&self) -> u64 {
        self.pages().min(self.most_buffers)
    }

    /// Whether not even the row that is being updated fits the device.
    pub fn is_streamed(&self) -> bool {
        self.most_buffers <= self.shards
    }

    /// The most pages that the updates sharing one pass over the row may pin together.
    pub(super) fn depth(&self) -> u64 {
        if self.is_streamed() {
            self.most_buffers.saturating_sub(LEAST_BUFFERS + TRANSIT_BUFFERS).clamp(1, 64)
        } else {
            1
        }
    }

    pub(super) fn piece_bytes(&self) -> u64 {
        self.shard_bytes.div_ceil(PIECES).clamp(1 << 12, MOST_PIECE_BYTES).next_multiple_of(16)
    }

    /// The live pages, wherever they are: the rows, and what updates in flight still read.
    fn pages(&self) -> u64 {
        let held = (self.farthest_shift + 1).max(self.depth());
        let overlap = match self.is_streamed() {
            true => (held + 1).min(self.shards.saturating_mul(self.depth())),
            false => 1,
        };
        self.shards.saturating_mul(self.rows).saturating_add(overlap)
    }

    pub fn device_bytes(&self) -> u64 {
        self.buffers().saturating_mul(self.shard_bytes).saturating_add(self.rises_bytes())
    }

    /// Bytes of rows that the device has no room for.
    pub fn parked_bytes(&self) -> u64 {
        (self.pages() - self.buffers()).saturating_mul(self.shard_bytes)
    }

    /// Host bytes for parked pages, for a table's decisions, and for the recording, which is at
    /// most a dispatch for each item and shard.
    pub fn host_bytes(&self) -> u64 {
        let dispatch = size_of::<Launch>() as u64 + PAGING_BYTES;
        let recording = self.items.saturating_mul(self.shards).saturating_mul(dispatch);
        // A page is parked before the one that takes its place is fetched.
        let in_transit = self.shard_bytes + STAGED_PIECES * self.piece_bytes();
        let in_transit = if self.parked_bytes() > 0 { in_transit } else { 0 };
        [self.parked_bytes(), in_transit, self.decision_bytes]
            .into_iter()
            .fold(recording, u64::saturating_add)
    }
}

/// The places that both rows of `frame` take when they lie side by side.
pub(super) fn places_for(frame: &Frame) -> u64 {
    frame.split_row_cells().div_ceil(ALIGNMENT_CELLS).saturating_mul(2 * ALIGNMENT_CELLS)
}

/// Rounded up to four leading bits, so that solves of about one size can use each other's buffers.
fn round_up(bytes: u64) -> u64 {
    bytes.next_multiple_of((1 << bytes.ilog2().saturating_sub(3)).max(16))
}

/// Bytes for a table's decisions, with each shard's rounded up to whole workgroups.
fn decision_bytes(frame: &Frame, shard_bytes: u64) -> u64 {
    let (order, shard) = (frame.table_order(), shard_bytes / frame.width().bytes());
    let bytes = |stage: Stage| {
        let cells = (stage.high - stage.low).saturating_add(stage.weight);
        (cells / 8).saturating_add((cells / shard + 2).saturating_mul(4 * u64::from(GROUP) + 1024))
    };
    stages(&order, &[], frame.capacity).map(bytes).fold(0, u64::saturating_add)
}
