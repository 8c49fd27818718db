//! Keeps rows' shards on the device, and on the host when the device is full.
//!
//! A buffer is reused as soon as its page has had its last read, which makes the rows ping-pong.
//! When no buffer is to be had, the page that has waited longest moves to the host. That parks the
//! first half's row while the second is computed and, with less memory still, streams the row.

use std::collections::HashMap;

use super::device::{Device, STORAGE, out_of_device_memory};
use super::recording::Page;
use super::sharding::Sharding;
use super::stream::Stream;
use crate::memory::{Budget, Lease};
use crate::watch::{Flow, lock};

const MOST_KEPT_BYTES: u64 = 256 << 20;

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

    pub fn sharding(&self) -> Sharding {
        self.sharding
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
            // Something else has taken memory since the probe.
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
