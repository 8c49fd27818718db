//! Plain scalar code, to be checked against the recurrence by eye:
//! `next[x] = max(row[x], row[x - weight] + value)`.

use std::cmp::Reverse;

use crate::base::{Flow, Item, product};
use crate::dense::{Alternative, Engine, Frame, GroupEngine, GroupFrame, HostEngine, Split, Steps};
use crate::platform::Watch;
use crate::platform::memory::{Memory, reserve_exact};

/// Cells between polls, so that a solve can be stopped within a long row.
const POLL_CELLS: usize = 1 << 22;

/// A weight and a value, at which a row rises.
type Rise = (u64, u64);

pub(crate) struct Reference<'a> {
    pub memory: &'a Memory,
    pub watch: &'a Watch<'a>,
}

fn row_bytes(frame: &Frame, count: u64) -> u64 {
    frame.capacity.saturating_add(1).saturating_mul(8 * count)
}

pub(crate) fn optimum_bytes(frame: &Frame) -> u64 {
    row_bytes(frame, 2)
}

pub(crate) fn split_bytes(frame: &Frame) -> u64 {
    row_bytes(frame, 3)
}

pub(crate) fn table_bytes(frame: &Frame) -> u64 {
    let bits = (frame.capacity / 8 + 1).saturating_mul(frame.items().len() as u64);
    row_bytes(frame, 2).saturating_add(bits)
}

impl Reference<'_> {
    fn zeros<T: Clone + Default>(&self, count: usize) -> Flow<Vec<T>> {
        let mut list = Vec::new();
        reserve_exact(&mut list, count)?;
        while list.len() < count {
            list.resize(count.min(list.len() + POLL_CELLS), T::default());
            self.watch.poll()?;
        }
        Ok(list)
    }

    /// For each capacity up to `capacity`, the best value of `items`.
    /// Calls `on_take(item, x)` wherever taking an item is strictly better than leaving it.
    fn row(
        &self,
        items: &[Item],
        capacity: u64,
        mut on_take: impl FnMut(usize, usize),
    ) -> Flow<Vec<u64>> {
        let cells = capacity as usize + 1;
        let (mut row, mut next) = (self.zeros::<u64>(cells)?, self.zeros::<u64>(cells)?);
        for (index, item) in items.iter().enumerate() {
            let weight = usize::try_from(item.weight).unwrap_or(usize::MAX);
            for start in (0..cells).step_by(POLL_CELLS) {
                let end = cells.min(start + POLL_CELLS);
                for x in start..end {
                    next[x] = row[x];
                    if x >= weight && row[x - weight] + item.value > row[x] {
                        next[x] = row[x - weight] + item.value;
                        on_take(index, x);
                    }
                }
                self.watch.add_cells((end - start) as u64)?;
            }
            std::mem::swap(&mut row, &mut next);
        }
        Ok(row)
    }

    /// The optimum, from one row over all the items.
    pub fn optimum(&self, frame: &Frame) -> Flow<u64> {
        let _lease = self.memory.lease(optimum_bytes(frame))?;
        Ok(self.row(frame.items(), frame.capacity, |_, _| ())?[frame.capacity as usize])
    }

    /// The optimum if it is at least `floor`, and otherwise a lower value. It needs no dense row.
    ///
    /// Runs the recurrence on a list of the row's steps, densest item first. A step is dropped if
    /// its Dantzig bound is below `floor` or no better than the best so far. Returns `None` after
    /// `most_states` states.
    pub fn optimum_from(&self, frame: &Frame, floor: u64, most_states: u64) -> Flow<Option<u64>> {
        let count = frame.items().len();
        let _sums =
            self.memory.lease((count * (size_of::<Item>() + size_of::<(u128, u64)>())) as u64)?;
        let (mut items, mut sums) = (frame.items().to_vec(), Vec::with_capacity(count + 1));
        self.watch.sort(&mut items, Item::by_density)?;
        sums.push((0u128, 0u64));
        for (index, item) in items.iter().enumerate() {
            sums.push((sums[index].0 + u128::from(item.weight), sums[index].1 + item.value));
        }
        // The greedy prefix's value and Dantzig's bound, for the items from `next` within `room`.
        let rest = |next: usize, room: u64| {
            let reach = sums[next].0 + u128::from(room);
            let end = sums.partition_point(|sum| sum.0 <= reach) - 1;
            let part = |item: &Item| {
                product((reach - sums[end].0) as u64, item.value) / u128::from(item.weight)
            };
            let whole = sums[end].1 - sums[next].1;
            (whole, whole + items.get(end).map_or(0, part) as u64)
        };

        let mut lease = self.memory.empty_lease();
        let (mut steps, mut best, mut states) = (vec![(0u64, 0u64)], 0, 0);
        for (index, item) in items.iter().enumerate() {
            lease.resize(((steps.capacity() + 2 * steps.len()) * size_of::<Rise>()) as u64)?;
            steps = self.with_item(&steps, item, frame.capacity)?;
            states += steps.len() as u64;
            self.watch.add_states(steps.len() as u64)?;
            if states > most_states {
                return Ok(None);
            }
            let mut kept = 0;
            for at in 0..steps.len() {
                self.watch.poll_at(at)?;
                let (weight, value) = steps[at];
                let (whole, cut) = rest(index + 1, frame.capacity - weight);
                best = best.max(value + whole);
                steps[kept] = (weight, value);
                kept += usize::from(value + cut >= floor && value + cut > best);
            }
            steps.truncate(kept);
        }
        Ok(Some(best))
    }

    /// Every step of the frame's row, by the same recurrence on a list that drops none.
    pub fn list(&self, frame: &Frame, found: &mut Steps<'_>) -> Flow<()> {
        let (mut lease, mut steps) = (self.memory.empty_lease(), vec![(0, 0)]);
        for item in frame.items() {
            lease.resize(((steps.capacity() + 2 * steps.len()) * size_of::<Rise>()) as u64)?;
            steps = self.with_item(&steps, item, frame.capacity)?;
            self.watch.add_states(steps.len() as u64)?;
        }
        steps.into_iter().try_for_each(|step| found.push(step))
    }

    /// Merges the steps without `item` and with it, and drops the dominated ones.
    fn with_item(&self, steps: &[Rise], item: &Item, capacity: u64) -> Flow<Vec<Rise>> {
        let mut next: Vec<Rise> = Vec::new();
        reserve_exact(&mut next, 2 * steps.len())?;
        let taken = steps.iter().take_while(|(weight, _)| item.weight <= capacity - weight);
        let taken = taken.map(|(weight, value)| (weight + item.weight, value + item.value));
        let (mut left, mut taken) = (steps.iter().copied().peekable(), taken.peekable());
        let order = |&(weight, value): &Rise| (weight, Reverse(value));
        for count in 0.. {
            self.watch.poll_at(count)?;
            let is_first = |step: &Rise| left.peek().is_none_or(|other| order(step) < order(other));
            let Some(step) = taken.next_if(is_first).or_else(|| left.next()) else { break };
            next.extend(next.last().is_none_or(|last| last.1 < step.1).then_some(step));
        }
        Ok(next)
    }
}

impl Engine for Reference<'_> {
    fn split(&mut self, frames: &[Frame]) -> Flow<Vec<Split>> {
        let split = |frame: &Frame| {
            let _lease = self.memory.lease(split_bytes(frame))?;
            let capacity = frame.capacity as usize;
            let left = self.row(frame.halves()[0], frame.capacity, |_, _| ())?;
            let right = self.row(frame.halves()[1], frame.capacity, |_, _| ())?;
            let x = (0..=capacity).max_by_key(|&x| left[x] + right[capacity - x]).unwrap_or(0);
            Ok(Split {
                left_capacity: x as u64,
                left_value: left[x],
                right_value: right[capacity - x],
            })
        };
        frames.iter().map(split).collect()
    }

    fn tabulate(&mut self, frame: &Frame) -> Flow<Vec<Item>> {
        let _lease = self.memory.lease(table_bytes(frame))?;
        let line = frame.capacity as usize / 8 + 1;
        let mut taken = self.zeros::<u8>(line * frame.items().len())?;
        self.row(frame.items(), frame.capacity, |item, x| {
            taken[item * line + x / 8] |= 1 << (x % 8)
        })?;

        let mut selected = Vec::new();
        let mut x = frame.capacity as usize;
        for (index, item) in frame.items().iter().enumerate().rev() {
            if taken[index * line + x / 8] >> (x % 8) & 1 == 1 {
                selected.push(*item);
                x -= item.weight as usize;
            }
        }
        Ok(selected)
    }

    fn values(&mut self, frame: &Frame, cells: &[u64]) -> Flow<Vec<u64>> {
        let _lease = self.memory.lease(row_bytes(frame, 2))?;
        let row = self.row(frame.items(), frame.capacity, |_, _| ())?;
        Ok(cells.iter().map(|&cell| row[cell as usize]).collect())
    }

    fn steps(&mut self, frame: &Frame, steps: &mut Steps<'_>) -> Flow<()> {
        let _lease = self.memory.lease(row_bytes(frame, 2))?;
        steps.scan(0, &self.row(frame.items(), frame.capacity, |_, _| ())?, |cell| cell)
    }
}

impl HostEngine for Reference<'_> {
    fn is_leaf(&self, _: &Frame) -> bool {
        false
    }
}

impl Reference<'_> {
    /// For each pair of totals, the best that one alternative from each group adds to the frame's base.
    /// It is 0 where there is no such selection.
    fn group_row(&self, frame: &GroupFrame<'_>, groups: &[Vec<Alternative>]) -> Flow<Vec<u64>> {
        let _lease = self.memory.lease(frame.cells().saturating_mul(16))?;
        let (cells, line) = (frame.cells() as usize, frame.line());
        let (mut row, mut next) = (self.zeros::<u64>(cells)?, self.zeros::<u64>(cells)?);
        row[0] = frame.base;
        for group in groups {
            next.fill(0);
            for (x, &before) in (0..).zip(&row).filter(|it| *it.1 > 0) {
                for &Alternative { weights, value } in group {
                    let totals = [x % line + weights[0], x / line + weights[1]];
                    if totals[0] <= frame.totals[0] && totals[1] <= frame.totals[1] {
                        let cell = &mut next[(totals[1] * line + totals[0]) as usize];
                        *cell = (before + value).max(*cell);
                    }
                }
                self.watch.poll_at(x as usize)?;
            }
            std::mem::swap(&mut row, &mut next);
            self.watch.add_cells(frame.cells() * group.len() as u64)?;
        }
        Ok(row)
    }
}

impl GroupEngine for Reference<'_> {
    fn split(&mut self, frame: &GroupFrame<'_>) -> Flow<Split> {
        let _lease = self.memory.lease(frame.cells().saturating_mul(8))?;
        let [left, right] = frame.halves().map(|groups| self.group_row(frame, groups));
        let (left, right) = (left?, right?);
        let pairs = (0..).zip(left.into_iter().zip(right.into_iter().rev()));
        let best = pairs.max_by_key(|&(at, (left, right))| (left + right, Reverse(at)));
        let (left_capacity, (left_value, right_value)) = best.unwrap_or_default();
        Ok(Split { left_capacity, left_value, right_value })
    }

    fn whole_row(
        &mut self,
        frame: &GroupFrame<'_>,
        visit: &mut dyn FnMut(u64) -> Flow<()>,
    ) -> Flow<()> {
        self.group_row(frame, frame.groups)?.into_iter().try_for_each(visit)
    }
}
