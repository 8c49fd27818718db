//! Dense rows, which prune nothing: on request, or when pruning costs more than it saves.

mod bitset;
pub(crate) mod groups;

use super::{Cost, Ids, Method, greedy, work};
use crate::base::{Flow, Halt, Item, Label, first_where, ids, total_value, total_weight};
use crate::dense::{Frame, Task};
use crate::engines::cpu;
use crate::platform::CELLS_PER_WORK;
use crate::presolve::Merged;
use crate::proof::Proof;
use crate::run::{Run, rows};
use crate::{Backend, MethodKind, Result};

pub(crate) const LAST_RESORT: Label =
    Label("pruned search, then dense rows if that is slow", MethodKind::DenseRows);
/// Hirschberg's levels together cost twice the first.
const PASSES: u64 = 2;

pub(crate) fn label(task: Task) -> Label {
    let name = if task == Task::Table { "dense table" } else { "dense rows, divide and conquer" };
    Label(name, MethodKind::DenseRows)
}

/// Rows over all the items, with no presolve. Too little memory for them is an error.
pub(crate) fn unpruned(
    mut items: Vec<Item>,
    capacity: u64,
    task: Task,
    proof: &mut Proof<'_, Ids>,
    run: &Run<'_>,
) -> Result<()> {
    if proof.gap() == 0.0 {
        rows::require_room_to_plan(run, &items)?;
    }
    // Greedy gives something to return if the rows are stopped.
    greedy::solve(&mut items, capacity, proof, run);
    if proof.gap() > 0.0 && proof.is_closed() {
        return Ok(());
    }
    match rows::root(run, items, capacity).and_then(|it| rows::dense_rows(run, &it, task)) {
        Ok(selected) => {
            (proof.running, proof.method) = (label(task), label(task));
            prove(&selected, proof);
        }
        Err(Halt::Stopped(status)) => proof.stop = Some(status),
        Err(Halt::Failed(error)) => return Err(error),
    }
    Ok(())
}

fn prove(best: &[Item], proof: &mut Proof<'_, Ids>) {
    proof.offer(total_value(best).into(), ids(best));
    proof.tighten(total_value(best).into());
}

enum Axis {
    Weights(Frame),
    /// The items to *leave*, with value and weight swapped: for each value given up, the most
    /// weight that is shed. Small values then make a short row, however large the weights are.
    Values(Frame),
    Bits,
}

/// The cheapest dense method that fits in memory.
pub(crate) fn method<'a>(
    merged: &'a Merged,
    proof: &Proof<'_, Ids>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Ids>> {
    let (items, capacity) = (&merged.items, merged.capacity);
    let weights = Frame::new(items, capacity, merged.plain.bound());
    let by_weights = cost(&weights, false, run).map(|work| (work, Axis::Weights(weights)));
    let by_values = u64::try_from(total_weight(items)).ok().and_then(|total| {
        let swap = |item: &Item| Item { weight: item.value, value: item.weight, ..*item };
        // A selection that reaches the target gives up no more value than this.
        let most = total_value(items).checked_sub(proof.short_target())?;
        let frame = Frame::new(&Vec::from_iter(items.iter().map(swap)), most, total);
        Some((cost(&frame, true, run)?, Axis::Values(frame)))
    });
    // The items are in order of density, and at one density the heaviest selection is the best.
    let is_sum = items.first().zip(items.last()).is_some_and(|(a, b)| a.by_density(b).is_eq());
    let by_bits = (is_sum && run.memory.fits(bitset::bytes(capacity)))
        .then(|| (work::bitsets(items.len(), capacity), Axis::Bits));
    let (work, axis) =
        [by_bits, by_weights, by_values].into_iter().flatten().min_by_key(|it| it.0)?;
    let label = match axis {
        Axis::Weights(_) => Label("dense rows over weights", MethodKind::DenseRows),
        Axis::Values(_) => Label("dense rows over values", MethodKind::DenseRows),
        Axis::Bits => Label("subset sum on bitsets", MethodKind::Sums),
    };
    let method = Method::new(label, Cost::Finish(work), move |proof, _| {
        match &axis {
            Axis::Weights(frame) => prove(&rows::dense_rows(run, frame, Task::Hirschberg)?, proof),
            Axis::Values(frame) => by_values_left(frame, merged, proof, run)?,
            Axis::Bits => prove(&bitset::solve(items, capacity, run)?, proof),
        }
        Ok(None)
    });
    run.knobs().uses("dense rows").then_some(method)
}

/// The work of solving `frame`, if it fits in memory.
fn cost(frame: &Frame, needs_whole_row: bool, run: &Run<'_>) -> Option<u64> {
    let plan = rows::job(run, frame, Task::Hirschberg, Backend::Cpu).on_host;
    let row = if needs_whole_row { cpu::whole_row_bytes(frame) } else { 0 };
    // Touching a row's memory for the first time costs about as much as four updates.
    let widened = frame.split_cells().saturating_mul(frame.width().bytes() / 4);
    let cells = widened.saturating_add(frame.capacity.saturating_mul(4));
    let work = cells.saturating_mul(PASSES + u64::from(needs_whole_row)) / CELLS_PER_WORK;
    run.memory.fits(plan.least_bytes.max(row)).then_some(work)
}

/// Finds the least value to give up so that the rest fits, and then the items to leave out.
fn by_values_left(
    frame: &Frame,
    merged: &Merged,
    proof: &mut Proof<'_, Ids>,
    run: &Run<'_>,
) -> Flow<()> {
    let excess = total_weight(&merged.items).saturating_sub(merged.capacity.into()) as u64;
    let least = rows::with_row(run, frame, 0, |shed| {
        first_where(0, frame.capacity as i128 + 1, |at| shed(at as u64) >= excess) as u64
    })?;
    if least <= frame.capacity {
        let frame = Frame::new(frame.items(), least, frame.bound);
        let mut kept = merged.items.clone();
        for left in rows::dense_rows(run, &frame, Task::Hirschberg)? {
            kept[left.id as usize].copies = 0;
        }
        kept.retain(|item| item.copies > 0);
        prove(&kept, proof);
    }
    proof.exhaust();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::tiny_knobs;
    use crate::testing::{Case, brute_force, for_seeds, pick, with_run};

    #[test]
    fn bitsets_find_the_heaviest_subset() {
        for_seeds(1500, |random| {
            let range = pick(random, &[5, 200, 70_000, 300_000]);
            let case = Case::random(random, 12, range);
            let items =
                Vec::from_iter(case.items().iter().map(|it| Item { value: it.weight, ..*it }));
            with_run(tiny_knobs(random), pick(random, &[1, 2, 5]), |run| {
                let best = bitset::solve(&items, case.capacity, run).unwrap();
                assert_eq!(total_value(&best), brute_force(&items, case.capacity));
            });
        });
    }
}
