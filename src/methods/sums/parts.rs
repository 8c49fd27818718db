//! Heuristics that fix most items, and solve for the rest by meeting in the middle.

use std::rc::Rc;

use super::knapsack::{Bundle, Counts, Knapsack, Subproblem};
use super::losses::ReducedCosts;
use super::meet::meet;
use super::shape::{Shape, Sums, WORK_PER_KIND, met_size, round_of};
use crate::base::{Flow, scatter};
use crate::methods::Method;
use crate::proof::Proof;

/// The first round's random subproblems have this many bundles, and take microseconds.
const FIRST_SIZE: usize = 24;

pub(crate) fn core_method<'a>(sums: &Rc<Sums<'a>>) -> Option<Method<'a, Counts>> {
    sums.rounds("meeting in a core", 1, |sums, proof, work| {
        let knapsack = &sums.knapsack;
        let losses = match (sums.shape, sums.top_level.get()) {
            _ if sums.bundles() <= met_size(work) => return Ok(()),
            (Shape::Proportional, None) => return Ok(()),
            (Shape::Proportional, Some(top)) => ReducedCosts::at_edge(knapsack, top, proof.bound()),
            (Shape::Correlated, _) => ReducedCosts::new(knapsack, proof.bound()),
            (Shape::Scattered, _) => ReducedCosts::new(knapsack, proof.target()),
        };
        solve(
            sums,
            &Subproblem::core(knapsack, met_size(work), &losses),
            proof.target(),
            work,
            proof,
        )
    })
}

/// Large neighbourhood search. Within a [level](super::levels) only the remainders differ, and a
/// subproblem changes their total only a little. So any improvement is kept, even below the target.
pub(crate) fn random_method<'a>(sums: &Rc<Sums<'a>>) -> Option<Method<'a, Counts>> {
    let method = sums.rounds("meeting in random subproblems", 2, |sums, proof, work| {
        // Many small subproblems cross a wide level, and a few large ones find a rare fill.
        let (watch, work) = (&sums.run.watch, work / 2);
        for size in [FIRST_SIZE, FIRST_SIZE + 4 * round_of(work)] {
            let most_work = watch.work() + work;
            while let Some((value, counts)) = proof.best()
                && sums.top_level.get().is_some()
                && !proof.is_closed()
                && watch.work() < most_work
            {
                let part = Subproblem::at_random(&sums.knapsack, counts, size, watch.work());
                solve(sums, &part, value + 1, work, proof)?;
                watch.add_states(4 * WORK_PER_KIND * sums.knapsack.kinds.len() as u64)?;
            }
        }
        Ok(())
    });
    method.filter(|_| sums.near_unit.is_some())
}

fn solve(
    sums: &Sums<'_>,
    part: &Subproblem,
    least: i128,
    work: u64,
    proof: &mut Proof<'_, Counts>,
) -> Flow<()> {
    if part.knapsack.capacity >= 0 {
        let counts = meet(&part.knapsack, least - part.offset, work, sums.run.host())?.counts;
        sums.offer(proof, counts.map(|counts| part.widen(&counts)));
    }
    Ok(())
}

impl Subproblem {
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
    pub fn core(whole: &Knapsack, size: usize, losses: &ReducedCosts) -> Self {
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
}
