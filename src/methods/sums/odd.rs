//! Branches on the few *odd* items: those far from a multiple of the [unit](super::levels) of the others.
//!
//! Every selection takes some subset of them, so the greatest of the branches' bounds holds for all.

use super::knapsack::{Bundle, Kind, Knapsack, level};
use super::lines::Ceiling;

/// The most odd bundles. More would fill the gaps between levels, and then an exact fill is easy.
const MOST_ODD: usize = 16;
/// An item is odd if its remainder is over this many times the largest outside the top `MOST_ODD`.
const ODD: i128 = 4;

pub(super) struct Odd {
    pub unit: i128,
    bundles: Vec<Bundle>,
    /// The indices of the other kinds in the whole knapsack.
    even: Vec<usize>,
}

/// The selections that take one subset of the odd bundles.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Branch {
    /// An upper bound on their value.
    pub bound: i128,
    pub offset: i128,
    members: usize,
}

impl Odd {
    /// `None` if there are no odd items, or too many.
    pub fn new(whole: &Knapsack, unit: i128) -> Option<Self> {
        let distance = |kind: &Kind| remainder(kind, unit).abs();
        let mut distances = Vec::from_iter(whole.kinds.iter().map(distance));
        distances.sort_unstable();
        let usual = distances.iter().nth_back(MOST_ODD)?;
        let odd_copies = |kind: &Kind| if distance(kind) > ODD * usual { kind.copies } else { 0 };
        let copies = Vec::from_iter(whole.kinds.iter().map(odd_copies));
        let even = (0..copies.len()).filter(|&place| copies[place] == 0).collect();
        let bundles = Knapsack::bundles(&copies);
        (1..=MOST_ODD).contains(&bundles.len()).then_some(Self { unit, bundles, even })
    }

    /// The branches whose subset fits, highest bound first.
    pub fn branches(&self, whole: &Knapsack) -> Vec<Branch> {
        let even = self.rest(whole, Branch { bound: 0, offset: 0, members: 0 });
        let (ceiling, everything) = (Ceiling::new(&even, 0), even.everything());
        let [below, above] = [-1, 1]
            .map(|sign| even.total(&everything, |kind| (sign * remainder(kind, self.unit)).max(0)));
        let mut subsets = vec![(whole.capacity, 0)];
        for item in self.bundles.iter().map(|&bundle| whole.item(bundle)) {
            let with = subsets.iter().map(|(room, value)| (room - item.weight, value + item.value));
            subsets.extend(Vec::from_iter(with));
        }
        let branch = |(members, (room, offset)): (usize, (i128, i128))| {
            // The rest weighs at most `below` less than its level, and at most `above` more.
            let usable = room.min((room + below) / self.unit * self.unit + above);
            (room >= 0).then(|| Branch { bound: offset + ceiling.at(usable), offset, members })
        };
        let mut branches = Vec::from_iter(subsets.into_iter().enumerate().filter_map(branch));
        branches.sort_unstable_by(|a, b| b.cmp(a));
        branches
    }

    /// The knapsack of the other kinds, in the capacity that a branch leaves.
    pub fn rest(&self, whole: &Knapsack, branch: Branch) -> Knapsack {
        let taken = whole.weight(&whole.counts_of(&self.bundles, branch.members));
        let kinds = self.even.iter().map(|&place| whole.kinds[place]).collect();
        Knapsack { kinds, capacity: whole.capacity - taken }
    }

    /// Restates a selection of [`Self::rest`] as one of the whole knapsack.
    pub fn widen(&self, whole: &Knapsack, branch: Branch, rest: &[u64]) -> Vec<u64> {
        let mut counts = whole.counts_of(&self.bundles, branch.members);
        self.even.iter().zip(rest).for_each(|(&place, &count)| counts[place] = count);
        counts
    }
}

fn remainder(kind: &Kind, unit: i128) -> i128 {
    kind.weight - unit * level(kind.weight, unit)
}
