//! The CPU back end: SIMD rows on all cores.

mod arena;
mod cell;
mod engine;
mod groups;
mod kernel;
mod row;
mod schedule;
mod steps;
mod table;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, OnceLock};

pub(crate) use engine::{CpuEngine, TableCost, split_bytes, whole_row_bytes};
use fearless_simd::Level;
pub(crate) use groups::CpuGroups;
use schedule::Caches;

use crate::platform::memory::ZeroedPages;
#[cfg(test)]
pub(crate) use crate::platform::processor::all_levels;
use crate::platform::{Workers, lock, processor};

/// What a solver keeps of the CPU between solves.
pub(crate) struct Cpu {
    pub workers: Workers,
    pub level: Level,
    caches: OnceLock<Caches>,
    /// The cached [`Self::name`], with the thread count that it was made for.
    name: OnceLock<(usize, String)>,
    /// A row with fewer updates runs on one thread, as it is done before a second would wake.
    least_parallel_cells: u64,
    kept: Mutex<Option<ZeroedPages>>,
}

impl Cpu {
    pub fn new(threads: usize) -> Self {
        Self {
            workers: Workers::new(threads),
            level: Level::new(),
            caches: OnceLock::new(),
            name: OnceLock::new(),
            least_parallel_cells: 1 << 21,
            kept: Mutex::new(None),
        }
    }

    fn caches(&self) -> Caches {
        *self.caches.get_or_init(|| Caches::detect(self.workers.count()))
    }

    /// Frees the rows that were kept for the next solve, which no lease counts.
    pub fn drop_kept_rows(&self) {
        *lock(&self.kept) = None;
    }

    pub fn name(&self) -> String {
        // Cached, since every solution carries it and formatting shows in a small solve's time.
        let threads = self.workers.count();
        let text = || {
            let plural = if threads == 1 { "" } else { "s" };
            format!("{}, {threads} thread{plural}", processor::level_name(self.level))
        };
        let (named, name) = self.name.get_or_init(|| (threads, text()));
        if *named == threads { name.clone() } else { text() }
    }
}
