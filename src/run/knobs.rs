//! The methods' thresholds and switches. None affects the optimum. Tests shrink the thresholds, so
//! that small instances cross every one.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Knobs {
    /// The methods, and parts of methods, that are switched off to measure what they are worth.
    pub off: &'static [&'static str],
    /// The states that the expanding core may spend before the costlier reductions are worth their time.
    pub quick_work: u64,
    /// The states of each source list in one stretch of a merge, which then stays in cache.
    pub stretch_states: usize,
    /// The fewest words of a bitset that are worth waking a thread for.
    pub least_shared_words: usize,
    /// The pieces in each row of the first envelope.
    pub first_pieces: usize,
    /// An envelope's row is pruned at least this many times, if there are so many items.
    pub least_prunings: usize,
    pub envelope_bytes: u64,
    pub trail_bytes: u64,
    /// A method that is sure to finish takes over once the others have spent its cost divided by this.
    pub eagerness: u64,
    /// The methods for hard sums get this many times the others' work where value follows weight,
    /// and the inverse where it does not.
    pub sums_shares: [f64; 2],
}

impl Knobs {
    pub fn uses(&self, name: &str) -> bool {
        !self.off.contains(&name)
    }
}

impl Default for Knobs {
    fn default() -> Self {
        Self {
            off: &[],
            quick_work: 600,
            stretch_states: 2048,
            least_shared_words: 1 << 17,
            first_pieces: 64,
            least_prunings: 40,
            envelope_bytes: 256 << 20,
            trail_bytes: 256 << 20,
            // A state of a long list takes about this many times the time that `CELLS_PER_WORK` assumes.
            eagerness: 8,
            sums_shares: [8.0, 1.0 / 8.0],
        }
    }
}
