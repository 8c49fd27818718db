//! Branch and bound for any integer program, in which floats propose and integers prove.

mod bound;
mod compact;
mod neighbours;
mod nodes;
mod ranking;
mod relaxation;
mod root;
mod rounding;
mod rounds;
mod scaling;
mod simplex;
#[cfg(test)]
mod tests;
mod tighten;

pub(crate) use neighbours::neighbourhoods;
use nodes::{FIRST_TURN, Tree};
pub(crate) use ranking::rank;
use relaxation::Relaxation;
use root::Root;
use rounds::Aspiration;

use super::{Cost, Method};
use crate::base::{Flow, Halt, Label};
use crate::platform::memory::Lease;
use crate::program::{Pick, Program};
use crate::proof::Proof;
use crate::run::Run;
use crate::{MethodKind, Result, Status};

const LABEL: Label = Label("branch and bound", MethodKind::BranchAndBound);
/// The root, and two trees whose levels each add up to three times as much.
const RELAXATIONS: u64 = 7;

pub(crate) fn lease<'a>(program: &Program, run: &'a Run<'_>) -> Result<Lease<'a>> {
    run.memory.lease(Relaxation::bytes(program).saturating_mul(RELAXATIONS))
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
    root.bound.iter().for_each(|bound| proof.tighten_all(bound.value(&root.scales)));
    Ok(root)
}

/// The tree that proves. Each of its turns is a quarter longer than the last.
pub(crate) fn method<'a>(
    root: &'a Root<'a>,
    proof: &Proof<'_, Pick>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let (host, mut work) = (run.host(), FIRST_TURN);
    let (mut levels, mut tree) =
        (Aspiration::new(proof.bound()), Tree::new(host, root, root.copy(), proof.least()));
    Some(Method::new(LABEL, Cost::Turn { work, share: 1.0 }, move |proof, allowance| {
        let until = host.watch.work().saturating_add(allowance);
        while !proof.is_closed() && host.watch.work() < until {
            let floor = match tree.is_done {
                true => Some(levels.next_floor(proof.bound(), proof)),
                false => levels.first_floor(proof),
            };
            if let Some(floor) = floor {
                tree = Tree::new(host, root, root.copy(), floor.min(proof.bound()));
            }
            let before = host.watch.work();
            tree.run(proof, until - before)?;
            levels.work += host.watch.work() - before;
            if tree.is_done {
                proof.tighten(tree.floor - 1);
            }
        }
        work += work / 4;
        Ok(Some(Cost::Turn { work, share: 1.0 }))
    }))
}
