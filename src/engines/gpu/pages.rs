//! The memory behind pages: device buffers, and host mappings for pages that are parked (evicted).

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::device::STORAGE;
use super::paging::{Direction, Paging, Transfer};
use super::recording::{Dispatch, Page};
use super::sharding::Sharding;
use super::staging;
use super::stream::{Download, MOST_IN_FLIGHT, Stream};
use crate::Result;
use crate::base::Flow;
use crate::platform::memory::{Lease, ZeroedPages, map_anonymous};

pub(super) struct Pages<'a> {
    pub sharding: Sharding,
    buffers: Vec<wgpu::Buffer>,
    rises: Vec<wgpu::Buffer>,
    parked: HashMap<Page, ZeroedPages>,
    /// Mappings kept for reuse, since faulting in fresh memory costs more than the transfer.
    spare: Vec<ZeroedPages>,
    /// Pieces that are not yet in their mappings, oldest first.
    arriving: VecDeque<(Download, Transfer)>,
    lease: Lease<'a>,
}

impl<'a> Pages<'a> {
    pub fn new(sharding: Sharding, lease: Lease<'a>) -> Self {
        let (buffers, rises, parked, spare, arriving) = Default::default();
        Self { sharding, buffers, rises, parked, spare, arriving, lease }
    }

    pub fn plan(&self, recording: &[Dispatch]) -> Paging {
        let pieces = self.sharding.shard_bytes.div_ceil(self.sharding.piece_bytes());
        Paging::new(recording, self.sharding.buffers() as usize, pieces)
    }

    /// The buffer with this index. Each is allocated when it is first needed, while the device
    /// works on the dispatches before.
    pub fn buffer(&mut self, index: usize, stream: &mut Stream<'_>) -> Flow<wgpu::Buffer> {
        while self.buffers.len() <= index {
            self.buffers.push(hold(self.sharding.shard_bytes, stream)?);
        }
        Ok(self.buffers[index].clone())
    }

    pub fn rises(&mut self, index: usize, stream: &mut Stream<'_>) -> Flow<wgpu::Buffer> {
        while self.rises.len() <= index {
            self.rises.push(hold(self.sharding.rises_buffers()[index], stream)?);
        }
        Ok(self.rises[index].clone())
    }

    fn range(&self, transfer: Transfer) -> Range<usize> {
        let (piece, shard) = (self.sharding.piece_bytes(), self.sharding.shard_bytes);
        (transfer.piece * piece) as usize..((transfer.piece + 1) * piece).min(shard) as usize
    }

    /// Starts a transfer, after all that was queued. It waits only for earlier ones.
    pub fn start(&mut self, transfer: Transfer, stream: &mut Stream<'_>) -> Flow<()> {
        let (buffer, range) = (self.buffer(transfer.buffer, stream)?, self.range(transfer));
        let Transfer { page, piece, .. } = transfer;
        if transfer.direction == Direction::Park {
            if piece == 0 {
                let map = self.spare.pop().map_or_else(|| self.map_shard(), Ok)?;
                self.parked.insert(page, map);
            }
            if self.arriving.len() == MOST_IN_FLIGHT {
                self.land(stream)?;
            }
            let download = stream.start_read(&buffer, range.start as u64..range.end as u64)?;
            self.arriving.push_back((download, transfer));
            stream.note_transfer();
            return Ok(());
        }
        while self.arriving.iter().any(|(_, arriving)| arriving.page == page) {
            self.land(stream)?;
        }
        stream.write_piece(&buffer, range.start as u64, &self.parked[&page][range.clone()])?;
        stream.note_transfer();
        if range.end as u64 == self.sharding.shard_bytes {
            self.spare.extend(self.parked.remove(&page));
        }
        Ok(())
    }

    fn map_shard(&mut self) -> Result<ZeroedPages> {
        self.lease.grow(self.sharding.shard_bytes)?;
        map_anonymous(self.sharding.shard_bytes)
    }

    /// Waits for the oldest arriving piece, and puts it in its place.
    fn land(&mut self, stream: &mut Stream<'_>) -> Flow<()> {
        let Some((download, transfer)) = self.arriving.pop_front() else { return Ok(()) };
        let (range, workers) = (self.range(transfer), stream.host.workers);
        let map = self.parked.get_mut(&transfer.page).expect("its first piece mapped it");
        stream.finish_read(download, |bytes| {
            staging::copy(workers, bytes, &mut map[range]);
            Ok(())
        })
    }
}

fn hold(bytes: u64, stream: &mut Stream<'_>) -> Flow<wgpu::Buffer> {
    if !stream.buffers.has(bytes) {
        stream.flush()?;
    }
    Ok(stream.buffers.hold(bytes, STORAGE)?)
}
