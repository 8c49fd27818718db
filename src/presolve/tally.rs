//! Bounds from a count of the items taken, which close correlated instances.
//!
//! Give each item any integer count. If the LP solution's total lies between `k` and `k + 1`, then
//! "at most `k`" and "at least `k + 1`" together cover every selection, and both cut that solution
//! off. With counts of 1 these are Martello and Toth's cardinality bounds. Ours are either the
//! weights, scaled and rounded as in a Gomory cut, or the steps of a markup. Any counts and any
//! multiplier of the right sign give a valid bound, so errors in the floats that choose them cost
//! only tightness.

use super::markups;
use super::multiplier::best_size;
use super::prices::{Multiplier, Prices};
use crate::base::{Item, gcd, total_value};
use crate::problem::greedy::Fractional;

/// The largest count to try for the break item. `MOST_COUNT` caps every item's count.
const MOST_PARTS: u32 = 6;
const MOST_COUNT: u32 = 1_000_000;
const MOST_MULTIPLIER: u64 = 1 << 62;
/// The multiplier that `split` gives the full count, as a multiple of the side's own.
const FITTING_BONUS: u64 = 1 << 16;
/// `best_parts` looks at the items of least reduced cost: an eighth of all, within these limits.
const NEAREST: (usize, usize) = (8, 64);
/// The largest mean square distance from whole counts that is a fit. Random weights give 1/12.
const CLEAR_FIT: f64 = 0.04;

pub(crate) struct Counting {
    /// The break item's count.
    pub parts: u32,
    pub counts: Vec<u32>,
    /// The LP solution's total count.
    total: f64,
}

impl Counting {
    /// Counts by rounded weights. `items` must be partitioned at `plain`'s break item.
    pub fn new(items: &[Item], plain: &Prices) -> Self {
        let cut = items.get(plain.whole).map_or(Item::new(0, 1, 0), |&item| item);
        let per_weight = f64::from(cut.copies) / cut.weight as f64;
        let share = |item: &Item| item.weight as f64 * per_weight / f64::from(item.copies);
        let parts = best_parts(items, plain, share);
        let part = (plain.slack as f64 * per_weight * f64::from(parts)).fract();
        let count = |(index, item): (usize, &Item)| {
            let exact = share(item) * f64::from(parts);
            // Round so that a change whose weight fits in the slack's fraction adds no count.
            let rounded =
                if index < plain.whole { exact + part } else { exact - part + (1.0 - 1e-9) };
            (rounded as u32).saturating_mul(item.copies).min(MOST_COUNT)
        };
        Self::of(parts, items.iter().enumerate().map(count).collect(), items, plain)
    }

    /// Counts the steps of the items' markups, if their values have that form.
    pub fn of_markups(items: &[Item], plain: &Prices) -> Option<Self> {
        let counts = markups::steps(items)?;
        Some(Self::of(*counts.get(plain.whole)?, counts, items, plain))
    }

    fn of(parts: u32, counts: Vec<u32>, items: &[Item], plain: &Prices) -> Self {
        let whole: u64 = counts[..plain.whole].iter().map(|&count| u64::from(count)).sum();
        let more = counts.get(plain.whole).map_or(0.0, |&count| {
            f64::from(count) * plain.slack as f64 / items[plain.whole].weight as f64
        });
        Self { parts, counts, total: whole as f64 + more }
    }

    /// Multipliers for "at most `k`" and "at least `k + 1`". `go_on` is asked before each pass.
    pub fn sides(
        &self,
        items: &[Item],
        capacity: u64,
        plain: &Prices,
        go_on: impl Fn() -> bool,
    ) -> [Prices; 2] {
        let (fewer, most_bonus) = (self.total as u64, self.most_bonus(items));
        [(1, fewer, u64::MAX), (-1, fewer + 1, most_bonus)].map(|(sign, count, most)| {
            if plain.whole == items.len() {
                return *plain;
            }
            let limits = [capacity as f64, count as f64];
            let size = best_size((items, &self.counts), limits, sign as f64, plain.whole, &go_on);
            // At the best multiplier many items may tie, and past it they change sides, so err below.
            let size = if (size - size.round()).abs() < 0.01 && size < 1e12 {
                size.round()
            } else {
                size * (1.0 - 1e-13)
            };
            let each = sign * (size as u64).min(most).min(MOST_MULTIPLIER) as i64;
            let priced = go_on().then(|| self.priced(items, capacity, Multiplier { each, count }));
            priced
                .filter(|prices| prices.exact_bound().0 <= plain.exact_bound().0)
                .unwrap_or(*plain)
        })
    }

    /// The largest negative multiplier, in magnitude, under which the net values add up within 64 bits.
    fn most_bonus(&self, items: &[Item]) -> u64 {
        let all: u64 = self.counts.iter().map(|&count| u64::from(count)).sum();
        (u64::MAX - total_value(items)) / all.max(1)
    }

    /// Splits a `side` of "at most `k`" into "at least `k`" and "at most `k - 1`".
    ///
    /// The first gets so large a multiplier that it asks only whether that count fits at all. Its bound
    /// is poor, but where the count barely fits, few changes are within the gap.
    pub fn split(&self, items: &[Item], capacity: u64, side: &Prices) -> Option<[Prices; 2]> {
        let Multiplier { each, count } = side.multiplier;
        let (charge, fewer) =
            (u64::try_from(each).ok().filter(|&it| it > 0)?, count.checked_sub(1)?);
        let bonus =
            charge.saturating_mul(FITTING_BONUS).min(self.most_bonus(items)).min(MOST_MULTIPLIER);
        let multiplier = Multiplier { each, count: fewer };
        Some([
            self.priced(items, capacity, Multiplier { each: -(bonus as i64), count }),
            Prices { multiplier, base: side.base - i128::from(each), ..*side },
        ])
    }

    /// Whether a selection that reaches `target` can have exactly the count of `prices`' constraint.
    ///
    /// It changes only items whose reduced costs are within the gap, so its count differs from the
    /// relaxation's by a multiple of the gcd of those items' counts.
    pub fn admits(&self, items: &[Item], prices: &Prices, target: u64) -> bool {
        let Some(spare) = prices.spare(target) else { return false };
        let (mut lacking, mut step) = (i128::from(prices.multiplier.count), 0);
        for (item, &count) in items.iter().zip(&self.counts) {
            let (is_taken, cost) = prices.preference(item, count);
            lacking -= if is_taken { count.into() } else { 0 };
            if cost <= spare && step != 1 && step != count.into() {
                step = gcd([step, count.into()]);
            }
        }
        lacking.checked_rem(step).unwrap_or(lacking) == 0
    }

    fn priced(&self, items: &[Item], capacity: u64, multiplier: Multiplier) -> Prices {
        let mut net = Vec::with_capacity(items.len());
        net.extend(items.iter().zip(&self.counts).filter_map(|(item, &count)| {
            let value =
                u64::try_from(multiplier.net_value(item, count)).ok().filter(|&value| value > 0)?;
            Some(Item { value, ..*item })
        }));
        Prices::from_fractional(&Fractional::partition(&mut net, capacity), multiplier)
    }
}

/// The count for the break item under which the items of least reduced cost have nearly whole counts.
fn best_parts(items: &[Item], plain: &Prices, share: impl Fn(&Item) -> f64) -> u32 {
    let price = plain.value as f64 / plain.per_weight as f64;
    let loss =
        |item: &Item| ((item.value as f64 - price * item.weight as f64).abs() as f32).to_bits();
    let mut nearest =
        Vec::from_iter(items.iter().zip(0u64..).map(|(item, at)| u64::from(loss(item)) << 32 | at));
    let count = (items.len() / 8).clamp(NEAREST.0, NEAREST.1);
    if count < nearest.len() {
        nearest.select_nth_unstable(count);
        nearest.truncate(count);
    }
    let misfit = |parts: u32| {
        let exact =
            nearest.iter().map(|&key| share(&items[key as u32 as usize]) * f64::from(parts));
        exact.map(|exact| (exact - (exact + 0.5) as u64 as f64).powi(2)).sum::<f64>()
            / nearest.len() as f64
    };
    let fits = (1..=MOST_PARTS).map(|parts| (misfit(parts), parts)).filter(|fit| fit.0 < CLEAR_FIT);
    fits.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |fit| fit.1)
}
