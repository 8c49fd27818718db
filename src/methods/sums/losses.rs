//! Reduced costs in 128 bits.

use super::knapsack::{Bundle, Kind, Knapsack, level};
use super::lines::PriceAndBonus;

/// Values are scaled up by this where they cannot overflow, so that rounding blurs reduced costs less.
const FINE: i128 = 1 << 20;

/// A copy costs `|gain|` if it is left with a positive gain or taken with a negative one. A selection
/// that fits and reaches the target costs at most the gap, `spare`, by the argument in `lines`.
pub(super) struct ReducedCosts {
    /// The copies that the LP solution takes whole.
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

    /// Reduced costs for a capacity that falls among the weights of the `top` [level](super::levels).
    ///
    /// There are two relaxations, and the tighter is returned. In one, the items taken have a total level
    /// of at most `top` and reach the target. The other holds if no lower level reaches the target: the
    /// items left out have at most the remaining levels, and weigh at least the excess over the capacity.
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
