//! Branch and bound for any integer program, with multipliers from floats and bounds in integers.

pub(crate) mod assignment;
mod blocks;
mod bound;
pub(crate) mod cliques;
pub(crate) mod closure;
pub(crate) mod columns;
mod compact;
mod cuts;
mod departures;
mod first;
mod flow;
mod forest;
mod halves;
pub(crate) mod lexicographic;
pub(crate) mod meeting;
mod neighbours;
mod nodes;
pub(crate) mod patterns;
mod ranking;
pub(crate) mod refill;
mod relaxation;
pub(crate) mod relaxed;
pub(crate) mod remainders;
mod root;
mod rounding;
mod rounds;
mod scaling;
mod simplex;
#[cfg(test)]
mod tests;
mod tighten;
mod units;

use std::cell::OnceCell;

pub(crate) use cuts::with_link_rows;
pub(crate) use first::first_selection;
use forest::Forest;
pub(crate) use neighbours::neighbourhoods;
use nodes::{FIRST_TURN, Tree};
pub(crate) use ranking::rank;
use relaxation::Relaxation;
pub(crate) use relaxation::suits;
use root::Root;
use rounds::Aspiration;
pub(crate) use units::with_unit_counts;

use super::{Cost, Method, Pace};
use crate::base::{Flow, Halt, Label};
use crate::platform::memory::Lease;
use crate::program::{Pick, Program};
use crate::proof::Proof;
use crate::run::Run;
use crate::{MethodKind, Result, Status};

pub(crate) const LABEL: Label = Label("branch and bound", MethodKind::BranchAndBound);
/// Memory is leased for this many relaxations: the root's, and three for the levels of each of two
/// trees.
const RELAXATIONS: u64 = 7;

pub(crate) fn lease<'a>(program: &Program, run: &'a Run<'_>) -> Result<Lease<'a>> {
    run.memory.lease(Relaxation::bytes(program).saturating_mul(RELAXATIONS))
}

/// A second tree, for a program from [`with_unit_counts`]. It starts only if the first is slow.
pub(crate) fn by_unit_counts<'a, 'p: 'a>(
    program: Option<&'p Program>,
    root: &'a OnceCell<Root<'p>>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let (program, mut tree) = (program?, None);
    let label = Label("branch and bound on counts of units", MethodKind::BranchAndBound);
    // A share below 1 keeps it from having a turn at once.
    let first = Cost::Turn { work: 4 * FIRST_TURN, share: 0.99 };
    Some(Method::new(label, first, move |proof, allowance| {
        if tree.is_none() {
            let solved = self::root(program, proof, run)?;
            proof.running = label;
            tree = method(root.get_or_init(|| solved), proof, run);
        }
        tree.as_mut().map_or(Ok(None), |tree| (tree.run)(proof, allowance))
    }))
}

/// Solves the linear relaxation, and ends the work if that rules out every selection.
pub(crate) fn root<'a>(
    program: &'a Program,
    proof: &mut Proof<'_, Pick>,
    run: &Run<'_>,
) -> Flow<Root<'a>> {
    proof.running = LABEL;
    let Some(root) = Root::new(program, &run.watch)? else {
        proof.tighten_all(i128::MIN);
        return Err(Halt::Stopped(Status::Optimal));
    };
    root.value_after(0).into_iter().for_each(|bound| proof.tighten_all(bound));
    Ok(root)
}

/// The main search: branch and bound in rounds of falling aspiration levels.
pub(crate) fn method<'a>(
    root: &'a Root<'a>,
    proof: &Proof<'_, Pick>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let (host, mut spent) = (run.host(), 0);
    let pace = Pace { first: FIRST_TURN, growth: 1.25, share: 1.0 };
    let plant =
        move |floor| Forest::new(Tree::new(host.memory, root, root.copy(), floor), root.program);
    let (mut levels, mut forest) = (Aspiration::new(proof.bound()), plant(proof.least()));
    let is_parted = run.knobs().uses("many trees");
    Some(Method::growing(LABEL, pace, move |proof, allowance| {
        let until = host.watch.work().saturating_add(allowance);
        while !proof.is_closed() && host.watch.work() < until {
            let floor = match forest.bound() {
                Some(_) => Some(levels.next_floor(proof.bound(), proof)),
                None => levels.first_floor(proof),
            };
            if let Some(floor) = floor {
                forest = plant(floor.min(proof.bound()));
            }
            let before = host.watch.work();
            forest.run(proof, host, until - before, if is_parted { spent } else { 0 })?;
            levels.work += host.watch.work() - before;
            spent += host.watch.work() - before;
            forest.bound().into_iter().for_each(|bound| proof.tighten(bound));
        }
        Ok(true)
    }))
}
