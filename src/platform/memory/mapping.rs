//! Large blocks of zeroed memory, aligned for any cell, for which the caller holds a lease.

pub(crate) use target::{ZeroedPages, map_anonymous};

#[cfg(not(target_family = "wasm"))]
mod target {
    pub(crate) use memmap2::MmapMut as ZeroedPages;

    use crate::Result;
    use crate::platform::memory::allocate::refused;

    /// Rounding a mapping smaller than this up to huge pages would cost more than it saves.
    #[cfg(target_os = "linux")]
    const LEAST_HUGE: u64 = 4 << 20;

    pub(crate) fn map_anonymous(bytes: u64) -> Result<ZeroedPages> {
        let map = usize::try_from(bytes).ok().and_then(|length| ZeroedPages::map_anon(length).ok());
        let map = map.ok_or_else(|| refused(bytes))?;
        #[cfg(target_os = "linux")]
        if bytes >= LEAST_HUGE {
            // Only advice: a kernel without huge pages gives small ones.
            let _ = map.advise(memmap2::Advice::HugePage);
        }
        Ok(map)
    }
}

/// WebAssembly has no mappings, so the block comes from the heap.
#[cfg(target_family = "wasm")]
mod target {
    use std::ops::{Deref, DerefMut};

    use crate::Result;
    use crate::platform::memory::allocate::{refused, reserve_exact};

    pub(crate) struct ZeroedPages(Vec<u64>, usize);

    impl Deref for ZeroedPages {
        type Target = [u8];

        fn deref(&self) -> &[u8] {
            &bytemuck::cast_slice(&self.0)[..self.1]
        }
    }

    impl DerefMut for ZeroedPages {
        fn deref_mut(&mut self) -> &mut [u8] {
            &mut bytemuck::cast_slice_mut(&mut self.0)[..self.1]
        }
    }

    pub(crate) fn map_anonymous(bytes: u64) -> Result<ZeroedPages> {
        let (length, mut words) = (usize::try_from(bytes).map_err(|_| refused(bytes))?, Vec::new());
        reserve_exact(&mut words, length.div_ceil(8))?;
        words.resize(length.div_ceil(8), 0);
        Ok(ZeroedPages(words, length))
    }
}
