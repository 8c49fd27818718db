//! The greedy selection and Dantzig's bound, with which every solve of a knapsack starts.

use super::Ids;
use crate::MethodKind;
use crate::base::{Item, Label};
use crate::platform::Instant;
use crate::problem::greedy::{self, Fractional};
use crate::proof::Proof;
use crate::run::Run;

pub(crate) const LABEL: Label = Label("greedy", MethodKind::Presolve);
const PROVED: Label = Label("greedy, proved by its bound", MethodKind::Presolve);

/// Leaves `items` partitioned at the break item.
pub(crate) fn solve(
    items: &mut [Item],
    capacity: u64,
    proof: &mut Proof<'_, Ids>,
    run: &Run<'_>,
) -> Fractional {
    let started = Instant::now();
    let fractional = Fractional::partition(items, capacity);
    let ((value, ids), bound) = (greedy::complete(items, &fractional), fractional.dantzig_bound());
    proof.running = if value == bound { PROVED } else { LABEL };
    proof.offer(value.into(), ids);
    proof.tighten_all(bound.into());
    run.watch.pace_by(started.elapsed());
    fractional
}
