//! A subproblem on Hirschberg's stack.

use std::borrow::Cow;

use super::band::{Stage, cell_count, stages, stages_of};
use crate::base::{Item, total_value, total_weight};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    Narrow,
    Wide,
}

impl Width {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Narrow => 4,
            Self::Wide => 8,
        }
    }
}

/// The best way to share a frame's capacity between its halves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Split {
    pub left_capacity: u64,
    pub left_value: u64,
    pub right_value: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    /// The left half and then the right, each lightest first, which keeps the band narrow.
    items: Vec<Item>,
    middle: usize,
    pub capacity: u64,
    /// At least the optimum; below the root, exactly the optimum.
    pub bound: u64,
}

impl Frame {
    pub fn new(items: &[Item], capacity: u64, bound: u64) -> Self {
        let mut sorted = Cow::from(items);
        if !items.is_sorted_by(|a, b| a.by_weight(b).is_le()) {
            sorted.to_mut().sort_unstable_by(Item::by_weight);
        }
        let sorted = &sorted[..sorted.partition_point(|item| item.weight <= capacity)];

        // Balance the halves by weight, which balances their work. Dealing out runs of neighbours
        // keeps near-equal weights together, which the engines need to fold the row. Run lengths
        // are powers of two, so that the child frames' runs nest within these.
        let run = if sorted.len() < 112 { 1 } else { 1 << (sorted.len() / 28).ilog2().min(4) };
        let mut halves =
            [(0, Vec::with_capacity(sorted.len())), (0, Vec::with_capacity(sorted.len() / 2))];
        let least = sorted.len() / 4;
        for (dealt, run) in
            sorted.rchunks(run).enumerate().map(|(index, items)| (index * run, items))
        {
            // Each half gets about a quarter at least, or doubling weights would recurse n deep.
            let starved =
                halves.iter().position(|(_, half)| half.len() + sorted.len() - dealt <= least);
            let (weight, half) =
                &mut halves[starved.unwrap_or(usize::from(halves[1].0 < halves[0].0))];
            *weight += total_weight(run);
            half.extend(run.iter().rev());
        }
        let [(_, mut items), (_, right)] = halves;
        items.reverse();
        let middle = items.len();
        items.extend(right.iter().rev());
        Self { items, middle, capacity, bound }
    }

    /// `count` made-up items of the given weights, to time or test an engine on.
    pub fn trial(capacity: u64, count: u64, value_scale: u64, weight: impl Fn(u64) -> u64) -> Self {
        let value = |index| (1 + index * 7919 % 1000) * value_scale;
        let item = |index| Item::new(value(index), weight(index), index as usize);
        let items: Vec<Item> = (0..count).map(item).collect();
        Self::new(&items, capacity, total_value(&items))
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Whether every item fits, so that no engine is needed. Otherwise neither half is empty.
    pub fn is_trivial(&self) -> bool {
        total_weight(&self.items) <= self.capacity.into()
    }

    pub fn halves(&self) -> [&[Item]; 2] {
        self.items.split_at(self.middle).into()
    }

    /// The stages of the left half's row and of the right half's.
    pub fn half_stages(&self) -> [impl Iterator<Item = Stage> + '_; 2] {
        let [left, right] = self.halves();
        [stages(left, right, self.capacity), stages(right, left, self.capacity)]
    }

    /// The order for a single pass: the band is narrow at both ends, so light items go there.
    pub fn table_order(&self) -> Vec<Item> {
        let [left, right] = self.halves();
        left.iter().chain(right.iter().rev()).copied().collect()
    }

    pub fn table_stages(&self) -> impl Iterator<Item = Stage> {
        let [left, right] = self.halves();
        stages_of(left.iter().chain(right.iter().rev()), total_weight(&self.items), self.capacity)
    }

    /// The cells of one row over all the items. Above their total weight it would be flat.
    pub fn row_cells(&self) -> u64 {
        (total_weight(&self.items).min(self.capacity.into()) as u64).saturating_add(1)
    }

    /// The stages of one row over all the items, where the cells from `least` up are wanted.
    pub fn row_stages(&self, least: u64) -> Vec<Stage> {
        let top = self.row_cells() - 1;
        // A dummy item still to come keeps the band open down to `least`.
        let elsewhere = [Item::new(0, top.saturating_sub(least), 0)];
        // With many cells wanted, the band never narrows again, so all the light items go first.
        let mut lightest_first = self.items.clone();
        lightest_first.sort_by_key(|item| item.weight);
        let cost = |order: &[Item]| cell_count(stages(order, &elsewhere, top));
        let order = std::cmp::min_by_key(self.table_order(), lightest_first, |order| cost(order));
        stages(&order, &elsewhere, top).collect()
    }

    /// The narrowest cell that holds `bound`, which no cell exceeds.
    pub fn width(&self) -> Width {
        if self.bound <= u32::MAX.into() { Width::Narrow } else { Width::Wide }
    }

    /// The cells of the longer half's row.
    pub fn split_row_cells(&self) -> u64 {
        let heavier = self.halves().map(total_weight).into_iter().max().unwrap_or(0);
        (heavier.min(self.capacity.into()) as u64).saturating_add(1)
    }

    /// The cell updates of one split, which are also about those of one table.
    pub fn split_cells(&self) -> u64 {
        cell_count(self.half_stages().into_iter().flatten())
    }

    pub fn children(&self, split: Split) -> [Self; 2] {
        let [left, right] = self.halves();
        [
            Self::new(left, split.left_capacity, split.left_value),
            Self::new(right, self.capacity - split.left_capacity, split.right_value),
        ]
    }
}
