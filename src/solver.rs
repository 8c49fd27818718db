//! The solver.

use std::fmt;
use std::sync::OnceLock;

use crate::cpu::Cpu;
use crate::options::Options;
use crate::run::Run;
use crate::search::Knobs;
use crate::{Calibration, Control, Number, Plan, Problem, Result, Solution, SolverBuilder, Sweep};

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
    pub(crate) host_rate: OnceLock<f64>,
    #[cfg(feature = "gpu")]
    pub(crate) gpu: crate::gpu::Gpu,
    /// A frame with fewer cell updates is done on the CPU before its dispatches are recorded.
    #[cfg(feature = "gpu")]
    pub(crate) least_device_cells: u64,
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
            options,
            knobs: Knobs::default(),
            host_rate: OnceLock::new(),
            #[cfg(feature = "gpu")]
            gpu: crate::gpu::Gpu::default(),
            #[cfg(feature = "gpu")]
            least_device_cells: 1 << 22,
            #[cfg(test)]
            leaf_bytes: None,
            #[cfg(all(test, feature = "gpu"))]
            trusts_software: false,
        }
    }

    /// Whether `auto` takes any adapter for any work, as tests of its fallbacks need.
    #[cfg(feature = "gpu")]
    pub(crate) fn trusts_software(&self) -> bool {
        #[cfg(test)]
        return self.trusts_software;
        #[cfg(not(test))]
        false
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
        Run::unhurried(self, &Control::new())?.plan(problem)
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
        Run::unhurried(self, &Control::new())?.calibrate()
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
