//! Checks on the host: of every selection, and on request of the optimum itself.

use crate::base::{Flow, Halt, Item, Round, total_value, total_weight};
use crate::engines::cpu;
use crate::engines::reference::{self, Reference};
use crate::problem::Picked;
use crate::proof::Proof;
use crate::run::{Run, rows};
use crate::{Backend, Decimal, Error, MethodKind, Number, Problem, Result, Status};

/// About a second of the reference's rows, and of its lists.
const QUICK_CELLS: u64 = 1 << 30;
const QUICK_STATES: u64 = 1 << 24;

/// Holds a proof, in units of `10^place`, against the problem's own numbers. If the options ask for
/// it, a second method then confirms the optimum.
pub(crate) fn check<N: Number>(
    problem: &Problem<N>,
    place: i32,
    proof: &Proof<'_, Picked>,
    run: &Run<'_>,
) -> Result<()> {
    let fail = |cause: String| Err(Error::CheckFailed(cause));
    let Some((claimed, picked)) = proof.best() else { return fail("no selection fitted".into()) };
    let Picked { value, weight, .. } = *picked;
    if let Err(error) = problem.check_selection(&picked.indices, &picked.counts) {
        return fail(error.to_string());
    } else if weight > problem.capacity().into() {
        return fail(format!("the selection weighs {weight}, over the capacity"));
    } else if value.signed_units(place, Round::Down) != claimed {
        let claimed = Decimal::signed(claimed, place);
        return fail(format!("the selection is worth {value}, not {claimed}"));
    } else if claimed > proof.bound() {
        return fail("the selection is worth more than its upper bound".into());
    }
    if run.options().verify {
        let is_proved = proof.status() == Status::Optimal || proof.is_exhausted();
        let is_verified = is_proved && verify(problem, place, claimed, proof, run)?;
        run.is_verified.set(Some(is_verified && run.is_verified.get() != Some(false)));
    }
    Ok(())
}

/// False, with a warning, if the second method could not tell.
fn verify<N: Number>(
    problem: &Problem<N>,
    place: i32,
    value: i128,
    proof: &Proof<'_, Picked>,
    run: &Run<'_>,
) -> Result<bool> {
    let (all, grid) = (problem.items(Round::Down), problem.grid());
    let scale = all.scale(grid, place);
    let used_rows = proof.method.1 == MethodKind::DenseRows;
    let optimum =
        second_optimum(all.items, grid.capacity, scale.inner(value).max(0) as u64, used_rows, run);
    let most = proof.bound().max(value + grid.scale(place).outer(grid.value_error.into()));
    let cause = match optimum.map(|optimum| scale.outer(optimum.into())) {
        Ok(optimum) if (value..=most).contains(&optimum) => return Ok(true),
        // On a rounded grid, its optimum is only an upper bound.
        Ok(optimum) if optimum > most && !grid.is_exact() => {
            "the second method works in 64 bits, and these numbers take more".into()
        }
        Ok(optimum) => {
            let [value, optimum] = [value, optimum].map(|it| Decimal::signed(it, place));
            let cause = format!("the optimum was {value}, but a second method found {optimum}");
            return Err(Error::CheckFailed(cause));
        }
        Err(Halt::Stopped(status)) => format!("it was stopped ({status})"),
        Err(Halt::Failed(shortage @ Error::OutOfMemory { .. })) => shortage.to_string(),
        Err(Halt::Failed(error)) => return Err(error),
    };
    run.watch.warn(format!("the optimum is proved, but was not verified: {cause}"));
    Ok(false)
}

/// The optimum, which is at least `value`, by a method that shares no code with the first.
fn second_optimum(
    items: Vec<Item>,
    capacity: u64,
    value: u64,
    used_rows: bool,
    run: &Run<'_>,
) -> Flow<u64> {
    if total_weight(&items) <= capacity.into() {
        return Ok(total_value(&items));
    }
    let frame = &rows::root(run, items, capacity)?;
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
    let used_cpu_rows = used_rows && !matches!(backend, Backend::Gpu | Backend::Reference);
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

    fn checked(solver: &Solver, indices: &[usize], value: i128, bound: i128) -> Result<(), String> {
        let (control, mut proof) = (Control::new(), Proof::new((0, bound), 1, 0.0));
        proof.offer(value, Picked::new(&problem(), (indices.to_vec(), vec![1; indices.len()])));
        let run = Run::new(&solver.setup, &control).unwrap();
        check(&problem(), 0, &proof, &run).map_err(|error| error.to_string())
    }

    #[test]
    fn a_wrong_selection_or_claim_is_caught() {
        let check =
            |indices: &[usize], value, bound| checked(&Solver::new(), indices, value, bound);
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
        let solver = Solver::builder().verify(true).build().unwrap();
        assert_eq!(checked(&solver, &[1, 2], 220, 220), Ok(()));
        assert!(
            checked(&solver, &[0, 2], 180, 180).unwrap_err().contains("second method found 220")
        );
    }
}
