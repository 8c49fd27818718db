//! Merges equal items into bundles of 1, 2, 4, ... copies.
//!
//! Some of the bundles add up to every count that fits, and copies beyond that cannot be taken.

use super::open::Open;
use super::prices::{Prices, Verdict};
use crate::base::{Flow, Item, bundle_sizes, ids, scatter};
use crate::platform::Watch;
use crate::problem::greedy::Fractional;

/// A gap between weights is wide if it is this many times the gap between evenly spread ones.
const WIDE_GAP: u64 = 8;

/// The open items, densest first, with equal ones merged. A bundle's id is its index.
pub(crate) struct Merged {
    pub items: Vec<Item>,
    pub heaviest_first: Vec<Item>,
    pub capacity: u64,
    pub plain: Prices,
    /// For each bundle, where its copies start in `members`.
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl Merged {
    pub fn new(open: &mut Open, watch: &Watch<'_>) -> Flow<Self> {
        // Among equally dense items, neighbours of unlike weights reach more sums than neighbours in order.
        watch.sort(&mut open.items, |a, b| {
            a.by_density(b).then_with(|| (scatter(a.weight), a.id).cmp(&(scatter(b.weight), b.id)))
        })?;
        let count = open.items.len();
        let (mut items, mut starts) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut first = 0;
        for equal in open.items.chunk_by(|a, b| (a.weight, a.value) == (b.weight, b.value)) {
            let Item { weight, value, .. } = equal[0];
            let fitting =
                if equal.len() == 1 { 1 } else { (open.capacity / weight).min(equal.len() as u64) };
            let mut start = first;
            for copies in bundle_sizes(fitting) {
                let bundle = Item::new(value * copies, weight * copies, items.len());
                items.push(Item { copies: copies as u32, ..bundle });
                starts.push(start);
                start += copies as u32;
            }
            first += equal.len() as u32;
        }
        let plain = Prices::of(&Fractional::of_sorted(&items, open.capacity));
        let (mut heaviest_first, members) = (items.clone(), ids(&open.items));
        watch.sort(&mut heaviest_first, |a, b| (b.weight, a.id).cmp(&(a.weight, b.id)))?;
        Ok(Self { items, heaviest_first, capacity: open.capacity, plain, starts, members })
    }

    /// The ids of the open items in these bundles.
    pub fn members(&self, bundles: &[u32]) -> Vec<u32> {
        let members = |&bundle: &u32| {
            &self.members[self.starts[bundle as usize] as usize..]
                [..self.items[bundle as usize].copies as usize]
        };
        bundles.iter().flat_map(members).copied().collect()
    }

    /// What every selection that reaches `target` does with `item`.
    pub fn verdict(&self, item: &Item, target: u64) -> Verdict {
        self.plain.spare(target).map_or(Verdict::Drop, |spare| self.plain.verdict(item, spare))
    }

    pub fn is_half_fixed(&self, target: u64) -> bool {
        let open = self.items.iter().filter(|item| self.verdict(item, target) == Verdict::Open);
        2 * open.count() <= self.items.len()
    }

    /// Whether the weights leave wide stretches empty, which Dantzig's bound takes no account of.
    pub fn is_clustered(&self) -> bool {
        let gaps = self.heaviest_first.windows(2).map(|pair| pair[0].weight - pair[1].weight);
        let heaviest = self.heaviest_first.first().map_or(0, |item| item.weight);
        // Among a handful of items, a quarter of the range is wide too.
        let usual = heaviest / self.items.len().max(1) as u64;
        let wide = usual.saturating_mul(WIDE_GAP).min(heaviest / 4);
        gaps.filter(|&gap| gap > wide).sum::<u64>() > heaviest / 2
    }
}
