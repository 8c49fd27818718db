//! What the search's steps cost, counted in states of a list. Counts, unlike seconds, are the same
//! on every run. They only share out the effort, so a poor one costs time and never the optimum.

/// Stepping over an undecided item, or its segment, is about a quarter of merging and testing a state.
const VISITS_PER_STATE: usize = 4;
/// What a step costs however short its row: its searches and its entry in the trail.
const STEP: usize = 8;

/// One item's update of a pruned row.
pub(crate) fn step(states: usize, visits: usize) -> u64 {
    (states + visits / VISITS_PER_STATE + STEP) as u64
}

/// A piece has three numbers to merge, and an envelope keeps no trail.
pub(crate) fn envelope_step(pieces: usize, visits: usize) -> u64 {
    (2 * pieces + visits / VISITS_PER_STATE + STEP / 2) as u64
}

/// A core meets its halves, and merges the shorter.
pub(crate) fn core_step([first, second]: [usize; 2]) -> u64 {
    ((first + second) / 4 + first.min(second) + STEP / 2) as u64
}

/// One look at each item.
pub(crate) fn visits(items: usize) -> u64 {
    (items / VISITS_PER_STATE) as u64
}

/// One fractional optimum.
pub(crate) fn trial(items: usize) -> u64 {
    (items / 2 + STEP) as u64
}

/// A state costs as much as shifting 24 words of bits, and all the levels together shift each three
/// times. Touching a word for the first time costs about a state.
pub(crate) fn bitsets(items: usize, capacity: u64) -> u64 {
    (capacity / (8 * 64)).saturating_mul(items as u64).saturating_add(capacity / 64)
}
