//! What a solve would take, without doing it.

use std::time::Duration;

use super::rows::advice;
use super::{BYTES_PER_ITEM, Run};
use crate::decimal::Round;
use crate::dense::Frame;
use crate::dense::hirschberg::Recursion;
use crate::greedy::{self, Fractional};
use crate::presolve::{Open, Prices, Toll};
use crate::{Algorithm, Backend, Number, Problem, Result};

/// What a solve would use, and about how long it would take.
///
/// For [`Algorithm::Auto`] the figures are a ceiling: the cost of the dense rows that the search
/// falls back on. Pruning usually ends it far sooner, but by how much is not known in advance.
///
/// ```
/// use haversack::{Algorithm, Problem, Solver};
/// let problem = Problem::new([3, 4, 5], [2_000_000, 3_000_001, 4_000_000], 5_000_001)?;
/// let plan = Solver::builder().algorithm(Algorithm::Hirschberg).build()?.plan(&problem)?;
/// assert!(plan.memory_bytes > 1_000_000 && plan.time.is_some());
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The method, for people to read. Its wording may change.
    pub method: &'static str,
    /// Where rows would be computed; never [`Backend::Auto`].
    pub backend: Backend,
    /// The adapter's name, or a description of the CPU path.
    pub device: String,
    /// The items that rows would have to decide.
    pub open_items: usize,
    /// Host memory.
    pub memory_bytes: u64,
    /// The host memory that the solve may use.
    pub memory_limit: u64,
    /// GPU memory.
    pub device_bytes: u64,
    /// Cell updates, or `None` where no dense rows fit to put a ceiling on the search.
    pub cells: Option<u64>,
    /// The time for those, at a rate measured just now.
    pub time: Option<Duration>,
    /// Whether the figures are a ceiling rather than an estimate.
    pub is_ceiling: bool,
}

impl Run<'_> {
    pub fn plan<N: Number>(&self, problem: &Problem<N>) -> Result<Plan> {
        let lease = self.budget.lease(problem.bundle_count() * BYTES_PER_ITEM)?;
        let mut open = Open::new(problem.items(Round::Down).items, problem.grid().capacity);
        let fractional = Fractional::partition(&mut open.items, open.capacity);
        let greedy = greedy::complete(&open.items, &fractional);
        let (backend, device) = self.backend_used();
        let mut plan = Plan {
            method: "greedy",
            backend,
            device,
            open_items: 0,
            memory_bytes: lease.bytes(),
            memory_limit: self.budget.room(u64::MAX) + self.budget.used(),
            device_bytes: 0,
            cells: Some(0),
            time: Some(self.watch.elapsed()),
            is_ceiling: false,
        };
        let recursion = self.recursion().unwrap_or(Recursion::Divide);
        plan.method = match self.recursion() {
            Some(Recursion::Table) => "dense table",
            Some(Recursion::Divide) => "dense rows, divide and conquer",
            None if self.solver.options.algorithm == Algorithm::Greedy => return Ok(plan),
            None => {
                let prices = Prices::from_fractional(&fractional, Toll::NONE);
                if greedy.value == greedy.bound
                    || open.fix_by_prices(&prices, greedy.value + 1).is_err()
                {
                    return Ok(Plan { method: "greedy, proved by its bound", ..plan });
                }
                open.divide();
                plan.is_ceiling = true;
                "pruned search, then dense rows if that is slow"
            }
        };

        let bound = Fractional::partition(&mut open.items, open.capacity).bound();
        let root = Frame::new(&open.items, open.capacity, bound);
        plan.open_items = root.items().len();
        let mut dense = self.dense_plan(&root, recursion, self.solver.options.backend);
        if plan.is_ceiling && !self.budget.fits(dense.least_bytes) {
            return Ok(Plan {
                method: "pruned search",
                memory_bytes: plan.memory_limit,
                cells: None,
                time: None,
                ..plan
            });
        }
        if root.is_trivial() {
            return Ok(plan);
        }
        let mut rate = match self.forecast_device(&root, recursion, &dense)? {
            Some((device, device_bytes, on_device, rate)) => {
                (plan.backend, plan.device, plan.device_bytes, dense) =
                    (Backend::Gpu, device, device_bytes, on_device);
                rate
            }
            None => {
                self.budget.require(dense.least_bytes, advice(recursion))?;
                self.cpu_rate()?
            }
        };
        if plan.backend != Backend::Reference {
            rate /= (root.width().bytes() / 4) as f64;
        }
        // The search gives up once it has cost as much as the dense rows.
        let seconds = dense.cells as f64 / rate * if plan.is_ceiling { 2.0 } else { 1.0 };
        plan.memory_bytes += dense.bytes;
        Ok(Plan {
            cells: Some(dense.cells),
            time: Duration::try_from_secs_f64(seconds).ok(),
            ..plan
        })
    }
}
