//! Branches on each promising subset of the [odd](super::odd) items, and solves the other items apart.

use std::rc::Rc;

use super::knapsack::Counts;
use super::shape::Sums;
use crate::base::Flow;
use crate::methods::Method;
use crate::proof::{Proof, Scale};

/// The most branches in progress at a time, since each holds a copy of the kinds.
const MOST_OPEN: usize = 4;
/// A branch runs about this many methods, so it gets this many times the work of one.
const METHODS: u64 = 4;

/// `open` returns a branch's solver, which is then called with one allowance of work at a time.
pub(crate) fn method<'a, W: FnMut(&mut Proof<'_, Counts>, u64) -> Flow<()> + 'a>(
    sums: &Rc<Sums<'a>>,
    open: impl Fn(Rc<Sums<'a>>) -> W + 'a,
) -> Option<Method<'a, Counts>> {
    let (branches, run) = (sums.odd.as_ref()?.branches(&sums.knapsack), sums.run);
    let mut branches =
        Vec::from_iter(branches.into_iter().map(|it| (it, None::<Box<(W, Proof<'a, Counts>)>>)));
    sums.rounds("branches on odd items", METHODS * MOST_OPEN as u64, move |sums, proof, work| {
        let mut at = 0;
        while let Some(odd) = &sums.odd
            && at < branches.len().min(MOST_OPEN)
            && !proof.is_closed()
        {
            let (branch, opened) = &mut branches[at];
            let (solve, part) = &mut **opened.get_or_insert_with(|| {
                let mut part = proof.part(Scale::shifted(branch.offset));
                let rest =
                    Sums::new(odd.rest(&sums.knapsack, *branch), Some(odd.unit), &mut part, run);
                Box::new((open(rest), part))
            });
            part.follow(proof);
            solve(part, work / MOST_OPEN as u64)?;
            branch.bound = branch.bound.min(branch.offset + part.bound());
            sums.offer(proof, part.best().map(|best| odd.widen(&sums.knapsack, *branch, best.1)));
            let target = proof.target();
            at = branches[..=at].iter().filter(|it| it.0.bound >= target).count();
            branches.retain(|it| it.0.bound >= target);
            proof.tighten(branches.iter().map(|it| it.0.bound).max().unwrap_or(0));
        }
        Ok(())
    })
}
