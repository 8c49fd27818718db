//! One mapping that every frame's row and decision bits reuse.

use memmap2::MmapMut;

use crate::Result;
use crate::memory::{Budget, Lease, refused};

/// A solver keeps a mapping up to this size for its next solve.
const MOST_KEPT: usize = 256 << 20;
/// Rounding a mapping smaller than this up to huge pages would cost more than it saves.
#[cfg(target_os = "linux")]
const LEAST_HUGE: u64 = 4 << 20;

pub(super) struct Arena<'a> {
    map: Option<MmapMut>,
    lease: Lease<'a>,
}

impl<'a> Arena<'a> {
    /// An arena that starts from `kept`, if the solve may spend that much.
    pub fn new(kept: Option<MmapMut>, most_bytes: u64, budget: &'a Budget) -> Self {
        let mut lease = budget.empty_lease();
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
            let map = usize::try_from(bytes).ok().and_then(|length| MmapMut::map_anon(length).ok());
            let Some(map) = map else {
                self.lease.resize(0)?;
                return Err(refused(bytes));
            };
            #[cfg(target_os = "linux")]
            if bytes >= LEAST_HUGE {
                // Only advice: a kernel without huge pages gives small ones.
                let _ = map.advise(memmap2::Advice::HugePage);
            }
            self.map = Some(map);
        }
        Ok(self.map.as_mut().map_or(&mut [], |map| &mut map[..bytes as usize]))
    }

    pub fn keep(&mut self) -> Option<MmapMut> {
        self.map.take().filter(|map| map.len() <= MOST_KEPT)
    }
}
