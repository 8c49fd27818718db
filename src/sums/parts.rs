//! Smaller problems, in which most items are fixed.

use super::knapsack::{Bundle, Knapsack};
use super::losses::Losses;
use crate::base::scatter;

pub(super) struct Part {
    pub knapsack: Knapsack,
    fixed: Vec<u64>,
    /// What the fixed copies are worth.
    pub offset: i128,
    free: Vec<Bundle>,
}

impl Part {
    /// `fixed` must leave the `free` bundles' copies untaken. If it does not fit, the capacity is negative.
    pub fn new(whole: &Knapsack, fixed: Vec<u64>, free: Vec<Bundle>) -> Self {
        let kinds = free.iter().map(|&bundle| whole.item(bundle)).collect();
        let knapsack = Knapsack { kinds, capacity: whole.capacity - whole.weight(&fixed) };
        Self { knapsack, offset: whole.value(&fixed), fixed, free }
    }

    /// Frees the bundles that `choose` picks of those that `counts` takes, and of those it leaves.
    fn around(
        whole: &Knapsack,
        counts: &[u64],
        choose: impl Fn(Vec<Bundle>) -> Vec<Bundle>,
    ) -> Self {
        let left = Vec::from_iter(whole.kinds.iter().zip(counts).map(|(kind, n)| kind.copies - n));
        let (mut fixed, mut free) = (counts.to_vec(), choose(Knapsack::bundles(counts)));
        free.iter().for_each(|bundle| fixed[bundle.kind] -= bundle.copies);
        free.extend(choose(Knapsack::bundles(&left)));
        Self::new(whole, fixed, free)
    }

    /// Frees `size` bundles of a selection that fits, drawn by `seed`.
    pub fn at_random(whole: &Knapsack, counts: &[u64], size: usize, seed: u64) -> Self {
        Self::around(whole, counts, |mut bundles| {
            let draw = |it: &Bundle| scatter(scatter(scatter(seed) ^ it.kind as u64) ^ it.copies);
            if size / 2 < bundles.len() {
                bundles.select_nth_unstable_by_key(size / 2, draw);
            }
            bundles.truncate(size / 2);
            bundles
        })
    }

    /// A core problem of `size` bundles with small reduced costs. A selection that just reaches the target
    /// and fills the capacity has reduced costs that add up to the whole gap, so the core is widened
    /// until the reduced costs of half its bundles add up to that.
    pub fn core(whole: &Knapsack, size: usize, losses: &Losses) -> Self {
        let loss = |bundle: Bundle| losses.gain(bundle).unsigned_abs();
        Self::around(whole, &losses.counts, |mut bundles| {
            bundles.sort_by_key(|&bundle| loss(bundle));
            let count = bundles.len().min(size / 2);
            let spread = |reach: usize| (0..count).map(move |index| index * reach / count);
            let total = |reach| spread(reach).map(|at| loss(bundles[at]) as f64).sum::<f64>();
            let mut reach = count;
            while reach < bundles.len() && total(reach) < losses.spare as f64 {
                reach = bundles.len().min(reach + reach / 8 + 1);
            }
            spread(reach).map(|at| bundles[at]).collect()
        })
    }

    /// A selection of this part, as one of the whole.
    pub fn widen(&self, counts: &[u64]) -> Vec<u64> {
        let mut whole = self.fixed.clone();
        self.free
            .iter()
            .zip(counts)
            .for_each(|(bundle, n)| whole[bundle.kind] += n * bundle.copies);
        whole
    }
}
