//! `haversack._native`. The package's Python modules give it its public face.

mod model;
mod numbers;
mod outcome;
mod running;
mod step_graph;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use haversack::formats::Capacity;
use haversack::{Control, Decimal, Solution, SolverBuilder, SweepBounds};
use model::Model;
use numbers::Kind;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use running::{exception, interruptible};

// For the command, which the package installs too.
#[global_allocator]
static ALLOCATOR: haversack::cli::Allocator = haversack::cli::Allocator;

pyo3::create_exception!(
    haversack,
    DeviceError,
    PyRuntimeError,
    "The GPU that was asked for is missing, or failed."
);

#[pyclass(frozen, module = "haversack._native")]
struct Problem {
    problem: haversack::Problem<Decimal>,
    values: Kind,
    weights: Kind,
    /// The items that are unlimited and weigh nothing.
    free: Arc<[usize]>,
}

fn refuse_endless(free: &[usize], values: &[Decimal]) -> PyResult<()> {
    match free.iter().find(|&&index| values.get(index) > Some(&Decimal::ZERO)) {
        Some(index) => Err(PyValueError::new_err(format!(
            "the item at index {index} is unlimited and weighs nothing, so no selection is the best"
        ))),
        None => Ok(()),
    }
}

#[pymethods]
impl Problem {
    #[new]
    #[pyo3(signature = (values, weights, capacity, quantities = None))]
    fn new(
        values: &Bound<'_, PyList>,
        weights: &Bound<'_, PyList>,
        capacity: &Bound<'_, PyAny>,
        quantities: Option<&Bound<'_, PyList>>,
    ) -> PyResult<Self> {
        let py = values.py();
        let ((values, value_kind), (weights, weight_kind)) =
            (numbers::read_list(values, "value")?, numbers::read_list(weights, "weight")?);
        let capacity = numbers::read(capacity, || "the capacity".into())?.0;
        let whole = |(index, quantity): (usize, Decimal)| {
            quantity.to_u64().ok_or_else(|| {
                PyValueError::new_err(format!(
                    "the quantity at index {index} is {quantity}, not a whole number from 0"
                ))
            })
        };
        let quantities = quantities.map(|list| {
            numbers::read_list(list, "quantity")?.0.into_iter().enumerate().map(whole).collect()
        });
        let quantities: Option<Vec<u64>> =
            quantities.map_or(Ok(None), |list: PyResult<_>| list.map(Some))?;
        let unlimited = |&index: &usize| {
            quantities.as_ref().is_some_and(|all| all.get(index) == Some(&u64::MAX))
        };
        let free = (0..values.len())
            .filter(unlimited)
            .filter(|&index| weights.get(index) == Some(&Decimal::ZERO));
        let free: Arc<[usize]> = free.collect();
        refuse_endless(&free, &values)?;
        let problem = py.detach(|| {
            let problem = haversack::Problem::from_decimals(values, weights, capacity)?;
            quantities.map_or(Ok(problem.clone()), |quantities| problem.with_quantities(quantities))
        });
        Ok(Self {
            problem: problem.map_err(exception)?,
            values: value_kind,
            weights: weight_kind,
            free,
        })
    }

    /// The weight of every copy of every item together, or an error if some item is unlimited.
    fn total_weight(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let all = (0..self.problem.len()).map(|index| (index, self.problem.quantity(index)));
        if all.clone().any(|(_, copies)| copies == u64::MAX) {
            return Err(PyValueError::new_err("some item is unlimited, so give a capacity"));
        }
        let all = all.filter(|&(_, copies)| copies > 0);
        self.weights.to_python_at_least(py, self.problem.evaluate(all).map_err(exception)?.1)
    }

    fn with_values(&self, values: &Bound<'_, PyList>) -> PyResult<Self> {
        let (values, kind) = numbers::read_list(values, "value")?;
        refuse_endless(&self.free, &values)?;
        let problem = self.problem.with_values(values).map_err(exception)?;
        Ok(Self { problem, values: kind, weights: self.weights, free: self.free.clone() })
    }
}

/// The fields of Python's `Solution`, and the warnings.
#[derive(IntoPyObject)]
struct SolutionFields {
    value: Py<PyAny>,
    weight: Py<PyAny>,
    selected: Vec<usize>,
    optimal: bool,
    upper_bound: Py<PyAny>,
    counts: Vec<u64>,
    status: String,
    tolerance: Py<PyAny>,
    weight_tolerance: Py<PyAny>,
    verified: bool,
    algorithm: String,
    method: &'static str,
    backend: String,
    device: String,
    seconds: f64,
    cells: u64,
    peak_bytes: u64,
    device_cells: u64,
    warnings: Vec<String>,
}

#[derive(IntoPyObject)]
struct PlanFields {
    method: &'static str,
    backend: String,
    device: String,
    host_bytes: u64,
    device_bytes: u64,
    parked_bytes: u64,
    memory_bytes: u64,
    memory_limit: u64,
    cells: Option<u128>,
    seconds: Option<f64>,
    ceiling: bool,
    obstacle: Option<String>,
}

impl Problem {
    fn report(&self, py: Python<'_>, solution: &Solution<Decimal>) -> PyResult<SolutionFields> {
        let (value, weight) = (
            |number| self.values.to_python(py, number),
            |number| self.weights.to_python(py, number),
        );
        let stats = solution.stats();
        Ok(SolutionFields {
            value: value(solution.value())?,
            weight: weight(solution.weight())?,
            selected: solution.selected().into(),
            optimal: solution.is_optimal(),
            upper_bound: value(solution.upper_bound())?,
            counts: solution.counts().into(),
            status: solution.status().to_string(),
            tolerance: value(solution.tolerance())?,
            weight_tolerance: weight(solution.weight_tolerance())?,
            verified: stats.verified,
            algorithm: stats.algorithm.to_string(),
            method: stats.method,
            backend: stats.backend.to_string(),
            device: stats.device.to_string(),
            seconds: stats.elapsed.as_secs_f64(),
            cells: stats.cells,
            peak_bytes: stats.peak_bytes,
            device_cells: stats.traffic.cells,
            warnings: solution.warnings().into(),
        })
    }
}

#[pyclass(frozen, module = "haversack._native")]
struct Solver {
    solver: haversack::Solver,
}

/// A setting such as `8GiB`, `1e9` or `1000`.
fn amount(name: &str, setting: Option<&Bound<'_, PyAny>>) -> PyResult<Option<u64>> {
    let read = |setting: &Bound<'_, PyAny>| match setting.str()?.to_cow()?.parse() {
        Ok(Capacity::Amount(amount)) => Ok(amount.to_u64().unwrap_or(amount.to_f64() as u64)),
        _ => Err(PyValueError::new_err(format!(
            "{name} is {setting:?}; give an amount from 0, such as 1000 or \"8GiB\""
        ))),
    };
    setting.map(read).transpose()
}

/// A time limit in seconds. Infinity is none.
fn duration(seconds: Option<f64>) -> PyResult<Option<Duration>> {
    let read = |seconds| {
        Duration::try_from_secs_f64(seconds).map_err(|_| {
            PyValueError::new_err(format!(
                "time_limit is {seconds}; give a number of seconds from 0"
            ))
        })
    };
    seconds.filter(|&seconds| seconds != f64::INFINITY).map(read).transpose()
}

fn deadline(seconds: Option<f64>) -> PyResult<Option<Instant>> {
    Ok(duration(seconds)?.and_then(|limit| Instant::now().checked_add(limit)))
}

#[pymethods]
impl Solver {
    #[new]
    #[allow(clippy::too_many_arguments, reason = "they mirror the Python class's fields")]
    fn new(
        algorithm: &str,
        backend: &str,
        adapter: Option<&Bound<'_, PyAny>>,
        threads: Option<i64>,
        memory_limit: Option<&Bound<'_, PyAny>>,
        device_memory_limit: Option<&Bound<'_, PyAny>>,
        time_limit: Option<f64>,
        work_limit: Option<&Bound<'_, PyAny>>,
        gap: f64,
        verify: bool,
    ) -> PyResult<Self> {
        let mut builder = haversack::Solver::builder()
            .algorithm(algorithm.parse().map_err(exception)?)
            .backend(backend.parse().map_err(exception)?)
            .gap(gap)
            .verify(verify);
        let threads = threads.map(|threads| usize::try_from(threads).unwrap_or(0));
        builder = threads.into_iter().fold(builder, SolverBuilder::threads);
        builder =
            adapter.map(ToString::to_string).into_iter().fold(builder, SolverBuilder::adapter);
        builder = amount("memory_limit", memory_limit)?
            .into_iter()
            .fold(builder, SolverBuilder::memory_limit);
        builder = amount("device_memory_limit", device_memory_limit)?
            .into_iter()
            .fold(builder, SolverBuilder::device_memory_limit);
        builder =
            amount("work_limit", work_limit)?.into_iter().fold(builder, SolverBuilder::work_limit);
        builder = duration(time_limit)?.into_iter().fold(builder, SolverBuilder::time_limit);
        Ok(Self { solver: builder.build().map_err(exception)? })
    }

    fn solve(
        &self,
        py: Python<'_>,
        problem: &Problem,
        progress: Option<Py<PyAny>>,
        time_limit: Option<f64>,
    ) -> PyResult<SolutionFields> {
        let deadline = deadline(time_limit)?;
        let solution = interruptible(py, progress.as_ref(), |control| {
            self.solver.solve_with(
                &problem.problem,
                &deadline.into_iter().fold(control, Control::deadline),
            )
        })?;
        problem.report(py, &solution)
    }

    /// `listing` holds `top` and `differ`, and `why` the items whose choice is to be reversed. One time limit covers all the solves.
    fn solve_model(
        &self,
        py: Python<'_>,
        model: &Model,
        listing: (NonZeroUsize, u64),
        why: Vec<usize>,
        progress: Option<Py<PyAny>>,
        time_limit: Option<f64>,
    ) -> PyResult<outcome::OutcomeFields> {
        let (deadline, reporter) = (deadline(time_limit)?, model.reporter(py));
        let ranked = model.instance.model().with_top(listing.0).with_differ(listing.1);
        let outcome = interruptible(py, progress.as_ref(), |control| {
            self.solver
                .solve_model_with(&ranked, &deadline.into_iter().fold(control, Control::deadline))
        })?;
        let mut reversals = Vec::new();
        for (best, item) in why.into_iter().filter_map(|item| Some((outcome.best()?, item))) {
            let why = interruptible(py, progress.as_ref(), |control| {
                self.solver.why_with(
                    &ranked,
                    best,
                    item,
                    &deadline.into_iter().fold(control, Control::deadline),
                )
            });
            reversals.push(reporter.why(item, why?)?);
            py.check_signals()?;
        }
        reporter.outcome(&outcome, reversals)
    }

    /// At the `given` bounds, or else in equal `steps`, or else at every step.
    fn sweep_model(
        &self,
        py: Python<'_>,
        model: &Model,
        given: Option<Vec<String>>,
        steps: Option<u32>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<outcome::CurveFields> {
        let (instance, column) =
            (&model.instance, model.instance.swept_column().unwrap_or_default());
        let given = given.map(|all| {
            all.iter().map(|it| instance.bound_on(column, it)).collect::<Result<Vec<_>, _>>()
        });
        let given = given.transpose().map_err(exception)?;
        let bounds = match (&given, steps) {
            (Some(given), _) => SweepBounds::Given(given),
            (None, Some(steps)) => SweepBounds::Evenly { steps, up_to: None },
            (None, None) => SweepBounds::All { up_to: None },
        };
        let curve = interruptible(py, progress.as_ref(), |control| {
            self.solver.sweep_model_with(instance.model(), column, bounds, &control)
        })?;
        model.reporter(py).curve(curve)
    }

    /// Only what the PyTorch plug-in needs, since on small graphs the call is most of the cost.
    fn select(&self, py: Python<'_>, problem: &Problem) -> PyResult<(Vec<usize>, String)> {
        let solution =
            interruptible(py, None, |control| self.solver.solve_with(&problem.problem, &control))?;
        Ok((solution.selected().to_vec(), solution.status().to_string()))
    }

    fn solve_many(
        &self,
        py: Python<'_>,
        problems: Vec<Py<Problem>>,
    ) -> PyResult<Vec<SolutionFields>> {
        let batch: Vec<&Problem> = problems.iter().map(Py::get).collect();
        let outcomes = interruptible(py, None, |control| {
            Ok(self.solver.solve_many_with(batch.iter().map(|problem| &problem.problem), &control))
        })?;
        let report = |(index, (problem, outcome)): (usize, (&Problem, haversack::Result<_>))| {
            let name = |error| {
                let error = exception(error);
                PyErr::from_type(
                    error.get_type(py),
                    format!("problem {index}: {}", error.value(py)),
                )
            };
            problem.report(py, &outcome.map_err(name)?)
        };
        batch.into_iter().zip(outcomes).enumerate().map(report).collect()
    }

    fn plan(&self, py: Python<'_>, problem: &Bound<'_, PyAny>) -> PyResult<PlanFields> {
        let plan = if let Ok(model) = problem.cast::<Model>().map(Bound::get) {
            py.detach(|| self.solver.forecast_model(model.instance.model()))
        } else {
            let problem = problem.cast::<Problem>()?.get();
            py.detach(|| self.solver.forecast(&problem.problem))
        };
        let plan = plan.map_err(exception)?;
        Ok(PlanFields {
            method: plan.method,
            backend: plan.backend.to_string(),
            device: plan.device,
            host_bytes: plan.host_bytes,
            device_bytes: plan.device_bytes,
            parked_bytes: plan.parked_bytes,
            memory_bytes: plan.memory_bytes,
            memory_limit: plan.memory_limit,
            cells: plan.cells.map(Into::into),
            seconds: plan.time.map(|time| time.as_secs_f64()),
            ceiling: plan.is_ceiling,
            obstacle: plan.obstacle.map(|obstacle| obstacle.to_string()),
        })
    }

    /// The budgets if none were given, the values, the rest of the fields of Python's `Sweep`, and
    /// the warnings.
    fn sweep<'py>(
        &self,
        py: Python<'py>,
        problem: &Problem,
        budgets: Option<&Bound<'_, PyList>>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let given = budgets.map(|budgets| numbers::read_list(budgets, "budget")).transpose()?;
        let sweep = interruptible(py, progress.as_ref(), |control| match &given {
            Some((budgets, _)) => self.solver.sweep_with(&problem.problem, budgets, &control),
            None => self.solver.sweep_all_with(&problem.problem, &control),
        })?;
        let found = sweep.budgets().iter().filter(|_| given.is_none());
        let found = found.map(|&budget| problem.weights.to_python_at_least(py, budget));
        let values = sweep.values().iter().map(|&value| problem.values.to_python(py, value));
        let stats = sweep.stats();
        let how = (stats.backend.to_string(), &stats.device, stats.traffic.cells);
        let (found, values): (Vec<_>, Vec<_>) =
            (found.collect::<PyResult<_>>()?, values.collect::<PyResult<_>>()?);
        (found, values, how, sweep.warnings()).into_pyobject(py)
    }

    fn release_memory(&self, py: Python<'_>) {
        py.detach(|| self.solver.release_memory());
    }
}

#[pyfunction]
fn read_bytes(name: &str, setting: &Bound<'_, PyAny>) -> PyResult<Option<u64>> {
    amount(name, Some(setting))
}

#[pyfunction]
fn free_memory() -> u64 {
    haversack::cli::free_memory()
}

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>, relaunch: Vec<OsString>) -> u8 {
    py.detach(|| haversack::cli::run(arguments, relaunch))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("DeviceError", module.py().get_type::<DeviceError>())?;
    module.add_class::<Model>()?;
    module.add_class::<step_graph::StepGraph>()?;
    module.add_function(wrap_pyfunction!(read_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(free_memory, module)?)?;
    module.add_class::<Problem>()?;
    module.add_class::<Solver>()?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
