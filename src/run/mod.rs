//! One solve, from a problem to a checked solution.

mod forecast;
mod job;
#[cfg(feature = "gpu")]
mod placement;
#[cfg(not(feature = "gpu"))]
#[path = "no_placement.rs"]
mod placement;
mod rates;
mod rows;
mod sweep;
mod verify;

pub use forecast::Plan;
use placement::Placement;
pub use sweep::Sweep;

use crate::decimal::Round;
use crate::dense::{Frame, Task};
use crate::host::Host;
use crate::item::{Answer, Item, total_value};
use crate::memory::Budget;
use crate::watch::{Halt, Watch};
use crate::{
    Algorithm, Backend, Calibration, Control, Number, Problem, Result, Solution, Solver, Stats,
    Status, greedy, search,
};

/// Bytes for each item: its place on the grid, a working copy, and its id in selections.
const BYTES_PER_ITEM: u64 = 80;

pub(crate) struct Run<'a> {
    solver: &'a Solver,
    budget: Budget,
    watch: Watch<'a>,
    placement: Placement<'a>,
}

/// An answer in the problem's own indices. Values are in the grid's units.
struct Picked {
    indices: Vec<usize>,
    counts: Vec<u64>,
    value: u64,
    bound: u64,
    status: Status,
    verified: bool,
}

impl<'a> Run<'a> {
    pub fn new(solver: &'a Solver, control: &'a Control<'a>) -> Result<Self> {
        let watch = Watch::new(control, solver.options.time_limit, solver.options.work_limit);
        let placement = Placement::new(solver);
        // The budget comes after, so that it counts what an opened driver holds.
        placement.check_settings(&watch)?;
        Ok(Self::with(solver, watch, placement))
    }

    /// A run that only measures: no limit on time or work applies, and its device may be missing.
    pub fn unhurried(solver: &'a Solver, control: &'a Control<'a>) -> Self {
        Self::with(solver, Watch::new(control, None, None), Placement::new(solver))
    }

    fn with(solver: &'a Solver, watch: Watch<'a>, placement: Placement<'a>) -> Self {
        let budget = Budget::new(solver.options.memory_limit, solver.options.count_process_memory);
        Self { solver, budget, watch, placement }
    }

    fn host(&self) -> Host<'_> {
        Host { budget: &self.budget, watch: &self.watch, workers: &self.solver.cpu.workers }
    }

    pub fn calibrate(&self) -> Result<Calibration> {
        self.placement.check_settings(&self.watch)?;
        match self.placement.calibrate(self.host())? {
            Some(calibration) => Ok(calibration),
            None => Ok(rates::calibrate(self.solver, self.host(), self.host_backend().1)?),
        }
    }

    pub fn solve<N: Number>(&self, problem: &Problem<N>) -> Result<Solution<N>> {
        let _lease = self.budget.lease(problem.bundle_count() * BYTES_PER_ITEM)?;
        let grid = problem.grid();
        // Weights rounded down admit every true selection, so this bound holds, and an optimum
        // that truly fits is the true optimum. Only if it does not are they rounded up.
        let mut picked = self.pick(problem, Round::Down)?;
        let (mut value, mut weight) = problem.totals(&picked.indices, &picked.counts);
        if grid.weights_rounded && weight > problem.capacity().into() {
            self.watch.log(|| {
                "that selection fits only when weights round down; rounding them up".into()
            });
            let safe = self.pick(problem, Round::Up)?;
            let is_limit =
                |status: &Status| !matches!(status, Status::Optimal | Status::GapReached);
            let status = if safe.value >= picked.bound {
                Status::Optimal
            } else if search::target_above(safe.value, self.solver.options.gap) > picked.bound {
                Status::GapReached
            } else {
                [picked.status, safe.status].into_iter().find(is_limit).unwrap_or(Status::Rounded)
            };
            let verified = picked.verified && status == Status::Optimal;
            picked = Picked { bound: picked.bound, status, verified, ..safe };
            (value, weight) = problem.totals(&picked.indices, &picked.counts);
        }
        verify::check_answer(problem, &picked, value, weight)?;

        Ok(Solution {
            selected: picked.indices,
            counts: picked.counts,
            value: N::from_decimal(value),
            weight: N::from_decimal(weight),
            upper_bound: N::from_decimal(grid.value(picked.bound)),
            tolerance: N::from_decimal(grid.value(grid.value_error)),
            weight_tolerance: N::from_decimal(grid.weight_tolerance()),
            status: picked.status,
            warnings: self.watch.warnings(),
            stats: self.stats(picked.verified),
        })
    }

    fn stats(&self, verified: bool) -> Stats {
        let (backend, device) = self.backend_used();
        Stats {
            algorithm: self.solver.options.algorithm,
            method: self.watch.method(),
            backend,
            device,
            elapsed: self.watch.elapsed(),
            cells: self.watch.cells(),
            peak_bytes: self.budget.peak(),
            traffic: self.watch.traffic(),
            verified,
        }
    }

    fn pick<N: Number>(&self, problem: &Problem<N>, weights: Round) -> Result<Picked> {
        let mut all = problem.items(weights);
        let (items, capacity) = (std::mem::take(&mut all.items), problem.grid().capacity);
        let to_verify = self.solver.options.verify.then(|| items.clone());
        let answer = self.answer(items, capacity)?;
        let verified = match to_verify {
            Some(items) if answer.status() == Status::Optimal => {
                self.verify(items, capacity, answer.value)?
            }
            _ => false,
        };
        let weightless = total_value(&all.weightless);
        let (indices, counts) = all
            .resolve(answer.ids.iter().copied().chain(all.weightless.iter().map(|item| item.id)));
        let (value, bound) = (answer.value + weightless, answer.bound + weightless);
        Ok(Picked { indices, counts, value, bound, status: answer.status(), verified })
    }

    /// The dense task that the options ask for, or `None` for a search or greedy.
    fn task(&self) -> Option<Task> {
        match (self.solver.options.algorithm, self.solver.options.backend) {
            (Algorithm::Table, _) => Some(Task::Table),
            (Algorithm::Hirschberg, _) | (Algorithm::Auto, Backend::Reference) => {
                Some(Task::Divide)
            }
            _ => None,
        }
    }

    fn answer(&self, mut items: Vec<Item>, capacity: u64) -> Result<Answer> {
        let options = &self.solver.options;
        if let Some(task) = self.task() {
            return self.dense_answer(items, capacity, task);
        }
        if options.algorithm == Algorithm::Greedy {
            self.watch.note_method("greedy");
            return Ok(greedy::solve(&mut items, capacity));
        }
        self.search(items, capacity, options.gap)
    }

    fn search(&self, items: Vec<Item>, capacity: u64, gap: f64) -> Result<Answer> {
        let Self { solver, budget, watch, .. } = self;
        let context = search::Context {
            watch,
            budget,
            workers: &solver.cpu.workers,
            rows: self,
            knobs: &solver.knobs,
        };
        let answer = search::solve(items, capacity, gap, &context)?;
        if answer.status() == Status::MemoryLimit {
            watch.warn(
                "memory ran out before the proof was done; a higher memory limit may finish it"
                    .into(),
            );
        }
        Ok(answer)
    }

    fn dense_answer(&self, mut items: Vec<Item>, capacity: u64, task: Task) -> Result<Answer> {
        self.watch.note_method(if task == Task::Table {
            "dense table"
        } else {
            "dense rows, divide and conquer"
        });
        // Greedy gives the cell width, and something to return if the rows are stopped.
        let greedy = greedy::solve(&mut items, capacity);
        let gap = self.solver.options.gap;
        if gap > 0.0 && search::target_above(greedy.value, gap) > greedy.bound {
            self.watch.note_method("greedy");
            return Ok(Answer { shortfall: Status::GapReached, ..greedy });
        }
        match self.dense_rows(&Frame::new(&items, capacity, greedy.bound), task) {
            Ok(selected) => Ok(Answer::optimal(&selected)),
            Err(Halt::Stopped(shortfall)) => {
                self.watch.note_method("greedy");
                Ok(Answer { shortfall, ..greedy })
            }
            Err(Halt::Failed(error)) => Err(error),
        }
    }

    fn backend_used(&self) -> (Backend, String) {
        match self.placement.device_used(&self.watch) {
            Some(name) => (Backend::Gpu, name),
            None => self.host_backend(),
        }
    }

    fn host_backend(&self) -> (Backend, String) {
        match self.solver.options.backend {
            Backend::Reference => (Backend::Reference, "scalar, 1 thread".into()),
            _ => (Backend::Cpu, self.solver.cpu.name()),
        }
    }
}
