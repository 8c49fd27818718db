//! Keeps rows' shards on the device, and on the host when the device is full.
//!
//! A buffer is reused as soon as its page has had its last read, which makes the rows ping-pong.
//! When no buffer is to be had, the page that has waited longest moves to the host. That parks the
//! first half's row while the second is computed and, with less memory still, streams the row.

use std::collections::HashMap;

use super::device::{Device, STORAGE, out_of_device_memory};
use super::recording::Page;
use super::stream::Stream;
use crate::dense::Frame;
use crate::memory::{Budget, Lease};
use crate::watch::{Flow, lock};

/// A dispatch reads three pages and writes one.
const LEAST_BUFFERS: u64 = 4;
/// Where rows do not fit, the device's memory is cut into this many shards.
const STREAMING_BUFFERS: u64 = 16;
const MOST_KEPT_BYTES: u64 = 256 << 20;

/// How a solve's rows are cut, and how many of the pieces fit the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sharding {
    pub shard_bytes: u64,
    shards: u64,
    rows: u64,
    most_buffers: u64,
}

impl Sharding {
    pub fn new(device: &Device, root: &Frame, whole_row: bool, device_limit: Option<u64>) -> Self {
        let cells =
            if whole_row { root.capacity.saturating_add(1) } else { root.split_row_cells() };
        #[cfg(test)]
        let most = lock(&device.rig).shard_bytes.unwrap_or(device.most_shard_bytes);
        #[cfg(not(test))]
        let most = device.most_shard_bytes;
        Self::cut(
            cells.saturating_mul(root.width().bytes()),
            if whole_row { 1 } else { 2 },
            most,
            device_limit,
        )
    }

    fn cut(row_bytes: u64, rows: u64, most_shard_bytes: u64, device_limit: Option<u64>) -> Self {
        let limit = device_limit.unwrap_or(u64::MAX);
        let with_most = |most: u64| {
            let shard_bytes = row_bytes.div_ceil(row_bytes.div_ceil(most)).next_multiple_of(16);
            Self {
                shard_bytes,
                shards: row_bytes.div_ceil(shard_bytes),
                rows,
                most_buffers: (limit / shard_bytes).max(LEAST_BUFFERS),
            }
        };
        let whole = with_most(most_shard_bytes);
        if whole.row_bytes() <= limit {
            whole
        } else {
            with_most((limit / STREAMING_BUFFERS).clamp(16, most_shard_bytes.max(16)))
        }
    }

    /// Bytes for the live pages, wherever they are. An update overlaps its source by two shards,
    /// and by more for an item heavier than a shard, for which a third is allowed.
    fn row_bytes(&self) -> u64 {
        let pages = self.shards.saturating_mul(self.rows).saturating_add(self.shards.min(3));
        pages.saturating_mul(self.shard_bytes)
    }

    pub fn device_bytes(&self) -> u64 {
        self.row_bytes().min(self.most_buffers.saturating_mul(self.shard_bytes))
    }

    pub fn host_bytes(&self, device: &Device) -> u64 {
        self.row_bytes() - if device.shares_memory() { 0 } else { self.device_bytes() }
    }
}

pub(super) struct Pages<'a> {
    device: &'a Device,
    sharding: Sharding,
    free: Vec<wgpu::Buffer>,
    /// Each with the time of its last use.
    resident: HashMap<Page, (wgpu::Buffer, u64)>,
    parked: HashMap<Page, Vec<u8>>,
    clock: u64,
    lease: Lease<'a>,
}

impl<'a> Pages<'a> {
    pub fn new(device: &'a Device, sharding: Sharding, budget: &'a Budget) -> Self {
        let mut lease = budget.empty_lease();
        let mut free = std::mem::take(&mut *lock(&device.kept));
        free.truncate(sharding.most_buffers.min(u32::MAX.into()) as usize);
        free.retain(|buffer| {
            buffer.size() == sharding.shard_bytes
                && (!device.shares_memory() || lease.grow(buffer.size()).is_ok())
        });
        Self {
            device,
            sharding,
            free,
            resident: HashMap::new(),
            parked: HashMap::new(),
            clock: 0,
            lease,
        }
    }

    pub fn shard_bytes(&self) -> u64 {
        self.sharding.shard_bytes
    }

    /// How many updates to give a shard while it is on the device.
    pub fn depth(&self) -> usize {
        let Sharding { shards, most_buffers, .. } = self.sharding;
        if most_buffers > shards + 1 {
            1
        } else {
            most_buffers.saturating_sub(LEAST_BUFFERS).clamp(1, 64) as usize
        }
    }

    /// Starts a dispatch: the pages asked for from now on stay put until the next.
    pub fn tick(&mut self) {
        self.clock += 1;
    }

    /// The page's buffer. A page that is new gets one with any contents.
    pub fn buffer(&mut self, page: Page, stream: &mut Stream<'_>) -> Flow<wgpu::Buffer> {
        let buffer = match self.resident.remove(&page) {
            Some((buffer, _)) => buffer,
            None => self.vacant_buffer(stream)?,
        };
        if let Some(bytes) = self.parked.remove(&page) {
            stream.write(&buffer, 0, &bytes)?;
            self.lease.release(self.sharding.shard_bytes);
        }
        self.resident.insert(page, (buffer.clone(), self.clock));
        Ok(buffer)
    }

    pub fn release(&mut self, page: Page) {
        self.free.extend(self.resident.remove(&page).map(|(buffer, _)| buffer));
    }

    fn vacant_buffer(&mut self, stream: &mut Stream<'_>) -> Flow<wgpu::Buffer> {
        let size = self.sharding.shard_bytes;
        if let Some(buffer) = self.free.pop() {
            return Ok(buffer);
        }
        let host_share = if self.device.shares_memory() { size } else { 0 };
        if (self.resident.len() as u64) < self.sharding.most_buffers {
            self.lease.grow(host_share)?;
            if let Some(buffer) = self.device.try_buffer(size, STORAGE) {
                return Ok(buffer);
            }
            // No call tells a card's free memory; this is how its size is learned.
            self.lease.release(host_share);
            self.sharding.most_buffers = self.resident.len() as u64;
        }
        let idle = self.resident.iter().filter(|(_, (_, used))| *used < self.clock);
        let (&page, (buffer, _)) =
            idle.min_by_key(|(_, (_, used))| *used).ok_or_else(|| out_of_device_memory(size))?;
        let (buffer, mut bytes) = (buffer.clone(), Vec::new());
        self.lease.reserve(&mut bytes, size as usize)?;
        stream.read(&buffer, 0..size, |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        self.resident.remove(&page);
        self.parked.insert(page, bytes);
        Ok(buffer)
    }
}

impl Drop for Pages<'_> {
    fn drop(&mut self) {
        if self.free.len() as u64 * self.sharding.shard_bytes <= MOST_KEPT_BYTES {
            *lock(&self.device.kept) = std::mem::take(&mut self.free);
        }
    }
}
