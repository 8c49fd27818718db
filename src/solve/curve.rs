//! The whole curve of the best value against the budget, as its steps.
//!
//! Most rows are nearly flat, so a list of their steps is far shorter than they are. Where the list
//! grows dearer than a dense row would be, that row is computed instead.

use crate::base::{Flow, Item, Label, Round, unless_full};
use crate::dense::{Frame, Steps, Task, Weight, check_values};
use crate::engines::reference::Reference;
use crate::run::{Run, rows};
use crate::{Algorithm, Backend, Decimal, Error, MethodKind, Number, Problem};

pub(super) const LIST: Label = Label("a list of steps", MethodKind::Lists);
pub(super) const ROW: Label = Label("one dense row", MethodKind::DenseRows);
/// A state of the list costs the CPU about as much as this many dense cell updates.
const CELLS_PER_STATE: u64 = 64;
/// A list that is done within this many states, about a second, is not worth opening a card for.
const LEAST_OFFLOADED_STATES: u64 = 1 << 27;
/// The list's cost for each item to come is judged by about this many of the last.
const REMEMBERED_ITEMS: u64 = 8;

/// The steps for `items`, densest first, or `None` once `is_too_dear` says so of the states that
/// they have taken or of those that they still would.
fn list<'r, W: Weight>(
    run: &'r Run<'_>,
    items: impl ExactSizeIterator<Item = (W, u64)>,
    capacity: W,
    mut is_too_dear: impl FnMut(u64) -> Flow<bool>,
) -> Flow<Option<Steps<'r, W>>> {
    let (mut steps, mut spent, mut recent) = (Steps::new(&run.memory, &run.watch), 0, 0);
    steps.push((W::default(), 0))?;
    for (to_come, (weight, value)) in (0..items.len() as u64).rev().zip(items) {
        let states = if weight <= capacity { steps.add(weight, value, capacity)? } else { 0 };
        spent += states;
        recent = recent - recent / REMEMBERED_ITEMS + states;
        if to_come > 0 && is_too_dear(spent.max(recent.saturating_mul(to_come) / REMEMBERED_ITEMS))?
        {
            return Ok(None);
        }
    }
    Ok(Some(steps))
}

/// The frame's steps as a list, unless that takes as long as `most_cells` dense updates, or longer
/// than a row that fits.
pub(super) fn listed<'r>(
    run: &'r Run<'_>,
    frame: &Frame,
    most_cells: u64,
) -> Flow<Option<Steps<'r>>> {
    let job = rows::job(run, frame, Task::Sweep, Backend::Cpu);
    // Touching a row's memory for the first time costs about as much as a few updates.
    let row_cells = job.on_host.cells.saturating_add(frame.row_cells().saturating_mul(4));
    let row_states = row_cells.saturating_mul(frame.width().bytes() / 4) / CELLS_PER_STATE;
    let on_host = if run.memory.fits(job.on_host.least_bytes) { row_states } else { u64::MAX };
    let mut on_device = None;
    let is_too_dear = |states: u64| {
        if states > LEAST_OFFLOADED_STATES && on_device.is_none() {
            let share = run.placement.share_of_host_time(run.host(), &job)?;
            on_device = Some(share.map_or(u64::MAX, |share| (share * row_states as f64) as u64));
        }
        Ok(states > on_host.min(on_device.unwrap_or(u64::MAX)).min(most_cells / CELLS_PER_STATE))
    };
    let mut items = frame.items().to_vec();
    run.watch.sort(&mut items, Item::by_density)?;
    let items = items.iter().map(|item| (item.weight, item.value));
    let steps = list(run, items, frame.capacity, is_too_dear)?;
    steps.iter().try_for_each(|steps| check_values(frame, steps.list.iter().copied()))?;
    Ok(steps)
}

/// Every step of the frame's row, the method that found them, and whether the reference confirmed them.
pub(super) fn steps<'r>(run: &'r Run<'_>, frame: &Frame) -> Flow<(Steps<'r>, Label, bool)> {
    let options = &run.setup.options;
    let by_reference = || {
        let mut steps = Steps::new(&run.memory, &run.watch);
        Reference { memory: &run.memory, watch: &run.watch }.list(frame, &mut steps)?;
        Flow::Ok(steps)
    };
    if options.backend == Backend::Reference {
        return Ok((by_reference()?, LIST, false));
    }
    let job = rows::job(run, frame, Task::Sweep, Backend::Cpu);
    let wants_row =
        options.algorithm != Algorithm::Auto || run.placement.wants_row(job.on_host.cells);
    let row = if wants_row { unless_full(rows::dense_steps(run, &job))? } else { None };
    let (steps, method) = match row {
        Some(steps) => (steps, ROW),
        None => match listed(run, frame, u64::MAX)? {
            Some(steps) => (steps, LIST),
            None => (rows::dense_steps(run, &job)?, ROW),
        },
    };
    if options.verify && by_reference()?.list != steps.list {
        return Err(Error::CheckFailed("the reference found other steps".into()).into());
    }
    Ok((steps, method, options.verify))
}

/// The same where the weights have too many digits for 64 bits, with the place of their unit.
/// No row could be that long, so there is only the list.
pub(super) fn fine_steps<'r, N: Number>(
    run: &'r Run<'_>,
    problem: &Problem<N>,
) -> Flow<(Steps<'r, u128>, i32)> {
    let refusal = |what: &str| {
        let advice = "round the weights to 18 digits of the largest budget";
        Error::InvalidArgument(format!("the weights have too many digits for {what}; {advice}"))
    };
    let options = &run.setup.options;
    if options.verify || options.backend == Backend::Reference {
        return Err(refusal("the reference to list every step").into());
    }
    let (all, capacity) = (problem.items(Round::Down), problem.capacity().into());
    let mut items = [&all.weightless[..], &all.items[..]].concat();
    run.watch.sort(&mut items, Item::by_density)?;
    let each = |item: &Item| -> Decimal { problem.weight(all.index(item.id)).into() };
    let place = Decimal::finest_place(items.iter().map(each)).unwrap_or(0);
    let most =
        capacity.units(place, Round::Down).ok_or_else(|| refusal("every step to be listed"))?;
    let weight = |item: &Item| {
        let units = each(item).units(place, Round::Up)?;
        units.checked_mul(all.copies(item.id).into())
    };
    let items = Vec::from_iter(items.iter().filter_map(|item| Some((weight(item)?, item.value))));
    let steps = list(run, items.into_iter(), most, |_| Ok(false))?;
    Ok((steps.expect("nothing makes this list too dear"), place))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::RngExt;

    use crate::testing::{Case, for_seeds, pick, solver, subsets};
    use crate::{Algorithm, Backend, Decimal, Problem};

    /// The points that no other beats, of these with their weights first.
    fn frontier<W: Ord + Copy>(points: impl Iterator<Item = (W, u64)>) -> Vec<(W, u64)> {
        let mut points = Vec::from_iter(points);
        points.sort_by_key(|&(weight, value)| (weight, std::cmp::Reverse(value)));
        points.dedup_by(|heavier, kept| heavier.1 <= kept.1);
        points
    }

    #[test]
    fn every_way_to_the_curve_finds_the_steps_that_enumeration_does() {
        let solvers = [
            (Algorithm::Auto, Backend::Cpu),
            (Algorithm::Hirschberg, Backend::Cpu),
            (Algorithm::Auto, Backend::Reference),
        ]
        .map(|(algorithm, backend)| solver(algorithm, backend));
        let mut methods = BTreeSet::new();
        for_seeds(1500, |random| {
            let range = pick(random, &[4, 30, 1000, 50_000, 1 << 58, u64::MAX]);
            let case = Case::random(random, 12, range);
            let items = case.values.iter().zip(&case.weights);
            let items = Vec::from_iter(items.map(|(&v, &w)| crate::base::Item::new(v, w, 0)));
            let expected = frontier(subsets(&items, case.capacity).iter().map(|it| (it.1, it.2)));
            for (index, solver) in solvers.iter().enumerate() {
                let sweep = solver.sweep_all(&case.problem()).unwrap();
                let found = sweep.budgets().iter().copied().zip(sweep.values().iter().copied());
                assert_eq!(Vec::from_iter(found), expected, "{case:?}");
                methods.extend((index == 0).then_some(sweep.stats().method));
                // Given budgets are read off the same list.
                let budget = random.random_range(0..=case.capacity);
                let best = expected[expected.partition_point(|step| step.0 <= budget) - 1].1;
                if range <= 1000 || index == 0 {
                    assert_eq!(solver.sweep(&case.problem(), &[budget]).unwrap().values(), [best]);
                }
            }
        });
        assert_eq!(Vec::from_iter(methods), ["a list of steps", "one dense row"]);
    }

    #[test]
    fn a_long_list_matches_the_reference_and_gives_way_only_to_a_dense_row() {
        let solver = crate::Solver::builder().backend(Backend::Cpu).verify(true).build().unwrap();
        for_seeds(6, |random| {
            let weights = Vec::from_iter((0..120).map(|_| random.random_range(1..8000u64)));
            let unrelated = Vec::from_iter((0..120).map(|_| random.random_range(1..1000)));
            let correlated = Vec::from_iter(weights.iter().map(|weight| weight + 800));
            for (values, scale, method) in
                [(unrelated, 1000, "a list of steps"), (correlated, 1, "one dense row")]
            {
                let weights = Vec::from_iter(weights.iter().map(|weight| weight * scale + 1));
                let problem = Problem::new(values, weights, 200_000 * scale).unwrap();
                let sweep = solver.sweep_all(&problem).unwrap();
                assert_eq!((sweep.stats().method, sweep.stats().verified), (method, true));
            }
        });
    }

    #[test]
    fn weights_too_fine_for_64_bits_have_exact_steps() {
        for_seeds(100, |random| {
            let items = Vec::from_iter((0..8).map(|_| {
                let units = u128::from(random.random::<u64>()) << random.random_range(0..20);
                (units >> pick(random, &[0, 0, 70]), random.random_range(1..50u64))
            }));
            let total = |members: u32| {
                let taken = items.iter().enumerate().filter(|(bit, _)| members >> bit & 1 == 1);
                taken.fold((0, 0), |sum, (_, item)| (sum.0 + item.0, sum.1 + item.1))
            };
            let capacity = total(255).0 / 2;
            let expected = frontier((0..256).map(total).filter(|it| it.0 <= capacity));
            let fine = |units| Decimal::scaled(units, -24);
            let (values, weights) =
                (items.iter().map(|it| it.1.into()), items.iter().map(|it| fine(it.0)));
            let problem = Problem::from_decimals(values, weights, fine(capacity)).unwrap();
            let sweep = crate::Solver::new().sweep_all(&problem).unwrap();
            assert_eq!(sweep.budgets(), Vec::from_iter(expected.iter().map(|it| fine(it.0))));
            assert_eq!(sweep.values(), Vec::from_iter(expected.iter().map(|it| it.1.into())));
        });
    }
}
