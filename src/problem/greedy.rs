//! The greedy selection and Dantzig's bound, in linear time.

use std::hint::select_unpredictable;

use crate::base::{Item, product, total_value, total_weight};

/// A few items usually use up the slack, so this many are picked singly before any are sorted.
const SINGLE_PICKS: usize = 12;

/// The LP solution: the densest items whole, then a fraction of the break item.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fractional {
    /// How many items fit whole. They come first, and the break item next.
    pub whole: usize,
    pub value: u64,
    /// The capacity that the whole items leave.
    pub slack: u64,
    pub break_item: Option<Item>,
}

impl Fractional {
    /// Partitions `items` around the break item, without sorting either side.
    pub fn partition(items: &mut [Item], capacity: u64) -> Self {
        let (mut low, mut high, mut slack) = (0, items.len(), capacity);
        let mut guesses = 2 * (usize::BITS - items.len().leading_zeros());
        while low < high {
            let part = &mut items[low..high];
            // An adversarial order can defeat every guessed pivot, so fall back on true medians.
            let (denser, weight) = if guesses > 0 {
                guesses -= 1;
                split_at_pivot(part, guess_break(part, slack))
            } else {
                let (denser, ..) = part.select_nth_unstable_by(part.len() / 2, Item::by_density);
                (denser.len(), total_weight(denser))
            };
            match u128::from(slack).checked_sub(weight + u128::from(part[denser].weight)) {
                Some(left) => (low, slack) = (low + denser + 1, left as u64),
                None if weight <= slack.into() => {
                    (low, high, slack) = (low + denser, low, slack - weight as u64)
                }
                None => high = low + denser,
            }
        }
        let break_item = items.get(low).copied();
        Self { whole: low, value: total_value(&items[..low]), slack, break_item }
    }

    /// For items that are densest first already.
    pub fn of_sorted(items: &[Item], capacity: u64) -> Self {
        let mut slack = capacity;
        let fits = |item: &&Item| slack.checked_sub(item.weight).map(|left| slack = left).is_some();
        let whole = items.iter().take_while(fits).count();
        Self {
            whole,
            value: total_value(&items[..whole]),
            slack,
            break_item: items.get(whole).copied(),
        }
    }

    pub fn dantzig_bound(&self) -> u64 {
        let part = |item: Item| (product(self.slack, item.value) / u128::from(item.weight)) as u64;
        self.value + self.break_item.map_or(0, part)
    }
}

/// The index of an item that is likely to be near the break item in density.
fn guess_break(items: &[Item], capacity: u64) -> usize {
    const LEAST_SAMPLED: usize = 200;
    const SAMPLE: usize = 48;
    if items.len() < LEAST_SAMPLED {
        let [a, b, c] = [0, items.len() / 2, items.len() - 1];
        let is_denser = |a: usize, b: usize| items[a].by_density(&items[b]).is_lt();
        let (over_b, over_c) = (is_denser(a, b), is_denser(a, c));
        return select_unpredictable(
            over_b != over_c,
            a,
            select_unpredictable(is_denser(b, c) == over_b, b, c),
        );
    }
    let stride = items.len() / SAMPLE;
    let mut sample: [Item; SAMPLE] =
        std::array::from_fn(|at| Item { id: (at * stride) as u32, ..items[at * stride] });
    // Aiming a little toward the middle leaves the break item in the smaller part.
    let (share, all) =
        (capacity as f64 * SAMPLE as f64 / items.len() as f64, total_weight(&sample) as f64);
    let aim = if share < all / 2.0 { share + all / 16.0 } else { share.min(all) - all / 16.0 };
    sample[Fractional::partition(&mut sample, aim as u64).whole.min(SAMPLE - 1)].id as usize
}

/// Moves the denser items before the pivot, and half of those that tie. Returns their number and weight.
fn split_at_pivot(items: &mut [Item], pivot: usize) -> (usize, u128) {
    let (last, mut denser) = (items.len() - 1, 0);
    items.swap(pivot, last);
    let Item { weight, value, .. } = items[last];
    for index in 0..last {
        let item = items[index];
        let is_denser =
            product(item.value, weight) + (index & 1) as u128 > product(value, item.weight);
        (items[index], items[denser]) = (items[denser], item);
        denser += usize::from(is_denser);
    }
    items.swap(denser, last);
    (denser, total_weight(&items[..denser]))
}

/// The `count` densest items in order, or all if they are fewer, and the others.
fn split_densest(items: &mut [Item], count: usize) -> (&mut [Item], &mut [Item]) {
    let order = |a: &Item, b: &Item| a.by_density(b).then(a.id.cmp(&b.id));
    let count = count.min(items.len());
    if count == 1 {
        let densest = (0..items.len()).min_by(|&a, &b| order(&items[a], &items[b]));
        items.swap(0, densest.unwrap_or(0));
    } else {
        items.select_nth_unstable_by(count - 1, order);
        items[..count].sort_unstable_by(order);
    }
    items.split_at_mut(count)
}

pub(crate) fn value(items: &mut [Item], capacity: u64) -> u64 {
    let fractional = Fractional::partition(items, capacity);
    complete(items, &fractional).0
}

/// The value and the ids of the greedy selection, for items that `fractional` has partitioned. It takes
/// items by density for as long as any fits, or the best single item if that is better.
pub(crate) fn complete(items: &[Item], fractional: &Fractional) -> (u64, Vec<u32>) {
    let (whole, rest) = items.split_at(fractional.whole);
    let (mut value, mut slack) = (fractional.value, fractional.slack);
    let mut ids = Vec::with_capacity(whole.len() + SINGLE_PICKS);
    ids.extend(whole.iter().map(|item| item.id));
    let mut fitting: Vec<Item> = rest.iter().filter(|item| item.weight <= slack).copied().collect();
    let (mut fitting, mut rounds) = (&mut fitting[..], 0);
    while !fitting.is_empty() {
        let batch = if rounds < SINGLE_PICKS { 1 } else { SINGLE_PICKS << (rounds - SINGLE_PICKS) };
        let (densest, others) = split_densest(fitting, batch);
        for item in densest {
            if item.weight <= slack {
                slack -= item.weight;
                value += item.value;
                ids.push(item.id);
            }
        }
        let mut kept = 0;
        for index in 0..others.len() {
            others[kept] = others[index];
            kept += usize::from(others[kept].weight <= slack);
        }
        (fitting, rounds) = (&mut others[..kept], rounds + 1);
    }
    if let Some(best) = rest.iter().filter(|item| item.value > value).max_by_key(|item| item.value)
    {
        (ids, value) = (vec![best.id], best.value);
    }
    (value, ids)
}
