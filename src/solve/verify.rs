//! Checks on the host: of every selection, and on request of the optimum itself.

use super::picked::Picked;
use super::rows;
use super::run::Run;
use crate::base::{Flow, Halt, Item, Round, total_value, total_weight};
use crate::dense::Frame;
use crate::engines::cpu;
use crate::engines::reference::{self, Reference};
use crate::problem::greedy::Fractional;
use crate::{Backend, Decimal, Error, Number, Problem, Result};

/// About a second of the reference's rows, and of its lists.
const QUICK_CELLS: u64 = 1 << 30;
const QUICK_STATES: u64 = 1 << 24;

/// Holds a method's claims, in the grid's units, against the totals that the problem's own numbers give.
pub(super) fn check_answer<N: Number>(
    problem: &Problem<N>,
    picked: &Picked,
    units: u64,
    bound: u64,
) -> Result<()> {
    let grid = problem.grid();
    // The total was rounded down, perhaps, and the grid's values up.
    let slack = grid.value(grid.value_error + u64::from(grid.value_error > 0));
    check_claim(problem, picked, grid.value(units), slack)?;
    if bound < units {
        return Err(Error::CheckFailed("the selection is worth more than its upper bound".into()));
    }
    Ok(())
}

/// Whether the selection fits, and is worth what is `claimed` or at most `slack` less.
pub(super) fn check_claim<N: Number>(
    problem: &Problem<N>,
    picked: &Picked,
    claimed: Decimal,
    slack: Decimal,
) -> Result<()> {
    let Picked { value, weight, .. } = *picked;
    problem
        .check_selection(&picked.indices, &picked.counts)
        .map_err(|error| Error::CheckFailed(error.to_string()))?;
    let cause = if weight > problem.capacity().into() {
        format!("the selection weighs {weight}, over the capacity")
    } else if value > claimed || value.plus(slack, Round::Up) < claimed {
        format!("the selection is worth {value}, not {claimed}")
    } else {
        return Ok(());
    };
    Err(Error::CheckFailed(cause))
}

/// True if an independent method agrees that `value` is the optimum, and false if a limit
/// stopped it first.
pub(super) fn verify(
    run: &Run<'_>,
    mut items: Vec<Item>,
    capacity: u64,
    value: u64,
) -> Result<bool> {
    let (method, bound) =
        (run.watch.method(), Fractional::partition(&mut items, capacity).dantzig_bound());
    let optimum = match total_weight(&items) <= capacity.into() {
        true => Ok(total_value(&items)),
        false => rows::root(run, items, capacity, bound)
            .and_then(|frame| independent_optimum(run, &frame, value)),
    };
    run.watch.note_method(method);
    match optimum {
        Ok(optimum) if optimum == value => Ok(true),
        Ok(optimum) => Err(Error::CheckFailed(format!(
            "the optimum was {value}, but a second method found {optimum}"
        ))),
        Err(Halt::Stopped(status)) => {
            run.watch.warn(format!("the optimum is proved, but was not verified ({status})"));
            Ok(false)
        }
        Err(Halt::Failed(shortage @ Error::OutOfMemory { .. })) => {
            run.watch.warn(format!("the optimum is proved, but was not verified: {shortage}"));
            Ok(false)
        }
        Err(Halt::Failed(error)) => Err(error),
    }
}

fn independent_optimum(run: &Run<'_>, frame: &Frame, value: u64) -> Flow<u64> {
    run.setup.release_memory();
    let reference = Reference { memory: &run.memory, watch: &run.watch };
    let backend = run.setup.options.backend;
    let cells = frame.capacity.saturating_mul(frame.items().len() as u64);
    let row_fits = || run.memory.fits(reference::optimum_bytes(frame));
    if backend != Backend::Reference && cells <= QUICK_CELLS && row_fits() {
        run.watch.log(|| "verifying with the reference's dense row".into());
        return reference.optimum(frame);
    }
    run.watch.log(|| "verifying with the reference's list".into());
    match reference.optimum_from(frame, value, QUICK_STATES) {
        Ok(Some(optimum)) => return Ok(optimum),
        Ok(None) | Err(Halt::Failed(Error::OutOfMemory { .. })) => {}
        Err(halt) => return Err(halt),
    }
    let used_cpu_rows = run.watch.method().uses_dense_rows()
        && !matches!(backend, Backend::Gpu | Backend::Reference);
    if !used_cpu_rows && run.memory.fits(cpu::whole_row_bytes(frame)) {
        run.watch.log(|| "that is slow here: verifying with a dense SIMD row".into());
        run.watch.expect_cells(frame.split_cells());
        return rows::with_row(run, frame, frame.capacity, |best_at| best_at(frame.capacity));
    }
    if row_fits() {
        return reference.optimum(frame);
    }
    Ok(reference.optimum_from(frame, value, u64::MAX)?.unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Case, for_seeds, pick};
    use crate::{Control, Solver};

    fn problem() -> Problem {
        Problem::new([60, 100, 120], [10, 20, 30], 50).unwrap()
    }

    #[test]
    fn a_wrong_selection_or_claim_is_caught() {
        let check = |indices: &[usize], value, bound| {
            let (indices, counts) = (indices.to_vec(), vec![1; indices.len()]);
            let picked = Picked::new(&problem(), (indices, counts));
            check_answer(&problem(), &picked, value, bound).map_err(|error| error.to_string())
        };
        assert_eq!(check(&[1, 2], 220, 220), Ok(()));
        for (indices, value, bound, cause) in [
            (&[0, 1, 2][..], 280, 280, "over the capacity"),
            (&[1, 1], 200, 220, "listed twice"),
            (&[0, 2], 220, 220, "worth 180, not 220"),
            (&[1, 2], 220, 219, "upper bound"),
        ] {
            let caught = check(indices, value, bound).unwrap_err();
            assert!(caught.contains(cause), "{caught}");
        }
    }

    #[test]
    fn a_proof_outlives_a_verification_that_cannot_finish() {
        let mut unverified = 0;
        for_seeds(1500, |random| {
            let case = Case::random(random, 60, 1 << 20);
            let limits = Solver::builder().memory_limit(pick(random, &[40_000, 100_000]));
            let limits = limits.work_limit(pick(random, &[3_000, 100_000]));
            let [plain, checked] = [false, true].map(|verify| {
                limits.clone().verify(verify).build().unwrap().solve(&case.problem()).unwrap()
            });
            assert_eq!((plain.status(), plain.selected()), (checked.status(), checked.selected()));
            if checked.is_optimal() && !checked.stats().verified {
                assert!(checked.warnings()[0].contains("not verified"));
                unverified += usize::from(checked.warnings()[0].contains("memory"));
            }
        });
        assert!(unverified > 5, "{unverified}");
    }

    #[test]
    fn verifying_catches_a_low_optimum_that_agrees_with_itself() {
        let (solver, control) = (Solver::new(), Control::new());
        let run = Run::new(&solver.setup, &control).unwrap();
        let verify = |value| verify(&run, problem().items(Round::Down).items, 50, value);
        assert!(verify(220).unwrap());
        assert!(matches!(verify(180), Err(Error::CheckFailed(_))));
    }
}
