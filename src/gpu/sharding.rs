//! How a solve's rows are cut into shards, and what that needs of the device and of the host.

use super::device::{Device, STORAGE};
use super::recording::Dispatch;
use crate::dense::Frame;
use crate::watch::Flow;

/// A dispatch reads three pages and writes one.
const LEAST_BUFFERS: u64 = 4;
/// Where rows do not fit, the device's memory is cut into this many shards.
const STREAMING_BUFFERS: u64 = 16;
/// Rows smaller than this are taken to fit any device, and none holds more than the other.
const LEAST_PROBED_BYTES: u64 = 256 << 20;
const MOST_DEVICE_BYTES: u64 = 512 << 30;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sharding {
    pub shard_bytes: u64,
    pub(super) most_buffers: u64,
    shards: u64,
    rows: u64,
    items: u64,
    /// The whole shards by which the heaviest item shifts a row.
    farthest_shift: u64,
}

impl Sharding {
    pub fn new(device: &Device, root: &Frame, whole_row: bool, device_limit: Option<u64>) -> Self {
        let cells =
            if whole_row { root.capacity.saturating_add(1) } else { root.split_row_cells() };
        let heaviest = root.items().iter().map(|item| item.weight).max().unwrap_or(0);
        let [row_bytes, heaviest_bytes] =
            [cells, heaviest].map(|cells| cells.saturating_mul(root.width().bytes()));
        let limit = device_limit.unwrap_or(MOST_DEVICE_BYTES);
        let cut_to = |most: u64| {
            let shard_bytes = row_bytes.div_ceil(row_bytes.div_ceil(most)).next_multiple_of(16);
            Self {
                shard_bytes,
                most_buffers: (limit / shard_bytes).max(LEAST_BUFFERS),
                shards: row_bytes.div_ceil(shard_bytes),
                rows: if whole_row { 1 } else { 2 },
                items: root.items().len() as u64,
                farthest_shift: heaviest_bytes / shard_bytes,
            }
        };
        let most = device.shard_limit();
        let whole = cut_to(most);
        if whole.row_bytes() <= limit {
            whole
        } else {
            cut_to((limit / STREAMING_BUFFERS).clamp(16, most))
        }
    }

    /// Whether not even the row that is being updated fits the device.
    pub fn is_streamed(&self) -> bool {
        self.most_buffers <= self.shards + 1
    }

    /// How many updates to give a shard while it is on the device.
    pub(super) fn depth(&self) -> usize {
        if self.is_streamed() {
            self.most_buffers.saturating_sub(LEAST_BUFFERS).clamp(1, 64) as usize
        } else {
            1
        }
    }

    /// Bytes for the live pages, wherever they are: the rows, and what updates in flight still read.
    fn row_bytes(&self) -> u64 {
        let overlap =
            (self.farthest_shift + 2).min(self.shards).saturating_mul(self.depth() as u64);
        self.shards
            .saturating_mul(self.rows)
            .saturating_add(overlap)
            .saturating_mul(self.shard_bytes)
    }

    pub fn device_bytes(&self) -> u64 {
        self.row_bytes().min(self.most_buffers.saturating_mul(self.shard_bytes))
    }

    /// Bytes for parked pages and for the recording, which is at most a dispatch for each item and shard.
    pub fn host_bytes(&self, device: &Device) -> u64 {
        let recording = self
            .items
            .saturating_mul(self.shards)
            .saturating_mul(size_of::<Dispatch>() as u64 + 128);
        (self.row_bytes() - if device.shares_memory() { 0 } else { self.device_bytes() })
            .saturating_add(recording)
    }

    /// The bytes that the device can hold, if that is less than these rows need. No call tells a
    /// card's free memory, so this asks for the buffers and gives them back untouched.
    pub fn probe(&self, device: &Device) -> Flow<Option<u64>> {
        let wanted = self.device_bytes() / self.shard_bytes;
        if self.shards == 1 && self.device_bytes() < LEAST_PROBED_BYTES {
            return Ok(None);
        }
        device.guard(|| {
            let buffers: Vec<_> =
                (0..wanted).map_while(|_| device.try_buffer(self.shard_bytes, STORAGE)).collect();
            buffers.iter().for_each(wgpu::Buffer::destroy);
            let granted = buffers.len() as u64;
            // Leave some for the ledger and for transfers.
            Ok((granted < wanted)
                .then(|| (granted * self.shard_bytes).max(self.shard_bytes / 4) / 8 * 7))
        })
    }
}
