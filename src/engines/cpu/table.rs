//! How a frame is laid out for one pass with decision bits.
//!
//! Only the last cell is wanted, and the last `k` items reach it from at most `2^k` cells. So with
//! few items and a long row, the heaviest form a *tail* whose subsets are enumerated instead. That
//! saves their passes, and the row need only be as long as the other items (the *head*) weigh.

use super::Cpu;
use super::cell::Cell;
use crate::base::{Flow, Item};
use crate::dense::{Frame, Stage, cell_count, stages};
use crate::platform::Watch;

/// A visit to a scattered cell costs about as much as this many updates in a pass.
const VISIT_CELLS: u64 = 8;
/// Bounds the enumeration at 2^26 visits, and its longer list at 2^16 subsets.
const MOST_TAIL_ITEMS: usize = 26;
/// Among more items than this, the passes that a tail saves are not worth laying it out.
pub(super) const MOST_ITEMS_WITH_TAIL: usize = 1 << 13;
/// The most weight windows in `best_ending`, since each one rescans the outer list.
const MOST_WINDOWS: u64 = 4096;
const LINE_BYTES: usize = 64;

pub(super) struct TableLayout {
    /// The items that get a pass over the row, in order.
    pub head: Vec<Item>,
    pub stages: Vec<Stage>,
    tail: Vec<Item>,
}

#[derive(Clone, Copy, Default)]
struct TailSubset {
    weight: u64,
    value: u64,
    members: u32,
}

/// The tail's best subset, the cell that it leaves to the other items, and that cell's value.
pub(super) struct TableEnd {
    pub taken: Vec<Item>,
    pub cell: u64,
    pub value: u64,
}

impl TableLayout {
    pub fn new(frame: &Frame) -> Self {
        let lay_out = |head: Vec<Item>, tail: Vec<Item>| Self {
            stages: stages(&head, &tail, frame.capacity).collect(),
            head,
            tail,
        };
        let whole = lay_out(frame.table_order(), Vec::new());
        if frame.items().len() > MOST_ITEMS_WITH_TAIL {
            return whole;
        }
        let mut head = frame.items().to_vec();
        head.sort_by_key(|item| item.weight);
        // One more item in the tail doubles its visits and saves one pass.
        let worthwhile = (frame.capacity / VISIT_CELLS).max(1).ilog2() as usize;
        let tail = head.split_off(
            head.len() - worthwhile.min(MOST_TAIL_ITEMS).min(head.len().saturating_sub(1)),
        );
        let with_tail = lay_out(head, tail);
        if with_tail.cost() < whole.cost() { with_tail } else { whole }
    }

    /// The estimated cost in cell updates, including the row's initial fill.
    fn cost(&self) -> u64 {
        self.cells().saturating_add(self.row_cells()).saturating_add(VISIT_CELLS << self.tail.len())
    }

    fn cells(&self) -> u64 {
        cell_count(self.stages.iter().copied())
    }

    fn row_cells(&self) -> u64 {
        self.stages.last().map_or(0, |stage| stage.high).saturating_add(1)
    }

    /// Tries every subset of the tail against the finished `row`.
    pub fn best_ending<C: Cell>(
        &self,
        row: &[C],
        capacity: u64,
        cpu: &Cpu,
        watch: &Watch<'_>,
    ) -> Flow<TableEnd> {
        // The inner list is the longer, so that each run of visits is long.
        let inner_count = (self.tail.len() / 2 + 3).min(self.tail.len());
        let top = self.row_cells() - 1;
        let [inner, outer] = [0..inner_count, inner_count..self.tail.len()]
            .map(|indices| self.subsets(indices, capacity));
        // Pairs are taken in windows of total weight, so that the cells they visit are in cache.
        let window = (capacity / MOST_WINDOWS + 1).max(cpu.caches().near / 2);
        let best_from = |lightest: u64| {
            let heaviest = lightest.saturating_add(window - 1).min(capacity);
            // Prefetch the window: a sequential read is far faster than scattered misses.
            let [low, high] = [heaviest, lightest].map(|it| (capacity - it).min(top) as usize);
            std::hint::black_box(row[low..=high].iter().step_by(LINE_BYTES / size_of::<C>()).max());
            let (mut best, mut visits, mut start, mut end) =
                ((0, 0, top), 0, inner.len(), inner.len());
            for first in outer.iter().take_while(|first| first.weight <= heaviest) {
                let least = lightest.saturating_sub(first.weight);
                start = inner[..start].partition_point(|second| second.weight < least);
                end =
                    inner[..end].partition_point(|second| second.weight <= heaviest - first.weight);
                let visit = |second: &TailSubset| {
                    let cell = (capacity - first.weight - second.weight).min(top);
                    let total = first.value + second.value + row[cell as usize].decode();
                    // Ties go by the members, so that the windows' size cannot decide them.
                    (total, first.members | second.members, cell)
                };
                // With no branch on what it loads, this loop has many loads in flight.
                let run = inner[start..end].iter().map(visit);
                if run.clone().fold(0, |most, (total, ..)| total.max(most)) >= best.0 {
                    best = run.fold(best, Ord::max);
                }
                visits += (end - start) as u64;
            }
            watch.add_cells(visits).map(|()| best)
        };
        let bests =
            cpu.workers.try_map((0..=capacity / window).map(|index| index * window), best_from)?;
        let (_, members, cell) = bests.into_iter().max().unwrap_or((0, 0, top));
        let taken = self.tail.iter().enumerate().filter(|(index, _)| members >> index & 1 == 1);
        Ok(TableEnd {
            taken: taken.map(|(_, item)| *item).collect(),
            cell,
            value: row[cell as usize].decode(),
        })
    }

    /// The subsets of `tail[indices]` that fit the capacity, lightest first.
    fn subsets(&self, indices: std::ops::Range<usize>, capacity: u64) -> Vec<TailSubset> {
        let mut subsets = vec![TailSubset::default()];
        for index in indices {
            let item = self.tail[index];
            for place in 0..subsets.len() {
                let TailSubset { weight, value, members } = subsets[place];
                if item.weight <= capacity - weight {
                    subsets.push(TailSubset {
                        weight: weight + item.weight,
                        value: value + item.value,
                        members: members | 1 << index,
                    });
                }
            }
        }
        subsets.sort_by_key(|subset| subset.weight);
        subsets
    }
}
