//! Solves a problem whose numbers had to be rounded to fit 64 bits.
//!
//! A method's last selection may then be a hair over the capacity, or worth a hair less than an earlier
//! one. So every selection that it finds is judged by the true numbers, and repaired if it must be. More
//! time can then only add to those that the best is chosen from.

use std::cell::RefCell;

use crate::base::{Item, Round};
use crate::methods::Ids;
use crate::platform::Instant;
use crate::problem::{Items, Picked};
use crate::proof::Proof;
use crate::run::Run;
use crate::{Error, Number, Problem, Result, Status};

/// Weights rounded down admit every true selection, so that solve's bound holds. If its selection does
/// not truly fit, a solve with the weights rounded up looks for a better one than the repair.
pub(super) fn solve<N: Number>(
    problem: &Problem<N>,
    place: i32,
    proof: &mut Proof<'_, Picked>,
    run: &Run<'_>,
    on_grid: impl Fn(Vec<Item>, &mut Proof<'_, Ids>) -> Result<()>,
) -> Result<()> {
    for weights in [Round::Down, Round::Up] {
        // Putting millions of items on the grid cannot be stopped, so the watch learns its time.
        let started = Instant::now();
        let mut all = problem.items(weights);
        run.watch.pace_by(started.elapsed());
        let items = std::mem::take(&mut all.items);
        let best_fit = RefCell::new(BestFit::new(problem, place, &all, &items));
        let offer = |ids: &Ids| best_fit.borrow_mut().offer(ids);
        let mut part = proof.part(all.scale(problem.grid(), place));
        part.on_better = Some(&offer);
        let outcome = on_grid(items, &mut part);
        part.best().inspect(|best| offer(best.1));
        let (best, fits) = best_fit.borrow_mut().finish();
        proof.running = part.method;
        best.into_iter().for_each(|(value, picked)| proof.offer(value, picked));
        match outcome {
            Err(Error::OutOfMemory { .. }) if proof.len() > 0 && weights == Round::Up => {
                proof.stop = Some(Status::MemoryLimit)
            }
            Ok(()) if weights == Round::Down => proof.take_bound(&part),
            outcome => outcome.map(|()| proof.stop = proof.stop.or(part.stop))?,
        }
        if fits || proof.status() == Status::Optimal {
            break;
        }
        run.watch
            .log(|| "that selection fits only when weights round down, so it is repaired".into());
        if proof.len() > 0 && run.watch.poll().is_err() {
            return proof.conclude(run.watch.poll());
        }
    }
    Ok(())
}

struct BestFit<'a, N: Number> {
    problem: &'a Problem<N>,
    all: &'a Items,
    /// The items by id. One that the method was not given has no value.
    items: Vec<Item>,
    /// The most by which rounding can understate a selection's weight, in units.
    weight_error: u128,
    /// The latest selection and its value. Judging one is slow, so it waits for as long as the next
    /// may make it needless.
    waiting: Option<(Vec<u32>, u64)>,
    /// The best that truly fits, and its value in units of `10^place`.
    best: Option<(i128, Picked)>,
    place: i32,
}

impl<'a, N: Number> BestFit<'a, N> {
    /// For a method that is given `items`, of `all`.
    fn new(problem: &'a Problem<N>, place: i32, all: &'a Items, items: &[Item]) -> Self {
        let count = items.iter().map(|item| item.id as usize + 1).max().unwrap_or(0);
        let mut by_id = vec![Item::new(0, 0, 0); count];
        items.iter().for_each(|&item| by_id[item.id as usize] = item);
        let copies =
            items.iter().chain(&all.weightless).map(|item| u128::from(all.copies(item.id)));
        let weight_error = if problem.grid().weights_rounded { copies.sum() } else { 0 };
        Self { problem, all, items: by_id, weight_error, waiting: None, best: None, place }
    }

    fn offer(&mut self, ids: &[u32]) {
        let (grid, items) = (self.problem.grid(), ids.iter().map(|&id| self.items[id as usize]));
        let (weight, value) =
            items.fold((0, 0), |sums, item| (sums.0 + item.weight, sums.1 + item.value));
        let surely_fits = u128::from(weight) + self.weight_error <= grid.capacity.into();
        if let Some((earlier, earlier_value)) = self.waiting.replace((ids.to_vec(), value)) {
            // Values round up, and no repair gains any, so the earlier one is worth at most its own.
            let is_beaten = surely_fits && value.saturating_sub(grid.value_error) >= earlier_value;
            if !is_beaten && earlier != ids {
                self.judge(earlier);
            }
        }
    }

    /// The best selection, and whether the last one fitted as it was.
    fn finish(&mut self) -> (Option<(i128, Picked)>, bool) {
        let fits = self.waiting.take().is_some_and(|(ids, _)| self.judge(ids));
        (self.best.take(), fits)
    }

    /// Keeps the selection, or its repair, if it is the best. False if it needed one.
    fn judge(&mut self, mut ids: Vec<u32>) -> bool {
        let (problem, selection) =
            (self.problem, Picked::new(self.problem, self.all.resolve(&ids)));
        if selection.weight <= problem.capacity().into() {
            if self.best.as_ref().is_none_or(|best| selection.value >= best.1.value) {
                self.best =
                    Some((selection.value.signed_units(self.place, Round::Down), selection));
            }
            return true;
        }
        // The difference may have more digits than a decimal holds, and so come out as 0.
        let overweight = selection.weight.minus(problem.capacity().into());
        let overweight = problem.grid().weight(overweight, Round::Up).max(1);
        if let Some((out, other)) = self.best_swap(&ids, overweight) {
            ids.retain(|&id| id != out.id);
            ids.extend(other.map(|item| item.id));
            self.judge(ids);
        }
        false
    }

    /// The item to leave, and perhaps one to take for it, that is sure to shed `overweight` units
    /// for the least loss. Each copy's true weight is within a unit of its weight on the grid.
    fn best_swap(&self, ids: &[u32], overweight: u64) -> Option<(Item, Option<Item>)> {
        let mut others = self.items.clone();
        ids.iter().for_each(|&id| others[id as usize].value = 0);
        others.retain(|item| item.value > 0);
        others
            .iter_mut()
            .for_each(|item| item.weight = item.weight.saturating_add(self.all.copies(item.id)));
        others.sort_unstable_by(Item::by_weight);
        let mut lighter = 0;
        others.retain(|item| {
            let is_better = item.value > lighter;
            lighter = lighter.max(item.value);
            is_better
        });
        let swap = |&id: &u32| {
            let out = self.items[id as usize];
            let room = out.weight.checked_sub(overweight)?;
            let allowed =
                others.partition_point(|item| item.weight <= room && item.value <= out.value);
            Some((out, others[..allowed].last().copied()))
        };
        ids.iter()
            .filter_map(swap)
            .min_by_key(|(out, other)| out.value - other.map_or(0, |item| item.value))
    }
}
