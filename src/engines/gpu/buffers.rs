//! One solve's buffers: those of the last solve where they fit, and new ones as they are needed.

use std::time::{Duration, Instant};

use super::device::{Device, STORAGE};
use super::pool::total_bytes;
use crate::Result;
use crate::platform::Host;
use crate::platform::memory::Lease;

/// Buffers of this size or more are treated as rows, and count against the memory limit.
const LEAST_ROW_BYTES: u64 = 1 << 20;
/// The most that is pooled between solves on a device that shares the host's memory.
const MOST_KEPT_SHARED_BYTES: u64 = 256 << 20;

pub(super) struct Buffers<'a> {
    device: &'a Device,
    host: Host<'a>,
    /// Left by the last solve, and not yet used by this one.
    inherited: Vec<wgpu::Buffer>,
    /// Used by this solve, and free again.
    free: Vec<wgpu::Buffer>,
    /// In use until this solve ends.
    held: Vec<wgpu::Buffer>,
    /// Pays for rows that are in the host's memory.
    lease: Lease<'a>,
    /// Time spent in the driver's allocator since the stopwatch last reset this.
    pub allocating: Duration,
}

/// Borrowed buffers come in few sizes, so that one can serve many uses.
fn rounded(size: u64) -> u64 {
    size.next_power_of_two().max(1 << 16)
}

fn is_row(buffer: &wgpu::Buffer) -> bool {
    buffer.usage() == STORAGE && buffer.size() >= LEAST_ROW_BYTES
}

impl<'a> Buffers<'a> {
    /// Takes over the pool, and frees row buffers whose sizes are not in `rows`, to keep the limit.
    pub fn new(device: &'a Device, host: Host<'a>, mut rows: Vec<u64>) -> Self {
        let (mut inherited, count) = (device.pool.take_all(), rows.len());
        inherited.retain(|buffer| {
            let place = rows.iter().position(|&size| size == buffer.size());
            !is_row(buffer) || place.map(|place| rows.swap_remove(place)).is_some()
        });
        let (free, held) = (Vec::new(), Vec::with_capacity(count));
        let (lease, allocating) = (host.memory.empty_lease(), Duration::ZERO);
        Self { device, host, inherited, free, held, lease, allocating }
    }

    /// Whether a buffer of exactly this size can be held without allocating.
    pub fn has(&self, size: u64) -> bool {
        self.inherited.iter().any(|buffer| (buffer.size(), buffer.usage()) == (size, STORAGE))
    }

    /// A buffer of exactly this size, with any contents, until the solve ends.
    pub fn hold(&mut self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        if self.device.shares_memory() && size >= LEAST_ROW_BYTES {
            self.lease.grow(size)?;
        }
        let buffer = self.find(size, usage)?;
        self.held.push(buffer.clone());
        Ok(buffer)
    }

    /// A buffer of at least this size, with any contents, to [give back](Self::give_back). An
    /// upload buffer comes mapped, and must be returned mapped.
    pub fn borrow(&mut self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        self.find(rounded(size), usage)
    }

    /// As [`Self::borrow`], but a refusal does not lower the estimate of the device's memory.
    pub fn try_borrow(&mut self, size: u64, usage: wgpu::BufferUsages) -> Option<wgpu::Buffer> {
        self.try_find(rounded(size), usage)
    }

    pub fn give_back(&mut self, buffer: wgpu::Buffer) {
        self.free.push(buffer);
    }

    fn find(&mut self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let found = self.try_find(size, usage).or_else(|| {
            self.inherited.clear();
            self.free.clear();
            self.device.reclaim();
            self.try_find(size, usage)
        });
        found.ok_or_else(|| self.device.refusal(size, total_bytes(&self.held)))
    }

    fn try_find(&mut self, size: u64, usage: wgpu::BufferUsages) -> Option<wgpu::Buffer> {
        let fits = |buffer: &wgpu::Buffer| (buffer.size(), buffer.usage()) == (size, usage);
        for list in [&mut self.free, &mut self.inherited] {
            if let Some(place) = list.iter().position(fits) {
                return Some(list.swap_remove(place));
            }
        }
        let started = Instant::now();
        let created = self.device.try_buffer(size, usage, total_bytes(&self.held))?;
        self.allocating += started.elapsed();
        self.host.watch.note_traffic(|traffic| traffic.buffers += 1);
        Some(created)
    }
}

impl Drop for Buffers<'_> {
    fn drop(&mut self) {
        let mut kept = std::mem::take(&mut self.held);
        kept.append(&mut self.free);
        // How much staging a solve needs depends on timing, so unused staging is kept too.
        kept.extend(self.inherited.drain(..).filter(|it| it.usage() != STORAGE || is_row(it)));
        // Pooled buffers have no lease, so a whole-process limit allows none in host memory.
        let most = if self.lease.counts_process() { 0 } else { MOST_KEPT_SHARED_BYTES };
        if self.device.shares_memory() && total_bytes(&kept) > most {
            drop(kept);
            self.device.reclaim();
        } else {
            self.device.pool.put(&self.device.device, kept);
        }
    }
}
