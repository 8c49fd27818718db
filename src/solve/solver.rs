//! The solver.

use std::fmt;

use super::{batch, forecast, model_sweep, plain, rules, sweep, why};
use crate::run::{Options, Run, Setup};
use crate::{
    Adapter, Calibration, Control, Curve, Error, Model, Number, Outcome, Plan, Problem, Result,
    Selection, Solution, SolverBuilder, Sweep, SweepBounds, Why,
};

/// Solves problems. It keeps its threads, buffers, device and pipelines from one solve to the
/// next, and any number of threads may share it.
///
/// ```
/// use haversack::{Problem, Solver};
/// let solver = Solver::new();
/// for (capacity, best) in [(30, 160), (50, 220)] {
///     assert_eq!(solver.solve(&Problem::new([60, 100, 120], [10, 20, 30], capacity)?)?.value(), best);
/// }
/// # Ok::<(), haversack::Error>(())
/// ```
pub struct Solver {
    pub(crate) setup: Setup,
}

impl Solver {
    /// A solver with the default settings.
    pub fn new() -> Self {
        Self { setup: Setup::new(Options::default()) }
    }

    /// Starts from the default settings.
    pub fn builder() -> SolverBuilder {
        SolverBuilder::default()
    }

    /// The adapter that the gpu back end would take.
    pub(crate) fn adapter(&self) -> Result<Adapter> {
        #[cfg(feature = "gpu")]
        return self.setup.gpu.adapter().cloned();
        #[cfg(not(feature = "gpu"))]
        Err(Error::NoDevice("haversack was built without its `gpu` feature".into()))
    }

    /// Opens the device and compiles its kernels, so that a benchmark can time that apart.
    pub(crate) fn warm_up(&self) -> Result<()> {
        let control = Control::new();
        let run = Run::unhurried(&self.setup, &control);
        Ok(run.placement.warm_up(run.host())?)
    }

    /// The names of the kernel variants that its device can run.
    pub(crate) fn variant_names(&self) -> Result<Vec<String>> {
        #[cfg(feature = "gpu")]
        return Ok(self.setup.gpu.card()?.variant_names());
        #[cfg(not(feature = "gpu"))]
        self.adapter().map(|_| Vec::new())
    }

    /// Frees the rows that it has kept for the next solve, on the host and on the device.
    ///
    /// A card's rows are also freed after five idle seconds, so this is for a caller that needs the
    /// memory at once.
    pub fn release_memory(&self) {
        self.setup.release_memory();
    }

    /// Solves `problem`. The solution is checked against it before it is returned.
    ///
    /// A limit on time, work or the gap gives a solution that is not optimal, not an error.
    ///
    /// # Errors
    /// The chosen algorithm needs more memory than is allowed, or the GPU was required and is
    /// missing or failed.
    pub fn solve<N: Number>(&self, problem: &Problem<N>) -> Result<Solution<N>> {
        self.solve_with(problem, &Control::new())
    }

    /// As [`Self::solve`], with callbacks and a way to cancel; see [`Control`].
    ///
    /// # Errors
    /// As [`Self::solve`].
    pub fn solve_with<N: Number>(
        &self,
        problem: &Problem<N>,
        control: &Control<'_>,
    ) -> Result<Solution<N>> {
        plain::solve(&Run::new(&self.setup, control)?, problem, self.setup.options.gap)
    }

    /// Solves `model`. Each selection is checked against every rule before it is returned.
    ///
    /// Rules that cannot be kept, and a limit on time, work or the gap, give an [`Outcome`], not an error.
    ///
    /// # Errors
    /// As [`Self::solve`]; or an unlimited item has no limit from the rules; or the algorithm, the back end
    /// or the verifying that was asked for cannot take these rules.
    pub fn solve_model(&self, model: &Model) -> Result<Outcome> {
        self.solve_model_with(model, &Control::new())
    }

    /// As [`Self::solve_model`], with callbacks and a way to cancel.
    ///
    /// # Errors
    /// As [`Self::solve_model`].
    pub fn solve_model_with(&self, model: &Model, control: &Control<'_>) -> Result<Outcome> {
        rules::solve(&Run::new(&self.setup, control)?, model)
    }

    /// The best selection of `model` that takes `item` if `selection` leaves it, and the other way round.
    ///
    /// # Errors
    /// As [`Self::solve_model`], or there is no such item.
    pub fn why(&self, model: &Model, selection: &Selection, item: usize) -> Result<Why> {
        self.why_with(model, selection, item, &Control::new())
    }

    /// As [`Self::why`], with callbacks and a way to cancel.
    ///
    /// # Errors
    /// As [`Self::why`].
    pub fn why_with(
        &self,
        model: &Model,
        selection: &Selection,
        item: usize,
        control: &Control<'_>,
    ) -> Result<Why> {
        why::why(&Run::new(&self.setup, control)?, model, selection, item)
    }

    /// Solves each of `problems`, on all of the solver's threads, and returns the outcomes in
    /// order. Limits on time and memory apply to each problem on its own.
    ///
    /// ```
    /// use haversack::{Problem, Solver};
    /// let problems = [Problem::new([60, 100], [10, 20], 25)?, Problem::new([3, 4], [2, 3], 5)?];
    /// let solutions = Solver::new().solve_many(&problems).into_iter().collect::<Result<Vec<_>, _>>()?;
    /// assert_eq!([solutions[0].value(), solutions[1].value()], [100, 7]);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    pub fn solve_many<'p, N: Number + 'p>(
        &self,
        problems: impl IntoIterator<Item = &'p Problem<N>>,
    ) -> Vec<Result<Solution<N>>> {
        self.solve_many_with(problems, &Control::new())
    }

    /// As [`Self::solve_many`], under one [`Control`]. Progress is the share of problems that are
    /// done. After a deadline or a cancellation, the rest get their best quick selections.
    pub fn solve_many_with<'p, N: Number + 'p>(
        &self,
        problems: impl IntoIterator<Item = &'p Problem<N>>,
        control: &Control<'_>,
    ) -> Vec<Result<Solution<N>>> {
        let solve = |problem, control: &Control<'_>| self.solve_with(problem, control);
        batch::solve_all(Vec::from_iter(problems), &self.setup.cpu.workers, control, solve)
    }

    /// The exact best value at each of `budgets`, whatever the problem's capacity; see [`Sweep`].
    ///
    /// # Errors
    /// As [`Self::solve`], and [`Error::Interrupted`] at a limit.
    pub fn sweep<N: Number>(&self, problem: &Problem<N>, budgets: &[N]) -> Result<Sweep<N>> {
        self.sweep_with(problem, budgets, &Control::new())
    }

    /// As [`Self::sweep`], with callbacks and a way to cancel.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    pub fn sweep_with<N: Number>(
        &self,
        problem: &Problem<N>,
        budgets: &[N],
        control: &Control<'_>,
    ) -> Result<Sweep<N>> {
        sweep::sweep(&Run::new(&self.setup, control)?, problem, Some(budgets))
    }

    /// The whole curve: budget 0, and every budget up to the problem's capacity at which the best
    /// value rises. Between two of them, the best value is that of the lower.
    ///
    /// ```
    /// use haversack::{Problem, Solver};
    /// let sweep = Solver::new().sweep_all(&Problem::new([60, 100, 120], [10, 20, 30], 55)?)?;
    /// assert_eq!(sweep.budgets(), [0, 10, 20, 30, 40, 50]);
    /// assert_eq!(sweep.values(), [0, 60, 100, 160, 180, 220]);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::sweep`].
    pub fn sweep_all<N: Number>(&self, problem: &Problem<N>) -> Result<Sweep<N>> {
        self.sweep_all_with(problem, &Control::new())
    }

    /// As [`Self::sweep_all`], with callbacks and a way to cancel.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    pub fn sweep_all_with<N: Number>(
        &self,
        problem: &Problem<N>,
        control: &Control<'_>,
    ) -> Result<Sweep<N>> {
        sweep::sweep(&Run::new(&self.setup, control)?, problem, None)
    }

    /// What solving `problem` would take; see [`Plan`].
    ///
    /// # Errors
    /// Those that [`Self::solve`] would give before it starts.
    pub fn plan<N: Number>(&self, problem: &Problem<N>) -> Result<Plan> {
        let plan = self.forecast(problem)?;
        plan.obstacle.clone().map_or(Ok(plan), Err)
    }

    /// As [`Self::plan`], but also where this machine has too little memory or no GPU, so that a
    /// larger one can be sized. [`Plan::obstacle`] then says what is lacking.
    ///
    /// ```
    /// use haversack::{Algorithm, Problem, Solver};
    /// let problem = Problem::new([3, 4, 5], [200_000_000, 300_000_001, 400_000_000], 500_000_001)?;
    /// let solver = Solver::builder().algorithm(Algorithm::Hirschberg).memory_limit(1 << 20).build()?;
    /// let plan = solver.forecast(&problem)?;
    /// assert!(plan.obstacle.is_some() && plan.host_bytes > plan.memory_limit);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// There is not even memory for the items, or the GPU failed while it was timed.
    pub fn forecast<N: Number>(&self, problem: &Problem<N>) -> Result<Plan> {
        forecast::plan(&Run::unhurried(&self.setup, &Control::new()), problem)
    }

    /// As [`Self::forecast`], for a model.
    ///
    /// # Errors
    /// The settings cannot be obeyed under its rules.
    pub fn forecast_model(&self, model: &Model) -> Result<Plan> {
        forecast::plan_model(&Run::unhurried(&self.setup, &Control::new()), model)
    }

    /// A model's best objective at each of several bounds on the total of `column`. They replace the
    /// model's own bound on it, and are upper ones unless that is not.
    ///
    /// # Errors
    /// As for [`Self::sweep`], or the model has no objective or no such column.
    pub fn sweep_model(
        &self,
        model: &Model,
        column: &str,
        bounds: SweepBounds<'_>,
    ) -> Result<Curve> {
        self.sweep_model_with(model, column, bounds, &Control::new())
    }

    /// As [`Self::sweep_model`], with callbacks or a cancel token.
    ///
    /// # Errors
    /// As for [`Self::sweep_model`].
    pub fn sweep_model_with(
        &self,
        model: &Model,
        column: &str,
        bounds: SweepBounds<'_>,
        control: &Control<'_>,
    ) -> Result<Curve> {
        model_sweep::sweep(&Run::new(&self.setup, control)?, model, column, bounds)
    }

    /// Measures the back end, which under [`Backend::Auto`](crate::Backend::Auto) is the CPU.
    /// On a GPU this also tests the kernels and keeps the fastest for later solves.
    ///
    /// ```
    /// assert!(haversack::Solver::new().calibrate()?.cells_per_second > 0.0);
    /// # Ok::<(), haversack::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::solve`].
    pub fn calibrate(&self) -> Result<Calibration> {
        Run::unhurried(&self.setup, &Control::new()).calibrate()
    }
}

impl SolverBuilder {
    /// The solver. It opens no device and starts no thread until a solve needs one.
    ///
    /// # Errors
    /// A setting is out of range.
    pub fn build(self) -> Result<Solver> {
        Ok(Solver { setup: Setup::new(self.checked()?) })
    }
}

impl<N: Number> Sweep<N> {
    /// The selection at the budget with this index. A sweep keeps no table, so this solves.
    ///
    /// # Errors
    /// As [`Solver::solve`], or there is no such budget.
    pub fn solution(&self, solver: &Solver, index: usize) -> Result<Solution<N>> {
        let count = self.budgets().len();
        let missing = format!("the sweep has {count} budgets, so none at index {index}");
        let budget = *self.budgets().get(index).ok_or(Error::InvalidArgument(missing))?;
        solver.solve(&self.problem.with_capacity(budget)?)
    }
}

impl Default for Solver {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Solver").field(&self.setup.options).finish()
    }
}

/// Solves `problem` with the default settings; see the [crate's example](crate).
///
/// # Errors
/// As [`Solver::solve`].
pub fn solve<N: Number>(problem: &Problem<N>) -> Result<Solution<N>> {
    Solver::new().solve(problem)
}

/// Every adapter, best first. Empty without a driver, or without the `gpu` feature.
///
/// ```
/// for (index, adapter) in haversack::adapters().iter().enumerate() {
///     assert_eq!(adapter.index, index);
///     println!("{} ({})", adapter.name, adapter.kind);
/// }
/// ```
pub fn adapters() -> Vec<Adapter> {
    #[cfg(feature = "gpu")]
    return crate::engines::gpu::adapters();
    #[cfg(not(feature = "gpu"))]
    Vec::new()
}
