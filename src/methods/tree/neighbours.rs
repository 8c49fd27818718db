//! Large neighbourhood search: fixes most items as the best selection has them, and solves for the
//! rest.

use super::forest::run_together;
use super::nodes::{FIRST_TURN, Tree};
use super::relaxation::{NO_ITEM, Relaxation};
use super::root::Root;
use super::simplex::Simplex;
use crate::MethodKind;
use crate::base::{Flow, Label, scatter};
use crate::methods::{Method, Pace};
use crate::platform::Host;
use crate::program::Pick;
use crate::proof::Proof;
use crate::run::Run;

/// These searches only find selections, so they get an eighth of the work of the main search.
const SHARE: f64 = 0.125;
/// The members of a group this small are freed together, since one alone could not move.
const SMALL_GROUP: usize = 32;

/// A turn is shared among this many searches. Each gets at least `LEAST_WORK`, and `LEAST_ROOTS`
/// times the cost of a step at the root, which is enough to reach a leaf.
const SEARCHES_PER_TURN: u64 = 4;
const LEAST_ROOTS: u64 = 16;
const LEAST_WORK: u64 = 5000;
/// Searches of this much work run at the same time, from the same selection.
const LEAST_SHARED_WORK: u64 = 1 << 12;
/// One search in this many starts from the relaxation, and so can escape a local optimum.
const FRESH_EVERY: u64 = 3;
/// This share of a typical reduced cost is added to each, so that items with none are drawn at
/// random too.
const LEAST_LOSS: f64 = 0.2;
/// The first search leaves this many more items free than there are rows.
const FIRST_SIZE: usize = 16;

pub(crate) fn neighbourhoods<'a>(root: &'a Root<'a>, run: &'a Run<'_>) -> Option<Method<'a, Pick>> {
    let mut neighbours = Neighbours::new(root);
    let pace =
        Pace { first: (FIRST_TURN as f64 * SHARE).ceil() as u64, growth: 1.25, share: SHARE };
    let label = Label("branch and bound near the best selection", MethodKind::BranchAndBound);
    Some(Method::growing(label, pace, move |proof, allowance| {
        neighbours.run(run.host(), root, proof, allowance).map(|()| neighbours.size > 0)
    }))
}

struct Neighbours {
    /// Each free item's variable, and its reduced cost at the root.
    losses: Vec<(usize, f64)>,
    /// How many of them the next search leaves free.
    size: usize,
    searches: u64,
}

impl Neighbours {
    fn new(root: &Root<'_>) -> Self {
        let own = root.program.len() - root.program.auxiliary;
        let losses = root.preferences().into_iter().filter(|it| it.1 < own);
        let losses = losses.map(|(at, _, preference)| (at, preference.loss as f64)).collect();
        Self { losses, size: root.relaxation.rows + FIRST_SIZE, searches: 0 }
    }

    /// With more items free, a search would be the main one over again.
    fn most_size(&self) -> usize {
        self.losses.len() * 3 / 4
    }

    /// Searches for about `work`.
    fn run(
        &mut self,
        host: Host<'_>,
        root: &Root<'_>,
        proof: &mut Proof<'_, Pick>,
        work: u64,
    ) -> Flow<()> {
        let pause_at = host.watch.work().saturating_add(work);
        self.size = self.size.min(self.most_size());
        while host.watch.work() < pause_at && !proof.is_closed() && self.size > 0 {
            let least = LEAST_WORK.max(LEAST_ROOTS * root.relaxation.work());
            let allowed = least.max(work / SEARCHES_PER_TURN);
            let is_long = work / SEARCHES_PER_TURN >= allowed.max(LEAST_SHARED_WORK)
                && host.memory.fits(16 * Relaxation::bytes(root.program));
            let mut trees = Vec::new();
            for _ in 0..if is_long { SEARCHES_PER_TURN } else { 1 } {
                let start = self.neighbourhood(root, proof);
                let mut tree = Tree::new(host.memory, root, start, proof.improvement());
                tree.is_climbing = true;
                trees.push(tree);
                self.searches += 1;
            }
            run_together(&mut trees, proof, host, allowed)?;
            for tree in trees {
                // Copying the root and choosing among its items take a few passes.
                host.watch.add_states(4 * root.relaxation.work())?;
                // With no selection yet, the neighbourhood was too small to hold one.
                self.size = match tree.is_done || proof.best().is_none() {
                    true => (self.size + self.size / 8 + 1).min(self.most_size()),
                    false => self.size - self.size / 12,
                };
            }
        }
        Ok(())
    }

    /// The root, with all but some of the cheapest items fixed as the best selection has them.
    fn neighbourhood(&self, root: &Root<'_>, proof: &Proof<'_, Pick>) -> (Relaxation, Simplex) {
        let (mut relaxation, simplex) = root.copy();
        let best = proof.best().filter(|_| self.searches % FRESH_EVERY != 1);
        let best = best.map(|best| best.1.copies(relaxation.len()));
        let centre = |at: usize| match (&best, root.relaxation.origin[at]) {
            (Some(best), item) if item != NO_ITEM => best[item as usize] as i64,
            _ => (simplex.copies[at].round() as i64)
                .clamp(root.relaxation.least[at], root.relaxation.most[at]),
        };
        let mut ranked = self.losses.clone();
        let typical =
            ranked.select_nth_unstable_by(self.size, |a, b| a.1.total_cmp(&b.1)).1.1.max(1.0);
        for (at, loss) in &mut ranked {
            let members = relaxation.members(relaxation.group_of[*at] as usize);
            let moves_together = members.len() <= SMALL_GROUP && relaxation.groups() > 2;
            let name = if moves_together { members.start } else { *at };
            let chance = scatter(self.searches << 32 | name as u64) as f64 / u64::MAX as f64;
            let is_misplaced = (centre(*at) as f64 - simplex.copies[*at]).abs() > 0.5;
            *loss = (if is_misplaced { 0.0 } else { *loss } + typical * LEAST_LOSS) * chance;
        }
        ranked.select_nth_unstable_by(self.size, |a, b| a.1.total_cmp(&b.1));
        for &(at, _) in &ranked[self.size..] {
            let is_split = best.is_none() && (centre(at) as f64 - simplex.copies[at]).abs() > 1e-6;
            if !is_split {
                relaxation.set_bounds(at, centre(at), centre(at));
            }
        }
        (relaxation, simplex)
    }
}
