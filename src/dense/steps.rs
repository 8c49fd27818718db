//! A row as its steps: the capacities at which the best value rises.

use std::ops::{Add, Sub};

use crate::base::Flow;
use crate::platform::Watch;
use crate::platform::memory::{Lease, Memory};

/// Cells scanned as one run, which is skipped after a single comparison if it is flat.
const PROBE: usize = 64;
/// Copying this many steps costs about as much as comparing one.
const COPIES_PER_STATE: usize = 8;

/// What a capacity is counted in: 128 bits where the weights have too many digits for a row.
pub(crate) trait Weight:
    Copy + Ord + Default + Add<Output = Self> + Sub<Output = Self>
{
}
impl Weight for u64 {}
impl Weight for u128 {}

pub(crate) struct Steps<'a, W = u64> {
    /// Each step's capacity and value, both ascending. The first is at capacity 0.
    pub list: Vec<(W, u64)>,
    /// Scratch space for [`Self::add`].
    gains: Vec<(W, u64)>,
    merged: Vec<(W, u64)>,
    lease: Lease<'a>,
    watch: &'a Watch<'a>,
}

/// The first index from `start` at which `holds` fails, by exponential search.
fn gallop<T>(list: &[T], mut start: usize, holds: impl Fn(&T) -> bool) -> usize {
    let mut span = 1;
    while list.get(start + span - 1).is_some_and(&holds) {
        (start, span) = (start + span, 2 * span);
    }
    start + list[start..list.len().min(start + span - 1)].partition_point(holds)
}

impl<'a, W: Weight> Steps<'a, W> {
    pub fn new(memory: &'a Memory, watch: &'a Watch<'a>) -> Self {
        let advice = "raise the memory limit, or ask for a number of points or a smaller capacity";
        let (list, gains, merged) = Default::default();
        Self { list, gains, merged, lease: memory.empty_lease().advising(advice), watch }
    }

    pub fn push(&mut self, step: (W, u64)) -> Flow<()> {
        self.lease.reserve(&mut self.list, 1)?;
        self.list.push(step);
        Ok(())
    }

    /// The best value at `capacity`.
    pub fn value_at(&self, capacity: W) -> u64 {
        self.list[self.list.partition_point(|step| step.0 <= capacity) - 1].1
    }

    /// Takes one more item, of a weight within `capacity`, by Nemhauser and Ullmann's merge.
    /// Returns the work that it took, in states.
    ///
    /// When the densest items go first, a new one improves the list in few places. So the merge
    /// gallops over the rest, and only copies it.
    pub fn add(&mut self, weight: W, value: u64, capacity: W) -> Flow<u64> {
        let Self { list, gains, merged, lease, watch } = self;
        gains.clear();
        let (mut source, mut above, mut visits) = (0, 0, 0);
        while let Some(step) = list.get(source).filter(|step| step.0 <= capacity - weight) {
            watch.poll_at(visits)?;
            visits += 1;
            let offer = (step.0 + weight, step.1 + value);
            above = gallop(list, above, |step| step.0 <= offer.0);
            let held = list[above - 1].1;
            if offer.1 > held {
                lease.reserve(gains, 1)?;
                gains.push(offer);
                source += 1;
            } else {
                // Later offers weigh more, so those that are worth no more than `held` lose too.
                source = gallop(list, source, |step| step.1 + value <= held);
            }
        }

        let first = gains.first().map_or(list.len(), |gain| gallop(list, 0, |it| it.0 < gain.0));
        merged.clear();
        lease.reserve(merged, list.len() - first + gains.len())?;
        let mut next = first;
        for (index, &gain) in gains.iter().enumerate() {
            watch.poll_at(index)?;
            while let Some(&step) = list.get(next).filter(|step| step.0 < gain.0) {
                merged.push(step);
                next += 1;
            }
            merged.push(gain);
            next = gallop(list, next, |step| step.1 <= gain.1);
        }
        merged.extend_from_slice(&list[next..]);
        list.truncate(first);
        lease.reserve(list, merged.len())?;
        list.extend_from_slice(merged);
        let states = (visits + merged.len() / COPIES_PER_STATE) as u64;
        watch.add_states(states).map(|()| states)
    }
}

impl Steps<'_> {
    /// Adds the steps among `cells`, which continue a dense row from capacity `first`.
    pub fn scan<C: Copy>(&mut self, first: u64, cells: &[C], value: impl Fn(C) -> u64) -> Flow<()> {
        let mut level = self.list.last().map(|step| step.1);
        for (index, run) in cells.chunks(PROBE).enumerate() {
            self.watch.poll_at(index)?;
            // A row never falls, so a run that ends at the level so far has no step.
            if level != Some(value(run[run.len() - 1])) {
                for (capacity, &cell) in (first + (index * PROBE) as u64..).zip(run) {
                    if level != Some(value(cell)) {
                        level = Some(value(cell));
                        self.push((capacity, value(cell)))?;
                    }
                }
            }
        }
        Ok(())
    }
}
