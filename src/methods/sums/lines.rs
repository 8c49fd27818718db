//! Lagrangian bounds in 128 bits.
//!
//! Take any multiplier for weight (`slope`, at least 0) and any for the number of items (`bonus`).
//! An item's *gain* is its signed reduced cost: `value - bonus - slope * weight`. A selection's
//! value is the sum of those three terms. Its gains are at most all the positive ones. Its weight
//! terms round down, so they are at most `slope` times its whole weight. Its bonuses are bounded by
//! the most items that fit or, if negative, by the fewest that reach the target.

use super::knapsack::{Kind, Knapsack};
use super::slope::Price;
use crate::base::first_where;

#[derive(Clone, Copy, Debug)]
pub(super) struct PriceAndBonus {
    pub slope: Price,
    pub bonus: i128,
}

impl PriceAndBonus {
    /// The line through the origin and the break item.
    pub fn at_break(knapsack: &Knapsack) -> Self {
        let cut = knapsack.fractional().1.map(|index| knapsack.kinds[index]);
        Self { slope: cut.map_or(Price::default(), |it| Price::new(it.value, it.weight)), bonus: 0 }
    }

    /// The line through the lightest and the heaviest item, unless it falls or could overflow.
    pub fn chord(knapsack: &Knapsack) -> Option<Self> {
        let (first, last) = (knapsack.kinds.iter().min()?, knapsack.kinds.iter().max()?);
        if first.weight == last.weight || first.value > last.value {
            return None;
        }
        let slope = Price::new(last.value - first.value, last.weight - first.weight);
        let all = slope.times(knapsack.weight(&knapsack.everything()));
        let bonus = first.value - slope.times(first.weight);
        let bonuses = knapsack.kinds.iter().try_fold(0i128, |sum, kind| {
            sum.checked_add(bonus.abs().checked_mul(kind.copies.into())?)
        });
        (all.max(bonuses?) < 4 * Knapsack::MOST_TOTAL).then_some(Self { slope, bonus })
    }

    pub fn gain(&self, kind: &Kind) -> i128 {
        kind.value - self.bonus - self.slope.times(kind.weight)
    }

    /// The number of items that earns the most bonuses, among selections that fit and reach the target.
    pub fn best_count(&self, knapsack: &Knapsack, target: i128) -> i128 {
        match self.bonus {
            0 => 0,
            1.. => most_items(knapsack),
            _ => fewest_items(knapsack, target),
        }
    }

    pub fn most_gain(&self, kind: &Kind) -> i128 {
        self.gain(kind).max(0) * i128::from(kind.copies)
    }
}

/// An upper bound, as a function of weight, on the selections that fit and reach the target.
pub(super) struct Ceiling {
    capacity: i128,
    /// Each line's slope and intercept.
    lines: Vec<(Price, i128)>,
}

impl Ceiling {
    pub fn new(knapsack: &Knapsack, target: i128) -> Self {
        let height = |line: PriceAndBonus| {
            let gains: i128 = knapsack.kinds.iter().map(|kind| line.most_gain(kind)).sum();
            (line.slope, gains + line.bonus * line.best_count(knapsack, target))
        };
        let lines = [Some(PriceAndBonus::at_break(knapsack)), PriceAndBonus::chord(knapsack)];
        Self {
            capacity: knapsack.capacity,
            lines: lines.into_iter().flatten().map(height).collect(),
        }
    }

    pub fn at(&self, weight: i128) -> i128 {
        self.lines.iter().map(|(slope, base)| base + slope.times(weight)).min().unwrap_or(i128::MAX)
    }

    pub fn bound(&self) -> i128 {
        self.at(self.capacity)
    }

    /// The most capacity that a selection worth `target` leaves unused, if there can be one.
    pub fn window(&self, target: i128) -> Option<i128> {
        let low = first_where(0, self.capacity + 1, |weight| self.at(weight) >= target);
        (low <= self.capacity).then_some(self.capacity - low)
    }
}

fn most_items(knapsack: &Knapsack) -> i128 {
    let mut room = knapsack.capacity;
    let taken = knapsack.sorted(Kind::cmp).into_iter().map(|index| {
        let kind = &knapsack.kinds[index];
        let count = i128::from(kind.fitting(room));
        room -= count * kind.weight;
        count
    });
    taken.sum()
}

fn fewest_items(knapsack: &Knapsack, target: i128) -> i128 {
    let mut missing = target;
    let taken = knapsack.sorted(|a, b| b.value.cmp(&a.value)).into_iter().map(|index| {
        let kind = &knapsack.kinds[index];
        let count = ((missing.max(0) + kind.value - 1) / kind.value).min(kind.copies.into());
        missing -= count * kind.value;
        count
    });
    taken.sum()
}
