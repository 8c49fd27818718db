//! Parallel branch and bound, whose result is the same on any number of threads.
//!
//! The search is split into subtrees, which work in rounds. In a round each does a fixed amount of
//! work and sees only the selections that it finds itself. Between rounds those are merged in
//! order, and the shallowest waiting branches become new trees. How many trees there are depends on
//! the work so far, and never on the threads.

use super::nodes::Tree;
use super::relaxation::Relaxation;
use crate::base::Flow;
use crate::platform::Host;
use crate::program::{Pick, Program};
use crate::proof::Proof;

/// The search gains a subtree each time that it has done this much more work, so a small solve
/// wakes no thread.
const WORK_PER_TREE: u64 = if cfg!(test) { 1 << 10 } else { 1 << 16 };
const MOST_TREES: u64 = 64;
/// The subtrees' relaxations take at most this much memory together.
const MOST_BYTES: u64 = 128 << 20;
/// A tree's work in a round: enough to repay waking a thread, and little enough that a better
/// selection soon reaches the other trees.
const ROUND_WORK: u64 = if cfg!(test) { 1 << 9 } else { 1 << 14 };

/// Runs each tree for about `work`, on all the threads.
pub(super) fn run_together(
    trees: &mut [Tree<'_>],
    proof: &mut Proof<'_, Pick>,
    host: Host<'_>,
    work: u64,
) -> Flow<()> {
    if let [only] = trees {
        return only.run(proof, host.watch, work);
    }
    let (claims, before) = (proof.claims(), host.watch.work());
    let results = host.workers.map(trees, |tree| {
        let (mut own, watch) = (claims(), host.watch.apart(before));
        let outcome = tree.run(&mut own, &watch, work);
        let selections = Vec::from_iter(own.selections().map(|it| (it.0, it.1.clone())));
        (selections, watch.work() - before, outcome)
    });
    let mut outcome = Ok(());
    for (selections, work, own) in results {
        selections.into_iter().for_each(|(value, pick)| proof.offer(value, pick));
        outcome = outcome.and(own).and(host.watch.add_states(work));
    }
    outcome
}

pub(super) struct Forest<'a> {
    trees: Vec<Tree<'a>>,
    /// The aspiration level, which all the trees share.
    floor: i128,
    /// The greatest value that a finished tree left undecided.
    undecided: i128,
    tree_bytes: u64,
}

impl<'a> Forest<'a> {
    pub fn new(tree: Tree<'a>, program: &Program) -> Self {
        let (floor, undecided) = (tree.floor, tree.undecided);
        Self { floor, undecided, trees: vec![tree], tree_bytes: 4 * Relaxation::bytes(program) }
    }

    /// Once the search is done, no selection that it has not offered is worth more than this.
    pub fn bound(&self) -> Option<i128> {
        self.trees.is_empty().then_some(self.undecided.max(self.floor - 1))
    }

    /// Runs one round, or `work` of a lone tree. `spent` is the work of all the searches so far.
    pub fn run(
        &mut self,
        proof: &mut Proof<'_, Pick>,
        host: Host<'_>,
        work: u64,
        spent: u64,
    ) -> Flow<()> {
        let wanted =
            (spent / WORK_PER_TREE).min(MOST_TREES).min(MOST_BYTES / self.tree_bytes.max(1));
        // Two threads share an odd number of trees badly.
        let wanted = wanted & !1;
        while (self.trees.len() as u64) < wanted && host.memory.fits(8 * self.tree_bytes) {
            let depths = self.trees.iter_mut().filter_map(|it| Some((it.waiting_depth()?, it)));
            let Some((_, shallowest)) = depths.min_by_key(|it| it.0) else { break };
            let branch = shallowest.split(self.tree_bytes)?;
            self.trees.push(branch);
        }
        // A tree of a large program needs a longer round to get through a few nodes.
        let round = ROUND_WORK.max(self.tree_bytes / 16);
        let outcome =
            run_together(&mut self.trees, proof, host, if wanted > 1 { round } else { work });
        self.undecided =
            self.trees.iter().fold(self.undecided, |most, tree| most.max(tree.undecided));
        self.trees.retain(|tree| !tree.is_done);
        outcome
    }
}
