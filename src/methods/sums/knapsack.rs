//! A bounded knapsack problem in 128 bits.

use std::cmp::Ordering;

use crate::base::{bundle_sizes, wide_product};

/// Equal items, of positive weight and value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub weight: i128,
    pub value: i128,
    pub copies: u64,
}

impl Kind {
    pub(super) fn by_density(&self, other: &Self) -> Ordering {
        let product = |a: i128, b: i128| wide_product(a as u128, b as u128);
        product(other.value, self.weight).cmp(&product(self.value, other.weight))
    }

    /// How many copies fit in `room`, which must not be negative.
    pub(super) fn fitting(&self, room: i128) -> u64 {
        room.checked_div(self.weight)
            .map_or(self.copies, |most| most.min(self.copies.into()) as u64)
    }
}

/// Some copies of a kind, which are taken or left together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bundle {
    pub kind: usize,
    pub copies: u64,
}

/// A selection, as a count for each kind.
pub(crate) type Counts = Vec<u64>;

#[derive(Clone, Debug)]
pub(crate) struct Knapsack {
    pub kinds: Vec<Kind>,
    pub capacity: i128,
}

impl Knapsack {
    /// The capacity, and the totals of all the copies, are below this.
    pub const MOST_TOTAL: i128 = 1 << 112;

    pub(super) fn total(&self, counts: &[u64], each: impl Fn(&Kind) -> i128) -> i128 {
        self.kinds.iter().zip(counts).map(|(kind, &count)| each(kind) * i128::from(count)).sum()
    }

    pub(super) fn weight(&self, counts: &[u64]) -> i128 {
        self.total(counts, |kind| kind.weight)
    }

    pub(super) fn value(&self, counts: &[u64]) -> i128 {
        self.total(counts, |kind| kind.value)
    }

    pub(super) fn everything(&self) -> Vec<u64> {
        self.kinds.iter().map(|kind| kind.copies).collect()
    }

    /// The kinds' indices, stably sorted by `order`.
    pub(super) fn sorted(&self, order: impl Fn(&Kind, &Kind) -> Ordering) -> Vec<usize> {
        let mut indices = Vec::from_iter(0..self.kinds.len());
        indices.sort_by(|&a, &b| order(&self.kinds[a], &self.kinds[b]));
        indices
    }

    /// The binary decomposition of `counts`: subsets of these bundles give every smaller count.
    pub(super) fn bundles(counts: &[u64]) -> Vec<Bundle> {
        let of_kind =
            |(kind, &count)| bundle_sizes(count).map(move |copies| Bundle { kind, copies });
        counts.iter().enumerate().flat_map(of_kind).collect()
    }

    /// The selection of those bundles whose bits are set in `members`.
    pub(super) fn counts_of(&self, bundles: &[Bundle], members: usize) -> Vec<u64> {
        let mut counts = vec![0; self.kinds.len()];
        let taken = bundles.iter().enumerate().filter(|(bit, _)| members >> bit & 1 == 1);
        taken.for_each(|(_, bundle)| counts[bundle.kind] += bundle.copies);
        counts
    }

    pub(super) fn item(&self, bundle: Bundle) -> Kind {
        let (kind, copies) = (self.kinds[bundle.kind], i128::from(bundle.copies));
        Kind { weight: kind.weight * copies, value: kind.value * copies, copies: 1 }
    }

    /// The copies that the LP solution takes whole, and the index of its break item.
    pub(super) fn fractional(&self) -> (Vec<u64>, Option<usize>) {
        let (mut counts, mut room) = (vec![0; self.kinds.len()], self.capacity);
        let cut = self.sorted(Kind::by_density).into_iter().find(|&index| {
            let kind = &self.kinds[index];
            counts[index] = kind.fitting(room);
            room -= kind.weight * i128::from(counts[index]);
            counts[index] < kind.copies
        });
        (counts, cut)
    }
}

/// What a method found and proved.
#[derive(Debug, Default)]
pub(crate) struct Finding {
    /// A selection that fits.
    pub counts: Option<Vec<u64>>,
    /// Whether the search finished, so that no better selection reaches the target.
    pub is_exhaustive: bool,
}

/// The number of units nearest to `weight`.
pub(super) fn level(weight: i128, unit: i128) -> i128 {
    (weight + unit / 2) / unit
}

/// A smaller problem, in which most items are fixed.
pub(super) struct Subproblem {
    pub knapsack: Knapsack,
    fixed: Vec<u64>,
    /// What the fixed copies are worth.
    pub offset: i128,
    free: Vec<Bundle>,
}

impl Subproblem {
    /// `fixed` must leave the `free` bundles' copies untaken. If it does not fit, the capacity is negative.
    pub fn new(whole: &Knapsack, fixed: Vec<u64>, free: Vec<Bundle>) -> Self {
        let kinds = free.iter().map(|&bundle| whole.item(bundle)).collect();
        let knapsack = Knapsack { kinds, capacity: whole.capacity - whole.weight(&fixed) };
        Self { knapsack, offset: whole.value(&fixed), fixed, free }
    }

    /// Restates a selection of the subproblem as one of the whole problem.
    pub fn widen(&self, counts: &[u64]) -> Vec<u64> {
        let mut whole = self.fixed.clone();
        self.free
            .iter()
            .zip(counts)
            .for_each(|(bundle, n)| whole[bundle.kind] += n * bundle.copies);
        whole
    }
}
