//! What the search's steps cost, in units of one state of a list. Counts, unlike seconds, are the same
//! on every run. They only share out the effort, so a poor estimate costs time and never the optimum.

/// Visiting an undecided item, or its segment, costs about a quarter of merging and testing a state.
const VISITS_PER_STATE: usize = 4;
/// The fixed cost of a step, however short its list: its binary searches and its entry in the trail.
const STEP: usize = 8;

/// Adding one item to a list of states.
pub(crate) fn step(states: usize, visits: usize) -> u64 {
    (states + visits / VISITS_PER_STATE + STEP) as u64
}

/// Adding one item to an envelope. A piece has three numbers to merge, but no trail is kept.
pub(crate) fn envelope_step(pieces: usize, visits: usize) -> u64 {
    (2 * pieces + visits / VISITS_PER_STATE + STEP / 2) as u64
}

/// Adding one item to the core, which scans both its lists for the best pair and merges the shorter.
pub(crate) fn core_step([first, second]: [usize; 2]) -> u64 {
    ((first + second) / 4 + first.min(second) + STEP / 2) as u64
}

pub(crate) fn visits(items: usize) -> u64 {
    (items / VISITS_PER_STATE) as u64
}

/// Solving the LP relaxation once.
pub(crate) fn trial(items: usize) -> u64 {
    (items / 2 + STEP) as u64
}

/// Subset sum on bitsets. Shifting 24 words costs one state, and Hirschberg's levels together shift
/// each word three times for each item. Touching a word for the first time costs about a state.
pub(crate) fn bitsets(items: usize, capacity: u64) -> u64 {
    (capacity / (8 * 64)).saturating_mul(items as u64).saturating_add(capacity / 64)
}
