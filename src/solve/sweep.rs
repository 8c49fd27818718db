//! The best value at many budgets.

use super::model_sweep::Curve;
use super::{curve, plain};
use crate::base::{Flow, Label, Round, unless_full};
use crate::dense::{Frame, Task};
use crate::platform::CELLS_PER_WORK;
use crate::platform::memory::Lease;
use crate::run::{Run, rows};
use crate::{Algorithm, Backend, Decimal, Error, Number, Problem, Result, Stats, Status};

/// Beside its copy and its value: its cell, and what the row holds there in two orders.
const BYTES_PER_BUDGET: u64 = 24;
/// What an easy search costs for each item, in cell updates.
const SEARCH_CELLS_PER_ITEM: u64 = 512;

/// The exact best value at each of several budgets.
///
/// ```
/// use haversack::{Problem, Solver};
/// let solver = Solver::new();
/// let sweep = solver.sweep(&Problem::new([60, 100, 120], [10, 20, 30], 50)?, &[10, 30, 60])?;
/// assert_eq!(sweep.values(), [60, 160, 280]);
/// assert_eq!(sweep.solution(&solver, 1)?.selected(), [0, 1]);
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sweep<N: Number = u64> {
    pub(super) problem: Problem<N>,
    budgets: Vec<N>,
    values: Vec<N>,
    tolerance: N,
    warnings: Vec<String>,
    stats: Stats,
}

impl<N: Number> Sweep<N> {
    /// The budgets, as they were given, or as [`Solver::sweep_all`](crate::Solver::sweep_all) found them.
    pub fn budgets(&self) -> &[N] {
        &self.budgets
    }

    /// The best value at each budget, to within the [tolerance](Self::tolerance).
    pub fn values(&self) -> &[N] {
        &self.values
    }

    /// The greatest [tolerance](crate::Solution::tolerance) of any budget's value.
    pub fn tolerance(&self) -> N {
        self.tolerance
    }

    /// What went wrong without changing the values, as for a [solution](crate::Solution::warnings).
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Where the values were computed, and at what cost.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

impl Sweep<Decimal> {
    /// The same points, in the form that a model's sweep has.
    pub(crate) fn into_curve(self, own_bound: Option<Decimal>) -> Curve {
        let Self { budgets: bounds, values, tolerance, warnings, stats, .. } = self;
        Curve {
            bounds,
            values: values.into_iter().map(Some).collect(),
            own_bound,
            tolerance,
            warnings,
            stats,
        }
    }
}

/// The sweep of `budgets` or, with none given, of every step up to the problem's capacity.
pub(super) fn sweep<N: Number>(
    run: &Run<'_>,
    problem: &Problem<N>,
    budgets: Option<&[N]>,
) -> Result<Sweep<N>> {
    let options = &run.setup.options;
    options.require_exact_sweep()?;
    let mut lease =
        run.memory.empty_lease().advising("raise the memory limit, or ask for fewer budgets");
    let (budgets, Swept { values, tolerance, method, verified }) = match budgets {
        Some(budgets) => {
            lease.grow(budgets.len() as u64 * (2 * size_of::<N>() as u64 + BYTES_PER_BUDGET))?;
            (budgets.to_vec(), sweep_values(run, problem, budgets)?)
        }
        None => sweep_steps(run, problem, &mut lease)?,
    };
    if options.backend == Backend::Gpu && run.watch.traffic().cells == 0 {
        run.watch.warn(
            "the GPU did no work: these budgets were settled on the CPU, with no dense row".into(),
        );
    }
    let (warnings, stats) = (run.warnings(Status::Optimal), run.stats(method, verified));
    Ok(Sweep { problem: problem.clone(), budgets, values, tolerance, warnings, stats })
}

/// The frame of all the problem's items, and the value of those that weigh nothing.
fn whole_frame<N: Number>(run: &Run<'_>, problem: &Problem<N>) -> Flow<(Frame, u64)> {
    let mut all = problem.items(Round::Down);
    Ok((rows::whole_frame(run, &mut all.items, problem.grid().capacity)?, all.weightless_value()))
}

/// The budgets at which the best value rises, and those values.
fn sweep_steps<N: Number>(
    run: &Run<'_>,
    problem: &Problem<N>,
    lease: &mut Lease<'_>,
) -> Result<(Vec<N>, Swept<N>)> {
    let (grid, _items) = (problem.grid(), run.lease_items(problem)?);
    let (mut budgets, mut values) = (Vec::new(), Vec::new());
    let mut fill = |steps: &mut dyn ExactSizeIterator<Item = (u128, u64)>, place| {
        lease.reserve(&mut budgets, steps.len())?;
        lease.reserve(&mut values, steps.len())?;
        for (weight, value) in steps {
            budgets.push(N::from_decimal(Decimal::scaled(weight, place)));
            values.push(N::from_decimal(grid.value(value)));
        }
        Flow::Ok(())
    };
    let (method, verified) = if grid.weights_rounded {
        let (steps, place) = curve::fine_steps(run, problem)?;
        fill(&mut steps.list.iter().copied(), place).map(|()| (curve::LIST, false))?
    } else {
        let (frame, weightless) = whole_frame(run, problem)?;
        let (steps, method, verified) = curve::steps(run, &frame)?;
        let mut steps =
            steps.list.iter().map(|&(weight, value)| (weight.into(), value + weightless));
        fill(&mut steps, grid.weight_place).map(|()| (method, verified))?
    };
    Ok((budgets, Swept { values, tolerance: N::from_decimal(grid.tolerance()), method, verified }))
}

struct Swept<N> {
    values: Vec<N>,
    tolerance: N,
    method: Label,
    verified: bool,
}

/// One row holds every budget's optimum. It is tried as a list of its steps for as long as easy
/// searches would take. Then each budget is searched, until that has cost as much as a dense row.
fn sweep_values<N: Number>(run: &Run<'_>, problem: &Problem<N>, budgets: &[N]) -> Result<Swept<N>> {
    let (values, tolerance) = (Vec::with_capacity(budgets.len()), N::from_decimal(Decimal::ZERO));
    let mut swept = Swept { values, tolerance, method: curve::LIST, verified: !budgets.is_empty() };
    let options = &run.setup.options;
    let (Some(&least), Some(&most)) = (budgets.iter().min(), budgets.iter().max()) else {
        return Ok(swept);
    };
    problem.with_capacity(least)?;
    let widest = problem.with_capacity(most)?;
    let grid = widest.grid();
    let mut lease = run.lease_items(&widest)?;
    let (frame, weightless) = whole_frame(run, &widest)?;
    let cell = |&budget: &N| grid.weight(budget.into(), Round::Down);
    let value = |units: u64| N::from_decimal(grid.value(units + weightless));

    let mut has_row = grid.is_exact() && options.backend != Backend::Reference && !options.verify;
    // An item's update covers half the row on average, and touching fresh memory costs four more.
    let row_cells = frame.capacity.saturating_mul(frame.items().len() as u64 / 2 + 4);
    let search_cells = (budgets.len() as u64)
        .saturating_mul(SEARCH_CELLS_PER_ITEM * (frame.items().len() as u64 + 64));
    let wants_row = options.algorithm != Algorithm::Auto || run.placement.wants_row(row_cells);
    let prefers_row = wants_row || row_cells <= search_cells;
    lease.resize(3 * size_of_val(frame.items()) as u64)?;

    if has_row
        && !wants_row
        && let Some(Some(steps)) = unless_full(curve::listed(run, &frame, search_cells))?
    {
        swept.values.extend(budgets.iter().map(|budget| value(steps.value_at(cell(budget)))));
        return Ok(Swept { verified: false, ..swept });
    }
    for (index, &budget) in budgets.iter().enumerate() {
        run.watch.poll()?;
        if has_row && (prefers_row || run.watch.work() > row_cells / CELLS_PER_WORK) {
            if let Some(row) = row_values(run, &frame, budgets[index..].iter().map(cell))? {
                swept.values.extend(row.into_iter().map(value));
                return Ok(Swept { method: curve::ROW, verified: false, ..swept });
            }
            has_row = false;
        }
        let solution = plain::solve(run, &problem.with_capacity(budget)?, 0.0)?;
        if solution.status() == Status::Rounded {
            let advice = "round the weights to 17 digits of the budget, or solve at that budget for the best proved fit";
            return Err(Error::InvalidArgument(format!(
                "the optimum at {budget} depends on digits that cannot be held; {advice}"
            )));
        }
        if !solution.is_optimal() {
            return Err(Error::Interrupted(solution.status()));
        }
        swept.values.push(solution.value());
        swept.tolerance = swept.tolerance.max(solution.tolerance());
        swept.method = solution.stats().label();
        swept.verified &= solution.stats().verified;
    }
    Ok(swept)
}

/// The frame's row at `cells`, in their order, or `None` if there is no memory for it.
fn row_values(
    run: &Run<'_>,
    frame: &Frame,
    cells: impl Iterator<Item = u64> + Clone,
) -> Result<Option<Vec<u64>>> {
    let top = frame.row_cells() - 1;
    let cells = cells.map(|cell| cell.min(top));
    let mut wanted: Vec<u64> = cells.clone().collect();
    wanted.sort_unstable();
    wanted.dedup();
    let job = rows::job(run, frame, Task::Sweep, Backend::Cpu);
    let Some(values) = unless_full(rows::dense_values(run, &job, &wanted))? else {
        run.watch.log(|| "each budget is solved apart, since there is no memory for a row".into());
        return Ok(None);
    };
    Ok(Some(cells.map(|cell| values[wanted.partition_point(|&other| other < cell)]).collect()))
}
