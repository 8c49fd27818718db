//! The search's thresholds and switches. None affects the optimum. Tests shrink the thresholds, so
//! that small instances cross every one.

/// What the search can do without. Tests switch each off, and so does the table of what each is worth.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    OpeningCore,
    BriefCore,
    Core,
    CountBranch,
    Markups,
    Scout,
    Dominance,
    Envelope,
    BothEnds,
    Beam,
    Hopes,
    DenseRows,
    HardSums,
    Slices,
    FewKinds,
    Differencing,
    Swaps,
    Levels,
    OddBranches,
    MetCore,
    RandomParts,
    Meeting,
}

#[cfg(test)]
impl Part {
    pub const ALL: [Self; 13] = [
        Self::OpeningCore,
        Self::BriefCore,
        Self::Core,
        Self::CountBranch,
        Self::Markups,
        Self::Scout,
        Self::Dominance,
        Self::Envelope,
        Self::BothEnds,
        Self::Beam,
        Self::Hopes,
        Self::DenseRows,
        Self::HardSums,
    ];
    /// The methods for hard sums, which [`Self::HardSums`] switches off together.
    #[cfg(feature = "generate")]
    pub const SUMS: [Self; 9] = [
        Self::Slices,
        Self::FewKinds,
        Self::Differencing,
        Self::Swaps,
        Self::Levels,
        Self::OddBranches,
        Self::MetCore,
        Self::RandomParts,
        Self::Meeting,
    ];
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Knobs {
    /// States that a core may cost before the costlier reductions are worth their time.
    pub quick_work: u64,
    /// A bit for each [`Part`] that is switched off.
    pub off: u32,
    /// States of each source list in one stretch of a merge.
    pub stretch_states: usize,
    /// Words of a bitset that are worth waking a thread for.
    pub least_shared_words: usize,
    pub first_pieces: usize,
    /// An envelope prunes its row at this many places or more, if it has so many.
    pub least_prunings: usize,
    pub envelope_bytes: u64,
    pub trail_bytes: u64,
    /// States spent before dense rows are even costed.
    pub least_dense_work: u64,
    /// Dense rows take over when pruning has cost their work divided by this.
    pub dense_eagerness: u64,
    /// Whether the methods for hard sums go before their turn.
    pub eager_sums: bool,
}

impl Knobs {
    pub fn uses(&self, part: Part) -> bool {
        self.off >> part as u32 & 1 == 0
    }

    #[cfg(test)]
    pub fn without(self, parts: impl IntoIterator<Item = Part>) -> Self {
        Self { off: parts.into_iter().fold(self.off, |off, part| off | 1 << part as u32), ..self }
    }
}

impl Default for Knobs {
    fn default() -> Self {
        Self {
            quick_work: 600,
            off: 0,
            stretch_states: 2048,
            least_shared_words: 1 << 17,
            first_pieces: 64,
            least_prunings: 40,
            envelope_bytes: 256 << 20,
            trail_bytes: 256 << 20,
            least_dense_work: 20_000,
            // A long list's state takes about this many times the cells that it is counted as.
            dense_eagerness: 8,
            eager_sums: false,
        }
    }
}
