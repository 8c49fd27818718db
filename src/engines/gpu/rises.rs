//! The layout of a finished row that `shaders/rises.wgsl` has delta-coded. A *rise* is one delta.
//!
//! A rise of `d` takes at most `max(1, 2k) + 2 (d >> k)` bits, for any `k`. Over a run, the rises'
//! `d >> k` add up to no more than the growth of `value >> k`. So if each run starts a fixed number
//! of words after the last, and one more for each time that the value has passed a multiple of
//! `2^(k + 4)`, no two overlap. That needs no prefix sum, and gives the size before the solve.

use super::params::RisesJob;
use crate::base::total_value;
use crate::dense::Frame;

/// Cells in a run, which one invocation codes. Each run has three words of overhead.
pub(super) const RUN: u64 = 256;
/// The largest `k`. Beyond it every rise would take 32 bits or more.
const MOST_LOW_BITS: u32 = 15;
/// The most buffers for a packed row. Each reserves the whole row's growth, so more save little.
const MOST_BUFFERS: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rises {
    /// The buffers that it takes, and the runs that each has room for.
    pub buffers: u64,
    pub runs: u64,
    low_bits: u32,
    /// An upper bound on the row's values.
    top_value: u64,
}

impl Rises {
    /// The layout for either half of `root` or of any frame below it. `None` if one shard's code
    /// fits no binding, or if an item's value, which bounds every rise, exceeds 32 bits.
    pub fn new(
        root: &Frame,
        shards: u64,
        shard_bytes: u64,
        most_binding_bytes: u64,
    ) -> Option<Self> {
        let top_value = root.halves().map(total_value).into_iter().max()?.min(root.bound);
        // Each shard starts a run of its own, and its runs stay in one buffer.
        let (all, of_shard) = (root.split_row_cells() / RUN + shards, shard_bytes / 4 / RUN + 1);
        let smallest = |buffers| {
            let runs = all.div_ceil(buffers) + if buffers > 1 { of_shard } else { 0 };
            let layouts =
                (0..=MOST_LOW_BITS).map(|low_bits| Self { buffers, runs, low_bits, top_value });
            layouts
                .min_by_key(Self::buffer_bytes)
                .filter(|it| it.buffer_bytes() <= most_binding_bytes)
        };
        let fits = root.items().iter().all(|item| item.value <= u32::MAX.into());
        (1..=shards.min(MOST_BUFFERS)).find_map(smallest).filter(|_| fits)
    }

    /// One word more than the fixed part of the codes, for what `value >> (k + 4)` rounds away.
    fn run_words(&self) -> u64 {
        RUN * u64::from(2 * self.low_bits).max(1) / 32 + 1
    }

    pub fn bytes(&self) -> u64 {
        self.buffers * self.buffer_bytes()
    }

    pub fn buffer_bytes(&self) -> u64 {
        // The reader looks up to two words ahead.
        let variable = (self.top_value >> (self.low_bits + 4)) + 2;
        self.runs.saturating_mul(2 + self.run_words()).saturating_add(variable).saturating_mul(4)
    }

    pub fn job(&self, begin: i32, end: i32, buffer: u32, first_run: u32) -> RisesJob {
        let (first_word, run_words) = (2 * self.runs as u32, self.run_words() as u32);
        RisesJob { begin, end, first_run, first_word, run_words, shift: self.low_bits + 4, buffer }
    }
}
