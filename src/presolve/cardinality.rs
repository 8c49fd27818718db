//! Cardinality bounds (Martello and Toth), which close correlated instances.
//!
//! If no selection holds more than `k` items, charging each item a toll and paying `k` tolls back
//! lowers no selection's value, yet may lower the fractional optimum. A negative toll does the
//! same where every selection that reaches the target holds at least `k`.

use super::Prices;
use crate::item::{Item, total_value};

const MOST_TRIALS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Toll {
    /// Small enough that the net values still add up to at most `u64::MAX`.
    pub each: i64,
    pub count: u32,
}

impl Toll {
    pub const NONE: Self = Self { each: 0, count: 0 };

    pub fn refund(self) -> i128 {
        i128::from(self.each) * i128::from(self.count)
    }

    pub fn net_value(self, item: &Item) -> i128 {
        i128::from(item.value) - i128::from(self.each) * i128::from(item.copies)
    }

    /// The item net of its toll, if it is still worth anything.
    pub fn net(self, item: &Item) -> Option<Item> {
        let value = u64::try_from(self.net_value(item)).ok().filter(|&value| value > 0)?;
        Some(Item { value, ..*item })
    }

    /// The toll with the lowest bound, if the fractional optimum breaks a limit on the count.
    /// `items` are single, not merged. `go_on` is asked before each trial.
    pub fn find(
        items: &[Item],
        capacity: u64,
        target: u64,
        plain: &Prices,
        go_on: impl Fn() -> bool,
    ) -> Option<Self> {
        let most = fitting(items.iter().map(|item| item.weight).collect(), capacity);
        let highest = items.iter().map(|item| item.value).max()?;
        let (sign, count, limit) = if plain.count > most as f64 {
            (1, most, highest)
        } else {
            // The best items that are worth less than the target are one too few.
            let least = fitting_largest(items, target.checked_sub(1)?) + 1;
            if plain.count >= least as f64 {
                return None;
            }
            let headroom = (u64::MAX - total_value(items)) / items.len() as u64;
            (-1, least, highest.saturating_mul(items.len() as u64).min(headroom))
        };
        let limit = limit.min(i64::MAX as u64 / 2) as i64;
        let trial = |size: i64| {
            let toll = Self { each: sign * size, count: count as u32 };
            Trial::new(size, toll, &Prices::with_toll(items, capacity, toll), sign)
        };

        // The bound is convex in the toll. Bracket its minimum, then cut where the tangents cross.
        let mut low = Trial::new(0, Self { each: 0, count: count as u32 }, plain, sign);
        let mut high = trial(limit.min(highest as i64 & i64::MAX));
        while high.slope < 0.0 && high.size < limit && go_on() {
            (low, high) = (high, trial(high.size.saturating_mul(4).clamp(1, limit)));
        }
        for round in 0..MOST_TRIALS {
            let span = high.size - low.size;
            if span <= 1 || high.slope <= 0.0 || !go_on() {
                break;
            }
            let rise = (high.bound.0 - low.bound.0) as f64 + (high.bound.1 - low.bound.1);
            let crossing = (high.slope * span as f64 - rise) / (high.slope - low.slope);
            let step = if round % 8 == 7 { span / 2 } else { crossing.round() as i64 };
            let next = trial(low.size + step.clamp(1, span - 1));
            *(if next.slope < 0.0 { &mut low } else { &mut high }) = next;
        }
        let best = if low.bound <= high.bound { low } else { high };
        (best.size > 0).then_some(best.toll)
    }
}

#[derive(Clone, Copy)]
struct Trial {
    size: i64,
    toll: Toll,
    bound: (i128, f64),
    slope: f64,
}

impl Trial {
    fn new(size: i64, toll: Toll, prices: &Prices, sign: i64) -> Self {
        let (whole, fraction) = prices.exact_bound();
        let slope = sign as f64 * (f64::from(toll.count) - prices.count);
        Self { size, toll, bound: (whole, fraction as f64 / prices.per_weight as f64), slope }
    }
}

/// How many of the smallest `numbers` add up to at most `room`.
fn fitting(numbers: Vec<u64>, room: u64) -> usize {
    fitting_by(numbers, room, u64::cmp)
}

/// How many of the largest values add up to at most `room`.
fn fitting_largest(items: &[Item], room: u64) -> usize {
    fitting_by(items.iter().map(|item| item.value).collect(), room, |a, b| b.cmp(a))
}

fn fitting_by(
    mut numbers: Vec<u64>,
    room: u64,
    order: impl Fn(&u64, &u64) -> std::cmp::Ordering,
) -> usize {
    let (mut low, mut high, mut room) = (0, numbers.len(), u128::from(room));
    while low < high {
        let middle = low + (high - low) / 2;
        numbers[low..high].select_nth_unstable_by(middle - low, &order);
        match room.checked_sub(numbers[low..=middle].iter().map(|&number| u128::from(number)).sum())
        {
            Some(left) => (low, room) = (middle + 1, left),
            None => high = middle,
        }
    }
    low
}
