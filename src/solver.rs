//! The solver.

use std::fmt;
use std::sync::OnceLock;

use crate::cpu::Cpu;
use crate::dense::hirschberg::Cutoffs;
use crate::options::Options;
use crate::run::Run;
use crate::search::Knobs;
use crate::{
    Adapter, Calibration, Control, Number, Plan, Problem, Result, Solution, SolverBuilder, Sweep,
    batch,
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
    pub(crate) options: Options,
    pub(crate) cpu: Cpu,
    pub(crate) knobs: Knobs,
    /// Dense cell updates a second: on all the threads, and for a solve that finds them taken.
    pub(crate) host_rate: OnceLock<f64>,
    pub(crate) lone_host_rate: OnceLock<f64>,
    #[cfg(feature = "gpu")]
    pub(crate) gpu: crate::gpu::Gpu,
    pub(crate) cutoffs: Cutoffs,
    #[cfg(test)]
    pub(crate) leaf_bytes: Option<u64>,
    #[cfg(all(test, feature = "gpu"))]
    pub(crate) trusts_software: bool,
}

impl Solver {
    /// A solver with the default settings.
    pub fn new() -> Self {
        Self::from_options(Options::default())
    }

    /// Starts from the default settings.
    pub fn builder() -> SolverBuilder {
        SolverBuilder::default()
    }

    pub(crate) fn from_options(options: Options) -> Self {
        // Counting cores reads the control group's files, which takes longer than a small solve.
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores =
            || *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self {
            cpu: Cpu::new(options.threads.unwrap_or_else(cores)),
            #[cfg(feature = "gpu")]
            gpu: crate::gpu::Gpu::new(
                options.adapter.clone(),
                #[cfg(feature = "wgpu-31")]
                options.lent.clone(),
            ),
            options,
            knobs: Knobs::default(),
            host_rate: OnceLock::new(),
            lone_host_rate: OnceLock::new(),
            cutoffs: Cutoffs::default(),
            #[cfg(test)]
            leaf_bytes: None,
            #[cfg(all(test, feature = "gpu"))]
            trusts_software: false,
        }
    }

    /// Whether `auto` considers any adapter for any work, as tests of its choices need.
    #[cfg(feature = "gpu")]
    pub(crate) fn trusts_software(&self) -> bool {
        #[cfg(test)]
        return self.trusts_software;
        #[cfg(not(test))]
        false
    }

    /// The adapter that the gpu back end would take.
    #[cfg(feature = "cli")]
    pub(crate) fn adapter(&self) -> Result<Adapter> {
        #[cfg(feature = "gpu")]
        return self.gpu.adapter().cloned();
        #[cfg(not(feature = "gpu"))]
        Err(crate::Error::NoDevice("haversack was built without its `gpu` feature".into()))
    }

    /// Opens the device and compiles its kernels, so that a benchmark can time that apart.
    #[cfg(feature = "cli")]
    pub(crate) fn warm_up(&self) -> Result<()> {
        #[cfg(feature = "gpu")]
        self.gpu.card()?.compile_kernels()?;
        Ok(())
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
        Run::new(self, control)?.solve(problem)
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
        batch::solve_all(Vec::from_iter(problems), &self.cpu.workers, control, solve)
    }

    /// The exact best value at each of `budgets`, whatever the problem's capacity; see [`Sweep`].
    ///
    /// # Errors
    /// As [`Self::solve`], and [`Error::Interrupted`](crate::Error::Interrupted) at a limit.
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
        Run::new(self, control)?.sweep(problem, budgets)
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
        Run::unhurried(self, &Control::new()).plan(problem)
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
        Run::unhurried(self, &Control::new()).calibrate()
    }
}

impl Default for Solver {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Solver").field(&self.options).finish()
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
    return crate::gpu::adapters();
    #[cfg(not(feature = "gpu"))]
    Vec::new()
}
