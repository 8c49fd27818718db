//! One mapping that every frame's row and decision bits reuse.

use crate::Result;
use crate::platform::memory::{Lease, Memory, ZeroedPages, map_anonymous};

/// The largest mapping that an idle solver holds on to, to spare its next solve the page faults.
const MOST_KEPT: usize = 256 << 20;

pub(super) struct Arena<'a> {
    map: Option<ZeroedPages>,
    lease: Lease<'a>,
}

impl<'a> Arena<'a> {
    /// Reuses the mapping `kept` if it is at most `most_bytes` and can be leased.
    pub fn new(kept: Option<ZeroedPages>, most_bytes: u64, memory: &'a Memory) -> Self {
        let mut lease = memory.empty_lease();
        let map = kept
            .filter(|map| map.len() as u64 <= most_bytes && lease.grow(map.len() as u64).is_ok());
        Self { map, lease }
    }

    /// `bytes` of memory with any contents, aligned for any cell.
    pub fn take(&mut self, bytes: u64) -> Result<&mut [u8]> {
        if self.lease.bytes() < bytes {
            self.map = None;
            self.lease.resize(0)?;
            self.lease.grow(bytes)?;
            self.map = Some(map_anonymous(bytes).inspect_err(|_| self.lease.release(bytes))?);
        }
        Ok(self.map.as_mut().map_or(&mut [], |map| &mut map[..bytes as usize]))
    }

    /// The mapping for the next solve. None under a whole-process limit: no lease counts it.
    pub fn keep(&mut self) -> Option<ZeroedPages> {
        self.map.take().filter(|map| map.len() <= MOST_KEPT && !self.lease.counts_process())
    }
}
