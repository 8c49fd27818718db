//! What it costs to depart from a fractional optimum.

use super::knapsack::{Bundle, Kind, Knapsack, level};
use super::lines::PriceAndBonus;

/// Prices round down, so values are multiplied by this where they have the room.
const FINE: i128 = 1 << 20;

/// A copy loses its gain if that is positive and it is left, or negative and it is taken. A selection
/// that fits and reaches the target loses no more than `spare`, by the argument in `lines`.
pub(super) struct ReducedCosts {
    /// The whole copies of the fractional optimum.
    pub counts: Vec<u64>,
    pub gains: Vec<i128>,
    pub spare: i128,
}

impl ReducedCosts {
    pub fn new(knapsack: &Knapsack, target: i128) -> Self {
        let line = PriceAndBonus::at_break(knapsack);
        let most: i128 = knapsack.kinds.iter().map(|kind| line.most_gain(kind)).sum();
        Self {
            counts: knapsack.fractional().0,
            gains: knapsack.kinds.iter().map(|kind| line.gain(kind)).collect(),
            spare: most + line.slope.times(knapsack.capacity) - target,
        }
    }

    /// For a capacity that cuts through the `top` [level](super::levels), above which nothing fits.
    /// Near an edge of that level few selections are left, and these losses tell which.
    ///
    /// A selection is at most of the top level, and reaches the target: that is one knapsack. If no
    /// lower level reaches it, the items that it leaves are at most of all the other levels, and weigh
    /// at least what does not fit: that is another. The tighter of the two is taken.
    pub fn at_edge(knapsack: &Knapsack, (unit, top): (i128, i128), target: i128) -> Self {
        let everything = knapsack.everything();
        let by_level = |worth: fn(&Kind) -> i128, capacity: i128, target: i128| {
            let has_room = knapsack.total(&everything, worth) < Knapsack::MOST_TOTAL / FINE;
            let fine = if has_room { FINE } else { 1 };
            let leveled = |kind: &Kind| Kind {
                weight: level(kind.weight, unit),
                value: worth(kind) * fine,
                ..*kind
            };
            let kinds = knapsack.kinds.iter().map(leveled).collect();
            Self::new(&Knapsack { kinds, capacity }, target.saturating_mul(fine))
        };
        let heavy = by_level(|kind| kind.value, top, target);
        if top > 0 && by_level(|kind| kind.value, top - 1, target).spare >= 0 {
            return heavy;
        }
        let other_levels = knapsack.total(&everything, |kind| level(kind.weight, unit)) - top;
        let excess = knapsack.weight(&everything) - knapsack.capacity;
        let left = by_level(|kind| kind.weight, other_levels, excess);
        let light = Self {
            counts: everything.iter().zip(left.counts).map(|(all, left)| all - left).collect(),
            gains: left.gains.iter().map(|gain| -gain).collect(),
            spare: left.spare,
        };
        if light.looseness() < heavy.looseness() { light } else { heavy }
    }

    fn looseness(&self) -> f64 {
        self.spare as f64 / self.gains.iter().map(|gain| gain.abs() as f64).sum::<f64>()
    }

    pub fn gain(&self, bundle: Bundle) -> i128 {
        self.gains[bundle.kind].saturating_mul(bundle.copies.into())
    }
}
