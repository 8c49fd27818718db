//! A solver's settings.

use std::time::Duration;

use crate::base::named_choices;
use crate::{Error, Result};

/// More threads than this are a mistake, and starting them could exhaust the system.
const MOST_THREADS: usize = 4096;

/// How to solve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Algorithm {
    /// The fastest exact way for this problem: presolve, then pruned rows, or dense ones.
    #[default]
    Auto,
    /// Dense rows and divide and conquer, in O(W + n) memory. It never prunes by value.
    Hirschberg,
    /// Dense rows with one bit for each cell, and backtracking.
    Table,
    /// By value density. Optimal only where its bound proves it.
    Greedy,
}

named_choices!("algorithm", Algorithm);

/// Where rows are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Backend {
    /// The CPU, or a hardware GPU where the work is long and the GPU measures faster.
    #[default]
    Auto,
    /// SIMD on all cores.
    Cpu,
    /// Any adapter, software ones too. Its faults are errors.
    Gpu,
    /// Plain scalar code with no presolve, to check the others against.
    Reference,
}

named_choices!("back end", Backend);

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub algorithm: Algorithm,
    pub backend: Backend,
    pub adapter: Option<String>,
    #[cfg(feature = "gpu")]
    pub lent: Option<crate::engines::gpu::Lent>,
    pub threads: Option<usize>,
    pub memory_limit: Option<u64>,
    pub count_process_memory: bool,
    pub device_memory_limit: Option<u64>,
    pub time_limit: Option<Duration>,
    pub work_limit: Option<u64>,
    pub gap: f64,
    pub verify: bool,
    /// For benchmarks: the variant of the GPU's walk kernel, and whether to record `DeviceTimes`.
    pub walk: Option<String>,
    pub is_timed: bool,
}

impl Options {
    pub fn require_exact_sweep(&self) -> Result<()> {
        let refusal = "a sweep is exact, so it takes neither greedy nor a gap";
        let is_exact = self.algorithm != Algorithm::Greedy && self.gap == 0.0;
        if is_exact { Ok(()) } else { Err(Error::InvalidArgument(refusal.into())) }
    }

    /// The back end whose rows verify those of the chosen one.
    pub fn checking_backend(&self) -> Backend {
        if self.backend == Backend::Reference { Backend::Cpu } else { Backend::Reference }
    }

    /// The setting, if there is one, that only a plain knapsack's methods can obey.
    pub fn knapsack_setting(&self) -> Option<String> {
        match (self.algorithm, self.backend) {
            (Algorithm::Auto, Backend::Auto | Backend::Cpu) => {
                self.verify.then(|| "verifying by a second method".into())
            }
            (Algorithm::Auto, backend) => Some(format!("the {backend} back end")),
            (algorithm, _) => Some(format!("the {algorithm} algorithm")),
        }
    }
}

/// Configures a [`Solver`](crate::Solver).
///
/// ```
/// use haversack::{Algorithm, Backend, Problem, Solver};
/// let solver = Solver::builder()
///     .algorithm(Algorithm::Hirschberg)
///     .backend(Backend::Cpu)
///     .memory_limit(1 << 30)
///     .verify(true)
///     .build()?;
/// assert!(solver.solve(&Problem::new([60, 100, 120], [10, 20, 30], 50)?)?.stats().verified);
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SolverBuilder(Options);

impl SolverBuilder {
    /// How to solve. The default is [`Algorithm::Auto`].
    pub fn algorithm(self, algorithm: Algorithm) -> Self {
        Self(Options { algorithm, ..self.0 })
    }

    /// Where to compute rows. The default is [`Backend::Auto`].
    pub fn backend(self, backend: Backend) -> Self {
        Self(Options { backend, ..self.0 })
    }

    /// The adapter with this index in [`adapters`](crate::adapters), or with this in its name.
    /// Under any back end, a solve fails if none matches.
    pub fn adapter(self, index_or_name: impl Into<String>) -> Self {
        Self(Options { adapter: Some(index_or_name.into()), ..self.0 })
    }

    /// Lends the solver an application's own wgpu 31 device and its queue, in place of one that it
    /// would open. `examples/lend.rs` shows it.
    ///
    /// The device keeps its error handlers, which hear of none of the solver's errors, and is
    /// never destroyed. wgpu's default limits are enough; higher ones on buffer sizes mean fewer
    /// shards. The solver polls the device, so the application's own callbacks may run on a
    /// solving thread. Set a [limit](Self::device_memory_limit) to keep memory for yourself.
    #[cfg(feature = "wgpu-31")]
    pub fn wgpu_31_device(self, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self(Options { lent: Some(crate::engines::gpu::Lent { device, queue }), ..self.0 })
    }

    /// How many threads a solve may use. The default is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self(Options { threads: Some(threads), ..self.0 })
    }

    /// The most host memory for each solve, in bytes. What is available always applies too.
    ///
    /// Without a limit, dense rows take little more than they need. With one, they spend what it
    /// allows on decision bits, which saves up to half of the cell updates.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self(Options { memory_limit: Some(bytes), ..self.0 })
    }

    /// Counts the memory that the process already holds against the limit, as the command does.
    pub fn count_process_memory(self, count_process_memory: bool) -> Self {
        Self(Options { count_process_memory, ..self.0 })
    }

    /// The most GPU memory for rows, in bytes. Rows beyond it are parked on the host. Without it,
    /// that starts at 90% of what the driver says is free, or when it refuses an allocation.
    pub fn device_memory_limit(self, bytes: u64) -> Self {
        Self(Options { device_memory_limit: Some(bytes), ..self.0 })
    }

    /// Returns the best solution found, with a true upper bound, after this long.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self(Options { time_limit: Some(limit), ..self.0 })
    }

    /// As [`Self::time_limit`], but counted in states (or 32 dense cells each), so that on the CPU
    /// back end every run stops at the same point. A state takes a few nanoseconds.
    pub fn work_limit(self, states: u64) -> Self {
        Self(Options { work_limit: Some(states), ..self.0 })
    }

    /// Stops once the upper bound is at most `1 + gap` times the value.
    pub fn gap(self, gap: f64) -> Self {
        Self(Options { gap, ..self.0 })
    }

    /// Recomputes each proved optimum by an independent method on the CPU, which may take longer
    /// than the solve.
    pub fn verify(self, verify: bool) -> Self {
        Self(Options { verify, ..self.0 })
    }

    /// The settings, unless one is out of range.
    pub(crate) fn checked(self) -> Result<Options> {
        let options = self.0;
        let invalid = |message: String| Err(Error::InvalidArgument(message));
        if let Some(threads) =
            options.threads.filter(|threads| !(1..=MOST_THREADS).contains(threads))
        {
            return invalid(format!("{threads} threads cannot work; give 1 to {MOST_THREADS}"));
        }
        if !(options.gap >= 0.0 && options.gap.is_finite()) {
            return invalid(format!(
                "the gap is {}; give 0 or more, such as 0.01 for 1%",
                options.gap
            ));
        }
        if options.device_memory_limit.is_some_and(|bytes| bytes < 1 << 16) {
            return invalid(
                "the device memory limit is too small to hold rows; give at least 64 KiB".into(),
            );
        }
        #[cfg(feature = "wgpu-31")]
        if options.lent.is_some() && options.adapter.is_some() {
            return invalid("a lent device has its adapter already; give one or the other".into());
        }
        Ok(options)
    }
}
