//! Bounds from a count of the items taken, which close correlated instances.
//!
//! Give each item any whole count. If the fractional optimum's total is `k` and a part, then "at most
//! `k`" and "at least `k + 1`" together cover every selection, and both cut it off. With counts of 1
//! these are Martello and Toth's cardinality bounds. Ours are the weights, rounded as Gomory's cut
//! rounds them, so light items count nothing and heavy ones several; or the steps of a markup.
//! Any counts and any multiplier of the right sign give a true bound, so the floats that choose them
//! cost only tightness.

use super::markups;
use super::multiplier::best_size;
use super::prices::{Multiplier, Prices};
use crate::base::{Item, gcd, total_value};
use crate::problem::greedy::Fractional;

/// The break item counts at most this, and any item at most that.
const MOST_PARTS: u32 = 6;
const MOST_COUNT: u32 = 1_000_000;
const MOST_MULTIPLIER: u64 = 1 << 62;
/// In the multiplier of the side that it splits.
const FITTING_BONUS: u64 = 1 << 16;
/// The items nearest the break item choose its parts: an eighth of all, within these limits.
const NEAREST: (usize, usize) = (8, 64);
/// The mean square distance from a whole count is 1/12 for random weights, and this is clearly less.
const CLEAR_FIT: f64 = 0.04;

pub(crate) struct Counting {
    /// What the break item counts.
    pub parts: u32,
    pub counts: Vec<u32>,
    /// The fractional optimum's total count.
    total: f64,
}

impl Counting {
    /// For items that are partitioned as `plain` has them.
    pub fn new(items: &[Item], plain: &Prices) -> Self {
        let cut = items.get(plain.whole).map_or(Item::new(0, 1, 0), |&item| item);
        let per_weight = f64::from(cut.copies) / cut.weight as f64;
        let share = |item: &Item| item.weight as f64 * per_weight / f64::from(item.copies);
        let parts = best_parts(items, plain, share);
        let part = (plain.slack as f64 * per_weight * f64::from(parts)).fract();
        let count = |(index, item): (usize, &Item)| {
            let exact = share(item) * f64::from(parts);
            // A change may add up to the slack's part to the weight, and not to the count.
            let rounded =
                if index < plain.whole { exact + part } else { exact - part + (1.0 - 1e-9) };
            (rounded as u32).saturating_mul(item.copies).min(MOST_COUNT)
        };
        Self::of(parts, items.iter().enumerate().map(count).collect(), items, plain)
    }

    /// Counts the steps of the items' markups, if they have such.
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

    /// Good prices for each side. The search for them asks whether to `go_on` before each pass.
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
            // At the best size many items may tie. Past it they swap sides, so this errs below.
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

    /// The most that each count may add to the values.
    fn most_bonus(&self, items: &[Item]) -> u64 {
        let all: u64 = self.counts.iter().map(|&count| u64::from(count)).sum();
        (u64::MAX - total_value(items)) / all.max(1)
    }

    /// Cuts a `side` of at most some count in two: at least that count, and less.
    ///
    /// So high a bonus makes the first prices ask only whether that count fits at all. Their bound is
    /// poor, but where it barely fits, they leave few changes to try.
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

    /// Whether a selection that reaches `target` may have exactly the count of these prices.
    ///
    /// It changes only items whose reduced costs it can bear, so its count differs from that of the
    /// prices' own selection by a multiple of what those items' counts have in common.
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

/// Into how many parts to cut the break item, so that those near it in density weigh nearly whole parts.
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
